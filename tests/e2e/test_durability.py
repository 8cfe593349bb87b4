"""The system calls that keep an output whole on NFS and after a power failure. `./dev nfs` tries a real server."""

import os
import re
from pathlib import Path

import pytest
from harness import WHITTLE, launcher, run, whittle
from hosts import needs_hosts, on_two_hosts

TRACE = "strace -y -s 0 -e trace=fcntl,flock,pwrite64,fsync,rename,renameat,renameat2,unlinkat".split()
TEMPORARY = r"<[^>]*/(\.whittle-\w+)>"


def traced(command, on_own_host):
    """Gives each of two ranks' calls."""
    words = ["sh", "-c", f'exec "$@" -o trace${{PMIX_RANK:-$PMI_RANK}} "$0" {command}', WHITTLE, *TRACE]
    if on_own_host:
        on_two_hosts(1, words)
    else:
        run([*launcher(2), *words])
    return [Path(f"trace{rank}").read_text().splitlines() for rank in range(2)]


def places(calls, pattern):
    found = [place for place, call in enumerate(calls) if re.match(pattern, call)]
    assert found, pattern
    return found


@pytest.fixture(autouse=True)
def source(own_folder):
    whittle("generate", "body", "in.ply", "--triangles", "100k")


@needs_hosts
@pytest.mark.parametrize(
    "command",
    [
        *(f"convert in.ply out.{extension}" for extension in ("ply", "obj", "stl", "glb", "gltf", "h5")),
        "generate body out.ply -t 100k",
        "hierarchy in.ply out.h5",
    ],
)
def test_each_host_locks_writes_its_own_bytes_and_syncs(command):
    ranges = []
    for calls in traced(command, on_own_host=True):
        writes = re.findall(rf"^pwrite64\(\d+{TEMPORARY}, \S+, (\d+), (\d+)\)", "\n".join(calls), re.MULTILINE)
        assert writes
        for name in {name for name, _, _ in writes}:
            file = rf"\(\d+<[^>]*{name}>"
            written = places(calls, "pwrite64" + file)
            assert places(calls, rf"fcntl{file}, F_OFD_SETLK, .*l_len=1\}}\) = 0")[0] < written[0]
            assert written[-1] < places(calls, "fsync" + file)[-1]
        ranges += [(name, int(offset), int(size)) for name, size, offset in writes]
    ranges.sort()
    for (name, offset, size), (next_name, next_offset, _) in zip(ranges, ranges[1:]):
        assert name != next_name or offset + size <= next_offset


def test_the_output_is_on_the_disk_before_the_checkpoint_goes():
    calls, _ = traced("simplify in.ply out.ply -t 1k --checkpoint saved", on_own_host=False)
    folder = re.escape(os.getcwd())
    steps = [
        rf"flock\(\d+<{folder}/saved/whittle.lock>, LOCK_EX",
        rf"pwrite64\(\d+<{folder}/[#.]",
        rf"fsync\(\d+<{folder}/[#.]",
        r'rename.*"out.ply"',
        rf"fsync\(\d+<{folder}>",
        r'unlinkat.*"whittle.checkpoint"',
    ]
    order = [places(calls, step)[-1] for step in steps]
    assert order == sorted(order)
