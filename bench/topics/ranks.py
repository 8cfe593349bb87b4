"""Work, balance and traffic on 1 to 64 ranks, and a projection from them to thousands."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from measuring import WHITTLE, Bench, generated, measure_once, short_count, table, triangles_in

TRIANGLES = 100e6
RANKS = (1, 2, 4, 8, 16, 32, 64)

# What the projection assumes, since one machine cannot measure it.
RANKS_PER_HOST = 32
BYTES_PER_SECOND = 100e9 / 8 / RANKS_PER_HOST  # they share a link of 100 Gbit/s, and nothing overlaps with computing
EXCHANGES, SECONDS_PER_MESSAGE = 60, 2e-6  # in each exchange of a run, every rank writes to every other
FULL_PLACEMENTS = 5  # in a huge run every round has the most nodes a rank, as only the first has here
GATHERED_PER_TRIANGLE = 1 / 8192  # bytes that every rank receives: the top of the cells' tree, and its weights


@dataclass(frozen=True)
class Measured:
    """Processor seconds leave out the waiting, so they hold where ranks outnumber cores."""

    triangles: int
    ranks: int
    cpu: float
    path: float  # the sum over the stages of the busiest rank's seconds
    serial: float
    exchanged: int

    def cells(self) -> list[object]:
        imbalance, traffic = self.path / (self.cpu / self.ranks), self.exchanged / self.triangles
        return [short_count(self.triangles), self.ranks, self.cpu, self.path, imbalance, self.serial, traffic]


def measure(source: Path, ranks: int) -> Measured:
    measure_once((WHITTLE, "simplify", source, "out.ply", "--ratio", "1%", "--report", "report.json"), ranks)
    report = json.loads(Path("report.json").read_text())
    cpu, path = (sum(stage[name] for stage in report["stages"]) for name in ("cpu_seconds", "most_cpu_seconds"))
    return Measured(triangles_in(source), ranks, cpu, path, report["serial_seconds"], report["exchanged_bytes"])


def project(one: Measured, smaller: Measured, most: Measured, size: float, ranks: int) -> list[object]:
    """Two sizes on the most ranks tell what a triangle costs, imbalance included, from what a rank costs anyway."""
    added = most.triangles - smaller.triangles
    each = max((most.path - smaller.path) / added * most.ranks, one.cpu / one.triangles)
    fixed = max(0, most.path - each * most.triangles / most.ranks)
    compute = fixed + each * size / ranks
    times = size / one.triangles
    serial = FULL_PLACEMENTS * most.serial * (1 + ranks / RANKS_PER_HOST / most.ranks)
    sent = (most.exchanged - smaller.exchanged) / added * size / ranks + GATHERED_PER_TRIANGLE * size
    network = sent / BYTES_PER_SECOND + EXCHANGES * ranks * SECONDS_PER_MESSAGE
    total = compute + serial + network
    return [short_count(size), ranks, compute, serial, network, total, f"{times * one.cpu / ranks / total:.0%}"]


def run(bench: Bench) -> None:
    os.environ["OMPI_MCA_mpi_yield_when_idle"] = "1"
    source = generated("body", bench.size(TRIANGLES))
    runs = [measure(source, ranks) for ranks in RANKS]
    smaller = measure(generated("body", bench.size(TRIANGLES / 4)), RANKS[-1])
    table(
        "Measured: simplifying to 1%, in processor seconds without waiting",
        ["Triangles", "Ranks", "All ranks", "Busiest rank", "Of the mean", "Serial", "Bytes exchanged a triangle"],
        (run.cells() for run in (*runs, smaller)),
    )
    table(
        "Projected, not measured: seconds, with the mesh in memory and the file system keeping up",
        ["Triangles", "Ranks", "Computing", "Serial", "Network", "Total", "Efficiency"],
        (project(runs[0], smaller, runs[-1], size, ranks) for size in (1e10, 1e11) for ranks in (64, 256, 1024, 4096)),
    )
