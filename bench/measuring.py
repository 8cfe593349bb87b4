"""What benchmark topics share: inputs, timed runs and tables."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
WHITTLE = BUILD / "whittle"
DATA = Path(os.environ.get("WHITTLE_BENCH_DATA", BUILD / "bench-data"))
MPIRUN = "mpirun -q --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1".split()
LONG_RUN_SECONDS = 10  # a run this long is not repeated
CPU_RESOLUTION = 0.01  # of /usr/bin/time; a shorter run counts as this, so that ratios stay finite


@dataclass(frozen=True)
class Run:
    """A whole process, or all of a job's ranks."""

    seconds: float  # wall time, with the launcher's
    cpu_seconds: float  # user and system, without the launcher's
    peak_bytes: int  # the sum of the ranks' peak resident sizes
    stdout: str


@dataclass(frozen=True)
class Bench:
    """Handed to each topic's `run`, which starts in an empty folder for its outputs."""

    scale: float  # of every input's size, for a quick look
    repeats: int
    rows: str  # a regular expression, for topics that let rows be chosen
    pictures: Path  # the folder for plots
    scans: Path | None  # the user's own, for topics with TAKES_SCANS
    missed_goals: list[str] = field(default_factory=list)

    def size(self, triangles: float) -> int:
        return max(1000, int(triangles * self.scale))

    def measure(self, *words: object, ranks: int = 0) -> Run:
        """The run of median time. Zero ranks means no launcher."""
        runs = [measure_once(words, ranks)]
        while len(runs) < self.repeats and runs[0].seconds < LONG_RUN_SECONDS:
            runs.append(measure_once(words, ranks))
        return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]

    def whittle(self, *words: object, ranks: int = 2) -> Run:
        return self.measure(WHITTLE, *words, ranks=ranks)

    def call_seconds(self, *words: object) -> list[float]:
        """The medians of the wall and processor seconds that a program prints for one call."""
        runs: list[list[float]] = []
        while len(runs) < self.repeats and not (runs and runs[0][0] > LONG_RUN_SECONDS):
            runs.append([float(word) for word in measure_once(words, 0).stdout.split()])
        return [statistics.median(column) for column in zip(*runs)]

    def goal(self, name: str, value: float, least: float = -math.inf, most: float = math.inf) -> float:
        """Returns `value`. A miss is told after the tables, so that those can go into the manual as they are."""
        if not least <= value <= most:
            limit = f"at most {most:g}" if value > most else f"at least {least:g}"
            self.missed_goals.append(f"{name}: {value:.3g}, and the goal is {limit}")
        return value


def measure_once(words: Sequence[object], ranks: int) -> Run:
    with tempfile.NamedTemporaryFile("r") as usage:
        launcher = [*MPIRUN, "-n", str(ranks)] if ranks else []
        command = [*launcher, "/usr/bin/time", "-f", "%U %S %M", "-a", "-o", usage.name, *map(str, words)]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} gave {done.returncode}:\n{done.stderr or 'no message'}")
        user, system, kibibytes = map(sum, zip(*(map(float, line.split()) for line in usage)))
    return Run(seconds, max(user + system, CPU_RESOLUTION), int(kibibytes) * 1024, done.stdout)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """An input that is kept between runs, and brought into the page cache unless it is huge."""
    path = DATA / name
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        try:
            make(path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
    if path.stat().st_size < 4 << 30:
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass
    return path


def generated(kind: str, triangles: int, extension: str = ".ply") -> Path:
    """A mesh from `whittle generate`: a "body", a "terrain" or a "scan"."""
    words = (WHITTLE, "generate", kind)
    return cached(f"{kind}-{triangles}{extension}", lambda path: measure_once((*words, path, "-t", triangles), 0))


@cache
def build(target: str) -> None:
    done = subprocess.run(["cmake", "--build", BUILD, "--target", target], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"cannot build {target}:\n{done.stdout}{done.stderr}")


def program(name: str) -> Path:
    """Builds bench/programs/NAME.c or NAME.cpp; see cmake/bench.cmake."""
    build(f"bench_{name}")
    return BUILD / "bench" / name


def python_with_whittle() -> list[object]:
    build("whittle_python")
    return ["env", f"PYTHONPATH={BUILD / 'python'}", sys.executable, "-B"]


def python_program(name: str) -> list[object]:
    """The words that run bench/programs/NAME.py."""
    return [*python_with_whittle(), ROOT / f"bench/programs/{name}.py"]


def comparison(source: Path, result: str) -> Any:
    """What `whittle compare --json` prints."""
    return json.loads(measure_once((WHITTLE, "compare", source, result, "--json"), 0).stdout)


def mean_error(source: Path, result: str) -> float:
    """The two-sided mean distance, in model units."""
    return float(comparison(source, result)["mean"])


def triangles_in(ply: Path) -> int:
    with ply.open("rb") as file:
        return next(int(line.split()[2]) for line in file if line.startswith(b"element face"))


def short_count(count: float) -> str:
    for step, suffix in ((1e9, " G"), (1e6, " M"), (1e3, " k")):
        if count >= 0.9995 * step:
            return f"{count / step:.3g}{suffix}"
    return f"{count:.0f}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as it arrives. Floats get three significant digits, and NaN a dash."""

    def text(cell: object) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return "-" if math.isnan(cell) else f"{float(f'{cell:.3g}'):g}"

    def show(cells: Sequence[object]) -> None:
        print("|", " | ".join(map(text, cells)), "|", flush=True)

    print(f"\n### {title}\n")
    show(header)
    print("|" + "---|" * len(header))
    for row in rows:
        show(row)
