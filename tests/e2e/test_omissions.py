"""Whatever a reader or a writer drops is named in a warning, and nothing else is."""

from pathlib import Path

import meshes
import numpy as np
import pytest
import test_stl
from harness import whittle
from scenes import Gltf, png, read_glb, rich_mesh
from test_gltf import RING, TEXTURED, assert_valid, textured
from test_obj import SQUARE, save
from test_ply import with_faces


def left_out(*words, ranks=0):
    lines = whittle("convert", *words, ranks=ranks).stderr.splitlines()
    return sorted(name for line in lines if "warning" in line for name in line.split("left out: ")[1].split("; "))


@pytest.mark.parametrize("extension", ["glb", "gltf", "h5", "xdmf", "ply"])
def test_a_round_trip_that_loses_nothing_is_silent(extension):
    assert not left_out(meshes.write_ply("in.ply", rich_mesh()), f"between.{extension}")
    assert not left_out(f"between.{extension}", "out.ply")


def test_gltf_metadata_and_variants_are_named_once_for_all_tiles():
    names = ["EXT_structural_metadata", "KHR_materials_variants", "KHR_xmp_json_ld", "KHR_lights_punctual"]
    model = Gltf(RING, extensions=dict.fromkeys(names, {}), extensionsRequired=names, extras={"site": 7},
                 materials=[{"extensions": {"KHR_xmp_json_ld": {"packet": 0}}}], cameras=[{}], animations=[{}],
                 scenes=[{"nodes": [0, 1]}, {}], nodes=[{"mesh": 0, "name": "a"}, {"mesh": 0, "scale": [0, 0, 0]}])
    model.json["meshes"][0]["primitives"][0] |= {"extensions": {"EXT_mesh_features": {}}, "material": 0}
    model.mesh(model.primitive(RING)).json["meshes"][1]["extras"] = {"owner": "me"}
    assert left_out(model.save("a.glb"), model.save("b.glb"), "out.glb", ranks=2) == sorted([
        *names, "EXT_mesh_features", "document extras", "mesh extras", "node names", "cameras", "animations",
        "scenes other than the default", "nodes of scale 0", "meshes that are not in the scene"])
    assert read_glb("out.glb").json["materials"] == [{}]
    assert_valid("out.glb")


def test_a_list_too_long_for_a_message_is_counted():
    model = Gltf(RING, extensions={f"VENDOR_{number:04}": {} for number in range(1000)})
    *named, rest = left_out(model.save(), "out.ply")
    assert named and rest == f"and {1000 - len(named)} more"


@pytest.mark.parametrize("output, lost", [("out.obj", []), ("out.ply", ["name", "normalTexture"])])
def test_what_a_material_loses(output, lost):
    material = {**TEXTURED, "name": "wall", "normalTexture": {"index": 0}, "occlusionTexture": {"index": 0},
                "doubleSided": False, "emissiveFactor": [0, 0, 0], "extensions": {"KHR_materials_unlit": {}}}
    model = textured(png(1), materials=[material], samplers=[{"wrapS": 33071}])
    wanted = [f"material {name}" for name in (*lost, "occlusionTexture", "KHR_materials_unlit")]
    assert left_out(model.save(), output) == sorted([*wanted, "texture wrap modes"])


def test_what_obj_and_stl_cannot_hold():
    meshes.write_ply("in.ply", rich_mesh())
    fields = [f"the attribute {name}" for name in ("Quality/1", "time", "class", "origin", "segment")]
    assert left_out("in.ply", "out.obj") == sorted([*fields, "the colours' alpha"])
    standard = [f"the attribute {name}" for name in ("color", "normal", "texcoord", "material")]
    whittle("convert", "in.ply", "near.ply", "--recenter")
    assert left_out("near.ply", "out.stl") == sorted([*fields, *standard, "comments"])


def test_values_that_gltf_cannot_hold():
    mesh = meshes.grid(1)
    mesh.vertex_fields = {"heat": np.float32([np.nan, np.inf, 1, 2]), "batchid": np.uint32([0, 2**24, 2**24 + 1, 5])}
    told = whittle("convert", meshes.write_ply("in.ply", mesh), "out.glb", ranks=2).stderr
    assert "2 values of 'heat' are written as 0" in told and "1 values of 'batchid' are rounded" in told


def test_textures_without_coordinates():
    model = textured(png(1))
    del model.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"]
    assert "no coordinates for them" in whittle("convert", model.save(), "out.glb", "--flatten").stderr


@pytest.mark.parametrize("more, lost", [
    ("s off\n# a remark\n", []),
    ("l 1 2\n", ["points and lines"]),
    ("f 1 2\n", ["points and lines"]),
    ("s 1\n", ["smoothing groups"]),
    ("v 0 0 1 1 1 1 0.5\n", ["the colours' alpha"]),
    ("#MRGB ff102030\n", ["ZBrush's #MRGB colours"]),
    ("usemap bricks\n", ["statements such as 'usemap'"]),
    ("o lid\n", ["the name of its one group"]),
    ("mtllib in.mtl\nusemtl a\n", ["the MTL statement aniso"]),
    ("f 1 1 2\n", ["1 of the input's triangles, which have two corners at one point"]),
])
def test_obj_statements(more, lost):
    save("newmtl a\n# a remark\naniso 0.5\n", "in.mtl")
    assert left_out(save(SQUARE + more + "f 1 2 3\n"), "out.h5") == lost


def test_short_faces_in_ply():
    Path("in.ply").write_bytes(with_faces([[0, 1], [0, 1, 8]]))
    assert left_out("in.ply", "out.ply") == ["faces of fewer than three corners"]


@pytest.mark.parametrize("data, lost", [
    (test_stl.binary(RING), []),
    (test_stl.text(RING), []),
    (test_stl.binary(RING)[:-1] + b"\x80", ["the facets' spare bytes, which may be colours"]),
    (test_stl.SPELLINGS["several solids"], ["the division into named solids"]),
    (test_stl.text(RING).replace(b"\n", b"\ncolor 1 0 0\n", 1), ["the solids' colours"]),
], ids=range(5))
def test_stl_colours_and_solids(data, lost):
    assert left_out(save(data, "in.stl"), "out.ply") == lost
