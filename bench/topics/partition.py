"""What METIS gains over the k-d tree alone, and the memory that planning takes on each rank."""

import json
from pathlib import Path

from measuring import WHITTLE, Bench, generated, mean_error, measure_once, program, short_count, table, triangles_in
from own_scans import scans_or_generated

TAKES_SCANS = True
CLUSTER, RANKS = 16384, 16
SMALL_CLUSTER = 512  # as many cells as a mesh of 32 times the size has


def clusters(source: Path, triangles: int, ranks: int, *prefix: str) -> list[int]:
    printed = measure_once((*prefix, program("clusters"), source, triangles, ranks), 0).stdout
    return [int(word) for word in printed.split()]


def compared(name: str, source: Path, method: str, *prefix: str) -> list[object]:
    count, locked, largest, *_ = clusters(source, CLUSTER, 1, *prefix)
    triangles = triangles_in(source)
    options = ("--ratio", "1%", "--jobs", RANKS, "--report", "report.json")
    measure_once((*prefix, WHITTLE, "simplify", source, "out.ply", *options), 0)
    traffic = json.loads(Path("report.json").read_text())["exchanged_bytes"] / triangles
    error = f"{mean_error(source, 'out.ply'):.4g}"
    return [name, method, count, locked, largest * count / triangles, error, traffic]


def planning(source: Path, ranks: int) -> list[object]:
    count, *_, mean, most = clusters(source, SMALL_CLUSTER, ranks)
    return [count, short_count(count * CLUSTER), ranks, mean / 1e6, most / 1e6]


def run(bench: Bench) -> None:
    methods = (("METIS",), ("k-d tree", "env", f"LD_PRELOAD={program('kd_order')}"))
    sources = scans_or_generated(bench, 4e6, "body", "scan")
    table(
        f"The first round's clusters, and simplifying to 1% on {RANKS} threads",
        ["Mesh", "Grouped by", "Clusters", "Locked vertices", "Largest, of the mean", "Mean error", "Bytes a triangle"],
        (compared(name, source, *method) for name, source in sources.items() for method in methods),
    )
    if bench.scans:
        return
    table(
        "Scratch memory for planning",
        ["Clusters", "As for triangles", "Ranks", "Mean rank, MB", "Largest rank, MB"],
        (planning(generated("body", bench.size(size)), ranks) for size, ranks in ((25e6, 16), (100e6, 64))),
    )
