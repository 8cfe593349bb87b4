"""Reading text beside Assimp, what each input format adds to a simplification, and glTF beside gltfpack."""

import itertools
import json
import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import meshes
import numpy as np
import vtk_files
from numpy.typing import NDArray
from measuring import WHITTLE, Bench, cached, generated, measure_once, program, short_count, table

TRIANGLES = 4e6
TEXTS = [
    ("OBJ", "text.obj", 4e6),
    ("OBJ with texture coordinates", "textured.obj", 4e6),
    ("ASCII PLY", "text.ply", 4e6),
    ("ASCII PLY", "text.ply", 17e6),
]
MOST_TIME = {".ply": 1.0, ".glb": 1.25, ".h5": 1.25, ".stl": 2.0, ".vtp": 1.5}  # the targets, in binary PLY's time
BY_VTK = ".vtp as VTK saves it"  # with zlib, base64 and 64-bit indices
LEAST_SPEED = 4  # the target, in Assimp's speed


def lines(form: str, values: NDArray[Any]) -> Iterator[str]:
    for start in range(0, len(values), 65536):
        part = values[start:start + 65536]
        yield form * len(part) % tuple(part.ravel().tolist())


def write_text(triangles: int, path: Path) -> None:
    """With six decimals, as most exporters write."""
    mesh = meshes.read_ply(generated("body", triangles))
    points, faces = mesh.points, mesh.faces
    if path.suffix == ".ply":
        header = (
            f"ply\nformat ascii 1.0\nelement vertex {len(points)}\nproperty float x\nproperty float y\n"
            f"property float z\nelement face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
        )
        parts = [iter([header]), lines("%f %f %f\n", points), lines("3 %d %d %d\n", faces)]
    elif "textured" in path.name:
        corners = np.repeat(faces + 1, 2, axis=1)
        parts = [lines("v %f %f %f\n", points), lines("vt %f %f\n", points[:, :2])]
        parts.append(lines("f %d/%d %d/%d %d/%d\n", corners))
    else:
        parts = [lines("v %f %f %f\n", points), lines("f %d %d %d\n", faces + 1)]
    with path.open("w") as file:
        file.writelines(itertools.chain(*parts))


def reading(bench: Bench) -> Iterator[list[object]]:
    for kind, ending, size in TEXTS:
        triangles = bench.size(size)
        name = f"{kind}, {short_count(triangles)}"
        if re.search(bench.rows, name):
            source = cached(f"body-{triangles}-{ending}", partial(write_text, triangles))
            peer = bench.measure(program("assimp"), source)
            ours = bench.measure(program("read_write"), 2, source)
            assert ours.stdout.split()[0] == peer.stdout.strip(), "the two read different numbers of triangles"
            speed = bench.goal(f"{name}, speed over Assimp's", peer.seconds / ours.seconds, least=LEAST_SPEED)
            yield [name, peer.seconds, ours.seconds, speed, peer.cpu_seconds / ours.cpu_seconds]


def saved_by_vtk(triangles: int) -> Path:
    def save(path: Path) -> None:
        mesh = meshes.read_ply(generated("body", triangles))
        vtk_files.save(vtk_files.dataset(mesh.points, Polys=mesh.faces), str(path))

    return cached(f"body-{triangles}-by-vtk.vtp", save)


def simplifying(bench: Bench, triangles: int) -> Iterator[list[object]]:
    runs = {}
    for extension, target in {**MOST_TIME, BY_VTK: MOST_TIME[".vtp"]}.items():
        if extension == ".ply" or re.search(bench.rows, extension):
            source = saved_by_vtk(triangles) if extension == BY_VTK else generated("body", triangles, extension)
            run = runs[extension] = bench.whittle("simplify", source, "out.ply", "--ratio", 0.01)
            ply = runs[".ply"]
            times = bench.goal(f"{extension}, time over PLY's", run.seconds / ply.seconds, most=target)
            yield [extension, run.seconds, times, run.cpu_seconds / ply.cpu_seconds]


def faces_with_area(path: Path) -> int:
    info = json.loads(measure_once((WHITTLE, "info", path, "--json"), 0).stdout)
    return int(info["triangles"] - info["degenerate_faces"])


def publishing(bench: Bench, triangles: int) -> Iterator[list[object]]:
    source = generated("scan", triangles, ".glb")
    ours = (WHITTLE, "convert", source, "out.glb", "--jobs", 2)
    peer = ("gltfpack", "-i", source, "-o", "out.glb")
    commands = {
        "whittle, in the input's order": ours,
        "whittle --up y": (*ours, "--up", "y"),
        "whittle --compress meshopt": (*ours, "--compress", "meshopt"),
        "whittle --compress draco": (*ours, "--compress", "draco"),
        "gltfpack -noq": (*peer, "-noq"),
        "gltfpack -c": (*peer, "-c"),
    }
    for name, words in commands.items():
        if re.search(bench.rows, name):
            run, data = bench.measure(*words), Path("out.glb").read_bytes()
            sizes = [len(packed) / triangles for packed in (data, zlib.compress(data))]
            lost = faces_with_area(source) - faces_with_area(Path("out.glb"))
            yield [name, run.seconds, run.cpu_seconds, *sizes, lost]


def run(bench: Bench) -> None:
    triangles = bench.size(TRIANGLES)
    table(
        "Reading text: Assimp's bare import, and whittle on two ranks with mpirun",
        ["Input", "Assimp, seconds", "whittle, seconds", "Speed", "Speed by CPU time"],
        reading(bench),
    )
    table(
        f"Simplifying {short_count(triangles)} triangles to 1% on two ranks, relative to binary PLY",
        ["Input", "Seconds", "Time", "CPU time"],
        simplifying(bench, triangles),
    )
    table(
        f"GLB of a scan of {short_count(triangles // 4)} triangles; whittle has two threads",
        ["Program", "Seconds", "CPU seconds", "Bytes a triangle", "Deflated", "Faces that lost their area"],
        publishing(bench, triangles // 4),
    )
