"""Vectors, face labels and face fields keep their form, and face fields are averaged by area."""

import json
from pathlib import Path

import h5py
import meshes
import meshio
import numpy as np
import pytest
from harness import whittle


def areas(mesh):
    return np.linalg.norm(mesh.normals, axis=1) / 2


def centroids(mesh):
    return mesh.corners.mean(axis=1)


def columns(name, values):
    return {f"{name}_{k}": column for k, column in enumerate(values.T)}


def simulated():
    mesh = meshes.hills(12)
    x, y, _ = centroids(mesh).T
    mesh.vertex_fields = {
        **columns("velocity", mesh.points * np.float32(3)),
        **columns("stress", np.outer(mesh.points[:, 0], np.arange(11.0) / 1024)),
        **columns("pair", (mesh.points[:, :2] * 9).astype("i2")),
        **columns("apart", mesh.points[:, :2]),
    }
    mesh.face_fields = {"region": (x > 0.5).astype("i4") - 7, **columns("shear", np.c_[x, y].astype("f4"))}
    mesh.comments = ["array vertex velocity 3", "array vertex stress 11", "array vertex pair 2", "array face shear 2"]
    return mesh


def assert_same_data(result, mesh, face_fields):
    assert np.array_equal(result.corners, mesh.corners)
    assert set(result.vertex_fields) == set(mesh.vertex_fields) and set(result.face_fields) == set(face_fields)
    for name, values in mesh.vertex_fields.items():
        assert result.vertex_fields[name].dtype == values.dtype
        assert np.array_equal(result.vertex_fields[name][result.faces], values[mesh.faces])
    for name in face_fields:
        assert np.array_equal(result.face_fields[name], mesh.face_fields[name])
    assert len(result.points) == len(mesh.points)


def test_hdf5_holds_arrays_whole_and_face_data_by_face():
    mesh = simulated()
    assert "warning" not in whittle("convert", meshes.write_ply("in.ply", mesh), "out.h5").stderr
    with h5py.File("out.h5") as file:
        assert file.attrs["version"] == 2 and len(file["points"]) == len(mesh.points)
        assert np.array_equal(file["fields/velocity"], file["points"][:] * np.float32(3))
        assert file["fields/stress"].shape[1:] == (11,) and file["fields/apart_1"].ndim == 1
        assert np.array_equal(file["face_fields/region"], mesh.face_fields["region"])
    theirs = meshio.read("out.xdmf")
    assert theirs.point_data["velocity"].shape == mesh.points.shape
    assert np.array_equal(theirs.cell_data["shear"][0][:, 1], mesh.face_fields["shear_1"])
    whittle("convert", "out.xdmf", "back.ply")
    back = meshes.read_ply("back.ply")
    assert_same_data(back, mesh, mesh.face_fields)
    assert sorted(back.comments) == sorted(mesh.comments)


def test_gltf_holds_vectors_and_labels_and_names_the_rest():
    mesh = simulated()
    told = whittle("convert", meshes.write_ply("in.ply", mesh), "out.gltf").stderr
    assert "out.gltf: left out: the face field shear\n" in told
    document = json.loads(Path("out.gltf").read_text())
    indices = document["meshes"][0]["primitives"][0]["attributes"]
    assert [document["accessors"][indices[name]]["type"] for name in ("_VELOCITY", "_PAIR")] == ["VEC3", "VEC2"]
    whittle("convert", "out.gltf", "scene.glb")
    for source in "out.gltf", "scene.glb":
        whittle("convert", source, "back.ply")
        back = meshes.read_ply("back.ply")
        assert_same_data(back, mesh, ["region"])
        assert sorted(back.comments) == sorted(mesh.comments[:3])


@pytest.mark.parametrize("line", ["simplify in.ply o.obj --ratio 0.5", "convert in.ply o.stl", "hierarchy in.ply o.h5"])
def test_outputs_without_face_fields_name_them(line):
    meshes.write_ply("in.ply", simulated())
    told = whittle(*line.split()).stderr
    assert told.count("left out: the face field shear\n") == 1


def test_face_fields_outlast_new_normals_and_inputs_that_lack_them():
    mesh, other = simulated(), meshes.grid(2)
    other.points += 2
    inputs = meshes.write_ply("a.ply", mesh), meshes.write_ply("b.ply", other)
    whittle("convert", *inputs, "out.ply", "--normals", "smooth")
    result = meshes.read_ply("out.ply")
    x = centroids(result)[:, 0]
    assert np.allclose(result.face_fields["shear_0"], np.where(x < 2, x, 0), atol=1e-6)


def graded():
    """Faces differ in area by thousands, and there is more than one cluster."""
    mesh = meshes.hills(130)
    mesh.points[:, :2] **= 2
    x, y, _ = centroids(mesh).T
    peak = np.zeros(len(x), "f4")
    peak[10000] = 1e6
    mesh.face_fields = {
        "wave": 2 + np.sin(4 * x) * y, "constant": np.full(len(x), 0.1, "f4"), "peak": peak,
        "double": np.full(len(x), 0.1),
        "noise": np.random.default_rng(1).random(len(x), "f4"), "partial": np.where(x < 0.5, np.nan, 5).astype("f4"),
    }  # fmt: skip
    return mesh


@pytest.mark.parametrize("ratio", [0.6, 0.02])
def test_face_fields_are_averaged_by_area(ratio):
    mesh = graded()
    whittle("simplify", meshes.write_ply("in.ply", mesh), "out.ply", "--ratio", ratio, "--jobs", 1)
    result = meshes.read_ply("out.ply")
    x, y, _ = centroids(result).T
    values = result.face_fields
    for name, tolerance in ("wave", 1e-3), ("noise", 2e-3), ("peak", 0.25):
        mean = np.average(mesh.face_fields[name], weights=areas(mesh))
        assert np.average(values[name], weights=areas(result)) == pytest.approx(mean, rel=tolerance)
    assert np.abs(values["wave"] - (2 + np.sin(4 * x) * y)).mean() < 0.003 and values["wave"].dtype == "f8"
    assert (values["constant"] == np.float32(0.1)).all()
    assert np.ptp(values["double"]) == 0 and values["double"][0] == pytest.approx(0.1, rel=1e-14)
    assert np.isnan(values["partial"][x < 0.4]).all() and (values["partial"][x > 0.5] == 5).all()

    whittle("simplify", "in.ply", "again.ply", "--ratio", ratio, ranks=3)
    assert Path("again.ply").read_bytes() == Path("out.ply").read_bytes()
    meshes.write_ply("bare.ply", meshes.Mesh(mesh.points, mesh.faces))
    whittle("simplify", "bare.ply", "shape.ply", "--ratio", ratio)
    assert np.array_equal(np.unique(meshes.read_ply("shape.ply").points, axis=0), np.unique(result.points, axis=0))


def test_each_side_of_a_thin_sheet_keeps_its_values_at_every_level():
    top, bottom = meshes.hills(30), meshes.hills(31)
    mesh = meshes.joined(top, meshes.Mesh(bottom.points - np.float32([0, 0, 1e-4]), bottom.faces[:, ::-1]))
    mesh.face_fields = {"pressure": np.sign(mesh.normals[:, 2]).astype("f4")}
    whittle("simplify", meshes.write_ply("in.ply", mesh), "out{}.ply", "--ratio", "0.5,0.1")
    for result in map(meshes.read_ply, ("out0.ply", "out1.ply")):
        assert np.array_equal(result.face_fields["pressure"], np.sign(result.normals[:, 2]))


def test_ids_of_faces_follow_the_faces_and_do_not_cost_the_shape():
    mesh = meshes.hills(40)
    x = centroids(mesh)[:, 0]
    mesh.face_fields = {"region": (x > 0.5).astype("u1"), "x": x}
    whittle("simplify", meshes.write_ply("plain.ply", mesh), "shape.ply", "--ratio", 0.1)
    mesh.face_fields = {"id": np.arange(len(x), dtype="i4") // 2, **mesh.face_fields}
    whittle("simplify", meshes.write_ply("in.ply", mesh), "out.ply", "--ratio", 0.1)
    result, shape = meshes.read_ply("out.ply"), meshes.read_ply("shape.ply")
    assert np.array_equal(result.corners, shape.corners) and len(result.points) == len(shape.points)
    assert all(np.array_equal(result.face_fields[name], values) for name, values in shape.face_fields.items())
    reach = np.linalg.norm(result.corners - centroids(result)[:, None], axis=2).max(axis=1)
    named = centroids(mesh)[2 * result.face_fields["id"]]
    assert (np.linalg.norm(named - centroids(result), axis=1) < reach + 0.03).all()


@pytest.mark.parametrize("command, output, file", [("hierarchy", "{}.h5", "{}.h5"), ("tiles", "{}", "{}/tileset.json")])
def test_levels_of_detail_leave_ids_of_faces_out(command, output, file):
    mesh = meshes.hills(40)
    whittle(command, meshes.write_ply("plain.ply", mesh), output.format("plain"))
    mesh.face_fields = {"id": np.arange(len(mesh.faces), dtype="i4")}
    told = whittle(command, meshes.write_ply("in.ply", mesh), output.format("ids")).stderr
    assert "left out: the face ids id" in told
    assert Path(file.format("ids")).read_bytes() == Path(file.format("plain")).read_bytes()


@pytest.mark.parametrize("name", ["in.ply", "in.vtu", "in.xdmf"])
def test_one_rank_finding_a_double_past_the_range_of_floats_gives_a_warning(name):
    mesh = meshes.hills(190)
    mass = np.r_[np.ones(len(mesh.points) - 1), 2e42]
    meshio.write(name, meshio.Mesh(mesh.points, [("triangle", mesh.faces.astype("i4"))], {"mass": mass}))
    assert "outside 1e-38 to 3e38" in whittle("convert", name, "out.ply", "--jobs", 3).stderr
    assert np.isinf(meshes.read_ply("out.ply").vertex_fields["mass"]).sum() == 1


def test_a_dry_run_counts_the_averaging():
    meshes.write_ply("in.ply", mesh := graded())
    for kind in "ply", "glb":
        whittle("simplify", "in.ply", f"out.{kind}", "--ratio", 0.5, "--dry-run", "--report", f"{kind}.json")
    kept, dropped = (json.loads(Path(name).read_text())["estimate"] for name in ("ply.json", "glb.json"))
    assert (kept["ample_memory_bytes"] - dropped["ample_memory_bytes"]) / len(mesh.faces) == pytest.approx(335)
    assert kept["seconds"] > dropped["seconds"]


def test_a_hierarchy_gives_its_vectors_back():
    whittle("hierarchy", meshes.write_ply("in.ply", simulated()), "lod.h5")
    whittle("cut", "lod.h5", "out.ply", "--triangles", 100)
    assert sorted(meshes.read_ply("out.ply").comments) == sorted(simulated().comments[:3])
