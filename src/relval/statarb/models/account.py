"""From wanted weights to orders, within the account's limits.

Positions are sized on equity, and trade from what is really held.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from relval.data import Prices
from relval.kernels import kernel
from relval.statarb.settings import RunSettings
from relval.store import storable
from relval.trading import Account, AccountStepper, Market, PriceLimit, TradingTerms
from relval.trading.execution.kernel import Positions, execute_bar
from relval.trading.execution.market import DORMANT, FRESH, MEMBER, PRICED, at

_USUAL_CAP, _EQUAL_SHARES = 0.02, 5


@storable("statarb.daily_state")
class DailyState(NamedTuple):
    """What a rule knows at a close. The arrays are (assets,).

    Attributes
    ----------
    day : the bar of the block.
    held, low, high : the weights, and their bounds, which are equal where nothing can be ordered.
    active : whether the asset has a price and is a member.
    room : the most that the active assets may add up to, longs and shorts together.
    cost, borrow : the mean cost of a small purchase and a sale, and a bar's borrow.
    impact : times ``u ** 1.5``, the impact of trading a weight ``u``, over equity.
    capacity : the most weight that the next bar fills.
    marks : the last traded prices.
    """

    day: int
    held: np.ndarray
    low: np.ndarray
    high: np.ndarray
    active: np.ndarray
    room: float
    cost: np.ndarray
    borrow: np.ndarray
    impact: np.ndarray
    capacity: np.ndarray
    marks: np.ndarray
    equity: float
    long_only: bool


WeightFunction = Callable[[DailyState], np.ndarray]
"""Gives the (assets,) weights wanted, as shares of equity."""


class _Limits(NamedTuple):
    """`Constraints`, for the kernels. `floor` is each asset's lowest weight."""

    floor: np.ndarray
    cap: float
    gross: float
    long_only: bool


@storable("statarb.constraints")
@dataclass(frozen=True, kw_only=True)
class Constraints:
    """What the account may hold, and the market that it trades in."""

    long_only: bool
    cap: float
    gross: float
    limit: PriceLimit
    terms: TradingTerms

    @classmethod
    def of(cls, settings: RunSettings, targets: int, limit: PriceLimit) -> Self:
        """Return the constraints of a fold that trades so many stocks."""
        usual = min(max(_USUAL_CAP, _EQUAL_SHARES / max(targets, 1)), 1.0)
        return cls(
            long_only=settings.long_only,
            cap=settings.max_weight or usual,
            gross=min(settings.leverage, 1.0) if settings.long_only else settings.leverage,
            limit=limit,
            terms=TradingTerms.of(settings),
        )

    def open(self, account: Account, now: Prices) -> AccountStepper:
        """Return the account at the start of a block."""
        return AccountStepper(account, now, self.terms, self.limit)

    def trade(self, stepper: AccountStepper, plan: np.ndarray | WeightFunction) -> int:
        """Go through the block, toward (bars, assets) weights or those that a function chooses.

        Returns on how many bars the constraints cut the weights.
        """
        market, positions, limits = stepper.market, stepper.positions, self._limits(stepper.now)
        if not callable(plan):
            return _follow(market, positions, limits, np.ascontiguousarray(plan), stepper.wanted)
        costs, borrow = market.cost_rate(), market.by_bar(market.borrow) / self.terms.bars_per_year
        impact, capacity, cuts = market.by_bar(market.impact), market.by_bar(market.capacity), 0
        for bar in range(len(costs)):
            bounds = _fill(market, bar + 1, positions, limits)
            if (equity := float(positions.equity[0])) > 0:
                liquidity = impact[bar] * equity**0.5, capacity[bar] / equity
                marks = market.marks[bar + 1]
                today = DailyState(
                    bar, *bounds, costs[bar], borrow[bar], *liquidity, marks, equity, self.long_only
                )
                cuts += _send(market, bar + 1, positions, limits, plan(today), stepper.wanted[bar])
        return cuts

    def _limits(self, now: Prices) -> _Limits:
        may_short = now.tags.get("shortable", np.ones(len(now.assets), bool)) & (not self.long_only)
        return _Limits(
            np.where(may_short, -self.cap, 0.0), float(self.cap), float(self.gross), self.long_only
        )


@kernel
def _follow(
    market: Market, positions: Positions, limits: _Limits, weights: np.ndarray, wanted: np.ndarray
) -> int:
    cuts = 0
    for bar in range(len(weights)):
        _fill(market, bar + 1, positions, limits)
        if positions.equity[0] > 0:
            cuts += _send(market, bar + 1, positions, limits, weights[bar], wanted[bar])
    return cuts


@kernel
def _fill(
    market: Market, row: int, positions: Positions, limits: _Limits
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Execute a bar, and return `_bounds` after it. A ruined account is closed for good."""
    execute_bar(market, row, positions)
    if positions.equity[0] <= 0:
        positions.shares[:] = positions.wanted[:] = positions.equity[:] = 0.0
    return _bounds(market, row, positions, limits)


@kernel
def _bounds(
    market: Market, row: int, positions: Positions, limits: _Limits
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """The held, low, high, active and room of a `DailyState`.

    A halted holding takes no room, unless the account is long-only and would have to borrow.
    """
    assets, room = len(positions.shares), limits.gross
    held, low, high, active = (
        np.zeros(assets),
        np.zeros(assets),
        np.zeros(assets),
        np.zeros(assets, np.bool_),
    )
    for i in range(assets):
        status = market.status[row, i]
        if positions.shares[i] != 0:
            held[i] = positions.shares[i] * market.marks[row, i] / positions.equity[0]
        active[i] = status & PRICED and status & MEMBER
        if not status & FRESH:
            low[i] = high[i] = held[i]
        elif status & MEMBER:
            low[i], high[i] = limits.floor[i], limits.cap
        if limits.long_only and not active[i] and not status & (FRESH | DORMANT):
            room -= abs(held[i])
    return held, low, high, active, max(room, 0.0)


@kernel
def _send(
    market: Market,
    row: int,
    positions: Positions,
    limits: _Limits,
    asked: np.ndarray,
    sent: np.ndarray,
) -> bool:
    """Clip each weight, scale the whole, and order the nearest whole lots that respect the cap.

    Returns whether that cut any weight.
    """
    held, low, high, active, room = _bounds(market, row, positions, limits)
    weights, gross, was_cut = np.minimum(np.maximum(asked, low), high), 0.0, False
    for i in range(len(weights)):
        if low[i] < high[i]:
            gross += abs(weights[i])
        elif active[i]:
            room -= abs(held[i])
    scale = max(room, 0.0) / gross if gross > max(room, 0.0) * (1 + 1e-9) else 1.0
    for i in range(len(weights)):
        if low[i] < high[i]:
            weights[i] *= scale
            was_cut |= abs(weights[i] - asked[i]) > 1e-9
        if weights[i] != held[i]:
            all_in, lot = positions.equity[0] / market.marks[row, i], at(market.lot, row, i)
            shares = weights[i] * all_in
            if lot > 0:
                most = np.floor(limits.cap * all_in / lot)
                shares = min(max(np.rint(shares / lot), -most), most) * lot + 0.0
            if abs(shares - positions.shares[i]) > lot / 2 or shares == 0 != positions.shares[i]:
                positions.wanted[i] = sent[i] = shares
    return was_cut
