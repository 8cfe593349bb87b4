"""Writes the meshes that the browser tests show, into the current folder."""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/e2e"))
import meshes  # noqa: E402


def write_png(path, rows):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = np.repeat(np.repeat(np.array(rows, np.uint8), 8, 0), 8, 1)
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b""))


def write_poster():
    """The unit square: its left half shows an image that is red above green, and its right half is blue."""
    square = meshes.grid(20)
    lines = ["mtllib poster.mtl"]
    lines += [f"v {x} {y} 0\nvt {x} {y}" for x, y, _ in square.points]
    left = square.points[square.faces, 0].mean(axis=1) < 0.5
    for name, faces in (("image", square.faces[left]), ("blue", square.faces[~left])):
        lines += [f"usemtl {name}", *("f " + " ".join(f"{i}/{i}" for i in face + 1) for face in faces)]
    Path("poster.obj").write_text("\n".join(lines) + "\n")
    Path("poster.mtl").write_text("newmtl image\nKd 1 1 1\nmap_Kd poster.png\nnewmtl blue\nKd 0 0 1\n")
    write_png("poster.png", [[(255, 0, 0)], [(0, 255, 0)]])


def write_painted():
    """The unit square, orange on the left and grey on the right. Normals in its upper half lean away."""
    square = meshes.grid(20)
    x, y, _ = square.points.T
    colors = np.where(x[:, None] < 0.5, [255, 128, 0], [64, 64, 64]).astype(np.uint8)
    normals = np.where(y[:, None] > 0.5, [0, 0.96, 0.28], [0, 0, 1]).astype(np.float32)
    square.vertex_fields = dict(zip("nx ny nz red green blue".split(), [*normals.T, *colors.T]))
    meshes.write_ply("painted.ply", square)


def rough_ball(side):
    """Closed, with all its radii between 0.9 and 1.1."""
    ball = meshes.sphere(side)
    x, y, z = ball.points.T.astype(np.float64)
    radius = 1 + 0.05 * np.sin(7 * x) * np.sin(6 * y + 5 * z) + 0.012 * np.sin(53 * x + 31 * z) * np.sin(47 * y)
    return meshes.Mesh((ball.points * radius[:, None]).astype(np.float32), ball.faces)


write_poster()
write_painted()
meshes.write_ply("ball.ply", rough_ball(110))
meshes.write_ply("pebble.ply", rough_ball(12))
hills = meshes.hills(40)
meshes.write_ply("survey.ply", meshes.Mesh(hills.points.astype(np.float64) + [500000, 5400000, 300], hills.faces))
