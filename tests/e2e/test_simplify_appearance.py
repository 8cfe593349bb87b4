"""Colours, normals, textures, materials and fields through `simplify`."""

from pathlib import Path

import meshes
import numpy as np
import pytest
from simplifying import centres, columns, reduced, simplify, unit

RGB, NORMAL = ("red", "green", "blue"), ("nx", "ny", "nz")
SIZES = [60, 280]  # of a grid: one cluster, and many


def colored(mesh, shade):
    mesh.vertex_fields |= dict(zip(RGB, np.rint(255 * shade(mesh.points)).astype("u1").T))
    return mesh


def spot(points):
    edge = 0.5 + 0.5 * np.tanh(40 * (np.linalg.norm(points[:, :2] - 0.5, axis=1) - 0.3))
    return np.stack([edge, points[:, 0], 1 - edge], axis=1).clip(0, 1)


def color_error(mesh):
    errors = np.abs(columns(mesh, *RGB)[mesh.faces].mean(axis=1) / 255 - spot(centres(mesh))).max(axis=1)
    return np.average(errors, weights=np.linalg.norm(mesh.normals, axis=1))


@pytest.mark.parametrize("side", SIZES)
def test_colours_count_unless_their_weight_is_0(side):
    error = color_error(reduced(colored(meshes.hills(side), spot), 1000))
    assert error < 0.01 and error < 0.6 * color_error(reduced(None, 1000, "--color-weight", 0))


def with_normals(mesh, normals):
    mesh.vertex_fields |= dict(zip(NORMAL, normals.astype("f4").T))
    return mesh


def flat_shaded(mesh):
    return with_normals(meshes.soup(mesh), np.repeat(unit(mesh.normals), 3, axis=0))


def shading_error(mesh):
    """In degrees, between each corner's normal and its face's."""
    cosines = (columns(mesh, *NORMAL)[mesh.faces] * unit(mesh.normals)[:, None]).sum(axis=2)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


@pytest.mark.parametrize("side, target", [(20, 12), (20, 300), (110, 300)])
def test_hard_edges_stay_hard(side, target):
    result = reduced(flat_shaded(meshes.cube(side)), target)
    assert shading_error(result).max() < 1
    meshes.assert_valid(meshes.welded(result), euler=2)


@pytest.mark.parametrize("side", [30, 110])
def test_flat_shading_locks_nothing(side):
    result = reduced(flat_shaded(meshes.sphere(side)), 1000)
    meshes.assert_valid(meshes.welded(result), euler=2)
    assert np.abs(np.linalg.norm(result.points, axis=1) - 1).max() < 0.015
    assert shading_error(result).max() < 15


def test_smooth_normals_stay_smooth_and_of_unit_length():
    source = meshes.sphere(110)
    result = reduced(with_normals(source, source.points), 1000)
    normals = columns(result, *NORMAL)
    assert len(result.points) == 502
    assert np.linalg.norm(normals, axis=1) == pytest.approx(1, abs=1e-5)
    assert (normals * unit(result.points)).sum(axis=1).min() > np.cos(np.radians(2))


def test_normals_count_by_their_weight():
    source = meshes.hills(80)
    x, y, _ = source.points.T
    with_normals(source, unit(np.stack([np.sin(40 * y) * (x < 0.3), 0 * x, 1 + 0 * x], axis=1)))
    counts = [(centres(reduced(source, 1000, "--normal-weight", w))[:, 0] < 0.3).sum() for w in (0, 0.1, 1)]
    assert counts[0] + 50 < counts[1] < counts[2] - 50


def atlas(side, tiles):
    """Hills under tiles**2 islands on three pages, each shifted by whole numbers and every other one mirrored."""
    mesh = meshes.hills(side)
    tile = (centres(mesh)[:, :2] * tiles).astype(int)
    texture = mesh.corners[:, :, :2] * np.where(tile[:, None, :1] % 2, [-1, 1], 1) + 4 * tile[:, None]
    pages = (tile.sum(axis=1) % 3).astype("i4")
    mesh.face_fields = {"texcoord": (texture / (4 * tiles)).reshape(-1, 6).astype("f4"), "texnumber": pages}
    mesh.comments = [f"TextureFile page{page}.png" for page in range(3)]
    return mesh


@pytest.mark.parametrize("tiles", [17, 23])
def test_islands_stay_out_of_their_gutters(tiles):
    source = atlas(300, tiles)
    source.points[:, 2] += 0.02 * np.prod(np.sin(37 * source.points[:, :2]), axis=1)
    result = reduced(source, 8 * tiles**2)
    texture = result.face_fields["texcoord"].reshape(-1, 3, 2) * 4 * tiles
    tile = np.rint(texture.mean(axis=1, keepdims=True) / 4)
    overrun = np.abs(result.corners[:, :, :2] * tiles - tile - 0.5).max(axis=2) - 0.5
    assert np.quantile(overrun, 0.999) < 0.17  # of an island's width


def assert_atlas(mesh, tiles, slip):
    """Gives the number of islands left."""
    meshes.assert_valid(meshes.welded(mesh), euler=1, closed=False)
    texture = mesh.face_fields["texcoord"].reshape(-1, 3, 2).astype(float) * 4 * tiles
    tile = np.rint(texture / 4).astype(int)
    assert (tile == tile[:, :1]).all(), "a face spans two islands"
    assert (mesh.face_fields["texnumber"] == tile[:, 0].sum(axis=1) % 3).all()
    flat = (texture - 4 * tile) * np.where(tile[:, :, :1] % 2, [-1, 1], 1)
    assert (np.cross(flat[:, 1] - flat[:, 0], flat[:, 2] - flat[:, 0]) > 0).all(), "the texture flipped"
    assert np.abs(flat - mesh.corners[:, :, :2]).max() < slip
    return len(np.unique(tile[:, 0], axis=0))


@pytest.mark.parametrize("side", SIZES)
def test_seams_simplify_along_themselves(side):
    result, report = simplify(atlas(side, 4), "--triangles", 1500)
    assert len(result.faces) >= 1498 and report["lost_texture_islands"] == 0
    assert assert_atlas(result, 4, slip=0.005) == 16
    for axis in (0, 1):
        offsets = result.corners[:, :, axis] * 4 - np.floor(centres(result)[:, axis, None] * 4)
        assert -0.05 < offsets.min() and offsets.max() < 1.05, "a seam strayed"


@pytest.mark.parametrize("target", [20_000, 2000])
def test_an_atlas_of_thousands_of_islands_reaches_its_target(target):
    result, report = simplify(atlas(280, 56), "--triangles", target)
    assert 0 <= target - len(result.faces) <= 2
    left = assert_atlas(result, 56, slip=0.02)
    assert report["lost_texture_islands"] == pytest.approx(56**2 - left, rel=0.05)
    assert left == 56**2 or target < 2 * 56**2


def test_the_smallest_islands_give_way_first():
    source = atlas(120, 30)
    source.points[:, 0] = np.interp(source.points[:, 0], [0, 0.5, 1], [0, 0.1, 1])
    source.points[:, 2] = 0
    texture = reduced(source, 1200).face_fields["texcoord"][:, :2]
    narrow = np.unique(np.rint(texture * 30), axis=0)[:, 0] < 15
    assert (~narrow).sum() > 0.9 * 450 and narrow.sum() < 0.7 * 450


def test_a_warped_texture_counts_by_its_weight():
    def warp(points):
        return points[..., :2] + 0.02 * np.sin(20 * points[..., 1::-1])

    def slip(mesh):
        return np.abs(mesh.face_fields["texcoord"].reshape(-1, 3, 2).mean(axis=1) - warp(centres(mesh))).mean()

    source = meshes.grid(80)
    source.face_fields = {"texcoord": warp(source.corners).reshape(-1, 6).astype("f4")}
    assert slip(reduced(source, 600)) < 0.7 * slip(reduced(source, 600, "--texture-weight", 0))


@pytest.mark.parametrize("side", SIZES)
def test_material_borders_stay_put_and_closed(side):
    source = meshes.hills(side)
    source.face_fields = {"zone": (np.linalg.norm(centres(source)[:, :2] - 0.5, axis=1) < 0.3).astype("i4") * 7}
    result = reduced(source, 1000)
    meshes.assert_valid(meshes.welded(result), euler=1, closed=False)
    radii, zone = np.linalg.norm(result.corners[:, :, :2] - 0.5, axis=2), result.face_fields["zone"]
    assert set(zone) == {0, 7} and radii[zone == 7].max() < 0.325 and radii[zone == 0].min() > 0.275


@pytest.mark.parametrize("side", SIZES)
def test_fields_are_interpolated_and_labels_never_are(side):
    source = meshes.hills(side)
    x, y, _ = source.points.astype(float).T
    source.vertex_fields = {
        "ramp": (x + 2 * y).astype("f4"),
        "time": 1.7e9 + x,
        "gappy": np.where(y < 0.5, np.nan, 3).astype("f4"),
        "class": np.where(x < 0.5, -1, 2**31 - 5).astype("i4"),  # as floats, both are NaN
    }
    result = reduced(source, 800)
    (x, y, _), fields = result.points.astype(float).T, result.vertex_fields
    assert np.abs(fields["ramp"] - (x + 2 * y)).max() < 0.02 and np.abs(fields["ramp"] - (x + 2 * y)).mean() < 0.002
    assert np.abs(fields["time"] - 1.7e9 - x).max() < 0.01
    assert (fields["gappy"][y > 0.6] == 3).all() and np.isnan(fields["gappy"][y < 0.4]).all()
    assert set(fields["class"]) == {-1, 2**31 - 5}
    assert (fields["class"][x < 0.4] == -1).all() and (fields["class"][x > 0.6] > 0).all()


@pytest.mark.parametrize(
    "limit, teams", [("--triangles=3000", (1, 2, 3, 7)), ("--triangles=135k", (2, 7)), ("--error=0.05%", (3,))]
)
def test_ranks_and_instruction_set_change_no_byte(limit, teams):
    source = colored(atlas(280, 7), spot)
    with_normals(source, unit(source.points + 1)).vertex_fields["ramp"] = source.points[:, 0]
    simplify(source, limit)
    alone = Path("out.ply").read_bytes()
    for ranks in teams:
        simplify(None, limit, ranks=ranks, env={"WHITTLE_PORTABLE": "1"} if ranks == 2 else {})
        assert Path("out.ply").read_bytes() == alone, ranks
