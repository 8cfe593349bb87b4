"""`whittle info` against figures that numpy works out from the whole mesh."""

import json

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from meshes import Mesh


def info(*paths, ranks=0):
    return json.loads(whittle("info", *paths, "--json", ranks=ranks).stdout)


def expected_counts(mesh):
    start, end = mesh.faces.ravel().astype(np.int64), np.roll(mesh.faces, -1, axis=1).ravel().astype(np.int64)
    keys = np.minimum(start, end) * len(mesh.points) + np.maximum(start, end)
    _, edge, uses = np.unique(keys, return_inverse=True, return_counts=True)
    balance = np.bincount(edge, np.sign(end - start))
    return {
        "triangles": len(mesh.faces),
        "vertices": len(np.unique(mesh.faces)),
        "edges": len(uses),
        "open_edges": np.sum(uses == 1),
        "nonmanifold_edges": np.sum(uses > 2),
        "misoriented_edges": np.sum((uses == 2) & (balance != 0)),
        "duplicate_faces": len(mesh.faces) - len(np.unique(np.sort(mesh.faces, axis=1), axis=0)),
    }


def test_a_cube():
    told = info(meshes.write_ply("cube.ply", meshes.cube(3)))
    assert told["area"] == pytest.approx(24) and told["volume"] == pytest.approx(8)
    assert (told["lower"], told["upper"]) == ([-1, -1, -1], [1, 1, 1])
    assert (told["euler"], told["components"], told["open_edges"], told["attributes"]) == (2, 1, 0, [])
    assert ["volume", "8"] in [line.split() for line in whittle("info", "cube.ply").stdout.splitlines()]


def test_faults_are_counted_once_across_clusters_and_ranks():
    ring, random = meshes.torus(220), np.random.default_rng(1)
    lot = random.random(len(ring.faces))
    faces = np.where((lot < 0.05)[:, None], ring.faces[:, ::-1], ring.faces)
    dirty = meshes.shuffled(Mesh(ring.points, np.vstack([faces[lot < 0.95], np.roll(faces[lot < 0.1], 1, axis=1)])))
    meshes.write_ply("dirty.ply", dirty)
    told, expected = info("dirty.ply"), expected_counts(dirty)
    assert {key: told[key] for key in expected} == expected
    assert told["area"] == pytest.approx(dirty.area, rel=1e-5)
    assert info("dirty.ply", ranks=3) == told


def test_components_that_cross_clusters():
    ring, cube = meshes.torus(150), meshes.cube(1)
    places = np.random.default_rng(2).uniform(-1.5, 1.5, (3000, 3))
    parts = [ring, Mesh(ring.points * 1.01, ring.faces)] + [Mesh(cube.points * 0.1 + at, cube.faces) for at in places]
    told = info(meshes.write_ply("parts.ply", meshes.joined(*parts)), ranks=2)
    assert (told["components"], told["euler"]) == (3002, 6000)


def test_soup_is_welded_and_flat_faces_are_found():
    line = Mesh(np.array([[5.0, 0, 0], [6, 0, 0], [7, 0, 0]]), np.array([[0, 1, 2]]))
    told = info(meshes.write_ply("soup.ply", meshes.soup(meshes.joined(meshes.sphere(60), line))))
    assert (told["components"], told["open_edges"], told["degenerate_faces"]) == (2, 3, 1)


def test_attributes_are_listed():
    with open("one.obj", "w") as file:
        file.write("v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 0 0 0 1\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n")
    assert {attribute["kind"] for attribute in info("one.obj")["attributes"]} == {"color", "texcoord"}


def test_a_missing_file_is_named():
    assert "absent.ply" in refusal("info", "absent.ply")
