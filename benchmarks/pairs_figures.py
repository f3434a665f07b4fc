"""The tables in docs/pairs-results.md.

python benchmarks/pairs_figures.py real FOLDER [LEGS ...]
python benchmarks/pairs_figures.py simulated [SEEDS]
python benchmarks/pairs_figures.py false-edges SEEDS [LEGS ...]

FOLDER holds us_bars.parquet, us_members.csv, cn_bars.parquet, etf_bars.parquet, crypto_1h.parquet.
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from false_alarms import dirty_market

from relval import pairs
from relval.data import Calendar
from relval.evaluation import on_strategy, sharpe
from relval.pairs.study import STUDY
from relval.simulation import stocks
from relval.trading import Evaluator

UNSEEN_FROM = {"us_bars": "2012", "cn_bars": "2012", "etf_bars": "2012", "crypto_1h": "2022"}
"""The first year of each panel that played no part in the design of ``learned``."""


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def outcome(measures: dict[str, float]) -> str:
    if measures["ruined"]:
        return "ruined"
    return (
        f"{measures['sharpe']:.2f} ({measures['net'] / 1e3:,.0f})" if measures["trades"] else "cash"
    )


def real(folder: str, *legs: str) -> None:
    """Each model's net Sharpe ratio, its profit in thousands, and the headline in unseen years."""
    show("File", "Legs", *STUDY.models, "learned, unseen years")
    for size in map(int, legs or "2345"):
        for name, year in UNSEEN_FROM.items():
            universe = Path(folder, "us_members.csv") if name == "us_bars" else None
            path = Path(folder, f"{name}.parquet")
            result = pairs.run(path, universe=universe, legs=size, models="all")
            cells = map(outcome, result.models.values())
            returns = result.net_returns()[year:]
            daily = returns.groupby(returns.index.date).sum().to_numpy()
            later = sharpe(daily, per_year=365 if name == "crypto_1h" else 252)
            show(name, size, *cells, f"{later:.2f}" if daily.any() else "cash")
            print(result.verdict.text, file=sys.stderr)


def simulated(seeds: str = "20") -> None:
    """Each model's mean profit in thousands, at the default costs."""
    markets = {
        "Planted pairs": ({}, 2),
        "Planted baskets of three": ({"pairs": 0, "baskets": 8, "reversion": 0}, 3),
        "No edge": ({"no_edge": True}, 2),
    }
    show("Market", *STUDY.models)
    for name, (market, legs) in markets.items():
        panels = (stocks.prices(seed=100 + seed, **market) for seed in range(int(seeds)))
        runs = (pairs.run(prices, legs=legs, models="all") for prices in panels)
        profits = np.mean([[each["net"] for each in run.models.values()] for run in runs], axis=0)
        show(name, *(f"{each / 1e3:,.1f}" for each in profits))


def false_edges(seeds: str, *legs: str) -> None:
    """How often each model would be called an edge, were it the only one tried, with no costs.

    This leaves out the verdict's further doubts, so it can only overcount.
    """
    free = {"fee_bps": 0, "borrow_rate": 0, "max_pairs": 8, "max_sets": 2000}
    show("Legs", "Markets", *STUDY.models)
    for size in map(int, legs or "2345"):
        claims: Counter[str] = Counter()
        for seed in range(int(seeds)):
            result = pairs.run(dirty_market(seed).head(900), legs=size, models="all", **free)
            for name in STUDY.models:
                returns = result.net_returns(name)
                evidence = Evaluator(returns.index.to_numpy("datetime64[D]"), Calendar()).evidence
                claims[name] += on_strategy(name, evidence(returns.to_numpy())).finding == "edge"
        show(size, seeds, *(claims[name] for name in STUDY.models))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["RELVAL_HOME"]:
        {"real": real, "simulated": simulated, "false-edges": false_edges}[sys.argv[1]](
            *sys.argv[2:]
        )
