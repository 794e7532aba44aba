"""A P = Q R with column pivoting, for any rank. Columns are compared as if each had norm 1."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._device import Device
from ._errors import choice
from ._one_call import System, status_of
from ._operands import ABSENT, Array, overwrite, read, result, room
from ._places import F64
from ._plan import MemberStatus
from ._qr import RectangularPlan

Solution = Literal["basic", "minimum_norm"]


class Pivoting(NamedTuple):
    """In NumPy, whatever the arguments were."""

    rank: Any
    permutation: NDArray[np.int64]
    """The dependent columns come last, in rising order."""


class PivotedSolution(NamedTuple):
    x: Array
    residual_norm: Array
    pivoting: Pivoting
    status: MemberStatus | None


def _options(solution: Solution, tolerance: float | None) -> _core.PivotedQrOptions:
    kind = choice("solution", solution, get_args(Solution))
    return _core.PivotedQrOptions(kind, tolerance is not None, float(tolerance or 0))


def pivoted_least_squares(
    a: Array,
    b: Array,
    *,
    solution: Solution = "basic",
    tolerance: float | None = None,
    partial: bool = False,
    device: str | Device = "cuda",
) -> PivotedSolution:
    """An X that minimizes ‖B − AX‖, for a tall or wide A: the one with zeros for dependent columns, or the shortest.

    With `partial`, bad members give NaN, a rank of -1 and a `status` in place of an error.
    """
    options = _options(solution, tolerance)
    s = System(device, a, b)
    x, norm, status = s.output((s.n, *s.columns)), s.output(s.columns, F64), s.status_room(partial)
    rank, permutation = room(s.batch), room((*s.batch, s.n))
    if s.resident:
        plan = _core.pivoted_qr_plan_create(s.device._handle, s.code, s.m, s.n, math.prod(s.batch), options)
        qr, right = s.scratch("a", s.a), s.scratch("b", s.b)
        _core.pivoted_qr_plan_factor(plan, qr, ABSENT)
        s.conclude(plan, lambda: _core.pivoted_qr_plan_least_squares(plan, qr, right, x, norm), status, x, norm)
        _core.pivoted_qr_plan_pivoting(plan, rank, permutation)
        if partial:
            bad = status.array[..., 0] != 0
            rank.array[bad] = permutation.array[bad] = -1
    else:
        _core.pivoted_least_squares(s.device._handle, s.a, s.b, x, norm, rank, permutation, options, status)
    return PivotedSolution(result(x), result(norm), Pivoting(result(rank), permutation.array), status_of(status))


class PivotedQrPlan(RectangularPlan):
    """For loops: factors m × n matrices of any rank in the caller's memory."""

    def __init__(
        self,
        m: int,
        n: int,
        *,
        batch: int | Sequence[int] = (),
        dtype: Any = np.float64,
        solution: Solution = "basic",
        tolerance: float | None = None,
        device: str | Device = "cuda",
    ) -> None:
        super().__init__(m, n, batch, dtype, device)
        self._plan = _core.pivoted_qr_plan_create(
            self.device._handle, self._code, self.m, self.n, self._members, _options(solution, tolerance)
        )

    def factor(self, a: Array, *, upper: Array | None = None) -> None:
        """Factors that only this plan can read replace `a`. R goes into `upper`, of (..., min(m, n), n), if given."""
        matrix = overwrite("a", a, self.device, self._matrix, self._code, self._lead)
        shape = (*self.batch, min(self.m, self.n), self.n)
        r = ABSENT if upper is None else overwrite("upper", upper, self.device, shape, self._code, self._lead)
        _core.pivoted_qr_plan_factor(self._plan, matrix, r)

    def least_squares(
        self, qr: Array, b: Array, *, out: Array | None = None, residual_norm: Array | None = None
    ) -> Array:
        """Returns X, and overwrites `b`. `qr` is what the latest `factor` left in `a`."""
        matrix = read("qr", qr, self.device, self._matrix, self._code, self._lead)
        right, x, norm = self._system(b, out, residual_norm)
        _core.pivoted_qr_plan_least_squares(self._plan, matrix, right, x, norm)
        return result(x, out)

    def pivoting(self) -> Pivoting:
        """Waits, and gives the ranks and permutations of the latest factorization."""
        rank, permutation = room(self.batch), room((*self.batch, self.n))
        _core.pivoted_qr_plan_pivoting(self._plan, rank, permutation)
        return Pivoting(result(rank), permutation.array)
