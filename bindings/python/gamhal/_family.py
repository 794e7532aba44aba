"""The distribution of a response and its link, and the working quantities that follow from a linear predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

from . import _core
from ._device import Device, get_device
from ._errors import choice, positive
from ._operands import ABSENT, Array, leading, optional, read, read_matrix, result, room, write
from ._plan import QueuingPlan

DISTRIBUTIONS = (
    "gaussian",
    "binomial",
    "poisson",
    "gamma",
    "inverse_gaussian",
    "negative_binomial",
    "quasi_binomial",
    "quasi_poisson",
    "tweedie",
)
LINKS = ("identity", "log", "logit", "probit", "cloglog", "inverse", "square_root", "inverse_square")

# In the C ABI's order.
_OUTPUTS = (
    "weights",
    "response",
    "deviance",
    "mean",
    "weight_slopes",
    "scores",
    "mean_slopes",
    "start",
    "pearson",
    "skew",
    "saturated",
    "observations",
)
_SUMS = frozenset(("deviance", "pearson", "skew", "saturated", "observations"))


@dataclass(frozen=True)
class FamilySpec:
    """Wherever one is taken, a distribution's name stands for it with its default link."""

    distribution: str = "gaussian"
    link: str | None = None
    _: KW_ONLY
    theta: float | None = None
    """Of the negative binomial. `fit` estimates it if it is absent."""
    power: float | None = None
    """Of the Tweedie distribution: above 1 and below 2."""

    def __post_init__(self) -> None:
        self._packed()

    def _packed(self) -> _core.FamilySpec:
        return _core.FamilySpec(
            choice("distribution", self.distribution, DISTRIBUTIONS),
            0 if self.link is None else 1 + choice("link", self.link, LINKS),
            positive("theta", self.theta),
            positive("power", self.power),
        )


def family_spec(family: str | FamilySpec) -> FamilySpec:
    return family if isinstance(family, FamilySpec) else FamilySpec(family)


class FamilyPlan(QueuingPlan):
    def __init__(self, family: str | FamilySpec, *, device: str | Device = "cuda") -> None:
        self.device = get_device(device)
        spec, link = family_spec(family), room(())
        self._plan = _core.family_plan_create(self.device._handle, spec._packed())
        _core.family_plan_link(self._plan, link)
        self.family = replace(spec, link=LINKS[int(link.array) - 1])
        """With the link that is in use."""

    def evaluate(
        self,
        y: Array,
        eta: Array,
        outputs: Sequence[str] | Mapping[str, Array] = ("weights", "response", "deviance"),
        *,
        prior_weights: Array | None = None,
        offset: Array | None = None,
        information: Literal["expected", "observed"] = "expected",
        scale: float = 1,
    ) -> dict[str, Array]:
        """Gives the named outputs. A mapping also gives the arrays that they go into.

        These have a value for each row: "weights", "response", "mean", "weight_slopes", "scores", "mean_slopes" and
        "start". These are sums: "deviance", "pearson", "skew", "saturated" and "observations".
        """
        given = outputs if isinstance(outputs, Mapping) else dict.fromkeys(outputs)
        response = read_matrix("y", y, self.device)
        rows = response.shape[:1]
        inputs = [
            response,
            read("eta", eta, self.device, rows),
            optional("prior_weights", prior_weights, self.device, rows),
            optional("offset", offset, self.device, rows),
        ]
        place = leading(*inputs)
        views, found = [ABSENT] * len(_OUTPUTS), {}
        for name, out in given.items():
            position = choice("an output", name, _OUTPUTS)
            found[name] = views[position] = write(name, out, place, self.device, () if name in _SUMS else rows)
        observed = choice("information", information, ("expected", "observed")) == 1
        _core.family_plan_evaluate(self._plan, inputs + views, observed, positive("scale", scale))
        return {name: result(view, given[name]) for name, view in found.items()}
