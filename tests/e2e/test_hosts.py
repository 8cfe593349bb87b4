"""Many ranks, and ranks on two hosts, give the bytes that one process gives."""

import json
import os
import shlex
from pathlib import Path

import pytest

import meshes
from harness import MPIRUN, WHITTLE, run, whittle

# Each host is a network namespace with its own name, and the folder `local` is a different disk on each. All of
# it is inside private namespaces, so nothing is left over and nothing else is reachable.
TWO_HOSTS = """
mount -t tmpfs none /run
ip netns add host1
ip netns add host2
ip link add link1 netns host1 type veth peer name link2 netns host2
for i in 1 2; do
    ip -n host$i addr add 10.77.0.$i/24 dev link$i
    ip -n host$i link set link$i up
    ip -n host$i link set lo up
done
./enter 10.77.0.1 "$1"
ip netns exec host2 cat /sys/class/net/link2/statistics/rx_bytes
"""
ENTER = """#!/bin/sh
host=host${1##*.}
shift
exec ip netns exec "$host" unshare --uts --mount sh -c "hostname $host; mount -t tmpfs none $LOCAL; $*"
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Large enough for several regions of cells, and shuffled, so that every rank has data for every other."""
    path = tmp_path_factory.mktemp("inputs") / "in.ply"
    whittle("generate", "body", path, "-t", "1.5M", "-j", 1)
    meshes.write_ply(path, meshes.shuffled(meshes.read_ply(path)))
    return path


@pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")
@pytest.mark.parametrize("command", ["simplify {} {}.ply -t 150k", "hierarchy {} {}.h5"])
def test_two_hosts_over_tcp(source, command):
    whittle(*command.format(source, "one").split(), "-j", 1)
    local, enter = Path("local").resolve(), Path("enter").resolve()
    local.mkdir()
    enter.write_text(ENTER.replace("$LOCAL", str(local)))
    enter.chmod(0o755)
    network = "--mca btl self,vader,tcp --mca btl_tcp_if_include 10.77.0.0/24 --mca oob_tcp_if_include 10.77.0.0/24"
    launch = [*MPIRUN, "--mca", "plm_rsh_agent", enter, *network.split(), "-H", "10.77.0.1:2,10.77.0.2:1", "-n", 3]
    job = [*command.format(source, "two").split(), "--memory", "150M", "--scratch", local, "--report", "report.json"]
    line = shlex.join(map(str, [*launch, WHITTLE, *job]))
    received = run(["unshare", "--mount", "--net", "sh", "-ec", TWO_HOSTS, "sh", line]).stdout

    (one,), (two,) = Path().glob("one.*"), Path().glob("two.*")
    assert two.read_bytes() == one.read_bytes()
    assert int(received) > 5_000_000
    assert json.loads(Path("report.json").read_text())["ranks"] == 3
    assert not list(Path().glob(".whittle*"))


def test_64_ranks(source):
    whittle("simplify", source, "one.ply", "-t", "150k", "-j", 1)
    whittle("simplify", source, "many.ply", "-t", "150k", ranks=64, timeout=600)
    assert Path("many.ply").read_bytes() == Path("one.ply").read_bytes()
