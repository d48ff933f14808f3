import json

import pytest
from golden_cases import CASES, EXPECTED, run_case
from numpy.testing import assert_allclose

ROUNDING_MM = 0.05  # another processor's single-precision sums differ a little, and a robust fit magnifies that


@pytest.mark.parametrize("name", CASES)
def test_the_case_gives_what_it_gave(name):
    expected, actual = json.loads(EXPECTED.read_text("utf-8"))[name], run_case(name)
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        if key.endswith("_mm"):
            assert_allclose(actual[key], value, rtol=0.01 * (key != "landmarks_mm"), atol=ROUNDING_MM, err_msg=key)
        else:
            assert actual[key] == value, key
