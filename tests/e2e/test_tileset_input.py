"""A tileset as an input: its finest tiles, under their transforms, are one mesh."""

import gzip
import json
import struct
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from meshes import Mesh
from scenes import Gltf, as_ply, read_glb
from simplifying import columns
from tilesets import Y_UP_TO_Z_UP, face_set

PATCH = meshes.grid(2, lambda x, y: x * y)
TURNS = {"X": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]), "Y": Y_UP_TO_Z_UP, "Z": np.eye(3)}
QUARTER = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


def glb(path="a.glb", up="Y", **document):
    """It is PATCH once a client has turned it to Z up."""
    return str(Gltf(Mesh(PATCH.points @ TURNS[up], PATCH.faces), **document).save(path))


def b3dm(path, features, binary=b"", batch=b"", **how):
    body = Path(glb(path, **how)).read_bytes()
    tables = [json.dumps({"BATCH_LENGTH": 0, **features}).encode(), binary, batch, b""]
    sizes = [len(table) for table in tables]
    header = struct.pack("<4s6I", b"b3dm", 1, 28 + sum(sizes) + len(body), *sizes)
    Path(path).write_bytes(b"".join([header, *tables, body]))
    return path


def transform(linear=np.eye(3), shift=(0, 0, 0)):
    return np.block([[np.transpose(linear), np.zeros((3, 1))], [np.array([*shift, 1])]]).ravel().tolist()


def tile(uri=None, *children, **more):
    described = {"geometricError": 1, "boundingVolume": {"sphere": [0, 0, 0, 9]}, **more}
    return described | ({"content": {"uri": uri}} if uri else {}) | ({"children": children} if children else {})


def tileset(root, path="tileset.json", asset=None, **more):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"asset": {"version": "1.1", **(asset or {})}, "root": root, **more}))
    return path


def patches(*shifts, linear=np.eye(3)):
    return face_set(meshes.joined(*(Mesh(PATCH.points @ np.transpose(linear) + at, PATCH.faces) for at in shifts)))


def shifted(x, *children, uri="a.glb", **more):
    return tile(uri, *children, transform=transform(shift=(x, 0, 0)), **more)


def test_only_the_finest_tiles_count():
    glb()
    replaced = shifted(10, shifted(2), shifted(4), uri="never opened.glb")
    added = shifted(20, shifted(2, shifted(2)), refine="ADD")
    with_empty_children = shifted(30, tile())
    several = tile(contents=[{"uri": "a.glb"}, {"uri": b3dm("b.b3dm", {"RTC_CENTER": [40, 0, 0]})}])
    result = as_ply(tileset(tile("a.glb", replaced, added, with_empty_children, several, refine="REPLACE")))
    assert face_set(result) == patches(*([x, 0, 0] for x in (0, 12, 14, 20, 22, 24, 30, 40)))


@pytest.mark.parametrize("ranks", [0, 2])
def test_transforms_go_through_external_tilesets_and_keep_their_digits(ranks):
    far = np.array([4e6 + 0.001, 5e5, 4.9e6])
    glb("the tile.glb")
    tileset(shifted(3, uri="../the%20tile.glb?v=2"), "inner/more.json")
    root = tile(None, shifted(1, uri="inner/more.json"), shifted(9, uri="inner/more.json"))
    result = as_ply(tileset(root | {"transform": transform(2 * QUARTER, far)}), ranks=ranks)
    assert face_set(result) == patches(far + [0, 8, 0], far + [0, 24, 0], linear=2 * QUARTER)


@pytest.mark.parametrize("up", TURNS)
def test_centres_are_added_once_the_content_is_turned(up):
    centre = [1000.5, -2000.25, 3000]
    uris = [
        b3dm("text.b3dm", {"RTC_CENTER": centre}, up=up),
        b3dm("binary.b3dm", {"RTC_CENTER": {"byteOffset": 4}}, struct.pack("<4f", 9, *centre), up=up),
        glb(up=up, extensions={"CESIUM_RTC": {"center": centre}}),
    ]
    tileset(tile(None, *(shifted(5 * i, uri=uri) for i, uri in enumerate(uris))), "inner.json")
    result = as_ply(tileset(tile("inner.json", transform=transform(QUARTER)), asset={"gltfUpAxis": up}))
    assert face_set(result) == patches(*(QUARTER @ np.add(centre, [5 * i, 0, 0]) for i in range(3)), linear=QUARTER)


def test_a_mirrored_tile_keeps_its_outside_and_its_normals():
    ball, model = meshes.sphere(3), Gltf()
    model.mesh(model.primitive(ball, NORMAL=ball.points)).save("ball.glb")
    result = as_ply(tileset(tile("ball.glb", transform=transform(np.diag([-2, 2, 2])))))
    assert result.volume == pytest.approx(8 * ball.volume)
    assert columns(result, "nx", "ny", "nz") == pytest.approx(result.points / 2, abs=1e-6)


def test_tiles_that_meet_are_welded_and_other_inputs_stay_in_place():
    Gltf(Mesh(meshes.grid(2).points @ Y_UP_TO_Z_UP, PATCH.faces)).save("a.glb")
    meshes.write_ply("next.ply", Mesh(meshes.grid(2).points - np.float32([1, 0, 0]), PATCH.faces))
    meshes.assert_valid(as_ply("next.ply", tileset(tile(None, shifted(0), shifted(1)))), euler=1, closed=False)


def test_one_tile_is_placed_in_a_gltf_output_too():
    whittle("convert", tileset(shifted(7, uri=glb())), "out.glb")
    assert len(read_glb("out.glb").json["nodes"]) == 1 and face_set(as_ply("out.glb")) == patches([7, 0, 0])


def test_tilesets_as_servers_and_old_tools_leave_them():
    Path("set/deep").mkdir(parents=True)
    content = Path(b3dm("set/deep/content", {}))
    content.write_bytes(gzip.compress(content.read_bytes()))
    inner = Path(tileset({"content": {"url": "deep\\content"}, "refine": "replace"}, "set/inner", {"version": "0.0"}))
    inner.write_bytes(b"\xef\xbb\xbf" + inner.read_bytes())
    outer = Path(tileset(tile("inner"), "set/tileset.json"))
    outer.write_bytes(gzip.compress(outer.read_bytes()))
    Path("list").write_text("set/tileset.json\r\n")
    assert face_set(as_ply("set")) == face_set(as_ply("@list")) == patches([0, 0, 0])


def test_a_folder_with_mesh_files_stands_for_those_and_tells_of_its_tileset():
    tileset(shifted(7, uri=glb()))
    Path("out").mkdir()
    assert "name its tileset.json" in whittle("convert", ".", "out/a.ply").stderr
    assert meshes.read_ply("out/a.ply").points.max() == 1


def test_metadata_is_not_dropped_in_silence():
    tileset(tile(b3dm("a.b3dm", {}, batch=b'{"name":[]}')), schema={"id": "a"})
    told = whittle("convert", "tileset.json", "out.ply").stderr
    assert "the batch table" in told and "the tileset's metadata" in told


@pytest.mark.parametrize(
    "root, more, cause",
    [
        (tile(), {}, "tileset.json: no tile has any content"),
        (tile("absent.glb"), {}, "absent.glb: cannot open"),
        (tile("absent.json"), {}, "absent.json: cannot open"),
        (tile("./tileset.json"), {}, "form a cycle"),
        (tile("https://example.invalid/a.glb"), {}, "is not a local file"),
        (tile("data:model/gltf-binary;base64,AAAA"), {}, "data URI"),
        (tile("a" * 5000), {}, "too long"),
        (tile("a.glb", implicitTiling={}), {}, "implicit tiling"),
        (tile("a.glb", transform=[1] * 12), {}, "not 16 numbers"),
        (tile("a.glb", transform=[1e308] * 16), {}, "a.glb: "),
        (tile("a.glb", refine="MERGE"), {}, "not ADD or REPLACE"),
        (tile("a.glb", 7), {}, "not an object"),
        (tile(content={}), {}, "has no uri"),
        (tile("a.glb"), {"extensionsRequired": ["VENDOR_magic"]}, "requires the extension VENDOR_magic"),
        (tile("a.glb"), {"asset": {"version": "2.0"}}, "reads 3D Tiles 1"),
        (tile("a.glb"), {"asset": {"gltfUpAxis": "W"}}, "not X, Y or Z"),
        (tile("cloud.pnts"), {}, "cloud.pnts: the tile is a point cloud"),
        (tile("short.b3dm"), {}, "short.b3dm: its tables run past its end"),
        (tile("cut.b3dm"), {}, "cut.b3dm: the file is truncated"),
        (tile("centre.b3dm"), {}, "centre.b3dm: its RTC_CENTER"),
    ],
)
def test_a_bad_tileset_is_refused(root, more, cause):
    glb()
    Path("cloud.pnts").write_bytes(b"pnts" + bytes(40))
    whole = Path(b3dm("centre.b3dm", {"RTC_CENTER": "here"})).read_bytes()
    Path("short.b3dm").write_bytes(whole[:40])
    Path("cut.b3dm").write_bytes(Path(b3dm("cut.b3dm", {})).read_bytes()[:-8])
    assert cause in refusal("convert", tileset(root, **more), "out.ply")


@pytest.mark.parametrize("depth, copies, cause", [(40, 1, "than the limit of 32"), (30, 2, "repeated past")])
def test_a_tileset_past_a_limit_is_refused(depth, copies, cause):
    tileset(tile(glb()), f"{depth}.json")
    for i in range(depth):
        tileset(tile(None, *[tile(f"{i + 1}.json")] * copies), f"{i}.json")
    assert cause in refusal("convert", "0.json", "out.ply")
