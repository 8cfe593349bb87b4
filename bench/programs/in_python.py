"""One timed call from Python, on numpy arrays. Usage: CALLER IN.ply RATIO [OUT.ply]

It prints the call's wall and processor seconds, as library.c does.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

import whittle

Call = Callable[[], Callable[[], whittle.Mesh]]  # what it returns is not timed


def by_whittle(mesh: whittle.Mesh, ratio: float, source_vertices: bool = False) -> Call:
    def call() -> Callable[[], whittle.Mesh]:
        result = whittle.simplify(whittle.Mesh(mesh.points, mesh.faces), ratio=ratio, source_vertices=source_vertices)
        return lambda: result

    return call


def by_vtk(mesh: whittle.Mesh, ratio: float, keeps_volume: bool) -> Call:
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
    from vtkmodules.vtkFiltersCore import vtkQuadricDecimation

    points, cells, surface, decimation = vtkPoints(), vtkCellArray(), vtkPolyData(), vtkQuadricDecimation()
    points.SetData(numpy_to_vtk(mesh.points))
    cells.SetData(3, numpy_to_vtkIdTypeArray(mesh.faces.astype(np.int64).ravel(), deep=True))
    surface.SetPoints(points)
    surface.SetPolys(cells)
    decimation.SetInputData(surface)
    decimation.SetTargetReduction(1 - ratio)
    decimation.SetVolumePreservation(keeps_volume)

    def result() -> whittle.Mesh:
        made = decimation.GetOutput()
        faces = vtk_to_numpy(made.GetPolys().GetConnectivityArray()).reshape(-1, 3)
        return whittle.Mesh(vtk_to_numpy(made.GetPoints().GetData()), faces)

    def call() -> Callable[[], whittle.Mesh]:
        decimation.Update()
        return result

    return call


def read_plain_ply(path: str) -> whittle.Mesh:
    """Without whittle, whose first call should be the timed one, as it is in library.c."""
    with open(path, "rb") as file:
        counts = [int(line.split()[2]) for line in iter(file.readline, b"end_header\n") if line.startswith(b"element")]
        points = np.fromfile(file, "<3f4", counts[0])
        return whittle.Mesh(points, np.fromfile(file, [("size", "u1"), ("face", "<3u4")], counts[1])["face"])


def main() -> None:
    caller, source, ratio = sys.argv[1], sys.argv[2], float(sys.argv[3])
    mesh = read_plain_ply(source)
    if caller == "whittle-64":
        mesh = whittle.Mesh(mesh.points.astype(np.float64), mesh.faces.astype(np.int64))
    if caller.startswith("vtk"):
        call = by_vtk(mesh, ratio, keeps_volume=caller == "vtk-volume")
    else:
        call = by_whittle(mesh, ratio, source_vertices=caller == "whittle-sources")
    wall, processor = time.perf_counter(), time.process_time()
    result = call()
    print(time.perf_counter() - wall, time.process_time() - processor)
    for output in sys.argv[4:]:
        result().save(output)


if __name__ == "__main__":
    main()
