"""VTK's files, both ways against VTK itself."""

import base64
import gzip
import itertools
import json
import re
import zlib
from pathlib import Path

import meshes
import meshio
import numpy as np
import pytest
from harness import refusal, whittle
from vtk_files import add_arrays, as_mesh, dataset, grid, load, save
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model

LAND = meshes.hills(3)
LARGE = meshes.hills(170)  # several runs of faces, blocks of text and compressed blocks


def simulated(mesh=LAND):
    """Values are eighths, which a legacy file's six digits hold."""
    points, cells = np.round(mesh.points * 1024), np.arange(len(mesh.faces))
    made = dataset(
        points, Polys=mesh.faces,
        point_data={"wind in m/s, 'é' %": points / 8, "heat": points[:, 0].astype("f8"),
                    "zone": points[:, 1].astype("i2"), "stress": np.tile(points, 3), "uv": points[:, :2] / 8,
                    "paint": (points % 256).astype("u1"), "up": np.tile(np.float32([0, 0, 1]), (len(points), 1))},
        cell_data={"region": (cells * 3 // len(cells) - 1), "shear": np.c_[cells % 9, cells % 7] / 8},
    )  # fmt: skip
    data = made.GetPointData()
    data.SetActiveScalars("paint"), data.SetActiveNormals("up"), data.SetActiveTCoords("uv")
    data.SetActiveVectors("wind in m/s, 'é' %"), made.GetCellData().SetActiveScalars("region")
    return made


def converted(*words, told=""):
    stderr = whittle("convert", "--jobs", 3, *words, "out.vtp").stderr
    assert "; ".join(re.findall(r"warning: (?:\S+ left out: )?(.*)", stderr)) == told
    return load("out.vtp")


def active(data):
    return [array and array.GetName() for array in map(data.GetAbstractAttribute, range(4))]


def assert_same(result, wanted):
    a, b = as_mesh(result), as_mesh(wanted)
    assert np.array_equal(a.corners, b.corners) and len(a.points) == len(b.points)
    assert a.vertex_fields.keys() == b.vertex_fields.keys() and a.face_fields.keys() == b.face_fields.keys()
    for name, values in b.vertex_fields.items():
        assert np.array_equal(a.vertex_fields[name][a.faces], values[b.faces])
        assert a.vertex_fields[name].dtype == values.dtype
    for name, values in b.face_fields.items():
        assert np.array_equal(a.face_fields[name], values) and a.face_fields[name].dtype.kind == values.dtype.kind
    assert active(result.GetPointData()) == active(wanted.GetPointData())
    assert active(result.GetCellData()) == active(wanted.GetCellData())


FORMS = {"inline": {"DataMode": 1}, "raw": {"EncodeAppendedData": 0}, "base64": {}}


@pytest.mark.parametrize("form", FORMS)
def test_every_binary_encoding_is_read(form):
    wanted = simulated()
    for codec, order, header in itertools.product(range(3), range(2), (32, 64)):
        settings = {"CompressorType": codec, "ByteOrder": order, "HeaderType": header, "IdType": header}
        assert_same(converted(save(wanted, "in.vtp", **FORMS[form], **settings, BlockSize=64)), wanted)


@pytest.mark.parametrize("name, settings", [
    ("in.vtp", {"DataMode": 0}), ("in.vtp", {"DataMode": 1, "CompressorType": 0}), ("in.vtp", {"CompressionLevel": 1}),
    ("in.vtk", {"FileVersion": 42}), ("in.vtk", {"FileVersion": 42, "FileType": 2}), ("in.vtk", {"FileType": 2}),
])  # fmt: skip
def test_ranks_share_a_file(name, settings):
    for mesh in LAND, LARGE:
        wanted = simulated(mesh)
        if mesh is LARGE:
            wanted.GetPointData().RemoveArray("stress")
        assert_same(converted(save(wanted, name, **settings)), wanted)


def test_every_encoding_is_written():
    wanted = simulated()
    save(wanted, "in.vtp")
    for encoding, codec in [("ascii", None), *itertools.product(FORMS, (None, "zlib", "lz4"))]:
        assert_same(converted("in.vtp", "--encoding", encoding, *(["--compress", codec] if codec else [])), wanted)
        Path("out.vtp").rename("own.vtp")
        assert_same(converted("own.vtp"), wanted)


@pytest.mark.parametrize("options", ["--encoding ascii", "--encoding inline", "--encoding base64 --compress zlib"])
def test_ranks_share_the_writing(options):
    wanted = dataset(LARGE.points, Polys=LARGE.faces)
    assert_same(converted(meshes.write_ply("in.ply", LARGE), *options.split()), wanted)
    whittle("convert", "in.ply", "alone.vtp", "--jobs", 1, *options.split())
    assert Path("alone.vtp").read_bytes() == Path("out.vtp").read_bytes()


def test_simplifying_keeps_forms_and_gives_the_same_bytes_under_mpirun():
    source = simulated(meshes.hills(110))
    save(source, "in.vtp", DataMode=1, CompressorType=0)
    whittle("simplify", "in.vtp", "one.vtp", "--triangles", 500, "--compress", "lz4", "--jobs", 1)
    whittle("simplify", "in.vtp", "two.vtp", "--triangles", 500, "--compress", "lz4", "--memory", "170M", ranks=2)
    assert Path("one.vtp").read_bytes() == Path("two.vtp").read_bytes()
    result = as_mesh(load("one.vtp"))
    meshes.assert_valid(result, 1, closed=False)
    assert result.vertex_fields["stress"].shape[1] == 9 and set(result.face_fields["region"]) == {-1, 0, 1}
    assert np.allclose(result.face_fields["shear"].mean(axis=0), [0.5, 0.375], atol=0.01)


@pytest.mark.parametrize("settings", [None, *({"FileVersion": v, "FileType": t} for v in (42, 51) for t in (1, 2))])
def test_polygons_and_strips_keep_their_data_beside_lines(settings):
    flat = meshes.grid(3).points
    cells = {"Verts": [[0], [1]], "Lines": [[0, 5, 9]], "Polys": [[0, 1, 4], [1, 2, 3, 7, 6, 5], [4, 1, 5], [4, 5, 9]],
             "Strips": [[12, 8, 13, 9, 14], [14, 10, 15]]}  # fmt: skip
    source = dataset(flat, cell_data={"number": np.arange(9.0)}, **cells)
    name = save(source, "in.vtp") if settings is None else save(source, "in.vtk", **settings)
    result = as_mesh(converted(name, told="cells that are points or lines"))
    assert list(result.face_fields["number"]) == [3, 4, 4, 4, 4, 5, 6, 7, 7, 7, 8]
    assert np.allclose(result.normals, [0, 0, 1 / 9])


def test_a_long_legacy_list_of_mixed_cells_that_looks_uniform():
    index = np.arange(len(LARGE.points)).reshape(171, 171)
    rows = meshes.quad_faces(index).reshape(-1, 6)[:, [0, 1, 2, 5]].tolist()
    rows[-2:] = [rows[-2][:3], [*rows[-1], rows[-2][3]]]
    source = dataset(meshes.grid(170).points, cell_data={"number": np.arange(len(rows), dtype="f4")}, Polys=rows)
    result = as_mesh(converted(save(source, "in.vtk", FileVersion=42)))
    assert np.array_equal(np.bincount(result.face_fields["number"].astype(int)), [len(row) - 2 for row in rows])


@pytest.mark.parametrize("name, settings", [("in.vtu", {}), ("in.vtk", {}), ("in.vtk", {"FileVersion": 42})])
def test_a_grid_that_holds_a_surface(name, settings):
    cells = [(5, [0, 2, 6]), (3, [0, 1]), (9, [0, 2, 8, 6]), (8, [0, 2, 6, 8]), (7, [0, 1, 2, 8, 6]), (6, [6, 0, 8, 2]),
             (22, [0, 2, 6, 1, 4, 3]), (23, [0, 2, 8, 6, 1, 5, 7, 3]), (28, [0, 2, 8, 6, 1, 5, 7, 3, 4]),
             (34, [0, 2, 6, 1, 4, 3, 9])]  # fmt: skip
    points = np.r_[meshes.grid(2).points, np.float32([[0.25, 0.25, 0]])]
    source = grid(points, cells, cell_data={"number": np.arange(10)})
    result = as_mesh(converted(save(source, name, **settings), told="cells that are points or lines"))
    assert (result.normals[:, 2] > 0).all()
    assert list(np.bincount(result.face_fields["number"], result.normals[:, 2])) == [1, 0, 2, 2, 2, 2, 1, 2, 2, 1]
    save(grid(points, [(10, [0, 1, 3, 4])]), name, **settings)
    assert "type 10, which are volumes" in refusal("convert", name, "never.ply")


@pytest.mark.parametrize("name, options", [("in.vtu", {}), ("in.vtu", {"compression": None}), ("in.vtk", {})])
def test_meshio_files(name, options):
    meshio.write(name, meshio.Mesh(LAND.points, [("triangle", LAND.faces)], {"h": LAND.points[:, 2]}), **options)
    result = as_mesh(converted(name))
    assert np.array_equal(result.corners, LAND.corners)
    assert np.array_equal(result.vertex_fields["h"], result.points[:, 2])


def by_hand(mesh, encode, root=""):
    def array(name, values):
        kind = {"f": "Float", "i": "Int"}[values.dtype.kind] + str(8 * values.itemsize)
        return (f'<DataArray type="{kind}" Name="{name}" NumberOfComponents="{values.size // len(values)}" '
                f"{encode(values)}</DataArray>")

    return (f'<VTKFile type="PolyData" {root}><PolyData><Piece NumberOfPoints="{len(mesh.points)}" '
            f'NumberOfPolys="{len(mesh.faces)}"><Points>{array("a>b", mesh.points)}</Points><Polys>'
            f'{array("connectivity", mesh.faces.ravel())}{array("offsets", 3 * np.arange(len(mesh.faces)) + 3)}'
            "</Polys></Piece></PolyData></VTKFile>")  # fmt: skip


def on_one_line(values):
    return "format='ascii'>" + " ".join(map(str, values.ravel().tolist()))


def base64_apart(*parts):
    return 'format="binary">' + b"".join(map(base64.b64encode, parts)).decode()


def in_one_block(values):
    packed = zlib.compress(values.tobytes(), 1)
    return base64_apart(np.uint32([1, values.nbytes, values.nbytes, len(packed)]), packed)


def test_the_habits_of_other_writers():
    for mesh, encode, root in [
        (LARGE, on_one_line, ""), (LAND, lambda values: base64_apart(np.uint32(values.nbytes), values.tobytes()), ""),
        (meshes.hills(220), in_one_block, 'compressor="vtkZLibDataCompressor"'),
    ]:  # fmt: skip
        Path("in.vtp").write_text("\ufeff<!-- <DataArray/> -->\r\n" + by_hand(mesh, encode, root))
        assert np.array_equal(as_mesh(converted("in.vtp")).corners, mesh.corners)
    Path("in.vtk.gz").write_bytes(gzip.compress(
        b"# vtk DataFile Version 2.0\r\n\r\nascii\r\n\r\ndataset polydata\r\npoints 3 float 4500000.1 0 0 1 0 0\r\n"
        b"0 1 0 polygons 2 7\t2 0 1 3 0 1 2\r\n"
        b"point_data 3 scalars h float\r\nlookup_table default 1 nan 3e0"))  # fmt: skip
    result = as_mesh(converted("in.vtk.gz", told="faces of fewer than three corners"))
    assert result.points[0, 0] == 4500000.1 and np.array_equal(result.vertex_fields["h"], [1, np.nan, 3], True)


@pytest.mark.parametrize("ending", [b" \t\n", b"\r\n", b"\r"])
def test_the_ends_of_legacy_lines(ending):
    wanted = simulated()
    wanted.GetPoints().GetData().GetRange(-1)  # which is then saved as metadata
    text = Path(save(wanted, "in.vtk")).read_bytes()
    assert b"METADATA" in text
    Path("in.vtk").write_bytes(text.replace(b"\n", ending))
    result = converted("in.vtk")
    assert_same(result, wanted)
    assert result.GetFieldData().GetNumberOfArrays() == 0


def pieces_with_ghosts(mesh):
    x = mesh.corners.mean(axis=1)[:, 0]
    for left in 0, 1 / 3, 2 / 3:
        near = np.abs(x - left - 1 / 6) < 0.25
        used, faces = np.unique(mesh.faces[near], return_inverse=True)
        data = {"vtkGhostType": (np.abs(x[near] - left - 1 / 6) > 1 / 6).astype("u1"), "x": x[near]}
        yield dataset(mesh.points[used], {"vtkGhostType": np.zeros(len(used), "u1")}, data, Polys=faces.reshape(-1, 3))
    yield model.vtkPolyData()


def test_pieces_are_welded_without_their_ghosts():
    ball = meshes.sphere(6)
    ball.points = ball.points * np.float32(0.49) + np.float32(0.5)
    Path("run").mkdir()
    names = [save(piece, f"run/{number}.vtp", DataMode=0) for number, piece in enumerate(pieces_with_ghosts(ball))]
    sources = "".join(f'<Piece Source="{Path(name).name}"/>' for name in names)
    Path("run/all.pvtp").write_text(f'<VTKFile type="PPolyData"><PPolyData>{sources}</PPolyData></VTKFile>')
    bodies = [re.search("<Piece.*</Piece>", Path(name).read_text(), re.DOTALL)[0] for name in names]
    Path("one.vtp").write_text(f'<VTKFile type="PolyData"><PolyData>{"".join(bodies)}</PolyData></VTKFile>')
    for source, told in ("run/all.pvtp", ""), ("run", ""), ("one.vtp", "ghost cells"):
        result = as_mesh(converted(source, told=told))
        meshes.assert_valid(result, 2)
        assert len(result.faces) == len(ball.faces) and not result.vertex_fields and set(result.face_fields) == {"x"}
        assert np.allclose(result.face_fields["x"], result.corners.mean(axis=1)[:, 0])
    assert "also an input" in refusal("convert", "run/all.pvtp", "run/all.pvtp")
    Path(names[1]).unlink()
    assert "run/all.pvtp: its piece 1.vtp is missing" in refusal("convert", "run/all.pvtp", "never.ply")


def test_pieces_are_written():
    wanted = simulated()
    whittle("convert", save(wanted, "in.vtp"), "a&b.pvtp", "--compress", "lz4")
    assert_same(load("a&b.pvtp"), wanted)
    large = meshes.hills(513)
    whittle("convert", meshes.write_ply("in.ply", large), "out.pvtp", "--jobs", 3)
    assert len(list(Path().glob("out_*.vtp"))) == 2
    result = as_mesh(load("out.pvtp"))
    assert np.array_equal(result.points[result.faces], large.points[large.faces])
    assert len(large.points) < len(result.points) < len(large.points) + 600
    assert json.loads(whittle("info", "out.pvtp", "--json").stdout)["vertices"] == len(large.points)


@pytest.mark.parametrize("name, settings", [("in.vtp", {}), ("in.vtk", {}), ("in.vtk", {"FileType": 2})])
def test_field_data_is_kept_and_the_rest_is_named(name, settings):
    source = dataset(LAND.points, {"wide": np.arange(16) << 40, "many": np.zeros((16, 65), "f4")}, Polys=LAND.faces)
    add_arrays(source.GetFieldData(), {"TimeValue": np.array([0.25]), "table": np.arange(99)})
    texts = (source.GetFieldData(), "SPACE", ["RAS é"]), (source.GetCellData(), "text", ["a"] * 18)
    for data, called, strings in texts:
        array = core.vtkStringArray()
        array.SetName(called)
        for string in strings:
            array.InsertNextValue(string)
        data.AddArray(array)
    told = whittle("convert", save(source, name, **settings), "between.ply").stderr
    assert set(re.search("left out: (.*)", told)[1].split("; ")) == {
        "the field data table", "the array wide, whose integers need over 32 bits", "the array many", "the array text"}
    fields = converted("between.ply").GetFieldData()
    assert fields.GetArray("TimeValue").GetValue(0) == 0.25 and fields.GetAbstractArray("SPACE").GetValue(0) == "RAS é"


def test_colours_and_comments_pass_to_and_from_ply():
    colors = (np.arange(54).reshape(18, 3) * 4).astype("u1")
    source = dataset(LAND.points, cell_data={"paint": colors}, Polys=LAND.faces)
    source.GetCellData().SetActiveScalars("paint")
    assert_same(converted(save(source, "in.vtp")), source)
    whittle("convert", "in.vtp", "out.ply")
    painted = meshes.read_ply("out.ply")
    assert np.array_equal(painted.vertex_fields["green"][painted.faces[:, 2]], colors[:, 1])
    painted.comments = ["EPSG:32632 <Zürich>", "FieldData Float64 1 t = <no/>"]
    painted.vertex_fields['<a>&"'] = painted.points[:, 0]
    data = converted(meshes.write_ply("in.ply", painted)).GetPointData()
    assert data.GetScalars().GetName() == "RGB" and data.GetArrayName(1) == '<a>&"'
    whittle("convert", "out.vtp", "back.ply")
    assert meshes.read_ply("back.ply").comments == painted.comments


@pytest.mark.parametrize("name, settings", [
    ("in.vtp", {"DataMode": 0}), ("in.vtp", {}), ("in.vtp", {"EncodeAppendedData": 0, "CompressorType": 0}),
    ("in.vtk", {"FileVersion": 42}), ("in.vtk", {"FileType": 2}),
])  # fmt: skip
def test_a_truncated_file_is_refused(name, settings):
    whole = Path(save(dataset(LAND.points, Polys=LAND.faces), name, **settings)).read_bytes()
    for size in 10, len(whole) // 2, len(whole) - 70:
        Path(name).write_bytes(whole[:size])
        assert refusal("convert", name, "out.ply", "--jobs", 2).startswith(f"whittle: {name}: ")


@pytest.mark.parametrize("old, new, cause", [
    (">0 1 5", ">0 1 16", "the index 16, but there are 16 points"), (">0 1 5", ">0 1 -1", "the index -1"),
    (">3 6 9", ">3 9 6", "does not hold cell 2"), (" 54<", " 57<", "does not hold cell 17"),
    (">0.0 ", ">0,5 ", "line 1: '0,5' has a decimal comma"), ('Points="16"', 'Points="17"', "too few for 17 rows"),
    ('Polys="18"', 'Polys="-1"', "NumberOfPolys of a Piece is no count"),
    ('"offsets"', '"other"', "'offsets' is missing"),
    ("Float32", "Quad", "no type of numbers"), ("PolyData>", "ImageData>", "not a VTK file of PolyData"),
    ("</Points>", "</Point>", "bad XML: mismatched tag"),
    ('"PolyData" ', '"PolyData" compressor="vtkLZMADataCompressor"', "compressed with LZMA"),
])  # fmt: skip
def test_faults_are_named(old, new, cause):
    Path("in.vtp").write_text(by_hand(LAND, on_one_line).replace(old, new))
    assert cause in refusal("convert", "in.vtp", "out.ply")


@pytest.mark.parametrize("cells, cause", [
    ("POLYGONS 1 8 3 0 1 2 3 2 1 0", "'POLYGONS' goes on after cell 1"),
    ("POLYGONS 1 4 3 0 1 2 CELL_DATA 1 SCALARS p int LOOKUP_TABLE default 2.7", "'p' has the value 2.7"),
    ("POLYGONS 1 4 3 0 1 2 CELL_DATA 1 SCALARS p long LOOKUP_TABLE default 2.7", "'p' has the value 2.7"),
])  # fmt: skip
def test_slips_of_hand_editing_lose_nothing_in_silence(cells, cause):
    head = "# vtk DataFile Version 3.0\n\nASCII DATASET POLYDATA POINTS 3 float 0 0 0 1 0 0 0 1 0"
    Path("in.vtk").write_text(f"{head} {cells}")
    assert cause in refusal("convert", "in.vtk", "out.ply")


def test_damaged_compressed_data_is_refused():
    def damaged(values):
        return in_one_block(values)[:-8] + "AAAAAAAA"

    def inflated(values):
        return base64_apart(np.uint32([1, 4e9, 0, 8]), bytes(8))

    for encode, cause in (damaged, "damaged compressed data"), (inflated, "its header is damaged"):
        Path("in.vtp").write_text(by_hand(LAND, encode, 'compressor="vtkZLibDataCompressor"'))
        assert cause in refusal("convert", "in.vtp", "out.ply")


@pytest.mark.parametrize("words, cause", [
    ("out.ply --compress zlib", "is for VTK"), ("out.glb --encoding ascii", "is for VTK"),
    ("out.vtp --compress draco", "is for glTF"), ("out.vtp --compress lz4 --encoding ascii", "cannot be compressed"),
])  # fmt: skip
def test_options_that_the_format_lacks_are_refused(words, cause):
    assert cause in refusal("convert", meshes.write_ply("in.ply", LAND), *words.split(), status=None)
