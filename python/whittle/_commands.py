"""A function for each command. A source is a Mesh, a path, or several paths that make one mesh.

`comm` is an mpi4py communicator, all of whose ranks make the call. `progress` is called with a stage's name and the
fraction that is done; an exception that it raises cancels the call.
"""

from collections.abc import Iterable
from typing import Any, Literal, overload

from ._events import Progress
from ._mesh import Mesh, mesh_of
from ._options import FilePath, options_of
from ._run import Communicator, Report, run

Files = FilePath | Iterable[FilePath]
Source = Mesh | Files
Shape = Literal["body", "terrain", "scan"]
Comm = Communicator | None
MOST_LEVELS = 32


def _mesh_or_report(
    command: str,
    source: Source,
    output: FilePath | None,
    comm: Comm,
    progress: Progress | None,
    options: dict[str, Any],
    source_vertices: bool = False,
) -> Mesh | Report:
    outputs = [] if output is None else [output]
    report, made = run(command, [source], outputs, comm, progress, options, 1 - len(outputs), source_vertices)
    return mesh_of(made[0], report) if made else report


@options_of("convert")
def load(source: Source, *, comm: Comm = None, progress: Progress | None = None, **options: Any) -> Mesh:
    """Reads a mesh. Polygons become triangles, open edges that coincide are welded, and unused points go."""
    report, (made,) = run("convert", [source], [], comm, progress, options, most_meshes=1)
    return mesh_of(made, report)


@overload
def simplify(
    source: Source,
    output: None = ...,
    *,
    source_vertices: bool = ...,
    comm: Comm = ...,
    progress: Progress | None = ...,
    **options: Any,
) -> Mesh:
    ...


@overload
def simplify(
    source: Source, output: FilePath, *, comm: Comm = ..., progress: Progress | None = ..., **options: Any
) -> Report:
    ...


@options_of("simplify")
def simplify(
    source: Source,
    output: FilePath | None = None,
    *,
    source_vertices: bool = False,
    comm: Comm = None,
    progress: Progress | None = None,
    **options: Any,
) -> Mesh | Report:
    """Reduces a mesh to fewer triangles. Returns the result, or writes it and returns the report.

    With `source_vertices`, the result has the index of the source's nearest point for each of its own.
    """
    return _mesh_or_report("simplify", source, output, comm, progress, options, source_vertices)


@options_of("simplify")
def simplify_chain(
    source: Source,
    *,
    source_vertices: bool = False,
    comm: Comm = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Mesh]:
    """Makes levels from fine to coarse, each from the last: give each limit as a list, such as ratio=[0.3, 0.1]."""
    report, levels = run("simplify", [source], [], comm, progress, options, MOST_LEVELS, source_vertices)
    return [mesh_of(made, {**report, **own}) for made, own in zip(levels, report.get("levels", [{}]))]


@options_of("convert")
def convert(
    source: Source, output: FilePath, *, comm: Comm = None, progress: Progress | None = None, **options: Any
) -> Report:
    """Writes a mesh in the format of the output's extension."""
    return run("convert", [source], [output], comm, progress, options)[0]


@options_of("info")
def info(source: Source, *, comm: Comm = None, progress: Progress | None = None, **options: Any) -> Report:
    """Gives a mesh's counts, bounds, attributes and validity. For a hierarchy, checks it and gives its levels."""
    return run("info", [source], [], comm, progress, options)[0]


@options_of("compare")
def compare(
    original: Source, result: Mesh | FilePath, *, comm: Comm = None, progress: Progress | None = None, **options: Any
) -> Report:
    """Measures the distance between two meshes, which the report calls a and b, and counts the faults of each."""
    return run("compare", [original, result], [], comm, progress, options)[0]


@options_of("hierarchy")
def hierarchy(
    source: Source, output: FilePath, *, comm: Comm = None, progress: Progress | None = None, **options: Any
) -> Report:
    """Builds a cluster hierarchy for renderers, in an .h5 file."""
    return run("hierarchy", [source], [output], comm, progress, options)[0]


@options_of("tiles")
def tiles(
    source: Source, folder: FilePath, *, comm: Comm = None, progress: Progress | None = None, **options: Any
) -> Report:
    """Writes a 3D Tiles tileset, in a folder."""
    return run("tiles", [source], [folder], comm, progress, options)[0]


@overload
def cut(
    hierarchy: FilePath, output: None = ..., *, comm: Comm = ..., progress: Progress | None = ..., **options: Any
) -> Mesh:
    ...


@overload
def cut(
    hierarchy: FilePath, output: FilePath, *, comm: Comm = ..., progress: Progress | None = ..., **options: Any
) -> Report:
    ...


@options_of("cut")
def cut(
    hierarchy: FilePath,
    output: FilePath | None = None,
    *,
    comm: Comm = None,
    progress: Progress | None = None,
    **options: Any,
) -> Mesh | Report:
    """Takes one level of detail from a hierarchy. Returns the mesh, or writes it and returns the report."""
    return _mesh_or_report("cut", hierarchy, output, comm, progress, options)


@overload
def generate(
    kind: Shape, output: None = ..., *, comm: Comm = ..., progress: Progress | None = ..., **options: Any
) -> Mesh:
    ...


@overload
def generate(
    kind: Shape, output: FilePath, *, comm: Comm = ..., progress: Progress | None = ..., **options: Any
) -> Report:
    ...


@options_of("generate")
def generate(
    kind: Shape, output: FilePath | None = None, *, comm: Comm = None, progress: Progress | None = None, **options: Any
) -> Mesh | Report:
    """Makes a scan-like mesh. Returns it, or writes it and returns the report."""
    return _mesh_or_report("generate", kind, output, comm, progress, options)
