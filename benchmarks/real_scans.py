"""Score a folder of scans against the landmark files beside them, of the same stems. Prints Markdown tables.

python benchmarks/real_scans.py FOLDER [--cuts N] [--model DIR]

Landmarks may have our names or Farkas's. Drift needs no labels: it is how far the paper's five landmarks move when a
ball is cut from 16,384 points of the face, in a new pose.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from tables import print_table

import canthus
from canthus.datasets.corruptions import corrupt
from canthus.datasets.folder import labelled_files
from canthus.datasets.protocol import LOSSES, POINTS
from canthus.geometry.rigid import invert, lengths, move, random_pose
from canthus.landmark_names import with_our_names
from canthus.landmarks import FIVE, without_side
from canthus.synthetic.scanners.cameras import FACE_RADIUS_MM


def misses(face, labels):
    """For each labelled landmark that we observed: its name, our distance from the label, and our radius."""
    for name, mark in with_our_names(canthus.read_landmarks(labels)).on(face.frame).landmarks.items():
        if (ours := face.landmarks.get(name)) and ours.observed:
            yield name, float(lengths(ours.position - mark.position)) * face.mm_per_unit, ours.radius95_mm


def drifts(face, loss, rng):
    """Of one cut: each of the five's distance from its place on the whole scan, and its radius. None if refused."""
    whole_mm = move(face.upright_from_scan, face.landmark_set.only(FIVE).positions)
    points_mm = face.prepared.surface_in(face.upright_from_scan, face.mm_per_unit)
    points_mm = rng.permutation(points_mm[lengths(points_mm) < FACE_RADIUS_MM * face.size])[:POINTS]
    pose = random_pose(rng)
    try:
        cut = canthus.locate(
            move(pose, corrupt(points_mm, whole_mm, "spherical", loss, rng).points_mm), "mm", model=face.bundle
        )
    except canthus.NoFaceError:
        return None
    five = cut.landmark_set.only(FIVE).moved(invert(pose))
    return lengths(five.positions - whole_mm), [mark.radius95_mm for mark in five.landmarks.values()]


def summary(name, pairs):
    distances_mm, radii_mm = np.reshape(pairs, (-1, 2)).T
    return [
        name,
        str(len(pairs)),
        distances_mm.mean(),
        radii_mm.mean(),
        f"{100 * np.mean(distances_mm <= radii_mm):.0f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cuts", type=int, default=20, help="for each scan and loss")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    bundle, rng = canthus.load_bundle(options.model), np.random.default_rng(0)

    by_scan, by_landmark, by_loss, refused = defaultdict(list), defaultdict(list), defaultdict(list), []
    for scan, labels in labelled_files(options.folder).items():
        try:
            face = canthus.locate(scan, model=bundle)
        except canthus.NoFaceError:
            refused.append(scan.name)
            continue
        for name, *figures in misses(face, labels):
            for group in (by_scan[scan.name], by_landmark[without_side(name)], by_scan["All"]):
                group.append(figures)
        for loss in np.repeat(LOSSES, options.cuts):
            if (figures := drifts(face, loss, rng)) is None:
                refused.append(f"{scan.name} at {loss:.0%}")
            else:
                by_loss[f"{loss:.0%}"].extend(zip(*figures, strict=True))

    for title, groups in (("Scan", by_scan), ("Landmark", by_landmark), ("Drift at a loss of", by_loss)):
        header = [title, "Points", "Mean distance, mm", "Mean radius, mm", "Inside radius %"]
        print_table(header, [summary(name, pairs) for name, pairs in groups.items()])
    print(f"No face found: {', '.join(refused) or 'none'}")


if __name__ == "__main__":
    main()
