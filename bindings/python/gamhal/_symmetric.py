"""Symmetric float64 matrices that need not be positive definite. Only the lower triangle is read, and calls wait."""

import math
from typing import NamedTuple

import numpy as np

from . import _core
from ._device import Device, get_device
from ._errors import positive, whole
from ._one_call import System
from ._operands import ABSENT, Array, overwrite, read, read_columns, result, room, write
from ._pivoted_qr import Pivoting
from ._plan import Plan


class SymmetricEigen(NamedTuple):
    values: Array
    """In rising order."""
    vectors: Array | None
    """One in each column; None with `values_only`."""


class DampedFactor(NamedTuple):
    damping: float
    damped_logdet: float
    """log |A + τD|."""


def symmetric_eigen(a: Array, *, values_only: bool = False, device: str | Device = "cuda") -> SymmetricEigen:
    """A = V Λ Vᵀ, by cuSOLVER. A batch is taken one member after another."""
    s = System(device, a, square=True, fp64=True)
    values, vectors = s.output((s.n,)), ABSENT if values_only else s.output((s.n, s.n))
    plan = _core.symmetric_eigen_plan_create(s.device._handle, s.n, _core.SymmetricEigenOptions(bool(values_only)))
    for k in range(math.prod(s.batch)):
        with s.naming(k):
            _core.symmetric_eigen_plan_decompose(
                plan, s.a.member(k), values.member(k), ABSENT if values_only else vectors.member(k)
            )
    return SymmetricEigen(result(values), None if values_only else result(vectors))


class SymmetricEigenPlan(Plan):
    """For loops over one n × n matrix."""

    def __init__(self, n: int, *, values_only: bool = False, device: str | Device = "cuda") -> None:
        self.device, self.n, self.values_only = get_device(device), whole("n", n), bool(values_only)
        options = _core.SymmetricEigenOptions(self.values_only)
        self._plan = _core.symmetric_eigen_plan_create(self.device._handle, self.n, options)

    def decompose(self, a: Array, *, values: Array | None = None, vectors: Array | None = None) -> SymmetricEigen:
        """The results go into `values` and `vectors`, if those are given. `vectors` may be `a`."""
        if self.values_only and vectors is not None:
            raise ValueError("a plan with values_only takes no vectors")
        matrix = read("a", a, self.device, (self.n, self.n))
        w = write("values", values, matrix.place, self.device, (self.n,))
        v = ABSENT if self.values_only else write("vectors", vectors, matrix.place, self.device, matrix.shape)
        _core.symmetric_eigen_plan_decompose(self._plan, matrix, w, v)
        return SymmetricEigen(result(w, values), None if self.values_only else result(v, vectors))


class DampedCholeskyPlan(Plan):
    """Factors A + τD, where D = diag |aᵢᵢ|. It tries τ = 0, `first`, then `growth` times more, up to `most`."""

    def __init__(
        self, n: int, *, first: float = 1e-8, growth: float = 10, most: float = 1e16, device: str | Device = "cuda"
    ) -> None:
        self.device, self.n = get_device(device), whole("n", n)
        options = _core.DampingOptions(positive("first", first), positive("growth", growth), positive("most", most))
        self._plan = _core.damped_cholesky_plan_create(self.device._handle, self.n, options)

    def factor(self, a: Array) -> DampedFactor:
        damping, logdet = room((), np.float64), room((), np.float64)
        _core.damped_cholesky_plan_factor(self._plan, read("a", a, self.device, (self.n, self.n)), damping, logdet)
        return DampedFactor(float(damping.array), float(logdet.array))

    def solve(self, b: Array, *, out: Array | None = None) -> Array:
        """X = (A + τD)⁻¹B. `out` may be `b`."""
        right = read_columns("b", b, self.device, (self.n,))
        x = write("out", out, right.place, self.device, right.shape)
        _core.damped_cholesky_plan_solve(self._plan, right, x)
        return result(x, out)


class PivotedCholeskyPlan(Plan):
    """PᵀAP = L Lᵀ for a positive semidefinite A. The results are those of its independent rows and columns."""

    def __init__(self, n: int, *, tolerance: float | None = None, device: str | Device = "cuda") -> None:
        self.device, self.n = get_device(device), whole("n", n)
        options = _core.PivotingOptions(tolerance is not None, float(tolerance or 0))
        self._plan = _core.pivoted_cholesky_plan_create(self.device._handle, self.n, options)

    def factor(self, a: Array, *, lower: Array | None = None) -> Pivoting:
        """L goes into `lower`, if that is given."""
        matrix = read("a", a, self.device, (self.n, self.n))
        factor = ABSENT if lower is None else overwrite("lower", lower, self.device, matrix.shape)
        rank, permutation = room(()), room((self.n,))
        self._place = matrix.place
        _core.pivoted_cholesky_plan_factor(self._plan, matrix, factor, rank, permutation)
        return Pivoting(int(rank.array), permutation.array)

    def solve(self, b: Array, *, out: Array | None = None) -> Array:
        """X, with zeros in the dependent rows. `out` may be `b`."""
        right = read_columns("b", b, self.device, (self.n,))
        x = write("out", out, right.place, self.device, right.shape)
        _core.pivoted_cholesky_plan_solve(self._plan, right, x)
        return result(x, out)

    def logdet(self) -> float:
        logdet = room((), np.float64)
        _core.pivoted_cholesky_plan_logdet(self._plan, logdet)
        return float(logdet.array)

    def inverse(self, *, out: Array | None = None) -> Array:
        """A generalized inverse, with zeros in the dependent rows and columns."""
        matrix = write("out", out, self._place, self.device, (self.n, self.n))
        _core.pivoted_cholesky_plan_inverse(self._plan, matrix)
        return result(matrix, out)
