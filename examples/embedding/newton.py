"""The minimum of newton.c from Python, with ctypes. With --torch, it also factors a PyTorch CUDA batch in place.

The loader must be able to find libgamhal, for instance through LD_LIBRARY_PATH.
"""

import argparse
import ctypes
import math
import sys
from array import array
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint64, c_void_p
from typing import Any

F64, F32 = 1, 2
HOST, DEVICE = 1, 2
DEVICE_UNAVAILABLE = 7

lib = ctypes.CDLL("libgamhal.so.0")
lib.gamhal_last_message.restype = c_char_p
lib.gamhal_device_name.restype = c_char_p


class View(ctypes.Structure):
    """gamhal_view: the shape is rows, columns and batch, and the strides count elements."""

    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("space", c_int32),
        ("shape", c_int64 * 3),
        ("strides", c_int64 * 3),
    )


class CudaOptions(ctypes.Structure):
    """The first fields of gamhal_cuda_options. `size` tells the library that the rest are absent."""

    _fields_ = (("size", c_int64), ("ordinal", c_int64), ("has_stream", c_int64), ("stream", c_uint64))


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(lib.gamhal_last_message().decode())


def open_device() -> c_void_p:
    device = c_void_p()
    status = lib.gamhal_open_cuda(None, byref(device))
    if status == DEVICE_UNAVAILABLE:
        print("running on the reference:", lib.gamhal_last_message().decode(), file=sys.stderr)
        status = ctypes.CDLL("libgamhal_reference.so.0").gamhal_open_reference(byref(device))
    check(status)
    return device


def solve(device: c_void_p, a: list[list[float]], b: list[float]) -> list[float]:
    p = len(b)
    arrays = array("d", (value for row in a for value in row)), array("d", b), array("d", b)
    views = [
        View(values.buffer_info()[0], F64, HOST, (rows, cols, 1), (cols, 1, 0))
        for values, rows, cols in zip(arrays, (len(arrays[0]) // p, p, p), (p, 1, 1), strict=True)
    ]
    check(lib.gamhal_cholesky_solve_only(device, *map(byref, views)))
    return list(arrays[2])


def minimize(device: c_void_p, p: int = 4) -> list[float]:
    s = [[{0: 2.0, 1: -1.0}.get(abs(i - j), 0.0) for j in range(p)] for i in range(p)]
    x = [0.0] * p
    for _ in range(10):
        gradient = [math.exp(x[i]) - math.e + sum(s[i][j] * (x[j] - 1) for j in range(p)) for i in range(p)]
        hessian = [[s[i][j] + (math.exp(x[i]) if i == j else 0) for j in range(p)] for i in range(p)]
        x = [value - step for value, step in zip(x, solve(device, hessian, gradient), strict=True)]
    return x


def factor_in_place(batch: Any, stream: Any) -> None:
    """Replaces the lower triangle of each matrix of a CUDA tensor by its Cholesky factor, on a torch.cuda.Stream.

    Nothing is copied. A loop would keep the device and the plan, and check only when it needs the answer.
    """
    count, rows, cols = batch.shape
    element_type = {"torch.float64": F64, "torch.float32": F32}[str(batch.dtype)]
    strides = batch.stride(1), batch.stride(2), batch.stride(0)
    view = View(batch.data_ptr(), element_type, DEVICE, (rows, cols, count), strides)
    options = CudaOptions(ctypes.sizeof(CudaOptions), batch.device.index, 1, stream.cuda_stream)
    device, plan = c_void_p(), c_void_p()
    try:
        check(lib.gamhal_open_cuda(byref(options), byref(device)))
        check(lib.gamhal_cholesky_plan_create(device, element_type, c_int64(rows), c_int64(count), None, byref(plan)))
        check(lib.gamhal_cholesky_plan_factor_in_place(plan, byref(view)))
        check(lib.gamhal_plan_check(plan))
    finally:
        lib.gamhal_plan_destroy(plan)
        lib.gamhal_device_destroy(device)


def compare_with_torch() -> None:
    import torch  # type: ignore[import-not-found, unused-ignore]

    with torch.cuda.stream(torch.cuda.Stream()):
        samples = torch.randn(500, 48, 96, dtype=torch.float64, device="cuda")
        batch = samples @ samples.mT
        factor_in_place(batch, torch.cuda.current_stream())  # After the product, since the stream is the same.
        torch.testing.assert_close(batch.tril(), torch.linalg.cholesky(samples @ samples.mT), rtol=0, atol=1e-12)
    print(f"{len(batch)} factors agree with PyTorch's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", action="store_true", help="also factor a PyTorch batch; needs a GPU")
    arguments = parser.parse_args()
    device = open_device()
    try:
        print(f"{lib.gamhal_device_name(device).decode()}: x =", *(f"{value:.12f}" for value in minimize(device)))
    finally:
        lib.gamhal_device_destroy(device)
    if arguments.torch:
        compare_with_torch()


if __name__ == "__main__":
    main()
