"""The network's layers, written once for numpy, which forecasts, and for jax, which learns.

For one stock at one tick:

    seen   = relu(its features), and a weighted mean of each other stock's core columns,
             and a filter over its own core columns at the last ticks
    memory = a gated blend of the last memory and a new one, from both
    output = two heads on relu(seen, memory)

The weights on other stocks are attention between learned vectors, one pair for each stock, shared
out again among those present. One head changes sign with the market's mirror image and the other
doesn't, so the network can learn from both views without being bound to their symmetry.

That is the wide network. The narrow one holds the attention, the filter and the second head at
zero, and so sees other stocks through its features alone. It has less noise to fit.
"""

from typing import Any

import numpy as np

lazy from relval.training import random_layer, unrolled

WIDTH, MEMORY, LAGS = 32, 16, 12
_RANK = 16
_SHARPNESS, _MOST_SCORE = 3.0, 10.0
_SLOWEST = 2.0  # the slowest memory starts by keeping 98% of itself at each tick
_EVEN = 0.3
_CORNER = 0.25
_OUTPUT = 0.5

type Weights = dict[str, Any]


def starting_weights(
    rng: np.random.Generator, columns: int, core: int, stocks: int, *, is_wide: bool
) -> Weights:
    """Random layers, and heads of zero. The last row of a table is for a stock that is new."""
    seen = WIDTH + 2 * core
    shapes = {
        "encode": (columns, WIDTH),
        "gates": (seen, 2 * MEMORY),
        "mix": (seen + MEMORY, WIDTH),
    }
    weights = {}
    for name, shape in shapes.items():
        weights[name], weights[f"{name}_bias"] = random_layer(rng, *shape)
    if is_wide:
        weights["gates_bias"][:MEMORY] = np.linspace(-_SLOWEST, 0, MEMORY)
    else:
        weights["gates"][WIDTH:] = weights["mix"][WIDTH:seen] = 0
    queries, keys = 0.1 * rng.standard_normal((2, stocks + 1, _RANK))
    return weights | {
        "recur": random_layer(rng, MEMORY, 2 * MEMORY)[0],
        "heads": np.zeros((WIDTH, 2)),
        "lags": np.zeros((LAGS, core)),
        "queries": queries,
        "keys": keys,
    }


def attention(xp: Any, weights: Weights, own: Any, others: Any) -> Any:
    """How much each of the stocks `own` looks at each of `others`, before it is shared out."""
    scores = _SHARPNESS * weights["queries"][own] @ weights["keys"][others].mT
    bounded = _MOST_SCORE * xp.tanh(scores / _MOST_SCORE)
    return xp.exp(bounded) * (own[..., None] != others)


def context(xp: Any, weights: Weights, totals: Any, recent: Any) -> Any:
    """The other stocks' core columns, and the stock's own earlier ones. The mirror negates it.

    Parameters
    ----------
    totals : (..., core + 1) the others' columns summed by attention, and the attention summed.
    recent : the stock's own columns one tick ago, two ticks ago, and so on.
    """
    others = totals[..., :-1] / (totals[..., -1:] + 1e-9)
    filtered = sum(weights["lags"][ago] * values for ago, values in enumerate(recent))
    return xp.concatenate([others, filtered], axis=-1)


def encoded(xp: Any, weights: Weights, features: Any, around: Any) -> Any:
    """What a stock sees: its own features, and their `context`."""
    own = xp.maximum(features @ weights["encode"] + weights["encode_bias"], 0)
    return xp.concatenate([own, around], axis=-1)


def gate_inputs(weights: Weights, seen: Any) -> Any:
    """The part of the gates that needs no memory, and so can be had for all ticks at once."""
    return seen @ weights["gates"] + weights["gates_bias"]


def remembered(xp: Any, weights: Weights, memory: Any, inputs: Any) -> Any:
    """The next memory: a gated recurrent unit with no reset gate."""
    both = xp.tanh(inputs + memory @ weights["recur"])
    return memory + (1 + both[..., :MEMORY]) / 2 * (both[..., MEMORY:] - memory)


def output(xp: Any, weights: Weights, seen: Any, memory: Any, side: Any, wide: Any = 1) -> Any:
    """The forecast over the expected size of the target. `side` is -1 for an image, else 1."""
    mixed = xp.concatenate([seen, memory], axis=-1) @ weights["mix"] + weights["mix_bias"]
    heads = xp.maximum(mixed, 0) @ weights["heads"]
    return _OUTPUT * (side * heads[..., 0] + wide * _EVEN * heads[..., 1])


def loss(xp: Any, weights: Weights, batch: Any, factors: Any) -> Any:
    """The smoothed absolute error of `forecasts`."""
    target, weight, _ = xp.moveaxis(batch[1], -1, 0)
    errors = forecasts(xp, weights, batch, factors) - target
    return (weight * xp.sqrt(errors**2 + _CORNER**2)).mean()


def forecasts(xp: Any, weights: Weights, batch: Any, factors: Any) -> Any:
    """In jax, the output for some stocks' whole days, as (days, stocks, ticks).

    Parameters
    ----------
    batch : for (days, stocks) that were drawn, their features and labels by tick and their places;
        then each of those days' core columns, as (days, all stocks, ticks, core + 1).
    factors : (days, stocks, 2 + columns) each one's side; 1 for a wide network and 0 for a narrow
        one; then what multiplies each feature: its sign on that side, or 0 where it is dropped.
    """
    features, labels, places, core = batch
    places = places.astype(int)
    days, stocks, ticks, width = core.shape
    side, wide = factors[..., :1], factors[..., 1:2]
    looks = attention(xp, weights, places, xp.arange(stocks))
    totals = (looks @ core.reshape(days, stocks, -1)).reshape(*places.shape, ticks, width)
    own = core[xp.arange(days)[:, None], places, :, :-1]
    own = xp.pad(own, [(0, 0), (0, 0), (LAGS, 0), (0, 0)])
    recent = [own[:, :, LAGS - ago :][:, :, :ticks] for ago in range(1, LAGS + 1)]
    around = (side * wide)[..., None] * context(xp, weights, totals, recent)
    seen = encoded(xp, weights, features * factors[:, :, None, 2:], around)

    def cell(memory: Any, now: Any) -> Any:
        inputs, present = now
        return xp.where(present[..., None], remembered(xp, weights, memory, inputs), memory)

    by_tick = xp.moveaxis(gate_inputs(weights, seen), 2, 0), xp.moveaxis(labels[..., 2] > 0, 2, 0)
    memory = xp.moveaxis(unrolled(cell, xp.zeros((*places.shape, MEMORY)), by_tick), 0, 2)
    return output(xp, weights, seen, memory, side, wide)
