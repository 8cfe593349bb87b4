"""Running a command under mpirun on two hosts, which talk over TCP."""

import os
import shlex
from pathlib import Path

import pytest
from harness import HAS_MPI, IS_MPICH, IS_OPEN_MPI_5, MPIRUN, run

needs_hosts = pytest.mark.skipif(
    os.geteuid() != 0 or not HAS_MPI or IS_MPICH or IS_OPEN_MPI_5, reason="two hosts need root and Open MPI 4"
)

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


def on_two_hosts(first_ranks, words):
    """The second host has one rank. Gives the number of bytes that it received."""
    local, enter = Path("local").resolve(), Path("enter").resolve()
    local.mkdir()
    enter.write_text(ENTER.replace("$LOCAL", str(local)))
    enter.chmod(0o755)
    network = "--mca btl self,vader,tcp --mca btl_tcp_if_include 10.77.0.0/24 --mca oob_tcp_if_include 10.77.0.0/24"
    launch = [*MPIRUN, "--mca", "plm_rsh_agent", enter, *network.split(), "-H", f"10.77.0.1:{first_ranks},10.77.0.2:1"]
    line = shlex.join(map(str, [*launch, "-n", first_ranks + 1, *words]))
    return int(run(["unshare", "--mount", "--net", "sh", "-ec", TWO_HOSTS, "sh", line]).stdout)
