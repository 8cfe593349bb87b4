"""`whittle view` serves until it is stopped, so it runs as a program of its own."""

import atexit
import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from ._errors import Error, OptionError
from ._events import warn
from ._mesh import Mesh
from ._options import FilePath, option_words, options_of, word_of


class Viewer:
    """A server at `url`, until it is closed or Python ends. After an export there is none, and `url` is empty."""

    url: str

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.url, self._process = "", process
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._process:
            self._process.terminate()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<whittle.Viewer {self.url}>"


def _start(words: list[bytes], log: Path) -> Viewer:
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    program = shutil.which("whittle", path=os.pathsep.join(folders)) or "whittle"
    with log.open("wb") as errors:
        alone = {**os.environ, "WHITTLE_ALONE": "1"}
        process = subprocess.Popen([program, "view", "-q", *words], stdout=subprocess.PIPE, stderr=errors, env=alone)
    viewer = Viewer(process)
    try:
        viewer.url = process.stdout.readline().decode().strip() if process.stdout else ""
        lines = [line.partition(": ")[2] for line in os.fsdecode(log.read_bytes()).splitlines()]
        for line in lines:
            if line.startswith("warning: "):
                warn(line.removeprefix("warning: "))
        if not viewer.url and process.wait():
            message = next((line for line in lines if not line.startswith("warning: ")), "the viewer has stopped")
            raise (OptionError if process.returncode == 2 else Error)(message)
    except BaseException:
        viewer.close()
        raise
    return viewer


@options_of("view")
def view(*sources: Mesh | FilePath, **options: Any) -> Viewer:
    """Serves up to four meshes or hierarchies to a browser, side by side, and returns once they are ready."""
    words = [*option_words("view", options), b"--"]
    if options.get("dry_run"):
        raise OptionError("a dry run serves nothing; plan the work with hierarchy(..., dry_run=True)")
    with tempfile.TemporaryDirectory(dir=options.get("scratch")) as folder:  # the server has read them by the end
        for number, source in enumerate(sources, 1):
            path = Path(folder, f"mesh-{number}.ply")
            if isinstance(source, Mesh):
                source.save(path, quiet=True)
            words.append(word_of(path if isinstance(source, Mesh) else os.fspath(source)))
        return _start(words, Path(folder, "log"))
