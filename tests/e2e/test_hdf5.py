import gzip
import json
import re
import resource
import signal
import sys
import zlib
from pathlib import Path

import h5py
import meshes
import meshio
import numpy as np
import pytest
from harness import ROOT, WHITTLE, refusal, run, whittle
from scenes import as_ply, assert_same, png, rich_mesh

RING = meshes.torus(8)


def save(path, options={}, **datasets):
    with h5py.File(path, "w") as file:
        for name, data in datasets.items():
            file.create_dataset(name.replace("__", "/"), data=data, **options)
    return path


def item(text):
    return f'<DataItem Format="HDF">\n  {text}\n</DataItem>'


def grid(file="in.h5", topology='TopologyType="Triangle"', geometry="XYZ", points=("points",), more=""):
    items = "".join(item(f"{file}:/{name}") for name in points)
    return (f"<Grid><Topology {topology}>{item(file + ':/faces')}</Topology>"
            f'<Geometry GeometryType="{geometry}">{items}</Geometry>{more}</Grid>')


def xdmf(body):
    head = '<?xml version="1.0"?>\n<!DOCTYPE Xdmf SYSTEM "Xdmf.dtd" []>\n'
    Path("in.xdmf").write_text(f'{head}<Xdmf Version="2.0"><Domain>{body}</Domain></Xdmf>')
    return "in.xdmf"


@pytest.mark.parametrize("written, read", [("m.h5", "m.h5"), ("m&<.h5", "m&<.xdmf"), ("m.xdmf", "m.h5.gz")])
def test_round_trip_keeps_everything(written, read):
    wanted = as_ply(meshes.write_ply("in.ply", rich_mesh()))
    whittle("convert", "in.ply", written)
    if read.endswith(".gz"):
        Path(read).write_bytes(gzip.compress(Path("m.h5").read_bytes()))
    Path("page 0.png").unlink()
    assert_same(as_ply(read), wanted)
    assert Path("page 0.png").read_bytes() == png(0)


def test_a_repacked_file_is_still_read():
    wanted = as_ply(meshes.write_ply("in.ply", rich_mesh()))
    whittle("convert", "in.ply", "in.h5")
    with h5py.File("in.h5") as old, h5py.File("packed.h5", "w") as new:
        def copy(name, dataset):
            if isinstance(dataset, h5py.Dataset):
                new.create_dataset(name, data=dataset, compression="gzip").attrs.update(dataset.attrs)

        new.attrs.update(old.attrs)
        old.visititems(copy)
    assert_same(as_ply("packed.h5"), wanted)


def test_the_layout_is_as_documented():
    mesh = rich_mesh(170)
    whittle("convert", meshes.write_ply("in.ply", mesh), "out.h5", ranks=3)
    with h5py.File("out.h5") as file:
        assert dict(file.attrs) == {"format": b"whittle mesh", "version": 2}
        description, faces = json.loads(file["description"][:].tobytes()), file["faces"][:]
        for name in ("points", "faces", "description", "images", *(a["dataset"] for a in description["attributes"])):
            assert file[name].attrs["crc32"] == zlib.crc32(file[name][:]), name
        assert np.array_equal(file["points"][:][faces], mesh.corners)
        assert np.array_equal(file["fields/time"][:][faces], mesh.vertex_fields["time"][mesh.faces])
        assert np.allclose(file["colors"][:, 0][faces] * 255, mesh.vertex_fields["red"][mesh.faces])
        assert np.array_equal(file["materials"][:][faces[:, 0]], mesh.face_fields["texnumber"])
        image = description["images"][1]
        assert file["images"][image["byteOffset"]:][:image["byteLength"]].tobytes() == png(255)
        assert description["comments"] == ["EPSG:32632 Zürich"]


def test_meshio_opens_the_xdmf():
    mesh = rich_mesh()
    whittle("convert", meshes.write_ply("in.ply", mesh), "out.h5")
    seen = meshio.read("out.xdmf")
    faces = seen.cells_dict["triangle"]
    assert np.array_equal(seen.points[faces], mesh.corners)
    assert np.array_equal(seen.point_data["origin"][faces], mesh.vertex_fields["origin"][mesh.faces])
    assert {"colors", "normals", "texcoords", "materials"} < seen.point_data.keys()
    assert f'"{len(seen.points)} 1 4">out.h5:/colors' in Path("out.xdmf").read_text()


def test_the_recipe_in_the_manual():
    [recipe] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/hdf5.md").read_text(), re.DOTALL)
    assert len(recipe.splitlines()) == 5
    run([sys.executable, "-c", recipe])
    got = as_ply("mine.h5")
    meshes.assert_valid(got, euler=2)
    assert got.volume == pytest.approx(1 / 6)


@pytest.mark.parametrize("point_type, index_type, flat, options", [
    ("<f4", "<i4", False, {}),
    ("<f8", "<u8", True, {}),
    (">f8", ">u2", False, {}),
    ("<f2", "<f8", False, {}),
    ("<f4", "<i8", False, {"compression": "gzip", "shuffle": True, "fletcher32": True}),
])
def test_foreign_datasets(point_type, index_type, flat, options):
    mesh, shape = meshes.grid(128), -1 if flat else (-1, 3)
    colors = np.rint(mesh.points * 255).astype("u1")
    save("in.h5", options, run__xyz=mesh.points.astype(point_type).reshape(shape), run__colors=colors,
         run__cells=mesh.faces.astype(index_type).reshape(shape))
    got = as_ply("in.h5", "--points", "/run/xyz", "--faces", "run/cells", ranks=3 if options else 0)
    assert np.array_equal(got.corners, mesh.corners)
    assert np.array_equal(got.vertex_fields["green"][got.faces], colors[mesh.faces, 1])


def test_a_dataset_behind_an_external_link_is_read_from_its_own_file():
    save("other.h5", padding=np.ones(5000), points=RING.points)
    with h5py.File(save("in.h5", faces=RING.faces, padding=np.ones(9000)), "a") as file:
        file["points"] = h5py.ExternalLink("other.h5", "/points")
    assert np.array_equal(as_ply("in.h5").corners, RING.corners)


def test_a_file_whose_attributes_h5py_has_rewritten_is_still_our_own():
    wanted = as_ply(meshes.write_ply("in.ply", rich_mesh()))
    whittle("convert", "in.ply", "own.h5")
    with h5py.File("own.h5", "a") as file:
        file.attrs.update(format="whittle mesh", version=1.0, origin=[1.0, 2.0])
    assert_same(as_ply("own.h5"), wanted)


def test_xdmf_from_meshio_with_attributes():
    zones = (np.arange(len(RING.faces)) // 50).astype("i8")
    meshio.write_points_cells("in.xdmf", RING.points, [("triangle", RING.faces)],
                              point_data={"speed": RING.points * 2, "heat": RING.points[:, 0].astype("f4")},
                              cell_data={"zone": [zones], "stress": [zones / 3]})
    assert "left out" not in whittle("convert", "in.xdmf", "out.ply").stderr
    got = meshes.read_ply("out.ply")
    assert np.allclose(got.face_fields["stress"], zones / 3, rtol=1e-13)
    assert np.array_equal(got.corners, RING.corners) and np.array_equal(got.face_fields["zone"], zones)
    assert np.allclose(got.vertex_fields["speed_2"], got.points[:, 2] * 2, rtol=1e-13)
    assert np.array_equal(got.vertex_fields["heat"], got.points[:, 0].astype("f4"))


@pytest.mark.parametrize("ranks", [0, 3])
def test_blocks_of_the_first_step_are_welded(ranks):
    for rank, faces in enumerate(np.array_split(RING.faces, 4)):
        used, local = np.unique(faces, return_inverse=True)
        save(f"{rank}.h5", faces=local.reshape(-1, 3) + 1, **dict(zip("xyz", RING.points[used].T)))
    blocks = "".join(grid(f"{rank}.h5", 'Type="Triangle" BaseOffset="1"', "X_Y_Z", "xyz") for rank in range(4))
    step = f'<Grid GridType="Collection" CollectionType="Spatial">{blocks}</Grid>'
    got = as_ply(xdmf(f'<Grid GridType="Collection" CollectionType="Temporal">{step}{step}</Grid>'), ranks=ranks)
    meshes.assert_valid(got, euler=0)
    assert np.array_equal(got.corners, RING.corners)


def test_a_time_series_from_meshio_gives_its_first_fields():
    zones = np.arange(len(RING.faces)) // 50
    with meshio.xdmf.TimeSeriesWriter("in.xdmf") as series:
        series.write_points_cells(RING.points, [("triangle", RING.faces)])
        for step in (1, 2):
            series.write_data(step, point_data={"heat": RING.points[:, 0] * step}, cell_data={"zone": [zones * step]})
    assert "left out: time steps after the first\n" in whittle("convert", "in.xdmf", "out.ply").stderr
    got = meshes.read_ply("out.ply")
    assert np.array_equal(got.vertex_fields["heat"], got.points[:, 0])
    assert np.array_equal(got.face_fields["zone"], zones)


def test_a_series_finds_its_mesh_among_several_or_is_named():
    save("in.h5", points=RING.points, above=RING.points + [0, 0, 5], faces=RING.faces, ones=np.ones(64))

    def series(name, pointer):
        step = f'<xi:include xpointer="{pointer}"/><Attribute Name="{name}">{item("in.h5:/ones")}</Attribute>'
        return f'<Grid CollectionType="Temporal"><Grid>{step}</Grid></Grid>'

    grids = grid().replace("<Grid>", '<Grid Name="a">') + grid(points=["above"]).replace("<Grid>", '<Grid Name="ab">')
    source = xdmf(series("heat", "xpointer(//Grid[@Name='ab']/*)") + grids + series("lost", "element(/1/1/2)"))
    assert "left out: the attribute lost\n" in whittle("convert", source, "out.ply").stderr
    got = meshes.read_ply("out.ply")
    assert np.array_equal(got.vertex_fields["heat"], got.points[:, 2] > 2)


@pytest.mark.parametrize("ranks", [0, 3])
def test_further_datasets_are_read_or_named(ranks):
    zones, ids = np.arange(len(RING.faces)) // 50, np.arange(64)
    save("in.h5", points=RING.points, faces=RING.faces, heat=RING.points[:, 0], fields__speed=RING.points, zone=zones,
         stress=zones / 3, stamp=ids << 26, step2__heat=ids, times=[1, 2], title="a ring")
    told = whittle("convert", "in.h5", "out.ply", ranks=ranks).stderr
    assert set(told.split("left out: ")[1].split("\n")[0].split("; ")) == {
        f"the dataset /{name}" for name in ("stamp", "step2/heat", "times", "title")}
    got = meshes.read_ply("out.ply")
    assert np.array_equal(got.vertex_fields["heat"], got.points[:, 0])
    assert np.array_equal(got.vertex_fields["speed_1"], got.points[:, 1])
    assert np.array_equal(got.face_fields["zone"], zones)


def test_a_dataset_added_to_an_output_is_read():
    whittle("convert", meshes.write_ply("in.ply", rich_mesh()), "in.h5")
    with h5py.File("in.h5", "r+") as file:
        file["fields/height"] = file["points"][:, 2]
    assert "in.h5: left out" not in whittle("convert", "in.h5", "out.ply").stderr
    got = meshes.read_ply("out.ply")
    assert np.allclose(got.vertex_fields["height"], got.points[:, 2], rtol=1e-13)


def test_quadrilaterals_in_the_plane():
    save("in.h5", points=[[0, 0], [2, 0], [0.5, 0.5], [0, 2]], faces=[[0, 1, 2, 3]])
    assert "tetrahedra" in refusal("convert", "in.h5", "out.ply")
    assert as_ply(xdmf(grid(topology='TopologyType="Quadrilateral"', geometry="XY"))).area == 1


@pytest.mark.parametrize("name", ["points", "colors", "description", "images"])
def test_a_changed_bit_is_found(name):
    whittle("convert", meshes.write_ply("in.ply", rich_mesh()), "in.h5")
    with h5py.File("in.h5") as file:
        offset = file[name].id.get_offset() + 48
    data = bytearray(Path("in.h5").read_bytes())
    data[offset] ^= 1
    Path("in.h5").write_bytes(data)
    message = refusal("convert", "in.h5", "out.ply", ranks=2 * (name == "points"))
    assert f"/{name} does not match its checksum" in message


def test_an_edit_is_read_once_its_checksum_is_deleted():
    whittle("convert", meshes.write_ply("in.ply", RING), "in.h5")
    with h5py.File("in.h5", "r+") as file:
        file["points"][:] *= 2
        del file["points"].attrs["crc32"]
    assert np.array_equal(as_ply("in.h5").corners, 2 * RING.corners)


def test_other_kinds_of_file_are_refused_by_name():
    whittle("convert", meshes.write_ply("in.ply", RING), "in.h5")
    whole = Path("in.h5").read_bytes()
    for attributes, cause in (({"version": 3}, "version 3"), ({"format": "whittle hierarchy"}, "whittle cut")):
        with h5py.File("in.h5", "r+") as file:
            file.attrs.update(attributes)
        assert cause in refusal("convert", "in.h5", "out.ply", ranks=2)
    for data, cause in ((whole[:-100], "truncated"), (b"ply\n" * 1000, "not an HDF5 file")):
        Path("in.h5").write_bytes(data)
        assert whittle("convert", "in.h5", "out.ply", status=1).stderr.count("\n") == 1
        assert cause in refusal("convert", "in.h5", "out.ply")


@pytest.mark.parametrize("cause, datasets", [
    ("--points and --faces", {"xyz": RING.points}),
    ("shape (3, 64)", {"points": RING.points.T, "faces": RING.faces}),
    ("index 64", {"points": RING.points, "faces": RING.faces + 1}),
    ("index -1", {"points": RING.points, "faces": (RING.faces - 1).astype("i4")}),
    ("not a table of numbers", {"points": [b"text"], "faces": RING.faces}),
    ("a row for each point", {"points": RING.points, "faces": RING.faces, "normals": RING.points[1:]}),
])
def test_bad_datasets(cause, datasets):
    message = refusal("convert", save("in.h5", **datasets), "out.ply")
    assert "in.h5" in message and cause in message


@pytest.mark.parametrize("options, cause", [({"chunks": (64, 3)}, "promises"), ({}, "promises"),
                                            ({"compression": "lzf"}, "filter")])
def test_datasets_that_cannot_be_read_in_full(options, cause):
    with h5py.File(save("in.h5", points=RING.points), "r+") as file:
        file.create_dataset("faces", (10**10, 3), "i4", **options)
    assert cause in refusal("convert", "in.h5", "out.ply", timeout=10)


@pytest.mark.parametrize("cause, body", [
    ("Tetrahedron", grid(topology='TopologyType="Tetrahedron"')),
    ("cannot find its HDF5 file gone.h5", grid("gone.h5")),
    ("no dataset /other", grid(points=["other"])),
    ("inline", grid().replace("HDF", "XML")),
    ("bad XML on line", "<Grid>"),
    ("64 levels", "<Grid>" * 99 + "</Grid>" * 99),
    ("no grid", ""),
], ids=range(7))
def test_bad_xdmf(cause, body):
    save("in.h5", points=RING.points, faces=RING.faces)
    assert cause in refusal("convert", xdmf(body), "out.ply")


def test_neither_file_of_a_pair_replaces_an_input():
    before = Path(save("in.h5", points=RING.points, faces=RING.faces)).read_bytes()
    Path("other.xdmf").write_text(Path(xdmf(grid())).read_text())
    for source, output in (("other.xdmf", "in.h5"), ("other.xdmf", "other.h5"), ("in.h5", "in.xdmf")):
        assert "also an input" in refusal("convert", source, output)
    assert Path("in.h5").read_bytes() == before


def test_no_command_replaces_the_data_behind_an_xdmf_file():
    meshes.write_ply("in.ply", RING)
    whittle("convert", "in.ply", "scan.xdmf")
    whittle("hierarchy", "in.ply", "lod.h5")
    before = {name: Path(name).read_bytes() for name in ("scan.h5", "lod.h5")}
    assert "also an input" in refusal("hierarchy", "scan.xdmf", "scan.h5")
    assert "also an input" in refusal("cut", "lod.h5", "lod.xdmf", "--error", "1%")
    assert "also an input" in refusal("compare", "in.ply", "scan.xdmf", "--heatmap", "scan.h5")
    assert ".json" in refusal("convert", "scan.xdmf", "out.ply", "--report", "scan.h5")
    assert before == {name: Path(name).read_bytes() for name in before}


def test_a_write_that_does_not_fit_leaves_nothing():
    def limit_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    meshes.write_ply("in.ply", meshes.hills(200))
    assert "out.h5: cannot write" in refusal("convert", "in.ply", "out.h5", preexec_fn=limit_size)


def test_the_program_starts_without_the_heavy_libraries():
    assert not re.search("libhdf5|libcurl|libdraco", run(["ldd", WHITTLE]).stdout)
