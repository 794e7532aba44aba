"""Reading the columns of a data frame or a dict. Every complaint names its column."""

import numbers
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._design import Binned, bin
from .._device import Device
from .._device_array import DeviceArray, upload

Floats = NDArray[np.float64]


def _is_missing(value: object) -> bool:
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def _refuse_rows(label: str, bad: NDArray[np.bool_], what: str = "missing") -> None:
    if bad.any():
        count, first = int(bad.sum()), int(bad.argmax())
        raise ValueError(f"{label} has {count} {what} value{'s' * (count > 1)}, the first at position {first}")


def _vector(label: str, column: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(column):
        _refuse_rows(label, np.ma.getmaskarray(column))
    # NumPy would turn the NaN in a list of strings into a string.
    values = np.array(column, object) if isinstance(column, list | tuple) else np.asarray(column)
    if values.ndim != 1:
        raise ValueError(f"{label} has the shape {values.shape}, but must be one column")
    return values


def as_numbers(label: str, column: Any) -> Floats:
    values = _vector(label, column)
    if values.dtype.kind == "O":
        _refuse_rows(label, np.fromiter(map(_is_missing, values), bool))
        if not all(isinstance(value, numbers.Number | np.bool_) and not isinstance(value, complex) for value in values):
            raise ValueError(f"{label} must hold numbers")
    elif values.dtype.kind not in "fiub":
        raise ValueError(f"{label} has the type {values.dtype}, but must hold numbers")
    values = values.astype(np.float64, copy=False)
    if not np.isfinite(values).all():
        _refuse_rows(label, np.isnan(values))
        _refuse_rows(label, np.isinf(values), "infinite")
    return values


def _as_levels(label: str, column: Any) -> tuple[list[Any], NDArray[Any]]:
    """The levels that occur, sorted or in a categorical's own order, and each row's."""
    if hasattr(column, "factorize"):  # pandas.
        codes, levels = column.factorize(sort=True)
        _refuse_rows(label, codes < 0)
        return levels.tolist(), codes
    values = _vector(label, column)
    if values.dtype.kind != "O":
        _refuse_rows(label, values != values)
        levels, codes = np.unique(values, return_inverse=True)
        return (list(levels) if values.dtype.kind in "mM" else levels.tolist()), codes
    distinct = set(values)
    if any(map(_is_missing, distinct)):
        _refuse_rows(label, np.fromiter(map(_is_missing, values), bool))
    try:
        levels = sorted(distinct)
    except TypeError:
        raise ValueError(f"{label} mixes levels of different types") from None
    position = {level: k for k, level in enumerate(levels)}
    return levels, np.fromiter(map(position.__getitem__, values), np.int32, len(values))


class Columns:
    """Reads each column once, so that the terms that use it share its indices."""

    def __init__(self, data: Any, device: Device, bins: int) -> None:
        self.data, self.device, self.bins = data, device, bins
        self._rows: tuple[str, int] | None = None
        self._binned: dict[Hashable, Binned] = {}
        self._factors: dict[Hashable, tuple[list[Any], DeviceArray]] = {}

    @property
    def rows(self) -> int:
        if self._rows is None:  # A model of the intercept alone reads no column.
            for name in self.data:
                return len(self.data[name])
            raise ValueError("the data has no columns")
        return self._rows[1]

    def _count(self, label: str, rows: int) -> None:
        self._rows = self._rows or (label, rows)
        if rows != self._rows[1]:
            raise ValueError(f"{label} has {rows} rows, but {self._rows[0]} has {self._rows[1]}")

    def _column(self, name: str) -> Any:
        if isinstance(self.data, np.ndarray) and name not in (self.data.dtype.names or ()):
            raise ValueError(f"the data has no column {name!r}; give a data frame or a dict of columns")
        if not isinstance(self.data, np.ndarray) and name not in getattr(self.data, "column_names", self.data):
            raise ValueError(f"the data has no column {name!r}")
        return self.data[name]

    def is_numeric(self, name: str) -> bool:
        column = self._column(name)
        if str(getattr(column, "dtype", "")) == "category":
            return False
        values = _vector(f"column {name!r}", column)
        if values.dtype.kind != "O":
            return values.dtype.kind in "fiu"
        first = next((value for value in values if not _is_missing(value)), 0)
        return isinstance(first, numbers.Number) and not isinstance(first, bool)

    def numbers(self, name: str) -> Floats:
        return self.given(f"column {name!r}", self._column(name))

    def given(self, label: str, column: Any) -> Floats:
        """A column's name, or its values."""
        if isinstance(column, str):
            return self.numbers(column)
        values = as_numbers(label, column)
        self._count(label, len(values))
        return values

    def binned(self, name: str) -> Binned:
        if name not in self._binned:
            self._binned[name] = bin(self.numbers(name), bins=self.bins, device=self.device)
        return self._binned[name]

    def factor(self, name: str, known: Sequence[Any] | None = None) -> tuple[list[Any], DeviceArray]:
        """The levels, which are `known` or else those that occur, and each row's place among them."""
        if name not in self._factors:
            label = f"column {name!r}"
            levels, codes = _as_levels(label, self._column(name))
            self._count(label, len(codes))
            if known is not None:
                position = {level: k for k, level in enumerate(known)}
                if unseen := [level for level in levels if level not in position]:
                    shown = ", ".join(map(repr, unseen[:5])) + f" and {len(unseen) - 5} more" * (len(unseen) > 5)
                    raise ValueError(f"{label} has levels that the fit did not see: {shown}")
                levels, codes = list(known), np.array([position[level] for level in levels], np.int32)[codes]
            self._factors[name] = levels, upload(codes.astype(np.int32, copy=False), device=self.device)
        return self._factors[name]
