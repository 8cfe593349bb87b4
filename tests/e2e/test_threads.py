"""Every command gives the same bytes on any number of threads. `./dev races` runs this under ThreadSanitizer."""

import json
import shlex
from pathlib import Path

import pytest
from harness import whittle


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    whittle("generate", "terrain", folder / "large.ply", "-t", "140k")
    whittle("generate", "scan", folder / "scan.glb", "-t", "20k", "--texels", "200k")
    for name in ("scan.obj", "scan.stl", "scan.h5"):
        whittle("convert", folder / "scan.glb", folder / name)
    whittle("hierarchy", folder / "scan.glb", folder / "levels.h5")
    return folder


def results(command, inputs, threads):
    folder = Path(f"on {threads}")
    folder.mkdir()
    words = [word.replace("IN", str(inputs)) for word in shlex.split(command)]
    whittle(*words, "--jobs", threads, "--report", "../report.json", cwd=folder)
    assert json.loads(Path("report.json").read_text())["ranks"] == threads
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        "simplify IN/large.ply out.ply -t 1k --checkpoint saved",
        "simplify IN/scan.obj out_{}.glb -r 30%,10% --join 0.01%",
        "hierarchy IN/scan.glb out.h5",
        "cut IN/levels.h5 out.gltf -t 5k",
        "compare IN/scan.glb IN/scan.stl --heatmap out.ply",
        "convert IN/scan.h5 out.obj",
        "convert IN/scan.stl IN/scan.obj IN/scan.glb out.h5",
        "generate scan out.ply -t 20k --texels 200k",
    ],
)
def test_threads_change_no_byte(command, inputs):
    alone = results(command, inputs, 1)
    assert alone and results(command, inputs, 3) == alone
