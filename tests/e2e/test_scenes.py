"""From one glTF to glTF, the document stays and only the meshes change."""

import json
from pathlib import Path

import authored
import meshes
import numpy as np
import pytest
from authored import QUARTER_TURN, add_mesh, empty_scene, place
from harness import ROOT, refusal, run, whittle
from meshes import Mesh
from scenes import COMPONENTS, TYPES, as_ply, assert_valid, read_glb, view_bytes
from test_images import encoded

BALL = meshes.sphere(8)


def simplified(model, *options, output="out.glb"):
    whittle("simplify", model.save(), output, *options, "--report", "report.json")
    return json.loads(Path("report.json").read_text())


def array(model, index):
    accessor = model.json["accessors"][index]
    kind = np.dtype(next(name for name, code in COMPONENTS.items() if code == accessor["componentType"]))
    width = TYPES.index(accessor["type"]) + 1
    stride = model.json["bufferViews"][accessor["bufferView"]].get("byteStride", width * kind.itemsize)
    return np.ndarray((accessor["count"], width), kind, view_bytes(model, accessor["bufferView"]),
                      accessor.get("byteOffset", 0), (stride, kind.itemsize))


def arrays(model, mesh=0, primitive=0):
    described = model.json["meshes"][mesh]["primitives"][primitive]
    found = {name: array(model, index) for name, index in described["attributes"].items()}
    return found | {"faces": array(model, described["indices"]).reshape(-1, 3).astype(int)}


def own_mesh(model, mesh=0):
    found = arrays(model, mesh)
    return Mesh(found["POSITION"], found["faces"])


def compared(first, second):
    return json.loads(whittle("compare", first, second, "--json").stdout)


def distance(first, second):
    return compared(meshes.write_ply("first.ply", first), meshes.write_ply("second.ply", second))["max"]


def furnished():
    """Has some of everything that is no triangle."""
    names = ["KHR_lights_punctual", "KHR_materials_variants", "KHR_animation_pointer", "EXT_mesh_gpu_instancing",
             "VENDOR_table"]
    model = empty_scene(extensionsUsed=names, extras={"z": 1, "a": [2.5]}, materials=[{"name": "same"}] * 2,
                        cameras=[{"type": "perspective", "perspective": {"yfov": 0.7, "znear": 0.1}}])
    model.json["asset"] |= {"copyright": "me", "extras": {"site": 7}}
    for name in ("ball", "crowd", "unused"):
        add_mesh(model, BALL, name)
    ball = model.json["meshes"][0]
    ball["extras"] = {"mass": 3}
    ball["primitives"][0] |= {"material": 1, "extras": {"id": 4}, "extensions": {
        "KHR_materials_variants": {"mappings": [{"material": 0, "variants": [0]}]}}}
    ball["primitives"].append({"attributes": {"POSITION": 0}, "mode": 0})
    model.json["extensions"] = {
        "KHR_lights_punctual": {"lights": [{"type": "point"}]},
        "KHR_materials_variants": {"variants": [{"name": "red"}]},
        "VENDOR_table": {"view": model.view(b"metadata"), "accessor": model.accessor(np.float32([7, 8, 9]))}}
    moves = model.accessor(np.float32([[3 * k, 5, 0] for k in range(5)]))
    place(model, 0, name="mirrored", scale=[-2, 1, 1], rotation=QUARTER_TURN, extras={"tag": "x"})
    place(model, 1, extensions={"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": moves}}})
    model.add("nodes", {"camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}})
    model.add("scenes", {"name": "second", "nodes": [0, 2]})
    authored.animate(model, (0, "translation", [[0, 0, 0], [1, 2, 3]]))
    fade = {"KHR_animation_pointer": {"pointer": "/materials/1/emissiveFactor"}}
    model.json["animations"][0]["channels"].append({"sampler": 0, "target": {"path": "pointer", "extensions": fade}})
    return model


def test_all_but_the_triangles_stays():
    model = furnished()
    report = simplified(model, "--ratio", 0.25)
    out = read_glb("out.glb")
    for key in model.json.keys() - {"accessors", "bufferViews", "meshes", "asset"}:
        assert out.json[key] == model.json[key], key
    assert out.json["asset"] == model.json["asset"] | {"generator": "whittle"}
    for old, new in zip(model.json["meshes"], out.json["meshes"], strict=True):
        arrays_apart = dict.fromkeys(("attributes", "indices"))
        for before, after in zip(old["primitives"], new["primitives"], strict=True):
            assert after | arrays_apart == before | arrays_apart
        assert new | {"primitives": 0} == old | {"primitives": 0}
    table = out.json["extensions"]["VENDOR_table"]
    assert view_bytes(out, table["view"]) == b"metadata" and array(out, table["accessor"]).ravel().tolist() == [7, 8, 9]
    assert array(out, out.json["animations"][0]["samplers"][0]["output"]).tolist() == [[0, 0, 0], [1, 2, 3]]
    assert np.array_equal(array(out, 0), array(model, 0)) and np.array_equal(arrays(out, 2)["faces"], BALL.faces)
    assert own_mesh(out).volume == pytest.approx(BALL.volume, 0.02)
    assert report["input_triangles"] == 6 * len(BALL.faces)
    assert 0 <= report["target_triangles"] - len(as_ply("out.glb").faces) <= 10
    assert_valid("out.glb")
    assert "material variants" in refusal("simplify", "in.glb", "no.glb", "--ratio", 0.5, "--textures", "bake")
    whittle("simplify", "in.glb", "flat.glb", "--ratio", 0.25, "--flatten")
    assert read_glb("flat.glb").json["nodes"] == [{"mesh": 0}]


def test_a_conversion_keeps_the_scene_and_its_bits():
    model = furnished()
    whittle("convert", model.save(), "out.gltf")
    whittle("convert", "out.gltf", "out.glb")
    out = read_glb("out.glb")
    assert out.json["nodes"] == model.json["nodes"] and np.array_equal(own_mesh(out).corners, own_mesh(model).corners)
    assert_valid("out.gltf")


def test_400_instances_stay_one_small_mesh():
    model = empty_scene()
    add_mesh(model, BALL)
    for k in range(400):
        place(model, 0, translation=[3 * k, 0, 0])
    assert simplified(model, "--triangles", 40_500)["output_triangles"] == 40_000
    assert len(arrays(read_glb("out.glb"))["faces"]) == 100
    assert Path("out.glb").stat().st_size < Path("in.glb").stat().st_size


def test_one_error_limit_holds_at_each_meshes_largest_placement():
    """All lie in one place, where each would hide the others' errors."""
    model = empty_scene()
    scales = [[[1, 1, 1]], [[1.02] * 3], [[0.1] * 3, [4, 4, 4]], [[4, 1, 1], [1, 4, 1]], [[0.01] * 3]]
    for each in scales:
        mesh = add_mesh(model, BALL)
        for scale in each:
            place(model, mesh, scale=scale)
    assert simplified(model, "--error", 0.05)["error_bound"] <= 0.05
    results = [own_mesh(read_glb("out.glb"), mesh) for mesh in range(len(scales))]
    for result, each in zip(results, scales):
        assert distance(*(Mesh(mesh.points * each[-1], mesh.faces) for mesh in (BALL, result))) <= 0.05
    assert 4 <= len(results[4].faces) < len(results[0].faces) < len(results[2].faces) / 2


def border_length(path):
    """Of the edges that no other face comes near."""
    mesh = as_ply(path)
    middles = ((mesh.corners + np.roll(mesh.corners, 1, axis=1)) / 2).reshape(-1, 3)
    lengths = np.linalg.norm(mesh.corners - np.roll(mesh.corners, 1, axis=1), axis=2).ravel()
    order = np.argsort(middles @ [1, 0.7548777, 0.5698403])
    has_twin = np.zeros(len(order), bool)
    for step in (1, 2, 3):
        meets = np.linalg.norm(middles[order[step:]] - middles[order[:-step]], axis=1) < 1e-5
        has_twin[order[step:][meets]] = has_twin[order[:-step][meets]] = True
    return lengths[~has_twin].sum()


@pytest.mark.parametrize("instanced, ratio, options", [(False, 0.02, []), (False, 0.1, ["--compress", "meshopt"]),
                                                       (True, 0.4, []), (True, 0.04, [])])
def test_tiles_reach_the_target_and_do_not_crack(instanced, ratio, options):
    """At the lower ratios their borders have more points than the target has triangles."""
    report = simplified(authored.tiles(4, 32, instanced), "--ratio", ratio, *options)
    assert 0.97 <= report["output_triangles"] / report["target_triangles"] <= 1
    assert border_length("out.glb") == pytest.approx(border_length("in.glb"), 0.01)
    assert compared("in.glb", "out.glb")["max"] < 0.06


def test_join_closes_a_crack_between_meshes():
    model = empty_scene()
    for column in range(2):
        place(model, add_mesh(model, authored.tile(16, column)), translation=[1.002 * column, 0, 0])
    assert simplified(model, "--ratio", 0.2, "--join", 0.005)["joins"] == 17
    assert border_length("out.glb") == pytest.approx(6.15, 0.02)


def test_at_3_percent_a_car_keeps_its_wing_and_mirrors():
    model = authored.car()
    report = simplified(model, "--ratio", 0.03)
    out = read_glb("out.glb")
    assert 0.95 <= report["output_triangles"] / report["target_triangles"] <= 1
    assert out.json["nodes"] == model.json["nodes"]
    for number, mesh in enumerate(model.json["meshes"]):
        if mesh["name"] != "bolt":
            before, after = own_mesh(model, number), own_mesh(out, number)
            assert distance(before, after) < 0.05, mesh["name"]
            assert after.area > 0.6 * before.area, mesh["name"]
    assert_valid("out.glb")


def test_meshes_that_give_way_leave_their_nodes():
    model = empty_scene()
    for size in [1] + [0.001] * 40:
        place(model, add_mesh(model, meshes.sphere(8 if size == 1 else 2)), scale=[size] * 3, name="part")
    assert 398 <= simplified(model, "--triangles", 400)["output_triangles"] <= 400
    out = read_glb("out.glb")
    assert out.json["nodes"] == model.json["nodes"]
    assert all(1 <= len(arrays(out, mesh)["faces"]) <= 4 for mesh in range(1, 41))
    assert "40 nodes stay without their meshes" in whittle("simplify", "in.glb", "few.glb", "-t", 30).stderr
    assert len(as_ply("few.glb").faces) == 30 and len(read_glb("few.glb").json["nodes"]) == 41
    assert_valid("out.glb", "few.glb")


def test_a_skinned_and_morphed_result_bends_like_its_input_in_three_js():
    if not (ROOT / "viewer/node_modules/three").exists():
        run(["npm", "ci", "--no-audit", "--no-fund"], cwd=ROOT / "viewer")
    assert simplified(authored.limb(targets=52), "--ratio", 0.1)["output_triangles"] == 580
    posed = json.loads(run(["node", ROOT / "viewer/tests/pose.js", "0,0.5,0.999", "in.glb", "out.glb"]).stdout)
    for pair in zip(posed["in.glb"], posed["out.glb"]):
        before, after = (Mesh(np.reshape(each, (-1, 3)), np.arange(len(each) // 3).reshape(-1, 3)) for each in pair)
        assert distance(before, after) < 0.015
    assert before.points[:, 1].max() > 0.9
    assert_valid("out.glb")


def test_several_sets_of_joints_are_blended_as_one():
    sheet, model = authored.tile(24), empty_scene()
    weights = np.exp(-((sheet.points[:, :1] * 7 - np.arange(8)) / 3) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    sets = {f"{name}_{k}": values[:, 4 * k:4 * k + 4] for k in range(2) for name, values in
            (("WEIGHTS", weights.astype("f4")), ("JOINTS", np.tile(np.arange(8, dtype="u1"), (len(weights), 1))))}
    place(model, add_mesh(model, sheet, **sets), skin=0)
    joints = [model.add("nodes", {}) for _ in range(8)]
    model.json["scenes"][0]["nodes"].append(model.add("nodes", {"children": joints}))
    model.add("skins", {"joints": joints})
    simplified(model, "--ratio", 0.2)
    got = arrays(read_glb("out.glb"))
    joints, shares = (np.hstack([got[f"{name}_0"], got[f"{name}_1"]]) for name in ("JOINTS", "WEIGHTS"))
    wanted = np.exp(-((got["POSITION"][:, :1] * 7 - joints) / 3) ** 2)
    assert (shares.sum(axis=1) == 65535).all()
    assert np.abs(shares / 65535 - wanted / wanted.sum(axis=1, keepdims=True)).max() < 0.01
    assert_valid("out.glb")


def test_each_primitive_keeps_its_own_attributes():
    """The last two share their vertices."""
    sheet, model = authored.tile(24), empty_scene(materials=[{}, {}])
    flat, normals = sheet.points[:, :2].astype("f4"), authored.normals_of(sheet)
    along = np.cross([0, 1, 0], normals)
    tangents = np.hstack([along / np.linalg.norm(along, axis=1, keepdims=True), -np.ones((len(flat), 1))]).astype("f4")
    add_mesh(model, sheet, TEXCOORD_0=flat, TEXCOORD_1=40 * flat, TANGENT=tangents, _Wind=np.hstack([flat, flat]),
             _CELL=(flat > 0.5).astype("u2"))
    primitives, shared = model.json["meshes"][0]["primitives"], model.primitive(Mesh(sheet.points + 2, sheet.faces))
    for material, faces in enumerate(np.split(sheet.faces, 2)):
        primitives.append(shared | {"indices": model.accessor(faces.astype("u2").ravel()), "material": material})
    place(model, 0, scale=[1, -2, 3], rotation=QUARTER_TURN)
    simplified(model, "--ratio", 0.3)
    out = read_glb("out.glb")
    got = arrays(out)
    flat = got["POSITION"][:, :2]
    assert np.abs(got["TEXCOORD_1"] / 40 - flat).max() < 0.005 and np.abs(got["_Wind"][:, 2:] - flat).max() < 0.01
    inside = abs(flat - 0.5) > 0.1
    assert got["_CELL"].dtype == "u2" and np.array_equal(got["_CELL"][inside], flat[inside] > 0.5)
    assert (got["TANGENT"][:, 0] > 0.9).all() and (got["TANGENT"][:, 3] == -1).all()
    assert (got["NORMAL"][:, 2] > 0.8).all()
    assert np.abs((got["TANGENT"][:, :3] * got["NORMAL"]).sum(axis=1)).max() < 1e-5
    for material in range(2):
        half = arrays(out, 0, 1 + material)
        assert half.keys() == {"POSITION", "faces"}
        assert out.json["meshes"][0]["primitives"][1 + material]["material"] == material
        assert np.ptp(half["POSITION"][:, :2], axis=0).prod() == pytest.approx(0.5, 0.02)
    assert_valid("out.glb")


@pytest.mark.parametrize("codec", ["meshopt", "draco"])
def test_a_compressed_scene_is_written_and_read_again(codec):
    model = authored.limb()
    stiff = dict(model.json["meshes"][0]["primitives"][0])
    del stiff["targets"]
    place(model, model.add("meshes", {"primitives": [stiff]}), skin=0)
    told = whittle("convert", model.save(), "packed.glb", "--compress", codec).stderr
    assert ("morph targets" in told) == (codec == "draco")
    whittle("convert", "packed.glb", "out.glb")
    out = read_glb("out.glb")
    assert "extensionsUsed" not in out.json and len(read_glb("packed.glb").blob) < 0.7 * len(out.blob)
    for got in (arrays(out, 0), arrays(out, 1)):
        elbow = (got["WEIGHTS_0"] * got["JOINTS_0"]).sum(axis=1) / 65535
        share = np.clip(0.5 + got["POSITION"][:, 0] / 0.5, 0, 1)
        assert np.abs(elbow - share * share * (3 - 2 * share)).max() < 1e-3
    assert_valid("out.glb", "packed.glb")


def test_the_writing_options_apply_to_a_scene():
    model = empty_scene()
    model.mesh(model.primitive(BALL))
    for x in (1000, 1004):
        place(model, 0, translation=[x, 0, 20 * (x - 1000)])
    whittle("convert", model.save(), "out.glb", "--up", "z", "--recenter", "--normals", "smooth", "--unlit")
    out = read_glb("out.glb")
    assert out.json["nodes"][:2] == model.json["nodes"]
    expected = (as_ply("in.glb").points - [1002, 0, 40])[:, [0, 2, 1]] * [1, 1, -1]
    assert np.allclose(np.sort(as_ply("out.glb").points, axis=0), np.sort(expected, axis=0), atol=1e-4)
    assert (arrays(out)["NORMAL"] * arrays(out)["POSITION"]).sum(axis=1).min() > 0.99
    material = out.json["materials"][out.json["meshes"][0]["primitives"][0]["material"]]
    assert "KHR_materials_unlit" in material["extensions"]
    whittle("convert", "out.glb", "bare.glb", "--normals", "none")
    assert "NORMAL" not in arrays(read_glb("bare.glb"))
    assert_valid("out.glb", "bare.glb")


def test_a_scan_is_baked_under_its_nodes_and_an_animated_one_is_not():
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    model = empty_scene(materials=[material], textures=[{"source": 0}])
    model.add("images", {"bufferView": model.view(encoded(np.full((128, 128, 3), 90, "u1"))), "mimeType": "image/png"})
    for column in range(2):
        soup = meshes.soup(authored.tile(36, column))
        corners = np.random.default_rng(1).uniform(0, 0.7, (len(soup.faces), 2))
        islands = soup.points[:, :2] / 4 + corners.repeat(3, axis=0)
        model.mesh(model.primitive(soup, TEXCOORD_0=islands.astype("f4")) | {"material": 0})
        place(model, column, name=f"tile {column}", translation=[column, 0, 0])
    assert simplified(model, "--ratio", 0.05)["textures"] == "baked"
    assert read_glb("out.glb").json["nodes"] == model.json["nodes"]
    assert compared("in.glb", "out.glb")["max"] < 0.02
    authored.animate(model, (0, "translation", [[0, 0, 0], [1, 2, 3]]))
    assert simplified(model, "--ratio", 0.4, output="kept.glb")["textures"] == "kept"
    assert_valid("out.glb", "kept.glb")
    plans = [simplified(model, "--ratio", 0.05, "--dry-run", "--textures", way)["estimate"]["output_bytes"]
             for way in ("auto", "keep", "bake")]
    assert plans[0] == plans[1] != plans[2]


@pytest.mark.parametrize("source", ["in.glb", "in.ply"])
def test_each_level_of_a_chain_records_its_measured_error(source):
    whittle("convert", authored.tiles(2, 16, False).save(), "in.ply")
    whittle("simplify", source, "lod_{}.glb", "--ratio", "30%,5%")
    for name in ("lod_0.glb", "lod_1.glb"):
        recorded = read_glb(name).json["asset"]["extras"]["whittle"]["error"]
        assert recorded == pytest.approx(compared(source, name)["max"], 0.03)
    whittle("simplify", "lod_0.glb", "again.glb", "--ratio", 0.5)
    assert "whittle" not in read_glb("again.glb").json["asset"].get("extras", {})


@pytest.mark.parametrize("ratio", [0.03, 0.7])
def test_a_large_scene_has_the_same_bytes_from_any_ranks_and_budget(ratio):
    """One large mesh and many small ones, of which one holds a third of the placed triangles."""
    model, random, ball = empty_scene(), np.random.default_rng(2), meshes.sphere(5)
    place(model, add_mesh(model, meshes.hills(230)), scale=[30] * 3)
    for k in range(200):
        rock = Mesh(ball.points * random.uniform(0.2, 1, 3), ball.faces)
        place(model, add_mesh(model, rock), translation=[k / 7, 0, 0])
    for k in range(300):
        place(model, 1, translation=[0, k / 10, 0])
    report = simplified(model, "--ratio", ratio, "--jobs", 1)
    assert report["clusters"] > 3 and 0 <= report["target_triangles"] - report["output_triangles"] <= 602
    whittle("simplify", "in.glb", "three.glb", "-r", ratio, "--jobs", 3, "--memory", "300M", "--checkpoint", "saved")
    assert Path("out.glb").read_bytes() == Path("three.glb").read_bytes()
    out = read_glb("out.glb")
    assert len(out.json["meshes"][0]["primitives"]) == 1
    assert own_mesh(out).area == pytest.approx(meshes.hills(230).area, 0.01)


def balls(radii):
    model = empty_scene()
    for k, radius in enumerate(radii):
        place(model, add_mesh(model, Mesh(BALL.points * radius, BALL.faces)), translation=[k % 16 * 3, k // 16 * 3, 0])
    return model


def test_cheap_meshes_give_much_to_the_quota_but_not_their_shape():
    """Every edge of the small balls is cheaper than any of the large ones'."""
    report = simplified(balls([1] * 210 + [0.6] * 50), "--ratio", 0.75)
    out = read_glb("out.glb")
    counts = np.array([len(own_mesh(out, k).faces) for k in range(260)]) / len(BALL.faces)
    assert report["output_triangles"] == report["target_triangles"]
    assert 0.2 < counts[210:].min() and counts[210:].mean() < 0.5 < counts[:210].min()
    assert report["sampled_max_distance"] < 0.02


@pytest.mark.parametrize("ratio", [0.02, 0.55])
def test_small_meshes_stay_whole_in_their_clusters_on_any_ranks(ratio):
    """Each ends as a closed ball that is fitted to its input, so it keeps its volume."""
    radii = np.random.default_rng(3).uniform(0.7, 1, 330)
    report = simplified(balls(radii), "--ratio", ratio, "--jobs", 1)
    assert 0 <= report["target_triangles"] - report["output_triangles"] <= 2
    whittle("simplify", "in.glb", "more.glb", "-r", ratio, "--memory", "300M", "--jobs", 3, ranks=2 * (ratio > 0.1))
    assert Path("out.glb").read_bytes() == Path("more.glb").read_bytes()
    out = read_glb("out.glb")
    volumes = np.array([own_mesh(out, k).volume for k in range(330)]) / radii**3 / BALL.volume
    assert np.abs(volumes - 1).max() < (0.2 if ratio < 0.1 else 0.003)
