"""Stat-arb's optimiser beside cvxpy and cvxportfolio, and its signal measures beside alphalens."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import Case, Job, Peer

import relval
from relval.simulation import stocks
from relval.statarb.models.account import Constraints, DailyState
from relval.statarb.rules.portfolio import PortfolioProblem, best_weights
from relval.statarb.user_signals.information import forward_returns, information
from relval.trading import Account, PriceLimit, TradingTerms
from relval.trading.liquidity import with_liquidity

SCALE = {"small": 0.2, "usual": 1, "large": 6}
FACTORS, AVERSION, CAP, LEVERAGE = 20, 50.0, 0.02, 2.0
CAPITAL, FEE, IMPACT = 1e8, 5e-4, 0.7
_WARM_UP, _DAYS, _SAMPLE = 70, 500, 40  # cvxportfolio is timed on a sample of the days


def _risk(rng: np.random.Generator, assets: int) -> tuple[np.ndarray, np.ndarray]:
    return rng.uniform(0.01, 0.03, assets) ** 2, rng.normal(0, 0.003, (assets, FACTORS))


def optimiser(size: str, folder: Path) -> Case:
    """Ten problems with every kind of cost and bound. In half of them the leverage binds."""
    assets, rng, problems = int(500 * SCALE[size]), np.random.default_rng(0), []
    for place in range(10):
        specific, loadings = _risk(rng, assets)
        held, most = rng.normal(0, 1 / assets, assets), rng.uniform(0.001, 0.05, assets)
        bounds = np.clip([[-CAP], [CAP]], held - most, held + most)
        costs = rng.uniform(0, [[5e-4], [1e-4], [5e-3]], (3, assets))
        risk = AVERSION * specific, AVERSION**0.5 * loadings
        problem = PortfolioProblem(rng.normal(0, 5e-4, assets), *risk, held, *bounds, *costs)
        problems.append((problem, 100.0 if place % 2 else 0.8))

    def objective(p: PortfolioProblem, w: Any, lib: Any = np) -> Any:
        trades = lib.abs(100 * (w - p.held)) / 100
        risk = p.specific @ lib.square(w) + lib.sum(lib.square(w @ p.loadings))
        impact = p.impact / 1000 @ lib.power(100 * trades, 1.5)
        costs = p.cost @ trades + impact + p.borrow @ lib.maximum(-w, 0)
        return p.gains @ w - risk / 2 - costs

    def by_cvxpy() -> list[np.ndarray]:
        import cvxpy as cp

        answers = []
        for p, gross in problems:
            w = cp.Variable(assets) / 100  # in percent, or its solver stops short
            limits = [w >= p.low, w <= p.high, cp.norm1(w) <= gross]
            tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-10)
            cp.Problem(cp.Maximize(1e4 * objective(p, w, cp)), limits).solve(cp.CLARABEL, **tight)
            answers.append(w.value)
        return answers

    def same_objective(ours: list[np.ndarray], theirs: list[np.ndarray]) -> float:
        gaps = [
            objective(p, own) / objective(p, other) - 1
            for (p, _), own, other in zip(problems, ours, theirs, strict=True)
        ]
        np.testing.assert_allclose(gaps, 0, atol=1e-6)
        return max(map(abs, gaps))

    return Case(
        f"{assets:,} stocks, {FACTORS} factors, 10 problems",
        lambda: [best_weights(*each) for each in problems],
        peers={"cvxpy": Peer(by_cvxpy, same_objective)},
    )


def backtest(size: str, folder: Path) -> Case:
    """Given forecasts and a model of risk: optimise with impact each day, fill, and pay."""
    assets, rng = int(500 * SCALE[size]), np.random.default_rng(0)
    bars = stocks.prices(days=_WARM_UP + _DAYS, assets=assets, ohlcv=True)
    prices = with_liquidity(relval.read_prices(bars)[0])
    (specific, loadings), gains = _risk(rng, assets), rng.normal(0, 5e-4, prices.closes.shape)
    terms = TradingTerms(fee=FEE, impact=IMPACT)
    limits = Constraints(long_only=False, cap=CAP, gross=LEVERAGE, limit=PriceLimit(), terms=terms)
    risk = AVERSION * specific, AVERSION**0.5 * loadings

    def ours() -> list[np.ndarray]:
        chosen = []

        def choose(day: DailyState) -> np.ndarray:
            book, costs = (day.held, day.low, day.high), (day.cost, day.borrow, day.impact)
            problem = PortfolioProblem(gains[_WARM_UP + day.day], *risk, *book, *costs)
            chosen.append(best_weights(problem, day.room))
            return chosen[-1]

        start = Account.empty(prices.rows(slice(_WARM_UP)), CAPITAL)
        limits.trade(limits.open(start, prices.rows(slice(_WARM_UP, None))), choose)
        return chosen

    def by_cvxportfolio() -> np.ndarray:
        import cvxportfolio as cvx

        def frame(values: Any) -> pd.DataFrame:
            return pd.DataFrame(values, pd.DatetimeIndex(prices.times), list(prices.assets))

        volume, sigma = frame(prices.value_traded), frame(prices.volatility)
        returns = frame(prices.closes).pct_change().shift(-1).fillna(0).assign(cash=0.0)
        market = cvx.UserProvidedMarketData(
            returns, volumes=volume, cash_key="cash", min_history=pd.Timedelta(0)
        )
        factors = pd.DataFrame(loadings.T, columns=volume.columns)
        variance = cvx.FactorModelCovariance(F=factors, d=pd.Series(specific, volume.columns))
        cost = cvx.TransactionCost(a=FEE, b=IMPACT, sigma=sigma, volume_hat=volume)
        policy = cvx.SinglePeriodOptimization(
            cvx.ReturnsForecast(frame(gains)) - AVERSION / 2 * variance - cost,
            [cvx.LeverageLimit(LEVERAGE), cvx.MaxWeights(CAP), cvx.MinWeights(-CAP)],
            include_cash_return=False,
            solver="CLARABEL",
        )
        paid = [cvx.TransactionCost(a=FEE, b=IMPACT, sigma=sigma)]
        span = returns.index[[_WARM_UP, _WARM_UP + _SAMPLE]]
        result = cvx.MarketSimulator(market_data=market, costs=paid).backtest(
            policy, *span, initial_value=CAPITAL
        )
        return result.w_plus.iloc[0, :-1].to_numpy()

    def same_first_day(own: list[np.ndarray], theirs: np.ndarray) -> None:
        """It fills at once and we fill on the next bar, so only the first choice is the same."""
        assert np.abs(own[0] - theirs).sum() < 0.01 * np.abs(theirs).sum()

    peer = Peer(by_cvxportfolio, same_first_day, _SAMPLE / _DAYS)
    words = f"{assets:,} stocks, {FACTORS} factors, {_DAYS} days"
    return Case(words, ours, peers={"cvxportfolio": peer})


def signal_information(size: str, folder: Path) -> Case:
    """Information coefficients and quantile returns at three horizons, with gaps in the prices."""
    assets, horizons = int(500 * SCALE[size]), (1, 5, 10)
    prices = relval.read_prices(stocks.prices(days=2500, assets=assets, gaps=0.1))[0]
    values = np.random.default_rng(0).normal(size=prices.closes.shape) + 0 * prices.closes
    closes = pd.DataFrame(prices.closes, pd.DatetimeIndex(prices.times), list(prices.assets))
    factor = pd.DataFrame(values, closes.index, closes.columns).stack().dropna()

    def by_alphalens() -> tuple[pd.DataFrame, pd.DataFrame]:
        from alphalens import performance, utils

        data = utils.get_clean_factor_and_forward_returns(
            factor, closes, periods=horizons, filter_zscore=None
        )
        ic = performance.factor_information_coefficient(data)
        return ic, performance.mean_return_by_quantile(data)[0]

    def same(ours: Any, theirs: tuple[pd.DataFrame, pd.DataFrame]) -> float:
        ic = theirs[0].reindex(closes.index).to_numpy().T
        np.testing.assert_allclose(ours.coefficients, ic, rtol=0, atol=1e-9)
        np.testing.assert_allclose(
            np.nanmean(ours.quantile_returns, axis=1), theirs[1].T, atol=1e-9
        )
        return np.nanmax(np.abs(ours.coefficients - ic))

    return Case(
        f"{assets:,} stocks, 2,500 days",
        lambda: information(values, forward_returns(prices.closes, horizons)),
        peers={"alphalens": Peer(by_alphalens, same)},
    )


JOBS = [
    Job("statarb optimiser", optimiser),
    Job("statarb optimised backtest", backtest),
    Job("statarb signal information", signal_information),
]
