"""`simplify --no-intersections` beside the usual run."""

import re
from collections.abc import Iterator

from measuring import Bench, comparison, short_count, table, triangles_in
from own_scans import scans_or_generated

TAKES_SCANS = True
MOST_TIME = 3  # the goal, in the usual run's time


def rows(bench: Bench) -> Iterator[list[object]]:
    for name, source in scans_or_generated(bench, 4e6, "body", "terrain", "scan").items():
        if not re.search(bench.rows, name):
            continue
        for ratio in (0.01, 0.1, 0.5):
            seconds, told = [], []
            for option in ((), ("--no-intersections",)):
                seconds.append(bench.whittle("simplify", source, "out.ply", "--ratio", ratio, *option, ranks=0).seconds)
                told.append(comparison(source, "out.ply"))
            job = f"{name}, {short_count(triangles_in(source))} to {ratio:.0%}"
            crossing = [told[0]["a"]["crossing_faces"], *(each["b"]["crossing_faces"] for each in told)]
            times = bench.goal(f"{job}, --no-intersections over the usual", seconds[1] / seconds[0], most=MOST_TIME)
            yield [job, *seconds, times, told[1]["mean"] / told[0]["mean"], *crossing]


def run(bench: Bench) -> None:
    header = ["Job", "Usual, s", "With the option, s", "Ratio", "Ratio of mean errors"]
    table("Without intersections, on all cores", [*header, "Crossing: input", "usual", "with the option"], rows(bench))
