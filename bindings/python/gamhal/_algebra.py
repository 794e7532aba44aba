"""What a loop needs between its solves, for float64 arrays that have no arithmetic of their own."""

from . import _core
from ._core import View
from ._device import Device, get_device
from ._operands import ABSENT, Array, leading, optional, overwrite, read_columns, read_matrix, result, write
from ._plan import QueuingPlan


class AlgebraPlan(QueuingPlan):
    """A vector counts as one column."""

    def __init__(self, *, device: str | Device = "cuda") -> None:
        self.device = get_device(device)
        self._plan = _core.algebra_plan_create(self.device._handle)

    def multiply(
        self, a: Array, b: Array, *, alpha: float = 1, out: Array | None = None, accumulate: bool = False
    ) -> Array:
        """α A B. With `accumulate` it is added to `out`."""
        if accumulate and out is None:
            raise ValueError("accumulate needs the array to add to, as out")
        left = read_matrix("a", a, self.device)
        right = read_columns("b", b, self.device, left.shape[1:] or (1,))
        product = write("out", out, leading(left, right), self.device, left.shape[:1] + right.shape[1:])
        _core.algebra_plan_multiply(self._plan, float(alpha), left, right, product, bool(accumulate))
        return result(product, out)

    def combine(
        self,
        a: Array | None = None,
        b: Array | None = None,
        c: Array | None = None,
        *,
        alpha: float = 1,
        beta: float = 1,
        root: bool = False,
        out: Array,
    ) -> Array:
        """Writes α A ∘ B + β C, or its square root, into `out`, which may be `a` or `c`.

        Each has the shape of `out`, or one row or column, which is repeated. An absent A or B is ones, and C zeros.
        """
        first, second, third = self._optional("a", a), self._optional("b", b), self._optional("c", c)
        target = overwrite("out", out, self.device, read_matrix("out", out, self.device).shape)
        _core.algebra_plan_combine(self._plan, float(alpha), first, second, float(beta), third, target, bool(root))
        return out

    def dots(self, a: Array, b: Array | None = None, *, out: Array | None = None) -> Array:
        """Σᵢ aᵢⱼ bᵢⱼ for each column j. An absent B is ones."""
        left = read_matrix("a", a, self.device)
        right = optional("b", b, self.device, left.shape)
        sums = write("out", out, leading(left, right), self.device, left.shape[1:])
        _core.algebra_plan_dots(self._plan, left, right, sums)
        return result(sums, out)

    def _optional(self, name: str, array: Array | None) -> View:
        return ABSENT if array is None else read_matrix(name, array, self.device)
