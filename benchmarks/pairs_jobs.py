"""The pairs study's benchmarks, on simulated prices with gaps."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import Case, Job, Peer

import relval
from relval import pairs
from relval.simulation import stocks

SCALE = {"small": 0.1, "usual": 1, "large": 10}


def _saved(folder: Path, **settings: Any) -> tuple[pl.DataFrame, Path]:
    prices = stocks.prices(seed=11, **settings)
    prices.write_parquet(folder / "prices.parquet")
    return prices, folder / "prices.parquet"


def scan(size: str, folder: Path) -> Case:
    assets = int(500 * SCALE[size])
    prices = stocks.prices(days=750, assets=assets, seed=11)
    holes = np.random.default_rng(0).random((assets, 750)) < np.linspace(0, 0.03, 750)
    prices = prices.with_columns(
        prices[name].set(pl.Series(hole), None)
        for name, hole in zip(prices.columns[1:], holes, strict=True)
    )
    prices.write_parquet(path := folder / "prices.parquet")
    filled = prices.fill_null(strategy="forward")
    sample = list(itertools.combinations(prices.columns[1 :: assets // 16], 2))

    def peer(test: Callable[[np.ndarray], float]) -> Peer:
        def check(ours: pl.DataFrame, theirs: list[float]) -> None:
            asked = pl.DataFrame(sample, ["a", "b"], orient="row")
            found = asked.join(ours, on=["a", "b"], maintain_order="left")["statistic"]
            np.testing.assert_allclose(found, theirs, atol=1e-7, rtol=0)

        data = [filled[a, b].to_numpy(order="c") for a, b in sample]
        return Peer(lambda: list(map(test, data)), check, len(sample) / (assets * (assets - 1) / 2))

    def statsmodels(pair: np.ndarray) -> float:
        from statsmodels.tsa.stattools import coint

        return coint(*pair.T)[0]

    def tsecon(pair: np.ndarray) -> float:
        from tsecon import engle_granger

        return engle_granger(pair)["stat"]

    return Case(
        f"{assets:,} assets, 750 days",
        lambda: pairs.scan(path),
        ["pairs", "scan", path],
        {"statsmodels": peer(statsmodels), "tsecon": peer(tsecon)},
    )


def baskets(size: str, folder: Path) -> Case:
    assets = round(80 * SCALE[size] ** (1 / 3))
    prices, path = _saved(folder, days=750, assets=assets)
    sets = list(itertools.combinations(prices.columns[1:], 3))
    sample = sets[:: len(sets) // 300]
    data = [prices[list(names)].to_numpy() for names in sample]

    def statsmodels() -> list[float]:
        from statsmodels.tsa.vector_ar.vecm import coint_johansen

        return [coint_johansen(each, 0, 1).trace_stat[0] for each in data]

    def check(ours: pl.DataFrame, theirs: list[float]) -> None:
        found = {tuple(names): trace for names, trace in ours["assets", "trace"].iter_rows()}
        np.testing.assert_allclose([found[names] for names in sample], theirs, atol=1e-7, rtol=0)

    return Case(
        f"{len(sets):,} triples of {assets} assets, 750 days",
        lambda: pairs.baskets(path),
        ["pairs", "baskets", path],
        {"statsmodels": Peer(statsmodels, check, len(sample) / len(sets))},
    )


def grid(size: str, folder: Path) -> Case:
    """vectorbt has no borrow, so there is none here. It is handed the rule's orders ready-made."""
    prices, _ = _saved(folder, days=1500, assets=2)
    entries, fees = np.linspace(1, 2.5, int(100 * SCALE[size])), np.arange(10.0)
    a, b = prices.drop("date").to_numpy().T
    line = np.polyfit(b[:250], a[:250], 1)
    spread = a - np.polyval(line, b)
    z = spread / spread[:250].std(ddof=1)
    targets = np.stack([_plain_targets(a, b, z, line[0], entry) for entry in entries], axis=1)

    def vectorbt() -> np.ndarray:
        import vectorbt as vbt

        count = len(entries) * len(fees)
        book = vbt.Portfolio.from_orders(
            np.tile(np.column_stack([a, b]), count)[249:],
            size=targets.repeat(len(fees), axis=1).reshape(len(a), -1)[249:],
            size_type="targetamount",
            fees=np.tile(fees.repeat(2), len(entries))[None] / 1e4,
            group_by=np.arange(count).repeat(2),
            cash_sharing=True,
            init_cash=100_000,
            freq="D",
        )
        return np.column_stack([book.total_profit(), -book.max_drawdown()])

    def check(ours: pl.DataFrame, theirs: np.ndarray) -> None:
        np.testing.assert_allclose(ours["net", "max_drawdown"].to_numpy(), theirs, atol=1e-6)

    return Case(
        f"{len(entries) * len(fees):,} backtests of 1,250 days",
        lambda: pairs.backtest_grid(prices, entry=entries, fee_bps=fees, borrow_rate=0),
        peers={"vectorbt": Peer(vectorbt, check)},
    )


def _plain_targets(a: np.ndarray, b: np.ndarray, z: np.ndarray, h: float, entry: float) -> Any:
    """(days, 2) the shares to reach on each fill, and NaN between fills."""
    targets, day, last = np.full((len(z), 2), np.nan), 249, len(z) - 1
    while day <= last - 2:
        side, day = -np.sign(z[day]), day + 1
        if entry <= abs(z[day - 1]) < 4:
            targets[day] = side * 20_000 / (a[day - 1] + abs(h) * b[day - 1]) * np.array([1, -h])
            end = min(day + 19, last - 1)
            day = next((t for t in range(day, end) if not -4 < side * z[t] < 0), end) + 1
            targets[day] = 0
    return targets


def single(name: str) -> Callable[[str, Path], Case]:
    def prepare(size: str, folder: Path) -> Case:
        days = int(5000 * SCALE[size])
        _, path = _saved(folder, days=days, assets=2)
        command = ["pairs", name, path, "--out", folder / "run"]
        return Case(f"{days:,} days", lambda: getattr(pairs, name)(path), command)

    return prepare


def run(size: str, folder: Path) -> Case:
    days = int(2500 * SCALE[size])
    _, path = _saved(folder, days=504 + days, assets=200, gaps=0.2)
    command = ["pairs", "run", path, "--out", folder / "run"]
    return Case(f"200 assets, {days:,} days scored", lambda: pairs.run(path), command)


def predict(size: str, folder: Path) -> Case:
    assets = int(200 * SCALE[size])
    prices, path = _saved(folder, days=700, assets=assets)
    pairs.run(prices.head(690), out=folder / "saved")
    command = ["predict", folder / "saved", path]
    return Case(f"{assets:,} assets", lambda: relval.load(folder / "saved").predict(path), command)


JOBS = [
    Job("pairs scan", scan),
    Job("pairs baskets", baskets),
    Job("pairs: grid", grid),
    Job("pairs backtest", single("backtest")),
    Job("pairs forecast", single("forecast")),
    Job("pairs run", run),
    Job("predict", predict),
]
