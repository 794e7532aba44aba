"""PyTorch's memory and streams."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import gamhal

DELAY_CYCLES = 100_000_000


@pytest.fixture
def system(spd, device):
    a = spd(16, (8,))
    return torch.tensor(a, device=device), torch.tensor(a.sum(axis=2), device=device)


def test_nothing_is_copied(system, device):
    a, b = system
    plan = gamhal.CholeskyPlan(16, batch=8, dtype=a.dtype, device=device)
    padded, x = torch.zeros(8, 16, 20, dtype=a.dtype, device=device)[..., :16].copy_(a), torch.empty_like(b)
    allocations = torch.cuda.memory_stats()["allocation.all.allocated"]
    for matrix in a, a.mT, padded:
        plan.factor_and_solve(matrix, b, out=x)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocations
    assert_allclose(x.cpu(), 1)


@pytest.mark.parametrize("ours", ["default", "same", "own"])
@pytest.mark.parametrize("theirs", ["default", "side"])
def test_stream_order(system, device, ours, theirs):
    a, b = system
    stream = torch.cuda.Stream() if theirs == "side" else torch.cuda.default_stream()
    on = gamhal.Device(device, stream={"default": 0, "same": stream, "own": None}[ours])
    plan, late = gamhal.CholeskyPlan(16, batch=8, device=on), torch.zeros_like(b)
    with torch.cuda.stream(stream):
        torch.cuda.synchronize()
        for factor in 1, 2:  # The first round loads the kernels, which may wait.
            torch.cuda._sleep(DELAY_CYCLES)
            late.copy_(factor * b)
            x = plan.factor_and_solve(a, late)
            queued = not stream.query()
            late.zero_()
            assert_allclose((x + 1).cpu(), factor + 1)
    assert queued == (on.stream == stream.cuda_stream)


def test_a_plans_call_can_be_captured(system, device):
    (a, b), stream, graph = system, torch.cuda.Stream(), torch.cuda.CUDAGraph()
    plan = gamhal.CholeskyPlan(16, batch=8, device=gamhal.Device(device, stream=stream))
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        x = plan.factor_and_solve(a, b)
    b *= 3
    graph.replay()
    assert_allclose(x.cpu(), 3)


def test_what_dlpack_would_lose(system, device):
    a, b = system
    with pytest.raises(ValueError, match="detach"):
        gamhal.cholesky_solve(a.clone().requires_grad_(), b, device=device)
    with pytest.raises(ValueError, match="complex"):
        gamhal.cholesky_solve(a, b * 1j, device=device)
    with pytest.raises(ValueError, match="a is on cuda:0, but the call runs on reference"):
        gamhal.cholesky_solve(a, b, device="reference")
    assert_allclose(gamhal.cholesky_solve_only(a, (b * 1j).conj().imag, device=device).cpu(), -1)


def test_a_subclass_is_borrowed_in_order(system, device):
    """It takes the way of a PyTorch that has no C table for DLPack."""
    a, b = (torch.nn.Parameter(each, requires_grad=False) for each in system)
    plan = gamhal.CholeskyPlan(16, batch=8, device=device)
    assert_allclose(plan.factor_and_solve(a, b).cpu(), 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        b *= 2
        assert_allclose(plan.factor_and_solve(a, b).cpu(), 2)


def test_a_result_is_an_ordinary_tensor(system, device):
    with torch.inference_mode():
        gamhal.cholesky_solve(*system, device=device)
    x = gamhal.cholesky_solve(*system, device=device).x
    assert x.untyped_storage().resizable() and not x.is_inference()


def test_a_device_array_is_shared(device):
    resident = gamhal.upload(np.arange(6.0).reshape(2, 3), device=device)
    torch.from_dlpack(resident)[1, 0] = -1
    assert gamhal.download(resident).tolist() == [[0, 1, 2], [-1, 4, 5]]
