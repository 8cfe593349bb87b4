"""From a million to a billion triangles in bounded memory, with a plot; takes minutes and tens of gigabytes."""

import json
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from measuring import WHITTLE, Bench, Run, measure_once, short_count, table

SIZES = (1e6, 4e6, 17e6, 100e6, 1e9)
REFERENCE = 17e6  # the largest size should keep 0.9 of this one's rate, unless the disk is slower
HIERARCHY = 250e6
SIMPLIFY_BUDGET, HIERARCHY_BUDGET = 8 << 30, 4 << 30
LEAST_BUDGET = 256 << 20  # for scaled runs
DISK_PER_TRIANGLE = 19 + 36  # the input, and the scratch of compare
GIB = 1 << 30


@dataclass(frozen=True)
class Job:
    run: Run
    report: dict[str, Any]
    triangles: int

    @property
    def rate(self) -> float:
        return self.triangles / self.run.seconds

    def cells(self) -> list[object]:
        memory, scratch = self.run.peak_bytes / GIB, self.report["scratch_bytes"] / GIB
        times = [self.run.seconds, self.run.cpu_seconds, self.rate / 1e6]
        return [short_count(self.triangles), *times, memory, scratch, self.report["spilled_bytes"] / GIB]


COLUMNS = ["Triangles", "Seconds", "CPU seconds", "M triangles/s", "Peak GiB", "Scratch GiB", "Spilled GiB"]


def generate(triangles: int) -> int:
    measure_once((WHITTLE, "generate", "body", "in.ply", "-t", triangles, "--report", "report.json"), 2)
    return int(json.loads(Path("report.json").read_text())["output_triangles"])


def forget(path: str) -> None:
    """Drops a file from the page cache."""
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def seconds_to_read(path: str) -> float:
    forget(path)
    return measure_once(("dd", f"if={path}", "of=/dev/null", "bs=1M", "status=none"), 0).seconds


def within(bench: Bench, budget: int, triangles: int, *words: object) -> Job:
    memory = max(LEAST_BUDGET, int(budget * bench.scale))
    run = bench.whittle(*words, "--memory", memory, "--scratch", ".", "--report", "report.json")
    if run.peak_bytes > memory:
        sys.exit(f"{words[0]} took {run.peak_bytes} bytes under a budget of {memory}")
    return Job(run, json.loads(Path("report.json").read_text()), triangles)


def plot(jobs: list[Job], budget: float, path: Path) -> None:
    figure, (time, memory) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    sizes = [job.triangles for job in jobs]
    time.loglog(sizes, [job.run.seconds for job in jobs], "o-")
    time.set(ylabel="seconds", title="Time to 1%, two ranks")
    memory.loglog(sizes, [job.run.peak_bytes / GIB for job in jobs], "o-", label="peak")
    memory.axhline(budget / GIB, color="grey", linestyle="--", label="--memory")
    memory.set(ylabel="GiB", title="Resident memory, both ranks")
    memory.legend(loc="lower right")
    for axes in (time, memory):
        axes.set_xticks(sizes, [short_count(size) for size in sizes])
        axes.set_xlabel("triangles")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def check_result(bench: Bench, largest: Job, reference: Job) -> None:
    figures = json.loads(measure_once((WHITTLE, "info", "out.ply", "--json"), 2).stdout)
    short = largest.report["target_triangles"] - figures["triangles"]
    damage = ("open_edges", "nonmanifold_edges", "misoriented_edges", "degenerate_faces", "duplicate_faces")
    rows: list[list[object]] = [
        [f"Rate, of the {short_count(reference.triangles)} run's", largest.rate / reference.rate],
        ["Rate, of the disk's", seconds_to_read("in.ply") / largest.run.seconds],
        ["Triangles short of the target", short],
        *([name.replace("_", " ").capitalize(), figures[name]] for name in ("components", "euler", *damage)),
    ]
    table(f"The result from {short_count(largest.triangles)}", ["Figure", "Value"], rows)
    if not 0 <= short <= 2 or figures["components"] != 1 or any(figures[name] for name in damage):
        sys.exit("the result is off its target, or damaged")
    if re.search(bench.rows, "compare"):
        compared = within(bench, SIMPLIFY_BUDGET, largest.triangles, "compare", "in.ply", "out.ply", "--json")
        errors = [1e6 * json.loads(compared.run.stdout)[name] / figures["diagonal"] for name in ("mean", "rms", "max")]
        header = [*COLUMNS, "Mean", "RMS", "Max"]
        table("Comparing them (errors in millionths of the diagonal)", header, [[*compared.cells(), *errors]])


def simplify_all(bench: Bench) -> None:
    jobs = []
    for size in SIZES:
        count = generate(bench.size(size))
        if size == SIZES[-1]:  # it would not all be cached on a machine that needs the budget
            forget("in.ply")
        jobs.append(within(bench, SIMPLIFY_BUDGET, count, "simplify", "in.ply", "out.ply", "--ratio", "1%"))
    budget = max(LEAST_BUDGET, SIMPLIFY_BUDGET * bench.scale)
    table(f"Simplifying to 1% on two ranks in {budget / GIB:.3g} GiB", COLUMNS, (job.cells() for job in jobs))
    plot(jobs, budget, bench.pictures / "growth.png")
    check_result(bench, jobs[-1], jobs[SIZES.index(REFERENCE)])


def run(bench: Bench) -> None:
    """The rows are "simplify", "compare" (which needs the first) and "hierarchy"."""
    largest = SIZES[-1] if re.search(bench.rows, "simplify") else HIERARCHY
    needed, free = DISK_PER_TRIANGLE * bench.size(largest), shutil.disk_usage(".").free
    if free < needed:
        sys.exit(f"this needs {needed / 1e9:.0f} GB of disk, and {free / 1e9:.0f} are free: try --scale")
    if re.search(bench.rows, "simplify"):
        simplify_all(bench)
    if re.search(bench.rows, "hierarchy"):
        built = within(bench, HIERARCHY_BUDGET, generate(bench.size(HIERARCHY)), "hierarchy", "in.ply", "out.h5")
        size = Path("out.h5").stat().st_size / built.triangles
        table("Building a hierarchy on two ranks", [*COLUMNS, "File bytes a triangle"], [[*built.cells(), size]])
