"""Writes the meshes and hierarchies that the browser tests show, into the current folder, with the given program."""

import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import xxhash
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/e2e"))
import meshes  # noqa: E402


STREAM = 4096
# As in pixels.js.
PATCHES = [(200, 40, 40), (40, 200, 40), (40, 40, 200), (200, 200, 40), (200, 40, 200), (40, 200, 200)]


def whittle(*words):
    subprocess.run([sys.argv[1], *words, "--quiet"], check=True, stderr=subprocess.DEVNULL)


def write_image(path, rows):
    Image.fromarray(np.repeat(np.repeat(np.array(rows, np.uint8), 8, 0), 8, 1)).save(path, quality=98)


def write_ktx2(path, color):
    """Basis Universal's UASTC, 8 texels wide with all its levels, in blocks of one colour (mode 8)."""
    block = (0x17 | int.from_bytes(bytes([*color, 255]), "little") << 5).to_bytes(16, "little")
    levels = [4 * block, block, block, block]
    sample = struct.pack("<HBB4xII", 0, 127, 0, 0, 2**32 - 1)
    format_ = struct.pack("<IIHH4B4BB7x", 44, 0, 2, 40, 166, 1, 2, 0, 3, 3, 0, 0, 16) + sample
    start = 80 + 24 * len(levels)
    header = struct.pack("<13I2Q", 0, 1, 8, 8, 0, 0, 1, len(levels), 0, start, len(format_), 0, 0, 0, 0)
    first = start + len(format_) + 4  # a multiple of 16
    index = [struct.pack("<3Q", first + sum(map(len, levels[i + 1:])), len(level), len(level))
             for i, level in enumerate(levels)]
    Path(path).write_bytes(b"".join([b"\xabKTX 20\xbb\r\n\x1a\n", header, *index, format_, bytes(4), *levels[::-1]]))


def write_wall(name, images):
    """A long, rough, open wall that faces -z, with a square for each image from x = 0 on."""
    square = meshes.grid(6)
    lines, materials = [f"mtllib {name}.mtl"], []
    for i, image in enumerate(images):
        for x, y, _ in square.points:
            lines += [f"v {i + x} {y} {0.05 * np.sin(3 * (i + x)) * np.cos(4 * y)}", f"vt {x} {y}"]
        faces = square.faces[:, ::-1] + 1 + i * len(square.points)
        lines += [f"usemtl m{i}", *("f " + " ".join(f"{v}/{v}" for v in face) for face in faces)]
        materials += [f"newmtl m{i}", "Kd 0.6 0.6 0.6", f"map_Kd {image}"]
    Path(f"{name}.obj").write_text("\n".join(lines) + "\n")
    Path(f"{name}.mtl").write_text("\n".join(materials) + "\n")


def write_walls():
    images = [f"patch{i}.{kind}" for i, kind in enumerate("png jpg webp ktx2 png jpg".split())]
    for image, color in zip(images, PATCHES):
        write_ktx2(image, color) if image.endswith("ktx2") else write_image(image, [[color]])
    write_wall("wall", images)
    whittle("convert", "wall.obj", "wall.glb")
    write_image("survey.tif", [[PATCHES[1]]])
    Path("cut.png").write_bytes(Path(images[0]).read_bytes()[:45])
    write_wall("torn", [images[0], "survey.tif", "cut.png", "absent.png"])


def write_site():
    """Level ground, 100 m wide at map coordinates, with three masts of 20 m that are 0.1 m thick, and fields."""
    ground = meshes.grid(16)
    parts = [meshes.Mesh(100 * ground.points.astype("f8"), ground.faces)]
    mast = meshes.cube(1)
    parts += [meshes.Mesh(mast.points * [0.05, 0.05, 10] + [x, 50, 10], mast.faces) for x in (30, 50, 70)]
    site = meshes.joined(*parts)
    x, y, _ = site.points.T
    site.vertex_fields = {
        "time": np.where(y > 80, np.nan, 1e9 + x),
        "class": np.where(x < 50, -3, 7).astype("i1"),
        **{f"wind_{k}": np.full(len(x), value, "f4") for k, value in enumerate([3, 4])},
    }
    site.face_fields = {"parcel": (site.corners.mean(axis=1)[:, 1] // 25).astype("i4")}
    site.points = site.points + [500000, 5400000, 300]
    meshes.write_ply("site.ply", site)
    # The same with the ground 2 m higher from x = 50 on.
    site.points[: len(ground.points), 2] += 2 * (x[: len(ground.points)] >= 50)
    meshes.write_ply("raised.ply", meshes.Mesh(site.points, site.faces))


def lengthen_normals(source, path):
    """Makes them 2 pi long, as some scanners' are. The first release stored those as they were."""
    data = bytearray(Path(source).read_bytes())
    end = STREAM + struct.unpack_from("<I", data, STREAM + 12)[0]
    at = data.index(struct.pack("<Id", 3, 512), STREAM, end)
    struct.pack_into("<Id", data, at, 3, 512 / (2 * np.pi))
    struct.pack_into("<Q", data, STREAM + 16, xxhash.xxh3_64_intdigest(data[STREAM + 24:end]))
    Path(path).write_bytes(data)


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
    write_image("poster.png", [[(255, 0, 0)], [(0, 255, 0)]])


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
write_walls()
write_site()
meshes.write_ply("ball.ply", rough_ball(110))
meshes.write_ply("pebble.ply", rough_ball(12))
hills = meshes.hills(40)
meshes.write_ply("survey.ply", meshes.Mesh(hills.points.astype(np.float64) + [500000, 5400000, 300], hills.faces))
for name in "ball pebble painted survey site".split():
    whittle("hierarchy", f"{name}.ply", f"{name}.h5")
for name in ["poster.obj", "wall.glb", "torn.obj"]:
    whittle("hierarchy", name, Path(name).with_suffix(".h5"), "--textures", "keep")
whittle("hierarchy", "wall.glb", "baked.h5", "--textures", "bake")  # which keeps the KTX2 image
whittle("generate", "scan", "rooms.ply", "--triangles", "30k", "--texels", "1M")
whittle("hierarchy", "rooms.ply", "rooms.h5", "--textures", "bake")
whittle("hierarchy", "site.ply", "recentred.h5", "--recenter")
whittle("simplify", "pebble.ply", "pebble-{}.glb", "--triangles", "600,100,20", "--compress", "meshopt")
lengthen_normals("painted.h5", "painted.h5")
