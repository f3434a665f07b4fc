"""Prices that carry a user's signals, so that the walk-forward loop serves both together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from relval.data import Prices, Provenance, read_side_file
from relval.durations import parse_duration
from relval.errors import DataError, join_names
from relval.statarb.settings import RunSettings
from relval.statarb.user_signals.ranks import normal_scores
from relval.statarb.user_signals.reader import SignalTable, read_signals
from relval.statarb.user_signals.user_features import UserFeatures


@dataclass(frozen=True, eq=False, kw_only=True)
class PricesWithSignals(Prices):
    """`Prices`, and the user's signals.

    Attributes
    ----------
    signal_names : those of the file, and then those of the code.
    unverified : the names of the file's, which no leak finder can test.
    signal_scores : (bars, assets, signals) normal scores among the members, in 32nds of an SD.
    signal_ages : (bars, assets, signals) how many lengths of a bar ago each value was dated.
    """

    signal_names: tuple[str, ...]
    unverified: tuple[str, ...]
    signal_scores: np.ndarray
    signal_ages: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        """Every array that moves with time, by name."""
        signals = {"signal_scores": self.signal_scores, "signal_ages": self.signal_ages}
        return super().arrays() | signals


def signal_names(prices: Prices) -> tuple[str, ...]:
    """Return the names of the signals that `prices` carry."""
    return prices.signal_names if isinstance(prices, PricesWithSignals) else ()


def is_scored(prices: Prices) -> np.ndarray:
    """Mark the (bars, assets) among which signals are ranked: the members that have a price."""
    priced = ~np.isnan(prices.closes)
    return priced if prices.members is None else priced & prices.members


def read_tables(
    prices: Prices,
    provenance: Provenance,
    settings: RunSettings,
    is_reserved: Callable[[str], bool],
) -> tuple[dict[str, SignalTable], Provenance]:
    """Read ``--signals`` and compute ``--features``. Return their tables, by setting.

    A signal whose name `is_reserved`, or is in both, gets a suffix.
    """
    tables, life = {}, parse_duration(settings.signal_life)
    if settings.signals is not None:
        tables["signals"], side = read_side_file(
            "signals", settings, lambda own: read_signals(settings.signals, prices, life, own)
        )
        provenance = provenance.with_side_file("signals", side)
    if settings.features is not None:
        tables["features"] = UserFeatures.load(settings.features).signals(prices, life)
    taken = set[str]()
    for setting, table in tables.items():
        renamed = {
            name: f"{name}_{setting}"
            for name in table.columns
            if name in taken or is_reserved(name)
        }
        columns = {renamed.get(name, name): each for name, each in table.columns.items()}
        if len(columns) < len(table.columns):
            raise DataError(f"--{setting}: {join_names(renamed)} is taken as a name. Rename it.")
        tables[setting], taken = replace(table, columns=columns), taken | set(columns)
        notes = [
            f"The name {old} is taken, so your signal is {new}." for old, new in renamed.items()
        ]
        provenance = provenance.adding(notes=notes)
    return tables, provenance


def with_signals(
    prices: Prices, provenance: Provenance, tables: Mapping[str, SignalTable]
) -> tuple[Prices, Provenance]:
    """Add the `tables`' signals to the prices, as scores."""
    if not tables:
        return prices, provenance
    sources = {name: table for table in tables.values() for name in table.columns}
    shape, among = (*prices.closes.shape, len(sources)), is_scored(prices)
    scores, ages = np.empty(shape, np.int8), np.empty(shape, np.uint8)
    blank, flat, ended = [], [], []
    for place, (name, table) in enumerate(sources.items()):
        values, ages[..., place] = table.held(name)
        scores[..., place] = own = normal_scores(values, among)
        if np.isnan(values).all():
            blank.append(name)
        elif not (_varies(own, among) or _varies(ages[..., place], among & (own != 0))):
            flat.append(name)
        elif not own[-1].any():
            ended.append(name)
    notes = {
        "These signals have no value on any bar": blank,
        "These signals never tell the assets of a bar apart, so they can't help": flat,
        "These signals have no value on the last bar": ended,
    }
    signalled = PricesWithSignals(
        **{each.name: getattr(prices, each.name) for each in fields(Prices)},
        signal_names=tuple(sources),
        unverified=tuple(tables["signals"].columns) if "signals" in tables else (),
        signal_scores=scores,
        signal_ages=ages,
    )
    return signalled, provenance.adding(
        notes=[f"{what}: {join_names(names)}." for what, names in notes.items() if names]
    )


def _varies(values: np.ndarray, among: np.ndarray) -> bool:
    """Whether (bars, assets) integers differ `among` the assets of any bar."""
    bounds = np.iinfo(values.dtype)
    lowest = np.where(among, values, bounds.max).min(axis=1)
    return bool((lowest < np.where(among, values, bounds.min).max(axis=1)).any())
