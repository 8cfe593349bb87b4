import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle


def generate(kind, triangles, *options, **how):
    whittle("generate", kind, "out.ply", "--triangles", triangles, *options, **how)
    return meshes.read_ply("out.ply")


@pytest.mark.parametrize("triangles", [1, 100, 5000, 150_001])
def test_the_body_is_one_closed_surface(triangles):
    body = generate("body", triangles)
    meshes.assert_sound(body, euler=2)
    assert meshes.component_count(body) == 1
    assert len(np.unique(body.points, axis=0)) == len(np.unique(body.faces)) == len(body.points)
    assert ((body.corners[:, 0] * body.normals).sum(axis=1) > 0).all()  # so it cannot cut itself


@pytest.mark.parametrize("triangles", [1, 100, 150_001])
def test_the_terrain_is_one_open_sheet(triangles):
    terrain = generate("terrain", triangles)
    meshes.assert_sound(terrain, euler=1, closed=False)
    assert (terrain.normals[:, 2] > 0).all()
    assert terrain.normals[:, 2].sum() / 2 == pytest.approx(4)


@pytest.mark.parametrize("seed", range(4))
def test_the_terrain_has_flats_and_cliffs(seed):
    normals = generate("terrain", "200k", "--seed", seed).normals
    upright = normals[:, 2] / np.linalg.norm(normals, axis=1)
    assert (upright == 1).mean() > 0.03 and (upright < 0.5).mean() > 0.01


def test_the_body_has_uneven_detail():
    small, large = np.percentile(np.linalg.norm(generate("body", "100k").normals, axis=1), [5, 95])
    assert large > 5 * small


@pytest.mark.parametrize("kind", ["body", "terrain"])
@pytest.mark.parametrize("triangles", [100_003, 345_678])
def test_the_count_is_near_and_reported(kind, triangles):
    mesh = generate(kind, triangles, "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    assert len(mesh.faces) == report["output_triangles"] == pytest.approx(triangles, rel=0.001)
    assert len(mesh.points) == report["output_vertices"]


@pytest.mark.parametrize("kind", ["body", "terrain"])
def test_only_the_seed_changes_the_bytes(kind):
    def made(*options, **how):
        generate(kind, "150k", *options, **how)
        return Path("out.ply").read_bytes()

    assert made() == made(ranks=3) == made(env={"WHITTLE_PORTABLE": "1"}) != made("--seed", 1)


def test_other_formats_hold_the_same_mesh():
    direct = generate("body", "150k")
    whittle("generate", "body", "out.glb", "--triangles", "150k", ranks=2)
    whittle("convert", "out.glb", "back.ply")
    back = meshes.read_ply("back.ply")
    assert len(back.points) == len(direct.points)
    np.testing.assert_array_equal(back.corners, direct.corners)


def test_refusals():
    assert "body or terrain" in refusal("generate", "teapot", "out.ply", "-t", 10, status=2)
    assert "100G" in refusal("generate", "body", "out.ply", "-t", "101G", "--jobs", 1, status=2)
    assert ".h5" in refusal("generate", "body", "out.ply", "-t", "9G", "--jobs", 1, status=2)
