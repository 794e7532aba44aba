"""A whole generalized additive model, with its smoothing parameters chosen by REML."""

import math
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._design import Design, Only, term_range
from ._errors import choice, positive, whole
from ._family import FamilyPlan, FamilySpec, family_spec
from ._operands import ABSENT, Array, leading, optional, read, read_host, result, write
from ._penalty import Penalty
from ._places import F64, NUMPY, Place, Shape, as_numpy

Method = Literal["reml", "fast_reml"]

SILENT_SECONDS = 2.0
"""How long a fit runs before it starts to show its progress."""

_COEFFICIENTS, _LAMBDA, _EDF, _TEST_EDF, _COVARIANCE, _CORRECTED, _FREQUENTIST, _GRAM, _ETA, _WEIGHTS = range(10)


class FitProgress(NamedTuple):
    iteration: int
    score: float
    gradient: float
    """What is left of the score's steepest slope; the search ends near 1e-5."""


Progress = bool | Callable[[FitProgress], bool | None] | None


class FitWarning(UserWarning):
    kind: str
    """"dropped_columns", "infinite_coefficients" or "no_residual"."""
    columns: tuple[int, ...]


class Prediction(NamedTuple):
    values: Array
    standard_errors: Array | None


def _warning(kind: int, message: str, columns: list[int]) -> FitWarning:
    warning = FitWarning(message)
    warning.kind = ("dropped_columns", "infinite_coefficients", "no_residual")[kind]
    warning.columns = tuple(columns)
    return warning


class Fit:
    """The result of `fit`.

    What has n rows or p × p elements stays on the device until it is first read, and is then of the kind of `y`. The
    rest is NumPy's.
    """

    def __init__(self, fitted: _core.Fitted, design: Design, penalties: int, family: FamilySpec, place: Place) -> None:
        self._fitted, self._place, self._rows = fitted, place, design.rows
        self.device = design.device
        scale, theta, score, deviance, observations, iterations, steps, dropped, notes, hessian = fitted.summary()
        self.family = FamilyPlan(replace(family, theta=theta or None), device=self.device).family
        """With the link that was used, and θ if it was estimated."""
        self.scale, self.score, self.deviance = scale, score, deviance
        self.observations = observations
        """The rows of positive weight."""
        self.iterations, self.steps = iterations, steps
        self.dropped = tuple(dropped)
        self.warnings = tuple(_warning(*note) for note in notes)
        self.coefficients: NDArray[np.float64] = self._get(_COEFFICIENTS, (design.cols,), NUMPY)
        self.lambdas: NDArray[np.float64] = self._get(_LAMBDA, (penalties,), NUMPY)
        self.edf: NDArray[np.float64] = self._get(_EDF, (design.cols,), NUMPY)
        """Of each coefficient: the diagonal of F = (XᵀWX + S)⁻¹ XᵀWX."""
        self.test_edf: NDArray[np.float64] = self._get(_TEST_EDF, (design.cols,), NUMPY)
        """The diagonal of 2F − F², which tests of a term use."""
        self.hessian: NDArray[np.float64] = np.array(hessian, np.float64).reshape(2 * [math.isqrt(len(hessian))])
        """The score's, in each estimated log λ, then in a log θ that "reml" estimates. The scale is profiled out."""

    @cached_property
    def covariance(self) -> Array:
        """φ (XᵀWX + S)⁻¹, with zeros for the dropped columns."""
        return self._get(_COVARIANCE, 2 * self.edf.shape, self._place)

    @cached_property
    def corrected_covariance(self) -> Array:
        """With the uncertainty in λ added, to first order."""
        return self._get(_CORRECTED, 2 * self.edf.shape, self._place)

    @cached_property
    def frequentist_covariance(self) -> Array:
        """F times `covariance`."""
        return self._get(_FREQUENTIST, 2 * self.edf.shape, self._place)

    @cached_property
    def gram(self) -> Array:
        """XᵀWX."""
        return self._get(_GRAM, 2 * self.edf.shape, self._place)

    @cached_property
    def linear_predictor(self) -> Array:
        """With the offset."""
        return self._get(_ETA, (self._rows,), self._place)

    @cached_property
    def weights(self) -> Array:
        """The diagonal of W."""
        return self._get(_WEIGHTS, (self._rows,), self._place)

    def _get(self, part: int, shape: Shape, place: Place) -> Any:
        out = place.fresh(shape, F64, self.device, 0)
        _core.fitted_get(self._fitted, part, out)
        return result(out)

    def __repr__(self) -> str:
        return f"<gamhal.Fit: {self.family.distribution}, {self.observations} rows, edf {self.edf.sum():.2f}>"


def _watcher(progress: Progress) -> Callable[[int, float, float], bool]:
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise ValueError(f"progress is {progress!r}, but must be None, True, False or a function")
    started = time.monotonic()

    def watch(iteration: int, score: float, gradient: float) -> bool:
        if callable(progress):
            verdict = progress(FitProgress(iteration, score, gradient))
            return verdict is None or bool(verdict)
        seconds = time.monotonic() - started
        if progress or (progress is None and seconds >= SILENT_SECONDS):
            line = f"gamhal: iteration {iteration}, score {score:.8g}, gradient {gradient:.1e}, {seconds:.1f} s"
            print(line, file=sys.stderr, flush=True)
        return True

    return watch


def _penalty_fields(k: int, penalty: Penalty, design: Design) -> "_core.PenaltyFields":
    of = f"of {penalty.name or f'penalties[{k}]'}"
    return (
        penalty.name,
        whole(f"first {of}", penalty.first),
        read_host(f"matrix {of}", penalty.matrix, design.device),
        0 if penalty.rank is None else whole(f"rank {of}", penalty.rank, 1),
        penalty.lambda_ is not None,
        float(penalty.lambda_ or 0),
        positive(f"start {of}", penalty.start),
        penalty.shares is not None,
        0 if penalty.shares is None else whole(f"shares {of}", penalty.shares),
    )


def fit(
    design: Design,
    y: Array,
    penalties: Sequence[Penalty] = (),
    *,
    family: str | FamilySpec = "gaussian",
    method: Method = "reml",
    prior_weights: Array | None = None,
    offset: Array | None = None,
    gamma: float = 1,
    scale: float | None = None,
    start: ArrayLike | None = None,
    rho: float = 0,
    series_starts: Sequence[int] = (),
    max_iterations: int = 200,
    progress: Progress = None,
    sum: Callable[[NDArray[np.float64]], ArrayLike] | None = None,
    process: int = 0,
) -> Fit:
    """Fits a model on the Design's device, and issues a FitWarning for anything doubtful in it.

    By default a long fit shows its progress on standard error; `progress=True` always does, and False never. A function
    is called at each iteration, and cancels the fit by returning False. Ctrl-C takes effect at the next iteration.

    For rows that are shared among processes, `sum` returns its argument summed over them all, and `process` is this
    one's number.
    """
    device, rows, spec = design.device, (design.rows,), family_spec(family)
    data = (
        read("y", y, device, rows),
        optional("prior_weights", prior_weights, device, rows),
        optional("offset", offset, device, rows),
    )
    first = [] if start is None else read("start", as_numpy("start", start), device, (design.cols,)).array.tolist()
    fields = [_penalty_fields(k, penalty, design) for k, penalty in enumerate(penalties)]
    fitted = _core.fit(
        design._plan,
        *data,
        penalties=fields,
        family=spec._packed(),
        method=choice("method", method, get_args(Method)),
        gamma=positive("gamma", gamma),
        scale=positive("scale", scale),
        start=first,
        rho=float(rho),
        series_starts=[whole("series_starts", row) for row in series_starts],
        max_iterations=whole("max_iterations", max_iterations, 1),
        progress=_watcher(progress),
        sum=None if sum is None else lambda raw: np.asarray(sum(np.frombuffer(raw).copy()), np.float64).tobytes(),
        process=whole("process", process),
    )
    model = Fit(fitted, design, len(fields), spec, leading(*data))
    for warning in model.warnings:
        warnings.warn(warning, stacklevel=2)
    return model


def predict(
    design: Design,
    fit: Fit,
    *,
    offset: Array | None = None,
    response: bool = False,
    standard_errors: bool = True,
    corrected: bool = False,
    only: Only = None,
) -> Prediction:
    """The linear predictor, or with `response` the mean, for a Design with the columns of the one that was fitted.

    The results are of the kind of the fit's `y`. `corrected` takes the standard errors from `corrected_covariance`.
    """
    device, rows = design.device, (design.rows,)
    if (device.gpu, device._dlpack_stream) != (fit.device.gpu, fit.device._dlpack_stream):
        raise ValueError("the design must be on the device of the fit")
    shift = optional("offset", offset, device, rows)
    values = write("values", None, fit._place, device, rows)
    errors = write("standard_errors", None, fit._place, device, rows) if standard_errors else ABSENT
    _core.predict(design._plan, fit._fitted, shift, bool(response), bool(corrected), term_range(only), values, errors)
    return Prediction(result(values), result(errors) if standard_errors else None)
