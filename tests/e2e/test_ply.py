"""Reading and writing PLY, as the programs that people use write it."""

import gzip
import struct
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle

LITTLE, BIG = "binary_little_endian", "binary_big_endian"
ENCODINGS = ["ascii", LITTLE, BIG]
INDICES = "list uchar int vertex_indices"
CODES = {
    **dict(zip("char uchar short ushort int uint float double".split(), "bBhHiIfd")),
    **dict(zip("int8 uint8 int16 uint16 int32 uint32 float32 float64 int64 uint64".split(), "bBhHiIfdqQ")),
}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)
LAND = meshes.hills(6)
LAND.points = (np.round(LAND.points * 1024) / 1024).astype("f4")


def row_bytes(declarations, row, encoding):
    codes, values = "", []
    for declaration, value in zip(declarations, row):
        words = declaration.split()
        codes += CODES[words[1]] + CODES[words[2]] * len(value) if words[0] == "list" else CODES[words[0]]
        values += [len(value), *value] if words[0] == "list" else [value]
    if encoding == "ascii":
        return " ".join(map(repr, values)).encode() + b"\n"
    return struct.pack("<>"[encoding == BIG] + codes, *values)


def ply(elements, encoding=LITTLE, notes=()):
    """`elements` maps each name to its columns, and those map a property's declaration to its values."""
    header, body = ["ply", f"format {encoding} 1.0", *notes], []
    for name, columns in elements.items():
        rows = list(zip(*(c.tolist() if isinstance(c, np.ndarray) else c for c in columns.values())))
        header += [f"element {name} {len(rows)}", *(f"property {declaration}" for declaration in columns)]
        body += [row_bytes(columns, row, encoding) for row in rows]
    return "\n".join([*header, "end_header\n"]).encode() + b"".join(body)


def xyz(points, kind="float"):
    return {f"{kind} {axis}": points[:, i] for i, axis in enumerate("xyz")}


def land(encoding=LITTLE, vertex=None, face=None, notes=()):
    vertices, faces = {**xyz(LAND.points), **(vertex or {})}, {INDICES: LAND.faces, **(face or {})}
    return ply({"vertex": vertices, "face": faces}, encoding, notes)


def convert(data, ranks=0, name="in.ply"):
    Path(name).write_bytes(data)
    whittle("convert", name, "out.ply", ranks=ranks)
    return meshes.read_ply("out.ply")


def refuse(data, ranks=0):
    Path("in.ply").write_bytes(data)
    message = refusal("convert", "in.ply", "out.ply", ranks=ranks)
    assert "in.ply" in message
    return message


def assert_land(mesh):
    assert np.array_equal(mesh.corners, LAND.corners) and len(mesh.points) == len(LAND.points)


def assert_field(mesh, name, values):
    found = mesh.vertex_fields[name][mesh.faces]
    assert np.array_equal(found, np.asarray(values)[LAND.faces], equal_nan=True)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings_give_float_triangles(encoding):
    mesh = convert(land(encoding))
    assert_land(mesh)
    assert mesh.points.dtype == "f4"
    assert b"property list uchar int vertex_indices\n" in Path("out.ply").read_bytes()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "position, indices",
    [("short", "uint32 uint16"), ("float64", "int int"), ("int", "uint8 char"), ("int64", "int64 uint64")],
)
def test_any_types_and_order(encoding, position, indices):
    points = (LAND.points * 1024).astype(int)
    vertex = dict(reversed(xyz(points, position).items()))
    mesh = convert(ply({"face": {f"list {indices} vertex_index": LAND.faces}, "vertex": vertex}, encoding))
    assert np.array_equal(mesh.corners, points[LAND.faces]) and mesh.points.dtype == "f4"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_unknown_elements_and_lists_are_passed_over(encoding):
    views = [list(range(i % 4)) for i in range(len(LAND.points))]
    elements = {
        "camera": {"double focal": [35.0, 50.0], "list uchar short size": [[640, 480], []]},
        "nothing": {"int a": []},
        "vertex": {"list uchar ushort views": views, **xyz(LAND.points)},
        "face": {"float quality": [0.5] * len(LAND.faces), INDICES: LAND.faces},
        "edge": {"int vertex1": [0, 1], "int vertex2": [1, 2]},
    }
    assert_land(convert(ply(elements, encoding)))
    warnings = whittle("convert", "in.ply", "out.ply").stderr
    assert "left out: the element camera; the vertex property views; the element edge\n" in warnings


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_attributes_and_fields_are_kept(encoding):
    number = np.arange(len(LAND.points))
    fields = {
        "uchar red": number, "uchar green": 255 - number, "uchar blue": number * 5, "uchar alpha": number + 9,
        "float nx": 0 * number, "float ny": number % 2, "float nz": number % 2 - 1,
        "float scalar_C2M": np.where(number % 5, number / 4, np.nan), "double gps_time": 3e8 + number / 1024,
        "char class": -number, "ushort source": 60000 + number, "uint id": 2**32 - 1 - number,
    }  # fmt: skip
    segments = np.arange(len(LAND.faces)) // 7 - 3
    mesh = convert(land(encoding, fields, {"short segment": segments}))
    assert_land(mesh)
    for declaration, values in fields.items():
        kind, name = declaration.split()
        assert mesh.vertex_fields[name].dtype == CODES[kind]
        assert_field(mesh, name, values)
    assert np.array_equal(mesh.face_fields["segment"], segments)


@pytest.mark.parametrize(
    "kind, prefix, scale", [("float", "", 1 / 255), ("float", "", 1.0), ("int", "", 1), ("uchar", "diffuse_", 1)]
)
def test_colours_of_any_range(kind, prefix, scale):
    level = np.arange(len(LAND.points)) * 5
    mesh = convert(land(vertex={f"{kind} {prefix}{name}": level * scale for name in ("red", "green", "blue")}))
    assert_field(mesh, "green", level)


def test_face_colours_split_vertices_only_where_they_differ():
    red = 255 * (LAND.corners[:, :, 0].mean(axis=1) > 0.5)
    mesh = convert(land(face={f"uchar {name}": red for name in ("red", "green", "blue")}))
    assert (mesh.vertex_fields["red"][mesh.faces] == red[:, None]).all()
    assert len(mesh.points) == len(LAND.points) + 7


def test_missing_normals_are_made():
    flat = LAND.points * [1, 1, 0]
    normals = {f"float n{axis}": [float("nan")] * len(flat) for axis in "xyz"}
    mesh = convert(ply({"vertex": {**xyz(flat), **normals}, "face": {INDICES: LAND.faces}}))
    assert (mesh.vertex_fields["nz"] == 1).all() and (mesh.vertex_fields["nx"] == 0).all()


@pytest.mark.parametrize("u, v", ["st", "uv", ("texture_u", "texture_v")])
def test_vertex_texture_coordinates_stay_on_the_vertices(u, v):
    Path("skin.png").write_bytes(PNG)
    uv = {f"float {u}": LAND.points[:, 0], f"float {v}": LAND.points[:, 1]}
    mesh = convert(land(vertex=uv, notes=["comment TextureFile skin.png"]))
    assert_land(mesh)
    assert_field(mesh, "s", LAND.points[:, 0])
    assert_field(mesh, "t", LAND.points[:, 1])
    assert mesh.comments == ["TextureFile skin.png"] and not mesh.face_fields.pop("texnumber").any()
    assert not mesh.face_fields


def test_seams_in_vertex_texture_coordinates_outlast_simplifying_and_hdf5():
    whole = meshes.hills(20)
    east = whole.corners[:, :, 0].mean(axis=1) > 0.5
    mesh = meshes.joined(*(meshes.Mesh(whole.points, whole.faces[side]) for side in (~east, east)))
    mesh.vertex_fields = {"s": mesh.points[:, 0] + np.repeat(np.float32([0, 2]), 441), "t": mesh.points[:, 1]}
    whittle("simplify", meshes.write_ply("in.ply", mesh), "between.h5", "--ratio", 0.5)
    whittle("convert", "between.h5", "out.ply", ranks=2)
    got = meshes.read_ply("out.ply")
    shift = got.vertex_fields["s"][got.faces] - got.corners[:, :, 0]
    assert np.abs(shift - 2 * (got.corners[:, :, 0].mean(axis=1, keepdims=True) > 0.5)).max() < 0.02


def test_face_lists_override_vertex_texture_coordinates():
    lists = LAND.corners[:, :, :2].reshape(-1, 6)
    mesh = convert(land(vertex={"float s": [7] * 49, "float t": [7] * 49}, face={"list uchar float texcoord": lists}))
    assert np.array_equal(mesh.face_fields["texcoord"], lists) and not mesh.vertex_fields


def test_normals_of_any_length_become_unit():
    lengths = 10.0 ** np.linspace(-30, 30, 49)
    mesh = convert(land(vertex={"float nx": 0 * lengths, "float ny": 3 * lengths, "float nz": -4 * lengths}))
    assert np.allclose(mesh.vertex_fields["ny"], 0.6) and np.allclose(mesh.vertex_fields["nz"], -0.8)


@pytest.mark.parametrize("encoding", ["ascii", LITTLE])
def test_a_stray_header_line_is_passed_over(encoding):
    assert_land(convert(land(encoding, notes=["Exported by Sculptor 2.4, source file:"])))
    assert "no keyword, starting with 'Exported'" in whittle("convert", "in.ply", "out.ply").stderr


@pytest.mark.parametrize("ranks", [0, 3])
def test_rows_longer_than_the_header_says(ranks):
    Path("in.ply").write_bytes(land("ascii").rstrip() + b" 9 0.5\n")
    assert "values in 'face' rows past those" in whittle("convert", "in.ply", "out.ply", ranks=ranks).stderr
    assert_land(meshes.read_ply("out.ply"))
    assert_land(convert(land("ascii", vertex={"float spare": [2] * 49}).replace(b"property float spare\n", b"")))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_texture_pages_are_found_from_the_output(encoding):
    Path("scan").mkdir()
    for name in ("a.png", "b c.png"):
        Path("scan", name).write_bytes(PNG + name.encode())
    uv = np.random.default_rng(0).random((len(LAND.faces), 6)).astype("f4")
    pages = np.arange(len(uv)) % 3 - 1
    lists = [row if page >= 0 else [] for row, page in zip(uv.tolist(), pages)]
    notes = ["comment TextureFile a.png", "comment TextureFile b c.png"]
    data = land(encoding, face={"list uchar float texcoord": lists, "int texnumber": pages}, notes=notes)
    mesh = convert(data, name="scan/in.ply")
    assert_land(mesh)
    assert np.array_equal(mesh.face_fields["texcoord"], uv * (pages >= 0)[:, None])
    assert np.array_equal(mesh.face_fields["texnumber"], pages)
    assert [Path(line.split(" ", 1)[1]).read_bytes() for line in mesh.comments] == [PNG + b"a.png", PNG + b"b c.png"]


def test_comments_are_kept():
    notes = ['comment PROJCS["ETRS89 / UTM zone 32N"]  Köln', "obj_info block 7", "comment end_header is near"]
    convert(land(notes=notes))
    assert Path("out.ply").read_bytes().split(b"\n")[2:5] == [note.encode() for note in notes]


@pytest.mark.parametrize("encoding", ["ascii", LITTLE])
def test_georeferenced_positions_stay_double(encoding):
    points = np.round(LAND.points + [431207.318, 5612944.627, 212.405], 3)
    kind = "float" if encoding == "ascii" else "double"  # text holds more digits than its header says
    mesh = convert(ply({"vertex": xyz(points, kind), "face": {INDICES: LAND.faces}}, encoding))
    assert np.array_equal(mesh.corners, points[LAND.faces])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_concave_polygons_points_and_lines(encoding):
    outline = np.array([(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0), (3, 0, 0), (3, 1, 0)])
    faces = [[0, 1], [0, 1, 2, 3, 4, 5], [], [5, 6, 7, 0], [3]]
    columns = {INDICES: faces, "list uchar float texcoord": [outline[f, :2].ravel().tolist() for f in faces]}
    mesh = convert(ply({"vertex": xyz(outline), "face": {**columns, "int part": range(5)}}, encoding))
    assert mesh.area == 4 and (mesh.normals[:, 2] > 0).all()
    assert np.array_equal(mesh.face_fields["texcoord"], mesh.corners[:, :, :2].reshape(-1, 6))
    assert mesh.face_fields["part"].tolist() == [1, 1, 1, 1, 3, 3]


def strips(side):
    return [[(side + 1) * (row + up) + i for i in range(side + 1) for up in (1, 0)] for row in range(side)]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("one_row", [True, False])
def test_strips(encoding, one_row):
    rows = [[i for strip in strips(6) for i in (*strip, -1)]] if one_row else strips(6)
    mesh = convert(ply({"vertex": xyz(LAND.points), "tristrips": {"list int int vertex_indices": rows}}, encoding))
    assert len(mesh.faces) == 72 and (mesh.normals[:, 2] > 0).all()
    meshes.assert_valid(mesh, euler=1, closed=False)


def test_a_strip_keeps_its_winding_across_ranks():
    number = np.arange(70000)
    points = np.stack([number // 2, 1 - number % 2, 0 * number], axis=1)
    rows = [[0, 1, -1, *number.tolist()]]
    mesh = convert(ply({"vertex": xyz(points), "tristrips": {"list int int vertex_indices": rows}}), ranks=3)
    assert len(mesh.faces) == 69998 and (mesh.normals[:, 2] == 1).all()


@pytest.mark.parametrize("encoding, seem_alike", [("ascii", False), (BIG, False), (LITTLE, True)])
def test_lists_of_varying_length_on_several_ranks(encoding, seem_alike):
    """Each face has points of its own. With as many triangles as pentagons, the size is that of all quads."""
    sizes = np.random.default_rng(1).integers(3, 6, 40000)
    sizes = np.array([4, *sizes, *(8 - sizes)]) if seem_alike else np.tile(sizes, 2)
    ring = np.array([(0, 0, 0), (2, 0, 0), (3, 1, 0), (2, 2, 0), (0, 2, 0)])
    points = (ring + np.arange(1000)[:, None, None] * [0, 0, 1]).reshape(-1, 3)
    faces = [list(range(5 * (i % 1000), 5 * (i % 1000) + size)) for i, size in enumerate(sizes)]
    data = ply({"vertex": xyz(points), "face": {INDICES: faces}}, encoding)
    fans = [(face[0], face[i], face[i + 1]) for face in faces for i in range(1, len(face) - 1)]
    assert np.array_equal(convert(data).corners, points[fans])
    alone = Path("out.ply").read_bytes()
    convert(data, ranks=3)
    assert Path("out.ply").read_bytes() == alone


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"\n", b" \n\n"),
        lambda text: text.replace(b" ", b"\t "),
        lambda text: text.replace(b"\n3 ", b"\n3.0 "),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.rstrip(),
        lambda text: text.upper(),
    ],
)
def test_text_as_editors_save_it(change):
    assert_land(convert(change(land("ascii"))))


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_binary_body_may_begin_with_a_line_feed(line_end):
    data = ply({"mark": {"uchar value": [10]}, "vertex": xyz(LAND.points), "face": {INDICES: LAND.faces}})
    header, body = data.split(b"end_header\n")
    assert_land(convert((header + b"end_header\n").replace(b"\n", line_end) + body + b"\n"))


def test_gzip_and_upper_case_names():
    assert_land(convert(gzip.compress(land()), name="IN.PLY.GZ"))


def test_counts_and_offsets_past_32_bits():
    header, body = land().split(b"end_header\n")
    gap = b"element gap %d\nproperty short value\nelement vertex" % (2**32 + 1)
    with open("in.ply", "wb") as file:
        file.write(header.replace(b"element vertex", gap) + b"end_header\n")
        file.seek(2**33 + 2, 1)
        file.write(body)
    whittle("convert", "in.ply", "out.ply", ranks=2)
    assert_land(meshes.read_ply("out.ply"))


def test_rows_past_the_count_are_told_of():
    Path("in.ply").write_bytes(land("ascii").replace(b"face 72", b"face 70"))
    assert "2 lines follow the last row" in whittle("convert", "in.ply", "out.ply").stderr


def with_faces(faces, encoding=LITTLE, points=LAND.points):
    return ply({"vertex": xyz(points), "face": {"list int int vertex_indices": faces}}, encoding)


BAD = {
    "empty": b"",
    "not a PLY file": b"solid cube\n",
    "no end_header": land()[:60],
    "no format line": land().replace(b"format", b"comment"),
    "unknown format": land().replace(b"little", b"middle"),
    "line 4: unknown property type 'half'": land().replace(b"float x", b"half x"),
    "unknown keyword 'proprety'": land().replace(b"property", b"proprety"),
    "unknown keyword 'elment'": land().replace(b"element face", b"elment face"),
    "unknown keyword 'property??float'": land().replace(b"property float", "property\xa0float".encode()),
    "impossible count '-72'": land().replace(b"face 72", b"face -72"),
    "count of 6000000000 for 'face'": land().replace(b"face 72", b"face 6000000000"),
    "count of 999999999999999999 for 'vertex'": land().replace(b"vertex 49", b"vertex " + b"9" * 18),
    "truncated": land()[:-5],
    "count of 72 for 'face'": land("ascii").rsplit(b"\n", 2)[0],
    "property z": land().replace(b"float z", b"float h"),
    "no list called vertex_indices": land().replace(b"vertex_indices", b"corners"),
    "no faces": with_faces([]),
    "three different corners": with_faces([[0, 0, 1]]),
    "index 49, but there are 49": with_faces([[0, 1, 49]]),
    "index -1,": with_faces([[0, 1, -1]]),
    "index -2,": with_faces([[0, 1, -2]], "ascii"),
    "index 4294967298,": with_faces([[0, 1, 2**32 + 2]], "ascii"),
    "a whole number, found '1.5'": with_faces([[0, 1.5, 2]], "ascii"),
    "vertex 0 (from 0) has a coordinate that is NaN": with_faces([[0, 1, 2]], points=LAND.points * np.nan),
    "beyond the limit": with_faces([[0, 1, 2]], "ascii", LAND.points.astype(float) + 1e300),
    "decimal comma": land("ascii").replace(b"0.", b"0,"),
    "the line ends before": land("ascii").replace(b"\n3 0 1 8\n", b"\n3 0 1\n"),
    "3 corners but 2 texcoord values": land(face={"list uchar float texcoord": [[0, 1]] * 72}),
    "40000 corners": with_faces([[0, 1] * 20000]),
    "header is longer than the limit": land(notes=["comment " + "x" * 2**20]),
    "more elements than the limit": land(notes=["element spare 0"] * 70),
    "more properties than the limit": land(notes=["element spare 0", *["property int a"] * 1100]),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_are_refused(cause):
    assert cause in refuse(BAD[cause])


@pytest.mark.parametrize("cause", ["truncated", "index 49, but there are 49", "decimal comma"])
def test_all_ranks_end_on_a_bad_file(cause):
    assert cause in refuse(BAD[cause], ranks=3)
