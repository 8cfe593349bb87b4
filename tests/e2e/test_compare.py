"""`whittle compare` on pairs whose distances are known in closed form."""

import json
import struct
import zlib
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from meshes import Mesh
from pytest import approx


def compare(a, b, *options, **keywords):
    meshes.write_ply("a.ply", a)
    meshes.write_ply("b.ply", b)
    return json.loads(whittle("compare", "a.ply", "b.ply", "--json", *options, **keywords).stdout)


def moved(mesh, scale=1, offset=0):
    return Mesh(mesh.points * scale + offset, mesh.faces)


def test_a_ramp_weighs_by_area_and_not_by_vertex():
    crowded = meshes.grid(150)
    crowded.points[:, 0] **= 3
    told = compare(crowded, meshes.grid(3, lambda x, y: 0.01 * x))
    assert (told["mean"], told["rms"], told["max"]) == approx((0.005, 0.01 / 3**0.5, 0.01), rel=0.01)


def test_concentric_spheres():
    told = compare(meshes.sphere(80), moved(meshes.sphere(70), 1.1), ranks=2)
    assert (told["mean"], told["max"]) == approx((0.1, 0.1), rel=0.005)
    assert (told["area_change"], told["volume_change"]) == approx((0.21, 0.331), rel=0.005)


def test_a_mesh_is_no_distance_from_itself():
    told = compare(meshes.torus(200), meshes.shuffled(meshes.torus(200)))
    assert told["max"] < 1e-6 and told["a"]["edges"] == told["b"]["edges"]


def test_meshes_that_lie_far_apart():
    told = compare(meshes.sphere(80), moved(meshes.sphere(80), 1, [0, 50, 0]), ranks=2)
    assert (told["mean"], told["max"]) == approx((49 + 1 / 150, 50), abs=0.005)


def test_a_turned_result_gets_a_warning_and_a_coarse_one_none():
    meshes.write_ply("a.ply", meshes.hills(60))
    for options, is_turned in ((["--up", "z"], True), ([], False)):
        whittle("simplify", "a.ply", "b.glb", "--triangles", 20, *options)
        assert ("moved or turned" in whittle("compare", "a.ply", "b.glb").stderr) == is_turned


def test_a_missing_half_shows_one_way():
    told = compare(meshes.grid(200), moved(meshes.grid(150), [0.5, 1, 1]))
    assert told["b_to_a"]["max"] < 1e-6
    assert (told["a_to_b"]["mean"], told["max"]) == approx((0.125, 0.5), rel=0.005)


def test_the_largest_distance_is_found_inside_a_face():
    whole = meshes.grid(30)
    told = compare(whole, Mesh(whole.points, np.delete(whole.faces, 435, axis=0)))
    assert told["max"] == approx((1 - 0.5**0.5) / 30, rel=0.05)


def test_survey_coordinates_keep_their_precision():
    far = np.array([5e5, 6e6, 100])
    assert compare(moved(meshes.grid(20), 1, far), moved(meshes.grid(7), 1, far + [0, 0, 1e-3]))["mean"] == approx(1e-3)


def test_heatmap_and_image_are_the_same_on_any_ranks():
    a, b = meshes.sphere(80), meshes.sphere(6)
    outputs = []
    for keywords in ({}, {"ranks": 3}, {"env": {"WHITTLE_PORTABLE": "1"}}):
        told = compare(a, b, "--heatmap", "heat.ply", "--image", "view.png", **keywords)
        outputs.append((told, Path("heat.ply").read_bytes(), Path("view.png").read_bytes()))
    assert outputs[0] == outputs[1] == outputs[2]

    heat = meshes.read_ply("heat.ply")
    meshes.assert_valid(heat, euler=2)
    error = heat.vertex_fields["error"]
    assert error.max() == approx(told["a_to_b"]["max"], rel=0.02)
    assert heat.vertex_fields["blue"][error.argmin()] > 200 > 100 > heat.vertex_fields["blue"][error.argmax()]

    png = outputs[0][2]
    width, height = struct.unpack(">II", png[16:24])
    at, data = 8, b""
    while at < len(png):
        size, kind = struct.unpack(">I4s", png[at : at + 8])
        data += png[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    # Rows are filtered into differences, which are 0 wherever the picture is blank.
    rows = np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, 1 + 3 * width)[:, 1:]
    assert all(np.mean(panel != 0) > 0.05 for panel in np.split(rows, 3, axis=1))


@pytest.mark.parametrize("option, name", [("--heatmap", "b.ply"), ("--heatmap", "x.abc"), ("--image", "no/x.png")])
def test_bad_outputs_are_refused(option, name):
    compare(meshes.cube(1), meshes.cube(2))
    assert name in refusal("compare", "a.ply", "b.ply", option, name, ranks=2)


def test_a_missing_result_leaves_no_picture():
    meshes.write_ply("a.ply", meshes.cube(1))
    assert "b.ply" in refusal("compare", "a.ply", "b.ply", "--image", "view.png", ranks=2)
