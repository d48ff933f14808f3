import numpy as np
import pytest

from canthus.geometry.rigid import lengths
from canthus.model.calibration import Logistic, VerdictLimits
from canthus.registration.bound import radius95_mm
from canthus.registration.evidence import Evidence
from canthus.registration.residuals import shared_rms_mm
from canthus.registration.verdict import objections, remarks

GOOD = {"rms_mm": 0.4, "shape_rms_mm": 0.2, "overlap_mm2": 1e4, "overlap_share": 0.9, "conflict_share": 0.0}
LIMITS = VerdictLimits(
    same_person=Logistic(0, {}),
    least_same_person_log_odds=4,
    other_person_log_odds=-3,
    mirrored_log_odds=5,
    most_scale_error=0.03,
    most_skin_offset_mm=2.5,
    most_landmark_excess=3,
)
OF_IDENTITY = [
    ({"same_person_log_odds": -8.0}, "another person"),
    ({"same_person_log_odds": 0.0}, "too little fine shape"),
]
OF_THE_REST = [
    ({"overlap_mm2": 2000.0}, "Too little overlap"),
    ({"landmark_excess": 5.0, "landmark_rms_mm": 9.0}, "landmarks disagree"),
    ({"same_person_log_odds": 6.0, "mirror_log_odds": 200.0}, "mirrored"),
    ({"scale": 1.04}, "differ in scale"),
    ({"skin_offset_mm": -3.0}, "skin's level"),
]


def reasons(change, **options):
    return list(objections(Evidence(**GOOD | change), LIMITS, lambda: "Scan more.", **options))


@pytest.mark.parametrize(("change", "words"), OF_IDENTITY + OF_THE_REST)
def test_each_piece_of_evidence_can_refuse_alone_and_gives_a_next_step(change, words):
    assert reasons({}) == []
    (reason,) = reasons(change)
    assert words in reason
    assert any(f". {verb}" in reason for verb in ("Check", "Scan", "Look"))


def test_vouching_for_the_person_waives_identity_and_nothing_else():
    assert not any(reasons(change, same_person=True) for change, _ in OF_IDENTITY)
    assert all(reasons(change, same_person=True) == reasons(change) for change, _ in OF_THE_REST)
    assert "mirrored" in reasons({"same_person_log_odds": -8.0, "mirror_log_odds": 8.0}, same_person=True)[0]
    (note,) = remarks(Evidence(**GOOD, same_person_log_odds=-8.0), LIMITS, same_person=True)
    assert "vouched" in note


def test_a_stranger_whose_mirror_image_fits_better_is_not_called_mirrored():
    (reason,) = reasons({"same_person_log_odds": -8.0, "mirror_log_odds": 8.0})
    assert "another person" in reason


def test_shape_that_nothing_explains_is_no_gate():
    assert reasons({"shape_rms_mm": 1.5, "conflict_share": 0.2, "bend_mm": 2.0}) == []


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
