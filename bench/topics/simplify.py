"""The main job beside meshoptimizer: time, memory and error, file to file."""

import re
from collections.abc import Iterator

from measuring import Bench, generated, mean_error, program, short_count, table, triangles_in

JOBS = [
    ("body", 17e6, 0.01),
    ("terrain", 4e6, 0.01),
    ("body", 4e6, 0.1),
    ("body", 4e6, 0.5),
    ("body", 7e4, 0.02),
    ("scan", 4e6, 0.01),
]


def rows(bench: Bench) -> Iterator[list[object]]:
    for kind, triangles, ratio in JOBS:
        job = f"{kind}, {short_count(bench.size(triangles))} to {ratio:.0%}"
        if not re.search(bench.rows, job):
            continue
        source = generated(kind, bench.size(triangles))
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
