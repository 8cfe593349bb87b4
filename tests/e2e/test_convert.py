"""What holds for every format: welding, tiles, recentring, and outputs that are whole or absent."""

import os
import signal
import subprocess
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, launcher, refusal, run, whittle
from meshes import Mesh, read_ply, write_ply

UTM = np.array([431207.318, 5612944.627, 212.405])


def converted(*parts, options=(), ranks=0):
    names = [write_ply(f"in{i}.ply", part) for i, part in enumerate(parts)]
    whittle("convert", *names, "out.ply", *options, ranks=ranks)
    return read_ply("out.ply")


def as_floats(mesh):
    return Mesh(mesh.points.astype("f4"), mesh.faces)


def painted(mesh, level):
    colors = {name: np.full(len(mesh.points), level, "u1") for name in ("red", "green", "blue")}
    return Mesh(mesh.points, mesh.faces, colors)


def tiles_of(mesh, count):
    """Each has vertices of its own."""
    numbered = (np.unique(faces, return_inverse=True) for faces in np.array_split(mesh.faces, count))
    return [Mesh(mesh.points[used], faces.reshape(-1, 3)) for used, faces in numbered]


@pytest.mark.parametrize("spoil", [lambda mesh: mesh, meshes.shuffled, meshes.soup])
def test_any_number_of_ranks_gives_the_same_closed_mesh(spoil):
    before = spoil(as_floats(meshes.torus(200)))
    after = converted(before)
    assert np.array_equal(after.corners, before.corners) and len(after.points) == 200**2
    alone = Path("out.ply").read_bytes()
    for ranks in (2, 7):
        converted(before, ranks=ranks)
        assert Path("out.ply").read_bytes() == alone


def test_closed_solids_that_touch_stay_apart():
    cube = meshes.cube(2)
    after = converted(meshes.joined(cube, Mesh(cube.points + [2, 0, 0], cube.faces)))
    assert len(after.points) == 2 * len(cube.points)
    meshes.assert_valid(after, euler=4)


def test_zeroes_of_either_sign_weld():
    points = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 1, -0.0), (1, -0.0, 0), (1, 1, 0)])
    assert len(converted(Mesh(points, np.arange(6).reshape(2, 3))).points) == 4


def test_collapsed_faces_and_unused_vertices_are_dropped():
    points = np.array([(np.nan, 0, 0), (0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 0, 0), (7, 7, 7), (0.1, 0, 0)])
    after = converted(Mesh(points, np.array([(5, 5, 1), (1, 2, 3), (2, 4, 3)])))
    assert after.points.tolist() == points[1:4].tolist() and after.faces.tolist() == [[0, 1, 2]]
    assert after.points.dtype == "f4"


def test_split_normals_weld_and_stay_split():
    before = meshes.soup(meshes.cube(3))
    normals = np.repeat(np.sign(before.normals), 3, axis=0).astype("f4")
    after = converted(Mesh(before.points, before.faces, dict(zip(("nx", "ny", "nz"), normals.T))))
    assert len(after.points) == 6 * 16
    assert np.array_equal(after.vertex_fields["nx"][after.faces].ravel(), normals[:, 0])


@pytest.mark.parametrize("ranks", [0, 3])
def test_tiles_are_one_mesh(ranks):
    whole = meshes.sphere(12)
    nothing = Mesh(whole.points, whole.faces[:0])
    after = converted(nothing, *tiles_of(whole, 9), ranks=ranks)
    assert np.array_equal(after.corners, whole.corners)
    meshes.assert_valid(after, euler=2)
    assert "in0.ply: there are no faces" in whittle("convert", "in0.ply", "in1.ply", "out.ply").stderr


def test_tiles_with_different_attributes_give_their_union():
    first, second = tiles_of(meshes.grid(4), 2)
    first = painted(first, 7)
    first.comments = second.comments = ["EPSG:25832"]
    first.vertex_fields["class"] = np.full(len(first.points), -3, "i1")
    second.vertex_fields = {name: np.full(len(second.points), 0.5, "f4") for name in ("nx", "ny", "nz")}
    second.vertex_fields["class"] = np.full(len(second.points), 200, "u1")
    after = converted(first, second)
    at_ends = {name: values[after.faces[[0, -1], 0]].tolist() for name, values in after.vertex_fields.items()}
    assert at_ends["red"] == [7, 255] and at_ends["class"] == [-3, 200]
    assert at_ends["nz"] == pytest.approx([1, 3**-0.5])
    assert after.comments == ["EPSG:25832"]


def test_recentring_prints_the_offset_and_loses_nothing():
    land = meshes.hills(8)
    before = Mesh(np.vstack([land.points * 300 + UTM, [0, 0, 0]]), land.faces)  # the last is unused
    told = whittle("convert", write_ply("in.ply", before), "out.ply", "--recenter", ranks=2).stderr
    offset = np.array(told.split("offset ")[1].split()[:3], float)
    after = read_ply("out.ply")
    assert np.abs(after.points).max() < 160 and np.array_equal(after.corners + offset, before.corners)


@pytest.mark.parametrize("ranks", [0, 2])
@pytest.mark.parametrize(
    "output, cause",
    [
        ("missing/out.ply", "No such file"),
        ("folder.ply", "directory"),
        ("out.xyz", "unknown format"),
        ("link.ply", "also an input"),
    ],
)
def test_bad_outputs_are_refused_before_reading(output, cause, ranks):
    Path("in.ply").write_text("not read")
    Path("folder.ply").mkdir()
    Path("link.ply").symlink_to("in.ply")
    message = refusal("convert", "in.ply", output, ranks=ranks)
    assert output in message and cause in message


def test_a_missing_input_is_named():
    write_ply("first.ply", meshes.grid(1))
    assert "second.ply" in refusal("convert", "first.ply", "second.ply", "out.ply", ranks=2)


def test_an_output_takes_the_older_file_s_permissions():
    Path("out.ply").touch(0o600)
    assert len(converted(meshes.grid(1)).faces) == 2 and Path("out.ply").stat().st_mode & 0o777 == 0o600


@pytest.fixture
def older():
    """A large input, and a check that the folder is as it was."""
    whittle("generate", "body", "in.ply", "--triangles", "1M")
    Path("out.ply").write_text("older")
    yield
    assert sorted(os.listdir()) == ["in.ply", "out.ply"] and Path("out.ply").read_text() == "older"


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_write_that_fails_leaves_the_older_file(older, ranks):
    """With two ranks only the second passes the limit."""
    words = [*launcher(ranks), "prlimit", "--fsize=16000000", WHITTLE, "convert", "in.ply", "out.ply", "--jobs", 1]
    assert run(words, status=1).stderr.count("out.ply: cannot write the file") == 1


def is_writing(process):
    try:
        files = [link for link in Path(f"/proc/{process.pid}/fd").iterdir() if link.resolve().parent == Path.cwd()]
        return any(link.resolve().name != "in.ply" and link.stat().st_size for link in files)
    except OSError:
        return False


def test_a_signal_while_writing_leaves_the_older_file(older):
    """The process is let run in short steps, so that it cannot finish unseen."""
    with subprocess.Popen([WHITTLE, "convert", "in.ply", "out.ply", "--jobs", "1", "--quiet"]) as process:
        while True:
            os.kill(process.pid, signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            if is_writing(process):
                break
            os.kill(process.pid, signal.SIGCONT)
            os.sched_yield()
        process.terminate()
        os.kill(process.pid, signal.SIGCONT)
        assert process.wait(60) == -signal.SIGTERM
