"""The penalties Sₖ of a model: the Hessian H = XᵀWX + Σ λₖSₖ, and the traces that REML needs."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from . import _core
from ._device import Device, get_device
from ._errors import whole
from ._operands import ABSENT, Array, leading, read, read_host, result, write
from ._plan import QueuingPlan


@dataclass(frozen=True, eq=False)
class Penalty:
    """λ βᵀSβ, for an S that is zero outside one block on its diagonal. The blocks of penalties may overlap.

    `fit` estimates λ unless it is fixed. At most one of `lambda_`, `start` and `shares` may be given.
    """

    first: int
    """The block's first row and column."""
    matrix: Array
    """The block, or its diagonal as a vector, on the host."""
    _: KW_ONLY
    name: str = ""
    rank: int | None = None
    """By default, the number of eigenvalues above 3e-13 of the largest."""
    lambda_: float | None = None
    """Fixes λ, at zero or above."""
    start: float | None = None
    """Where the search for λ begins."""
    shares: int | None = None
    """An earlier penalty, whose λ this one has too."""


class PenaltyPlan(QueuingPlan):
    """Holds the penalties of p coefficients. Each is a pair: its first column, and its block or diagonal."""

    def __init__(self, p: int, blocks: Sequence[tuple[int, Array]], *, device: str | Device = "cuda") -> None:
        self.device, self.p = get_device(device), whole("p", p)
        fields = []
        for k, (first, matrix) in enumerate(blocks):
            view = read_host(f"blocks[{k}]", matrix, self.device)
            diagonal = view is not ABSENT and len(view.shape) == 1
            fields.append((whole("first", first), ABSENT if diagonal else view, view if diagonal else ABSENT))
        self._square, self._count = (self.p, self.p), (len(fields),)
        self._plan = _core.penalty_plan_create(self.device._handle, self.p, fields)

    def hessian(self, xtwx: Array, lambdas: Array, *, out: Array | None = None) -> Array:
        """Both triangles of H. `out` may be `xtwx`."""
        gram, weights = (
            read("xtwx", xtwx, self.device, self._square),
            read("lambdas", lambdas, self.device, self._count),
        )
        hessian = write("out", out, leading(gram, weights), self.device, self._square)
        _core.penalty_plan_hessian(self._plan, gram, weights, hessian)
        return result(hessian, out)

    def traces(self, inverse: Array, *, out: Array | None = None) -> Array:
        """tr(H⁻¹Sₖ) for each k."""
        matrix = read("inverse", inverse, self.device, self._square)
        traces = write("out", out, matrix.place, self.device, self._count)
        _core.penalty_plan_traces(self._plan, matrix, traces)
        return result(traces, out)

    def edf(self, inverse: Array, xtwx: Array, *, out: Array | None = None) -> Array:
        """The effective degrees of freedom of each coefficient, diag(H⁻¹XᵀWX)."""
        matrix, gram = (
            read("inverse", inverse, self.device, self._square),
            read("xtwx", xtwx, self.device, self._square),
        )
        edf = write("out", out, leading(matrix, gram), self.device, (self.p,))
        _core.penalty_plan_edf(self._plan, matrix, gram, edf)
        return result(edf, out)
