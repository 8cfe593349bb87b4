"""Arrays from C and from Python beside VTK's vtkQuadricDecimation, on an isosurface. VTK takes minutes."""

import re
from collections.abc import Iterator
from pathlib import Path

import meshes
import numpy as np
from skimage.measure import marching_cubes

from measuring import WHITTLE, Bench, cached, mean_error, measure_once, program, python_program
from measuring import short_count, table, triangles_in

CALLERS = {
    "Python": "whittle",
    "Python, float64 and int64": "whittle-64",
    "Python, with `source_vertices`": "whittle-sources",
    "VTK": "vtk",
    "VTK, preserving volume": "vtk-volume",
}


def isosurface(side: int) -> meshes.Mesh:
    """Seeded waves of three sizes within a ball, like a porous grain or a turbulent flame: closed, with handles."""
    random = np.random.default_rng(1)
    x, y, z = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 3, indexing="ij", sparse=True)
    volume = 0.5 - 6 * (x * x + y * y + z * z) ** 4
    for frequency in np.repeat([9.0, 20.0, 45.0], 5):
        direction = random.normal(size=3)
        a, b, c = (frequency * direction / np.linalg.norm(direction)).tolist()
        volume += (9 / float(frequency)) ** 1.5 / 2 * np.sin(a * x + b * y + random.uniform(0, 7) + c * z)
    points, faces, _, _ = marching_cubes(volume, 0, gradient_direction="ascent")
    return meshes.Mesh(points / (side - 1), faces)


def write_isosurface(path: Path, triangles: int) -> None:
    trial = 80
    meshes.write_ply("raw.ply", isosurface(round(1 + (trial - 1) * (triangles / len(isosurface(trial).faces)) ** 0.5)))
    measure_once((WHITTLE, "convert", "raw.ply", path), 0)  # to the plain form that the programs read


def rows(bench: Bench, source: Path, ratio: float) -> Iterator[list[object]]:
    kept, in_c = f"{100 * ratio:g}%", None
    for name, caller in CALLERS.items():
        if not re.search(bench.rows, f"{kept} {name}"):
            continue
        if not in_c:
            in_c = bench.call_seconds(program("library"), "whittle_simplify_mesh", source, ratio)
            yield [kept, "C", *in_c, 1.0, "", ""]
        seconds = bench.call_seconds(*python_program("in_python"), caller, source, ratio, "out.ply")
        error = 1e6 * mean_error(source, "out.ply")
        yield [kept, name, *seconds, seconds[0] / in_c[0], f"{triangles_in(Path('out.ply')):,}", error]


def run(bench: Bench) -> None:
    triangles = bench.size(4e6)
    source = cached(f"isosurface-{triangles}.ply", lambda path: write_isosurface(path, triangles))
    table(
        f"One call on arrays, from an isosurface of {short_count(triangles_in(source))} triangles",
        ["Kept", "Caller", "Seconds", "Processor seconds", "Of C's time", "Triangles", "Mean error × 10⁶"],
        (row for ratio in (0.1, 0.01) for row in rows(bench, source, ratio)),
    )
