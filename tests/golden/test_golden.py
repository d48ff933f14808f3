"""Another processor's single-precision sums differ a little, and a robust fit of a poorly scanned face magnifies that.

So a few cases may move, by a part of their own uncertainty, and no verdict may.
"""

import json
from functools import cache

import numpy as np
import pytest
from golden_cases import CASES, EXPECTED, run_case

ROUNDING_MM, MOST_MAGNIFIED_CASES, MOST_SHARE_OF_UNCERTAINTY = 0.05, 8, 0.5

actual_of = cache(run_case)


def expected_of(name):
    return json.loads(EXPECTED.read_text("utf-8"))[name]


def changes_mm(name):
    """A row for each landmark or target."""
    lengths = {key: value for key, value in expected_of(name).items() if key.endswith("_mm")}
    changes = [np.abs(np.subtract(actual_of(name)[key], value)) for key, value in lengths.items()]
    return np.column_stack(changes) if changes else np.zeros((0, 1))


@pytest.mark.parametrize("name", CASES)
def test_the_case_gives_what_it_gave(name):
    expected, actual = expected_of(name), actual_of(name)
    assert actual.keys() == expected.keys()
    assert all(actual[key] == value for key, value in expected.items() if not key.endswith("_mm")), actual
    uncertainties_mm = np.array(expected.get("radii_mm") or expected.get("bounds_mm") or [])
    assert (changes_mm(name).max(axis=1) <= MOST_SHARE_OF_UNCERTAINTY * uncertainties_mm).all()


def test_nearly_all_cases_differ_by_rounding_alone():
    moved = [name for name in CASES if (changes_mm(name) > ROUNDING_MM).any()]
    assert len(moved) <= MOST_MAGNIFIED_CASES, moved
