"""A glTF scene of 10,000 distinct meshes, beside gltfpack at the count that it reaches."""

import re
from collections.abc import Iterator
from pathlib import Path

from measuring import Bench, comparison, short_count, table
from rocks import rocks

MESHES = 10_000


def rows(bench: Bench, source: Path) -> Iterator[list[object]]:
    def compared(result: str) -> list[float]:
        told = comparison(source, result)
        return [told["b"]["triangles"], told["mean"], told["max"]]

    for ratio in (0.3, 0.1):
        if not re.search(bench.rows, str(ratio)):
            continue
        # -kn keeps the nodes, and -noq the floats; -sa goes nearer to the ratio.
        for options in (["-kn", "-noq"], ["-kn", "-noq", "-sa"]):
            peer = bench.measure("gltfpack", "-i", source, "-o", "peer.glb", "-si", ratio, *options)
            count, peer_mean, peer_max = compared("peer.glb")
            ours = bench.whittle("simplify", source, "out.glb", "--triangles", count, ranks=0)
            _, mean, largest = compared("out.glb")
            yield [f"`-si {ratio} {' '.join(options)}`", short_count(count), peer.seconds, ours.seconds,
                   peer.seconds / ours.seconds, peer.cpu_seconds / ours.cpu_seconds, mean / peer_mean,
                   largest / peer_max]


def run(bench: Bench) -> None:
    count = max(100, int(MESHES * bench.scale))
    table(
        f"{count:,} distinct meshes; the errors are whittle's over gltfpack's",
        ["gltfpack", "Triangles", "Its seconds", "whittle's", "Speed", "In CPU time", "Mean error", "Largest"],
        rows(bench, rocks(count)),
    )
