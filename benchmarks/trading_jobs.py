"""The market's benchmarks: settling given trades, and both studies on five-minute bars."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import Case, Job, Peer

import relval
from relval.simulation import stocks
from relval.trading import Ledger, Orders, TradingTerms, market_of, settle
from relval.trading.liquidity import with_liquidity

SCALE = {"small": 0.1, "usual": 1, "large": 10}
CAPITAL, FEE, SPREAD, IMPACT, BORROW = 1e8, 5e-4, 4e-4, 0.7, 0.03
_SAMPLE, _SKIPPED = 100, 70  # the bars that cvxportfolio simulates, and those before any trade


def settling(size: str, folder: Path) -> Case:
    """Every stock trades on every bar. Each side is handed the SD and the median volume."""
    bars = int(5000 * SCALE[size])
    prices = relval.read_prices(
        stocks.prices(days=bars, assets=500 if bars < 10_000 else 200, ohlcv=True, seed=11)
    )[0]
    stake = 2e4 / max(SCALE[size], 1)  # or the costs of the longest run would ruin it
    shares = np.random.default_rng(0).normal(0, stake, prices.closes.shape) / prices.closes
    shares[:_SKIPPED], liquid = 0, with_liquidity(prices)
    held = np.vstack([0 * shares[:1], shares[:-1]])

    def ours(**costs: Any) -> Ledger:
        market = market_of(liquid, TradingTerms(fee=FEE, spread=SPREAD, **costs))
        return settle(market, Orders.from_targets(shares), CAPITAL)

    def vectorbt() -> np.ndarray:
        """It has neither impact nor borrow."""
        import vectorbt as vbt

        book = vbt.Portfolio.from_orders(
            prices.closes,
            size=held,
            size_type="targetamount",
            fees=FEE + SPREAD / 2,
            group_by=True,
            cash_sharing=True,
            init_cash=CAPITAL,
            freq="D",
        )
        return book.value().to_numpy()

    def same_equity(_: Ledger, theirs: np.ndarray) -> None:
        np.testing.assert_allclose(ours().equity, theirs, rtol=1e-9)

    peers = {"cvxportfolio": _cvxportfolio(prices, held), "vectorbt": Peer(vectorbt, same_equity)}
    words = f"{len(prices.assets)} stocks, {bars:,} bars"
    return Case(words, lambda: ours(impact=IMPACT, borrow_rate=BORROW), peers=peers)


def _cvxportfolio(prices: relval.data.Prices, held: np.ndarray) -> Peer:
    """Its simulator on the same trades, with the SD and the median volume worked out by pandas."""
    rows = slice(_SKIPPED + _SAMPLE + 2)
    closes = pd.DataFrame(prices.closes[rows], pd.DatetimeIndex(prices.times[rows]), prices.assets)
    volume = (closes * prices.volume[rows]).rolling(60, min_periods=1).median().shift().bfill()
    sigma = closes.pct_change().rolling(60, min_periods=2).std().shift().bfill()
    trades = np.diff(held[rows], axis=0, prepend=0) * closes
    days = closes.index.to_series().diff().shift(-1).dt.days.fillna(1)
    short_fees = 100 * ((1 + BORROW * days / 365) ** (365.24 / days) - 1)  # its rates compound

    def run() -> Any:
        import cvxportfolio as cvx

        class GivenTrades(cvx.policies.Policy):
            def values_in_time(
                self, t: Any, current_weights: Any, current_portfolio_value: float, **_: Any
            ) -> Any:
                return current_weights.add(trades.loc[t] / current_portfolio_value, fill_value=0)[
                    current_weights.index
                ]

        returns = closes.pct_change().shift(-1).fillna(0).assign(cash=0.0)
        market = cvx.UserProvidedMarketData(
            returns, volumes=volume, cash_key="cash", min_history=pd.Timedelta(0)
        )
        costs = [
            cvx.TransactionCost(a=FEE + SPREAD / 2, b=IMPACT, sigma=sigma),
            cvx.HoldingCost(short_fees=short_fees),
        ]
        simulator = cvx.MarketSimulator(market_data=market, costs=costs)
        return simulator.backtest(
            GivenTrades(), *closes.index[[_SKIPPED, -2]], initial_value=CAPITAL
        )

    def check(ours: Ledger, theirs: Any) -> None:
        trading = ours.costs["fees"] + ours.costs["spread"] + ours.costs["impact"]
        # It charges a bar's borrow in advance, and we charge it on the bar after.
        for name, paid in (("TransactionCost", trading), ("HoldingCost", ours.costs["borrow"][1:])):
            expected = theirs.costs[name].dropna().to_numpy()
            assert len(expected) >= _SAMPLE and expected.any()
            np.testing.assert_allclose(
                paid[_SKIPPED:][: len(expected)], expected, rtol=1e-9, atol=1e-6
            )

    return Peer(run, check, _SAMPLE / len(held))


def five_minutes(name: str) -> Callable[[str, Path], Case]:
    def prepare(size: str, folder: Path) -> Case:
        """The large size is a year around the clock."""
        bars = {"small": 4000, "usual": 10_512, "large": 105_120}[size]
        stocks.prices(days=bars, assets=50, bar="5min", ohlcv=True, seed=11).write_parquet(
            path := folder / "bars.parquet"
        )
        command = [name, "run", path, "--out", folder / "run"]
        return Case(f"50 assets, {bars:,} bars", lambda: getattr(relval, name).run(path), command)

    return prepare


JOBS = [
    Job("trading: settle", settling),
    Job("trading: pairs run on five-minute bars", five_minutes("pairs")),
    Job("trading: statarb run on five-minute bars", five_minutes("statarb")),
]
