"""``surface_br``: the last day's surface, and as much of each effect as the window supports.

On each day d of the window, the errors of the surface from `horizon` days before are::

    y_d = X_d w + Z_d b_d + noise

X holds the effects, and Z the shocks that nothing foretells: to the level, the skew and the
forward, across expiries and within each. A day's quotes share its shocks, so they count as a few
observations and not as hundreds. The weights w and the shocks b both have Gaussian priors about
zero, whose precisions come from MacKay's evidence updates. Where the window shows nothing, w
shrinks to zero and the surface is left as it is.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relval.options.chain import Chain
from relval.options.learning.levenberg_marquardt import effective_parameters, precision
from relval.options.models.arbitrage import without_arbitrage
from relval.options.models.daily_quotes import REMEMBERED, DailyQuotes
from relval.options.models.effects import EFFECTS, MEMORY, RecentSurfaces, shortness
from relval.options.models.fits import PriceForecast
from relval.options.models.surface import Valuation, quote_noise, student_t_weights
from relval.options.pricing.black import black
from relval.store import storable

_PRIOR_ROOT = np.column_stack([list(EFFECTS.values()), 0.7 * np.eye(len(EFFECTS))])
"""The weights are this times a standard normal: their usual pattern, and each one on its own."""

_KNOWN = len(EFFECTS) + 1
_IMAGINED = 4.0  # so many observations of the expected size steady each precision
_UPDATES = 4
_SHARED_KINDS = [0, 0, 1, 1, 2, 2]
_OWN_KINDS = [3, 4]


@storable("options.corrected")
@dataclass(frozen=True)
class CorrectedSurface:
    """The last closes, and a weight for each of the `EFFECTS`."""

    recent: RecentSurfaces
    weights: np.ndarray
    horizon: int

    def forecast(self, chain: Chain) -> PriceForecast:
        """Move the surface, and take the nearest prices that are free of static arbitrage."""
        value = self.recent.surface.value(chain)
        effects = self.recent.effects(chain, value, self.horizon)
        parts = np.split(self.weights, np.cumsum([each.shape[1] for each in effects[:-1]]))
        log_vol, log_forward, price = map(np.matmul, effects, parts, strict=True)
        moved = chain.on_forward(value.terms.forward * np.exp(log_forward))
        vol = value.vol * np.exp(np.clip(log_vol, -1, 1))
        return without_arbitrage(moved, black(moved.terms, vol).price + price)


def fit_correction(
    closes: Sequence[DailyQuotes], horizon: int, *, spotless: bool = False
) -> CorrectedSurface:
    """Learn from a window's closes. With `spotless`, a day's spot isn't known before its quotes."""
    grams = [
        _evidence(tuple(closes[max(stop - MEMORY, 0) : stop]), later, horizon, spotless)
        for stop, later in enumerate(closes[horizon:], 1)
    ]
    weights = most_probable(grams, horizon) if grams else np.zeros(len(EFFECTS))
    return CorrectedSurface(RecentSurfaces.of(closes[-MEMORY:]), weights, horizon)


def most_probable(grams: Sequence[np.ndarray], overlap: int) -> np.ndarray:
    """The weights, from each day's Gram matrix of ``[X, y, Z]`` in units of the noise.

    Each day's shocks are solved for and eliminated, so the work grows only with the days. Days
    whose errors overlap share one day's worth of evidence.
    """
    size = max(map(len, grams))
    stack = np.zeros((len(grams), size, size))
    for padded, gram in zip(stack, grams, strict=True):
        padded[: len(gram), : len(gram)] = gram
    known, cross = stack[:, :_KNOWN, :_KNOWN].sum(axis=0), stack[:, _KNOWN:, :_KNOWN]
    expiries = (size - _KNOWN - len(_SHARED_KINDS)) // len(_OWN_KINDS)
    kinds = np.array(_SHARED_KINDS + _OWN_KINDS * expiries)
    alpha, shock_alphas = 0.5, np.full(len(kinds), 0.5)
    for _ in range(_UPDATES):
        covariance = np.linalg.inv(stack[:, _KNOWN:, _KNOWN:] + np.diag(2 * shock_alphas))
        absorbed = covariance @ cross
        left = (known - np.tensordot(cross, absorbed, ((0, 1), (0, 1)))) / overlap
        gram, pull = _PRIOR_ROOT.T @ left[:-1, :-1] @ _PRIOR_ROOT, _PRIOR_ROOT.T @ left[:-1, -1]
        standard = np.linalg.solve(gram + 2 * alpha * np.eye(len(gram)), pull)
        weights = _PRIOR_ROOT @ standard
        alpha = _steadied(effective_parameters(gram, alpha, 0.5), standard)
        shocks = absorbed @ np.append(-weights, 1)
        gammas = 1 - 2 * shock_alphas * covariance.diagonal(axis1=1, axis2=2)
        for kind in (kinds == each for each in range(kinds.max() + 1)):
            shock_alphas[kind] = _steadied(gammas[:, kind], shocks[:, kind])
    return weights


def _steadied(gammas: np.ndarray, values: np.ndarray) -> float:
    return precision(gammas.sum() + _IMAGINED, np.sum(values**2) + _IMAGINED)


@functools.lru_cache(REMEMBERED)
def _evidence(
    closes: tuple[DailyQuotes, ...], later: DailyQuotes, horizon: int, spotless: bool
) -> np.ndarray:
    """One day's Gram matrix. A quote that the day's shocks don't explain is trusted less."""
    recent, day = RecentSurfaces.of(closes), later.day
    if spotless:
        ratio = recent.spot / day.spot
        day = replace(day, spot=day.spot * ratio, carried=day.carried * ratio)
    value = recent.surface.value(day)
    log_vol, log_forward, price = recent.effects(day, value, horizon)
    columns = [log_vol * value.by_vol[:, None], log_forward * value.by_forward[:, None], price]
    shocks = np.sqrt(horizon) * _shocks(day, value, recent.surface.daily)
    noise = np.hypot(later.surface.noise, 0.02 * recent.surface.daily) * quote_noise(value)
    table = np.column_stack([*columns, day.price - value.price, shocks])
    table /= np.hypot(noise * day.spot, day.spread / 4)[:, None]
    errors, shocks, robust_weights = table[:, _KNOWN - 1], table[:, _KNOWN:], np.ones(len(day))
    for _ in range(3):
        trusted = shocks.T * robust_weights**2
        fitted = np.linalg.solve(trusted @ shocks + np.eye(len(trusted)), trusted @ errors)
        robust_weights = student_t_weights(errors - shocks @ fitted)
    table *= robust_weights[:, None]
    return table.T @ table


def _shocks(day: Chain, value: Valuation, daily: float) -> np.ndarray:
    """What each kind of shock does to prices on a typical day: `_SHARED_KINDS`, `_OWN_KINDS`."""
    vol, forward = value.by_vol, value.by_forward * daily
    short, u = shortness(day), value.moneyness
    shocks = [0.015 * vol, 0.015 * vol * short, 0.005 * vol * u * short, 0.0015 * vol * u**2]
    shocks += [0.07 * forward, 0.14 * forward * np.sqrt(day.terms.maturity)]
    for expiry in np.unique(day.expiry):
        own = day.expiry == expiry
        shocks += [0.01 * vol * own, 0.03 * forward * own]
    return np.column_stack(shocks)
