"""The spot, the rate and the dividend yield of each quote: from its file, or from options."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Loaded, load
from relval.data.io.sheet import Sheet
from relval.data.prices.reader import read_closes
from relval.data.provenance import Provenance, fingerprint
from relval.data.side_files.reader import as_table, read_side_file
from relval.errors import DataError, SettingsError, join_names
from relval.settings import FileOptions, QuoteOptions

_SURELY_DECIMAL, _SURELY_PERCENT = 0.15, 1.0
_UNIT = "Add --rate-unit percent or --rate-unit decimal"


def rates_in(sheet: Sheet, place: int, unit: str | None) -> pl.Series:
    """A column of annual rates, as decimals."""
    values, name = sheet.numbers(place, percent=True), sheet.header.names[place]
    marked = "%" in name or sheet[place].cast(pl.String).str.contains("%", literal=True).any()
    if marked or unit or not values.count():
        return values / (100 if marked or unit == "percent" else 1)
    row = values.abs().arg_max() or 0
    if (unit := _unit(values[row])) is None:
        sheet.refuse(row, place, f"{values[row]:g} could be a percentage or a decimal. {_UNIT}")
    if unit == "percent":
        sheet.notes.append(f"{name!r} reaches {values[row]:g}, so it was read as a percentage.")
    return values / (100 if unit == "percent" else 1)


def with_rate(
    quotes: pl.DataFrame, options: QuoteOptions, notes: list[str]
) -> tuple[pl.DataFrame, Provenance | None]:
    """Set ``rate`` from ``--rate``. A file's latest rate up to each date serves."""
    given = options.rate
    number = _number(given.strip().removesuffix("%"), "--rate") if isinstance(given, str) else None
    if number is not None:
        unit = "percent" if "%" in str(given) else options.rate_unit or _unit(number)
        if unit is None:
            raise SettingsError(f"--rate {given} could be a percentage or a decimal. {_UNIT}.")
        rate = number / (100 if unit == "percent" else 1)
        notes.append(f"The rate is {rate:.4%} a year, from --rate.")
        return quotes.with_columns(rate=rate), None

    def build(sheet: Sheet) -> pl.DataFrame:
        others = set(sheet.header.needed) - set(sheet.header.places.get("date", [0]))
        time = sheet.place("date") or 0
        place = sheet.place("rate") if len(others) != 1 else others.pop()
        if place is None:
            sheet.lacks("the rate", "Name it with --column rate=NAME")
        sheet.trim(time)
        sheet.require_rows()
        rates = rates_in(sheet, place, options.rate_unit)
        table = pl.DataFrame({"date": sheet.dates(time), "rate": rates})
        conflicts = ~table["date"].is_first_distinct() & table.to_struct().is_first_distinct()
        for row in conflicts.arg_true():
            sheet.refuse(row, place, f"{table['date'][row]} has two rates. Keep one for each date")
        return table

    def read(own: FileOptions) -> Loaded[pl.DataFrame]:
        words = Vocabulary(("date", "rate")).with_user_columns(own.column)
        return load(as_table(given, "date", "rate"), words, own, build)

    loaded = read_side_file("rate", options, read)
    rates = pl.concat(loaded.parts).drop_nulls().sort("date", maintain_order=True)
    joined = quotes.drop("rate").sort("date").join_asof(rates, on="date")
    return joined, loaded.provenance(fingerprint(*rates), "", "")


def with_spot(
    quotes: pl.DataFrame, options: QuoteOptions
) -> tuple[pl.DataFrame, Provenance | None]:
    """Set ``spot`` from ``--spot``. A file must have the very date, and its closes as quoted."""
    given = options.spot
    if isinstance(given, str) and (number := _number(given, "--spot")) is not None:
        if number <= 0 or quotes["date"].n_unique() > 1:
            raise SettingsError(
                f"--spot {given} can't be the price on every date of these quotes. Give a "
                "file of dates and closes, or one positive number with one --date."
            )
        return quotes.with_columns(spot=number), None
    table = as_table(given, "date", "close")
    prices, provenance = read_side_file("spot", options, lambda own: read_closes(table, own))
    names = [a for a in prices.assets if len(prices.assets) == 1 or a == options.underlying]
    if not names or prices.times.dtype.kind != "M":
        raise DataError(
            f"{provenance.name} must give dated closes of one asset, and has "
            f"{join_names(prices.assets)}. Choose one with --underlying."
        )
    closes = prices.closes if prices.unadjusted is None else prices.unadjusted
    spots = {"date": prices.times, "spot": closes[:, prices.assets.index(names[0])]}
    joined = quotes.drop("spot").join(pl.DataFrame(spots, nan_to_null=True), on="date", how="left")
    return joined, replace(provenance, notes=())  # they speak of adjusted closes, which aren't used


def _unit(largest: float) -> str | None:
    size = abs(largest)
    return "decimal" if size <= _SURELY_DECIMAL else "percent" if size >= _SURELY_PERCENT else None


def _number(text: str, flag: str) -> float | None:
    """The number that an option gives; None where it names a file."""
    number = pl.Series([text.strip()]).cast(pl.Float64, strict=False)[0]
    if number is not None and np.isfinite(number):
        return float(number)
    if not os.path.lexists(Path(text).expanduser()):
        raise SettingsError(f"{flag} must be a number such as 2.5, or a file, not {text!r}.")
    return None
