"""Every format to every other keeps what both can hold, and tiles in any mix of formats are one mesh."""

import itertools
from pathlib import Path
from urllib.parse import quote

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from meshes import Mesh, read_ply, write_ply
from test_convert import UTM, tiles_of
from test_gltf import textured
from test_ply import PNG

WITH_ATTRIBUTES = ["ply", "obj", "glb", "gltf", "h5", "xdmf"]
FORMATS = [*WITH_ATTRIBUTES, "stl"]


def through(mesh, *formats, ranks=0):
    """Each step goes to a folder of its own, so that side files must be found from there."""
    path = write_ply("in.ply", mesh)
    for step, extension in enumerate([*formats, "ply"]):
        Path(str(step)).mkdir()
        whittle("convert", path, path := Path(str(step), f"mesh.{extension}"), ranks=ranks)
    return read_ply(path), path.parent


def face_order(mesh):
    """Formats may group faces by material."""
    return np.lexsort(np.round(mesh.corners.sum(axis=1) - 3 * mesh.points.min(axis=0), 2).T)


def dressed():
    random = np.random.default_rng(0)
    ring = meshes.torus(12)
    normals = (ring.points / np.linalg.norm(ring.points, axis=1, keepdims=True)).astype("f4")
    fields = dict(zip(("nx", "ny", "nz"), normals.T))
    fields |= {name: random.integers(0, 256, len(normals), "u1") for name in ("red", "green", "blue")}
    pages = (np.arange(len(ring.faces)) // 50 % 2).astype("i4")
    texcoords = (ring.corners[:, :, :2].reshape(-1, 6) / 8 + 0.25 + pages[:, None] / 2).astype("f4")
    for page in range(2):
        Path(f"page{page}.png").write_bytes(PNG + bytes([page]))
    comments = ["TextureFile page0.png", "TextureFile page1.png"]
    return Mesh(ring.points.astype("f4"), ring.faces, fields, {"texcoord": texcoords, "texnumber": pages}, comments)


@pytest.mark.parametrize("first, second", itertools.permutations(FORMATS, 2))
def test_floats_are_kept_exactly(first, second):
    ring = meshes.torus(12)
    before = Mesh(ring.points.astype("f4"), ring.faces)
    after, _ = through(before, first, second)
    assert np.array_equal(after.corners, before.corners) and after.points.dtype == "f4"
    meshes.assert_valid(after, euler=0)


@pytest.mark.parametrize("first, second", itertools.permutations(WITH_ATTRIBUTES, 2))
def test_attributes_are_kept(first, second):
    before = dressed()
    after, folder = through(before, first, second)
    was, now = face_order(before), face_order(after)
    assert np.array_equal(after.corners[now], before.corners[was]) and len(after.points) == len(before.points)
    for name, values in before.vertex_fields.items():
        assert np.allclose(after.vertex_fields[name][after.faces[now]], values[before.faces[was]], 0, 1e-6), name
    assert np.allclose(after.face_fields["texcoord"][now], before.face_fields["texcoord"][was], 0, 1e-6)
    pages = [line.split(" ", 1)[1] for line in after.comments if line.startswith("TextureFile")]
    shown = np.array([(folder / name).read_bytes()[-1] for name in pages])[after.face_fields["texnumber"]]
    assert np.array_equal(shown[now], before.face_fields["texnumber"][was])


@pytest.mark.parametrize("first, second", itertools.permutations(WITH_ATTRIBUTES, 2))
def test_georeferenced_positions_keep_their_precision(first, second):
    """At this northing a float steps by half a metre. glTF has floats around an origin."""
    land = meshes.hills(10)
    before = Mesh(land.points * 4 + UTM, land.faces)
    after, _ = through(before, first, second)
    assert np.abs(after.corners - before.corners).max() <= (1e-6 if "gl" in first + second else 0)
    assert len(after.points) == len(before.points)


def test_stl_takes_georeferenced_positions_only_recentred():
    land = meshes.hills(10)
    write_ply("in.ply", before := Mesh(land.points * 4 + UTM, land.faces))
    assert "--recenter" in refusal("convert", "in.ply", "out.stl")
    told = whittle("convert", "in.ply", "out.stl", "--recenter").stderr
    whittle("convert", "out.stl", "out.ply")
    offset = np.array(told.split("offset ")[1].split()[:3], float)
    assert np.abs(read_ply("out.ply").corners + offset - before.corners).max() < 1e-6


@pytest.mark.parametrize("options, ranks", [((), 0), (("--recenter",), 3)])
def test_tiles_join_across_formats(options, ranks):
    ball = meshes.sphere(12)
    whole = Mesh((ball.points + 5).astype("f4"), ball.faces)
    names = [f"tile{i}.{extension}" for i, extension in enumerate(FORMATS)]
    for name, tile in zip(names, tiles_of(whole, len(names))):
        whittle("convert", write_ply("part.ply", tile), name)
    whittle("convert", *names, "out.ply", *options, ranks=ranks)
    after = read_ply("out.ply")
    assert np.array_equal(after.corners, whole.corners - (5 if options else 0))
    meshes.assert_valid(after, euler=2)


@pytest.mark.parametrize(
    "made, source, output", [("a.h5", "a.xdmf", "a.h5"), ("a.h5", "a.xdmf", "a.hdf5"), ("a.h5", "a.h5", "a.xdmf")]
)
def test_companion_files_of_an_input_are_never_replaced(made, source, output):
    whittle("convert", write_ply("in.ply", meshes.grid(2)), made)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "also an input" in refusal("convert", source, output)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_an_input_s_material_library_is_never_replaced():
    whittle("convert", write_ply("in.ply", dressed()), "model.obj")
    Path("model.obj").rename("scan.obj")
    assert "model.mtl: this output is also an input" in refusal("convert", "scan.obj", "model.obj")


@pytest.mark.parametrize("extension", ["obj", "gltf", "xdmf"])
@pytest.mark.parametrize("stem", [" a", "a\\b", "\\a", "\ta\rb", "-s 2 #%41"])
def test_side_files_are_found_whatever_the_output_is_called(stem, extension):
    Path("a.mtl").write_text("another program's")
    whittle("convert", write_ply("in.ply", dressed()), f"./{stem}.{extension}")
    assert "missing" not in whittle("convert", f"./{stem}.{extension}", "out.ply").stderr
    assert read_ply("out.ply").comments == dressed().comments
    assert Path("a.mtl").read_text() == "another program's"


@pytest.mark.parametrize("extension", ["ply", "obj", "gltf"])
@pytest.mark.parametrize("name", [" a.png", "a\\b.png", "-s 2 a.png"])
def test_images_are_found_whatever_they_are_called(name, extension):
    Path(name).write_bytes(PNG)
    whittle("convert", textured({"uri": quote(name)}).save(), f"between.{extension}")
    whittle("convert", f"between.{extension}", "out.glb")
    assert PNG in Path("out.glb").read_bytes()
