"""The verdict's three questions stay apart: whose head it is, how far out it may be, and whether that will do."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import camera_view, draw_adult, mid_head_error_mm

import canthus
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import move, random_pose
from canthus.landmarks import ACROSS_MIDLINE
from canthus.registration.result import Registration
from canthus.synthetic import captures
from canthus.synthetic.coverings import worn
from canthus.synthetic.fields import smooth_noise
from canthus.synthetic.surface import sample_skin


@pytest.mark.parametrize("devices", [("depth frame", "image's skin"), ("head scan", "image's skin")])
def test_swapping_the_scans_inverts_the_pose_and_keeps_the_verdict_and_the_bound(head, rng, devices):
    first, second = (captures.capture(head, device, {"skin level", "camera scale"}, rng) for device in devices)
    forth, back = canthus.register(first.scan, second.scan, "mm"), canthus.register(second.scan, first.scan, "mm")
    assert_allclose(forth.matrix @ back.matrix, np.eye(4), atol=1e-6)
    assert forth.reasons == back.reasons
    assert forth.error_bound95_mm(second.targets[2]) == pytest.approx(back.error_bound95_mm(first.targets[2]), rel=0.02)
    assert forth.evidence.scale * back.evidence.scale == pytest.approx(1)
    assert forth.evidence.skin_offset_mm == -back.evidence.skin_offset_mm


def test_a_ball_is_placed_on_the_users_fixed_scan_whichever_side_is_probed(view, mesh, rng):
    pose = random_pose(rng)
    posed = canthus.Scan(move(pose, mesh.points), mesh.triangles)
    ball = "{:.0f},{:.0f},{:.0f}:45"
    forth = canthus.register(view, posed, exclude=[ball.format(*move(pose, np.array([40, 0, -10])))])
    back = canthus.register(posed, view, exclude=[ball.format(40, 0, -10)])
    assert forth.evidence.overlap_mm2 == pytest.approx(back.evidence.overlap_mm2, rel=0.03)
    assert forth.evidence.overlap_mm2 < 0.85 * canthus.register(view, posed).evidence.overlap_mm2


def test_a_changed_face_is_trusted_on_the_users_word_within_a_wider_bound(head, view, image, rng):
    relief_mm = 1.3 * smooth_noise(rng, head.model.neutral, 12)
    changed = canthus.locate(camera_view(replace(head, vertices=head.vertices + head.model.normals * relief_mm), rng))
    judged, vouched = (canthus.register(changed, image, tolerance_mm=20, same_person=told) for told in (False, True))
    assert "--same-person" in judged.reasons[0]
    assert (judged.same_person, vouched.same_person, vouched.trusted) == (False, True, True)
    assert_allclose(vouched.matrix, judged.matrix)
    assert mid_head_error_mm(vouched) < vouched.mid_head_bound95_mm
    assert vouched.mid_head_bound95_mm > 1.5 * canthus.register(view, image).mid_head_bound95_mm


def test_vouching_does_not_pass_a_mirror_image(view, image):
    result = canthus.register(view.scan.points * ACROSS_MIDLINE, image, same_person=True, tolerance_mm=20)
    assert "mirrored" in result.reasons[0]


def test_a_scalp_speaks_for_the_person_only_if_it_is_theirs(head, image, rng):
    skin_mm = sample_skin(head, rng, 1.6).points
    off_face = np.clip((skin_mm[:, 1:2] - 90) / 30, 0, 1) + np.clip((-110 - skin_mm[:, 2:]) / 30, 0, 1)
    own, other = (
        canthus.register(points_mm, image).evidence
        for points_mm in (skin_mm, skin_mm + off_face * 4 * smooth_noise(rng, skin_mm, 30, 3))
    )
    assert own.scalp_mm2 > 30_000 > other.scalp_mm2
    assert own.same_person_log_odds > other.same_person_log_odds + 2


def test_the_tolerance_replaces_the_default_upward_too(view, image):
    half_a_forehead = {"include": ["forehead"], "exclude": ["right"], "same_person": True}
    refused, accepted = (canthus.register(view, image, **half_a_forehead, tolerance_mm=mm) for mm in (None, 50))
    assert refused.mid_head_bound95_mm > refused.tolerance_mm == 2.5
    assert "show the nose" in refused.reasons[0]
    assert accepted.trusted


def test_a_bound_that_is_not_a_number_refuses(view, image, monkeypatch):
    monkeypatch.setattr(Registration, "mid_head_bound95_mm", float("nan"))
    assert not canthus.register(view, image).trusted


def test_a_symmetric_face_says_that_it_shows_no_handedness(heads, view, image, rng):
    points_mm = sample_skin(draw_adult(heads, rng), rng, 1.0, 130).points
    half_mm = points_mm[points_mm[:, 0] > 0]
    first, second = (np.vstack([some, some * ACROSS_MIDLINE]) for some in (half_mm[::2], half_mm[1::2]))
    result = canthus.register(first + rng.normal(0, 0.3, first.shape), second)
    assert result.trusted
    assert "too symmetric" in result.notes[0]
    assert canthus.register(view, image).notes == []


@pytest.mark.parametrize("slide_mm", [(0, 0, 0), (0, -2, 0), (0, -4, 0), (0, 5, 0), (4, 0, 0)])
@pytest.mark.parametrize("window_mm", [(50, 38, -15), (55, 55, 15)])
def test_a_mask_does_not_outvote_the_skin_in_its_window(head, image, rng, slide_mm, window_mm):
    skin, (half_width_mm, half_height_mm, middle_mm) = sample_skin(head, rng, 1.4, 130), window_mm
    is_covered = np.hypot(skin.points[:, 0] / half_width_mm, (skin.points[:, 1] - middle_mm) / half_height_mm) > 1
    masked = skin.shifted(is_covered[:, None] * (2 * skin.normals - slide_mm))
    result = canthus.register(camera_view(head, rng, yaw=0, surface=masked), image, same_person=True)
    assert result.objections or mid_head_error_mm(result) < result.mid_head_bound95_mm
    assert not result.trusted or mid_head_error_mm(result) < 1.5


def test_a_tight_drape_is_found_and_left_out(head, image, rng):
    skin = sample_skin(head, rng, 1.4, 130)
    draped = skin.shifted(skin.normals * 2.0 * (skin.points[:, :1] > 45))
    bare, covered = (canthus.register(camera_view(head, rng, surface=surface), image) for surface in (skin, draped))
    assert bare.evidence.covered_mm2 == 0
    assert covered.evidence.covered_mm2 > 4000
    assert covered.trusted
    assert mid_head_error_mm(covered) < 0.4


def test_a_tight_drape_seldom_moves_the_head(head, image):
    errors_mm = []
    for rng in map(np.random.default_rng, range(6)):
        draped = worn.tight_drape(sample_skin(head, rng, 1.4, 130), head, rng)
        errors_mm.append(mid_head_error_mm(canthus.register(camera_view(head, rng, surface=draped), image)))
    assert max(errors_mm) < 0.8


def test_a_target_far_outside_the_head_is_refused(view, mesh):
    in_metres = canthus.Scan(mesh.points / 1000, mesh.triangles)
    for register in (canthus.Reference, lambda fixed, **options: canthus.register(view, fixed, **options)):
        with pytest.raises(canthus.UsageError, match=r"target \(12, -30, 41\) lies 52.\d m from the head.*unit is m$"):
            register(in_metres, targets=[[12, -30, 41]])
    result = canthus.register(view, in_metres, targets=[[0.012, -0.03, -0.041]])
    with pytest.raises(canthus.UsageError, match="target"):
        result.error_bound95_mm([12, -30, 41])


def test_following_stays_inside_its_bound_as_the_face_swells(head, mesh, rng):
    reference, normals = canthus.Reference(mesh), vertex_normals(head.vertices, head.model.triangles)
    results = [
        reference.register(camera_view(replace(head, vertices=head.vertices + swelling_mm * normals), rng), "mm")
        for swelling_mm in np.linspace(0, 1, 21)
    ]
    assert all(result.trusted and mid_head_error_mm(result) < 0.75 * result.mid_head_bound95_mm for result in results)
    assert sum(result.followed for result in results) >= 14
    assert results[-1].evidence.skin_offset_mm < -0.3


def test_the_commands_record_that_the_person_was_vouched_for(run, save, heads, cloud, mesh, rng, tmp_path):
    first, second = save("frames/a.ply", cloud * 1.01), save("b.ply", mesh)
    assert run("register", first, second, "--same-person", "-o", "r.json", "-o", "r.html").status == 0
    assert run("compare", second, save("c.ply", mesh), "--same-person", "-o", "c.json").status == 0
    assert "Fitted scale" in run("track", "frames", second, "--same-person", "-o", "t.json").out
    registered, compared, tracked = (json.loads((tmp_path / f"{name}.json").read_text("utf-8")) for name in "rct")
    assert registered["same_person"] is compared["same_person"] is tracked["frames"][0]["same_person"] is True
    assert "vouched for" in (tmp_path / "r.html").read_text("utf-8")
    assert tracked["frames"][0]["scale"] == pytest.approx(0.99, abs=0.004)
