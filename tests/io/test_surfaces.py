import json
import shutil

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from pypcd4 import Encoding, PointCloud
from support import DATA

import canthus
from canthus import InputError
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.geometry.sampling import area_vectors
from canthus.io.formats import FORMATS
from canthus.io.write import SCAN_WRITERS

VTK_FILES = sorted((DATA / "vtk").iterdir())  # one small mesh, as VTK 9 writes it
BALL = trimesh.creation.icosphere(2, 50)
BALL.visual.vertex_colors = np.random.default_rng(0).integers(0, 256, (len(BALL.vertices), 3), np.uint8)


def area(scan):
    return lengths(area_vectors(scan.points, scan.triangles)).sum()


def exported(kind, **options):
    data = BALL.export(file_type=kind, **options)
    return data.encode() if isinstance(data, str) else data


MESH_FILES = {
    "binary.ply": exported("ply"),
    "text.ply": exported("ply", encoding="ascii"),
    "ball.obj": exported("obj"),
    "binary.stl": exported("stl"),
    "text.stl": exported("stl_ascii"),
    "ball.off": exported("off"),
    "ball.glb": exported("glb"),
}


@pytest.fixture
def file(tmp_path):
    def write(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", MESH_FILES)
def test_meshes(file, name):
    scan = canthus.read(file(name.upper(), MESH_FILES[name]))
    assert_allclose(scan.points[scan.triangles], BALL.triangles, atol=1e-4)
    if name.endswith(("ply", "obj", "glb")):
        assert_array_equal(scan.colours, BALL.visual.vertex_colors[:, :3])


@pytest.mark.parametrize("name", ["text.ply", "ball.obj", "text.stl", "ball.off"])
def test_text_meshes_as_windows_saves_them(file, name):
    data = b"\xef\xbb\xbf" + MESH_FILES[name].replace(b"\n", b"\r\n") + b"\r\n\r\n"
    assert area(canthus.read(file(name, data))) == pytest.approx(BALL.area)


@pytest.mark.parametrize("share", [0.02, 0.3, 0.5, 0.7])
@pytest.mark.parametrize("name", MESH_FILES)
def test_a_truncated_mesh_is_never_read_in_part(file, name, share):
    data = MESH_FILES[name]
    if name.endswith("obj"):
        data = b"mtllib ball.mtl\n" + data
    with pytest.raises(InputError, match=f"{name}: .*truncated"):
        canthus.read(file(name, data[: int(share * len(data))].rstrip()))


def test_ply_with_a_latin_1_comment_and_a_space_tag(file):
    data = MESH_FILES["binary.ply"].replace(b"element vertex", b"comment M\xfcller SPACE=RAS\nelement vertex", 1)
    assert canthus.read(file("a.ply", data)).space == "RAS"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obj", "v 0 0 0\nv 2 0 0\nv 2 2 0\nv 0 2 0 # corner\nvt 0 0\nf 1/1 2/1/1 3//1 4\n"),
        ("b.obj", "v 9 9 9\nv 0 0 0\nv 2 0 0\nv 2 2 0\n\tv  0 2 0\nf -4 -3 \\\n-2 -1\nv 8 8 8\n"),
        ("c.off", "COFF 4 1 0\n0 0 0 1 2 3 4\n2 0 0 1 2 3 4\n2 2 0 1 2 3 4\n0 2 0 1 2 3 4\n4 0 1 2 3 255 0 0\n"),
        (
            "d.ply",
            "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
            "element face 1\nproperty list uchar int vertex_index\nend_header\n0 0 0\n2 0 0\n2 2 0\n0 2 0\n4 0 1 2 3\n",
        ),
    ],
)
def test_polygons(file, name, text):
    assert area(canthus.read(file(name, text))) == pytest.approx(4)


@pytest.mark.parametrize("path", VTK_FILES, ids=lambda path: path.name)
def test_vtk(path, file):
    scan = canthus.read(path)
    assert (area(scan), scan.space) == (pytest.approx(9), "RAS")
    assert scan.points[5].tolist() == [2, 4, 1.5]
    assert scan.colours[5].tolist() == [200, 10, 255]
    data = path.read_bytes()
    with pytest.raises(InputError, match="truncated"):
        canthus.read(file(path.name, data[: data.upper().find(b"POINTS") + 30]))


def test_gltf_applies_node_transforms_and_reads_buffers_beside_it(tmp_path, rng):
    scene, pose = trimesh.Scene(), random_pose(rng)
    scene.add_geometry(BALL, transform=pose)
    for name, data in trimesh.exchange.gltf.export_gltf(scene).items():
        (tmp_path / name).write_bytes(data)
    assert_allclose(canthus.read(tmp_path / "model.gltf").points, move(pose, BALL.vertices), atol=1e-4)


@pytest.mark.parametrize("uri", ["../outside.bin", "%2E%2E/outside.bin", "link.bin", "http://localhost/a.bin"])
def test_gltf_never_leaves_its_folder(tmp_path, uri):
    (tmp_path / "outside.bin").write_bytes(b"private")
    (tmp_path / "scan").mkdir()
    (tmp_path / "scan/link.bin").symlink_to(tmp_path / "outside.bin")
    (tmp_path / "scan/a.gltf").write_text(json.dumps({"buffers": [{"uri": uri, "byteLength": 7}]}))
    with pytest.raises(InputError, match="outside its own folder"):
        canthus.read(tmp_path / "scan/a.gltf")


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_pcd(tmp_path, encoding):
    points, path = np.vstack([BALL.vertices, [[np.nan] * 3] * 200]).astype(np.float32), tmp_path / "a.pcd"
    PointCloud.from_xyz_points(points).save(path, encoding)
    assert_allclose(canthus.read(path).points, points, atol=1e-5)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(InputError, match="truncated"):
        canthus.read(path)


@pytest.mark.parametrize("array", [BALL.vertices, np.hstack([BALL.vertices] * 2), BALL.vertices.reshape(2, -1, 3)])
def test_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert_array_equal(canthus.read(tmp_path / "a.npy").points, BALL.vertices)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}] * 3), "pickled objects"),
        (np.zeros((3, 500)), r"shape \(3, 500\)"),
        (np.full((9, 3), np.nan), "no finite"),
    ],
)
def test_wrong_arrays(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        canthus.read(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", FORMATS)
def test_missing_empty_and_foreign_files_are_named(file, tmp_path, suffix):
    with pytest.raises(InputError, match=f"gone{suffix}: No such file"):
        canthus.read(tmp_path / f"gone{suffix}")
    with pytest.raises(InputError, match=f"empty{suffix}: the file is empty"):
        canthus.read(file(f"empty{suffix}", b""))
    with pytest.raises(InputError, match=f"photo{suffix}: is named as .*, but its contents are JPEG"):
        canthus.read(file(f"photo{suffix}", b"\xff\xd8\xff\xe0" + bytes(range(256)) * 9))


@pytest.mark.parametrize("suffix", [".obj", ".stl", ".xyz", ".off"])
def test_a_text_ply_under_another_name_is_not_misread(file, suffix):
    with pytest.raises(InputError, match="its contents are PLY"):
        canthus.read(file(f"a{suffix}", MESH_FILES["text.ply"]))


def test_an_obj_is_not_read_as_columns(file):
    with pytest.raises(InputError, match="its contents are OBJ"):
        canthus.read(file("a.txt", MESH_FILES["ball.obj"]))


def test_an_unknown_extension_lists_the_known(tmp_path):
    shutil.copy(VTK_FILES[0], tmp_path / "a.fbx")
    with pytest.raises(InputError, match=r"a\.fbx: unknown kind of file.*\.ply"):
        canthus.read(tmp_path / "a.fbx")


@pytest.mark.parametrize("suffix", SCAN_WRITERS)
def test_what_is_written_reads_back(file, suffix):
    colours = np.asarray(BALL.visual.vertex_colors[:, :3])
    scan = canthus.Scan(np.asarray(BALL.vertices), np.asarray(BALL.faces), colours, space="RAS")
    again = canthus.read(file(f"a{suffix}", SCAN_WRITERS[suffix](scan)))
    if suffix != ".stl":
        assert_allclose(again.points, scan.points, atol=1e-5)
    if suffix not in (".stl", ".npy"):
        assert_array_equal(again.colours, colours)
    if suffix in (".ply", ".obj", ".stl", ".vtk"):
        assert (area(again), again.space) == (pytest.approx(BALL.area), "RAS")
