"""The model itself."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Self, get_args, overload

import numpy as np

from .._algebra import AlgebraPlan
from .._device import Device, get_device
from .._device_array import empty
from .._errors import choice, positive, whole
from .._family import FamilySpec, family_spec
from .._fit import Fit, Method, Prediction, Progress, fit, predict
from ._blocks import block_for, design_of
from ._columns import Columns, Floats
from ._effects import Effect, Estimate
from ._summary import Summary, summarize
from ._terms import ModelTerm

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PREDICTION_BINS = 2**16
"""A covariate is rounded for prediction only if it has more distinct values than this."""


class GAM:
    """An intercept plus the given terms, with the smoothing parameters chosen by REML.

    A smoothed covariate with more than `bins` distinct values is rounded to that many, evenly spaced. The other options
    are those of `gamhal.fit`.
    """

    def __init__(
        self,
        terms: Iterable[ModelTerm],
        *,
        family: str | FamilySpec = "gaussian",
        method: Method = "fast_reml",
        gamma: float = 1,
        scale: float | None = None,
        bins: int = 1000,
        max_iterations: int = 200,
        device: str | Device = "cuda",
    ) -> None:
        self.terms = (terms,) if isinstance(terms, ModelTerm) else tuple(terms)
        for k, term in enumerate(self.terms):
            if not isinstance(term, ModelTerm) or type(term) is ModelTerm:
                raise ValueError(f"{term!r} is no term; use s, te, factor, re or linear")
            if any(term.name == earlier.name for earlier in self.terms[:k]):
                raise ValueError(f"the model has {term.name} twice")
        choice("method", method, get_args(Method))
        positive("scale", scale)
        self.family, self.method, self.gamma, self.scale = family_spec(family), method, positive("gamma", gamma), scale
        self.bins, self.max_iterations = whole("bins", bins, 2), whole("max_iterations", max_iterations, 1)
        self.device = device
        self._fitted: Estimate | None = None
        self._offset: str | bool = False

    def fit(self, data: Any, y: Any, *, weights: Any = None, offset: Any = None, progress: Progress = None) -> Self:
        """`data` is a data frame or a dict of columns. `y`, `weights` and `offset` are columns' names, or values.

        A binomial `y` is a proportion, and its weight is the number of trials.
        """
        device = get_device(self.device)
        columns = Columns(data, device, self.bins)
        response = columns.given("y", y)
        prior_weights = None if weights is None else columns.given("weights", weights)
        shift = None if offset is None else columns.given("offset", offset)
        if columns.rows == 0:
            raise ValueError("the data has no rows")

        ones = AlgebraPlan(device=device).combine(out=empty(device, (columns.rows,)))
        blocks = [block_for(term, columns, ones) for term in self.terms]
        design = design_of(blocks, columns)
        del columns, ones  # The Design has its own copy.
        places = design.terms[1:]
        penalties = [each for block, place in zip(blocks, places, strict=True) for each in block.penalties(place.first)]
        result = fit(
            design,
            response,
            penalties,
            family=self.family,
            method=self.method,
            prior_weights=prior_weights,
            offset=shift,
            gamma=self.gamma,
            scale=self.scale,
            max_iterations=self.max_iterations,
            progress=progress,
        )
        self._fitted = Estimate(
            result, self.method, self.scale, blocks, places, [penalty.name for penalty in penalties]
        )
        self._offset = offset if isinstance(offset, str) else offset is not None
        return self

    @property
    def _estimate(self) -> Estimate:
        if self._fitted is None:
            raise ValueError("the model has not been fitted")
        return self._fitted

    @property
    def result(self) -> Fit:
        """The coefficients, covariances, score and the rest."""
        return self._estimate.fit

    @property
    def columns(self) -> dict[str, slice]:
        """Where each term's coefficients are. The intercept's is the first."""
        return dict(self._estimate.columns)

    @overload
    def predict(
        self,
        data: Any,
        *,
        standard_errors: Literal[False] = False,
        response: bool = True,
        offset: Any = None,
        exclude: str | Iterable[str] = (),
        corrected: bool = False,
    ) -> Floats: ...

    @overload
    def predict(
        self,
        data: Any,
        *,
        standard_errors: Literal[True],
        response: bool = True,
        offset: Any = None,
        exclude: str | Iterable[str] = (),
        corrected: bool = False,
    ) -> Prediction: ...

    def predict(
        self,
        data: Any,
        *,
        standard_errors: bool = False,
        response: bool = True,
        offset: Any = None,
        exclude: str | Iterable[str] = (),
        corrected: bool = False,
    ) -> Floats | Prediction:
        """The mean, or without `response` the linear predictor. With `standard_errors`, a pair.

        An offset that the fit took by name is read from `data`. The terms named in `exclude` count as zero, and need no
        columns. `corrected` adds the uncertainty in the smoothing parameters to the standard errors.
        """
        estimate = self._estimate
        excluded = [estimate.block(name).name for name in ([exclude] if isinstance(exclude, str) else exclude)]
        if offset is None and self._offset is True:
            raise ValueError("the model was fitted with an offset, so predict needs one too")
        if offset is None and isinstance(self._offset, str):
            offset = self._offset
        columns = Columns(data, estimate.fit.device, max(PREDICTION_BINS, self.bins))
        design = design_of(estimate.blocks, columns, excluded)
        shift = None if offset is None else columns.given("offset", offset)
        found = predict(
            design, estimate.fit, offset=shift, response=response, standard_errors=standard_errors, corrected=corrected
        )
        return found if standard_errors else np.asarray(found.values)

    def effect(self, term: str, *points: Any, level: Any = None) -> Effect:
        """One term's share of the linear predictor, such as `effect("s(x)", [0.1, 0.2])`.

        A smooth or a linear term takes an array of points for each of its columns, and `level` if it has a factor `by`.
        A factor or a random effect takes neither, and gives each of its levels.
        """
        return self._estimate.effect(term, points, level)

    def summary(self) -> Summary:
        """The coefficients, and the smooths with their degrees of freedom. It prints as tables."""
        return summarize(self._estimate)

    def plot(self, terms: str | Iterable[str] | None = None, *, coverage: float = 0.95) -> "Figure":
        """Draws each term's effect on the linear predictor, with pointwise bands. It needs Matplotlib."""
        from ._plot import draw

        names = [term.name for term in self.terms] if terms is None else [terms] if isinstance(terms, str) else terms
        return draw(self._estimate, list(names), coverage)

    def __repr__(self) -> str:
        terms = " + ".join(["1", *(term.name for term in self.terms)])
        return f"<GAM {terms}, {self.family.distribution}, {'not ' * (self._fitted is None)}fitted>"
