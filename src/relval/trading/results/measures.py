"""A ledger's measures, and its tidy tables. Intraday returns are summed to days before any test."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from relval.data import Calendar, Prices, forward_filled, is_jump, simple_returns
from relval.evaluation import compare_sharpe, deflated_sharpe, drawdowns, sharpe, sharpe_interval
from relval.trading.ledger import Ledger

ACCOUNT_TABLES = ("returns", "positions", "trades")
HIGHLIGHTS = (
    "sharpe", "gross_sharpe", "annual_return", "max_drawdown", "trades", "win_rate",
    "break_even_fee_bps",
)  # fmt: skip


@dataclass(frozen=True)
class Evaluator:
    """Measures of returns that start on the first of `times`, with `trials` allowed for."""

    times: np.ndarray
    calendar: Calendar
    trials: int = 1
    seed: int = 0

    def daily(self, returns: np.ndarray) -> np.ndarray:
        """Return the series that is tested: by day, or by bar if that is longer."""
        return self.calendar.by_day(self.times, returns)

    def sharpe(self, returns: np.ndarray) -> float:
        """Return the annual Sharpe ratio. An account that lost everything has none."""
        if _is_ruin(returns):
            return math.nan
        return sharpe(self.daily(returns), per_year=self.calendar.periods_per_year)

    def annual(self, values: np.ndarray) -> float:
        """Return the mean of a year's sum."""
        return float(self.daily(values).mean() * self.calendar.periods_per_year)

    def evidence(self, returns: np.ndarray) -> dict[str, float]:
        """Return the Sharpe ratio of excess returns, with what the verdict needs to judge it."""
        daily = np.empty(0) if _is_ruin(returns) else self.daily(returns)
        low, high = sharpe_interval(daily, per_year=self.calendar.periods_per_year, seed=self.seed)
        return {
            "sharpe": self.sharpe(returns),
            "sharpe_low": low,
            "sharpe_high": high,
            "deflated_sharpe": deflated_sharpe(daily, self.trials),
        }

    def compare(self, returns: np.ndarray, other: np.ndarray) -> dict[str, float]:
        """Return the difference of two Sharpe ratios, over the bars that both have."""
        bars = min(len(returns), len(other))
        days = self.daily(returns[:bars]), self.daily(other[:bars])
        return compare_sharpe(*days, per_year=self.calendar.periods_per_year, seed=self.seed)

    def beta(self, returns: np.ndarray, market: np.ndarray) -> float:
        """Return the slope of returns on the market's, by day; 0 if the market never moves."""
        own, market = self.daily(returns), self.daily(market[: len(returns)])
        centred = market - market.mean()
        return float(own @ centred / (centred @ centred)) if np.ptp(market) > 0 else 0.0


def _is_ruin(returns: np.ndarray) -> bool:
    return bool((returns <= -1).any())


def universe_returns(prices: Prices, first: int, chosen: np.ndarray | None = None) -> np.ndarray:
    """Return the equally weighted return of the universe from bar `first` on, at no cost.

    It holds what was a member, and not dormant, on the bar before, among any (bars, assets) mask
    `chosen` from `first` on. Like any model, it is first bought on the second bar. A jump, which
    may be a bad tick, counts as no move.
    """
    marks = forward_filled(prices.closes)[max(first - 1, 0) :]
    returns = np.where(is_jump(marks), 0.0, simple_returns(marks))[-(len(prices.times) - first) :]
    held = np.isfinite(returns) if chosen is None else np.isfinite(returns) & chosen
    if prices.members is not None:
        held[1:] &= prices.members[first:-1]
    if prices.dormant is not None:
        held[1:] &= ~prices.dormant[first:-1]
    held[:2] = False
    return np.where(held, returns, 0.0).sum(axis=1) / np.maximum(held.sum(axis=1), 1)


def account_statistics(
    ledger: Ledger, evaluator: Evaluator, fee: float, hurdle: np.ndarray, market: np.ndarray
) -> dict[str, Any]:
    """Return every measure of an account.

    The annual return is the mean one times the periods in a year. Turnover is the value traded in
    a year over equity. The break-even fee is the one at which the profit over the returns of
    `hurdle` would be zero, other costs staying; it is undefined where there is none even with no
    fee. The hedged Sharpe ratio is of what is left after the beta to the `market`.
    """
    returns, closed, weights = ledger.returns, ledger.trips.drop_nulls("closed"), ledger.weights
    daily, market = evaluator.daily(returns), market[: len(returns)]
    wins, beta = int((closed["net"] > 0).sum()), evaluator.beta(returns, market)
    net, traded = float(ledger.equity[-1] - ledger.capital), float(ledger.traded.sum())
    excess = net - float(hurdle[: len(returns)] @ ledger.opening)
    break_even = fee + excess / traded if traded else math.nan
    risk = float(daily.std(ddof=1)) if len(daily) > 1 else math.nan
    return evaluator.evidence(returns) | {
        "gross_sharpe": evaluator.sharpe(ledger.gross / ledger.opening),
        "hedged_sharpe": evaluator.sharpe(returns - beta * market),
        "annual_return": evaluator.annual(returns),
        "annual_volatility": risk * evaluator.calendar.periods_per_year**0.5,
        "max_drawdown": float(drawdowns(ledger.equity, ledger.capital).max()),
        "turnover": evaluator.annual(ledger.traded / ledger.opening),
        "trades": closed.height,
        "wins": wins,
        "win_rate": wins / closed.height if closed.height else math.nan,
        "break_even_fee_bps": break_even * 1e4 if break_even > 0 else math.nan,
        "gross": float(ledger.gross.sum()),
        **{name: float(costs.sum()) for name, costs in ledger.costs.items()},
        "net": net,
        "market_beta": beta,
        "market_correlation": beta * float(evaluator.daily(market).std(ddof=1)) / risk
        if risk > 0
        else math.nan,
        "net_exposure": float(weights.sum(axis=1).mean()),
        "gross_exposure": float(np.abs(weights).sum(axis=1).mean()),
        "halted_holdings": int(ledger.halted.sum()),
        **ledger.unfilled,
        "ruined": ledger.ruined,
    }


def returns_at_capital(ledger: Ledger, capital: float) -> np.ndarray:
    """Return the returns of the same weights at another capital.

    Impact grows as its square root.
    """
    scale = math.sqrt(capital / ledger.capital)
    return ledger.returns + (1 - scale) * ledger.costs["impact"] / ledger.opening


def by_year(ledgers: Mapping[str, Ledger], evaluator: Evaluator) -> pl.DataFrame:
    """Return each model's return and Sharpe ratio by year."""
    years, rows = evaluator.calendar.years(evaluator.times), []
    for name, ledger in ledgers.items():
        lived, returns = years[: len(ledger.equity)], ledger.returns
        for year in np.unique(lived):
            own = Evaluator(evaluator.times[: len(lived)][lived == year], evaluator.calendar)
            part = returns[lived == year]
            rows.append(
                (
                    name,
                    int(year),
                    len(own.daily(part)),
                    float(np.prod(1 + part) - 1),
                    own.sharpe(part),
                )
            )
    return pl.DataFrame(rows, ["model", "year", "days", "net_return", "sharpe"], orient="row")


def by_sector(ledger: Ledger, sectors: np.ndarray) -> pl.DataFrame:
    """Return the mean exposure in each of the (assets,) `sectors`, and the mean size of its net."""
    names, weights = np.unique(sectors), ledger.weights
    belongs = (sectors[:, None] == names).astype(float)
    net = weights @ belongs
    return pl.DataFrame(
        {
            "sector": np.where(names == "", "none", names),
            "gross_exposure": (np.abs(weights) @ belongs).mean(axis=0),
            "net_exposure": net.mean(axis=0),
            "absolute_net_exposure": np.abs(net).mean(axis=0),
        }
    )


def account_tables(
    ledgers: Mapping[str, Ledger],
    dates: pl.Series,
    assets: Sequence[str],
    kinds: Sequence[str] = ACCOUNT_TABLES,
) -> dict[str, pl.DataFrame]:
    """Return the ``returns``, ``positions`` and ``trades`` of every model. No holding, no row."""
    names = pl.Series("asset", assets, pl.String)

    def returns(ledger: Ledger) -> pl.DataFrame:
        return pl.DataFrame(dates.head(len(ledger.equity))).with_columns(
            gross=ledger.gross,
            costs=ledger.total_costs,
            equity=ledger.equity,
            net=ledger.returns,
            **ledger.costs,
        )

    def positions(ledger: Ledger) -> pl.DataFrame:
        bar, asset = np.nonzero(ledger.held)
        keys = pl.DataFrame([dates.gather(bar), names.gather(asset)])
        return keys.with_columns(shares=ledger.held[bar, asset])

    def trades(ledger: Ledger) -> pl.DataFrame:
        return ledger.trips.with_columns(
            asset=names.gather(ledger.trips["asset"]),
            opened=dates.gather(ledger.trips["opened"]),
            closed=dates.gather(ledger.trips["closed"]),
            days=pl.col("closed") - pl.col("opened"),
        )

    makers = {"returns": returns, "positions": positions, "trades": trades}
    return {
        kind: pl.concat(
            makers[kind](ledger).select(pl.lit(name).alias("model"), pl.all())
            for name, ledger in ledgers.items()
        )
        for kind in kinds
    }
