"""The paper's measures: how closely a twin follows its stock, and returns against an index."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
lazy from scipy.special import betainc

from relval.data import forward_filled, simple_returns
from relval.evaluation import sharpe


def held_returns(closes: np.ndarray) -> np.ndarray:
    """What a holder earns: nothing while there is no price, and the whole move on reopening."""
    return simple_returns(forward_filled(closes))


def mean_across(values: np.ndarray) -> np.ndarray:
    """(days,) the mean of each day's values that aren't blank; 0 if all are."""
    known = ~np.isnan(values)
    return np.where(known, values, 0.0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)


def excess_stats(excess: np.ndarray) -> dict[str, float]:
    """The mean of daily excess returns, its ratio to their SD, and the share above zero.

    >>> excess_stats(np.array([0.01, 0.03, -0.01, np.nan]))["information_ratio"]
    0.5
    """
    excess = excess[~np.isnan(excess)]
    return {
        "daily_return": float(excess.mean()) if len(excess) else math.nan,
        "information_ratio": round(sharpe(excess, per_year=1), 12),
        "win_rate": float((excess > 0).mean()) if len(excess) else math.nan,
    }


def pearson(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By column, where both are known: the correlation, its two-sided p, and the count.

    The correlation is blank with fewer than three rows, or where either side is constant. SciPy's
    ``pearsonr`` takes no blanks, and would need a call for each column.
    """
    known = np.isfinite(x) & np.isfinite(y)
    days = known.sum(axis=0)
    x, y = (np.where(known, each, 0.0).astype(float) for each in (x, y))
    x, y = ((each - each.sum(axis=0) / np.maximum(days, 1)) * known for each in (x, y))
    spread = np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))
    r = (x * y).sum(axis=0) / np.where((spread > 1e-18) & (days > 2), spread, np.nan)
    return r, betainc(np.maximum(days - 2, 1) / 2, 0.5, np.maximum(1 - r**2, 0)), days


def twin_correlations(
    assets: Sequence[str], closes: np.ndarray, twin_returns: np.ndarray, twin_prices: np.ndarray
) -> pl.DataFrame:
    """Each stock's correlation with its twin. `closes` starts one day before the twins do."""
    r, p, days = pearson(simple_returns(closes)[1:], twin_returns)
    price_r, price_p, _ = pearson(closes[1:], twin_prices)
    columns = {
        "asset": pl.Series(assets, dtype=pl.String),
        "days": days,
        "return_correlation": r,
        "p_value": p,
        "price_correlation": price_r,
        "price_p_value": price_p,
    }
    return pl.DataFrame(columns, nan_to_null=True).filter(pl.col("days") > 0)


def mean_correlations(table: pl.DataFrame, by: str) -> pl.DataFrame:
    """Summarise `twin_correlations` tables that are told apart by the column `by`."""
    return table.group_by(by, maintain_order=True).agg(
        pl.len().alias("stocks"),
        pl.col("return_correlation", "price_correlation").mean(),
        ((pl.col("p_value") < 0.05) & (pl.col("return_correlation") > 0))
        .mean()
        .alias("significant_share"),
    )
