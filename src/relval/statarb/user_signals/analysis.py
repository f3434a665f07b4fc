"""The tables of ``statarb signals`` that need no backtest."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from relval.data import Prices, simple_returns
from relval.statarb.user_signals.information import (
    correlations,
    forward_returns,
    information,
    mean_and_t,
)
from relval.statarb.user_signals.panel import PricesWithSignals, is_scored
from relval.statarb.user_signals.ranks import ranks
from relval.statarb.user_signals.reader import SignalTable

LAGS = (1, 2, 3, 5, 10, 20, 40)
"""The single later bars whose returns show a signal's decay."""
_FEWEST_DATED = 10  # values on a usual bar that has any, for a signal to be judged on its own dates
_OVERLAP_BARS = 500


def analyse(
    prices: Prices,
    tables: Mapping[str, SignalTable],
    twin_returns: np.ndarray,
    horizons: Sequence[int],
    quantiles: int,
) -> dict[str, pl.DataFrame]:
    """Return ``information``, ``daily_information``, ``quantiles``, ``decay``, ``turnover`` and
    ``overlap``.

    Raw returns cover every bar. Residual returns cover the last bars, for which there are
    `twin_returns`.
    """
    assert isinstance(prices, PricesWithSignals)
    bars, among = len(prices.times), is_scored(prices)
    residuals = simple_returns(prices.closes)
    residuals[: bars - len(twin_returns)] = np.nan
    residuals[bars - len(twin_returns) :] -= twin_returns
    levels = np.where(
        np.isnan(residuals), np.nan, np.cumprod(1 + np.nan_to_num(residuals).clip(-0.99), axis=0)
    )
    returns = {
        "raw": forward_returns(prices.closes, horizons),
        "residual": forward_returns(levels, horizons),
    }
    ranked_residuals, stamps = (
        ranks(np.where(among, residuals, np.nan)),
        prices.calendar.stamps(prices.times),
    )
    summary, daily, by_quantile, decay, turnover = [], [], [], [], []
    for name, table in ((name, each) for each in tables.values() for name in each.columns):
        held = np.where(among, table.held(name).values[:bars], np.nan)
        dated = table.dated(name)[:bars]
        if _is_flag(held):
            held = values = np.where(among, dated, np.nan)
        else:
            values = _on_own_dates(held, dated)
        for kind, later in returns.items():
            found = information(values, later, quantiles)
            for horizon, each, means in zip(horizons, *found[:2], strict=True):
                keys = {"signal": name, "returns": kind, "horizon": horizon}
                known = ~np.isnan(each)
                ic, t = mean_and_t(each, _overlap(known, horizon))
                summary.append(keys | {"ic": ic, "t_statistic": t, "bars": int(known.sum())})
                rows = pl.DataFrame([stamps, pl.Series("ic", each)]).filter(known)
                daily.append(rows.select(*(pl.lit(v).alias(k) for k, v in keys.items()), pl.all()))
                by_quantile += [
                    keys | {"quantile": place + 1, "mean_return": mean_and_t(own)[0]}
                    for place, own in enumerate(means.T)
                ]
        ranked = ranks(values)
        for lag in (lag for lag in LAGS if lag < bars):
            ic, t = mean_and_t(correlations(ranked[:-lag], ranked_residuals[lag:]))
            decay.append({"signal": name, "lag": lag, "ic": ic, "t_statistic": t})
        turnover.append({"signal": name} | _turnover(held, quantiles))
    return {
        "information": pl.DataFrame(summary),
        "daily_information": pl.concat(daily),
        "quantiles": pl.DataFrame(by_quantile),
        "decay": pl.DataFrame(decay),
        "turnover": pl.DataFrame(turnover),
        "overlap": _overlaps(prices, among),
    }


def _is_flag(held: np.ndarray) -> bool:
    """Whether a signal has one value only, so that all its news is in which assets have it when."""
    known = held[~np.isnan(held)]
    return len(known) > 0 and known.min() == known.max()


def _on_own_dates(held: np.ndarray, dated: np.ndarray) -> np.ndarray:
    """Only the new values, if they come in cross-sections; else each for as long as it holds."""
    counts = (dated & ~np.isnan(held)).sum(axis=1)
    enough = min(_FEWEST_DATED, held.shape[1] / 2)
    if counts.any() and np.median(counts[counts > 0]) >= enough:
        return np.where(dated, held, np.nan)
    return held


def _overlap(known: np.ndarray, horizon: int) -> int:
    """How many of the bars that have a value fall within one horizon."""
    rows = np.flatnonzero(known)
    return max(round(horizon / np.median(np.diff(rows))), 1) if len(rows) > 1 else 1


def _turnover(held: np.ndarray, quantiles: int) -> dict[str, float]:
    """The share of the two outer quantiles that is new each bar, and how ranks persist."""
    groups = information(held, np.zeros((0, *held.shape)), quantiles).quantiles
    is_outer = (groups[1:] == 0) | (groups[1:] == quantiles - 1)
    is_outer &= (groups[:-1] >= 0).any(axis=1, keepdims=True)
    ranked, outer = ranks(held), is_outer.sum()
    return {
        "turnover_share": float((is_outer & (groups[1:] != groups[:-1])).sum() / outer)
        if outer
        else np.nan,
        "autocorrelation": mean_and_t(correlations(ranked[1:], ranked[:-1]))[0],
    }


def _overlaps(prices: PricesWithSignals, among: np.ndarray) -> pl.DataFrame:
    """The correlation of each two signals' scores, over evenly spaced bars."""
    rows = slice(None, None, max(len(among) // _OVERLAP_BARS, 1))
    scores = prices.signal_scores[rows][among[rows]].astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        matrix = np.atleast_2d(np.corrcoef(scores, rowvar=False))
    names = np.array(prices.signal_names)
    signal, other = np.meshgrid(names, names, indexing="ij")
    return pl.DataFrame(
        {"signal": signal.ravel(), "other": other.ravel(), "correlation": matrix.ravel()}
    )
