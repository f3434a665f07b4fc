"""Implied volatility, usually from one evaluation of Black's formula.

With ``x = |ln(F / K)|`` and ``s`` the volatility times root maturity, the out-of-the-money price
over ``discount * sqrt(F K)`` is the integral of its vega::

    b(x, s) = integral from 0 to s of  pdf(x / u) exp(-u^2 / 8) du

Without the last factor this is Bachelier's price, which depends on ``x / s`` alone, and so is
inverted by a table in one dimension. A second column of the table restores the factor to first
order. Householder's fourth-order step then takes that guess to rounding error.
"""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from relval.errors import SettingsError
from relval.kernels import kernel
from relval.options.pricing.american import CashDividends, Dividends, solved_vols
from relval.options.pricing.arguments import flattened, row, shaped
from relval.options.pricing.black import ROOT_HALF, ROOT_TWO_PI, OptionTerms, normal_cdf

_SPACING = 1 / 128
_TINY = 1e-290
_ROUNDING = 4 * np.finfo(float).eps
_LAST_STEP = 5e-4  # the error after a relative step this small is about its fourth power


def _bachelier_table() -> np.ndarray:
    """For even steps of ``sqrt(ln(1 + x / b))``: ``s / (x + b)``, and the weight of ``s^2``."""
    ratio = np.geomspace(1e-7, 37, 6000)  # x / s
    density = np.exp(-(ratio**2) / 2) / ROOT_TWO_PI
    tail = np.array([math.erfc(value * ROOT_HALF) / 2 for value in ratio])
    price = density - ratio * tail  # b / s
    place = np.sqrt(np.log1p(ratio / price))
    columns = 1 / (ratio + price), (1 - ratio**2 * price / density) / 24
    grid = np.arange(0, 28, _SPACING)
    return np.column_stack([np.interp(grid, place, column) for column in columns])


_TABLE = _bachelier_table()


@kernel
def _guess(distance: float, value: float) -> float:
    place = math.sqrt(math.log(1 + distance / value)) / _SPACING
    cell = int(place)
    part = place - cell
    scale = _TABLE[cell, 0] + part * (_TABLE[cell + 1, 0] - _TABLE[cell, 0])
    weight = _TABLE[cell, 1] + part * (_TABLE[cell + 1, 1] - _TABLE[cell, 1])
    deviation = (distance + value) * scale
    bend = weight * deviation**2
    return deviation * (1 + bend * (1 + 2.1 * bend))  # the second order is exact at the money


@kernel
def _refine(deviation: float, distance: float, growth: float, value: float) -> float:
    """Solve ``b = value`` in logs; in the upper half of b's range, in logs of what b lacks."""
    side = 1.0 if value * growth < 0.5 else -1.0
    target = value if side > 0 else 1 / growth - value
    for _ in range(50):
        inverse = 1 / deviation
        centre, half = -distance * inverse, deviation / 2
        up, down = normal_cdf(side * (centre + half)), normal_cdf(centre - half)
        level = up / growth - side * down * growth
        slope = side * math.exp(-(centre**2 + half**2) / 2) / (ROOT_TWO_PI * level)
        newton = math.log(target / level) / slope
        bend = centre**2 * inverse - half / 2  # the derivative of ln(vega)
        second = bend - slope
        third = second * (second - slope) - 3 * (centre * inverse) ** 2 - 0.25
        step = newton * (1 + newton * second / 2) / (1 + newton * (second + newton * third / 6))
        if not step * newton > 0:
            step = newton
        if not abs(step) > _LAST_STEP * deviation:
            return deviation + step
        deviation = min(max(deviation + step, deviation / 2), deviation * 2)
    return math.nan


@kernel
def _implied(
    price: np.ndarray,
    spot: np.ndarray,
    strike: np.ndarray,
    maturity: np.ndarray,
    rate: np.ndarray,
    dividend: np.ndarray,
    call: np.ndarray,
) -> np.ndarray:
    """Work in passes over short blocks, so that the processor overlaps neighbouring rows."""
    vols = np.empty(len(price))
    work = np.empty((3, 256))
    for start in range(0, len(price), 256):
        rows = range(start, min(start + 256, len(price)))
        for i in rows:
            asset = spot[i] * math.exp(-dividend[i] * maturity[i]) if dividend[i] else spot[i]
            cash = strike[i] * math.exp(-rate[i] * maturity[i])
            low, high = min(asset, cash), max(asset, cash)
            floor = max((asset - cash) * (1.0 if call[i] else -1.0), 0.0)
            extra, growth = price[i] - floor, math.sqrt(high / low)
            sound = low > 0 and 0 < maturity[i] < math.inf and growth < 1e8 and call[i] == call[i]
            sound = sound and -_ROUNDING * high * (floor > 0) <= extra < low
            work[0, i - start], work[1, i - start] = 2 * math.log(growth), growth
            work[2, i - start] = extra / (low * growth) if sound else math.nan
        for i in rows:
            value = work[2, i - start]
            vols[i] = _guess(work[0, i - start], value) if value > _TINY else 0 * abs(value)
        for i in rows:
            if vols[i] > 0:
                j = i - start
                vols[i] = _refine(vols[i], work[0, j], work[1, j], work[2, j])
                vols[i] /= math.sqrt(maturity[i])
    return vols


def implied(terms: OptionTerms, price: np.ndarray) -> np.ndarray:
    """The volatilities at which Black's formula gives these prices."""
    none = row(np.zeros(len(price)))
    forward, strike, maturity, _, call = map(row, terms)
    return _implied(row(price / terms.discount), forward, strike, maturity, none, none, call)


def implied_vol(
    price: ArrayLike,
    spot: ArrayLike,
    strike: ArrayLike,
    maturity: ArrayLike,
    rate: ArrayLike,
    *,
    dividend: ArrayLike = 0,
    call: ArrayLike = True,
    exercise: Literal["european", "american"] = "european",
    dividends: Dividends | None = None,
) -> Any:
    """Find the volatility at which `black_scholes`, or `american_price`, gives `price`.

    The numbers and `call` broadcast.

    Parameters
    ----------
    price : the options' prices.
    spot, strike : in the same currency.
    maturity : in years.
    rate, dividend : the annual rate and yield, continuously compounded: 0.03 is 3%.
    call : True for a call, and False for a put.
    exercise : which of the two pricers to invert.
    dividends : for American options, cash dividends as pairs of years and amount.

    Returns
    -------
    A float or an array. It is 0 for a price on its lower bound, and NaN for one outside its
    bounds, which no volatility gives; the other rows are still solved.

    Examples
    --------
    >>> implied_vol([4.759422, 1.0], 42, 40, 0.5, 0.1).round(6)
    array([0.2, nan])
    >>> round(implied_vol(6.0904, 100, 100, 1, 0.05, call=False, exercise="american"), 4)
    0.2
    """
    (*contract, prices), shape = flattened(
        (spot, strike, maturity, rate, dividend, call, price), "price"
    )
    vols, cash = _implied(prices, *contract), CashDividends.of(dividends)
    if exercise == "american":
        return shaped(solved_vols(prices, contract, cash, vols), shape)
    if exercise != "european":
        raise SettingsError(f"exercise must be 'european' or 'american', not {exercise!r}.")
    if len(cash.times):
        raise SettingsError(
            "Cash dividends need exercise='american'. For a European option, take their present "
            "value from the spot."
        )
    return shaped(vols, shape)
