"""Work shared between two cores gives what one would, and never takes a third."""

import time
from threading import Barrier, Lock, get_ident

import pytest

from canthus.system.cores import in_halves, second_core, side_by_side


@pytest.fixture
def two_cores(monkeypatch, request):
    monkeypatch.setattr("canthus.system.cores._MOST_THREADS", getattr(request, "param", 8))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with second_core():
        yield


def test_both_run_at_once_and_again(two_cores):
    both = Barrier(2, timeout=10)
    for _ in range(3):
        assert sorted(side_by_side(both.wait, both.wait)) == [0, 1]


def test_a_process_told_to_keep_to_one_thread_does(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with second_core():
        assert side_by_side(get_ident, get_ident) == (get_ident(), get_ident())


@pytest.mark.parametrize("two_cores", [8, 1], indirect=True)
def test_nested_work_keeps_its_order_and_two_cores_however_few_the_threads(two_cores):
    lock, working, most_working = Lock(), set(), []

    def collect(numbers):
        if len(numbers) > 1:
            first, second = in_halves(lambda rows: collect(numbers[rows]), len(numbers))
            return first + second
        with lock:
            working.add(numbers[0])
            most_working.append(len(working))
        time.sleep(0.0002 * (numbers[0] % 7))
        working.remove(numbers[0])
        return numbers

    assert collect(list(range(600))) == list(range(600))
    assert max(most_working) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_an_error_on_either_side_is_raised_and_leaves_the_core_free(two_cores, order):
    with pytest.raises(ZeroDivisionError):
        side_by_side(*[lambda: 1 / 0, lambda: None][::order])
    both = Barrier(2, timeout=10)
    assert sorted(side_by_side(both.wait, both.wait)) == [0, 1]
