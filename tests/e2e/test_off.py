"""Reading OFF and its variants."""

from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle

SQUARE = ["0 0 0", "1 0 0", "1 1 0", "0 1 0"]


def off(header="OFF\n4 1 0", vertex="", faces="4 0 1 2 3"):
    Path("in.off").write_text("\n".join([header, *(f"{line} {vertex}" for line in SQUARE), faces]))
    return "in.off"


def converted(name, told=""):
    assert "".join(whittle("convert", name, "out.ply").stderr.split("left out: ")[1:]).split("\n")[0] == told
    return meshes.read_ply("out.ply")


@pytest.mark.parametrize("header", ["OFF\n4 1 0", "OFF4 1 0", "4 1 4", "\ufeff#a\r\n\rOFF #b\r\n#c\r\n 4\t1\r\n\n#d"])
def test_headers(header):
    assert converted(off(header, "# a point")).area == 1


@pytest.mark.parametrize("keyword, values, wanted", [
    ("COFF", "255 0 51 102", {"red": 255, "green": 0, "blue": 51, "alpha": 102}),
    ("COFF", "1 0 0.2", {"red": 255, "green": 0, "blue": 51}),
    ("NOFF", "0 0 2", {"nx": 0, "ny": 0, "nz": 1}),
    ("STCNOFF", "0 1 0 9 8 7 0.25 0.5", {"nx": 0, "ny": 1, "nz": 0, "red": 9, "green": 8, "blue": 7}),
])  # fmt: skip
def test_values_of_vertices(keyword, values, wanted):
    result = converted(off(f"{keyword}\n4 1 0", values))
    assert {name: column[3] for name, column in result.vertex_fields.items()} == wanted
    assert "ST" not in keyword or list(result.face_fields["texcoord"][0]) == [0.25, 0.5] * 3


def test_colours_of_some_faces():
    result = converted(off("OFF\n4 2 0", faces="3 0 1 2\n3 0 2 3 10 20 30"))
    assert result.vertex_fields["green"][result.faces].tolist() == [[255] * 3, [20] * 3]


def test_what_is_left_out_is_named():
    told = "faces of fewer than three corners; further values at the ends of lines; lines after the last face"
    assert converted(off("OFF\n4 2 0", faces="2 0 1\n3 0 1 2 7\n3 0 2 3"), told).area == 0.5


def test_ranks_share_a_file():
    mesh = meshes.hills(150)
    lines = [f"{x!r} {y!r} {z!r}" for x, y, z in mesh.points.tolist()]
    lines += [f"3 {a} {b} {c}" for a, b, c in mesh.faces.tolist()]
    Path("in.off").write_text(f"OFF\n{len(mesh.points)} {len(mesh.faces)} 0\n" + "\n# a line\n".join(lines))
    whittle("convert", "in.off", "out.ply", "--jobs", 3)
    result = meshes.read_ply("out.ply")
    assert np.array_equal(result.corners, mesh.corners) and result.points.dtype == "f4"


@pytest.mark.parametrize("parts, cause", [
    ({"header": "OFF\n4 2 0"}, "truncated"), ({"header": "OFF BINARY"}, "binary OFF"),
    ({"header": "ply"}, "found 'ply'"),
    ({"header": "4OFF\n4 1 0"}, "variants"), ({"header": "NOFF\n4 1 0"}, "line 3: the line ends before a value"),
    ({"faces": "4 0 1 2"}, "line 7: the line ends before an index"), ({"faces": "3 0 1 4"}, "the index 4"),
])  # fmt: skip
def test_faults_are_named(parts, cause):
    assert cause in refusal("convert", off(**parts), "out.ply")
