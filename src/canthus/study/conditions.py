"""The views on which methods are scored. Each depends only on the seed, its sample and its condition."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from canthus.datasets.corpus import Corpus, Split
from canthus.datasets.corruptions import PATTERNS
from canthus.datasets.protocol import PosedView, corrupted, nearly_upright, posed_view, whole_face
from canthus.geometry.rigid import move
from canthus.synthetic.seeds import Stream

FLIP = np.diag([1.0, -1.0, -1.0, 1.0])
"""The stress test's half turn about the x axis."""


class Condition(NamedTuple):
    share: float
    pattern: str = "spherical"
    density: float = 1.0
    """The share of the points that is kept after the loss, so that every density has the same hole."""
    is_flipped: bool = False


@dataclass(frozen=True)
class Views:
    corpus: Corpus
    seed: int
    points: int

    def _rng(self, stream: Stream, split: Split, *indices: int) -> Generator:
        return stream.rng(self.seed, list(Split).index(split), *indices)

    def of(self, split: Split, index: int, condition: Condition) -> PosedView:
        whole = posed_view(self.corpus.sitter(split, index), self._rng(Stream.STUDY_VIEWS, split, index), self.points)
        pattern_number, per_mille = list(PATTERNS).index(condition.pattern), round(1000 * condition.share)
        rng = self._rng(Stream.STUDY_LOSSES, split, index, pattern_number, per_mille)
        points_mm, five_mm = corrupted(whole, condition.pattern, condition.share, rng)
        view = PosedView(points_mm[rng.permutation(len(points_mm)) < condition.density * len(points_mm)], five_mm)
        return PosedView(*(move(FLIP, part) for part in view)) if condition.is_flipped else view

    def reference(self, split: Split, index: int) -> PosedView:
        """The complete face in the pose of its other views, on points of its own."""
        sitter = self.corpus.sitter(split, index)
        pose = nearly_upright(sitter, self._rng(Stream.STUDY_VIEWS, split, index))
        skin = whole_face(sitter, self._rng(Stream.STUDY_REFERENCES, split, index), self.points)
        return PosedView(move(pose, skin.points), move(pose, sitter.five))
