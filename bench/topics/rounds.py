"""Draws the clusters of successive rounds, for docs/architecture.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Rectangle
from measuring import Bench, generated, short_count
from numpy.typing import NDArray

VERTEX = np.dtype([("position", "<f4", 3), ("color", "u1", 3), ("locked", "u1")])
FACE = np.dtype([("size", "u1"), ("corners", "<i4", 3), ("cluster", "<u4")])
CLOSE_UP = 0.05  # of the terrain's width


def read_dump(path: Path) -> tuple[NDArray[np.void], NDArray[np.void]]:
    header, body = path.read_bytes().split(b"end_header\n", 1)
    count = int(header.split(b"element vertex ")[1].split()[0])
    return np.frombuffer(body, VERTEX, count), np.frombuffer(body, FACE, offset=count * VERTEX.itemsize)


def draw_round(whole: Axes, close: Axes, path: Path, number: int) -> None:
    vertices, faces = read_dump(path)
    points = vertices["position"][:, :2]
    points = (points - points.min(0)) / np.ptp(points, axis=0)
    triangles, locked = points[faces["corners"]], points[vertices["locked"] > 0]
    clusters = faces["cluster"].max() + 1
    colors = np.random.default_rng(number).uniform(0.55, 0.97, (clusters, 3))[faces["cluster"]]
    whole.add_collection(PolyCollection(triangles, facecolors=colors, linewidths=0, antialiased=False))
    whole.plot(*locked.T, "k,")
    whole.add_patch(Rectangle((0.5, 0.5), CLOSE_UP, CLOSE_UP, fill=False, edgecolor="red", linewidth=1.5, zorder=3))
    name = f"Round {number}: {clusters} clusters" if clusters > 1 else "Final pass"
    whole.set(title=f"{name}\nleaves {short_count(len(faces))} triangles", xticks=[], yticks=[], aspect=1)
    near = (np.abs(triangles - 0.5 - CLOSE_UP / 2) < 2 * CLOSE_UP).all(2).any(1)
    close.add_collection(PolyCollection(triangles[near], facecolors=colors[near], edgecolors="0.35", linewidths=0.3))
    close.plot(*locked.T, "k.", markersize=3)
    close.set(xlim=(0.5, 0.5 + CLOSE_UP), ylim=(0.5, 0.5 + CLOSE_UP), xticks=[], yticks=[], aspect=1)


def run(bench: Bench) -> None:
    bench.whittle("simplify", generated("terrain", bench.size(3e6)), "out.ply", "--ratio", "2%", "--dump", "rounds")
    paths = sorted(Path("rounds").iterdir())
    size = (2.6 * len(paths), 5.6)
    figure, axes = plt.subplots(2, len(paths), figsize=size, layout="constrained", squeeze=False)
    for number, path in enumerate(paths):
        draw_round(axes[0, number], axes[1, number], path, number + 1)
    figure.savefig(bench.pictures / "rounds.png", dpi=100)
    print(f"Wrote {bench.pictures / 'rounds.png'}")
