"""A = L Lᵀ for symmetric positive definite A, of which only the lower triangle is read."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import View
from ._device import Device, get_device
from ._errors import whole
from ._one_call import System, status_of
from ._operands import ABSENT, Array, device_for, leading, overwrite, read, read_columns, result, write
from ._places import F64, place_of
from ._plan import Accuracy, BatchPlan, MemberStatus, batch_options


class CholeskySolution(NamedTuple):
    x: Array
    logdet: Array


class BatchedCholesky(NamedTuple):
    lower: Array
    logdet: Array
    status: MemberStatus | None


class BatchedCholeskySolution(NamedTuple):
    x: Array
    logdet: Array
    status: MemberStatus | None


def _solve_if_ready(
    device: str | Device, a: Array, b: Array, accuracy: Accuracy = "full", logdet: bool = True
) -> tuple[Array, Array] | None:
    """X and log |A| in one step, if the arrays are ready on the device as they are."""
    place = place_of(a)
    if not place.resident:
        return None
    return _core.solve_if_ready(device_for(device, place.gpu), a, b, batch_options(accuracy), logdet)


def _factor_if_ready(device: str | Device, a: Array, accuracy: Accuracy, lower: bool) -> tuple[Array, Array] | None:
    """The same for L and log |A|."""
    place = place_of(a)
    if not place.resident:
        return None
    return _core.factor_if_ready(device_for(device, place.gpu), a, batch_options(accuracy), lower)


def _plan_for(s: System, accuracy: Accuracy) -> _core.Plan:
    return _core.cholesky_plan_create(s.device._handle, s.code, s.n, math.prod(s.batch), batch_options(accuracy))


def _solve(s: System, x: View, logdet: View, accuracy: Accuracy = "full", status: View = ABSENT) -> None:
    if s.resident:
        plan = _plan_for(s, accuracy)
        column = logdet.column()
        s.conclude(plan, lambda: _core.cholesky_plan_factor_and_solve(plan, s.a, s.b, x, column), status, x, logdet)
    elif s.lead or s.code != F64 or accuracy != "full" or status is not ABSENT:
        _core.batched_cholesky_solve(s.device._handle, s.a, s.b, x, logdet.column(), batch_options(accuracy), status)
    elif logdet is ABSENT:
        _core.cholesky_solve_only(s.device._handle, s.a, s.b, x)
    else:
        _core.cholesky_solve(s.device._handle, s.a, s.b, x, logdet)


def cholesky_solve(a: Array, b: Array, *, device: str | Device = "cuda") -> CholeskySolution:
    """X = A⁻¹B and log |A|, for `a` of (..., n, n) and `b` of (..., n) or (..., n, r)."""
    if found := _solve_if_ready(device, a, b):
        return CholeskySolution(*found)
    s = System(device, a, b, square=True)
    x, logdet = s.output((s.n, *s.columns)), s.output((), F64)
    _solve(s, x, logdet)
    return CholeskySolution(result(x), result(logdet))


def cholesky_solve_only(a: Array, b: Array, *, device: str | Device = "cuda") -> Array:
    """X = A⁻¹B. One large float64 matrix on the host takes the mixed-precision route, where that is quicker."""
    if found := _solve_if_ready(device, a, b, logdet=False):
        return found[0]
    s = System(device, a, b, square=True)
    x = s.output((s.n, *s.columns))
    _solve(s, x, ABSENT)
    return result(x)


def batched_cholesky_solve(
    a: Array, b: Array, *, accuracy: Accuracy = "full", partial: bool = False, device: str | Device = "cuda"
) -> BatchedCholeskySolution:
    """As `cholesky_solve`. With `partial`, bad members give NaN and a `status` in place of an error."""
    if not partial and (found := _solve_if_ready(device, a, b, accuracy)):
        return BatchedCholeskySolution(*found, None)
    s = System(device, a, b, square=True)
    x, logdet, status = s.output((s.n, *s.columns)), s.output((), F64), s.status_room(partial)
    _solve(s, x, logdet, accuracy, status)
    return BatchedCholeskySolution(result(x), result(logdet), status_of(status))


def batched_cholesky(
    a: Array, *, accuracy: Accuracy = "full", partial: bool = False, device: str | Device = "cuda"
) -> BatchedCholesky:
    """L and log |A|. With `partial`, bad members give NaN and a `status` in place of an error."""
    if not partial and (found := _factor_if_ready(device, a, accuracy, lower=True)):
        return BatchedCholesky(*found, None)
    s = System(device, a, square=True)
    lower, logdet, status = s.output((s.n, s.n)), s.output((), F64), s.status_room(partial)
    if s.resident:
        plan = _plan_for(s, accuracy)
        _core.cholesky_plan_factor(plan, s.a)
        _core.cholesky_plan_lower(plan, lower)
        s.conclude(plan, lambda: _core.cholesky_plan_logdet(plan, logdet.column()), status, lower, logdet)
    else:
        _core.batched_cholesky(s.device._handle, s.a, lower, logdet.column(), batch_options(accuracy), status)
    return BatchedCholesky(result(lower), result(logdet), status_of(status))


def cholesky_lower(a: Array, *, device: str | Device = "cuda") -> Array:
    """L, with zeros above the diagonal."""
    return batched_cholesky(a, device=device).lower


def cholesky_logdet(a: Array, *, device: str | Device = "cuda") -> Array:
    """log |A|. The factor never leaves the device."""
    if found := _factor_if_ready(device, a, "full", lower=False):
        return found[1]
    s = System(device, a, square=True)
    s.b, logdet = s.output((s.n, 0)), s.output((), F64)
    _solve(s, s.b, logdet)
    return result(logdet)


class CholeskyPlan(BatchPlan):
    """For loops: holds the factors of n × n matrices. `batch` is the shape of the leading dimensions."""

    def __init__(
        self,
        n: int,
        *,
        batch: int | Sequence[int] = (),
        dtype: Any = np.float64,
        accuracy: Accuracy = "full",
        device: str | Device = "cuda",
    ) -> None:
        super().__init__(get_device(device), batch, dtype)
        self.n = whole("n", n)
        self._rows, self._square = (*self.batch, self.n), (*self.batch, self.n, self.n)
        self._plan = _core.cholesky_plan_create(
            self.device._handle, self._code, self.n, self._members, batch_options(accuracy)
        )

    def factor(self, a: Array) -> None:
        matrix = read("a", a, self.device, self._square, self._code, self._lead)
        self._place = matrix.place
        _core.cholesky_plan_factor(self._plan, matrix)

    def factor_in_place(self, a: Array) -> None:
        """As `factor`, and L replaces the lower triangle of `a`."""
        matrix = overwrite("a", a, self.device, self._square, self._code, self._lead)
        self._place = matrix.place
        _core.cholesky_plan_factor_in_place(self._plan, matrix)

    def solve(self, b: Array, *, out: Array | None = None) -> Array:
        """X = A⁻¹B. `out` may be `b`."""
        right = read_columns("b", b, self.device, self._rows, self._code)
        x = write("out", out, right.place, self.device, right.shape, self._code, self._lead)
        _core.cholesky_plan_solve(self._plan, right, x)
        return result(x, out)

    def solve_lower(self, b: Array, *, transpose: bool = False, out: Array | None = None) -> Array:
        """L⁻¹B, which whitens; or L⁻ᵀB, which turns standard normal draws into draws with covariance A⁻¹."""
        right = read_columns("b", b, self.device, self._rows, self._code)
        x = write("out", out, right.place, self.device, right.shape, self._code, self._lead)
        _core.cholesky_plan_solve_lower(self._plan, right, x, bool(transpose))
        return result(x, out)

    def factor_and_solve(self, a: Array, b: Array, *, out: Array | None = None, logdet: Array | None = None) -> Array:
        """`factor` and `solve` in as few launches as the shape allows. log |A| goes into `logdet`, if that is given."""
        matrix = read("a", a, self.device, self._square, self._code, self._lead)
        right = read_columns("b", b, self.device, self._rows, self._code)
        self._place = place = leading(matrix, right)
        x = write("out", out, place, self.device, right.shape, self._code, self._lead)
        column = ABSENT if logdet is None else self._numbers("logdet", logdet).column()
        _core.cholesky_plan_factor_and_solve(self._plan, matrix, right, x, column)
        return result(x, out)

    def logdet(self, *, out: Array | None = None) -> Array:
        numbers = self._numbers("out", out)
        _core.cholesky_plan_logdet(self._plan, numbers.column())
        return result(numbers, out)

    def reciprocal_condition(self, *, out: Array | None = None) -> Array:
        """An estimate of 1 / κ₁ of A scaled to unit diagonal, as from LAPACK's pocon."""
        numbers = self._numbers("out", out)
        _core.cholesky_plan_reciprocal_condition(self._plan, numbers.column())
        return result(numbers, out)

    def lower(self, *, out: Array | None = None) -> Array:
        """L, with zeros above the diagonal."""
        matrix = write("out", out, self._place, self.device, self._square, self._code, self._lead)
        _core.cholesky_plan_lower(self._plan, matrix)
        return result(matrix, out)

    def inverse(self, *, out: Array | None = None) -> Array:
        """A⁻¹, both triangles."""
        matrix = write("out", out, self._place, self.device, self._square, self._code, self._lead)
        _core.cholesky_plan_inverse(self._plan, matrix)
        return result(matrix, out)

    def _numbers(self, name: str, out: Array | None) -> View:
        return write(name, out, self._place, self.device, self.batch, F64, self._lead)
