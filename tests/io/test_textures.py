import json
import shutil

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import canthus
from canthus.io.textures import with_texture

CORNER_COLOURS = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]]


def textured(path):
    return with_texture(canthus.read(path))


def test_a_texture_is_read_only_from_the_meshs_own_folder(tmp_path):
    (tmp_path / "scan").mkdir()
    path = tmp_path / "scan/a.obj"
    path.write_text("mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt .5 .5\nf 1/1 2/1 3/1\n")
    for image, colours in (("skin.png", [[200, 100, 50]] * 3), ("../skin.png", None), ("absent.png", None)):
        if image != "absent.png":
            Image.new("RGB", (8, 8), (200, 100, 50)).save(path.parent / image)
        path.with_suffix(".mtl").write_text(f"newmtl m\nmap_Kd {image}\n")
        texture = textured(path).texture
        assert (texture and texture.corner_colours().tolist()) == colours


@pytest.fixture
def two_images(tmp_path):
    """A quad with another colour at each corner, a grey triangle, and a vertex that nothing uses."""
    quarters = np.array(CORNER_COLOURS, np.uint8)[[[3, 2], [0, 1]]]
    Image.fromarray(quarters.repeat(4, axis=0).repeat(4, axis=1)).save(tmp_path / "first image.png")
    Image.new("RGB", (8, 8), (90, 90, 90)).save(tmp_path / "second.png")
    (tmp_path / "in.mtl").write_text("newmtl a\nmap_Kd first image.png\nnewmtl b\nmap_Kd second.png\n")
    vertices = "v 9 9 9\nv 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nv 1 3 0\nvt .1 .1\nvt .9 .1\nvt .9 .9\nvt .1 .9\n"
    faces = "usemtl b\nf 5/1 4/2 6/3\nusemtl a\nf 2/1 3/2 4/3 5/4\n"
    (tmp_path / "in.obj").write_text(f"mtllib in.mtl\n{vertices}{faces}")
    np.savetxt(tmp_path / "shift.txt", trimesh.transformations.translation_matrix([5, 0, 0]))
    return textured(tmp_path / "in.obj")


def colours_by_corner(scan):
    corners = scan.points[scan.triangles].reshape(-1, 3).round(4)
    return sorted(np.hstack([corners, scan.texture.corner_colours()]).tolist())


def test_each_corner_has_its_own_colour(two_images):
    expected = [[90] * 3] * 3 + [CORNER_COLOURS[corner] for corner in (0, 1, 2, 0, 2, 3)]
    assert two_images.texture.corner_colours().tolist() == expected


@pytest.mark.parametrize("name", ["moved scan.obj", "moved.glb"])
def test_a_moved_scan_keeps_its_texture(run, two_images, name, tmp_path):
    inputs = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run("apply", "shift.txt", "in.obj", "-o", name).status == 0
    moved = textured(tmp_path / name)
    assert_allclose(colours_by_corner(moved), np.add(colours_by_corner(two_images), [5, 0, 0, 0, 0, 0]))
    assert sorted(image.shape for image in moved.texture.images) == [(8, 8, 3)] * 2
    assert inputs == {path: path.read_bytes() for path in inputs}
    if name.endswith(".obj"):
        assert_array_equal(moved.triangles, two_images.triangles)
        assert_allclose(moved.points, np.add(two_images.points, [5, 0, 0]))


def test_other_formats_get_vertex_colours(run, two_images, tmp_path):
    assert run("apply", "shift.txt", "in.obj", "-o", "moved.ply").status == 0
    assert canthus.read(tmp_path / "moved.ply").colours[1:3].tolist() == CORNER_COLOURS[:2]


TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt .1 .1\nusemtl m\nf 1/-1 2/1 3/1/\n"


@pytest.mark.parametrize(
    ("statement", "corner"),
    [
        ("maps/first image.png", 0),
        ('"maps\\first image.png"', 0),
        ("C:\\Users\\scanner\\first image.png", 0),
        ("maps/first%20image.png", 0),
        ("-bm 0.5 -clamp on -imfchan r maps/first image.png", 0),
        ("-s 9 1 1 maps/first image.png", 1),
        ("-o 0.8 0.8 -mm 0 1 maps/first image.png", 2),
    ],
)
def test_a_material_may_name_its_image_in_any_usual_way(two_images, tmp_path, statement, corner):
    (tmp_path / "maps").mkdir()
    shutil.copy(tmp_path / "first image.png", tmp_path / "maps")
    (tmp_path / "maps/my skin.mtl").write_bytes(f"newmtl m\r\n\tmap_Kd {statement}\r\n".encode())
    (tmp_path / "a.obj").write_text(f"mtllib absent.mtl\nmtllib .\\maps\\my skin.mtl\n{TRIANGLE}")
    assert textured(tmp_path / "a.obj").texture.corner_colours().tolist() == [CORNER_COLOURS[corner]] * 3


def test_materials_that_share_an_image_share_its_pixels(two_images, tmp_path):
    (tmp_path / "in.mtl").write_text("newmtl a\nmap_Kd second.png\nnewmtl b\nmap_Kd ./second.png\n")
    assert len(textured(tmp_path / "in.obj").texture.images) == 1


def test_each_face_of_a_ply_takes_the_image_of_its_number(two_images, tmp_path):
    header = (
        "ply\nformat ascii 1.0\ncomment TextureFile first image.png\ncomment TextureFile second.png\nelement vertex 4\n"
        "property float x\nproperty float y\nproperty float z\nelement face 2\nproperty list uchar int vertex_indices\n"
        "property list uchar float texcoord\nproperty int texnumber\nend_header\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
    )
    (tmp_path / "a.ply").write_text(header + "3 0 1 2 6 0 0 0 0 0 0 1\n4 0 1 2 3 8 .1 .1 .9 .1 .9 .9 .1 .9 0\n")
    assert_array_equal(textured(tmp_path / "a.ply").texture.corner_colours(), two_images.texture.corner_colours())


@pytest.mark.parametrize(
    ("transform", "corner"),
    [({}, 0), ({"offset": [0.8, 0]}, 1), ({"scale": [9, 0.1]}, 2), ({"rotation": np.pi / 2, "offset": [0, 0.2]}, 2)],
)
def test_a_gltfs_texture_transform_moves_its_coordinates(two_images, tmp_path, transform, corner):
    visual = trimesh.visual.TextureVisuals(np.full((3, 2), 0.1), image=Image.open(tmp_path / "first image.png").copy())
    files = trimesh.Trimesh(np.eye(3), [[0, 1, 2]], visual=visual, process=False).scene().export(file_type="gltf")
    tree = json.loads(files["model.gltf"])
    use = tree["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]
    use["extensions"] = {"KHR_texture_transform": transform}
    for name, data in (files | {"model.gltf": json.dumps(tree).encode()}).items():
        (tmp_path / name).write_bytes(data)
    assert textured(tmp_path / "model.gltf").texture.corner_colours().tolist() == [CORNER_COLOURS[corner]] * 3
