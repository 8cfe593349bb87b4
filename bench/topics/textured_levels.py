"""Hierarchies of textured scans against their targets; the row "huge" takes ten minutes and 30 GB of disk."""

import json
import re
import sys
from pathlib import Path

from measuring import WHITTLE, Bench, Run, measure_once, short_count, table
from scans import GIB, HUGE_BUDGET, HUGE_TEXELS, HUGE_TRIANGLES, LEAST_BUDGET
from scans import decoding_seconds, hierarchy_path, textured_scan

JOBS = [(1e6, 40e6), (10e6, 200e6)]
LEAST_SPEED = 0.3  # millions of triangles a second, beyond decoding
TOP_LEVELS = 4
COLUMNS = ["Triangles", "Texels in", "Texels out", "Levels", "Triangles a cluster", "File MB"]
COLUMNS += [f"Top {TOP_LEVELS} levels, KB", "Seconds", "CPU seconds", "Peak GiB", "Scratch GiB"]


def build(bench: Bench, triangles: int, texels: int, *more: object) -> tuple[Run, list[object]]:
    source = textured_scan(triangles, texels)
    run = bench.whittle("hierarchy", source, "lod.h5", "--jobs", 2, "--report", "report.json", *more, ranks=0)
    report = json.loads(Path("report.json").read_text())
    if report["textures"] != "baked":
        sys.exit(f"{source} was not baked")
    levels = json.loads(measure_once((WHITTLE, "info", "lod.h5", "--json"), 0).stdout)["by_level"]
    cells: list[object] = [*map(short_count, (report["input_triangles"], texels, report["baked_texels"])), len(levels)]
    cells += [report["stored_triangles"] / report["clusters"], report["bytes"] / 1e6]
    cells += [sum(level["bytes"] for level in levels[-TOP_LEVELS:]) / 1e3, run.seconds, run.cpu_seconds]
    return run, [*cells, run.peak_bytes / GIB, report["scratch_bytes"] / GIB]


def speed(bench: Bench) -> None:
    rows = []
    for triangles, texels in ([bench.size(count) for count in job] for job in JOBS):
        run, cells = build(bench, triangles, texels)
        beyond = run.seconds - decoding_seconds(bench, textured_scan(triangles, texels))
        rows.append([*cells, bench.goal("a textured hierarchy's speed", triangles / beyond / 1e6, least=LEAST_SPEED)])
    table("A textured hierarchy on two threads", [*COLUMNS, "M triangles a second beyond decoding"], rows)


def huge(bench: Bench) -> None:
    budget = max(LEAST_BUDGET, int(HUGE_BUDGET * bench.scale))
    sizes = bench.size(HUGE_TRIANGLES), bench.size(HUGE_TEXELS)
    run, cells = build(bench, *sizes, "--memory", budget, "--scratch", ".")
    table(f"A textured hierarchy on two threads in {budget / GIB:.3g} GiB", COLUMNS, [cells])
    if run.peak_bytes > budget:
        sys.exit(f"it took {run.peak_bytes} bytes under a budget of {budget}")
    Path("lod.h5").replace(hierarchy_path(sizes[0]))  # the viewer's benchmark streams the same file


def run(bench: Bench) -> None:
    """The rows are "speed" and "huge"."""
    for row in (speed, huge):
        if re.search(bench.rows, row.__name__):
            row(bench)
