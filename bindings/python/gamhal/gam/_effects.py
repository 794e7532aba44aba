"""A fitted model's terms, one at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._design import TermColumns
from .._fit import Fit
from ._blocks import Block, FactorBlock, LinearBlock, RandomBlock, SmoothBlock
from ._columns import Floats, as_numbers

_WITHOUT_SCALE = ("binomial", "poisson", "negative_binomial")


class Effect(NamedTuple):
    values: Floats
    standard_errors: Floats
    levels: list[Any] | None = None
    """Of a factor or a random effect."""


class Estimate:
    def __init__(
        self,
        fit: Fit,
        method: str,
        scale: float | None,
        blocks: Sequence[Block],
        places: Sequence[TermColumns],
        penalties: Sequence[str],
    ) -> None:
        self.fit, self.method, self.blocks, self.penalty_names = fit, method, blocks, penalties
        self.scale_is_known = scale is not None or fit.family.distribution in _WITHOUT_SCALE
        self.columns = {place.name: place.columns for place in places}

    def block(self, name: str) -> Block:
        for block in self.blocks:
            if block.name == name:
                return block
        raise ValueError(f"the model has no term {name!r}; it has {', '.join(map(repr, self.columns))}")

    def errors(self, columns: slice) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self.fit.covariance.diagonal()[columns], 0)), np.float64)

    def effect(self, name: str, points: Sequence[Any] = (), level: Any = None) -> Effect:
        block, columns = self.block(name), self.columns[name]
        wanted = len(block.splines) if isinstance(block, SmoothBlock) else int(isinstance(block, LinearBlock))
        if len(points) != wanted:
            raise ValueError(f"{name} takes {wanted} arrays of points, not {len(points)}")
        levels = block.levels if isinstance(block, SmoothBlock) else [None]
        if level not in levels:
            raise ValueError(f"{name} takes no level" if levels == [None] else f"{name} needs a level among {levels}")

        if isinstance(block, FactorBlock | RandomBlock):
            baseline = np.zeros(len(block.levels) - block.width)
            values, errors = self.fit.coefficients[columns], self.errors(columns)
            return Effect(np.concatenate([baseline, values]), np.concatenate([baseline, errors]), list(block.levels))
        grids = np.broadcast_arrays(*points)
        flat = [as_numbers("points", grid.ravel()) for grid in grids]
        if isinstance(block, SmoothBlock):
            rows, columns = block.rows_at(flat), block.parts(columns.start)[levels.index(level)][1]
        else:
            rows = flat[0][:, None]
        variances = ((rows @ self.fit.covariance[columns, columns]) * rows).sum(axis=1)
        shape = grids[0].shape
        return Effect(
            (rows @ self.fit.coefficients[columns]).reshape(shape), np.sqrt(np.maximum(variances, 0)).reshape(shape)
        )
