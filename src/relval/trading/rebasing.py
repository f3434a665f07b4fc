"""New prices on a saved run's scale. Vendors restate adjusted history after every dividend."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from relval.data import Calendar, Prices, forward_filled, plain_time
from relval.data.prices.carried import MEMORY, without_carried
from relval.errors import DataError, join_names
from relval.store import storable
from relval.trading.liquidity import WINDOW, with_liquidity

_RECENT_BARS = MEMORY + WINDOW + 1  # all that bear on the next bar's liquidity
_FORMAT_1_BARS = 60
_SESSIONS, _SESSION_DAYS = 520, 30  # the fewest bars and days that show when a market trades
_ADJUSTED = ("closes", "opens", "highs", "lows")
_TOLERANCE = 5e-4  # on a day's return, beyond what rounding the closes explains


@storable("overlap")
@dataclass(frozen=True)
class RecentPrices:
    """What a run keeps of its prices, to check and rebase new ones.

    Attributes
    ----------
    times, closes, volume, quoted : its last bars, and the last of each asset that had stopped.
    sessions : its last times that had a price. Format 1 has none.
    calendar : the bar, the bars in a year, the week and the zone.
    tags : those of its prices, such as the sectors.
    """

    assets: tuple[str, ...]
    times: np.ndarray
    closes: np.ndarray
    sessions: np.ndarray | None = None
    tags: Mapping[str, np.ndarray] = field(default_factory=dict)
    volume: np.ndarray | None = None
    quoted: np.ndarray | None = None
    calendar: tuple[Any, ...] = ()

    def recent_times(self) -> np.ndarray:
        """Return the run's last times, with none left out."""
        return self.times[-_FORMAT_1_BARS:] if self.sessions is None else self.sessions


def remember(prices: Prices) -> RecentPrices:
    """Return what a run keeps of its prices."""
    bars, calendar = len(prices.times), prices.calendar
    latest = bars - 1 - np.argmax(~np.isnan(prices.traded[::-1]), axis=0)
    kept = prices.rows(np.union1d(latest, np.arange(max(bars - _RECENT_BARS, 0), bars)))
    count = max(_SESSIONS, round(_SESSION_DAYS * calendar.bars_per_year / calendar.days_per_year))
    return RecentPrices(
        prices.assets,
        kept.times,
        kept.closes,
        sessions=prices.times[-count:][~np.isnan(prices.closes[-count:]).all(axis=1)],
        tags=prices.tags,
        volume=kept.volume,
        quoted=kept.unadjusted,
        calendar=(calendar.bar, calendar.bars_per_year, calendar.week, calendar.zone),
    )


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
    closes, volume = old.closes[earlier], None
    if prices.volume is not None:
        before = np.full(closes.shape, np.nan) if old.volume is None else old.volume[earlier]
        volume = np.vstack([before, prices.volume])
    return Prices(
        np.append(old.times[earlier], prices.times),
        old.assets,
        np.vstack([closes, prices.closes]),
        volume,
        np.vstack([closes if old.quoted is None else old.quoted[earlier], prices.quoted]),
    )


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

    prices, names = _with_columns(with_carried_closes(prices), columns), np.array(old.assets)
    closes = prices.closes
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
    scale = np.nan_to_num(factor, nan=1.0)
    scaled: dict[str, Any] = {
        name: each * scale for name, each in prices.arrays().items() if name in _ADJUSTED
    }
    aligned = replace(
        prices,
        assets=old.assets,
        unadjusted=prices.quoted,
        calendar=Calendar(*old.calendar),
        **scaled,
    )
    # A short file needs the run's last bars.
    judged = with_liquidity(without_carried(with_earlier_rows(old, aligned)))
    rolling: dict[str, Any] = judged.rows(slice(-len(prices.times), None)).arrays()
    aligned = replace(aligned, **rolling)
    return aligned, [
        f"{what}: {join_names(which)}." for what, which in changes.items() if len(which)
    ]


def _with_columns(prices: Prices, columns: np.ndarray) -> Prices:
    """Take these columns. An asset whose place is -1 is missing, and counts as a halted member."""
    taken, present = prices.columns(columns), columns >= 0
    blanked: dict[str, Any] = {
        name: np.where(present, values, np.nan)
        for name, values in taken.arrays().items()
        if name in (*_ADJUSTED, "unadjusted", "volume", "delisting")
    }
    members = None if taken.members is None else taken.members | ~present
    return replace(taken, members=members, **blanked)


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
