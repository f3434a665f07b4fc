"""Prices as the trading studies take them: without carried closes, and with facts about assets."""

import functools
from dataclasses import replace

import numpy as np

from relval.data import (
    Prices,
    Provenance,
    Source,
    matched_names,
    read_lookup,
    read_prices,
    read_side_file,
)
from relval.data.prices.carried import without_carried
from relval.errors import DataError, join_names
from relval.settings import FileOptions
from relval.store.trials import MarketSeries


def read_traded(source: Source, options: FileOptions) -> tuple[Prices, Provenance]:
    """Read prices, and set aside the closes that were carried over days without trades."""
    return drop_carried(*read_prices(source, options))


def drop_carried(prices: Prices, provenance: Provenance) -> tuple[Prices, Provenance]:
    """Apply `without_carried`, and count what it found."""
    found = without_carried(prices)
    assert found.stale is not None
    blanked = int(np.count_nonzero(found.stale & np.isnan(found.closes)))
    notes = []
    if kept := np.count_nonzero(found.stale) - blanked:
        notes.append(
            "No order fills at a close that repeats the one before with no sign of a trade "
            f"({kept:,})."
        )
    return found, provenance.adding({"closes carried over days without trades": blanked}, notes)


def with_tag(
    prices: Prices,
    provenance: Provenance,
    settings: FileOptions,
    setting: str,
    column: str | None = None,
) -> tuple[Prices, Provenance]:
    """Add the side file that `setting` names to the prices' tags, if it names one.

    With a `column`, the tag has that name and holds its text. Without, the file is a list, and the
    tag says which assets are in it.
    """
    if (source := getattr(settings, setting)) is None:
        return prices, provenance
    read = functools.partial(read_lookup, source, key="asset", value=column)
    table, side = read_side_file(setting, settings, read)
    assets = matched_names(table["asset"], prices.assets)
    values = {assets[row[0]]: row[-1] or "" for row in table.iter_rows() if row[0] in assets}
    tag = np.array([values.get(asset, "") for asset in prices.assets])
    if not (tag != "").any():
        raise DataError(
            f"{side.name} names none of the assets, which are {join_names(prices.assets)}."
        )
    tags = {**prices.tags, column or setting: tag if column else tag != ""}
    return replace(prices, tags=tags), provenance.with_side_file(setting, side)


def market_series(prices: Prices) -> MarketSeries:
    """Log closes, by which the record of trials knows a market."""
    return MarketSeries(prices.times, np.log(prices.closes, dtype=np.float32))
