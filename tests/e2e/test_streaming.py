"""A large binary file in good order is simplified as it is read."""

import json
from collections.abc import Iterator
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from test_checkpoint import Job, in_a_round, is_sealed, outputs, suspend

WIDTH, LENGTH, RUN = 100, 5250, 21845
FACES = 2 * WIDTH * LENGTH
RUNS = -(-FACES // RUN)
OPTIONS = ("--ratio", "2%", "--borders=lock", "--keep-topology")


def ribbon() -> meshes.Mesh:
    """It has all that a run cannot see by itself: seams within one and between two, and a fin at the file's end."""
    y, x = np.indices((LENGTH + 1, WIDTH + 1), "f4").reshape(2, -1)
    points = np.stack([x, y, 9 * np.sin(x / 31) * np.cos(y / 47)], axis=1)
    index = np.arange(len(x), dtype="i4").reshape(-1, WIDTH + 1)
    copies = len(x) + index[:2]
    apex = copies[-1, -1] + 1
    above = points[index[500, 50]] + np.array([0, 0, 5], "f4")
    points = np.vstack([points, points[index[2000]], points[index[3000]], above])
    faces = [
        meshes.quad_faces(index[:2001]),
        [[index[2000, 7], copies[0, 7], index[2000, 8]], [9, 9, 10]],  # two corners at one point
        meshes.quad_faces(np.vstack([copies[0], index[2001:3001]])),
        meshes.quad_faces(np.vstack([copies[1], index[3001:]]))[::-1],
        [[index[500, 50], index[500, 51], apex]],
    ]
    red = (2 * points[:, 0]).astype("u1")
    return meshes.Mesh(points, np.vstack(faces), {"red": red, "green": 0 * red, "blue": 0 * red})


@pytest.fixture(scope="module")
def job(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Job]:
    folder = tmp_path_factory.mktemp("streamed")
    words = ["simplify", meshes.write_ply(folder / "in.ply", ribbon()), "out.ply", *OPTIONS]
    told = whittle(*words, "--report", "report.json", "--jobs", 3, cwd=folder).stderr
    assert told.count("left out: 2 of") == 1
    yield Job(words, outputs(folder), 0)
    (folder / "in.ply").unlink()


def test_runs_join_as_they_do_in_a_stored_mesh(job: Job) -> None:
    folder = job.words[1].parent
    report, result = json.loads((folder / "report.json").read_text()), meshes.read_ply(folder / "out.ply")
    assert (report["clusters"], report["input_triangles"]) == (RUNS, FACES + 1)
    assert 0 <= (FACES + 1) // 50 - len(result.faces) <= 2
    counts = {name: count for name, count in meshes.validity(result).items() if count}
    assert counts == {"open_edges": 2 * (WIDTH + LENGTH) + 2, "nonmanifold_edges": 1, "euler": 1}
    assert np.abs(result.vertex_fields["red"] - 2 * result.points[:, 0]).max() < 2
    assert 0.005 < report["sampled_mean_distance"] < 0.1


def test_it_resumes_within_its_round_and_after_it(job: Job) -> None:
    suspend(job, in_a_round)
    suspend(job, is_sealed, options=("--jobs", 2))
    assert job.finish() > 0


def test_a_bad_face_has_its_usual_message(job: Job) -> None:
    data = bytearray(job.words[1].read_bytes())
    second_face = len(data) - 13 * (FACES + 2)
    data[second_face + 1:second_face + 5] = (-7).to_bytes(4, "little", signed=True)
    Path("in.ply").write_bytes(data)
    assert "a face has the index -7" in refusal("simplify", "in.ply", "out.ply", *OPTIONS, "--jobs", 1)


def test_polygons_that_only_a_late_face_shows_take_the_usual_way() -> None:
    """A quadrilateral and a line take the bytes of two triangles."""
    whole = ribbon()
    data = meshes.write_ply("in.ply", meshes.Mesh(whole.points, whole.faces)).read_bytes()
    first, (a, b, c), d = len(data) - 13 * len(whole.faces), whole.faces[0], whole.faces[1, 2]
    rows = b"\4" + np.array([a, b, c, d], "<i4").tobytes() + b"\2" + np.array([a, b], "<i4").tobytes()
    Path("in.ply").write_bytes(data[:first] + rows + data[first + 26:])
    told = whittle("simplify", "in.ply", "out.ply", *OPTIONS, "--report", "report.json", "--jobs", 1).stderr
    report = json.loads(Path("report.json").read_text())
    assert told.count("faces of fewer than three corners") == 1
    assert report["input_triangles"] == FACES + 1 and report["clusters"] != RUNS


def test_a_mesh_full_of_pinholes_takes_the_usual_way() -> None:
    """Its first round must be free to close them."""
    whole = ribbon()
    meshes.write_ply("in.ply", meshes.Mesh(whole.points, np.delete(whole.faces, np.s_[::531], axis=0)))
    whittle("simplify", "in.ply", "out.ply", "--ratio", "1%", "--report", "report.json", "--jobs", 1)
    assert json.loads(Path("report.json").read_text())["clusters"] > RUNS
