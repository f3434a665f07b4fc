"""Closes or whole bars, from any source."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from relval.data.calendar import Calendar
from relval.data.history import Prices, forward_filled, plain_time
from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Loaded, Source, cutoff, load
from relval.data.prices.adjustment import adjusted
from relval.data.prices.jumps import JUMP, jumps
from relval.data.prices.panels import FIELDS, Panel, merged, with_spellings_joined
from relval.data.prices.shapes import panel_of
from relval.data.provenance import Provenance, fingerprint
from relval.errors import DataError, join_names
from relval.settings import FileOptions, with_settings

_WORDS = Vocabulary(
    ("date", "clock", "asset", *FIELDS, "name", "other_date", "other_factor", "series"),
    unused=("row", "range", "return"),
    enough=(("date",), ("adjusted", "close")),
    kind="prices",
)
_LISTED_JUMPS = 200
_LOTS_OF_100 = (2, -1)
"""Powers of ten in the value traded, in money or in thousands of it, over volume times price."""


@with_settings(FileOptions)
def read_prices(source: Source, settings: FileOptions) -> tuple[Prices, Provenance]:
    """Read closes or bars, wide or long, and give the account of what was done to them.

    A blank, a zero price and a zero volume all mean that there was no trade.

    Parameters
    ----------
    source : a file, a folder, a glob, a list of those, or a pandas or polars frame.

    Examples
    --------
    >>> import polars as pl
    >>> rows = {"Date": ["2024-01-02", "2024-01-03"], "close": [10, 9], "pre_close": [10, 9]}
    >>> prices, provenance = read_prices(pl.DataFrame(rows))
    >>> prices.closes.ravel(), provenance.notes
    (array([10., 10.]), ('Closes were adjusted by the previous close: the table.',))
    """
    prices, provenance = read_closes(source, settings)
    if np.count_nonzero(~np.isnan(prices.closes).all(axis=1)) < 2:
        raise DataError(
            f"{provenance.name} has too little history: prices on one day, and a return needs two. "
            "Export a longer period."
        )
    return prices, provenance


def read_closes(source: Source, options: FileOptions) -> tuple[Prices, Provenance]:
    """Read closes as `read_prices` does, where a single day will do."""
    loaded = load(
        source, _WORDS.with_user_columns(options.column, {"price": "close"}), options, panel_of
    )
    panel, respelled = with_spellings_joined(merged(loaded.parts).until(cutoff()))
    if respelled:
        loaded.notes.append(
            f"These were joined to the assets whose names they misspell: {join_names(respelled)}."
        )
    names, times = np.array(panel.assets), panel.times
    fields = dict(panel.fields) | _without_zeros(panel, loaded)
    fields |= _delistings(fields)
    closes, notes = adjusted(fields, times, names, loaded.name)
    loaded.notes.extend(notes)
    quoted = fields.get("close") if closes is not fields.get("close") else None
    marks, volume = closes, _shares_traded(fields, loaded)
    if "midpoint" in fields:
        closes = _without(closes, fields["midpoint"] > 0, "midpoints with no trade", loaded)
    if volume is not None:
        closes = _without(closes, volume == 0, "closes with no volume", loaded)
    if "delisting" in fields and closes is not marks:  # it is paid on the last close that traded
        drift = forward_filled(marks) / forward_filled(closes)
        fields["delisting"] = fields["delisting"] + (1 + fields["delisting"]) * (drift - 1)
    blank = np.isnan(closes)
    _check(closes, blank, loaded.name)
    calendar = Calendar.infer(times, panel.zone, holidays=False)
    facts = {
        "layout": panel.layout,
        "days": len(times),
        "bar": str(calendar),
        "assets": len(names),
        **_gaps(blank),
        **_jumps(closes, times, names, loaded),
    }
    prices = Prices(
        times,
        tuple(panel.assets),
        closes,
        volume,
        quoted,
        calendar=calendar,
        **_other_fields(fields, closes),
    )
    digest = fingerprint(times, "\0".join(panel.assets), *prices.arrays().values())
    provenance = loaded.provenance(digest, plain_time(times[0]), plain_time(times[-1]), **facts)
    return prices, provenance


def _without(
    closes: np.ndarray, idle: np.ndarray, reason: str, loaded: Loaded[Panel]
) -> np.ndarray:
    idle &= ~np.isnan(closes)
    loaded.dropped[reason] += int(idle.sum())
    return np.where(idle, np.nan, closes) if idle.any() else closes


def _delistings(fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Returns under -100% are codes for unknown ones. A delisting's own row has no close."""
    found = {
        role: np.where(fields[role] >= -1, fields[role], np.nan)
        for role in fields.keys() & {"total_return", "delisting"}
    }
    if "delisted" in fields and "total_return" in fields:
        ended = fields["delisted"] > 0
        found["delisting"] = np.where(ended, found["total_return"], np.nan)
        found["close"] = np.where(ended, np.nan, fields["close"])
    return found


def _other_fields(fields: Mapping[str, np.ndarray], closes: np.ndarray) -> dict[str, Any]:
    """The open, high and low, adjusted as the close was; membership; and delisting returns.

    A price that is a jump away from its own bar's close is a bad tick, and is blanked.
    """
    found: dict[str, Any] = {"delisting": fields.get("delisting")}
    if "member" in fields:
        found["members"] = fields["member"] > 0
    for role in ("open", "high", "low"):
        if role in fields and "close" in fields:
            found[f"{role}s"] = ratio = fields[role] / fields["close"]
            ratio[(ratio > JUMP) | (ratio < 1 / JUMP)] = np.nan
            ratio *= closes
    return found


def _without_zeros(panel: Panel, loaded: Loaded[Panel]) -> dict[str, np.ndarray]:
    cleaned = {}
    for role in panel.fields.keys() & {"adjusted", "close"}:
        if (zero := panel.fields[role] == 0).any():
            cleaned[role] = np.where(zero, np.nan, panel.fields[role])
            loaded.dropped["closes of zero"] = max(
                loaded.dropped["closes of zero"], int(zero.sum())
            )
    return cleaned


def _shares_traded(fields: dict[str, np.ndarray], loaded: Loaded[Panel]) -> np.ndarray | None:
    """Volume in shares.

    An index or a currency has only zeros, so those before any volume are blank.
    """
    if "volume" not in fields:
        return None
    volume = fields["volume"]
    if (late := np.flatnonzero(~(volume[0] > 0))).size:
        reported = np.logical_or.accumulate(volume[:, late] > 0, axis=0)
        volume = volume.copy()
        volume[:, late] = np.where(reported, volume[:, late], np.nan)
    if "amount" not in fields:
        return volume
    closes = fields["close"] if "close" in fields else fields["adjusted"]
    for day, amount in enumerate(fields["amount"]):  # the first day that has all three settles it
        with np.errstate(all="ignore"):
            sizes = np.log10(amount / (volume[day] * closes[day]))
        if not (sizes := sizes[np.isfinite(sizes)]).size:
            continue
        if round(np.median(sizes)) not in _LOTS_OF_100:
            break
        loaded.notes.append("The value traded shows that volume is in lots of 100 shares.")
        return np.concatenate([volume[:day], volume[day:] * 100])
    return volume


def _check(closes: np.ndarray, blank: np.ndarray, name: str) -> None:
    if blank.all():
        raise DataError(f"{name} has no prices: every close is blank or zero. Export it again.")
    few = closes[-250:, :50]
    few = few[:, ~blank[-250:, :50].any(axis=0)] - 1
    if len(few) >= 30 and few.size and (np.abs(few.mean(axis=0)) < 0.02).all():
        spread, moves = few.std(axis=0), np.diff(few, axis=0).std(axis=0)
        if ((spread > 0.002) & (moves > spread)).all():
            raise DataError(
                f"{name} has values that scatter around 1 with no memory, so they look like gross "
                "returns. Give prices."
            )


def _gaps(blank: np.ndarray) -> dict[str, int]:
    """Blanks between an asset's first and last price, and the assets that start late or stop."""
    if not blank.any():
        return {"gaps": 0, "late_listings": 0, "early_endings": 0}
    traded = ~blank.all(axis=0)
    before, after = blank.argmin(axis=0)[traded], blank[::-1].argmin(axis=0)[traded]
    return {
        "gaps": int(blank.sum(axis=0)[traded].sum() - before.sum() - after.sum()),
        "late_listings": int(np.count_nonzero(before)),
        "early_endings": int(np.count_nonzero(after)),
    }


def _jumps(
    closes: np.ndarray, times: np.ndarray, names: np.ndarray, loaded: Loaded[Panel]
) -> dict[str, Any]:
    day, asset, ratio = jumps(closes)
    largest = np.argsort(-np.abs(np.log(ratio)), kind="stable")[:_LISTED_JUMPS]
    rows = [
        {"asset": str(names[asset[i]]), "date": plain_time(times[day[i]]), "move": ratio[i] - 1}
        for i in largest
    ]
    if rows:
        shown = "; ".join(f"{row['asset']} {row['move']:+.0%} on {row['date']}" for row in rows[:5])
        loaded.notes.append(
            f"Jumps by a factor of over {JUMP} may be unadjusted splits or bad ticks, and were "
            f"kept ({len(day):,}). The largest: {shown}."
        )
    return {"jump_count": len(day), "jumps": rows}
