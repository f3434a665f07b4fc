"""Whether new quotes are on a saved run's underlying, and are really new."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from relval.data import Rows
from relval.engine import Anomaly, SavedModels, untuned
from relval.options.models.fits import LastImpliedVols
from relval.options.models.model import BASELINE
from relval.options.quotes import Quotes
from relval.store import storable

_DAYS = 60
_SAME_SPOT = 0.01  # vendors take a day's spot at different moments
_WILD_SDS, _WILD_MOVE = 8.0, 0.1
_OTHER_VOL = 3.0
_LISTED = 0.25  # of the last day's contracts that are still alive, the share that a later day has


@storable("options.underlying")
@dataclass(frozen=True)
class Underlying:
    """What a run keeps of its underlying: its name where the file gave one, and its last spots."""

    name: str
    times: np.ndarray
    spots: np.ndarray


def daily_spots(quotes: Rows) -> np.ndarray:
    """Return the spot of each day's first quote."""
    return quotes["spot"][quotes.bounds[:-1]]


def remember(quotes: Rows) -> Underlying:
    """Return what a run keeps of its underlying."""
    return Underlying(quotes.name, quotes.times[-_DAYS:], daily_spots(quotes)[-_DAYS:])


def quote_anomalies(saved: SavedModels, quotes: Quotes) -> list[Anomaly]:
    """Compare new quotes with the run's last ones, which its baseline holds."""
    standing = saved.model_states[BASELINE]
    fit = standing.upcoming or standing.fitted
    last: LastImpliedVols = untuned(fit).baseline
    known = saved.memory or Underlying("", quotes.times[:0], np.empty(0))  # format 1 kept none
    newest = quotes.times[-1]
    signs = list(_signs_of_another(known, last, saved.last, quotes))
    anomalies = (
        [Anomaly(newest, f"These quotes seem to be on another underlying: {'; '.join(signs)}.")]
        if signs
        else []
    )
    first = max(
        min(int(np.searchsorted(quotes.times, saved.last, "right")), len(quotes.times) - 1), 1
    )
    for day in range(first, len(quotes.times)):
        if _repeats(quotes.past(day - 1, day), quotes.past(day, day + 1)):
            before, time = quotes.times[day - 1 : day + 1]
            anomalies.append(Anomaly(time, f"The quotes of {time} repeat those of {before}."))
    return anomalies


def _signs_of_another(
    known: Underlying, last: LastImpliedVols, ended: np.datetime64, quotes: Quotes
) -> Iterator[str]:
    if known.name and quotes.name and known.name.casefold() != quotes.name.casefold():
        yield f"they name {quotes.name}, and the run {known.name}"
    spots, vol = daily_spots(quotes), float(np.median(last.vol))
    _, then, now = np.intersect1d(known.times, quotes.times, return_indices=True)
    gaps = np.abs(np.log(spots[now] / known.spots[then]))
    if len(gaps) > 1 and np.median(gaps) > _SAME_SPOT:
        day = gaps.argmax()
        yield (
            f"the spot on {known.times[then[day]]} is {spots[now[day]]:.6g}, and was "
            f"{known.spots[then[day]]:.6g} in the run"
        )
    calendar = quotes.calendar
    years = max(calendar.bars_between(ended, quotes.times[-1]), 1) / calendar.bars_per_year
    before = known.spots[-1] if len(known.spots) else last.spot
    wild = max(_WILD_SDS * vol * math.sqrt(years), _WILD_MOVE)
    if abs(math.log(spots[-1] / before)) > wild:
        yield f"the spot is {spots[-1]:.6g}, and the run's last was {before:.6g}"
    day = quotes.past(len(spots) - 1, len(spots))
    if (day["iv"] > 0).any() and vol > 0:
        now_vol = float(np.median(day["iv"][day["iv"] > 0]))
        if abs(math.log(now_vol / vol)) > math.log(_OTHER_VOL) + math.sqrt(years):
            yield f"their volatility is {now_vol:.0%}, and the run's last was {vol:.0%}"
    alive = (last.expiry >= day["expiry"].min()) & (last.expiry <= day["expiry"].max())
    by_id = np.isin(day["contract"], last.contract)
    by_terms = np.isin(day["expiry"], last.expiry) & np.isin(day["strike"], last.strike)
    if (
        alive.any()
        and years < 0.05
        and (by_id | by_terms).sum() < _LISTED * min(alive.sum(), len(day))
    ):
        yield "few of their expiries and strikes are the run's"


def _repeats(before: Rows, after: Rows) -> bool:
    _, then, now = np.intersect1d(before["contract"], after["contract"], return_indices=True)
    same = before["price"][then] == after["price"][now]
    return len(same) >= 4 and bool(same.mean() > 0.95)
