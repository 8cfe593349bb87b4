"""Every command, format, mode and awkward shape at 10 k, 1 M and 10 M triangles; choose with --rows."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import meshes
import numpy as np

from measuring import WHITTLE, Bench, cached, generated, measure_once, program, short_count, table

SIZES = (1e4, 1e6, 1e7)
MOST_GROWTH = 12  # in time, for ten times the triangles
PATIENCE = 20_000  # triangles a second; a slower job is stopped
FORMATS = ("ply", "obj", "stl", "glb", "h5")
SLIVERS = ("fan", "cylinder", "turned-cylinder")

Job = Callable[[int], list[object]]  # from a size to a command line, making the inputs


def side_for(triangles: int) -> int:
    return max(1, math.isqrt(triangles // 2))


def fan(triangles: int) -> meshes.Mesh:
    turn = np.linspace(0, 2 * np.pi, triangles, endpoint=False)
    boundary = np.stack([np.cos(turn), np.sin(turn), 0.1 * np.sin(5 * turn)], axis=1)
    spokes = np.arange(triangles)
    faces = np.stack([np.full(triangles, triangles), spokes, np.roll(spokes, -1)], axis=1)
    return meshes.Mesh(np.vstack([boundary, [0, 0, 0.3]]), faces)


def islands(triangles: int) -> meshes.Mesh:
    count = triangles // 4
    places = np.random.default_rng(0).random((count, 1, 3)) * 10 * count ** (1 / 3)
    corners = np.vstack([np.zeros(3), np.eye(3)])
    faces = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]) + 4 * np.arange(count)[:, None, None]
    return meshes.Mesh((places + corners).reshape(-1, 3).astype("f4"), faces.reshape(-1, 3))


def one_spot(triangles: int) -> meshes.Mesh:
    mesh = meshes.torus(side_for(triangles))
    mesh.points[1:] = 0
    return mesh


def sparse_scene(triangles: int) -> meshes.Mesh:
    ground = meshes.hills(side_for(triangles // 100))
    return meshes.joined(meshes.torus(side_for(triangles)), meshes.Mesh(ground.points * 1e5 - 5e4, ground.faces))


def colored(triangles: int) -> meshes.Mesh:
    mesh = meshes.hills(side_for(triangles))
    mesh.vertex_fields = dict(zip(("red", "green", "blue"), (127 + 127 * np.sin(20 * mesh.points.T)).astype("u1")))
    return mesh


def textured(triangles: int) -> meshes.Mesh:
    mesh = meshes.hills(side_for(triangles))
    mesh.face_fields = {"texcoord": mesh.points[mesh.faces, :2].reshape(-1, 6)}
    return mesh


SHAPES: dict[str, Callable[[int], meshes.Mesh]] = {
    "plane": lambda triangles: meshes.grid(side_for(triangles)),
    "fan": fan,
    "cylinder": lambda triangles: meshes.cylinder(triangles // 4),
    "turned-cylinder": lambda triangles: meshes.turned(meshes.cylinder(triangles // 4)),
    "islands": islands,
    "one-spot": one_spot,
    "soup": lambda triangles: meshes.soup(meshes.torus(side_for(triangles))),
    "shuffled": lambda triangles: meshes.shuffled(meshes.torus(side_for(triangles))),
    "sparse-scene": sparse_scene,
    "colored": colored,
    "textured": textured,
}


def input_of(name: str, triangles: int) -> Path:
    """A shape, or the generated body as body.EXTENSION, or something made from the body."""
    if name in SHAPES:
        return cached(f"{name}-{triangles}.ply", lambda path: meshes.write_ply(path, SHAPES[name](triangles)))
    if name.startswith("body."):
        return generated("body", triangles, name.removeprefix("body"))
    command, *options = {"small.ply": ["simplify", "--ratio", "1%"], "lod.h5": ["hierarchy"]}[name]
    words = (WHITTLE, command, generated("body", triangles))
    return cached(f"{triangles}-{name}", lambda path: measure_once((*words, path, *options), 0))


def command(line: str) -> Job:
    """A word that starts with < is an input, and {n} the number of triangles."""

    def words(triangles: int) -> list[object]:
        given = line.replace("{n}", str(triangles)).replace("{n/100}", str(triangles // 100)).split()
        return [WHITTLE, *(input_of(word[1:], triangles) if word[0] == "<" else word for word in given)]

    return words


def library_call(name: str) -> Job:
    return lambda triangles: [program("library"), name, generated("body", triangles)]


def jobs() -> dict[str, Job]:
    lines = [
        "generate body out.ply --triangles {n}",
        "generate terrain out.ply --triangles {n}",
        *(f"convert <body.{extension} out.ply" for extension in FORMATS),
        *(f"convert <body.ply out.{extension}" for extension in FORMATS[1:]),
        *(f"simplify <body.{extension} out.{extension} --ratio 1%" for extension in FORMATS),
        "simplify <body.ply out.ply --ratio 50%",
        "simplify <body.ply out.ply --ratio 1% --memory 150M",
        "simplify <body.ply out.ply --error 0.1%",
        "simplify <body.ply out_{}.ply --ratio 30%,10%,2%",
        "simplify <soup out.ply --ratio 1% --join 0.001%",
        "simplify <plane out.ply --ratio 10% --borders lock",
        "info <body.ply",
        "compare <body.ply <small.ply",
        "compare <body.ply <small.ply --image out.png --heatmap out.ply",
        "hierarchy <body.ply out.h5",
        "info <lod.h5",
        "cut <lod.h5 out.ply --triangles {n/100}",
        "cut <lod.h5 out.ply --error 0",
        "cut <lod.h5 out.ply --eye=3,1,2 --pixels 1",
        *(f"simplify <{shape} out.ply --ratio 1%" for shape in SHAPES),
        *(f"simplify <{shape} out.ply --error 0.1%" for shape in SLIVERS),
        *(f"compare <{shape} <{shape}" for shape in SLIVERS),
        *(f"hierarchy <{shape} out.h5" for shape in SHAPES),
        *(f"info <{shape}" for shape in SHAPES),
    ]
    calls = {name: library_call(name) for name in ("whittle_simplify_mesh", "whittle_hierarchy_mesh")}
    return {line.replace("<", ""): command(line) for line in lines} | calls


def row(bench: Bench, name: str, job: Job, sizes: list[int]) -> list[object]:
    try:
        seconds = [bench.measure("timeout", "-v", 10 + size // PATIENCE, *job(size)).seconds for size in sizes]
    except RuntimeError as failure:
        return [f"`{name}`", *[""] * len(sizes), f"**failed**: {str(failure).splitlines()[1]}"]
    growth = seconds[-1] / seconds[-2] * 10 * sizes[-2] / sizes[-1]
    return [f"`{name}`", *seconds, f"{growth:.1f}" if growth <= MOST_GROWTH else f"**{growth:.1f}**"]


def run(bench: Bench) -> None:
    sizes = [bench.size(size) for size in SIZES]
    chosen = {name: job for name, job in jobs().items() if re.search(bench.rows, name)}
    rows: Iterator[list[object]] = (row(bench, name, job, sizes) for name, job in chosen.items())
    table("Seconds, with no launcher", ["Job", *map(short_count, sizes), "Growth for 10×"], rows)
