"""Meshes as scanners and other programs really write them."""

import gzip
import json
import struct
import sys
from zipfile import ZipFile, ZipInfo

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from pxr import Usd, UsdGeom, UsdUtils

import canthus
from canthus.geometry.rigid import move, rigid
from canthus.io import archives, limits
from canthus.io.write import SCAN_WRITERS

SQUARE = np.array([[0.0, 0, 0], [2, 0, 0], [2, 2, 0], [0, 2, 0], [1, 3, 0]])
POLYGONS, TRIANGLES = [[0, 1, 2, 3], [3, 2, 4]], [[0, 1, 2], [0, 2, 3], [3, 2, 4]]
BALL = trimesh.creation.icosphere(3, 50)
BALL_OBJ = SCAN_WRITERS[".obj"](canthus.Scan(np.asarray(BALL.vertices), np.asarray(BALL.faces)))


@pytest.fixture
def read(tmp_path):
    def read_bytes(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return canthus.read(tmp_path / name)

    return read_bytes


def ply(order, elements, body):
    header = f"ply\nformat binary_{'little' if order == '<' else 'big'}_endian 1.0\nelement vertex 5\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz") + f"{elements}end_header\n"
    return header.encode() + SQUARE.astype(f"{order}f8").tobytes() + body


@pytest.mark.parametrize("order", "<>")
def test_binary_ply_of_mixed_polygons_with_a_trailing_newline(read, order):
    body = b"".join(struct.pack(f"{order}B{len(p)}if", len(p), *p, 0.5) for p in POLYGONS)
    data = ply(order, "element face 2\nproperty list uchar int vertex_indices\nproperty float quality\n", body)
    scan = read("a.ply", data + b"\n")
    assert (scan.points.tolist(), scan.triangles.tolist()) == (SQUARE.tolist(), TRIANGLES)
    with pytest.raises(canthus.InputError, match="truncated"):
        read("a.ply", data[:-5])


@pytest.mark.parametrize(
    ("elements", "body"),
    [
        ("element face 0\nelement camera 1\nproperty float view_px\nproperty int viewportx\n", bytes(8)),
        ("element range_grid 3\nproperty list uchar int vertex_indices\n", struct.pack("<BiBBi", 1, 0, 0, 1, 4)),
    ],
)
def test_clouds_from_pcl_and_range_scanners(read, elements, body):
    scan = read("a.ply", ply("<", elements, body))
    assert (scan.points.tolist(), scan.triangles) == (SQUARE.tolist(), None)


def test_meshlabs_ncoff(read):
    scan = read(
        "a.off", "NCOFF\n3 1 0\n" + "".join(f"{x} {y} {z} 0 0 1 9 8 7 255\n" for x, y, z in SQUARE[:3]) + "3 0 1 2\n"
    )
    assert (scan.points.tolist(), scan.colours[0].tolist()) == (SQUARE[:3].tolist(), [9, 8, 7])


@pytest.mark.parametrize("ending", [b"\nv", b"\nf", b"\nf 1/1 2/2 3/", b"\nf 640 641 6", b"\nvt\n"])
def test_an_obj_that_ends_in_half_a_line_is_refused(read, ending):
    assert len(read("a.obj", BALL_OBJ.rstrip()).triangles) == len(BALL.faces)
    with pytest.raises(canthus.InputError, match="truncated"):
        read("a.obj", BALL_OBJ.rstrip() + ending)


def test_an_obj_from_mimics_keeps_its_unit(read):
    scan = read("a.obj", b"# 1 unit = 1000.000000 mm\n" + BALL_OBJ)
    assert scan.mm_per_unit == read("b.obj", SCAN_WRITERS[".obj"](scan)).mm_per_unit == 1000


VRML = """#VRML V2.0 utf8
WorldInfo { title "a } in # text" } # and a { in a comment
DEF Face Shape {
  appearance Appearance { texture ImageTexture { url ["skin.jpg"] repeatS FALSE } }
  geometry IndexedFaceSet {
    coordIndex [ 0, 1, 2, 3, -1, 3 2 4 ] solid FALSE
    coord Coordinate { point [ 0 0 0, 2 0 0, 2e0 2 0, # a row
      0 2 0, 1 3 0 ] }
    color Color { color [ 1 0 0, 1 0 0, 1 0 0, 1 0 0, 0 0 1 ] }
  }
}
Transform { children USE Face center 1 0 0 scale 2 2 2 rotation 0 0 1 3.14159265359 translation 0 0 5 }
Switch { choice [ USE Face ] }
"""


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_vrml_with_transforms_and_instances(read, pack):
    scan = read("a.wrl", pack(VRML.encode()))
    assert_allclose(scan.points, [*SQUARE, *(SQUARE * [-2, -2, 2] + [3, 0, 5])], atol=1e-9)
    assert scan.triangles.tolist() == [*TRIANGLES, *np.add(TRIANGLES, 5).tolist()]
    assert scan.colours[4].tolist() == [0, 0, 255]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VRML[: VRML.index("0 2 0")], "truncated"),
        (VRML + 'Inline { url "other.wrl" }', "Inline"),
        (VRML.replace("V2.0", "V1.0"), "version 1"),
        (VRML + "".join(f"DEF Face Group {{ children [ {'USE Face ' * 9} ] }}" for _ in range(9)), "over the limit"),
    ],
    ids=["cut", "inline", "old", "nested"],
)
def test_wrong_vrml(read, text, cause):
    with pytest.raises(canthus.InputError, match=cause):
        read("a.wrl", text)


def test_quantised_gltf_is_scaled_back(read, tmp_path):
    (tmp_path / "a.bin").write_bytes(np.pad(SQUARE[:3] / 4 * 32767, ((0, 0), (0, 1))).round().astype("<i2").tobytes())
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "scale": [4, 4, 4], "translation": [1, 0, 0]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5122, "normalized": True, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 24, "byteStride": 8}],
        "buffers": [{"uri": "a.bin", "byteLength": 24}],
    }
    assert_allclose(read("a.gltf", json.dumps(tree)).points, SQUARE[:3] + np.array([1, 0, 0]), atol=1e-3)


def test_draco_gltf(read, monkeypatch):
    data = trimesh.exchange.gltf.export_glb(BALL, extension_draco=True)
    assert b"KHR_draco_mesh_compression" in data
    scan = read("a.glb", data)
    assert_allclose(scan.points[scan.triangles], BALL.triangles, atol=0.01)
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(canthus.UsageError, match=r"canthus\[scanners\]"):
        read("a.glb", data)


def test_usdz(tmp_path):
    stage = Usd.Stage.CreateNew(str(tmp_path / "a.usdc"))
    parent = UsdGeom.Xform.Define(stage, "/head")
    parent.AddTranslateOp().Set((1, 2, 3))
    parent.AddRotateZOp().Set(90)
    mesh = UsdGeom.Mesh.Define(stage, "/head/skin")
    mesh.CreatePointsAttr(SQUARE.tolist())
    mesh.CreateFaceVertexCountsAttr([4, 3])
    mesh.CreateFaceVertexIndicesAttr([*POLYGONS[0], *POLYGONS[1]])
    stage.Save()
    UsdUtils.CreateNewUsdzPackage(str(tmp_path / "a.usdc"), str(tmp_path / "a.usdz"))
    scan = canthus.read(tmp_path / "a.usdz")
    assert_allclose(
        scan.points, move(rigid(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), [1, 2, 3]), SQUARE), atol=1e-6
    )
    assert scan.triangles.tolist() == TRIANGLES

    with ZipFile(tmp_path / "b.usdz", "w") as archive:
        archive.writestr("b.usda", f"#usda 1.0\n(subLayers = [@{tmp_path / 'a.usdc'}@])\n")
    with pytest.raises(canthus.InputError, match="outside itself"):
        canthus.read(tmp_path / "b.usdz")


def zipped(path, members):
    with ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def test_a_zip_of_one_scan_with_its_papers(tmp_path):
    members = {"x/Model.obj": BALL_OBJ, "x/Model.mtl": "m", "x/info.txt": "i", "__MACOSX/x/._Model.obj": "j"}
    scan = canthus.read(zipped(tmp_path / "a.zip", members))
    assert_allclose(scan.points, BALL.vertices)
    assert scan.name == str(tmp_path / "a.zip")


def link():
    member = ZipInfo("a.obj")
    member.external_attr = 0o120777 << 16
    return member


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a.obj": BALL_OBJ, "b.obj": BALL_OBJ}, r"2 scans \(a.obj, b.obj\)"),
        ({"a.pdf": "x"}, "no scan"),
        ({"../a.obj": BALL_OBJ}, "leads outside"),
        ({"C:\\a.obj": BALL_OBJ}, "leads outside"),
        ({link(): "../other.obj"}, "a link"),
        ({"b.zip": "x"}, "another zip"),
        ({"a.obj": BALL_OBJ + b"f"}, r"a\.zip.a\.obj: .*truncated"),
        ({"a.obj": 3 * BALL_OBJ}, "over the limit"),
        (dict.fromkeys("abcd", "x"), "over the limit"),
    ],
)
def test_wrong_zips(tmp_path, monkeypatch, members, cause):
    monkeypatch.setattr(limits, "MOST_BYTES", int(2.5 * len(BALL_OBJ)))
    monkeypatch.setattr(archives, "MOST_MEMBERS", 3)
    with pytest.raises(canthus.InputError, match=cause):
        canthus.read(zipped(tmp_path / "a.zip", members))
