"""Running one command in this process."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from ._errors import BY_STATUS, Cancelled
from ._events import Listener, Progress, is_watched
from ._library import CCall, CMesh, Notify, library
from ._options import FilePath, option_words, word_of

Report = dict[str, Any]


class Communicator(Protocol):
    """As mpi4py's."""

    def Get_rank(self) -> int:
        ...

    def py2f(self) -> int:
        ...

    def allgather(self, item: Any, /) -> list[Any]:
        ...


class Made:
    """Owns the arrays of a mesh that the library gives."""

    def __init__(self, mesh: CMesh) -> None:
        self.mesh = mesh

    def __del__(self, free: Callable[[CMesh], None] = library.whittle_mesh_free) -> None:
        free(self.mesh)


@contextmanager
def on_all_ranks(comm: Communicator | None) -> Iterator[None]:
    """If one rank raises an exception here, the others do too, and do not wait for it in the library."""
    failure = None
    try:
        yield
    except Exception as error:
        failure = f"{type(error).__name__}: {error}"
        raise
    finally:
        failures = [] if comm is None else comm.allgather(failure)
    for rank, failure in enumerate(failures):
        if failure:
            raise Cancelled(f"rank {rank} has raised {failure}")


def add_inputs(call: CCall, sources: Iterable[Any]) -> list[bytes]:
    """A source is a mesh, a path or several paths. Only `compare` has two."""
    words = []
    for member, source in zip(("input_mesh", "last_mesh"), sources):
        if hasattr(source, "_as_struct"):
            setattr(call, member, ctypes.pointer(source._as_struct()))
            words.append(b"")
        elif isinstance(source, (str, bytes, os.PathLike)):
            words.append(word_of(source))
        elif isinstance(source, Iterable) and member == "input_mesh":
            words += [word_of(os.fspath(path)) for path in source]
        else:
            raise TypeError(f"expected a whittle.Mesh or a path, not {type(source).__name__}")
    return words


def call_library(call: CCall, listener: Listener) -> Report:
    events = listener.listen()
    next(events)
    call.notify = Notify(events.send)
    try:
        status = library.whittle_python_run(call)
    finally:
        events.close()
        listener.draw("")
    if listener.failure is not None:
        raise listener.failure
    if status:
        raise BY_STATUS[status](os.fsdecode(call.message))
    return listener.report


def run(
    command: str,
    sources: Iterable[object],
    outputs: Iterable[FilePath],
    comm: Communicator | None,
    progress: Progress | None,
    options: Mapping[str, object],
    most_meshes: int = 0,
    source_vertices: bool = False,
) -> tuple[Report, list[Made]]:
    """With `most_meshes`, the command gives meshes in place of an output file."""
    call = CCall()
    room = (CMesh * most_meshes)()
    made = [Made(mesh) for mesh in room]
    with on_all_ranks(comm):
        words = [command.encode(), *option_words(command, options), b"--", *add_inputs(call, sources)]
        words += [b""] if made else [word_of(os.fspath(output)) for output in outputs]
        if source_vertices and not (call.input_mesh and made):
            raise TypeError("source_vertices needs a Mesh as the source, and one as the result")
    buffers = [ctypes.create_string_buffer(word) for word in words]
    call.words, call.word_count = (ctypes.c_void_p * (len(words) + 1))(*map(ctypes.addressof, buffers)), len(words)
    if source_vertices:
        call.input_mesh.contents.wants_source_vertices = True
    if made:
        call.output_meshes, call.output_count = room, len(room)
    if comm is not None:
        call.communicator, call.rank = ctypes.pointer(ctypes.c_int(comm.py2f())), comm.Get_rank()
    listener = Listener(progress, shows_bar=not (options.get("quiet") or call.rank) and is_watched())
    return call_library(call, listener), made[: call.output_count]
