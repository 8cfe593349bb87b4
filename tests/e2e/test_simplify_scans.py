"""What real scans have: holes, handles, small components, thin sheets, ragged borders and fragmented textures."""

import json
import re
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, refusal, whittle
from meshes import Mesh
from scipy import ndimage, sparse
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation
from simplifying import (
    TETRAHEDRON, assert_no_worse, border, centres, copies, folds, hausdorff, moved, reduced, sides, simplify,
)  # fmt: skip


def compared():
    return json.loads(whittle("compare", "in.ply", "out.ply", "--json").stdout)


def scan(triangles, *options):
    whittle("generate", "scan", "in.ply", "--triangles", triangles, *options)
    return meshes.read_ply("in.ply")


def count_groups(links, count):
    graph = sparse.coo_matrix((np.ones(len(links)), links.T), (count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[0]


def topology(mesh):
    """Holes, handles and components of a manifold, by position. It fails at a pinched vertex."""
    mesh = meshes.welded(mesh)
    count = len(mesh.points)
    keys = sides(mesh) @ [count, 1]
    edges, uses = np.unique(keys, return_counts=True)
    boundary = np.stack(np.divmod(edges[uses == 1], count), axis=1)
    order = np.argsort(keys, kind="stable")
    pairs = np.flatnonzero(np.diff(keys[order]) == 0)
    left, right = order[pairs], order[pairs + 1]
    starts, ends = np.concatenate([left, right]), np.concatenate([right, left])
    corner_links = np.stack([starts, ends - ends % 3 + (ends + 1) % 3], axis=1)
    assert uses.max() <= 2 and count_groups(corner_links, 3 * len(mesh.faces)) == count
    loops = count_groups(boundary, count) - (count - len(np.unique(boundary)))
    components = meshes.component_count(mesh)
    return loops, (2 * components - loops - meshes.validity(mesh)["euler"]) // 2, components


def without(mesh, dropped):
    used, faces = np.unique(mesh.faces[~dropped], return_inverse=True)
    return Mesh(mesh.points[used], faces.reshape(-1, 3))


@pytest.mark.parametrize(
    "triangles, target", [(60_000, 600), (60_000, 60), (60_000, 6), (200_000, 2000), (200_000, 140_000)]
)
def test_a_scan_meets_any_target_and_counts_what_gave_way(triangles, target):
    source = scan(triangles)
    result, report = simplify(None, "--triangles", target)
    assert 0 <= target - len(result.faces) <= 2 and folds(result) == 0
    assert_no_worse(meshes.welded(result), source)
    loops, handles, components = np.subtract(topology(source), topology(result))
    assert (report["cut_handles"], report["dropped_components"]) == (handles, components)
    # An open component takes its outline with it, which is no hole.
    assert loops - components <= report["closed_holes"] <= loops


def test_a_scan_keeps_its_shape_before_its_topology():
    source = scan(100_000)
    reduced(None, 1000)
    free = compared()
    assert free["mean"] < 0.0012 * source.diagonal and free["max"] < 0.03 * source.diagonal

    result, report = simplify(None, "--triangles", 1000, "--keep-topology")
    assert topology(result) == topology(source) and "topology" in report["obstacle"]
    assert report["closed_holes"] == report["cut_handles"] == report["dropped_components"] == 0
    assert len(result.faces) < 5000 and compared()["mean"] < 3 * free["mean"]


def test_a_scan_gives_the_same_bytes_and_report_on_any_ranks():
    scan(200_000)
    runs = []
    for ranks in (1, 3):
        report = simplify(None, "--ratio", "2%", ranks=ranks)[1]
        names = ("closed_holes", "cut_handles", "dropped_components", "sampled_mean_distance", "sampled_max_distance")
        runs.append((Path("out.ply").read_bytes(), [report[name] for name in names]))
    assert runs[0] == runs[1] and all(runs[0][1])


@pytest.mark.parametrize("side, target", [(60, 300), (300, 3000), (300, 140_000)])
def test_the_sampled_error_is_near_the_measured_one(side, target):
    report = simplify(meshes.torus(side), "--triangles", target)[1]
    measured = compared()
    assert report["sampled_mean_distance"] == pytest.approx(measured["mean"], rel=0.15)
    assert 0.3 * measured["max"] < report["sampled_max_distance"] <= 1.01 * measured["max"]
    told = whittle("simplify", "in.ply", "out.ply", "--triangles", target)
    assert f"Sampled distance from the input: mean {report['sampled_mean_distance']:.3g}" in told.stdout + told.stderr


def perforated(side):
    """Hills with a hundred pinholes and one large hole."""
    hills = meshes.hills(side)
    dropped = np.linalg.norm(centres(hills)[:, :2] - 0.5, axis=1) < 0.1
    places = np.stack(np.meshgrid(np.linspace(0.05, 0.95, 25), [0.1, 0.2, 0.8, 0.9]), axis=-1).reshape(-1, 2)
    dropped[[np.linalg.norm(centres(hills)[:, :2] - place, axis=1).argmin() for place in places]] = True
    return without(hills, dropped)


@pytest.mark.parametrize("side", [150, 300])
def test_pinholes_close_and_a_large_hole_stays(side):
    source = perforated(side)
    result, report = simplify(source, "--triangles", 300)
    assert topology(result) == (2, 0, 1) and report["closed_holes"] == 100
    assert result.area == pytest.approx(source.area, rel=0.02)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_border_of_short_edges_beside_large_faces_gets_no_notch(seed):
    """As where a scan's flat floor was cut into tiles."""
    rng = np.random.default_rng(seed)
    along = np.r_[0, 1, rng.random(2000)]
    rim = [np.c_[along, np.full_like(along, side)][:, ::turn] for side in (0, 1) for turn in (1, -1)]
    places = np.unique(np.vstack([rng.uniform(0.05, 0.95, (100, 2)), *rim]).astype("f4"), axis=0)
    floor = Mesh(np.pad(places, [(0, 0), (0, 1)]), Delaunay(places).simplices)
    result = reduced(meshes.joined(floor, moved(meshes.sphere(12), 0.3, [0, 0, 2])), 300)
    ends = np.array([end[:2] for edge in border(result) for end in edge])
    assert np.abs(ends - ends.round()).min(axis=1).max() < 0.015


def test_a_large_handle_stays_while_it_can():
    rings = meshes.joined(*(moved(meshes.torus(24), 1, [7 * i, 0, 0]) for i in range(6)))
    assert topology(reduced(rings, 600)) == (0, 6, 6)
    result = reduced(rings, 40)
    assert topology(result)[2] == 6 and hausdorff(rings, result) < 0.05 * rings.diagonal


def test_leaves_stay_where_two_triangles_each_would_do():
    leaf = meshes.grid(2, lambda x, y: 0.1 * (x - 0.5) ** 2)
    places, turns = np.random.default_rng(0).normal(0, 8, (2000, 3)), Rotation.random(2000, random_state=0).as_matrix()
    leaves = [Mesh((leaf.points @ turn + at).astype("f4"), leaf.faces) for turn, at in zip(turns, places)]
    source = meshes.joined(*leaves)
    result, report = simplify(source, "--ratio", "25%")
    assert report["dropped_components"] == 0 and result.area == pytest.approx(source.area, rel=0.03)


def test_a_remote_small_component_stays_and_one_on_the_surface_goes():
    small_parts = copies(TETRAHEDRON, np.array([[0, 0, 3.0], [0, 0, 1.001]]), 0.001)
    result, report = simplify(meshes.joined(meshes.sphere(30), small_parts), "--triangles", 300)
    assert report["dropped_components"] == 1 and result.points[:, 2].max() > 2.9


def test_a_needle_is_not_worn_away():
    """Each step along it sweeps almost no volume."""
    source = meshes.sphere(100)
    radii = np.linalg.norm(source.points[:, :2], axis=1)
    cap = (radii < 0.15) & (source.points[:, 2] > 0)
    source.points[cap, 2] += 3 * (0.15 - radii[cap])
    source.points[cap, :2] *= 0.0005 / np.maximum(radii[cap], 1e-9)[:, None]
    assert reduced(source, 300).points[:, 2].max() > 1.4


@pytest.mark.parametrize("target", [2000, 200])
def test_a_doubled_sheet_keeps_its_area(target):
    sheet = meshes.hills(50)
    source = Mesh(sheet.points, np.vstack([sheet.faces, sheet.faces[:, ::-1]]))
    assert reduced(source, target).area == pytest.approx(source.area, rel=0.02)


@pytest.mark.parametrize("side", [20, 24, 28])
def test_a_thin_wavy_slab_keeps_its_edge(side):
    source = moved(meshes.cube(side), [12, 12, 0.25])
    source.points[:, 2] += np.sin(source.points[:, 0] / 4) * np.cos(source.points[:, 1] / 5)
    result = reduced(source, 26)
    assert folds(result) == 0 and hausdorff(source, result) < 0.05 * source.diagonal


def test_a_crumpled_spot_does_not_hold_its_triangles():
    source, random = meshes.sphere(40), np.random.default_rng(0)
    spots = np.sin(9 * source.points).prod(axis=1) > 0.6
    source.points[spots] += random.normal(0, 0.03, (spots.sum(), 3)).astype("f4")
    result = reduced(source, 60)
    assert folds(result) <= folds(source) and np.abs(np.linalg.norm(centres(result), axis=1) - 1).mean() < 0.027


def test_a_fillet_is_coarsened_along_and_not_across():
    source = meshes.grid(400, lambda x, y: np.sqrt((x - 0.5) ** 2 + 0.01**2) + 0.02 * np.sin(2 * y))
    reduced(source, 200)
    assert compared()["mean"] < 2.6e-5


@pytest.mark.parametrize("side, ratio", [(100, "20%"), (100, "2%"), (280, "10%")])
@pytest.mark.parametrize("axes, sign", [([0, 1, 2], 1), ([2, 0, 1], -1)])
def test_a_height_field_stays_one(side, ratio, axes, sign):
    town = meshes.grid(side, lambda x, y: 0.1 * (np.sin(23 * x + 9 * y) * np.sin(19 * y - 7 * x) > 0.5))
    town.points[:, 2] += np.random.default_rng(0).normal(0, 0.03 / side, len(town.points)).astype("f4")
    result, _ = simplify(Mesh(town.points[:, axes], town.faces[:, ::sign]), "--ratio", ratio)
    assert (sign * result.normals[:, axes.index(2)] > 0).all() and folds(result) == 0


def foam(cells):
    """The walls between random cells, three of which meet at an edge."""
    places = np.indices([24] * 3).reshape(3, -1).T
    seeds = 24 * np.random.default_rng(0).random((cells, 3))
    labels = np.pad(np.linalg.norm(places[:, None] - seeds, axis=2).argmin(axis=1).reshape([24] * 3) + 1, 1)
    quads = []
    for axis in range(3):
        ahead, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        step = labels - np.roll(labels, -1, axis)
        for walls, loop in ((step > 0, [0 * u, u, u + v, v]), (step < 0, [0 * u, v, u + v, u])):
            quads.append((np.argwhere(walls) + ahead)[:, None] + np.array(loop))
    points = np.concatenate(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return meshes.welded(Mesh(points.astype("f4"), np.arange(len(points)).reshape(-1, 3)))


def test_a_foam_loses_cells_and_gains_no_flaw():
    source = foam(80)
    assert_no_worse(reduced(source, 100), source)
    whittle("hierarchy", "in.ply", "foam.h5")
    assert json.loads(whittle("info", "foam.h5", "--json").stdout)["root_triangles"] <= 128


@pytest.mark.parametrize("triangles", [40_000, 150_000])
def test_a_fragmented_texture_costs_the_shape_little(triangles):
    scan(triangles)
    reduced(None, triangles // 40)
    bare = compared()
    scan(triangles, "--texels", 8 * triangles)
    reduced(None, triangles // 40)
    textured = compared()
    assert textured["mean"] < 2.5 * bare["mean"] and textured["max"] < 3 * bare["max"]


@pytest.mark.parametrize("side", [30, 280])
def test_locks_that_bar_the_target_leave_the_shape_its_triangles(side):
    """Every other face of a lattice over a third of the hills is missing."""
    hills = meshes.hills(side)
    cell = (centres(hills)[:, :2] * side).astype(int)
    source = without(hills, (cell % 2 == 1).all(axis=1) & (cell[:, 0] < side // 3))
    result, report = simplify(source, "--triangles", 50, "--borders", "lock")
    assert "locked" in report["obstacle"] and len(result.faces) < 0.45 * len(source.faces)
    assert (centres(result)[:, 0] > 0.4).sum() > 0.04 * len(result.faces)


def ragged(seed):
    random = np.random.default_rng(seed)
    hills = meshes.hills(60)
    hills.points += random.normal(0, 0.1 / 60, hills.points.shape).astype("f4")
    seen = ndimage.gaussian_filter(random.normal(size=(61, 61)), 1.5).ravel() > -0.25
    return without(hills, ~seen[hills.faces].all(axis=1))


@pytest.mark.parametrize("seed", range(4))
def test_a_looser_limit_gives_a_ragged_mesh_fewer_triangles(seed):
    source = ragged(seed)
    counts = [len(source.faces)]
    for share in (0.003, 0.006, 0.012):
        result, _ = simplify(source, "--error", share * source.diagonal)
        assert hausdorff(source, result) <= share * source.diagonal
        counts.append(len(result.faces))
    assert all(later < 0.8 * earlier for earlier, later in zip(counts, counts[1:])), counts


def test_holes_and_small_components_go_only_within_the_limit():
    hills = perforated(100)
    near, far = hills.points[::500] + [0, 0, 0.002], hills.points[::1000] + [0, 0, 0.1]
    source = meshes.joined(hills, copies(TETRAHEDRON, np.vstack([near, far]), 0.001))
    result, report = simplify(source, "--error", 0.01)
    assert hausdorff(source, result) <= 0.01 and report["closed_holes"] > 90
    assert 0.9 * len(near) < report["dropped_components"] <= len(near)
    assert topology(simplify(None, "--error", 0.01, "--keep-topology")[0]) == topology(source)


def thin_rings(count):
    """Their necks have three edges from the start, so they are cut before any collapse has made room."""
    turn, around = np.meshgrid(np.linspace(0, 2 * np.pi, 40, False), np.linspace(0, 2 * np.pi, 3, False), indexing="ij")
    radii = 1 + 0.002 * np.cos(around)
    points = np.stack([radii * np.cos(turn), radii * np.sin(turn), 0.002 * np.sin(around)], axis=-1).reshape(-1, 3)
    ring = Mesh(points, meshes.quad_faces(np.pad(np.arange(120).reshape(40, 3), (0, 1), "wrap")))
    return copies(ring, 3.0 * np.arange(3 * count).reshape(-1, 3), 1)


@pytest.mark.parametrize("removed", [2, 100])
@pytest.mark.parametrize("varied", [False, True])
def test_the_vertices_that_a_cut_adds_get_their_attributes(removed, varied):
    source = thin_rings(6)
    count = len(source.points)
    source.vertex_fields = {"part": np.full(count, 7, "i4"), "heat": source.points[:, 2] * varied + np.float32(300)}
    result, report = simplify(source, "--triangles", len(source.faces) - removed)
    assert report["cut_handles"] and (result.vertex_fields["part"] == 7).all()
    assert result.vertex_fields["heat"] == pytest.approx(result.points[:, 2] * varied + 300, abs=0.01)


def test_a_cap_keeps_a_face_label_and_makes_no_lock():
    source = scan(20_000)
    source.face_fields = {"room": (centres(source)[:, 0] > 0).astype("i4")}
    locked = np.random.default_rng(0).random(len(source.points)) < 0.01
    source.vertex_fields = {"weight": np.where(locked, 255, 1).astype("f4")}
    result, report = simplify(source, "--ratio", "10%", "--importance", "weight")
    kept = result.points[result.vertex_fields["weight"] == 255]
    assert report["cut_handles"] and set(map(tuple, kept)) == set(map(tuple, source.points[locked]))


@pytest.mark.parametrize("target", [110, 37, 8])
def test_thin_parts_grow_thicker_to_meet_a_target_without_folds(target):
    assert folds(reduced(thin_rings(6), target)) == 0


def test_a_target_is_not_exceeded_where_only_whole_components_can_go():
    result, report = simplify(copies(TETRAHEDRON, 2.0 * np.arange(300).reshape(-1, 3), 1), "--triangles", 203)
    assert (len(result.faces), report["obstacle"]) == (200, None)


def test_a_target_well_within_an_error_limit_is_met():
    source = scan(290_000)
    result, report = simplify(None, "--ratio", "50%", "--error", "0.1%")
    assert 0 <= len(source.faces) // 2 - len(result.faces) <= 2 and report["error_bound"] <= 0.001 * source.diagonal


@pytest.mark.skipif(b"__asan_init" in WHITTLE.read_bytes(), reason="the sanitizer takes memory of its own")
@pytest.mark.parametrize("limit", [("--ratio", "30%"), ("--ratio", "90%"), ("--error", "0.2%")])
def test_the_least_memory_is_enough_for_a_scan(limit):
    scan(131_000)
    words = ("simplify", "in.ply", "out.ply", *limit, "--jobs", 1, "--memory")
    whittle(*words, re.findall(r"\d+M", refusal(*words, "1M"))[-1])
