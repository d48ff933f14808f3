"""A small scene cannot crash the reader, or expand without end."""

import json
from zipfile import ZipFile

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import canthus

USD_TRIANGLE = """def Mesh "m" {
 point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
 int[] faceVertexCounts = [3]
 int[] faceVertexIndices = [0, 1, 2]
}
"""
MANY_POINTS = np.arange(30_000).reshape(-1, 3).tolist()


def usdz(folder, text):
    with ZipFile(folder / "a.usdz", "w") as archive:
        archive.writestr("root.usda", "#usda 1.0\n" + text)
    return folder / "a.usdz"


def doubling_usd(first, levels, arc="references"):
    twins = "".join(f'def Xform "{name}" ({arc}=</L{{0}}>) {{{{}}}}\n' for name in "ab")
    classes = "".join(f'class Xform "L{at + 1}" {{\n{twins.format(at)}}}\n' for at in range(levels))
    return f'class Xform "L0" {{\n{first}}}\n{classes}def Xform "top" (references=</L{levels}>) {{}}\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('def Xform "a" {\n' * 200 + "}\n" * 200, "nested over the limit"),
        ('def Xform "a" {\n' * 50_000 + "}\n" * 50_000, "nested over the limit"),
        (doubling_usd(USD_TRIANGLE, 30), "20,000 nodes"),
        (doubling_usd(USD_TRIANGLE, 30, "payload"), "20,000 nodes"),
        (doubling_usd(f'def Points "p" {{\npoint3f[] points = {list(map(tuple, MANY_POINTS))}\n}}\n', 9), "repeats"),
    ],
    ids=["deep", "overflowing", "references", "payloads", "copies"],
)
def test_a_usdz_past_a_limit_is_refused(tmp_path, text, cause):
    with pytest.raises(canthus.InputError, match=cause):
        canthus.read(usdz(tmp_path, text))


def test_a_point_instancer_places_its_prototype(tmp_path):
    instancer = f"""def PointInstancer "i" {{
 double3 xformOp:translate = (0, 0, 7)
 uniform token[] xformOpOrder = ["xformOp:translate"]
 point3f[] positions = [(10, 0, 0), (99, 0, 0), (20, 0, 0)]
 float3[] scales = [(2, 2, 2), (1, 1, 1), (1, 1, 1)]
 int64[] invisibleIds = [1]
 int[] protoIndices = [0, 0, 0]
 rel prototypes = [</i/m>]
{USD_TRIANGLE}}}
"""
    expected = [[10, 0, 7], [12, 0, 7], [10, 2, 7], [20, 0, 7], [21, 0, 7], [20, 1, 7]]
    assert_allclose(canthus.read(usdz(tmp_path, instancer)).points, expected)


@pytest.mark.parametrize(("levels", "twins", "cause"), [(10, 2, "repeats"), (40, 2, "nodes"), (150, 1, "nested")])
def test_a_vrml_or_a_gltf_past_a_limit_is_refused(tmp_path, levels, twins, cause):
    points = " ".join(map(str, np.ravel(MANY_POINTS)))
    groups = (f"DEF A{at + 1} Group {{ children [{f'USE A{at} ' * twins}] }}" for at in range(levels))
    shape = f"DEF A0 Shape {{ geometry PointSet {{ coord Coordinate {{ point [{points}] }} }} }}"
    (tmp_path / "a.wrl").write_text("\n".join(["#VRML V2.0 utf8", shape, *groups]))

    files = trimesh.Scene(trimesh.PointCloud(MANY_POINTS)).export(file_type="gltf", embed_buffers=True)
    nodes = [{"mesh": 0} if cause == "repeats" else {}, *({"children": [at] * twins} for at in range(levels))]
    tree = json.loads(files["model.gltf"]) | {"nodes": nodes, "scenes": [{"nodes": [levels]}]}
    (tmp_path / "a.gltf").write_text(json.dumps(tree))
    for name in ("a.wrl", "a.gltf"):
        with pytest.raises(canthus.InputError, match=cause):
            canthus.read(tmp_path / name)
