"""A term once it has seen the data: its knots, levels and constraint, and from them its columns for any rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._design import Design, Marginal, Term
from .._device_array import DeviceArray
from .._penalty import Penalty
from . import _terms
from ._columns import Columns, Floats
from ._splines import PSpline


class Block(ABC):
    name: str
    width: int

    @abstractmethod
    def term(self, columns: Columns) -> Term: ...

    def penalties(self, first: int) -> list[Penalty]:
        return []


class LinearBlock(Block):
    def __init__(self, spec: _terms.Linear, columns: Columns) -> None:
        self.name, self.column, self.width = spec.name, spec.column, 1
        values = columns.numbers(spec.column)
        self.low, self.high = float(values.min()), float(values.max())

    def term(self, columns: Columns) -> Term:
        return Term(self.name, dense=columns.numbers(self.column))


class FactorBlock(Block):
    """The Design must drop its term's first column."""

    def __init__(self, spec: _terms.Factor, columns: Columns) -> None:
        self.name, self.column = spec.name, spec.column
        self.levels = columns.factor(spec.column)[0]
        self.width = len(self.levels) - 1
        if self.width == 0:
            raise ValueError(f"column {spec.column!r} has only one level, so {spec.name} has no effect to estimate")

    def term(self, columns: Columns) -> Term:
        return Term(self.name, [_levels_marginal(columns, self.column, self.levels)])


class RandomBlock(Block):
    def __init__(self, spec: _terms.RandomEffect, columns: Columns) -> None:
        self.name, self.spec = spec.name, spec
        self.levels = columns.factor(spec.column)[0]
        self.width = len(self.levels)

    def term(self, columns: Columns) -> Term:
        multiplier = None if self.spec.by is None else columns.numbers(self.spec.by)
        return Term(self.name, [_levels_marginal(columns, self.spec.column, self.levels)], multiplier=multiplier)

    def penalties(self, first: int) -> list[Penalty]:
        return [Penalty(first, np.ones(self.width), name=self.name, lambda_=self.spec.lambda_)]


def _levels_marginal(columns: Columns, name: str, levels: Sequence[Any]) -> Marginal:
    return Marginal(columns.factor(name, levels)[1], levels=len(levels))


def _spline_for(margin: _terms.Margin, columns: Columns) -> PSpline:
    values = columns.binned(margin.column).values
    if len(values) < 2:
        raise ValueError(f"column {margin.column!r} is constant, so it cannot be smoothed")
    low, high = margin.period or (float(values[0]), float(values[-1]))
    return PSpline(low, high, margin.k, margin.degree, margin.order, margin.period is not None)


def _null_space(vector: Floats) -> Floats:
    """Orthonormal columns that are orthogonal to it."""
    return np.asarray(np.linalg.qr(vector[:, None], mode="complete").Q[:, 1:], np.float64)


class SmoothBlock(Block):
    """One smooth, or one for each level of a factor, side by side."""

    def __init__(self, spec: _terms.Smooth, columns: Columns, ones: DeviceArray) -> None:
        self.name, self.margins = spec.name, spec.margins
        self.splines = [_spline_for(margin, columns) for margin in spec.margins]
        by = spec.by.column if isinstance(spec.by, _terms.Factor) else spec.by
        numeric = isinstance(spec.by, str) and columns.is_numeric(spec.by)
        self.multiplier = by if numeric else None
        self.by = None if numeric else by
        self.levels = [None] if self.by is None else columns.factor(self.by)[0]

        self.constraint: Floats = np.eye(math.prod(spline.k for spline in self.splines))
        if self.multiplier is None:
            alone = Design(columns.rows, [Term(self.name, self._marginals(columns))], device=columns.device)
            sums = np.asarray(alone.multiply_transposed(ones))
            self.constraint = _null_space(sums)
        self.level_width = self.constraint.shape[1]
        self.width = self.level_width * len(self.levels)

    def _marginals(self, columns: Columns) -> list[Marginal]:
        binned = [columns.binned(margin.column) for margin in self.margins]
        return [Marginal(b.indices, spline.basis(b.values)) for b, spline in zip(binned, self.splines, strict=True)]

    def term(self, columns: Columns) -> Term:
        marginals, constraint = self._marginals(columns), None
        if len(marginals) == 1:
            marginals = [Marginal(marginals[0].indices, np.asarray(marginals[0].table) @ self.constraint)]
        elif self.multiplier is None:
            constraint = np.kron(np.eye(len(self.levels)), self.constraint)
        if self.by is not None:
            marginals.insert(0, _levels_marginal(columns, self.by, self.levels))
        multiplier = None if self.multiplier is None else columns.numbers(self.multiplier)
        return Term(self.name, marginals, multiplier=multiplier, constraint=constraint)

    def parts(self, first: int) -> list[tuple[str, slice]]:
        """The name and the columns of each level's smooth."""
        width = self.level_width
        return [
            (
                self.name if self.by is None else f"{self.name}={level}",
                slice(first + k * width, first + (k + 1) * width),
            )
            for k, level in enumerate(self.levels)
        ]

    def penalties(self, first: int) -> list[Penalty]:
        matrices = []
        for along in self.splines:
            whole: NDArray[Any] = np.ones((1, 1))
            for spline in self.splines:
                whole = np.kron(whole, spline.penalty() if spline is along else np.eye(spline.k))
            # The constraint removes only the constant, which no penalty sees, so the rank stays.
            matrices.append((self.constraint.T @ whole @ self.constraint, along.rank * len(whole) // along.k))
        return [
            Penalty(columns.start, matrix, name=name, rank=rank, lambda_=margin.lambda_)
            for name, columns in self.parts(first)
            for (matrix, rank), margin in zip(matrices, self.margins, strict=True)
        ]

    def rows_at(self, points: Sequence[Floats]) -> Floats:
        """One level's columns at a few points, on the host."""
        rows = np.ones((len(points[0]), 1))
        for x, spline in zip(points, self.splines, strict=True):
            rows = (rows[:, :, None] * spline.basis(x)[:, None, :]).reshape(len(x), rows.shape[1] * spline.k)
        return np.asarray(rows @ self.constraint, np.float64)


def block_for(spec: _terms.ModelTerm, columns: Columns, ones: DeviceArray) -> Block:
    if isinstance(spec, _terms.Smooth):
        return SmoothBlock(spec, columns, ones)
    if isinstance(spec, _terms.RandomEffect):
        return RandomBlock(spec, columns)
    if isinstance(spec, _terms.Factor):
        return FactorBlock(spec, columns)
    assert isinstance(spec, _terms.Linear)
    return LinearBlock(spec, columns)


def design_of(blocks: Sequence[Block], columns: Columns, exclude: Sequence[str] = ()) -> Design:
    """The intercept, then the blocks. Those that are excluded are zero, and their columns are not read."""
    terms = {block.name: block.term(columns) for block in blocks if block.name not in exclude}
    dropped, first = [], 1
    for block in blocks:
        if block.name in exclude:
            anywhere = Marginal(np.zeros(columns.rows, np.int32), levels=block.width)
            terms[block.name] = Term(block.name, [anywhere], multiplier=np.zeros(columns.rows))
        elif isinstance(block, FactorBlock):
            dropped.append(first)
            first += 1
        first += block.width
    ordered = [Term("intercept"), *(terms[block.name] for block in blocks)]
    return Design(columns.rows, ordered, dropped=dropped, device=columns.device)
