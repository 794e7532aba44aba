"""What all plans share."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._device import Device
from ._errors import CODES, choice, whole
from ._operands import precision, room
from ._places import DTYPES, NUMPY, Place, Shape

Accuracy = Literal["full", "fast"]
_FULL = _core.BatchOptions(0)
_CODES = np.array(CODES)


def batch_options(accuracy: Accuracy) -> _core.BatchOptions:
    return _FULL if accuracy == "full" else _core.BatchOptions(choice("accuracy", accuracy, ("full", "fast")))


class MemberStatus(NamedTuple):
    """Each has the shape of the batch."""

    code: NDArray[np.str_]
    """"ok", or the code of a NumericalError."""
    pivot: NDArray[np.int64]
    """The first failing pivot or column, or -1."""


def member_status(pairs: NDArray[np.int64]) -> MemberStatus:
    return MemberStatus(np.asarray(_CODES[pairs[..., 0]]), pairs[..., 1])


class Plan:
    """Holds workspace on a device."""

    device: Device
    _plan: _core.Plan
    _place: Place = NUMPY
    """Results that follow from no argument are of the kind of the matrix that was last factored."""


class QueuingPlan(Plan):
    """A call whose outputs are all on the device only queues its work, and leaves numerical failures to `check`.

    A call with an output on the host waits, and ends with that check.
    """

    def check(self) -> None:
        """Waits, and raises the first failure since the previous check."""
        self._plan.check()


class BatchPlan(QueuingPlan):
    def __init__(self, device: Device, batch: int | Sequence[int], dtype: Any) -> None:
        self.device = device
        self.batch: Shape = tuple(whole("batch", size) for size in (batch if isinstance(batch, Sequence) else [batch]))
        self._code = precision(dtype)
        self.dtype = DTYPES[self._code]
        self._lead = len(self.batch)
        self._members = whole("batch", math.prod(self.batch))

    def member_status(self) -> MemberStatus:
        """Waits, and gives each member's status: that of the latest factorization, or else of a call that used it."""
        pairs = room((*self.batch, 2))
        _core.plan_member_status(self._plan, pairs, self._members)
        return member_status(pairs.array)
