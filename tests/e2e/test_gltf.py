import base64
import gzip
import json
import struct
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, run, whittle
from meshes import Mesh
from scenes import Gltf, as_ply, assert_same, assert_valid, png, read_glb, rich_mesh, values, view_bytes

RING = meshes.torus(8)
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]  # about z
TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}


def columns(mesh, *names):
    return np.stack([mesh.vertex_fields[name] for name in names], axis=1)[mesh.faces]


def textured(image, mesh=meshes.grid(3), **document):
    model = Gltf(**{"materials": [TEXTURED], "textures": [{"source": 0}], **document})
    model.add("images", {"bufferView": model.view(image), "mimeType": "image/png"} if type(image) is bytes else image)
    return model.mesh(model.primitive(mesh, TEXCOORD_0=mesh.points[:, :2].astype("f4")) | {"material": 0})


def test_nested_and_repeated_nodes_of_the_default_scene():
    nodes = [
        {"children": [1, 2], "matrix": [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 1]},
        {"mesh": 0, "rotation": QUARTER_TURN, "scale": [1, 3, 1], "translation": [1, 0, 0]},
        {"mesh": 0, "translation": [0, 0, 2]},
        {"mesh": 0},
    ]
    got = as_ply(Gltf(RING, nodes=nodes, scenes=[{"nodes": [3]}, {"nodes": [0]}], scene=1).save())
    x, y, z = RING.corners.transpose(2, 0, 1)
    wanted = np.concatenate([np.stack([2 - 6 * y, x, z + 1], -1), np.stack([2 * x, y, z + 3], -1)])
    assert got.points.dtype == "f4" and np.allclose(got.corners, wanted, atol=1e-5)


def test_a_mirrored_node_keeps_faces_and_normals_outward():
    ball, model = meshes.sphere(4), Gltf(nodes=[{"mesh": 0, "scale": [-2, 1, 1]}])
    got = as_ply(model.mesh(model.primitive(ball, NORMAL=ball.points.astype("f4"))).save())
    assert got.volume == pytest.approx(2 * ball.volume)
    gradient = got.corners * [0.25, 1, 1]
    wanted = gradient / np.linalg.norm(gradient, axis=2, keepdims=True)
    assert np.allclose(columns(got, "nx", "ny", "nz"), wanted, atol=1e-6)


def test_gpu_instances():
    model = Gltf(RING)
    moves = np.array([[0, 0, k] for k in range(300)], "f4")
    turns = np.tile(np.rint(np.array(QUARTER_TURN) * 32767).astype("i2"), (300, 1))
    instances = {"TRANSLATION": model.accessor(moves), "ROTATION": model.accessor(turns, normalized=True)}
    model.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": instances}}
    turned = RING.corners[:, :, [1, 0, 2]] * [-1, 1, 1]
    assert np.allclose(as_ply(model.save(), ranks=3).corners, np.concatenate([turned + m for m in moves]), atol=1e-6)


def test_small_indices_no_indices_strips_and_fans():
    model, up = Gltf(), np.array([0, 0, 2])
    zigzag = np.array([[k // 2, 1 - k % 2, 8] for k in range(7)], "f4")
    fan = np.array([[0, 0, 9], [1, 0, 9], [1, 1, 9], [0, 1, 9], [-1, 1, 9]], "f4")
    model.mesh(
        model.primitive(RING, "u1"),
        model.primitive(Mesh(RING.points + up, RING.faces), "u2"),
        {"attributes": {"POSITION": model.accessor((RING.corners + 2 * up).reshape(-1, 3).astype("f4"))}},
        {"attributes": {"POSITION": model.accessor(zigzag)}, "mode": 5},
        {"attributes": {"POSITION": model.accessor(fan[::-1])}, "mode": 6,
         "indices": model.accessor(np.arange(5, dtype="u1")[::-1])},
        {"attributes": {"POSITION": 0}, "mode": 1},
    )
    assert "points and lines" in whittle("convert", model.save(), "out.ply").stderr
    got = meshes.read_ply("out.ply")
    assert np.allclose(got.corners[:-8], np.concatenate([RING.corners + k * up for k in range(3)]), atol=1e-6)
    assert np.array_equal(got.normals[-8:], np.tile([0, 0, 1], (8, 1)))
    assert meshes.component_count(got) == 5


def test_a_long_strip_keeps_its_winding_across_runs():
    zigzag, model = np.array([[k // 2, 1 - k % 2, 0] for k in range(50_001)], "f4"), Gltf()
    got = as_ply(model.mesh({"attributes": {"POSITION": model.accessor(zigzag)}, "mode": 5}).save(), ranks=2)
    assert np.array_equal(got.normals, np.tile([0, 0, 1], (49_999, 1)))


def test_interleaved_quantised_attributes_and_their_conversions():
    mesh, model = meshes.grid(15), Gltf(nodes=[{"mesh": 0, "scale": [0.5] * 3}])
    rows = np.zeros(256, [("POSITION", "i2", 3), ("", "u2"), ("NORMAL", "i1", 3), ("", "u1"), ("COLOR_0", "u1", 4),
                          ("TEXCOORD_0", "u2", 2)])
    rows["POSITION"], rows["NORMAL"] = np.rint(mesh.points * 30) - 15, [0, -128, 0]
    rows["COLOR_0"], rows["TEXCOORD_0"] = np.arange(256)[:, None], np.rint(mesh.points[:, :2] * 65535)
    view = model.view(rows.tobytes(), byteStride=rows.itemsize)
    attributes = {
        name: model.described(rows[name], bufferView=view, byteOffset=offset, normalized=name != "POSITION")
        for name, (_, offset) in rows.dtype.fields.items() if name.isupper()
    }
    model.mesh({"attributes": attributes, "indices": model.accessor(mesh.faces.astype("u2").ravel())})
    got = as_ply(model.save())
    linear = mesh.faces / 255
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    assert np.array_equal(got.corners, rows["POSITION"][mesh.faces] / 2)
    assert np.abs(columns(got, "red")[..., 0] - 255 * encoded).max() < 0.501
    assert np.array_equal(columns(got, "alpha")[..., 0], mesh.faces)
    assert (columns(got, "nx", "ny", "nz") == [0, -1, 0]).all()
    assert np.allclose(got.face_fields["texcoord"].reshape(-1, 3, 2), mesh.corners[:, :, :2] * [1, -1] + [0, 1])


@pytest.mark.parametrize("side, dense", [(3, True), (100, True), (100, False)])
def test_sparse_accessors(side, dense):
    mesh, model = meshes.hills(side), Gltf()
    model.mesh(model.primitive(mesh))
    changed = np.arange(0, len(mesh.points), 7 if dense else 1, dtype="u2")
    mesh.points[changed] += [0, 0, 1]
    model.json["accessors"][0]["sparse"] = {
        "count": len(changed),
        "indices": {"bufferView": model.view(changed.tobytes()), "componentType": 5123},
        "values": {"bufferView": model.view(mesh.points[changed].astype("f4").tobytes())},
    }
    if not dense:
        del model.json["accessors"][0]["bufferView"]
    assert np.allclose(as_ply(model.save()).corners, mesh.corners, atol=1e-6)


def test_primitives_that_share_vertices_keep_their_materials():
    mesh, model = meshes.grid(4), Gltf(materials=[{"name": "a"}, {"name": "b"}])
    shared = {"POSITION": model.accessor(mesh.points.astype("f4"))}
    parts = [model.accessor(faces.astype("u1").ravel()) for faces in (mesh.faces[:8], mesh.faces[8:])]
    model.mesh(*({"attributes": shared, "indices": part, "material": 1 - k} for k, part in enumerate(parts)))
    whittle("convert", model.save(), "out.glb")
    out = read_glb("out.glb").json
    counts = {out["materials"][p["material"]]["name"]: out["accessors"][p["indices"]]["count"]
              for p in out["meshes"][0]["primitives"]}
    assert counts == {"b": 24, "a": 72}


def test_colours_with_and_without_alpha_and_custom_scalars():
    mesh, model = meshes.grid(1), Gltf()
    above = Mesh(mesh.points + [0, 0, 1], mesh.faces)
    model.mesh(
        model.primitive(mesh, COLOR_0=np.zeros((4, 3), "f4"), _BATCHID=np.full(4, 7, "f4")),
        model.primitive(above, COLOR_0=np.full((4, 4), [1, 1, 1, 0.2], "f4"), _HEAT=np.full(4, 0.5, "f4")),
    )
    got = as_ply(model.save())
    assert columns(got, "red", "alpha", "batchid", "heat")[::2, 0].tolist() == [[0, 255, 7, 0], [255, 51, 0, 0.5]]
    assert got.vertex_fields["batchid"].dtype == "u4"


@pytest.mark.parametrize("where", ["node", "rtc"])
def test_georeferenced_offsets_keep_their_precision(where):
    offset = [4_201_152.761, 168_331.794, 4_780_461.607]
    placed = {"nodes": [{"mesh": 0, "translation": offset}]}
    z_up = [offset[0], -offset[2], offset[1]]
    centred = {"extensions": {"CESIUM_RTC": {"center": z_up}}, "extensionsRequired": ["CESIUM_RTC"]}
    model = Gltf(RING, **(placed if where == "node" else centred))
    for options in ([], ["--flatten"]):
        whittle("convert", model.save(), "out.glb", *options)
        assert np.abs(as_ply("out.glb").corners - offset - RING.corners).max() < 3e-7
    assert np.allclose(read_glb("out.glb").json["nodes"][0]["translation"], offset, rtol=0, atol=0.1)


@pytest.mark.parametrize("side", [2, 100])
def test_buffers_in_files_in_data_uris_and_under_gzip(side):
    model = textured(png(9), meshes.hills(side))
    wanted = as_ply(model.save()).corners
    Path("sub").mkdir()
    Path("sub/ä b.bin").write_bytes(model.blob)
    Path("file.gltf").write_bytes(b"\xef\xbb\xbf" + model.text(uri="sub/%C3%A4%20b.bin"))
    uri = "data:application/octet-stream;base64," + base64.b64encode(model.blob).decode()
    Path("data.gltf").write_bytes(model.text(uri=uri))
    Path("in.glb.gz").write_bytes(gzip.compress(Path("in.glb").read_bytes()))
    Path("escaped.gltf").write_bytes(model.text(uri=uri).replace(b"/", b"\\/"))
    model.json["images"] = [{"uri": "data:image/png;base64," + base64.b64encode(png(9)).decode()}]
    Path("image.gltf").write_bytes(model.text(uri=uri))
    for name in ("file.gltf", "data.gltf", "escaped.gltf", "image.gltf", "in.glb.gz"):
        whittle("convert", name, "out.glb")
        out = read_glb("out.glb")
        assert view_bytes(out, out.json["images"][0]["bufferView"]) == png(9)
        assert np.array_equal(as_ply("out.glb").corners, wanted)


@pytest.mark.parametrize("options, side", [([], 4), (["-c"], 4), (["-cc"], 120), (["-c", "-noq"], 4), (["-cf"], 4)])
def test_files_from_gltfpack(options, side):
    mesh = meshes.hills(side)
    model = textured(png(3), mesh)
    normals = np.tile(np.float32([0.6, 0, 0.8]), (len(mesh.points), 1))
    model.json["meshes"][0]["primitives"][0]["attributes"]["NORMAL"] = model.accessor(normals)
    run(["gltfpack", "-i", model.save(), "-o", "packed.glb", *options])
    got = as_ply("packed.glb", ranks=2 * (side > 4))
    assert len(got.faces) == len(mesh.faces) and got.area == pytest.approx(mesh.area, 1e-3)
    assert np.allclose(columns(got, "nx", "ny", "nz"), normals[0], atol=0.02)
    wanted = got.corners[:, :, :2] * [1, -1] + [0, 1]
    assert np.allclose(got.face_fields["texcoord"].reshape(-1, 3, 2), wanted, atol=1e-3)


def draco_model():
    mesh = Mesh(RING.points.astype("f4"), RING.faces)
    shades = np.where(mesh.points[:, 0] > 0.1, 255, 0).astype("u1")
    mesh.vertex_fields = dict.fromkeys(("red", "green", "blue"), shades)
    run(["draco_encoder", "-i", meshes.write_ply("in.ply", mesh), "-o", "in.drc", "-qp", 16])
    model = Gltf(extensionsRequired=["KHR_draco_mesh_compression"])
    stream = {"bufferView": model.view(Path("in.drc").read_bytes()), "attributes": {"POSITION": 0, "COLOR_0": 1}}
    attributes = {"POSITION": model.described(mesh.points),
                  "COLOR_0": model.described(np.zeros_like(mesh.points, "u1"), normalized=True)}
    indices = model.described(mesh.faces.astype("u2").ravel())
    extensions = {"KHR_draco_mesh_compression": stream}
    return model.mesh({"attributes": attributes, "indices": indices, "extensions": extensions})


def test_draco():
    model = draco_model()
    got = as_ply(model.save(), ranks=2)
    meshes.assert_valid(got, euler=0)
    assert got.volume == pytest.approx(RING.volume, 1e-3)
    assert np.array_equal(got.vertex_fields["red"] == 255, got.points[:, 0] > 0.1)
    model.json["meshes"][0]["primitives"][0]["extensions"]["KHR_draco_mesh_compression"]["attributes"]["COLOR_0"] = 9
    assert "Draco stream does not match" in refusal("convert", model.save(), "no.ply")
    model.json["bufferViews"][0]["byteLength"] = 20
    assert "Draco stream is damaged" in refusal("convert", model.save(), "no.ply")


@pytest.mark.parametrize("vertices, corners, ranks", [(-5, 0, 0), (7, 0, 3), (0, -3, 0), (0, 30, 0)])
def test_a_draco_stream_overrules_its_accessors(vertices, corners, ranks):
    model = draco_model()
    model.json["meshes"] *= 2
    model.json["nodes"] = [{"mesh": 0, "children": [1]}, {"mesh": 1, "translation": [0, 0, 2]}]
    as_ply(model.save())
    for accessor, change in zip(model.json["accessors"], (vertices, vertices, corners)):
        accessor["count"] += change
    assert whittle("convert", model.save(), "again.ply", ranks=ranks).stderr.count("differ in count") == 1
    assert Path("again.ply").read_bytes() == Path("out.ply").read_bytes()


def test_a_draco_primitive_needs_no_indices():
    model = draco_model()
    del model.json["meshes"][0]["primitives"][0]["indices"]
    meshes.assert_valid(as_ply(model.save()), euler=0)


def skinned_ring(**node):
    """Joint 0 is where it was bound, and joint 1 has since been turned and raised. Returns the second's shares too."""
    nodes = [{"mesh": 0, "skin": 0, **node}, {"translation": [1, 0, 0], "children": [2]},
             {"translation": [-1, 0, 5], "rotation": QUARTER_TURN}]
    model = Gltf(nodes=nodes, scenes=[{"nodes": [0, 1]}], skins=[{"joints": [1, 2], "inverseBindMatrices": 0}])
    inverses = np.tile(np.eye(4, dtype="f4"), (2, 1, 1))
    inverses[0, 3, 0] = -1
    model.add("accessors", {"bufferView": model.view(inverses.tobytes()), "componentType": 5126, "count": 2,
                            "type": "MAT4"})
    levels = np.arange(64)[:, None] * 4
    first, second = ((share * [0, 1, 0, 0]).astype("u1") for share in (255 - levels, levels))
    primitive = model.primitive(RING, NORMAL=np.tile(np.float32([1, 0, 0]), (64, 1)),
                                JOINTS_0=np.zeros((64, 4), "u1"), JOINTS_1=np.ones((64, 4), "u2"))
    primitive["attributes"] |= {f"WEIGHTS_{k}": model.accessor(weights, normalized=True)
                                for k, weights in enumerate((first, second))}
    return model.mesh(primitive), levels / 255


def test_a_skinned_mesh_is_read_in_its_rest_pose():
    model, share = skinned_ring(translation=[0, 2, 0])  # a skinned node's own transform does not count
    assert "skins (meshes are in their rest pose)" in whittle("convert", model.save(), "out.ply").stderr
    got, moved = meshes.read_ply("out.ply"), RING.points[:, [1, 0, 2]] * [-1, 1, 1] + [0, 0, 5]
    assert np.allclose(got.corners, ((1 - share) * RING.points + share * moved)[RING.faces], atol=1e-5)
    normals = np.hstack([1 - share, share, 0 * share]) / np.hypot(1 - share, share)
    assert np.allclose(columns(got, "nx", "ny", "nz"), normals[RING.faces], atol=1e-5)


@pytest.mark.parametrize("joints, cause", [([1], "skin does not have"), ([1, 9], "joint does not exist"),
                                           ([1, 2, 2], "inverseBindMatrices")])
def test_bad_skins(joints, cause):
    model, _ = skinned_ring()
    model.json["skins"][0]["joints"] = joints
    assert cause in refusal("convert", model.save(), "out.ply")


def test_morph_targets_have_their_default_weights():
    model = Gltf(RING, nodes=[{"mesh": 0, "children": [1]}, {"mesh": 0, "weights": [0, 2]}])
    mesh, moves = model.json["meshes"][0], [RING.points.astype("f4"), np.tile(np.float32([0, 0, 3]), (64, 1))]
    mesh["primitives"][0]["targets"] = [{"POSITION": model.accessor(move)} for move in moves]
    assert "morph targets (meshes are in their rest pose)" in whittle("convert", model.save(), "out.ply").stderr
    assert np.allclose(meshes.read_ply("out.ply").corners[:128], RING.corners, atol=1e-6)
    mesh["weights"] = [0.5, 0]
    wanted = np.concatenate([1.5 * RING.corners, RING.corners + [0, 0, 6]])
    assert np.allclose(as_ply(model.save()).corners, wanted, atol=1e-6)
    model.json["accessors"][-1]["count"] -= 1
    assert "morph target's POSITION" in refusal("convert", model.save(), "no.ply")


def test_faces_without_a_material_are_not_metal_and_still_have_none():
    whittle("convert", meshes.write_ply("in.ply", RING), "plain.glb")
    whittle("convert", "plain.glb", textured(png(1)).save(), "mixed.glb")
    for name in ("plain.glb", "mixed.glb"):
        out = read_glb(name).json
        material = out["materials"][out["meshes"][0]["primitives"][-1]["material"]]
        assert material["pbrMetallicRoughness"] == {"metallicFactor": 0}
        assert "warning" not in whittle("convert", name, "again.glb").stderr
        assert read_glb("again.glb").json["materials"] == out["materials"]
    assert_valid("plain.glb", "mixed.glb")
    whittle("convert", "plain.glb", "out.obj")
    assert not Path("out.mtl").exists()


def test_feature_ids_stay_scalars():
    ids, model = np.arange(64, dtype="f4") * 4099, Gltf()
    model.mesh(model.primitive(RING, _BATCHID=ids, _FEATURE_ID_0=ids + 1, _FEATURE_ID_1=ids.astype("u2")))
    whittle("convert", model.save(), "between.ply")
    assert "warning" not in whittle("convert", "between.ply", "out.glb").stderr
    out = read_glb("out.glb")
    for name, wanted in (("_BATCHID", ids), ("_FEATURE_ID_0", ids + 1), ("_FEATURE_ID_1", ids.astype("u2"))):
        assert np.array_equal(np.sort(values(out, name), axis=0), np.sort(wanted)[:, None])


def test_materials_and_images_pass_unchanged():
    material = {
        "name": "Glänzend", "doubleSided": True, "alphaMode": "MASK", "extras": {"aTexture": {"index": 99}},
        "emissiveFactor": [0.1, 0.2, 0.3], **TEXTURED,
        "extensions": {"KHR_materials_specular": {"specularTexture": {
            "index": 0, "extensions": {"KHR_texture_transform": {"scale": [2, 2]}}}}},
    }
    document = {"materials": [material], "samplers": [{"wrapS": 33071}], "textures": [{"source": 0, "sampler": 0}]}
    whittle("convert", textured(png(7), **document).save(), "between.h5")
    whittle("convert", "between.h5", "out.glb")
    out = read_glb("out.glb")
    assert {key: out.json[key] for key in document} == document
    assert view_bytes(out, out.json["images"][0]["bufferView"]) == png(7)
    assert_valid("out.glb")


def transformed(**transform):
    return {"index": 0, "extensions": {"KHR_texture_transform": transform}}


@pytest.mark.parametrize("through", ["between.ply", "between.obj"])
@pytest.mark.parametrize("set_in_transform", [False, True])
def test_ply_and_obj_get_the_colour_textures_own_coordinates(through, set_in_transform):
    texture = transformed(offset=[0.25, 0.5], scale=[2, 3], rotation=np.pi / 2)
    (texture["extensions"]["KHR_texture_transform"] if set_in_transform else texture)["texCoord"] = 1
    model = textured(png(1), materials=[{"pbrMetallicRoughness": {"baseColorTexture": texture}}])
    attributes = model.json["meshes"][0]["primitives"][0]["attributes"]
    attributes |= {"TEXCOORD_1": attributes["TEXCOORD_0"], "TEXCOORD_0": model.accessor(np.zeros((16, 2), "f4"))}
    whittle("convert", model.save(), through)
    got = as_ply(through)
    u, v, _ = got.corners.transpose(2, 0, 1)
    wanted = np.stack([3 * v + 0.25, 1 - (0.5 - 2 * u)], axis=-1)
    assert np.allclose(got.face_fields["texcoord"].reshape(-1, 3, 2), wanted, atol=1e-6)


def test_other_maps_in_obj_follow_a_turned_colour_texture_or_are_named():
    material = {"pbrMetallicRoughness": {"baseColorTexture": transformed(rotation=0.5, offset=[0.25, 0])},
                "normalTexture": transformed(rotation=0.5, offset=[1, 0], scale=[2, 2]),
                "emissiveTexture": {"index": 0}}
    told = whittle("convert", textured(png(1), materials=[material]).save(), "out.obj").stderr
    assert "left out: material emissiveTexture" in told
    maps = {line.split()[0]: line.split()[1:-1] for line in Path("out.mtl").read_text().splitlines() if ".png" in line}
    assert maps == {"map_Kd": [], "norm": "-o 0.5 -1 0 -s 2 2 1".split()}


def test_several_inputs_keep_their_own_textures():
    above = Mesh(meshes.grid(2).points + [0, 0, 1], meshes.grid(2).faces)
    got = as_ply(textured(png(1)).save("a.glb"), textured(png(2), above).save("b.glb"))
    pages = [Path(line.split(" ", 1)[1]).read_bytes() for line in got.comments]
    assert pages == [png(1), png(2)]
    assert np.array_equal(got.face_fields["texnumber"], got.corners[:, 0, 2])


@pytest.mark.parametrize("name", ["out.glb", "sub/o ut.gltf"])
def test_round_trip_is_valid_and_keeps_everything(name):
    Path("sub").mkdir()
    wanted = as_ply(meshes.write_ply("in.ply", rich_mesh()))
    whittle("convert", "in.ply", name)
    assert_valid(name)
    got = as_ply(name)
    got.comments = [line.replace("sub/", "") for line in got.comments]
    assert_same(got, wanted, slack=4e-6)


def test_colours_are_linear_and_v_points_down():
    mesh = meshes.grid(15)
    mesh.vertex_fields = {name: np.arange(256, dtype="u1") for name in ("red", "green", "blue")}
    mesh.vertex_fields |= {"s": mesh.points[:, 0].astype("f4"), "t": mesh.points[:, 1].astype("f4")}
    whittle("convert", meshes.write_ply("in.ply", mesh), "out.glb")
    out, encoded = read_glb("out.glb"), np.arange(256) / 255
    linear = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    assert np.abs(np.sort(values(out, "COLOR_0")[:, 0]) - 65535 * linear).max() < 0.55
    assert np.allclose(values(out, "TEXCOORD_0"), values(out, "POSITION")[:, :2] * [1, -1] + [0, 1], atol=1e-7)


def test_index_widths_zero_normals_and_simplified_outputs_are_valid():
    small = meshes.grid(1)
    small.vertex_fields = {name: np.float32([0, 0, 3, np.nan]) for name in ("nx", "ny", "nz", "quality")}
    whittle("convert", meshes.write_ply("small.ply", Mesh(small.points, small.faces[:1], small.vertex_fields)), "1.glb")
    whittle("convert", meshes.write_ply("65536.ply", meshes.hills(255)), "2.glb")
    whittle("simplify", "2.glb", "3.glb", "--ratio", 0.02)
    assert_valid("1.glb", "2.glb", "3.glb")


def test_the_bytes_depend_on_neither_ranks_nor_instruction_set():
    meshes.write_ply("in.ply", rich_mesh(170))
    whittle("convert", "in.ply", "one.glb", env={"WHITTLE_PORTABLE": "1"})
    whittle("convert", "in.ply", "three.glb", ranks=3)
    whittle("convert", "one.glb", "one.h5", env={"WHITTLE_PORTABLE": "1"})
    whittle("convert", "one.glb", "three.h5", ranks=3)
    for ending in ("glb", "h5"):
        assert Path(f"one.{ending}").read_bytes() == Path(f"three.{ending}").read_bytes()
    assert_valid("three.glb")


def test_only_images_are_embedded_or_copied():
    Path("in").mkdir()
    Path("out").mkdir()
    Path("secret.png").write_text("a private text, which is no image")
    model = textured({"uri": "../secret.png"}).save("in/in.glb")
    for name in ("out/a.glb", "out/b.gltf", "out/c.h5", "out/d.obj"):
        assert "not an image" in whittle("convert", model, name).stderr
    assert not any(b"private" in path.read_bytes() for path in Path("out").iterdir())


def test_copied_images_stay_in_the_folder_and_replace_nothing():
    Path("out").mkdir()
    Path("out/run.png").write_text("mine")
    model = textured(png(5))
    model.json["images"][0]["name"] = "../run.sh"
    for _ in range(2):
        whittle("convert", model.save(), "out/a.ply")
    [line] = meshes.read_ply("out/a.ply").comments
    name = line.removeprefix("TextureFile ")
    assert Path("out", name).read_bytes() == png(5) and Path("out/run.png").read_text() == "mine"
    assert {str(path) for path in Path().rglob("*.*")} == {"in.glb", "out/a.ply", "out/run.png", f"out/{name}"}


def test_an_image_at_the_start_of_a_buffer_file_is_taken_out_of_it():
    model = textured(png(4))
    Path("in.bin").write_bytes(model.blob)
    Path("in.gltf").write_bytes(model.text(uri="in.bin"))
    [line] = as_ply("in.gltf").comments
    assert Path(line.removeprefix("TextureFile ")).read_bytes() == png(4)


def test_missing_and_foreign_textures_are_warnings():
    assert "gone.png is missing" in whittle("convert", textured({"uri": "gone.png"}).save(), "out.glb").stderr
    assert read_glb("out.glb").json["images"] == [{"uri": "gone.png"}]
    Path("scan.tif").write_bytes(b"II*\0" + bytes(40))
    model = textured({"uri": "C:\\exports\\scan.tif"})
    assert "convert it to PNG" in whittle("convert", model.save(), "out.glb").stderr


def test_buffers_elsewhere_are_refused_and_inputs_are_never_replaced():
    model = Gltf(RING)
    Path("sub").mkdir()
    Path("out.bin").write_bytes(model.blob)
    for uri in ("../out.bin", "%2e%2e/out.bin", str(Path("out.bin").resolve())):
        Path("sub/in.gltf").write_bytes(model.text(uri=uri))
        assert "does not lie under" in refusal("convert", "sub/in.gltf", "no.ply")
    Path("in.gltf").write_bytes(model.text(uri="out.bin"))
    assert "out.bin" in refusal("convert", "in.gltf", "out.gltf")
    assert Path("out.bin").read_bytes() == model.blob


def doubling(levels):
    return [{"children": [k + 1, k + 1]} for k in range(levels)] + [{"mesh": 0}]


DEFECTS = [
    ("skin that does not exist", ("nodes", 0, "skin"), 0),
    ("KHR_future", ("extensionsRequired",), ["KHR_future"]),
    ("not glTF 2", ("asset", "version"), "1.0"),
    ("cycle", ("nodes", 0, "children"), [0]),
    ("limit of 256", ("nodes",), [{"children": [k + 1]} for k in range(300)] + [{"mesh": 0}]),
    ("nodes and instances", ("nodes",), doubling(60)),
    ("limit of 64", ("extras",), json.loads("[" * 70 + "]" * 70)),
    ("promises more", ("accessors", 0, "count"), 4_000_000_000),
    ("out of range", ("accessors", 0, "count"), 10),
    ("multiple of three", ("accessors", 1, "count"), 10),
    ("unsigned integers", ("accessors", 1, "componentType"), 5126),
    ("byteStride", ("bufferViews", 0, "byteStride"), 4),
    ("past the end", ("bufferViews", 1, "byteOffset"), 2**40),
    ("bad transform", ("nodes", 0, "scale"), [1, 2]),
    ("mesh that does not exist", ("nodes", 0, "mesh"), -1),
    ("material that does not exist", ("meshes", 0, "primitives", 0, "material"), 0),
    ("textures that does not exist", ("materials",), [TEXTURED]),
    ("meshopt", ("bufferViews", 0, "extensions"), {"EXT_meshopt_compression": {
        "buffer": 0, "byteLength": 100, "byteStride": 12, "count": 64, "mode": "ATTRIBUTES"}}),
]


@pytest.mark.parametrize("cause, path, value", DEFECTS, ids=[defect[0] for defect in DEFECTS])
def test_bad_files_are_refused_by_name(cause, path, value):
    model = Gltf(RING)
    place = model.json
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    message = refusal("convert", model.save(), "out.ply", ranks=2 * (cause == "out of range"))
    assert "in.glb" in message and cause in message


def test_instancing_past_the_limit_is_refused():
    assert "instances expand" in refusal("convert", Gltf(meshes.grid(200), nodes=doubling(16)).save(), "out.ply")


def test_damaged_containers():
    whole = Path(Gltf(RING).save()).read_bytes()
    for data, cause in ((whole[:-9], "truncated"), (whole[:10], "truncated"), (b"<html>", "bad JSON"),
                        (whole[:4] + struct.pack("<I", 1) + whole[8:], "version 1")):
        Path("in.glb").write_bytes(data)
        assert cause in refusal("convert", "in.glb", "out.ply")


def test_a_result_too_large_for_glb_is_refused_before_the_work():
    message = refusal("generate", "terrain", "out.glb", "--triangles", "400M", timeout=10)
    assert "GLB holds under 4" in message and ".h5" in message
