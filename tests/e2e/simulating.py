"""Meshes as simulations give them, and measures of them that owe nothing to the program."""

import meshes
import numpy as np
from meshes import Mesh
from simplifying import columns, samples, triangle_distances


def front(points):
    """A temperature that rises from 300 to 1,300 across a winding line."""
    x, y = points[:, 0].astype(float), points[:, 1].astype(float)
    return (800 + 500 * np.tanh(40 * (x - 0.45 + 0.1 * np.sin(6 * y)))).astype("f4")


def heated(mesh):
    mesh.vertex_fields["heat"] = front(mesh.points)
    return mesh


def nearest_weights(points, corners):
    """Of each triangle's corners, at its nearest point."""
    starts = corners - points[:, None]
    edges = np.roll(starts, -1, axis=1) - starts
    normal = np.cross(edges[:, 0], edges[:, 1])
    inner = np.roll((np.cross(starts, edges) * normal[:, None]).sum(-1), -1, axis=1)
    along = np.clip(-(starts * edges).sum(-1) / (edges**2).sum(-1), 0, 1)
    side = np.linalg.norm(starts + along[..., None] * edges, axis=-1).argmin(axis=1)
    rows, outer = np.arange(len(points)), np.zeros_like(inner)
    outer[rows, side], outer[rows, (side + 1) % 3] = 1 - along[rows, side], along[rows, side]
    return np.where((inner >= 0).all(axis=1, keepdims=True), inner / inner.sum(axis=1, keepdims=True), outer)


def values_near(points, mesh, values):
    """Blends `values` at the mesh's nearest points. Each face is found by samples all over it."""
    from scipy.spatial import cKDTree  # slow to load

    corners = mesh.corners
    lengths = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    counts = np.ceil(6 * (lengths / lengths.mean()) ** 2).astype(int)
    owners = np.repeat(np.arange(len(corners)), counts)
    spots = np.einsum("ij,ijk->ik", np.random.default_rng(0).dirichlet([1] * 3, len(owners)), corners[owners])
    tree, found = cKDTree(spots), np.zeros(len(points), int)
    todo = np.arange(len(points))
    for count in (4, 48):  # more faces are tried where the nearest so far is not straight below
        near = owners[tree.query(points[todo], count)[1]]
        best = triangle_distances(points[todo, None], corners[near]).argmin(axis=1)
        found[todo] = near[np.arange(len(todo)), best]
        weights = nearest_weights(points, corners[found])
        todo = np.flatnonzero(weights.min(axis=1) == 0)
    return np.einsum("ij,ijk->ik", weights, values[mesh.faces[found]])


def field_change(source, result, *names, most=8000):
    """The largest difference between nearest points: from the source's vertices, and from the result's faces."""
    before, after = columns(source, *names).astype(float), columns(result, *names).astype(float)
    lattice = samples(Mesh(after @ np.eye(len(names), 3), result.faces), 2)[:, : len(names)]
    largest = 0
    ways = (source.points.astype(float), before, result, after), (samples(result, 2), lattice, source, before)
    for points, values, other, others in ways:
        some = np.random.default_rng(0).permutation(len(points))[:most]
        largest = max(largest, np.linalg.norm(values_near(points[some], other, others) - values[some], axis=1).max())
    return largest


def edge_lengths(mesh):
    return np.linalg.norm(np.roll(mesh.corners, -1, axis=1) - mesh.corners, axis=2)


def least_angles(mesh):
    """Of each face, in degrees."""
    longer = np.sort(edge_lengths(mesh), axis=1)[:, 1:]
    return np.degrees(np.arcsin(np.linalg.norm(mesh.normals, axis=1) / longer.prod(axis=1)))


def grains(side, count, seed=0):
    """The unit box as `count` grains, numbered from 1. Each face is there once, and looks from the grain
    "inner" to the grain "outer", or to 0 outside."""
    random = np.random.default_rng(seed)
    cells = (np.indices((side,) * 3).transpose(1, 2, 3, 0) + 0.5) / side
    labels = np.pad(1 + np.linalg.norm(cells[..., None, :] - random.random((count, 3)), axis=-1).argmin(axis=-1), 1)
    quads, inner, outer = [], [], []
    for axis in range(3):
        step, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        at = np.argwhere(labels != np.roll(labels, -1, axis=axis))
        below, above = labels[tuple(at.T)], labels[tuple((at + step).T)]
        square = np.where((below > above)[:, None, None], [0 * u, u, u + v, v], [0 * u, v, u + v, u])
        quads.append((at + step - 1)[:, None] + square)
        inner.append(np.maximum(below, above))
        outer.append(np.minimum(below, above))
    ticks, index = np.unique(np.concatenate(quads).reshape(-1, 3) @ [side**4, side**2, 1], return_inverse=True)
    points = np.stack([ticks // side**4, ticks // side**2 % side**2, ticks % side**2], axis=1) / side
    faces = index.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    for _ in range(3):  # takes off the steps, but leaves the walls flat
        sums = np.stack([np.bincount(faces.ravel(), points[faces, k].mean(axis=1).repeat(3)) for k in range(3)], 1)
        points = np.where(points % 1 == 0, points, sums / np.bincount(faces.ravel())[:, None])
    sides = {name: np.concatenate(side).repeat(2).astype("i4") for name, side in (("inner", inner), ("outer", outer))}
    return Mesh(points.astype("f4"), faces, face_fields=sides)


def surface_of(mesh, grain):
    """Its faces, all looking out."""
    inner, outer = (mesh.faces[mesh.face_fields[name] == grain] for name in ("inner", "outer"))
    return Mesh(mesh.points, np.concatenate([inner, outer[:, ::-1]]))


def is_closed(mesh):
    """Whether each edge is walked as often one way as the other."""
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
    return np.array_equal(np.sort(starts * len(mesh.points) + ends), np.sort(ends * len(mesh.points) + starts))


def shells(mesh, count):
    """The same grains, each with a surface of its own, on common vertices."""
    parts = [surface_of(mesh, grain).faces for grain in range(1, count + 1)]
    inner = np.repeat(np.arange(1, count + 1), [len(part) for part in parts]).astype("i4")
    return Mesh(mesh.points, np.concatenate(parts), face_fields={"inner": inner, "outer": np.full_like(inner, -1)})


def euler(mesh):
    return meshes.validity(mesh)["euler"]
