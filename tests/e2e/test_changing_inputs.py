"""An input that changes while it is read is named as such, and leaves no output."""

import os
from pathlib import Path

import pytest
from harness import WHITTLE, launcher, run, whittle, with_mishap

TEXTURED = "mtllib in.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl page\nf 1/1 2/1 3/1\n"


def change(mishap, path, *words, ranks=0, status=1):
    os.utime(path, (0, 0))  # the change could else fall in the clock tick in which the file was made
    return run([*launcher(ranks), *with_mishap(mishap, path), WHITTLE, *words], status=status).stderr


def assert_noticed(mishap, path, *words, ranks=0):
    told = change(mishap, path, *words, ranks=ranks)
    assert f"{path}: the file changed while it was read" in told
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize("mishap, ranks", [("rewrite", 0), ("truncate", 2)])
@pytest.mark.parametrize(
    "source, changed",
    [(f"in.{kind}",) * 2 for kind in ("ply", "obj", "stl", "glb", "h5")]
    + [("in.gltf", "in.bin"), ("in.xdmf", "in.h5")],
)
def test_a_mesh_or_its_data(source, changed, mishap, ranks):
    whittle("generate", "body", source, "--triangles", "50k")
    assert_noticed(mishap, changed, "simplify", source, "out.ply", "--ratio", "10%", ranks=ranks)


@pytest.mark.parametrize(
    "mishap, changed, command, output",
    [
        ("rewrite", "in.mtl", "convert", "out.glb"),
        ("late", "in.png", "convert", "out.glb"),
        ("late", "in.png", "hierarchy", "out.h5"),
    ],
)
def test_a_material_or_a_texture(mishap, changed, command, output):
    Path("in.obj").write_text(TEXTURED)
    Path("in.mtl").write_text("newmtl page\nmap_Kd in.png\n")
    Path("in.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    assert_noticed(mishap, changed, command, "in.obj", output)


@pytest.mark.parametrize("mishap", ["late", "truncate"])
def test_a_hierarchy(mishap):
    whittle("generate", "body", "in.ply", "--triangles", "50k")
    whittle("hierarchy", "in.ply", "lod.h5")
    assert_noticed(mishap, "lod.h5", "cut", "lod.h5", "out.ply", "--triangles", "50k")


def test_a_change_after_reading_does_no_harm():
    whittle("generate", "body", "in.ply", "--triangles", "1k")
    change("late", "in.ply", "convert", "in.ply", "out.ply", status=0)
    assert os.stat("in.ply").st_mtime > 0 and Path("out.ply").exists()
