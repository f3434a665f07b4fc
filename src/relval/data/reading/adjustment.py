"""From what a file gives to closes whose changes are returns."""

from collections.abc import Mapping

import numpy as np

from relval.data.history import forward_filled
from relval.data.jumps import is_jump
from relval.errors import DataError, listed

_ROUNDING = 2e-4
_MOST_EVENTS = 0.2


def adjusted(
    fields: Mapping[str, np.ndarray], assets: np.ndarray, name: str
) -> tuple[np.ndarray, list[str]]:
    """For each asset: its adjusted close; else its close by a factor, or by the previous close.

    What is adjusted here keeps its first close, so later rows never change earlier ones.
    """
    if "divisor" in fields:
        fields = {
            "factor": 1 / np.where(fields["divisor"] > 0, fields["divisor"], np.nan),
            **fields,
        }
    given, quoted = fields.get("adjusted"), fields.get("close")
    if quoted is None:
        return fields["adjusted"], []
    closes, notes, open_ = quoted, [], np.ones(len(assets), bool)
    if given is not None:
        open_ = np.isnan(given).all(axis=0)
        closes = np.where(open_, quoted, given) if open_.any() else given
        notes += ["The adjusted close was used, not the close."] * (not open_.all())
    for role, how in (("factor", "the adjustment factor"), ("previous", "the previous close")):
        if role not in fields or not open_.any():
            continue
        values = np.where(open_ & (fields[role] > 0), fields[role], np.nan)
        if role == "factor":
            scale = _by_factor(values, quoted, name)
        else:
            scale, doubtful = _by_previous(values, quoted)
            if doubtful.any():
                notes.append(
                    "The previous close so often differs from the row before that rows must be "
                    f"missing, so these were not adjusted: {listed(assets[doubtful])}."
                )
        if (changed := (scale != 1).any(axis=0)).any():
            closes = closes * scale
            notes.append(f"Closes were adjusted by {how}: {listed(assets[changed])}.")
        open_ &= np.isnan(values).all(axis=0)
    return closes, notes


def _by_factor(factor: np.ndarray, quoted: np.ndarray, name: str) -> np.ndarray:
    first = np.take_along_axis(factor, (~np.isnan(factor)).argmax(axis=0)[None], axis=0)
    scale = np.nan_to_num(forward_filled(factor) / first, nan=1.0)
    if is_jump(forward_filled(quoted * scale)).sum() > is_jump(forward_filled(quoted)).sum():
        raise DataError(
            f"{name}: multiplying by the adjustment factor adds jumps, so the closes may be "
            "adjusted already. If they are, add --column adjusted=NAME; or else invert the factor."
        )
    return scale


def _by_previous(previous: np.ndarray, quoted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The exchange lowers its previous close by each dividend and split."""
    steps = np.ones(quoted.shape)
    steps[1:] = forward_filled(quoted)[:-1] / previous[1:]
    events = (np.abs(steps - 1) > _ROUNDING) & ~np.isnan(quoted)
    count = events.sum(axis=0)
    doubtful = (count > 5) & (count > _MOST_EVENTS * (~np.isnan(quoted)).sum(axis=0))
    return np.where(events & ~doubtful, steps, 1.0).cumprod(axis=0), doubtful
