"""The writing options, and the primitives of a glTF output."""

import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, run, whittle
from meshes import Mesh
from scenes import Gltf, as_ply, assert_valid, png, read_glb, rich_mesh, values, view_bytes

CODECS = ("meshopt", "draco")
NORMAL = ("nx", "ny", "nz")


def primitives(path):
    return read_glb(path).json["meshes"][0]["primitives"]


def indices(model, primitive):
    accessor = model.json["accessors"][primitive["indices"]]
    assert accessor["componentType"] == 5123
    return np.frombuffer(view_bytes(model, accessor["bufferView"]), "u2")


def cache_misses(corners, size=16):
    """For each face, in a first-in-first-out cache."""
    entered, misses = {}, 0
    for vertex in corners.tolist():
        if misses - entered.get(vertex, -size - 1) > size:
            entered[vertex] = misses
            misses += 1
    return 3 * misses / len(corners)


def at_corners(mesh, *names):
    return np.stack([mesh.vertex_fields[name] for name in names], axis=1)[mesh.faces]


def numbered(mesh):
    """With a label on each face and each vertex, by which `in_order` undoes any reordering."""
    mesh.face_fields["number"] = np.arange(len(mesh.faces), dtype="i4")
    mesh.vertex_fields["index"] = np.arange(len(mesh.points), dtype="i4")
    return mesh


def in_order(got, wanted):
    order = np.argsort(got.face_fields["number"])
    faces = got.faces[order]
    first = np.argmax(got.vertex_fields["index"][faces] == wanted.faces[:, :1], axis=1)
    faces = np.take_along_axis(faces, (first[:, None] + np.arange(3)) % 3, axis=1)
    assert np.array_equal(got.vertex_fields["index"][faces], wanted.faces)
    return Mesh(got.points, faces, got.vertex_fields)


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def test_primitives_are_compact_suit_the_cache_and_meet():
    ring = meshes.shuffled(meshes.torus(260))
    whittle("convert", meshes.write_ply("in.ply", ring), "out.glb", "--up", "y", "--jobs", 3)
    model, parts = read_glb("out.glb"), primitives("out.glb")
    counts = [model.json["accessors"][part["attributes"]["POSITION"]]["count"] for part in parts]
    assert len(parts) == 3 and sum(counts) < 1.05 * len(ring.points)
    assert cache_misses(indices(model, parts[0])) < 0.75
    got = as_ply("out.glb")
    assert len(got.faces) == len(ring.faces) and len(got.points) == len(ring.points)
    meshes.assert_valid(got, euler=0)
    assert np.array_equal(as_ply("in.ply").corners, ring.corners)
    whittle("convert", "in.ply", "plain.glb", "--jobs", 3)
    assert np.array_equal(as_ply("plain.glb").corners, ring.corners)


def test_strewn_materials_get_a_primitive_each_and_only_their_vertices():
    mesh = meshes.hills(170)
    pages = (mesh.corners.mean(axis=1)[:, 0] * 40).astype("i4") % 4
    mesh.face_fields = {"texcoord": mesh.corners[:, :, :2].reshape(-1, 6).astype("f4"), "texnumber": pages}
    for page in range(4):
        Path(f"{page}.png").write_bytes(png(page))
        mesh.comments.append(f"TextureFile {page}.png")
    whittle("convert", meshes.write_ply("in.ply", mesh), "out.glb", "--unlit", "--jobs", 2)
    model = read_glb("out.glb")
    assert [part["material"] for part in primitives("out.glb")] == [0, 1, 2, 3]
    for page, part in enumerate(primitives("out.glb")):
        count = model.json["accessors"][part["attributes"]["POSITION"]]["count"]
        assert count == len(np.unique(mesh.faces[pages == page])) == indices(model, part).max() + 1


@pytest.mark.parametrize("codec", CODECS)
def test_rounding_opens_no_crack_and_saves_slivers(codec):
    ring = meshes.torus(170)
    ring.points *= np.float32(0.013)  # whose grid has more than six decimals
    squeezed = ring.faces[::211]  # to needles far thinner than the grid, some on the borders of clusters
    ring.points[squeezed[:, 0]] += np.float32(0.9995) * (ring.points[squeezed[:, 1]] - ring.points[squeezed[:, 0]])
    ring.vertex_fields["index"] = np.arange(len(ring.points), dtype="i4")
    meshes.write_ply("in.ply", ring)
    whittle("convert", "in.ply", "out.glb", "--compress", codec, "--jobs", 1, env={"WHITTLE_PORTABLE": "1"})
    whittle("convert", "in.ply", "three.glb", "--compress", codec, "--jobs", 3, "--memory", "120M")
    assert Path("out.glb").read_bytes() == Path("three.glb").read_bytes() and len(primitives("out.glb")) == 2
    got = as_ply("out.glb")
    meshes.assert_valid(got, euler=0)
    exact = Mesh(ring.points[got.vertex_fields["index"]], got.faces)
    assert len(got.faces) == len(ring.faces) and cosines(got.normals, exact.normals).min() >= 0.5
    step = 2.0**-20  # the extent is 0.036, so this is the second coarsest grid
    assert not (got.points % step).any() and np.abs(got.points - exact.points).max() <= 3 * step


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_attributes_come_back(codec):
    mesh = numbered(rich_mesh())
    meshes.write_ply("in.ply", mesh)
    for name in ("out.glb", "out.gltf"):
        whittle("convert", "in.ply", name, "--compress", codec)
        read = as_ply(name)
        got = in_order(read, mesh)
        assert np.abs(got.corners - mesh.corners).max() <= 2.0**-9
        assert cosines(at_corners(got, *NORMAL), at_corners(mesh, *NORMAL)).min() > 0.9995
        for field in mesh.vertex_fields.keys() - set(NORMAL):
            assert np.array_equal(at_corners(got, field), at_corners(mesh, field)), field
        texcoords = read.face_fields["texcoord"].reshape(-1, 3, 2)
        assert np.abs(texcoords - (read.corners[:, :, :2] - [500_000.125, 5_400_000.5]) / 100).max() < 5e-5
    assert_valid("out.glb", "out.gltf")


def test_dracos_own_program_reads_a_stream_and_both_codecs_save_space():
    ring = meshes.torus(40)
    for codec in CODECS:
        whittle("convert", meshes.write_ply("in.ply", ring), f"{codec}.glb", "--compress", codec, "--normals", "smooth")
    Path("in.drc").write_bytes(view_bytes(read_glb("draco.glb"), 0))
    run(["draco_decoder", "-i", "in.drc", "-o", "unpacked.ply"])
    got = as_ply("unpacked.ply")
    meshes.assert_valid(got, euler=0)
    assert got.volume == pytest.approx(ring.volume, rel=1e-4)
    plain = 24 * len(ring.points) + 6 * len(ring.faces)
    assert Path("draco.glb").stat().st_size < Path("meshopt.glb").stat().st_size < 0.4 * plain


@pytest.mark.parametrize("codec", CODECS)
def test_a_huge_fan_keeps_its_order_since_any_other_would_take_its_square(codec):
    turn = np.linspace(0, 6, 1000)
    points = np.vstack([[0, 0, 1], np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)]).astype("f4")
    rim = np.random.default_rng(0).permutation(np.arange(1, 1000))
    fan = Mesh(points, np.stack([0 * rim, rim, rim + 1], axis=1))
    whittle("convert", meshes.write_ply("in.ply", fan), "out.glb", "--compress", codec)
    assert np.abs(as_ply("out.glb").corners.mean(axis=1) - fan.corners.mean(axis=1)).max() < 1e-4


def test_a_stated_error_includes_the_rounding_and_locked_borders_stay():
    slope = meshes.grid(30, lambda x, y: 0.3 * x)  # simplifies with no error, and lies on no grid
    meshes.write_ply("in.ply", slope)
    whittle("hierarchy", "in.ply", "lod.h5")
    for command, source, key in (("simplify", "in.ply", "error_bound"), ("cut", "lod.h5", "error")):
        whittle(command, source, "out.glb", "--error", 5e-5, "--compress", "meshopt", "--report", "out.json")
        x, _, z = as_ply("out.glb").points.astype(float).T
        assert 0 < np.abs(z - 0.3 * x).max() / 1.09**0.5 <= json.loads(Path("out.json").read_text())[key] <= 5e-5
    whittle("simplify", "in.ply", "out.glb", "--ratio", 0.2, "--borders", "lock", "--compress", "draco")
    border = slope.points[(slope.points[:, :2] % 1 == 0).any(axis=1)]
    assert set(map(tuple, border)) <= set(map(tuple, as_ply("out.glb").points))


@pytest.mark.parametrize("axis", ["x", "y", "z", "-x", "-y", "-z"])
def test_up_turns_positions_offsets_and_normals(axis):
    mesh = numbered(rich_mesh(3))
    whittle("convert", meshes.write_ply("in.ply", mesh), "out.glb", "--up", axis)
    got = in_order(as_ply("out.glb"), mesh)
    before, after = (at_corners(each, *NORMAL).reshape(-1, 3) for each in (mesh, got))
    turn = np.rint(np.linalg.lstsq(before, after, rcond=None)[0])
    assert np.array_equal(before @ turn, after) and np.linalg.det(turn) == 1
    assert turn["xyz".index(axis[-1])].tolist() == [0, -1 if "-" in axis else 1, 0]
    assert np.abs(mesh.corners @ turn - got.corners).max() < 1e-5


def test_smooth_normals_keep_creases_and_hide_the_borders_of_chunks():
    ball, box = meshes.sphere(50), meshes.cube(20)
    mesh = meshes.shuffled(meshes.joined(ball, Mesh(box.points + np.float32(4), box.faces)))
    meshes.write_ply("in.ply", mesh)
    got = as_ply("in.ply", "--normals", "smooth", "--jobs", 1)
    normals, on_ball = at_corners(got, *NORMAL), got.corners[:, 0, 0] < 2
    assert cosines(normals[on_ball], got.corners[on_ball]).min() > 0.9999
    assert cosines(normals[~on_ball], got.normals[~on_ball, None]).min() > 0.999999
    assert len(got.points) == len(ball.points) + 6 * 21**2
    whittle("convert", "in.ply", "three.ply", "--normals", "smooth", "--jobs", 3)
    assert Path("three.ply").read_bytes() == Path("out.ply").read_bytes()
    assert not as_ply("three.ply", "--normals", "none").vertex_fields


def test_normals_that_a_map_depends_on_stay():
    square = meshes.grid(2)
    model = Gltf(materials=[{"normalTexture": {"index": 0}}], textures=[{"source": 0}])
    model.add("images", {"bufferView": model.view(png(9)), "mimeType": "image/png"})
    tilted = np.tile(np.float32([0.6, 0, 0.8]), (9, 1))
    model.mesh(model.primitive(square, NORMAL=tilted, TEXCOORD_0=square.points[:, :2].copy()) | {"material": 0})
    for choice in ("smooth", "none"):
        assert "normal map depends" in whittle("convert", model.save(), "out.glb", "--normals", choice).stderr
        assert np.array_equal(values(read_glb("out.glb"), "NORMAL"), tilted)


def test_unlit_reaches_every_material():
    older = {"KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": [1, 0.5, 0, 1]}}
    model = Gltf(materials=[{"extensions": older}])
    model.mesh(model.primitive(meshes.grid(1)) | {"material": 0}, model.primitive(meshes.torus(4)))
    assert "pbrSpecularGlossiness" in whittle("convert", model.save(), "out.glb", "--unlit").stderr
    whittle("generate", "body", "made.glb", "--triangles", 100, "--unlit", "--normals", "smooth", "--up", "z")
    materials = read_glb("out.glb").json["materials"] + read_glb("made.glb").json["materials"]
    assert [material["extensions"] for material in materials] == 3 * [{"KHR_materials_unlit": {}}]
    assert materials[0]["pbrMetallicRoughness"]["baseColorFactor"] == [1, 0.5, 0, 1]
    assert_valid("out.glb", "made.glb")


def test_only_a_default_grey_beside_a_photograph_is_white():
    def factors(source):
        whittle("convert", source, "out.glb")
        return [each["pbrMetallicRoughness"]["baseColorFactor"][:3] for each in read_glb("out.glb").json["materials"]]

    Path("a.png").write_bytes(png(9))
    bodies = ["Kd 0.6 0.6 0.6\nmap_Kd a.png", "Kd 0.6 0.6 0.5\nmap_Kd a.png", "Kd 0.25\nmap_Kd a.png", "Kd 0.6 0.6 0.6"]
    Path("in.mtl").write_text("".join(f"newmtl {i}\n{body}\n" for i, body in enumerate(bodies)))
    faces = "".join(f"usemtl {i}\nf 1/1 2/1 3/1\n" for i in range(4))
    Path("in.obj").write_text("mtllib in.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\n" + faces)
    assert np.allclose(factors("in.obj"), [[1, 1, 1], [0.6, 0.6, 0.5], [0.25] * 3, [0.6] * 3])
    whittle("convert", "in.obj", "own.obj")
    Path("own.mtl").write_text(Path("own.mtl").read_text().replace("Kd 1 1 1", "Kd 0.6 0.6 0.6"))
    assert np.allclose(factors("own.obj")[0], 0.6)


@pytest.mark.parametrize(
    "output, option",
    [("o.ply", "--compress=draco"), ("o.obj", "--up=z"), ("o.h5", "--unlit"), ("o.stl", "--normals=smooth")],
)
def test_an_option_that_the_output_cannot_honour_is_refused_before_reading(output, option):
    Path("in.ply").write_text("no mesh")
    for more in ([], ["--dry-run"]):
        message = refusal("simplify", "in.ply", output, "--ratio", 0.5, option, *more, status=2)
        assert output in message and option.split("=")[0] in message
