"""Cluster hierarchies: building one, its size and accuracy, and choosing a camera's cut."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from measuring import WHITTLE, Bench, generated, mean_error, measure_once, program, short_count, table, triangles_in
from own_scans import own_scans

TAKES_SCANS = True
JOBS = [("body", 7e4), ("body", 4e6), ("terrain", 4e6), ("scan", 2e6), ("body", 17e6)]
HUGE = 100e6
# Debian's meshoptimizer has no hierarchy builder. That of version 1.2 took this many times its `simplify`.
BUILDER_PER_SIMPLIFY = 2.25


def answer(*words: object) -> dict[str, float]:
    return dict(json.loads(measure_once((WHITTLE, *words, "--json"), 0).stdout))


def jobs(bench: Bench) -> Iterator[tuple[str, Path]]:
    for name, source in own_scans(bench.scans).items() if bench.scans else ():
        if re.search(bench.rows, job := f"{name}, {short_count(triangles_in(source))}"):
            yield job, source
    for kind, triangles in () if bench.scans else JOBS:
        if re.search(bench.rows, job := f"{kind}, {short_count(bench.size(triangles))}"):
            yield job, generated(kind, bench.size(triangles))


def build_rows(bench: Bench) -> Iterator[list[object]]:
    for job, source in jobs(bench):
        count = triangles_in(source)
        target = max(count // 100, 128)
        peer = bench.measure(program("meshoptimizer"), source, "peer.ply", target)
        ours = bench.whittle("hierarchy", source, "lod.h5")
        about = answer("info", "lod.h5")
        cut = bench.whittle("cut", "lod.h5", "cut.ply", "--triangles", target, "--report", "cut.json", ranks=0)
        measured = answer("compare", source, "cut.ply")
        yield [
            job,
            ours.seconds,
            peer.seconds,
            BUILDER_PER_SIMPLIFY * peer.seconds / ours.seconds,
            ours.cpu_seconds / count * 1e9,
            Path("lod.h5").stat().st_size / count,
            f"{about['stored_triangles'] / about['clusters']:.1f}",
            cut.seconds,
            measured["mean"] / mean_error(source, "peer.ply"),
            measured["max"] / json.loads(Path("cut.json").read_text())["error"],
        ]


def selection_rows(bench: Bench) -> Iterator[list[object]]:
    job = f"body, {short_count(bench.size(HUGE))}"
    if not re.search(bench.rows, job):
        return
    built = bench.whittle("hierarchy", generated("body", bench.size(HUGE)), "huge.h5", "--memory", "2G")
    times = json.loads(measure_once((program("select"), "huge.h5"), 0).stdout)
    tree, flat = 1e3 * times["tree_seconds"], 1e3 * times["flat_seconds"]
    counts = [short_count(times[name]) for name in ("clusters", "triangles")]
    yield [job, built.seconds, built.peak_bytes / 2**30, *counts, tree, flat, flat / tree]


def run(bench: Bench) -> None:
    header = ["Mesh", "Seconds", "meshoptimizer's `simplify` to 1%", "Speed over its builder (projected)"]
    header += ["CPU ns a triangle", "Bytes a triangle"]
    header += ["Triangles a cluster", "1% cut: seconds", "Mean error over meshoptimizer's", "Measured over stated"]
    table("Building a hierarchy on two ranks", header, build_rows(bench))
    if bench.scans:
        return
    header = ["Mesh", "Build: seconds", "Build: GiB", "Clusters", "Triangles chosen", "Tree: ms", "Every cluster: ms"]
    table("A camera's cut (the mean of 16 cameras, 1080p, one pixel)", [*header, "Speed"], selection_rows(bench))
