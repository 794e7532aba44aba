"""What the one-call solvers share. On the host they are one C call, and on a device they go through a plan."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from . import _core
from ._core import View, borrow
from ._device import Device
from ._device_array import upload
from ._errors import NumericalError
from ._operands import ABSENT, MATRICES, Array, check_columns, copied, device_for, leading, room
from ._places import DTYPES, F32, F64, NUMPY, Shape, place_of
from ._plan import MemberStatus, member_status


class System:
    """A batch of m × n matrices A, and B or else A again. It is in float32 only if both are, and not `fp64`."""

    __slots__ = ("a", "b", "batch", "code", "columns", "device", "lead", "m", "n", "place", "resident")

    def __init__(
        self, device: str | Device, a: Array, b: Array = ABSENT, *, square: bool = False, fp64: bool = False
    ) -> None:
        place = place_of(a)
        other = place if b is ABSENT else place_of(b)
        self.device = device = device_for(device, place.gpu or other.gpu)
        matrix = right = borrow("a", a, device, MATRICES)
        shape = matrix.shape
        self.lead = lead = len(shape) - 2
        if lead < 0 or (square and shape[-1] != shape[-2]):
            raise ValueError(f"a has the shape {shape}, but must have {'(..., n, n)' if square else '(..., m, n)'}")
        self.batch, self.m, self.n = shape[:-2], shape[-2], shape[-1]
        if b is not ABSENT:
            right = borrow("b", b, device, lead)
            sizes = right.shape
            self.columns: Shape = sizes[lead + 1 :]
            check_columns("b", sizes, shape[:-1])
        self.code = code = F32 if matrix.type == F32 and right.type == F32 and not fp64 else F64
        self.place = place if place is other else leading(matrix, right)
        self.resident = self.place.holds(code)
        if place is other and self.resident == place.resident and matrix.usable_as == right.usable_as == code:
            self.a, self.b = matrix, right
        else:
            self.a = self._prepare("a", matrix)
            self.b = self.a if b is ABSENT else self._prepare("b", right)

    def _prepare(self, name: str, view: View) -> View:
        if view.usable_as != self.code:
            view = copied(name, view, self.code, self.device, self.lead)
        if view.resident != self.resident:
            moved = upload(view.array, device=self.device) if self.resident else self._on_host(view)
            view = borrow(name, moved, self.device, self.lead)
        return view

    def _on_host(self, view: View) -> Array:
        array = np.empty(view.shape, DTYPES[self.code])
        _core.download(self.device._handle, view, _core.host_view(array, NUMPY, self.lead))
        return array

    def output(self, shape: Shape, code: int = 0) -> View:
        """Room for a result of this shape from each member."""
        return self.place.fresh(self.batch + shape, code or self.code, self.device, self.lead)

    def scratch(self, name: str, view: View) -> View:
        """A copy that a plan may overwrite."""
        return copied(name, view, self.code, self.device, self.lead)

    def status_room(self, partial: bool) -> View:
        return room((*self.batch, 2)) if partial else ABSENT

    def conclude(self, plan: _core.Plan, last: Callable[[], None], status: View, *outputs: View) -> None:
        """Makes a plan's last call, and waits. If there is room for the status, bad members give NaN, not an error."""
        try:
            last()
            plan.check()
        except NumericalError:
            if status is ABSENT:
                raise
        if status is not ABSENT:
            _core.plan_member_status(plan, status, status.array.size // 2)
            for member in np.flatnonzero(status.array[..., 0]).tolist():
                for output in outputs:
                    self._spoil(output, member)

    def _spoil(self, output: View, member: int) -> None:
        if output is ABSENT:
            return
        if output.resident:
            nan = np.broadcast_to(np.array(np.nan, DTYPES[output.type]), output.shape[self.lead :])
            _core.upload(self.device._handle, _core.host_view(nan, NUMPY, 0), output.member(member))
            self.device.synchronize()
        else:
            output.array[np.unravel_index(member, self.batch) if self.batch else ()] = np.nan

    @contextmanager
    def naming(self, member: int) -> Iterator[None]:
        """For solvers that take a batch one member at a time."""
        try:
            yield
        except NumericalError as error:
            if self.batch:
                error.member = member
                error.args = (f"{error}, in batch member {member + 1} (counting from 1)",)
            raise


def status_of(status: View) -> MemberStatus | None:
    return None if status is ABSENT else member_status(status.array)
