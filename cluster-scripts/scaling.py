#!/usr/bin/env python3
"""Runs one whittle command on more and more ranks, and plots its time, efficiency and memory.

Run it inside an allocation that holds the largest count:

  salloc --ntasks 256 scaling.py --ranks 16,64,256 -- simplify huge.ply small.ply --ratio 1%
"""

import argparse
import csv
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

Report = dict[str, Any]
COLUMNS = ["ranks", "seconds", "efficiency", "peak_bytes", "largest_rank_peak_bytes", "exchanged_bytes"]


def rank_counts(text: str) -> list[int]:
    counts = sorted({int(word) for word in text.split(",")})
    if counts[0] < 1:
        raise ValueError(text)
    return counts


def measure(words: list[str], ranks: int, repeats: int, folder: Path) -> Report:
    """The report of the fastest run."""
    path = folder / f"ranks_{ranks}.json"
    launcher = shlex.split(os.environ.get("WHITTLE_LAUNCHER", "mpirun"))
    program = [os.environ.get("WHITTLE", "whittle"), words[0], "--report", str(path), *words[1:]]
    reports: list[Report] = []
    for _ in range(repeats):
        if subprocess.run([*launcher, "-n", str(ranks), *program]).returncode:
            sys.exit(f"The run on {ranks} ranks failed.")
        reports.append(json.loads(path.read_text()))
    fastest = min(reports, key=lambda report: float(report["seconds"]))
    path.write_text(json.dumps(fastest, indent=2))
    return fastest


def plot(reports: list[Report], path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    times, efficiency, memory = figure.subplots(1, 3)
    ranks = [report["ranks"] for report in reports]
    times.plot(ranks, [report["seconds"] for report in reports], "ko-", label="whole run")
    times.plot(ranks, [report["seconds"] * report["efficiency"] for report in reports], "k:", label="ideal")
    stages = [{stage["name"]: stage["seconds"] for stage in report["stages"]} for report in reports]
    for name in stages[0]:
        times.plot(ranks, [seconds.get(name, 0) for seconds in stages], ".-", label=name)
    times.set(ylabel="seconds", yscale="log")
    efficiency.plot(ranks, [100 * report["efficiency"] for report in reports], "ko-", label=f"against {ranks[0]}")
    efficiency.set(ylabel="efficiency, %", ylim=(0, None))
    for key, label in (("peak_bytes", "all ranks"), ("largest_rank_peak_bytes", "largest rank")):
        memory.plot(ranks, [report[key] / 2**20 for report in reports], "o-", label=label)
    memory.set(ylabel="peak memory, MiB", ylim=(0, None))
    for axes in (times, efficiency, memory):
        axes.set_xscale("log", base=2)
        axes.set_xticks(ranks, map(str, ranks))
        axes.set_xlabel("ranks")
        axes.legend(fontsize="small")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=rank_counts, default=[1, 2, 4, 8], help="counts with commas (1,2,4,8)")
    parser.add_argument("--repeats", type=int, default=2, help="runs at each count; the fastest is kept (2)")
    parser.add_argument("--results", type=Path, default=Path("scaling"), help="the folder to write to (scaling)")
    parser.add_argument("words", nargs="+", metavar="WORD", help="after --, whittle's command and arguments")
    options = parser.parse_args()

    options.results.mkdir(parents=True, exist_ok=True)
    reports: list[Report] = []
    with (options.results / "scaling.csv").open("w", newline="", buffering=1) as file:
        table = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        table.writeheader()
        # Results are written after each count, so that a time limit loses only the last.
        for ranks in options.ranks:
            reports.append(measure(options.words, ranks, max(options.repeats, 1), options.results))
            first, last = reports[0], reports[-1]
            last["efficiency"] = first["seconds"] * first["ranks"] / (last["seconds"] * last["ranks"])
            table.writerow(last)
            plot(reports, options.results / "scaling.png")


if __name__ == "__main__":
    main()
