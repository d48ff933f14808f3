import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import camera_view, draw_adult

import canthus
from canthus.geometry.rigid import lengths, move, random_pose, scaling
from canthus.landmarks import FIVE, MID_HEAD_MM
from canthus.synthetic.coverings import props, worn
from canthus.synthetic.people.persons import Head, with_swelling
from canthus.synthetic.surface import sample_skin

POSE = random_pose(np.random.default_rng(7))


def error_mm(result, moving_from_head=POSE):
    return lengths(move(result.matrix @ moving_from_head, MID_HEAD_MM) - MID_HEAD_MM)


def refused_for(result, words):
    return not result.trusted and any(words in reason for reason in result.reasons)


def test_a_noisy_view_registers_within_its_bound(head, image, rng):
    result = canthus.register(move(POSE, camera_view(head, rng, yaw=40)), image)
    assert (result.trusted, result.reasons) == (True, [])
    assert error_mm(result) < result.error_bound95_mm(MID_HEAD_MM) < 1.5
    assert result.error_bound95_mm([0, 0, -200]) > result.error_bound95_mm([0, 20, 0])
    assert result.evidence.rms_mm == pytest.approx(0.4, abs=0.15)
    assert result.evidence.overlap_share > 0.7
    assert result.evidence.landmark_rms_mm < 2.5


def test_the_matrix_holds_the_change_of_unit(cloud, mesh):
    moving_from_head = scaling(0.001) @ POSE
    for options in ({}, {"moving_units": "m", "fixed_units": "mm"}):
        result = canthus.register(move(moving_from_head, cloud), mesh, **options)
        assert error_mm(result, moving_from_head) < 0.2
        assert_allclose(result.matrix[:3, :3] @ result.matrix[:3, :3].T, 1e6 * np.eye(3), atol=1e-3)


@pytest.mark.parametrize("gesture", ["jawOpen", "mouthSmile", "browInnerUp"])
def test_an_expression_does_not_pull(head, image, rng, gesture):
    modes = head.model.expression[[name.startswith(gesture) for name in head.model.expression_names]]
    grimacing = Head(head.model, head.vertices + 0.8 * modes.sum(axis=0), head.size)
    result = canthus.register(move(POSE, camera_view(grimacing, rng)), image)
    assert result.trusted
    assert error_mm(result) < 0.6


@pytest.mark.parametrize("covering", [worn.mask, worn.drape])
def test_a_covering_does_not_pull(head, image, rng, covering):
    covered = covering(sample_skin(head, rng, 1.4, 130), head, rng)
    result = canthus.register(move(POSE, camera_view(head, rng, surface=covered)), image)
    assert error_mm(result) < 0.6
    assert result.trusted


def test_an_image_that_ends_at_the_nose(head, rng):
    skin = sample_skin(head, rng, 1.8).points
    result = canthus.register(move(POSE, camera_view(head, rng)), skin[skin[:, 1] > 0])
    assert result.trusted
    assert error_mm(result) < 0.5


@pytest.mark.parametrize("seed", range(10, 16))
def test_another_person_is_refused(heads, image, seed):
    rng = np.random.default_rng(seed)
    assert refused_for(canthus.register(camera_view(draw_adult(heads, rng), rng), image), "different people")


@pytest.mark.parametrize("factor", [0.95, 1.05, 1.15])
def test_a_wrong_scale_is_refused(cloud, image, factor):
    result = canthus.register(cloud * factor, image, "mm")
    assert refused_for(result, "differ in scale")
    assert result.evidence.scale == pytest.approx(1 / factor, abs=0.02)


def test_a_mirror_image_is_refused(cloud, image):
    assert refused_for(canthus.register(cloud * [-1, 1, 1], image), "mirrored")


def test_too_little_overlap_is_refused(cloud):
    assert refused_for(canthus.register(cloud[cloud[:, 0] > -2], cloud[cloud[:, 0] < 2]), "Too little overlap")


def test_a_guessed_scale_is_fitted_but_never_trusted(cloud, image):
    result = canthus.register(cloud / 410, image)
    assert refused_for(result, "moving scan has no known scale")
    assert error_mm(result, scaling(1 / 410)) < 0.5


@pytest.mark.parametrize("side", ["moving", "fixed"])
def test_the_side_without_a_face_is_named(image, rng, side):
    sides = {"moving": image, "fixed": image, side: props.folded_sheet(rng, 100, 2)}
    with pytest.raises(canthus.NoFaceError, match=f"^{side} scan: array: no face"):
        canthus.register(**sides, units="mm")


@pytest.mark.parametrize("side", ["moving", "fixed"])
def test_the_users_landmarks_stand_in_for_a_face(head, cloud, image, rng, side):
    moving_from_head = scaling(0.001) @ POSE
    clicks = dict(zip(FIVE[:4], move(moving_from_head, head.five + rng.normal(0, 1.5, (5, 3))), strict=False))
    sides = {"moving": image, "fixed": image, side: move(moving_from_head, cloud), f"{side}_landmarks": clicks}
    result = canthus.register(**sides)
    head_from_other = result.matrix if side == "moving" else np.linalg.inv(result.matrix)
    assert result.trusted
    assert lengths(move(head_from_other @ moving_from_head, MID_HEAD_MM) - MID_HEAD_MM) < 0.3


def test_landmarks_on_both_sides_need_no_face_but_a_shape_that_holds(rng):
    def registered(points):
        marks = dict(
            zip("abc", points[[points[:, 0].argmin(), points[:, 0].argmax(), points[:, 1].argmax()]], strict=True)
        )
        clicks = {name: move(POSE, point + rng.normal(0, 1, 3)) for name, point in marks.items()}
        return canthus.register(
            move(POSE, points[::2]), points[1::2], "mm", moving_landmarks=clicks, fixed_landmarks=marks
        )

    flat = rng.uniform(-80, 80, (30_000, 2))
    bumpy = registered(np.column_stack([flat, 10 * np.sin(flat[:, 0] / 20) * np.cos(flat[:, 1] / 15)]))
    assert bumpy.trusted
    assert error_mm(bumpy) < 0.2
    assert refused_for(registered(np.column_stack([flat, rng.normal(0, 0.2, len(flat))])), "over the tolerance")


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        (lambda five: dict(zip("abc", five, strict=False)), "share 0 landmark names"),
        (lambda five: dict(zip(FIVE, five + 500, strict=True)), "do not lie on it"),
        (lambda five: dict(zip(FIVE, five * np.array([[np.nan], [1], [1], [1], [1]]), strict=True)), "finite"),
    ],
)
def test_unusable_landmarks(head, cloud, image, marks, cause):
    with pytest.raises(canthus.UsageError, match=cause):
        canthus.register(cloud, image, "mm", moving_landmarks=marks(head.five))


@pytest.mark.parametrize("region", ["left", "left_alare:70", "50,5,-15:60"])
def test_an_excluded_region_counts_for_nothing(head, image, rng, region):
    operated = move(POSE, camera_view(with_swelling(head, np.array([50, 5, -15]), 15, 4), rng, yaw=0))
    whole, spared = canthus.register(operated, image), canthus.register(operated, image, exclude=[region])
    assert spared.evidence.overlap_mm2 < 0.8 * whole.evidence.overlap_mm2
    assert spared.evidence.shape_rms_mm < whole.evidence.shape_rms_mm
    assert spared.trusted
    assert error_mm(spared) < 0.5


@pytest.mark.parametrize("region", ["port", "chin:20", "nasal_tip:-1", "1,2:5"])
def test_an_unknown_region_is_refused(face, image, region):
    with pytest.raises(canthus.UsageError, match="cannot exclude"):
        canthus.register(face, image, exclude=[region])
