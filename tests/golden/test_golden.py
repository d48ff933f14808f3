"""Another processor's single-precision sums differ a little. A robust fit of a poorly scanned face magnifies that, so
a few cases may move a little, but none by much and no verdict at all.
"""

import json
from functools import cache

import numpy as np
import pytest
from golden_cases import CASES, EXPECTED, run_case

ROUNDING_MM, MAGNIFIED_MM, MOST_MAGNIFIED_CASES = 0.05, 0.6, 4

actual_of = cache(run_case)


def expected_of(name):
    return json.loads(EXPECTED.read_text("utf-8"))[name]


def largest_change_mm(name):
    lengths = {key: value for key, value in expected_of(name).items() if key.endswith("_mm")}
    return max((np.abs(np.subtract(actual_of(name)[key], value)).max() for key, value in lengths.items()), default=0)


@pytest.mark.parametrize("name", CASES)
def test_the_case_gives_what_it_gave(name):
    expected, actual = expected_of(name), actual_of(name)
    assert actual.keys() == expected.keys()
    assert all(actual[key] == value for key, value in expected.items() if not key.endswith("_mm")), actual
    assert largest_change_mm(name) < MAGNIFIED_MM


def test_nearly_all_cases_differ_by_rounding_alone():
    moved = [name for name in CASES if largest_change_mm(name) > ROUNDING_MM]
    assert len(moved) <= MOST_MAGNIFIED_CASES, moved
