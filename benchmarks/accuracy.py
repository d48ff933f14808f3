"""Measure a bundle on generated test heads, which no training or tuning has seen. Prints Markdown tables.

python benchmarks/accuracy.py HEADS [--count N] [--model DIR] [--jobs N]
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import canthus
from canthus.api.meg import FIDUCIALS
from canthus.datasets.protocol import LOSSES, face_with_loss
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.landmarks import MID_HEAD_MM, NAMES
from canthus.registration.scalp import fit_scalp
from canthus.synthetic.facekit import read_head_model
from canthus.synthetic.pairs import draw_pair
from canthus.synthetic.people import Head, draw_person, draw_sitter
from canthus.synthetic.scenes import damaged_scan, faceless_scan
from canthus.synthetic.seeds import Stream
from canthus.synthetic.surface import sample_skin

ASYMMETRIES = (0.0, 0.1, 0.25, 0.5, 1.0)
FLIP = np.array([-1, 1, 1])

head_model, bundle = cache(read_head_model), cache(canthus.load_bundle)


def attempt(function, *arguments, model):
    try:
        return function(*arguments, "mm", model=bundle(model))
    except canthus.NoFaceError:
        return None


def landmark_case(heads, model, rng):
    head, rows = draw_sitter(head_model(heads), rng), {}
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


def verdict_case(heads, model, rng):
    person, stranger = (draw_person(head_model(heads), rng) for _ in range(2))
    same, different = draw_pair(person, person, rng), draw_pair(stranger, person, rng)
    outcome = [np.nan] * 3
    if result := attempt(canthus.register, same.moving, same.fixed, model=model):
        outcome = [same.target_error_mm(result.matrix), result.error_bound95_mm(same.target), result.trusted]
    wrong = attempt(canthus.register, different.moving, different.fixed, model=model)
    false_face = attempt(canthus.locate, faceless_scan(head_model(heads), rng, 2.0).points, model=model)
    return [*outcome, bool(wrong and wrong.trusted), false_face is not None]


def scalp_case(heads, _model, rng):
    """250 digitised points with 1 mm of noise, on the right head and on another. Ear points are 7 mm out."""
    person, stranger = (draw_person(head_model(heads), rng) for _ in range(2))
    fiducials = [NAMES.index(name) for name in FIDUCIALS]
    surface, fits = Cloud(sample_skin(person, rng, 1.5).points), []
    for head in (person, stranger):
        skin = sample_skin(head, rng, 3).points / head.size
        scalp = rng.permutation(skin[(skin[:, 1] > 55) | (skin[:, 1:] > -5).all(axis=1)])[:250] * head.size
        digitised = head.landmarks[fiducials] + rng.normal(0, [[4], [1.5], [4]], (3, 3))
        fits.append(fit_scalp(scalp + rng.normal(0, 1, scalp.shape), digitised, surface, person.landmarks[fiducials]))
    error = lengths(move(fits[0].surface_from_head, MID_HEAD_MM) - MID_HEAD_MM)
    return [error, 100 * (not fits[0].reasons), 100 * (not fits[1].reasons)]


def mirror_case(heads, model, rng):
    """Register a face's mirror image to it, with its asymmetry turned down by degrees."""
    person = draw_person(head_model(heads), rng)
    twins = Cloud(person.model.neutral).nearest(person.model.neutral * FLIP)[1]
    symmetric, rows = (person.vertices + person.vertices[twins] * FLIP) / 2, []
    for share in ASYMMETRIES:
        head = Head(person.model, symmetric + share * (person.vertices - symmetric), person.size)
        moving, fixed = (face_with_loss(head, rng, 0).points for _ in range(2))
        result = attempt(canthus.register, moving * FLIP, fixed, model=model)
        rows.append([result.evidence.shape_rms_mm, 100 * (not result.trusted)])
    return rows


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cell if isinstance(cell, str) else f"{cell:.2f}" for cell in row) + " |")
    print()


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

    cases, rows = run(landmark_case, 0, options.count), []
    for condition in cases[0]:
        found = [case[condition] for case in cases if case[condition]]
        rows.append([condition, 100 * (1 - len(found) / len(cases)), *np.mean(found, axis=0)])
    header = "Scan,Refused %,Clean,Occlusion,Fused,Gate open %,Fit,Over 6 mm %,All 19,Radius,Inside radius %"
    print_table(header.split(","), rows)

    errors, bounds, trusted, wrong_trusted, false_faces = np.array(run(verdict_case, 1, options.count), float).T
    trusted = trusted == 1
    figures = {
        "Same person: a side refused, %": 100 * np.mean(np.isnan(errors)),
        "Same person: within 2 mm, % of the rest": 100 * np.mean(errors[np.isfinite(errors)] < 2),
        "Median target error, mm": np.nanmedian(errors),
        "Trusted among those within 2 mm, %": 100 * trusted[errors < 2].mean(),
        "Largest error that was trusted, mm": errors[trusted].max(),
        "Trusted errors inside their bound, %": 100 * np.mean(errors[trusted] <= bounds[trusted]),
        "Other people trusted": wrong_trusted.sum(),
        "Faces found where there is none": false_faces.sum(),
    }
    print_table(["Figure", "Value"], figures.items())

    scalps = np.mean(run(scalp_case, 3, options.count), axis=0)
    print_table(["Co-registration: mean error mid-head, mm", "Trusted %", "Other people trusted %"], [scalps])

    mirrors = np.mean(run(mirror_case, 2, max(options.count // 10, 1)), axis=0)
    header = ["Share of the generator's asymmetry", "Difference from its mirror, mm", "Refused %"]
    print_table(header, np.column_stack([ASYMMETRIES, mirrors]))


if __name__ == "__main__":
    main()
