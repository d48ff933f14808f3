"""Fine-tune with the defaults on a generated laboratory, and compare both bundles on other people of its kind.

Usage: python benchmarks/fine_tuning.py HEAD_MODEL.npz FOLDER
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import canthus
from canthus.datasets.protocol import LOSSES, face_with_loss
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.io.text import csv_text
from canthus.io.write import ply_bytes
from canthus.landmarks import FIVE
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.persons import draw_sitter
from canthus.synthetic.seeds import Stream

LABELLED, UNSEEN = 50, 100

heads, folder = read_head_model(Path(sys.argv[1])), Path(sys.argv[2])
(laboratory := folder / "laboratory").mkdir(parents=True, exist_ok=True)
for number in range(LABELLED):
    head = draw_sitter(heads, Stream.PEOPLE.rng(1, number))
    (laboratory / f"p{number}.ply").write_bytes(ply_bytes(canthus.Scan(head.vertices, heads.triangles[heads.exposed])))
    rows = [(name, *map(float, at_mm)) for name, at_mm in zip(FIVE, head.five, strict=True)]
    (laboratory / f"p{number}.csv").write_text(csv_text([("name", "x", "y", "z"), *rows]))
subprocess.run([sys.executable, "-m", "canthus", "train", "--scans", laboratory, "-o", folder / "run"], check=True)

for title, bundle in {"shipped": canthus.load_bundle(), "tuned": canthus.load_bundle(folder / "run/bundle")}.items():
    for loss in LOSSES:
        errors_and_radii_mm = []
        for number in range(LABELLED, LABELLED + UNSEEN):
            head, pose = draw_sitter(heads, rng := Stream.PEOPLE.rng(1, number)), random_pose(rng)
            try:
                face = canthus.locate(move(pose, face_with_loss(head, rng, loss).points), "mm", model=bundle)
            except canthus.NoFaceError:
                continue
            for name, true_mm in zip(FIVE, move(pose, head.five), strict=True):
                found = face.landmarks[name]
                errors_and_radii_mm.append((lengths(found.position - true_mm), found.radius95_mm))
        errors_mm, radii_mm = np.transpose(errors_and_radii_mm)
        print(
            f"{title}, {loss:.0%} lost: {errors_mm.mean():.2f} mm, {np.mean(errors_mm <= radii_mm):.1%} within the"
            f" radius, {UNSEEN - len(errors_mm) // len(FIVE)} refused"
        )
