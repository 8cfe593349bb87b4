"""Files that earlier releases wrote still open whole. They are in `released/`, and are never made again.

Version 0.1 made its files from `scenes.rich_mesh()`, saved as in.ply, with `whittle convert in.ply mesh.h5` and
`whittle hierarchy in.ply hierarchy.h5`. The PLY is kept too, so that the maker is free to change.
"""

import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import whittle
from hierarchy_format import Hierarchy
from scenes import as_ply, assert_same, png

RELEASES = sorted((Path(__file__).parent / "released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def assert_images():
    assert [Path(name).read_bytes() for name in ("page 0.png", "pä&ge.png")] == [png(0), png(255)]


@pytest.mark.parametrize("name, ranks", [("mesh.h5", 0), ("mesh.xdmf", 2)])
def test_a_mesh(release, name, ranks):
    assert_same(as_ply(release / name, ranks=ranks), meshes.read_ply(release / "in.ply"))
    assert_images()


def test_a_hierarchy(release):
    whittle("cut", release / "hierarchy.h5", "finest.ply", "--error", 0)
    got, wanted = meshes.read_ply("finest.ply"), meshes.read_ply(release / "in.ply")
    assert_images()
    assert sorted(got.comments) == sorted(wanted.comments) and len(got.faces) == len(wanted.faces)

    def nearest(points, among):
        return np.linalg.norm(points[:, None] - among, axis=2).argmin(axis=1)

    vertices = nearest(got.points, wanted.points)
    faces = nearest(got.corners.mean(axis=1), wanted.corners.mean(axis=1))
    assert np.abs(got.points - wanted.points[vertices]).max() < 1e-3 and len(set(faces)) == len(faces)
    for name, column in wanted.vertex_fields.items():
        assert np.abs(got.vertex_fields[name] - column[vertices].astype(float)).max() <= 0.002 * (name[0] == "n"), name
    for name in ("texnumber", "segment"):
        assert np.array_equal(got.face_fields[name], wanted.face_fields[name][faces]), name
    ground = (got.corners - wanted.points.min(axis=0))[..., :2] / 100
    assert np.allclose(got.face_fields["texcoord"].reshape(-1, 3, 2), ground, atol=1e-3)

    assert json.loads(whittle("info", release / "hierarchy.h5", "--json").stdout)["levels"] == 2
    whittle("cut", release / "hierarchy.h5", "coarse.ply", "--error", "100%")
    coarse = meshes.read_ply("coarse.ply")
    assert len(coarse.faces) < len(wanted.faces) and coarse.normals[:, 2].sum() == pytest.approx(2e4, 0.05)


def test_a_hierarchy_of_version_1_selects_by_its_geometry_and_has_no_atlases(release):
    path = release / "hierarchy.h5"
    about, file = json.loads(whittle("info", path, "--json").stdout), Hierarchy(path)
    assert (about["format_version"], about["baked_maps"]) == (1, 0)
    for error in file.levels["error"] * 1.01:
        whittle("cut", path, "cut.glb", "--error", error, "--report", "report.json")
        assert json.loads(Path("report.json").read_text())["output_triangles"] == len(file.corners(error))
        assert png(0) in Path("cut.glb").read_bytes() and png(255) in Path("cut.glb").read_bytes()
