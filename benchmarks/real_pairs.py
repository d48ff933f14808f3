"""Score the verdict and the bound on a folder of real scans whose true poses are known. Prints Markdown tables.

python benchmarks/real_pairs.py FOLDER [--views N] [--model DIR]

The folder's `manifest.json` has an entry for each scan, under the file's name without its extension:

    "a_t1": {"head_from_volume": [[...], ...], "head": "a", "doubt_mm": 0.3, "tags": ["fine"]}

`head_from_volume` is a 4 x 4 matrix from the scan's own coordinates to millimetres that all scans of that head share.
The rest are optional. `head` is by default the name up to its first underscore, and `doubt_mm` is the true pose's own
error. A mesh or volume tagged `fine` also stands for a depth camera's views. Pairs with one tagged `changed`, such as
a head face down, are counted apart.
"""

import argparse
import json
from collections import defaultdict
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tables import print_table

import canthus
from canthus.geometry.rigid import lengths, move
from canthus.landmarks import MID_HEAD_MM
from canthus.synthetic.people.scanned import ScannedFace
from canthus.synthetic.scanners import cameras
from canthus.synthetic.surface import sample_skin

WIDE_TOLERANCE_MM, ANY_TOLERANCE_MM, FALSE_PASS_MM = 5.0, 1000.0, 3.0
VIEW_RADIUS_MM, PIXEL_MM, NOISE_MM = 105.0, 1.0, 0.4


class Entry(NamedTuple):
    name: str
    head: str
    scan: canthus.Scan
    head_from_scan: np.ndarray
    doubt_mm: float
    tags: list


class Outcome(NamedTuple):
    error_mm: float
    bound_mm: float
    trusted: bool
    trusted_wide: bool
    trusted_vouched: bool
    is_accused: bool
    is_inside: bool | None
    """None if it has no bound even when vouched for."""


def entries_of(folder):
    for name, fields in json.loads((folder / "manifest.json").read_text("utf-8")).items():
        (path,) = (path for path in folder.glob(f"{name}.*") if path.suffix not in (".json", ".mtl"))
        head, pose = fields.get("head", name.partition("_")[0]), np.array(fields["head_from_volume"])
        yield Entry(name, head, canthus.read(path), pose, fields.get("doubt_mm", 0), fields.get("tags", []))


def depth_view(entry, face, rng):
    """The scan's own skin, as a depth camera up to 35 degrees aside would see it."""
    upright_mm = move(face.upright_from_scan, entry.scan.points)
    five_mm = move(face.upright_from_scan, np.array([mark.position for mark in face.landmarks.values()])[:5])
    camera = cameras.camera_axes(rng.uniform(-35, 35), rng.uniform(-15, 15))
    skin = sample_skin(ScannedFace(upright_mm, entry.scan.triangles, five_mm), rng, PIXEL_MM / 2, VIEW_RADIUS_MM)
    seen = cameras.in_pixels(cameras.single_view(skin, camera, PIXEL_MM), camera, PIXEL_MM)
    points_mm = seen.points + np.outer(rng.normal(0, NOISE_MM, len(seen)), camera[:, 2])
    scan = canthus.Scan(points_mm, mm_per_unit=1.0, kind="depth")
    return entry._replace(scan=scan, head_from_scan=entry.head_from_scan @ face.scan_from_upright)


def outcome_of(moving, fixed, target, bundle):
    plain, vouched = (
        canthus.register(moving.scan, fixed.scan, model=bundle, **options)
        for options in ({}, {"tolerance_mm": WIDE_TOLERANCE_MM, "same_person": True})
    )
    in_moving = move(np.linalg.solve(moving.head_from_scan, fixed.head_from_scan), target)
    error_mm = float(lengths(move(plain.matrix, in_moving) - target)) * plain.fixed.mm_per_unit
    bound_mm = plain.error_bound95_mm(target)
    return Outcome(
        error_mm=error_mm,
        bound_mm=bound_mm,
        trusted=plain.trusted,
        trusted_wide=not plain.objections and plain.mid_head_bound95_mm <= WIDE_TOLERANCE_MM,
        trusted_vouched=vouched.trusted,
        is_accused=any("another person" in reason for reason in plain.reasons),
        is_inside=None
        if vouched.objections
        else error_mm <= np.linalg.norm([bound_mm, moving.doubt_mm, fixed.doubt_mm]),
    )


def row_of(name, outcomes):
    bounded = [one.is_inside for one in outcomes if one.is_inside is not None]
    counts = (
        sum(one.trusted for one in outcomes),
        sum(one.trusted_wide for one in outcomes),
        sum(one.trusted_vouched for one in outcomes),
        sum(one.trusted and one.error_mm > FALSE_PASS_MM for one in outcomes),
        sum(one.is_accused for one in outcomes),
    )
    medians_mm = np.median([[one.error_mm, one.bound_mm] for one in outcomes], axis=0)
    return [name, str(len(outcomes)), *medians_mm, *map(str, counts), f"{sum(bounded)} of {len(bounded)}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, default=4, help="of each scan that is tagged fine")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    bundle, rng = canthus.load_bundle(options.model), np.random.default_rng(0)
    entries = list(entries_of(options.folder))
    faces = {entry.name: canthus.locate(entry.scan, model=bundle) for entry in entries}
    views = [depth_view(e, faces[e.name], rng) for e in entries if "fine" in e.tags for _ in range(options.views)]
    pairs = [("Two scans", *pair) for pair in permutations(entries, 2)]
    pairs += [("A view and a scan", view, entry) for view in views for entry in entries if entry.name != view.name]

    own, strangers = defaultdict(list), defaultdict(list)
    for kind, moving, fixed in pairs:
        if moving.head == fixed.head:
            group = f"{kind}, one changed" if "changed" in moving.tags + fixed.tags else kind
            own[group].append(outcome_of(moving, fixed, move(faces[fixed.name].scan_from_upright, MID_HEAD_MM), bundle))
        else:
            result = canthus.register(moving.scan, fixed.scan, tolerance_mm=ANY_TOLERANCE_MM, model=bundle)
            strangers[kind].append((result.trusted, any("another person" in reason for reason in result.reasons)))
    header = ["One head", "Pairs", "Median error", "Median bound", "Trusted", "At 5 mm", "And with --same-person"]
    header += ["Trusted though over 3 mm", "Called another person", "Inside bound"]
    print_table(header, [row_of(name, own[name]) for name in sorted(own)])
    rows = [[kind, str(len(some)), *map(str, np.sum(some, axis=0))] for kind, some in strangers.items()]
    print_table(["Two heads", "Pairs", "Trusted at any tolerance", "Called another person"], rows)


if __name__ == "__main__":
    main()
