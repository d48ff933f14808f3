"""Two generated people, scanned by every device, and the pairs of their scans that users might register."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from canthus.analysis.change import STABLE_REGIONS
from canthus.detection.locate import locate_in, locate_roughly
from canthus.detection.outer_skin import prepare_outer_skin
from canthus.errors import NoFaceError, UsageError
from canthus.landmarks import ACROSS_MIDLINE, FIVE, Landmark, LandmarkSet
from canthus.model.loading import Bundle
from canthus.registration.clicked import clicked_side
from canthus.registration.request import Request
from canthus.registration.side import Side, located_side
from canthus.synthetic.captures import Capture, Device, capture, draw_families
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.head_model import HeadModel
from canthus.synthetic.people.lookalikes import closest_pairs, compared_vertices
from canthus.synthetic.people.persons import Head, draw_person
from canthus.synthetic.seeds import Stream

Relation = Literal["one person", "mirror image", "stranger", "look-alike"]
Route = Literal["rough fit", "full fit", "clicked landmarks"]
"""How a side comes to a registration: as a scan, as a `Face` from `locate`, or with the user's landmarks."""

_DEVICES: tuple[Device, ...] = (
    *("image", "image", "image's skin", "image's skin"),
    *("depth frame", "depth frame", "camera's cloud", "camera's cloud", "head scan"),
)
_ROUTES: dict[Route, float] = {"rough fit": 0.72, "full fit": 0.2, "clicked landmarks": 0.08}
_OF_A_SCANNER = {"smooth warp", "camera scale"}
_PAIR_CHANCES = (0.15, 0.4, 0.4)  # of two scans of one person, by how many of them are of a CT or MRI
_STRANGER_PAIRS = 20
_HALF_EXCLUDED_SHARE = 0.04
_LOOKALIKE_POOL = 400  # the closest pairs of a population


class Person(NamedTuple):
    """Enough to draw them again."""

    number: int
    is_adult: bool

    def head(self, model: HeadModel, stream: Stream, seed: int) -> Head:
        return draw_person(
            model, stream.rng(seed, 0, self.number, self.is_adult), ADULT_YEARS if self.is_adult else None
        )


class Couple(NamedTuple):
    first: Person
    second: Person
    relation: Relation


class Sitting(NamedTuple):
    device: Device
    families: frozenset[str]
    """Its differences from the person, and its route."""
    capture: Capture
    side: Side

    @property
    def is_imaged(self) -> bool:
        return self.device in ("image", "image's skin")


class Case(NamedTuple):
    relation: Relation
    moving: Sitting
    fixed: Sitting
    request: Request

    @property
    def families(self) -> set[str]:
        """The differences of both scans, and any restriction to a part of the face."""
        is_part = self.request.include or self.request.exclude
        return {*self.moving.families, *self.fixed.families, *(["part of the face"] if is_part else [])}


def lookalikes(model: HeadModel, stream: Stream, seed: int, population: int, count: int) -> list[Couple]:
    """Return couples spread over the closest pairs: two thirds adults, and the rest of any age, so most infants."""
    couples: list[Couple] = []
    for is_adult, wanted in ((True, count - count // 3), (False, count // 3)):
        if wanted:
            people, vertices = [Person(number, is_adult) for number in range(population)], compared_vertices(model)
            faces_mm = np.array([person.head(model, stream, seed).vertices[vertices] for person in people])
            pool = closest_pairs(model, faces_mm, min(_LOOKALIKE_POOL, population))
            chosen = (pool[place] for place in np.linspace(0, len(pool) - 1, wanted).astype(int))
            couples += [Couple(people[first], people[second], "look-alike") for first, second, _ in chosen]
    return couples


def strangers(first_number: int, count: int) -> list[Couple]:
    numbers = range(first_number, first_number + 2 * count, 2)
    return [Couple(Person(number, False), Person(number + 1, False), "stranger") for number in numbers]


def sittings_of(head: Head, bundle: Bundle, rng: Generator) -> list[Sitting]:
    """Return the person's scans in which a face is found, beginning with the images."""
    return [sitting for device in _DEVICES if (sitting := sit(head, device, bundle, rng))]


def cases_of(
    heads: Sequence[Head], sittings: Sequence[list[Sitting]], relation: Relation, bundle: Bundle, rng: Generator
) -> Iterator[Case]:
    """Yield pairs of each person's own scans, one of them mirrored, and pairs across the two people."""
    for own in sittings:
        for fixed, moving in combinations(own, 2):
            chance = (
                1 if fixed.device == moving.device == "image" else _PAIR_CHANCES[fixed.is_imaged + moving.is_imaged]
            )
            if rng.random() < chance:
                yield Case("one person", moving, fixed, _request(rng))
        if len(own) > 1:
            fixed, moving = (own[place] for place in sorted(rng.choice(len(own), 2, replace=False)))
            if mirrored := _mirrored(moving, bundle):
                yield Case("mirror image", mirrored, fixed, Request())
    across = list(product(*sittings))
    for moving, fixed in (across[place] for place in rng.permutation(len(across))[:_STRANGER_PAIRS]):
        yield Case(relation, moving, fixed, _request(rng))
    yield from _compared(heads, relation, bundle, rng)


def sit(
    head: Head, device: Device, bundle: Bundle, rng: Generator, added: frozenset[str] = frozenset()
) -> Sitting | None:
    """Scan the person with a random mix of differences, and any that are added. None if no face is found."""
    route = list(_ROUTES)[rng.choice(len(_ROUTES), p=list(_ROUTES.values()))]
    return _sitting(head, device, draw_families(device, rng) | added, route, bundle, rng)


def _sitting(
    head: Head, device: Device, families: set[str], route: Route, bundle: Bundle, rng: Generator
) -> Sitting | None:
    with suppress(NoFaceError, UsageError):  # the latter, for clicks on a part that was not scanned
        scanned = capture(head, device, families, rng)
        if (side := _side(scanned, route, bundle)).identity_face and not side.doubts:
            return Sitting(device, frozenset({*families, route}), scanned, side)
    return None


def _side(scanned: Capture, route: Route, bundle: Bundle) -> Side:
    if route == "clicked landmarks":
        marks = LandmarkSet({name: Landmark(at, True) for name, at in zip(FIVE, scanned.five, strict=True)})
        return clicked_side(scanned.scan, prepare_outer_skin(scanned.scan), marks, 1.0, bundle, scale_is_estimate=False)
    return located_side((locate_in if route == "full fit" else locate_roughly)(scanned.scan, "mm", bundle))


def _mirrored(sitting: Sitting, bundle: Bundle) -> Sitting | None:
    scan = replace(sitting.capture.scan, points=sitting.capture.scan.points * ACROSS_MIDLINE, field_of_view=None)
    with suppress(NoFaceError):
        return sitting._replace(side=located_side(locate_roughly(scan, "mm", bundle)))
    return None


def _request(rng: Generator) -> Request:
    return Request(exclude=[rng.choice(["left", "right", "lower"])] if rng.random() < _HALF_EXCLUDED_SHARE else ())


def _compared(heads: Sequence[Head], relation: Relation, bundle: Bundle, rng: Generator) -> Iterator[Case]:
    """Yield what `compare` registers: one scanner's scans, fully fitted, on the forehead and the nose's bridge."""
    before, after, other = (
        _sitting(head, "head scan", draw_families("head scan", rng) - _OF_A_SCANNER - {"cap"}, "full fit", bundle, rng)
        for head in (heads[0], heads[0], heads[1])
    )
    request = Request(include=STABLE_REGIONS, is_one_scanner=True)
    if before and after:
        yield Case("one person", after, before, request)
    if before and other:
        yield Case(relation, other, before, request)
