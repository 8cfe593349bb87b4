"""Fails if a source file includes a header that its folder may not use, or if files include each other in a circle."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may use those after it.
LAYERS = (
    "app pipeline hierarchy compare bake simplify merge load partition io checkpoint store comm qem measure cut mesh"
).split()
# These use only the public headers.
STANDING_ALONE = ("app", "cut")
USING_MPI = ("src/comm/mpi.c", "app/mpi.c")
INCLUDE = re.compile(r'^#include (?:"([^"]+)"|<(mpi\.h)>)', re.MULTILINE)


def module_of(path: str) -> str:
    """A header and the sources of its name are one module."""
    return path.removeprefix("src/").split(".")[0]


def violations(root: Path) -> Iterator[str]:
    uses: dict[str, set[str]] = {}
    for place, layer in enumerate(LAYERS):
        allowed = [layer] if layer in STANDING_ALONE else LAYERS[place:]
        for path in sorted([*root.glob(f"{layer}/**/*.[ch]*"), *root.glob(f"src/{layer}/**/*.[ch]*")]):
            name = str(path.relative_to(root))
            for written, mpi in INCLUDE.findall(path.read_text()):
                header = written if "/" in written else f"{layer}/{written}"
                if name not in USING_MPI if mpi else header.split("/")[0] not in allowed:
                    yield f"{name} may not use {mpi or header}"
                if not mpi and module_of(header) != module_of(name):
                    uses.setdefault(module_of(name), set()).add(module_of(header))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield "these include each other in a circle: " + ", ".join(error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path.cwd())) or None)
