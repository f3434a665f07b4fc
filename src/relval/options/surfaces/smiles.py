"""Smooth smiles and forwards, fitted to all of a day's prices at once.

Each slice's log volatility is a cubic spline in a moneyness that is stretched near the money::

    u = asinh(ln(K / F) / (STRETCH * width)),        width = vol at the money * sqrt(T)

Far out, total variance is linear in the log strike, and so the log volatility is linear in u. A
Gaussian prior keeps each smile smooth and ties it to its neighbours, which finds the forward from
calls alone, and keeps a thin slice sane. Errors are weighed as under Student's t, so that a
bad quote moves nothing. Only neighbours are tied, so each Gauss-Newton step is one banded solve.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
lazy from scipy.linalg import solveh_banded

from relval.errors import DataError
from relval.kernels import kernel
from relval.options.chain import Chain
from relval.options.pricing.black import black
from relval.options.pricing.implied import implied
from relval.options.surfaces.noise import (
    error_scales,
    is_quoted,
    medians,
    robust_sd,
    slice_noise,
    student_t_weights,
)
from relval.store import storable

STRETCH, SPACING = 1.5, 0.2
_SPAN = (-1.6, 1.6)  # the least that the knots cover
_FARTHEST = 6.0
_MARGIN = 0.3  # how far beyond its quotes a smile's own shape is trusted
_DEEP = 2.5  # SDs in the money, beyond which an option has little time value
_STEEPEST = 0.5  # Lee's bound: total variance grows no faster than the log strike

# SDs of the prior, for the log volatility's derivatives by u over one unit of u. Tuned on SPX of
# April and May 2019, SPY, AAPL, SSE 50ETF to 2018, and Heston's prices.
_OWN_SD = {True: {1: 3.0, 2: 0.5, 3: 3.0}, False: {1: 3.0, 2: 0.25, 3: 0.3}}  # quotes; closes
_BETWEEN_SD = {0: 0.5, 1: 0.15, 2: 0.25}  # from one slice to another, e times as long
_APART = 0.02  # what is added to the log of that ratio
_FORWARD_SD, _YIELD_SD, _SLICE_SD = 0.002, 0.05, 0.0007
_LEAST_NOISE = {True: 0.2, False: 0.001}  # for quotes, and for closes
_MOST_STEPS, _SETTLED = 14, 0.05


@storable("options.smiles")
@dataclass(frozen=True)
class Smiles:
    """The fitted smiles, before any arbitrage is removed.

    Attributes
    ----------
    centre, width : (slices,) the forward and the SD from which moneyness is measured.
    first : the moneyness of the first coefficient. They are `SPACING` apart.
    shape : (slices, coefficients) the spline of each log volatility.
    support : likewise, the precision that the quotes give each coefficient.
    noise : the SD of a quote about its smile, over its scale.
    """

    centre: np.ndarray
    width: np.ndarray
    first: float
    shape: np.ndarray
    support: np.ndarray
    noise: float

    def moneyness(self, group: np.ndarray, strike: np.ndarray) -> np.ndarray:
        """u, for strikes of the slices in `group`."""
        return np.arcsinh(np.log(strike / self.centre[group]) / (STRETCH * self.width[group]))

    def at(self, group: np.ndarray, u: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """The log volatility, or the spline of other `values`. Past the knots it runs straight."""
        table = self.shape if values is None else values
        return _spline(table, group.ravel(), (u.ravel() - self.first) / SPACING).reshape(u.shape)

    def with_tame_wings(self, lowest: np.ndarray, highest: np.ndarray) -> Self:
        """Beyond each slice's quotes, let its volatility neither fall nor rise too fast."""
        knots = self.first + SPACING * np.arange(self.shape.shape[1] - 1) + SPACING / 2
        rises, most = np.diff(self.shape), _STEEPEST * SPACING
        right, left = knots > highest[:, None], knots < lowest[:, None]
        far = (knots > highest[:, None] + 3 * _MARGIN) | (knots < lowest[:, None] - 3 * _MARGIN)
        near = (knots < highest[:, None] + _MARGIN) & (knots > lowest[:, None] - _MARGIN)
        far[:, [0, -1]], near[:, [0, -1]] = True, False
        outward = np.where(right, rises, -rises)
        tamed = np.clip(outward, np.where(far, 0, -np.inf), np.where(near, 1.8 * most, most))
        change = tamed - outward
        shape = self.shape.copy()
        shape[:, 1:] += (change * right).cumsum(axis=1)
        shape[:, :-1] += (change * left)[:, ::-1].cumsum(axis=1)[:, ::-1]
        return replace(self, shape=shape)


@kernel
def _basis(place: float, count: int) -> tuple[int, tuple[float, float, float, float]]:
    """The first of the four coefficients that matter at a place among them, and their weights."""
    cell = min(max(int(place), 1), count - 3)
    t = place - cell
    if t < 0:
        return 0, (1 / 6 - t / 2, 2 / 3, 1 / 6 + t / 2, 0.0)
    if t > 1:
        return count - 4, (0.0, 1 / 6 - (t - 1) / 2, 2 / 3, 1 / 6 + (t - 1) / 2)
    s = 1 - t
    return cell - 1, (s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6)


@kernel
def _spline(table: np.ndarray, group: np.ndarray, place: np.ndarray) -> np.ndarray:
    out = np.zeros(len(place))
    for i in range(len(place)):
        start, weights = _basis(place[i], table.shape[1])
        for a in range(4):
            out[i] += weights[a] * table[group[i], start + a]
    return out


@kernel
def _add_quotes(
    band: np.ndarray,
    size: int,
    group: np.ndarray,
    place: np.ndarray,
    by_vol: np.ndarray,
    by_forward: np.ndarray,
    weight: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    """Add ``J'WJ`` to a lower band, and return ``J'W target``. A slice ends with its forward."""
    pull = np.zeros(band.shape[1])
    for i in range(len(place)):
        start, basis = _basis(place[i], size - 1)
        start, last = group[i] * size + start, (group[i] + 1) * size - 1
        for a in range(4):
            slope = weight[i] * by_vol[i] * basis[a]
            pull[start + a] += slope * target[i]
            band[last - start - a, start + a] += slope * by_forward[i]
            for b in range(a, 4):
                band[b - a, start + a] += slope * by_vol[i] * basis[b]
        band[0, last] += weight[i] * by_forward[i] ** 2
        pull[last] += weight[i] * by_forward[i] * target[i]
    return pull


def fit_smiles(day: Chain, *, on_future: bool = False) -> tuple[Smiles, np.ndarray]:
    """Fit one day's European prices. Return the smiles, and each slice's forward."""
    firsts, group = day.grouped()
    terms, maturity = day.terms, day.terms.maturity[firsts]
    level = _levels(day, group, maturity)
    empty = np.empty((0, 0))
    smiles = Smiles(terms.forward[firsts], level * np.sqrt(maturity), 0.0, empty, empty, 1.0)
    u = np.clip(smiles.moneyness(group, terms.strike), -_FARTHEST, _FARTHEST)
    low = math.floor(min(u.min() - 3 * _MARGIN, _SPAN[0]) / SPACING) - 1
    count = math.ceil(max(u.max() + 3 * _MARGIN, _SPAN[1]) / SPACING) + 2 - low
    place, prior = u / SPACING - low, _prior(maturity, count, is_quoted(day), on_future)

    def solved(*linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        band = prior.copy(order="F")
        pull = _add_quotes(band, count + 1, group, place, *linear)
        support = (band[0] - prior[0]).reshape(len(firsts), -1)
        point = solveh_banded(band, pull, overwrite_ab=True, lower=True, check_finite=False)
        return point.reshape(len(firsts), -1), support

    # The start is a fit of the implied volatilities, which is linear.
    start = _starting_shifts(day, smiles.width, on_future)
    moved = terms._replace(forward=terms.forward * np.exp(start[group]))
    vol = implied(moved, day.price) if start.any() else day.iv
    known = vol > 0
    vol = np.where(known, vol, level[group])
    own = black(moved, vol)
    scales = error_scales(day, own.by_forward / terms.forward)
    offset, zeros = np.log(vol / level[group]), np.zeros(len(day))
    doubt = np.hypot(scales / (own.by_vol + 1e-9 * scales), 0.01) + 0.3 * (own.by_vol < 3 * scales)
    weight = known / doubt**2
    for _ in range(2):
        point, _ = solved(zeros + 1, zeros, weight, offset)
        errors = (_spline(point[:, :-1], group, place) - offset) / doubt
        weight = known * student_t_weights(errors / max(robust_sd(errors[known]), 1)) / doubt**2
    point[:, -1] = start

    least, noise, before = _LEAST_NOISE[is_quoted(day)], 0.0, np.inf
    for step in range(_MOST_STEPS):
        shift, offset = point[group, -1], _spline(point[:, :-1], group, place)
        moved = terms._replace(forward=terms.forward * np.exp(shift))
        price, by_forward, by_vol = black(moved, level[group] * np.exp(offset))
        scales = error_scales(day, by_forward / moved.forward) if step < 2 else scales
        errors = (day.price - price) / scales
        # A fit follows its own quotes, and the more closely the fewer they are.
        sane = student_t_weights(errors / max(robust_sd(errors), least)) > 0
        freedom = max(1 - 4 * len(firsts) / sane.sum(), 0.3)
        noise = max(
            robust_sd(errors[sane]) / math.sqrt(freedom), noise / 2, least, 0.0 if step else 0.3
        )
        if np.sqrt(np.mean((errors - before) ** 2)) < _SETTLED * noise:
            break
        sd = slice_noise(errors, group, noise)
        weight, before = student_t_weights(errors / sd) / (sd * scales) ** 2, errors
        target = day.price - price + by_vol * offset + by_forward * shift
        aim, support = solved(by_vol, by_forward, weight, target)
        reach = np.abs(_spline((aim - point)[:, :-1], group, place))
        point += (aim - point) / np.maximum(np.maximum.reduceat(reach, firsts) / 0.3, 1)[:, None]

    shape = point[:, :-1] + np.log(level)[:, None]
    smiles = replace(smiles, first=low * SPACING, shape=shape, support=support[:, :-1], noise=noise)
    telling = np.where(by_vol**2 * weight > 4, u, 0.0)
    ends = (each.reduceat(telling, firsts) for each in (np.minimum, np.maximum))
    return smiles.with_tame_wings(*ends), smiles.centre * np.exp(point[:, -1])


def _starting_shifts(day: Chain, width: np.ndarray, on_future: bool) -> np.ndarray:
    """Where the search for each log forward starts, if the day has only calls or only puts.

    A forward that leaves options deep in the money too much time value, as one that lacks a
    dividend does for puts, is a false optimum: the smile's wing rises to explain them. One that
    leaves them none is not. A slice with no such option continues the others' shifts. The spot says
    little of a future, so there the deepest option serves.
    """
    (firsts, group), terms = day.grouped(), day.terms
    if terms.call.any() != terms.call.all() or not is_quoted(day):
        return np.zeros(len(firsts))
    sign, maturity = 1 if terms.call[0] else -1, terms.maturity[firsts]
    bound = terms.strike + sign * day.price / terms.discount
    depth = sign * np.log(terms.forward / terms.strike) / width[group]
    least = np.maximum.reduceat(depth, firsts).clip(0)[group] if on_future else _DEEP
    deep = (depth >= least) & (bound > 0)
    shift = medians(np.log(bound[deep] / terms.forward[deep]), group[deep], len(firsts))
    if not (known := np.isfinite(shift)).any():
        return np.zeros(len(firsts))
    shift, last = np.interp(maturity, maturity[known], shift[known]), maturity[known][-1]
    shift += np.clip(shift[-1] / last, -_YIELD_SD, _YIELD_SD) * np.maximum(maturity - last, 0)
    return sign * np.maximum(sign * shift, 0)


def _levels(day: Chain, group: np.ndarray, maturity: np.ndarray) -> np.ndarray:
    """Each slice's median volatility near the money, or else its neighbours'."""
    rows = np.flatnonzero(day.iv > 0)
    if not len(rows):
        raise DataError("No quote has an implied volatility. Check the spot and the prices' unit.")
    distance = np.abs(np.log(day.terms.strike / day.terms.forward))[rows]
    rows = rows[np.lexsort((distance, group[rows]))]
    slices, starts = np.unique(group[rows], return_index=True)
    levels = [
        np.sort(day.iv[each[:7]])[min(len(each), 7) // 2] for each in np.split(rows, starts[1:])
    ]
    return np.clip(np.interp(maturity, maturity[slices], levels), 0.005, 10)


def _prior(maturity: np.ndarray, count: int, quoted: bool, on_future: bool) -> np.ndarray:
    """The precision of all the slices' coefficients and log forwards, as a lower band."""

    def penalty(sds: dict[int, float]) -> np.ndarray:
        block = np.zeros((count + 1, count + 1))
        for order, sd in sds.items():
            derivative = np.diff(np.eye(count), order, axis=0) / SPACING**order
            block[:-1, :-1] += SPACING * derivative.T @ derivative / sd**2
        return block

    own, between = penalty({0: 10.0} | _OWN_SD[quoted]), penalty(_BETWEEN_SD)
    ties = 1 / (np.diff(np.log(maturity)) + _APART)
    both = np.append(ties, 0) + np.append(0, ties)
    band = np.zeros((count + 4, len(maturity), count + 1))
    for offset in range(4):
        diagonal = own.diagonal(-offset) + np.outer(both, between.diagonal(-offset))
        band[offset, :, : count + 1 - offset] = diagonal
    for offset in range(-2, 3):
        columns = slice(max(-offset, 0), count + 1 - max(offset, 0))
        band[count + 1 + offset, :-1, columns] -= np.outer(ties, between.diagonal(-offset))
    variance = (_YIELD_SD * np.diff(maturity, prepend=0)) ** 2 + _SLICE_SD**2
    variance[0] += _FORWARD_SD**2
    steps = 1 / (variance + on_future * 0.05**2)
    band[0, :, -1] = steps + np.append(steps[1:], 0)
    band[count + 1, :-1, -1] = -steps[1:]
    return np.asfortranarray(band.reshape(count + 4, -1))
