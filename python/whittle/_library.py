"""The C library: the structs of include/whittle/mesh.h and python/native/call.h, and the commands' options."""

import ctypes
import json
from ctypes import POINTER, c_bool, c_char, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import NamedTuple

SCALARS = "int8 uint8 int16 uint16 int32 uint32 float32 float64 int64 uint64".split()  # by whittle_scalar
PROGRESS, WARNING, REPORT = range(3)


class CArray(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("values", c_void_p),
        ("type", c_int),
        ("components", c_uint32),
        ("per_face", c_bool),
        ("reserved", c_uint64 * 4),
    ]


class CMesh(ctypes.Structure):
    _fields_ = [
        ("vertex_count", c_size_t),
        ("triangle_count", c_size_t),
        ("positions", c_void_p),
        ("precise_positions", c_void_p),
        ("indices", c_void_p),
        ("colors", c_void_p),
        ("normals", c_void_p),
        ("texcoords", c_void_p),
        ("fields", c_void_p),
        ("field_count", c_uint32),
        ("field_names", c_void_p),
        ("version", c_uint64),
        ("arrays", POINTER(CArray)),
        ("array_count", c_size_t),
        ("long_indices", c_void_p),
        ("source_vertices", c_void_p),
        ("wants_source_vertices", c_bool),
        ("has_alpha", c_bool),
        ("reserved", c_uint64 * 11),
    ]


class CEvent(ctypes.Structure):
    _fields_ = [("kind", c_int), ("text", c_char_p), ("stage", c_char_p), ("fraction", c_double), ("seconds", c_double)]


Notify = ctypes.CFUNCTYPE(c_bool, POINTER(CEvent))


class CCall(ctypes.Structure):
    _fields_ = [
        ("words", POINTER(c_void_p)),
        ("word_count", c_int),
        ("rank", c_int),
        ("communicator", POINTER(c_int)),
        ("input_mesh", POINTER(CMesh)),
        ("last_mesh", POINTER(CMesh)),
        ("output_meshes", POINTER(CMesh)),
        ("output_count", c_size_t),
        ("notify", Notify),
        ("message", c_char * 1024),
    ]


class Option(NamedTuple):
    """Two options of one command may share a name, as `up` does in `cut`."""

    arguments: list[str | None]  # as --help spells them; None for a switch
    help: list[str]


library = ctypes.CDLL(str(Path(__file__).with_name("libwhittle_python.so")))
library.whittle_python_run.argtypes = [POINTER(CCall)]
library.whittle_python_describe.argtypes = [c_char_p, c_size_t]
library.whittle_python_describe.restype = c_size_t
library.whittle_mesh_free.argtypes = [POINTER(CMesh)]
library.whittle_mesh_free.restype = None


def describe() -> tuple[str, dict[str, dict[str, Option]]]:
    text = ctypes.create_string_buffer(library.whittle_python_describe(None, 0))
    library.whittle_python_describe(text, len(text))
    description = json.loads(text.raw)
    commands: dict[str, dict[str, Option]] = {command: {} for command in description["commands"]}
    for command, options in description["commands"].items():
        for name, argument, help in options:
            if name != "json":  # the figures are always returned
                option = commands[command].setdefault(name.replace("-", "_"), Option([], []))
                option.arguments.append(argument)
                option.help.append(help)
    return description["version"], commands


VERSION, COMMANDS = describe()
