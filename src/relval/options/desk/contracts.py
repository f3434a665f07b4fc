"""The contracts that a backtest orders, as tables of days by contracts."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from relval.data import forward_filled
from relval.data.io.files import check_cells
from relval.options.chain import YEAR, Chain
from relval.options.desk.history import GREEKS, ClosingQuotes, day_numbers, spot_adjustments
from relval.options.pricing.black import black, sensitivities

_MOST_CELLS, _LEAST_VOL = 50_000_000, 1e-4


@dataclass(frozen=True, eq=False)
class Contracts:
    """The contracts that a backtest ever orders, day by day.

    A dividend that adjusts a strike also raises the contract's multiplier. So prices here are
    multiplied by `scale`, and the spot by `adjustment`, and no holding changes.

    Attributes
    ----------
    names : (contracts,) sorted.
    rows : (days, contracts) each one's row in `quotes`, or -1.
    scale : (days, contracts) its first strike over its latest.
    adjustment : (days,) the same for the underlying.
    """

    quotes: ClosingQuotes
    names: np.ndarray
    rows: np.ndarray
    scale: np.ndarray
    adjustment: np.ndarray

    @classmethod
    def of(cls, quotes: ClosingQuotes, ordered: np.ndarray) -> Self:
        """Take the contracts that have a row among the (rows,) mask `ordered`."""
        names, days = np.unique(quotes["contract"][ordered]), day_numbers(quotes)
        check_cells(len(quotes.times), len(names), "The book that is traded", _MOST_CELLS)
        own = np.flatnonzero(pl.Series(quotes["contract"]).is_in(names.tolist()))
        rows = np.full((len(quotes.times), len(names)), -1)
        rows[days[own], np.searchsorted(names, quotes["contract"][own])] = own
        strikes = forward_filled(np.where(rows >= 0, quotes["strike"][rows], np.nan))
        first = strikes[(rows >= 0).argmax(axis=0), np.arange(len(names))]
        return cls(quotes, names, rows, first / strikes, spot_adjustments(quotes).cumprod())

    def table(self, values: np.ndarray | str) -> np.ndarray:
        """Lay a column out as (days, contracts), with NaN where there is no quote."""
        values = self.quotes[values] if isinstance(values, str) else values
        return np.where(self.rows >= 0, values[self.rows], np.nan)

    @functools.cached_property
    def values(self) -> dict[str, np.ndarray]:
        """The (days, contracts) ``price``, ``iv`` and Greeks, on every day of its life.

        With no quote, a contract keeps its last volatility, and its price moves with Black's. A
        stale price beside a live hedge would be a bet on the spot. A quote outside its bounds keeps
        its price, and has the Greeks of that last volatility.
        """
        values = {name: self.table(name) for name in ("price", "iv", *GREEKS)}
        quotes, last = self.quotes, np.maximum.accumulate(self.rows, axis=0)
        is_alive = quotes.times[:, None] < quotes["expiry"][last]
        cells = np.nonzero(np.isnan(values["delta"]) & (last >= 0) & is_alive)
        day, row = cells[0], last[cells]
        known = forward_filled(np.where(values["iv"] > 0, values["iv"], np.nan))
        was, vol = Chain.of(quotes)[row], np.fmax(known[cells], _LEAST_VOL)
        left = 1 - (quotes.times[day] - was.date).astype(float) / YEAR / was.terms.maturity
        spot = self.spot[day] / self.adjustment[day_numbers(quotes)[row]]
        now = was.terms._replace(
            forward=spot * (was.terms.forward / was.spot) ** left,
            maturity=was.terms.maturity * left,
            discount=was.terms.discount**left,
        )
        change = black(now, vol).price - black(was.terms, vol).price
        estimates = {"price": np.maximum(quotes["price"][row] + change, 0), "iv": vol}
        estimates |= sensitivities(now, vol, spot)._asdict()
        for name, table in values.items():
            table[cells] = estimates[name]
        return values

    @property
    def spot(self) -> np.ndarray:
        """(days,) the adjusted spot."""
        return self.quotes["spot"][self.quotes.bounds[:-1]] * self.adjustment

    @property
    def years(self) -> np.ndarray:
        """(days - 1,) from each day to the next."""
        return np.diff(self.quotes.times).astype(float) / YEAR

    @property
    def delta(self) -> np.ndarray:
        """(days, contracts) Black's delta, from the adjusted spot to the scaled price."""
        return self.values["delta"] * self.scale / self.adjustment[:, None]

    def settlements(self, dividends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(days, contracts): whether each is settled, and the scaled value that it is settled at.

        A contract is settled from its last trading day on. Where it expires at the next open, whose
        price no file of closes has, it takes that day's mark. An American one is also exercised, or
        assigned, on the day after a close at which it had no time value left. The shares that are
        delivered then carry that day's cash dividend, from the (days,) `dividends`.
        """
        quotes, last = self.quotes, self.rows.max(axis=0, initial=0)
        sign, morning = np.where(quotes["type"][last] == "call", 1, -1), quotes.morning[last]
        expiry, week = quotes["expiry"][last], quotes.calendar.week
        last_day = np.busday_offset(expiry, -morning.astype(int), "backward", week)
        spot, strike = (self.spot / self.adjustment)[:, None], forward_filled(self.table("strike"))
        payoff = np.maximum(sign * (spot - strike), 0)
        is_american = np.array([carry.is_american for carry in quotes.carries])[:, None]
        is_exercised = np.zeros(payoff.shape, bool)
        is_exercised[1:] = (is_american & (payoff > 0) & (self.table("price") <= payoff))[:-1]
        delivered = np.maximum(sign * (spot + dividends[:, None] - strike), 0)
        is_marked = morning & (quotes.times[:, None] == last_day)
        value = np.select([is_exercised, is_marked], [delivered, self.values["price"]], payoff)
        return is_exercised | (quotes.times[:, None] >= last_day), value * self.scale
