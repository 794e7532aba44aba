"""Opening devices, and finding one by its name."""

import re
import threading
from typing import Any, Literal

from . import _core
from ._errors import DeviceError, choice, whole

# CUDA's default stream has two handles. DLPack allows only the second.
DEFAULT_STREAM, LEGACY_STREAM = 0, 1


class Device:
    """One stream on one GPU, with its cached workspace; or the reference, which verifies on the CPU.

    `name` is "cuda", "cuda:N" or "reference". `stream` is a PyTorch or CuPy stream, or a cudaStream_t as an integer;
    by default it is CUDA's default stream, and with None the Device makes its own. Threads that share a Device take
    turns.
    """

    def __init__(
        self,
        name: str = "cuda",
        *,
        stream: Any = DEFAULT_STREAM,
        kernels: Literal["tuned", "vendor"] = "tuned",
        copy_threads: int | None = None,
        cache_bytes: int | None = None,
    ) -> None:
        self._stream_owner = stream
        self.gpu: int | None = None
        """The GPU's number, or None for the reference."""
        if name == "reference":
            if (stream, kernels, copy_threads, cache_bytes) != (DEFAULT_STREAM, "tuned", None, None):
                raise ValueError("the reference takes none of stream, kernels, copy_threads and cache_bytes")
            self._handle = _core.open_reference()
        elif isinstance(name, str) and (match := re.fullmatch(r"cuda(?::([0-9]{1,9}))?", name)):
            self.gpu = int(match[1] or 0)
            pointer = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
            options = _core.CudaOptions(
                self.gpu,
                stream is not None,
                0 if stream is None else whole("stream", pointer),
                choice("kernels", kernels, ("tuned", "vendor")),
                0 if copy_threads is None else whole("copy_threads", copy_threads, 1),
                cache_bytes is not None,
                0 if cache_bytes is None else whole("cache_bytes", cache_bytes),
            )
            try:
                self._handle = _core.open_cuda(options)
            except DeviceError as error:
                error.args = (f'{error}. device="reference" runs on the CPU',)
                raise
        else:
            raise ValueError(f'device is {name!r}, but must be "cuda", "cuda:N", "reference" or a gamhal.Device')
        self._dlpack_stream = self._handle.stream or LEGACY_STREAM

    @property
    def name(self) -> str:
        """Such as "NVIDIA H100 80GB HBM3"."""
        return self._handle.name

    @property
    def stream(self) -> int:
        """The cudaStream_t on which all work is queued."""
        return self._handle.stream

    @property
    def cached_bytes(self) -> int:
        """Device memory that is kept for later calls and is not in use now."""
        return self._handle.cached_bytes

    def synchronize(self) -> None:
        """Waits for everything queued on the stream."""
        _core.device_synchronize(self._handle)

    def release_workspace(self) -> None:
        """Waits, then frees the cached device memory and the pinned staging buffers."""
        _core.device_release_workspace(self._handle)

    def __repr__(self) -> str:
        return f"<gamhal.Device {describe(self.gpu)}: {self.name}>"


def describe(gpu: int | None) -> str:
    return "reference" if gpu is None else f"cuda:{gpu}"


class _Named(threading.local):
    def __init__(self) -> None:
        self.devices: dict[str, Device] = {}


_named = _Named()


def get_device(device: "str | Device" = "cuda") -> Device:
    """The Device that a name stands for. Each thread has its own, which is opened when it is first needed."""
    if not isinstance(device, str):
        return device if isinstance(device, Device) else Device(device)  # Which refuses it.
    name = "cuda:0" if device == "cuda" else device
    found = _named.devices.get(name)
    if found is None:
        found = _named.devices[name] = Device(name)
    return found


def cuda_device_count() -> int:
    """Raises DeviceError, with the reason, if CUDA cannot be used."""
    return _core.cuda_device_count()
