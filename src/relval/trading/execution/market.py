"""A stretch of bars as the execution kernel sees it: marks, what can trade, and every rate."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from relval.data import Prices, forward_filled
from relval.kernels import inline_kernel, kernel, read_only
from relval.store import storable
from relval.trading.execution.price_limits import (
    CHINEXT_REFORM,
    PriceLimit,
    boards,
    is_locked,
    own_limit,
)
from relval.trading.execution.terms import TradingTerms, stamp_duty

CAN_BUY, CAN_SELL, PRICED, FRESH, MEMBER, SETTLED, DORMANT = (1 << bit for bit in range(7))
"""The bits of `Market.status`. An asset is priced unless it is halted, and fresh unless its close
may also have been carried. A settled one is paid out in cash at its mark, with no costs."""

_RESTATED = 0.002  # a change in the adjustment beyond this is a dividend or a split, not rounding


class Market(NamedTuple):
    """Bars from row 1 on. Row 0 is the bar before, on which the first orders were decided.

    Each table is (rows, assets), or has one row if it doesn't change; `at` reads either.

    Attributes
    ----------
    marks : the last traded price, or that of a settlement; NaN before the first.
    fills : the price at which an order fills.
    impact : times ``x ** 1.5``, the impact of a fill of value ``x`` that is decided on this bar.
    capacity : the most value that such a fill may have.
    half_spread, borrow : as a share of the value traded, and by the year.
    lot : a lot, in the units of the adjusted price; 0 for fractions.
    multiplier : (assets,) the money that one unit gains when its price rises by 1.
    unit_fee : (assets,) the fee for each unit, such as a contract; NaN where it is on the value.
    buy_fee, sell_fee : (rows,) fees with taxes.
    elapsed, financing : (rows,) the years since the bar before, and the annual rate on debt.
    """

    marks: np.ndarray
    fills: np.ndarray
    status: np.ndarray
    impact: np.ndarray
    capacity: np.ndarray
    half_spread: np.ndarray
    borrow: np.ndarray
    lot: np.ndarray
    multiplier: np.ndarray
    buy_fee: np.ndarray
    sell_fee: np.ndarray
    elapsed: np.ndarray
    financing: np.ndarray
    unit_fee: np.ndarray

    def by_bar(self, table: np.ndarray, assets: Any = slice(None)) -> np.ndarray:
        """Return one of the tables with a row for each bar, for some of the assets."""
        return np.broadcast_to(table, self.marks.shape)[1:, assets]

    def cost_rate(self, assets: Any = slice(None)) -> np.ndarray:
        """Return (bars, assets): the mean cost of a small purchase and a sale, over their value."""
        fees = (self.buy_fee[1:, None] + self.sell_fee[1:, None]) / 2
        return fees + self.by_bar(self.half_spread, assets)


@inline_kernel
def at(table: np.ndarray, row: int, asset: int) -> float:
    """Read one of a `Market`'s tables."""
    return table[min(row, len(table) - 1), asset]


@storable("trading.last_bar")
@dataclass(frozen=True)
class LastBar:
    """What the next bar's fills need of the one before. All but `marks` may be unknown."""

    marks: np.ndarray
    time: Any = None
    quoted: np.ndarray | None = None
    volatility: np.ndarray | None = None
    value_traded: np.ndarray | None = None

    @classmethod
    def of(cls, prices: Prices, before: LastBar | None = None) -> Self:
        """Take the last bar of `prices`, which follow `before` if that is given."""
        marks, quoted = last_marks(prices.closes), last_marks(prices.quoted)
        if before is not None:
            earlier = before.marks if before.quoted is None else before.quoted
            marks, quoted = np.where(np.isnan(marks), (before.marks, earlier), (marks, quoted))
        rolling = (
            None if each is None else each[-1].copy()
            for each in (prices.volatility, prices.value_traded)
        )
        return cls(marks, prices.times[-1], quoted, *rolling)


def last_marks(closes: np.ndarray) -> np.ndarray:
    """Return each asset's last traded price in `closes`; NaN if it has none."""
    marks = closes[-1].copy()
    blank = np.isnan(marks)
    marks[blank] = forward_filled(closes[:, blank])[-1]
    return marks


def market_of(
    prices: Prices,
    terms: TradingTerms,
    before: LastBar | None = None,
    limits: PriceLimit | np.ndarray = PriceLimit(),  # noqa: B008  it is immutable
) -> Market:
    """Return the market over the bars of `prices`, under one price limit or a row for each bar."""
    assets, times = len(prices.assets), prices.times
    before = before or LastBar(np.full(assets, np.nan))
    marks, fills, status = _status(prices, before, limits, terms.at_open)

    def table(values: np.ndarray | None, usual: float) -> np.ndarray:
        return np.full((1, assets), usual) if values is None else np.vstack([values[:1], values])

    elapsed = np.full(len(times) + 1, 1 / terms.bars_per_year)
    if not terms.per_bar:
        first = times[:1] if before.time is None else np.array([before.time])
        elapsed[1:] = prices.calendar.elapsed(np.concatenate([first, times]))
    buy, sell = (np.append(tax[:1], tax) + terms.fee for tax in stamp_duty(terms.market, times))
    lots = None
    if terms.lot and prices.unadjusted is not None:
        lots = terms.lot * np.nan_to_num(prices.unadjusted / prices.closes, nan=1.0)
    return Market(
        marks,
        fills,
        status,
        *_liquidity(prices, before, terms),
        half_spread=table(
            None if prices.spreads is None else prices.spreads / 2e4, terms.spread / 2
        ),
        borrow=table(prices.borrow_rates, float(terms.borrow_rate)),
        lot=table(lots, float(terms.lot)),
        multiplier=np.ones(assets),
        buy_fee=buy,
        sell_fee=sell,
        elapsed=elapsed,
        financing=np.full(len(elapsed), float(terms.financing_rate)),
        unit_fee=np.full(assets, np.nan),
    )


def _liquidity(
    prices: Prices, before: LastBar, terms: TradingTerms
) -> tuple[np.ndarray, np.ndarray]:
    """Impact and capacity. An asset whose volume is unknown has no impact and no cap."""
    assets = len(prices.assets)
    impact, capacity = np.zeros((1, assets)), np.full((1, assets), np.inf)
    if prices.value_traded is None or prices.volatility is None:
        return impact, capacity
    value, sd = (
        np.vstack([np.full(assets, np.nan) if first is None else first, rest])
        for first, rest in (
            (before.value_traded, prices.value_traded),
            (before.volatility, prices.volatility),
        )
    )
    if terms.impact:
        with np.errstate(divide="ignore", invalid="ignore"):
            impact = np.where(value > 0, terms.impact * sd / np.sqrt(value), 0.0)
    if terms.participation or terms.impact:  # where nothing trades, impact has no bound
        most = (
            terms.participation * value
            if terms.participation
            else np.where(value == 0, 0.0, np.inf)
        )
        capacity = np.where(np.isnan(value), np.inf, most)
    return impact, capacity


def _status(
    prices: Prices, before: LastBar, limits: PriceLimit | np.ndarray, at_open: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bars = len(prices.times)
    rules = np.broadcast_to(np.array(limits, float), (bars, 3))
    dated = prices.times.dtype.kind == "M"
    reformed = prices.times >= CHINEXT_REFORM if dated else np.zeros(bars, bool)
    numbers = (
        prices.closes,
        prices.quoted,
        prices.opens if at_open else None,
        prices.delisting,
        rules,
    )
    flags = (prices.stale, prices.members, prices.dormant, prices.narrow_limit)
    tables = [read_only(np.empty((0, 0)) if each is None else each) for each in numbers]
    tables += [read_only(np.empty((0, 0), bool) if each is None else each) for each in flags]
    earlier = before.marks if before.quoted is None else before.quoted
    return _mark_bars(
        *tables, *[boards(prices.assets), reformed, np.array([before.marks, earlier], float)]
    )


@kernel
def _mark_bars(
    closes: np.ndarray,
    quoted: np.ndarray,
    opens: np.ndarray,
    delisting: np.ndarray,
    limits: np.ndarray,
    stale: np.ndarray,
    members: np.ndarray,
    dormant: np.ndarray,
    narrow: np.ndarray,
    board: np.ndarray,
    reformed: np.ndarray,
    before: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Marks, fill prices and status. A table with no rows is one that the data lacks."""
    bars, assets = closes.shape
    marks, status = np.empty((bars + 1, assets)), np.zeros((bars + 1, assets), np.int8)
    fills = np.empty((bars + 1, assets)) if len(opens) else marks
    last, last_quoted = before[0], before[1]
    marks[0], fills[0] = last, last
    for bar in range(bars):
        usual, by_board, exact = limits[bar]
        for i in range(assets):
            close = closes[bar, i]
            bits = MEMBER if not len(members) or members[bar, i] else 0
            mark = price = last[i]
            if not np.isnan(close):
                mark = close
                price = opens[bar, i] if len(opens) else close
                bits |= PRICED
                if not (len(stale) and stale[bar, i]):
                    bits |= FRESH if np.isnan(price) else FRESH | CAN_BUY | CAN_SELL
                if usual > 0 and bits & CAN_BUY and last[i] > 0:
                    scale, limit = quoted[bar, i] / close, usual
                    if by_board:
                        limit = own_limit(
                            usual, board[i], reformed[bar], len(narrow) > 0 and narrow[bar, i]
                        )
                    previous = last[i] * scale  # after a dividend, the exchange's own is lower
                    previous = (
                        last_quoted[i]
                        if abs(previous / last_quoted[i] - 1) < _RESTATED
                        else round(previous, 2)
                    )
                    if is_locked(price * scale, previous, limit, exact > 0):
                        bits &= ~(CAN_BUY if price > last[i] else CAN_SELL)
                last[i], last_quoted[i] = close, quoted[bar, i]
            elif not bits & MEMBER:
                bits |= SETTLED
            elif len(dormant) and dormant[bar, i]:
                bits |= DORMANT
            if len(delisting) and not np.isnan(delisting[bar, i]):
                mark, bits = mark * (1 + delisting[bar, i]), SETTLED
            fills[bar + 1, i] = price if bits & (CAN_BUY | CAN_SELL) else mark
            marks[bar + 1, i], status[bar + 1, i] = mark, bits
    return marks, fills, status
