"""Speed and error beside two meshoptimizers and CGAL. CGAL takes minutes; --rows meshoptimizer leaves it out.

--rows is matched against a mesh, a share and a peer, such as "scan 1% CGAL"."""

import math
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from measuring import ROOT, Bench, comparison, measure_once, program, short_count, table, triangles_in
from own_scans import scans_or_generated

TAKES_SCANS = True
RATIOS = (0.5, 0.1, 0.01)
CORES = len(os.sched_getaffinity(0))
OURS, OURS_ALONE = f"whittle on {CORES} cores", "whittle on one"
FASTEST, CURRENT, CLOSEST = "Debian's meshoptimizer", "meshoptimizer's `simplifyWithUpdate`", "CGAL"
PEERS = (FASTEST, CURRENT, CLOSEST)
COLORS = {OURS: "#0b6e4f", OURS_ALONE: "#5fb49c", FASTEST: "#d1791a", CLOSEST: "#4a5fc1"}
MOST_EXCESS = 1.05  # of the target; the error of a larger result is not comparable
PATIENCE = 5000  # triangles a second, a tenth of CGAL's usual rate; a slower peer is stopped
NPM_FOLDER = ROOT / "bench/meshoptimizer"


@dataclass(frozen=True)
class Result:
    """NaN where the program was left out or refused the mesh, and as the error where it missed the target."""

    seconds: float = math.nan
    error: float = math.nan  # the two-sided mean distance, in millionths of the diagonal


@dataclass(frozen=True)
class Job:
    mesh: str
    triangles: int
    ratio: float
    results: dict[str, Result]

    def ratios(self) -> list[float]:
        speeds = [self.results[FASTEST].seconds / self.results[name].seconds for name in (OURS, OURS_ALONE)]
        errors = (self.results[peer].error for peer in PEERS)
        return [*speeds, *(self.results[OURS].error / error if error else math.nan for error in errors)]


def error_of_output(source: Path, target: int) -> float:
    if not 0 < triangles_in(Path("out.ply")) <= MOST_EXCESS * target:
        return math.nan
    seen = comparison(source, "out.ply")
    return float(1e6 * seen["mean"] / seen["a"]["diagonal"])


def current_meshoptimizer() -> list[object]:
    if not (NPM_FOLDER / "node_modules").exists():
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"], cwd=NPM_FOLDER,
                       check=True)
    return ["node", NPM_FOLDER / "simplify.js"]


def peer_result(bench: Bench, peer: str, source: Path, target: int) -> Result:
    words = (source, "out.ply", target)
    if peer == FASTEST:
        return Result(bench.measure(program("meshoptimizer"), *words).seconds, error_of_output(source, target))
    driver = current_meshoptimizer() if peer == CURRENT else [program("cgal")]
    try:
        run = measure_once(("timeout", "-v", 10 + triangles_in(source) // PATIENCE, *driver, *words), 0)
    except RuntimeError as failure:
        print(f"{peer} failed: {str(failure).splitlines()[-1]}", file=sys.stderr)
        return Result()
    return Result(run.seconds, error_of_output(source, target))


def available_peers() -> list[str]:
    try:
        measure_once(("node", "--version"), 0)
        current_meshoptimizer()
    except (OSError, RuntimeError, subprocess.CalledProcessError):
        print(f"Leaving out {CURRENT}, which needs Node.js and access to npm.", file=sys.stderr)
        return [FASTEST, CLOSEST]
    return list(PEERS)


def measure_jobs(bench: Bench) -> Iterator[Job]:
    peers = available_peers()
    for name, source in scans_or_generated(bench, 2e6, "body", "terrain", "scan").items():
        for ratio in RATIOS:
            chosen = [peer for peer in peers if re.search(bench.rows, f"{name} {ratio:.0%} {peer}")]
            if not chosen:
                continue
            target = max(4, int(triangles_in(source) * ratio))
            words = ("simplify", source, "out.ply", "--triangles", target)
            seconds = [bench.whittle(*words, *more, ranks=0).seconds for more in ((), ("--jobs", 1))]
            error = error_of_output(source, target)
            results = {OURS: Result(seconds[0], error), OURS_ALONE: Result(seconds[1], error)}
            for peer in PEERS:
                results[peer] = peer_result(bench, peer, source, target) if peer in (FASTEST, *chosen) else Result()
            yield Job(name, triangles_in(source), ratio, results)


def geometric_means(jobs: list[Job]) -> list[float]:
    columns = ([value for value in column if value > 0] for column in zip(*(job.ratios() for job in jobs)))
    return [statistics.geometric_mean(column) if column else math.nan for column in columns]


def rows(bench: Bench, jobs: list[Job]) -> Iterator[list[object]]:
    """Fills `jobs` as it goes."""
    for job in measure_jobs(bench):
        jobs.append(job)
        ours = job.results[OURS]
        yield [job.mesh, short_count(job.triangles), f"{job.ratio:.0%}", ours.seconds, ours.error, *job.ratios()]
    yield ["**Geometric mean**", "", "", "", "", *geometric_means(jobs)]


def plot(jobs: list[Job]) -> Figure:
    meshes = list(dict.fromkeys(job.mesh for job in jobs))
    across = min(3, len(meshes))
    down = math.ceil(len(meshes) / across)
    figure = Figure(figsize=(10, 0.4 + 3.3 * down), layout="constrained")
    for number, mesh in enumerate(meshes):
        axes, own = figure.add_subplot(down, across, number + 1), [job for job in jobs if job.mesh == mesh]
        for name, color in COLORS.items():
            results = [job.results[name] for job in own]
            axes.loglog([at.seconds for at in results], [at.error for at in results], "o-", color=color, label=name)
        for job in own:
            at = job.results[OURS_ALONE]
            axes.annotate(f"{job.ratio:.0%}", (at.seconds, at.error), (6, -3), textcoords="offset points")
        axes.set(title=f"{mesh}, {short_count(own[0].triangles)} triangles", xlabel="seconds, file to file")
        axes.set(ylabel="" if number % across else "mean error, millionths of the diagonal")
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.grid(which="both", alpha=0.2)
    figure.legend(*axes.get_legend_handles_labels(), loc="lower center", ncols=len(COLORS), frameon=False)
    figure.get_layout_engine().set(rect=(0, 0.1 / down, 1, 1 - 0.1 / down))
    return figure


def run(bench: Bench) -> None:
    jobs: list[Job] = []
    header = ["Mesh", "Triangles", "Kept", "Seconds", "Mean error", f"Speed on {CORES} cores", "Speed on one"]
    header += ["Error over meshoptimizer's", "Over `simplifyWithUpdate`'s", "Over CGAL's"]
    table("Beside the peers", header, rows(bench, jobs))
    print(f"\nSpeeds are relative to {FASTEST} on one core. The mean error is in millionths of the diagonal.")
    print("A dash is a peer that missed the count, refused the mesh or was not run; the means leave those out.")
    if jobs:
        plot(jobs).savefig(bench.pictures / "peers.png", dpi=100)
        print(f"\nThe plot is {bench.pictures / 'peers.png'}")
