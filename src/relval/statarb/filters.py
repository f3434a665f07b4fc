"""Causal filters down the first axis. Each takes its last state, so blocks join seamlessly."""

from collections.abc import Mapping

import numpy as np

from relval.kernels import kernel

FEWEST_MOVES = 10
"""A volatility is unknown until it has seen this many moves."""


@kernel
def smooth(values: np.ndarray, half_life: float, last: np.ndarray) -> np.ndarray:
    """Exponential averages of (days, assets) finite `values`, carrying on from `last`."""
    rate = 1 - 0.5 ** (1 / half_life)
    averages = np.empty(values.shape)
    for day in range(len(values)):
        for asset in range(values.shape[1]):
            before = averages[day - 1, asset] if day else last[asset]
            averages[day, asset] = before + rate * (values[day, asset] - before)
    return averages


class Averages:
    """Named filters over one block of days. `memory` comes in as the last block left it."""

    def __init__(self, memory: Mapping[str, np.ndarray]) -> None:
        self.memory = dict(memory)

    def of(self, name: str, values: np.ndarray, half_life: float) -> np.ndarray:
        """Return exponential averages, with the variance of the values were they white noise."""
        key, keep = f"{name}_{half_life}", 0.5 ** (1 / half_life)
        means = smooth(values, float(half_life), self.memory.get(key, np.zeros(values.shape[1])))
        self.memory[key] = means[-1].copy()
        means *= np.sqrt((1 + keep) / (1 - keep))
        return means

    def lagged(self, name: str, values: np.ndarray, days: int) -> np.ndarray:
        """Return the values of so many `days` before, and 0 where there are none."""
        longer = np.vstack([self.memory.get(name, np.zeros((days, values.shape[1]))), values])
        self.memory[name] = longer[-days:].copy()
        return longer[:-days]


def no_moves(assets: int) -> np.ndarray:
    """The state of `volatility` before any data: a variance and a count for each asset."""
    return np.zeros((2, assets))


@kernel
def volatility(
    moves: np.ndarray, half_life: float, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Exponentially weighted root mean squares, and the next state.

    The result has one more row than `moves`: row ``t`` is known before day ``t``, and row ``t + 1``
    after it. Blanks are skipped. A move counts for at most five SDs, so that one bad tick does not
    deafen a stock for months. The count begins at an asset's first move that isn't zero.
    """
    keep = 0.5 ** (1 / half_life)
    state = state.copy()
    variance, count = state[0], state[1]
    sds = np.full((len(moves) + 1, moves.shape[1]), np.nan)
    for row in range(len(sds)):
        for asset in range(moves.shape[1]):
            square = moves[row - 1, asset] ** 2 if row else np.nan
            if square > 0 or (square == 0 and count[asset] > 0):
                if count[asset] >= FEWEST_MOVES:
                    square = min(square, 25 * variance[asset])
                count[asset] += 1
                weight = 1 - keep ** count[asset] if count[asset] < 8 * half_life else 1.0
                variance[asset] += (1 - keep) / weight * (square - variance[asset])
                variance[asset] = max(variance[asset], 1e-12)
            if count[asset] >= FEWEST_MOVES:
                sds[row, asset] = np.sqrt(variance[asset])
    return sds, state


@kernel
def trailing_moments(marks: np.ndarray, days: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of the `days` rows before each row from `days` on; blank if one is."""
    mean = np.zeros((len(marks) - days, marks.shape[1]))
    variance = np.zeros(mean.shape)
    for row in range(len(mean)):
        for back in range(row, row + days):
            for asset in range(marks.shape[1]):
                mean[row, asset] += marks[back, asset] / days
        for back in range(row, row + days):
            for asset in range(marks.shape[1]):
                variance[row, asset] += (marks[back, asset] - mean[row, asset]) ** 2 / days
    return mean, np.sqrt(variance)


@kernel
def compound_twin_prices(
    returns: np.ndarray, marks: np.ndarray, half_life: float, last: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compound a twin's `returns` into a price, and return the next `last`.

    After each close the price is drawn a little toward the stock's mark, so that old errors fade.
    That shows only on the next day, which keeps the twin blind.
    """
    rate = 1 - 0.5 ** (1 / half_life)
    prices, last = np.empty(returns.shape), last.copy()
    for day in range(len(returns)):
        for asset in range(returns.shape[1]):
            price = prices[day, asset] = last[asset] * max(1 + returns[day, asset], 0.01)
            mark = marks[day, asset]
            last[asset] = mark if np.isnan(price) else price * (mark / price) ** rate
    return prices, last


@kernel
def seasonal(
    values: np.ndarray, weeks: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What each asset did over the next three weeks of earlier years, and the next table.

    The (weeks, assets) `table` has a sum for each week of the year, with a six-year half-life.
    """
    keep = 0.5 ** (1 / 30)  # a week is visited five times a year
    scale = np.sqrt((1 - keep**2) / 3)
    table, ahead = table.copy(), np.zeros(values.shape)
    for day in range(len(values)):
        for asset in range(values.shape[1]):
            table[weeks[day], asset] = keep * table[weeks[day], asset] + values[day, asset]
        for week in range(weeks[day] + 1, weeks[day] + 4):
            for asset in range(values.shape[1]):
                ahead[day, asset] += scale * table[week % len(table), asset]
    return ahead, table
