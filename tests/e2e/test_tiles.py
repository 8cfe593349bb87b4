"""`whittle tiles`: the tree, its place on the Earth, and its folder."""

import os
import random
import resource
import signal
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, refusal, run, whittle
from meshes import Mesh
from pytest import approx
from scenes import Gltf, as_ply, png
from scipy.spatial import cKDTree
from simplifying import centres, hausdorff, moved, unit
from test_bake import bilinear
from tilesets import (
    Y_UP_TO_Z_UP, contents, earth_points, east_north_up, face_set, from_utm, make_tiles, paint, painted_hills, surface,
)  # fmt: skip

SMALL = ("--tile-triangles", 256)
UTM = np.array([691000.0, 5334000.0, 520.0])  # in zone 32, two degrees from its meridian


def assert_same_points(found, wanted, tolerance):
    assert len(found) == len(wanted) and cKDTree(wanted).query(found)[0].max() <= tolerance


def test_the_tree_of_a_closed_surface():
    ring = meshes.torus(96)
    root, _, report = make_tiles(meshes.write_ply("in.ply", ring), *SMALL)
    tiles = root.all()
    assert face_set(surface(root.finest())) == face_set(ring)
    assert report["tiles"] == len(tiles) == len(list(Path("tiles").rglob("*.glb"))) and report["levels"] == 5
    assert report["tilesets"] == len(list(Path("tiles").rglob("*.json"))) == 3
    assert report["bytes"] == sum(map(len, contents("tiles").values()))
    assert report["stored_triangles"] == sum(len(tile.mesh.faces) for tile in tiles) < 2 * len(ring.faces)
    assert len(root.mesh.faces) <= 256 and "NORMAL" in root.primitives[0]["attributes"]
    for tile in tiles:
        points = np.concatenate([below.mesh.points for below in tile.all()])
        margins = np.array([points.min(axis=0) - tile.box[0], tile.box[1] - points.max(axis=0)])
        assert 0 <= margins.min() and margins.max() < 1e-5
        assert (tile.error > 0) == bool(tile.children) and all(child.error <= tile.error for child in tile.children)
    for seed in range(4):
        chance = random.Random(seed)
        meshes.assert_valid(surface(root.cut(lambda tile: tile is root or chance.random() < 0.6)), euler=0)


def test_an_error_is_the_measured_distance_from_the_input():
    root, _, report = make_tiles(meshes.write_ply("in.ply", meshes.hills(40)), *SMALL, "--normals", "none")
    assert report["root_distance"] == root.error
    for tile in (root, *root.children, *root.children[0].children):
        found = hausdorff(surface(tile.finest()), tile.mesh)
        assert found <= tile.error + 1e-9 and tile.error <= 4 * found


def test_a_flat_painted_wall_refines():
    wall = meshes.grid(40)
    shades = np.random.default_rng(1).integers(0, 256, len(wall.points)).astype("u1")
    wall.vertex_fields = dict.fromkeys(("red", "green", "blue"), shades)
    root, _, report = make_tiles(meshes.write_ply("in.ply", wall), *SMALL)
    assert root.error > max(1 / 40, 2 * report["root_distance"])
    assert set(root.primitives[0]["attributes"]) == {"POSITION", "COLOR_0"}
    root, _, report = make_tiles("in.ply", *SMALL, "--textures", "bake")
    assert report["baked_texels"] and set(root.primitives[0]["attributes"]) == {"POSITION", "TEXCOORD_0"}


def test_every_tile_shows_the_paint_in_an_image_of_its_own():
    hills = painted_hills(32, 512)
    root, _, report = make_tiles("in.ply", *SMALL)
    assert face_set(surface(root.finest())) == face_set(hills)
    assert report["baked_texels"] == sum(tile.image()[..., 0].size for tile in root.all())
    for tile in root.all():
        texcoords = tile.values("TEXCOORD_0")[tile.mesh.faces]
        shown = bilinear(tile.image(), texcoords.mean(axis=1))
        assert np.abs(shown - paint(*centres(tile.mesh).T[:2])).mean() < 4
        texels = np.abs(np.cross(*np.diff(texcoords * tile.image().shape[1::-1], axis=1).swapaxes(0, 1))).sum() / 2
        texel_size = np.sqrt(tile.mesh.area / texels)
        assert tile.error > 12 * texel_size if tile.children else texel_size < 1.4 / 512


def test_kept_images_lie_once_in_the_folder_and_missing_ones_are_not_named():
    hills, model = meshes.hills(20), Gltf()
    Path("brick.png").write_bytes(png(7))
    model.json |= {"images": [{"uri": "brick.png"}, {"uri": "absent.png"}], "textures": [{"source": 0}, {"source": 1}]}
    bricks = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "emissiveTexture": {"index": 1}}
    model.add("materials", bricks)
    model.mesh(model.primitive(hills, TEXCOORD_0=9 * hills.points[:, :2]) | {"material": 0}).save()
    for _ in range(2):  # the second run takes the image for its own
        root, _, report = make_tiles("in.glb", *SMALL, "--textures", "keep")
    assert not report["baked_texels"] and contents("tiles/images") == {"0.png": png(7)}
    assert all([image["uri"] for image in tile.model.json["images"]] == ["../images/0.png"] for tile in root.all())


def test_only_a_mesh_with_nothing_to_show_gets_normals():
    plain = painted_hills(2, 4)
    assert "NORMAL" not in make_tiles("in.ply")[0].primitives[0]["attributes"]
    assert "NORMAL" in make_tiles(meshes.write_ply("in.ply", plain))[0].primitives[0]["attributes"]


def test_gltf_has_y_up_and_other_inputs_z():
    hills = meshes.hills(4)
    upright = face_set(Mesh(hills.points @ Y_UP_TO_Z_UP.T, hills.faces))
    assert face_set(make_tiles(Gltf(hills).save())[0].mesh) == upright
    assert face_set(make_tiles("in.glb", "--up", "z")[0].mesh) == face_set(hills)
    assert face_set(make_tiles(meshes.write_ply("in.ply", hills), "--up", "y")[0].mesh) == upright


@pytest.mark.parametrize("width, options", [(100, SMALL), (20000, [])])
def test_a_survey_is_placed_to_the_millimetre_and_reads_back_whole(width, options):
    survey = moved(meshes.hills(24 + width // 200), width, UTM, "f8")
    meshes.write_ply("in.ply", survey)
    root, to_earth, report = make_tiles("in.ply", *options, "--crs", "EPSG:32632", "--normals", "none")
    wanted = earth_points(*from_utm(32, *survey.points.T[:2]), survey.points[:, 2])
    assert_same_points(to_earth(surface(root.finest()).points), wanted, 1e-3)
    assert report["rounded_by"] < 1e-3 and report["transformation"]["accuracy"] == 0
    again = as_ply("tiles/tileset.json")
    assert_same_points(again.points, wanted, 1e-3)
    meshes.assert_valid(again, euler=1, closed=False)


def test_a_tileset_on_the_earth_stays_there():
    meshes.write_ply("in.ply", moved(meshes.hills(8), 100, UTM, "f8"))
    first, first_to_earth, _ = make_tiles("in.ply", "--crs", "EPSG:32632")
    root, to_earth, report = make_tiles("tiles", folder="again")
    assert_same_points(to_earth(surface([root]).points), first_to_earth(surface([first]).points), 1e-4)
    assert np.ptp(root.box[:, 2]) < 30 and report["center"]["latitude"] == approx(48.13, abs=0.01)


def test_normals_turn_with_the_survey():
    ball = meshes.sphere(4)
    ball.vertex_fields = dict(zip(("nx", "ny", "nz"), ball.points.T))
    meshes.write_ply("in.ply", moved(ball, 1, [834000, 8e6, 0], "f8"))  # grid north is nine degrees off
    root = make_tiles("in.ply", "--crs", "epsg:32632")[0]
    assert unit(root.values("NORMAL") @ Y_UP_TO_Z_UP.T) == approx(unit(root.mesh.points), abs=0.02)


@pytest.mark.parametrize(
    "code, point, place, metres",
    [
        ("EPSG:4326", [11.5, 48.1, 500], [48.1, 11.5, 500], 1e-3),  # the longitude comes first
        ("EPSG:4978", [6378237, 0, 0], [0, 0, 100], 1e-3),
        ("EPSG:2263", [984250, 0, 1000], [40 + 1 / 6, -74, 304.8], 3),  # the grid's origin, in feet
        ("EPSG:32631+5773", [5e5, 0, 0], [0, 3, 17], 2),  # the geoid lies 17 m up there
    ],
)
def test_other_kinds_of_coordinate_system(code, point, place, metres):
    size = [1e-5, 1e-5, 1] if code == "EPSG:4326" else 1
    root, to_earth, _ = make_tiles(meshes.write_ply("in.ply", moved(meshes.grid(1), size, point, "f8")), "--crs", code)
    assert np.linalg.norm(to_earth(root.mesh.points) - earth_points(*place), axis=1).min() < metres


def test_an_origin_places_a_local_scan():
    hills = moved(meshes.hills(4), 50, [3000, -700, 10], "f8")
    root, to_earth, _ = make_tiles(meshes.write_ply("in.ply", hills), "--origin", "-33.86,151.21,25")
    wanted = earth_points(-33.86, 151.21, 25) + hills.points @ east_north_up(-33.86, 151.21)
    assert_same_points(to_earth(surface([root]).points), wanted, 1e-4)
    root, to_tileset, report = make_tiles("in.ply")
    assert_same_points(to_tileset(surface([root]).points), hills.points, 1e-4)
    assert "center" not in report


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--crs", "EPSG:99999"], "PROJ knows no such"),
        (["--crs", "EPSG:5773"], "does not say where"),
        (["--crs", "+proj=utm +zone=32"], "write EPSG:N"),
        (["--crs", "EPSG:32632+3855"], "lacks a grid"),
        (["--crs", "EPSG:4326"], "in.ply: it has points that are no coordinates of EPSG:4326"),
        (["--crs", "EPSG:32632", "--origin", "1,2,3"], "cannot go with --origin"),
        (["--crs", "EPSG:32632", "--recenter"], "cannot go with --recenter"),
        (["--origin", "151,-33,0"], "the latitude comes first"),
    ],
)
def test_a_bad_place_is_refused(options, cause):
    meshes.write_ply("in.ply", moved(meshes.grid(1), 1, UTM, "f8"))
    assert cause in refusal("tiles", "in.ply", "tiles", *options, status=None)


def test_a_survey_in_the_wrong_area_or_of_huge_triangles_is_warned_of():
    meshes.write_ply("in.ply", moved(meshes.grid(1), 1e5, [5e5, 1e5, 0], "f8"))
    told = whittle("tiles", "in.ply", "tiles", "--crs", "EPSG:25832").stderr
    assert "outside the area" in told and "points have moved" in told


def test_the_same_bytes_however_it_runs():
    painted_hills(50, 256, lambda points: 100 * points + UTM)
    words = ["tiles", "in.ply", *SMALL, "--crs", "EPSG:32632"]
    whittle(*words, "alone", "--jobs", 1)
    whittle(*words, "ranks", ranks=3, env={"WHITTLE_PORTABLE": "1"})
    assert contents("alone") == contents("ranks")


def test_an_older_tileset_is_replaced_whole():
    meshes.write_ply("in.ply", meshes.hills(20))
    Path("real").mkdir(0o750)
    os.symlink("real", "link")
    make_tiles("in.ply", *SMALL, folder="real/")
    older = contents("real")

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    assert "real: cannot write" in refusal("tiles", "in.ply", "real", preexec_fn=limit_files)
    assert "holds an input" in refusal("tiles", "real/tileset.json", "link") and contents("real") == older
    make_tiles("in.ply", folder="link")
    assert set(contents("real")) == {"tileset.json", "0/0.glb"} and Path("real").stat().st_mode & 0o777 == 0o750
    assert sorted(os.listdir()) == ["in.ply", "link", "real", "report.json"]


@pytest.mark.parametrize("stranger", ["notes.txt", "0/1.glb", "images/0.png", "0/deep/0.glb", "tileset.json"])
def test_files_that_are_not_whittles_are_never_replaced(stranger):
    make_tiles(meshes.write_ply("in.ply", meshes.grid(1)))
    path = Path("tiles", stranger)
    path.parent.mkdir(exist_ok=True)
    path.write_text(Path("tiles/tileset.json").read_text().replace("whittle", "another"))
    before = contents("tiles")
    assert "no part of a tileset of whittle's" in refusal("tiles", "in.ply", "tiles") and contents("tiles") == before


@pytest.mark.parametrize(
    "folder, cause", [("in.ply", "it is a file"), ("no/such", "cannot make"), ("", "cannot make"), (".", "current one")]
)
def test_a_bad_folder_is_refused_before_reading(folder, cause):
    Path("in.ply").write_text("no mesh")
    assert cause in refusal("tiles", "in.ply", folder)


def test_proj_is_not_loaded_at_the_start():
    assert "libproj" not in run(["ldd", WHITTLE]).stdout
