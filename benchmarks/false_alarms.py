"""How often each trading study claims an edge where there is none, with no costs to hide it.

    python benchmarks/false_alarms.py [SEEDS]

The markets are as dirty as real files: thin stocks and halts that are filled forward, prices
rounded to cents (some of a few dollars), late listings and early ends.
"""

import os
import sys
import tempfile

import joblib
import numpy as np
import polars as pl

import relval
from relval.data import forward_filled
from relval.simulation import stocks

MODELS = {"pairs": "zscore", "statarb": "ridge/learned"}


def dirty_market(seed):
    clean = stocks.prices(seed=seed, no_edge=True, assets=60)
    closes, rng = clean.drop("date").to_numpy(writable=True), np.random.default_rng([seed, 1])
    days, assets = closes.shape
    thin, halted, cheap, late, early = rng.permutation(assets)[:40].reshape(5, 8)
    closes[:, cheap] /= 30
    closes[:, thin] = np.where(
        rng.random((days, 8)) < rng.uniform(0.15, 0.8, 8), closes[:, thin], np.nan
    )
    for asset in halted:
        for start in rng.integers(days, size=6):
            closes[start : start + rng.geometric(0.1), asset] = np.nan
    closes = np.maximum(forward_filled(closes).round(2), 0.01)
    for first, last in zip(late, early, strict=True):
        closes[: rng.integers(days // 2), first] = np.nan
        closes[rng.integers(days // 2, days) :, last] = np.nan
    return pl.DataFrame(closes, clean.columns[1:], orient="row", nan_to_null=True).insert_column(
        0, clean["date"]
    )


def claims(study, seed):
    with tempfile.TemporaryDirectory() as os.environ["RELVAL_HOME"]:
        free = {"fee_bps": 0, "borrow_rate": 0, "models": MODELS[study], "jobs": 1}
        return getattr(relval, study).run(dirty_market(seed), **free).verdict.finding == "edge"


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for study in MODELS:
        found = joblib.Parallel(-1)(joblib.delayed(claims)(study, seed) for seed in range(seeds))
        print(f"{study}: {sum(found)} of {seeds} seeds claim an edge")
