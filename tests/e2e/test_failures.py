"""The library's calls, stopped at each of their steps on one rank alone; see tests/mpi/failures.c."""

import pytest
from harness import BUILD, SANITIZED, launcher, run


def failures_tried(ranks, *choice):
    return int(run([*launcher(ranks), BUILD / "tests/failures", *choice], timeout=800).stdout.split()[-2])


def test_all_ranks_return_the_same_failure():
    assert failures_tried(2, 23 if SANITIZED else 5) > 100


def test_all_threads_return_the_same_failure():
    assert failures_tried(0, 47) > 100


@pytest.mark.parametrize("call", ["solid", "arrays", "scene"])
def test_no_step_uses_memory_that_it_did_not_get(call):
    """Between them, these fetch stored records, average the faces' fields, and prune."""
    assert failures_tried(0, 1, call) > 500


def test_a_plan_does_not_take_a_ranks_failure_for_an_obstacle():
    assert failures_tried(2, 1, "plan") > 10
