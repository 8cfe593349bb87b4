"""Runs the manual's tasks as they are written, and draws their pictures; pass --pictures docs/images."""

import importlib
import json
import re
from collections.abc import Callable
from pathlib import Path

import meshes
import numpy as np
import pages
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imread
from numpy.typing import NDArray

from measuring import ROOT, WHITTLE, Bench, measure_once, python_with_whittle

DPI, WIDTH = 100, 12  # in inches
MODEL_ROWS = slice(90, 600)  # of `compare`'s picture, between its captions and its scale

Pixels = NDArray[np.generic]


def whittle(*words: object) -> None:
    measure_once((WHITTLE, *words), 0)


def follow(page: Path) -> None:
    if script := pages.blocks(page, "python"):
        measure_once((*python_with_whittle(), "-c", script), 0)
    for _, words in pages.commands(pages.blocks(page, "sh")):
        if words[0] != "view":
            whittle(*words)


def row_of(captions: list[str], height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    row = list(figure.subplots(1, len(captions), squeeze=False)[0])
    for axes, caption in zip(row, captions):
        axes.set_title(caption, fontsize=13)
        axes.set_axis_off()
    return figure, row


def side_by_side(pictures: dict[str, Pixels]) -> Figure:
    height, width = next(iter(pictures.values())).shape[:2]
    figure, row = row_of(list(pictures), WIDTH / len(pictures) * height / width + 0.45 * any(pictures))
    for axes, pixels in zip(row, pictures.values()):
        axes.imshow(pixels)
    return figure


def drawn(original: str, result: str) -> list[Pixels]:
    """The three models of `compare`'s picture."""
    whittle("compare", original, result, "--image", "drawn.png")
    return list(np.hsplit(imread("drawn.png")[MODEL_ROWS], 3))


def web() -> Figure:
    return side_by_side({"": imread("compare.png")})


def game() -> Figure:
    levels = [drawn("rock.ply", f"rock_{level}.glb") for level in range(3)]
    pictures = {f"rock_{level}.glb": models[1] for level, models in enumerate(levels)}
    return side_by_side({"rock.ply": levels[0][0], **pictures})


def survey() -> Figure:
    judges = importlib.import_module("tile_judges")
    origin = tuple(json.loads(Path("site.json").read_text())["center"].values())
    cameras = {"From afar": ((450, -1150, 700), (0, -60, -80)), "From near": ((150, -480, 130), (0, 0, -60))}
    shown = judges.in_cesium([judges.View("site/tileset.json", origin, *at) for at in cameras.values()], (800, 480))
    pictures = {}
    for name, (pixels, tiles) in zip(cameras, shown):
        is_sky = (pixels == judges.BACKGROUND).all(axis=2, keepdims=True)
        pictures[f"{name}, Cesium draws {len(tiles)} of the tiles"] = np.where(is_sky, 255, pixels)
    return side_by_side(pictures)


def simulation() -> Figure:
    captions = {"wall": "wall.vtp", "light": "light.vtp, without limits", "coarse": "coarse.vtp, with limits"}
    figure, row = row_of(list(captions.values()), 4)
    for axes, name in zip(row, captions):
        whittle("convert", f"{name}.vtp", "plain.ply")
        mesh = meshes.read_ply("plain.ply")
        plan = *mesh.points.T[:2], mesh.faces
        colors = axes.tripcolor(*plan, mesh.vertex_fields["temperature"], shading="gouraud", cmap="coolwarm")
        colors.set_clim(100, 1500)
        if name != "wall":
            axes.triplot(*plan, color="black", linewidth=0.25)
        axes.set(xlim=(-0.6, 0.6), ylim=(-0.6, 0.6), aspect=1)
    figure.colorbar(colors, ax=row, label="temperature", shrink=0.9)
    return figure


def cluster() -> Figure:
    whittle("simplify", "huge.ply", "small.ply", "--ratio", "1%", "--dump", "rounds")
    first, second = (drawn(str(path), "small.ply") for path in sorted(Path("rounds").iterdir())[:2])
    return side_by_side({"The first round": first[0], "The second round": second[0], "small.ply": first[1]})


def run(bench: Bench) -> None:
    """The rows are the pages' names. --scale has no effect."""
    drawers: list[Callable[[], Figure]] = [web, game, survey, simulation, cluster]
    for draw in drawers:
        if re.search(bench.rows, draw.__name__):
            follow(ROOT / f"docs/tasks/{draw.__name__}.md")
            path = bench.pictures / f"{draw.__name__}.jpg"
            draw().savefig(path, dpi=DPI, pil_kwargs={"quality": 80, "optimize": True})
            print(f"Wrote {path}")
