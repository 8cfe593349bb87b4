"""A glTF scene of distinct rocks, which several topics share."""

import json
import struct
from pathlib import Path
from typing import Any

import meshes
import numpy as np
from numpy.typing import NDArray

from measuring import cached

SIDES = range(5, 11)  # of the cube that a rock is made from: 300 to 1,200 triangles
MEAN_TRIANGLES = sum(12 * side**2 for side in SIDES) // len(SIDES)


def rock(ball: meshes.Mesh, random: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
    """Positions and normals."""
    waves = np.sin(ball.points @ random.normal(0, 2.5, (3, 4)) + random.uniform(0, 6, 4)).sum(axis=1, keepdims=True)
    points = ball.points * (1 + 0.06 * waves) * random.uniform(0.6, 1.2, 3)
    corners = points[ball.faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).repeat(3, axis=0)
    normals = np.stack([np.bincount(ball.faces.ravel(), column) for column in areas.T], axis=1)
    return points.astype("f4"), (normals / np.linalg.norm(normals, axis=1, keepdims=True)).astype("f4")


def write_rocks(path: Path, count: int) -> None:
    """Each has a name, a node, and a size between 0.2 and 1."""
    random, balls = np.random.default_rng(1), [meshes.sphere(side) for side in SIDES]
    lists: dict[str, list[object]] = {"nodes": [], "meshes": [], "accessors": [], "bufferViews": []}
    blob, row = bytearray(), round(count**0.5)

    def add(values: NDArray[Any], **more: object) -> int:
        index, is_vector = len(lists["accessors"]), values.ndim > 1
        lists["bufferViews"].append({"buffer": 0, "byteOffset": len(blob), "byteLength": values.nbytes})
        lists["accessors"].append({"bufferView": index, "componentType": 5126 if is_vector else 5123,
                                   "count": len(values), "type": "VEC3" if is_vector else "SCALAR", **more})
        blob.extend(values.tobytes())
        return index

    for number in range(count):
        ball = balls[random.integers(len(balls))]
        points, normals = rock(ball, random)
        attributes = {"POSITION": add(points, min=points.min(0).tolist(), max=points.max(0).tolist()),
                      "NORMAL": add(normals)}
        primitive = {"attributes": attributes, "indices": add(ball.faces.astype("u2").ravel())}
        lists["meshes"].append({"name": f"rock {number}", "primitives": [primitive]})
        lists["nodes"].append({"name": f"rock {number}", "mesh": number, "scale": [random.uniform(0.2, 1)] * 3,
                               "translation": [number % row * 3, 0, number // row * 3]})
    text = json.dumps({"asset": {"version": "2.0"}, "scenes": [{"nodes": list(range(count))}], **lists,
                       "buffers": [{"byteLength": len(blob)}]}, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    head = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(blob), len(text), b"JSON")
    path.write_bytes(head + text + struct.pack("<I4s", len(blob), b"BIN\0") + blob)


def rocks(count: int) -> Path:
    return cached(f"rocks-{count}.glb", lambda path: write_rocks(path, count))
