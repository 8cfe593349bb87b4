"""The program as -DWHITTLE_MPI=OFF makes it."""

from pathlib import Path

import meshes
import pytest
from harness import BUILD, launcher, run, whittle

PROGRAM = BUILD / "tests/whittle_without_mpi"


def test_it_needs_no_mpi_and_gives_the_same_bytes():
    assert "libmpi" not in run(["ldd", PROGRAM]).stdout
    meshes.write_ply("in.ply", meshes.torus(60))
    assert "2 ranks" in run([PROGRAM, "simplify", "in.ply", "threads.ply", "--ratio", 0.1, "--jobs", 2]).stderr
    whittle("simplify", "in.ply", "usual.ply", "--ratio", 0.1)
    assert Path("threads.ply").read_bytes() == Path("usual.ply").read_bytes()


def test_it_refuses_to_run_as_copies_under_a_launcher():
    done = run([*launcher(2), PROGRAM, "generate", "body", "out.ply", "-t", "1k"], status=1)
    assert "2 processes" in done.stderr and "WHITTLE_MPI=OFF" in done.stderr and not list(Path().iterdir())


@pytest.mark.parametrize(
    "env, status",
    [({"PMIX_RANK": "0"}, 1), ({"PMI_RANK": "0", "PMI_SIZE": "1"}, 0), ({"PMI_SIZE": "4", "WHITTLE_ALONE": "1"}, 0)],
)
def test_it_runs_only_where_it_is_known_to_be_alone(env, status):
    run([PROGRAM, "generate", "body", "out.ply", "-t", "1k"], env=env, status=status)
    assert Path("out.ply").exists() == (status == 0)
