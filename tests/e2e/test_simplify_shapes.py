"""Meeting the target with no seam and no damage, on plain, dirty and awkward shapes."""

import meshes
import numpy as np
import pytest
from meshes import Mesh
from simplifying import (
    TETRAHEDRON, assert_no_worse, border, centres, copies, folds, moved, reduced, simplify,
)  # fmt: skip


@pytest.mark.parametrize("target", [6000, 140_000])
def test_no_seam_shows_on_a_sphere(target):
    """A sphere is the same everywhere, so only cluster borders could make one patch differ from another."""
    result = reduced(meshes.sphere(200), target)
    meshes.assert_valid(result, euler=2)
    at = centres(result)
    turn = np.arctan2(at[:, 1], at[:, 0]) / (2 * np.pi) % 1
    steps = round((target / 150) ** 0.5)
    patch = np.minimum((at[:, 2] + 1) / 2 * steps, steps - 1).astype(int) * steps + (turn * steps).astype(int)
    density = np.bincount(patch) / (target / steps**2)
    assert 0.6 < density.min() and density.max() < 1.6
    squares = (np.linalg.norm(at, axis=1) - 1) ** 2
    assert (np.bincount(patch, squares) / np.bincount(patch)).max() < 9 * squares.mean()
    # Edges left over from a locked border would be far shorter than the rest.
    areas = np.linalg.norm(result.normals, axis=1)
    assert np.quantile(areas, 0.005) > 0.1 * areas.mean()


@pytest.mark.parametrize("target", [5000, 140_000])
def test_a_plane_coarsens_evenly(target):
    result = reduced(meshes.grid(450), target)
    counts = np.histogram2d(*centres(result)[:, :2].T, bins=5, range=[[0, 1]] * 2)[0] / (target / 25)
    assert 0.6 < counts.min() and counts.max() < 1.6
    assert (result.normals[:, 2] > 0).all() and result.area == pytest.approx(1, abs=1e-4)


def test_triangles_go_where_the_detail_is():
    half_flat = meshes.grid(300, lambda x, y: 0.05 * np.maximum(x - 0.5, 0) * np.sin(40 * x) * np.sin(40 * y))
    assert (centres(reduced(half_flat, 4000))[:, 0] < 0.48).mean() < 0.1


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("target", [145_800, 145_799, 144_342, 131_073, 131_071, 50_001, 101])
def test_any_target_is_landed_on(target, closed):
    result = reduced(meshes.torus(270) if closed else meshes.hills(270), target)
    meshes.assert_valid(result, euler=0 if closed else 1, closed=closed)
    assert folds(result) == 0


@pytest.mark.parametrize("side", [10, 300])
def test_a_plane_becomes_its_two_triangles(side):
    result = reduced(meshes.grid(side), 2)
    assert sorted(np.round(result.points[:, :2], 2).tolist()) == [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("target", [4, 5, 8, 20])
def test_tiny_targets_keep_a_solid(target):
    result = reduced(meshes.sphere(30), target)
    meshes.assert_valid(result, euler=2)
    assert 0.3 < result.volume / (4 / 3 * np.pi) < 1.3


def fan(count, *tips):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    points = np.vstack([np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1), *([0, 0, tip] for tip in tips)])
    boundary = np.stack([np.arange(count), np.roll(np.arange(count), -1)], axis=1)
    faces = [np.insert(boundary[:, :: 1 - 2 * i], 2, count + i, axis=1) for i in range(len(tips))]
    return Mesh(points.astype("f4"), np.vstack(faces))


@pytest.mark.parametrize("tips", [(0,), (1,), (1, 0), (1, -1)], ids=["disc", "tent", "cone", "bipyramid"])
def test_a_huge_fan_thins_evenly(tips):
    source = fan(150_000 // len(tips), *tips)
    result = reduced(source, 400)
    meshes.assert_valid(result, euler=len(tips), closed=len(tips) == 2)
    assert result.area == pytest.approx(source.area, rel=2e-3) and folds(result) == 0


@pytest.mark.parametrize("side", [30, 270])
def test_all_vertices_in_one_spot_but_one(side):
    source = meshes.torus(side)
    source.points[1:] = 0
    assert_no_worse(reduced(source, 100), source)


def test_a_tangle_thins_out():
    random = np.random.default_rng(0)
    source = Mesh(random.random((5000, 3)).astype("f4"), random.permuted(np.arange(30_000) % 5000).reshape(-1, 3))
    assert_no_worse(reduced(source, 100), source)
    result, report = simplify(source, "--ratio", "1%", "--keep-topology")
    assert_no_worse(result, source)
    assert "topology" in report["obstacle"]


def test_soup_is_one_surface():
    meshes.assert_valid(reduced(meshes.soup(meshes.torus(270)), 1000), euler=0)


@pytest.mark.parametrize("size, dtype", [(1e3, "f4"), (1e5, "f4"), (1e5, "f8"), (1e7, "f8")])
def test_a_dense_object_in_a_vast_scene(size, dtype):
    ground = moved(meshes.grid(4), size, [-0.1 * size, -0.1 * size, -2.1], dtype)
    result = reduced(meshes.joined(moved(meshes.sphere(120), dtype=dtype), ground), 3000)
    meshes.assert_valid(result, euler=3, closed=False)
    ball = result.points[result.points[:, 2] > -1.5]
    assert len(ball) > 1400 and np.abs(np.linalg.norm(ball, axis=1) - 1).max() < 0.01


@pytest.mark.parametrize("thickness", [1e-2, 1e-4])
def test_a_thin_plate_stays_a_plate(thickness):
    source = moved(meshes.cube(60), [1, 1, thickness])
    result = reduced(source, 100)
    meshes.assert_valid(result, euler=2)
    assert result.area == pytest.approx(source.area, rel=0.02)
    assert result.volume == pytest.approx(source.volume, rel=0.02, abs=3e-4)


@pytest.mark.parametrize("scale, dtype", [(2.0**100, "f4"), (2.0**-100, "f4"), (2.0**-300, "f8")])
@pytest.mark.parametrize("limit", [("--triangles", 500), ("--error", "0.2%")])
def test_the_unit_of_length_does_not_matter(scale, dtype, limit):
    source = moved(meshes.hills(60), 1 + 1e-9, dtype=dtype)
    plain, _ = simplify(source, *limit)
    scaled, _ = simplify(moved(source, scale, dtype=dtype), *limit)
    assert len(scaled.faces) == pytest.approx(len(plain.faces), rel=0.05)
    assert moved(scaled, 1 / scale).area == pytest.approx(plain.area, rel=1e-3)


@pytest.mark.parametrize("strays", [0, 1])
def test_survey_coordinates_keep_their_precision(strays):
    """Scanners put the points that they missed at the origin."""
    place = np.array([512_345.678, 5_412_345.678, 312.5])
    result = reduced(meshes.joined(moved(meshes.sphere(120), 0.5, place, "f8"), *[TETRAHEDRON] * strays), 4000)
    meshes.assert_valid(result, euler=2 + 2 * strays)
    ball = result.points[result.points[:, 0] > 100]
    gaps = np.abs(np.linalg.norm(ball - place, axis=1) - 0.5)
    assert gaps.mean() < 0.0005 and gaps.max() < (0.01 if strays else 0.0015)


def test_floats_far_from_the_origin_gain_no_damage():
    source = moved(meshes.hills(100), 1, [20_000, 20_000, 0])  # five steps of float to an edge
    result = reduced(source, 2000)
    meshes.assert_valid(result, euler=1, closed=False)
    assert folds(result) == 0


def dirty(side):
    """A torus with fins, doubled and turned faces, holes, faces without area, and pinched vertices."""
    mesh, random = meshes.torus(side), np.random.default_rng(1)
    fins, doubled, turned, holes, flat, pinched = random.permutation(len(mesh.faces))[:120].reshape(6, -1)
    tips = centres(mesh)[fins] + mesh.normals[fins] * side / 4
    points, faces = np.vstack([mesh.points, tips]).astype("f4"), mesh.faces.copy()
    points[faces[flat, 0]] = points[faces[flat, 1]]
    fin_faces = np.column_stack([faces[fins, :2], len(mesh.points) + np.arange(len(fins))])
    faces[turned] = faces[turned, ::-1]
    whole = Mesh(points, np.vstack([np.delete(faces, holes, axis=0), fin_faces, faces[doubled]]))
    first = len(points) + 4 * np.arange(len(pinched))
    whole = meshes.joined(whole, copies(TETRAHEDRON, points[faces[pinched, 0]], 2 / side))
    renumbered = np.arange(len(whole.points))
    renumbered[first] = faces[pinched, 0]
    return Mesh(whole.points, renumbered[whole.faces])


@pytest.mark.parametrize("side, target", [(60, 1000), (300, 1000), (300, 140_000)])
def test_dirt_simplifies_and_gets_no_worse(side, target):
    source = dirty(side)
    result = reduced(source, target)
    assert_no_worse(result, source)
    assert result.area == pytest.approx(source.area, rel=0.03)


def test_randomly_wound_faces_keep_their_shape():
    source = meshes.sphere(40)
    turned = np.random.default_rng(0).random(len(source.faces)) < 0.5
    source.faces[turned] = source.faces[turned, ::-1]
    result = reduced(source, 1000)
    assert_no_worse(result, source)
    assert np.abs(np.linalg.norm(result.points, axis=1) - 1).max() < 0.02


def test_faces_that_repeat_a_vertex_do_no_harm():
    source = meshes.torus(40)
    source.faces = np.vstack([source.faces, source.faces[::50, [0, 0, 1]], source.faces[::70, [2, 2, 2]]])
    meshes.assert_valid(reduced(source, 300), euler=0)


def with_small_components(count, height=3.0):
    """The unit sphere under small components that grow with x."""
    places = np.random.default_rng(0).random((count, 3)) + [0, 0, height]
    return meshes.joined(meshes.sphere(30), copies(TETRAHEDRON, places, 0.001 + 0.002 * places[:, 0]))


@pytest.mark.parametrize("count", [2000, 20_000, 50_000, 120_000])
def test_a_cloud_of_small_components_gets_about_a_tenth_and_the_rest_are_counted(count):
    result, report = simplify(with_small_components(count), "--triangles", 2000)
    small_parts = centres(result)[centres(result)[:, 2] > 2]
    assert 1998 <= len(result.faces) <= 2000 and 100 < len(small_parts) <= 250
    assert report["dropped_components"] == count - len(small_parts) // 4
    assert np.median(small_parts[:, 0]) > 0.6  # the larger ones


def test_a_few_small_components_stay():
    result, report = simplify(with_small_components(40), "--triangles", 2000)
    assert (report["dropped_components"], meshes.component_count(result)) == (0, 41)


def test_keep_topology_keeps_small_components_and_says_what_that_cost():
    result, report = simplify(with_small_components(2000), "--triangles", 2000, "--keep-topology")
    assert (report["dropped_components"], meshes.component_count(result)) == (0, 2001)
    assert "topology" in report["obstacle"]


@pytest.mark.parametrize("target", [1000, 140_000])
def test_nothing_but_islands(target):
    source = copies(TETRAHEDRON, np.random.default_rng(0).random((50_000, 3)) * 400, 1)
    result, report = simplify(source, "--triangles", target)
    assert (len(result.faces), report["dropped_components"]) == (target, 50_000 - target // 4)


@pytest.mark.parametrize("side, target", [(40, 400), (300, 3000), (300, 140_000)])
def test_locked_borders_keep_every_bit(side, target):
    source = meshes.hills(side)
    source.faces = source.faces[np.linalg.norm(centres(source)[:, :2] - 0.5, axis=1) > 0.1]
    result = reduced(source, target, "--borders", "lock")
    assert border(result) == border(source)
    meshes.assert_valid(result, euler=0, closed=False)


@pytest.mark.parametrize("target", [300, 20])
def test_locked_borders_keep_the_scraps_of_a_tile(target):
    """The next tile holds the rest of each scrap, so dropping one would leave a hole."""
    scraps = copies(meshes.grid(1), np.random.default_rng(0).random((40, 3)) + 1, 0.001)
    source = meshes.joined(meshes.hills(20), scraps, copies(TETRAHEDRON, np.arange(300.0).reshape(-1, 3), 0.001))
    result, report = simplify(source, "--triangles", target, "--borders", "lock")
    assert border(result) == border(source) and report["dropped_components"] > 80


def test_slivers_that_borders_lock_take_no_triangles_from_the_rest():
    result = reduced(meshes.turned(meshes.cylinder(50_000)), 2000)
    points = result.points @ np.linalg.inv(meshes.turned(Mesh(np.eye(3), TETRAHEDRON.faces[:0])).points)
    turns = np.sort(np.arctan2(points[:, 1], points[:, 0]))
    assert np.diff(turns).max() < 3 * 2 * np.pi / 500
