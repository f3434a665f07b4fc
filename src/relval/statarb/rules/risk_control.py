"""Steering the aversion to variance, so that the portfolio has the volatility asked for."""

import math
from typing import NamedTuple, Self

import numpy as np

from relval.store import storable

LEAST_SHARPE = 0.5
"""The annual net Sharpe ratio that more risk must be expected to earn, at the margin."""
ON_TARGET, COSTS_FORBID, CAPS_FORBID = range(3)
"""Why a bar's portfolio has no more risk."""

_SPEED = 1 / 30  # of the gap to the target, in logs, that one bar's change in aversion closes
_KEEP = 0.5 ** (1 / 250)  # of the evidence on how far the model of risk is off
_PRIOR_BARS = 20  # the weight of the belief that the mean return is zero
_TRUST = 0.1  # the weight of the belief that it isn't, against 1 for a long record
_MOST_SURPRISE = 25.0  # as a variance, so five SDs
_SHORTFALL = 0.9


@storable("statarb.risk_control")
class RiskControl(NamedTuple):
    """What the bars so far say of the aversion.

    Attributes
    ----------
    factor : on the aversion that each fit starts from.
    forecast : the variance that the model of risk gave the weights held at the last close.
    realised, expected : fading sums of squared surprises and of their forecasts, over the target's.
    mean, bars : the fading mean of the returns, and how many there have been.
    """

    factor: float = 1.0
    forecast: float = 0.0
    realised: float = 0.0
    expected: float = 0.0
    mean: float = 0.0
    bars: int = 0

    def after_return(self, gain: float) -> Self:
        """Take in what the weights held earned, over the target's SD."""
        square = min((gain - self.mean) ** 2, _MOST_SURPRISE * self.forecast)
        return self._replace(
            realised=_KEEP * self.realised + (1 - _KEEP) * square,
            expected=_KEEP * self.expected + (1 - _KEEP) * self.forecast,
            mean=self.mean + max(1 - _KEEP, 1 / (self.bars + _PRIOR_BARS)) * (gain - self.mean),
            bars=self.bars + 1,
        )

    def after_plan(
        self, variance: float, held: float, least: float, *, capped: bool
    ) -> tuple[Self, int]:
        """Take in the variances of the new weights and of those `held`, over the target's.

        Also say why the first is no higher. The factor stays above `least`, and doesn't fall while
        the account is `capped`: that would only swap risk that pays for risk that doesn't.
        """
        ratio = math.sqrt(variance * (self.realised + _TRUST) / (self.expected + _TRUST))
        gap = min(max(math.log(max(ratio, 1e-9)), 0.0 if capped else -1.0), 1.0)
        factor = max(self.factor * math.exp(_SPEED * gap), least)
        reason = ON_TARGET
        if ratio < _SHORTFALL and (capped or factor == least):
            reason = CAPS_FORBID if capped else COSTS_FORBID
        return self._replace(factor=factor, forecast=held), reason


def shortfall_notes(asked: float, reached: float, reasons: np.ndarray) -> list[str]:
    """Say why a run's annual risk fell short of what was `asked`, given each bar's reason."""
    if reached >= _SHORTFALL * asked:
        return []
    causes = {
        COSTS_FORBID: "more would not have paid for its costs, or --max-weight forbade it",
        CAPS_FORBID: "--leverage forbade more",
    }
    found = [
        f"on {share:.0%} of the bars {words}"
        for reason, words in causes.items()
        if (share := np.mean(reasons == reason)) >= 0.005
    ]
    why = (
        "; ".join(found)
        or "the forecasts were too weak for their costs, and size adapts over months"
    )
    return [f"--risk asks for {asked:.1%} a year, and the headline took {reached:.1%}: {why}."]
