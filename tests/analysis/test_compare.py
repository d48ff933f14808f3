import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from support import draw_adult

import canthus
from canthus.analysis.swellings import with_swellings
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.synthetic.coverings import props, worn
from canthus.synthetic.people.changes import with_chin_moved
from canthus.synthetic.people.persons import with_swelling
from canthus.synthetic.surface import sample_skin

CHEEK = np.array([48, -15, -15])


def scan_of(head, seed=0):
    return sample_skin(head, np.random.default_rng(seed), 1.0, 140).points


def true_ml(before, after):
    """The difference of the volumes that the two meshes enclose with the origin; their open rims are the same."""
    first, second = (
        np.linalg.det(head.vertices[head.model.triangles].astype(float)).sum() / 6000 for head in (before, after)
    )
    return second - first


@pytest.fixture(scope="module")
def before(head):
    return canthus.locate(scan_of(head))


@pytest.mark.parametrize("height_mm", [6, -4])
def test_a_swelling_or_a_hollow_has_its_volume_in_any_pose_and_unit(head, before, rng, height_mm):
    changed, pose = with_swelling(head, CHEEK, 10, height_mm), random_pose(rng)
    change = canthus.compare(before, move(pose, scan_of(changed, 1)) / 1000)
    assert change.trusted
    assert change.volume_ml("48,-15,-15:42") == pytest.approx(true_ml(head, changed), abs=0.2)
    assert change.region("left-cheek").largest_mm == pytest.approx(height_mm, abs=0.8)
    other = change.region("right-cheek")
    assert abs(other.volume_ml) < other.volume_margin95_ml < 1.5
    assert_allclose(move(change.matrix, move(pose, head.five) / 1000), head.five, atol=0.15)


@pytest.mark.parametrize("subsides", [False, True])
def test_a_large_swelling_is_not_taken_for_a_covering(head, before, subsides):
    swollen = with_swelling(head, CHEEK, 12, 11)
    scans = (before, scan_of(swollen, 1))
    cheek = canthus.compare(*scans[:: -1 if subsides else 1]).region("48,-15,-15:48")
    assert cheek.shown_share > 0.97
    assert cheek.volume_ml == pytest.approx(true_ml(head, swollen) * (-1 if subsides else 1), rel=0.06)


def test_only_a_patch_that_joins_the_skin_smoothly_is_a_swelling(before, rng):
    surface = before.model.surface
    reaches_mm = lengths(surface.mean - [45, -10, -8])
    is_skin = reaches_mm > 18
    swelling_mm, dressing_mm = 8 * np.exp(-0.5 * (reaches_mm / 11) ** 2), np.where(is_skin, 0, 5.0)
    beard_mm = swelling_mm + ~is_skin * rng.normal(0, 2, len(is_skin))
    found = [
        with_swellings(is_skin, heights_mm, surface.mean, surface.triangles)[~is_skin].mean()
        for heights_mm in (swelling_mm, dressing_mm, beard_mm)
    ]
    assert found == [1, 0, 0]


@pytest.mark.parametrize("seed", range(2))
def test_a_mask_is_not_change(head, before, seed):
    rng = np.random.default_rng(seed)
    masked = worn.mask(sample_skin(head, rng, 1.0, 140), head, rng).points
    for scans in ((before, masked), (masked, before)):
        assert canthus.compare(*scans, force=True).region("lips").shown_share < 0.15


def test_a_hole_is_not_change(head, before):
    later = scan_of(head, 1)
    cheek = canthus.compare(before, later[lengths(later - CHEEK) > 20]).region("left-cheek")
    assert 0.3 < cheek.shown_share < 0.85
    assert abs(cheek.volume_ml) < 0.15
    assert abs(cheek.largest_mm) < 0.7


def test_an_advanced_chin(head, before):
    change = canthus.compare(before, scan_of(with_chin_moved(head, np.array([0, 0, 6])), 1))
    assert lengths(change.displacements["pogonion"].move_mm) == pytest.approx(6, abs=0.4)
    assert lengths(change.displacements["nasal_tip"].move_mm) < change.displacements["nasal_tip"].radius95_mm < 2.5
    assert change.displacements["pogonion"].move_mm[2] > 5.5
    assert lengths(change.displacements["nasal_tip"].move_mm) < 0.5
    assert change.measurements["convexity"].value > 4
    assert change.notes == []


def test_a_different_expression_is_noted(head, before):
    smile = head.model.expression[[name.startswith("mouthSmile") for name in head.model.expression_names]].sum(axis=0)
    assert (
        "a smile after"
        in canthus.compare(before, scan_of(replace(head, vertices=head.vertices + 0.7 * smile))).notes[-1]
    )


def test_another_person_gets_no_volumes_unless_forced(run, save, heads, head, rng):
    scans = save("a.ply", scan_of(head)), save("b.ply", scan_of(draw_adult(heads, rng)))
    status, out, err = run("compare", *scans, "-o", "c.json", "-o", "c.ply", "-o", "c.png")
    assert (status, Path("c.ply").exists()) == (4, False)
    assert "NOT TRUSTED" in out
    assert "c.ply: not written" in err
    assert json.loads(Path("c.json").read_text("utf-8"))["regions"] is None
    assert run("compare", *scans, "--force", "-o", "c.json").status == 4
    assert json.loads(Path("c.json").read_text("utf-8"))["regions"]["nose"]["shown_share"] > 0.5
    with pytest.raises(canthus.UsageError, match="not trusted"):
        canthus.compare(*scans).volume_ml("nose")


def test_the_map_is_saved_for_other_viewers(run, save, head):
    scans = save("a.ply", scan_of(head)), save("b.ply", scan_of(with_swelling(head, CHEEK, 10, 5), 1))
    assert run("compare", *scans, "--region", "left-cheek", "--range", "5", "-o", "c.ply", "-o", "c.vtk").status == 0
    mesh = trimesh.load("c.ply", process=False)
    heights_mm = mesh.metadata["_ply_raw"]["vertex"]["data"]["quality"]
    assert heights_mm.max() == pytest.approx(5, abs=0.6)
    assert lengths(mesh.vertices[heights_mm.argmax()] - CHEEK) < 12
    red, _, blue, _ = mesh.visual.vertex_colors[heights_mm.argmax()].astype(int)
    assert red > blue + 100
    assert b"SCALARS change_mm float" in Path("c.vtk").read_bytes()


def test_two_folders_are_paired_by_name(run, save, head):
    save("before/p1.ply", scan_of(head))
    np.save(save("after/p2.ply", scan_of(head)).with_name("p1.npy"), scan_of(with_swelling(head, CHEEK, 10, 5), 1))
    status, _, err = run("compare", "before", "after", "-o", "c.csv")
    assert (status, "p2.ply" in err, "left-cheek" in Path("c.csv").read_text("utf-8")) == (1, True, True)
    Path("before/p2.ply").write_text("not a scan")
    assert run("compare", "before", "after", "-o", "c.csv", "-o", "c.json", "-o", "c.html", "-o", "c.png").status == 1
    rows = {
        (row["before"], row["of"], row["quantity"]): row
        for row in csv.DictReader(Path("c.csv").read_text("utf-8").splitlines())
    }
    assert float(rows["before/p1.ply", "left-cheek", "volume_ml"]["value"]) > 2
    assert "cannot be read" in rows["before/p2.ply", "", ""]["notes"]


@pytest.mark.parametrize("mistake", [("--region", "cheak"), ("--exclude", "nose_tip:9"), ("--tolerance", "-1")])
def test_a_mistake_in_the_options_replaces_no_table(run, save, head, mistake):
    for folder in ("before", "after"):
        save(f"{folder}/a.ply", scan_of(head))
    Path("c.csv").write_text("last night's", "utf-8")
    assert run("compare", "before", "after", "-o", "c.csv", *mistake).status == 2
    assert Path("c.csv").read_text("utf-8") == "last night's"


def test_a_pair_with_no_face_replaces_an_earlier_report(run, save, head, rng):
    Path("c.html").write_text("another patient", "utf-8")
    scans = save("a.ply", scan_of(head)), save("sheet.ply", props.folded_sheet(rng, 100, 2))
    assert run("compare", *scans, "--units", "mm", "-o", "c.html").status == 3
    assert "No face found" in Path("c.html").read_text("utf-8")
