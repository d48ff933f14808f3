"""Two scans of one person that differ as a camera's view and an image do."""

import json

import numpy as np
import pytest
from support import camera_view, draw_adult, mid_head_error_mm

import canthus
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import normalised
from canthus.landmarks import MID_HEAD_MM
from canthus.synthetic import captures
from canthus.synthetic.people import changes
from canthus.synthetic.people.persons import Head
from canthus.synthetic.surface import sample_skin


@pytest.mark.parametrize("offset_mm", [-1, 1])
def test_the_skins_level_is_measured_and_does_not_move_the_head(head, view, rng, offset_mm):
    thickened = head.vertices + offset_mm * vertex_normals(head.vertices, head.model.triangles)
    result = canthus.register(view, sample_skin(Head(head.model, thickened, head.size), rng, 1.5).points)
    assert result.trusted
    assert result.evidence.skin_offset_mm == pytest.approx(offset_mm, abs=0.35)
    assert mid_head_error_mm(result) < 0.5


def test_a_scale_is_measured_and_the_result_stays_rigid(view, mesh):
    result = canthus.register(view, canthus.Scan(MID_HEAD_MM + 1.015 * (mesh.points - MID_HEAD_MM), mesh.triangles))
    assert result.evidence.scale == pytest.approx(1.015, abs=0.004)
    assert np.linalg.det(result.matrix) == pytest.approx(1)
    assert mid_head_error_mm(result) < min(0.6, result.mid_head_bound95_mm)


def test_a_swelling_widens_the_bound(head, view, image):
    swellings = (changes.swelling(head, np.random.default_rng(seed)) for seed in range(20))
    swollen = Head(head.model, head.vertices + max(swellings, key=np.linalg.norm), head.size)
    result = canthus.register(camera_view(swollen, np.random.default_rng(3)), image)
    assert mid_head_error_mm(result) < result.mid_head_bound95_mm
    assert result.mid_head_bound95_mm > 1.3 * canthus.register(view, image).mid_head_bound95_mm


def test_a_sheared_image_is_noticed_on_a_whole_head(head, rng):
    skin, other = (sample_skin(head, rng, 1.6).points for _ in range(2))
    result = canthus.register(skin, other + np.outer(other[:, 1], [0, 0, np.tan(np.radians(4))]), same_person=True)
    assert not result.trusted
    assert "sheared" in " ".join(result.reasons)


HARSH = {
    *("face down", "lying on one side", "headphones", "moved brows", "imaged eyes", "fat shift", "pillow"),
    *("time of flight", "tight drape", "moulded mask"),
}


@pytest.mark.parametrize(("left_out", "fewest_trusted"), [(HARSH, 14), (set(), 10)])
def test_the_bound_holds_over_mixed_differences(heads, left_out, fewest_trusted, monkeypatch):
    monkeypatch.delitem(captures.FAMILIES["image's skin"], captures.WRONG_GEOMETRY)
    inside, trusted = [], 0
    for seed in range(20):
        rng = np.random.default_rng([40, seed])
        person = draw_adult(heads, rng)
        view, image = (
            captures.capture(person, device, captures.draw_families(device, rng) - {"damaged view", *left_out}, rng)
            for device in ("camera's cloud", "image's skin")
        )
        result = canthus.register(view.scan, image.scan, "mm")
        trusted += result.trusted
        inside.append(view.errors_mm(result.matrix, image)[0] < result.error_bound95_mm(image.targets[0]))
    assert trusted >= fewest_trusted
    assert sum(inside) >= len(inside) - 1


@pytest.mark.parametrize("noise_mm", [0.3, 1.0, 2.0])
def test_noise_hides_neither_a_mirror_image_nor_a_stranger(heads, head, image, rng, noise_mm):
    own, stranger = (camera_view(each, rng, noise_mm=noise_mm) for each in (head, draw_adult(heads, rng)))
    right, mirrored, other = (
        canthus.register(view, image, "mm", tolerance_mm=10) for view in (own, own * [-1, 1, 1], stranger)
    )
    assert (mirrored.trusted, other.trusted) == (False, False)
    assert right.trusted or noise_mm > 1
    assert mid_head_error_mm(right) < right.mid_head_bound95_mm
    assert right.evidence.same_person_log_odds > other.evidence.same_person_log_odds + 3


def test_a_bare_scalp_tightens_the_bound_and_a_cap_does_not_pull(head, image, rng):
    skin = sample_skin(head, rng, 1.6).points
    bare, face = (canthus.register(skin, image, exclude=regions) for regions in ([], ["scalp"]))
    assert bare.evidence.scalp_mm2 > 10_000 > face.evidence.scalp_mm2
    assert bare.mid_head_bound95_mm < face.mid_head_bound95_mm
    cap = normalised(skin - MID_HEAD_MM) * (skin[:, 1:2] > 75)
    *thin, thick = capped = [canthus.register(skin + thickness_mm * cap, image) for thickness_mm in (2, 3, 4, 8)]
    assert thick.evidence.scalp_mm2 == 0
    assert np.mean([mid_head_error_mm(result) for result in thin]) < 0.5
    assert all(result.trusted and mid_head_error_mm(result) < result.mid_head_bound95_mm for result in capped)


def test_included_regions_alone_are_compared(view, image):
    whole, upper = (canthus.register(view, image, include=regions) for regions in ([], ["forehead", "bridge"]))
    assert upper.evidence.overlap_mm2 < 0.5 * whole.evidence.overlap_mm2
    assert upper.mid_head_bound95_mm > whole.mid_head_bound95_mm
    assert mid_head_error_mm(upper) < upper.mid_head_bound95_mm


def test_the_tolerance_is_judged_at_each_target(view, image):
    targets = {"near": [0, 30, 0], "far": [0, 0, -250]}
    bounds_mm = canthus.register(view, image, targets=targets).target_bounds95_mm
    assert canthus.register(view, image, targets=targets, tolerance_mm=bounds_mm["far"] + 0.01).trusted
    (reason,) = canthus.register(view, image, targets=targets, tolerance_mm=bounds_mm["near"] + 0.01).reasons
    assert "at far" in reason
    assert "middle of the head" in canthus.register(view, image, tolerance_mm=0.1).reasons[0]
    with pytest.raises(canthus.UsageError, match="positive"):
        canthus.register(view, image, tolerance_mm=float("nan"))


def test_targets_from_a_file_reach_every_report(run, save, view, mesh, tmp_path):
    scans = save("frames/view.ply", view.scan), save("head.ply", mesh)
    (tmp_path / "plan.csv").write_text("name,x,y,z\n<tumour>,10,40,-80\n")
    targets = "--target", "plan.csv", "--target", "0,0,0"
    status, out, _ = run(
        "register", *scans, *targets, "--tolerance", 0.1, "-o", "a.json", "-o", "a.html", "-o", "a.tfm"
    )
    assert (status, "bound at <tumour>" in out, (tmp_path / "a.tfm").exists()) == (4, True, False)
    assert [target["name"] for target in json.loads((tmp_path / "a.json").read_text("utf-8"))["targets"]] == [
        "<tumour>",
        "(0, 0, 0)",
    ]
    assert "bound at &lt;tumour&gt;" in (tmp_path / "a.html").read_text("utf-8")
    assert run("track", "frames", scans[1], *targets, "-o", "poses.csv").status == 0
    assert "bound95_mm at <tumour>" in (tmp_path / "poses.csv").read_text("utf-8")
