"""The plans, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gamhal


def close(found, wanted):
    assert found.shape == np.shape(wanted)
    assert_allclose(found, wanted, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("batch", [(), (2, 3)])
def test_cholesky_plan(kind, device, spd, rng, batch):
    a, b = spd(5, batch), rng.standard_normal((*batch, 5, 2))
    lower, plan = np.linalg.cholesky(a), gamhal.CholeskyPlan(5, batch=batch, device=device)
    plan.factor(kind.put(a))
    close(kind.get(plan.solve(kind.put(b))), np.linalg.solve(a, b))
    close(kind.get(plan.solve_lower(kind.put(b))), np.linalg.solve(lower, b))
    close(kind.get(plan.solve_lower(kind.put(b), transpose=True)), np.linalg.solve(lower.swapaxes(-1, -2), b))
    close(kind.get(plan.lower()), lower)
    close(kind.get(plan.inverse()), np.linalg.inv(a))
    close(kind.get(plan.logdet()), np.linalg.slogdet(a)[1])
    scales = np.sqrt(a.diagonal(axis1=-1, axis2=-2))
    ratio = kind.get(plan.reciprocal_condition()) * np.linalg.cond(a / scales[..., None] / scales[..., None, :], 1)
    assert ((ratio > 0.999) & (ratio < 3)).all()
    plan.check()


def test_writing_into_the_callers_arrays(kind, device, spd, rng):
    a, b = spd(5, (3,)), rng.standard_normal((3, 5))
    plan = gamhal.CholeskyPlan(5, batch=3, device=device)
    matrix, x, logdet = kind.put(a), kind.put(b), kind.put(np.zeros(3))
    if not kind.mutable:
        with pytest.raises(ValueError, match="immutable"):
            plan.factor_in_place(matrix)
        return
    assert plan.factor_and_solve(matrix, x, out=x, logdet=logdet) is x
    close(kind.get(x), np.linalg.solve(a, b[..., None])[..., 0])
    close(kind.get(logdet), np.linalg.slogdet(a)[1])
    plan.factor_in_place(matrix)
    close(kind.get(matrix), np.linalg.cholesky(a) + np.triu(a, 1))


def test_a_queued_failure_waits_for_check(device, spd):
    good, bad = spd(4, (3,)), spd(4, (3,))
    bad[2, 1, 1] = 0
    plan = gamhal.CholeskyPlan(4, batch=3, device=device)
    plan.factor(gamhal.upload(good, device=device))
    plan.factor(gamhal.upload(bad, device=device))
    with pytest.raises(gamhal.NumericalError) as caught:
        plan.check()
    assert (caught.value.call, caught.value.member, caught.value.pivot) == (1, 2, 1)
    code, pivot = plan.member_status()
    assert (code.tolist(), pivot.tolist()) == (["ok", "ok", "not_positive_definite"], [-1, -1, 1])
    with pytest.raises(gamhal.NumericalError):
        plan.solve(np.ones((3, 4)))


def test_a_float32_plan(kind, device, spd):
    a = spd(5)
    plan = gamhal.CholeskyPlan(5, dtype="float32", accuracy="fast", device=device)
    x = kind.get(plan.factor_and_solve(kind.put(a), kind.put(a[0])))
    assert x.dtype == plan.dtype == np.float32
    assert_allclose(x, np.eye(5)[0], atol=1e-2)


def test_qr_plans(kind, device, rng):
    a, b = rng.standard_normal((2, 7, 3)), rng.standard_normal((2, 7, 2))
    plan, qr, right, norm = gamhal.QrPlan(7, 3, batch=2, device=device), kind.put(a), kind.put(b), np.zeros((2, 2))
    if not kind.mutable:
        with pytest.raises(ValueError, match="immutable"):
            plan.factor(qr)
        return
    tau, q, x = plan.factor(qr), np.linalg.qr(a, mode="complete").Q, np.linalg.pinv(a) @ b
    close(kind.get(plan.form_q(qr, tau)), q[..., :3])
    close(kind.get(plan.form_q(qr, tau, columns=7)), q)
    close(kind.get(plan.least_squares(qr, tau, right, residual_norm=norm)), x)
    close(norm, np.linalg.norm(b - a @ x, axis=1))
    plan.apply_q(qr, tau, right)
    close(kind.get(right), b)
    plan.apply_q(qr, tau, right, transpose=True)
    close(kind.get(right), q.swapaxes(1, 2) @ b)

    a[1, :, 0] = 0
    pivoted = gamhal.PivotedQrPlan(7, 3, batch=2, solution="minimum_norm", device=device)
    qr, upper = kind.put(a), kind.put(np.zeros((2, 3, 3)))
    pivoted.factor(qr, upper=upper)
    close(kind.get(pivoted.least_squares(qr, kind.put(b))), np.linalg.pinv(a) @ b)
    rank, permutation = pivoted.pivoting()
    assert rank.tolist() == [3, 2]
    r, columns = kind.get(upper)[1], a[1][:, permutation[1]]
    close(r.T @ r, columns.T @ columns)


def test_symmetric_plans(kind, device, spd, rng):
    a, b = spd(5), rng.standard_normal(5)
    x, report = gamhal.RefinementPlan(5, device=device).solve(kind.put(a), kind.put(b))
    close(kind.get(x), np.linalg.solve(a, b))
    assert report.fallback is None
    values, vectors = map(kind.get, gamhal.SymmetricEigenPlan(5, device=device).decompose(kind.put(a)))
    close(vectors * values @ vectors.T, a)

    indefinite, damped = np.array([[1.0, 2], [2, 1]]), gamhal.DampedCholeskyPlan(2, first=0.3, growth=2, device=device)
    assert damped.factor(kind.put(indefinite)) == pytest.approx((1.2, np.log(2.2**2 - 4)))
    close(kind.get(damped.solve(kind.put(b[:2]))), np.linalg.solve(indefinite + 1.2 * np.eye(2), b[:2]))

    singular = np.array([[4.0, 4, 0], [4, 4, 0], [0, 0, 2]])
    pivoted, lower = gamhal.PivotedCholeskyPlan(3, device=device), np.zeros((3, 3))
    rank, permutation = pivoted.factor(kind.put(singular), lower=lower)
    assert (rank, permutation.tolist(), pivoted.logdet()) == (2, [0, 2, 1], pytest.approx(np.log(8)))
    close(lower @ lower.T, singular[permutation][:, permutation])
    close(kind.get(pivoted.solve(kind.put(np.array([4.0, 4, 4])))), [1, 0, 2])
    close(kind.get(pivoted.inverse()), np.diag([0.25, 0, 0.5]))


def test_one_step_of_a_fitter(kind, device, rng):
    x, beta, y = rng.standard_normal((40, 3)), np.array([0.1, 0.2, -0.3]), rng.poisson(2, 40) + 1.0
    model, family = gamhal.ModelMatrixPlan(40, 3, device=device), gamhal.FamilyPlan("poisson", device=device)
    penalties = gamhal.PenaltyPlan(3, [(0, [1, 2]), (1, [[2, -1], [-1, 2]])], device=device)
    matrix = kind.put(x)
    eta = model.multiply(matrix, kind.put(beta))
    step = family.evaluate(kind.put(y), eta)
    xtwx, xtwz = model.gram(matrix, step["weights"], step["response"])
    hessian = penalties.hessian(xtwx, [3, 5])

    mean = np.exp(x @ beta)
    blocks = np.diag([1.0, 2, 0]), np.array([[0, 0, 0], [0, 2, -1], [0, -1, 2]])
    gram = x.T * mean @ x
    inverse = np.linalg.inv(gram + 3 * blocks[0] + 5 * blocks[1])
    assert family.family == gamhal.FamilySpec("poisson", "log")
    close(kind.get(step["deviance"]), 2 * (y * np.log(y / mean) - y + mean).sum())
    close(kind.get(xtwz), x.T @ (mean * (x @ beta) + y - mean))
    close(kind.get(hessian), np.linalg.inv(inverse))
    close(kind.get(model.multiply_transposed(matrix, step["response"], step["weights"])), kind.get(xtwz))
    close(kind.get(model.leverages(matrix, inverse)), np.diag(x @ inverse @ x.T))
    close(kind.get(penalties.traces(kind.put(inverse))), [np.trace(inverse @ block) for block in blocks])
    close(kind.get(penalties.edf(kind.put(inverse), xtwx)), np.diag(inverse @ gram))

    total = gram.copy()
    assert model.gram(matrix, xtwx=total, accumulate=True).xtwz is None
    close(total, gram + x.T @ x)


def test_every_output_of_a_family(device):
    y, eta, a, offset = np.array([1.0, 3]), np.array([0.5, 1]), np.array([2.0, 0.5]), np.array([0.1, 0.2])
    plan, mu = gamhal.FamilyPlan(gamhal.FamilySpec("gamma", "log"), device=device), np.exp(eta + offset)
    wanted = {
        "weights": a,
        "response": eta + (y - mu) / mu,
        "mean": mu,
        "weight_slopes": 0 * mu,
        "scores": a * (y - mu) / mu,
        "mean_slopes": mu,
        "pearson": (a * (y / mu - 1) ** 2).sum(),
        "skew": (2 * (y - mu) / mu).sum(),
        "observations": 2,
    }
    for name, found in plan.evaluate(y, eta, list(wanted), prior_weights=a, offset=offset).items():
        close(found, wanted[name])
    observed = np.zeros(2)
    plan.evaluate(y, eta + offset, {"weights": observed}, information="observed")
    close(observed, y / mu)
    close(plan.evaluate(y, eta, ["start"])["start"], np.log(y))
    saturated = gamhal.FamilyPlan("gaussian", device=device).evaluate(y, eta, ["saturated"], scale=3)["saturated"]
    close(saturated, -np.log(6 * np.pi))


def test_algebra_plan(kind, device, rng):
    a, b, plan = rng.standard_normal((4, 3)), rng.standard_normal((3, 2)), gamhal.AlgebraPlan(device=device)
    close(kind.get(plan.multiply(kind.put(a), kind.put(b), alpha=2)), 2 * a @ b)
    close(kind.get(plan.dots(kind.put(a), kind.put(a))), (a * a).sum(axis=0))
    close(plan.combine(a, a, [[1, 2, 3]], beta=2, root=True, out=np.zeros((4, 3))), np.sqrt(a * a + [2, 4, 6]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: gamhal.CholeskyPlan(-1, device=d), "n is -1"),
        (lambda d: gamhal.CholeskyPlan(2.5, device=d), "n is 2.5"),
        (lambda d: gamhal.CholeskyPlan(2, batch=(-1, -1), device=d), "batch is -1"),
        (lambda d: gamhal.CholeskyPlan(2, dtype=int, device=d), "float32 or float64"),
        (lambda d: gamhal.CholeskyPlan(2, accuracy="fast", device=d), "fp32 only"),
        (lambda d: gamhal.CholeskyPlan(2, device=d).factor(np.eye(3)), r"must have \(2, 2\)"),
        (lambda d: gamhal.CholeskyPlan(2, device=d).solve([1, 2]), "factor"),
        (lambda d: gamhal.batched_cholesky_solve([[1]], [1], accuracy="fast", device=d), "fp32 only"),
        (lambda d: gamhal.iterative_refinement_cholesky_solve([[1]], [1], tolerance=0, device=d), "tolerance is 0"),
        (lambda d: gamhal.iterative_refinement_cholesky_solve([[1]], [1], max_steps=0, device=d), "max_steps is 0"),
        (lambda d: gamhal.DampedCholeskyPlan(2, first=0, device=d), "first is 0"),
        (lambda d: gamhal.ModelMatrixPlan(1, 1, device=d).gram([[1]], accumulate=True), "accumulate needs"),
        (lambda d: gamhal.FamilyPlan("normal", device=d), "distribution is 'normal'"),
        (lambda d: gamhal.FamilyPlan("poisson", device=d).evaluate([1], [1], ["w"]), "an output is 'w'"),
    ],
)
def test_wrong_options(device, call, message):
    with pytest.raises(ValueError, match=message):
        call(device)


def test_too_large_a_plan(device):
    with pytest.raises(MemoryError):
        gamhal.CholeskyPlan(2**30, device=device)
    assert_array_equal(gamhal.cholesky_solve_only([[4]], [2], device=device), [0.5])
