"""Prices as matrices of days by assets, and those of several files as one."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from relval.data.history import plain_time
from relval.data.io import files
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
    "total_return",
    "midpoint",
    "delisted",
)
CLOSES = ("adjusted", "close")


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
            for asset, day in np.argwhere(np.abs(known - new) > 0)[: int(role in CLOSES)]:
                raise DataError(
                    f"{panel.name} gives {panel.assets[asset]} a close of {new[asset, day]:.10g} "
                    f"on {plain_time(panel.times[day])}, and an earlier file gives "
                    f"{known[asset, day]:.10g}. Keep one of them."
                )
            fields[role][cells] = np.fmax(known, new)
    by_day = {role: np.ascontiguousarray(values.T) for role, values in fields.items()}
    layout = join_names(dict.fromkeys(panel.layout for panel in panels))
    return Panel(panels[0].name, layout, times, assets, by_day, panels[0].zone)


def with_spellings_joined(panel: Panel) -> tuple[Panel, list[str]]:
    """Join assets whose names differ only in case, width or a final stop; return those that went.

    The first spelling to have a close is kept. Two that have closes on one day stay apart, as the
    preferred share BCpC and the common share BCPC must.
    """
    spellings: dict[str, list[int]] = {}
    for place, name in enumerate(panel.assets):
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        spellings.setdefault(plain, []).append(place)
    gone: dict[int, int] = {}
    for places in (each for each in spellings.values() if len(each) > 1):
        closes = [panel.fields[role][:, places] for role in panel.fields.keys() & set(CLOSES)]
        priced = np.isfinite(closes).any(axis=0)
        if priced.sum(axis=1).max() == 1:
            first = places[np.argwhere(priced)[0, 1]]
            gone |= {place: first for place in places if place != first}
    if not gone:
        return panel, []
    fields = {role: values.copy() for role, values in panel.fields.items()}
    for values in fields.values():
        for place, first in gone.items():
            values[:, first] = np.fmax(values[:, first], values[:, place])
    kept = [place for place in range(len(panel.assets)) if place not in gone]
    joined = replace(
        panel,
        assets=[panel.assets[place] for place in kept],
        fields={role: values.take(kept, axis=1) for role, values in fields.items()},
    )
    return joined, [panel.assets[place] for place in gone]
