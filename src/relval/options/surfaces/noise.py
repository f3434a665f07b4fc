"""How far a quote may be expected to lie from its fair value, and how outliers are weighed."""

import numpy as np

from relval.options.chain import Chain

_FREEDOM = 4.0
_ABSURD = 40.0  # SDs
_CLOSE_SPREADS, _CLOSE_SHARE = 4.0, 0.001
_PREMIUM_DOUBT = 0.05  # tuned on SPY and AAPL


def error_scales(day: Chain, delta: np.ndarray | float) -> np.ndarray:
    """Each quote's noise, up to a factor that a fit finds: half its spread, where it has one.

    A close is stale, and so off in proportion to its `delta`. An American quote is also as doubtful
    as its premium for early exercise.
    """
    half = day.spread / 2
    close = close_noise(delta)
    if not (quoted := half[half > 0]).size:
        scales = close * _CLOSE_SHARE * day.spot
    else:
        tick, usual = np.quantile(quoted, [0.05, 0.5])
        scales = np.where(half > 0, np.maximum(half, tick), close * _CLOSE_SPREADS * usual)
    return np.hypot(scales, _PREMIUM_DOUBT * day.premium)


def close_noise(delta: np.ndarray | float) -> np.ndarray:
    """The noise of a close, beside that of one at the money."""
    return np.sqrt(0.25 + 3 * np.square(delta))


def is_quoted(day: Chain) -> bool:
    """Whether most options have a bid and an ask, and not just a close."""
    return bool(2 * np.count_nonzero(day.spread) > len(day))


def student_t_weights(errors: np.ndarray, absurd: float = _ABSURD) -> np.ndarray:
    """The weights that make least squares a fit under Student's t, for errors in SDs.

    An `absurd` error gets none, or it would still swell the estimate of the noise.
    """
    return np.where(np.abs(errors) < absurd, (_FREEDOM + 1) / (_FREEDOM + errors**2), 0.0)


def student_t_loss(errors: np.ndarray) -> float:
    """The negative log likelihood that those weights minimise."""
    return float((_FREEDOM + 1) / 2 * np.log1p(errors**2 / _FREEDOM).sum())


def medians(values: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """The median of each of `count` groups; NaN where one is empty."""
    values = np.append(values[np.lexsort((values, group))], np.nan)
    sizes = np.bincount(group, minlength=count)
    starts = np.cumsum(sizes) - sizes
    middle = (values[starts + (sizes - 1) // 2] + values[starts + sizes // 2]) / 2
    return np.where(sizes > 0, middle, np.nan)


def slice_noise(errors: np.ndarray, group: np.ndarray, noise: float) -> np.ndarray:
    """Each error's SD: `noise`, or more where its whole slice is off, which no outlier explains."""
    typical = medians(np.abs(errors), group, group[-1] + 1)[group]
    return np.maximum(typical - noise, noise)


def robust_sd(errors: np.ndarray) -> float:
    """The SD that the median size of normal errors implies."""
    return 1.4826 * float(np.median(np.abs(errors)))
