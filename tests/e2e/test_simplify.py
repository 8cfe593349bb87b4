"""The main job, from file to file."""

import json
import os
import resource
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, launcher, refusal, run, whittle
from meshes import Mesh


def simplified(*options, **how):
    whittle("simplify", "in.ply", "out.ply", *options, **how)
    return Path("out.ply").read_bytes()


def assert_on_target(target, euler, closed=True):
    result = meshes.read_ply("out.ply")
    assert 0 <= target - len(result.faces) <= 2
    meshes.assert_valid(result, euler, closed)
    return result


@pytest.mark.parametrize("kind, target, euler", [("body", 3000, 2), ("terrain", 150_001, 1)])
def test_ranks_change_no_byte(kind, target, euler):
    whittle("generate", kind, "in.ply", "--triangles", "400k")
    alone = simplified("--triangles", target)
    assert_on_target(target, euler, closed=kind == "body")
    for ranks in (1, 2, 3, 7):
        assert simplified("--triangles", target, ranks=ranks) == alone, ranks


@pytest.mark.parametrize("kind", ["body", "terrain"])
def test_the_instruction_set_changes_no_byte(kind):
    whittle("generate", kind, "in.ply", "--triangles", "60k")
    assert simplified("--ratio", "2%") == simplified("--ratio", "2%", env={"WHITTLE_PORTABLE": "1"})


def test_a_shuffled_sphere_keeps_its_shape_and_volume():
    meshes.write_ply("in.ply", meshes.shuffled(meshes.sphere(90)))
    simplified("--triangles", "2k", ranks=3)
    result = assert_on_target(2000, euler=2)
    assert result.volume == pytest.approx(4 / 3 * np.pi, rel=1e-3)
    # Equal triangles that straddle the sphere would have their corners 0.002 above it.
    assert np.abs(np.linalg.norm(result.points, axis=1) - 1).max() < 0.005


def test_a_cube_keeps_its_corners():
    meshes.write_ply("in.ply", meshes.cube(60))
    simplified("--triangles", 12, ranks=2)
    assert np.abs(assert_on_target(12, euler=2).points) == pytest.approx(np.ones((8, 3)), abs=0.01)


def test_a_plane_stops_on_target_and_keeps_its_border():
    meshes.write_ply("in.ply", meshes.grid(200))
    simplified("--triangles", 5000, ranks=2)
    result = assert_on_target(5000, euler=1, closed=False)
    assert not result.points[:, 2].any() and (result.normals[:, 2] > 0).all()
    assert result.area == pytest.approx(1, abs=1e-4)


def test_more_ranks_than_clusters():
    meshes.write_ply("in.ply", meshes.torus(10))
    assert simplified("--ratio", 0.5, ranks=7) == simplified("--ratio", "50%")
    assert_on_target(100, euler=0)


def test_the_first_limit_met_stops_the_run():
    meshes.write_ply("in.ply", meshes.torus(50))
    simplified("--ratio", "10%", "--triangles", 100)
    assert_on_target(500, euler=0)
    simplified("--ratio", "10%", "--triangles", 1000)
    assert_on_target(1000, euler=0)


def test_a_target_above_the_input_changes_nothing():
    torus = meshes.torus(20)
    meshes.write_ply("in.ply", torus)
    simplified("--triangles", "1M")
    result = assert_on_target(800, euler=0)
    np.testing.assert_array_equal(meshes.welded(result).points, meshes.welded(torus).points)


def test_an_unreachable_target_warns_and_reports_why():
    meshes.write_ply("in.ply", meshes.sphere(5))
    done = whittle("simplify", "in.ply", "out.ply", "--triangles", 1, "--report", "report.json", ranks=2)
    report = json.loads(Path("report.json").read_text())
    assert done.stderr.count("warning:") == 1 and report["obstacle"] in done.stderr
    assert (report["input_triangles"], report["target_triangles"]) == (300, 1)
    assert_on_target(report["output_triangles"], euler=2)


def damaged(kind):
    torus = meshes.torus(150)
    points, faces = torus.points.copy(), torus.faces.copy()
    if kind == "index":
        faces[-7, 1] = len(points)
    if kind == "nan":
        points[-9, 2] = np.nan
    data = meshes.write_ply("in.ply", Mesh(points, faces)).read_bytes()
    return {"cut short": data[:-100], "count": data.replace(b"face 45000", b"face 45000000000000")}.get(kind, data)


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize(
    "kind, cause", [("cut short", "truncated"), ("index", "22500"), ("nan", "finite"), ("count", "45000000000000")]
)
def test_bad_input_gives_one_message(kind, cause, ranks):
    Path("in.ply").write_bytes(damaged(kind))
    Path("out.ply").write_text("older")
    message = refusal("simplify", "in.ply", "out.ply", "--ratio", "1%", ranks=ranks)
    assert "in.ply" in message and cause in message
    assert Path("out.ply").read_text() == "older"


def test_every_rank_exits_with_1():
    Path("in.ply").write_bytes(damaged("index"))
    record = ["sh", "-c", '"$@"; echo $? >> statuses', "sh"]
    run([*launcher(3), *record, WHITTLE, "simplify", "in.ply", "out.ply", "--ratio", "1%"])
    assert Path("statuses").read_text().split() == ["1"] * 3


@pytest.mark.parametrize("ranks", [0, 3])
def test_an_unwritable_output_gives_one_message(ranks):
    meshes.write_ply("in.ply", meshes.torus(10))
    Path("folder.ply").mkdir()
    for output in ("nowhere/out.ply", "folder.ply", "in.ply", "out.xyz"):
        assert output in refusal("simplify", "in.ply", output, "--ratio", 0.5, ranks=ranks)


def test_a_file_size_limit_gives_one_message():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    meshes.write_ply("in.ply", meshes.torus(100))
    assert "out.ply" in refusal("simplify", "in.ply", "out.ply", "--ratio", 0.5, preexec_fn=limit)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("job", ["simplify in.ply disk/out.ply -r 0.5", "generate body disk/out.ply -t 50k"])
def test_a_full_disk_gives_one_message(job, ranks):
    meshes.write_ply("in.ply", meshes.torus(150))
    Path("disk").mkdir()
    script = 'mount -t tmpfs -o size=128k none disk; echo older > disk/out.ply; "$@"; echo $?; ls -A disk; cat disk/*'
    done = run(["unshare", "--mount", "sh", "-c", script, "sh", *launcher(ranks), WHITTLE, *job.split()])
    assert done.stdout.split() == ["1", "out.ply", "older"]
    (message,) = done.stderr.splitlines()
    assert "disk/out.ply" in message and "No space left" in message
