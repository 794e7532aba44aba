"""The terms of a model, as the user names them. They hold no data, so one can serve several models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import whole


@dataclass(frozen=True)
class ModelTerm:
    """What `s`, `te`, `factor`, `re` and `linear` give."""

    name: str


@dataclass(frozen=True)
class Linear(ModelTerm):
    column: str


@dataclass(frozen=True)
class Factor(ModelTerm):
    column: str


@dataclass(frozen=True)
class RandomEffect(ModelTerm):
    column: str
    by: str | None
    lambda_: float | None


@dataclass(frozen=True)
class Margin:
    column: str
    k: int
    degree: int
    order: int
    period: tuple[float, float] | None
    lambda_: float | None


@dataclass(frozen=True)
class Smooth(ModelTerm):
    margins: tuple[Margin, ...]
    by: str | Factor | None


def _column(name: object) -> str:
    if not isinstance(name, str):
        raise ValueError(f"a column is named by a string, not by {name!r:.40}")
    return name


def _fixed(term: str, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise ValueError(f"lambda_ of {term} is {value}, but must be finite and at least 0")
    return value


def _smooth(kind: str, columns: Sequence[str], by: str | ModelTerm | None, *settings: Sequence[Any]) -> Smooth:
    if not (by is None or isinstance(by, str | Factor)):
        raise ValueError("by must be a column's name, or a factor()")
    name = f"{kind}({','.join(map(_column, columns))})" + ("" if by is None else f":{getattr(by, 'column', by)}")
    margins = []
    for column, k, degree, order, period, lambda_ in zip(columns, *settings, strict=True):
        degree, order = whole(f"degree of {name}", degree, 1), whole(f"order of {name}", order, 1)
        k = whole(f"k of {name}", k, max(degree, order) + 1)
        if period is not None:
            if not isinstance(period, Sequence) or len(period) != 2 or not -math.inf < period[0] < period[1] < math.inf:
                raise ValueError(f"period of {name} is {period}, but must be its start and its end")
            period = float(period[0]), float(period[1])
        margins.append(Margin(column, k, degree, order, period, _fixed(name, lambda_)))
    return Smooth(name, tuple(margins), by)


def s(
    column: str,
    *,
    k: int = 10,
    by: str | ModelTerm | None = None,
    period: tuple[float, float] | None = None,
    degree: int = 3,
    order: int = 2,
    lambda_: float | None = None,
) -> ModelTerm:
    """A P-spline of k B-splines, penalized by differences of the given order, that sums to zero over the data.

    With `period`, a start and an end, it is cyclic. A numeric `by` multiplies it, and it is then not centred. Any other
    `by`, or `factor(name)`, gives a smooth and a λ for each level; the levels' means need a `factor` term of their own.
    """
    return _smooth("s", [column], by, [k], [degree], [order], [period], [lambda_])


def te(
    *columns: str,
    k: int | Sequence[int] = 5,
    by: str | ModelTerm | None = None,
    period: Sequence[tuple[float, float] | None] | None = None,
    degree: int | Sequence[int] = 3,
    order: int | Sequence[int] = 2,
    lambda_: float | Sequence[float | None] | None = None,
) -> ModelTerm:
    """The tensor product of P-splines, with a penalty for each. A setting is for all the columns, or one for each."""
    if len(set(columns)) != len(columns) or len(columns) < 2:
        raise ValueError("te needs two or more different columns")

    def each(name: str, value: Any) -> Sequence[Any]:
        if not hasattr(value, "__len__"):
            return [value] * len(columns)
        if len(value) != len(columns):
            raise ValueError(f"{name} has {len(value)} values, but te has {len(columns)} columns")
        return list(value)

    settings = each("k", k), each("degree", degree), each("order", order), each("period", period)
    return _smooth("te", columns, by, *settings, each("lambda_", lambda_))


def factor(column: str) -> ModelTerm:
    """An unpenalized effect for each level but the first."""
    return Factor(f"factor({_column(column)})", column)


def re(column: str, *, by: str | None = None, lambda_: float | None = None) -> ModelTerm:
    """A Gaussian random effect for each level. With a numeric `by`, they are random slopes."""
    name = f"re({_column(column)})" + ("" if by is None else f":{_column(by)}")
    return RandomEffect(name, column, by, _fixed(name, lambda_))


def linear(column: str) -> ModelTerm:
    """An unpenalized slope."""
    return Linear(f"linear({_column(column)})", column)
