"""Draw people and expressions from a head model."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths
from canthus.synthetic.fields import log_uniform, smooth_noise
from canthus.synthetic.people.creases import as_scanned
from canthus.synthetic.people.ears import ear_offsets
from canthus.synthetic.people.growth import draw_age_years, infancy_at, infant_offsets, size_at
from canthus.synthetic.people.head_model import HeadModel

_BRIDGED_SHARE = 0.75  # the rest are as a perfect scanner, or a modeller, would give them
_SWOLLEN_SHARE = 0.08
# Far more common in scans than their share of the modes: each one's chance, and its least and greatest weight.
_COMMON_GESTURES = (
    ("mouthSmile", 0.1, 0.1, 1.0),
    ("jawOpen", 0.1, 0.1, 1.0),
    ("eyeBlink", 0.3, 0.05, 0.45),  # heavy lids
    ("eyeBlink", 0.5, 0.9, 1.05),
)


@dataclass(frozen=True, eq=False)
class Head:
    model: HeadModel
    vertices: Floats
    size: float
    """Relative to the model's mean adult."""

    @property
    def landmarks(self) -> Floats:
        return self.model.landmarks.of(self.vertices)

    @property
    def five(self) -> Floats:
        return self.landmarks[:5]


def draw_person(model: HeadModel, rng: Generator, age_years: float | None = None) -> Head:
    """A neutral head, with shape that the model's own modes cannot express. By default of any age from birth."""
    age_years = draw_age_years(rng) if age_years is None else age_years
    infancy = infancy_at(age_years)
    individuality = rng.uniform(0.8, 1.25) * (1 - 0.25 * infancy)
    weights = rng.normal(0, individuality, len(model.identity)).astype(np.float32)
    vertices = model.neutral + np.tensordot(weights, model.identity, 1) + np.float32(infancy) * infant_offsets(model)
    relief_length_mm = log_uniform(rng, 7, 28)
    relief_mm = rng.uniform(0.3, 1.3) * min(relief_length_mm / 13, 1)  # narrow bumps are low
    vertices += model.normals * smooth_noise(rng, model.neutral, relief_length_mm) * relief_mm
    vertices += smooth_noise(rng, model.neutral, log_uniform(rng, 20, 60), 3) * rng.uniform(0.1, 0.9)
    vertices += smooth_noise(rng, model.neutral, log_uniform(rng, 8, 20), 3) * rng.uniform(0, 0.4)
    vertices += ear_offsets(model, rng)
    size = rng.normal(1, 0.035) * size_at(age_years)
    return Head(model, vertices * (size * rng.normal(1, 0.012, 3)).astype(np.float32), size)


def draw_sitter(model: HeadModel, rng: Generator) -> Head:
    return sitting(draw_person(model, rng), rng)


def sitting(person: Head, rng: Generator) -> Head:
    """A person as a scanner sees them: with an expression, bridged creases, and now and then a swollen cheek."""
    head = with_expression(person, rng)
    if rng.random() < _BRIDGED_SHARE:
        head = with_bridged_creases(head, rng)
    if rng.random() > _SWOLLEN_SHARE:
        return head
    centre = np.array([rng.choice([-1, 1]) * rng.uniform(30, 60), rng.uniform(-50, 20), -15])
    return with_swelling(head, centre, rng.uniform(12, 28), rng.uniform(2, 9) * head.size)


def with_bridged_creases(head: Head, rng: Generator) -> Head:
    size = np.float32(head.size)
    return Head(head.model, as_scanned(head.model, head.vertices / size, rng) * size, head.size)


def with_strange_relief(head: Head, rng: Generator) -> Head:
    """A face far from any that the model can express, as one with scars, deep folds or an anomaly is."""
    relief_mm = smooth_noise(rng, head.model.neutral, log_uniform(rng, 5, 14)) * rng.uniform(0.4, 1.8)
    return Head(head.model, head.vertices + head.model.normals * relief_mm, head.size)


def with_swelling(head: Head, centre_mm: Floats, width_mm: float, height_mm: float) -> Head:
    """A Gaussian bulge, highest at the vertex nearest to `centre_mm`."""
    peak = np.argmin(lengths(head.model.neutral - centre_mm))
    bulge = height_mm * np.exp(-0.5 * (lengths(head.model.neutral - head.model.neutral[peak]) / width_mm) ** 2)
    return Head(head.model, head.vertices + np.outer(bulge, head.model.normals[peak]), head.size)


def with_expression(head: Head, rng: Generator) -> Head:
    """The same person making up to three gestures, now and then lopsided."""
    model = head.model
    weights = np.zeros(len(model.expression), np.float32)
    count = rng.choice(4, p=[0.2, 0.35, 0.25, 0.2])
    for index in rng.permutation(len(model.gestures))[:count]:
        twins = model.gestures[index]
        evenness = 0.0 if rng.random() < 0.15 else 0.85
        weights[twins] = rng.uniform(0.15, 1.0) * rng.uniform(evenness, 1, len(twins))
    for stem, chance, least, most in _COMMON_GESTURES:
        if rng.random() < chance:
            weights[[name.startswith(stem) for name in model.expression_names]] = rng.uniform(least, most)
    active = np.flatnonzero(weights)
    offsets = np.tensordot(weights[active] * np.float32(head.size), model.expression[active], 1)
    return Head(model, head.vertices + offsets, head.size)
