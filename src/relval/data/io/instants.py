"""The time of day in a column of times, for intraday bars."""

from typing import NamedTuple

import numpy as np
import polars as pl

from relval.data.io.cells import BadCell, factorize
from relval.data.io.dates import as_times, unix_ticks

_CLOCK = (
    r"(?i)(?:^|[^\d:+-]|\d{8}t)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?\s*"
    r"(?<half>[ap]m)?\s*(?<utc>z$|utc|gmt)?\s*(?:(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?"
)
_PACKED = r"(?i)^\s*\d{8}[t ]?(\d\d)(\d\d)(\d\d)(z?)\s*$"


class Instants(NamedTuple):
    """A column's distinct times and each row's place among them. With a `zone`, they are in UTC."""

    times: np.ndarray
    codes: np.ndarray
    zone: str | None


def as_instants(column: pl.Series, order: str | None, clock: pl.Series | None = None) -> Instants:
    """Read dates with their times of day, which may stand in a `clock` column of their own.

    >>> as_instants(pl.Series(["2024-03-11 2:30 PM -04:00"]), None)[::2]
    (array(['2024-03-11T18:30:00.000000'], dtype='datetime64[us]'), 'Etc/GMT+4')
    """
    if clock is not None:
        dates, codes = as_times(column, order)
        column = pl.Series(dates).cast(pl.String).gather(codes) + " " + _clock_text(clock)
    distinct, codes = factorize(column)
    if isinstance(distinct.dtype, pl.Datetime):
        return Instants(
            distinct.dt.cast_time_unit("us").to_numpy(), codes, distinct.dtype.time_zone
        )
    try:
        dates, places = as_times(distinct, order)
    except BadCell as error:
        raise BadCell(int(np.argmax(codes == error.index)), error.problem) from None
    seconds, zone = _seconds(distinct.cast(pl.String).str.strip_chars())
    return Instants(dates[places] + np.round(seconds * 1e6).astype("timedelta64[us]"), codes, zone)


def _clock_text(clock: pl.Series) -> pl.Series:
    """Times of day with colons. Whole numbers are HHMMSS or, if none has five digits, HHMM."""
    text = clock.cast(pl.String).str.replace(r"^\d{4}-\d\d-\d\d ", "")  # a spreadsheet's day 0
    if text.str.contains(r"^\d{1,6}(?:\.0)?$").all():
        digits = text.str.strip_suffix(".0")
        has_seconds = (digits.str.len_chars() > 4).any()
        digits = (digits if has_seconds else digits + "00").str.zfill(6)
        text = digits.str.replace(r"^(\d\d)([0-5]\d)([0-5]\d)$", "$1:$2:$3")
    return text.fill_null("")


def _seconds(cells: pl.Series) -> tuple[np.ndarray, str | None]:
    """The seconds from the start of each cell's date, in UTC if the cells say how far that is."""
    cells = cells.str.replace(_PACKED, "$1:$2:$3$4")
    numbers = cells.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        if (ticks := unix_ticks(numbers.to_numpy())) is not None:
            return np.round(numbers.to_numpy() / ticks % 86_400, 3), "UTC"
        return np.round(numbers.to_numpy() % 1 * 86_400), None  # a spreadsheet's serial

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12)
    hour += pl.when(half == "pm").then(12).otherwise(0)
    offset = number("hours") * 3600 + number("minutes") * 60
    parts = (
        cells.str.extract_groups(_CLOCK)
        .struct.unnest()
        .select(
            local=hour * 3600 + number("minute") * 60 + number("second"),
            offset=pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset),
            zoned=pl.col("sign").is_not_null() | pl.col("utc").is_not_null(),
        )
    )
    if not parts["zoned"].any():
        return parts["local"].to_numpy(), None
    hours = round(parts["offset"][0] / 3600)
    return (parts["local"] - parts["offset"]).to_numpy(), f"Etc/GMT{-hours:+d}" if hours else "UTC"
