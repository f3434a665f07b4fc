"""Prices as the trading studies take them: real trades, with liquidity and side files."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from relval.data import (
    Prices,
    Provenance,
    Source,
    matched_names,
    read_asset_rates,
    read_lookup,
    read_prices,
    read_side_file,
    read_universe,
)
from relval.data.prices.sessions import trading_rows
from relval.durations import parse_duration, spell_duration
from relval.errors import DataError, join_names
from relval.settings import BORROW_RATE, CalendarSettings, ExecutionSettings, FileOptions
from relval.store.trials import MarketSeries
from relval.trading.liquidity import with_liquidity


def read_market(source: Source, settings: ExecutionSettings) -> tuple[Prices, Provenance]:
    """Read prices with the universe, spreads and borrow rates that `settings` name."""
    prices, provenance = real_trades(*read_prices(source, settings))
    return with_market_files(with_liquidity(with_calendar(prices, settings)), provenance, settings)


def real_trades(prices: Prices, provenance: Provenance) -> tuple[Prices, Provenance]:
    """Drop and count the rows on which the market was shut, and the closes that were carried."""
    found = trading_rows(prices)
    assert found.stale is not None
    blanked = int(np.count_nonzero(found.stale & np.isnan(found.closes)))
    notes = []
    if kept := np.count_nonzero(found.stale) - blanked:
        notes.append(
            "No order fills at a close that repeats the one before with no sign of a trade "
            f"({kept:,})."
        )
    dropped = {
        "rows on which the market was shut": len(prices.times) - len(found.times),
        "closes carried over days without trades": blanked,
    }
    provenance = replace(provenance, facts={**provenance.facts, "bar": str(found.calendar)})
    return found, provenance.adding(dropped, notes)


def with_calendar(prices: Prices, settings: CalendarSettings) -> Prices:
    """Apply any bar, or count of bars in a year, that `settings` state."""
    calendar = prices.calendar
    if settings.bar and spell_duration(parse_duration(settings.bar)) != spell_duration(
        calendar.bar
    ):
        calendar = calendar.with_bar(parse_duration(settings.bar))
    return replace(
        prices,
        calendar=replace(calendar, bars_per_year=settings.bars_per_year or calendar.bars_per_year),
    )


def with_market_files(
    prices: Prices, provenance: Provenance, settings: ExecutionSettings
) -> tuple[Prices, Provenance]:
    """Add the universe and the rates by asset, where `settings` name their files."""
    if settings.fill == "open" and prices.opens is None:
        raise DataError(
            f"--fill open needs opens, and {provenance.name} has none. Add --column open=NAME."
        )
    dates, assets = prices.calendar.dates(prices.times), prices.assets
    readers = {
        "universe": ("members", functools.partial(read_universe, settings.universe, dates, assets)),
        "spread_bps": (
            "spreads",
            functools.partial(read_asset_rates, settings.spread_bps, "spread", dates, assets, 0.0),
        ),
        "borrow_rate": (
            "borrow_rates",
            functools.partial(
                read_asset_rates, settings.borrow_rate, "borrow", dates, assets, BORROW_RATE
            ),
        ),
    }
    for setting, (field, read) in readers.items():
        if not isinstance(getattr(settings, setting), float | None):
            values, side = read_side_file(setting, settings, read)
            found: dict[str, Any] = {field: values}
            prices, provenance = (
                replace(prices, **found),
                provenance.with_side_file(setting, side),
            )
    return prices, provenance


def with_tags(
    prices: Prices, provenance: Provenance, settings: FileOptions
) -> tuple[Prices, Provenance]:
    """Add the tags ``sector`` and ``shortable``, where `settings` name their files."""
    for setting, column in (("sectors", "sector"), ("shortable", None)):
        if (source := getattr(settings, setting, None)) is None:
            continue
        read = functools.partial(read_lookup, source, key="asset", value=column)
        table, side = read_side_file(setting, settings, read)
        assets = matched_names(table["asset"], prices.assets)
        values = {assets[row[0]]: row[-1] or "" for row in table.iter_rows() if row[0] in assets}
        tag = np.array([values.get(asset, "") for asset in prices.assets])
        if not (tag != "").any():
            raise DataError(
                f"{side.name} names none of the assets, which are {join_names(prices.assets)}."
            )
        prices = replace(
            prices, tags={**prices.tags, column or setting: tag if column else tag != ""}
        )
        provenance = provenance.with_side_file(setting, side)
    return prices, provenance


def on_calendar[S: CalendarSettings](settings: S, prices: Prices) -> S:
    """Return `settings` with their durations, and their defaults, in the bars of these prices."""
    return settings.on_calendar(prices.calendar.bar, prices.calendar.bars_per_year)


def is_liquid(past: Prices, least: float) -> np.ndarray:
    """Mark the assets whose median value traded in a day is at least `least`, or unknown."""
    if past.volume is None or not least:
        return np.ones(len(past.assets), bool)
    per_bar = np.median(np.nan_to_num(past.volume * past.quoted), axis=0)
    per_day = per_bar * past.calendar.bars_per_year / past.calendar.days_per_year
    return (per_day >= least) | np.isnan(past.volume).all(axis=0)


def market_series(prices: Prices) -> MarketSeries:
    """Log closes, by which the record of trials knows a market."""
    return MarketSeries(prices.times, np.log(prices.closes, dtype=np.float32))
