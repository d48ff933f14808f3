"""Another library's object gives what its file gives."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
import pyvista
import SimpleITK
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import painted, positions

import canthus

pytestmark = pytest.mark.usefixtures("examples")


def assert_is_as_its_file(scan, path, **options):
    of_file = canthus.read(path, **options)
    assert_allclose(scan.points, of_file.points, atol=1e-3)
    assert_array_equal(scan.triangles, of_file.triangles)
    assert_array_equal(scan.colours, of_file.colours)
    assert (scan.space, scan.mm_per_unit, scan.kind) == (of_file.space, of_file.mm_per_unit, of_file.kind)


@pytest.fixture
def coloured(mesh, rng):
    colours = rng.integers(0, 256, mesh.points.shape, np.uint8)
    canthus.Scan(mesh.points, mesh.triangles, colours).save("mesh.ply")
    canthus.Scan(mesh.points, None, colours).save("cloud.ply")


@pytest.mark.parametrize("path", ["mesh.ply", "cloud.ply"])
@pytest.mark.parametrize("library", ["trimesh", "pyvista", "open3d"])
def test_a_mesh_or_a_cloud(coloured, library, path):
    if library == "open3d":
        io = pytest.importorskip("open3d").io
        thing = (io.read_triangle_mesh if path == "mesh.ply" else io.read_point_cloud)(path)
    else:
        thing = trimesh.load(path, process=False) if library == "trimesh" else pyvista.read(path)
    assert_is_as_its_file(canthus.read(thing), path)


def test_open3d_is_known_without_being_installed(mesh):
    fields = {"vertices": mesh.points, "triangles": mesh.triangles, "vertex_colors": np.zeros((0, 3))}
    thing = type("TriangleMesh", (), fields | {"__module__": "open3d.cpu.pybind.geometry"})()
    assert_array_equal(canthus.read(thing).triangles, mesh.triangles)
    vector = type("Vector3dVector", (list,), {"__module__": "open3d.cpu.pybind.utility"})(mesh.points)
    assert_array_equal(canthus.read(vector).points, mesh.points)


def test_a_located_mesh_has_its_files_landmarks_and_is_left_alone():
    thing = trimesh.load("face.ply", process=False)
    face = canthus.locate(thing)
    assert_allclose(positions(face), positions(canthus.locate("face.ply")), atol=1e-6)
    assert not np.shares_memory(face.scan.points, thing.vertices)


def test_a_space_is_kept_where_the_object_has_it(mesh):
    canthus.Scan(mesh.points, mesh.triangles, space="RAS").save("tagged.stl")
    assert canthus.read(trimesh.load("tagged.stl")).space == "RAS"
    thing = pyvista.read("face.ply")
    thing.field_data["SPACE"] = ["RAS"]
    assert canthus.read(thing).space == "RAS"


def test_a_scene_keeps_its_placement_and_a_mesh_its_texture(head):
    painted(head).save("painted.glb")
    scene = trimesh.load("painted.glb")
    scene.apply_translation([100, 0, 0])
    scan = canthus.read(scene)
    assert_allclose(scan.points.mean(axis=0) - canthus.read("painted.glb").points.mean(axis=0), [100, 0, 0], atol=0.01)
    assert_array_equal(scan.texture.images[0], painted(head).texture.images[0])


def test_a_volume():
    assert_is_as_its_file(canthus.read(nibabel.load("mri.nii"), skin_level=150), "mri.nii", skin_level=150)
    SimpleITK.WriteImage(image := SimpleITK.ReadImage("mri.nii"), "mri.nrrd")
    assert_is_as_its_file(canthus.read(image), "mri.nrrd")


@pytest.mark.parametrize(
    "intrinsics",
    [
        (300, 300, 160, 120),
        np.array([[300, 0, 160], [0, 300, 120], [0, 0, 1]]),
        "frame.json",
        {"fx": 300, "fy": 300, "ppx": 160, "ppy": 120},
        SimpleNamespace(intrinsic_matrix=[[300, 0, 160], [0, 300, 120], [0, 0, 1]], width=320, height=240),
        SimpleNamespace(fx=300, fy=300, ppx=160, ppy=120, width=320, height=240, model=4, coeffs=[0] * 5),
    ],
)
def test_an_array_of_depths(intrinsics):
    depths = np.asarray(Image.open("frame.png"))
    assert_is_as_its_file(canthus.read(depths, intrinsics=intrinsics), "frame.png")
    assert_is_as_its_file(canthus.read(depths / 1000, intrinsics=intrinsics), "frame.png")


@pytest.mark.parametrize(
    ("thing", "cause"),
    [
        (np.ones((240, 320)), "intrinsics"),
        (nibabel.Nifti1Image(np.ones((20, 20, 20)), None), "no orientation"),
        (nibabel.AnalyzeImage(np.ones((20, 20, 20)), np.eye(4)), "orientation"),
        (SimpleITK.Image(20, 20, SimpleITK.sitkInt16), "three-dimensional"),
        (pyvista.ImageData(dimensions=(20, 20, 20)), "left and right"),
        (object(), r"\(N, 3\)"),
    ],
)
def test_what_is_no_scan_is_refused_with_its_cause(thing, cause):
    with pytest.raises(canthus.InputError, match=cause):
        canthus.locate(thing)


def test_a_transposed_camera_matrix_is_refused():
    with pytest.raises(canthus.UsageError, match="last row"):
        canthus.read(np.ones((240, 320)), intrinsics=[[300, 0, 0], [0, 300, 0], [160, 120, 1]])


def test_no_library_is_imported_to_recognise_an_object():
    program = "import sys, json, numpy, canthus; canthus.read(numpy.eye(3)); print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=Path()).stdout)
    assert not {"trimesh", "open3d", "pyvista", "nibabel", "SimpleITK"} & set(loaded)
