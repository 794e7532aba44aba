"""A model matrix that is stored as small tables and indices into them, and is never formed."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import View
from ._device import Device, get_device
from ._device_array import DeviceArray, download
from ._errors import whole
from ._model_matrix import Gram, gram_outputs
from ._operands import (
    ABSENT,
    Array,
    device_for,
    leading,
    optional,
    read,
    read_columns,
    read_host,
    read_matrix,
    result,
    write,
)
from ._places import F64, I32, place_of
from ._plan import QueuingPlan


class Binned(NamedTuple):
    values: NDArray[np.float64]
    """The distinct rows in rising order, on the host, where tables are made."""
    indices: DeviceArray
    """Each row's place among them. It stays on the device, for a Marginal."""
    rounded: bool


def bin(columns: Array, *, bins: int | None = None, device: str | Device = "cuda") -> Binned:
    """Finds the distinct rows of `columns`, of (n,) or (n, d).

    If there are more than binsᵈ, each column is first rounded to `bins` evenly spaced values: by default 1000 for one
    column, 100 for each of two, and 25 for each of more.
    """
    device = device_for(device, place_of(columns).gpu)
    view = read_matrix("columns", columns, device)
    values, indices, rounded = _core.bin(device._handle, view, 0 if bins is None else whole("bins", bins, 2))
    distinct = download(DeviceArray(device, values, (values.size,), F64))
    return Binned(
        distinct.reshape(*view.shape[1:], values.rows).T, DeviceArray(device, indices, view.shape[:1], I32), rounded
    )


@dataclass(frozen=True, eq=False)
class Marginal:
    """The matrix whose row i is row `indices[i]` of a table. Without a table it is a factor of `levels` levels."""

    indices: Array
    """Integers, of (n,), or of (n, s) for a term that adds s rows."""
    table: Array | None = None
    """On the host."""
    _: KW_ONLY
    levels: int = 0
    sum_to_zero: bool = False
    """Constrains the coefficients to sum to zero along this marginal, whose last column is left out."""


@dataclass(frozen=True, eq=False)
class Term:
    """Adjacent columns of X, whose row i is multiplier[i] · dense[i] ⊗ marginals[0][i] ⊗ marginals[1][i] ⊗ ….

    Each part may be absent, and `Term()` is the intercept.
    """

    name: str = ""
    marginals: Sequence[Marginal] = ()
    _: KW_ONLY
    dense: Array | None = None
    multiplier: Array | None = None
    reflector: Array | None = None
    """v, on the host. The columns are multiplied by I − v vᵀ, and the first is left out."""
    constraint: Array | None = None
    """Z, on the host. The columns are multiplied by it."""


class TermColumns(NamedTuple):
    """A term's place in X, after constraints and dropped columns."""

    name: str
    columns: slice

    @property
    def first(self) -> int:
        return int(self.columns.start)


Only = int | range | None
_ALL_TERMS = _core.Only(0, 0, False)


def term_range(only: Only) -> _core.Only:
    if only is None:
        return _ALL_TERMS
    if not isinstance(only, range):
        return _core.Only(whole("only", only), 1, True)
    if only.step != 1:
        raise ValueError(f"only is {only}, but its terms must be adjacent")
    return _core.Only(only.start, len(only), True)


class Design(QueuingPlan):
    """Owns a copy of its terms on the device. `dropped` lists columns to leave out, after the constraints.

    W has `weights` on its diagonal, or else ones. An `off_diagonal` of n − 1 values needs `tridiagonal`. With `only`, a
    term's number or a range of them, the other terms count as zero.
    """

    def __init__(
        self,
        rows: int,
        terms: Sequence[Term],
        *,
        index_base: int = 0,
        dropped: Sequence[int] = (),
        tridiagonal: bool = False,
        device: str | Device = "cuda",
    ) -> None:
        self.device, self.rows = get_device(device), whole("rows", rows)
        terms = list(terms)
        # An array that is given twice is converted once, so that the library sees one view, and keeps one copy.
        seen: dict[tuple[int, int], View] = {}

        def per_row(name: str, array: Array | None, code: int = F64) -> View:
            if array is not None and (id(array), code) not in seen:
                seen[id(array), code] = read_matrix(name, array, self.device, code)
            return seen.get((id(array), code), ABSENT)

        def fields(term: Term, of: str) -> "_core.TermFields":
            marginals = [
                (
                    per_row(f"indices {of}", marginal.indices, I32),
                    read_host(f"table {of}", marginal.table, self.device),
                    whole(f"levels {of}", marginal.levels),
                    bool(marginal.sum_to_zero),
                )
                for marginal in term.marginals
            ]
            return (
                term.name,
                per_row(f"dense {of}", term.dense),
                marginals,
                per_row(f"multiplier {of}", term.multiplier),
                read_host(f"reflector {of}", term.reflector, self.device),
                read_host(f"constraint {of}", term.constraint, self.device),
            )

        self._plan = _core.design_create(
            self.device._handle,
            self.rows,
            [fields(term, f"of {term.name or f'terms[{k}]'}") for k, term in enumerate(terms)],
            whole("index_base", index_base),
            [whole("dropped", column) for column in dropped],
            bool(tridiagonal),
        )
        places = (_core.design_term(self._plan, k) for k in range(len(terms)))
        self.terms = tuple(
            TermColumns(term.name, slice(first, first + count))
            for term, (first, count) in zip(terms, places, strict=True)
        )
        self.cols: int = self.terms[-1].columns.stop if terms else 0

    def gram(
        self,
        weights: Array | None = None,
        response: Array | None = None,
        *,
        off_diagonal: Array | None = None,
        xtwx: Array | None = None,
        xtwz: Array | None = None,
        accumulate: bool = False,
    ) -> Gram:
        """XᵀWX and, with a response, XᵀWz. With `accumulate` they are added to `xtwx` and `xtwz`."""
        w, off = self._weights(weights, off_diagonal)
        z = optional("response", response, self.device, (self.rows,))
        square, vector = gram_outputs(leading(w, z, off), self.device, self.cols, z, xtwx, xtwz, accumulate)
        _core.design_gram(self._plan, w, z, square, vector, bool(accumulate), off)
        return Gram(result(square, xtwx), None if z is ABSENT else result(vector, xtwz))

    def multiply(self, b: Array, *, only: Only = None, out: Array | None = None) -> Array:
        """XB, for `b` of (p,) or (p, r)."""
        right = read_columns("b", b, self.device, (self.cols,))
        product = write("out", out, right.place, self.device, (self.rows, *right.shape[1:]))
        _core.design_multiply(self._plan, right, product, term_range(only))
        return result(product, out)

    def multiply_transposed(
        self, r: Array, weights: Array | None = None, *, off_diagonal: Array | None = None, out: Array | None = None
    ) -> Array:
        """XᵀWR, for `r` of (n,) or (n, r)."""
        right = read_columns("r", r, self.device, (self.rows,))
        w, off = self._weights(weights, off_diagonal)
        product = write("out", out, leading(right, w, off), self.device, (self.cols, *right.shape[1:]))
        _core.design_multiply_transposed(self._plan, right, product, w, off)
        return result(product, out)

    def leverages(self, inverse: Array, *, only: Only = None, out: Array | None = None) -> Array:
        """diag(X M Xᵀ), from the lower triangle of a symmetric M."""
        middle = read("inverse", inverse, self.device, (self.cols, self.cols))
        diagonal = write("out", out, middle.place, self.device, (self.rows,))
        _core.design_leverages(self._plan, middle, diagonal, term_range(only))
        return result(diagonal, out)

    def _weights(self, weights: Array | None, off_diagonal: Array | None) -> tuple[View, View]:
        return (
            optional("weights", weights, self.device, (self.rows,)),
            optional("off_diagonal", off_diagonal, self.device, (max(self.rows - 1, 0),)),
        )
