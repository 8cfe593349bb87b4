"""--min-angle and --max-edge, and the junctions of labelled regions."""

import json
import signal
import subprocess
import time
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, whittle
from simplifying import assert_no_worse, border, centres, hausdorff, moved, reduced, simplify
from simulating import edge_lengths, euler, field_change, grains, heated, is_closed, least_angles, shells, surface_of

SHAPES = {"hills": lambda: meshes.hills(60), "cube": lambda: meshes.cube(24), "sphere": lambda: meshes.sphere(24)}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_angle_gets_below_the_limit(shape):
    source = SHAPES[shape]()
    assert least_angles(source).min() > 28
    result = reduced(source, 600, "--min-angle", 28)
    assert least_angles(result).min() >= 28 > least_angles(reduced(None, 600)).min()
    assert hausdorff(source, result) < 0.01 * source.diagonal
    assert_no_worse(result, source)


def test_a_tight_limit_is_reached_and_a_hopeless_one_is_told():
    assert least_angles(reduced(meshes.grid(40), 300, "--min-angle", 35)).min() >= 35
    result, report = simplify(None, "--triangles", 300, "--min-angle", 44)
    assert least_angles(result).min() >= 44 and "angles" in report["obstacle"]


def test_slivers_stay_where_they_were_and_get_no_worse():
    source = meshes.hills(60)
    source.points[:, 0] = np.interp(source.points[:, 0], [0, 0.3, 1], [0, 0.02, 1])
    result = reduced(source, 1500, "--min-angle", 25, "--borders", "lock")
    angles = least_angles(result)
    assert angles.min() >= least_angles(source).min() and (angles < 25).sum() < (least_angles(source) < 25).sum() / 10
    assert centres(result)[angles < 25, 0].max(initial=0) < 0.1 and border(result) == border(source)


def test_far_doubles_and_a_compressed_output_keep_the_limits():
    result = reduced(moved(meshes.hills(50), 1, 6e6, "f8"), 700, "--min-angle", 25, "--max-edge", 0.11)
    whittle("simplify", "in.ply", "out.glb", "-t", 700, "--min-angle", 25, "--max-edge", 0.11, "--compress", "meshopt")
    whittle("convert", "out.glb", "back.ply")
    assert least_angles(result).min() >= 25 and edge_lengths(result).max() <= 0.11
    back = meshes.read_ply("back.ply")
    assert least_angles(back).min() >= 24.999 and edge_lengths(back).max() <= 0.110001


def test_no_edge_grows_past_the_limit():
    source = meshes.cube(24)
    assert edge_lengths(reduced(source, 1300, "--max-edge", 0.3)).max() <= 0.3
    result, report = simplify(None, "--triangles", 100, "--max-edge", "10%")
    assert edge_lengths(result).max() <= 0.1 * source.diagonal and "edge lengths" in report["obstacle"]
    assert len(result.faces) < 2 * source.area / (0.433 * (0.1 * source.diagonal) ** 2)
    assert hausdorff(source, result) < 1e-3


def test_an_edge_that_is_too_long_already_does_not_grow():
    source = meshes.grid(40)
    source.points[:, 0] = np.interp(source.points[:, 0], [0, 0.975, 1], [0, 0.7, 1])
    result = reduced(source, 900, "--max-edge", 0.1)
    lengths = edge_lengths(result).max(axis=1)
    assert lengths.max() <= edge_lengths(source).max() and centres(result)[lengths > 0.1, 0].min() > 0.6


def assert_same_grains(result, source, count, volume_change):
    assert set(zip(*result.face_fields.values())) == set(zip(*source.face_fields.values()))
    for grain in range(1, count + 1):
        before, after = surface_of(source, grain), surface_of(result, grain)
        assert is_closed(after) and euler(after) == euler(before), grain
        assert after.volume == pytest.approx(before.volume, rel=volume_change), grain
    assert_no_worse(result, source)


@pytest.mark.parametrize("options", [["-t", 1500], ["-t", 2500, "--min-angle", 15], ["--error", "1%"]])
def test_grains_stay_closed_and_joined(options):
    source = grains(16, 12)
    result, report = simplify(source, *options)
    assert report["obstacle"] is None and report["lost_labels"] == 0 and len(result.faces) < len(source.faces) / 2
    assert_same_grains(result, source, 12, 0.05)


@pytest.mark.parametrize("doubled", [False, True])
def test_grains_outlast_a_target_that_is_too_low(doubled):
    source = shells(grains(16, 12), 12) if doubled else grains(16, 12)
    result, report = simplify(source, "--triangles", 20)
    assert "junctions" in report["obstacle"] and len(result.faces) < len(source.faces) / 8
    assert_same_grains(result, source, 12, 0.25)


def test_regions_that_touch_in_a_point_stay_joined():
    source = meshes.welded(meshes.joined(meshes.cube(6), moved(meshes.cube(6), 1, 2)))
    source.face_fields = {"organ": (centres(source).sum(axis=1) > 3).astype("i4")}
    result = reduced(source, 30)
    first, second = (set(result.faces[result.face_fields["organ"] == organ].flat) for organ in (0, 1))
    assert len(first & second) == 1


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_label_that_goes_is_told(jobs):
    source = meshes.joined(meshes.sphere(12), *(moved(meshes.sphere(1), 1e-4, [0, 0, z]) for z in (1.001, -1.001)))
    source.face_fields = {"organ": np.repeat([1, -7, 1], [1728, 12, 12]).astype("i4")}
    meshes.write_ply("in.ply", source)
    done = whittle("simplify", "in.ply", "out.ply", "-t", 100, "--report", "report.json", "--jobs", jobs)
    assert json.loads(Path("report.json").read_text())["lost_labels"] == 1 and "organ = -7" in done.stderr
    assert simplify(None, "-t", 100, "--keep-topology")[1]["lost_labels"] == 0


def test_all_limits_hold_together_through_rounds_ranks_and_a_checkpoint():
    source = heated(meshes.hills(260))
    source.face_fields = {"zone": (centres(source)[:, 1] > 0.5).astype("i4")}
    limits = ["--triangles", 95_000, "--error", "0.1%", "--field-error", "heat=2"]
    limits += ["--min-angle", 25, "--max-edge", 0.012]
    result, report = simplify(source, *limits, "--jobs", 1)
    assert report["rounds"] > 1 and len(result.faces) <= 95_000
    assert least_angles(result).min() >= 25 and edge_lengths(result).max() <= 0.012
    assert field_change(source, result, "heat", most=3000) <= 2
    expected = Path("out.ply").read_bytes()
    words = ["simplify", "in.ply", "out.ply", *limits, "--checkpoint", "saved", "--memory", "300M"]
    with subprocess.Popen([WHITTLE, *map(str, words), "-q", "--jobs", "3"], stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and sum(path.stat().st_size for path in Path("saved").glob("*")) < 100_000:
            time.sleep(0.01)
        first.send_signal(signal.SIGUSR1)
    whittle(*words, ranks=2)
    assert Path("out.ply").read_bytes() == expected


def test_the_instruction_set_changes_no_byte():
    limits = ["--triangles", 900, "--field-error", "heat=100", "--min-angle", 20]
    simplify(heated(meshes.hills(30)), *limits)
    expected = Path("out.ply").read_bytes()
    simplify(None, *limits, env={"WHITTLE_PORTABLE": "1"})
    assert Path("out.ply").read_bytes() == expected
