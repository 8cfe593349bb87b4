"""`compare` and `info`, beside the `simplify` that made the result."""

import math
import subprocess
from collections.abc import Iterator

from measuring import Bench, generated, program, short_count, table

JOBS = [("body", 4e6, 0.01), ("terrain", 4e6, 0.1), ("scan", 4e6, 0.01), ("body", 7e4, 0.02)]
MOST_TIME = 3  # the goal for the large jobs, in `simplify`'s time


def rows(bench: Bench) -> Iterator[list[object]]:
    for kind, triangles, ratio in JOBS:
        count = bench.size(triangles)
        source, ranks = generated(kind, count), 2 if triangles > 1e6 else 0
        simplify = bench.whittle("simplify", source, "out.ply", "--ratio", ratio, ranks=ranks).seconds
        compare = bench.whittle("compare", source, "out.ply", ranks=ranks).seconds
        image = bench.whittle("compare", source, "out.ply", "--image", "out.png", ranks=ranks).seconds
        info = bench.whittle("info", source, ranks=ranks).seconds
        job = f"{kind}, {short_count(count)} to {ratio:.0%}"
        times = bench.goal(f"{job}, compare over simplify", compare / simplify, most=MOST_TIME if ranks else math.inf)
        yield [job, simplify, compare, times, image, info]


def kernel_rows(bench: Bench) -> Iterator[list[object]]:
    for kind in ("body", "terrain"):
        for cluster, ratio in ((4096, 0.5), (16384, 0.16)):
            words = [program("distances"), generated(kind, bench.size(4e6)), cluster, ratio]
            figures = subprocess.check_output([str(word) for word in words], text=True).split()
            yield [f"{kind}, clusters of {cluster} to {ratio:.0%}", *map(float, figures)]


def run(bench: Bench) -> None:
    header = ["Job", "simplify", "compare", "Ratio", "compare --image", "info"]
    table("Comparing, in seconds (two ranks for the large jobs)", header, rows(bench))
    header = ["Job", "Indexing a face", "Finding the nearest face", "Bounding, for each face before"]
    table("Distances within a cluster, in nanoseconds", header, kernel_rows(bench))
