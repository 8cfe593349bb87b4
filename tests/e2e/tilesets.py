"""Taking a tileset apart as a client would, a painted survey, and geodesy that owes nothing to PROJ."""

import ctypes
import ctypes.util
import functools
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path

import meshes
import numpy as np
from harness import whittle
from meshes import Mesh
from PIL import Image
from scenes import COMPONENTS, TYPES, read_glb, view_bytes

MESHOPT = ctypes.CDLL(ctypes.util.find_library("meshoptimizer"))
Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
RADIUS, FLATTENING = 6378137, 1 / 298.257223563


def decoded(model, index):
    accessor = model.json["accessors"][index]
    stream = model.json["bufferViews"][accessor["bufferView"]]["extensions"]["EXT_meshopt_compression"]
    packed = model.blob[stream["byteOffset"]:][:stream["byteLength"]]
    result = ctypes.create_string_buffer(stream["count"] * stream["byteStride"])
    sizes = ctypes.c_size_t(stream["count"]), ctypes.c_size_t(stream["byteStride"])
    decode = MESHOPT.meshopt_decodeIndexBuffer if stream["mode"] == "TRIANGLES" else MESHOPT.meshopt_decodeVertexBuffer
    assert decode(result, *sizes, packed, ctypes.c_size_t(len(packed))) == 0
    if "filter" in stream:
        getattr(MESHOPT, "meshopt_decodeFilter" + stream["filter"][:3].title())(result, *sizes)
    dtype = next(name for name, code in COMPONENTS.items() if code == accessor["componentType"])
    return np.frombuffer(result.raw, dtype).reshape(accessor["count"], -1)[:, :TYPES.index(accessor["type"]) + 1]


@dataclass
class Tile:
    path: Path
    box: np.ndarray  # its lower and upper corner
    error: float
    children: list

    @functools.cached_property
    def model(self):
        return read_glb(self.path)

    @property
    def primitives(self):
        return self.model.json["meshes"][0]["primitives"]

    def values(self, semantic):
        return np.concatenate([decoded(self.model, part["attributes"][semantic]) for part in self.primitives])

    @functools.cached_property
    def mesh(self):
        """With Z up, before the root's transform."""
        arrays = ((part["attributes"]["POSITION"], part["indices"]) for part in self.primitives)
        whole = meshes.joined(*(
            Mesh(decoded(self.model, points), decoded(self.model, faces).reshape(-1, 3).astype(int))
            for points, faces in arrays
        ))  # fmt: skip
        points = whole.points.astype(float) + self.model.json["nodes"][0].get("translation", 0)
        return Mesh(points @ Y_UP_TO_Z_UP.T, whole.faces)

    def image(self):
        (image,) = self.model.json["images"]
        return np.asarray(Image.open(io.BytesIO(view_bytes(self.model, image["bufferView"]))).convert("RGB"), float)

    def all(self):
        return [self, *(tile for child in self.children for tile in child.all())]

    def cut(self, refines):
        """The tiles that show where `refines` says which are replaced."""
        if not (self.children and refines(self)):
            return [self]
        return [tile for child in self.children for tile in child.cut(refines)]

    def finest(self):
        return self.cut(lambda tile: True)


def read_tile(described, file):
    path = Path(os.path.normpath(file.parent / described["content"]["uri"]))
    if path.suffix == ".json":
        assert "children" not in described
        return read_tile(json.loads(path.read_text())["root"], path)
    middle, *axes = np.reshape(described["boundingVolume"]["box"], (4, 3))
    half = np.abs(axes).sum(axis=0)
    children = [read_tile(child, file) for child in described.get("children", [])]
    return Tile(path, np.array([middle - half, middle + half]), described["geometricError"], children)


def make_tiles(*words, folder="tiles", **how):
    """Gives the root, a function from its frame to the tileset's, and the report."""
    whittle("tiles", *words, folder, "--report", "report.json", **how)
    file = Path(folder, "tileset.json")
    root = json.loads(file.read_text())["root"]
    matrix = np.reshape(root.get("transform", np.eye(4)), (4, 4))
    report = json.loads(Path("report.json").read_text())
    return read_tile(root, file), lambda points: points @ matrix[:3, :3] + matrix[3, :3], report


def surface(tiles):
    return meshes.welded(meshes.joined(*(tile.mesh for tile in tiles)))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def face_set(mesh, decimals=None):
    """The faces by their corners' positions, whatever their order and first corner."""
    corners = (mesh.corners if decimals is None else mesh.corners.round(decimals)).tolist()
    return sorted(min(face[i:] + face[:i] for i in range(3)) for face in corners)


def paint(x, y):
    """Over the unit square, with no symmetry; from 0 to 255."""
    return 128 + 100 * np.stack([np.sin(9 * x + 2 * y), np.cos(13 * y - 3 * x), np.sin(17 * x * y + 1)], axis=-1)


def painted_hills(side, texels, place=lambda points: points, path="in.ply"):
    """Saves hills that an image paints from above. Gives them before `place` has moved them."""
    hills = meshes.hills(side)
    x, y = np.meshgrid(*[(np.arange(texels) + 0.5) / texels] * 2)
    Image.fromarray(paint(x, 1 - y).astype("u1")).save("paint.png", compress_level=1)
    texcoords = {"texcoord": hills.points[hills.faces][..., :2].reshape(-1, 6)}
    meshes.write_ply(path, Mesh(place(hills.points), hills.faces, {}, texcoords, ["TextureFile paint.png"]))
    return hills


def earth_points(latitude, longitude, height):
    """From degrees and metres on WGS 84."""
    north, east = np.radians(latitude), np.radians(longitude)
    squared = FLATTENING * (2 - FLATTENING)
    normal = RADIUS / np.sqrt(1 - squared * np.sin(north) ** 2)
    across = (normal + height) * np.cos(north)
    along = (normal * (1 - squared) + height) * np.sin(north)
    return np.stack([across * np.cos(east), across * np.sin(east), along], axis=-1)


def east_north_up(latitude, longitude):
    """As rows."""
    up = earth_points(latitude, longitude, 1e7) - earth_points(latitude, longitude, 0)
    east = np.cross([0, 0, 1], up)
    axes = np.array([east, np.cross(up, east), up])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def from_utm(zone, easting, northing):
    """The latitude and longitude in a northern zone, by Krüger's series to the third order: good to 0.1 mm."""
    n = FLATTENING / (2 - FLATTENING)
    plane = (northing + 1j * (easting - 5e5)) / (0.9996 * RADIUS / (1 + n) * (1 + n**2 / 4 + n**4 / 64))
    terms = n / 2 - 2 * n**2 / 3 + 37 * n**3 / 96, n**2 / 48 + n**3 / 15, 17 * n**3 / 480
    sphere = plane - sum(term * np.sin(2 * j * plane) for j, term in enumerate(terms, 1))
    isometric = np.arctanh(np.sin(sphere.real) / np.cosh(sphere.imag))
    eccentricity, sine = np.sqrt(FLATTENING * (2 - FLATTENING)), 0
    for _ in range(10):
        sine = np.tanh(isometric + eccentricity * np.arctanh(eccentricity * sine))
    east = np.arctan2(np.sinh(sphere.imag), np.cos(sphere.real))
    return np.degrees(np.arcsin(sine)), 6 * zone - 183 + np.degrees(east)
