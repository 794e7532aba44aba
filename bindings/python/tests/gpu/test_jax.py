"""JAX's order of work, its 32-bit mode and its tracing."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import gamhal


@pytest.fixture
def system(spd):
    a = spd(16, (8,)).astype(np.float32)
    return jnp.asarray(a), jnp.asarray(a.sum(axis=2))


@jax.jit
def slowly(b, factor):
    """factor · b, once the GPU has done a chain of large products."""
    m = jnp.full((4096, 4096), factor / 4096, jnp.float32)
    for _ in range(8):
        m = jnp.sin(m @ m)
    return b * (m[0, 0] < 2) * factor


@pytest.mark.parametrize("stream", [0, None])
def test_order_of_work(system, device, stream):
    a, b = system
    plan = gamhal.CholeskyPlan(16, batch=8, dtype=a.dtype, device=gamhal.Device(device, stream=stream))
    found = [plan.factor_and_solve(a, slowly(b, np.float32(factor))) for factor in (1, 2, 3)]
    for factor, x in enumerate(found, 1):
        assert x.devices() == a.devices()
        assert_allclose(x + 1, factor + 1, rtol=1e-4)


def test_nothing_goes_through_the_host(system, device):
    with jax.enable_x64(True), jax.transfer_guard_device_to_host("disallow_explicit"):
        x, logdet = gamhal.cholesky_solve(*system, device=device)
    assert_allclose(x, 1, rtol=1e-4)
    assert logdet.dtype == np.float64


def test_results_do_not_share_memory(device):
    with jax.enable_x64(True):
        found = [gamhal.cholesky_logdet(jnp.asarray(np.eye(1) * np.exp(k)), device=device) for k in range(3)]
        assert_allclose([float(value) for value in found], range(3), atol=1e-14)


def test_32_bit_mode(system, device):
    a, b = system
    with jax.enable_x64(False):
        x, logdet = gamhal.cholesky_solve(a, b, device=device)
        refined = gamhal.iterative_refinement_cholesky_solve(a, b, device=device).x
        whole = gamhal.least_squares(jnp.asarray(np.array([[2], [0]])), jnp.asarray(np.array([4, 3])), device=device)
    assert all(isinstance(each, jax.Array) and each.dtype == np.float32 for each in (x, logdet, refined, whole.x))
    assert_allclose([x, refined], 1, rtol=1e-4)
    assert_allclose(logdet, np.linalg.slogdet(np.asarray(a))[1], rtol=1e-5)
    assert_allclose([whole.x[0], whole.residual_norm], [2, 3])


def test_tracing_is_refused(system, device):
    with pytest.raises(ValueError, match="outside jit"):
        jax.jit(lambda a, b: gamhal.cholesky_solve_only(a, b, device=device))(*system)
