"""Damaged files give one of our errors or a sound result, and nothing else."""

from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest
from support import DATA

import canthus
from canthus.io.landmarks import SUFFIXES, landmark_text
from canthus.io.write import SCAN_WRITERS

MESH = canthus.Scan(np.random.default_rng(0).normal(size=(12, 3)).round(3), np.arange(12).reshape(4, 3))
MARKS = canthus.read_landmarks(DATA / "format-1/landmarks.json")
SCANS = {f"a{suffix}": SCAN_WRITERS[suffix](MESH) for suffix in (".ply", ".obj", ".vtk", ".xyz", ".csv", ".npy")}
SCANS |= {path.name: path.read_bytes() for path in sorted((DATA / "vtk").iterdir())}
SCANS["a.off"] = b"OFF\n4 2 0\n0 0 0\n2 0 0\n2 2 0\n0 2 0\n3 0 1 2\n3 0 2 3\n"


@pytest.mark.parametrize("name", SCANS)
def test_a_cut_scan_is_refused_or_gives_only_true_points(tmp_path, rng, name):
    path, data = tmp_path / name, SCANS[name]
    path.write_bytes(data)
    whole = canthus.read(path).points
    for length in rng.integers(len(data), size=60):
        path.write_bytes(data[:length])
        with suppress(canthus.CanthusError):
            points = canthus.read(path).points
            # Text has no mark of its end, so its very last number may have lost digits.
            assert points.ravel()[:-1].tolist() == whole.ravel()[: points.size - 1].tolist()


@pytest.mark.parametrize("name", SCANS)
def test_a_corrupted_scan_is_refused_or_is_a_valid_scan(tmp_path, rng, name):
    for _ in range(60):
        data = np.frombuffer(SCANS[name], np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        (tmp_path / name).write_bytes(data.tobytes())
        with suppress(canthus.CanthusError):
            scan = canthus.read(tmp_path / name)
            assert 0 < len(scan.points) <= 13
            assert scan.triangles is None or scan.triangles.max() < len(scan.points)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_damaged_landmarks_are_refused_or_finite(tmp_path, rng, suffix):
    for _ in range(60):
        data = bytearray(landmark_text(MARKS, suffix, "a").encode())
        data[rng.integers(len(data))] = int(rng.integers(256))
        (tmp_path / f"a{suffix}").write_bytes(data[: rng.integers(2 * len(data))])
        with suppress(canthus.CanthusError):
            marks = canthus.read_landmarks(tmp_path / f"a{suffix}").landmarks
            assert np.isfinite([mark.position for mark in marks.values()]).all()


def npy_header(shape):
    buffer = BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return buffer.getvalue()


HUGE = b"9000000000"
CLAIMS = {
    "a.ply": SCANS["a.ply"].replace(b"vertex 12", b"vertex " + HUGE),
    "a.vtk": SCANS["a.vtk"].replace(b"POINTS 12", b"POINTS " + HUGE),
    "a.vtp": SCANS["text.vtp"].replace(b'NumberOfPoints="6', b'NumberOfPoints="' + HUGE),
    "a.off": b"OFF\n" + HUGE + b" 0 0\n",
    "a.npy": npy_header((int(HUGE), 3)),
    "a.gltf": b'{"accessors": [{"count": ' + HUGE + b"}]}",
    "a.pcd": b"POINTS " + HUGE + b"\nDATA binary\n",
    "b.pcd": b"POINTS 9\nDATA binary_compressed\n" + bytes(4) + b"\xff" * 4,
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_header_that_claims_too_much_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(CLAIMS[name])
    with pytest.raises(canthus.InputError, match="over the limit"):
        canthus.read(tmp_path / name)
