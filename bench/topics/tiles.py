"""3D Tiles of generated textured scans against their targets; the row "huge" takes ten minutes and 25 GB of disk."""

import importlib
import json
import re
import sys
from pathlib import Path

import numpy as np
from measuring import WHITTLE, Bench, Run, measure_once, short_count, table
from scans import GIB, HUGE_BUDGET, HUGE_TEXELS, HUGE_TRIANGLES, decoding_seconds, generate, textured_scan

TRIANGLES, TEXELS_PER_TRIANGLE, LEAST_RATE = 4e6, 20, 0.3e6
LEAST_BUDGET = 512 << 20  # for scaled runs
COLUMNS = ["Triangles", "Texels in", "Texels out", "Tiles", "Output GiB", "Seconds", "CPU seconds", "Peak GiB"]


def make_tiles(bench: Bench, source: Path, texels: int, title: str, *more: object) -> Run:
    run = bench.whittle("tiles", source, "tiles", "--jobs", 2, "--report", "report.json", *more, ranks=0)
    report = json.loads(Path("report.json").read_text())
    if not report["baked_texels"]:
        sys.exit(f"{source} was not baked")
    counts = map(short_count, (report["input_triangles"], texels, report["baked_texels"]))
    sizes = report["bytes"] / GIB, run.seconds, run.cpu_seconds, run.peak_bytes / GIB
    table(title, COLUMNS, [[*counts, report["tiles"], *sizes]])
    return run


def speed(bench: Bench) -> None:
    triangles = bench.size(TRIANGLES)
    texels = TEXELS_PER_TRIANGLE * triangles
    source = textured_scan(triangles, texels)
    run = make_tiles(bench, source, texels, "Tiles on two threads")
    rate = triangles / (run.seconds - decoding_seconds(bench, source))
    bench.goal("triangles a second into tiles", rate, least=LEAST_RATE)
    table("Their rate", ["Figure", "Value"], [["Triangles a second, beyond decoding", short_count(rate)]])


def huge(bench: Bench) -> None:
    texels, budget = bench.size(HUGE_TEXELS), max(LEAST_BUDGET, int(HUGE_BUDGET * bench.scale))
    source = textured_scan(bench.size(HUGE_TRIANGLES), texels)
    title = f"Tiles on two threads in {budget / GIB:.3g} GiB"
    run = make_tiles(bench, source, texels, title, "--memory", budget, "--scratch", ".")
    if run.peak_bytes > budget:
        sys.exit(f"it took {run.peak_bytes} bytes under a budget of {budget}")


def picture(bench: Bench) -> None:
    """The manual's: a scan from afar and from near, in CesiumJS."""
    judges, images = (importlib.import_module(name) for name in ("tile_judges", "PIL.Image"))
    generate(Path("in.ply"), bench.size(1e6), bench.size(20e6))
    measure_once((WHITTLE, "tiles", "in.ply", "tiles", "--origin", "48,11,0"), 0)
    box = json.loads(Path("tiles/tileset.json").read_text())["root"]["boundingVolume"]["box"]

    def place(*shares: float) -> list[float]:
        return [middle + share * box[3] for middle, share in zip(box, shares)]

    cameras = (place(0.9, -1.8, 1.5), place(0, -0.1, -0.1)), (place(0.3, -0.5, 0.25), place(0, 0, -0.2))
    views = [judges.View("tiles/tileset.json", (48, 11, 0), *camera) for camera in cameras]
    shown = judges.in_cesium(views, (600, 420))
    pixels = np.hstack([pixels for pixels, _ in shown])
    pixels[(pixels == judges.BACKGROUND).all(axis=2)] = 255
    images.fromarray(pixels).save(bench.pictures / "tiles.jpg", quality=85)
    table("In CesiumJS", ["View", "Tiles shown"], zip(("Far", "Near"), (len(tiles) for _, tiles in shown)))


def run(bench: Bench) -> None:
    """The rows are "speed", "picture" and "huge"."""
    for row in (speed, picture, huge):
        if re.search(bench.rows, row.__name__):
            row(bench)
