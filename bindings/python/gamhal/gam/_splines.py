"""P-splines: B-splines on evenly spaced knots, with a penalty on the differences of their coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline  # type: ignore[import-untyped, unused-ignore]

from ._columns import Floats

END_MARGIN = 1e-3
"""The share of the data's range by which the knots reach beyond each end, as in mgcv."""


@dataclass(frozen=True)
class PSpline:
    """k functions that sum to one. Beyond `low` and `high` they go on as straight lines, or repeat if cyclic."""

    low: float
    high: float
    k: int
    degree: int
    order: int
    cyclic: bool

    def basis(self, x: Floats) -> Floats:
        margin = 0 if self.cyclic else END_MARGIN
        intervals = self.k if self.cyclic else self.k - self.degree
        # In units of the knots' spacing, so that a large offset in x costs no accuracy.
        u = ((x - self.low) / (self.high - self.low) + margin) / (1 + 2 * margin) * intervals
        knots = np.arange(-self.degree, intervals + self.degree + 1.0)
        if self.cyclic:
            wrapped = np.eye(self.k)[np.arange(self.k + self.degree) % self.k]
            return np.asarray(BSpline(knots, wrapped, self.degree)(u % intervals), np.float64)
        splines = BSpline(knots, np.eye(self.k), self.degree)
        inside = np.clip(u, 0, intervals)
        values = np.asarray(splines(inside), np.float64)
        beyond = u != inside
        values[beyond] += (u - inside)[beyond, None] * splines(inside[beyond], 1)
        return values

    def penalty(self) -> Floats:
        differences = np.eye(self.k)
        for _ in range(self.order):
            differences = np.diff(differences, axis=0, append=differences[: int(self.cyclic)])
        return np.asarray(differences.T @ differences, np.float64)

    @property
    def rank(self) -> int:
        return self.k - (1 if self.cyclic else self.order)
