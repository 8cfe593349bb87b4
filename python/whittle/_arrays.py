"""numpy's arrays as the library takes them, and the library's as numpy's."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]


def laid_out(array: Array, dtype: DTypeLike) -> Array:
    """The array itself, unless it has another type, or gaps between its values."""
    return np.require(array, np.dtype(dtype).newbyteorder("="), ["C", "A", "E"])


def checked(name: str, values: ArrayLike, kinds: str, rows: int | None, *widths: int) -> Array:
    """`kinds` are numpy's letters. Without `widths`, each row is a number or any count of them."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill them first")
    array = np.asarray(values)
    if widths and array.shape == (0,):
        array = array.reshape(0, widths[0])
    if array.dtype.kind not in kinds:
        if array.size:
            raise TypeError(f"{name} must be {'real numbers' if 'f' in kinds else 'integers'}, not {array.dtype}")
        array = array.astype(np.int32)
    fits = array.ndim == 2 and array.shape[1] in widths if widths else array.ndim in (1, 2)
    if not fits or rows not in (None, len(array)):
        count, columns = "n" if rows is None else rows, " or ".join(map(str, widths))
        wanted = f"({count}, {columns})" if widths else f"({count},) or ({count}, k)"
        raise ValueError(f"{name} must have the shape {wanted}, not {array.shape}")
    return array


def reals(name: str, values: ArrayLike, rows: int | None, *widths: int) -> Array:
    array = checked(name, values, "fiub", rows, *widths)
    return laid_out(array, np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def floats(name: str, values: ArrayLike | None, rows: int, *widths: int) -> Array | None:
    return None if values is None else laid_out(checked(name, values, "fiu", rows, *widths), np.float32)


def integers(name: str, values: ArrayLike, rows: int) -> Array:
    array = checked(name, values, "iub", rows)
    return laid_out(array, np.uint8 if array.dtype == bool else array.dtype)


def indices(values: ArrayLike) -> Array:
    array = checked("faces", values, "iu", None, 3)
    return laid_out(array, np.int32 if array.itemsize < 4 else array.dtype)


def colors_of(values: ArrayLike | None, rows: int) -> Array | None:
    colors = floats("colors", values, rows, 3, 4)
    given = np.asarray(values).dtype
    if colors is not None and given.kind != "f":
        return colors / np.float32(65535 if given == np.uint16 else 255)
    if colors is not None and colors.max(initial=0) > 2:  # blending may pass 1 by a little
        raise ValueError(f"colors as floats run to 1, not {colors.max():g}; divide them, or give integers to 255")
    return colors


def borrowed(owner: object, address: int | None, dtype: DTypeLike, *shape: int) -> Array:
    """The array keeps `owner` alive."""
    if not address:
        return np.empty(shape, dtype)
    interface = {"version": 3, "data": (address, False), "typestr": np.dtype(dtype).str, "shape": shape}
    return np.asarray(SimpleNamespace(owner=owner, __array_interface__=interface))
