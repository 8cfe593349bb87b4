"""The other tests' checks can fail."""

import meshes
import numpy as np
from meshes import Mesh


def test_shapes_are_valid_and_face_outward():
    for mesh, euler, volume in ((meshes.cube(3), 2, 8), (meshes.sphere(20), 2, 4.19), (meshes.torus(60), 0, 3.16)):
        meshes.assert_valid(meshes.shuffled(mesh), euler)
        assert abs(mesh.volume - volume) < 0.02
    meshes.assert_valid(meshes.hills(5), 1, closed=False)
    assert meshes.component_count(meshes.joined(meshes.torus(9), meshes.cube(2))) == 2


def test_damage_is_counted():
    cube = meshes.cube(2)
    flipped = meshes.validity(Mesh(cube.points, np.vstack([cube.faces[0, ::-1], cube.faces[1:]])))
    assert flipped["misoriented_edges"] == 3
    doubled = meshes.validity(Mesh(cube.points, np.vstack([cube.faces[0], cube.faces])))
    assert (doubled["duplicate_faces"], doubled["nonmanifold_edges"]) == (1, 3)
    assert meshes.validity(Mesh(cube.points, cube.faces[1:]))["open_edges"] == 3
    assert meshes.validity(Mesh(cube.points * [1, 1, 0], cube.faces))["zero_area_faces"] == 32


def test_ply_round_trip():
    mesh = meshes.grid(2)
    mesh.vertex_fields["red"] = np.arange(9, dtype="u1")
    mesh.face_fields["texcoord"] = np.arange(48, dtype="f4").reshape(8, 6)
    mesh.comments = ["made here"]
    np.testing.assert_equal(vars(meshes.read_ply(meshes.write_ply("a.ply", mesh))), vars(mesh))
