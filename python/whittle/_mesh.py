"""A mesh in memory."""

import os
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from ._arrays import Array, borrowed, colors_of, floats, indices, integers, reals
from ._events import Progress
from ._library import SCALARS, CArray, CMesh
from ._options import FilePath, options_of, word_of
from ._run import Communicator, Made, Report, run

Named = Mapping[str, ArrayLike]


class Mesh:
    """A triangle mesh, or one MPI rank's block of it. It shares the arrays that it is given, where their type and
    layout allow, and whittle never changes them.

    points: (n, 3). faces: (m, 3) indices of points, counter-clockwise.
    colors: (n, 3 or 4) sRGB, as floats to 1 or integers to 255. normals: (n, 3). texcoords: (n, 2).
    fields: by name, (n,) or (n, k) values to interpolate. face_fields: (m,) or (m, k), averaged by area.
    labels, face_labels: the same shapes, with integers that are never blended.

    A result also has its call's `report`, and `source_vertices` if they were asked for.
    """

    points: Array
    faces: Array
    colors: Array | None
    normals: Array | None
    texcoords: Array | None
    fields: dict[str, Array]
    labels: dict[str, Array]
    face_fields: dict[str, Array]
    face_labels: dict[str, Array]
    source_vertices: Array | None = None
    report: Report

    def __init__(
        self,
        points: ArrayLike,
        faces: ArrayLike,
        *,
        colors: ArrayLike | None = None,
        normals: ArrayLike | None = None,
        texcoords: ArrayLike | None = None,
        fields: Named | None = None,
        labels: Named | None = None,
        face_fields: Named | None = None,
        face_labels: Named | None = None,
    ) -> None:
        self.points, self.faces = reals("points", points, None, 3), indices(faces)
        n, m = len(self.points), len(self.faces)
        self.colors = colors_of(colors, n)
        self.normals, self.texcoords = floats("normals", normals, n, 3), floats("texcoords", texcoords, n, 2)
        self.fields = {name: reals(name, values, n) for name, values in (fields or {}).items()}
        self.labels = {name: integers(name, values, n) for name, values in (labels or {}).items()}
        self.face_fields = {name: reals(name, values, m) for name, values in (face_fields or {}).items()}
        self.face_labels = {name: integers(name, values, m) for name, values in (face_labels or {}).items()}
        self.report = {}

    def __repr__(self) -> str:
        names = [name for name in ("colors", "normals", "texcoords") if getattr(self, name) is not None]
        names += map(repr, [*self.fields, *self.labels, *self.face_fields, *self.face_labels])
        return f"<whittle.Mesh: {', '.join([f'{len(self.points):,} points', f'{len(self.faces):,} faces', *names])}>"

    @options_of("convert")
    def save(
        self, output: FilePath, *, comm: Communicator | None = None, progress: Progress | None = None, **options: Any
    ) -> Report:
        """Writes the mesh in the format of the output's extension."""
        return run("convert", [self], [output], comm, progress, options)[0]

    def _as_struct(self) -> CMesh:
        """The members may have been replaced, so they are checked again. The struct keeps its arrays alive."""
        members = "points faces colors normals texcoords fields labels face_fields face_labels".split()
        own = Mesh(**{name: getattr(self, name) for name in members})
        struct = CMesh(len(own.points), len(own.faces), has_alpha=own.colors is not None and own.colors.shape[1] == 4)
        plain = {
            "positions" if own.points.itemsize == 4 else "precise_positions": own.points,
            "indices" if own.faces.itemsize == 4 else "long_indices": own.faces,
            **{name: getattr(own, name) for name in ("colors", "normals", "texcoords")},
        }
        for member, array in plain.items():
            setattr(struct, member, None if array is None else array.ctypes.data)
        named = [
            CArray(word_of(name), array.ctypes.data, SCALARS.index(array.dtype.name), (*array.shape, 1)[1], per_face)
            for per_face, groups in enumerate([(own.fields, own.labels), (own.face_fields, own.face_labels)])
            for group in groups
            for name, array in group.items()
        ]
        struct.arrays, struct.array_count, struct.owner = (CArray * len(named))(*named), len(named), own
        return struct


def mesh_of(made: Made, report: Report) -> Mesh:
    struct = made.mesh
    n, m = struct.vertex_count, struct.triangle_count
    precise = struct.precise_positions
    widths = {"colors": 3 + struct.has_alpha, "normals": 3, "texcoords": 2}
    mesh = Mesh(
        borrowed(made, precise or struct.positions, "float64" if precise else "float32", n, 3),
        borrowed(made, struct.indices, "uint32", m, 3),
    )
    for name, width in widths.items():
        if getattr(struct, name):
            setattr(mesh, name, borrowed(made, getattr(struct, name), "float32", n, width))
    for array in struct.arrays[: struct.array_count]:
        shape = (m if array.per_face else n, array.components)[: 1 + (array.components > 1)]
        values = borrowed(made, array.values, SCALARS[array.type], *shape)
        groups = (mesh.face_fields, mesh.face_labels) if array.per_face else (mesh.fields, mesh.labels)
        groups[values.dtype.kind != "f"][os.fsdecode(array.name)] = values
    if struct.source_vertices:
        mesh.source_vertices = borrowed(made, struct.source_vertices, "int64", n)
    mesh.report = report
    return mesh
