"""Running the built program, with or without mpirun."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WHITTLE = Path(os.environ.get("WHITTLE", ROOT / "build/whittle")).resolve()
BUILD = WHITTLE.parent
SANITIZED = WHITTLE.exists() and bool(re.search(rb"__[at]san_init", WHITTLE.read_bytes()))
HAS_VIEWER = (BUILD / "viewer/index.html").exists()
COMMANDS = re.findall(r"^COMMAND\((\w+)\)", (ROOT / "app/commands.inc").read_text(), re.MULTILINE)
# The plain build runs its ranks under mpirun. The sanitizers see more of threads, so both kinds get every test.
RANKS_ARE_THREADS = bool(os.environ.get("WHITTLE_TEST_THREADS"))
MPIRUN = [os.environ.get("WHITTLE_MPIEXEC", "mpirun")]
HAS_MPI = bool(MPIRUN[0])
MPI_VERSION = subprocess.run([*MPIRUN, "--version"], capture_output=True, text=True).stdout if HAS_MPI else ""
IS_MPICH, IS_OPEN_MPI_5 = "HYDRA" in MPI_VERSION, ") 5." in MPI_VERSION
BANNER = re.compile(r"^-+\nprterun detected .*?^-+\n", re.MULTILINE | re.DOTALL)  # Open MPI 5 has no quiet mode
MPIRUN += (
    "-genv MPIR_CVAR_ENABLE_HEAVY_YIELD 1"
    if IS_MPICH
    else "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
    "--mca orte_execute_quiet 1 "
    "--mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0"
).split()


def launcher(ranks):
    """Zero ranks means no launcher."""
    if ranks and not HAS_MPI:
        pytest.skip("this build has no MPI", allow_module_level=True)
    return [*MPIRUN, "-n", str(ranks)] if ranks else []


def run(words, status=0, env=None, timeout=120, **options):
    """Runs a command and checks its exit status, unless that is None. `env` adds to the environment."""
    words = [str(word) for word in words]
    with subprocess.Popen(
        words,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
        **options,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)  # mpirun then ends its ranks
            try:
                process.wait(5)
            finally:
                process.kill()
            raise
    told = f"{' '.join(words)} gave {process.returncode}:\n{stdout[-4000:]}\n{stderr[-8000:]}"
    assert status is None or process.returncode == status, told
    assert "Sanitizer" not in stderr and "runtime error:" not in stderr, told
    return subprocess.CompletedProcess(words, process.returncode, stdout, BANNER.sub("", stderr))


def whittle(*words, ranks=0, **options):
    """Runs the program; see `run`. The result has `stdout`, `stderr` and `returncode`."""
    if ranks and RANKS_ARE_THREADS:
        return run([WHITTLE, *words[:1], "--jobs", ranks, *words[1:]], **options)
    return run([*launcher(ranks), WHITTLE, *words], **options)


def with_mishap(name, path=""):
    """Goes before the program; see tests/mpi/mishaps.c."""
    return ["env", f"LD_PRELOAD={BUILD}/tests/libmishaps.so", f"MISHAP={name}", f"MISHAP_FILE={path}"]


def refusal(*words, status=1, **options):
    """Runs a command that must fail with one message and leave no file behind. Returns the message."""
    before = set(Path().rglob("*"))
    lines = whittle(*words, status=status, **options).stderr.splitlines()
    messages = [line for line in lines if line.startswith("whittle") and "warning:" not in line]
    assert len(messages) == 1, lines
    assert set(Path().rglob("*")) == before
    return messages[0]
