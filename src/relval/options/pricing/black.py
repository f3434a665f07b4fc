"""Black-Scholes prices and Greeks."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from relval.kernels import kernel
from relval.options.pricing.arguments import flattened, row, shaped
from relval.store import storable

ROOT_HALF = math.sqrt(0.5)
ROOT_TWO_PI = math.sqrt(2 * math.pi)


@storable("options.terms")
class OptionTerms(NamedTuple):
    """European options as Black's formula sees them. Each field is (options,); years throughout."""

    forward: np.ndarray
    strike: np.ndarray
    maturity: np.ndarray
    discount: np.ndarray
    call: np.ndarray

    @classmethod
    def on_spot(
        cls,
        spot: np.ndarray,
        strike: np.ndarray,
        maturity: np.ndarray,
        rate: np.ndarray,
        dividend: np.ndarray,
        call: np.ndarray,
    ) -> OptionTerms:
        """Carry the spot forward. Terms that describe no option get a forward of NaN."""
        sound = (spot > 0) & (strike > 0) & (maturity >= 0) & np.isfinite(spot + strike + call)
        with np.errstate(all="ignore"):
            forward = np.where(sound, spot * np.exp((rate - dividend) * maturity), np.nan)
            return cls(forward, strike, maturity, np.exp(-rate * maturity), call != 0)

    @property
    def floor(self) -> np.ndarray:
        """The least that each can be worth: its payoff at the forward, discounted."""
        gain = np.where(self.call, self.forward - self.strike, self.strike - self.forward)
        return self.discount * np.maximum(gain, 0)

    @property
    def ceiling(self) -> np.ndarray:
        """The most that each can be worth."""
        return self.discount * np.where(self.call, self.forward, self.strike)

    @property
    def call_premium(self) -> np.ndarray:
        """What parity adds to each price to make it a call's: nothing, for a call."""
        return np.where(self.call, 0, self.discount * (self.forward - self.strike))


class Black(NamedTuple):
    """Prices, and their derivatives by the logs of the forward and of the volatility."""

    price: np.ndarray
    by_forward: np.ndarray
    by_vol: np.ndarray


class Greeks(NamedTuple):
    """Derivatives of the price. Vega and rho are for a change of 1.00, and theta is for a year."""

    delta: Any
    gamma: Any
    vega: Any
    theta: Any
    rho: Any


@kernel
def normal_cdf(x: float) -> float:
    """The standard normal distribution, accurate far into its lower tail."""
    return 0.5 * math.erfc(-x * ROOT_HALF)


@kernel
def _black(
    forward: np.ndarray, strike: np.ndarray, deviation: np.ndarray, call: np.ndarray
) -> np.ndarray:
    """The three rows of `Black`, undiscounted."""
    out = np.empty((3, len(forward)))
    for i in range(len(forward)):
        sign, spread = 1.0 if call[i] else -1.0, deviation[i]
        moneyness = math.log(forward[i] / strike[i])
        d1 = moneyness / max(spread, 1e-150) + spread / 2
        out[1, i] = sign * forward[i] * normal_cdf(sign * d1)
        out[0, i] = out[1, i] - sign * strike[i] * normal_cdf(sign * (d1 - spread))
        out[2, i] = forward[i] * spread * math.exp(-d1 * d1 / 2) / ROOT_TWO_PI
        if out[0, i] <= 0:
            out[0, i] = 0.0
    return out


def black(terms: OptionTerms, vol: np.ndarray | float) -> Black:
    """Black's formula and its first derivatives."""
    deviation = vol * np.sqrt(terms.maturity)
    values = _black(row(terms.forward), row(terms.strike), row(deviation), row(terms.call))
    return Black(*(values * terms.discount))


def sensitivities(terms: OptionTerms, vol: np.ndarray, spot: np.ndarray) -> Greeks:
    """The Greeks, with the forward in proportion to the spot."""
    price, by_forward, by_vol = black(terms, vol)
    with np.errstate(all="ignore"):
        rate = -np.log(terms.discount) / terms.maturity
        carry = np.log(terms.forward / spot) / terms.maturity
        return Greeks(
            delta=by_forward / spot,
            gamma=by_vol / (spot**2 * vol**2 * terms.maturity),
            vega=by_vol / vol,
            theta=rate * price - carry * by_forward - by_vol / (2 * terms.maturity),
            rho=terms.maturity * (by_forward - price),
        )


def black_scholes(
    spot: ArrayLike,
    strike: ArrayLike,
    maturity: ArrayLike,
    rate: ArrayLike,
    vol: ArrayLike,
    *,
    dividend: ArrayLike = 0,
    call: ArrayLike = True,
) -> Any:
    """Price European options by Black, Scholes and Merton's formula. All arguments broadcast.

    Parameters
    ----------
    spot, strike : in the same currency.
    maturity : in years.
    rate, dividend : the annual rate and yield, continuously compounded: 0.03 is 3%.
    call : True for a call, and False for a put.
    vol : the annual volatility: 0.2 is 20%.

    Returns
    -------
    A float or an array; NaN where the arguments describe no option, such as a negative strike.

    Examples
    --------
    >>> round(black_scholes(42, 40, 0.5, 0.1, 0.2), 4)
    4.7594
    """
    terms, vols, _, shape = _read(spot, strike, maturity, rate, dividend, call, vol)
    with np.errstate(invalid="ignore"):
        return shaped(black(terms, vols).price, shape)


def greeks(
    spot: ArrayLike,
    strike: ArrayLike,
    maturity: ArrayLike,
    rate: ArrayLike,
    vol: ArrayLike,
    *,
    dividend: ArrayLike = 0,
    call: ArrayLike = True,
) -> Greeks:
    """Compute Black-Scholes delta, gamma, vega, theta and rho. All arguments broadcast.

    Parameters
    ----------
    spot, strike : in the same currency.
    maturity : in years.
    rate, dividend : the annual rate and yield, continuously compounded: 0.03 is 3%.
    call : True for a call, and False for a put.
    vol : the annual volatility: 0.2 is 20%.

    Examples
    --------
    >>> round(greeks(49, 50, 0.3846, 0.05, 0.2).delta, 3)
    0.522
    """
    terms, vols, spots, shape = _read(spot, strike, maturity, rate, dividend, call, vol)
    with np.errstate(invalid="ignore"):
        return Greeks(*(shaped(values, shape) for values in sensitivities(terms, vols, spots)))


def _read(*values: ArrayLike) -> tuple[OptionTerms, np.ndarray, np.ndarray, tuple[int, ...]]:
    (*contract, vol), shape = flattened(values, "vol")
    return OptionTerms.on_spot(*contract), np.where(vol >= 0, vol, np.nan), contract[0], shape
