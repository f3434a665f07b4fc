"""Which column of a sheet of prices has the times, and whether they are dates or instants."""

import datetime as dt

import numpy as np
import polars as pl

from relval.data.calendar import Calendar, is_weekend
from relval.data.io.sheet import Sheet
from relval.errors import DataError

_SEVERAL_A_DAY = 1.5  # an asset's mean number of rows on a date, from which they are intraday bars
_EARLIEST_MIDNIGHT = np.timedelta64(10, "h")  # in UTC, that of the easternmost zone
_WEEK = 5
_SUNDAY_ZONES = frozenset({
    "UTC", "Africa/Cairo", "Asia/Amman", "Asia/Bahrain", "Asia/Dhaka", "Asia/Dubai",
    "Asia/Jerusalem", "Asia/Kathmandu", "Asia/Kuwait", "Asia/Muscat", "Asia/Qatar", "Asia/Riyadh",
    "Asia/Tehran", "Asia/Tel_Aviv",
})  # fmt: skip
"""The zones of markets that trade on Sundays, or have done."""


def bar_times(sheet: Sheet, time: int) -> tuple[np.ndarray, np.ndarray, str | None]:
    """The distinct times, each row's place among them, and their zone.

    They are dates, unless an asset has several bars on most dates. Times with a zone take their
    dates in that of ``--timezone``, or else as they are written.
    """
    column, wanted = sheet[time], sheet.options.timezone
    dates, day = sheet.times(time, serial=time not in sheet.header.places.get("row", ()))
    if dates.dtype.kind != "M":
        return dates, day, None
    if column.dtype == pl.Datetime:
        has_clock = column.dt.time().n_unique() > 1
    else:
        has_clock = len(np.unique(dates)) < len(dates)
    if not (has_clock or wanted or "clock" in sheet.header.places or _is_shifted(dates)):
        return dates, day, None
    instants, codes, zone = sheet.instants(time)
    if wanted and not zone and _are_midnights(instants, wanted):
        zone = "UTC"
    if zone and wanted:
        zone, dates, day = wanted, Calendar(zone=wanted).dates(instants), codes
    asset = sheet.place("asset", "name")
    rows = pl.DataFrame(
        {
            "instant": instants[codes],
            "date": dates[day],
            "asset": "" if asset is None else sheet[asset],
        }
    )
    if asset is None:  # in a table of several markets, each has its own rows
        priced = (
            sheet[place].is_not_null() for place in sheet.header.needed[::-1] if place != time
        )
        rows = rows.filter(next(priced, True))
    if rows.n_unique(["asset", "instant"]) >= _SEVERAL_A_DAY * rows.n_unique(["asset", "date"]) > 0:
        return instants, codes, zone
    if wanted not in _SUNDAY_ZONES and zone in (None, "UTC", wanted):
        local = Calendar(zone=zone).stamps(instants).dt.replace_time_zone(None).to_numpy()
        _check_week(sheet, time, local[codes])
    return dates, day, None


def _is_shifted(dates: np.ndarray) -> bool:
    """Whether dates fall at weekends and never on Fridays, as they do when each is a day early."""
    return bool(is_weekend(dates).any()) and not np.is_busday(dates, "Fri").any()


def _are_midnights(instants: np.ndarray, zone: str) -> bool:
    """Whether times that name no zone would each, in UTC, be the start of a day in `zone`."""
    return bool((Calendar(zone=zone).stamps(instants).dt.time() == dt.time()).all())


def _check_week(sheet: Sheet, time: int, instants: np.ndarray) -> None:
    """East of Greenwich, midnight is the evening before in UTC."""
    dates = instants.astype("datetime64[D]")
    late = instants - dates >= _EARLIEST_MIDNIGHT
    if _is_shifted(dates[late]):
        row = int(np.argmax(late & is_weekend(dates)))
        sheet.refuse(
            row,
            time,
            f"{sheet[time][row]} is at a weekend, and no bar is on a Friday. Daily bars that are "
            "stamped in UTC fall a day early. Add the market's own zone, such as "
            "--timezone Asia/Tokyo",
        )
    if _is_shifted(dates) and len(np.unique(dates)) >= _WEEK:
        sheet.notes.append("The dates fall on weekends and never on Fridays, and were kept so.")


def check_other_dates(sheet: Sheet, time: int, dates: np.ndarray, day: np.ndarray) -> None:
    """Refuse a second column of dates that could as well date the prices, and says otherwise."""
    header = sheet.header
    if "date" in dict(header.vocabulary.given) or header.vocabulary.is_declared:
        return
    for place in sorted({*date_columns(sheet), *header.places.get("other_date", ())} - {time}):
        try:
            others, codes = sheet.times(place)
        except DataError:  # it has blanks or words, so it dates something else
            continue
        if others.dtype != dates.dtype:
            continue
        differs = others[codes] != dates[day]
        if differs.any() and 2 * len(np.unique(others)) > len(np.unique(dates)) > 2:
            row = int(np.argmax(differs))
            sheet.refuse(
                row,
                place,
                f"{sheet[place][row]} is a second date, which differs from that in "
                f"{header.names[time]!r}. Say which one dates the prices, with --column date=NAME",
            )


def date_columns(sheet: Sheet) -> list[int]:
    """The columns that are named as the date is, or that were parsed and start with a date."""
    header = sheet.header
    texts = {int(name) for name, kind in sheet.frame.schema.items() if not kind.is_numeric()}
    candidates = texts & set(header.needed) - header.text
    return sorted({*header.places.get("date", ()), *filter(sheet.holds_dates, candidates)})


def time_column(sheet: Sheet) -> int | None:
    """By its name; else the first with dates; else one of row numbers, which T may not be."""
    if (named := sheet.place("date")) is not None:
        return named
    places = [place for place in sheet.header.needed if place not in sheet.header.text or not place]
    for place in places[:5] + places[5:][-5:]:
        if sheet.holds_dates(place):
            return place
    for place in (0, *sheet.header.places.get("row", ())):
        cells = sheet[place].head(50).drop_nulls()
        numbers = cells.cast(pl.Float64, strict=False).drop_nulls()
        named = place in sheet.header.places.get("row", ()) or not sheet.header.names[place]
        whole = len(numbers) > 0 and (numbers % 1 == 0).all()
        if whole and (named or counts_rows(sheet, place) or numbers[0] > 18_000_000):
            return place
    if "asset" in sheet.header.places and "close" in sheet.header.places:
        sheet.lacks("the date", "Name it with --column date=NAME")
    return 0 if sheet.holds_text(0) else None


def counts_rows(sheet: Sheet, place: int) -> bool:
    """Whether a column starts by counting its rows."""
    steps = sheet[place].head(50).cast(pl.Float64, strict=False).diff().abs()
    return steps.count() > 0 and (steps == 1).all()
