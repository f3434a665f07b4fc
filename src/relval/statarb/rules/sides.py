"""What a rule is, and the paper's three, which only choose a side for each stock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from relval.data import Prices
from relval.statarb.models.account import Constraints, WeightFunction
from relval.statarb.twins.twin import Twin, TwinEstimate
from relval.store import storable


class RuleOutput(NamedTuple):
    """A rule's (days, assets) signals, blank where it has none, and its weights.

    Those are (days, assets) too, or a function where they depend on what is held. `record` is
    for the report, and is complete once that function has been through the block.
    """

    signals: np.ndarray
    weights: np.ndarray | WeightFunction
    record: Mapping[str, Any] | None = None


class RuleInputs(NamedTuple):
    """What a rule is given for a block of days."""

    now: Prices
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


def tradable(block: RuleInputs) -> np.ndarray:
    """Mark the (days, assets) that may be opened: the targets, while they are members."""
    targets = np.isin(np.arange(len(block.now.assets)), block.twin.targets)
    return targets & (
        np.ones(block.now.closes.shape, bool) if block.now.members is None else block.now.members
    )


@storable("statarb.paper_rule")
@dataclass(frozen=True)
class PaperRule:
    """``level``, ``trend`` or ``catchup``. As in the paper, nothing is hedged."""

    name: str

    def step(self, state: None, block: RuleInputs) -> tuple[RuleOutput, None]:
        """Take each target's side, in equal weights."""
        signals = np.where(tradable(block), PAPER_SIGNALS[self.name](block.estimate), np.nan)
        weights = equal_weights(sides_of(signals), block.constraints)
        return RuleOutput(signals, weights), None
