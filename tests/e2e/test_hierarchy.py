"""whittle hierarchy, cut and info, and the file as its specification describes it."""

import json
from pathlib import Path

import h5py
import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from hierarchy_format import NO_SOURCE, Hierarchy
from meshes import Mesh

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 3


def build(mesh, *options, ranks=0, name="lod.h5"):
    whittle("hierarchy", meshes.write_ply("in.ply", mesh), name, *options, ranks=ranks)
    return name


def cut(path, *options, ranks=0):
    whittle("cut", path, "cut.ply", *options, ranks=ranks)
    return meshes.read_ply("cut.ply")


def info(path):
    return json.loads(whittle("info", path, "--json").stdout)


def distance(a, b):
    return json.loads(whittle("compare", a, b, "--json").stdout)["max"]


def cracks(mesh):
    """Edges that are walked more often one way than the other."""
    faces = meshes.welded(mesh).faces
    starts, ends = faces.reshape(-1), np.roll(faces, -1, axis=1).reshape(-1)
    edge = np.unique(np.minimum(starts, ends) * faces.size + np.maximum(starts, ends), return_inverse=True)[1]
    return np.count_nonzero(np.bincount(edge, np.sign(ends - starts)))


def canonical(corners):
    """Triangles in an order that follows from their positions, each turned but not flipped."""
    rank = np.unique(corners[..., :3].reshape(-1, 3), axis=0, return_inverse=True)[1].reshape(-1, 3)
    turn = (rank.argmin(axis=1)[:, None] + np.arange(3)) % 3
    order = np.lexsort(np.take_along_axis(rank, turn, axis=1).T)
    return np.take_along_axis(corners, turn[..., None], axis=1)[order]


def snapped(corners, grid):
    return np.rint(corners / grid) * grid


def rock(side):
    ball = meshes.sphere(side)
    x, y, z = ball.points.T
    bumps = 1 + 0.08 * np.sin(7 * x) * np.cos(5 * y + z) + 0.01 * np.sin(31 * z * x + 17 * y)
    return Mesh(ball.points * bumps[:, None], ball.faces)


def scattered(part, count, size):
    places = np.random.default_rng(1).uniform(-1, 1, (count, 3))
    return meshes.joined(*(Mesh((part.points * size + place).astype("f4"), part.faces) for place in places))


def lattice(cells):
    """The surface of a cubic frame of beams, which has thousands of handles."""
    solid = np.pad((np.indices([2 * cells + 1] * 3) % 2).sum(axis=0) <= 1, 1)
    quads = []
    for axis in range(3):
        u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)[1:]
        for sign, loop in ((1, [0 * u, u, u + v, v]), (-1, [0 * u, v, u + v, u])):
            at = np.argwhere(solid & ~np.roll(solid, -sign, axis)) + np.eye(3, dtype=int)[axis] * (sign > 0)
            quads.append(at[:, None] + np.array(loop))
    points = np.concatenate(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return meshes.welded(Mesh(points.astype("f4"), np.arange(len(points)).reshape(-1, 3)))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A closed mesh of several regions, and its hierarchy."""
    folder = tmp_path_factory.mktemp("large")
    source = meshes.write_ply(folder / "rock.ply", rock(150))
    whittle("hierarchy", source, folder / "rock.h5")
    return source, folder / "rock.h5"


def test_clusters_are_full_and_small_and_end_in_one_root(large):
    about = info(large[1])
    assert about["format_version"] == 1  # a bare shape needs no more
    assert about["root_triangles"] <= 128 and about["stored_triangles"] / about["clusters"] >= 122
    assert 11 <= about["levels"] <= 14
    assert large[1].stat().st_size <= 9 * 12 * 150**2
    assert "level" in whittle("info", large[1]).stdout


@pytest.mark.parametrize("ranks, options", [(2, ()), (3, ("--memory", "170M")), (7, ())])
def test_the_bytes_do_not_depend_on_ranks_or_memory(large, ranks, options):
    whittle("hierarchy", large[0], "again.h5", *options, ranks=ranks)
    assert Path("again.h5").read_bytes() == large[1].read_bytes()


def test_the_bytes_do_not_depend_on_the_instruction_set():
    whittle("hierarchy", meshes.write_ply("in.ply", rock(25)), "portable.h5", env={"WHITTLE_PORTABLE": "1"})
    assert Path(build(rock(25))).read_bytes() == Path("portable.h5").read_bytes()


@pytest.mark.parametrize("error", [0.001, 0.01, 0.1])
def test_a_cut_by_error_is_valid_and_its_error_true_and_tight(large, error):
    whittle("cut", large[1], "cut.ply", "--error", error, "--report", "report.json")
    meshes.assert_valid(meshes.read_ply("cut.ply"), euler=2)
    stated = json.loads(Path("report.json").read_text())["error"]
    assert stated / 4 <= distance(large[0], "cut.ply") <= stated <= error


def test_a_cut_by_triangles_nearly_fills_its_budget_on_any_ranks(large):
    assert 27000 <= len(cut(large[1], "--triangles", "30k").faces) <= 30000
    alone = Path("cut.ply").read_bytes()
    cut(large[1], "--triangles", "30k", ranks=3)
    assert Path("cut.ply").read_bytes() == alone


def test_limits_that_cannot_be_met_are_told(large):
    assert "coarsest cut" in whittle("cut", large[1], "cut.ply", "--triangles", 10).stderr
    assert "grid" in whittle("cut", large[1], "cut.ply", "--error", 1e-12).stderr


def test_an_eye_gets_detail_nearby_and_culls_only_when_it_looks(large):
    whole = cut(large[1], "--eye=0,0,1.5", "--pixels", 4)
    meshes.assert_valid(whole, euler=2)
    height = whole.corners[:, :, 2].mean(axis=1)
    assert (height > 0.5).sum() > 1.5 * (height < -0.5).sum()
    assert len(cut(large[1], "--eye=0,0,1.5", "--pixels", 1, "--height", 270).faces) == len(whole.faces)
    assert len(cut(large[1], "--eye=0,0,1.5", "--pixels", 4, "--fov", 10).faces) > len(whole.faces)

    seen = cut(large[1], "--eye=0,0,1.5", "--pixels", 4, "--look-at=0,0,0")
    sight = whole.corners[:, 0] - [0, 0, 1.5]
    in_view = (np.abs(sight[:, :2]) < -sight[:, 2:] * np.tan(np.pi / 6) * [16 / 9, 1]).all(axis=1)
    visible = whole.corners[in_view & ((whole.normals * sight).sum(axis=1) < 0)]
    assert {face.tobytes() for face in visible} <= {face.tobytes() for face in seen.corners}
    assert len(visible) < len(seen.faces) < len(whole.faces) / 2
    assert "sees nothing" in refusal("cut", large[1], "none.ply", "--eye=0,0,5", "--look-at=0,0,9")


def test_cuts_are_painted_by_cluster_or_level(large):
    def colors(what):
        fields = cut(large[1], "--triangles", 128 * 8, "--color-by", what).vertex_fields
        return len(set(zip(fields["red"], fields["green"], fields["blue"])))

    assert colors("cluster") >= 4 and colors("level") == 1


def test_the_records_nest_and_no_border_stays_locked(large):
    file = Hierarchy(large[1])
    held = np.zeros(len(file.pages), int)
    for number, page in enumerate(file.pages):
        assert page.group["page"] == number and held[number] == page.group["made"]
        for source in page.sources:
            held[source["page"]] += source["held"]
            assert source["error"] == file.pages[source["page"]].group["error"] < page.group["error"]
            assert np.linalg.norm(source["center"] - page.group["center"]) + source["radius"] < page.group["radius"]
            assert (source["lower"] >= page.group["lower"]).all() and (source["upper"] <= page.group["upper"]).all()
    assert sum((page.clusters["source"] == NO_SOURCE).sum() for page in file.pages) == file.levels[0]["clusters"]
    # A border that stayed locked would keep edges of the input's length.
    corners = cut(large[1], "--triangles", 4000).corners
    lengths = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
    assert (lengths < 2 / 150).mean() < 0.02


def test_the_specification_suffices_and_the_finest_cut_is_the_input():
    mesh = meshes.hills(40)
    random = np.random.default_rng(0)
    colors = random.integers(0, 256, (len(mesh.points), 3), "u1")
    normals = meshes.sphere(20).points[:len(mesh.points)]
    mesh.vertex_fields = dict(zip(["red", "green", "blue", "nx", "ny", "nz"], [*colors.T, *normals.T]))
    file = Hierarchy(build(mesh))
    grid = file.head["grid"]
    assert grid <= 1 / 40 / 64
    ours = canonical(file.corners(0))
    theirs = canonical(np.concatenate([snapped(mesh.corners, grid), colors[mesh.faces], normals[mesh.faces]], axis=2))
    offsets = dict(zip(file.attributes["kind"], 3 + file.attributes["offset"]))
    assert (ours[..., :3] == theirs[..., :3]).all()
    assert (np.rint(255 * ours[..., offsets[0]:][..., :3]) == theirs[..., 3:6]).all()
    assert np.abs(ours[..., offsets[1]:][..., :3] - theirs[..., 6:]).max() < 0.002
    for error in (0, 0.01):
        assert (canonical(file.corners(error))[..., :3] == canonical(cut("lod.h5", "--error", error).corners)).all()


def test_textures_and_seams_are_kept():
    mesh = meshes.hills(60)
    east = mesh.corners[:, :, 0].mean(axis=1) > 0.5
    mesh.face_fields = {"texcoord": (mesh.corners[..., :2] + 2 * east[:, None, None]).reshape(-1, 6).astype("f4")}
    mesh.comments = ["TextureFile skin.png"]
    Path("skin.png").write_bytes(PNG)
    file = Hierarchy(build(mesh))
    assert file.assets[1] == PNG and len(json.loads(file.assets[0])["materials"]) == 1
    Path("skin.png").unlink()
    coarse = cut("lod.h5", "--triangles", 1000)
    shift = coarse.face_fields["texcoord"].reshape(-1, 3, 2) - coarse.corners[..., :2]
    assert np.abs(shift - 2 * (coarse.corners[:, :, 0].mean(axis=1) > 0.5)[:, None, None]).max() < 0.02
    whittle("cut", "lod.h5", "cut.glb", "--triangles", 1000)
    assert PNG in Path("cut.glb").read_bytes()


def test_georeferencing_and_fields_are_kept():
    ground = meshes.hills(50)
    mesh = Mesh(100 * ground.points.astype(float) + [448_000.123, 5_411_000.456, 312], ground.faces)
    mesh.comments = ["crs EPSG:32632"]
    mesh.vertex_fields = {"heat": ground.points[:, 0] / 3}
    mesh.face_fields = {"plot": (ground.corners[:, :, 0].mean(axis=1) > 0.5).astype("<i4") - 7}
    finest = cut(build(mesh, "--grid", 0.001), "--error", 0)
    assert (canonical(finest.corners) == canonical(snapped(mesh.corners, 2**-10))).all()
    assert "crs EPSG:32632" in finest.comments
    assert set(finest.vertex_fields["heat"]) == set(mesh.vertex_fields["heat"])
    assert (finest.face_fields["plot"] + 7 == (finest.corners[:, :, 0].mean(axis=1) > 448_050.123)).all()
    assert "too fine" in refusal("hierarchy", "in.ply", "fine.h5", "--grid", 1e-12)


def test_a_double_sided_sheet_is_joined_again():
    sheet = meshes.hills(20)
    both = Mesh(sheet.points, np.vstack([sheet.faces, sheet.faces[:, ::-1]]))
    assert len(cut(build(both), "--error", 0).points) == len(sheet.points)


def test_a_grid_that_is_coarse_for_the_detail_is_told():
    small_part = meshes.hills(20)
    mesh = meshes.joined(small_part, Mesh(np.eye(3) * 1e8, np.array([[0, 1, 2]])))
    assert "coarse for its short edges" in whittle("hierarchy", meshes.write_ply("in.ply", mesh), "lod.h5").stderr


def flat_shaded():
    mesh = meshes.soup(rock(30))
    normals = np.repeat(mesh.normals / np.linalg.norm(mesh.normals, axis=1, keepdims=True), 3, axis=0)
    mesh.vertex_fields = dict(zip(["nx", "ny", "nz"], normals.astype("f4").T))
    return mesh


def book():
    """Many pages on one short spine."""
    turn = np.linspace(0, 6, 400)
    points = np.vstack([[0, 0, 0], [0, 0, 1e-3], np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)])
    return Mesh(points.astype("f4"), np.array([[0, 1, page] for page in range(2, 402)]))


def tangle():
    random = np.random.default_rng(0)
    return Mesh(random.random((1500, 3), "f4"), np.array([random.choice(1500, 3, False) for _ in range(5000)]))


AWKWARD = {
    "handles": lambda: lattice(11),
    "islands": lambda: scattered(meshes.sphere(1), 6000, 0.004),
    "loose triangles": lambda: scattered(Mesh(np.eye(3), np.array([[0, 1, 2]])), 9000, 0.01),
    "outlier": lambda: meshes.joined(rock(30), Mesh(meshes.sphere(1).points / 50 + 3, meshes.sphere(1).faces)),
    "flat shaded": flat_shaded,
    "book": book,
    "cube": lambda: meshes.cube(40),
    "most bins": lambda: Mesh(meshes.cube(19).points, meshes.cube(19).faces[:4094]),  # fills a split's histogram
    "one triangle": lambda: Mesh(np.eye(3, dtype="f4"), np.array([[0, 1, 2]])),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_meshes_reach_one_root_within_their_error(name):
    mesh = AWKWARD[name]()
    file = Hierarchy(build(mesh))
    assert len(file.pages[0].clusters) == 1
    assert max(page.clusters["last_vertex"].max() for page in file.pages) < 128
    for error in file.levels["error"][[len(file.levels) // 2, -1]]:
        coarse = cut("lod.h5", "--error", error)
        assert cracks(mesh) or not cracks(coarse)
        assert distance("in.ply", "cut.ply") <= error


def test_a_tangle_with_no_locality_reaches_one_root():
    assert info(build(tangle()))["root_triangles"] <= 128


@pytest.mark.parametrize("triangles, vertices", [(16, 16), (124, 64), (256, 256)])
def test_cluster_limits_are_settable(triangles, vertices):
    mesh = rock(30)
    file = Hierarchy(build(mesh, "--cluster-triangles", triangles, "--cluster-vertices", vertices))
    clusters = np.concatenate([page.clusters for page in file.pages])
    assert triangles / 2 < clusters["last_triangle"].max() < triangles and clusters["last_vertex"].max() < vertices
    assert (canonical(cut("lod.h5", "--error", 0).corners) == canonical(snapped(mesh.corners, file.head["grid"]))).all()


@pytest.mark.parametrize(
    "place, cause", [(8, "newer version"), (60, "damaged"), (2000, "damaged"), (-3, "damaged"), (None, "damaged")]
)
def test_damaged_and_newer_files_are_refused_by_name(place, cause):
    data = bytearray(Path(build(rock(20))).read_bytes())
    if place is None:
        del data[-1000:]
    else:
        data[4096 + place % int(Hierarchy("lod.h5").head["size"])] ^= 2
    Path("bad.h5").write_bytes(data)
    for words in (("info", "bad.h5"), ("cut", "bad.h5", "out.ply", "--error", 0)):
        message = refusal(*words)
        assert "bad.h5" in message and cause in message


def test_mistakes_are_refused():
    build(rock(5))
    with h5py.File("other.h5", "w") as file:
        file["values"] = np.zeros(5000)
    for path in ("in.ply", "other.h5"):
        assert f"{path}: not a hierarchy" in refusal("cut", path, "out.ply", "--error", 1)
    assert "absent.h5" in refusal("cut", "absent.h5", "out.ply", "--error", 1, ranks=2)
    assert ".h5" in refusal("hierarchy", "in.ply", "out.glb", status=2)
    assert "cut" in refusal("simplify", "lod.h5", "out.ply", "--ratio", 0.5)
    for options in ((), ("--pixels", 1), ("--eye=1,2,3", "--error", 1), ("--eye=1,2,3", "--look-at=1,2,3")):
        refusal("cut", "lod.h5", "out.ply", *options, status=2)
