"""New prices on a saved run's scale. Vendors restate adjusted history after every dividend."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from relval.data import Prices, forward_filled, plain_time
from relval.data.prices.carried import without_carried
from relval.errors import DataError, join_names
from relval.store import storable

RECENT_DAYS = 60
_SESSIONS = 520
_TOLERANCE = 5e-4  # on a day's return, beyond what rounding the closes explains


@storable("overlap")
@dataclass(frozen=True)
class RecentPrices:
    """What a run keeps of its prices, to check and rebase new ones.

    Attributes
    ----------
    times, closes : its last days, and the last day of each asset that had stopped before them.
    sessions : the times of its last two years that had a price. Format 1 has none.
    tags : those of its prices, such as the sectors.
    """

    assets: tuple[str, ...]
    times: np.ndarray
    closes: np.ndarray
    sessions: np.ndarray | None = None
    tags: Mapping[str, np.ndarray] = field(default_factory=dict)

    def recent_times(self) -> np.ndarray:
        """Return the run's last times, with none left out."""
        return self.times[-RECENT_DAYS:] if self.sessions is None else self.sessions


def remember(prices: Prices) -> RecentPrices:
    """Return what a run keeps of its prices."""
    days, closes = len(prices.times), prices.traded
    latest = days - 1 - np.argmax(~np.isnan(closes[::-1]), axis=0)
    rows = np.union1d(latest, np.arange(max(days - RECENT_DAYS, 0), days))
    sessions = prices.times[-_SESSIONS:][~np.isnan(closes[-_SESSIONS:]).all(axis=1)]
    return RecentPrices(prices.assets, prices.times[rows], closes[rows], sessions, prices.tags)


def restore(old: RecentPrices, prices: Prices) -> Prices:
    """Give prices of the run's assets any of the run's tags that they lack."""
    return replace(prices, tags={**old.tags, **prices.tags})


def with_carried_closes(prices: Prices) -> Prices:
    """Return the prices as the file had them, with their carried closes."""
    if prices.stale is None or not prices.stale.any():
        return prices
    closes = np.where(prices.stale, forward_filled(prices.closes), prices.closes)
    return replace(prices, closes=closes)


def with_earlier_rows(old: RecentPrices, prices: Prices) -> Prices:
    """Put the run's rows from before the first of `prices` in front of them."""
    earlier = old.times < prices.times[0]
    blank = np.full((earlier.sum(), len(old.assets)), np.nan)
    volume, unadjusted = (
        None if each is None else np.vstack([blank, each])
        for each in (prices.volume, prices.unadjusted)
    )
    closes = np.vstack([old.closes[earlier], prices.closes])
    times = np.append(old.times[earlier], prices.times)
    return Prices(times, old.assets, closes, volume, unadjusted, prices.tags)


def align(old: RecentPrices, prices: Prices) -> tuple[Prices, list[str]]:
    """Take the saved run's assets, and scale each so that the shared dates agree.

    The closes as they came stay in ``unadjusted``, unless the file has unadjusted ones.
    """
    if old.times[-1] not in prices.times:
        raise DataError(
            f"The data must include the run's last day, {plain_time(old.times[-1])}, so that its "
            "prices can be put on the run's scale. Give a file that reaches back to it."
        )
    place = {asset: column for column, asset in enumerate(prices.assets)}
    columns = np.array([place.get(asset, -1) for asset in old.assets])
    if (columns < 0).all():
        raise DataError(
            f"The data has none of the run's assets, which are {join_names(old.assets)}."
        )

    def taken(values: np.ndarray) -> np.ndarray:
        return np.where(columns >= 0, values[:, columns], np.nan)

    closes, names = taken(with_carried_closes(prices).closes), np.array(old.assets)
    times, then, now = np.intersect1d(old.times, prices.times, return_indices=True)
    ratios = old.closes[then] / closes[now]
    _check_returns(ratios, _rounding(old.closes[then]) + _rounding(closes[now]), times, names)
    factor = forward_filled(ratios)[-1]
    unscaled = np.isnan(factor) & ~np.isnan(old.closes).all(axis=0) & ~np.isnan(closes).all(axis=0)
    changes = {
        "The universe has changed. Missing from the data, so not traded": names[columns < 0],
        "The universe has changed. New, and left out until a new run": sorted(
            place.keys() - set(old.assets)
        ),
        "Restated since the run, and rebased": names[np.abs(factor - 1) > 1e-6],
        "Taken as they are, with no date in common to rebase on": names[unscaled],
    }
    aligned = replace(
        prices,
        assets=old.assets,
        closes=closes * np.nan_to_num(factor, nan=1.0),
        volume=None if prices.volume is None else taken(prices.volume),
        unadjusted=closes if prices.unadjusted is None else taken(prices.unadjusted),
        tags={name: tag[columns] for name, tag in prices.tags.items()},
    )
    judged = without_carried(
        with_earlier_rows(old, aligned)
    )  # a short file needs the run's last days
    aligned = judged.past(len(judged.times) - len(prices.times), len(judged.times))
    return aligned, [
        f"{what}: {join_names(which)}." for what, which in changes.items() if len(which)
    ]


def _rounding(closes: np.ndarray) -> np.ndarray:
    """How far a return may be off because an asset's closes were rounded."""
    tick = np.zeros(closes.shape[1])
    for decimals in (4, 3, 2):
        rounded = ~(np.abs(closes.round(decimals) / closes - 1) > 1e-7).any(axis=0)
        tick[rounded] = 10.0**-decimals
    return tick / closes


def _check_returns(
    ratios: np.ndarray, rounding: np.ndarray, times: np.ndarray, names: np.ndarray
) -> None:
    gaps = np.abs(ratios[1:] / forward_filled(ratios)[:-1] - 1)
    day, asset = np.nonzero(gaps > _TOLERANCE + rounding[1:])
    if len(day):
        raise DataError(
            "The data's returns disagree with the run's for "
            f"{join_names(names[np.unique(asset)])}: {names[asset[0]]} is "
            f"{gaps[day[0], asset[0]]:.2%} off on {plain_time(times[day[0] + 1])}. A restatement "
            "only rescales, so these are other prices. Use the run's source, or repeat the run."
        )
