"""From a call's arguments to the views that the C ABI takes. `lead` is how many leading dimensions are the batch."""

from typing import Any

import numpy as np

from ._core import View, borrow, host_view
from ._device import Device, get_device
from ._places import DTYPES, F32, F64, NUMPY, Place, Shape, place_of

Array = Any
"""An array of NumPy, PyTorch, CuPy or JAX, a DeviceArray, or anything that NumPy can make an array of."""

ABSENT = View()
MATRICES = -2
"""As `lead`: all but the last two."""


def device_for(device: str | Device, gpu: int | None) -> Device:
    """Plain "cuda" is the GPU that the arrays are on."""
    return get_device(f"cuda:{gpu}" if gpu and device == "cuda" else device)


def copied(name: str, view: View, code: int, device: Device, lead: int) -> View:
    place: Place = view.place
    copy = place.copy(name, view.array, code)
    return host_view(copy, place, lead) if type(copy) is np.ndarray else borrow(name, copy, device, lead)


def usable(name: str, view: View, code: int, device: Device, lead: int) -> View:
    """Copies only if the element type or the layout demands it."""
    return view if view.usable_as == code else copied(name, view, code, device, lead)


def read(name: str, array: Array, device: Device, shape: Shape, code: int = F64, lead: int = 0) -> View:
    """An input of a known shape."""
    view = borrow(name, array, device, lead)
    if view.shape != shape:
        raise ValueError(f"{name} has the shape {view.shape}, but must have {shape}")
    return view if view.usable_as == code else copied(name, view, code, device, lead)


def optional(name: str, array: Array | None, device: Device, shape: Shape) -> View:
    return ABSENT if array is None else read(name, array, device, shape)


def check_columns(name: str, shape: Shape, rows: Shape) -> None:
    if shape != rows and shape[:-1] != rows:
        sizes = ", ".join(map(str, rows))
        raise ValueError(f"{name} has the shape {shape}, but must have {rows} or ({sizes}, r)")


def read_columns(name: str, array: Array, device: Device, rows: Shape, code: int = F64) -> View:
    """One vector or several for each member. `rows` is the shape of the former."""
    lead = len(rows) - 1
    view = borrow(name, array, device, lead)
    check_columns(name, view.shape, rows)
    return view if view.usable_as == code else copied(name, view, code, device, lead)


def read_matrix(name: str, array: Array, device: Device, code: int = F64) -> View:
    """A vector or a matrix of any size."""
    view = borrow(name, array, device, 0)
    if len(view.shape) not in (1, 2):
        raise ValueError(f"{name} has the shape {view.shape}, but must be a vector or a matrix")
    return usable(name, view, code, device, 0)


def read_host(name: str, array: Array | None, device: Device) -> View:
    """The same for an optional argument that the library takes on the host."""
    if array is None:
        return ABSENT
    if place_of(array).resident:
        raise ValueError(f"{name} is on a device, but must be on the host")
    return read_matrix(name, array, device)


def _written(name: str, array: Array, device: Device, code: int, lead: int) -> View:
    """An array that the call writes, for which no copy will do."""
    view = borrow(name, array, device, lead)
    if view.place is NUMPY and not isinstance(array, np.ndarray):
        raise ValueError(f"{name} is written, so it must be an array, not a {type(array).__name__}")
    if not view.writable:
        raise ValueError(f"{name} is written, but it is read-only or immutable")
    if view.type != code or (view.place is NUMPY and array.dtype.kind != "f"):
        raise ValueError(f"{name} is written, so it must have the type {DTYPES[code]}")
    return view


def _bad_layout(name: str) -> ValueError:
    return ValueError(
        f"{name} is written, so its members must be aligned and evenly spaced, and on a device row- or column-major"
    )


def overwrite(name: str, array: Array, device: Device, shape: Shape, code: int = F64, lead: int = 0) -> View:
    """As `read`, for an argument that is written."""
    view = _written(name, array, device, code, lead)
    if view.shape != shape:
        raise ValueError(f"{name} has the shape {view.shape}, but must have {shape}")
    if not view.usable_as:
        raise _bad_layout(name)
    return view


def overwrite_columns(name: str, array: Array, device: Device, rows: Shape, code: int) -> View:
    """As `read_columns`, for an argument that is written."""
    view = _written(name, array, device, code, len(rows) - 1)
    check_columns(name, view.shape, rows)
    if not view.usable_as:
        raise _bad_layout(name)
    return view


def write(
    name: str, array: Array | None, place: Place, device: Device, shape: Shape, code: int = F64, lead: int = 0
) -> View:
    """An output: the caller's array, or else a new one."""
    if array is None:
        return place.fresh(shape, code, device, lead)
    return overwrite(name, array, device, shape, code, lead)


def result(view: View, out: Array | None = None) -> Array:
    return view.place.finish(view.array) if out is None else out


def leading(*views: View) -> Place:
    """Results are of the kind of the first argument that is on a device, or else of the first that is not NumPy's."""
    found = NUMPY
    for view in views:
        place: Place | None = view.place
        if place is not None and place is not NUMPY:
            if place.resident:
                return place
            if found is NUMPY:
                found = place
    return found


def room(shape: Shape, dtype: type = np.int64) -> View:
    """For results that the C ABI writes through a plain pointer."""
    return host_view(np.zeros(shape, dtype), NUMPY, 0)


def precision(dtype: Any) -> int:
    """Takes any library's float32 or float64."""
    name = str(dtype).removeprefix("torch.")
    try:
        return {"float64": F64, "float32": F32}[name if name.startswith("float") else np.dtype(dtype).name]
    except (KeyError, TypeError):
        raise ValueError(f"dtype is {dtype}, but must be float32 or float64") from None
