"""The one interface to labelled faces, and their split by subject."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Protocol

from numpy.random import Generator

from canthus.datasets.head_model import HeadModel
from canthus.datasets.people import Head, draw_person, sitting
from canthus.datasets.seeds import Stream
from canthus.datasets.surface import Sitter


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


@dataclass(frozen=True, eq=False)
class GeneratedCorpus:
    """People drawn from a head model, each scanned with several expressions. They are made when asked for."""

    model: HeadModel
    people: int
    expressions: int
    seed: int

    @property
    def description(self) -> str:
        return "synthetic heads from the canthus generator"

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.model.digest} {self.people} {self.expressions} {self.seed}".encode()).hexdigest()

    @cached_property
    def _subjects(self) -> dict[Split, list[str]]:
        splits = split_subjects([str(person) for person in range(self.people)], self.seed)
        return {
            split: [subject for subject in splits if splits[subject] is split for _ in range(self.expressions)]
            for split in Split
        }

    def subjects(self, split: Split) -> list[str]:
        return self._subjects[split]

    def sitter(self, split: Split, index: int) -> Head:
        number = int(self.subjects(split)[index])
        person = draw_person(self.model, Stream.PEOPLE.rng(self.seed, number))
        return sitting(person, Stream.EXPRESSIONS.rng(self.seed, number, index % self.expressions))
