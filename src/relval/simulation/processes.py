"""Random processes that the simulators share."""

import numpy as np

from relval.errors import SettingsError
from relval.kernels import kernel

MOST_VALUES = 100_000_000


def check_size(values: int) -> None:
    """Refuse a simulation that would not fit in memory."""
    if values > MOST_VALUES:
        raise SettingsError(
            f"That is {values:,} values; the limit is {MOST_VALUES:,}. Lower --days or --assets."
        )


def weekdays(days: int, start: str = "2015-01-05") -> np.ndarray:
    """So many consecutive weekdays."""
    return np.busday_offset(np.datetime64(start), np.arange(days))


def fat_tailed(rng: np.random.Generator, shape: tuple[int, ...], freedom: float) -> np.ndarray:
    """Student's t shocks with unit variance."""
    return rng.standard_t(freedom, shape) * np.sqrt(1 - 2 / freedom)


@kernel
def autoregression(shocks: np.ndarray, phi: float) -> np.ndarray:
    """An AR(1) down the first axis, which starts in its stationary spread if it has one."""
    path = shocks.copy()
    if abs(phi) < 1:
        path[0] = path[0] / np.sqrt(1 - phi**2)
    for row in range(1, len(path)):
        path[row] = path[row] + phi * path[row - 1]
    return path


def clustered_volatility(
    rng: np.random.Generator, shape: tuple[int, ...], spread: float
) -> np.ndarray:
    """A multiplier with a mean square of 1, whose log is a slow AR(1) with SD `spread`."""
    phi = 0.98
    log = autoregression(rng.standard_normal(shape) * spread * np.sqrt(1 - phi**2), phi)
    return np.exp(log - spread**2)


def with_random_signs(returns: np.ndarray, seed: int) -> np.ndarray:
    """Multiply each day's (days, assets) returns by one random sign.

    Volatilities, correlations and gaps stay as they were, and nothing can be forecast.
    """
    return np.random.default_rng(seed).choice([-1.0, 1.0], (len(returns), 1)) * returns
