"""The library's examples, as the build made them."""

import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import BUILD, launcher, run, whittle

EXAMPLES = BUILD / "examples"


def test_arrays_need_no_mpi():
    triangles, vertices = run([EXAMPLES / "simplify_arrays"], env={"PATH": ""}).stdout.split()[::2]
    assert 998 <= int(triangles) <= 1000 and 500 < int(vertices) < 650


def test_files_give_what_the_commands_give():
    meshes.write_ply("in.ply", meshes.torus(100))
    run([*launcher(2), EXAMPLES / "mpi_files", "in.ply", "small.ply", "lod.h5", 1000])
    whittle("simplify", "in.ply", "command.ply", "--ratio", 0.1)
    whittle("hierarchy", "in.ply", "command.h5")
    assert Path("small.ply").read_bytes() == Path("command.ply").read_bytes()
    assert Path("lod.h5").read_bytes() == Path("command.h5").read_bytes()


def test_cancelling_leaves_no_output():
    meshes.write_ply("in.ply", meshes.torus(100))
    done = run([*launcher(2), EXAMPLES / "mpi_files", "in.ply", "small.ply", "lod.h5", 0], status=1)
    assert done.stderr == "cancelled\n"
    assert list(Path().iterdir()) == [Path("in.ply")]


def test_ranks_blocks_become_one_surface():
    run([*launcher(3), EXAMPLES / "mpi_in_situ", "small.ply", "lod.h5"])
    small = meshes.read_ply("small.ply")
    meshes.assert_valid(small, euler=1, closed=False)
    assert 3998 <= len(small.faces) <= 4000
    assert small.normals[:, 2].sum() / 2 == pytest.approx(300 * 150, rel=1e-3)
    assert small.vertex_fields["speed"] == pytest.approx(np.cos(np.hypot(*small.points.T[:2]) / 15), abs=0.1)
    assert json.loads(whittle("info", "lod.h5", "--json").stdout)["stored_triangles"] > 90_000
