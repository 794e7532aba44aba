"""A = Q R by Householder reflectors, stored as LAPACK's geqrf stores them, and the least squares that follow."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import View
from ._device import Device, get_device
from ._errors import whole
from ._one_call import System, status_of
from ._operands import ABSENT, Array, overwrite, overwrite_columns, read, result, write
from ._places import F64
from ._plan import Accuracy, BatchPlan, MemberStatus, batch_options


class BatchedQr(NamedTuple):
    qr: Array
    tau: Array
    status: MemberStatus | None


class LeastSquaresSolution(NamedTuple):
    x: Array
    residual_norm: Array
    status: MemberStatus | None


def _plan_for(s: System, accuracy: Accuracy) -> _core.Plan:
    return _core.qr_plan_create(s.device._handle, s.code, s.m, s.n, math.prod(s.batch), batch_options(accuracy))


def batched_qr(
    a: Array, *, accuracy: Accuracy = "full", partial: bool = False, device: str | Device = "cuda"
) -> BatchedQr:
    """The factors of `a`, of (..., m, n) and any rank. With `partial`, bad members give NaN and a `status`."""
    s = System(device, a)
    tau, status = s.output((min(s.m, s.n),)), s.status_room(partial)
    if s.resident:
        plan, qr = _plan_for(s, accuracy), s.scratch("a", s.a)
        s.conclude(plan, lambda: _core.qr_plan_factor(plan, qr, tau), status, qr, tau)
    else:
        qr = s.output((s.m, s.n))
        _core.batched_qr(s.device._handle, s.a, qr, tau, batch_options(accuracy), status)
    return BatchedQr(result(qr), result(tau), status_of(status))


def least_squares(
    a: Array, b: Array, *, accuracy: Accuracy = "full", partial: bool = False, device: str | Device = "cuda"
) -> LeastSquaresSolution:
    """The X that minimizes ‖B − AX‖, for `a` of (..., m, n) and full rank, and `b` of (..., m) or (..., m, r).

    With `partial`, bad members give NaN and a `status` in place of an error.
    """
    s = System(device, a, b)
    x, norm, status = s.output((s.n, *s.columns)), s.output(s.columns, F64), s.status_room(partial)
    if s.resident:
        plan, qr, right = _plan_for(s, accuracy), s.scratch("a", s.a), s.scratch("b", s.b)
        tau = s.output((min(s.m, s.n),))
        _core.qr_plan_factor(plan, qr, tau)
        s.conclude(plan, lambda: _core.qr_plan_least_squares(plan, qr, tau, right, x, norm), status, x, norm)
    else:
        _core.least_squares(s.device._handle, s.a, s.b, x, norm, batch_options(accuracy), status)
    return LeastSquaresSolution(result(x), result(norm), status_of(status))


class RectangularPlan(BatchPlan):
    def __init__(self, m: int, n: int, batch: int | Sequence[int], dtype: Any, device: str | Device) -> None:
        super().__init__(get_device(device), batch, dtype)
        self.m, self.n = whole("m", m), whole("n", n)
        self._rows, self._matrix = (*self.batch, self.m), (*self.batch, self.m, self.n)

    def _system(self, b: Array, out: Array | None, residual_norm: Array | None) -> tuple[View, View, View]:
        right = overwrite_columns("b", b, self.device, self._rows, self._code)
        columns = right.shape[self._lead + 1 :]
        x = write("out", out, right.place, self.device, (*self.batch, self.n, *columns), self._code, self._lead)
        if residual_norm is None:
            return right, x, ABSENT
        return right, x, overwrite("residual_norm", residual_norm, self.device, self.batch + columns, F64, self._lead)


class QrPlan(RectangularPlan):
    """For loops: factors m × n matrices in the caller's memory. `qr` and `tau` are what the latest `factor` wrote."""

    def __init__(
        self,
        m: int,
        n: int,
        *,
        batch: int | Sequence[int] = (),
        dtype: Any = np.float64,
        accuracy: Accuracy = "full",
        device: str | Device = "cuda",
    ) -> None:
        super().__init__(m, n, batch, dtype, device)
        self._tau = (*self.batch, min(self.m, self.n))
        self._plan = _core.qr_plan_create(
            self.device._handle, self._code, self.m, self.n, self._members, batch_options(accuracy)
        )

    def factor(self, a: Array, *, out: Array | None = None) -> Array:
        """R and the reflectors replace `a`. Returns `tau`."""
        matrix = overwrite("a", a, self.device, self._matrix, self._code, self._lead)
        tau = write("out", out, matrix.place, self.device, self._tau, self._code, self._lead)
        _core.qr_plan_factor(self._plan, matrix, tau)
        return result(tau, out)

    def apply_q(self, qr: Array, tau: Array, c: Array, *, transpose: bool = False) -> None:
        """QC or QᵀC replaces `c`."""
        columns = overwrite_columns("c", c, self.device, self._rows, self._code)
        _core.qr_plan_apply_q(self._plan, *self._factors(qr, tau), columns, bool(transpose))

    def form_q(self, qr: Array, tau: Array, *, columns: int | None = None, out: Array | None = None) -> Array:
        """The leading columns of Q: by default min(m, n) of them, and at most m."""
        matrix, scalars = self._factors(qr, tau)
        shape = (*self._rows, self._tau[-1] if columns is None else whole("columns", columns))
        q = write("out", out, matrix.place, self.device, shape, self._code, self._lead)
        _core.qr_plan_form_q(self._plan, matrix, scalars, q)
        return result(q, out)

    def least_squares(
        self, qr: Array, tau: Array, b: Array, *, out: Array | None = None, residual_norm: Array | None = None
    ) -> Array:
        """Returns X, and QᵀB replaces `b`. ‖b − Ax‖₂ goes into `residual_norm`, if that is given."""
        right, x, norm = self._system(b, out, residual_norm)
        _core.qr_plan_least_squares(self._plan, *self._factors(qr, tau), right, x, norm)
        return result(x, out)

    def _factors(self, qr: Array, tau: Array) -> tuple[View, View]:
        return (
            read("qr", qr, self.device, self._matrix, self._code, self._lead),
            read("tau", tau, self.device, self._tau, self._code, self._lead),
        )
