"""OBJ and MTL, read and written."""

import json
import struct
import zlib
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
UTM = np.array([500000.0, 4500000.0, 300.0])


def save(text, name="in.obj"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def read(text, ranks=0):
    whittle("convert", save(text), "out.ply", ranks=ranks)
    return meshes.read_ply("out.ply")


def rows(keyword, values, form="%.9g"):
    return "".join(f"{keyword} {' '.join(form % value for value in row)}\n" for row in values.tolist())


def plain(mesh, form="%.17g"):
    return rows("v", mesh.points, form) + rows("f", mesh.faces + 1, "%d")


def png(grey):
    chunks = [b"IHDR" + struct.pack(">IIB4x", 1, 1, 8), b"IDAT" + zlib.compress(bytes([0, grey])), b"IEND"]
    framed = (struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data)) for data in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def library(path):
    """Each material's statements by keyword."""
    sections = (section.splitlines() for section in Path(path).read_text().split("newmtl ")[1:])
    return {name: dict(line.split(" ", 1) for line in lines if line) for name, *lines in sections}


def faces_by(keyword, path):
    counts, name = {}, None
    for line in Path(path).read_text().splitlines():
        if line.startswith(f"{keyword} "):
            name = line.split(" ", 1)[1]
        elif line.startswith("f "):
            counts[name] = counts.get(name, 0) + 1
    return counts


@pytest.mark.parametrize("text", [
    SQUARE + "f 1 2 3 4\n",
    SQUARE + "f -4 -3 -2 -1",
    "f 1 2 3 4\n" + SQUARE,
    SQUARE + "f 1/1/1 2/2/2 3/3/3 4/4/4\n",
    SQUARE + "vt 0 0\nvn 0 0 1\nf 1// 2// 3/0/0 4/\n",
    SQUARE + "o a b\ng c\ns off\nl 1 2\np 3\nf 1 2\nvp 0.5\nfo 1 2 3 4 # a quad\n\x1a",
    SQUARE.replace("\n", " 1.0\n") + "F 1 2 3 4#quad\n",
    (SQUARE + "f 1 2 3 4\n").replace("\n", "\r"),
    (SQUARE + "f 1 2 3 4\n").replace(" ", " \\\n ").replace("\n", "\r\n"),
    "\ufeff" + (SQUARE.replace(" ", " +") + " f 1 2 3 4 ").replace(" ", "\t"),
    "# from C:\\scans\\\n" + SQUARE + "f 1 2 3 4\n",
])
def test_spellings_of_a_square(text):
    mesh = read(text)
    assert mesh.corners[..., :2].tolist() == [[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]]
    assert not mesh.vertex_fields and not mesh.face_fields


@pytest.mark.parametrize("text, cause", [
    ("v 0 0 0\r\nv 0,5 1,5 2\r\n", "line 2: '0,5' has a decimal comma"),
    (SQUARE + "vt 0,5 1\nf 1/1 2/1 3/1\n", "line 5: '0,5' has a decimal comma"),
    (SQUARE + "f 1 2 5\n", "line 5: vertex index 5 is out of range"),
    (SQUARE + "f 0 1 2\n", "vertex index 0 is out of range"),
    (SQUARE + "f -1 -2 -5\nv 2 2 2\n", "vertex index -5 is out of range"),
    (SQUARE + "vn 0 0 1\nf 1//1 2//1 3//2\n", "normal index 2 is out of range"),
    (SQUARE + "f 1 2 3.5\n", "expected an index, found '3.5'"),
    (SQUARE + "f 1 2 18446744073709551619\n", "expected an index"),
    ("v 0 0\n", "line 1: the line ends before a coordinate"),
    ("v\u00a00 0 0\n" + SQUARE + "f 1 2 3\n", "line 1: expected an OBJ statement"),
    (SQUARE + "vn 0 0\nf 1//1 2//1 3//1\n", "line 5: the line ends before a number"),
    (SQUARE + "f 1 2 3\n4\n", "line 6: expected an OBJ statement"),
    (SQUARE + "f 1 2 3\nf 1 3", "truncated"),
    (SQUARE + "v nan 0 0\nf 1 2 5\n", "finite"),
    (SQUARE, "no "),
    (SQUARE.encode("utf-16"), "UTF-16"),
    pytest.param(SQUARE + "f" + " 1" * 32769, "limit of 32768 corners", id="polygon"),
    pytest.param(SQUARE + "#" * (2 << 20), "line 5: the line is longer", id="line"),
    pytest.param("".join(f"usemtl {i}\n" for i in range(16385)), "limit of 16384 materials", id="materials"),
])
def test_refusals(text, cause):
    message = refusal("convert", save(text), "out.ply")
    assert "in.obj" in message and cause in message


def test_a_concave_polygon():
    mesh = read("v 0 0 0\nv 2 1 0\nv 4 0 0\nv 2 4 0\nf 1 2 3 4\n")
    assert mesh.area == 6 and (mesh.normals[:, 2] > 0).all()


def test_corners_index_their_own_tables():
    tables = SQUARE + "vt 0.25\nvt 0.5 0.75 0\nvn -1.#IND00 1.#QNAN0 -nan(ind)\nvn 0 1 0\nvn -nan(ind) nan 0\n"
    mesh = read(tables + "f 1/2/2 2/-2/-2 3/1/2\nf 1//1 3//1 4\n")
    assert mesh.face_fields["texcoord"].tolist() == [[0.5, 0.75, 0.25, 0, 0.25, 0], [0] * 6]
    assert mesh.vertex_fields["ny"][mesh.faces].tolist() == [[1] * 3, [0] * 3]
    assert mesh.vertex_fields["nz"][mesh.faces].tolist() == [[0] * 3, [1] * 3]


@pytest.mark.parametrize("colors, red", [
    (["1 0 0", "0.2 0 0", "0 0 0 1"], [255, 51, 0]),
    (["255 0 0", "1 0 0", "51 0 0"], [255, 1, 51]),
    (["", "0.2 0 0", ""], [255, 51, 255]),
])
def test_vertex_colors(colors, red):
    mesh = read("".join(f"{line} {color}\n" for line, color in zip(SQUARE.splitlines(), colors)) + "f 1 2 3\n")
    assert mesh.vertex_fields["red"].tolist() == red


def test_six_digits_stay_float_and_georeferenced_ones_do_not():
    mesh = meshes.hills(6)
    assert read(plain(mesh, "%.6f")).points.dtype == np.float32
    mesh.points = (mesh.points + UTM).round(3)
    assert (read(plain(mesh, "%.3f")).corners == mesh.corners).all()
    whittle("convert", "out.ply", "again.obj")
    assert (read(Path("again.obj").read_text()).corners == mesh.corners).all()


def test_soup_is_welded():
    ring = meshes.torus(10)
    meshes.assert_valid(read("".join(rows("v", corners) + "f -3 -2 -1\n" for corners in ring.corners)), euler=0)


def test_many_blocks_on_any_number_of_ranks():
    """Relative indices and the material and group in force reach across blocks."""
    mesh = meshes.hills(150)
    corners = [" ".join(f"{i + 1}/{i - len(mesh.points)}" for i in face) for face in mesh.faces.tolist()]
    faces = [f"f {face}\n" for face in corners]
    faces[100] = "usemtl b\n" + faces[100]
    faces[44000] = "usemtl a\n" + faces[44000]
    faces[30000] = "g east\n" + faces[30000]
    text = "o west\n" + rows("v", mesh.points) + rows("vt", mesh.points[:, :2]) + "".join(faces)
    save(text.replace("\n", "\r\n"))
    written = []
    for ranks in (0, 3):
        whittle("convert", "in.obj", "out.obj", ranks=ranks)
        written.append(Path("out.obj").read_bytes())
    assert written[0] == written[1]
    assert faces_by("usemtl", "out.obj") == {"(null)": 100, "b": 43900, "a": 1000}
    assert faces_by("g", "out.obj") == {"west": 30000, "east": 15000}
    result = read(written[0], ranks=2)
    assert len(result.points) == len(mesh.points) and result.area == pytest.approx(mesh.area)
    assert (result.face_fields["texcoord"].reshape(-1, 3, 2) == result.corners[..., :2]).all()
    line = (text + "f").count("\n") + 1
    assert f"line {line}: vertex index 0" in refusal("convert", save(text + "f 0 1 2\n"), "bad.ply", ranks=3)


def test_groups_pass_through_ply_and_join_by_name():
    save(SQUARE + "f 1 2 3\no Dach süd\nf 1 3 4\n", "0.obj")
    save(SQUARE.replace(" 0\n", " 1\n") + "g wall\nf 1 2 3\ng Dach süd\nf 1 3 4\n", "1.obj")
    whittle("convert", "0.obj", "1.obj", "out.ply")
    assert meshes.read_ply("out.ply").face_fields["group"].tolist() == [0, 1, 2, 1]
    whittle("convert", "out.ply", "out.obj")
    assert faces_by("g", "out.obj") == {"default": 1, "Dach süd": 2, "wall": 1}


def test_too_many_groups_are_left_out():
    source = save(SQUARE + "".join(f"g {i}\nf 1 2 3\n" for i in range(4097)))
    assert "more than 4096" in whittle("convert", source, "out.ply").stderr
    assert not meshes.read_ply("out.ply").face_fields


def test_a_round_trip_keeps_every_bit():
    mesh = meshes.torus(12)
    random = np.random.default_rng(1)
    mesh.points = mesh.points.astype("f4")
    normals = (mesh.points / np.linalg.norm(mesh.points, axis=1, keepdims=True)).T
    colors = random.integers(0, 256, normals.shape, "u1")
    mesh.vertex_fields = dict(zip(("nx", "ny", "nz", "red", "green", "blue"), (*normals, *colors)))
    mesh.face_fields = {"texcoord": random.random((len(mesh.faces), 6), "f4")}
    mesh.comments = ["EPSG:32633"]
    whittle("convert", meshes.write_ply("in.ply", mesh), "between.obj")
    result = read(Path("between.obj").read_text())
    assert result.points.dtype == np.float32 and (result.corners == mesh.corners).all()
    for name, values in mesh.vertex_fields.items():
        assert (result.vertex_fields[name][result.faces] == values[mesh.faces]).all()
    assert (result.face_fields["texcoord"] == mesh.face_fields["texcoord"]).all()
    assert "EPSG:32633" in result.comments


def textured(mtl, mtllib="in.mtl"):
    save(mtl, "scan/in.mtl")
    faces = "vt 0 0\nusemtl Straße 1\nf 1/1 2/1 3/1\ng roof\nusemtl glass\nf 1/1 3/1 4/1\n"
    return save(f"mtllib {mtllib}\n" + SQUARE + faces, "scan/in.obj")


def test_materials_and_textures_reach_the_output_folder():
    source = textured(
        "\ufeffnewmtl unused\r\nmap_Kd absent.png\r\nnewmtl Straße 1\r\n\tKd 0 0 0\r\nTr 1\r\nKs 0.5 0.5 0.5\r\n"
        "map_kd -clamp on -s 2 4 maps\\stone wall.png\r\nmap_Bump -bm 0.3 D:\\old\\bumps.png\r\n"
        "newmtl glass\r\nKd 0.25 0.5 1\r\nd 0.5\r\nKe 1 0 0\r\n"
    )
    save(png(10), "scan/maps/stone wall.png")
    save(png(20), "scan/bumps.png")
    Path("result").mkdir()
    assert "warning" not in whittle("convert", source, "result/a b.obj").stderr
    street, glass = library("result/a b.mtl").values()
    options, _, image = street["map_Kd"].partition(" -s 2 4 1 ")
    assert options == "-clamp on -o 0 0 0" and Path("result", image).read_bytes() == png(10)
    assert Path("result", street["map_Bump"].removeprefix("-bm 0.3 ")).read_bytes() == png(20)
    assert (street["Kd"], street["Ks"], "d" in street) == ("1 1 1", "0.5 0.5 0.5", False)
    assert glass == {"Kd": "0.25 0.5 1", "d": "0.5", "Ke": "1 0 0"}
    assert faces_by("usemtl", "result/a b.obj") == {"Straße 1": 1, "glass": 1}

    whittle("convert", "result/a b.obj", "between.glb")
    glb = Path("between.glb").read_bytes()
    materials = json.loads(glb[20:20 + struct.unpack_from("<I", glb, 12)[0]])["materials"]
    assert materials[1]["pbrMetallicRoughness"]["baseColorFactor"] == [0.25, 0.5, 1, 0.5]
    assert png(10) in glb
    whittle("convert", "between.glb", "back.obj")
    assert library("back.mtl")["glass"] == glass
    assert Path(library("back.mtl")["Straße 1"]["map_Bump"].removeprefix("-bm 0.3 ")).read_bytes() == png(20)


@pytest.mark.parametrize("mtl, mtllib, warning", [
    ("newmtl Straße 1\nnewmtl glass\n", "in.mtl gone.mtl", "gone.mtl is missing"),
    ("", "in.mtl", "no material library defines"),
    ("newmtl Straße 1\nnewmtl glass\nmap_Kd gone.png\n", "C:\\work\\in.mtl", "gone.png"),
])
def test_what_is_missing_is_one_warning(mtl, mtllib, warning):
    told = whittle("convert", textured(mtl, mtllib), "out.obj", ranks=2).stderr
    assert told.count("warning") == 1 and warning in told
    assert faces_by("usemtl", "out.obj") == {"Straße 1": 1, "glass": 1}


def test_decimal_commas_in_a_library():
    source = textured("newmtl glass\nKd 0,8 0,8 0,8\n")
    assert "in.mtl: line 2: '0,8' has a decimal comma" in refusal("convert", source, "out.obj")


def test_another_programs_library_is_not_replaced():
    source = Path(textured("newmtl glass\nKd 1 0 0\n")).rename("scan/large.obj")
    whittle("convert", source, "scan/in.obj")
    assert Path("scan/in.mtl").read_text() == "newmtl glass\nKd 1 0 0\n"
    assert "mtllib in.whittle.mtl" in Path("scan/in.obj").read_text()


def test_tiles_whose_materials_share_a_name():
    for tile in (0, 1):
        save(f"newmtl m\nKd {tile} 1 1\n", f"{tile}.mtl")
        save(f"mtllib {tile}.mtl\nusemtl m\n" + SQUARE + f"f 1 {2 + tile} {3 + tile}\n", f"{tile}.obj")
    whittle("convert", "0.obj", "1.obj", "out.obj")
    assert {name: material["Kd"] for name, material in library("out.mtl").items()} == {"m": "0 1 1", "m_1": "1 1 1"}
