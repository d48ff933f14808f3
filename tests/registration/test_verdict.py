import numpy as np
import pytest

import canthus
from canthus.geometry.rigid import lengths
from canthus.registration.bound import radius95_mm
from canthus.registration.evidence import Evidence
from canthus.registration.residuals import shared_rms_mm
from canthus.registration.verdict import objections

LIMITS = canthus.load_bundle().calibration.verdict
GOOD = {"rms_mm": 0.4, "shape_rms_mm": 0.2, "overlap_mm2": 1e4, "overlap_share": 0.9, "conflict_share": 0.0}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"conflict_share": 0.2}, "free space"),
        ({"landmark_excess": 5.0, "landmark_rms_mm": 9.0}, "landmarks disagree"),
        ({"same_person_log_odds": -200.0}, "another person"),
        ({"same_person_log_odds": 0.0}, "too little fine shape"),
        ({"same_person_log_odds": -40.0, "mirror_log_odds": 200.0}, "mirrored"),
        ({"same_person_log_odds": -40.0, "mirror_log_odds": 8.0}, "another person"),
        ({"shape_rms_mm": 1.0}, "surfaces differ"),
        ({"bend_mm": 2.0}, "is bent"),
        ({"skin_offset_mm": -3.0}, "skin's level"),
    ],
)
def test_each_piece_of_evidence_can_refuse_alone(change, words):
    assert list(objections(Evidence(**GOOD), 1.0, LIMITS)) == []
    (reason,) = objections(Evidence(**GOOD | change), 1.0, LIMITS)
    assert words in reason


def test_a_bound_that_is_not_a_number_refuses():
    assert list(objections(Evidence(**GOOD), float("nan"), LIMITS))


def test_the_shape_residual_ignores_noise_and_the_signs_of_normals(rng):
    points = np.mgrid[:200:3, :200:3, :1].reshape(3, -1).T.astype(float)
    signs = rng.choice([-1, 1], len(points))
    heights_mm = signs * (0.4 + rng.normal(0, 0.7, len(points)))
    shared_mm = shared_rms_mm(points, np.outer(signs, [0, 0, 1]), heights_mm, np.ones(len(points)))
    assert shared_mm == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("mean_mm", [0, 0.5, 3])
def test_the_radius_holds_95_percent_of_gaussian_errors(rng, mean_mm):
    root, mean = rng.normal(size=(3, 3)), np.array([mean_mm, 0, 0])
    errors = lengths(mean + rng.normal(size=(20_000, 3)) @ root.T)
    assert np.mean(errors < radius95_mm(mean, root @ root.T)) == pytest.approx(0.95, abs=0.012)
