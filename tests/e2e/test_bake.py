"""Baking a new atlas: what it shows, when it is made, and that it is the same however the job runs."""

import json
from dataclasses import dataclass
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, refusal, whittle
from meshes import Mesh
from pytest import approx
from scenes import COMPONENTS, Gltf, assert_valid, read_glb, view_bytes
from simplifying import unit
from test_images import CHECKS, KTX2, SMOOTH, base, decoded, encoded, images_of, scene
from test_memory import in_private_mounts, needs_root

BAKE = ("--textures", "bake")
EXACT = ("--image-format", "png")
CLAMP, MIRROR = 33071, 33648


@dataclass
class Primitive:
    model: Gltf
    material: dict
    faces: np.ndarray
    arrays: dict

    def at(self, semantic):
        """At the same random points of each face, for every semantic; some lie on its edges."""
        weights = np.vstack([np.random.default_rng(1).dirichlet([1] * 3, 20), (1 - np.eye(3)) / 2])
        corners = self.arrays[semantic][self.faces]
        return (weights @ corners).reshape(-1, corners.shape[2])

    def image(self, name):
        index = (self.material | self.material["pbrMetallicRoughness"])[name]["index"]
        image = self.model.json["images"][self.model.json["textures"][index]["source"]]
        return decoded(view_bytes(self.model, image["bufferView"]))

    def shows(self, name="baseColorTexture", halvings=0):
        """From 0 to 255, as a bilinear filter finds it in a mipmap."""
        image = self.image(name)
        for _ in range(halvings):
            image = (image[::2, ::2] + image[1::2, ::2] + image[::2, 1::2] + image[1::2, 1::2]) / 4
        return bilinear(image, self.at("TEXCOORD_0"))

    def mapped_normals(self):
        """As the glTF specification has a renderer find them."""
        normal, tangent = unit(self.at("NORMAL")), self.at("TANGENT")
        axes = [unit(tangent[:, :3]), np.cross(normal, unit(tangent[:, :3])) * tangent[:, 3:], normal]
        return unit(np.einsum("ij,jik->ik", self.shows("normalTexture")[:, :3] / 127.5 - 1, axes))


def bilinear(image, texcoords):
    last = np.array(image.shape[1::-1]) - 1
    at = np.clip(texcoords * (last + 1) - 0.5, 0, last)
    low = at.astype(int)
    (x0, y0), (x1, y1), (x, y) = low.T, np.minimum(low + 1, last).T, (at - low).T[..., None]
    return (image[y0, x0] * (1 - x) + image[y0, x1] * x) * (1 - y) + (image[y1, x0] * (1 - x) + image[y1, x1] * x) * y


def primitives(path="out.glb"):
    model = read_glb(path)

    def array(index):
        accessor = model.json["accessors"][index]
        dtype = next(name for name, code in COMPONENTS.items() if code == accessor["componentType"])
        width = int(accessor["type"][3:]) if accessor["type"] != "SCALAR" else 1
        data = view_bytes(model, accessor["bufferView"])
        return np.frombuffer(data, dtype, accessor["count"] * width, accessor.get("byteOffset", 0)).reshape(-1, width)

    return [
        Primitive(
            model,
            model.json["materials"][each["material"]],
            array(each["indices"]).reshape(-1, 3),
            {semantic: array(index) for semantic, index in each["attributes"].items()},
        )
        for each in model.json["meshes"][0]["primitives"]
    ]


def simplified(source, *options, output="out.glb"):
    """Gives the report, with what was said as "stderr"."""
    said = whittle("simplify", source, output, *options, "--report", "report.json").stderr
    return json.loads(Path("report.json").read_text()) | {"stderr": said}


def baked(source, *options):
    assert simplified(source, *BAKE, *EXACT, *options)["textures"] == "baked"
    [primitive] = primitives()
    return primitive


def colored(mesh, colors):
    mesh.vertex_fields |= dict(zip(("red", "green", "blue"), np.asarray(colors, "u1").T))
    meshes.write_ply("in.ply", mesh)
    return "in.ply"


def linear(srgb):
    return np.where(srgb <= 10.3, srgb / 255 / 12.92, ((srgb / 255 + 0.055) / 1.055) ** 2.4)


def degrees(first, second):
    return np.degrees(np.arccos(np.clip((first * second).sum(axis=1), -1, 1)))


def texels_in(path):
    return sum(decoded(image)[..., 0].size for image in images_of(path))


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "scan.glb"
    whittle("generate", "scan", path, "--triangles", "28k", "--texels", "300k")
    return path


def test_a_scan_is_baked_unasked_and_keeps_its_looks_and_shape(scan):
    def compared(*options):
        report = simplified(scan, "--ratio", "10%", *options)
        return report | json.loads(whittle("compare", scan, "out.glb", "--json").stdout)

    kept, new = compared("--textures", "keep"), compared()
    assert (kept["textures"], kept["baked_texels"]) == ("kept", 0) and "Textures kept" in kept["stderr"]
    assert (new["textures"], new["baked_pages"]) == ("baked", 1) and "Textures baked" in new["stderr"]
    assert new["color_psnr"] > kept["color_psnr"] + 3 and new["mean"] < kept["mean"]
    assert new["output_triangles"] == approx(2800, abs=2) and not new["lost_texture_islands"]
    assert texels_in("out.glb") == new["baked_texels"] == approx(texels_in(scan), rel=0.05)
    assert new["baked_texels"] <= texels_in(scan)
    assert_valid("out.glb")


def test_the_same_bytes_on_any_ranks_and_budget(scan):
    words = ["simplify", scan, "out.glb", "--ratio", "5%", "--texels", "60k", "--normal-map"]
    whittle(*words, "--jobs", 1)
    expected = Path("out.glb").read_bytes()
    assert 54_000 < texels_in("out.glb") <= 60_000
    whittle(*words, ranks=3)
    assert Path("out.glb").read_bytes() == expected
    least = refusal(*words, "--jobs", 2, "--memory", "1M").split()[-1]
    whittle(*words, "--jobs", 2, "--memory", least)
    assert Path("out.glb").read_bytes() == expected


@pytest.mark.parametrize(
    "output, options",
    [("out.glb", ()), ("out.obj", ("--texels", "90k", *EXACT)), ("out.ply", ("--textures", "keep", "--texels", "30k"))],
)
def test_a_dry_run_allows_for_the_images_that_are_made(scan, output, options):
    planned = simplified(scan, "-r", "5%", *options, "--dry-run", output=output)["estimate"]
    simplified(scan, "-r", "5%", *options, output=output)
    assert planned["output_bytes"] == approx(sum(path.stat().st_size for path in Path().glob("out*")), rel=0.35)


def test_the_time_and_scratch_space_of_baking_are_planned():
    words = [colored(meshes.grid(4), np.zeros((25, 3))), "-t", 8, "--memory", "200M", "-j", 1, *BAKE, "--texels"]
    small, large = (simplified(*words, texels, "--dry-run")["estimate"] for texels in ("10k", "100M"))
    assert small["scratch_bytes"] == 0 and 1 << 30 < large["scratch_bytes"] < 2 << 30
    assert small["seconds"] < 1 and 10 < large["seconds"] < 100


@needs_root
def test_a_disk_too_small_for_baking_is_refused_before_the_work():
    words = ["simplify", colored(meshes.grid(4), np.zeros((25, 3))), "out.glb", "-t", 8, *BAKE, "--texels", "100M"]
    words += ["--memory", "200M", "-j", 2, "--scratch", "disk"]
    told = in_private_mounts("mkdir disk; mount -t tmpfs -o size=8m none disk", WHITTLE, *words, status=1).stderr
    assert "of scratch space in disk, which has 8M free" in told


def test_the_same_bytes_with_either_instruction_set():
    mesh = meshes.torus(30)
    words = ["simplify", colored(mesh, 127 + 90 * mesh.points), "out.glb", "-t", 200, "--normal-map"]
    whittle(*words)
    expected = Path("out.glb").read_bytes()
    whittle(*words, env={"WHITTLE_PORTABLE": "1"})
    assert Path("out.glb").read_bytes() == expected


def test_each_level_of_a_chain_chooses_and_is_baked_from_the_input(scan):
    levels = simplified(scan, "--ratio", "100%,10%,5%", "--texels", "40k", output="lod_{}.glb")["levels"]
    assert [level["textures"] for level in levels] == ["kept", "baked", "baked"]
    simplified(scan, "--ratio", "10%", "--texels", "40k")
    assert images_of("out.glb") == images_of("lod_1.glb")


def test_an_error_limit_holds_and_leaves_fewer_triangles_baked():
    whittle("generate", "scan", "in.glb", "--triangles", "4k", "--texels", "50k")
    kept, new = simplified("in.glb", "-e", "1%", "--textures", "keep"), simplified("in.glb", "-e", "1%")
    assert new["textures"] == "baked" and new["output_triangles"] < kept["output_triangles"]
    assert json.loads(whittle("compare", "in.glb", "out.glb", "--json").stdout)["max"] <= new["error_bound"]


def scattered(uv):
    """Moves every vertex of a soup, so that each face is an island."""
    return uv + np.random.default_rng(1).random(uv.shape) / 1000


def clamped(count):
    textures = [{"source": i, "sampler": 0} for i in range(count)]
    return {"textures": textures, "samplers": [{"wrapS": CLAMP, "wrapT": CLAMP}]}


def islands(images, materials, repeats=1):
    """A unit square of 288 islands for each material, two apart."""
    square = meshes.soup(meshes.grid(12))
    model = Gltf(materials=materials, **clamped(len(images)))
    model.json["images"] = [{"bufferView": model.view(data), "name": f"page{i}"} for i, data in enumerate(images)]
    texcoords = (scattered(square.points[:, :2]) * repeats).astype("f4")
    moved = (Mesh(square.points + [2 * i, 0, 0], square.faces) for i in range(len(materials)))
    parts = [model.primitive(each, TEXCOORD_0=texcoords) | {"material": i} for i, each in enumerate(moved)]
    return model.mesh(*parts).save()


@pytest.mark.parametrize(
    "make, ratio, expected",
    [
        (lambda: islands([encoded(SMOOTH)], [base()]), "20%", "baked"),
        (lambda: islands([encoded(SMOOTH)], [base()]), "60%", "kept"),
        (lambda: islands([encoded(SMOOTH)], [base()], repeats=5), "20%", "kept"),
        (lambda: scene([encoded(SMOOTH)], base(), side=20), "1%", "kept"),
        (lambda: islands([encoded(SMOOTH[:8, :8])], [base()]), "20%", "kept"),
        (lambda: colored(meshes.grid(8), np.zeros((81, 3))), "10%", None),
    ],
    ids=["islands", "mild", "tiling", "authored", "palette", "colours"],
)
def test_what_is_baked_unasked(make, ratio, expected):
    source = make()
    assert simplified(source, "--ratio", ratio)["textures"] == expected
    simplified(source, "--ratio", ratio, "--textures", "keep", output="kept.glb")
    assert (Path("out.glb").read_bytes() == Path("kept.glb").read_bytes()) == (expected != "baked")


def test_factors_transforms_wrap_modes_and_vertex_colours_count():
    square = meshes.grid(8)
    x, y, _ = square.points.T
    transform = {"KHR_texture_transform": {"scale": [2, 2], "offset": [0, -0.5], "texCoord": 1}}
    material = base(extensions=transform)
    material["pbrMetallicRoughness"]["baseColorFactor"] = [0.5, 1, 1, 1]
    model = Gltf(materials=[material], samplers=[{"wrapS": MIRROR, "wrapT": CLAMP}])
    model.json |= {"images": [{"bufferView": model.view(encoded(SMOOTH, mode="RGB"))}]}
    model.json |= {"textures": [{"source": 0, "sampler": 0}]}
    tints = np.stack([1 + 0 * x, 1 + 0 * x, 0.2 + 0.8 * x], axis=1)
    sets = {"TEXCOORD_0": np.stack([y, x], axis=1), "TEXCOORD_1": np.stack([x, y], axis=1)}
    model.mesh(model.primitive(square, COLOR_0=tints, **sets) | {"material": 0})
    result = baked(model.save(), "-t", 8)
    x, y, _ = result.at("POSITION").T
    wanted = linear(bilinear(SMOOTH, np.stack([1 - abs(1 - 2 * x), 2 * y - 0.5], axis=1)))[:, :3]
    wanted *= np.stack([0.5 + 0 * x, 1 + 0 * x, 0.2 + 0.8 * x], axis=1)
    assert np.abs(linear(result.shows())[:, :3] - wanted).mean() < 0.003
    assert sorted(result.arrays) == ["POSITION", "TEXCOORD_0"]
    assert result.material == base()


def test_unasked_the_vertex_colours_beside_a_texture_do_not_darken_it():
    square = meshes.soup(meshes.grid(12))
    square.face_fields = {"texcoord": scattered(square.points[:, :2]).reshape(-1, 6).astype("f4")}
    square.comments = ["TextureFile page.png"]
    Path("page.png").write_bytes(encoded(np.full((40, 40, 3), 128, "u1")))
    assert simplified(colored(square, np.full((864, 3), 128)), "-r", "10%", output="out.ply")["textures"] == "baked"
    [page] = Path().glob("out-*.jpg")
    assert abs(decoded(page.read_bytes())[..., :3] - 128).max() <= 1
    assert set(meshes.read_ply("out.ply").vertex_fields["red"]) == {128}


def test_colours_are_filtered_in_linear_light():
    result = baked(scene([encoded(CHECKS)], base()), "-t", 2, "--texels", 1000)
    assert result.shows()[:, :3] == approx(188, abs=4)


def test_the_gaps_of_an_atlas_do_not_tinge_a_far_smaller_one():
    inside = (np.arange(512) + 2) % 64 < 36
    page = np.where((inside & inside[:, None])[..., None], [0, 200, 0], [255, 0, 255]).astype("u1")
    square = meshes.grid(16)
    corners = square.corners[..., :2] * 8
    island = np.floor(corners.mean(axis=1, keepdims=True))
    square.face_fields = {"texcoord": ((corners + island + [0, 1]) / 16).reshape(-1, 6).astype("f4")}
    square.comments = ["TextureFile page.png"]
    Path("page.png").write_bytes(encoded(page))
    meshes.write_ply("in.ply", square)
    assert baked("in.ply", "-t", 8, "--texels", 600).image("baseColorTexture")[..., 0].mean() < 5


def test_alpha_its_mode_and_both_sides_are_kept():
    modes = {"alphaMode": "MASK", "alphaCutoff": 0.25, "doubleSided": True}
    simplified(scene([encoded(SMOOTH)], base() | modes, **clamped(1)), "-t", 2, *BAKE)
    [result] = primitives()
    assert result.material == base() | modes
    assert np.abs(result.shows() - bilinear(SMOOTH, result.at("POSITION")[:, :2])).mean() < 1.5


def test_materials_merge_unless_they_differ_in_more_than_colour():
    blue, shiny = base(index=1), base()
    shiny["pbrMetallicRoughness"]["roughnessFactor"] = 0.25
    images = [encoded(np.full((40, 40, 3), color, "u1")) for color in ([200, 0, 0], [0, 0, 200])]
    simplified(islands(images, [base() | {"name": "red"}, blue, shiny]), "--ratio", "10%", *EXACT, "--flatten")
    plain, other = primitives()
    assert (plain.material, other.material) == (base(), shiny) and len(images_of("out.glb")) == 1
    assert plain.shows()[:, 2] == approx(200 * (plain.at("POSITION")[:, 0] > 1.5), abs=1)
    assert other.shows()[:, 0] == approx(200, abs=1)


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_other_maps_are_carried_and_normals_keep_their_direction(mirror):
    tilted = np.full((64, 64, 3), np.array([0.48, 0.6, 0.64]) * 127.5 + 128, "u1")
    material = {
        "pbrMetallicRoughness": {"metallicRoughnessTexture": {"index": 0}, "metallicFactor": 0.5},
        "occlusionTexture": {"index": 1, "strength": 0.75},
        "emissiveTexture": {"index": 1},
        "emissiveFactor": [1, 0.5, 1],
        "normalTexture": {"index": 2, "scale": 0.5},
    }
    images = [encoded(SMOOTH, mode="RGB"), encoded(CHECKS), encoded(tilted)]
    result = baked(scene(images, material, texcoords=lambda xy: xy[:, ::-1] * [mirror, 1]), "-t", 2, "--texels", 9000)
    inside = (abs(result.at("POSITION")[:, :2] - 0.5) < 0.45).all(axis=1)
    roughness = bilinear(SMOOTH, result.at("POSITION")[:, 1::-1] * [mirror, 1] % 1)
    assert result.shows("metallicRoughnessTexture")[inside, :3] == approx(roughness[inside, :3], abs=2)
    assert result.shows("occlusionTexture")[:, 0] == approx(127.5, abs=6)
    assert result.shows("emissiveTexture")[:, 0] == approx(188, abs=6)
    assert result.material["occlusionTexture"]["strength"] == 0.75 and result.material["emissiveFactor"][1] == 0.5
    # U rises with y, or falls; the image's top is where x is least.
    assert degrees(result.mapped_normals(), unit(np.array([[-0.3, 0.24 * mirror, 0.64]]))).max() < 1.5
    assert_valid("out.glb")


def test_a_normal_map_shows_the_shape_that_has_gone():
    def height(x, y):
        return 0.004 * np.sin(40 * x) + 0.006 * np.sin(25 * y) + 0.3 * x * x

    meshes.write_ply("in.ply", meshes.grid(90, height))
    assert simplified("in.ply", "-t", 12, "--normal-map", "--texels", "60k")["textures"] == "baked"
    [result] = primitives()
    x, y, _ = result.at("POSITION").T
    wanted = unit(np.stack([-0.16 * np.cos(40 * x) - 0.6 * x, -0.15 * np.cos(25 * y), 1 + 0 * x], axis=1))
    assert degrees(result.mapped_normals(), wanted).mean() < 1.5 < 6 < degrees(unit(result.at("NORMAL")), wanted).mean()
    # A renderer that derives the frame from the coordinates finds the same one: red to the right, green up.
    edges, steps = (np.diff(result.arrays[name][result.faces], axis=1) for name in ("POSITION", "TEXCOORD_0"))
    right, down = unit(np.linalg.solve(steps, edges)).transpose(1, 0, 2)
    normal, tangent = (result.arrays[name][result.faces[:, 0]] for name in ("NORMAL", "TANGENT"))
    assert degrees(right, tangent[:, :3]).max() < 20
    assert degrees(-down, np.cross(normal, tangent[:, :3]) * tangent[:, 3:]).max() < 20
    assert_valid("out.glb")


def test_each_side_of_a_thin_sheet_keeps_its_own_colour():
    top = meshes.hills(40)
    both = meshes.joined(top, Mesh(top.points - np.float32([0, 0, 0.001]), top.faces[:, ::-1]))
    result = baked(colored(both, np.repeat([[255, 0, 0], [0, 0, 255]], len(top.points), axis=0)), "-t", 100)
    faces_up = Mesh(result.arrays["POSITION"], result.faces).normals[:, 2] > 0
    assert ((result.shows()[:, 0].reshape(len(faces_up), -1) > 128) == faces_up[:, None]).mean() > 0.97


def test_gutters_keep_charts_apart_in_mipmaps():
    cube = meshes.soup(meshes.cube(4))
    result = baked(colored(cube, np.repeat(127 + 127 * unit(cube.normals), 3, axis=0)), "-t", 12, "--texels", 256**2)
    normals = unit(Mesh(result.arrays["POSITION"], result.faces).normals)
    # On its edges a face rightly blends with its neighbour, but never with the opposite side.
    along = ((result.shows(halvings=2)[:, :3].reshape(12, -1, 3) - 127) * normals[:, None]).sum(axis=2)
    assert along.min() > -1 and np.median(along) == approx(127, abs=1)


def test_a_vast_ground_leaves_texels_for_the_subject():
    subject, ground = meshes.sphere(8), meshes.grid(1)
    both = meshes.joined(subject, Mesh(ground.points * 1000 - np.float32([9, 9, 2]), ground.faces))
    colors = np.vstack([127 + 100 * subject.points, np.full((4, 3), 30)])
    result = baked(colored(both, colors), "-t", 200, "--texels", "100k")
    places, shown = result.at("POSITION"), result.shows()[:, :3]
    is_subject = places[:, 2] > -1.5
    assert np.abs(shown - (127 + 100 * places))[is_subject].mean() < 3
    assert shown[~is_subject] == approx(30, abs=1)


def test_a_winding_ramp_does_not_overlap_itself():
    ramp = meshes.grid(40)
    turn, reach = 15 * ramp.points[:, 1], 1 + ramp.points[:, 0]
    ramp.points = np.stack([reach * np.cos(turn), reach * np.sin(turn), turn / 20], axis=1).astype("f4")
    result = baked(colored(ramp, np.outer(turn, [16, 16, 16])), "-t", 300, "--texels", "100k")
    assert result.shows()[:, 0] == approx(result.at("POSITION")[:, 2] * 320, abs=12)
    a, b, c = result.arrays["TEXCOORD_0"][result.faces].transpose(1, 0, 2)
    middles = ((a + b + c) / 3)[:, None]
    inside = np.all([np.cross(end - start, middles - start) < 0 for start, end in ((a, b), (b, c), (c, a))], axis=0)
    assert np.array_equal(inside, np.eye(len(a), dtype=bool))


def test_a_large_result_has_several_pages_and_no_cracks():
    mesh = meshes.torus(225)
    report = simplified(colored(mesh, 127 + 90 * mesh.points), "--ratio", "100%", *BAKE, "--texels", "600k")
    assert report["baked_pages"] == 2 and 550_000 < texels_in("out.glb") <= 600_000
    for page in primitives():
        page.faces = page.faces[::97]
        assert np.abs(page.shows()[:, :3] - (126.5 + 90 * page.at("POSITION"))).mean() < 1.5
    figures = json.loads(whittle("info", "out.glb", "--json").stdout)
    assert (figures["triangles"], figures["open_edges"]) == (len(mesh.faces), 0)


def test_a_cluster_of_little_area_has_room_for_its_charts():
    leaves = meshes.soup(meshes.grid(225))
    corners = leaves.corners
    leaves.points = (corners / 2 + corners.mean(axis=1, keepdims=True) / 2).reshape(-1, 3)
    leaves.points[-3:] = [[2, 0, 0], [99, 0, 0], [99, 99, 0]]
    source = colored(leaves, np.full((len(leaves.points), 3), 99))
    report = simplified(source, "--ratio", "100%", *BAKE, "--texels", "700k")
    assert report["baked_pages"] > 1 and report["baked_charts"] == len(leaves.faces)


@pytest.mark.parametrize("broken", [KTX2, encoded(CHECKS, "jpeg")[:4000]], ids=["ktx2", "cut short"])
def test_an_image_that_cannot_be_decoded_keeps_its_coordinates(broken):
    report = simplified(islands([encoded(SMOOTH, mode="RGB"), broken], [base(), base(index=1)]), "-r", "30%", *EXACT)
    [warning] = [line for line in report["stderr"].splitlines() if "warning" in line]
    assert "page1" in warning and "keeps its texture coordinates" in warning
    assert report["textures"] == "partly baked" and images_of("out.glb")[1] == broken
    new, kept = primitives()
    assert 0 < report["lost_texture_islands"] < 288  # the kept material's alone, of which some are left
    assert np.abs(new.shows() - bilinear(SMOOTH, new.at("POSITION")[:, :2]))[:, :3].mean() < 1.5
    assert kept.at("TEXCOORD_0") == approx(kept.at("POSITION")[:, :2] - [2, 0], abs=0.02)


@pytest.mark.parametrize("output", ["out.ply", "out.obj", "out.h5", "out.gltf"])
def test_every_format_with_textures_takes_a_new_atlas(output):
    report = simplified(islands([encoded(SMOOTH, mode="RGB")], [base()]), "--ratio", "10%", output=output)
    assert "warning" not in report["stderr"]
    assert json.loads(whittle("compare", "in.glb", output, "--json").stdout)["color_psnr"] > 35


def test_fields_stay_and_still_steer():
    mesh = meshes.hills(30)
    source = colored(mesh, 200 * mesh.points.clip(0))
    mesh.vertex_fields["keep"] = np.where(mesh.points[:, 0] < 0.1, 255, 1).astype("f4")
    meshes.write_ply(source, mesh)
    result = baked(source, "-t", 400, "--importance", "keep")
    locked = result.arrays["POSITION"][result.arrays["_KEEP"][:, 0] == 255]
    assert {*map(tuple, locked)} == {*map(tuple, mesh.points[mesh.points[:, 0] < 0.1])}


def test_seams_do_not_hold_an_stl_back():
    report = simplified(islands([encoded(SMOOTH)], [base()]), "-t", 2, output="out.stl")
    assert report["textures"] is None and report["sampled_max_distance"] < 1e-6
    assert report["stderr"].count("texcoord") == 1


def test_what_cannot_be_baked_is_said():
    source = colored(meshes.soup(meshes.sphere(6)), np.zeros((1296, 3)))
    for said, words in {
        "holds no textures": ["out.stl", *BAKE],
        "cannot be kept": ["out.glb", "--normal-map", "--textures", "keep"],
        "too few texels": ["out.glb", *BAKE, "--texels", 16],
    }.items():
        assert said in refusal("simplify", source, *words, "-t", 400, status=2)
    assert "--texels has no effect" in simplified(source, "-t", 400, "--texels", "9k")["stderr"]
    meshes.write_ply("in.ply", meshes.sphere(6))
    assert "nothing is baked" in simplified("in.ply", "-t", 50, *BAKE)["stderr"]
    assert "which no texture uses" in simplified(scene([], {}), "-t", 2, "--normal-map")["stderr"]


@pytest.mark.parametrize("scale", [1e-30, 1e30, [1, 0, 0], [1e6, 1e-6, 1]], ids=str)
def test_extreme_shapes_are_baked(scale):
    mesh = meshes.hills(6)
    mesh.points = (mesh.points + np.outer(np.arange(49), [1e-4, 0, 0])) * scale
    result = baked(colored(mesh, np.full((49, 3), 99)), "--ratio", "100%", "--normal-map")
    assert result.shows()[:, :3] == approx(99, abs=1)
