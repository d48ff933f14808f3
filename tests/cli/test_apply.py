"""Space and unit travel with every set of points."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose
from support import RAS_FROM_LPS

import canthus
from canthus import Landmark, LandmarkSet
from canthus.frames import Frame
from canthus.geometry.rigid import from_twist, move, rigid, scaling
from canthus.io.documents import document_text
from canthus.io.frame_fields import frame_fields
from canthus.io.landmarks import SUFFIXES, landmark_text
from canthus.io.transforms import KIND, itk_text, matrix_text
from canthus.io.transforms.transform import Transform
from canthus.landmarks import FIVE

POSE = from_twist(np.array([0.3, -0.5, 0.8, 10, 20, 30]))
FRAMES = {
    "plain": Frame(1.0),
    "ras": Frame(1.0, "RAS"),
    "metres": Frame(1000.0),
    "inches in ras": Frame(25.4, "RAS"),
    "estimated scale": Frame(490.0),
    "mimics": Frame(1000.0, None, scaling(1000)),
    "sform": Frame(1.0, "RAS", from_twist(np.array([0.2, 0, 0, 0, 30, 5]))),
}


def marks_in(frame, points_mm):
    marks = {name: Landmark(point / frame.mm_per_unit, True) for name, point in zip(FIVE, points_mm, strict=True)}
    return LandmarkSet.in_frame(marks, frame)


def saved(moving, fixed):
    transform = Transform(scaling(1 / fixed.mm_per_unit) @ POSE @ scaling(moving.mm_per_unit), moving, fixed)
    ends = {"moving": frame_fields(moving), "fixed": frame_fields(fixed)}
    Path("t.json").write_text(document_text(KIND, {"matrix": transform.fixed_from_moving.tolist()} | ends))
    Path("t.tfm").write_text(itk_text(transform))
    Path("t.txt").write_text(matrix_text(transform))


@pytest.mark.parametrize(("moving", "fixed"), [*product(FRAMES, ["ras"]), *product(["plain"], FRAMES)])
def test_our_transforms_move_our_landmarks_in_every_format(run, head, moving, fixed):
    moving, fixed = FRAMES[moving], FRAMES[fixed]
    saved(moving, fixed)
    for transform, suffix in product(["t.json", "t.tfm"], SUFFIXES):
        Path(f"in{suffix}").write_text(landmark_text(marks_in(moving, head.five), suffix, "a"))
        assert run("apply", transform, f"in{suffix}", "-o", f"out{suffix}").status == 0
        found = canthus.read_landmarks(f"out{suffix}").on(fixed)
        assert_allclose(found.positions * fixed.mm_per_unit, move(POSE, head.five), atol=1e-3)


def test_a_tps_goes_back_to_its_scans_unit_for_a_bare_matrix(run, head):
    saved(FRAMES["metres"], FRAMES["plain"])
    text = landmark_text(marks_in(FRAMES["metres"], head.five), ".tps", "a")
    Path("new.tps").write_text(text)
    Path("silent.tps").write_text(text.partition("COMMENT")[0])
    assert "--units" in run("apply", "t.txt", "silent.tps", "-o", "out.json").err
    for words in (["new.tps"], ["silent.tps", "--units", "m"]):
        assert run("apply", "t.txt", *words, "-o", "out.json").status == 0
        assert_allclose(canthus.read_landmarks("out.json").positions, move(POSE, head.five), atol=1e-3)


def itk_transforms():
    euler = SimpleITK.Euler3DTransform((10, -20, 30), 0.3, -0.5, 0.8, (5, 15, -25))
    versor = SimpleITK.VersorRigid3DTransform((0.6, 0, 0.8), 0.7, (1, 2, 3), (4, 5, 6))
    return {"euler": euler, "versor": versor, "composite": SimpleITK.CompositeTransform([euler, versor])}


@pytest.mark.parametrize("kind", itk_transforms())
def test_a_transform_from_itk_needs_to_know_the_landmarks_space(run, head, kind):
    moving_from_fixed = itk_transforms()[kind]
    SimpleITK.WriteTransform(moving_from_fixed, "t.tfm")
    in_lps = np.array([moving_from_fixed.TransformPoint(point) for point in head.five.tolist()])
    Path("in.csv").write_text(landmark_text(marks_in(Frame(1.0), move(RAS_FROM_LPS, in_lps)), ".csv", "a"))
    refusal = run("apply", "t.tfm", "in.csv", "-o", "out.json")
    assert (refusal.status, "--space" in refusal.err) == (2, True)
    assert run("apply", "t.tfm", "in.csv", "-o", "out.json", "--space", "ras").status == 0
    found = canthus.read_landmarks("out.json")
    assert found.space == "LPS"
    assert_allclose(found.positions, head.five, atol=1e-6)


def test_a_transform_that_bends_is_refused(run, save, cloud):
    SimpleITK.WriteTransform(SimpleITK.BSplineTransform(3), "t.tfm")
    assert "bends space" in run("apply", "t.tfm", save("a.ply", cloud), "-o", "b.ply").err


def test_a_foreign_tps_keeps_all_but_its_coordinates(run):
    specimen = b"LM3=3\n%s\n-1 -1 -1\n%s\nCURVES=1\nPOINTS=1\n%s\nID=M\xfcller\nSCALE=0.5\n"
    Path("in.tps").write_bytes(2 * (specimen % (b"0 0 0", b"100 2 4", b"6 8 200")))
    Path("t.txt").write_text(matrix_text(Transform(rigid(np.eye(3), [1, 2, 3]))))
    assert run("apply", "t.txt", "in.tps", "-o", "out.tps").status == 0
    assert Path("out.tps").read_bytes() == 2 * (specimen % (b"2 4 6", b"102 6 10", b"8 12 206"))
    assert "2 specimens" in run("apply", "t.txt", "in.tps", "-o", "out.csv").err


@pytest.mark.parametrize("suffix", [".stl", ".glb"])
def test_single_precision_is_refused_far_from_the_origin(run, save, mesh, suffix):
    Path("t.txt").write_text(matrix_text(Transform(rigid(np.eye(3), [4e5, 5e6, 0]))))
    assert "too far from the origin" in run("apply", "t.txt", save("a.ply", mesh), "-o", f"b{suffix}").err


@pytest.mark.parametrize(
    ("frame", "units", "factor"), [("plain", "mm", 1), ("inches in ras", None, 1 / 25.4), ("mimics", "mm", 1)]
)
def test_markups_lie_where_slicer_shows_the_scan_and_claim_no_false_unit(head, frame, units, factor):
    (markup,) = json.loads(landmark_text(marks_in(FRAMES[frame], head.five), ".mrk.json", "a"))["markups"]
    assert markup.get("coordinateUnits") == units
    assert_allclose([point["position"] for point in markup["controlPoints"]], head.five * factor, atol=1e-4)
