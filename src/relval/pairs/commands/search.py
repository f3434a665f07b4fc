"""What ``scan`` and ``baskets`` share: the assets to search, and the count of what they tried."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from relval.data import (
    Prices,
    Provenance,
    Source,
    plain_time,
    read_prices,
    read_side_file,
    read_universe,
)
from relval.errors import DataError, join_names
from relval.pairs.selection.window import TOO_BLANK, FormationWindow, traded_closes
from relval.pairs.settings import SearchSettings
from relval.store.trials import MarketSeries, Trials, record_trials
from relval.trading import market_series, with_tags
from relval.walkforward import position

MOST_ASSETS = 8_000


@dataclass(frozen=True)
class Search:
    """The rows searched, their assets that can be tested, and notes on those that can't."""

    prices: Prices
    panel: FormationWindow
    provenance: Provenance
    market: MarketSeries
    notes: list[str]

    @classmethod
    def of(cls, source: Source, settings: SearchSettings, fewest: int) -> Self:
        """Read the prices and side files. Some sector must have the `fewest` assets of a test."""
        given, provenance = read_prices(source, settings)
        history, provenance = with_tags(*traded_closes(given, provenance), settings)
        if settings.universe is not None:
            dates = history.calendar.dates(history.times)
            read = functools.partial(read_universe, settings.universe, dates, history.assets)
            members, side = read_side_file("universe", settings, read)
            history = replace(history, members=members)
            provenance = provenance.with_side_file("universe", side)
        start = position(history.times, settings.start, "--start") if settings.start else 0
        stop = position(history.times, settings.end, "--end", after=True) if settings.end else None
        prices = history.rows(slice(start, stop))
        if not len(prices.times):
            raise DataError(f"{provenance.name} has no rows between --start and --end.")
        panel, names = FormationWindow.tradable(prices), pl.Series(history.assets)
        notes = [
            f"Left out {len(places):,} of {len(names):,} assets as {reason}: "
            f"{join_names(names[places])}."
            for reason, places in panel.left_out.items()
        ]
        if TOO_BLANK in panel.left_out and prices.stale is not None and prices.stale.any():
            notes.append("Closes that repeat over days without trades count as blank.")
        if not fewest <= len(panel.columns) <= MOST_ASSETS:
            raise DataError(
                f"A scan takes {fewest} to {MOST_ASSETS:,} assets, and {provenance.name} has "
                f"{len(panel.columns):,} that can be tested. {' '.join(notes)} "
                "Change the assets, --start or --end."
            )
        if np.bincount(panel.sectors(prices)).max() < fewest:
            raise DataError(
                f"No sector has {fewest} assets that can be tested. Use wider --sectors, or none."
            )
        return cls(prices, panel, provenance, market_series(given), notes)

    @property
    def names(self) -> pl.Series:
        """The names of the panel's assets."""
        return pl.Series(self.prices.assets).gather(self.panel.columns)

    def record(self, tested: int, variant: str, *commands: str) -> None:
        """Count what was `tested` as trials of any later such `commands` on these rows."""
        first, last = map(plain_time, self.prices.times[[0, -1]])
        tried = [Trials(f"pairs {each}", first, last, {variant: tested}) for each in commands]
        record_trials(self.market, self.provenance.fingerprint, self.provenance.name, tried)
