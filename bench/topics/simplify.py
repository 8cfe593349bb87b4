"""The main job beside meshoptimizer: time, memory and error, file to file."""

import re
from collections.abc import Iterator
from pathlib import Path

from measuring import Bench, generated, mean_error, program, short_count, table, triangles_in
from own_scans import own_scans

TAKES_SCANS = True
JOBS = [
    ("body", 17e6, 0.01),
    ("terrain", 4e6, 0.01),
    ("body", 4e6, 0.1),
    ("body", 4e6, 0.5),
    ("body", 7e4, 0.02),
    ("scan", 4e6, 0.01),
    ("scan", 1e6, 0.1),
]


def jobs(bench: Bench) -> Iterator[tuple[str, Path, float]]:
    for name, source in own_scans(bench.scans).items() if bench.scans else ():
        if re.search(bench.rows, job := f"{name}, {short_count(triangles_in(source))} to 1%"):
            yield job, source, 0.01
    for kind, triangles, ratio in () if bench.scans else JOBS:
        if re.search(bench.rows, job := f"{kind}, {short_count(bench.size(triangles))} to {ratio:.0%}"):
            yield job, generated(kind, bench.size(triangles)), ratio


def rows(bench: Bench) -> Iterator[list[object]]:
    for job, source, ratio in jobs(bench):
        count = triangles_in(source)
        target = int(count * ratio)
        peer = bench.measure(program("meshoptimizer"), source, "peer.ply", target)
        yield [job, "meshoptimizer", peer.seconds, 1.0, peer.peak_bytes / count, 1.0]
        words = ("simplify", source, "out.ply", "--triangles", target)
        runs = {
            "whittle --jobs 1": bench.whittle(*words, "--jobs", 1, ranks=0),
            "whittle": bench.whittle(*words, ranks=0),
            "mpirun -n 2 whittle": bench.whittle(*words, ranks=2),
        }
        error = mean_error(source, "out.ply") / mean_error(source, "peer.ply")
        for name, ours in runs.items():
            yield ["", name, ours.seconds, peer.seconds / ours.seconds, ours.peak_bytes / count, error]


def run(bench: Bench) -> None:
    header = ["Job", "Program", "Seconds", "Speed", "Bytes a triangle", "Mean error"]
    table("Simplifying (speed and error are relative to meshoptimizer's)", header, rows(bench))
