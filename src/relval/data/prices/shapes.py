"""Sheets of prices, wide or long, as matrices of days by assets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data.io import files
from relval.data.io.cells import BLANKS
from relval.data.io.column_names import RANGE
from relval.data.io.dates import is_date
from relval.data.io.header import Header
from relval.data.io.sheet import NoRows, Sheet
from relval.data.layouts.conventions import apply_conventions
from relval.data.prices.matrices import ascending, spread, values_of
from relval.data.prices.panels import CLOSES, FIELDS, MOST_PRICES, Panel, merged
from relval.data.prices.times import (
    bar_times,
    check_other_dates,
    counts_rows,
    date_columns,
    time_column,
)
from relval.errors import join_names

_NAME_IT = "Name it with --column price=NAME"


def panel_of(sheet: Sheet) -> Panel:
    """Read a sheet in whichever shape it has."""
    apply_conventions(sheet)
    header = sheet.header
    _leave_out_unwanted_adjusted(sheet)
    if sum(map(is_date, header.names[1:9])) >= 3:
        return _across(sheet)
    if blocks := _blocks(sheet):
        return _by_block(sheet, blocks)
    time = time_column(sheet)
    sheet.trim(next(iter(header.needed)) if time is None else time)
    sheet.require_rows()
    if time is None:
        sheet.notes.append(f"{sheet.name} has no dates, so its rows are numbered from 0.")
        times = day = np.arange(sheet.frame.height)
        zone = None
    else:
        times, day, zone = bar_times(sheet, time)
        check_other_dates(sheet, time, times, day)
    return replace(_laid_out(sheet, time, times, day), zone=zone)


def _laid_out(sheet: Sheet, time: int | None, times: np.ndarray, day: np.ndarray) -> Panel:
    header = sheet.header
    if header.is_tickers or not header.places.keys() & set(CLOSES):
        return _wide(sheet, times, day, _asset_columns(sheet, time))
    if header.assets:
        columns = {role: header.places[role] for role in FIELDS if role in header.places}
        return _wide(sheet, times, day, columns, header.assets)
    return _long(sheet, times, day)


def _leave_out_unwanted_adjusted(sheet: Sheet) -> None:
    """A column that the user named as the price wins over an adjusted close."""
    given, places = dict(sheet.header.vocabulary.given), sheet.header.places
    if "close" in given and "adjusted" not in given and "adjusted" in places:
        del places["adjusted"]
        sheet.notes.append(f"{given['close']!r} was used as asked, and not the adjusted close.")


def _blocks(sheet: Sheet) -> list[list[int]]:
    """Where each asset has dates of its own: each column of dates, and those up to the next."""
    header = sheet.header
    is_long = "asset" in header.places or (header.places.keys() & set(CLOSES) and not header.assets)
    if (is_long and not header.is_tickers) or len(starts := date_columns(sheet)) < 2:
        return []
    filled = [place for place in header.needed if sheet[place].count() or header.names[place]]
    ends = [*starts[1:], len(header.names)]
    blocks = [[p for p in filled if a <= p < b] for a, b in zip(starts, ends, strict=True)]
    before = [p for p in filled if p < starts[0] and not counts_rows(sheet, p)]
    return blocks if not before and min(map(len, blocks)) > 1 else []


def _by_block(sheet: Sheet, blocks: Sequence[list[int]]) -> Panel:
    header, panels = sheet.header, []
    for first, *others in blocks:
        names = ["date", *(header.names[place] or header.names[first] for place in others)]
        owners = header.assets and [header.assets[place] for place in (first, *others)]
        frame = pl.DataFrame({str(i): sheet[place] for i, place in enumerate((first, *others))})
        own = Header(names, owners, header.body, replace(header.vocabulary, given=(), layout=None))
        block = replace(sheet, header=own, frame=frame)
        blank = pl.all().cast(pl.String).str.strip_chars().str.to_lowercase().is_in(BLANKS)
        padding = frame.select(pl.all_horizontal(blank.fill_null(True))).to_series()
        block.frame, block.rows = (
            frame.filter(~padding),
            np.asarray(sheet.rows)[~padding.to_numpy()],
        )
        try:
            panels.append(panel_of(block))
        except NoRows:
            sheet.dropped["assets with no rows"] += 1
    if not panels:
        raise NoRows(f"{sheet.name} has a header and no rows. Export it again.")
    return replace(merged(panels), layout="wide, with dates for each asset")


def _check_meaning(sheet: Sheet, asset: np.ndarray) -> None:
    """Refuse a column that would change what the closes mean, and that nothing here reads."""
    places = sheet.header.places
    for place in places.get("series", ()):
        rows = pl.DataFrame({"asset": asset, "series": sheet[place]})
        mixed = pl.col("series") != pl.col("series").drop_nulls().first().over("asset")
        for row in rows.select(mixed).to_series().arg_true().head(1):
            sheet.refuse(
                row,
                place,
                f"{sheet[place][row]!r} is not what this asset's first row has, so its prices are "
                "of several kinds. Keep the rows of one, in the file or with a layout's `keep`",
            )
    if "other_factor" in places and not places.keys() & {"adjusted", "factor", "divisor"}:
        factors = sheet.number_table(places["other_factor"][:1], lenient=True).to_series()
        for row in (~factors.is_in([0.0, 1.0])).arg_true().head(1):
            sheet.refuse(
                row,
                places["other_factor"][0],
                "there is a factor here, and the file doesn't say whether its closes allow for it. "
                "If they do, add --column adjusted=NAME; if not, export adjusted closes",
            )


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
    counters = [p for p in {*header.places.get("row", ()), *header.text} if counts_rows(sheet, p)]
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
    assets = sorted({names[place] for role in CLOSES for place in columns.get(role, ())})
    times, day = ascending(times, day)
    fields, place_of = {}, {asset: column for column, asset in enumerate(assets)}
    for role, places in columns.items():
        places = sorted((p for p in places if names[p] in place_of), key=names.__getitem__)
        if not places:
            continue
        values = values_of(sheet, role, places)
        asset = np.array([place_of[names[place]] for place in places])
        if len(day) == len(times) and np.array_equal(asset, np.arange(len(assets))):
            fields[role] = values if (day[1:] > day[:-1]).all() else values[np.argsort(day)]
        else:
            fields[role] = spread(sheet, role, places, values, (day, asset), (times, assets))
    if not owners and _looks_like_bars(fields["close"]):
        sheet.lacks("closes, and seems to hold one asset's open, high, low and close", _NAME_IT)
    return Panel(sheet.name, "wide, by field" if owners else "wide", times, assets, fields)


def _long(sheet: Sheet, times: np.ndarray, day: np.ndarray) -> Panel:
    times, day = ascending(times, day)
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
        assets, asset = ascending(names.to_numpy(), asset)
    files.check_cells(len(times), len(assets), sheet.name, MOST_PRICES)
    _check_meaning(sheet, asset)
    axes = times, assets.tolist()
    fields = {
        role: spread(sheet, role, [place], values_of(sheet, role, [place]), (day, asset), axes)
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
    times, day = ascending(*top.times(0))
    tickers, asset = sheet.text(0)
    assets, asset = ascending(tickers.fill_null("").to_numpy(), asset)
    values, axes = values_of(sheet, "close", places), (times, assets.tolist())
    closes = spread(sheet, "close", places, values, (day[None], asset[:, None]), axes)
    return Panel(sheet.name, "wide, with dates across", *axes, {"close": closes})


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
