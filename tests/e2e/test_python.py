"""The Python module, as it lies in the build folder."""

import ctypes
import gc
import inspect
import io
import json
import os
import pickle
import re
import signal
import sys
import threading
import urllib.request
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import numpy as np
import pytest
from harness import BUILD, COMMANDS, HAS_MPI, HAS_VIEWER, ROOT, launcher, run
from scipy.spatial import cKDTree

sys.path.insert(0, str(BUILD / "python"))
import whittle  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::whittle.MeshWarning")
IN_PLACE = {"PYTHONPATH": str(BUILD / "python"), "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def rock():
    return whittle.generate("body", triangles=6000)


@pytest.fixture(scope="module")
def large():
    return whittle.generate("terrain", triangles=150_000)


def centroids(mesh):
    return mesh.points[mesh.faces].mean(axis=1)


def areas(mesh):
    a, b, c = mesh.points[mesh.faces].astype(float).transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def with_data(rock):
    x = rock.points[:, 0]
    return whittle.Mesh(
        rock.points,
        rock.faces,
        fields={"heat": 300 + 10 * x.astype(float), "velocity": rock.points * 2},
        labels={"owner": np.full(len(x), -7)},
        face_fields={"flux": centroids(rock)[:, 1] + 5},
        face_labels={"side": np.where(centroids(rock)[:, 2] > 0, 3, 250).astype(np.uint8)},
    )


def same_shape(a, b):
    return np.array_equal(a.points[a.faces], b.points[b.faces])


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_of_every_command_is_a_keyword_with_help(command):
    shown = set(re.findall(r"^ +(?:-., )?--([a-z-]+)", harness.whittle(command, "--help").stdout, re.MULTILINE))
    wanted = {name.replace("-", "_") for name in shown - {"help", "usage", "version", "json"}}
    function = getattr(whittle, command)
    assert "quiet" in wanted and wanted - set(inspect.signature(function).parameters) == set()
    assert [name for name in wanted if f"    {name}=" not in function.__doc__] == []


def test_the_structs_have_the_librarys_sizes():
    pins = dict(re.findall(r"^PIN\((\w+), (\d+)", (ROOT / "tests/unit/test_interface.c").read_text(), re.MULTILINE))
    assert ctypes.sizeof(whittle._library.CMesh) == int(pins["whittle_mesh"])
    assert ctypes.sizeof(whittle._library.CArray) == int(pins["whittle_array"])


def test_files_get_the_commands_bytes_and_report(rock, capfd):
    rock.save("-in.ply")
    report = whittle.simplify(
        Path("-in.ply"), "py.glb", ratio="10%", keep_topology=True, unlit=False, up="-z", join=None, report="py.json"
    )
    assert capfd.readouterr() == ("", "")
    harness.whittle("simplify", "./-in.ply", "c.glb", "-r", 0.1, "--keep-topology", "--up=-z", "--report", "c.json")
    assert Path("py.glb").read_bytes() == Path("c.glb").read_bytes()
    assert report == json.loads(Path("py.json").read_text())
    assert list(report) == list(json.loads(Path("c.json").read_text()))


def test_arrays_and_files_give_one_result(rock):
    rock.save("in.ply")
    whittle.simplify("in.ply", "out.ply", triangles=500)
    expected = whittle.load("out.ply")
    assert len(expected.faces) == 500
    assert same_shape(whittle.simplify(["in.ply"], triangles=500.0), expected)
    assert same_shape(whittle.simplify(rock, triangles=np.int64(500), jobs=3), expected)
    assert same_shape(whittle.load("in.ply"), rock)


def test_data_keeps_its_form(rock):
    mesh = with_data(rock)
    small = whittle.simplify(mesh, triangles=1000)
    assert len(small.points) == len(small.faces) // 2 + 2  # the labels' border splits no point
    assert np.allclose(small.fields["heat"], 300 + 10 * small.points[:, 0], atol=1)
    assert np.allclose(small.fields["velocity"], 2 * small.points, atol=0.2)
    assert (small.labels["owner"] == -7).all()
    side, height = small.face_labels["side"], centroids(small)[:, 2]
    assert (side[height > 0.1] == 3).all() and (side[height < -0.1] == 250).all()
    assert np.allclose(small.face_fields["flux"], centroids(small)[:, 1] + 5, atol=0.15)
    for group in ("fields", "labels", "face_fields", "face_labels"):
        kinds = [[(name, data.dtype) for name, data in getattr(at, group).items()] for at in (mesh, small)]
        assert kinds[0] == kinds[1]
    assert small.report["output_triangles"] == 1000 and "1,000 faces" in repr(small)


def test_ids_of_faces_name_a_near_face_and_split_no_point(rock):
    mesh = whittle.Mesh(rock.points, rock.faces, face_labels={"id": range(len(rock.faces))})
    small = whittle.simplify(mesh, ratio=0.2)
    assert len(small.points) == len(small.faces) // 2 + 2
    assert np.median(np.linalg.norm(centroids(rock)[small.face_labels["id"]] - centroids(small), axis=1)) < 0.1


@pytest.mark.parametrize("name", ["out.ply", "out.h5", "out.vtp"])
def test_data_goes_through_a_file(rock, name):
    mesh = with_data(rock)
    mesh.colors = np.random.default_rng(1).integers(0, 256, (len(mesh.points), 4), np.uint8)
    mesh.save(name)
    back = whittle.load(name)
    assert same_shape(back, mesh) and len(back.points) == len(mesh.points)
    assert np.array_equal(np.round(255 * back.colors[back.faces]), mesh.colors[mesh.faces])
    assert np.array_equal(back.fields["velocity"][back.faces], mesh.fields["velocity"][mesh.faces])
    assert np.array_equal(back.face_fields["flux"], mesh.face_fields["flux"])
    assert np.array_equal(back.face_labels["side"], mesh.face_labels["side"])


@pytest.mark.parametrize("real, whole", [("f4", "u4"), ("f4", "i4"), ("f8", "i8"), ("f8", "u8")])
def test_usual_arrays_are_not_copied(rock, real, whole):
    points, faces = rock.points.astype(real), rock.faces.astype(whole)
    heat, kind = points[:, 0].copy(), faces[:, 0] * 0
    for array in (points, faces, heat, kind):
        array.flags.writeable = False
    mesh = whittle.Mesh(points, faces, fields={"heat": heat}, face_labels={"kind": kind})
    struct = mesh._as_struct()
    passed = [struct.positions or struct.precise_positions, struct.indices or struct.long_indices]
    passed += [array.values for array in struct.arrays[:2]]
    assert passed == [array.ctypes.data for array in (points, faces, heat, kind)]
    back = whittle.load(mesh)
    assert same_shape(back, rock) and back.points.dtype == real and not back.points.flags.owndata


def test_other_arrays_are_converted(rock):
    padded = np.column_stack([np.full(len(rock.faces), 3), rock.faces]).astype(np.int16)
    mesh = whittle.Mesh(
        np.asfortranarray(rock.points).astype(">f8"),
        padded[:, 1:],
        fields={"count": np.full(len(rock.points), 2**24 + 1)},
        face_labels={"flag": np.ones(len(padded), bool)},
    )
    back = whittle.load(mesh)
    assert same_shape(back, rock) and (back.fields["count"] == 2**24 + 1).all() and back.face_labels["flag"].all()
    assert whittle.info(whittle.Mesh([[0, 0, 0], [2, 0, 0], [0, 2, 0]], [[0, 1, 2]]))["area"] == 2


def test_a_results_arrays_outlive_it_and_are_then_freed(rock):
    points = whittle.simplify(rock, triangles=100).points
    expected, owner = points.copy(), whittle._run.Made
    for _ in range(3):
        whittle.simplify(rock, triangles=90)
    assert np.array_equal(points, expected)
    before = sum(isinstance(thing, owner) for thing in gc.get_objects())
    del points
    assert sum(isinstance(thing, owner) for thing in gc.get_objects()) == before - 1
    assert same_shape(pickle.loads(pickle.dumps(rock)), rock)


def test_source_vertices_are_the_nearest_that_faces_use(large):
    first = whittle.simplify(large, ratio=0.02)
    mesh = whittle.Mesh(np.vstack([first.points, large.points]), large.faces + len(first.points))
    small = whittle.simplify(mesh, ratio=0.02, source_vertices=True, jobs=3)
    found = np.linalg.norm(mesh.points[small.source_vertices] - small.points, axis=1)
    assert np.allclose(found, cKDTree(large.points).query(small.points)[0], rtol=0, atol=1e-6)
    assert small.source_vertices.min() >= len(first.points) and first.source_vertices is None


def test_a_chain_gives_a_mesh_for_each_level(rock):
    levels = whittle.simplify_chain(rock, triangles=np.array([1000, 200]), source_vertices=True)
    assert [(len(at.faces), at.report["output_triangles"]) for at in levels] == [(1000, 1000), (200, 200)]
    assert all(np.allclose(rock.points[at.source_vertices], at.points, atol=0.2) for at in levels)
    whittle.simplify(rock, "lod_{}.ply", triangles=[1000, 200])
    assert same_shape(whittle.load("lod_1.ply"), levels[1])


def test_the_other_commands_take_arrays(rock):
    assert whittle.hierarchy(rock, "lod.h5", cluster_triangles=64)["levels"] == whittle.info("lod.h5")["levels"]
    cut = whittle.cut("lod.h5", eye=(30, 0, 0), pixels=2, normals="smooth")
    assert len(cut.faces) < len(rock.faces) and cut.normals.shape == cut.points.shape
    whittle.cut("lod.h5", "cut.ply", eye=(30, 0, 0), pixels=2)
    whittle.convert(rock, "rock.ply")
    distances = [whittle.compare(a, b)["max"] for a, b in [(rock, cut), ("rock.ply", cut), (rock, "cut.ply")]]
    assert distances == pytest.approx([whittle.compare("rock.ply", "cut.ply")["max"]] * 3, rel=0.01)
    assert 0 < distances[0] <= cut.report["error"]
    assert whittle.info(rock)["area"] == pytest.approx(areas(rock).sum())
    plan = whittle.simplify(rock, "unwritten.ply", triangles=100, dry_run=True, nodes=2)["estimate"]
    assert (plan["triangles"], plan["nodes"]) == (len(rock.faces), 2) and not Path("unwritten.ply").exists()


def test_tiles_and_baked_hierarchies_take_arrays(rock):
    painted = whittle.Mesh(rock.points, rock.faces, colors=np.full(rock.points.shape, 0.5))
    report = whittle.tiles(painted, "site", origin=(51.5, -0.12, 52), tile_triangles=2000)
    assert report["tiles"] > 1 and report["center"]["latitude"] == pytest.approx(51.5, abs=1e-3)
    assert whittle.info("site/tileset.json")["triangles"] == len(rock.faces)
    whittle.hierarchy(painted, "baked.h5", textures="bake")
    with pytest.warns(whittle.MeshWarning, match="materials"):
        assert whittle.cut("baked.h5", triangles=1000).texcoords is not None


def test_guarantees_hold_for_arrays(rock):
    small = whittle.simplify(rock, ratio=0.1, no_intersections=True)
    assert whittle.info(small)["crossing_faces"] == 0
    x = rock.points[:, 0]
    mesh = whittle.Mesh(rock.points, rock.faces, fields={"heat": 500 * np.tanh(8 * x), "a=b": x * x})
    changes = []
    for limits in (None, {"heat": 3, "a=b": 0.01}):
        small = whittle.simplify(mesh, ratio=None if limits else 0.05, field_error=limits)
        fields = whittle.compare(mesh, small)["fields"]
        changes.append((fields["heat"]["max"] <= 3, fields["a=b"]["max"] <= 0.01))
    assert changes == [(False, False), (True, True)]


def test_angles_and_edges_are_limited(rock):
    def measures(mesh):
        edges = (mesh.points[np.roll(mesh.faces, 1, axis=1)] - mesh.points[mesh.faces]).astype(float)
        lengths = np.linalg.norm(edges, axis=2)
        cosines = -(edges * np.roll(edges, 1, axis=1)).sum(axis=2) / lengths / np.roll(lengths, 1, axis=1)
        return np.degrees(np.arccos(cosines.max())), lengths.max()

    least, longest = measures(rock)
    free = measures(whittle.simplify(rock, ratio=0.3))
    held = measures(whittle.simplify(rock, ratio=0.3, min_angle=least, max_edge=1.2 * longest))
    assert free[0] < least <= held[0] + 1e-3 and held[1] <= 1.2 * longest < free[1]


TRIANGLE = np.eye(3)


def triangle(faces=((0, 1, 2),), **data):
    return whittle.Mesh(TRIANGLE, faces, **data)


@pytest.mark.parametrize(
    "call, kind, words",
    [
        (lambda: whittle.load("absent.ply"), whittle.InputError, "absent.ply: cannot open"),
        (lambda: whittle.load(b"\xff.ply"), whittle.InputError, "\udcff.ply: cannot open"),
        (lambda: whittle.load("a\0.ply"), ValueError, "null byte"),
        (lambda: whittle.load([]), whittle.OptionError, "too few"),
        (lambda: whittle.load(TRIANGLE), TypeError, "ndarray"),
        (lambda: whittle.info(triangle([[0, 1, -1]])), whittle.InputError, "index -1,"),
        (lambda: whittle.info(triangle(np.int32([[0, 1, -1]]))), whittle.InputError, "index -1,"),
        (lambda: whittle.info(triangle([[0, 1, 2**32 + 2]])), whittle.InputError, "index 4294967298,"),
        (lambda: whittle.info(triangle([])), whittle.InputError, "no faces"),
        (lambda: whittle.info(triangle(labels={"id": [0, 1, 2**31]})), whittle.InputError, "'id' has 2147483648"),
        (lambda: whittle.info(triangle(fields={"v": TRIANGLE, "v_1": [1, 2, 3]})), whittle.OptionError, "'v_1'"),
        (lambda: whittle.info(triangle(fields={"v": np.ones((3, 65))})), whittle.OptionError, "at most 64"),
        (lambda: triangle([[0, 1, 2, 0]]), ValueError, r"faces must have the shape \(n, 3\), not \(1, 4\)"),
        (lambda: triangle([[0.0, 1, 2]]), TypeError, "faces must be integers"),
        (lambda: triangle(fields={"heat": [1, 2]}), ValueError, r"heat must have the shape \(3,\)"),
        (lambda: triangle(colors=np.full((3, 3), 200.0)), ValueError, "run to 1, not 200"),
        (lambda: triangle(face_labels={"id": [0.5]}), TypeError, "id must be integers"),
        (lambda: triangle(fields={"heat": np.ma.masked_less([1, 2, 3], 2)}), ValueError, "masked"),
        (lambda: whittle.simplify(triangle()), whittle.OptionError, "say where to stop"),
        (lambda: whittle.simplify(triangle(), 2000), TypeError, "not int"),
        (lambda: whittle.simplify(triangle(), ratio=2), whittle.OptionError, "ratio takes a fraction"),
        (lambda: whittle.simplify(triangle(), tri=2), TypeError, "no option 'tri'"),
        (lambda: whittle.simplify(triangle(), ratio=1, keep_topology="no"), TypeError, "True or False"),
        (lambda: whittle.simplify(triangle(), ratio=1, dump=True), TypeError, "dump takes DIR"),
        (lambda: whittle.simplify(triangle(), ratio=[1, 0.5]), whittle.OptionError, "simplify_chain"),
        (lambda: whittle.simplify(triangle(), ratio=1, dry_run=True), whittle.OptionError, "makes no mesh"),
        (lambda: whittle.simplify(triangle(), ratio=1, compress="draco"), whittle.OptionError, "is for glTF"),
        (lambda: whittle.simplify(triangle(), ratio=1, memory="1M"), MemoryError, "needs at least"),
        (lambda: whittle.simplify("in.ply", ratio=1, source_vertices=True), TypeError, "needs a Mesh"),
        (lambda: whittle.cut("lod.h5", eye=[1]), whittle.OptionError, "three numbers"),
        (lambda: triangle().save("absent/out.ply"), OSError, "absent/out.ply"),
        (lambda: triangle().save("out.ply", report="out.txt"), whittle.OutputError, "must end in .json"),
    ],
)
def test_a_bad_call_raises_its_cause_and_writes_nothing(call, kind, words, capfd):
    with pytest.raises(kind, match=words):
        call()
    assert os.listdir() == [] and capfd.readouterr() == ("", "")


def test_names_that_ply_gives_a_meaning_stay_fields():
    fields = {name: np.float32([1, 2, 300 + k]) for k, name in enumerate("u v w r g b nx ny nz".split())}
    triangle(fields=fields, face_fields={"alpha": [0.25]}, face_labels={"flags": np.int32([7])}).save("out.ply")
    back = whittle.load("out.ply")
    assert {name: values[2] for name, values in back.fields.items()} == {name: v[2] for name, v in fields.items()}
    assert back.face_fields == {"alpha": 0.25} and back.face_labels == {"flags": 7}
    assert back.colors is None and back.normals is None and back.texcoords is None


def test_doubles_outside_the_range_of_floats_get_a_warning():
    whittle.load(triangle(fields={"mass": [0, np.nan, -np.inf]}, face_fields={"flux": [-3e38]}))
    for value, result in (2e42, np.inf), (1e-50, 0):
        with pytest.warns(whittle.MeshWarning, match="outside 1e-38 to 3e38"):
            assert whittle.load(triangle(face_fields={"mass": [value]})).face_fields["mass"] == result


def test_a_replaced_member_is_checked_again():
    mesh = triangle(fields={"heat": [1, 2, 3]})
    mesh.points = np.eye(4, 3)
    with pytest.raises(ValueError, match="heat"):
        whittle.info(mesh)


def test_warnings_name_the_callers_line():
    with pytest.warns(whittle.MeshWarning, match="left out: the attribute heat") as caught:
        triangle(fields={"heat": [1, 2, 3]}).save("out.stl")
    assert [warning.filename for warning in caught] == [__file__]
    whittle.generate("scan", "house.glb", triangles=2000, texels="20k")
    with pytest.warns(whittle.MeshWarning, match="left out: materials"):
        assert whittle.simplify("house.glb", ratio=0.5).texcoords is not None
    with warnings.catch_warnings(), pytest.raises(whittle.MeshWarning):
        warnings.simplefilter("error")
        whittle.load("house.glb")


def test_progress_rises_and_may_cancel(rock):
    steps = []
    whittle.simplify(rock, "out.ply", ratio=0.1, progress=lambda *step: steps.append(step))
    stages, fractions = zip(*steps)
    assert (stages[0], stages[-1]) == ("read", "write") and list(fractions) == sorted(fractions) and fractions[-1] > 0.9
    before = Path("out.ply").read_bytes()
    with pytest.raises(ZeroDivisionError):
        whittle.simplify(rock, "out.ply", ratio=0.2, progress=lambda stage, _: 1 / (stage != "write"))
    assert os.listdir() == ["out.ply"] and Path("out.ply").read_bytes() == before


def test_ctrl_c_cancels_the_call(large, capfd):
    """With the switch interval raised, the other thread runs only while this one is in the library."""
    has_begun, interval = threading.Event(), sys.getswitchinterval()
    sender = threading.Thread(target=lambda: has_begun.wait() and os.kill(os.getpid(), signal.SIGINT))
    sender.start()
    sys.setswitchinterval(100)
    try:
        with pytest.raises(KeyboardInterrupt):
            whittle.simplify(large, "out.ply", error="0.01%", progress=lambda *_: has_begun.set())
    finally:
        sys.setswitchinterval(interval)
        sender.join()
    assert os.listdir() == [] and capfd.readouterr() == ("", "")


def test_a_terminal_gets_a_bar_that_is_cleared(rock, monkeypatch):
    monkeypatch.setattr(whittle._events, "FIRST_BAR_SECONDS", 0)
    shown = []
    for is_terminal, quiet in [(True, False), (True, True), (False, False)]:
        monkeypatch.setattr(sys, "stderr", type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})())
        whittle.simplify(rock, ratio=0.5, quiet=quiet)
        shown.append(sys.stderr.getvalue())
    assert re.search(r"\rwrite +\[#+-*\] +\d+%.*\r +\r$", shown[0]) and shown[1:] == ["", ""]


def test_threads_make_calls_at_once(rock):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda count: whittle.simplify(rock, triangles=count), [300, 400, 300]))
    assert [len(mesh.faces) for mesh in results] == [300, 400, 300] and same_shape(results[0], results[2])


RANKS = """
import numpy as np, whittle
from mpi4py import MPI

comm = MPI.COMM_WORLD
whole = whittle.load("in.ply")
own = np.array_split(whole.faces, 2)[comm.rank // 2]
used, faces = np.unique(own, return_inverse=True)
data = dict(labels={"id": used.astype(np.int64) * 0 + 5}, face_fields={"flux": np.ones(len(own))})
block = whittle.Mesh([], []) if comm.rank == 1 else whittle.Mesh(whole.points[used], faces.reshape(-1, 3), **data)
part = whittle.simplify(block, triangles=500, source_vertices=True, comm=comm)
assert part.report["ranks"] == 3 and comm.allreduce(len(part.faces)) == 500
assert part.labels["id"].dtype == np.int64 and (part.labels["id"] == 5).all() and (part.face_fields["flux"] == 1).all()
sources = np.vstack(comm.allgather(block.points))
distances = np.linalg.norm(part.points[:, None] - sources, axis=2)
assert np.allclose(distances[np.arange(len(distances)), part.source_vertices], distances.min(axis=1))
assert whittle.info(part, comm=comm)["open_edges"] == 0
whittle.simplify("in.ply", "ranks.ply", triangles=500, comm=comm)

def kinds_raised(mesh=block, **options):
    try:
        whittle.simplify(mesh, ratio=0.5, comm=comm, **options)
    except Exception as error:
        return comm.allgather(type(error).__name__)

is_last = comm.rank == 2
assert kinds_raised(progress=lambda *_: 1 / (not is_last)) == ["Cancelled", "Cancelled", "ZeroDivisionError"]
assert kinds_raised(None if is_last else block) == ["Cancelled", "Cancelled", "TypeError"]
assert kinds_raised(report="out.txt") == ["OutputError", "Cancelled", "Cancelled"]
assert kinds_raised(whittle.Mesh(block.points, block.faces) if is_last else block) == ["OptionError"] * 3
"""


def test_mpi_ranks_share_a_call(rock):
    rock.save("in.ply")
    run([*launcher(3), sys.executable, "-B", "-m", "mpi4py", "-c", RANKS], env=IN_PLACE)
    whittle.simplify("in.ply", "alone.ply", triangles=500)
    assert Path("ranks.ply").read_bytes() == Path("alone.ply").read_bytes()


@pytest.fixture
def program_in_path(monkeypatch):
    monkeypatch.setattr(whittle._view.sysconfig, "get_path", lambda _: str(BUILD))


@pytest.mark.skipif(not HAS_VIEWER, reason="the viewer is not built")
def test_view_serves_until_it_is_closed(rock, program_in_path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with whittle.view(rock) as viewer:
        assert b"<html" in opener.open(viewer.url).read()
    assert viewer._process.returncode is not None
    assert whittle.view(rock, export="site").url == "" and Path("site/index.html").exists()


def test_view_raises_the_programs_message(program_in_path):
    with pytest.raises(whittle.OptionError, match="^--port takes a whole number"):
        whittle.view("in.ply", port=-1)


RECIPES = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("recipe", RECIPES, ids=range(len(RECIPES)))
def test_the_manuals_recipes_run(recipe):
    """Debian 12 has neither PyVista nor trimesh; their recipes run where they are installed."""
    for module in re.findall(r"^import (pyvista|trimesh)", recipe, re.MULTILINE):
        pytest.importorskip(module)
    if "mpi4py" not in recipe:
        exec(recipe, {})
    elif HAS_MPI:
        run([*launcher(2), sys.executable, "-B", "-m", "mpi4py", "-c", recipe], env=IN_PLACE)
        assert whittle.info("surface.ply")["components"] == 1
