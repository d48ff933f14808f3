"""Measure `measure` and `compare` on generated test heads whose truth is known. Prints Markdown tables.

python benchmarks/analysis.py HEADS [--count N] [--model DIR] [--jobs N]
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from tables import print_table

import canthus
from canthus.analysis.change import REPORTED_REGIONS
from canthus.analysis.definitions import FORMULAS, read_definitions
from canthus.datasets.protocol import face_with_loss
from canthus.detection.anatomical import anatomical_from_scan
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import move, random_pose
from canthus.landmarks import NAMES
from canthus.synthetic.people.changes import with_chin_moved
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.persons import draw_person, draw_sitter
from canthus.synthetic.scanners import cameras
from canthus.synthetic.scenes import complete_scan
from canthus.synthetic.seeds import Stream
from canthus.synthetic.surface import sample_skin

ADVANCE_MM, DEVIATION_MM, NOISE_MM = 6.0, 4.0, 0.1

head_model, bundle = cache(read_head_model), cache(canthus.load_bundle)


def located(surface, rng, model):
    """And the pose that it was put in."""
    pose = random_pose(rng)
    return canthus.locate(move(pose, surface.points), "mm", model=bundle(model)), pose


def scanned(head, rng):
    return cameras.noisy(sample_skin(head, rng, 1.0, 150), rng, NOISE_MM)


def interval_case(heads, model, rng):
    """For each measurement of a whole and of a holed face: its group, its error and its margin."""
    head, rows = draw_sitter(head_model(heads), rng), []
    for surface in (complete_scan(head, rng, 1.2, 160), face_with_loss(head, rng, 0.3)):
        try:
            face, pose = located(surface, rng, model)
        except canthus.NoFaceError:
            continue
        truth_mm, measured = move(anatomical_from_scan(face) @ pose, head.landmarks), canthus.measure(face)
        for name, (formula, landmarks) in read_definitions((), NAMES).items():
            each, true = measured[name], FORMULAS[formula].of(truth_mm[[NAMES.index(mark) for mark in landmarks]])
            rows.append((f"{each.unit}, {each.status}", name, abs(each.value - true), each.margin95))
    return rows


def symmetric_person(heads, rng):
    person = draw_person(heads, rng, ADULT_YEARS)
    twins = Cloud(heads.neutral).nearest(heads.neutral * [-1, 1, 1])[1]
    return replace(person, vertices=(person.vertices + person.vertices[twins] * np.float32([-1, 1, 1])) / 2)


def asymmetry_case(heads, model, rng):
    """A symmetric face's RMS, and how far the reading of a deviated chin is out."""
    person, to_left_mm = symmetric_person(head_model(heads), rng), rng.choice([-1, 1]) * DEVIATION_MM
    even, deviated = (
        canthus.measure(located(scanned(head, rng), rng, model)[0]).asymmetry
        for head in (person, with_chin_moved(person, np.array([to_left_mm, 0, 0])))
    )
    return even.rms_mm["face"], abs(deviated.deviations_mm["chin"] - to_left_mm)


def change_case(heads, model, rng):
    """For a chin that was advanced: the verdict, both readings' errors, and which unchanged regions read as zero."""
    person = draw_person(head_model(heads), rng, ADULT_YEARS)
    before, pose = located(scanned(person, rng), rng, model)
    forward = (anatomical_from_scan(before) @ pose)[2, :3]
    after = located(scanned(with_chin_moved(person, ADVANCE_MM * forward), rng), rng, model)[0]
    change = canthus.compare(before, after, force=True)
    by_landmark_mm, by_map_mm = change.displacements["pogonion"].move_mm[2], change.region("pogonion:5").mean_mm
    again = canthus.compare(before, located(cameras.warped(scanned(person, rng), rng), rng, model)[0], force=True)
    holds = [abs(each.volume_ml) <= each.volume_margin95_ml for each in map(again.region, REPORTED_REGIONS)]
    return change.trusted, abs(by_landmark_mm - ADVANCE_MM), abs(by_map_mm - ADVANCE_MM), again.trusted, np.mean(holds)


def print_intervals(rows):
    table = []
    for group in [*sorted({row[0] for row in rows}), "All"]:
        errors, margins = np.array([row[2:] for row in rows if group in (row[0], "All")]).T
        figures = ["", ""] if group == "All" else [f"{np.median(values):.2g}" for values in (errors, margins)]
        table.append([group, str(len(errors)), *figures, f"{100 * np.mean(errors <= margins):.1f}"])
    print_table(["Unit and status", "Measurements", "Median error", "Median margin", "Inside %"], table)
    by_name = {name: np.mean([row[2] <= row[3] for row in rows if row[1] == name]) for name in {row[1] for row in rows}}
    print_table(
        ["Least covered", "Inside %"],
        [[name, f"{100 * by_name[name]:.0f}"] for name in sorted(by_name, key=by_name.get)[:4]],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heads", type=Path)
    parser.add_argument(
        "--count", type=int, default=20, help="of each kind of change; the intervals get three times it"
    )
    parser.add_argument("--model", type=Path)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    def run(case, seed, count):
        calls = (delayed(case)(options.heads, options.model, Stream.TEST.rng(seed, index)) for index in range(count))
        return Parallel(options.jobs, backend="multiprocessing")(calls)

    print_intervals([row for rows in run(interval_case, 10, 3 * options.count) for row in rows])
    even_mm, deviated_mm = np.transpose(run(asymmetry_case, 11, options.count))
    trusted, by_landmark_mm, by_map_mm, warped_trusted, holds = np.transpose(run(change_case, 12, options.count))
    errors_mm = {
        "A symmetric face's RMS": even_mm,
        f"A chin deviated by {DEVIATION_MM:g} mm": deviated_mm,
        f"A chin advanced by {ADVANCE_MM:g} mm, by pogonion": by_landmark_mm,
        "The same, by the map there": by_map_mm,
    }
    print_table(
        ["Error of", "Mean, mm", "Largest, mm"], [[name, mm.mean(), mm.max()] for name, mm in errors_mm.items()]
    )
    shares = {
        "Advanced chins trusted": trusted,
        "Warped rescans trusted": warped_trusted,
        "Their volumes' intervals that hold 0": holds,
    }
    print_table(["Share of", "%"], [[name, f"{100 * values.mean():.0f}"] for name, values in shares.items()])


if __name__ == "__main__":
    main()
