"""From a day's forecasts to its trades, by a policy that looks past the day.

Under quadratic costs the best policy trades a share ``a`` of the way to an aim each day, and the
aim averages later forecasts with weights ``a (1 - a)^k`` (Garleanu and Pedersen, 2013). That is the
one-day problem with the averaged forecast, and with ``a`` times the costs. Here each stock has its
own ``a``, from its own costs: so a stock that is dear to trade, or a large account, follows the
slow signals and lets the fast ones pass.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relval.kernels import kernel
from relval.statarb.models.account import DailyState
from relval.statarb.rules.portfolio import PortfolioProblem, best_weights
from relval.store import storable

_FLOOR = 0.3  # of the median stock's own variance, added to each: no stock is as safe as it looks
_INVESTED = 0.995  # of a long-only account; the rest pays the costs


@storable("statarb.policy")
class Policy(NamedTuple):
    """How forecasts become trades.

    Attributes
    ----------
    horizons : the half-lives, ascending, of the returns that are forecast.
    risk : the SD of a bar's return to aim for.
    patience : the share of a trade's cost that is charged to one bar; None for each stock's ``a``.
    tolerance : a trade of less than this share of its position isn't worth sending.
    """

    horizons: tuple[float, ...]
    risk: float
    patience: float | None
    tolerance: float


class Plan(NamedTuple):
    """A day's (stocks,) weights, and how they came about.

    Attributes
    ----------
    mix : (horizons, stocks) the weight that each stock gave to each forecast.
    neutral : the weights from which risk is measured.
    """

    weights: np.ndarray
    problem: PortfolioProblem
    mix: np.ndarray
    neutral: np.ndarray


@storable("statarb.outlook")
@dataclass(frozen=True)
class DailyForecast:
    """What is expected of the `stocks` that can be traded after one close.

    Attributes
    ----------
    gains : (horizons, stocks) the mean residual return of a bar.
    own : (stocks,) the residuals' volatility.
    loadings : (stocks, factors) on factors of unit variance.
    exposures : (stocks, sums) loadings that are no real risk, and hold sums of weights in place.
    aversion : to variance.
    """

    stocks: np.ndarray
    gains: np.ndarray
    own: np.ndarray
    loadings: np.ndarray
    exposures: np.ndarray
    aversion: float

    def plan(self, today: DailyState, policy: Policy) -> Plan:
        """Choose the weights of the stocks. Long-only, risk is measured from equal weights."""
        held, cost, impact, capacity = (
            each[self.stocks] for each in (today.held, today.cost, today.impact, today.capacity)
        )
        variances = self.own**2 + _FLOOR * np.median(self.own) ** 2
        specific = variances * self.aversion
        loadings = np.hstack([self.loadings, self.exposures]) * self.aversion**0.5
        usual = policy.risk / np.sqrt(len(held) * variances)
        rates, mix = trading_rates(cost, impact, specific, usual, np.array(policy.horizons))
        gains = np.einsum("hs,hs->s", mix, self.gains)
        neutral = np.full(len(held), _INVESTED * today.room / len(held) if today.long_only else 0.0)
        if today.long_only:
            gains += specific * neutral + loadings @ (neutral @ loadings)
        low, high = (
            np.minimum(np.maximum(bound[self.stocks], held - capacity), held + capacity)
            for bound in (today.low, today.high)
        )
        charged = rates if policy.patience is None else policy.patience
        costs = charged * cost, today.borrow[self.stocks], charged * impact
        problem = PortfolioProblem(gains, specific, loadings, held, low, high, *costs)
        best = best_weights(problem, today.room)
        is_small = np.abs(best - held) < policy.tolerance * np.abs(best)
        weights = np.where(is_small & (low <= held) & (held <= high), held, best)
        if np.abs(weights).sum() > today.room:
            weights = _within_room(weights, best, today.room)
        return Plan(weights, problem, mix, neutral)

    def variance(self, weights: np.ndarray) -> float:
        """Return the variance of a bar's return on (stocks,) weights."""
        return float(np.square(self.own * weights).sum() + np.square(weights @ self.loadings).sum())


def _within_room(weights: np.ndarray, best: np.ndarray, room: float) -> np.ndarray:
    """Send the largest of the small reductions after all, until the weights fit."""
    savings = np.maximum(np.abs(weights) - np.abs(best), 0)
    order = np.argsort(-savings)
    sent = order[: np.searchsorted(savings[order].cumsum(), np.abs(weights).sum() - room) + 1]
    weights[sent] = best[sent]
    return weights


@kernel
def trading_rates(
    cost: np.ndarray,
    impact: np.ndarray,
    specific: np.ndarray,
    usual: np.ndarray,
    horizons: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each stock's rate ``a``, and the (horizons, stocks) mix of forecasts that suits it.

    A cost ``q u^2 / 2`` of a trade ``u`` gives ``a^2 / (1 - a) = specific / q``. The real costs are
    matched to it at the margin of a typical trade, which is ``sqrt(a)`` times the `usual` position.
    No rate is faster than the first horizon's. With one horizon, the rate is that horizon's.
    """
    rates, mix = np.empty(len(cost)), np.zeros((len(horizons), len(cost)))
    logs, fastest = np.log(horizons), 1 - 0.5 ** (1 / horizons[0])
    for i in range(len(cost)):
        if len(horizons) == 1:
            rates[i], mix[0, i] = fastest, 1.0
            continue
        rate = 0.1
        for _ in range(4):
            trade = usual[i] * np.sqrt(rate)
            quadratic = (cost[i] + 1.5 * impact[i] * np.sqrt(trade)) / trade
            rate = 2 / (1 + np.sqrt(1 + 4 * quadratic / specific[i]))
        rate = min(rate, fastest)
        log = min(max(np.log(np.log(0.5) / np.log1p(-rate)), logs[0]), logs[-1])
        below = min(np.searchsorted(logs, log, side="right"), len(logs) - 1) - 1
        share = (log - logs[below]) / (logs[below + 1] - logs[below])
        rates[i], mix[below, i], mix[below + 1, i] = rate, 1 - share, share
    return rates, mix
