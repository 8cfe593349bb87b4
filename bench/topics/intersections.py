"""`simplify --no-intersections` beside the usual run."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from measuring import WHITTLE, Bench, generated, measure_once, short_count, table, triangles_in


def inputs(bench: Bench) -> Iterator[tuple[str, Path]]:
    """WHITTLE_BENCH_MESHES may list further PLY files, as PATH lists folders."""
    for kind in ("body", "terrain", "scan"):
        if re.search(bench.rows, kind):
            yield kind, generated(kind, bench.size(4e6))
    for path in map(Path, filter(None, os.environ.get("WHITTLE_BENCH_MESHES", "").split(os.pathsep))):
        if re.search(bench.rows, path.stem):
            yield path.stem, path


def rows(bench: Bench) -> Iterator[list[object]]:
    for name, source in inputs(bench):
        for ratio in (0.01, 0.1, 0.5):
            seconds, told = [], []
            for option in ((), ("--no-intersections",)):
                seconds.append(bench.whittle("simplify", source, "out.ply", "--ratio", ratio, *option, ranks=0).seconds)
                told.append(json.loads(measure_once((WHITTLE, "compare", source, "out.ply", "--json"), 0).stdout))
            job = f"{name}, {short_count(triangles_in(source))} to {ratio:.0%}"
            crossing = [told[0]["a"]["crossing_faces"], *(each["b"]["crossing_faces"] for each in told)]
            yield [job, *seconds, seconds[1] / seconds[0], told[1]["mean"] / told[0]["mean"], *crossing]


def run(bench: Bench) -> None:
    header = ["Job", "Usual, s", "With the option, s", "Ratio (at most 3)", "Ratio of mean errors"]
    table("Without intersections, on all cores", [*header, "Crossing: input", "usual", "with the option"], rows(bench))
