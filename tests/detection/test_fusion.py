"""Equations 12 to 16, and the validation search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from canthus.detection.experts.fusion import Predictions, fuse, gate_is_open
from canthus.model.settings import FusionSettings
from canthus.training.bundle.gate import search_fusion
from canthus.training.calibrate.radii import calibrate_radii

PAPER = FusionSettings(0.95, 2.0, 0.042, 0.8, 7.5, 2)


def scene(gaps_mm=(1,) * 5, visibility=(1,) * 5, sigma=0.04):
    return Predictions(np.outer(gaps_mm, [1.0, 0, 0]), np.zeros((5, 3)), np.array(visibility), np.full(5, sigma))


def test_an_open_gate_takes_the_clean_expert():
    assert fuse(scene(), PAPER)[:, 0].tolist() == [1] * 5


@pytest.mark.parametrize(
    ("predictions", "is_open"),
    [
        (scene(visibility=(0.92, 1, 1, 1, 1)), True),  # the 10th percentile is 0.92 + 0.4 * 0.08
        (scene(visibility=(0.91, 1, 1, 1, 1)), False),
        (scene(gaps_mm=(0, 0, 0, 0, 10)), True),
        (scene(gaps_mm=(0, 0, 0, 0, 10.1)), False),
        (scene(sigma=0.0419), True),
        (scene(sigma=0.0421), False),
    ],
)
def test_each_condition_of_the_gate(predictions, is_open):
    assert gate_is_open(predictions, PAPER) == is_open


def test_a_shut_gate_blends_agreeing_landmarks_but_not_the_excluded_one():
    assert_allclose(fuse(scene(gaps_mm=(1, 7.5, 1, 7.6, 30)), PAPER)[:, 0], [0.8, 6, 0, 0, 0])


def test_the_search_finds_a_planted_optimum(rng):
    is_occluded = np.arange(300) >= 100
    occlusion, clean = rng.normal(0, 0.5, (300, 5, 3)), np.zeros((300, 5, 3))
    clean[is_occluded, 4] = occlusion[is_occluded, 4] * 1.5  # close to the other expert, and worse
    clean[is_occluded, 0] = 40
    visibility = np.where(is_occluded[:, None], 0.1, np.ones(5))
    predictions = Predictions(clean, occlusion, visibility, rng.uniform(0.03, 0.05, (300, 5)))
    found = search_fusion(predictions, np.zeros((300, 5, 3)), is_occluded)
    assert (found.residual_share, found.excluded_landmark) == (1.0, 4)
    assert gate_is_open(predictions, found).tolist() == (~is_occluded).tolist()


def test_calibrated_radii_cover_95_percent_of_fresh_errors(rng):
    def draw():
        sigmas = np.exp(rng.normal(size=(3000, 3)))
        errors = sigmas * [1, 1, 3] * np.linalg.norm(rng.normal(size=(3000, 3, 3)), axis=2)
        return errors, np.log(sigmas)[..., None]

    model = calibrate_radii(*draw(), ["left_ear", "right_ear", "chin"])
    errors, features = draw()
    assert model.slopes == pytest.approx([1], abs=0.03)
    assert model.intercepts[0] == model.intercepts[1]
    assert_allclose(np.mean(errors < np.exp(features @ model.slopes + model.intercepts), axis=0), 0.95, atol=0.015)
