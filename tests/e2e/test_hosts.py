"""Many ranks, and ranks on two hosts, give the bytes that one process gives."""

import json
from pathlib import Path

import pytest

import meshes
from harness import WHITTLE, whittle
from hosts import needs_hosts, on_two_hosts


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Large enough for several regions of cells, and shuffled, so that every rank has data for every other."""
    path = tmp_path_factory.mktemp("inputs") / "in.ply"
    whittle("generate", "body", path, "-t", "1.5M", "-j", 1)
    meshes.write_ply(path, meshes.shuffled(meshes.read_ply(path)))
    return path


@needs_hosts
@pytest.mark.parametrize("command", ["simplify {} {}.ply -t 150k", "hierarchy {} {}.h5"])
def test_two_hosts_over_tcp(source, command):
    whittle(*command.format(source, "one").split(), "-j", 1)
    job = [*command.format(source, "two").split(), "--memory", "150M", "--scratch", "local", "--report", "report.json"]
    received = on_two_hosts(2, [WHITTLE, *job])

    (one,), (two,) = Path().glob("one.*"), Path().glob("two.*")
    assert two.read_bytes() == one.read_bytes()
    assert received > 5_000_000
    assert json.loads(Path("report.json").read_text())["ranks"] == 3
    assert not list(Path().glob(".whittle*"))


def test_many_ranks(source):
    """Above eight, clusters are placed by their graph."""
    whittle("simplify", source, "one.ply", "-t", "150k", "-j", 1)
    whittle("simplify", source, "threads.ply", "-t", "150k", "-j", 64, timeout=600)
    whittle("simplify", source, "processes.ply", "-t", "150k", ranks=13, timeout=600)
    assert Path("threads.ply").read_bytes() == Path("processes.ply").read_bytes() == Path("one.ply").read_bytes()
