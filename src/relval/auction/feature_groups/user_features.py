"""A user's feature file: each public function takes a `Day`, and is a group."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from relval.auction.day import LOOKBACK, ByStock, Day
from relval.auction.feature_groups.feature_set import BUILT_IN, FeatureSet
from relval.auction.feature_groups.group import Columns, FeatureGroup
from relval.auction.feature_groups.profiles import profile_after
from relval.auction.history import AuctionData, closed_day, columns_of
from relval.engine import load_file, user_code_errors
from relval.errors import LeakError, ModelError, join_names
from relval.leaks import find_leaks

_TIME = "seconds_in_bucket"
_FEWEST_TICKS = 4


def load_groups(path: Path) -> tuple[FeatureGroup, ...]:
    """The file's own public functions, in order. Those that it imports are not features."""
    names = load_file(path)
    functions = {
        name: value
        for name, value in names.items()
        if inspect.isfunction(value) and value.__module__ == names["__name__"] and name[0] != "_"
    }
    if not functions:
        raise ModelError(
            f"{path} defines no public function. Write one such as "
            "`def lean(day): return day.bid_size / day.ask_size`."
        )
    for name in sorted(functions.keys() & {*BUILT_IN, "all", "writeup"}):
        raise ModelError(f"{name!r} in {path} is the name of a built-in group. Rename yours.")
    return tuple(FeatureGroup(name, _Definition(name, each)) for name, each in functions.items())


def checked_groups(path: Path, history: AuctionData) -> tuple[FeatureGroup, ...]:
    """Load the groups, and refuse any whose value at a tick depends on a later one.

    A function sees none of its own day's targets, so only later ticks can leak. The check cuts the
    fullest day after every tick.
    """
    groups = load_groups(path)
    sizes = np.diff(history.bounds)
    day = history.day(int(np.flatnonzero(sizes == sizes.max())[-1]))
    even = ByStock(day.stock_id, np.full(len(day.stock_id), 1 / len(day.stock_id)))
    fitted: dict[str, Any] = {"weights": history.weights or even, "profile": profile_after([day])}
    FeatureSet.of(
        [*BUILT_IN, *(each.name for each in groups)], day, groups, **fitted
    )  # names clash?
    feature_set = FeatureSet.of([each.name for each in groups], day, groups, **fitted)

    def compute(rows: pl.DataFrame) -> pl.DataFrame:
        changed = replace(AuctionData.of(rows), earlier=earlier).day(0)
        columns = dict(zip(feature_set.names, feature_set.matrix(changed, groups), strict=True))
        return rows.select(_TIME, "stock_id").with_columns(**columns)

    earlier = _stand_ins(day)
    table = pl.DataFrame(columns_of(replace(day, target=None)))
    if (ticks := table[_TIME].n_unique()) >= _FEWEST_TICKS:
        found = find_leaks(compute, table, time=_TIME, cuts=ticks)
        if found.leaks:
            raise LeakError(
                f"In {path}, these depend on later ticks: {join_names(found.columns)}. Along time, "
                "use day.lag, day.diff, day.rolling or day.running_mean, which only look back."
            )
        if found.random:
            raise ModelError(
                f"In {path}, these differ from one call to the next: {join_names(found.random)}. "
                "A feature must depend on the day alone."
            )
    return groups


def _stand_ins(day: Day) -> dict[int, Day]:
    """Made-up earlier days. Blanks would hide a leak in any feature that also uses those."""
    rng, shape = np.random.default_rng(0), day.present.shape
    days = {}
    for date in range(day.date_id - LOOKBACK, day.date_id):
        moves = rng.standard_normal(shape) + rng.standard_normal((shape[0], 1))
        days[date] = closed_day(date, day, ByStock(day.stock_id, moves))
    return days


@dataclass(frozen=True)
class _Definition:
    """A function that returns an array, or a dict of them, or yields names and arrays."""

    name: str
    function: Callable[[Day], Any]

    def __call__(self, day: Day) -> Columns:
        with user_code_errors(f"Your feature {self.name}"):
            given = self.function(day)
            pairs: Iterable[Any] = [(self.name, given)]
            if isinstance(given, Mapping) or inspect.isgenerator(given):
                pairs = given.items() if isinstance(given, Mapping) else given
            columns = [(str(name), self._grid(values, day)) for name, values in pairs]
        if not columns:
            raise ModelError(f"Your feature {self.name} gives no columns.")
        return iter(columns)

    def _grid(self, values: Any, day: Day) -> np.ndarray:
        try:
            if values is not None:
                return np.broadcast_to(np.asarray(values, float), day.present.shape)
        except TypeError, ValueError:
            pass
        raise ModelError(
            f"Your feature {self.name} must give numbers that broadcast to (ticks, stocks), here "
            f"{day.present.shape}; it gave {getattr(values, 'shape', type(values).__name__)}."
        )
