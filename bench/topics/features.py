"""Baking, scenes, tiles, hierarchies, VTK and --no-intersections from the command line, from C and from Python."""

import hashlib
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import Bench, generated, program, python_program, short_count, table
from rocks import MEAN_TRIANGLES, rocks
from scans import textured_scan

SIZES = (2e4, 2e6)
TEXELS_PER_TRIANGLE = 20


def textured(triangles: int) -> Path:
    return textured_scan(triangles, TEXELS_PER_TRIANGLE * triangles)


def scene(triangles: int) -> Path:
    return rocks(max(2, triangles // MEAN_TRIANGLES))


# The input of a given size, and the command line without it.
FEATURES: dict[str, tuple[Callable[[int], Path], str]] = {
    "plain, to 2%": (lambda size: generated("scan", size), "simplify out.ply --ratio 0.02"),
    "baking, to 2%": (textured, "simplify out.glb --ratio 0.02"),
    "VTK, to 2%": (lambda size: generated("scan", size, ".vtp"), "simplify out.vtp --ratio 0.02"),
    "`--no-intersections`, to 2%": (
        lambda size: generated("scan", size),
        "simplify out.ply --ratio 0.02 --no-intersections",
    ),
    "scene, to 30%": (scene, "simplify out.glb --ratio 0.3"),
    "hierarchy": (lambda size: generated("scan", size), "hierarchy out.h5"),
    "hierarchy, textured": (textured, "hierarchy out.h5"),
    "tiles, textured": (textured, "tiles out"),
}


def take_output(path: Path) -> bytes:
    """Removes a file or a folder, and gives a digest of it."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*.*")) if path.is_dir() else [path]:
        digest.update(file.read_bytes())
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
    return digest.digest()


def row(bench: Bench, name: str, triangles: int) -> list[object]:
    make, line = FEATURES[name]
    command, output, *options = line.split()
    words = (command, make(triangles), output, *options)
    run = bench.whittle(*words, ranks=0)
    expected, calls = take_output(Path(output)), []
    callers: list[list[object]] = [[program("features")], python_program("features_in_python")]
    for caller in callers:
        calls.append(bench.call_seconds(*caller, *words)[0])
        if take_output(Path(output)) != expected:
            sys.exit(f"{name}: {caller[-1]} and the command wrote different bytes")
    return [name, short_count(triangles), run.seconds, *calls, run.cpu_seconds]


def rows(bench: Bench) -> Iterator[list[object]]:
    for name in FEATURES:
        for triangles in map(bench.size, SIZES):
            if re.search(bench.rows, f"{name}, {short_count(triangles)}"):
                yield row(bench, name, triangles)


def run(bench: Bench) -> None:
    table(
        "Seconds from file to file on all cores: the command's whole process, and the call alone in C and Python",
        ["Job", "Triangles", "Command", "C", "Python", "The command's CPU seconds"],
        rows(bench),
    )
