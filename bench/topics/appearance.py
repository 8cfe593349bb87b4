"""What attributes, an error bound and a chain of levels cost beside the plain job, on two ranks."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import meshes
import numpy as np

from measuring import Bench, cached, generated, short_count, table, triangles_in

TRIANGLES = 4e6
TILES = 40  # a side, for the atlas


def add_colors(mesh: meshes.Mesh) -> None:
    waves = np.sin(mesh.points * (60 / mesh.diagonal) + 2 * np.sin(mesh.points[:, ::-1] * (170 / mesh.diagonal)))
    mesh.vertex_fields = dict(zip(("red", "green", "blue"), (127 + 127 * waves.T).astype("u1")))


def add_atlas(mesh: meshes.Mesh) -> None:
    """Seen from above, cut into islands with gaps between them."""
    flat = mesh.points[:, :2] - mesh.points[:, :2].min(axis=0)
    corners = (flat * (TILES / flat.max()))[mesh.faces]
    texture = (corners + np.floor(corners.mean(axis=1, keepdims=True))) / (2 * TILES)
    mesh.face_fields = {"texcoord": texture.reshape(-1, 6).astype("f4")}


def dressed(source: Path, dress: Callable[[meshes.Mesh], None]) -> Path:
    def make(path: Path) -> None:
        mesh = meshes.read_ply(source)
        dress(mesh)
        meshes.write_ply(path, mesh)

    return cached(f"{source.stem}-{dress.__name__}.ply", make)


def rows(bench: Bench, kind: str) -> Iterator[list[object]]:
    source = generated(kind, bench.size(TRIANGLES))

    def row(name: str, most: float, job: list[object], plain: Callable[[], list[object]]) -> list[object]:
        ours = bench.whittle("simplify", *job)
        base = bench.whittle("simplify", source, "plain.ply", *plain())
        ratio = bench.goal(f"{kind}, {name}, over the plain job", ours.seconds / base.seconds, most=most)
        return [f"{kind}, {name}", ours.seconds, base.seconds, ratio, ours.cpu_seconds / base.cpu_seconds]

    for name, dress in {"colours": add_colors, "texture": add_atlas}.items():
        if re.search(bench.rows, name):
            yield row(name, 2, [dressed(source, dress), "out.ply", "--ratio", "1%"], lambda: ["--ratio", "1%"])
    for error in ("0.1%", "0.01%"):
        if re.search(bench.rows, name := f"`--error {error}`"):
            yield row(name, 3, [source, "out.ply", "--error", error], lambda: ["-t", triangles_in(Path("out.ply"))])
    if re.search(bench.rows, name := "chain `30%,10%,2%`"):
        yield row(name, math.inf, [source, "out_{}.ply", "--ratio", "30%,10%,2%"], lambda: ["--ratio", "30%"])


def run(bench: Bench) -> None:
    table(
        f"{short_count(bench.size(TRIANGLES))} triangles; the plain job takes positions to the same (first) count",
        ["Job", "Seconds", "Plain job", "Ratio", "Ratio of CPU time"],
        (row for kind in ("body", "terrain", "scan") for row in rows(bench, kind)),
    )
