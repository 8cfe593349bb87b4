"""The library's calls, stopped at each of their steps on one rank alone; see tests/mpi/failures.c."""

from harness import BUILD, SANITIZED, launcher, run


def failures_tried(ranks, stride):
    return int(run([*launcher(ranks), BUILD / "tests/failures", stride], timeout=800).stdout.split()[-2])


def test_all_ranks_return_the_same_failure():
    assert failures_tried(2, 23 if SANITIZED else 5) > 100


def test_all_threads_return_the_same_failure():
    assert failures_tried(0, 47) > 100
