"""The tables of a fitted model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special  # type: ignore[import-untyped, unused-ignore]

from .._family import FamilySpec
from .._fit import Fit
from ._blocks import FactorBlock, RandomBlock, SmoothBlock
from ._effects import Estimate


class Coefficient(NamedTuple):
    estimate: float
    standard_error: float
    statistic: float
    """z, or t if the scale was estimated. It and the p-value are NaN for a dropped column."""
    p_value: float


class SmoothSummary(NamedTuple):
    columns: int
    edf: float
    lambdas: tuple[float, ...]
    p_value: float | None
    """Approximate, for the hypothesis that a smooth is zero. A random effect has none."""
    standard_deviation: float | None
    """Of a random effect."""


@dataclass(frozen=True, repr=False)
class Summary:
    family: FamilySpec
    method: str
    observations: int
    edf: float
    scale: float
    deviance: float
    score: float
    coefficients: dict[str, Coefficient]
    """The unpenalized ones."""
    smooths: dict[str, SmoothSummary]
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        family = self.family
        parameters = "".join(f", {k} {v:.4g}" for k, v in (("theta", family.theta), ("power", family.power)) if v)
        lines = [
            f"Family {family.distribution}, link {family.link}{parameters}; {self.observations} observations",
            f"edf {self.edf:.2f}, scale {self.scale:.5g}, deviance {self.deviance:.7g}, "
            f"{self.method} score {self.score:.7g}",
            "",
            *_table(
                ["", "estimate", "std. error", "statistic", "p-value"],
                [
                    [name, f"{c.estimate:.5g}", f"{c.standard_error:.3g}", f"{c.statistic:.2f}", _chance(c.p_value)]
                    for name, c in self.coefficients.items()
                ],
            ),
        ]
        rows = [
            [
                name,
                str(s.columns),
                f"{s.edf:.2f}",
                ", ".join(f"{value:.3g}" for value in s.lambdas),
                _chance(s.p_value),
                "" if s.standard_deviation is None else f"{s.standard_deviation:.3g}",
            ]
            for name, s in self.smooths.items()
        ]
        if rows:
            lines += ["", *_table(["", "columns", "edf", "lambda", "p-value", "std. dev."], rows)]
        return "\n".join(lines + [f"\nWarning: {warning}" for warning in self.warnings])


def _chance(p: float | None) -> str:
    return "" if p is None else "<1e-16" if p < 1e-16 else f"{p:.3g}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Leaves out the columns that are empty."""
    widths = {j: max(len(row[j]) for row in [header, *rows]) for j in range(len(header)) if any(r[j] for r in rows)}
    return [
        "  ".join(row[j].rjust(width) if j else row[j].ljust(width) for j, width in widths.items()).rstrip()
        for row in [header, *rows]
    ]


def _tail(wald: float, rank: int, residual_df: float | None) -> float:
    """`residual_df` is None if the scale is known."""
    return float(special.chdtrc(rank, wald) if residual_df is None else special.fdtrc(rank, residual_df, wald / rank))


def _smooth_test(fit: Fit, columns: slice, residual_df: float | None) -> float:
    """Wood's (2013) Wald test on the smooth's values, with its reference degrees of freedom rounded to a whole rank."""
    values, vectors = np.linalg.eigh(fit.gram[columns, columns])
    root = (vectors * np.sqrt(np.maximum(values, 0))).T
    variances, directions = np.linalg.eigh(root @ fit.covariance[columns, columns] @ root.T)
    informative = int((variances > 1e-12 * variances[-1]).sum())
    rank = min(max(math.ceil(fit.test_edf[columns].sum() - 0.05), 1), informative)
    if rank == 0:
        return math.nan
    along = directions[:, -rank:].T @ root @ fit.coefficients[columns]
    return _tail(float((along**2 / variances[-rank:]).sum()), rank, residual_df)


def summarize(estimate: Estimate) -> Summary:
    fit = estimate.fit
    edf = float(fit.edf.sum())
    residual_df = None if estimate.scale_is_known else fit.observations - edf
    errors = estimate.errors(slice(None))

    def coefficient(column: int) -> Coefficient:
        value, error = float(fit.coefficients[column]), float(errors[column])
        statistic = value / error if error > 0 else math.nan
        return Coefficient(value, error, statistic, _tail(statistic**2, 1, residual_df))

    def smooth(name: str, columns: slice, random: bool) -> SmoothSummary:
        lambdas = tuple(float(v) for v, owner in zip(fit.lambdas, estimate.penalty_names, strict=True) if owner == name)
        p_value = None if random else _smooth_test(fit, columns, residual_df)
        deviation = None if not random else math.sqrt(fit.scale / lambdas[0]) if lambdas[0] else math.inf
        return SmoothSummary(columns.stop - columns.start, float(fit.edf[columns].sum()), lambdas, p_value, deviation)

    coefficients, smooths = {"intercept": coefficient(0)}, {}
    for block in estimate.blocks:
        columns = estimate.columns[block.name]
        if isinstance(block, SmoothBlock):
            smooths.update({name: smooth(name, part, False) for name, part in block.parts(columns.start)})
        elif isinstance(block, RandomBlock):
            smooths[block.name] = smooth(block.name, columns, True)
        elif isinstance(block, FactorBlock):
            for column, level in enumerate(block.levels[1:], columns.start):
                coefficients[f"{block.name}={level}"] = coefficient(column)
        else:
            coefficients[block.name] = coefficient(columns.start)
    warnings = tuple(map(str, fit.warnings))
    return Summary(
        fit.family,
        estimate.method,
        fit.observations,
        edf,
        fit.scale,
        fit.deviance,
        fit.score,
        coefficients,
        smooths,
        warnings,
    )
