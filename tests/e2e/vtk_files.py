"""Making, saving and loading datasets with VTK itself."""

import locale

import meshes
import numpy as np
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy


def cell_array(cells):
    made = model.vtkCellArray()
    sizes = np.full(len(cells), cells.shape[1]) if isinstance(cells, np.ndarray) else [len(cell) for cell in cells]
    flat = cells.ravel() if isinstance(cells, np.ndarray) else np.concatenate(cells)
    offsets = np.r_[0, np.cumsum(sizes)]
    made.SetData(*(numpy_to_vtk(np.array(part, "i8"), True, core.VTK_ID_TYPE) for part in (offsets, flat)))
    return made


def add_arrays(data, arrays):
    for name, values in arrays.items():
        array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        data.AddArray(array)


def dataset(points, point_data=(), cell_data=(), kind=model.vtkPolyData, **cells):
    made = kind()
    made.SetPoints(core.vtkPoints())
    made.GetPoints().SetData(numpy_to_vtk(points, deep=True))
    for name, lists in cells.items():
        getattr(made, f"Set{name}")(cell_array(lists))
    add_arrays(made.GetPointData(), dict(point_data))
    add_arrays(made.GetCellData(), dict(cell_data))
    return made


def grid(points, cells, **data):
    """Each cell is its type and its points."""
    made = dataset(points, kind=model.vtkUnstructuredGrid, **data)
    for kind, indices in cells:
        made.InsertNextCell(kind, len(indices), [int(index) for index in indices])
    return made


def save(data, path, **settings):
    kind = "PolyData" if data.IsA("vtkPolyData") else "UnstructuredGrid"
    module, prefix = (vtkIOLegacy, "vtk") if path.endswith(".vtk") else (vtkIOXML, "vtkXML")
    writer = getattr(module, f"{prefix}{kind}Writer")()
    writer.SetInputData(data)
    writer.SetFileName(path)
    for name, value in settings.items():
        getattr(writer, f"Set{name}")(value)
    own = locale.setlocale(locale.LC_ALL)
    assert writer.Write()
    locale.setlocale(locale.LC_ALL, own)  # the legacy writer changes it
    return path


def load(path):
    messages = core.vtkStringOutputWindow()
    core.vtkOutputWindow.SetInstance(messages)
    reader = vtkIOXML.vtkXMLPPolyDataReader() if path.endswith(".pvtp") else vtkIOXML.vtkXMLPolyDataReader()
    reader.SetFileName(path)
    reader.Update()
    assert not messages.GetOutput()
    return reader.GetOutput()


def arrays(data):
    return {data.GetArrayName(i): vtk_to_numpy(data.GetArray(i)) for i in range(data.GetNumberOfArrays())}


def as_mesh(data):
    assert (np.diff(vtk_to_numpy(data.GetPolys().GetOffsetsArray())) == 3).all()
    faces = vtk_to_numpy(data.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    points = vtk_to_numpy(data.GetPoints().GetData())
    return meshes.Mesh(points, faces, arrays(data.GetPointData()), arrays(data.GetCellData()))
