"""The verdict in plain words. An edge is claimed only when every test agrees."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from relval.evaluation.performance import FEWEST_DAYS

LEVEL = 0.05


@dataclass(frozen=True)
class Verdict:
    """One or two sentences, and which way they point. ``"none"`` is no evidence either way."""

    text: str
    finding: Literal["edge", "none", "worse"] = "none"

    def adding(self, sentence: str) -> Verdict:
        """The same finding, with a caveat."""
        return Verdict(f"{self.text} {sentence}", self.finding)


def format_beside(value: float, threshold: float, decimals: int = 2) -> str:
    """Spell a figure with enough decimals to show on which side of `threshold` it lies.

    >>> format_beside(0.9496, 0.95), format_beside(0.5, 0.95)
    ('0.9496', '0.50')
    """
    while value != threshold and round(value, decimals) == threshold and decimals < 12:
        decimals += 1
    return f"{value:.{decimals}f}"


def on_strategy(
    name: str, measures: Mapping[str, float], *, against: str = "cash", trials: int = 1
) -> Verdict:
    """Judge a strategy by its ``sharpe``, ``sharpe_low``, ``sharpe_high`` and ``deflated_sharpe``.

    >>> measures = dict(sharpe=0.2, sharpe_low=-0.4, sharpe_high=0.8, deflated_sharpe=0.7)
    >>> on_strategy("zscore", measures).text
    'There is no evidence that zscore beats cash after costs (Sharpe 0.20, interval -0.40 to 0.80).'
    """
    ratio, low, high = (measures[key] for key in ("sharpe", "sharpe_low", "sharpe_high"))
    nothing = f"There is no evidence that {name} beats {against} after costs"
    if math.isnan(ratio):
        return Verdict(f"{nothing}: it took no risk, so its Sharpe ratio is undefined.")
    if math.isnan(low):
        return Verdict(f"{nothing}: fewer than {FEWEST_DAYS} days were scored.")
    figures = f"(Sharpe {ratio:.2f}, interval {format_beside(low, 0)} to {format_beside(high, 0)})"
    if high < 0:
        return Verdict(f"{nothing}; it does worse {figures}.", "worse")
    if low <= 0:
        return Verdict(f"{nothing} {figures}.")
    counted = f" once {trials:,} trials are counted" if trials > 1 else ""
    if (deflated := measures["deflated_sharpe"]) < 1 - LEVEL:
        return Verdict(
            f"{nothing}{counted} {figures}: the probability that it is more than luck (its "
            f"deflated Sharpe ratio) is {format_beside(100 * deflated, 100 - 100 * LEVEL, 0)}%, "
            f"and an edge needs {1 - LEVEL:.0%}."
        )
    return Verdict(
        f"{name} beats {against} after costs {figures}{counted and ', even' + counted}.", "edge"
    )


def on_forecast(
    name: str,
    baseline: str,
    *,
    loss: str,
    ratio: float,
    p_value: float,
    days: int,
    chance: str = "",
    verb: str = "forecasts",
) -> Verdict:
    """Judge a forecast by its loss over the baseline's, and Diebold and Mariano's p by day.

    `chance`, if given, says why a significant lead still can't be trusted.
    """
    nothing = f"There is no evidence that {name} {verb} better than {baseline}"
    if name == baseline:
        return Verdict(f"Only the baseline, {baseline}, was run, so there is nothing to compare.")
    if ratio == 1 or math.isnan(ratio):
        return Verdict(f"{nothing}: there is no difference between their errors.")
    change = (
        f"{loss.upper()} {format_beside(100 * abs(ratio - 1), 0, 1)}% "
        f"{'lower' if ratio < 1 else 'higher'}"
    )
    if days < FEWEST_DAYS or math.isnan(p_value):
        return Verdict(f"{nothing}: {change}, but too few days were scored to tell ({days}).")
    p = "p < 0.001" if p_value < 0.001 else f"p = {format_beside(p_value, LEVEL, 3)}"
    figures = f"({change}, {p} over {days:,} days)"
    if p_value >= LEVEL:
        return Verdict(f"{nothing} {figures}.")
    if ratio > 1:
        return Verdict(f"{nothing}; it does worse {figures}.", "worse")
    if chance:
        return Verdict(f"{nothing} {figures}: {chance}.")
    return Verdict(f"{name} {verb} better than {baseline} {figures}.", "edge")
