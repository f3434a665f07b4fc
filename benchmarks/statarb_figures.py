"""The figures in docs/statarb-results.md that no one command prints.

python benchmarks/statarb_figures.py speed PRICES
python benchmarks/statarb_figures.py capitals FOLDER design|test
python benchmarks/statarb_figures.py random-buys PRICES
python benchmarks/statarb_figures.py random-signs PRICES
python benchmarks/statarb_figures.py no-edge
python benchmarks/statarb_figures.py nonlinear
"""

import itertools
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from relval import statarb
from relval.data import Prices, forward_filled, read_prices
from relval.simulation import stocks
from relval.statarb.commands.paper_protocol import PaperMarket, block_scale
from relval.statarb.settings import BASELINE, HEADLINE
from relval.statarb.twins.autoencoder import fit_autoencoder
from relval.statarb.twins.stacked import fit_network
from relval.walkforward import position, single_threaded_blas

TRIALS = 110  # the variants tried on the design years


def speed(path: str) -> None:
    """CPU time to fit every stock's twin on the paper's training days. Ours includes compiling."""
    prices, _ = read_prices(path)
    days, assets = position(prices.times, "2014-04-14", "the split"), len(prices.assets)
    scaled = block_scale(forward_filled(prices.closes[:days])).scaled
    fit_network(scaled, 0, seed=0, epochs=10)  # compiles the paper's
    start = time.process_time()
    for target in (1, 2, 3):
        fit_network(scaled, target, seed=0, epochs=10)
    each, start = (time.process_time() - start) / 3, time.process_time()
    fit_autoencoder(scaled, penalty=5, seed=0)
    ours = time.process_time() - start
    print(f"stacked: {each:.1f} s each, {each * assets:,.0f} s for {assets:,} stocks")
    print(f"autoencoder: {ours:.1f} s for all, {each * assets / ours:,.0f} times as fast")


def capitals(folder: str, period: str) -> None:
    """The headline at three capitals, in the ``design`` years or the ``test`` years."""
    dates = {"design": {"end": "2011"}, "test": {"start": "2012"}}[period]
    universes = {"us_bars": Path(folder, "us_members.csv"), "cn_bars": None}
    for (name, universe), capital in itertools.product(universes.items(), (1e6, 1e7, 1e8)):
        terms = {"capital": capital, "borrow_rate": 0.01, "trials": TRIALS, "jobs": 1} | dates
        result = statarb.run(
            Path(folder, f"{name}.parquet"), universe=universe, models=HEADLINE, **terms
        )
        cells = (
            "{sharpe:.2f} ({sharpe_low:.2f} to {sharpe_high:.2f}) | {gross_sharpe:.2f} | "
            "{annual_volatility:.1%} | {turnover:.0f}"
        ).format(**result.models[HEADLINE])
        baseline, finding = result.models[BASELINE]["sharpe"], result.verdict.finding
        print(
            f"| {name}, {period} | {capital / 1e6:g} | {cells} | {baseline:.2f} | {finding} |",
            flush=True,
        )


class RandomBuys:
    """Equal weights on a random tenth of the stocks, drawn again at each refit."""

    def fit(self, past: Prices, seed: int) -> None:
        chosen = np.random.default_rng(seed).random(len(past.assets)) < 0.1
        chosen &= np.isfinite(past.closes[-1])
        self.weights = chosen / chosen.sum()

    def step(self, state: None, now: Prices) -> tuple[np.ndarray, None]:
        return self.weights, None


def random_buys(path: str) -> None:
    """The verdicts on long-only signals that know nothing, at no cost."""
    for seed in range(5):
        terms = {"long_only": True, "fee_bps": 0, "start": "2009", "seed": seed, "jobs": 1}
        result = statarb.run(path, models=[RandomBuys], **terms)
        print(f"{result.models['RandomBuys']['annual_return']:.1%} a year.", result.verdict.text)


def random_signs(path: str) -> None:
    """The headline on the prices' own returns, each day's given a random sign."""
    prices, _ = read_prices(path)
    for seed in range(3):
        walks = PaperMarket(prices.closes, np.zeros(len(prices.times))).as_random_walks(seed).closes
        result = statarb.run(replace(prices, closes=walks).frame(), models=HEADLINE, jobs=1)
        print({name: round(each["gross_sharpe"], 2) for name, each in result.models.items()})


def no_edge(seeds: int = 10) -> None:
    """Every model's t-statistic before costs, on markets where nothing can be forecast."""
    rows, edges = [], 0
    for seed in range(seeds):
        prices = stocks.prices(no_edge=True, seed=seed)
        result = statarb.run(prices, models="all", targets=20, epochs=3, jobs=1)
        years = result.returns["date"].n_unique() / 252
        rows.append([each["gross_sharpe"] * years**0.5 for each in result.models.values()])
        edges += result.verdict.finding == "edge"
    t = np.array(rows)
    print(f"{t.size} t-statistics: mean {t.mean():.2f}, SD {t.std():.2f}, largest {t.max():.2f}")
    print(f"{(t > 1.96).mean():.1%} exceed 1.96; {edges} of {seeds} verdicts claim an edge")
    for name, values in zip(result.models, t.T, strict=True):
        print(f"{name}: mean {values.mean():.2f}, largest {values.max():.2f}")


def nonlinear() -> None:
    """Twins' mean correlations with their stocks, where the hidden factor bends."""
    for assets, seed in [(40, seed) for seed in range(5)] + [(200, 0)]:
        prices = stocks.prices(nonlinear=2, assets=assets, seed=seed)
        result = statarb.run(prices, models=["ridge/trend", "autoencoder/trend", BASELINE], jobs=1)
        means = {
            row["twin"]: round(row["return_correlation"], 4) for row in result.details["twins"]
        }
        print(f"{assets} stocks, seed {seed}:", means)


if __name__ == "__main__":
    commands = (speed, capitals, random_buys, random_signs, no_edge, nonlinear)
    with single_threaded_blas():
        {each.__name__.replace("_", "-"): each for each in commands}[sys.argv[1]](*sys.argv[2:])
