"""One timed call from Python, on files. It takes and prints what features.c does."""

import argparse
import time

import whittle


def main() -> None:
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    parser.add_argument("words", nargs=3)
    parser.add_argument("--ratio", type=float)
    parser.add_argument("--no-intersections", action="store_true")
    options = vars(parser.parse_args())
    command, source, output = options.pop("words")
    wall, processor = time.perf_counter(), time.process_time()
    getattr(whittle, command)(source, output, **options)
    print(time.perf_counter() - wall, time.process_time() - processor)


if __name__ == "__main__":
    main()
