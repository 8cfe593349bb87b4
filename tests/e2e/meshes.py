"""Small meshes in numpy: making, saving, loading and checking them without the program's help."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

PLY_TYPES = {
    "char": "i1", "uchar": "u1", "short": "<i2", "ushort": "<u2",
    "int": "<i4", "uint": "<u4", "float": "<f4", "double": "<f8",
}  # fmt: skip
PLY_NAMES = {np.dtype(code): name for name, code in PLY_TYPES.items()}
DAMAGE = ("nonmanifold_edges", "misoriented_edges", "zero_area_faces", "duplicate_faces")


@dataclass
class Mesh:
    points: np.ndarray  # (vertices, 3); float32 is saved as float and float64 as double
    faces: np.ndarray  # (faces, 3)
    vertex_fields: dict = field(default_factory=dict)  # such as "red": a uint8 for each vertex
    face_fields: dict = field(default_factory=dict)  # such as "texcoord": (faces, 6) float32
    comments: list = field(default_factory=list)

    @property
    def corners(self):
        return self.points.astype(float)[self.faces]

    @property
    def normals(self):
        """Each is twice as long as its face's area."""
        a, b, c = self.corners.transpose(1, 0, 2)
        return np.cross(b - a, c - a)

    @property
    def area(self):
        return np.linalg.norm(self.normals, axis=1).sum() / 2

    @property
    def volume(self):
        return ((self.corners[:, 0] - self.points[0]) * self.normals).sum() / 6

    @property
    def diagonal(self):
        return float(np.linalg.norm(np.ptp(self.points.astype(float), axis=0)))


def quad_faces(index):
    """Two triangles for each square of a two-dimensional array of vertex numbers."""
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def grid(side, height=lambda x, y: 0 * x) -> Mesh:
    """The unit square as 2 * side**2 triangles that face up."""
    x, y = np.meshgrid(*[np.linspace(0, 1, side + 1)] * 2)
    points = np.stack([x, y, height(x, y)], axis=-1).reshape(-1, 3)
    return Mesh(points.astype("f4"), quad_faces(np.arange(x.size).reshape(x.shape)))


def hills(side) -> Mesh:
    return grid(side, lambda x, y: 0.1 * np.sin(7 * x) * np.cos(5 * y) + 0.02 * np.sin(31 * x * y))


def torus(side) -> Mesh:
    """A closed ring of 2 * side**2 triangles, with radii 1 and 0.4."""
    u, v = np.meshgrid(*[np.linspace(0, 2 * np.pi, side, endpoint=False)] * 2)
    reach = 1 + 0.4 * np.cos(v)
    points = np.stack([reach * np.cos(u), reach * np.sin(u), 0.4 * np.sin(v)], axis=-1).reshape(-1, 3)
    return Mesh(points.astype("f4"), quad_faces(np.pad(np.arange(u.size).reshape(u.shape), (0, 1), "wrap")))


def cube(side) -> Mesh:
    """The closed cube from -1 to 1, as 12 * side**2 triangles."""
    square = grid(side)
    ticks = np.rint(square.points * side) * 2 - side + [0, 0, 2 * side]
    tops = [np.roll(ticks * flip, turn, axis=1) for turn in range(3) for flip in ([1, 1, 1], [-1, 1, -1])]
    return welded(joined(*(Mesh((top / side).astype("f4"), square.faces) for top in tops)))


def sphere(side) -> Mesh:
    """The unit sphere, as 12 * side**2 triangles."""
    box = cube(side)
    return Mesh(box.points / np.linalg.norm(box.points, axis=1, keepdims=True), box.faces)


def cylinder(count) -> Mesh:
    """4 * count slivers, as CAD programs write it: each side runs the whole length, and each cap is a fan."""
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    rims = [np.stack([np.cos(turn), np.sin(turn), np.full(count, height)], axis=1) for height in (0, 3)]
    low, centre = np.arange(count), np.full(count, 2 * count)
    after = np.roll(low, -1)
    faces = [
        (low, after, after + count),
        (low, after + count, low + count),
        (centre, after, low),
        (centre + 1, low + count, after + count),
    ]
    return Mesh(np.vstack([*rims, [0, 0, 0], [0, 0, 3]]), np.hstack(faces).T)


def turned(mesh) -> Mesh:
    """Off all the axes."""
    return Mesh(mesh.points @ np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3, mesh.faces)


def joined(*parts) -> Mesh:
    starts = np.cumsum([0] + [len(part.points) for part in parts])
    faces = [part.faces + start for part, start in zip(parts, starts)]
    return Mesh(np.concatenate([part.points for part in parts]), np.concatenate(faces))


def welded(mesh) -> Mesh:
    """One vertex for each position, and no attributes."""
    points, index = np.unique(mesh.points + 0, axis=0, return_inverse=True)
    return Mesh(points, index.reshape(-1)[mesh.faces])


def soup(mesh) -> Mesh:
    return Mesh(mesh.points[mesh.faces].reshape(-1, 3), np.arange(mesh.faces.size).reshape(-1, 3))


def shuffled(mesh, seed=0) -> Mesh:
    random = np.random.default_rng(seed)
    order = random.permutation(len(mesh.points))
    return Mesh(mesh.points[order], np.argsort(order)[random.permutation(mesh.faces)])


def ply_element(name, columns):
    """The header lines and the bytes of one element. A two-dimensional column is a list."""
    count = len(next(iter(columns.values())))
    lines, fields = [f"element {name} {count}"], {}
    for key, values in columns.items():
        lines.append(f"property {'list uchar ' * (values.ndim - 1)}{PLY_NAMES[values.dtype]} {key}")
        if values.ndim == 2:
            fields[f"{key} size"] = np.full(count, values.shape[1], "u1")
        fields[key] = values
    rows = np.empty(count, [(key, values.dtype, values.shape[1:]) for key, values in fields.items()])
    for key, values in fields.items():
        rows[key] = values
    return lines, rows.tobytes()


def write_ply(path, mesh):
    """Saves binary PLY, and returns the path."""
    vertex_lines, vertices = ply_element("vertex", {**dict(zip("xyz", mesh.points.T)), **mesh.vertex_fields})
    face_lines, faces = ply_element("face", {"vertex_indices": mesh.faces.astype("<i4"), **mesh.face_fields})
    comments = [f"comment {comment}" for comment in mesh.comments]
    header = ["ply", "format binary_little_endian 1.0", *comments, *vertex_lines, *face_lines, "end_header\n"]
    Path(path).write_bytes("\n".join(header).encode() + vertices + faces)
    return Path(path)


def read_ply(path) -> Mesh:
    """Loads binary little-endian PLY triangles, as the program writes them."""
    header, body = Path(path).read_bytes().split(b"end_header\n", 1)
    comments, elements = [], {}
    for line in header.decode().splitlines()[2:]:
        kind, *words = line.split()
        if kind == "comment":
            comments.append(line[len("comment "):])
        elif kind == "element":
            fields = []
            elements[words[0]] = int(words[1]), fields
        elif kind == "property" and words[0] == "list":
            fields.append((f"{words[3]} size", PLY_TYPES[words[1]]))
            fields.append((words[3], PLY_TYPES[words[2]], (6 if words[3].startswith("texcoord") else 3,)))
        elif kind == "property":
            fields.append((words[1], PLY_TYPES[words[0]]))
    columns, offset = {}, 0
    for name, (count, fields) in elements.items():
        rows = np.frombuffer(body, fields, count, offset)
        offset += rows.nbytes
        columns[name] = {key: rows[key] for key in rows.dtype.names if not key.endswith(" size")}
    assert offset == len(body)
    points = np.stack([columns["vertex"].pop(axis) for axis in "xyz"], axis=1)
    faces = columns["face"].pop("vertex_indices").astype(np.int64)
    return Mesh(points, faces, columns["vertex"], columns["face"], comments)


def component_count(mesh):
    label = np.arange(len(mesh.points))
    while (np.ptp(ends := label[mesh.faces], axis=1) > 0).any():
        np.minimum.at(label, ends, ends.min(axis=1, keepdims=True))
        while (label[label] != label).any():
            label = label[label]
    return len(np.unique(ends))


def validity(mesh):
    """Counts by vertex number, so weld first where vertices are repeated."""
    starts, ends = mesh.faces.reshape(-1), np.roll(mesh.faces, -1, axis=1).reshape(-1)
    keys = np.minimum(starts, ends) * len(mesh.points) + np.maximum(starts, ends)
    _, edge, uses = np.unique(keys, return_inverse=True, return_counts=True)
    direction = np.bincount(edge, np.sign(ends - starts))
    return {
        "open_edges": int((uses == 1).sum()),
        "nonmanifold_edges": int((uses > 2).sum()),
        "misoriented_edges": int(((uses == 2) & (direction != 0)).sum()),
        "zero_area_faces": int((~mesh.normals.any(axis=1)).sum()),
        "duplicate_faces": len(mesh.faces) - len(np.unique(np.sort(mesh.faces, axis=1), axis=0)),
        "euler": len(np.unique(mesh.faces)) - len(uses) + len(mesh.faces),
    }


def assert_valid(mesh, euler, closed=True):
    counts = validity(mesh)
    assert not any(counts[name] for name in DAMAGE), counts
    assert counts["euler"] == euler and (counts["open_edges"] == 0) == closed, counts
