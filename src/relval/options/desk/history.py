"""Quotes as a desk sees them at each close: with their Greeks, and their change on the day."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from relval.data import Provenance, Source
from relval.options.chain import Chain
from relval.options.quotes import Quotes, read_history
from relval.options.settings import QuoteSettings

GREEKS = ("delta", "gamma", "vega", "theta")
FEWEST_DAYS = 10
"""The days of history before the first decision."""
PRICING_WINDOW = 30
"""The most days that a pricing model is fitted to."""


@dataclass(frozen=True, eq=False)
class ClosingQuotes(Quotes):
    """Quotes for decisions at the close, when the day's own prices are known.

    Beyond a pricing model's columns it has these, each from its own day and the one before:

    - ``delta``, ``gamma``, ``vega`` and ``theta``, at the contract's own volatility.
    - ``underlying``: the spot, or the forward of an option on a future.
    - ``price_change`` and ``underlying_change``; NaN if it wasn't quoted the day before. Both are
      in the earlier day's terms where a dividend has adjusted the strike.
    - ``rows_back``: how many rows earlier that day's quote stands, or 0.
    """

    def now(self, start: int, stop: int) -> Self:
        """The rows of these days, with their prices."""
        return self.past(start, stop)

    def recent(self, days: int, *, skip: int = 0) -> Quotes:
        """The last so many days, or those before the last `skip`, as a pricing model sees them."""
        stop = len(self.times) - skip
        return Quotes(**vars(self.past(max(stop - days, 0), stop)))

    def linked(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose contract has a row on the day before, and those earlier rows."""
        back = self["rows_back"]
        later = np.flatnonzero((back > 0) & (back <= np.arange(len(self))))
        return later, later - back[later]


def read_closing(source: Source, settings: QuoteSettings) -> tuple[ClosingQuotes, Provenance]:
    """Read a history of quotes for a desk."""
    history, provenance = read_history(source, settings)
    return closing_quotes(history), provenance


def closing_quotes(history: Quotes) -> ClosingQuotes:
    """Add the columns of `ClosingQuotes`."""
    chain, days = Chain.of(history), []
    for carry, start, stop in zip(
        history.carries, history.bounds, history.bounds[1:], strict=False
    ):
        day = chain[start:stop]
        greeks = carry.greeks(day.terms, np.where(day.iv > 0, day.iv, np.nan), day.spot)
        underlying = day.terms.forward if carry.on_future else day.spot
        days.append([*(getattr(greeks, name) for name in GREEKS), underlying])
    added = dict(zip((*GREEKS, "underlying"), np.hstack(days), strict=True))
    earlier = _earlier_rows(history)
    is_linked, ratio = earlier >= 0, history["strike"][earlier] / history["strike"]
    for name, values in (("price", history["price"]), ("underlying", added["underlying"])):
        added[f"{name}_change"] = np.where(is_linked, values * ratio - values[earlier], np.nan)
    rows_back = np.where(is_linked, np.arange(len(history)) - earlier, 0)
    labels = tuple(name for name in (*history.labels, *added) if name != "spot")
    columns = {**history.columns, **added, "rows_back": rows_back}
    return ClosingQuotes(**vars(replace(history, columns=columns, labels=labels)))


def day_numbers(quotes: Quotes) -> np.ndarray:
    """Each row's place among the days."""
    return np.repeat(np.arange(len(quotes.times)), np.diff(quotes.bounds))


def spot_adjustments(quotes: Quotes) -> np.ndarray:
    """Return (days,) the day before's strikes over each day's: 1, unless they were adjusted."""
    earlier, ratios = _earlier_rows(quotes), np.ones(len(quotes.times))
    rows = {"day": day_numbers(quotes), "ratio": quotes["strike"][earlier] / quotes["strike"]}
    day, ratio = pl.DataFrame(rows).filter(earlier >= 0).group_by("day").median()
    ratios[day.to_numpy()] = ratio.to_numpy()
    return ratios


def _earlier_rows(quotes: Quotes) -> np.ndarray:
    """Each contract's row on the day before, or -1."""
    rows = pl.DataFrame({"contract": quotes["contract"], "day": day_numbers(quotes)})
    row, day = (pl.col(name).shift().over("contract") for name in ("index", "day"))
    earlier = pl.when(day == pl.col("day") - 1).then(row.cast(pl.Int64)).otherwise(-1)
    return rows.with_row_index().select(earlier).to_series().to_numpy()
