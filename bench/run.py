"""Runs benchmark topics and prints their tables as Markdown.

A topic is a file in bench/topics/ with a one-line docstring and `run(bench: Bench) -> None`. One that can
measure the user's own scans sets `TAKES_SCANS`.
"""

import argparse
import ast
import importlib
import os
import re
import sys
import tempfile
from pathlib import Path

from measuring import BUILD, DATA, ROOT, Bench
from own_scans import own_scans


def topics() -> dict[str, str]:
    files = sorted((ROOT / "bench/topics").glob("*.py"))
    return {file.stem: (ast.get_docstring(ast.parse(file.read_text())) or "").split("\n")[0] for file in files}


def takes_scans(topic: str) -> bool:
    return "\nTAKES_SCANS = True" in (ROOT / f"bench/topics/{topic}.py").read_text()


def parse_arguments() -> argparse.Namespace:
    known = topics()
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Inputs are kept in build/bench-data, or in $WHITTLE_BENCH_DATA.",
        epilog="topics:\n" + "\n".join(f"  {name:17}{summary}" for name, summary in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("topics", nargs="*", metavar="TOPIC", default=["simplify"], help="default: simplify")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every input's size")
    parser.add_argument("--repeats", type=int, default=3, help="take the median of this many runs (default: 3)")
    parser.add_argument("--rows", default="", metavar="REGEX", help="only the rows whose names match")
    parser.add_argument("--pictures", type=Path, default=BUILD, metavar="DIR", help="for plots (default: build)")
    with_scans = ", ".join(filter(takes_scans, known))
    parser.add_argument(
        "--scans",
        type=lambda text: Path(text).resolve(),
        metavar="DIR",
        help=f"measure each mesh file and each inner folder of DIR, and no generated mesh; for {with_scans}",
    )
    arguments = parser.parse_args()
    for name in set(arguments.topics) - set(known):
        parser.error(f"no topic '{name}'; there are {', '.join(known)}")
    if arguments.scans and not arguments.scans.is_dir():
        parser.error(f"{arguments.scans} is not a folder")
    if arguments.scans and not all(map(takes_scans, arguments.topics)):
        parser.error(f"--scans is only for {with_scans}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    bench = Bench(arguments.scale, arguments.repeats, arguments.rows, arguments.pictures.resolve(), arguments.scans)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores")
    sys.path.append(str(ROOT / "tests/e2e"))  # for its `meshes`
    DATA.mkdir(parents=True, exist_ok=True)
    for name in arguments.topics:
        with tempfile.TemporaryDirectory(dir=DATA) as folder:
            os.chdir(folder)
            if bench.scans:
                own_scans(bench.scans)  # names those that it leaves out before a table begins
            importlib.import_module(f"topics.{name}").run(bench)
            os.chdir(ROOT)
    for miss in bench.missed_goals:
        print(f"Missed: {miss}", file=sys.stderr)


if __name__ == "__main__":
    main()
