"""CuPy's memory and streams, and a library that is known only by the array API standard."""

from types import SimpleNamespace

import cupy
import numpy as np
import pytest
from numpy.testing import assert_allclose

import gamhal

# It first keeps the stream busy for some 50 ms.
LATE_COPY = cupy.ElementwiseKernel(
    "float64 x, float64 factor",
    "float64 y",
    "for (long long start = clock64(); clock64() - start < 100000000;) {} y = factor * x",
)


@pytest.fixture
def system(spd):
    a = spd(16, (8,))
    return cupy.array(a), cupy.array(a.sum(axis=2))


def test_nothing_is_copied(system, device):
    a, b = system
    plan, x = gamhal.CholeskyPlan(16, batch=8, device=device), cupy.empty_like(b)
    with cupy.cuda.using_allocator(lambda size: pytest.fail("CuPy allocated")):
        for matrix in a, a.swapaxes(1, 2):
            plan.factor_and_solve(matrix, b, out=x)
    assert_allclose(x.get(), 1)


@pytest.mark.parametrize("ours", ["default", "same", "own"])
@pytest.mark.parametrize("theirs", ["default", "side"])
def test_stream_order(system, device, ours, theirs):
    a, b = system
    stream = cupy.cuda.Stream(non_blocking=True) if theirs == "side" else cupy.cuda.Stream.null
    on = gamhal.Device(device, stream={"default": 0, "same": stream, "own": None}[ours])
    plan, late = gamhal.CholeskyPlan(16, batch=8, device=on), cupy.zeros_like(b)
    cupy.cuda.runtime.deviceSynchronize()
    with stream:
        for factor in 1.0, 2.0:  # The first round loads the kernels, which may wait.
            LATE_COPY(b, factor, late)
            x = plan.factor_and_solve(a, late)
            queued = not stream.done
            late.fill(0)
            assert_allclose(x.get(), factor)
    assert queued == (on.stream == stream.ptr)


class Wrapped:
    device = "the only one"

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return SimpleNamespace(
            float64=np.float64,
            float32=np.float32,
            int32=np.int32,
            isdtype=np.isdtype,
            empty=lambda shape, dtype, device: Wrapped(cupy.empty(shape, dtype)),
            reshape=lambda x, shape: Wrapped(x.array.reshape(shape)),
            astype=lambda x, dtype, copy: Wrapped(x.array.astype(dtype, copy=copy)),
        )


def test_any_standard_library_works(system, device):
    a, b = system
    x = gamhal.cholesky_solve_only(Wrapped(a[:, ::-1, ::-1]), Wrapped(b[:, ::-1]), device=device)
    assert_allclose(x.array.get(), 1)
