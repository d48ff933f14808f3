"""Run the example of every public function, and each walk-through's Python."""

import doctest
import inspect
import json
import re
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK
import trimesh
from PIL import Image
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, five_error

import canthus
from canthus.geometry.rigid import lengths, move

DOCS = Path(__file__).parents[2] / "docs"
FUNCTIONS = [name for name in canthus.__all__ if inspect.isfunction(getattr(canthus, name))]


@pytest.mark.parametrize("name", [*FUNCTIONS, "Reference", "Result", "Scheme"])
def test_its_examples_run(examples, name):
    runner = doctest.DocTestRunner(verbose=False)
    for test in doctest.DocTestFinder().find(getattr(canthus, name), globs={"canthus": canthus, "np": np}):
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_documents_each_argument_and_what_it_returns(name):
    function = getattr(canthus, name)
    documented = re.findall(r"^    (\w+):", inspect.getdoc(function).partition("Returns:")[0], re.MULTILINE)
    assert documented == list(inspect.signature(function).parameters)
    assert "Returns:" in function.__doc__


def test_the_reference_has_every_public_name_and_the_manual_imports_no_other():
    listed = re.findall(r"^::: canthus\.(\w+)", (DOCS / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert {*listed, "__version__"} == set(canthus.__all__)
    assert not [page for page in DOCS.glob("*.md") if re.search(r"(from|import) canthus\.", page.read_text("utf-8"))]


def walk_through(heading, **in_memory):
    """Run the first Python of that section, and return its variables."""
    (section,) = (
        text for text in (DOCS / "walkthroughs.md").read_text("utf-8").split("\n## ") if text.startswith(heading)
    )
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], variables := {"canthus": canthus, **in_memory})
    return variables


def meshes_in(folder):
    return {path.stem: trimesh.load(path) for path in sorted(Path(folder).glob("*.ply"))}


def test_a_depth_frame_to_an_mri(examples, head):
    depth, camera_matrix = np.asarray(Image.open("frame.png")), np.array([[300, 0, 160], [0, 300, 120], [0, 0, 1]])
    walk_through("A depth frame", depth=depth, camera_matrix=camera_matrix, mri=nibabel.load("mri.nii"))
    camera_from_lps = SimpleITK.ReadTransform("camera.tfm")
    found = [camera_from_lps.TransformPoint(point) for point in move(LPS_FROM_UPRIGHT, head.five).tolist()]
    assert lengths(found - (head.five * [1, -1, -1] + [0, 0, 450])).max() < 1.5
    assert canthus.read("on_mri.ply").space == "RAS"
    assert five_error(canthus.read_landmarks("mri.mrk.json"), move(RAS_FROM_LPS @ LPS_FROM_UPRIGHT, head.five)) < 2.5


def test_many_scans_to_a_tps(examples):
    walk_through("A folder of scans", meshes=meshes_in("scans"))
    tps = Path("study.tps").read_text("utf-8")
    assert (tps.count("LM3=19"), re.findall("ID=(.*)", tps)) == (2, ["s01", "s02"])
    assert np.asarray(Image.open("study.png")).shape[0] > 200


def test_before_and_after_an_operation(examples):
    walk_through("Before and after", before=trimesh.load("before.ply"), after=trimesh.load("after.ply"))
    chin = json.loads(Path("change.json").read_text("utf-8"))["regions"]["chin"]
    assert chin["volume_ml"] > 5 * chin["volume_margin95_ml"]


def test_a_cohort_with_a_scheme_of_ones_own(examples):
    marks = {name: mark.position for name, mark in canthus.read_landmarks("template.mrk.json").landmarks.items()}
    variables = walk_through("A cohort", template=trimesh.load("template.ply"), marks=marks, meshes=meshes_in("scans"))
    assert Path("study.tps").read_text("utf-8").count("LM3=2\n") == 2
    assert variables["cohort"].scheme_points_mm.shape == (2, 2, 3)
    assert variables["scores"].shape == (2, 2)
