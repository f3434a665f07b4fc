"""From what a file gives to closes whose changes are returns. No row depends on a later one."""

from collections.abc import Mapping

import numpy as np

from relval.data.history import forward_filled
from relval.errors import DataError, join_names

_ROUNDING = 2e-4
_MOST_EVENTS = 0.2  # dividends and splits fall on a far smaller share of the days
_FEWEST_DOUBTFUL = 3
_LONG_WEEKEND = 4
_DAILY_MOVE, _SURE = 0.03, 10.0  # a typical SD of returns, and a decisive log likelihood ratio


def adjusted(
    fields: Mapping[str, np.ndarray], times: np.ndarray, assets: np.ndarray, name: str
) -> tuple[np.ndarray, list[str]]:
    """Return the adjusted closes, and notes on how they were found.

    On each day an asset takes the best that it has had so far: its adjusted close; else its
    stated returns; else its close by a factor; else its close by the previous close.
    What is adjusted here keeps its first close,
    and a better source that starts late carries on from where the series stands.
    """
    given, quoted = fields.get("adjusted"), fields.get("close")
    if quoted is None:
        return fields["adjusted"], []
    factor = fields.get("factor")
    if "divisor" in fields:
        factor = (1 if factor is None else np.nan_to_num(factor, nan=1)) / _positive(
            fields["divisor"]
        )
    if given is not None and not (np.isnan(given) & ~np.isnan(quoted)).any():
        if factor is not None:
            _check_factor(quoted, given, name)
        return given, ["The adjusted close was used, not the close."]
    notes, closes = list[str](), quoted
    open_ = np.ones(quoted.shape, bool) if given is None else ~_has_begun(given)
    if factor is not None:
        factor = np.where(open_, _positive(factor), np.nan)
        closes = _scaled(
            closes, _by_factor(factor, quoted, name), assets, "adjustment factor", notes
        )
    if "total_return" in fields:
        closes = _by_returns(fields["total_return"], closes, splits_known=factor is not None)
        notes = ["Closes follow the stated returns, from each asset's first price."]
    elif "previous" in fields:
        if factor is not None:  # a factor's first day has no step of its own
            open_[1:] &= ~_has_begun(factor)[:-1]
        previous = np.where(open_, _positive(fields["previous"]), np.nan)
        scale, doubtful = _by_previous(previous, quoted, times)
        closes = _scaled(closes, scale, assets, "previous close", notes)
        if doubtful.any():
            notes.append(
                "The previous close so often differs from the row before that rows must be "
                "missing. From where that shows, these were not adjusted: "
                f"{join_names(assets[doubtful])}."
            )
    if given is None or np.isnan(given).all():
        return closes, notes
    return _spliced(closes, given), ["The adjusted close was used, not the close.", *notes]


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)


def _has_begun(values: np.ndarray) -> np.ndarray:
    return np.logical_or.accumulate(~np.isnan(values), axis=0)


def _first(values: np.ndarray) -> np.ndarray:
    """(1, assets) each column's first value that isn't blank."""
    return np.take_along_axis(values, (~np.isnan(values)).argmax(axis=0)[None], axis=0)


def _scaled(
    closes: np.ndarray, scale: np.ndarray, assets: np.ndarray, source: str, notes: list[str]
) -> np.ndarray:
    if not (changed := (scale != 1).any(axis=0)).any():
        return closes
    notes.append(f"Closes were adjusted by the {source}: {join_names(assets[changed])}.")
    return closes * scale


def _spliced(closes: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`closes` until an asset's adjusted close begins, and that from then on, without a step."""
    begun = _has_begun(given)
    late = (~begun & ~np.isnan(closes)).any(axis=0)
    scale = np.where(late, _first(forward_filled(closes) / given), 1.0)
    return np.where(begun, given * scale, closes)


def _by_factor(factor: np.ndarray, quoted: np.ndarray, name: str) -> np.ndarray:
    scale = np.nan_to_num(forward_filled(factor) / _first(factor), nan=1.0)
    _check_factor(quoted, quoted * scale, name)
    return scale


def _check_factor(quoted: np.ndarray, closes: np.ndarray, name: str) -> None:
    """A factor offsets the fall in the quoted price at a dividend or a split, and adds no move."""
    before, after = (np.diff(np.log(forward_filled(each)), axis=0) for each in (quoted, closes))
    if np.nansum(after**2 - before**2) / (2 * _DAILY_MOVE**2) > _SURE:
        raise DataError(
            f"{name}: the adjustment factor adds moves to the closes, where it should remove them. "
            "If they are adjusted already, add --column adjusted=NAME; if they are as quoted, and "
            "the factor multiplies them, add --layout none; if it divides, --column divisor=NAME."
        )


def _by_returns(returns: np.ndarray, closes: np.ndarray, *, splits_known: bool) -> np.ndarray:
    """Compound the stated returns from the first close. Where none is stated, the close's serves.

    It also serves after a gap, if it allows for splits: rows may be missing, with their returns.
    """
    own = np.ones(closes.shape)
    own[1:] = closes[1:] / forward_filled(closes)[:-1]
    stated = ~np.isnan(returns) & ~np.isnan(own) & (returns > -1)
    stated[0] = False
    if splits_known:
        stated[1:] &= ~np.isnan(closes[:-1])
    growth = np.nan_to_num(np.where(stated, 1 + returns, own), nan=1.0).cumprod(axis=0)
    return np.where(np.isnan(closes), np.nan, _first(closes) * growth)


def _by_previous(
    previous: np.ndarray, quoted: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The exchange lowers its previous close by each dividend and split.

    It also differs from the row before where rows are missing: in a file whose rows so far are
    never a day apart, or where such events have been too many.
    """
    days_of = times.astype("datetime64[D]") if times.dtype.kind == "M" else times
    steps = np.ones(quoted.shape)
    steps[1:] = forward_filled(quoted)[:-1] / previous[1:]
    events = (np.abs(steps - 1) > _ROUNDING) & ~np.isnan(quoted)
    count, days = events.cumsum(axis=0), (~np.isnan(quoted)).cumsum(axis=0)
    doubtful = (count >= _FEWEST_DOUBTFUL) & (count > _MOST_EVENTS * days)
    doubtful[1:] |= np.minimum.accumulate(np.diff(days_of).astype(int))[:, None] > _LONG_WEEKEND
    return np.where(events & ~doubtful, steps, 1.0).cumprod(axis=0), (events & doubtful).any(axis=0)
