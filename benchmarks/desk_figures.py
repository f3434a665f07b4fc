"""The figures of docs/options-desk.md.

python benchmarks/desk_figures.py heston | coverage | false-edges
python benchmarks/desk_figures.py hedge | backtest FILE [SETTING=VALUE ...]
"""

import os
import sys
import tempfile
import time
import warnings

import numpy as np
import polars as pl

from relval import options
from relval.options.commands.simulate import HESTON, RATE, _path

DELTAS = "surface_br,hull_white,heston"


def heston(seeds: str = "4") -> None:
    """Each delta's gain beside that of the true minimum-variance delta: a year for each seed."""
    tables = []
    for seed in range(int(seeds)):
        market = options.ChainSimulation(days=250, seed=seed)
        quotes = options.simulate(market)
        _, variance = _path(np.random.default_rng(seed), market)
        days = quotes["date", "spot"].unique().sort("date").with_columns(v0=variance)
        rows = (
            options.hedge(quotes, models=DELTAS).forecasts.drop_nulls("actual").join(days, "date")
        )
        black = rows.filter(model="black")
        years = (black["expiry"] - black["date"]).dt.total_days() / 365
        up, down = (
            options.heston_price(
                black["spot"] * (1 + move), black["strike"], years, RATE,
                call=black["type"] == "call",
                v0=black["v0"] + HESTON["rho"] * HESTON["sigma"] * move, **HESTON,
            )
            for move in (1e-4, -1e-4)
        )  # fmt: skip
        moves = days.select("date", move=pl.col("spot").shift(-1) - pl.col("spot"))
        true = black.with_columns(delta=(up - down) / (2e-4 * black["spot"].to_numpy()))
        true = true.join(moves, "date").with_columns(model=pl.lit("true"))
        true = true.with_columns(predicted=pl.col("delta") * pl.col("move"))
        tables += [each["model", "actual", "predicted"] for each in (rows, true)]
    error = pl.col("actual") - pl.col("predicted")
    squares = dict(pl.concat(tables).group_by("model").agg((error**2).sum()).iter_rows())
    for name, total in sorted(squares.items()):
        saved = squares["black"] - total
        share = saved / (squares["black"] - squares["true"])
        print(f"{name}: a gain of {saved / squares['black']:.1%}, {share:.0%} of the true delta's")


def coverage(seeds: str = "10") -> None:
    """How often a 99% value at risk is exceeded, walking through 500 days for each seed."""
    counts = {}
    for seed in range(int(seeds)):
        quotes = options.simulate(days=501, assets=7, seed=seed)
        puts = quotes.filter(date=pl.col("date").max(), type="put")["contract"]
        result = options.risk({puts[len(puts) // 2]: -100, puts[-1]: 30}, quotes)
        for name, own in result.models.items():
            counts[name] = np.add(counts.get(name, 0), [own["exceedances"], own["tested_days"]])
    for name, (exceeded, days) in counts.items():
        print(f"{name}: {exceeded} of {days:,} days, {exceeded / days:.2%}")


def false_edges(seeds: str = "100") -> None:
    """The edges claimed where quotes only bounce, by more than their spread."""
    claimed = traded = 0
    for seed in range(int(seeds)):
        quotes = options.simulate(days=70, assets=5, no_edge=True, seed=seed)
        bounce = pl.Series(np.random.default_rng(seed).normal(0, 0.2, quotes.height))
        quotes = quotes.with_columns(pl.col("price", "bid", "ask") + bounce).filter(
            pl.col("bid") > 0
        )
        result = options.backtest(quotes, contract_fee=0, fee_bps=0, jobs=1)
        claimed += result.verdict.finding == "edge"
        traded += result.models["screen"]["trades"]
    print(f"An edge on {claimed} of {seeds} seeds, after {traded:,} trades")


def real(command: str, file: str, *settings: str) -> None:
    """One command on a file of quotes."""
    began = time.perf_counter()
    result = getattr(options, command)(file, **dict(each.split("=") for each in settings))
    with pl.Config(tbl_cols=-1, float_precision=4):
        print(result.verdict.text, result.scoreboard(result.highlights).frame, sep="\n")
    print(f"{time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, *arguments = sys.argv[1:]
    with tempfile.TemporaryDirectory() as os.environ["RELVAL_HOME"]:
        if name in ("hedge", "backtest"):
            real(name, *arguments)
        else:
            {"heston": heston, "coverage": coverage, "false-edges": false_edges}[name](*arguments)
