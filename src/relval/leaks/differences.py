"""Comparing two outputs up to a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from relval.leaks.findings import ROWS, Leak

STEP, NTH = "__step", "__nth"
"""Each row's position among the input's times, and its number among rows with equal keys."""
STAMP, LATE = "__stamp", "__late"
"""The time that a row gives itself, and whether that lies after its step's, as in upsampling."""


@dataclass(frozen=True)
class KeyedOutput:
    """An output whose rows can be matched: by `STEP`, the `keys`, and `NTH`."""

    frame: pl.DataFrame
    keys: Sequence[str]

    @property
    def on(self) -> list[str]:
        """The columns that name a row."""
        return [STEP, *(name for name in (STAMP, LATE) if name in self.frame), *self.keys, NTH]

    @property
    def values(self) -> list[str]:
        """The other columns."""
        return [name for name in self.frame.columns if name not in self.on]

    def until(self, last: int) -> pl.DataFrame:
        """The rows up to step `last`."""
        return self.frame.filter(pl.col(STEP) <= last)


def keyed(frame: pl.DataFrame, steps: np.ndarray, keys: Sequence[str]) -> KeyedOutput:
    """Attach each row's step. NaN is a blank, and categories are their text."""
    frame = frame.with_columns(
        pl.selectors.float().fill_nan(None),
        (pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String),
        pl.Series(STEP, steps, pl.Int64),
    )
    names = [STAMP if STAMP in frame else STEP, *keys]
    repeats = frame.n_unique(names) < frame.height  # numbering a group for each row is slow
    nth = pl.int_range(pl.len()).over(names) if repeats else pl.repeat(0, pl.len(), dtype=pl.Int64)
    return KeyedOutput(frame.with_columns(nth.alias(NTH)), keys)


def matched(
    base: KeyedOutput, other: KeyedOutput, last: int
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Up to step `last`: the rows that both have, from each in one order; and those one lacks."""
    left, right = (side.until(last) for side in (base, other))
    right = right.cast({name: left.schema[name] for name in base.on}, strict=False)
    if left.select(base.on).equals(right.select(base.on)):
        return left, right, left.clear()
    places = (
        left.select(base.on)
        .with_row_index("left")
        .join(
            right.select(base.on).with_row_index("right"), on=base.on, how="full", nulls_equal=True
        )
    )
    both = places.drop_nulls(["left", "right"]).sort("left")
    lonely = [
        frame[places.filter(pl.col(theirs).is_null())[own]]
        .filter(pl.any_horizontal(pl.col(side.values).is_not_null()) if side.values else True)
        .select(base.on)
        for frame, side, own, theirs in (
            (left, base, "left", "right"),
            (right, other, "right", "left"),
        )
    ]
    alone = pl.concat(lonely)
    if LATE in alone:  # an output need not reach beyond the last time of its input
        alone = alone.filter(~(pl.col(LATE) & (pl.col(STEP) == last)))
    return left[both["left"]], right[both["right"]], alone


def gaps(was: pl.Series, became: pl.Series) -> np.ndarray:
    """How far each value moved, in units of its column's size; zero within rounding."""
    if not (was.dtype.is_numeric() and became.dtype.is_numeric()):
        same = was.dtype == became.dtype
        moved = (
            was.ne_missing(became)
            if same
            else was.cast(pl.String).ne_missing(became.cast(pl.String))
        )
        return moved.to_numpy().astype(float)
    a, b = (side.cast(pl.Float64).to_numpy() for side in (was, became))
    unequal = np.flatnonzero((a != b) & ~(np.isnan(a) & np.isnan(b)))
    sizes = np.zeros(len(a))
    if len(unequal):
        finite = np.abs(a[np.isfinite(a)])
        typical = finite.mean() if len(finite) else 0.0
        with np.errstate(invalid="ignore", divide="ignore"):
            moved = np.abs(a - b)[unequal] / (np.abs(a[unequal]) + typical)
        noise = 1e-5 if pl.Float32 in (was.dtype, became.dtype) else 1e-9
        sizes[unequal] = np.where(moved <= noise, 0, np.nan_to_num(moved, nan=1.0, posinf=1.0))
    return sizes


def leaks_between(base: KeyedOutput, other: KeyedOutput, last: int, times: pl.Series) -> list[Leak]:
    """What differs up to step `last`, although the inputs were equal up to there."""
    left, right, lonely = matched(base, other, last)

    def leak(column: str, rows: pl.DataFrame, at: int, was: Any, became: Any) -> Leak:
        row = rows.row(at, named=True)
        reach = last - row[STEP] + 1
        return Leak(
            column=column,
            reach=reach,
            whole_sample=last >= len(times) // 2 and reach > 0.6 * last,
            row={times.name: row.get(STAMP) or times[max(row[STEP], 0)]}
            | {key: row[key] for key in base.keys},
            cut=times[last],
            was=was,
            became=became,
        )

    found = []
    if lonely.height:
        found.append(
            leak(
                ROWS,
                lonely,
                int(lonely[STEP].to_numpy().argmin()),
                "in one output",
                "not in the other",
            )
        )
    for name in dict.fromkeys([*base.values, *other.values]):
        was, became = (side.get_column(name, default=None) for side in (left, right))
        if was is None or became is None:  # a column for a late listing holds nothing yet
            there = became if was is None else was
            blank = pl.Series([None] * left.height, dtype=pl.String)
            assert there is not None
            moved = (
                (there.cast(pl.String).is_in(["0", "0.0", "false"]).not_())
                .fill_null(False)
                .to_numpy()
            )
            was, became = (blank, there) if was is None else (there, blank)
        else:
            moved = gaps(was, became) > 0
        if moved.any():
            rows = np.flatnonzero(moved)
            at = int(rows[left[STEP].to_numpy()[rows].argmin()])
            found.append(leak(name, left, at, was[at], became[at]))
    return found


def compared(base: KeyedOutput, other: KeyedOutput, last: int) -> set[str]:
    """The columns, and `ROWS`, of which two outputs share a value up to step `last`."""
    left, _, _ = matched(base, other, last)
    return {name for name in base.values if left[name].count()} | ({ROWS} if left.height else set())


def furthest(leaks: Iterable[Leak]) -> list[Leak]:
    """For each column, the sighting that looked furthest ahead."""
    best: dict[str, Leak] = {}
    for leak in leaks:
        known = best.get(leak.column, leak)
        winner = leak if leak.reach > known.reach else known
        best[leak.column] = replace(winner, whole_sample=leak.whole_sample or known.whole_sample)
    return list(best.values())
