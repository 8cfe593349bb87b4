"""Reading and writing binary PLY in one process: processor time and memory for each triangle."""

from collections.abc import Callable, Iterator
from pathlib import Path

import meshes
import numpy as np
from measuring import Bench, cached, generated, program, short_count, table

Change = Callable[[meshes.Mesh], meshes.Mesh]


def colored(mesh: meshes.Mesh) -> meshes.Mesh:
    levels = (mesh.points * 1000).astype(int).astype("u1")
    return meshes.Mesh(mesh.points, mesh.faces, dict(zip(("red", "green", "blue"), levels.T)))


def textured(mesh: meshes.Mesh) -> meshes.Mesh:
    texcoords = np.ascontiguousarray(mesh.points[mesh.faces][:, :, :2]).reshape(-1, 6)
    return meshes.Mesh(mesh.points, mesh.faces, {}, {"texcoord": texcoords})


def changed(change: Change, triangles: int) -> Path:
    def make(path: Path) -> None:
        meshes.write_ply(path, change(meshes.read_ply(generated("body", triangles))))

    return cached(f"body-{triangles}-{change.__name__}.ply", make)


def rows(bench: Bench) -> Iterator[list[object]]:
    sources = [("plain", generated("body", bench.size(size))) for size in (7e4, 17e6)]
    changes: list[Change] = [colored, textured, meshes.shuffled, meshes.soup]
    for change in changes:
        sources.append((change.__name__, changed(change, bench.size(4e6))))
    for name, source in sources:
        output = bench.measure(program("read_write"), 1, source, "out.ply").stdout
        count, reading, writing, peak = map(float, output.split())
        yield [f"{name}, {short_count(count)}", 1e9 * reading / count, 1e9 * writing / count, peak / count]


def run(bench: Bench) -> None:
    header = ["Mesh", "Reading, ns", "Writing, ns", "Bytes while reading"]
    table("Binary PLY, for each triangle", header, rows(bench))
