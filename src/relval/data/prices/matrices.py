"""A sheet's numbers in their cells of a matrix of days by assets."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from relval.data.history import plain_time
from relval.data.io.column_names import LETTERED
from relval.data.io.sheet import Sheet
from relval.data.prices.panels import CLOSES

_LENIENT = ("amount", "open", "high", "low")
"""The fields in which an unreadable cell is only unknown, since no close depends on it."""


def ascending(distinct: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort the distinct values, joining those that were only spelled differently."""
    if (distinct[1:] > distinct[:-1]).all():
        return distinct, codes
    values, places = np.unique(distinct, return_inverse=True)
    return values, places.astype(np.uint32)[codes]


def values_of(sheet: Sheet, role: str, places: Sequence[int]) -> np.ndarray:
    """(rows, places) numbers."""
    if role == "member":
        cells = pl.DataFrame(
            [
                sheet[place].cast(pl.String).str.contains(r"(?i)^\s*(?:1|1\.0|t|true|y|yes)\s*$")
                for place in places
            ]
        )
        return cells.cast(pl.Float64).to_numpy(order="c")
    if role in LETTERED:
        words = pl.selectors.by_name(*map(str, places)) & pl.selectors.string()
        sheet.frame = sheet.frame.with_columns(pl.when(words.str.contains(r"\d")).then(words))
    table = sheet.number_table(places, lenient=role in _LENIENT)
    values = table.to_numpy(order="c") if table.width > 1 else table.to_series().to_numpy()[:, None]
    if role in CLOSES and np.fmin.reduce(values, axis=None) < 0:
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


def spread(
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
    if repeats and role in CLOSES:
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
