"""Time how long `canthus review` takes to show the next scan, in headless Chromium. Prints a Markdown table.

python benchmarks/review.py SCRATCH [--count N]

It needs the dev extra, and `chromium` on the path. The scans are one generated head of 200,000 coloured triangles,
under many names. Without a graphics card, Chromium draws in software, which takes most of the time.
"""

import argparse
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import trimesh
from playwright.sync_api import sync_playwright
from tables import print_table

import canthus
from canthus.io.write import ply_bytes
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL, read_npz
from canthus.synthetic.people.persons import draw_person

TRIANGLES, TURNS, LOOK_SECONDS = 200_000, 10, 2.0
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def write_scans(folder, count):
    head = draw_person(read_npz(SMALL_HEAD_MODEL), np.random.default_rng(0), 18)
    mesh = trimesh.Trimesh(head.vertices, head.model.triangles[head.model.exposed], process=False)
    while len(mesh.faces) < TRIANGLES:
        mesh = mesh.subdivide()
    mesh.update_faces(np.sort(np.argsort(-mesh.triangles_center[:, 1])[:TRIANGLES]))
    mesh.remove_unreferenced_vertices()
    colours = (190 + 40 * np.sin(mesh.vertices / 9)).astype(np.uint8)
    data = ply_bytes(canthus.Scan(np.array(mesh.vertices), np.array(mesh.faces), colours))
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number:03}.ply").write_bytes(data)


def seconds_to_show(address):
    """For each turn, from the key until the picture is painted."""
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page(
            viewport={"width": 1366, "height": 768}
        )
        page.goto(address)
        page.wait_for_selector('body[data-shown="0"]')
        for number in range(1, TURNS + 1):
            time.sleep(LOOK_SECONDS)
            start = time.perf_counter()
            page.keyboard.press("ArrowRight")
            page.wait_for_function("(number) => document.body.dataset.shown == number", arg=number)
            page.evaluate(PAINTED)
            yield time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--count", type=int, default=300)
    options = parser.parse_args()
    if not (options.scratch / "scans").exists():
        write_scans(options.scratch / "scans", options.count)
    command = [sys.executable, "-m", "canthus", "review", "scans", "--no-browser"]
    with subprocess.Popen(command, cwd=options.scratch, stdout=subprocess.PIPE, text=True) as process:
        try:
            seconds = list(seconds_to_show(re.search(r"http://\S+", process.stdout.readline())[0]))
        finally:
            process.send_signal(signal.SIGINT)
    print_table(["Scans", "Median seconds", "Longest"], [[str(options.count), np.median(seconds), max(seconds)]])


if __name__ == "__main__":
    main()
