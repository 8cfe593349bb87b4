"""Baking generated scans; the row "huge" takes ten minutes and 25 GB of disk."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import Bench, Run, short_count, table
from scans import GIB, HUGE_BUDGET, HUGE_TEXELS, HUGE_TRIANGLES, LEAST_BUDGET, decoding_seconds, generate, textured_scan

TRIANGLES, INPUT_TEXELS, TEXELS = 1e6, 40e6, 4e6
MOST_SECONDS, MOST_GROWTH = 3, 12
COLUMNS = ["Triangles", "Texels in", "Texels out", "Seconds", "CPU seconds", "Peak GiB", "Scratch GiB"]


@dataclass(frozen=True)
class Job:
    run: Run
    report: dict[str, Any]
    input_texels: int

    def cells(self) -> list[object]:
        counts = self.report["input_triangles"], self.input_texels, self.report["baked_texels"]
        sizes = self.run.peak_bytes / GIB, self.report["scratch_bytes"] / GIB
        return [*map(short_count, counts), self.run.seconds, self.run.cpu_seconds, *sizes]


def bake(bench: Bench, source: Path, input_texels: int, texels: int, *more: object) -> Job:
    words = ("--ratio", "1%", "--texels", texels, "--jobs", 2, "--report", "report.json")
    run = bench.whittle("simplify", source, "out.glb", *words, *more, ranks=0)
    report = json.loads(Path("report.json").read_text())
    if report["textures"] != "baked":
        sys.exit(f"{source} was not baked")
    return Job(run, report, input_texels)


def growth(bench: Bench) -> None:
    sizes = [[bench.size(times * count) for count in (TRIANGLES, INPUT_TEXELS, TEXELS)] for times in (1, 10)]
    sources = [textured_scan(triangles, texels) for triangles, texels, _ in sizes]
    small, large = (bake(bench, source, *size[1:]) for source, size in zip(sources, sizes))
    table("Baking at 1% on two threads", COLUMNS, [small.cells(), large.cells()])
    beyond = small.run.seconds - decoding_seconds(bench, sources[0])
    figures = [
        ("Seconds beyond decoding, for the smaller", beyond, MOST_SECONDS),
        ("Ten times the input, in times the time", large.run.seconds / small.run.seconds, MOST_GROWTH),
        ("The same in CPU time", large.run.cpu_seconds / small.run.cpu_seconds, MOST_GROWTH),
    ]
    rows = ([name, bench.goal(name, value, most=most)] for name, value, most in figures)
    table("Decoding and growth", ["Figure", "Measured"], rows)


def huge(bench: Bench) -> None:
    texels, budget = bench.size(HUGE_TEXELS), max(LEAST_BUDGET, int(HUGE_BUDGET * bench.scale))
    generate(Path("in.ply"), bench.size(HUGE_TRIANGLES), texels)
    job = bake(bench, Path("in.ply"), texels, texels, "--memory", budget, "--scratch", ".")
    table(f"Baking at 1% on two threads in {budget / GIB:.3g} GiB", COLUMNS, [job.cells()])
    if job.run.peak_bytes > budget:
        sys.exit(f"it took {job.run.peak_bytes} bytes under a budget of {budget}")


def run(bench: Bench) -> None:
    """The rows are "growth" and "huge"."""
    for row in (growth, huge):
        if re.search(bench.rows, row.__name__):
            row(bench)
