"""A corpus of generated people."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from canthus.datasets.corpus import Split, split_subjects
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.persons import Head, draw_person, sitting
from canthus.synthetic.seeds import Stream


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
