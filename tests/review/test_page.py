"""In real Chromium: the page changes only what the user meant, and says what the outputs hold."""

import json
from urllib.request import urlopen

import numpy as np
import pytest
from driving import centre_of, drag, reviewing
from support import wait_until

import canthus
from canthus.geometry.rigid import lengths
from canthus.io.write import ply_bytes

HOLE_RADIUS_MM, HOLE_ABOVE_GLABELLA_MM = 9, 22


@pytest.fixture(scope="module")
def address(mesh, face, tmp_path_factory):
    """Of a review of heads with a hole in the forehead, and a scheme whose point all but covers the nose's tip."""
    folder = tmp_path_factory.mktemp("page")
    from_hole = mesh.points - face.landmarks["glabella"].position - [0, HOLE_ABOVE_GLABELLA_MM, 0]
    in_hole = (lengths(from_hole[:, :2]) < HOLE_RADIUS_MM) & (from_hole[:, 2] > -60)
    for number, subject in enumerate(("s01", "s02")):
        (folder / subject).mkdir()
        scan = canthus.Scan(mesh.points + number, mesh.triangles[~in_hole[mesh.triangles].any(axis=1)])
        (folder / subject / "face.ply").write_bytes(ply_bytes(scan))
    x, y, z = face.landmarks["nasal_tip"].position
    (folder / "marks.csv").write_text(f"name,x,y,z\nmine,{x + 1.2},{y},{z}\n")
    chosen = ("--scheme", "s01/face.ply", "marks.csv", "--landmarks", "mine,classic")
    with reviewing(folder, "s01", "s02", *chosen, "-o", "study.tps") as (_, address):
        yield address


def state(address):
    with urlopen(f"{address}scans/0", timeout=60) as response:
        return json.load(response)


def send(address, **edit):
    urlopen(f"{address}scans/0/edits", json.dumps(edit).encode(), timeout=60).close()


def changed(address):
    return {point["name"] for point in state(address)["points"] if point["isByHand"] or not point["position"]}


@pytest.fixture
def page(browser_page, address):
    send(address, action="reset all")
    send(address, action="withdraw")
    wait_until(lambda: not state(address)["isUpdating"])
    browser_page.goto(address)
    browser_page.wait_for_selector('body[data-shown="0"]')
    return browser_page


def answered(page):
    page.evaluate("() => requests")


def test_a_point_is_not_put_on_the_back_of_the_head_through_a_hole(page, address):
    start = centre_of(page, "glabella")
    to_hole = [0, -HOLE_ABOVE_GLABELLA_MM * page.evaluate("viewer.camera.pixelsPerMm")]
    drag(page, start, to_hole)
    assert "no skin there" in page.inner_text("#trouble")
    page.mouse.click(*start)
    page.mouse.click(*(start + to_hole))
    answered(page)
    assert changed(address) == set()
    assert lengths(centre_of(page, "glabella") - start) < 0.5


def test_clicking_one_marker_and_then_another_chooses_the_second(page, address):
    for name in ("glabella", "pogonion"):
        page.mouse.click(*centre_of(page, name))
    answered(page)
    assert (page.inner_text("#point-name"), changed(address)) == ("pogonion", set())


def test_a_click_on_the_skin_does_not_undo_marking_a_point_missing(page, address):
    start = centre_of(page, "glabella")
    page.mouse.click(*start)
    page.keyboard.press("m")
    page.mouse.click(*np.add(start, [40, -10]))
    answered(page)
    assert page.inner_text('#points li[title="glabella"] .status') == "missing"


def test_where_markers_overlap_a_drag_takes_the_chosen_one(page, address):
    page.click('#points li[title="mine"]')
    drag(page, centre_of(page, "nasal_tip"), [0, -25])
    answered(page)
    assert changed(address) == {"mine"}


def test_turning_the_head_before_a_save_is_answered_leaves_it_saved_and_undo_alive(page, address):
    held = []
    page.route("**/edits", lambda route: held.append(route), times=1)
    drag(page, centre_of(page, "glabella"), [20, 0])
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(320, 300)
    wait_until(lambda: page.wait_for_timeout(10) or held)
    held[0].continue_()
    answered(page)
    page.mouse.up()
    assert (page.inner_text("#saved").startswith("Saved"), page.is_enabled("#undo")) == (True, True)
    for keys, expected in (("Control+z", set()), ("Control+Shift+Z", {"glabella"})):
        page.keyboard.press(keys)
        answered(page)
        assert changed(address) == expected


def test_a_stale_tab_cannot_accept_points_that_it_never_showed(page, address):
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    answered(page)
    send(address, action="mark missing", name="pogonion")
    page.keyboard.press("a")
    page.wait_for_selector("#trouble:has-text('changed since')")
    assert not state(address)["isAccepted"]


def test_the_lists_tell_scans_apart_and_say_whose_the_points_are_and_where_they_go(page):
    assert sorted(page.locator("#scans .name").all_inner_texts()) == ["s01/face.ply", "s02/face.ply"]
    headings = page.locator("#points .heading").all_inner_texts()
    assert headings == ["Your scheme", "Landmarks", "Landmarks not in study.tps"]
    assert page.locator(".marker.of-scheme").count() == 1
