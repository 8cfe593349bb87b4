"""STL, read and written, and gzip, which any input may use."""

import gzip
import struct
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle

FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
RING = meshes.torus(6)
RING.points = RING.points.astype("f4")


def binary(mesh, title=b"", count=None):
    facets = np.zeros(len(mesh.faces), FACET)
    facets["corners"] = mesh.corners
    return title.ljust(80) + struct.pack("<I", len(facets) if count is None else count) + facets.tobytes()


def text(mesh):
    facet = "facet normal 0 0 0\n outer loop\n" + "  vertex %.16e %.16e %.16e\n" * 3 + " endloop\nendfacet\n"
    facets = "".join(facet % tuple(row) for row in mesh.corners.reshape(-1, 9).tolist())
    return f"solid a part\n{facets}endsolid a part\n".encode()


def read(data, name="in.stl", ranks=0):
    Path(name).write_bytes(data)
    whittle("convert", name, "out.ply", ranks=ranks)
    return meshes.read_ply("out.ply")


SPELLINGS = {
    "binary": binary(RING),
    "binary titled solid": binary(RING, b"solid ring"),
    "binary with no count": binary(RING, b"solid ring", 0),
    "binary with a tail": binary(RING) + b"\r\n",
    "text": text(RING),
    "upper case and CR LF": text(RING).upper().replace(b"\n", b"\r\n"),
    "CR, tabs and a mark": b"\xef\xbb\xbf" + text(RING).replace(b"\n", b"\r").replace(b" ", b"\t"),
    "several solids": text(RING).replace(b"endfacet\n", b"end facet\nend solid\n\nsolid caf\xe9\n", 3),
    "normals that are no numbers": text(RING).replace(b"normal 0", b"normal -1.#IND"),
    "no endsolid": text(RING).rsplit(b"endsolid")[0],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_are_read_and_welded(spelling):
    mesh = read(SPELLINGS[spelling])
    assert mesh.points.dtype == np.float32 and (mesh.corners == RING.corners).all()
    meshes.assert_valid(mesh, euler=0)


REFUSALS = {
    "promises 72 triangles": binary(RING, b"solid ring")[:-20],
    "promises 4000000000 triangles": binary(RING, count=4_000_000_000),
    "counts 3 triangles, but it holds 72": binary(RING, count=3),
    "shorter than an STL header": bytes(40),
    "truncated in the middle of a facet": text(RING).rsplit(b"endloop", 1)[0],
    "has a decimal comma": text(RING).replace(b".", b","),
    "line 7: the facet has more than 3": text(RING).replace(b"endloop", b"vertex 0 0 0", 1),
    "line 1: expected solid": b"<html>Not found</html>\n",
    "UTF-16": text(RING).decode().encode("utf-16"),
    "gzip data is truncated": gzip.compress(text(RING))[:-3],
    "gzip data is damaged": gzip.compress(text(RING))[:-8] + bytes(8),
    "empty": gzip.compress(b""),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals(cause):
    Path("in.stl").write_bytes(REFUSALS[cause])
    message = refusal("convert", "in.stl", "out.ply")
    assert "in.stl" in message and cause in message


@pytest.mark.parametrize("encode", [binary, text])
def test_large_files_on_any_number_of_ranks(encode):
    ring = meshes.torus(130)
    data = encode(ring)
    meshes.assert_valid(read(data), euler=0)
    alone = Path("out.ply").read_bytes()
    assert len(read(gzip.compress(data, 1), "in.stl.gz", ranks=3).faces) == len(ring.faces)
    assert Path("out.ply").read_bytes() == alone


def test_gzip_members_are_joined():
    data = text(RING)
    assert (read(gzip.compress(data[:999]) + gzip.compress(data[999:]), "in.stl.gz").corners == RING.corners).all()


def test_a_gzip_bomb_is_refused_on_all_ranks():
    Path("in.stl.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 100)
    assert "limit of 200 times its size" in refusal("convert", "in.stl.gz", "out.ply", ranks=2)


def test_writing():
    whittle("convert", meshes.write_ply("in.ply", RING), "out.stl", ranks=2)
    data = Path("out.stl").read_bytes()
    facets = np.frombuffer(data, FACET, offset=84)
    assert not data.startswith(b"solid") and struct.unpack_from("<I", data, 80) == (len(RING.faces),)
    assert (facets["corners"] == RING.corners).all()
    assert np.allclose(facets["normal"], RING.normals / np.linalg.norm(RING.normals, axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("size", [1, 50_000])
def test_georeferenced_coordinates_need_recentring(size):
    far = meshes.Mesh(RING.points.astype(float) * size + [500000.1, 4500000.1, 300.1], RING.faces)
    assert (read(text(far)).corners == far.corners).all()
    assert "--recenter" in refusal("convert", "in.stl", "out.stl")
    whittle("convert", "in.stl", "out.stl", "--recenter")
    shift = far.corners - read(Path("out.stl").read_bytes()).corners
    assert np.ptp(shift, axis=(0, 1)).max() < 1e-6 * size
