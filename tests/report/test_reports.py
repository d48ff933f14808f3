import re
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy.spatial import KDTree
from support import LPS_FROM_UPRIGHT, painted

import canthus
from canthus.geometry.rigid import move, random_pose, rigid
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import Volume
from canthus.report.reports import registration_report
from canthus.report.sections import OTHER_OUTLINE, TARGET
from canthus.synthetic.coverings import props
from canthus.synthetic.scanners.voxeliser import tissue_share

AWKWARD_NAME = "<img src=x onerror=alert(1)>&.obj"


@pytest.fixture
def open_report(browser_page, tmp_path):
    def opened(name, views):
        requests = []
        browser_page.on("request", lambda request: requests.append(request.url))
        browser_page.goto((tmp_path / name).as_uri())
        browser_page.wait_for_selector(f'body[data-drawn="{views}"]')
        assert all(url.startswith(("file:", "data:", "blob:")) for url in requests)
        return browser_page

    return opened


def pixels_of(element):
    return np.asarray(Image.open(BytesIO(element.screenshot())).convert("RGB"), int)


def are_lips(pixels):
    red, green, blue = np.moveaxis(pixels, 2, 0)
    return (red > green + 70) & (blue > green) & (red > blue + 60)


def test_a_landmark_page_shows_the_texture_under_its_markers(run, save, head, open_report, tmp_path):
    assert run("locate", save(AWKWARD_NAME, painted(head)).name, "--units", "mm", "-o", "a.html").status == 0
    page = open_report("a.html", 1)
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert page.inner_text("h1") == AWKWARD_NAME
    for words in (canthus.__version__, canthus.load_bundle().sha256, "--units mm", AWKWARD_NAME):
        assert words in page.inner_text("footer")

    # Our overlay and Plotly's picture agree: the lips' colour ends at the markers on their border.
    viewer = page.locator(".viewer")
    dots = {name: page.locator(f'[data-name="{name}"]') for name in ("left_mouth_corner", "right_mouth_corner")}
    rows, columns = np.nonzero(are_lips(pixels_of(viewer)))
    assert np.mean([float(dot.get_attribute("cx")) for dot in dots.values()]) == pytest.approx(columns.mean(), abs=5)
    assert float(dots["left_mouth_corner"].get_attribute("cy")) == pytest.approx(rows.mean(), abs=9)
    width = np.subtract(*(float(dot.get_attribute("cx")) for dot in dots.values()))
    assert 0.8 < np.ptp(columns) / width < 1.1

    boxes = np.array([list(label.bounding_box().values()) for label in page.locator(".marker text").all()])
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    assert ((starts[:, None] < ends - 1) & (starts < ends[:, None] - 1)).all(axis=2).sum() == len(boxes) == 37

    page.get_by_role("button", name="Clay").click()
    assert are_lips(pixels_of(viewer)).sum() < 0.05 * len(rows)


def test_a_registration_page_has_its_views_and_reasons_and_prints(run, save, cloud, mesh, rng, open_report, tmp_path):
    moving = save("a.ply", move(random_pose(rng), cloud * 1.08))
    assert run("register", moving, save("b.ply", mesh), "--exclude", "chin", "-o", "a.html").status == 4
    page = open_report("a.html", 3)
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    for words in ("Not trusted", "differ in scale", "As given", "Registered", "Distance from", "Regions left out"):
        assert words in page.inner_text("body")

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    assert [page.locator(f"{kind}:visible").count() for kind in (".viewer", ".still")] == [0, 3]
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    pdf = page.pdf(path=tmp_path / "page.pdf", prefer_css_page_size=True)
    assert re.search(rb"/MediaBox \[0 0 59[45]\S* 84[12]", pdf)


def test_a_contact_sheet_links_to_each_scans_own_page(run, save, cloud, rng, browser_page, tmp_path):
    save("scans/a #1 & b.ply", cloud)
    save("scans/sheet.ply", props.folded_sheet(rng, 100, 2))
    (tmp_path / "out").mkdir()
    assert run("locate", "scans", "--units", "mm", "-o", "out/sheet.html", "--results", "my results").status == 3
    for name, words in (("a #1 & b.ply", "nasal_tip"), ("sheet.ply", "What was read")):
        browser_page.goto((tmp_path / "out/sheet.html").as_uri())
        browser_page.screenshot(path=tmp_path / "page.png", full_page=True)
        browser_page.get_by_role("link", name=name).click()
        assert browser_page.inner_text("h1") == str(Path("scans") / name)
        assert words in browser_page.inner_text("body")


def test_what_was_read_is_shown_when_there_is_no_face(run, save, rng, tmp_path):
    sheet = save("a.ply", props.folded_sheet(rng, 100, 2))
    assert run("locate", sheet, "--units", "mm", "-o", "a.png", "-o", "a.html", "-o", "a.json").status == 3
    assert "What was read" in (tmp_path / "a.html").read_text("utf-8")
    assert np.mean(np.asarray(Image.open(tmp_path / "a.png")) < 240) > 0.1
    assert not (tmp_path / "a.json").exists()


def test_our_own_picture_may_be_replaced(run, save, cloud):
    assert [run("locate", save("a.ply", cloud), "-o", "a.png").status for _ in range(2)] == [0, 0]


def test_a_registration_draws_its_targets_and_the_moving_scans_outline_on_the_slices(head, cloud, rng):
    upright_from_index = rigid(2.0 * np.eye(3), [-110, -70, -210])
    values = 1040 * tissue_share(head, upright_from_index, (111, 125, 130)) - 1000
    image = skin_of(Volume(values, LPS_FROM_UPRIGHT @ upright_from_index, "LPS"), Path("ct"))
    target = move(LPS_FROM_UPRIGHT, np.array([20.0, 60, -50]))
    report = registration_report(canthus.register(move(random_pose(rng), cloud), image, targets={"lesion": target}))
    assert [list(view.landmarks) for view in report.views] == [[], ["lesion"], []]

    (picture,), sagittal = report.pictures.values(), image.sections[2]
    pixels = np.asarray(picture)[: len(sagittal.grey), -sagittal.grey.shape[1] :]
    of_moving, of_target = (np.argwhere((pixels == ImageColor.getrgb(c)).all(axis=2)) for c in (OTHER_OUTLINE, TARGET))
    assert len(of_moving) > 100
    assert np.median(KDTree(np.argwhere(sagittal.outline)).query(of_moving)[0]) <= 1
    column, row, _ = move(sagittal.pixels_from_scan, target).round()
    assert [row, column] in of_target.tolist()
