"""Forwards and discounts from put-call parity: ``call - put = discount * (forward - strike)``.

Each slice's line is fitted under Student's t. A short slice says little of its rate, so the rates
share a Gaussian prior along the maturities.
"""

from typing import NamedTuple, Self

import numpy as np

from relval.options.chain import Chain
from relval.options.surfaces.noise import (
    error_scales,
    is_quoted,
    medians,
    robust_sd,
    slice_noise,
    student_t_weights,
)

USUAL_RATE = 0.03
_NEAREST = 7
_RATE_SD, _CURVE_SD, _DISCOUNT_SD = 0.05, 0.015, 5e-5
_LEAST_NOISE = 0.02  # of a pair's scale
_CONTRADICTS = 5.0  # SDs
# Closes are not simultaneous, so they must contradict a rate by far more. Tuned on SSE 50ETF.
_CLOSES_CONTRADICT = 15.0


class Pairs(NamedTuple):
    """The strikes that have both a call and a put. Each array is (pairs,).

    Attributes
    ----------
    call, put : their rows.
    group : their slice.
    gap : the call's price less the put's.
    scale : its noise, up to a factor.
    """

    call: np.ndarray
    put: np.ndarray
    group: np.ndarray
    strike: np.ndarray
    gap: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, day: Chain) -> Self:
        """Pair one day's quotes."""
        group, strike, is_call = day.grouped()[1], day.terms.strike, day.terms.call
        order = np.lexsort((~is_call, strike, group))
        call, put = order[:-1], order[1:]
        both = (group[call] == group[put]) & (strike[call] == strike[put])
        both &= is_call[call] & ~is_call[put]
        call, put = call[both], put[both]
        gap, scales = day.price[call] - day.price[put], error_scales(day, 0.7)
        return cls(call, put, group[call], strike[call], gap, np.hypot(scales[call], scales[put]))

    def nearest(self, count: int) -> np.ndarray:
        """Mark the pairs of each slice that are nearest the money."""
        order = np.lexsort((self.strike, np.abs(self.gap), self.group))
        rank = np.empty(len(order), int)
        rank[order] = np.arange(len(order)) - np.searchsorted(self.group, self.group)
        return rank < count

    def median_forwards(self, discount: np.ndarray) -> np.ndarray:
        """Each slice's median forward near the money; NaN where it has no pair."""
        forward = self.strike + self.gap / discount[self.group]
        near = self.nearest(_NEAREST) & (forward > 0)
        return medians(forward[near], self.group[near], len(discount))


class Parity(NamedTuple):
    """What parity shows of one day.

    Attributes
    ----------
    forward, rate : (slices,). The forward is NaN where a slice has no pair.
    errors : (pairs,) how far each lies off its line, over its scale.
    overruled : whether a rate was given, and the quotes contradict it.
    """

    forward: np.ndarray
    rate: np.ndarray
    errors: np.ndarray
    overruled: bool


def fit_parity(day: Chain, pairs: Pairs) -> Parity:
    """Fit one day. Its own rates stand, unless they are NaN or the quotes contradict them."""
    firsts = day.grouped()[0]
    maturity, given = day.terms.maturity[firsts], day.rate[firsts]
    prior, group = np.where(np.isnan(given), USUAL_RATE, given), pairs.group
    if not len(group):
        return Parity(np.full(len(firsts), np.nan), prior, np.empty(0), False)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values, len(firsts))

    def misfit(forward: np.ndarray, rate: np.ndarray) -> np.ndarray:
        line = np.exp(-rate * maturity)[group] * (forward[group] - pairs.strike)
        return np.nan_to_num((pairs.gap - line) / pairs.scale, nan=1e6)

    rate, forward = prior, pairs.median_forwards(np.exp(-prior * maturity))
    for _ in range(6):
        errors = misfit(forward, rate)
        noise = max(robust_sd(errors) * (1 + 2 * len(firsts) / len(group)), _LEAST_NOISE)
        sd = slice_noise(errors, group, noise)
        weights = (student_t_weights(errors / sd) + 1e-12) / (sd * pairs.scale) ** 2
        with np.errstate(invalid="ignore"):
            strike, gap = (total(weights * x) / total(weights) for x in (pairs.strike, pairs.gap))
        across = pairs.strike - strike[group]
        slope = total(weights * across * (gap[group] - pairs.gap))
        rate, doubt = _rates(prior, maturity, slope, total(weights * across**2))
        forward = strike + gap * np.exp(rate * maturity)
    quoted = is_quoted(day)
    limit = _CONTRADICTS if quoted else _CLOSES_CONTRADICT
    overruled = bool((np.abs(rate - given) > limit * doubt).any())
    if not (overruled or np.isnan(given).any()):
        rate = given
    forward = strike + gap * np.exp(rate * maturity)
    if not quoted:
        forward = pairs.median_forwards(np.exp(-rate * maturity))
    return Parity(np.where(forward > 0, forward, np.nan), rate, misfit(forward, rate), overruled)


def rate_covariance(maturity: np.ndarray) -> np.ndarray:
    """The prior of a curve of rates about its centre: a level, and a smooth shape."""
    apart = 1.2 * np.abs(np.subtract.outer(np.sqrt(maturity), np.sqrt(maturity)))
    return _RATE_SD**2 + _CURVE_SD**2 * (1 + apart) * np.exp(-apart)


def _rates(
    prior: np.ndarray, maturity: np.ndarray, slope: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rates' posterior mean and SD, where ``slope / precision`` measures each discount."""
    expected = np.exp(-prior * maturity)
    precision = precision + 1e-9
    discount = np.clip((slope + 1e-9 * expected) / precision, expected / 3, expected * 3)
    variance = (1 / (precision * discount**2) + _DISCOUNT_SD**2) / maturity**2
    covariance = rate_covariance(maturity)
    gain = np.linalg.solve(covariance + np.diag(variance), covariance).T
    doubt = np.sqrt(np.maximum((covariance - gain @ covariance).diagonal(), 1e-12))
    return prior + gain @ (-np.log(discount) / maturity - prior), doubt
