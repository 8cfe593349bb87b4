"""Work, balance and traffic on 1 to 64 ranks, and a projection from them to thousands."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

from measuring import WHITTLE, Bench, generated, measure_once, short_count, table, triangles_in

TRIANGLES = 100e6
RANKS = (1, 2, 4, 8, 16, 32, 64)

# What the projection assumes, since one machine cannot measure it.
BYTES_PER_SECOND = 100e9 / 8 / 32  # for a rank: 32 share a link of 100 Gbit/s, and nothing overlaps with computing
EXCHANGES, SECONDS_PER_MESSAGE = 60, 2e-6  # in each exchange of a run, every rank writes to every other
GATHERED_PER_TRIANGLE = 1 / 128  # bytes that every rank receives: the partition, and the order of the pieces


@dataclass(frozen=True)
class Measured:
    """Processor seconds leave out the waiting, so they hold where ranks outnumber cores."""

    ranks: int
    cpu: float
    path: float  # the sum over the stages of the busiest rank's seconds
    serial: float
    exchanged: int

    @property
    def shared(self) -> float:
        """The processor time that is not repeated on every rank."""
        return self.cpu - self.ranks * self.serial

    @property
    def imbalance(self) -> float:
        return self.path / (self.cpu / self.ranks)


def measure(source: Path, ranks: int) -> Measured:
    measure_once((WHITTLE, "simplify", source, "out.ply", "--ratio", "1%", "--report", "report.json"), ranks)
    report = json.loads(Path("report.json").read_text())
    cpu, path = (sum(stage[name] for stage in report["stages"]) for name in ("cpu_seconds", "most_cpu_seconds"))
    return Measured(ranks, cpu, path, report["serial_seconds"], report["exchanged_bytes"])


def project(one: Measured, most: Measured, measured_size: int, size: float, ranks: int) -> list[object]:
    """Extra work and imbalance are taken from the most ranks, whose shares were smaller than any projected here."""
    times = size / measured_size
    compute = times * max(one.shared, most.shared) / ranks * most.imbalance
    serial = times * one.serial * math.log(size) / math.log(measured_size)
    sent = times * most.exchanged / (1 - 1 / most.ranks) / ranks + GATHERED_PER_TRIANGLE * size
    network = sent / BYTES_PER_SECOND + EXCHANGES * ranks * SECONDS_PER_MESSAGE
    total = compute + serial + network
    return [short_count(size), ranks, compute, serial, network, total, f"{times * one.cpu / ranks / total:.0%}"]


def run(bench: Bench) -> None:
    os.environ["OMPI_MCA_mpi_yield_when_idle"] = "1"
    source = generated("body", bench.size(TRIANGLES))
    size = triangles_in(source)
    runs = [measure(source, ranks) for ranks in RANKS]
    table(
        f"Measured: {short_count(size)} triangles to 1%, in processor seconds without waiting",
        ["Ranks", "All ranks", "Busiest rank", "Of the mean", "Serial", "Bytes exchanged a triangle"],
        ([run.ranks, run.cpu, run.path, run.imbalance, run.serial, run.exchanged / size] for run in runs),
    )
    table(
        "Projected, not measured: seconds, with the mesh in memory and the file system keeping up",
        ["Triangles", "Ranks", "Computing", "Serial", "Network", "Total", "Efficiency"],
        (project(runs[0], runs[-1], size, large, ranks) for large in (1e10, 1e11) for ranks in (64, 256, 1024, 4096)),
    )
