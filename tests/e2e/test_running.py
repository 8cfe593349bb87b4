"""Starting ranks, showing progress, and being interrupted."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import IS_OPEN_MPI_5, WHITTLE, launcher, refusal, run, whittle, with_mishap

LONG_JOB = ("generate", "body", "out.ply", "--triangles", "60M")
SCHEDULED = any(name.startswith(("SLURM_", "PBS_")) for name in os.environ)
pytestmark = pytest.mark.skipif(SCHEDULED, reason="a scheduler sets the number of threads")


def ranks_used(triangles, *options, prefix=(), **how):
    words = ("generate", "body", "out.ply", "-t", triangles, "--report", "report.json", *options)
    run([*prefix, WHITTLE, *words], **how)
    return json.loads(Path("report.json").read_text())["ranks"]


def test_jobs_changes_no_byte():
    assert ranks_used("100k", "--jobs", 1) == 1
    alone = Path("out.ply").read_bytes()
    assert ranks_used("100k", "--jobs", 3, env={"PATH": ""}) == 3
    assert Path("out.ply").read_bytes() == alone


def test_a_large_job_uses_the_cores_that_it_is_allowed():
    cores = sorted(os.sched_getaffinity(0))[:2]
    assert ranks_used("20k") == 1
    assert ranks_used("1M", prefix=("taskset", "-c", ",".join(map(str, cores)))) == len(cores)
    assert ranks_used("1M", prefix=("taskset", "-c", cores[-1])) == 1
    assert ranks_used("1M", "--memory", "100M") == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")
def test_a_cgroup_quota_limits_the_ranks():
    script = """mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir cpu
        echo 100000 100000 > cpu.max; echo 100000 | tee cpu/cpu.cfs_quota_us > cpu/cpu.cfs_period_us
        cd "$OLDPWD"; exec "$@" """
    assert ranks_used("1M", prefix=("unshare", "--mount", "sh", "-ec", script, "sh")) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root")
def test_threads_need_no_network():
    assert ranks_used("1k", "--jobs", 2, prefix=("unshare", "--net")) == 2


def test_a_launcher_alone_sets_the_ranks():
    assert ranks_used("1k", "--jobs", 3, prefix=launcher(1)) == 1


def test_a_scheduler_limits_the_threads_to_its_grant():
    cores = min(2, len(os.sched_getaffinity(0)))
    assert ranks_used("1M", env={"SLURM_JOB_ID": "1"}) == 1
    assert ranks_used("1M", env={"SLURM_JOB_ID": "1", "SLURM_CPUS_PER_TASK": "2"}) == cores
    assert ranks_used("1M", "--jobs", 3, env={"SLURM_JOB_ID": "1"}) == 3


@pytest.mark.parametrize("count, cure", [("SLURM_STEP_NUM_TASKS", "--mpi=pmix"), ("PMI_SIZE", "mpiexec")])
def test_processes_that_mpi_does_not_join_are_refused(count, cure):
    message = refusal("generate", "body", "out.ply", "-t", "1k", env={count: "4"})
    assert "4 processes" in message and cure in message
    assert ranks_used("1k", env={count: "1"}) == 1
    assert ranks_used("1k", "--jobs", 2, env={count: "4", "PMI_RANK": "1", "WHITTLE_ALONE": "1"}) == 2


def test_a_launcher_within_a_slurm_step_is_not_refused():
    assert ranks_used("1k", prefix=launcher(1), env={"SLURM_STEP_NUM_TASKS": "4"}) == 1


@pytest.mark.parametrize("ranks, jobs, status", [(2, 1, 1), (0, 3, -signal.SIGTERM)])
def test_sigterm_during_metis_cancels(ranks, jobs, status):
    whittle("generate", "body", "in.ply", "-t", "200k")
    words = [WHITTLE, "simplify", "in.ply", "out.ply", "-r", "1%", "--jobs", jobs]
    assert "whittle: cancelled" in run([*launcher(ranks), *with_mishap("terminate"), *words], status=status).stderr


def test_the_peak_memory_is_not_the_parents():
    ballast = b"x" * (400 << 20)
    ranks_used("1k")
    assert 1 << 20 < json.loads(Path("report.json").read_text())["peak_bytes"] < len(ballast) / 2


def test_threads_give_one_message_and_status():
    assert "no such.ply" in refusal("convert", "no such.ply", "out.ply", "--jobs", 2)
    assert "100G" in refusal("generate", "body", "out.ply", "-t", "101G", "--jobs", 2, status=2)


def test_a_closed_pipe_ends_threads_quietly():
    whittle("generate", "body", "in.ply", "-t", "1k")
    done = run(["sh", "-c", '{ sleep 0.1; "$0" info in.ply --jobs 2 --quiet; } | true', WHITTLE])
    assert done.stderr == ""


@contextlib.contextmanager
def started(words, errors):
    process = subprocess.Popen(
        list(map(str, words)), stdin=subprocess.DEVNULL, stderr=errors, env={**os.environ, "TERM": "xterm"}
    )
    os.close(errors)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(30)


def read_until(descriptor, pattern):
    text = ""
    while not re.search(pattern, text):
        assert select.select([descriptor], [], [], 30)[0], text
        more = os.read(descriptor, 4096)
        assert more, text
        text += more.decode()
    return text


BAR = r"\rgenerate +\[#*-+\] +\d+%, [^\r]* s left"


@pytest.mark.skipif(IS_OPEN_MPI_5, reason="its launcher passes on only whole lines")
def test_a_terminal_gets_a_bar_through_mpirun():
    screen, terminal = pty.openpty()
    with started([*launcher(2), WHITTLE, *LONG_JOB], terminal):
        assert "\n" not in read_until(screen, BAR)


@pytest.mark.parametrize("jobs, stop", [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM)])
def test_an_interrupt_keeps_the_older_output(jobs, stop):
    Path("out.ply").write_text("older")
    screen, terminal = pty.openpty()
    with started(["env", "--default-signal", WHITTLE, *LONG_JOB, "--jobs", jobs], terminal) as process:
        read_until(screen, BAR)
        process.send_signal(stop)
        read_until(screen, "whittle: cancelled")
        assert process.wait(30) == -stop
    assert [path.read_text() for path in Path().iterdir()] == ["older"]


def test_a_log_gets_plain_lines():
    log, errors = os.pipe()
    with started([WHITTLE, *LONG_JOB, "--jobs", 1], errors) as process:
        while "wchar: 0\n" in Path(f"/proc/{process.pid}/io").read_text():
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)  # so that the job is slow enough to log, on any machine
        time.sleep(2.1)
        process.send_signal(signal.SIGCONT)
        assert re.fullmatch(r"whittle: generate, \d+% after \d+ s(, .* left)?\n", read_until(log, "\n"))
