"""A ledger's measures, and its tidy tables."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from relval.evaluation import YEAR, deflated_sharpe, drawdowns, sharpe, sharpe_interval
from relval.trading.ledger import Ledger

HIGHLIGHTS = (
    "sharpe", "gross_sharpe", "annual_return", "max_drawdown", "trades", "win_rate",
    "break_even_fee_bps",
)  # fmt: skip


def sharpe_statistics(returns: np.ndarray, *, trials: int = 1, seed: int = 0) -> dict[str, float]:
    """The Sharpe ratio of daily excess returns, with what the verdict needs to judge it."""
    low, high = sharpe_interval(returns, seed=seed)
    deflated = deflated_sharpe(returns, trials)
    return {
        "sharpe": sharpe(returns),
        "sharpe_low": low,
        "sharpe_high": high,
        "deflated_sharpe": deflated,
    }


def account_statistics(
    ledger: Ledger, hurdle: np.ndarray | None = None, *, trials: int = 1, seed: int = 0
) -> dict[str, Any]:
    """Every measure of an account.

    The annual return is the mean daily one times 252. Turnover is the value traded in a year over
    equity. The break-even fee is the one at which the profit over the daily returns of `hurdle`
    would be zero, other costs staying; it is undefined where there is none even with no fee.
    """
    returns, closed = ledger.returns, ledger.trips.drop_nulls("closed")
    wins = int((closed["net"] > 0).sum())
    net, traded = float(ledger.equity[-1] - ledger.terms.capital), float(ledger.traded.sum())
    forgone = 0.0 if hurdle is None else float(hurdle[: len(returns)] @ ledger.opening)
    break_even = ledger.terms.fee + (net - forgone) / traded if traded else math.nan
    return sharpe_statistics(returns, trials=trials, seed=seed) | {
        "gross_sharpe": sharpe(ledger.gross / ledger.opening),
        "annual_return": float(returns.mean() * YEAR),
        "annual_volatility": float(returns.std(ddof=1) * YEAR**0.5)
        if len(returns) > 1
        else math.nan,
        "max_drawdown": float(drawdowns(ledger.equity, float(ledger.terms.capital)).max()),
        "turnover": float((ledger.traded / ledger.opening).mean() * YEAR),
        "trades": closed.height,
        "wins": wins,
        "win_rate": wins / closed.height if closed.height else math.nan,
        "break_even_fee_bps": break_even * 1e4 if break_even > 0 else math.nan,
        "gross": float(ledger.gross.sum()),
        "fees": float(ledger.fees.sum()),
        "borrow": float(ledger.borrow.sum()),
        "net": net,
        "blocked_no_price": ledger.no_price,
        "blocked_at_limit": ledger.locked,
        "ruined": ledger.ruined,
    }


def by_year(ledgers: Mapping[str, Ledger], times: np.ndarray) -> pl.DataFrame:
    """Each model's return and Sharpe ratio by calendar year, or by each 252 of the row number."""
    years = (
        times.astype("datetime64[Y]").astype(int) + 1970
        if times.dtype.kind == "M"
        else times // YEAR
    )
    rows = []
    for name, ledger in ledgers.items():
        lived, returns = years[: len(ledger.equity)], ledger.returns
        for year in np.unique(lived):
            part = returns[lived == year]
            rows.append((name, int(year), len(part), float(np.prod(1 + part) - 1), sharpe(part)))
    return pl.DataFrame(rows, ["model", "year", "days", "net_return", "sharpe"], orient="row")


def account_tables(
    ledgers: Mapping[str, Ledger], times: np.ndarray, assets: Sequence[str]
) -> dict[str, pl.DataFrame]:
    """The ``returns``, ``positions`` and ``trades`` of every model. Empty holdings have no row."""
    dates, names = pl.Series("date", times), pl.Series("asset", assets, pl.String)
    tables: dict[str, list[pl.DataFrame]] = {"returns": [], "positions": [], "trades": []}
    for name, ledger in ledgers.items():
        day, asset = np.nonzero(ledger.held)
        own = {
            "returns": pl.DataFrame(dates.head(len(ledger.equity))).with_columns(
                gross=ledger.gross, costs=ledger.fees + ledger.borrow, equity=ledger.equity
            ),
            "positions": pl.DataFrame([dates.gather(day), names.gather(asset)]).with_columns(
                shares=ledger.held[day, asset]
            ),
            "trades": ledger.trips.with_columns(
                asset=names.gather(ledger.trips["asset"]),
                opened=dates.gather(ledger.trips["opened"]),
                closed=dates.gather(ledger.trips["closed"]),
                days=pl.col("closed") - pl.col("opened"),
            ),
        }
        for kind, table in own.items():
            tables[kind].append(table.select(pl.lit(name).alias("model"), pl.all()))
    return {kind: pl.concat(parts) for kind, parts in tables.items()}
