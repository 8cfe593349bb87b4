"""Tilesets before the official validator, and in CesiumJS."""

import json
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import whittle
from scenes import rich_mesh
from scipy import ndimage
from tile_judges import BACKGROUND, CHROMIUM, View, complaints, in_cesium
from tilesets import earth_points, east_north_up, from_utm, paint, painted_hills

CORNER, WIDTH = np.array([691000.0, 5334000.0, 520.0]), 100
SIZE = 400, 300


def make_survey():
    hills = painted_hills(100, 1024, lambda points: WIDTH * points.astype(float) + CORNER)
    whittle("tiles", "in.ply", "survey", "--crs", "EPSG:32632", "--tile-triangles", 256)
    assert list(Path("survey").glob("*/*.json"))
    return hills


def test_the_validator_has_no_complaint():
    make_survey()
    whittle("tiles", meshes.write_ply("rich.ply", rich_mesh()), "kept", "--textures", "keep", "--tile-triangles", 256)
    whittle("tiles", meshes.write_ply("flat.ply", meshes.grid(12)), "flat", "--origin", "1,2,3", "--unlit")
    spoilt = json.loads(Path("flat/tileset.json").read_text())
    spoilt["root"]["content"]["uri"] = "0/9.glb"
    Path("flat/spoilt.json").write_text(json.dumps(spoilt))
    found = complaints(*(f"{name}/tileset.json" for name in ("survey", "kept", "flat")), "flat/spoilt.json")
    assert found.pop("flat/spoilt.json") and not any(found.values()), found


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_cesium_shows_the_paint_in_its_place_with_no_gap():
    hills = make_survey()
    grid = WIDTH * hills.points.astype(float) + CORNER
    origin = *map(float, from_utm(32, *CORNER[:2])), CORNER[2]
    on_earth = earth_points(*from_utm(32, *grid.T[:2]), grid[:, 2])
    points = (on_earth - earth_points(*origin)) @ east_north_up(*origin[:2]).T
    far = View("survey/tileset.json", origin, (50, 50, 330), (50, 50, 0), (0, 1, 0))
    near = View("survey/tileset.json", origin, (15, 10, 50), (35, 35, 0))
    inner = np.abs(hills.points[:, :2] - 0.5).max(axis=1) < 0.46
    levels = []
    for view, (picture, shown) in zip((far, near), in_cesium([far, near], SIZE)):
        pixels = view.pixels(points, SIZE)
        seen = inner & (pixels > 0).all(axis=1) & (pixels < SIZE).all(axis=1)
        colours = picture[pixels[seen, 1].astype(int), pixels[seen, 0].astype(int)]
        errors = np.abs(colours - paint(*hills.points[seen, :2].T)).mean(axis=1)
        assert seen.sum() > 2000 and np.quantile(errors, 0.8) < 5  # hills hide some of the rest
        covered = (picture != BACKGROUND).any(axis=2)
        assert (ndimage.binary_fill_holes(covered) == covered).all()
        levels.append({int(Path(path).parent.name) for path in shown})
    assert min(levels[0]) >= 3 and len(levels[1]) > 1 and min(levels[1]) <= 1, levels
