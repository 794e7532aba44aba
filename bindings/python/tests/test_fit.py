"""fit and predict, against REML worked out densely."""

import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import gamhal
from gamhal import Design, Marginal, Penalty, Term


@pytest.fixture
def model(device, rng):
    """An intercept, a slope and a random effect."""
    group, u = rng.integers(8, size=120), rng.standard_normal(120)
    x = np.column_stack([np.ones(120), u, np.eye(8)[group]])

    def design(rows=..., **options):
        terms = [Term(), Term("u", dense=u[rows]), Term("group", [Marginal(group[rows], levels=8)])]
        return Design(len(u[rows]), terms, device=device, **options)

    y = x @ rng.standard_normal(10) / 2 + rng.standard_normal(120) / 2
    return SimpleNamespace(design=design, x=x, y=y, penalties=[Penalty(2, np.ones(8))], s=np.diag([0, 0] + [1.0] * 8))


def test_a_gaussian_fit(kind, model, rng):
    w, offset = rng.uniform(0.5, 2, 120), rng.standard_normal(120)
    x, gram = model.x, model.x.T * w @ model.x

    def profile(log_lambda):
        h = gram + np.exp(log_lambda) * model.s
        beta = np.linalg.solve(h, x.T @ (w * model.y))
        scale = (w @ (model.y - x @ beta) ** 2 + np.exp(log_lambda) * beta @ model.s @ beta) / 118
        return 118 * np.log(scale) + np.linalg.slogdet(h)[1] - 8 * log_lambda, beta, scale, np.linalg.inv(h)

    best = minimize_scalar(lambda rho: profile(rho)[0], (-1, 1), tol=1e-10).x
    design, y = model.design(), kind.put(model.y + offset)
    fit = gamhal.fit(design, y, model.penalties, prior_weights=kind.put(w), offset=offset)
    assert fit.lambdas == pytest.approx([np.exp(best)], rel=1e-4)
    _, beta, scale, inverse = profile(np.log(fit.lambdas[0]))
    scores = [profile(best + step)[0] / 2 for step in (-0.01, 0, 0.01)]
    assert_allclose(fit.hessian, [np.diff(scores, 2) / 0.01**2], rtol=1e-3)
    assert (fit.observations, fit.dropped, fit.warnings, fit.family.link) == (120, (), (), "identity")
    assert (fit.scale, fit.deviance) == pytest.approx((scale, w @ (model.y - x @ beta) ** 2), rel=1e-5)
    f, covariance = inverse @ gram, fit.scale * inverse
    values, errors = gamhal.predict(design, fit, offset=offset)
    for found, wanted in [
        (fit.coefficients, beta),
        (fit.edf, np.diag(f)),
        (fit.test_edf, np.diag(2 * f - f @ f)),
        (kind.get(fit.covariance), covariance),
        (kind.get(fit.frequentist_covariance), f @ covariance),
        (kind.get(fit.gram), gram),
        (kind.get(fit.weights), w),
        (kind.get(fit.linear_predictor), x @ beta + offset),
        (kind.get(values), x @ beta + offset),
        (kind.get(errors), np.sqrt(np.diag(x @ covariance @ x.T))),
        (kind.get(gamhal.predict(design, fit, only=1, standard_errors=False).values), x[:, 1] * beta[1]),
        (
            kind.get(gamhal.predict(design, fit, corrected=True).standard_errors) ** 2,
            np.diag(x @ kind.get(fit.corrected_covariance) @ x.T),
        ),
    ]:
        assert_allclose(found, wanted, atol=1e-9)


def test_fixed_and_shared_lambdas(model):
    penalties = [Penalty(2, np.eye(4), lambda_=3), Penalty(6, np.ones(4), shares=0)]
    fit = gamhal.fit(model.design(), model.y, penalties, scale=2)
    assert (fit.lambdas.tolist(), fit.scale) == (pytest.approx([3, 3]), 2)
    assert fit.hessian.shape == (0, 0)
    assert_allclose(fit.coefficients, np.linalg.solve(model.x.T @ model.x + 3 * model.s, model.x.T @ model.y))
    smoother = gamhal.fit(model.design(), model.y, model.penalties, gamma=3)
    assert smoother.lambdas[0] > gamhal.fit(model.design(), model.y, model.penalties).lambdas[0]


def test_correlated_residuals(model):
    series = 0.5 ** abs(np.subtract.outer(range(60), range(60)))
    w = np.linalg.inv(np.kron(np.eye(2), series))
    penalties = [Penalty(2, np.ones(8), lambda_=1)]
    fit = gamhal.fit(model.design(tridiagonal=True), model.y, penalties, rho=0.5, series_starts=[60])
    assert_allclose(fit.coefficients, np.linalg.solve(model.x.T @ w @ model.x + model.s, model.x.T @ w @ model.y))


@pytest.mark.parametrize("method", ["reml", "fast_reml"])
def test_theta_is_estimated(model, rng, method):
    counts, design = rng.negative_binomial(3, 3 / (3 + np.exp(2 + model.y / 4))), model.design()
    fit = gamhal.fit(design, counts, model.penalties, family="negative_binomial", method=method, start=np.zeros(10))
    assert 1.5 < fit.family.theta < 6
    mean = gamhal.predict(design, fit, response=True).values
    scores = model.x.T @ ((counts - mean) / (1 + mean / fit.family.theta))
    assert_allclose(scores, fit.lambdas[0] * model.s @ fit.coefficients, atol=1e-3)


def test_dropped_columns_are_a_warning(model):
    with pytest.warns(gamhal.FitWarning, match="group") as caught:
        fit = gamhal.fit(model.design(), model.y)
    assert (caught[0].message.kind, caught[0].message.columns, fit.dropped) == ("dropped_columns", (9,), (9,))


def test_rows_shared_among_fits(model):
    barrier, shares = Barrier(2, timeout=20), [None, None]

    def part(process):
        def total(values):
            shares[process] = values
            barrier.wait()
            both = shares[0] + shares[1]
            barrier.wait()
            return both

        rows = slice(process, None, 2)
        return gamhal.fit(model.design(rows), model.y[rows], model.penalties, sum=total, process=process)

    with ThreadPoolExecutor(2) as pool:
        fits = list(pool.map(part, range(2)))
    assert_allclose(fits[1].coefficients, gamhal.fit(model.design(), model.y, model.penalties).coefficients, atol=1e-6)
    with pytest.raises(ValueError, match="as many values"):
        gamhal.fit(model.design(), model.y, model.penalties, sum=lambda values: [])


def test_progress(model, capsys, monkeypatch):
    def lines(progress):
        gamhal.fit(model.design(), model.y, model.penalties, progress=progress)
        return capsys.readouterr().err.splitlines()

    seen = []
    assert lines(seen.append) == []
    assert [step.iteration for step in seen] == list(range(len(seen))) and seen[-1].score < seen[0].score
    assert len(lines(True)) == len(seen)
    monkeypatch.setattr(gamhal._fit, "SILENT_SECONDS", 1e9)
    assert lines(None) == []
    monkeypatch.setattr(gamhal._fit, "SILENT_SECONDS", 0)
    assert lines(None)[0].startswith("gamhal: iteration 0, score ")
    assert lines(False) == []


@pytest.mark.parametrize(
    ("progress", "raised"),
    [
        (lambda step: False, gamhal.NumericalError),
        (lambda step: 1 / 0, ZeroDivisionError),
        (lambda step: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_stopping_leaves_the_design_usable(model, progress, raised):
    design, handler = model.design(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(raised):
            gamhal.fit(design, model.y, model.penalties, progress=progress)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert gamhal.fit(design, model.y, model.penalties).observations == 120


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 0}, "gamma is 0"),
        ({"scale": 0}, "scale is 0"),
        ({"max_iterations": 0}, "max_iterations is 0"),
        ({"method": "gcv"}, "method is 'gcv'"),
        ({"progress": "yes"}, "progress is 'yes'"),
        ({"start": []}, "start has the shape"),
        ({"offset": [1, 2]}, "offset has the shape"),
        ({"family": "poisson"}, "invalid argument"),
        ({"penalties": [Penalty(2, np.ones(8), rank=0, name="group")]}, "rank of group is 0"),
        ({"penalties": [Penalty(2, np.ones(8), start=0)]}, r"start of penalties\[0\] is 0"),
        ({"penalties": [Penalty(2, None)]}, "matrix"),
    ],
)
def test_wrong_options(model, options, message):
    with pytest.raises(ValueError, match=message):
        gamhal.fit(model.design(), model.y, **options)
