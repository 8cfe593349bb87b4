"""--error, chains of levels, and the options that steer the density."""

import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from simplifying import TETRAHEDRON, centres, copies, farthest, hausdorff, moved, reduced, samples, simplify


def rough(mesh, height):
    mesh.points += np.random.default_rng(0).normal(0, height, mesh.points.shape).astype("f4")
    return mesh


def spiky():
    mesh = meshes.grid(60)
    mesh.points[::97, 2] = np.linspace(0, 0.05, len(mesh.points[::97]))
    return mesh


SHAPES = {
    "hills": (lambda: meshes.hills(70), 0.002),
    "many clusters": (lambda: meshes.hills(270), 0.001),
    "rough ring": (lambda: rough(meshes.torus(70), 0.004), 0.02),
    "spikes": (spiky, 0.01),
    "thin plate": (lambda: moved(meshes.sphere(20), [1, 1, 0.005]), 0.01),
    "survey": (lambda: moved(meshes.hills(70), 10, [512_345.678, 5_412_345.678, 300], "f8"), 0.02),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_error_is_a_true_bound_and_half_of_it_is_spent(name):
    make, error = SHAPES[name]
    result, report = simplify(source := make(), "--error", error)
    assert error / 2 <= hausdorff(source, result) <= report["error_bound"] <= error
    assert len(result.faces) < len(source.faces) / 4
    meshes.assert_valid(result, meshes.validity(source)["euler"], closed=name in ("rough ring", "thin plate"))


def test_a_large_result_is_within_its_error():
    result, report = simplify(source := meshes.sphere(130), "--error", 4e-5)
    gap = farthest(source.points[::5].astype(float), result, farthest(samples(result, 2)[::23], source))
    assert 2e-5 < gap <= report["error_bound"] <= 4e-5
    assert 131_072 < len(result.faces) < 190_000


def test_a_small_rough_part_is_simplified_though_the_trial_misses_it():
    ball = meshes.sphere(45)
    ball.points = (ball.points * 0.01 + [1.02, 1.02, 0]).astype(ball.points.dtype)
    alone = len(simplify(ball, "--error", 5e-5)[0].faces)
    assert len(simplify(meshes.joined(meshes.grid(330), ball), "--error", 5e-5)[0].faces) < 1.5 * alone


def test_a_percentage_is_of_the_diagonal():
    source = moved(meshes.hills(50), 100)
    result, _ = simplify(source, "--error", "0.2%")
    assert 0.001 < hausdorff(source, result) / source.diagonal <= 0.002


@pytest.mark.parametrize("side", [40, 280])
def test_a_plane_needs_almost_no_allowance(side):
    assert len(simplify(meshes.grid(side), "--error", 1e-4)[0].faces) <= 20


@pytest.mark.parametrize("side", [70, 270])
def test_the_first_of_error_and_count_stops_the_run(side):
    source = meshes.hills(side)
    result, report = simplify(source, "--error", 0.01, "--triangles", 2000)
    assert 1998 <= len(result.faces) <= 2000 and hausdorff(source, result) <= report["error_bound"] < 0.01
    result, report = simplify(None, "--error", 0.002, "--triangles", 20)
    assert len(result.faces) > 200 and 0.001 < hausdorff(source, result) <= report["error_bound"] <= 0.002


def test_small_components_go_only_within_the_error():
    places = np.random.default_rng(0).random((600, 3)) * [0.9, 0.9, 0.002]
    places[:50, 2] += 0.5
    source = meshes.joined(meshes.grid(30), copies(TETRAHEDRON, places, 0.001))
    result, report = simplify(source, "--triangles", 100, "--error", 0.02)
    assert report["dropped_components"] > 500 and hausdorff(source, result) <= report["error_bound"] <= 0.02


def chain(source, *options):
    meshes.write_ply("in.ply", source)
    whittle("simplify", "in.ply", "out_{}.ply", *options, "--report", "report.json", ranks=2)
    reports = json.loads(Path("report.json").read_text())["levels"]
    return [(meshes.read_ply(f"out_{number}.ply"), report) for number, report in enumerate(reports)]


def test_a_chain_lands_on_each_ratio_of_the_input():
    levels = chain(meshes.sphere(125), "--ratio", "100%,80%,10%,1%")
    assert [len(level.faces) for level, _ in levels] == [187_500, 150_000, 18_750, 1874]
    for level, _ in levels:
        meshes.assert_valid(level, euler=2)
    last, direct = (np.abs(np.linalg.norm(samples(m, 3), axis=1) - 1).mean() for m in (level, reduced(None, 1875)))
    assert last < 1.15 * direct


def test_each_error_of_a_chain_refers_to_the_input():
    source, errors = meshes.hills(80), (0.001, 0.003, 0.01)
    for (level, report), error in zip(chain(source, "--error", "0.001,0.003,0.01"), errors, strict=True):
        assert error / 2 < hausdorff(source, level) <= report["error_bound"] <= error


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("out.ply --ratio 50%,10%", 2, "{}"),
        ("out_{}.ply --ratio 10%,50%", 2, "fine to coarse"),
        ("out_{}.ply --error 0.1,0.01", 2, "fine to coarse"),
        ("out.ply --ratio 10% --importance missing", 1, "missing"),
    ],
)
def test_mistakes_are_refused(words, status, cause):
    meshes.write_ply("in.ply", meshes.torus(10))
    assert cause in refusal("simplify", "in.ply", *words.split(), status=status)


@pytest.mark.parametrize("side, dtype", [(40, "f4"), (40, "u1"), (120, "f8")])
def test_importance_sets_the_density(side, dtype):
    source = meshes.sphere(side)
    source.vertex_fields = {"care": np.where(source.points[:, 0] > 0, 4, 1).astype(dtype)}
    cared = centres(reduced(source, 2000, "--importance", "care"))[:, 0] > 0
    assert 2.5 < cared.sum() / (~cared).sum() < 6


@pytest.mark.parametrize("side", [60, 280])
def test_importance_locks_vertices_even_on_small_components(side):
    places = np.random.default_rng(0).random((300, 3)) + 1
    source = meshes.joined(meshes.hills(side), copies(TETRAHEDRON, places, 0.001))
    locked = np.zeros(len(source.points), bool)
    locked[:: len(locked) // 50] = locked[-1] = True
    source.vertex_fields = {"care": np.where(locked, 255, 1).astype("f4")}
    result = reduced(source, 1500, "--importance", "care")
    kept = result.points[result.vertex_fields["care"] >= 255]
    assert sorted(kept.tolist()) == sorted(source.points[locked].tolist())


def test_curvature_weight_favours_curved_places():
    source = meshes.grid(100, lambda x, y: 0.03 * np.sin(12 * x) * np.sin(12 * y) * np.where(x < np.pi / 6, 1, 0.1))
    plain, weighted = ((centres(reduced(source, 1500, "--curvature-weight", w))[:, 0] < 0.5).mean() for w in (0, 5))
    assert weighted > plain + 0.03


def test_a_crease_keeps_its_line():
    """The faces of a blade lie almost in one plane, so they say little of where its edge runs."""
    source = meshes.sphere(30)
    x, y, z = source.points.T.copy()
    source.points[:, :2] *= 1 + 0.1 * np.sin(6 * np.arctan2(y, x))[:, None]
    source.points[:, 2] = 0.001 * z * np.abs(z)
    edge = source.points[z == 0].astype(float)
    held, free = (farthest(edge, reduced(source, 400, *angle)) for angle in ([], ["--crease-angle", 180]))
    assert held < 0.01 and held < free / 2
