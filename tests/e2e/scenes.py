"""Making and taking apart glTF files, and a mesh that has every kind of attribute."""

import json
import struct
import zlib
from pathlib import Path

import meshes
import numpy as np
from harness import ROOT, run, whittle

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = ["SCALAR", "VEC2", "VEC3", "VEC4"]


def png(shade):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    head = chunk(b"IHDR", struct.pack(">2I5B", 1, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(bytes([0, shade]))) + chunk(b"IEND", b"")


class Gltf:
    def __init__(self, mesh=None, **document):
        self.blob = b""
        self.json = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}], **document}
        if mesh:
            self.mesh(self.primitive(mesh))

    def add(self, key, item):
        self.json.setdefault(key, []).append(item)
        return len(self.json[key]) - 1

    def view(self, data, **more):
        place = {"buffer": 0, "byteOffset": len(self.blob), "byteLength": len(data)}
        self.blob += data + bytes(-len(data) % 4)
        return self.add("bufferViews", place | more)

    def described(self, values, **more):
        rows = values.reshape(len(values), -1)
        item = {"componentType": COMPONENTS[values.dtype.name], "count": len(rows), "type": TYPES[rows.shape[1] - 1]}
        return self.add("accessors", item | {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()} | more)

    def accessor(self, values, **more):
        return self.described(values, bufferView=self.view(values.tobytes()), **more)

    def primitive(self, mesh, index_type="u4", **attributes):
        arrays = {"POSITION": mesh.points.astype("f4"), **attributes}
        return {
            "attributes": {name: self.accessor(values) for name, values in arrays.items()},
            "indices": self.accessor(mesh.faces.astype(index_type).ravel()),
        }

    def mesh(self, *primitives):
        self.add("meshes", {"primitives": list(primitives)})
        return self

    def text(self, **buffer):
        return json.dumps({"buffers": [{"byteLength": len(self.blob), **buffer}]} | self.json).encode()

    def save(self, path="in.glb"):
        text = self.text()
        text += b" " * (-len(text) % 4)
        head = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(self.blob), len(text), b"JSON")
        Path(path).write_bytes(head + text + struct.pack("<I4s", len(self.blob), b"BIN\0") + self.blob)
        return path


def read_glb(path):
    data = Path(path).read_bytes()
    size = struct.unpack_from("<I", data, 12)[0]
    model = Gltf()
    model.json, model.blob = json.loads(data[20:20 + size]), data[28 + size:]
    return model


def view_bytes(model, index):
    view = model.json["bufferViews"][index]
    return model.blob[view["byteOffset"]:][:view["byteLength"]]


def values(model, semantic):
    accessor = model.json["accessors"][model.json["meshes"][0]["primitives"][0]["attributes"][semantic]]
    dtype = next(name for name, code in COMPONENTS.items() if code == accessor["componentType"])
    return np.frombuffer(view_bytes(model, accessor["bufferView"]), dtype).reshape(accessor["count"], -1)


def assert_valid(*paths):
    folder = ROOT / "tests/gltf-validator"
    if not (folder / "node_modules").exists():
        run(["npm", "ci", "--no-audit", "--no-fund"], cwd=folder)
    for path, messages in json.loads(run(["node", folder / "validate.js", *paths]).stdout).items():
        assert not messages, path


def as_ply(*words, ranks=0):
    whittle("convert", *words, "out.ply", ranks=ranks)
    return meshes.read_ply("out.ply")


def rich_mesh(side=12):
    """Georeferenced, on two texture pages, which it saves."""
    mesh = meshes.hills(side)
    random, count = np.random.default_rng(1), len(mesh.points)
    normals = random.normal(size=(3, count))
    mesh.vertex_fields = {
        **{name: random.integers(0, 256, count).astype("u1") for name in ("red", "green", "blue", "alpha")},
        **dict(zip(("nx", "ny", "nz"), (normals / np.linalg.norm(normals, axis=0)).astype("f4"))),
        "Quality/1": random.random(count, "f4"),
        "time": 1.3e9 + np.arange(count) / 1024,
        "class": random.integers(-100, 100, count).astype("i1"),
        "origin": random.integers(0, 2**32, count).astype("u4"),
    }
    centres = mesh.corners.mean(axis=1)
    mesh.face_fields = {
        "texcoord": mesh.corners[:, :, :2].reshape(-1, 6).astype("f4"),
        "texnumber": (centres[:, 0] > 0.5).astype("i4"),
        "segment": (centres[:, 1] * 3).astype("u1"),
    }
    mesh.points = mesh.points * 100 + [500_000.125, 5_400_000.5, 300]
    mesh.comments = ["EPSG:32632 Zürich", "TextureFile page 0.png", "TextureFile pä&ge.png"]
    Path("page 0.png").write_bytes(png(0))
    Path("pä&ge.png").write_bytes(png(255))
    return mesh


def assert_same(got, wanted, slack=0.0):
    """Corner by corner, in any order of the faces."""
    def order(mesh):
        return np.lexsort(np.round(mesh.corners.mean(axis=1)[:, :2] + 0.0123, 1).T)

    a, b = order(got), order(wanted)
    assert np.abs(got.corners[a] - wanted.corners[b]).max() <= slack
    assert sorted(got.comments) == sorted(wanted.comments)
    assert got.vertex_fields.keys() == wanted.vertex_fields.keys()
    assert got.face_fields.keys() == wanted.face_fields.keys()
    for name, column in wanted.vertex_fields.items():
        assert got.vertex_fields[name].dtype == column.dtype, name
        assert np.array_equal(got.vertex_fields[name][got.faces[a]], column[wanted.faces[b]]), name
    for name, column in wanted.face_fields.items():
        assert np.allclose(got.face_fields[name][a], column[b], rtol=0, atol=1e-7), name
