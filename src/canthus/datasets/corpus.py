"""The one interface to labelled faces, and their split by subject."""

from collections.abc import Collection
from enum import StrEnum
from typing import Protocol

from numpy.random import Generator

from canthus.synthetic.seeds import Stream
from canthus.synthetic.surface import Sitter


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Corpus(Protocol):
    @property
    def description(self) -> str:
        """Says whether the faces are synthetic, and names no folder."""

    @property
    def digest(self) -> str:
        """Changes with any face, label or split."""

    def subjects(self, split: Split) -> list[str]:
        """Whose each sample of the split is."""

    def sitter(self, split: Split, index: int) -> Sitter: ...


def split_subjects(subjects: Collection[str], seed: int) -> dict[str, Split]:
    """Three or more, 8:1:1, with at least one in each. The order in which they come does not matter."""
    held_out = max(1, round(len(subjects) / 10))
    splits = [Split.TEST] * held_out + [Split.VALIDATION] * held_out + [Split.TRAIN] * (len(subjects) - 2 * held_out)
    shuffled = Stream.SPLIT.rng(seed).permutation(sorted(subjects)).tolist()
    return dict(zip(shuffled, splits, strict=True))


def draw_from(corpus: Corpus, split: Split, rng: Generator) -> Sitter:
    return corpus.sitter(split, int(rng.integers(len(corpus.subjects(split)))))
