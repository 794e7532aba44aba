"""Products with a dense model matrix X of n × p, in float64."""

from typing import NamedTuple

from . import _core
from ._core import View
from ._device import Device, get_device
from ._errors import whole
from ._operands import ABSENT, Array, leading, optional, read, read_columns, read_matrix, result, write
from ._places import Place
from ._plan import QueuingPlan


class Gram(NamedTuple):
    xtwx: Array
    xtwz: Array | None
    """None without a response."""


def gram_outputs(
    place: Place, device: Device, p: int, response: View, xtwx: Array | None, xtwz: Array | None, accumulate: bool
) -> tuple[View, View]:
    if response is ABSENT and xtwz is not None:
        raise ValueError("xtwz needs a response")
    if accumulate and (xtwx is None or (response is not ABSENT and xtwz is None)):
        raise ValueError("accumulate needs the arrays to add to, as xtwx and xtwz")
    matrix = write("xtwx", xtwx, place, device, (p, p))
    return matrix, ABSENT if response is ABSENT else write("xtwz", xtwz, place, device, (p,))


class ModelMatrixPlan(QueuingPlan):
    """Holds the workspace for any X of p columns and at most `max_rows` rows. It keeps no copy of X."""

    def __init__(self, max_rows: int, p: int, *, device: str | Device = "cuda") -> None:
        self.device, self.max_rows, self.p = get_device(device), whole("max_rows", max_rows), whole("p", p)
        self._plan = _core.model_matrix_plan_create(self.device._handle, self.max_rows, self.p)

    def gram(
        self,
        x: Array,
        weights: Array | None = None,
        response: Array | None = None,
        *,
        xtwx: Array | None = None,
        xtwz: Array | None = None,
        accumulate: bool = False,
    ) -> Gram:
        """XᵀWX and, with a response, XᵀWz. With `accumulate` they are added to `xtwx` and `xtwz`."""
        matrix = read_matrix("x", x, self.device)
        w = optional("weights", weights, self.device, matrix.shape[:1])
        z = optional("response", response, self.device, matrix.shape[:1])
        square, vector = gram_outputs(leading(matrix, w, z), self.device, self.p, z, xtwx, xtwz, accumulate)
        _core.model_matrix_plan_gram(self._plan, matrix, w, z, square, vector, bool(accumulate))
        return Gram(result(square, xtwx), None if z is ABSENT else result(vector, xtwz))

    def multiply(self, x: Array, b: Array, *, out: Array | None = None) -> Array:
        """XB, for `b` of (p,) or (p, r)."""
        matrix, right = read_matrix("x", x, self.device), read_columns("b", b, self.device, (self.p,))
        product = write("out", out, leading(matrix, right), self.device, matrix.shape[:1] + right.shape[1:])
        _core.model_matrix_plan_multiply(self._plan, matrix, right, product)
        return result(product, out)

    def multiply_transposed(
        self, x: Array, r: Array, weights: Array | None = None, *, out: Array | None = None
    ) -> Array:
        """XᵀWR, for `r` of (n,) or (n, r)."""
        matrix = read_matrix("x", x, self.device)
        right = read_columns("r", r, self.device, matrix.shape[:1])
        w = optional("weights", weights, self.device, matrix.shape[:1])
        product = write("out", out, leading(matrix, right, w), self.device, (self.p, *right.shape[1:]))
        _core.model_matrix_plan_multiply_transposed(self._plan, matrix, right, product, w)
        return result(product, out)

    def leverages(self, x: Array, inverse: Array, *, out: Array | None = None) -> Array:
        """diag(X M Xᵀ), from the lower triangle of a symmetric M."""
        matrix, middle = read_matrix("x", x, self.device), read("inverse", inverse, self.device, (self.p, self.p))
        diagonal = write("out", out, leading(matrix, middle), self.device, matrix.shape[:1])
        _core.model_matrix_plan_leverages(self._plan, matrix, middle, diagonal)
        return result(diagonal, out)
