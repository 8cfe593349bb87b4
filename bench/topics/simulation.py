"""What fields, and limits on fields, angles and edge lengths, cost and give, on two ranks."""

import re
from collections.abc import Iterator
from pathlib import Path

import meshes
import simulating

from measuring import Bench, cached, comparison, generated, short_count, table

TRIANGLES = 1e6
JOBS: dict[str, list[object]] = {
    "fields ignored": ["--field-weight", 0],
    "default": [],
    "`--field-error heat=10`": ["--field-error", "heat=10"],
    "`--min-angle 25`": ["--min-angle", 25],
    "`--max-edge 2%`": ["--max-edge", "2%"],
}


def heated(source: Path) -> Path:
    def make(path: Path) -> None:
        mesh = meshes.read_ply(source)
        lower, upper = mesh.points.min(axis=0), mesh.points.max(axis=0)
        mesh.vertex_fields = {"heat": simulating.front((mesh.points - lower) / (upper - lower))}
        meshes.write_ply(path, mesh)

    return cached(f"{source.stem}-heated.ply", make)


def rows(bench: Bench) -> Iterator[list[object]]:
    source = heated(generated("body", bench.size(TRIANGLES)))
    for name, options in JOBS.items():
        if not re.search(bench.rows, name):
            continue
        job = bench.whittle("simplify", source, "out.ply", "--ratio", "2%", *options)
        seen = comparison(source, "out.ply")
        result, diagonal, heat = meshes.read_ply("out.ply"), seen["a"]["diagonal"], seen["fields"]["heat"]
        shapes = simulating.least_angles(result).min(), 100 * simulating.edge_lengths(result).max() / diagonal
        errors = 1e6 * seen["mean"] / diagonal, heat["mean"], heat["max"]
        yield [name, len(result.faces), job.seconds, job.cpu_seconds, *errors, *map(float, shapes)]


def run(bench: Bench) -> None:
    table(
        f"A body of {short_count(bench.size(TRIANGLES))} triangles with a front of 1,000 K, to 2%",
        ["Job", "Triangles", "Seconds", "CPU seconds", "Mean distance, millionths", "Mean K", "Largest K"]
        + ["Least angle", "Longest edge, %"],
        rows(bench),
    )
