"""Simplifies huge triangle meshes, from arrays or files, on all cores or across MPI ranks.

    mesh = whittle.Mesh(points, faces, fields={"heat": heat})    # or whittle.load("scan.ply")
    whittle.simplify(mesh, triangles=2000).save("small.vtp")

Each function is the command of its name, with the command's options as keywords.
"""

from ._commands import compare, convert, cut, generate, hierarchy, info, load, simplify, simplify_chain, tiles
from ._errors import Cancelled, Error, InputError, MeshWarning, OptionError, OutOfMemory, OutputError
from ._library import VERSION
from ._mesh import Mesh
from ._run import Report
from ._view import Viewer, view

__version__ = VERSION
__all__ = [
    "Cancelled",
    "Error",
    "InputError",
    "Mesh",
    "MeshWarning",
    "OptionError",
    "OutOfMemory",
    "OutputError",
    "Report",
    "Viewer",
    "compare",
    "convert",
    "cut",
    "generate",
    "hierarchy",
    "info",
    "load",
    "simplify",
    "simplify_chain",
    "tiles",
    "view",
]
