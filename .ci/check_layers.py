"""Fails if a source file includes a header from a folder that it may not use."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may use those after it.
LAYERS = "app pipeline hierarchy merge partition io team qem measure cut mesh".split()
# The stages stand side by side, and the runtime stands alone.
FORBIDDEN = {("hierarchy", "merge"), ("merge", "partition"), ("cut", "mesh")}
WITHOUT_MPI = LAYERS[LAYERS.index("qem"):]
INCLUDE = re.compile(r'^#include ["<](?:\.\./)*(?:src/)?(\w+)(/|\.h)', re.MULTILINE)


def violations(root: Path) -> Iterator[str]:
    for place, layer in enumerate(LAYERS):
        for path in sorted([*root.glob(f"{layer}/**/*.[ch]*"), *root.glob(f"src/{layer}/**/*.[ch]*")]):
            for used, ending in INCLUDE.findall(path.read_text()):
                upward = ending == "/" and (used in LAYERS[:place] or (layer, used) in FORBIDDEN)
                if upward or (used == "mpi" and layer in WITHOUT_MPI):
                    yield f"{path.relative_to(root)}: {layer} may not use {used}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path.cwd())) or None)
