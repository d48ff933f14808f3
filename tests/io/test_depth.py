import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from support import five_error

import canthus
from canthus.synthetic.surface import sample_skin

OPEN3D = {"width": 4, "height": 3, "intrinsic_matrix": [100, 0, 0, 0, 200, 0, 1, 0.5, 1]}
REALSENSE = {"width": 4, "height": 3, "fx": 100, "fy": 200, "ppx": 1, "ppy": 0.5, "coeffs": [0] * 5}


def one_pixel(folder, name="d.png", camera=None):
    steps = np.zeros((3, 4), np.uint16)
    steps[2, 3] = 1000
    Image.fromarray(steps).save(folder / name)
    if camera:
        (folder / "d.json").write_text(json.dumps(camera))
    return folder / name


@pytest.mark.parametrize("name", ["d.png", "d.TIFF"])
@pytest.mark.parametrize(
    ("camera", "options", "step_mm"),
    [
        (OPEN3D, {}, 1),
        (OPEN3D | {"depth_scale": 4000}, {}, 0.25),
        (REALSENSE | {"depth_scale": 0.000125}, {}, 0.125),
        (REALSENSE | {"depth_scale": 0.001}, {"depth_scale_mm": 0.2}, 0.2),
        (None, {"intrinsics": (100, 200, 1, 0.5)}, 1),
    ],
)
def test_a_pixel_becomes_camera_millimetres(tmp_path, name, camera, options, step_mm):
    scan = canthus.read(one_pixel(tmp_path, name, camera), **options)
    assert_allclose(scan.points, np.array([[20, 7.5, 1000]]) * step_mm)


RATIONAL = {"k1": 0.53, "k2": -0.01, "p1": 0, "p2": 0, "k3": 0, "k4": 0.87, "k5": 0.1, "k6": 0}


@pytest.mark.parametrize(
    "lens",
    [
        RATIONAL,
        {"distortion": RATIONAL},
        {"dist_coeffs": [list(RATIONAL.values())]},
        {"distCoeffs": [*RATIONAL.values(), 0, 0, 0, 0]},
        {"distortion_model": "rational_polynomial", "distortion_coefficients": {"data": list(RATIONAL.values())}},
        {"D": list(RATIONAL.values())},
    ],
)
def test_a_rational_lens_is_undone_under_any_name(tmp_path, lens):
    x, y, _ = canthus.read(one_pixel(tmp_path, camera=REALSENSE | {"fx": 3, "fy": 3} | lens)).points[0] / 1000
    r2 = x * x + y * y
    radial = (1 + 0.53 * r2 - 0.01 * r2**2) / (1 + 0.87 * r2 + 0.1 * r2**2)
    assert_allclose(np.array([x, y]) * radial, [2 / 3, 0.5], atol=1e-6)


def test_distortion_is_undone(tmp_path):
    camera = REALSENSE | {"fx": 5, "fy": 5, "model": "brown_conrady", "coeffs": [0.2, 0, 0, 0, 0]}
    x, y, _ = canthus.read(one_pixel(tmp_path, camera=camera)).points[0] / 1000
    assert_allclose(np.array([x, y]) * (1 + 0.2 * (x * x + y * y)), [0.4, 0.3], atol=1e-6)


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (None, r"needs intrinsics: put them in d\.json"),
        (OPEN3D | {"intrinsic_matrix": [100, 0, 1, 0, 200, 0.5, 0, 0, 1]}, "column-major"),
        (OPEN3D | {"width": 640}, "its intrinsics are for"),
        (REALSENSE | {"fx": np.inf}, "positive, finite"),
        (REALSENSE | {"ppx": np.nan}, "finite"),
        (REALSENSE | {"depth_scale": -1}, "positive, finite"),
        (REALSENSE | {"model": 5}, "not Brown-Conrady"),
        (REALSENSE | {"distortion_model": "equidistant", "D": [0.1, 0, 0, 0]}, "not Brown-Conrady"),
        (REALSENSE | {"coeffs": [0.1] * 12}, "not Brown-Conrady"),
        (REALSENSE | {"radial_distortion": [0.1, 0.2, 0.3]}, "radial_distortion is not a list of k1"),
        (REALSENSE | {"colour": {"k1": 0.1}, "depth": {"k1": 0.2}}, "several different sets"),
        ({"focal": 3}, "neither Open3D's"),
    ],
)
def test_wrong_intrinsics(tmp_path, camera, cause):
    with pytest.raises(canthus.InputError, match=cause):
        canthus.read(one_pixel(tmp_path, camera=camera))


def test_a_picture_of_depth_is_refused(tmp_path):
    Image.new("RGB", (4, 3)).save(tmp_path / "d.png")
    with pytest.raises(canthus.InputError, match="not 16-bit"):
        canthus.read(tmp_path / "d.png")


def test_a_face_before_a_wall(tmp_path, head, rng):
    def in_camera(points):
        return points * [1, -1, -1] + [0, 0, 450]

    x, y, z = in_camera(sample_skin(head, rng, 0.5, 160).points).T
    depth = np.full((240, 320), 1500.0)
    np.minimum.at(depth, (np.round(300 * y / z + 120).astype(int), np.round(300 * x / z + 160).astype(int)), z)
    Image.fromarray((4 * depth).astype(np.uint16)).save(tmp_path / "d.png")
    scan = canthus.read(tmp_path / "d.png", intrinsics=(300, 300, 160, 120), depth_scale_mm=0.25)
    assert five_error(canthus.locate(scan), in_camera(head.five)) < 2.5
    with pytest.raises(canthus.NoFaceError, match="--depth-scale"):
        canthus.locate(canthus.read(tmp_path / "d.png", intrinsics=(300, 300, 160, 120)))


def test_a_frame_whose_face_is_covered_does_not_blame_the_depth_scale(tmp_path):
    for range_mm in (400, 1600):
        Image.fromarray(np.full((120, 160), range_mm, np.uint16)).save(tmp_path / "d.png")
        with pytest.raises(canthus.NoFaceError, match=r"no face found$"):
            canthus.locate(canthus.read(tmp_path / "d.png", intrinsics=(300, 300, 80, 60)))


@pytest.mark.parametrize("stored", [0.4, 400.0])
def test_floats_are_metres_or_millimetres_by_their_size(tmp_path, stored):
    Image.fromarray(np.array([[stored, np.nan, 0, np.inf]], np.float32)).save(tmp_path / "d.tif")
    assert_allclose(canthus.read(tmp_path / "d.tif", intrinsics=(100, 100, 0, 0)).points, [[0, 0, 400]], atol=1e-4)


@pytest.mark.parametrize(
    ("number", "name"), [(2, "distortion.inverse_brown_conrady"), (4, "Brown Conrady"), (0, "none")]
)
def test_realsense_models_by_number(tmp_path, number, name):
    k1, p1 = 0.2, 0.02
    camera = REALSENSE | {"fx": 5, "fy": 5, "coeffs": [k1, 0, p1, 0, 0]}
    by_number, by_name = (
        canthus.read(one_pixel(tmp_path, camera=camera | {"model": m})).points for m in (number, name)
    )
    assert_allclose(by_number, by_name)
    x, y, _ = by_number[0] / 1000
    radial = 1 + k1 * (x * x + y * y)
    column = {0: x, 4: x * radial + 2 * p1 * x * y, 2: x * radial + 2 * p1 * x * y * radial**2}[number]
    assert column == pytest.approx(0.4, abs=1e-6)


def test_float_metres_stay_metres_beside_the_cameras_own_scale(tmp_path):
    Image.fromarray(np.full((3, 4), 0.5, np.float32)).save(tmp_path / "d.tif")
    (tmp_path / "d.json").write_text(json.dumps(REALSENSE | {"depth_scale": 0.00025}))
    assert_allclose(canthus.read(tmp_path / "d.tif").points[:, 2], 500)


@pytest.mark.parametrize("factor", [0.5, 1.33, 3.75])
def test_the_intrinsics_of_another_size_of_image_are_refused_unless_it_is_stated(tmp_path, factor):
    Image.fromarray(np.full((240, 320), 500, np.uint16)).save(tmp_path / "d.png")
    camera = dict(zip(("fx", "fy", "ppx", "ppy"), factor * np.array([300, 300, 160, 120]), strict=True))
    with pytest.raises(canthus.InputError, match="principal point"):
        canthus.read(tmp_path / "d.png", intrinsics=tuple(camera.values()))
    (tmp_path / "d.json").write_text(json.dumps(camera | {"width": 320, "height": 240}))
    assert len(canthus.read(tmp_path / "d.png").points) == 320 * 240
