"""Real vertex fields: in the cost, under --field-error, and in `compare`."""

import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from simplifying import assert_no_worse, centres, hausdorff, reduced, simplify
from simulating import field_change, front, heated


def compared(*words, **how):
    return json.loads(whittle("compare", "in.ply", "out.ply", "--json", *words, **how).stdout)


def mean_heat_error(mesh, scale=1):
    errors = np.abs(mesh.vertex_fields["heat"][mesh.faces].mean(axis=1) / scale - front(centres(mesh)))
    return np.average(errors, weights=np.linalg.norm(mesh.normals, axis=1))


def test_a_front_counts_unless_its_weight_is_0():
    source = heated(meshes.hills(120))
    result = reduced(source, 1500)
    assert mean_heat_error(result) < 1.5 and field_change(source, result, "heat", most=3000) < 80
    assert 300 <= result.vertex_fields["heat"].min() and result.vertex_fields["heat"].max() <= 1300
    assert mean_heat_error(reduced(None, 1500, "--field-weight", 0)) > 6


@pytest.mark.parametrize("scale, kind", [(1e-28, "f4"), (1e30, "f4"), (1, "f8")])
def test_a_field_counts_whatever_its_units(scale, kind):
    source = meshes.hills(100)
    source.vertex_fields = {"heat": (front(source.points).astype(float) * scale).astype(kind)}
    assert mean_heat_error(reduced(source, 1500), scale) < 1.5


@pytest.mark.parametrize("saved", [meshes.shuffled, meshes.soup])
def test_a_noisy_field_leaves_the_shape_alone(saved):
    source = saved(meshes.hills(150))
    x, y, _ = source.points.astype(float).T
    source.vertex_fields = {"confidence": (1e4 * np.sin(1e3 * x + 7e3 * y) % 1).astype("f4")}
    ignored = simplify(source, "--triangles", 4000, "--field-weight", 0)[1]["sampled_mean_distance"]
    assert simplify(None, "--triangles", 4000)[1]["sampled_mean_distance"] < 1.15 * ignored


@pytest.mark.parametrize("shape", [meshes.hills(60), meshes.sphere(20)], ids=["open", "closed"])
def test_a_limit_is_kept_and_used(shape):
    source = heated(shape)
    result, report = simplify(source, "--field-error", "heat=20")
    assert 12 < field_change(source, result, "heat") <= report["field_error_bounds"]["heat"] <= 20
    assert hausdorff(source, result) <= report["error_bound"] <= 0.001 * source.diagonal
    assert len(result.faces) < len(source.faces) / 1.5
    assert_no_worse(result, source)


def test_a_limit_stops_a_run_short_of_its_target_and_says_so():
    source = heated(meshes.hills(60))
    result, report = simplify(source, "--triangles", 100, "--field-error", "heat=10")
    assert "a field's change" in report["obstacle"] and report["error_bound"] is None
    assert field_change(source, result, "heat") <= 10 and hausdorff(source, result) < 0.03
    assert field_change(source, reduced(None, 2500, "--field-error", "heat=10"), "heat") <= 10


def test_a_vector_changes_by_a_length_beside_a_scalar():
    source = heated(meshes.hills(50))
    x, y, _ = source.points.astype(float).T
    source.vertex_fields |= {"flow_0": np.sin(9 * x), "flow_1": np.sin(9 * x + 0.1), "flow_2": np.cos(4 * y)}
    source.comments = ["array vertex flow 3"]
    result, _ = simplify(source, "--error", "2%", "--field-error", "flow=0.05", "--field-error", "heat=50")
    change = field_change(source, result, "flow_0", "flow_1", "flow_2")
    assert 0.035 < change <= 0.05 and field_change(source, result, "heat") <= 50
    assert compared()["fields"]["flow"]["max"] == pytest.approx(change, rel=0.1)


def test_gaps_jumps_and_components_keep_their_values():
    left, right, dot = meshes.grid(16), meshes.grid(16), meshes.sphere(1)
    right.points[:, 0] += 1
    dot.points = dot.points * np.float32(0.001) + np.float32([0.5, 0.2, 0.002])
    source = meshes.joined(left, right, dot)
    heat = np.repeat([0, 100, 900], [len(part.points) for part in (left, right, dot)]).astype("f4")
    source.vertex_fields = {"heat": np.where(source.points[:, 1] > 0.7, np.float32("nan"), heat)}
    result, report = simplify(source, "--triangles", 60, "--field-error", "heat=1")
    x, y, z = centres(result).T
    expected = np.where(y > 11 / 16, np.nan, np.where(z > 0, 900, 100 * (x > 1)))
    np.testing.assert_allclose(result.vertex_fields["heat"][result.faces].mean(axis=1), expected, atol=1)
    assert len(result.faces) < 400 and (z > 0).any() and not report["dropped_components"]


def test_the_levels_of_a_chain_share_the_limit():
    source = heated(meshes.hills(50))
    meshes.write_ply("in.ply", source)
    for limits in (("--error", "0.1%,0.4%"), ("--ratio", "40%,2%")):
        whittle("simplify", "in.ply", "lod_{}.ply", *limits, "--field-error", "heat=30")
        fine, coarse = (meshes.read_ply(f"lod_{level}.ply") for level in (0, 1))
        assert len(coarse.faces) < len(fine.faces) and field_change(source, coarse, "heat", most=2000) <= 30


def test_compare_gives_each_common_field_on_any_ranks():
    source, other = meshes.grid(150), meshes.grid(7)
    source.vertex_fields = {"ramp": source.points[:, 0], "own": source.points[:, 1], "gap": source.points[:, 1] * 0}
    other.vertex_fields = {"ramp": 3 * other.points[:, 0], "gap": np.where(other.points[:, 0] < 0.5, np.nan, 4)}
    meshes.write_ply("in.ply", source)
    meshes.write_ply("out.ply", other)
    fields = compared("--jobs", 1)["fields"]
    assert fields.keys() == {"ramp", "gap"} and compared("--jobs", 3)["fields"] == fields
    assert fields["ramp"] == pytest.approx({"mean": 1, "rms": 2 / 3**0.5, "max": 2}, rel=0.01)
    assert fields["gap"] == pytest.approx({"mean": 4, "rms": 4, "max": 4})
    assert "\nramp " in whittle("compare", "out.ply", "out.ply").stdout


@pytest.mark.parametrize(
    "words, status, cause",
    [
        (["cold=1"], 1, 'no vertex field "cold"'),
        (["zone=1"], 1, '"zone" holds whole numbers'),
        (["load=1"], 1, 'no vertex field "load"'),
        (["heat"], 2, "such as heat=0.5"),
        (["heat=0"], 2, "takes a number"),
        (["heat=1", "--field-error", "heat=2"], 2, "two limits"),
        (["heat=1", "--join", "0.1"], 2, "join first"),
    ],
)
def test_a_bad_limit_is_refused(words, status, cause):
    source = heated(meshes.grid(2))
    source.vertex_fields["zone"] = np.arange(9, dtype="i4")
    source.face_fields["load"] = np.arange(8, dtype="f4")
    meshes.write_ply("in.ply", source)
    assert cause in refusal("simplify", "in.ply", "out.ply", "--field-error", *words, status=status)
    assert not Path("out.ply").exists()
