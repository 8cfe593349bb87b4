import json
import struct
import zlib
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, refusal, whittle


def generate(kind, triangles, *options, **how):
    whittle("generate", kind, "out.ply", "--triangles", triangles, *options, **how)
    return meshes.read_ply("out.ply")


@pytest.mark.parametrize("triangles", [1, 100, 5000, 150_001])
def test_the_body_is_one_closed_surface(triangles):
    body = generate("body", triangles)
    meshes.assert_valid(body, euler=2)
    assert meshes.component_count(body) == 1
    assert len(np.unique(body.points, axis=0)) == len(np.unique(body.faces)) == len(body.points)
    assert ((body.corners[:, 0] * body.normals).sum(axis=1) > 0).all()  # so it cannot cut itself


@pytest.mark.parametrize("triangles", [1, 100, 150_001])
def test_the_terrain_is_one_open_sheet(triangles):
    terrain = generate("terrain", triangles)
    meshes.assert_valid(terrain, euler=1, closed=False)
    assert (terrain.normals[:, 2] > 0).all()
    assert terrain.normals[:, 2].sum() / 2 == pytest.approx(4)


@pytest.mark.parametrize("seed", range(4))
def test_the_terrain_has_flats_and_cliffs(seed):
    normals = generate("terrain", "200k", "--seed", seed).normals
    upright = normals[:, 2] / np.linalg.norm(normals, axis=1)
    assert (upright == 1).mean() > 0.03 and (upright < 0.5).mean() > 0.01


def test_the_body_has_uneven_detail():
    small, large = np.percentile(np.linalg.norm(generate("body", "100k").normals, axis=1), [5, 95])
    assert large > 5 * small


@pytest.mark.parametrize("kind", ["body", "terrain", "scan"])
@pytest.mark.parametrize("triangles", [100_003, 345_678])
def test_the_count_is_near_and_reported(kind, triangles):
    mesh = generate(kind, triangles, "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    assert len(mesh.faces) == report["output_triangles"] == pytest.approx(triangles, rel=0.001)
    assert len(mesh.points) == report["output_vertices"]


@pytest.mark.parametrize("kind", ["body", "terrain", "scan"])
def test_only_the_seed_changes_the_bytes(kind):
    def made(*options, **how):
        generate(kind, "150k", *options, **how)
        return Path("out.ply").read_bytes()

    assert made() == made(ranks=3) == made(env={"WHITTLE_PORTABLE": "1"}) != made("--seed", 1)


@pytest.mark.parametrize("kind", ["body", "scan"])
def test_other_formats_hold_the_same_mesh(kind):
    direct = generate(kind, "150k")
    whittle("generate", kind, "out.glb", "--triangles", "150k", ranks=2)
    whittle("convert", "out.glb", "back.ply")
    back = meshes.read_ply("back.ply")
    assert len(back.points) == len(direct.points)
    np.testing.assert_array_equal(back.corners, direct.corners)


def opposite_faces(mesh):
    """For each side of each face, the face that runs along it the other way, or -1."""
    starts, ends = mesh.faces.reshape(-1), np.roll(mesh.faces, -1, axis=1).reshape(-1)
    keys, wanted = starts * len(mesh.points) + ends, ends * len(mesh.points) + starts
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
    return np.where(keys[found] == wanted, found // 3, -1).reshape(-1, 3)


def loop_lengths(mesh):
    boundary = opposite_faces(mesh) < 0
    following = dict(zip(mesh.faces[boundary], np.roll(mesh.faces, -1, axis=1)[boundary]))
    assert len(following) == boundary.sum(), "two loops meet at a vertex"
    lengths = []
    while following:
        at, before = next(iter(following)), len(following)
        while at in following:
            at = following.pop(at)
        lengths.append(before - len(following))
    return np.array(lengths)


def topology(mesh):
    """The numbers of components, boundary loops and handles."""
    components, loops = meshes.component_count(mesh), len(loop_lengths(mesh))
    return np.array([components, loops, components - (loops + meshes.validity(mesh)["euler"]) / 2])


def unit_normals(mesh):
    return mesh.normals / np.linalg.norm(mesh.normals, axis=1, keepdims=True)


@pytest.mark.parametrize("seed, triangles", enumerate([500, 1000, 5001, 99_999, 100_000, 250_000]))
def test_the_scan_is_a_valid_manifold(seed, triangles):
    scan = generate("scan", triangles, "--seed", seed)
    counts = meshes.validity(scan)
    assert not any(counts[name] for name in meshes.DAMAGE), counts
    assert triangles - len(scan.faces) in (0, 1)
    assert len(np.unique(scan.points, axis=0)) == len(np.unique(scan.faces)) == len(scan.points)
    assert loop_lengths(scan).sum() == counts["open_edges"] > 0
    normals, opposite = unit_normals(scan), opposite_faces(scan)
    assert (normals[opposite] * normals[:, None]).sum(axis=2)[opposite >= 0].min() > -0.9  # far from a fold


def test_a_panel_of_many_tiles_has_no_cracks():
    whittle("generate", "scan", "out.ply", "--triangles", "6M", "--report", "report.json", ranks=2)
    info = json.loads(whittle("info", "out.ply", "--json").stdout)
    assert info["vertices"] == json.loads(Path("report.json").read_text())["output_vertices"]
    assert info["nonmanifold_edges"] == info["misoriented_edges"] == info["folds"] == 0
    assert info["open_edges"] < 0.009 * 3 * info["triangles"]  # cracks between tiles would more than double them


def test_the_scan_has_the_flaws_of_a_real_one_in_proportion():
    for triangles in 50_000, 300_000:
        scan = generate("scan", triangles)
        assert topology(scan) * 1e6 / triangles == pytest.approx([750, 1700, 2000], rel=0.4)
    lengths = loop_lengths(scan)
    assert 0.35 < (lengths <= 4).mean() < 0.65 and lengths.min() == 3 and (lengths > 100).sum() > 3
    level = np.abs(unit_normals(scan)) > 0.95
    assert level.mean(axis=0).min() > 0.1 and level.any(axis=1).mean() > 0.75  # floors, and walls both ways
    assert (np.abs(unit_normals(scan)).max(axis=1) > 0.99999).mean() < 0.01  # none without noise


def hits(mesh, starts, ends):
    """Pairs of a segment and a face that it passes through, as two arrays of indices."""
    corners, normals, pairs = mesh.corners, mesh.normals, []
    low, high = corners.min(axis=1), corners.max(axis=1)
    order = np.lexsort(np.floor(2 * starts).T)  # so that each batch is near few faces
    for first in range(0, len(starts), 128):
        batch = order[first:first + 128]
        least, most = np.minimum(starts[batch], ends[batch]), np.maximum(starts[batch], ends[batch])
        near = np.flatnonzero(((low <= most.max(axis=0)) & (high >= least.min(axis=0))).all(axis=1))
        segment, face = np.nonzero(((low[near] <= most[:, None]) & (high[near] >= least[:, None])).all(axis=2))
        pairs.append([batch[segment], near[face]])
    segment, face = np.hstack(pairs)
    rays, along = corners[face] - starts[segment, None], (ends - starts)[segment]
    turns = (np.cross(rays, np.roll(rays, -1, axis=1)) * along[:, None]).sum(axis=2)
    sides = [((at[segment] - corners[face, 0]) * normals[face]).sum(axis=1) for at in (starts, ends)]
    through = (sides[0] * sides[1] < 0) & ((turns > 0).all(axis=1) | (turns < 0).all(axis=1))
    return segment[through], face[through]


def test_the_scan_has_thin_sheets_and_does_not_cross_itself():
    scan = generate("scan", "20k")
    edges = np.stack([scan.faces, np.roll(scan.faces, -1, axis=1)], axis=2).reshape(-1, 2)
    edges = edges[edges[:, 0] < edges[:, 1]]
    edge, face = hits(scan, *scan.points.astype(float)[edges.T])
    assert (edges[edge, :, None] == scan.faces[face, None]).any(axis=(1, 2)).all()  # they only touch

    normals, centres = unit_normals(scan), scan.corners.mean(axis=1)
    depth = 0.3 * np.sqrt(2 * scan.area / len(scan.faces)) * normals
    front, back = hits(scan, centres - 0.01 * depth, centres - depth)
    assert ((normals[front] * normals[back]).sum(axis=1) < -0.9).sum() > 100


def read_png(path):
    """Reads RGB without filters, as the program writes it."""
    data, packed, at = Path(path).read_bytes(), b"", 8
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        packed += data[at + 8:at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    width, height = struct.unpack_from(">II", data, 16)
    rows = np.frombuffer(zlib.decompress(packed), "u1").reshape(height, -1)
    assert not rows[:, 0].any()
    return rows[:, 1:].reshape(height, width, 3)


def pages_of(mesh):
    return [read_png(line.split()[1]) for line in mesh.comments if line.startswith("TextureFile")]


def color_errors(scan):
    """At each corner and centre of each face: the filtered texture against the manual's formula."""
    weights = np.vstack([np.eye(3), np.full(3, 1 / 3)])
    points = weights @ scan.corners
    coarse, fine = (1 - abs(2 * (t % 1) - 1) for t in (points / 3, 2 * (points + points.sum(2, keepdims=True))))
    errors = 175 * coarse + 80 * fine
    for number, page in enumerate(pages_of(scan)):
        here = scan.face_fields["texnumber"] == number
        texels = weights @ scan.face_fields["texcoord"][here].reshape(-1, 3, 2) * page.shape[1::-1] - 0.5
        for step in np.ndindex(2, 2):
            texel = np.floor(texels).astype(int) + step
            share = (1 - abs(texels - texel)).prod(axis=2, keepdims=True)
            errors[here] -= share * page[::-1][texel[..., 1], texel[..., 0]]
    return abs(errors)


@pytest.mark.parametrize("triangles, texels", [(2000, 500_000), (100_000, 3_000_000)])
def test_the_atlas_is_fragmented_and_shows_the_position(triangles, texels):
    plain = generate("scan", triangles)
    scan = generate("scan", triangles, "--texels", texels)
    np.testing.assert_array_equal(scan.corners, plain.corners)
    assert len(scan.points) == len(plain.points)
    assert sum(page.size / 3 for page in pages_of(scan)) == pytest.approx(texels, rel=0.2)
    errors = color_errors(scan)
    assert errors.mean() < 2 and errors.max() < 40

    texcoords = scan.face_fields["texcoord"].reshape(-1, 3, 2) + scan.face_fields["texnumber"][:, None, None]
    atlas = meshes.Mesh(np.pad(texcoords.reshape(-1, 2), [(0, 0), (0, 1)]), meshes.soup(scan).faces)
    assert (atlas.normals[:, 2] > 0).all()
    assert 5 < triangles / meshes.component_count(meshes.welded(atlas)) < 15


@pytest.mark.parametrize("extension", ["ply", "obj", "glb", "gltf", "h5", "xdmf"])
def test_each_format_gets_the_images_and_the_same_bytes(extension):
    def made(folder, *options, **how):
        Path(folder).mkdir()
        output = f"{folder}/out.{extension}"
        whittle("generate", "scan", output, "--triangles", "10k", "--texels", "1.5M", *options, **how)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    files = made("a")
    assert files == made("b", ranks=3, env={"WHITTLE_PORTABLE": "1"})
    assert all(name.startswith(("out.", "scan-")) for name in files)
    whittle("convert", f"a/out.{extension}", "back.ply")
    scan = meshes.read_ply("back.ply")
    assert len(pages_of(scan)) > 1 and color_errors(scan).mean() < 2


@pytest.mark.skipif(b"__asan_init" in WHITTLE.read_bytes(), reason="the sanitizer takes memory of its own")
def test_the_images_need_not_fit_in_memory():
    generate("scan", "10k", "--texels", "20M", "--memory", "50M", "--report", "r.json", ranks=1)
    assert json.loads(Path("r.json").read_text())["peak_bytes"] < 50 << 20  # the texels take 60 MB


def test_stl_gets_a_warning_for_a_texture():
    assert "cannot hold textures" in whittle("generate", "scan", "out.stl", "-t", "1k", "--texels", "1M").stderr
    assert [path.name for path in Path().iterdir()] == ["out.stl"]


def test_refusals():
    assert "500" in refusal("generate", "scan", "out.ply", "-t", 499, status=2)
    assert "only a scan" in refusal("generate", "body", "out.ply", "-t", "1k", "--texels", "1M", status=2)
    for texels in "1k", "1G":
        assert "limits" in refusal("generate", "scan", "out.ply", "-t", "1k", "--texels", texels, "-j1", status=2)
    assert "terrain or scan" in refusal("generate", "teapot", "out.ply", "-t", 10, status=2)
    assert "100G" in refusal("generate", "body", "out.ply", "-t", "101G", "--jobs", 1, status=2)
    assert ".h5" in refusal("generate", "body", "out.ply", "-t", "9G", "--jobs", 1, status=2)
