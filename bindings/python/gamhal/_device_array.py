"""Device memory for those who have no GPU array library."""

import functools
import math
from typing import Any

import numpy as np

from . import _core
from ._core import View, borrow
from ._device import LEGACY_STREAM, Device, get_device
from ._operands import Array, usable
from ._places import DLPACK_CPU, DLPACK_CUDA, DTYPES, F32, F64, I32, LENDERS, LOCATORS, NUMPY, Library, Shape, place_of


class DeviceArray:
    """A dense row-major array on a Device, from `upload` or from a call that was given one.

    `torch.from_dlpack` and its like share its memory.
    """

    def __init__(self, device: Device, buffer: _core.Buffer, shape: Shape, code: int) -> None:
        self.device = device
        self.dtype = DTYPES[code]
        self._buffer, self._shape, self._code = buffer, shape, code

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def reshape(self, *shape: int) -> "DeviceArray":
        """The same memory in another shape."""
        if min(shape, default=0) < 0 or math.prod(shape) != math.prod(self.shape):
            raise ValueError(f"an array of the shape {self.shape} cannot have the shape {shape}")
        return DeviceArray(self.device, self._buffer, shape, self._code)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0) if self.device.gpu is None else (DLPACK_CUDA, self.device.gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray can only be shared where it is")
        if (stream or LEGACY_STREAM) not in (-1, self.device._dlpack_stream):
            self.device.synchronize()
        return self._buffer.export(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a DeviceArray reaches NumPy only as a copy")
        return np.asarray(download(self), dtype)

    def __repr__(self) -> str:
        return f"<gamhal.DeviceArray of {self.dtype}, {self.shape}, on {self.device.name}>"


class Resident(Library):
    def __init__(self, gpu: int | None) -> None:
        self.gpu = gpu

    def view(self, name: str, array: Any, device: Device, lead: int) -> View:
        self.check_device(name, device)
        array.device.synchronize()
        view = borrow(name, array, array.device, lead)
        view.waits = True
        return view

    def empty(self, shape: Shape, code: int, device: Device) -> Any:
        return empty(device, shape, code)

    def copy(self, name: str, array: Any, code: int) -> Any:
        return upload(NUMPY.copy(name, download(array), code), device=array.device)


_resident_place = functools.cache(Resident)
LOCATORS[DeviceArray] = lambda array: _resident_place(array.device.gpu)
LENDERS[DeviceArray] = _core.DeviceArrayLender(_resident_place)


def empty(device: Device, shape: Shape, code: int = F64) -> DeviceArray:
    return DeviceArray(device, _core.buffer_create(device._handle, code, math.prod(shape)), shape, code)


def upload(array: Array, *, device: str | Device = "cuda") -> DeviceArray:
    """Copies a host array. float32 and int32 stay as they are, and all else becomes float64."""
    if place_of(array).resident:
        raise ValueError("array is on a device already")
    device = get_device(device)
    source = borrow("array", array, device, 0)
    code = source.type if source.type in (F32, I32) else F64
    lead = max(len(source.shape) - 2, 0)
    source = usable("array", borrow("array", source.array, device, lead), code, device, lead)
    target = empty(device, source.shape, code)
    _core.upload(device._handle, source, borrow("array", target, device, lead))
    return target


def download(array: DeviceArray) -> np.ndarray[Any, Any]:
    """Waits, and copies a DeviceArray to NumPy."""
    if not isinstance(array, DeviceArray):
        raise ValueError(f"array is a {type(array).__name__}, but must be a gamhal.DeviceArray")
    target = np.empty(array.shape, array.dtype)
    source = borrow("array", array.reshape(target.size), array.device, 0)
    _core.download(array.device._handle, source, _core.host_view(target.reshape(-1), NUMPY, 0))
    return target
