"""A chosen set of features, with what was fitted for them, for a whole day or for one tick."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from relval.auction import kernels
from relval.auction.day import FIELDS, ByStock, Day
from relval.auction.feature_groups import earlier_days, extras, writeup
from relval.auction.feature_groups.group import Columns, FeatureGroup, group
from relval.auction.settings import EXTRA_GROUPS, MULTI_DAY_GROUPS, WRITEUP_GROUPS
from relval.errors import ModelError, SettingsError, suggest
from relval.store import storable


@group(memory=0)
def raw(day: Day) -> Columns:
    """The file's own columns."""
    for name in ("seconds_in_bucket", *FIELDS):
        yield name, day[name]


@group(memory=0)
def identity(day: Day) -> Columns:
    """Which stock it is."""
    yield "stock_id", day.stock_id


BUILT_IN: dict[str, FeatureGroup] = {
    "raw": raw,
    "identity": identity,
    **{name: getattr(writeup, name) for name in WRITEUP_GROUPS},
    **{name: getattr(extras, name) for name in EXTRA_GROUPS},
    **{name: getattr(earlier_days, name) for name in MULTI_DAY_GROUPS},
}

_SETS = {"all": (*WRITEUP_GROUPS, *EXTRA_GROUPS, *MULTI_DAY_GROUPS), "writeup": WRITEUP_GROUPS}
NOTEBOOK_GROUPS = ("raw", "identity", *WRITEUP_GROUPS)


def chosen_groups(
    names: Sequence[str], user_groups: Sequence[FeatureGroup] = ()
) -> tuple[str, ...]:
    """Spell out ``all`` and ``writeup``, add the user's groups, and put them in a fixed order."""
    own = [each.name for each in user_groups]
    wanted = {part for name in names for part in _SETS.get(name, [name])}
    for name in sorted(wanted - {*BUILT_IN, *own}):
        raise SettingsError(f"There is no group {name!r}. {suggest(name, [*BUILT_IN, *own])}")
    if not wanted and not own:
        raise SettingsError("--groups is empty. Name at least one, or all.")
    return (*(name for name in BUILT_IN if name in wanted), *own)


@storable("auction.Recipe")
@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureSet:
    """How a day becomes a matrix of features.

    Attributes
    ----------
    columns : each group's column names.
    weights : the index weights, where they are known.
    profile : each stock's usual quotes, where a group needs them.
    """

    columns: dict[str, tuple[str, ...]]
    weights: ByStock | None = None
    profile: ByStock | None = None

    @classmethod
    def of(
        cls,
        groups: Sequence[str],
        example: Day,
        user_groups: Sequence[FeatureGroup] = (),
        *,
        weights: ByStock | None = None,
        profile: ByStock | None = None,
    ) -> Self:
        """Learn the groups' column names from one day."""
        feature_set = cls(columns=dict.fromkeys(groups, ()), weights=weights, profile=profile)
        day = feature_set.informed(example)
        with np.errstate(all="ignore"):
            names = {
                each.name: tuple(name for name, _ in each.define(day))
                for each in feature_set._groups(user_groups)
            }
        feature_set = replace(feature_set, columns=names)
        for name, count in Counter([*feature_set.names, "date_id", "target"]).items():
            if count > 1:
                raise ModelError(f"There is already a column named {name!r}. Rename your feature.")
        return feature_set

    @property
    def names(self) -> list[str]:
        """Every column's name, in order."""
        return [name for names in self.columns.values() for name in names]

    @property
    def owners(self) -> np.ndarray:
        """Every column's group, in order."""
        return np.array([name for name, names in self.columns.items() for _ in names])

    def informed(self, day: Day) -> Day:
        """The day as features see it: without its targets, and with what was fitted."""
        parts = (self.weights, self.profile)
        weight, profile = (part.of(day.stock_id) if part else None for part in parts)
        memo = {} if day.memo is None else day.memo
        return replace(day, target=None, weight=weight, profile=profile, memo=memo)

    def matrix(
        self,
        day: Day,
        user_groups: Sequence[FeatureGroup] = (),
        *,
        tick: int | None = None,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """The features as float32 (columns, rows), for the day's rows or for those of one tick."""
        day = self.informed(day)
        cells = np.flatnonzero(day.present if tick is None else day.present[tick])
        out = np.empty((len(self.names), len(cells)), np.float32) if out is None else out
        memo, first = day.memo or {}, 0
        with np.errstate(all="ignore"):
            for each in self._groups(user_groups):
                names = self.columns[each.name]
                block, first = out[first : first + len(names)], first + len(names)
                when, known = memo.get(names, (None, None))
                if tick is not None and when == tick:  # another member of an ensemble had them
                    block[:] = known
                    continue
                _fill(block, names, each, _evaluated(each, day, tick), cells)
                if tick is not None and day.memo is not None:
                    day.memo[names] = tick, block.copy()
        return out

    def _groups(self, user_groups: Sequence[FeatureGroup]) -> list[FeatureGroup]:
        known = BUILT_IN | {each.name: each for each in user_groups}
        for name in self.columns.keys() - known.keys():
            raise ModelError(f"This model uses your feature {name!r}. Give its file as --features.")
        return [known[name] for name in self.columns]


def _evaluated(group: FeatureGroup, day: Day, tick: int | None) -> Iterator[tuple[str, np.ndarray]]:
    """A group's columns, flat. For one tick, only the ticks that it remembers are computed."""
    rows = slice(None) if tick is None else slice(tick, tick + 1)
    if tick is not None and group.memory is not None:
        day, rows = day.during(max(tick - group.memory, 0), tick + 1), slice(-1, None)
    for name, values in group.define(day):
        yield name, day.grid(values)[rows].ravel()


def _fill(
    block: np.ndarray,
    names: Sequence[str],
    group: FeatureGroup,
    columns: Columns,
    cells: np.ndarray,
) -> None:
    given: list[str] = []
    for name, values in columns:
        if len(given) < len(names):
            kernels.store_float32(values, cells, block[len(given)])
        given.append(name)
    if given != list(names):
        raise ModelError(
            f"The group {group.name!r} must give the same columns, in order, on every day."
        )
