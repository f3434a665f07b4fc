"""``surface_br``: the last day's prices, moved by as much of each effect as the window supports.

On each day d of the window, the errors of the surface from `horizon` days before are::

    y_d = X_d w + Z_d b_d + noise

X holds the effects, and Z the shocks that nothing foretells: to the level, the skew, the spot and
the forward, across slices and within each. A day's quotes share its shocks, so they count as a few
observations and not as hundreds. The weights w and the shocks b both have Gaussian priors, whose
precisions come from MacKay's evidence updates. A day whose shocks are wild, as after an earnings
report, counts for less. The prior mean of w is most of the way from ``last_iv`` to what is usual in
other markets. A window too short to show anything gives ``last_iv`` itself.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from relval.data import Calendar
from relval.options.chain import Chain
from relval.options.learning.levenberg_marquardt import effective_parameters, precision
from relval.options.models.arbitrage import without_arbitrage
from relval.options.models.daily_quotes import REMEMBERED, DailyQuotes, repeats
from relval.options.models.effects import EFFECTS, HABITS, MEMORY, Effects, RecentDays, shortness
from relval.options.models.fits import PriceForecast
from relval.options.models.surface import Valuation
from relval.options.pricing.black import black
from relval.options.surfaces.noise import close_noise, error_scales, student_t_weights
from relval.store import storable

_USUAL, _SD, _BASELINE = np.array(list(EFFECTS.values())).T
_TRUST, _TRUST_SD = 0.8, 0.4
_MEAN = _BASELINE + _TRUST * (_USUAL - _BASELINE)
_TOGETHER = np.column_stack([_USUAL - _BASELINE, _USUAL * np.isin(list(EFFECTS), HABITS)])
_PRIOR_ROOT = np.column_stack([_TRUST_SD * _TOGETHER, np.diag(_SD)])
"""The weights are their mean plus this times a standard normal: part of the way from ``last_iv`` to
what is usual, more or less of the `HABITS`, and then each one on its own."""

_KNOWN = len(EFFECTS) + 1
_IMAGINED, _IMAGINED_SHOCKS = 4.0, 1.0  # observations of the expected size steady each precision
_UPDATES = 5
_FREEDOM = 20.0  # of the Student's t that a day's shared shocks follow
_SHARED, _OWN = 6, 2  # shocks: for the day, and for each slice
_MOST_QUOTES = 200  # a day counts as no more than so many, however many it has
_LASTING = 0.93  # with errors this much lower, arbitrage in the marks is taken to last


class Evidence(NamedTuple):
    """What one day shows.

    Attributes
    ----------
    gram : of ``[X, y, Z]``, in units of the noise.
    kept, repaired : the MSE of ``last_iv`` as it is, and with its arbitrage removed.
    """

    gram: np.ndarray
    kept: float
    repaired: float


@storable("options.corrected_surface")
@dataclass(frozen=True)
class CorrectedSurface:
    """The last days, and a weight for each of the `EFFECTS`.

    `repairs` is false where the window's prices allow arbitrage that lasts, as stale marks do.
    """

    recent: RecentDays
    weights: np.ndarray
    horizon: int
    repairs: bool = True

    def forecast(self, chain: Chain) -> PriceForecast:
        """Move the surface, and take the nearest prices that are free of static arbitrage."""
        chain = self.recent.baseline.carried_to(chain)
        moved, prices = moved_prices(chain, *self.recent.effects(chain, self.horizon), self.weights)
        if self.repairs:
            return without_arbitrage(moved, prices)
        return PriceForecast(np.maximum(prices, 0), moved.terms.forward)


def moved_prices(
    chain: Chain, value: Valuation, effects: Effects, weights: np.ndarray
) -> tuple[Chain, np.ndarray]:
    """The chain on its moved forwards, and its prices after so much of each effect."""
    parts = np.split(weights, np.cumsum([each.shape[1] for each in effects[:-1]]))
    log_vol, log_forward, price = map(np.matmul, effects, parts, strict=True)
    moved = chain.on_forward(value.terms.forward * np.exp(log_forward))
    return moved, black(moved.terms, value.vol * np.exp(np.clip(log_vol, -1, 1))).price + price


def fit_correction(
    days: Sequence[DailyQuotes], horizon: int, calendar: Calendar, *, spotless: bool = False
) -> CorrectedSurface:
    """Learn from a window's days. With `spotless`, a day's spot isn't known before its quotes."""
    days = [day for i, day in enumerate(days) if not (i and repeats(days[i - 1], day))]
    shown = [
        _evidence(tuple(days[max(stop - MEMORY, 0) : stop]), later, horizon, calendar, spotless)
        for stop, later in enumerate(days[horizon:], 1)
    ]
    recent = _recent(tuple(days[-MEMORY:]), calendar)
    if not shown:
        return CorrectedSurface(recent, _BASELINE, horizon, repairs=False)
    grams, kept, repaired = zip(*shown, strict=True)
    lasts = sum(kept) < _LASTING * sum(repaired)
    return CorrectedSurface(recent, most_probable(grams, horizon), horizon, not lasts)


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
    kinds = np.arange(size - _KNOWN)
    kinds[_SHARED:] = _SHARED + kinds[:-_SHARED] % _OWN
    alpha, shock_alphas, calm = 0.5, np.full(len(kinds), 0.5), np.ones((len(grams), 1))
    for _ in range(_UPDATES):
        ridge = 2 * shock_alphas * calm
        covariance = np.linalg.inv(stack[:, _KNOWN:, _KNOWN:] + ridge[:, None] * np.eye(len(kinds)))
        absorbed = covariance @ cross
        left = (known - np.tensordot(cross, absorbed, ((0, 1), (0, 1)))) / overlap
        gram = _PRIOR_ROOT.T @ left[:-1, :-1] @ _PRIOR_ROOT
        pull = _PRIOR_ROOT.T @ left[:-1] @ np.append(-_MEAN, 1)
        standard = np.linalg.solve(gram + 2 * alpha * np.eye(len(gram)), pull)
        weights = _MEAN + _PRIOR_ROOT @ standard
        alpha = _steadied(effective_parameters(gram, alpha, 0.5), standard**2, _IMAGINED)
        alpha = max(alpha, 0.5)  # wider, it would free the weights that the window never tested
        squares = (absorbed @ np.append(-weights, 1)) ** 2
        gammas = 1 - ridge * covariance.diagonal(axis1=1, axis2=2)
        for kind in (kinds == each for each in range(_SHARED + _OWN)):
            shock_alphas[kind] = _steadied(
                gammas[:, kind], (calm * squares)[:, kind], _IMAGINED_SHOCKS
            )
        wildness = (2 * shock_alphas * squares)[:, :_SHARED].sum(axis=1, keepdims=True)
        calm = (_FREEDOM + gammas[:, :_SHARED].sum(axis=1, keepdims=True)) / (_FREEDOM + wildness)
    return weights


def _steadied(gammas: np.ndarray, squares: np.ndarray, imagined: float) -> float:
    return precision(gammas.sum() + imagined, squares.sum() + imagined)


_recent = functools.lru_cache(REMEMBERED)(RecentDays.of)


@functools.lru_cache(REMEMBERED)
def _evidence(
    days: tuple[DailyQuotes, ...],
    later: DailyQuotes,
    horizon: int,
    calendar: Calendar,
    spotless: bool,
) -> Evidence:
    """One day's evidence. A quote that the day's shocks don't explain is trusted less."""
    recent, day = _recent(days, calendar), later.day
    if spotless:
        day = replace(day, spot=np.full(len(day), recent.baseline.spot))
    day, daily = recent.baseline.carried_to(day), recent.surface.daily
    value, (log_vol, log_forward, price) = recent.effects(day, horizon)
    columns = [log_vol * value.by_vol[:, None], log_forward * value.by_forward[:, None], price]
    shocks = np.sqrt(recent.elapsed(day, horizon)) * _shocks(day, value, daily)
    delta = value.by_forward / value.terms.forward
    own = later.surface.prices.smiles.noise * error_scales(day, delta)
    noise = np.hypot(own, 0.02 * daily * day.spot * close_noise(delta))
    table = np.column_stack([*columns, day.price - value.price, shocks]) / noise[:, None]
    errors, shocks, weights = table[:, _KNOWN - 1], table[:, _KNOWN:], np.ones(len(day))
    for _ in range(3):
        trusted = shocks.T * weights
        fitted = np.linalg.solve(trusted @ shocks + np.eye(len(trusted)), trusted @ errors)
        weights = student_t_weights(errors - shocks @ fitted, absurd=np.inf)
    gram = table.T @ (table * weights[:, None]) * min(_MOST_QUOTES / len(day), 1)
    last_iv = recent.baseline.forecast(day).price
    repaired = without_arbitrage(day, last_iv).price
    return Evidence(
        gram, *(float(np.mean((each - day.price) ** 2)) for each in (last_iv, repaired))
    )


def _shocks(day: Chain, value: Valuation, daily: float) -> np.ndarray:
    """What each shock does to prices on a typical day: the `_SHARED`, and each slice's `_OWN`."""
    vol, forward = value.by_vol, value.by_forward * daily
    short, u = shortness(day), value.moneyness
    shared = [0.015 * vol, 0.015 * vol * short, 0.005 * vol * u * short, 0.0015 * vol * u**2]
    shared += [0.07 * forward, 0.14 * forward * np.sqrt(day.terms.maturity)]
    rows, group = np.arange(len(day)), day.grouped()[1]
    own = np.zeros((len(day), group[-1] + 1, _OWN))
    own[rows, group] = np.column_stack([0.01 * vol, 0.03 * forward])
    return np.column_stack([*shared, own.reshape(len(day), -1)])
