"""Measure a bundle's landmarks on generated test heads, which no training or tuning has seen. Prints Markdown tables.

python benchmarks/accuracy.py HEADS [--count N] [--model DIR] [--jobs N]
"""

import argparse
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from tables import print_table

import canthus
from canthus.datasets.protocol import LOSSES, face_with_loss
from canthus.detection.prepare import FEWEST_POINTS
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.persons import draw_person, sitting
from canthus.synthetic.scenes import damaged_scan, faceless_scan
from canthus.synthetic.seeds import Stream

head_model, bundle = cache(read_head_model), cache(canthus.load_bundle)


def attempt(function, *arguments, model):
    try:
        return function(*arguments, "mm", model=bundle(model))
    except canthus.NoFaceError:
        return None


def landmark_case(heads, model, rng, age_years=ADULT_YEARS):
    head, rows = sitting(draw_person(head_model(heads), rng, age_years), rng), {}
    scans = {f"{loss:.0%} lost": face_with_loss(head, rng, loss) for loss in LOSSES}
    for condition, scan in (scans | {"damaged": damaged_scan(head, rng, 1.6, 180)}).items():
        pose = random_pose(rng)
        rows[condition] = None
        if face := attempt(canthus.locate, move(pose, scan.points), model=model):
            truth, marks, experts = move(pose, head.landmarks), face.landmarks.values(), face.experts
            errors = lengths(np.array([mark.position for mark in marks]) - truth)
            radii = np.array([mark.radius95_mm for mark in marks])
            paper = [lengths(five - truth[:5]).mean() for five in (experts.clean, experts.occlusion, experts.fused)]
            fit = [errors[:5].mean(), 100 * np.mean(errors[:5] > 6), errors.mean(), radii[:5].mean()]
            rows[condition] = [*paper, 100 * experts.gate_open, *fit, 100 * np.mean(errors <= radii)]
    return rows


def infant_case(heads, model, rng):
    return landmark_case(heads, model, rng, age_years=rng.random() ** 2)


def faceless_case(heads, model, rng):
    points = faceless_scan(head_model(heads), rng, 2.0).points
    return len(points) >= FEWEST_POINTS and attempt(canthus.locate, points, model=model) is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heads", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    def run(case, seed, count):
        calls = (delayed(case)(options.heads, options.model, Stream.TEST.rng(seed, index)) for index in range(count))
        return Parallel(options.jobs, backend="multiprocessing")(calls)

    groups = {"Adults": run(landmark_case, 0, options.count), "Infants": run(infant_case, 2, options.count // 3)}
    rows = []
    for (group, cases), condition in product(groups.items(), groups["Adults"][0]):
        found = [case[condition] for case in cases if case[condition]]
        rows.append([f"{group}, {condition}", 100 * (1 - len(found) / len(cases)), *np.mean(found, axis=0)])
    header = "Scan,Refused %,Clean,Occlusion,Fused,Gate open %,Fit,Over 6 mm %,All 37,Radius,Inside radius %"
    print_table(header.split(","), rows)

    false_faces = sum(run(faceless_case, 1, options.count))
    print_table(["Faceless scans", "Faces found"], [[str(options.count), str(false_faces)]])


if __name__ == "__main__":
    main()
