"""simplify --no-intersections, and the count of crossing faces. TetGen and numpy are the judges."""

import json
import re
import signal
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, refusal, run, whittle
from meshes import Mesh
from scipy.spatial import cKDTree
from simplifying import centres, hausdorff, moved, reduced, simplify
from test_checkpoint import FOLDER, SUSPENDED, journals, running
from test_join import cracked_ball

OPTION = "--no-intersections"


def layer(side, radius, turn=0.0, mesh=None):
    """A bumpy ball. Turning it moves its vertices, and not its bumps."""
    mesh = mesh or meshes.sphere(side)
    c, s = np.cos(turn), np.sin(turn)
    points = mesh.points.astype(float) @ [[c, s, 0], [-s, c, 0], [0, 0, 1]] @ [[1, 0, 0], [0, c, s], [0, -s, c]]
    x, y, z = points.T
    bumps = 0.08 * np.sin(5 * x) * np.cos(4 * y) * np.sin(3 * z + 1)
    return Mesh((points * (radius + bumps)[:, None]).astype("f4"), mesh.faces)


def shell(side, thickness):
    inner = layer(side, 1 - thickness, 0.5)
    return meshes.joined(layer(side, 1), Mesh(inner.points, inner.faces[:, ::-1]))


def counted(path, **how):
    return json.loads(whittle("info", path, "--json", **how).stdout)["crossing_faces"]


def passes_tetgen(mesh):
    with open("judged.off", "w") as file:
        print("OFF", f"{len(mesh.points)} {len(mesh.faces)} 0", sep="\n", file=file)
        np.savetxt(file, mesh.points, "%.17g")
        np.savetxt(file, mesh.faces, "3 %d %d %d")
    told = run(["tetgen", "-dNEF", "judged.off"]).stdout
    assert re.search(r"No faces are intersecting|pairs of faces are intersecting", told), told
    return "No faces are intersecting" in told


def pierced(mesh):
    """Marks the faces that an edge of another passes through, and those others."""
    corners, middles = mesh.corners, centres(mesh)
    reach = np.linalg.norm(corners - middles[:, None], axis=2).max()
    pairs = cKDTree(middles).query_pairs(2 * reach, output_type="ndarray")
    lower, upper = corners.min(axis=1)[pairs], corners.max(axis=1)[pairs]
    pairs = pairs[(lower.max(axis=1) <= upper.min(axis=1)).all(axis=1)]

    def side(a, b, c, d):
        volume = np.einsum("ij,ij->i", np.cross(b - a, c - a), d - a)
        return np.sign(volume) * (abs(volume) > 1e-18)

    marks = np.zeros(len(corners), bool)
    for first, second in (pairs.T, pairs.T[::-1]):
        for edge in range(3):
            p, q, (a, b, c) = corners[first, edge], corners[first, edge - 1], corners[second].transpose(1, 0, 2)
            turns = side(p, q, a, b) + side(p, q, b, c) + side(p, q, c, a)
            marks[pairs[(side(a, b, c, p) * side(a, b, c, q) < 0) & (abs(turns) == 3)]] = True
    return marks


def read(path):
    whittle("convert", path, "read.ply")
    return meshes.welded(meshes.read_ply("read.ply"))


def test_crossing_faces_are_counted_once_across_clusters_and_ranks():
    ball = layer(34, 1)
    mesh = meshes.shuffled(meshes.joined(ball, moved(layer(34, 1, 0.5), offset=[0.01, 0.02, 0.03])))
    expected = pierced(mesh).sum()
    assert expected > 500 and counted(meshes.write_ply("in.ply", mesh)) == expected
    told = json.loads(whittle("compare", meshes.write_ply("ball.ply", ball), "in.ply", "--json", "--jobs", 3).stdout)
    assert (told["a"]["crossing_faces"], told["b"]["crossing_faces"]) == (0, expected)


@pytest.mark.parametrize("gap, expected", [(0, 2), (2.0**-1074, 0), (-(2.0**-1074), 2)])
def test_a_touch_counts_and_the_least_gap_does_not(gap, expected):
    points = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0], [1, 1, gap], [1, 2, 3], [2, 1, 3]], float)
    assert counted(meshes.write_ply("in.ply", Mesh(points, np.arange(6).reshape(2, 3)))) == expected


def test_a_heap_of_faces_is_not_searched_for_ever():
    angles = np.linspace(0, 2 * np.pi, 24001)[:-1]
    rim = np.stack([np.cos(angles), np.sin(angles), np.cos(angles)], axis=1)
    numbers = np.arange(len(rim))
    fan = Mesh(np.vstack([rim, [0, 0, 1]]), np.stack([numbers, np.roll(numbers, -1), 0 * numbers + len(rim)], axis=1))
    assert "more may cross than are counted" in whittle("info", meshes.write_ply("in.ply", fan)).stderr


def test_a_thin_shell_passes_tetgen_from_any_ranks():
    usual, usual_report = simplify(shell(76, 0.003), "--triangles", 3000)
    result, report = simplify(None, "--triangles", 3000, OPTION)
    assert pierced(usual).sum() > 300 and passes_tetgen(result) and report["clusters"] > 1
    assert len(result.faces) == 3000 and report["sampled_mean_distance"] < 1.2 * usual_report["sampled_mean_distance"]
    meshes.assert_valid(result, 4)
    expected = Path("out.ply").read_bytes()
    simplify(None, "--triangles", 3000, OPTION, ranks=3)
    assert Path("out.ply").read_bytes() == expected


def test_tetgen_notices_a_crossing():
    assert not passes_tetgen(meshes.joined(layer(3, 1), moved(layer(3, 1), offset=0.5)))


def test_a_large_result_holds_through_quotas_and_the_fit():
    ball = layer(104, 1)
    lid = Mesh(ball.points * np.float32(1.00001), ball.faces[abs(centres(ball)[:, 2]) < 0.2, ::-1])
    reduced(meshes.joined(ball, lid), 132000)
    assert counted("in.ply") == 0 < counted("out.ply")
    assert len(reduced(None, 132000, OPTION, "--jobs", 2).faces) > 1 << 17 and counted("out.ply") == 0


def test_faces_cross_only_where_the_input_did_and_a_checkpoint_knows_where():
    source = meshes.joined(shell(76, 0.004), moved(layer(8, 1), 0.2, [1, 0, 0]))
    result = reduced(source, 3000, OPTION)
    away = np.linalg.norm(centres(result)[pierced(result)] - [1, 0, 0], axis=1)
    assert len(away) > 10 and away.max() < 0.45
    expected = Path("out.ply").read_bytes()
    Path("out.ply").unlink()
    words = ["simplify", "in.ply", "out.ply", "--triangles", 3000, OPTION, "--checkpoint", FOLDER]
    with running([WHITTLE, *words, "--jobs", 1], journals) as process:
        process.send_signal(signal.SIGUSR1)
    assert process.returncode == SUSPENDED
    whittle(*words, "--jobs", 2, "--memory", "130M")
    assert Path("out.ply").read_bytes() == expected


def test_nested_surfaces_under_an_error_limit():
    source = meshes.joined(*(layer(10, 1 - 0.03 * i, 0.3 * i) for i in range(3)))
    assert pierced(simplify(source, "--error", 0.06)[0]).any()
    result, report = simplify(None, "--error", 0.06, OPTION)
    assert passes_tetgen(result) and len(result.faces) < len(source.faces) / 3
    assert hausdorff(source, result) <= report["error_bound"] <= 0.06


def test_the_same_bytes_from_either_instruction_set():
    expected = reduced(shell(10, 0.03), 400, OPTION)
    assert np.array_equal(reduced(None, 400, OPTION, env={"WHITTLE_PORTABLE": "1"}).points, expected.points)


def test_no_cap_of_a_cut_handle_meets_what_runs_through_it():
    """Thin rings on a ball, each with a thinner one inside."""
    ring = meshes.torus(12)
    axis = ring.points * [1, 1, 0] / np.linalg.norm(ring.points[:, :2], axis=1, keepdims=True)
    rings = [Mesh((axis + (ring.points - axis) * share).astype("f4"), ring.faces) for share in (0.2, 0.1)]
    stacked = [moved(part, 1, [40, 0, 3 * i]) for i in range(4) for part in rings]
    source = meshes.joined(moved(layer(10, 1), 30), *stacked)
    result, report = simplify(source, "--triangles", 500, OPTION)
    assert passes_tetgen(source) and passes_tetgen(result) and report["cut_handles"] > 0


def test_a_crack_closes_unless_something_is_in_the_way():
    ball = cracked_ball((9, 12, 10, 13, 11, 14), 0.01)
    closed = simplify(ball, "--ratio", 1, "--join", 0.05, OPTION)[0]
    assert meshes.validity(closed)["open_edges"] == 0 and passes_tetgen(closed)
    corners = np.array([[0.6, -0.1, 0.6], [0.6, 0.1, 0.6], [0.9, 0, 0.9]], "f4")
    blade = Mesh(corners + [1e-3, 0, 0], np.array([[0, 1, 2]]))
    source = moved(meshes.joined(ball, blade))
    assert not pierced(source).any() and pierced(simplify(source, "--ratio", 1, "--join", 0.05)[0]).any()
    result, report = simplify(None, "--ratio", 1, "--join", 0.05, OPTION)
    assert passes_tetgen(result) and report["joins"] > 100


@pytest.mark.parametrize(
    "output, offset, options",
    [
        ("out_{}.stl", 1, ()),
        ("out_{}.obj", 1, ()),
        ("out_{}.ply", 4e6, ()),
        ("out_{}.glb", 4e6, ("--up", "z")),
        ("out_{}.glb", 1, ("--up", "x", "--compress", "meshopt")),
        ("out_{}.glb", 4e6, ("--compress", "draco")),
    ],
)
def test_every_level_holds_as_it_is_written(output, offset, options):
    source = moved(shell(12, 0.02), 1, offset + 0.1, "f4" if "obj" in output else "f8")
    whittle("simplify", meshes.write_ply("in.ply", source), output, "--triangles", "1200,400", OPTION, *options)
    for level, triangles in enumerate((1200, 400)):
        result = read(output.format(level))
        assert len(result.faces) == triangles and passes_tetgen(moved(result, 1, -result.points[0], "f8"))


def test_text_has_the_digits_that_were_tested():
    source = shell(4, 0.1)
    whittle("simplify", meshes.write_ply("in.ply", source), "out.obj", "--ratio", 1, OPTION)
    written = np.array(re.findall(r"^v (\S+) (\S+) (\S+)", Path("out.obj").read_text(), re.MULTILINE), float)
    assert np.array_equal(np.unique(written, axis=0), np.unique(source.points.astype(float), axis=0))


def plates(gap):
    """Two squares of two faces each, which no step can change, and a ball far away."""
    square = meshes.grid(1)
    lower, upper = moved(square, 1, [0, 0, 1], "f8"), moved(square, 0.5, [0.1, 0.2, 1 + gap], "f8")
    return meshes.write_ply("in.ply", meshes.joined(lower, upper, moved(meshes.sphere(4), 1, [3, 0, 0], "f8")))


def test_compression_takes_a_grid_that_keeps_faces_apart():
    words = ["simplify", plates(1e-5), "out.glb", "--ratio", "50%", "--keep-topology"]
    whittle(*words, "--compress", "meshopt")
    assert counted("out.glb") > 0
    whittle(*words, "--compress", "meshopt", OPTION)
    assert counted("out.glb") == 0


def test_a_promise_that_cannot_be_kept_is_refused():
    words = [plates(1e-9), "out.stl", "--ratio", "50%", "--borders", "lock", OPTION]
    assert re.search(r"out.stl: --no-intersections .* rounding .* faces cross", refusal("simplify", *words))
    whittle("convert", "in.ply", "scene.glb")
    assert "add --flatten" in refusal("simplify", "scene.glb", "out.glb", "--ratio", "50%", OPTION, status=2)
    whittle("simplify", "scene.glb", "out.glb", "--ratio", "50%", OPTION, "--flatten")
