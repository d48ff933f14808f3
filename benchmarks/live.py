"""Stream a generated head to `canthus serve`, with jumps, a hand, dropouts and strangers. Prints a Markdown table.

python benchmarks/live.py HEADS [--frames N] [--rate FPS]

The delay is from sending a frame to having its answer. A frame that the server drops for a newer one has neither.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
import psutil
from tables import print_table

import canthus
from canthus.frames import lps_flip
from canthus.geometry.rigid import from_twist, lengths, move
from canthus.io.write import ply_bytes
from canthus.landmarks import MID_HEAD_MM
from canthus.live.wire import DepthFrame, next_message
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.persons import draw_person
from canthus.synthetic.scanners import film
from canthus.synthetic.seeds import Stream

# One round: each scene, and its length in frames.
SCENES = [("plain", 60), ("hand", 45), ("plain", 30), ("jump", 45), ("dropout", 15), ("plain", 35), ("stranger", 20)]


def shots(heads, patient, rng, rate):
    number, elsewhere = 0, np.eye(4)
    while True:
        for scene, length in SCENES:
            head = {"dropout": None, "stranger": draw_person(heads, rng, ADULT_YEARS)}.get(scene, patient)
            if scene == "jump":
                elsewhere = from_twist(rng.uniform(-1, 1, 6) * [0.15, 0.25, 0.5, 60, 30, 50])
            # A hand crosses the face, from touching it to a few centimetres off.
            hand_mm = np.array([0, rng.uniform(-50, 60), rng.uniform(12, 55)])
            for across_mm in np.linspace(-110, 110, length):
                number += 1
                at_mm = np.add(hand_mm, [across_mm, 0, -(across_mm**2) / 250]) if scene == "hand" else None
                yield scene, film.Shot(head, film.swaying_pose(number / rate) @ elsewhere, at_mm)


async def stream(port, server, film_shots, options, rng):
    """Each answer's scene, state, delay, error and bound; and the server's memory at each tenth of the run."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    sent, answers, memory_mb, start = {}, [], [], time.time()

    async def listen():
        while message := await next_message(reader):
            if message.device_name == "CameraToRas":
                ras_from_camera = message.matrix
            elif (fields := json.loads(message.string))["state"] not in ("searching", "no frames"):
                scene, shot, error_mm = *sent.pop(round(message.timestamp, 3)), np.nan
                if fields["state"] == "trusted":
                    found_mm = move(lps_flip("RAS") @ ras_from_camera @ shot.camera_from_upright, MID_HEAD_MM)
                    error_mm = lengths(found_mm - MID_HEAD_MM)
                delay_ms = 1000 * (time.time() - message.timestamp)
                answers.append((scene, delay_ms, error_mm, fields["mid_head_bound95_mm"] or np.nan))

    listening = asyncio.create_task(listen())
    for number, (scene, shot) in zip(range(options.frames), film_shots, strict=False):
        image = await asyncio.to_thread(shot.depth_image, rng)
        await asyncio.sleep(start + number / options.rate - time.time())
        sent[timestamp := round(time.time(), 3)] = scene, shot
        writer.write(DepthFrame(image, timestamp, film.CAMERA).packed())
        await writer.drain()
        if (number + 1) % (options.frames // 10) == 0:
            memory_mb.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    await asyncio.wait([listening], timeout=2)
    if listening.done():
        listening.result()
    writer.close()
    return answers, memory_mb


def summary(name, rows):
    delays_ms, errors_mm, bounds_mm = np.array(rows).T
    is_trusted = np.isfinite(errors_mm)
    inside = f"{100 * np.mean((errors_mm <= bounds_mm)[is_trusted]):.1f}" if is_trusted.any() else ""
    counts = [str(len(rows)), str(is_trusted.sum())]
    return [
        name,
        *counts,
        *(f"{ms:.0f}" for ms in np.percentile(delays_ms, [50, 99])),
        errors_mm[is_trusted].max(initial=0),
        inside,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heads", type=Path)
    parser.add_argument("--frames", type=int, default=5000)
    parser.add_argument("--rate", type=float, default=20)
    parser.add_argument("--validation", action="store_true", help="another person and film, for tuning on")
    options = parser.parse_args()
    heads, rng = read_head_model(options.heads), (Stream.VALIDATION if options.validation else Stream.TEST).rng(20)
    patient = draw_person(heads, rng, ADULT_YEARS)
    with TemporaryDirectory() as folder:
        fixed = Path(folder) / "head.ply"
        fixed.write_bytes(ply_bytes(canthus.Scan(patient.vertices.astype(float), heads.triangles[heads.exposed])))
        command = [sys.executable, "-m", "canthus", "serve", fixed, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r":(\d+)", server.stdout.readline())[1])
                Thread(target=server.stdout.read, daemon=True).start()
                film_shots = shots(heads, patient, rng.spawn(1)[0], options.rate)
                answers, memory_mb = asyncio.run(stream(port, server, film_shots, options, rng))
            finally:
                server.terminate()
    by_scene = defaultdict(list)
    for scene, *figures in answers:
        by_scene[scene].append(figures)
    by_scene["all"] = [figures for _, *figures in answers]
    header = ["Scene", "Answered", "Trusted", "Median delay, ms", "99th percentile", "Largest trusted error, mm"]
    print_table([*header, "Inside bound %"], [summary(*each) for each in by_scene.items()])
    print("Memory at each tenth, MB:", ", ".join(f"{mb:.0f}" for mb in memory_mb))


if __name__ == "__main__":
    main()
