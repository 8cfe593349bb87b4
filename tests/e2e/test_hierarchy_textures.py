"""Hierarchies with an atlas in each page, and selection by what the eye sees."""

import json
import re
import shutil
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from hierarchy_format import ATTRIBUTE, HEAD, Hierarchy, checksum
from meshes import Mesh
from pytest import approx
from scenes import Gltf, assert_valid, read_glb
from simplifying import unit
from test_bake import BAKE, CLAMP, EXACT, MIRROR, bilinear, clamped, colored, degrees, linear, primitives, scattered
from test_checkpoint import FOLDER, Job, outputs, suspend
from test_hierarchy import canonical, cracks, info, snapped
from test_images import CHECKS, SMOOTH, base, decoded, encoded, images_of, scene

TEXCOORD, MATERIAL = 2, 3


def reported(*words):
    """Gives the report, with what was said as "stderr"."""
    said = whittle(*words, "--report", "report.json").stderr
    return json.loads(Path("report.json").read_text()) | {"stderr": said}


def build(source, *options):
    return reported("hierarchy", source, "lod.h5", *options)


def cut(*options, path="lod.h5"):
    return reported("cut", path, "out.glb", *options)


def finest_and_coarsest():
    for options in (("--error", 0), ("--error", "1000%")):
        cut(*options)
        yield from primitives()


def squares(images, materials, side=20, repeats=(1, 1)):
    """A unit square for each material, two apart, whose every face is an island."""
    square = meshes.soup(meshes.grid(side))
    model = Gltf(materials=materials, **clamped(len(images)))
    model.json["images"] = [{"bufferView": model.view(data)} for data in images]
    parts = [
        model.primitive(
            Mesh(square.points + [2 * i, 0, 0], square.faces),
            TEXCOORD_0=(scattered(square.points[:, :2]) * repeats[i]).astype("f4"),
        )
        | {"material": i}
        for i in range(len(materials))
    ]
    return model.mesh(*parts).save()


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """A scan of several clusters, its hierarchy, and the report."""
    folder = tmp_path_factory.mktemp("scan")
    whittle("generate", "scan", folder / "scan.glb", "--triangles", "28k", "--texels", "600k")
    whittle("hierarchy", "scan.glb", "out.h5", "--report", "report.json", "--jobs", 1, cwd=folder)
    return folder / "scan.glb", folder / "out.h5", json.loads((folder / "report.json").read_text())


def test_a_scan_is_baked_unasked_and_its_levels_halve(scan):
    about, report = info(scan[1]), scan[2]
    assert (report["textures"], about["format_version"], about["baked_maps"]) == ("baked", 2, 1)
    assert about["levels"] <= 10 and about["root_triangles"] <= 128
    assert about["stored_triangles"] <= 2.1 * report["input_triangles"]
    assert about["stored_triangles"] / about["clusters"] >= 90
    assert about["by_level"][-1]["bytes"] < 100_000
    assert about["baked_texels"] == report["baked_texels"]


def test_the_records_of_version_2_agree(scan):
    file = Hierarchy(scan[1])
    held, texels = np.zeros(len(file.pages), int), 0
    for number, page in enumerate(file.pages):
        assert held[number] == page.group["made"] and page.visual_error >= page.group["error"]
        assert page.clusters["last_vertex"].max() < 128
        for source, error in zip(page.sources, page.source_visual_errors):
            held[source["page"]] += source["held"]
            finer = file.pages[source["page"]]
            assert source["made"] == finer.group["made"]
            assert finer.appearance["texel_size"] <= error == finer.visual_error < page.visual_error
        height, width, _ = decoded(page.images[0]).shape
        assert (width, height) == (page.appearance["width"], page.appearance["height"])
        assert width % 32 == height % 32 == 0
        texels += width * height
    description = json.loads(file.assets[0])
    assert texels == file.baking["texels"] and len(file.assets) == 1
    assert description["maps"] == [{"property": "baseColorTexture", "kind": "base"}]
    assert "Texture" in str(description["baked_materials"]) and "Texture" not in str(description["materials"])


@pytest.mark.parametrize("limit, least_psnr", [(("--error", 0), 26), (("--triangles", 4000), 21)])
def test_a_cut_keeps_the_looks_and_its_bound(scan, limit, least_psnr):
    stated = cut(*limit, path=scan[1])["error"]
    measured = json.loads(whittle("compare", scan[0], "out.glb", "--json").stdout)
    assert measured["max"] <= stated and measured["color_psnr"] > least_psnr


def test_a_cut_has_its_own_textures_and_no_others(scan):
    file = Hierarchy(scan[1])
    error = 1.001 * file.head["grid"] * np.median([page.visual_error for page in file.pages])
    cut("--error", error, path=scan[1])
    assert_valid("out.glb")
    wanted = {page.images[0] for page, _ in file.cut(error)}
    assert sorted(images_of("out.glb")) == sorted(wanted) and 1 < len(wanted) < len(file.pages)
    whittle("cut", scan[1], "out.obj", "--error", error, "--jobs", 3)
    assert {path.read_bytes() for path in Path().glob("*.jpg")} == wanted
    cut("--error", error, "--color-by", "level", path=scan[1])
    assert "images" not in read_glb("out.glb").json


def test_the_same_bytes_on_any_ranks_and_the_least_budget(scan):
    whittle("hierarchy", scan[0], "out.h5", ranks=3)
    assert Path("out.h5").read_bytes() == scan[1].read_bytes()
    planned = reported("hierarchy", scan[0], "out.h5", "--jobs", 2, "--dry-run")["estimate"]
    assert planned["output_bytes"] == approx(scan[1].stat().st_size, rel=0.5)
    whittle("hierarchy", scan[0], "out.h5", "--jobs", 2, "--memory", planned["least_memory_bytes"] + (8 << 20))
    assert Path("out.h5").read_bytes() == scan[1].read_bytes()


def test_a_small_part_that_shows_a_whole_large_image_is_refused_at_once_or_fits():
    ground, poster = meshes.grid(90), meshes.grid(1)
    model = Gltf(materials=[base()], **clamped(1))
    model.json["images"] = [{"bufferView": model.view(encoded(np.tile(SMOOTH[:64, :64, :3], (56, 56, 1)), "JPEG"))}]
    parts = [(ground, 0.02), (Mesh(0.05 * poster.points + np.float32([0, 0, 0.1]), poster.faces), 20)]
    model.mesh(*(model.primitive(m, TEXCOORD_0=m.points[:, :2] * k) | {"material": 0} for m, k in parts)).save("in.glb")
    words = ("hierarchy", "in.glb", "out.h5", *BAKE, "--jobs", 1)
    planned = reported(*words, "--dry-run")["estimate"]["least_memory_bytes"]
    needed = re.search(r"needs at least (\d+M)", refusal(*words, "--memory", planned + (8 << 20)))
    whittle(*words, "--memory", needed[1])
    build("in.glb", *BAKE)
    assert Path("out.h5").read_bytes() == Path("lod.h5").read_bytes()


def test_a_checkpoint_resumes_unless_an_image_or_the_choice_has_changed(scan):
    whittle("convert", scan[0], "in.ply")
    whittle("hierarchy", "in.ply", "out.h5")
    job = Job(["hierarchy", "in.ply", "out.h5"], outputs(), 0)
    Path("out.h5").unlink()
    suspend(job)
    assert "other options" in refusal(*job.command("--textures", "keep"))
    image = next(Path().glob("*.png"))
    shutil.copy(image, "original")
    image.write_bytes(encoded(255 - decoded(image.read_bytes()).astype("u1")))
    assert "another input" in refusal(*job.command())
    shutil.copy("original", image)
    job.finish(ranks=2)
    assert not FOLDER.exists()


def test_the_specification_suffices_and_every_level_shows_the_right_colours():
    mesh = meshes.torus(50)
    build(colored(mesh, 127 + 90 * mesh.points), *BAKE, *EXACT)
    file = Hierarchy("lod.h5")
    offsets = dict(zip(file.attributes["kind"], 3 + file.attributes["offset"]))
    assert sorted(offsets) == [TEXCOORD, MATERIAL]
    for page in file.pages:
        corners = np.concatenate([file.corners_of(page, cluster) for cluster in page.clusters])
        places = np.concatenate([corners.mean(axis=1), *corners.transpose(1, 0, 2)])
        shown = bilinear(decoded(page.images[0]), places[:, offsets[TEXCOORD]:][:, :2] * [1, -1] + [0, 1])
        slip = 90 * file.head["grid"] * (page.sources["error"].max(initial=0) + page.appearance["texel_size"])
        assert np.abs(shown[:, :3] - (126.5 + 90 * places[:, :3])).max() < 2 + slip
        assert not corners[..., offsets[MATERIAL]].any()
    assert (canonical(file.corners(0))[..., :3] == canonical(snapped(mesh.corners, file.head["grid"]))).all()
    whittle("cut", "lod.h5", "cut.ply", "--eye=1.5,0,0", "--pixels", 40)
    assert not cracks(meshes.read_ply("cut.ply"))


def test_the_same_bytes_with_either_instruction_set():
    source = squares([encoded(SMOOTH)], [base() | {"alphaMode": "BLEND"}], side=16)
    whittle("hierarchy", source, "portable.h5", *BAKE, env={"WHITTLE_PORTABLE": "1"})
    build(source, *BAKE)
    assert Path("lod.h5").read_bytes() == Path("portable.h5").read_bytes()


def painted_wall():
    return build(scene([encoded(np.tile(CHECKS, (2, 2, 1)))], base(), side=64), *BAKE)


def wall_with(names, values):
    wall = meshes.grid(64)
    wall.vertex_fields = dict(zip(names, values(np.random.default_rng(1).random((3, len(wall.points))))))
    return build(meshes.write_ply("in.ply", wall))


def coloured_wall():
    return wall_with(("red", "green", "blue"), lambda noise: (255 * noise).astype("u1"))


def bumpy_wall():
    return wall_with(("nx", "ny", "nz"), lambda noise: unit(noise.T + [-0.5, -0.5, 0.5]).T.astype("f4"))


@pytest.mark.parametrize("make", [painted_wall, coloured_wall, bumpy_wall])
def test_a_flat_wall_refines_as_the_eye_nears(make):
    make()
    near, far = cut("--eye=0.5,0.5,1"), cut("--eye=0.5,0.5,5000")
    assert near["output_triangles"] == 8192 and far["output_triangles"] <= 128


def test_the_geometry_alone_can_select():
    coloured_wall()
    seen, shape = cut("--error", 0.012), cut("--error", 0.012, "--geometry-only")
    assert shape["output_triangles"] <= 128 and shape["error"] <= 0.012 and seen["output_triangles"] == 8192
    assert len(Hierarchy("lod.h5").corners(0.012, geometry_only=True)) == shape["output_triangles"]


def test_an_even_gradient_loses_nothing_and_stays_coarse():
    wall = meshes.grid(64)
    build(colored(wall, np.rint(255 * wall.points)))
    assert cut("--eye=0.5,0.5,3")["output_triangles"] <= 128


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda: squares([encoded(SMOOTH)], [base()]), "baked"),
        (lambda: squares([encoded(SMOOTH)], [base()], repeats=[5]), "kept"),
        (lambda: scene([encoded(SMOOTH)], base(), side=20), "kept"),
        (lambda: squares([encoded(SMOOTH[:8, :8])], [base()]), "kept"),
        (lambda: colored(meshes.grid(20), np.zeros((441, 3))), None),
    ],
    ids=["islands", "tiling", "authored", "palette", "colours"],
)
def test_what_is_baked_unasked(make, expected):
    source = make()
    assert build(source)["textures"] == expected
    whittle("hierarchy", source, "kept.h5", "--textures", "keep")
    assert (Path("lod.h5").read_bytes() == Path("kept.h5").read_bytes()) == (expected != "baked")


def test_a_tiling_material_is_kept_beside_a_baked_one_and_written_only_where_it_shows():
    tiles = encoded(CHECKS)
    assert build(squares([encoded(SMOOTH), tiles], [base(), base(index=1)], 50, (1, 5)))["textures"] == "partly baked"
    assert Hierarchy("lod.h5").assets[1:] == [tiles]
    for part in finest_and_coarsest():
        places = part.at("POSITION")[:, :2]
        if places[:, 0].min() > 1.5:
            assert tiles in images_of("out.glb")
            assert np.median(np.abs(part.at("TEXCOORD_0") - 5 * (places - [2, 0]))) < 0.05
        else:
            assert np.abs(part.shows() - bilinear(SMOOTH, places))[:, :3].mean() < 3
    cut("--eye=0.5,0.5,0.3", "--look-at=0.5,0.5,0", "--pixels", 0)
    assert tiles not in images_of("out.glb")


@pytest.mark.parametrize("wrap", [CLAMP, MIRROR, 10497])
def test_factors_transforms_and_wrap_modes_count(wrap):
    material = base(extensions={"KHR_texture_transform": {"scale": [1.5, 0.5], "offset": [-0.25, 0.75]}})
    material["pbrMetallicRoughness"]["baseColorFactor"] = [0.5, 1, 1, 1]
    image = SMOOTH[:45, :37, :3]
    textures = {"textures": [{"source": 0, "sampler": 0}], "samplers": [{"wrapS": wrap, "wrapT": wrap}]}
    build(scene([encoded(image)], material, side=16, **textures), *BAKE, *EXACT)
    for part in finest_and_coarsest():
        at = part.at("POSITION")[:, :2] * [1.5, 0.5] + [-0.25, 0.75]
        at = at if wrap == CLAMP else 1 - abs(1 - at % 2) if wrap == MIRROR else at % 1
        errors = np.abs(linear(part.shows())[:, :3] - linear(bilinear(image, at)) * [0.5, 1, 1]).max(axis=1)
        assert np.quantile(errors, 0.75) < 0.02 and part.material == base()


def test_alpha_and_its_mode_are_kept():
    modes = {"alphaMode": "BLEND", "doubleSided": True}
    build(squares([encoded(SMOOTH)], [base() | modes]))
    for part in finest_and_coarsest():
        assert part.material == base() | modes
        assert np.abs(part.shows() - bilinear(SMOOTH, part.at("POSITION")[:, :2])).mean() < 2


def test_other_maps_are_carried_and_normals_keep_their_direction():
    tilted = np.full((64, 64, 3), np.array([0.48, 0.6, 0.64]) * 127.5 + 128, "u1")
    material = {"pbrMetallicRoughness": {}, "occlusionTexture": {"index": 0}}
    material["normalTexture"] = {"index": 1, "scale": 0.5}
    images = [encoded(SMOOTH, mode="RGB"), encoded(tilted)]
    build(scene(images, material, texcoords=lambda xy: xy[:, ::-1], side=16, **clamped(2)), *BAKE, *EXACT)
    for part in finest_and_coarsest():
        assert np.abs(part.shows("occlusionTexture") - bilinear(SMOOTH, part.at("POSITION")[:, 1::-1]))[:, 0].mean() < 2
        edges, steps = (np.diff(part.arrays[name][part.faces], axis=1) for name in ("POSITION", "TEXCOORD_0"))
        right, down = unit(np.linalg.solve(steps, edges)).transpose(1, 0, 2)
        slopes = part.shows("normalTexture")[:, :3].reshape(len(right), -1, 3).mean(axis=1) / 127.5 - 1
        shown = unit(slopes[:, :1] * right - slopes[:, 1:2] * down + slopes[:, 2:] * [0, 0, 1])
        assert np.median(degrees(shown, unit(np.array([[-0.3, 0.24, 0.64]])))) < 2


def test_each_side_of_a_thin_sheet_keeps_its_own_colour():
    top = meshes.hills(30)
    both = meshes.joined(top, Mesh(top.points - np.float32([0, 0, 0.001]), top.faces[:, ::-1]))
    build(colored(both, np.repeat([[255, 0, 0], [0, 0, 255]], len(top.points), axis=0)), *BAKE)
    for part in finest_and_coarsest():
        faces_up = Mesh(part.arrays["POSITION"], part.faces).normals[:, 2] > 0
        assert ((part.shows()[:, 0].reshape(len(faces_up), -1) > 128) == faces_up[:, None]).mean() > 0.97


def test_faces_with_the_same_corners_keep_their_own_texels():
    square, halves = meshes.grid(2), np.repeat(np.array([[0, 255]], "u1"), 32, axis=1).repeat(64, axis=0)
    model = Gltf(materials=[base()], **clamped(1))
    model.json["images"] = [{"bufferView": model.view(encoded(halves))}]
    layers = [model.primitive(square, TEXCOORD_0=square.points[:, :2] * 0.3 + left) for left in (0.1, 0.6)]
    build(model.mesh(*(layer | {"material": 0} for layer in layers)).save(), *BAKE, *EXACT)
    cut("--error", 0)
    assert (primitives()[0].shows()[:, 0] > 128).mean() == 0.5


def test_slivers_share_their_charts():
    """With a chart for each, a fan would have three corners for each face, and an atlas full of gutters."""
    can = meshes.cylinder(1000)
    cap = meshes.Mesh(can.points, can.faces[-1000:], comments=["TextureFile grey.png"])
    cap.face_fields = {"texcoord": (cap.corners[..., :2].reshape(-1, 6) / 2 + 0.5).astype("f4")}
    Path("grey.png").write_bytes(encoded(np.full((128, 128), 99, "u1")))
    build(meshes.write_ply("in.ply", cap), *BAKE)
    whittle("cut", "lod.h5", "out.obj", "--error", 0)
    assert Path("out.obj").read_text().count("\nvt ") < 1100


def test_texels_beyond_the_largest_atlas_are_averaged_and_told():
    stripes = np.tile(np.array([[0, 255]], "u1"), (64, 32))
    report = build(scene([encoded(stripes)], base(), texcoords=lambda xy: 90 * xy, side=1), *BAKE)
    assert "fewer texels than the input" in report["stderr"] and report["baked_texels"] <= 2048**2
    cut("--error", 0)
    assert np.median(primitives()[0].shows()[:, 0]) == approx(180, abs=15)


def test_a_damaged_image_keeps_its_material_and_the_others_are_baked():
    short = encoded(np.random.default_rng(1).integers(0, 256, (64, 64, 3), "u1"))[:-3000]
    report = build(squares([encoded(SMOOTH), short], [base(), base(index=1)]))
    assert report["textures"] == "partly baked" and report["stderr"].count("keeps its texture coordinates") == 1
    assert Hierarchy("lod.h5").assets[1:] == [short]


def test_a_damaged_atlas_is_refused(scan):
    data = bytearray(scan[1].read_bytes())
    data[data.index(b"JFIF") + 1000] ^= 1
    Path("bad.h5").write_bytes(data)
    assert "bad.h5: the hierarchy is damaged" in refusal("cut", "bad.h5", "out.glb", "--error", "100%")


@pytest.mark.parametrize("fault", ["no coordinates", "no material", "too many maps", "too many materials"])
def test_a_head_that_misstates_the_baking_is_refused_though_its_checksum_holds(scan, fault):
    file, data = Hierarchy(scan[1]), bytearray(scan[1].read_bytes())
    head = np.frombuffer(data, "u1", file.head["head_size"], 4096)
    attributes, baking = head[-16 - file.attributes.nbytes:-16].view(ATTRIBUTE), head[-16:].view("<u4")
    if fault.startswith("no"):
        attributes["kind"][attributes["kind"] == (MATERIAL if "material" in fault else TEXCOORD)] = 4
    else:
        baking[int("materials" in fault)] = 17
    head[:HEAD.itemsize].view(HEAD)["checksum"] = checksum(head[24:].tobytes())
    Path("bad.h5").write_bytes(data)
    assert "bad.h5: the hierarchy is damaged" in refusal("cut", "bad.h5", "out.glb", "--error", "100%")
