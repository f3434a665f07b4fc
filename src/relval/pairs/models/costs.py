"""What a model expects a trade to cost, before it decides on it."""

from typing import Any

import numpy as np

from relval.trading import Market


def one_way_cost(market: Market, legs: Any, values: np.ndarray, gross: Any) -> np.ndarray:
    """Return the fees, spread and impact of one unit of a spread, in a trade of this `gross`.

    Parameters
    ----------
    legs : (..., legs) the places of the assets.
    values : (bars, ..., legs) each leg's value in that unit.
    gross : a number, or (..., 1).
    """
    sizes, flat = np.abs(values), np.ravel(legs)
    traded = gross * sizes / sizes.sum(axis=-1, keepdims=True)
    fixed, impact = market.cost_rate(flat), market.by_bar(market.impact, flat)
    rate = fixed.reshape(sizes.shape) + impact.reshape(sizes.shape) * np.sqrt(traded)
    return (rate * sizes).sum(axis=-1)


def borrow_cost(market: Market, legs: Any, values: np.ndarray) -> np.ndarray:
    """Return a year's borrow on the legs whose `values` are negative, shaped as above."""
    rate = market.by_bar(market.borrow, np.ravel(legs)).reshape(values.shape)
    return (rate * np.maximum(-values, 0)).sum(axis=-1)
