"""Folders and lists as inputs, and tiles that are each read by one rank."""

import gzip
import json
import os
import shutil
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import WHITTLE, refusal, run, whittle
from scenes import Gltf, as_ply, png, read_glb


def tile(number, side=2):
    """Tiles lie side by side along x, so a face's place tells its tile."""
    mesh = meshes.grid(side)
    mesh.points = (mesh.points + [number, 0, 0]).astype("f4")
    return mesh


def write_tiles(*paths):
    for number, path in enumerate(paths):
        Path(path).parent.mkdir(exist_ok=True)
        meshes.write_ply(path, tile(number))
    return paths


def tiles_in(*inputs, ranks=0):
    return as_ply(*inputs, ranks=ranks).corners[::8, :, 0].mean(axis=1).astype(int).tolist()


def compress(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(Path(path).read_bytes(), 1))
    Path(path).unlink()


def write_obj(path, number):
    """Two faces, whose materials and groups recur in other tiles in another order."""
    corners = "".join(f"v {number + x} {y} 0\n" for x, y in ((0, 0), (1, 0), (1, 1), (0, 1)))
    faces = (f"usemtl m{(number + i) % 5}\ng g{(number + 2 * i) % 7}\nf 1 {2 + i} {3 + i}\n" for i in (0, 1))
    Path(path).write_text(f"# survey {number % 3}\nmtllib all.mtl\n{corners}l 1 2\n{''.join(faces)}")


def write_mixed_tiles(count):
    Path("tiles").mkdir()
    Path("tiles/all.mtl").write_text("".join(f"newmtl m{i}\nKd 0 0 0.{i}\nmap_Kd {i % 2}.png\n" for i in range(5)))
    Path("tiles/0.png").write_bytes(png(0))
    for number in range(count):
        name, mesh = f"tiles/{number:03}", tile(number, side=60 if number == 9 else 2)
        if number % 3 == 0 and number != 9:
            write_obj(name + ".obj", number)
        elif number % 3 == 1:
            model = Gltf(mesh, materials=[{"name": f"g{number % 4}"}], cameras=[{}], textures=[{"source": 0}])
            model.add("images", {"bufferView": model.view(png(number % 4)), "mimeType": "image/png"})
            model.json["materials"][0]["emissiveTexture"] = {"index": 0}
            model.json["meshes"][0]["primitives"][0]["material"] = 0
            model.save(name + ".glb")
        else:
            mesh.comments = ["TextureFile lost.png", f"flight {number % 4}"]
            mesh.vertex_fields = {f"field{number % 2}": np.full(len(mesh.points), number, "f4")}
            meshes.write_ply(name + ".ply", mesh)
        if number % 4 == 0:
            compress(next(Path().glob(name + ".*")))
    for name in ("a.stl", "b.h5", "c.gltf"):
        whittle("convert", meshes.write_ply("one.ply", tile(count)), f"tiles/{name}")
        count += 1


def test_a_folder_is_its_mesh_files_in_the_order_of_their_bytes():
    write_tiles("in/10.ply", "in/9.PLY", "in/Z.ply", "in/a.ply", "in/é.ply")
    for name in (".hidden.ply", "._a.ply", "a.ply~", "a.ply.tmp", "a.mtl", "a.png", "a.bin", "a.ply.gz"):
        Path("in", name).write_text("no mesh")
    write_tiles("in/inner.ply/0.ply")
    assert tiles_in("in") == tiles_in("in/") == [0, 1, 2, 3, 4]
    assert json.loads(whittle("info", "in", "--json").stdout)["components"] == 1


def test_an_hdf5_file_and_its_xdmf_file_are_read_once():
    Path("in").mkdir()
    whittle("convert", *write_tiles("one.ply"), "in/a.h5")
    assert tiles_in("in") == [0]
    for extension in ("h5", "xdmf"):
        os.rename(f"in/a.{extension}", f"in/b.{extension}")
    assert tiles_in("in") == [0]


def test_a_list_has_paths_from_its_own_folder():
    write_tiles("in/a b.ply", "in/@c.ply", "other/d.ply", "e.ply")
    Path("in/list").write_bytes(f"\ufeff@c.ply\r\n\r\n \n../other\n{Path('e.ply').resolve()}\na b.ply".encode())
    assert tiles_in("@in/list", "e.ply") == [1, 2, 3, 0, 3]
    run(["sh", "-c", f"echo other/d.ply | {WHITTLE} convert @/dev/stdin piped.ply"])
    assert tiles_in("piped.ply") == [2]


def test_a_file_whose_name_starts_with_an_at_sign_is_no_list():
    write_tiles("a.ply", "@a.ply")
    assert tiles_in("@a.ply") == [1]


@pytest.mark.parametrize(
    "text, told",
    [
        (b"\r\n\n", "list: the list names no files"),
        (b"a.ply\n\nb.ply\n", "list: line 3: cannot open b.ply: No such file"),
        ("a.ply".encode("utf-16"), "list: line 1 is not a path"),
        (b"a.ply\n" + b"x" * 5000, "list: line 2 is not a path"),
        (b"empty", "empty: the folder has no mesh files"),
        (None, "@list: cannot read the list: No such file"),
    ],
    ids=range(6),
)
def test_bad_lists_and_folders_are_named(text, told):
    write_tiles("a.ply")
    Path("empty").mkdir()
    if text:
        Path("list").write_bytes(text)
    assert told in refusal("convert", "@list", "out.ply", "--jobs", 2)


def test_a_missing_folder_is_not_taken_for_an_unknown_format():
    assert "tiles/: cannot open: No such file" in refusal("info", "tiles/")


def test_the_number_of_files_is_limited():
    Path("in").mkdir()
    for number in range(500):
        Path(f"in/{number}.ply").touch()
    Path("list").write_text("in\n" * 2001)
    assert "more input files than the limit of 1000000" in refusal("info", "@list")


@pytest.mark.parametrize("output", ["in/out.ply", "in/out.h5"])
def test_an_output_in_the_input_folder_is_not_read_back(output):
    write_tiles("in/a.ply", "in/b.ply")
    assert "the output is in an input folder" in whittle("convert", "in", output).stderr
    assert "this output is also an input" in refusal("convert", "in", output)


def test_compare_and_a_dry_run_take_folders_and_lists():
    Path("list").write_text("\n".join(write_tiles("in/a.ply", "in/b.ply", "in/c.ply")[:2]))
    compared = whittle("compare", "in", "@list").stdout.splitlines()
    assert [line.split()[1:] for line in compared if line.startswith("triangles")] == [["24", "16"]]
    assert "triangles       24\n" in whittle("convert", "in", "out.ply", "--dry-run", "--jobs", 2).stdout


def test_mixed_tiles_give_the_same_bytes_and_warnings_on_any_ranks():
    write_mixed_tiles(40)
    results = set()
    for ranks, options in ((0, ["--jobs", 1]), (0, ["--jobs", 2]), (0, ["--jobs", 7]), (3, [])):
        told = whittle("convert", "tiles", "out.glb", *options, ranks=ranks).stderr.splitlines()
        warnings = tuple(line for line in told if "warning" in line)
        results.add((Path("out.glb").read_bytes(), warnings))
    assert len(results) == 1
    for cause in ("lost.png is missing", "1.png is missing", "cameras", "points and lines"):
        assert sum(cause in line for line in warnings) == 1, warnings
    names = [material.get("name") for material in read_glb("out.glb").json["materials"]]
    assert names[:6] == ["m0", "m1", "g1", None, "m3", "m4"]


def test_each_tile_keeps_its_own_materials_and_groups():
    Path("in").mkdir()
    Path("in/all.mtl").write_text("".join(f"newmtl m{i}\nKd 0 0 0.{i}\n" for i in range(5)))
    for number in range(600):  # two batches
        write_obj(f"in/{number:03}.obj", number)
    whittle("convert", "in", "out.obj", "--jobs", 2)
    named, places, faces = {}, [], set()
    for keyword, *rest in filter(None, map(str.split, Path("out.obj").read_text().splitlines())):
        named[keyword] = rest
        if keyword == "v":
            places.append(int(rest[0]))
        if keyword == "f":
            faces.add((min(places[int(corner) - 1] for corner in rest), *named["usemtl"], *named["g"]))
    assert faces == {(x, f"m{(x + i) % 5}", f"g{(x + 2 * i) % 7}") for x in range(600) for i in (0, 1)}


@pytest.mark.parametrize("damage", ["truncated", "NaN"])
def test_the_first_bad_tile_is_named_on_any_ranks(damage):
    paths = write_tiles(*(f"in/{number:03}.ply" for number in range(530)))
    for number in (200, 270, 529):
        mesh = tile(number)
        mesh.points[4, 1] = np.nan
        meshes.write_ply(paths[number], mesh)
        if damage == "truncated":
            os.truncate(paths[number], 200)
    told = {refusal("convert", "in", "out.ply", "--jobs", jobs) for jobs in (1, 2, 5)}
    assert len(told) == 1 and all("in/200.ply" in message and damage in message for message in told)


def test_shuffled_tiles_are_regrouped_alike_on_any_ranks():
    Path("in").mkdir()
    meshes.write_ply("in/2.ply", meshes.shuffled(tile(0, side=256)))
    shutil.copy("in/2.ply", "in/3.ply")
    for path in ("in/2.ply", "in/3.ply", *write_tiles("in/0.ply", "in/1.ply")):
        compress(path)
    results = set()
    for jobs in (1, 3):
        whittle("simplify", "in", "out.ply", "--ratio", 0.9, "--jobs", jobs)
        results.add(Path("out.ply").read_bytes())
    assert len(results) == 1
