"""The library's calls, stopped at each of their steps on one rank alone; see tests/mpi/failures.c."""

from harness import BUILD, launcher, run


def test_all_ranks_return_the_same_failure():
    done = run([*launcher(2), BUILD / "tests/failures"], timeout=800)
    assert int(done.stdout.split()[-2]) > 1000


def test_all_threads_return_the_same_failure():
    assert int(run([BUILD / "tests/failures"], timeout=800).stdout.split()[-2]) > 200
