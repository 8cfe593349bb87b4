"""What the tests of `simplify` share: a run from mesh to mesh, and measures that owe nothing to the program."""

import json
from dataclasses import replace
from pathlib import Path

import meshes
import numpy as np
from harness import whittle
from meshes import Mesh

TETRAHEDRON = Mesh(np.vstack([np.zeros(3), np.eye(3)]), np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]))


def simplify(mesh, *options, **how):
    """Gives the result and the report. With no mesh, the last one is used again."""
    if mesh is not None:
        meshes.write_ply("in.ply", mesh)
    whittle("simplify", "in.ply", "out.ply", *options, "--report", "report.json", **how)
    return meshes.read_ply("out.ply"), json.loads(Path("report.json").read_text())


def reduced(mesh, target, *options, **how):
    """The result of a run that must land on its target."""
    result, report = simplify(mesh, "--triangles", target, *options, **how)
    assert 0 <= target - len(result.faces) <= 2, report["obstacle"]
    assert report["output_triangles"] == len(result.faces) and report["obstacle"] is None
    return result


def moved(mesh, scale=1, offset=0, dtype="f4"):
    return replace(mesh, points=(mesh.points.astype(float) * scale + offset).astype(dtype))


def copies(part, places, sizes):
    points = places[:, None] + part.points * np.reshape(sizes, (-1, 1, 1))
    faces = part.faces + len(part.points) * np.arange(len(places))[:, None, None]
    return Mesh(points.reshape(-1, 3).astype("f4"), faces.reshape(-1, 3))


def centres(mesh):
    return mesh.corners.mean(axis=1)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def columns(mesh, *names):
    return np.stack([mesh.vertex_fields[name] for name in names], axis=1)


def sides(mesh):
    """Each face's three edges, with the lower vertex first."""
    return np.sort(np.stack([mesh.faces, np.roll(mesh.faces, -1, axis=1)], axis=-1).reshape(-1, 2), axis=1)


def border(mesh):
    """The open edges, as a set of pairs of positions."""
    keys, uses = np.unique(sides(mesh) @ [len(mesh.points), 1], return_counts=True)
    ends = mesh.points[np.stack(np.divmod(keys[uses == 1], len(mesh.points)), axis=1)]
    return {frozenset(map(tuple, pair)) for pair in ends.tolist()}


def folds(mesh):
    """The number of edges whose two faces are over 170 degrees apart."""
    keys = sides(mesh) @ [len(mesh.points), 1]
    order = np.argsort(keys)
    first = np.flatnonzero(np.diff(keys[order]) == 0)
    normals = mesh.normals
    a, b = normals[order[first] // 3], normals[order[first + 1] // 3]
    return int(((a * b).sum(axis=1) < -0.985 * np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)).sum())


def assert_no_worse(result, source):
    after, before = meshes.validity(result), meshes.validity(source)
    assert all(after[name] <= before[name] for name in (*meshes.DAMAGE, "open_edges")), (before, after)


def samples(mesh, steps):
    """A lattice on each face, with its corners and edges."""
    weights = [(i, j, steps - i - j) for i in range(steps + 1) for j in range(steps + 1 - i)]
    return (np.array(weights) / steps @ mesh.corners).reshape(-1, 3)


def triangle_distances(points, corners):
    starts = corners - points[..., None, :]
    edges = np.roll(starts, -1, axis=-2) - starts
    along = np.clip(-(starts * edges).sum(-1) / np.maximum((edges**2).sum(-1), 1e-300), 0, 1)
    to_edges = np.linalg.norm(starts + along[..., None] * edges, axis=-1).min(-1)
    normal = np.cross(edges[..., 0, :], edges[..., 1, :])
    inside = ((np.cross(starts, edges) * normal[..., None, :]).sum(-1) > 0).all(-1)
    height = np.abs((starts[..., 0, :] * normal).sum(-1)) / np.maximum(np.linalg.norm(normal, axis=-1), 1e-300)
    return np.where(inside, height, to_edges)


def farthest(points, mesh, exact=0.0):
    """The largest distance, or `exact` if more. Nearby faces give upper bounds, so few points meet every face."""
    from scipy.spatial import cKDTree  # slow to load

    corners = mesh.corners
    tree = cKDTree(corners.mean(axis=1))
    bounds = np.full(len(points), np.inf)
    for count in (1, 4, 16, 64, 256, len(corners)):
        todo = np.flatnonzero(bounds > exact)
        for batch in np.array_split(todo, 1 + len(todo) * count // 100_000) if len(todo) else []:
            near = tree.query(points[batch], min(count, len(corners)))[1].reshape(len(batch), -1)
            bounds[batch] = triangle_distances(points[batch, None], corners[near]).min(axis=1)
        worst = bounds.argmax()
        bounds[worst] = triangle_distances(points[worst], corners).min()
        exact = max(exact, bounds[worst])
    return exact


def hausdorff(source, result):
    return farthest(source.points.astype(float), result, farthest(samples(result, 4), source))
