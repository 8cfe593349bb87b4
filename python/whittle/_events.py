"""What a running command tells Python: progress, warnings, and at the end its report."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Generator
from typing import Any

from ._errors import MeshWarning
from ._library import PROGRESS, WARNING, CEvent

Progress = Callable[[str, float], object]
FIRST_BAR_SECONDS = 0.25  # a shorter call shows none


def is_watched() -> bool:
    """Whether standard error is a notebook's cell or a terminal."""
    return type(sys.stderr).__module__.startswith("ipykernel") or bool(sys.stderr and sys.stderr.isatty())


def warn(message: str) -> None:
    """The warning names the line that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, MeshWarning, level)


class Listener:
    def __init__(self, progress: Progress | None, shows_bar: bool) -> None:
        self.progress, self.shows_bar = progress, shows_bar
        self.bar_width = 0
        self.report: dict[str, Any] = {}
        self.failure: BaseException | None = None

    def draw(self, bar: str) -> None:
        if bar or self.bar_width:
            print("\r" + bar.ljust(self.bar_width), end="" if bar else "\r", file=sys.stderr, flush=True)
        self.bar_width = len(bar)

    def take(self, event: CEvent) -> None:
        if event.kind == WARNING:
            self.draw("")
            warn(os.fsdecode(event.text))
        elif event.kind != PROGRESS:
            self.report = json.loads(event.text)
        elif self.progress:
            self.progress(event.stage.decode(), event.fraction)
        elif self.shows_bar and event.seconds >= FIRST_BAR_SECONDS:
            self.draw(event.text.decode())

    def listen(self) -> Generator[bool, Any, None]:
        """Its `send` is the library's callback. A function would not do: Ctrl-C is raised as soon as Python runs
        again, which is before a function's `try`, and ctypes would swallow it. A generator resumes inside one."""
        try:
            while True:
                self.take((yield True).contents)
        except GeneratorExit:
            raise
        except BaseException as failure:
            self.failure = failure
        yield False
