"""The figures on a user's signals in docs/statarb-results.md, on simulated markets.

python benchmarks/signal_figures.py planted
python benchmarks/signal_figures.py noise
python benchmarks/signal_figures.py large FOLDER [STOCKS] [DAYS]    # writes bars and 20 signals
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from relval import statarb
from relval.simulation import stocks
from relval.statarb.settings import HEADLINE
from relval.walkforward import single_threaded_blas

DAYS, ASSETS, SEEDS = 2000, 100, 3
OWN_SD = 0.009  # of a simulated stock's own daily noise


def _series(rng: np.random.Generator, half_life: float, shape: tuple[int, int]) -> np.ndarray:
    """An AR(1) of unit variance for each stock."""
    keep = 0.5 ** (1 / half_life)
    return lfilter([(1 - keep**2) ** 0.5], [1, -keep], rng.normal(size=shape), axis=0)


def _noise(rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    lives = np.resize([0.1, 2, 10, 60], count)
    return {f"noise_{n}": _series(rng, life, (DAYS, ASSETS)) for n, life in enumerate(lives)}


def _run(prices: pl.DataFrame, signals: dict[str, np.ndarray], **more: object) -> tuple[float, str]:
    keys = prices.unpivot(index="date", variable_name="asset").drop("value")
    table = keys.with_columns(**{name: each.T.ravel() for name, each in signals.items()})
    settings = {"models": HEADLINE, "borrow_rate": 0.01, "jobs": 1} | more
    result = statarb.run(prices, signals=table if signals else None, **settings)
    return result.models[result.headline]["sharpe"], result.verdict.finding


class Knowing:
    """A regressor that is told the truth. It forecasts ``slope`` SDs for each SD of the signal."""

    def __init__(self, slope: float) -> None:
        self.slope = slope

    def fit(self, rows: object, labels: object) -> None:
        pass

    def predict(self, rows: dict[str, np.ndarray]) -> np.ndarray:
        return self.slope * np.asarray(rows["planted"])


def planted() -> None:
    """A signal among five of noise, against the same optimiser given its true expected returns."""
    for strength, half_life in ((0.03, 10), (0.06, 2), (0.02, 40)):
        ratios = []
        for seed in range(SEEDS):
            rng = np.random.default_rng(seed)
            truth = _series(rng, half_life, (DAYS, ASSETS))
            drift = np.cumprod(
                1 + strength * OWN_SD * np.vstack([0 * truth[:1], truth[:-1]]), axis=0
            )
            walks = stocks.prices(days=DAYS, assets=ASSETS, pairs=0, no_edge=True, seed=seed)
            prices = walks.with_columns(
                pl.col(name) * own for name, own in zip(walks.columns[1:], drift.T, strict=True)
            )
            keep, fade = 0.5 ** (1 / half_life), 0.5 ** (1 / 2)  # the label's half-life is 2
            slope = strength * keep * (1 - fade) / (1 - fade * keep)
            disguised = (-1) ** seed * 1000.0 ** (seed - 1) * truth + 50
            learned = _run(prices, {"planted": disguised} | _noise(rng, 5))[0]
            ratios.append((learned, _run(prices, {"planted": truth}, models=[Knowing(slope)])[0]))
        learned, knowing = np.mean(ratios, axis=0)
        print(
            f"Daily correlation {strength}, half-life {half_life}: {learned:.2f} against "
            f"{knowing:.2f}, {learned / knowing:.0%}. By seed: {np.round(ratios, 2).tolist()}"
        )


def noise() -> None:
    """What twenty signals of noise cost where there is an edge, and earn where there is none."""
    for seed in range(SEEDS):
        signals = _noise(np.random.default_rng(seed), 20)
        prices, walks = (
            stocks.prices(days=DAYS, assets=ASSETS, seed=seed, no_edge=flag)
            for flag in (False, True)
        )
        (without, _), (noisy, _) = _run(prices, {}), _run(prices, signals)
        ratio, finding = _run(walks, signals)
        print(f"{without:.2f}, and {noisy:.2f} with noise. With no edge: {ratio:.2f}, {finding}")


def large(folder: str, assets: str = "3000", days: str = "5040") -> None:
    """Write ``bars.parquet`` and ``signals.parquet``, of which the first signal is a reversal."""
    parts = [  # the simulator caps its size
        stocks.prices(days=int(days), assets=250, seed=seed, ohlcv=True).with_columns(
            asset=pl.format("M{}_{}", pl.lit(seed), "asset")
        )
        for seed in range(int(assets) // 250)
    ]
    bars, rng = pl.concat(parts), np.random.default_rng(0)
    bars.write_parquet(Path(folder, "bars.parquet"))
    signals = bars.select(
        "date", "asset", week=pl.col("close").pct_change(5).over("asset").cast(pl.Float32)
    )
    del parts, bars
    signals.with_columns(
        **{f"noise_{n}": rng.standard_normal(signals.height, np.float32) for n in range(19)}
    ).write_parquet(Path(folder, "signals.parquet"))


if __name__ == "__main__":
    with single_threaded_blas():
        {each.__name__: each for each in (planted, noise, large)}[sys.argv[1]](*sys.argv[2:])
