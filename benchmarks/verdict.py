"""Measure the verdict and the bound on generated test heads, which no calibration has seen. Prints Markdown tables.

python benchmarks/verdict.py HEADS [--share S] [--seed N] [--model DIR] [--jobs N]

It takes about 50 minutes of one core. `--share 0.1` runs a tenth of it.
"""

import argparse
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tables import print_table

import canthus
from canthus.registration.register import register_sides
from canthus.registration.request import Request
from canthus.synthetic.captures import HELD_OUT_FAMILY, WRONG_GEOMETRY
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.seeds import Stream
from canthus.system.threads import one_thread
from canthus.training.calibrate.couples import Case, cases_of, lookalikes, sit, sittings_of, strangers

POPULATION = 4000
COUPLES, LOOKALIKE_COUPLES = 64, 24
FALSE_PASS_MM = 3.0

head_model, bundle = cache(read_head_model), cache(canthus.load_bundle)


class Outcome(NamedTuple):
    relation: str
    kinds: str
    families: set
    errors_mm: np.ndarray
    bounds_mm: np.ndarray
    trusted: bool
    trusted_at_any_tolerance: bool
    is_accused: bool
    has_bound_if_vouched: bool
    has_note: bool


def outcome_of(case, calibration):
    moving, fixed = case.moving, case.fixed
    result = register_sides(moving.side, fixed.side, case.request, calibration)
    return Outcome(
        relation=case.relation,
        kinds=result.pair.kinds,
        families=case.families,
        errors_mm=moving.capture.errors_mm(result.matrix, fixed.capture),
        bounds_mm=np.array([result.error_bound95_mm(target) for target in fixed.capture.targets])
        if case.relation == "one person"
        else None,
        trusted=result.trusted,
        trusted_at_any_tolerance=not result.objections,
        is_accused=any("another person" in reason for reason in result.reasons),
        has_bound_if_vouched=not replace(result, request=replace(case.request, same_person=True)).objections,
        has_note=bool(result.notes),
    )


def outcomes_of(heads_path, model, seed, couple, index):
    """The calibration's mix of pairs, then every pair across two strangers, and the held-out family."""
    rng, loaded = Stream.TEST.rng(seed, 1, index), bundle(model)
    heads = [person.head(head_model(heads_path), Stream.TEST, seed) for person in (couple.first, couple.second)]
    with one_thread():
        sittings = [sittings_of(head, loaded, rng) for head in heads]
        cases = list(cases_of(heads, sittings, couple.relation, loaded, rng))
        if couple.relation == "stranger":
            cases = [case for case in cases if case.relation != "stranger" or case.request.include]
            cases += [Case("stranger", *pair, Request()) for pair in product(*sittings)]
        for head, own in zip(heads, sittings, strict=True):
            if own and (drifted := sit(head, "head scan", loaded, rng, frozenset([HELD_OUT_FAMILY]))):
                cases.append(Case("one person", drifted, own[0], Request()))
        return [outcome_of(case, loaded.calibration) for case in cases]


def percent(flags):
    return f"{100 * np.mean(flags):.0f}" if len(flags) else ""


def print_own(title, groups):
    rows = []
    for name, some in groups.items():
        bounded = [one for one in some if one.has_bound_if_vouched]
        if not bounded:
            continue
        trusted_mm = [one.errors_mm[0] for one in some if one.trusted]
        rows.append(
            [
                name,
                str(len(some)),
                np.median([one.errors_mm[0] for one in some]),
                np.median([one.bounds_mm[0] for one in bounded]),
                percent([one.trusted for one in some]),
                percent([one.trusted_at_any_tolerance and one.bounds_mm[0] <= 5 for one in some]),
                f"{100 * np.mean([one.errors_mm <= one.bounds_mm for one in bounded]):.1f}",
                max(trusted_mm, default=0.0),
            ]
        )
    header = [
        "Pairs",
        "Median error",
        "Median bound",
        "Trusted %",
        "At 5 mm %",
        "Inside bound %",
        "Largest trusted error",
    ]
    print_table([title, *header], rows)


def print_wrong(outcomes):
    rows = []
    for relation in ("stranger", "look-alike", "mirror image"):
        some = [one for one in outcomes if one.relation == relation]
        passed = [one for one in some if one.trusted_at_any_tolerance]
        counts = len(some), len(passed), sum(not one.has_note for one in passed)
        rows.append([relation, *map(str, counts), percent([one.is_accused for one in some])])
    print_table(["Wrong pair", "Pairs", "Trusted at any tolerance", "With no note", "Called another person %"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heads", type=Path)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    at_random, alike = (max(round(count * options.share), 1) for count in (COUPLES, LOOKALIKE_COUPLES))
    couples = strangers(POPULATION, at_random)
    couples += lookalikes(head_model(options.heads), Stream.TEST, options.seed, POPULATION, alike)
    calls = (
        delayed(outcomes_of)(options.heads, options.model, options.seed, couple, at)
        for at, couple in enumerate(couples)
    )
    outcomes = [one for some in Parallel(options.jobs, backend="multiprocessing", verbose=1)(calls) for one in some]

    of_one_person = [one for one in outcomes if one.relation == "one person"]
    own = [one for one in of_one_person if WRONG_GEOMETRY not in one.families]
    kinds, families = sorted({one.kinds for one in own}), sorted(set().union(*(one.families for one in own)))
    print_own("Kinds", {name: [one for one in own if one.kinds == name] for name in kinds} | {"All": own})
    print_own("Pairs with", {name: [one for one in own if name in one.families] for name in families})
    print_own("Wrong header", {WRONG_GEOMETRY: [one for one in of_one_person if WRONG_GEOMETRY in one.families]})
    print_wrong(outcomes)
    print(f"Trusted though over {FALSE_PASS_MM:g} mm: {sum(o.trusted and o.errors_mm[0] > FALSE_PASS_MM for o in own)}")
    print(f"One person called another: {sum(one.is_accused for one in own)} of {len(own)}")


if __name__ == "__main__":
    main()
