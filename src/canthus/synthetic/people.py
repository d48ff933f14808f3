"""Draw people and expressions from a head model."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths
from canthus.synthetic.fields import log_uniform, ramp, smooth_noise
from canthus.synthetic.head_model import HeadModel

_CHILD_SHARE = 0.15
_SWOLLEN_SHARE = 0.08


@dataclass(frozen=True, eq=False)
class Head:
    model: HeadModel
    vertices: Floats
    size: float
    """Relative to the model's mean adult."""

    @property
    def landmarks(self) -> Floats:
        return self.vertices[self.model.landmark_vertices]

    @property
    def five(self) -> Floats:
        return self.landmarks[:5]


def draw_person(model: HeadModel, rng: Generator) -> Head:
    """A neutral head, child to adult, with shape that the model's own modes cannot express."""
    weights = rng.normal(0, rng.uniform(0.8, 1.25), len(model.identity)).astype(np.float32)
    vertices = model.neutral + np.tensordot(weights, model.identity, 1)
    vertices += model.normals * smooth_noise(rng, model.neutral, log_uniform(rng, 7, 28)) * rng.uniform(0.3, 1.3)
    vertices += smooth_noise(rng, model.neutral, log_uniform(rng, 20, 60), 3) * rng.uniform(0.1, 0.9)
    youth = rng.random() if rng.random() < _CHILD_SHARE else 0.0
    # A child's face is short below the eyes, not merely small.
    below_eyes_mm = np.maximum(vertices[model.landmark_vertices[0], 1] - vertices[:, 1], 0)
    vertices[:, 1] += 0.1 * youth * below_eyes_mm * ramp(below_eyes_mm / 30)
    size = rng.normal(1, 0.035) * (1 - 0.22 * youth)
    return Head(model, vertices * (size * rng.normal(1, 0.012, 3)).astype(np.float32), size)


def draw_sitter(model: HeadModel, rng: Generator) -> Head:
    return sitting(draw_person(model, rng), rng)


def sitting(person: Head, rng: Generator) -> Head:
    """A person as they come to be scanned: with an expression, and now and then a swollen cheek."""
    head = with_expression(person, rng)
    if rng.random() > _SWOLLEN_SHARE:
        return head
    centre = np.array([rng.choice([-1, 1]) * rng.uniform(30, 60), rng.uniform(-50, 20), -15])
    return with_swelling(head, centre, rng.uniform(12, 28), rng.uniform(2, 9))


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
    # Smiles, open mouths and shut eyes are far more common in scans than their share of the modes.
    for stem, chance in (("mouthSmile", 0.1), ("jawOpen", 0.1), ("eyeBlink", 0.2)):
        if rng.random() < chance:
            weights[[name.startswith(stem) for name in model.expression_names]] = rng.uniform(0.1, 1.0)
    active = np.flatnonzero(weights)
    offsets = np.tensordot(weights[active] * np.float32(head.size), model.expression[active], 1)
    return Head(model, head.vertices + offsets, head.size)
