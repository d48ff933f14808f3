import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageColor

from canthus.geometry.rigid import move, random_pose
from canthus.report.views import DISTANCE_COLOURS, FIXED, INFERRED, OBSERVED
from canthus.synthetic import props

AWKWARD_NAME = "<img src=x onerror=alert(1)>&.ply"


def count_of(path, colour):
    return int((np.asarray(Image.open(path).convert("RGB")) == ImageColor.getrgb(colour)).all(axis=2).sum())


@pytest.fixture
def browse(tmp_path):
    """The page's elements after its scripts have run in headless Chromium, and a screenshot."""
    if (chromium := shutil.which("chromium")) is None:
        if os.environ.get("CI"):
            pytest.fail("CI must install chromium")
        pytest.skip("no chromium on the path")

    def open_page(name):
        flags = "headless use-angle=swiftshader enable-unsafe-swiftshader disable-quic no-first-run disable-sync"
        flags += " disable-background-networking disable-component-update virtual-time-budget=20000"
        flags += " window-size=1300,900 dump-dom screenshot=shot.png user-data-dir=profile"
        flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [chromium, *(f"--{flag}" for flag in flags.split()), (tmp_path / name).as_uri()]
        page = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=180, check=True).stdout
        return re.sub(r"<script>.*?</script>", "", page, flags=re.DOTALL), np.asarray(Image.open(tmp_path / "shot.png"))

    return open_page


def test_a_landmark_page_draws_offline_and_keeps_names_as_text(run, save, mesh, browse):
    assert run("locate", save(AWKWARD_NAME, mesh).name, "-o", "a.html").status == 0
    page, shot = browse("a.html")
    assert 'data-drawn="1"' in page
    assert "default-src 'none'" in page
    assert re.search(r"<text[^>]*>left_outer_canthus</text>", page)
    assert "&lt;img src=x" in page
    assert "<img" not in page
    red, _, blue = np.moveaxis(shot[200:800, :, :3].astype(int), 2, 0)
    assert np.mean(red - blue > 15) > 0.03  # skin


def test_a_registration_page_has_its_views_and_reasons(run, save, cloud, mesh, rng, browse):
    moving = save("a.ply", move(random_pose(rng), cloud * 1.08))
    assert run("register", moving, save("b.ply", mesh), "-o", "a.html").status == 4
    page, _ = browse("a.html")
    assert 'data-drawn="3"' in page
    for words in ("Not trusted", "differ in scale", "Before", "After", "Distance from the fixed scan", "colorbar"):
        assert words in page


def test_a_picture_draws_observed_and_inferred_differently(run, save, cloud, tmp_path):
    assert run("locate", save("a.ply", cloud[cloud[:, 0] > -15]), "-o", "a.png").status == 0
    assert count_of(tmp_path / "a.png", OBSERVED) > 500
    assert count_of(tmp_path / "a.png", INFERRED) > 200
    assert run("locate", "a.ply", "-o", "a.png").status == 0  # our own picture may be replaced


def test_a_registration_picture_has_a_scale(run, save, cloud, mesh, tmp_path):
    assert run("register", save("a.ply", cloud), save("b.ply", mesh), "-o", "a.png").status == 0
    assert count_of(tmp_path / "a.png", DISTANCE_COLOURS[-1]) > 0
    assert count_of(tmp_path / "a.png", FIXED) > 0


def test_what_was_read_is_shown_when_there_is_no_face(run, save, rng, tmp_path):
    sheet = save("a.ply", props.folded_sheet(rng, 100, 2))
    assert run("locate", sheet, "--units", "mm", "-o", "a.png", "-o", "a.html", "-o", "a.json").status == 3
    assert "What was read" in (tmp_path / "a.html").read_text("utf-8")
    assert np.mean(np.asarray(Image.open(tmp_path / "a.png")) < 240) > 0.2
    assert not (tmp_path / "a.json").exists()
