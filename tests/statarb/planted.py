"""A market with no edge but one planted signal."""

import numpy as np
import polars as pl

from relval.simulation import stocks

DAYS, ASSETS, HEADLINE = 560, 30, "ridge/learned"
SMALL = {"window": 200, "jobs": 1, "models": HEADLINE}
NO_EDGE = stocks.prices(days=DAYS, assets=ASSETS, pairs=0, no_edge=True)
TRUTH, NOISE = np.random.default_rng(0).normal(size=(2, DAYS, ASSETS))
PRICES = NO_EDGE.with_columns(
    pl.col(name) * np.exp(0.0014 * np.append([0, 0], own[:-2]).cumsum())
    for name, own in zip(NO_EDGE.columns[1:], TRUTH.T, strict=True)
)


def long(**signals):
    keys = PRICES.unpivot(index="date", variable_name="asset").drop("value")
    return keys.with_columns(**{name: each.T.ravel() for name, each in signals.items()})


SIGNALS = long(planted=7 - 1e6 * TRUTH, noise=NOISE)
