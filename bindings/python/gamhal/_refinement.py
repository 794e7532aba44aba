"""The mixed-precision solve: an fp32 Cholesky factor preconditions fp64 conjugate gradients on the true A."""

import math
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from . import _core
from ._device import Device, get_device
from ._errors import choice, positive, whole
from ._one_call import System
from ._operands import Array, leading, read, read_columns, result, write
from ._plan import Plan

Route = Literal["one_product", "split_products", "shifted", "fp64"]
_ROUTES: tuple[Route, ...] = get_args(Route)
_FALLBACKS = (
    None,
    "requested",
    "logdet_wanted",
    "breakdown",
    "negative_curvature",
    "stalled",
    "too_slow",
    "step_limit",
    "nearly_singular",
)


class RefinementReport(NamedTuple):
    route: Route
    """The factor that gave X."""
    fallback: str | None
    """Why the solve ended on the fp64 route, if it did."""
    steps: int
    backward_error: float
    relative_residual: float
    logdet: float | None


class RefinedSolution(NamedTuple):
    x: Array
    report: Any
    """A RefinementReport; for a batch, a NumPy array of them."""


def _options(tolerance: float, max_steps: int, fallback: bool, logdet: bool, start: Route) -> _core.RefinementOptions:
    return _core.RefinementOptions(
        positive("tolerance", tolerance),
        whole("max_steps", max_steps, 1),
        not fallback,
        bool(logdet),
        choice("start", start, _ROUTES),
    )


def _report(r: _core.RefinementReport) -> RefinementReport:
    logdet = r.logdet if r.has_logdet else None
    return RefinementReport(
        _ROUTES[r.route], _FALLBACKS[r.fallback], r.steps, r.backward_error, r.relative_residual, logdet
    )


def iterative_refinement_cholesky_solve(
    a: Array,
    b: Array,
    *,
    tolerance: float = 2.0**-50,
    max_steps: int = 50,
    fallback: bool = True,
    logdet: bool = False,
    start: Route = "one_product",
    device: str | Device = "cuda",
) -> RefinedSolution:
    """X = A⁻¹B to the backward error `tolerance`, in float64. A batch is solved one member after another."""
    options, report = _options(tolerance, max_steps, fallback, logdet, start), _core.RefinementReport()
    s = System(device, a, b, square=True, fp64=True)
    x = s.output((s.n, *s.columns))
    if not s.batch and not s.resident:
        _core.iterative_refinement_cholesky_solve(s.device._handle, s.a, s.b, x, options, report)
        return RefinedSolution(result(x), _report(report))
    plan = _core.refinement_plan_create(s.device._handle, s.n)
    reports = np.empty(math.prod(s.batch), object)
    for k in range(reports.size):
        with s.naming(k):
            _core.refinement_plan_solve(plan, s.a.member(k), s.b.member(k), x.member(k), options, report)
        reports[k] = _report(report)
    return RefinedSolution(result(x), reports.reshape(s.batch)[()])


class RefinementPlan(Plan):
    """For loops over one n × n system. `solve` waits."""

    def __init__(self, n: int, *, device: str | Device = "cuda") -> None:
        self.device, self.n = get_device(device), whole("n", n)
        self._plan = _core.refinement_plan_create(self.device._handle, self.n)

    def solve(
        self,
        a: Array,
        b: Array,
        *,
        tolerance: float = 2.0**-50,
        max_steps: int = 50,
        fallback: bool = True,
        logdet: bool = False,
        start: Route = "one_product",
        out: Array | None = None,
    ) -> RefinedSolution:
        """As `iterative_refinement_cholesky_solve`. `out` may overlap neither `a` nor `b`."""
        options, report = _options(tolerance, max_steps, fallback, logdet, start), _core.RefinementReport()
        matrix = read("a", a, self.device, (self.n, self.n))
        right = read_columns("b", b, self.device, (self.n,))
        x = write("out", out, leading(matrix, right), self.device, right.shape)
        _core.refinement_plan_solve(self._plan, matrix, right, x, options, report)
        return RefinedSolution(result(x, out), _report(report))
