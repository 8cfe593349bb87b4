"""An AArch64 build beside this machine's: `./dev arm` runs these, with its folder as WHITTLE_ARM."""

import os
import re
from collections import Counter
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, run, whittle

ARM = Path(os.environ["WHITTLE_ARM"])

# A word that starts with < is an input.
JOBS = [
    "generate body out.ply --triangles 20k",
    "generate terrain out.ply --triangles 20k",
    "generate scan out.glb --triangles 10k --texels 100k",
    "simplify <body.ply out.ply --ratio 2%",
    "simplify <body.ply out.ply --ratio 90%",
    "simplify <terrain.ply out.obj --ratio 0.5%",
    "simplify <terrain.ply out.ply --error 0.1%",
    "simplify <terrain.ply out.ply --ratio 20% --min-angle 20",
    "simplify <painted.ply out.ply --ratio 5%",
    "simplify <small.ply out.ply --error 1% --field-error heat=0.05",
    "simplify <slivers.ply out.ply --error 0.01%",
    "simplify <degenerate.ply out.ply --ratio 10%",
    "simplify <scan.glb out.glb --ratio 10% --textures keep --flatten --no-intersections",
    "simplify <scan.glb out.glb --ratio 10% --textures bake --normal-map",
    "convert <scan.glb out.glb --compress meshopt",
    "hierarchy <terrain.ply out.h5",
    "hierarchy <painted.ply out.h5",
    "hierarchy <slivers.ply out.h5",
    "hierarchy <scan.glb out.h5 --textures bake",
    "tiles <scan.glb out --origin 48,11,500",
    "compare <painted.ply <small.ply --json --heatmap out.ply --image out.png",
]


def painted(side):
    mesh = meshes.hills(side)
    waves = np.sin(8 * mesh.points.T)
    mesh.vertex_fields = dict(zip(("red", "green", "blue"), (127 + 127 * waves).astype("u1")), heat=waves[0])
    mesh.face_fields = {"texcoord": mesh.points[mesh.faces, :2].reshape(-1, 6)}
    return mesh


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    whittle("generate", "body", folder / "body.ply", "--triangles", "160k")  # enough for METIS and several rounds
    whittle("generate", "terrain", folder / "terrain.ply", "--triangles", "20k")
    whittle("generate", "scan", folder / "scan.glb", "--triangles", "10k", "--texels", "100k")
    meshes.write_ply(folder / "painted.ply", painted(70))
    meshes.write_ply(folder / "small.ply", painted(16))
    meshes.write_ply(folder / "slivers.ply", meshes.turned(meshes.cylinder(2000)))

    # Faces without area make NaNs, whose sign and conversion to integers differ between the processors.
    degenerate = meshes.torus(60)
    degenerate.points = np.round(degenerate.points * 8) / 8
    meshes.write_ply(folder / "degenerate.ply", degenerate)
    return folder


def results_of(program, words, folder):
    folder.mkdir()
    printed = run([*program, *words], cwd=folder, timeout=900).stdout
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {"stdout": printed.encode()} | {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("job", JOBS)
def test_the_bytes_are_equal(job, inputs, tmp_path):
    words = [inputs / word[1:] if word[0] == "<" else word for word in job.split()]
    here = results_of([WHITTLE], words, tmp_path / "here")
    arm = results_of(["qemu-aarch64", ARM / "whittle"], words, tmp_path / "arm")
    assert len(here) > 1 and [name for name in here | arm if here.get(name) != arm.get(name)] == []


# The files in which simplifying, measuring and baking spend their time.
HOT = "costs quadrics collapse folds solve guard nearest_build nearest_search subtriangles screen filter walk".split()
ARITHMETIC, COMPARISONS = "f(?:add|sub|mul|div|sqrt|mla|mls|n?madd|n?msub)", r"fcm\w+"


def disassembly(path):
    return run(["aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", path]).stdout


def count(name, instructions):
    """How many of a file's instructions work on vector registers, and how many on scalar ones."""
    (path,) = ARM.rglob(f"{name}.simd.c.o")
    registers = Counter(re.findall(rf"\t{instructions}\t([vsd])\d", disassembly(path)))
    return registers["v"], registers["s"] + registers["d"]


# The files have some scalar code of their own. One operation that fell apart would add eight for each use.
@pytest.mark.parametrize("name", HOT)
def test_the_arithmetic_is_neon(name):
    vector, scalar = count(name, ARITHMETIC)
    assert vector > 10 * scalar


@pytest.mark.xfail(ARM.name == "gcc", reason="GCC 12 compares eight lanes one by one")
def test_the_comparisons_are_neon():
    vector, scalar = np.sum([count(name, COMPARISONS) for name in HOT], axis=0)
    assert vector > 3 * scalar


def test_metis_rounds_as_it_does_here():
    """Fused multiply-adds in its tests of balance could give other clusters, too seldom for the jobs above to see."""
    text = disassembly(Path(os.environ["QEMU_LD_PREFIX"]) / "usr/lib/aarch64-linux-gnu/libmetis.so")
    assert "\tfmul\t" in text and not re.search(r"\tfn?m(add|sub|la|ls)\t", text)
