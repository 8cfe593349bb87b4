"""simplify --join and --dump."""

import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from meshes import Mesh


def joined(mesh, distance, *options, **how):
    meshes.write_ply("in.ply", mesh)
    limit = () if {"--error", "--triangles"} & set(options) else ("--ratio", 1)
    whittle("simplify", "in.ply", "out.ply", "--join", distance, *limit, *options, "--report", "report.json", **how)
    return meshes.read_ply("out.ply"), json.loads(Path("report.json").read_text())


def tiles(sides, gap, height=lambda x, y: 0 * x):
    """Unit squares, each with its own number of rows, two to a row and `gap` apart."""
    parts = []
    for number, side in enumerate(sides):
        tile = meshes.grid(side)
        x, y, _ = (tile.points + (1 + gap) * np.array([number % 2, number // 2, 0])).T
        parts.append(Mesh(np.stack([x, y, height(x, y)], axis=1).astype("f4"), tile.faces))
    return meshes.joined(*parts)


def cracked_ball(sides, gap):
    """A sphere in six parts that are tessellated differently and do not quite meet."""
    parts = []
    for number, side in enumerate(sides):
        square = meshes.grid(side)
        top = (square.points * 2 - 1) * [1 - gap, 1 - gap, 0] + [0, 0, 1]
        points = np.roll(top * ([-1, 1, -1] if number % 2 else 1), number // 2, axis=1)
        parts.append(Mesh((points / np.linalg.norm(points, axis=1, keepdims=True)).astype("f4"), square.faces))
    return meshes.joined(*parts)


def assert_one_sheet(result):
    meshes.assert_valid(result, euler=1, closed=False)
    assert meshes.component_count(result) == 1 and (result.normals[:, 2] > 0).all()


@pytest.mark.parametrize(
    "sides, gap, distance",
    [
        ((20, 20), 1e-3, 2e-3),
        ((20, 40), 0, 1e-5),  # T-junctions
        ((23, 31, 7, 50), 1e-3, 2e-3),
        ((1, 90), 1e-3, 2e-3),
        ((40, 55, 47, 33), 0.05, 0.08),  # wider than the edges are long
        ((30, 41), -2e-3, 5e-3),  # an overlap
        ((30, 41, 35, 30), 1e-3, 0.3),
    ],
)
def test_tiles_become_one_sheet(sides, gap, distance):
    result, report = joined(tiles(sides, gap), distance)
    assert_one_sheet(result)
    assert result.area == pytest.approx((2 + gap) * (1 if len(sides) == 2 else 2 + gap), rel=2e-3)
    assert report["joins"] >= min(sides)


def test_a_wider_crack_stays_open():
    mesh = tiles((20, 30), 0.01)
    result, report = joined(mesh, 0.009)
    assert report["joins"] == 0 and meshes.validity(result) == meshes.validity(mesh)
    assert joined(mesh, "0.5%")[1]["joins"] > 0


def test_cracks_close_across_clusters_and_ranks():
    ball = cracked_ball((150, 97, 120, 131, 60, 144), 1e-3)
    result, report = joined(ball, 4e-3)
    meshes.assert_valid(result, euler=2)
    assert ((result.normals * result.corners[:, 0]).sum(axis=1) > 0).all()
    alone = Path("out.ply").read_bytes()
    assert joined(ball, 4e-3, ranks=3)[1]["joins"] == report["joins"]
    assert Path("out.ply").read_bytes() == alone
    meshes.assert_valid(joined(ball, 4e-3, "--triangles", 500, ranks=2)[0], euler=2)


@pytest.mark.parametrize("side, distance", [(20, 1e-4), (130, 1e-4), (130, "10%")])
def test_a_soup_with_noise_closes(side, distance):
    soup = meshes.soup(meshes.torus(side))
    soup.points += np.random.default_rng(1).uniform(-1e-5, 1e-5, soup.points.shape).astype("f4")
    result, report = joined(soup, distance)
    meshes.assert_valid(result, euler=0)
    assert report["joins"] == 5 * side**2


@pytest.mark.parametrize("seed", range(6))
def test_no_distance_does_damage(seed):
    random = np.random.default_rng(seed)
    sheet = meshes.hills(40)
    parts = [Mesh(sheet.points + random.normal(0, 0.002, sheet.points.shape).astype("f4"), sheet.faces[kept])
             for kept in random.integers(3, size=len(sheet.faces)) == np.arange(3)[:, None]]
    counts = meshes.validity(joined(meshes.joined(*parts), 0.003 * 2**seed)[0])
    assert not any(counts[name] for name in meshes.DAMAGE), counts
    assert counts["open_edges"] < meshes.validity(meshes.joined(*parts))["open_edges"]


@pytest.mark.parametrize("seed", range(3))
def test_ragged_cracks_close_without_handles(seed):
    random, ball = np.random.default_rng(seed), meshes.sphere(25)
    nearest = (ball.corners.mean(axis=1) @ ball.points[random.choice(len(ball.points), 9)].T).argmax(axis=1)
    parts = [Mesh(ball.points + random.uniform(-0.005, 0.005, ball.points.shape).astype("f4"), ball.faces[nearest == i])
             for i in range(9)]
    meshes.assert_valid(joined(meshes.joined(*parts), 0.04)[0], euler=2)


def test_a_tangle_is_given_up_with_a_warning():
    random = np.random.default_rng(0)
    points = (random.random((1500, 1, 3)) + 0.1 * random.random((1500, 3, 3))).reshape(-1, 3).astype("f4")
    meshes.write_ply("in.ply", Mesh(points, np.arange(len(points)).reshape(-1, 3)))
    assert "not all were tried" in whittle("simplify", "in.ply", "out.ply", "-t", "1M", "--join", "50%").stderr
    counts = meshes.validity(meshes.read_ply("out.ply"))
    assert not any(counts[name] for name in meshes.DAMAGE), counts


def test_what_is_no_crack_is_left_alone():
    front = meshes.grid(10)
    back = Mesh(front.points - np.float32([0, 0, 1e-3]), front.faces[:, ::-1])
    strip = Mesh(front.points * np.float32([1, 1e-3, 1]), front.faces)
    ball = meshes.sphere(4)
    touching = meshes.joined(ball, Mesh(ball.points + np.float32([2.001, 0, 0]), ball.faces))
    for mesh in (meshes.joined(front, back), strip, touching):
        assert joined(mesh, 0.01)[1]["joins"] == 0


def test_the_moves_count_in_the_error():
    mesh = tiles((20, 30), 0.02)
    result, report = joined(mesh, 0.03, "--error", 0.025)
    assert_one_sheet(result)
    assert 0.01 <= report["error_bound"] <= 0.025  # the middle of the crack is 0.01 from the input
    result, report = joined(mesh, 0.03, "--error", 0.009)
    assert report["joins"] == 0 and report["error_bound"] <= 0.009


def test_colours_join_and_locked_vertices_stay():
    mesh = tiles((20, 30), 0.002)
    x, y, _ = mesh.points.T
    shade = (100 + 50 * y + 9 * (x > 1)).astype("u1")
    mesh.vertex_fields = {"red": shade, "green": shade, "blue": shade, "keep": np.where(x > 1, 255, 1).astype("f4")}
    result, _ = joined(mesh, 0.003, "--importance", "keep")
    assert_one_sheet(result)
    assert set(map(tuple, mesh.points[x > 1])) <= set(map(tuple, result.points))
    assert result.vertex_fields["red"] == pytest.approx(104.5 + 50 * result.points[:, 1], abs=7)


def test_a_dump_shows_clusters_and_their_locked_borders():
    meshes.write_ply("in.ply", meshes.torus(300))
    whittle("simplify", "in.ply", "plain.ply", "-t", 1000)
    whittle("simplify", "in.ply", "out.ply", "-t", 1000, "--dump", "the rounds", "--report", "report.json", ranks=2)
    assert Path("out.ply").read_bytes() == Path("plain.ply").read_bytes()
    report = json.loads(Path("report.json").read_text())
    rounds = [meshes.read_ply(path) for path in sorted(Path("the rounds").iterdir())]
    assert len(rounds) == report["rounds"] > 1 and len(rounds[-1].faces) == report["output_triangles"]

    first = rounds[0]
    meshes.assert_valid(first, euler=0)
    clusters, locked = first.face_fields["cluster"], first.vertex_fields["locked"] == 1
    assert len(set(clusters)) == report["clusters"]
    uses = np.unique(np.stack([first.faces.reshape(-1), clusters.repeat(3)]), axis=1)[0]
    assert locked[np.bincount(uses) > 1].all() and locked.mean() < 0.5
    colours = np.stack([first.vertex_fields[name] for name in ("red", "green", "blue")], axis=1)
    assert not colours[locked].any() and len(np.unique(colours[~locked], axis=0)) == report["clusters"]


def test_a_dump_replaces_no_input():
    name = meshes.write_ply("level_0_round_00.ply", meshes.torus(10))
    assert "also an input" in refusal("simplify", name, "out.ply", "-t", 50, "--dump", ".")
    assert "Not a directory" in refusal("simplify", name, "out.ply", "-t", 50, "--dump", name)
