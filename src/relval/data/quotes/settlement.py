"""When in its day each option was quoted, and when in its last day it settles."""

import datetime as dt

import polars as pl

from relval.data.io.sheet import Sheet
from relval.errors import SettingsError
from relval.settings import QuoteOptions

SESSION_HOURS = 6.5
"""From the open, at which some index options settle, to the close."""

_CLOSE = "16:00"
_MONTHLY_MORNINGS, _ALL_MORNINGS = ["SPX", "NDX", "RUT", "DJX"], ["VIX", "VIXW"]
_THIRD_WEEK = (14, 22)

_days = (pl.col("expiry") - pl.col("date")).dt.total_days()
IS_EXPIRED = 24 * _days + pl.col("hours_left") - SESSION_HOURS * ~pl.col("closing") <= 0


def hours_left(sheet: Sheet, options: QuoteOptions) -> pl.Series | pl.Expr:
    """The hours from each quote to its day's close; 0 where the file doesn't tell.

    A time in UTC tells only with ``--timezone`` or ``--expiry-time``.
    """
    try:
        close = dt.time.fromisoformat((options.expiry_time or _CLOSE).zfill(5))
    except ValueError:
        raise SettingsError(
            f"--expiry-time must be a time of day such as 16:00, not {options.expiry_time!r}."
        ) from None
    if (place := sheet.place("date")) is None or sheet[place].dtype == pl.Date:
        return pl.lit(0.0)
    times, codes, zone = sheet.instants(place)
    stamps = pl.Series(times)
    if zone is not None:
        if zone == "UTC" and not (options.timezone or options.expiry_time):
            return pl.lit(0.0)
        stamps = stamps.dt.replace_time_zone("UTC").dt.convert_time_zone(options.timezone or zone)
    hour = pl.lit(stamps.dt.time().cast(pl.Int64) / 3.6e12)
    left = (close.hour + close.minute / 60 - hour).clip(0)
    return pl.select(pl.when(hour > 0).then(left).otherwise(0.0)).to_series().gather(codes)


def with_settlement(quotes: pl.DataFrame) -> pl.DataFrame:
    """Add ``closing``: whether each contract settles at the close, and not at the open.

    A root settles at the open if it is known to, or if the day also has its twin with a W. All of
    a day's quotes take the time of its last.
    """
    root = pl.col("root")
    twins = quotes.select("date", "root").unique().filter(root.str.ends_with("W"))
    twins = twins.with_columns(root.str.strip_suffix("W"), has_twin=True)
    known = root.is_in(_MONTHLY_MORNINGS) & pl.col("expiry").dt.day().is_between(*_THIRD_WEEK)
    morning = (known | root.is_in(_ALL_MORNINGS) | pl.col("has_twin")).fill_null(False)
    return quotes.join(twins, on=["date", "root"], how="left", maintain_order="left").with_columns(
        pl.col("hours_left").min().over("date"), closing=~morning
    )
