"""The command itself, with a real browser or a plain client."""

import csv
import json
import signal
import socket
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from driving import centre_of, reviewing
from support import painted, wait_until

import canthus
from canthus.api.options import LocateOptions
from canthus.batch.run import locate_many
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.review.outputs import Outputs
from canthus.review.review import Review
from canthus.review.server import Server

AWKWARD_NAME = "<img src=x onerror=alert(1)>.ply"


def tps_points(path, specimen):
    (block,) = (block for block in path.read_text("utf-8").split("LM3=19\n") if f"ID={specimen}" in block)
    return np.genfromtxt(block.splitlines()[:19])


def test_a_point_that_is_dragged_reaches_the_tps(save, head, cloud, rng, browser_page, tmp_path):
    pose, scan, page = random_pose(rng), painted(head), browser_page
    save("scans/a.obj", canthus.Scan(move(pose, scan.points) / 1000, scan.triangles, texture=scan.texture))
    save(f"scans/{AWKWARD_NAME}", cloud[cloud[:, 1] > 12])
    table, hosts = tmp_path / "study.tps", set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    with reviewing(tmp_path, "scans", "-o", "study.tps", "-o", "study.csv") as (process, address):
        page.goto(address)
        page.wait_for_selector('body[data-shown="0"]')
        assert page.locator("#scans .name").all_inner_texts() == [AWKWARD_NAME, "a.obj"]  # the doubtful one first
        page.screenshot(path=tmp_path / "doubtful.png")
        page.keyboard.press("a")
        page.wait_for_selector('body[data-shown="1"]')

        automatic_mm, start = tps_points(table, "scans/a.obj"), centre_of(page, "glabella")
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*np.add(start, [20, -10]), steps=4)
        page.mouse.up()
        page.wait_for_selector("#undo:enabled")
        page.reload()
        page.wait_for_selector('body[data-shown="1"]')
        assert lengths(centre_of(page, "glabella") - start - [20, -10]) < 1.5
        page.click('#points li[title="left_alare"]')
        assert "nostril" in page.inner_text("#definition")
        page.screenshot(path=tmp_path / "review.png")
        page.keyboard.press("m")
        wait_until(lambda: np.isnan(tps_points(table, "scans/a.obj")[11]).all())

        shifts_mm = (tps_points(table, "scans/a.obj") - automatic_mm) @ pose[:3, :3]  # upright again
        pixels_per_mm = lengths(centre_of(page, "left_outer_canthus") - centre_of(page, "right_outer_canthus"))
        pixels_per_mm /= lengths(automatic_mm[0] - automatic_mm[1])
        assert shifts_mm[7, :2] == pytest.approx(np.array([20, 10]) / pixels_per_mm, abs=1)
        assert np.nanmax(np.abs(np.delete(shifts_mm, 7, axis=0))) < 1e-3

        page.keyboard.press("z")
        page.wait_for_selector('[data-name="left_alare"]')
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert np.isfinite(tps_points(table, "scans/a.obj")[11]).all()
    rows = csv.DictReader((tmp_path / "study.csv").read_text("utf-8-sig").splitlines())
    assert [(row["status"], row["accepted"]) for row in rows] == [("manual", "False"), ("check", "True")]
    assert hosts - {""} == {urlsplit(address).netloc}


def ask(address, path="", body=None, **headers):
    url = urlsplit(address)
    with closing(HTTPConnection(url.netloc, timeout=60)) as connection:
        connection.request("POST" if body else "GET", path if path.startswith("/") else url.path + path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_killing_the_command_loses_nothing(run, save, cloud, tmp_path):
    save("face.ply", cloud)
    cheek = cloud[lengths(cloud - [40, 0, 0]).argmin()]
    with reviewing(tmp_path, "face.ply", "-o", "face.csv") as (process, address):
        listening = [each.laddr.ip for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        assert canthus.read_landmarks(tmp_path / "face.csv").landmarks["nasal_tip"].observed
        edit = {"action": "place", "name": "left_nasolabial", "position": cheek.tolist()}
        assert ask(address, "scans/0/edits", json.dumps(edit))[0] == 200
    assert run("locate", "face.ply", "--results", "face-scans", "-o", "all.tps").status == 0
    assert lengths(tps_points(tmp_path / "all.tps", "face.ply")[4] - cheek) < 0.3


@pytest.fixture(scope="module")
def server(cloud, tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    np.save(folder / "a.npy", cloud)
    review = Review(locate_many([folder / "a.npy"], folder / "results"), folder / "results", LocateOptions(), Outputs())
    server = Server(review)
    (thread := Thread(target=server.run)).start()
    yield server
    server.stop()
    thread.join()
    review.close()


REQUESTS = [
    ("", None),
    ("review.js", None),
    ("scans", None),
    ("scans/0", None),
    ("scans/0/scene", None),
    ("scans/0/edits", '{"action": "withdraw"}'),
]
REFUSAL = (403, b"Open the address that canthus printed.")


@pytest.mark.parametrize(("path", "body"), REQUESTS)
def test_only_the_token_from_our_own_origin_gets_anything(server, path, body):
    url = urlsplit(server.address)
    assert ask(server.address, path, body, Origin=f"http://{url.netloc}")[0] == 200
    for prefix in ("/", "/wrong/", url.path[:-2] + "/", "/%C3%A9/", "/" + url.path):
        assert ask(server.address, prefix + path, body) == REFUSAL
    for origin in ("http://example.org", "null", "http://127.0.0.1:1", f"https://{url.netloc}"):
        assert ask(server.address, path, body, Origin=origin) == REFUSAL
    assert ask(server.address, path, body, Host=f"example.org:{url.port}") == REFUSAL


def test_a_websocket_is_refused(server):
    handshake = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    assert ask(server.address, "scans", **handshake, **{"Sec-WebSocket-Key": "a" * 22 + "=="}) == REFUSAL


@pytest.mark.parametrize("path", ["scans/1", "scans/-1", "a.npy", "../a.npy", "%2e%2e/server.py", "page/review.js"])
def test_nothing_but_the_batch_is_served(server, path):
    assert ask(server.address, path)[0] == 404


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 400),
        ('{"action": "erase"}', 400),
        ('{"action": "undo"}', 400),
        ('{"action": "reset", "name": "../a"}', 400),
        ('{"action": "place", "name": "nasion"}', 400),
        ('{"action": "place", "name": "nasion", "position": [0, 0, 900]}', 400),
        ('{"action": "place", "name": "nasion", "position": [0, 0, 1e308]}', 400),
        (" " * 5000, 413),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(server, body, status):
    before = json.loads(ask(server.address, "scans/0")[1])["points"]
    assert ask(server.address, "scans/0/edits", body)[0] == status
    assert json.loads(ask(server.address, "scans/0")[1])["points"] == before


def test_the_address_that_starts_the_browser_works_once(server):
    assert [ask(server.ticket_address)[0] for _ in range(2)] == [307, 403]


def test_a_port_that_is_taken_is_named(run, save, cloud):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run("review", save("a.ply", cloud), "--port", taken.getsockname()[1], "--no-browser")
    assert (outcome.status, "cannot listen on port" in outcome.err) == (2, True)
    assert Path("review-scans").is_dir()
