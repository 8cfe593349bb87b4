"""What the library's statuses and warnings become."""


class Error(Exception):
    """A call has failed. The text is the library's message."""


class InputError(Error, ValueError):
    """A mesh is missing, damaged, or past a stated limit."""


class OptionError(Error, ValueError):
    """The call makes no sense, whatever the mesh."""


class OutputError(Error, OSError):
    """The output or the scratch folder cannot be written."""


class OutOfMemory(Error, MemoryError):
    """The job needs more than the budget or the machine has."""


class Cancelled(Error):
    """Another MPI rank was interrupted, or has raised an exception."""


class MeshWarning(UserWarning):
    """Something was left out, or a target was missed."""


BY_STATUS = dict(enumerate([InputError, OptionError, OutputError, OutOfMemory, Cancelled], 1))  # whittle_status
for kind in (Error, MeshWarning, *BY_STATUS.values()):
    kind.__module__ = __package__  # as tracebacks show it
