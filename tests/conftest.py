import os
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import draw_adult, landmark_vertices

import canthus
from canthus.cli import main
from canthus.datasets.protocol import face_with_loss
from canthus.geometry.rigid import move, random_pose
from canthus.io.text import csv_text
from canthus.io.write import ply_bytes
from canthus.io.write_textured import scan_files
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL, read_npz
from canthus.system.files import write_all


@pytest.fixture(scope="session")
def shared():
    """Open head models and real scans beside the checkout, which the project does not ship."""
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("no shared data")
    return folder


@pytest.fixture(scope="session")
def heads():
    return read_npz(SMALL_HEAD_MODEL)


@pytest.fixture(scope="session")
def head(heads):
    return draw_adult(heads, np.random.default_rng(1))


@pytest.fixture(scope="session")
def mesh(head):
    return canthus.Scan(head.vertices.astype(float), head.model.triangles)


@pytest.fixture(scope="session")
def cloud(head):
    return face_with_loss(head, np.random.default_rng(2), 0).points


@pytest.fixture(scope="session")
def face(cloud):
    return canthus.locate(cloud)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def save(tmp_path):
    """Write a cloud or a `Scan` as a PLY file, or with its texture as an OBJ."""

    def write(name, scan):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        scan = scan if isinstance(scan, canthus.Scan) else canthus.Scan(scan)
        write_all(scan_files(scan, path, ".obj" if scan.texture else ".ply"))
        return path

    return write


@pytest.fixture
def laboratory(heads, tmp_path):
    """Write people's meshes, in metres and any pose, with landmark files. Returns the true landmarks by file."""

    def write(stems, vertices=None):
        truth = {}
        for number, stem in enumerate(stems):
            rng = np.random.default_rng([9, number])
            points = move(random_pose(rng), draw_adult(heads, rng).vertices.astype(float)) / 1000
            path = tmp_path / "lab" / f"{stem}.ply"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(ply_bytes(canthus.Scan(points, heads.triangles[heads.exposed])))
            truth[path] = {name: points[vertex] for name, vertex in (vertices or landmark_vertices(heads)).items()}
            rows = [(name, *position) for name, position in truth[path].items()]
            path.with_suffix(".csv").write_text(csv_text([("name", "x", "y", "z"), *rows]))
        return truth

    return write


@pytest.fixture
def browser_page():
    """A page of headless Chromium at a laptop's size. A script's error fails the test."""
    if (chromium := shutil.which("chromium")) is None:
        if os.environ.get("CI"):
            pytest.fail("CI must install chromium")
        pytest.skip("no chromium on the path")
    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]
    with sync_playwright() as playwright:
        browser, errors = playwright.chromium.launch(executable_path=chromium, args=flags), []
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.on("pageerror", errors.append)
        yield page
        browser.close()
    assert not errors
