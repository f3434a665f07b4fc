"""The durable count of trials: which variants were tried on which market, over which period.

A market is known by how its series moved, and not by a file, a name or a hash. So the count
survives one more row, one asset fewer, rounding, rescaling and renaming.
"""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from relval.kernels import kernel
from relval.store.database import transaction

_SERIES, _TIMES = 32, 256  # in the sample that is kept of a market
_FEWEST_MOVES = 8
_TOLERANCE, _AGREEMENT = 0.3, 0.8  # so near, in typical moves, on such a share of the moves
_NEW_SHARE = 0.25  # data with more of its times outside a sample's span adds a sample
_INSERT = """
    INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (market, command, variant, first, last)
    DO UPDATE SET count = MAX(count, excluded.count)
"""


class MarketSeries(NamedTuple):
    """(times,) and the (times, series) levels that identify a market, such as log prices."""

    times: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class Trials:
    """Variants that were scored from `first` to `last`.

    Attributes
    ----------
    variants : how many trials each key stands for. A key counts once, however often it is run.
    at_least : a count that the user declared, or that an earlier run showed.
    """

    command: str
    first: str | int
    last: str | int
    variants: Mapping[str, int]
    at_least: int = 0


def record_trials(
    market: MarketSeries, fingerprint: str, name: str, batches: Iterable[Trials]
) -> tuple[int, str | None]:
    """Add each batch to the record. Return the count for the last, and why it wasn't kept, if so.

    The count is of the distinct variants of that command whose periods overlap the batch's.
    """
    count = 0
    with transaction() as (record, problem):
        key = _market_key(record, market, fingerprint, name)
        for batch in batches:
            place, period = (key, batch.command), (batch.first, batch.last)
            rows = [(*place, variant, *period, n) for variant, n in batch.variants.items()]
            record.executemany(_INSERT, rows)
            count = _count(record, *place, *period)
            if batch.at_least > count:
                declared = f"{count} to {batch.at_least}, from {batch.first}"
                record.execute(_INSERT, (*place, declared, *period, batch.at_least - count))
                count = batch.at_least
    return max(count, 1), problem


def trials_now(fingerprint: str, command: str, first: Any, last: Any) -> int | None:
    """Return today's count for an earlier run's market and period; None if it isn't on record."""
    with transaction() as (record, _):
        found = record.execute("SELECT market FROM samples WHERE fingerprint = ?", [fingerprint])
        counts = [_count(record, key, command, first, last) for (key,) in found.fetchall()]
    return max(counts, default=0) or None


def trial_record() -> pl.DataFrame:
    """Return the whole record: a row for each market and command, the latest first."""
    query = """
        SELECT (SELECT name FROM samples WHERE samples.market = tried.market ORDER BY rowid DESC),
            command, CAST(MIN(first) AS TEXT), CAST(MAX(last) AS TEXT), SUM(count)
        FROM (
            SELECT market, command, MIN(first) AS first, MAX(last) AS last, MAX(count) AS count,
                MAX(rowid) AS latest
            FROM trials GROUP BY market, command, variant
        ) AS tried GROUP BY market, command ORDER BY MAX(latest) DESC
    """
    schema = dict.fromkeys(("data", "command", "first", "last"), pl.String) | {"trials": pl.Int64}
    with transaction() as (record, _):
        return pl.DataFrame(record.execute(query).fetchall(), schema, orient="row")


def _count(record: sqlite3.Connection, key: str, command: str, first: Any, last: Any) -> int:
    query = """
        SELECT TOTAL(count) FROM (
            SELECT MAX(count) AS count FROM trials
            WHERE market = ? AND command = ? AND last >= ? AND first <= ? GROUP BY variant
        )
    """
    return int(record.execute(query, (key, command, first, last)).fetchone()[0])


def _market_key(
    record: sqlite3.Connection, market: MarketSeries, fingerprint: str, name: str
) -> str:
    """Find the market among those on record, joining any that turn out to be one; or add it."""
    query = "SELECT market FROM samples WHERE fingerprint = ?"
    if known := record.execute(query, [fingerprint]).fetchone():
        return known[0]
    dated = market.times.dtype.kind == "M"
    times = (market.times.astype("datetime64[s]") if dated else market.times).astype(np.int64)
    keys, covered = [], False
    query = "SELECT market, times, levels FROM samples WHERE times IS NOT NULL"
    for key, *blobs in record.execute(query):
        then = np.frombuffer(blobs[0], np.int64)
        levels = np.frombuffer(blobs[1], np.float32).reshape(len(then), -1)
        if _is_same_market(then, levels, times, market.levels):
            keys.append(key)
            covered |= np.mean((times < then[0]) | (times > then[-1])) <= _NEW_SHARE
    key = min(keys, default=fingerprint)
    for other in set(keys) - {key}:
        for table in ("samples", "trials"):
            record.execute(
                f"UPDATE OR REPLACE {table} SET market = ? WHERE market = ?", (key, other)
            )
    sample = (None, None) if covered else _sample(times, market.levels)
    name = name.encode(errors="replace").decode()
    record.execute("INSERT INTO samples VALUES (?, ?, ?, ?, ?)", (fingerprint, key, name, *sample))
    return key


def _sample(times: np.ndarray, levels: np.ndarray) -> tuple[bytes, bytes]:
    """Evenly spaced times, of evenly spaced series among the fuller half."""
    rows = _evenly(len(times), _TIMES)
    known = np.isfinite(levels[rows]).sum(axis=0)
    full = np.flatnonzero(known >= known.max() / 2)
    kept = levels[np.ix_(rows, full[_evenly(len(full), _SERIES)])]
    return times[rows].tobytes(), kept.astype(np.float32).tobytes()


def _evenly(length: int, most: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def _is_same_market(then: np.ndarray, old: np.ndarray, times: np.ndarray, new: np.ndarray) -> bool:
    """Whether two of the sampled series are in the new data; one, where either has no more."""
    rows = np.minimum(np.searchsorted(times, then), len(times) - 1)
    shared = times[rows] == then
    if shared.sum() <= _FEWEST_MOVES:
        return False
    before, after = (
        np.ascontiguousarray(np.diff(each, axis=0).T, float)
        for each in (old[shared], new[rows[shared]])
    )
    return _has_twins(before, after, min(2, old.shape[1], new.shape[1]))


@kernel
def _has_twins(old: np.ndarray, new: np.ndarray, needed: int) -> bool:
    """Whether so many rows of (series, times) `old` moves have a row in `new` that agrees."""
    for moves in old:
        tolerance = _TOLERANCE * np.nanmedian(np.abs(moves))
        for other in new:
            near = far = 0
            for t in range(len(moves)):
                gap = abs(moves[t] - other[t])
                near += gap < tolerance
                far += gap >= tolerance
                if far > _FEWEST_MOVES + near:
                    break
            if near >= _FEWEST_MOVES and near >= _AGREEMENT * (near + far):
                needed -= 1
                break
        if needed == 0:
            return True
    return False
