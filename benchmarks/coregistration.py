"""Measure `canthus coreg` on generated test heads and digitisations. Prints a Markdown table.

python benchmarks/coregistration.py HEADS [--count N] [--jobs N]
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.transform import Rotation
from tables import print_table

import canthus
from canthus.api.mri_head import mri_head
from canthus.geometry.rigid import invert, lengths, move, rigid
from canthus.registration.meg.digitised import MID_BRAIN_MM, fit_digitised, mirrored
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.persons import draw_person
from canthus.synthetic.scanners.digitiser import digitise
from canthus.synthetic.seeds import Stream
from canthus.synthetic.surface import sample_skin

RAS_FROM_UPRIGHT = np.array([[-1.0, 0, 0], [0, 0, 1], [0, 1, 0]])

head_model, bundle = cache(read_head_model), cache(canthus.load_bundle)


def case(heads, rng):
    """The error, the bound and the verdict in each condition."""
    person, stranger = (draw_person(head_model(heads), rng) for _ in range(2))
    tilt = Rotation.from_rotvec(rng.normal(0, [0.2, 0.07, 0.07])).as_matrix()
    mri_from_upright = rigid(tilt @ RAS_FROM_UPRIGHT, np.zeros(3))
    skin_mm = sample_skin(person, rng, 1.8).points
    scan = canthus.Scan(move(mri_from_upright, skin_mm), mm_per_unit=1.0, freesurfer_from_scan=np.eye(4))
    whole = mri_head(scan, None, None, None, bundle())
    is_left = (skin_mm[:, 1] > 50) | (skin_mm[:, 2] < -50)
    defaced = mri_head(replace(scan, points=scan.points[is_left]), None, None, None, bundle())
    (own, head_from_upright), other = digitise(person, rng), digitise(stranger, rng).digitisation
    conditions = {
        "Own MRI": (own, whole),
        "Own MRI, defaced, no fiducials": (own, defaced),
        "Another person's MRI": (other, whole),
        "Another person's, defaced": (other, defaced),
        "Mirrored": (mirrored(own), whole),
    }
    target_mm, rows = move(mri_from_upright @ invert(head_from_upright), MID_BRAIN_MM), {}
    for name, (digitisation, head) in conditions.items():
        fit = fit_digitised(digitisation, head)
        error_mm = lengths(move(fit.mri_from_head_mm, MID_BRAIN_MM) - target_mm)
        rows[name] = error_mm, fit.error_bound95_mm(target_mm), not fit.objections
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heads", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    calls = (delayed(case)(options.heads, Stream.TEST.rng(3, index)) for index in range(options.count))
    cases, rows = Parallel(options.jobs, backend="multiprocessing")(calls), []
    for name in cases[0]:
        errors_mm, bounds_mm, trusted = np.array([one[name] for one in cases], float).T
        errors_mm, bounds_mm = errors_mm[trusted == 1], bounds_mm[trusted == 1]
        figures = ["", "", ""]
        if name.startswith("Own"):
            figures = [np.median(errors_mm), np.median(bounds_mm), f"{100 * np.mean(errors_mm <= bounds_mm):.0f}"]
        rows.append([name, f"{len(errors_mm)} of {options.count}", *figures])
    print_table(["Head", "Trusted", "Median error, mm", "Median bound, mm", "Inside bound %"], rows)


if __name__ == "__main__":
    main()
