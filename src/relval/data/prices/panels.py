"""Sheets of prices, wide or long, as matrices of days by assets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from relval.data.calendar import Calendar
from relval.data.history import plain_time
from relval.data.io import files
from relval.data.io.column_names import RANGE
from relval.data.io.dates import is_date
from relval.data.io.sheet import Sheet
from relval.errors import DataError, join_names

MOST_PRICES = 250_000_000
FIELDS = (
    "adjusted",
    "close",
    "factor",
    "divisor",
    "previous",
    "volume",
    "amount",
    "open",
    "high",
    "low",
    "member",
    "delisting",
)
_LENIENT = ("amount", "open", "high", "low", "delisting")
"""The fields in which an unreadable cell is only unknown, since no close depends on it."""
_SEVERAL_A_DAY = 1.5  # an asset's mean number of rows on a date, from which they are intraday bars
_CLOSES = ("adjusted", "close")
_NAME_IT = "Name it with --column price=NAME"


@dataclass(frozen=True, eq=False)
class Panel:
    """Ascending times, sorted assets, and a (days, assets) matrix for each of `FIELDS` found."""

    name: str
    layout: str
    times: np.ndarray
    assets: list[str]
    fields: Mapping[str, np.ndarray]
    zone: str | None = None

    def until(self, last: Any) -> Self:
        """The rows up to the time `last`; all of them for None."""
        if last is None:
            return self
        rows = slice(np.searchsorted(self.times, last, side="right"))
        fields = {role: values[rows] for role, values in self.fields.items()}
        return replace(self, times=self.times[rows], fields=fields)


def panel_of(sheet: Sheet) -> Panel:
    """Read a sheet in whichever layout it has."""
    header = sheet.header
    if sum(map(is_date, header.names[1:9])) >= 3:
        return _across(sheet)
    time = _time_column(sheet)
    sheet.trim(next(iter(header.needed)) if time is None else time)
    sheet.require_rows()
    if time is None:
        sheet.notes.append(f"{sheet.name} has no dates, so its rows are numbered from 0.")
        times = day = np.arange(sheet.frame.height)
        zone = None
    else:
        times, day, zone = _bar_times(sheet, time)
    return replace(_laid_out(sheet, time, times, day), zone=zone)


def _laid_out(sheet: Sheet, time: int | None, times: np.ndarray, day: np.ndarray) -> Panel:
    header = sheet.header
    if header.is_tickers or not header.places.keys() & set(_CLOSES):
        return _wide(sheet, times, day, _asset_columns(sheet, time))
    if header.assets:
        columns = {role: header.places[role] for role in FIELDS if role in header.places}
        return _wide(sheet, times, day, columns, header.assets)
    return _long(sheet, times, day)


def merged(panels: Sequence[Panel]) -> Panel:
    """Several files' panels as one. Where they overlap, their closes must agree."""
    if len(panels) == 1:
        return panels[0]
    for panel in panels:
        if panel.times.dtype != panels[0].times.dtype:
            raise DataError(
                f"Of {panels[0].name} and {panel.name}, one has dates, intraday times or row "
                "numbers where the other doesn't. Give both the same."
            )
    times = pl.Series(np.concatenate([p.times for p in panels])).unique().sort().to_numpy()
    assets = sorted({asset for panel in panels for asset in panel.assets})
    files.check_cells(len(times), len(assets), f"{panels[0].name} with the others", MOST_PRICES)
    place = {asset: column for column, asset in enumerate(assets)}
    roles = {role for panel in panels for role in panel.fields}
    fields = {role: np.full((len(assets), len(times)), np.nan) for role in roles}
    for panel in panels:
        columns = np.array([place[asset] for asset in panel.assets])
        cells = np.ix_(columns, np.searchsorted(times, panel.times))
        for role, values in panel.fields.items():
            known, new = fields[role][cells], values.T
            for asset, day in np.argwhere(np.abs(known - new) > 0)[: int(role in _CLOSES)]:
                raise DataError(
                    f"{panel.name} gives {panel.assets[asset]} a close of {new[asset, day]:.10g} "
                    f"on {plain_time(panel.times[day])}, and an earlier file gives "
                    f"{known[asset, day]:.10g}. Keep one of them."
                )
            fields[role][cells] = np.fmax(known, new)
    by_day = {role: np.ascontiguousarray(values.T) for role, values in fields.items()}
    layout = join_names(dict.fromkeys(panel.layout for panel in panels))
    return Panel(panels[0].name, layout, times, assets, by_day, panels[0].zone)


def _bar_times(sheet: Sheet, time: int) -> tuple[np.ndarray, np.ndarray, str | None]:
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
    if not (has_clock or wanted or "clock" in sheet.header.places):
        return dates, day, None
    instants, codes, zone = sheet.instants(time)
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
    return dates, day, None


def _time_column(sheet: Sheet) -> int | None:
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
        if whole and (named or _counts(sheet, place) or numbers[0] > 18_000_000):
            return place
    if "asset" in sheet.header.places and "close" in sheet.header.places:
        sheet.lacks("the date", "Name it with --column date=NAME")
    return 0 if sheet.holds_text(0) else None


def _counts(sheet: Sheet, place: int) -> bool:
    """Whether a column starts by counting its rows."""
    steps = sheet[place].head(50).cast(pl.Float64, strict=False).diff().abs()
    return steps.count() > 0 and (steps == 1).all()


def _asset_columns(sheet: Sheet, time: int | None) -> dict[str, list[int]]:
    """In a wide sheet, every named column of numbers."""
    header = sheet.header
    others = [place for place in header.needed if place != time]
    roles = [header.vocabulary.role(header.names[place]) for place in others]
    known = [found[0] for found in roles if found and found[0] not in ("row", "date")]
    if "return" in known and len(others) < 10 and not set(RANGE) & set(known):
        sheet.lacks("closes, only for returns", "Give prices, not returns")
    fields = [header.names[p] for role in (*RANGE, "volume") for p in header.places.get(role, ())]
    if (
        len(known) >= max(2, len(others) / 2)
        or any(name.istitle() or len(name) > 5 for name in fields)  # LOW is a ticker
        or any(map(sheet.holds_text, header.text - {time}))
    ):
        sheet.lacks("closes", _NAME_IT)
    counters = [p for p in {*header.places.get("row", ()), *header.text} if _counts(sheet, p)]
    left = [p for p in others if not header.names[p] or p in counters or sheet.holds_text(p)]
    if filled := [header.names[p] or f"number {p + 1}" for p in left if sheet[p].count()]:
        sheet.notes.append(
            f"These columns hold no prices, and were left out: {join_names(filled)}."
        )
    columns = sorted(set(others) - set(left))
    if not columns:
        sheet.lacks("closes", "Give a date and one column of closes for each asset")
    return {"close": columns}


def _wide(
    sheet: Sheet,
    times: np.ndarray,
    day: np.ndarray,
    columns: Mapping[str, list[int]],
    owners: Sequence[str] | None = None,
) -> Panel:
    names = owners or sheet.header.names
    assets = sorted({names[place] for role in _CLOSES for place in columns.get(role, ())})
    times, day = _ascending(times, day)
    fields, place_of = {}, {asset: column for column, asset in enumerate(assets)}
    for role, places in columns.items():
        places = sorted((p for p in places if names[p] in place_of), key=names.__getitem__)
        if not places:
            continue
        values = _values(sheet, role, places)
        asset = np.array([place_of[names[place]] for place in places])
        if len(day) == len(times) and np.array_equal(asset, np.arange(len(assets))):
            fields[role] = values if (day[1:] > day[:-1]).all() else values[np.argsort(day)]
        else:
            fields[role] = _spread(sheet, role, places, values, (day, asset), (times, assets))
    if not owners and _looks_like_bars(fields["close"]):
        sheet.lacks("closes, and seems to hold one asset's open, high, low and close", _NAME_IT)
    return Panel(sheet.name, "wide, by field" if owners else "wide", times, assets, fields)


def _long(sheet: Sheet, times: np.ndarray, day: np.ndarray) -> Panel:
    times, day = _ascending(times, day)
    if (column := sheet.place("asset", "name")) is None:
        if sheet.header.assets is None and len(day) > 2 * len(times):
            sheet.lacks(
                "the asset, and has many rows for each date",
                "Name it with --column asset=NAME, or give one close for each day",
            )
        assets, asset = np.array([files.stem(sheet.name)]), np.zeros(len(day), np.uint32)
    else:
        names, asset = sheet.text(column)
        for blank in names.is_null().arg_true():
            sheet.refuse(int(np.argmax(asset == blank)), column, "the asset is blank. Fill it in")
        assets, asset = _ascending(names.to_numpy(), asset)
    files.check_cells(len(times), len(assets), sheet.name, MOST_PRICES)
    axes = times, assets.tolist()
    fields = {
        role: _spread(sheet, role, [place], _values(sheet, role, [place]), (day, asset), axes)
        for role in FIELDS
        if (place := sheet.place(role)) is not None
    }
    return Panel(sheet.name, "one asset" if len(assets) == 1 else "long", *axes, fields)


def _across(sheet: Sheet) -> Panel:
    """One row for each asset, and one column for each date."""
    names = sheet.header.names
    places = [place for place, name in enumerate(names) if is_date(name)]
    sheet.keep(sheet[0].is_not_null(), "blank rows")
    sheet.require_rows()
    dates = pl.DataFrame({"0": [names[place] for place in places]})
    top = Sheet(
        sheet.name, sheet.header, dates, np.full(len(places), sheet.header.body), sheet.options
    )
    times, day = _ascending(*top.times(0))
    tickers, asset = sheet.text(0)
    assets, asset = _ascending(tickers.fill_null("").to_numpy(), asset)
    values, axes = _values(sheet, "close", places), (times, assets.tolist())
    closes = _spread(sheet, "close", places, values, (day[None], asset[:, None]), axes)
    return Panel(sheet.name, "wide, with dates across", *axes, {"close": closes})


def _ascending(distinct: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort the distinct values, joining those that were only spelled differently."""
    if (distinct[1:] > distinct[:-1]).all():
        return distinct, codes
    values, places = np.unique(distinct, return_inverse=True)
    return values, places.astype(np.uint32)[codes]


def _values(sheet: Sheet, role: str, places: Sequence[int]) -> np.ndarray:
    """(rows, places) numbers."""
    if role == "member":
        cells = pl.DataFrame(
            [
                sheet[place].cast(pl.String).str.contains(r"(?i)^\s*(?:1|1\.0|t|true|y|yes)\s*$")
                for place in places
            ]
        )
        return cells.cast(pl.Float64).to_numpy(order="c")
    try:
        table = sheet.number_table(places)
    except DataError:
        if role not in _LENIENT:
            raise
        table = pl.DataFrame([sheet.readable_numbers(place) for place in places])
    values = table.to_numpy(order="c") if table.width > 1 else table.to_series().to_numpy()[:, None]
    if role in _CLOSES and np.fmin.reduce(values, axis=None) < 0:
        row, column = np.argwhere(values < 0)[0]
        series = values[:, column][~np.isnan(values[:, column])]
        flips = np.mean(np.diff(series < 0)) if len(series) > 3 else 0
        cause = (
            "These look like returns. Give prices"
            if flips > 0.25 and np.median(np.abs(series)) < 5
            else "A price can't be, and closes adjusted by subtracting dividends turn so. Export "
            "unadjusted closes, or ones adjusted by ratio"
        )
        sheet.refuse(row, places[column], f"{values[row, column]:g} is negative. {cause}")
    return values


def _spread(
    sheet: Sheet,
    role: str,
    places: Sequence[int],
    values: np.ndarray,
    codes: tuple[np.ndarray, np.ndarray],
    axes: tuple[np.ndarray, list[str]],
) -> np.ndarray:
    """Put (rows, places) values in their cells. A repeat is counted; a conflict is refused."""
    (day, asset), (times, assets) = codes, axes
    if day.ndim == 1:
        day, asset = day[:, None], asset.reshape(-1, len(places))
    cells = np.empty(values.shape, np.uint32)
    np.multiply(day, len(assets), out=cells, casting="unsafe")
    cells = np.add(cells, asset, out=cells, casting="unsafe").ravel()
    flat, size = values.ravel(), len(times) * len(assets)
    if len(cells) == size and (cells[1:] > cells[:-1]).all():
        return flat.reshape(len(times), len(assets))
    given = ~np.isnan(flat)
    chosen = slice(None) if given.all() else given
    matrix = np.full(size, np.nan)
    matrix[cells[chosen]] = flat[chosen]
    repeats = np.count_nonzero(given) - (size - np.count_nonzero(np.isnan(matrix)))
    if repeats and role in _CLOSES:
        for first in np.flatnonzero(given & (matrix[cells] != flat))[:1]:
            last = np.flatnonzero(given & (cells == cells[first]))[-1]
            when, which = divmod(int(cells[first]), len(assets))
            sheet.refuse(
                last // len(places),
                places[last % len(places)],
                f"a conflicting duplicate: {assets[which]} on {plain_time(times[when])} is "
                f"{flat[last]:.10g} here, and {flat[first]:.10g} on row "
                f"{sheet.rows[first // len(places)]}. Keep one close for each asset and day",
            )
        reason = "duplicate closes"
        sheet.dropped[reason] = max(sheet.dropped[reason], int(repeats))
    return matrix.reshape(len(times), len(assets))


def _looks_like_bars(values: np.ndarray) -> bool:
    """Whether two columns always lie between two others that stay close, as a high and low do."""
    if not 4 <= values.shape[1] <= 12:
        return False
    values = values[(values > 0).all(axis=1)][:250]
    under = np.asarray((values[:, :, None] <= values[:, None, :]).all(axis=0))
    for low, high in np.argwhere(under.astype(int) @ under >= 4) if len(values) >= 10 else ():
        inside = values[:, under[low] & under[:, high]]
        swap = len(np.unique(inside.argsort(axis=1, kind="stable"), axis=0)) > 1
        if swap and np.median(values[:, high] / values[:, low]) < 1.06:
            return True
    return False
