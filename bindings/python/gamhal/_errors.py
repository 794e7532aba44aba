"""The package's exceptions, and the checks of options that the C ABI cannot make."""

from collections.abc import Sequence

import numpy as np

CODES = (
    "ok",
    "invalid_argument",
    "not_finite",
    "not_positive_definite",
    "rank_deficient",
    "not_converged",
    "out_of_memory",
    "device_unavailable",
    "device_lost",
    "backend_failure",
)


class NumericalError(np.linalg.LinAlgError):
    """The numbers allow no answer. Indices count from 0, and are None where they do not apply."""

    code: str
    """"not_finite", "not_positive_definite", "rank_deficient" or "not_converged"."""
    pivot: int | None
    """The first failing pivot or column."""
    member: int | None
    """The first failing member, in the flattened batch."""
    call: int | None
    """Which of a plan's calls since its last check failed."""


class DeviceError(RuntimeError):
    """The GPU cannot be used, or has failed."""

    code: str
    """"device_unavailable", "device_lost" or "backend_failure"."""


def from_status(status: int, message: bytes, pivot: int, member: int, call: int) -> Exception:
    code = CODES[status] if status < len(CODES) else "backend_failure"
    text = message.decode(errors="replace").removeprefix("gamhal_")
    if code == "invalid_argument":
        return ValueError(text)
    if code == "out_of_memory":
        return MemoryError(text)
    if code in ("device_unavailable", "device_lost", "backend_failure"):
        failure = DeviceError(text)
        failure.code = code
        return failure
    error = NumericalError(text)
    error.code = code
    error.pivot, error.member, error.call = (index if index >= 0 else None for index in (pivot, member, call))
    return error


def choice(name: str, value: str, choices: Sequence[str]) -> int:
    """The number by which the C ABI knows a value."""
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices.index(value)


def positive(name: str, value: float | None) -> float:
    """The C ABI takes 0 for an option that is absent, so it cannot refuse a 0 itself."""
    if value is None:
        return 0.0
    if not value > 0:
        raise ValueError(f"{name} is {value}, but must be positive")
    return float(value)


def whole(name: str, value: object, least: int = 0) -> int:
    if not isinstance(value, int | np.integer) or not least <= int(value) < 2**63:
        raise ValueError(f"{name} is {value!r}, but must be an integer of at least {least}")
    return int(value)
