"""The one-call solvers, against NumPy and SciPy."""

import pickle

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import gamhal

BATCHES = [(), (3,), (2, 3)]


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("columns", [(), (2,)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_cholesky_solve(kind, device, spd, rng, batch, columns, dtype, tolerance):
    a, b = spd(5, batch).astype(dtype), rng.standard_normal((*batch, 5, *columns)).astype(dtype)
    wanted = np.linalg.solve(a.astype(float), b.reshape(*batch, 5, -1)).reshape(b.shape)
    given_a, given_b = kind.put(np.tril(a)), kind.put(b)
    x, logdet = map(kind.get, gamhal.cholesky_solve(given_a, given_b, device=device))
    assert (x.dtype, x.shape, logdet.dtype, logdet.shape) == (dtype, b.shape, np.float64, batch)
    assert_allclose(x, wanted, atol=tolerance)
    assert_allclose(logdet, np.linalg.slogdet(a.astype(float))[1], atol=tolerance)
    assert_allclose(kind.get(gamhal.cholesky_solve_only(given_a, given_b, device=device)), wanted, atol=tolerance)
    assert_array_equal(kind.get(given_a), np.tril(a))
    assert_array_equal(kind.get(given_b), b)


@pytest.mark.parametrize("batch", BATCHES)
def test_factor_and_logdet(kind, device, spd, batch):
    a = spd(5, batch)
    assert_allclose(kind.get(gamhal.cholesky_lower(kind.put(a), device=device)), np.linalg.cholesky(a), atol=1e-14)
    assert_allclose(kind.get(gamhal.cholesky_logdet(kind.put(a), device=device)), np.linalg.slogdet(a)[1], rtol=1e-13)


@pytest.mark.parametrize("batch", BATCHES)
def test_refinement(kind, device, spd, rng, batch):
    a, b = spd(5, batch), rng.standard_normal((*batch, 5, 2))
    x, reports = gamhal.iterative_refinement_cholesky_solve(kind.put(a), kind.put(b), device=device)
    assert_allclose(kind.get(x), np.linalg.solve(a, b), atol=1e-14)
    for report in reports.ravel() if batch else [reports]:
        assert report.route in ("one_product", "split_products")  # For a small n they are the same.
        assert (report.fallback, report.logdet) == (None, None)
        assert report.steps > 0 and report.backward_error < 1e-15
    assert not batch or reports.shape == batch


def test_refinement_options(device, spd):
    a, solve = spd(30), gamhal.iterative_refinement_cholesky_solve
    report = solve(a, np.ones(30), logdet=True, device=device).report
    assert (report.fallback, report.logdet) == ("logdet_wanted", pytest.approx(np.linalg.slogdet(a)[1]))
    assert solve(a, np.ones(30), start="fp64", device=device).report[:2] == ("fp64", "requested")
    assert 1e-14 < solve(a, np.ones(30), tolerance=1e-4, device=device).report.backward_error < 1e-4
    with pytest.raises(gamhal.NumericalError, match="not converged"):
        solve(scipy.linalg.hilbert(8), np.ones(8), max_steps=1, fallback=False, device=device)


@pytest.mark.parametrize("batch", BATCHES)
def test_qr_and_least_squares(kind, device, rng, batch):
    a, b = rng.standard_normal((*batch, 7, 3)), rng.standard_normal((*batch, 7))
    given_a, given_b = kind.put(a), kind.put(b)
    qr, tau, status = gamhal.batched_qr(given_a, device=device)
    raw, scalars = np.linalg.qr(a, mode="raw")
    assert_allclose(kind.get(qr), raw.swapaxes(-1, -2), atol=1e-14)
    assert_allclose(kind.get(tau), scalars, atol=1e-14)
    assert status is None

    wanted = (np.linalg.pinv(a) @ b[..., None])[..., 0]
    for solve in gamhal.least_squares, gamhal.pivoted_least_squares:
        found = solve(given_a, given_b, device=device)
        assert_allclose(kind.get(found.x), wanted, atol=1e-13)
        assert_allclose(kind.get(found.residual_norm), np.linalg.norm(b - (a @ wanted[..., None])[..., 0], axis=-1))
    assert_array_equal(kind.get(given_a), a)
    assert_array_equal(kind.get(given_b), b)


def test_dependent_columns(kind, device, rng):
    a, b = rng.standard_normal((7, 3)), rng.standard_normal(7)
    a[:, 2] = 2 * a[:, 0]
    with pytest.raises(gamhal.NumericalError) as caught:
        gamhal.least_squares(kind.put(a), kind.put(b), device=device)
    assert (caught.value.code, caught.value.pivot) == ("rank_deficient", 2)
    basic = gamhal.pivoted_least_squares(kind.put(a), kind.put(b), device=device)
    assert (basic.pivoting.rank, basic.pivoting.permutation.tolist(), kind.get(basic.x)[2]) == (2, [0, 1, 2], 0)
    shortest = gamhal.pivoted_least_squares(kind.put(a), kind.put(b), solution="minimum_norm", device=device)
    assert_allclose(kind.get(shortest.x), np.linalg.pinv(a) @ b, atol=1e-13)
    assert gamhal.pivoted_least_squares([[1, 1], [0, 1e-4]], [1, 1], tolerance=1e-2, device=device).pivoting.rank == 1


@pytest.mark.parametrize("batch", BATCHES)
def test_symmetric_eigen(kind, device, spd, batch):
    a = spd(5, batch) - 2 * np.eye(5)
    values, vectors = map(kind.get, gamhal.symmetric_eigen(kind.put(a), device=device))
    assert_allclose(values, np.linalg.eigvalsh(a), atol=1e-13)
    assert_allclose((vectors * values[..., None, :]) @ vectors.swapaxes(-1, -2), a, atol=1e-13)
    alone = gamhal.symmetric_eigen(kind.put(a), values_only=True, device=device)
    assert_allclose(kind.get(alone.values), values, atol=1e-13)
    assert alone.vectors is None


@pytest.mark.parametrize("solve", [gamhal.cholesky_solve, gamhal.iterative_refinement_cholesky_solve])
def test_a_failure_names_its_member_and_pivot(kind, device, spd, solve):
    a = spd(5, (2, 3))
    a[1, 1, 3, 3] = -1
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite") as caught:
        solve(kind.put(a), kind.put(np.ones((2, 3, 5))), device=device)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.code, error.member, error.pivot) == ("not_positive_definite", 4, 3)


@pytest.mark.parametrize("batch", [(), (2, 3)])
@pytest.mark.parametrize(
    "name", ["batched_cholesky", "batched_cholesky_solve", "batched_qr", "least_squares", "pivoted_least_squares"]
)
def test_partial_results(kind, device, spd, name, batch):
    solve, a, bad = getattr(gamhal, name), spd(5, batch), (1, 0)[: len(batch)]
    rest = [] if name in ("batched_cholesky", "batched_qr") else [kind.put(np.ones((*batch, 5)))]
    sound = solve(kind.put(a), *rest, device=device)
    a[bad][2, 1] = np.nan
    with pytest.raises(gamhal.NumericalError, match="not finite"):
        solve(kind.put(a), *rest, device=device)
    found = solve(kind.put(a), *rest, partial=True, device=device)
    codes = np.full(batch, "ok", "U10")
    codes[bad] = "not_finite"
    assert_array_equal(found.status.code, codes)
    for output, wanted in zip(found[:2], sound[:2], strict=True):
        wanted = np.array(kind.get(wanted))
        wanted[bad] = np.nan
        assert_allclose(kind.get(output), wanted, atol=1e-14)
    if name == "pivoted_least_squares":
        assert_array_equal(found.pivoting.rank, np.where(codes == "ok", 5, -1))


@pytest.mark.parametrize(("batch", "n", "r"), [((), 0, 1), ((0,), 3, 1), ((2,), 3, 0)])
def test_empty_problems(kind, device, spd, batch, n, r):
    x, logdet = gamhal.cholesky_solve(kind.put(spd(n, batch)), kind.put(np.ones((*batch, n, r))), device=device)
    assert (kind.get(x).shape, kind.get(logdet).shape) == ((*batch, n, r), batch)
