"""What differs between array libraries: how to borrow an array, how to make one, and which stream it is used on.

An array that is ready as it is never comes here: `borrow` takes it through the extension's lender for its type.
No library is imported here unless one of its arrays has been passed.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._core import View, borrow, dlpack_view, host_view
from ._device import LEGACY_STREAM, Device, describe

F64, F32, I32 = 1, 2, 32
DTYPES: dict[int, np.dtype[Any]] = {F64: np.dtype(np.float64), F32: np.dtype(np.float32), I32: np.dtype(np.int32)}
DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED, DLPACK_MANAGED = 1, 2, 3, 13

Shape = tuple[int, ...]


class Place:
    """An array library, and one of its devices. This class itself is NumPy."""

    resident = False
    """Whether its arrays are in the memory of a gamhal Device."""
    gpu: int | None = None

    def holds(self, code: int) -> bool:
        """Whether results of this type are made on the device."""
        return self.resident

    def view(self, name: str, array: Any, device: Device, lead: int) -> View:
        """Borrows an array, and orders the device's stream after the work that fills it."""
        return host_view(as_numpy(name, array), self, lead)

    def fresh(self, shape: Shape, code: int, device: Device, lead: int) -> View:
        """Room for a result."""
        # The library's order, which saves transposing a large matrix on the host.
        return host_view(np.empty(shape, DTYPES[code], "C" if lead else "F"), self, lead)

    def copy(self, name: str, array: Any, code: int) -> Any:
        """A dense copy with another element type."""
        if code == I32:
            check_indices(name, array, array.dtype.kind in "iub")
        return np.array(array, DTYPES[code], order="C")

    def finish(self, array: Any) -> Any:
        """What the caller gets for a result."""
        return array if array.ndim else array[()]

    def check_device(self, name: str, device: Device) -> None:
        if device.gpu != self.gpu:
            raise ValueError(f"{name} is on {describe(self.gpu)}, but the call runs on {describe(device.gpu)}")


NUMPY = Place()


def check_indices(name: str, array: Any, is_integer: bool) -> None:
    if 0 in array.shape:
        return
    if not is_integer:
        raise ValueError(f"{name} has the type {array.dtype}, but must hold integers")
    if int(array.min()) < -(2**31) or int(array.max()) >= 2**31:
        raise ValueError(f"{name} holds an integer that does not fit in 32 bits")


def refuse_type(name: str, dtype: object) -> ValueError:
    return ValueError(f"{name} has the type {dtype}, but must hold real numbers")


def as_numpy(name: str, value: Any) -> np.ndarray[Any, Any]:
    """A list, a data frame or any other array on the host, with an element type that the buffer protocol has."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked elements")
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and not any(x is None or isinstance(x, str | bytes) for x in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is no array of real numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise refuse_type(name, array.dtype)
    return array


class Library(Place):
    """One that makes its own results."""

    resident = True

    def empty(self, shape: Shape, code: int, device: Device) -> Any:
        raise NotImplementedError

    def fresh(self, shape: Shape, code: int, device: Device, lead: int) -> View:
        return borrow("out", self.empty(shape, code, device), device, lead)

    def finish(self, array: Any) -> Any:
        return array


class Standard(Library):
    """A library of the array API standard, on a GPU. Its stream is unknown, so a call ends before it returns."""

    def __init__(self, namespace: Any, where: Any, gpu: int | None) -> None:
        self.namespace, self.where, self.gpu = namespace, where, gpu
        self.dtypes = {code: getattr(namespace, dtype.name) for code, dtype in DTYPES.items()}

    def view(self, name: str, array: Any, device: Device, lead: int) -> View:
        self.check_device(name, device)
        view = dlpack_view(array, self, lead, array.__dlpack__(stream=device._dlpack_stream), True)
        view.waits = True
        return view

    def empty(self, shape: Shape, code: int, device: Device) -> Any:
        return self.namespace.empty(shape, dtype=self.dtypes[code], device=self.where)

    def copy(self, name: str, array: Any, code: int) -> Any:
        self.check_type(name, array, code)
        # Only a flat array is sure to be dense.
        flat = self.namespace.astype(self.namespace.reshape(array, (-1,)), self.dtypes[code], copy=True)
        return self.namespace.reshape(flat, array.shape)

    def check_type(self, name: str, array: Any, code: int) -> None:
        if self.namespace.isdtype(array.dtype, "complex floating"):
            raise refuse_type(name, array.dtype)
        if code == I32:
            check_indices(name, array, self.namespace.isdtype(array.dtype, ("integral", "bool")))


class Jax(Standard):
    """Its arrays are immutable, so the only ones that are written are those that nobody else has seen yet.

    Without JAX's 64-bit mode, whatever must be float64 goes through the host.
    """

    def __init__(self, where: Any, gpu: int | None) -> None:
        super().__init__(sys.modules["jax"].numpy, where, gpu)
        self.resident = gpu is not None
        # Only a compiled function is dispatched without JAX's Python code.
        jax = sys.modules["jax"]
        sharding = jax.sharding.SingleDeviceSharding(where)
        self.allocate = jax.jit(jax.numpy.empty, static_argnums=(0, 1), out_shardings=sharding)

    def holds(self, code: int) -> bool:
        return self.resident and (code != F64 or sys.modules["jax"].config.jax_enable_x64)

    def view(self, name: str, array: Any, device: Device, lead: int) -> View:
        view = super().view(name, array, device, lead) if self.resident else self.on_host(name, array, lead)
        view.writable = False
        return view

    def on_host(self, name: str, array: Any, lead: int) -> View:
        self.check_type(name, array, F64)
        values = np.asarray(array)
        return host_view(values if values.dtype.kind in "fiub" else values.astype(np.float64), self, lead)

    def empty(self, shape: Shape, code: int, device: Device) -> Any:
        return self.allocate(shape, DTYPES[code])

    def fresh(self, shape: Shape, code: int, device: Device, lead: int) -> View:
        if self.holds(code):
            return super().fresh(shape, code, device, lead)
        return host_view(np.empty(shape, DTYPES[code]), self, lead)

    def copy(self, name: str, array: Any, code: int) -> Any:
        if self.holds(code) and not isinstance(array, np.ndarray):
            self.check_type(name, array, code)
            return self.namespace.array(array, dtype=self.dtypes[code], copy=True)
        return NUMPY.copy(name, self.on_host(name, array, 0).array, code)

    def finish(self, array: Any) -> Any:
        return sys.modules["jax"].device_put(array, self.where) if isinstance(array, np.ndarray) else array


class Torch(Library):
    def __init__(self, gpu: int | None) -> None:
        self.torch = torch = sys.modules["torch"]
        self.resident, self.gpu = gpu is not None, gpu
        where = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
        self.dtypes = {code: getattr(torch, dtype.name) for code, dtype in DTYPES.items()}
        # Their new_empty has fewer arguments to parse than torch.empty.
        self.patterns = {code: torch.empty(0, dtype=dtype, device=where) for code, dtype in self.dtypes.items()}
        # Tensor.__dlpack__ and torch.cuda.current_stream take several microseconds each.
        self.export = torch.utils.dlpack.to_dlpack
        if self.resident:
            self.current_stream = torch._C._cuda_getCurrentRawStream

    def view(self, name: str, array: Any, device: Device, lead: int) -> View:
        if array.requires_grad:
            raise ValueError(f"{name} requires a gradient, which gamhal does not give; pass {name}.detach()")
        if array.is_neg():  # A sign that DLPack cannot carry.
            view = self.borrow(name, array.resolve_neg(), device, lead)
            view.writable = False
            return view
        return self.borrow(name, array, device, lead)

    def borrow(self, name: str, array: Any, device: Device, lead: int) -> View:
        if not self.resident:
            return dlpack_view(array, self, lead, self.export(array), False)
        if device.gpu == self.gpu and (self.current_stream(self.gpu) or LEGACY_STREAM) == device._dlpack_stream:
            return dlpack_view(array, self, lead, self.export(array), True)
        self.check_device(name, device)
        with self.torch.cuda.device(self.gpu):
            view = dlpack_view(array, self, lead, array.__dlpack__(stream=device._dlpack_stream), True)
        view.waits = True
        return view

    def empty(self, shape: Shape, code: int, device: Device) -> Any:
        return self.patterns[code].new_empty(size=shape)

    def copy(self, name: str, array: Any, code: int) -> Any:
        if array.is_complex():
            raise refuse_type(name, array.dtype)
        if code == I32:
            check_indices(name, array, not array.is_floating_point())
        return array.to(dtype=self.dtypes[code], copy=True, memory_format=self.torch.contiguous_format)


class Cupy(Library):
    def __init__(self, gpu: int) -> None:
        self.cupy = sys.modules["cupy"]
        self.gpu = gpu
        self.current_gpu = self.cupy.cuda.runtime.getDevice

    def view(self, name: str, array: Any, device: Device, lead: int) -> View:
        self.check_device(name, device)
        with self.cupy.cuda.Device(self.gpu):
            view = dlpack_view(array, self, lead, array.__dlpack__(stream=device._dlpack_stream), True)
        view.waits = True
        return view

    def empty(self, shape: Shape, code: int, device: Device) -> Any:
        if self.current_gpu() == self.gpu:
            return self.cupy.ndarray(shape, DTYPES[code])
        with self.cupy.cuda.Device(self.gpu):
            return self.cupy.ndarray(shape, DTYPES[code])

    def copy(self, name: str, array: Any, code: int) -> Any:
        if array.dtype.kind == "c":
            raise refuse_type(name, array.dtype)
        if self.current_gpu() != self.gpu:
            with self.cupy.cuda.Device(self.gpu):
                return self.copy(name, array, code)
        if code == I32:
            check_indices(name, array, array.dtype.kind in "iub")
        return array.astype(DTYPES[code], order="C")


_torch_place, _cupy_place, _jax_place = functools.cache(Torch), functools.cache(Cupy), functools.cache(Jax)


def _gpu_of(array: Any) -> int | None:
    kind, number = array.__dlpack_device__()
    if kind in (DLPACK_CPU, DLPACK_PINNED):
        return None
    if kind not in (DLPACK_CUDA, DLPACK_MANAGED):
        raise ValueError(f"an array is on DLPack's device type {int(kind)}, but must be on the CPU or a CUDA GPU")
    return int(number)


@functools.cache
def _torch_place_at(where: Any) -> Place:
    if where.type not in ("cpu", "cuda"):
        raise ValueError(f"a tensor is on {where}, but must be on the CPU or a CUDA GPU")
    return _torch_place(where.index if where.type == "cuda" else None)


_SHARDINGS: dict[Any, Place] = {}


def _locate_jax(array: Any) -> Place:
    place = _SHARDINGS.get(array.sharding)
    if place is None:
        if len(array.devices()) != 1:
            raise ValueError("a JAX array is spread over several devices, but must be on one")
        place = _SHARDINGS[array.sharding] = _jax_place(*array.devices(), _gpu_of(array))
    return place


def _locate_other(array: Any) -> Place:
    gpu = _gpu_of(array)
    return NUMPY if gpu is None else Standard(array.__array_namespace__(), array.device, gpu)


LOCATORS: dict[type, Callable[[Any], Place]] = {}
"""For each type that has been seen, what gives the Place of an instance."""
LENDERS: dict[type, _core.Lender] = {np.ndarray: _core.NumpyLender(lambda _: NUMPY)}


def _locator_for(value: Any) -> Callable[[Any], Place]:
    def is_from(module: str, *names: str) -> bool:
        loaded: Any = sys.modules.get(module)
        return loaded is not None and isinstance(value, functools.reduce(getattr, names, loaded))

    if is_from("torch", "Tensor"):
        # A subclass may give its operations another meaning.
        if type(value) is sys.modules["torch"].Tensor and hasattr(value, "__dlpack_c_exchange_api__"):
            LENDERS[type(value)] = _core.TorchLender(_torch_place, value.__dlpack_c_exchange_api__)
        return lambda array: _torch_place_at(array.device)
    if is_from("cupy", "ndarray"):
        codes = {dtype: code for code, dtype in DTYPES.items()}
        LENDERS[type(value)] = _core.CupyLender(_cupy_place, sys.modules["cupy"].cuda.get_current_stream, codes)
        return lambda array: _cupy_place(array.data.device_id)
    if is_from("jax", "core", "Tracer"):
        raise ValueError("gamhal cannot be traced by JAX; call it outside jit, grad and vmap")
    if is_from("jax", "Array"):
        return _locate_jax
    if hasattr(type(value), "__dlpack_device__") and hasattr(type(value), "__array_namespace__"):
        return _locate_other
    return lambda _: NUMPY


def place_of(value: Any) -> Place:
    kind = type(value)
    if kind is np.ndarray:
        return NUMPY
    locate = LOCATORS.get(kind)
    if locate is None:
        locate = LOCATORS[kind] = _locator_for(value)
    return locate(value)


_core.set_places(LENDERS, place_of)
