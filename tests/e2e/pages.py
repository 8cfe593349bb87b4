"""The code that a page of the manual shows. The tests run it small, and a benchmark runs it for the pictures."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

COMMAND_LINE = re.compile(r"^ *(?:\$ )?(?:mpirun -n (\d+) )?(?:build/)?whittle ([a-z].*)$", re.MULTILINE)


def blocks(page: Path, language: str) -> str:
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


def commands(text: str) -> Iterator[tuple[int, list[str]]]:
    """The ranks, or 0 without a launcher, and the words after `whittle`."""
    for ranks, line in COMMAND_LINE.findall(text.replace("\\\n", " ")):
        yield int(ranks or 0), shlex.split(line, comments=True)
