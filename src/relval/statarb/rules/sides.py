"""What a rule is, and the paper's three, which only choose a side for each stock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from relval.statarb.models.account import Constraints, WeightFunction
from relval.statarb.twins.twin import Twin, TwinEstimate
from relval.store import storable


class RuleOutput(NamedTuple):
    """A rule's (days, assets) signals, blank where it has none, and its choice for each day."""

    signals: np.ndarray
    choose: WeightFunction


class RuleInputs(NamedTuple):
    """What a rule is given for a block of days."""

    times: np.ndarray
    estimate: TwinEstimate
    twin: Twin
    constraints: Constraints


class Rule(Protocol):
    """A fitted rule. Row ``t`` of its plan uses nothing after day ``t``."""

    def step(self, state: Any, block: RuleInputs) -> tuple[RuleOutput, Any]:
        """The plan for a block, and the next state."""


PAPER_SIGNALS: Mapping[str, Callable[[TwinEstimate], np.ndarray]] = {
    "level": lambda of: of.twin_prices / of.closes - 1,
    "trend": lambda of: np.where(np.isnan(of.closes), np.nan, of.twin_returns),
    "catchup": lambda of: -of.residuals,
}
"""Each is positive where the paper buys. Elsewhere it sells."""


def sides_of(signals: np.ndarray) -> np.ndarray:
    """Buy where a signal is positive, sell where it isn't, and stay out where it is blank.

    >>> sides_of(np.array([0.2, 0.0, np.nan]))
    array([ 1., -1.,  0.])
    """
    return np.select([signals > 0, signals <= 0], [1.0, -1.0], 0.0)


def equal_weights(sides: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Spread equity evenly over each day's (days, assets) sides; if long-only, over the buys."""
    sides = np.maximum(sides, 0) if constraints.long_only else sides
    return sides / np.maximum(np.abs(sides).sum(axis=1, keepdims=True), 1)


def only_targets(values: np.ndarray, twin: Twin) -> np.ndarray:
    """Blank the columns that aren't traded."""
    kept = np.full(values.shape, np.nan)
    kept[:, twin.targets] = values[:, twin.targets]
    return kept


@storable("statarb.paper_rule")
@dataclass(frozen=True)
class PaperRule:
    """``level``, ``trend`` or ``catchup``. As in the paper, nothing is hedged."""

    name: str

    def step(self, state: None, block: RuleInputs) -> tuple[RuleOutput, None]:
        """Take each target's side, in equal weights."""
        signals = only_targets(PAPER_SIGNALS[self.name](block.estimate), block.twin)
        weights = equal_weights(sides_of(signals), block.constraints)
        return RuleOutput(signals, lambda today: weights[today.day]), None
