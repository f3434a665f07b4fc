"""American prices, Greeks and implied volatilities, with a yield or with cash dividends.

Under a yield, a price comes from the exercise boundary. With cash dividends, or with the two
boundaries that negative rates can give, it comes from a lattice.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from relval.errors import DataError
from relval.kernels import kernel
from relval.options.pricing.arguments import flattened, row, shaped
from relval.options.pricing.black import Greeks
from relval.options.pricing.boundary import Scheme, put_premium, scheme
from relval.options.pricing.lattice import european, lattice_price
from relval.store import storable

# These were tuned on seeded sweeps, for errors under 2e-5 and 1e-3 on a spot of 100.
_USUAL, _FINE = scheme(12, 12, 48), scheme(24, 32, 160)
_TOLERANCE = 8e-8
STEPS = 500
_STIFF, _TOO_STIFF = 1.5, 12.0  # the carry to expiry, in SDs
_NO_PREMIUM = 7.0  # SDs out of the money
_LEAST_SD, _MOST_SD = 1e-7, 8.0
_MOST_DIVIDENDS = 1000

Dividends = Sequence[tuple[float, float]] | np.ndarray


@storable("options.cash_dividends")
class CashDividends(NamedTuple):
    """The years to each ex-date, ascending and above zero, and the amounts."""

    times: np.ndarray
    amounts: np.ndarray

    @classmethod
    def of(cls, dividends: Dividends | None) -> Self:
        """Take pairs of years and amount. Past ones are left out, and those of one time add up."""
        try:
            pairs = np.array([] if dividends is None else dividends, dtype=float)
        except TypeError, ValueError:
            pairs = np.array([np.nan])
        shaped_well = not pairs.size or (pairs.ndim == 2 and pairs.shape[1] == 2)
        if not (shaped_well and np.isfinite(pairs).all() and (pairs.ravel()[1::2] >= 0).all()):
            raise DataError(
                "dividends must be pairs of the years to an ex-date and an amount of 0 or more, "
                f"such as [(0.25, 1.5)], not {dividends!r:.60}."
            )
        pairs = pairs.reshape(-1, 2)
        if len(pairs) > _MOST_DIVIDENDS:
            raise DataError(f"Give at most {_MOST_DIVIDENDS:,} dividends, or else a yield.")
        times, amounts = pairs[(pairs > 0).all(axis=1)].T
        times, group = np.unique(times, return_inverse=True)
        return cls(times, np.bincount(group, amounts).astype(float))


@kernel
def _one(
    terms: np.ndarray, times: np.ndarray, amounts: np.ndarray, steps: int, early: bool, rules: Any
) -> float:
    """One price. `terms` are the spot, strike, maturity, rate, yield, call and volatility."""
    spot, strike, maturity, rate, dividend, call, vol = terms
    if not (spot > 0 and strike > 0 and maturity >= 0 and vol >= 0 and math.isfinite(terms.sum())):
        return math.nan
    sign, r, q = 1.0 if call else -1.0, rate * maturity, dividend * maturity
    if maturity == 0:
        return max(sign * (spot - strike), 0.0)
    sd = min(max(vol * math.sqrt(maturity), _LEAST_SD), _MOST_SD)
    paid = np.searchsorted(times, maturity * (1 + 1e-12), side="right")
    if not paid:
        # A call is a put with the spot and the strike swapped, and the rate and the yield too.
        unit, level, earns, costs = (spot, strike, q, r) if call else (strike, spot, r, q)
        held = european(level / unit, earns, costs, sd, -1.0)
        is_remote = math.log(level / unit) - max(costs - earns, 0.0) > (_NO_PREMIUM + sd) * sd
        if not early or (earns <= 0 and costs >= earns) or is_remote:
            return unit * held
        stiffness = max(abs(r - q) / sd, sd)
        if earns >= 0 and stiffness < _TOO_STIFF:
            rule: Scheme = rules[0] if stiffness < _STIFF else rules[1]
            premium = put_premium(level / unit, max(earns, 1e-12), costs, sd, rule, _TOLERANCE)
            return max(unit * (held + premium), unit - level) if premium >= -1 else unit - level
        steps *= 4
    dates, cash = np.minimum(times[:paid] / maturity, 1.0), amounts[:paid] / strike
    return strike * lattice_price(spot / strike, r, q, sd, sign, dates, cash, steps, early)


@kernel
def _prices(
    terms: np.ndarray, times: np.ndarray, amounts: np.ndarray, steps: int, early: bool, rules: Any
) -> np.ndarray:
    out = np.empty(len(terms))
    for i in range(len(terms)):
        out[i] = _one(terms[i], times, amounts, steps, early, rules)
    return out


def prices(
    terms: Sequence[Any], cash: CashDividends, *, steps: int = STEPS, early: bool = True
) -> np.ndarray:
    """Price flat arrays of the spot, strike, maturity, rate, yield, call and volatility.

    Fewer `steps` give a rougher lattice. Without `early` the options are European.
    """
    table = np.column_stack(np.broadcast_arrays(*terms)).astype(float, copy=False)
    return _prices(table, row(cash.times), row(cash.amounts), steps, early, (_USUAL, _FINE))


def american_price(
    spot: ArrayLike,
    strike: ArrayLike,
    maturity: ArrayLike,
    rate: ArrayLike,
    vol: ArrayLike,
    *,
    dividend: ArrayLike = 0,
    call: ArrayLike = True,
    dividends: Dividends | None = None,
) -> Any:
    """Price American options under Black-Scholes. All arguments but `dividends` broadcast.

    Parameters
    ----------
    spot, strike : in the same currency.
    maturity : in years.
    rate, dividend : the annual rate and yield, continuously compounded: 0.03 is 3%. Either may be
        negative.
    vol : the annual volatility: 0.2 is 20%.
    call : True for a call, and False for a put.
    dividends : cash dividends, as pairs of the years to the ex-date and the amount. The spot drops
        by each. One on the day of expiry counts, and a call may be exercised just before it.

    Returns
    -------
    A float or an array; NaN where the arguments describe no option, such as a negative strike.

    Examples
    --------
    >>> round(american_price(100, 100, 3, 0.04, 0.2, dividend=0.04, call=False), 4)
    12.6052
    >>> round(american_price(100, 90, 0.5, 0.04, 0.2, dividends=[(0.4, 3)]), 2)
    12.59
    """
    terms, shape = flattened((spot, strike, maturity, rate, dividend, call, vol), "vol")
    return shaped(prices(terms, CashDividends.of(dividends)), shape)


def american_greeks(
    spot: ArrayLike,
    strike: ArrayLike,
    maturity: ArrayLike,
    rate: ArrayLike,
    vol: ArrayLike,
    *,
    dividend: ArrayLike = 0,
    call: ArrayLike = True,
    dividends: Dividends | None = None,
) -> Greeks:
    """Compute the delta, gamma, vega, theta and rho of `american_price`.

    Vega and rho are for a change of 1.00, and theta is for a year.

    Parameters
    ----------
    spot, strike, maturity, rate, vol, dividend, call, dividends : as for `american_price`.

    Examples
    --------
    >>> american_greeks([60, 100], 100, 1, 0.05, 0.2, call=False).delta.round(3)
    array([-1.   , -0.411])
    """
    terms, shape = flattened((spot, strike, maturity, rate, dividend, call, vol), "vol")
    return Greeks(*(shaped(each, shape) for each in bumped(terms, CashDividends.of(dividends))))


def bumped(terms: Sequence[Any], cash: CashDividends, *, steps: int = STEPS) -> Greeks:
    """The Greeks of `prices` by central differences, and theta from the pricing equation."""
    spot, strike, maturity, rate, dividend, call, vol = np.broadcast_arrays(*terms)

    def at(spot: Any = spot, rate: Any = rate, vol: Any = vol) -> np.ndarray:
        return prices((spot, strike, maturity, rate, dividend, call, vol), cash, steps=steps)

    with np.errstate(all="ignore"):
        # A lattice's small error moves with its nodes, so it needs wider differences.
        width = np.where(maturity >= cash.times.min(initial=np.inf), 0.07, 0.004)
        move = spot * width * np.clip(vol * np.sqrt(maturity), 1e-3, 1)
        price, up, down = at(), at(spot + move), at(spot - move)
        delta, gamma = (up - down) / (2 * move), (up - 2 * price + down) / move**2
        theta = rate * price - (rate - dividend) * spot * delta - (vol * spot) ** 2 * gamma / 2
        is_exercised = price <= np.where(call, spot - strike, strike - spot) * (1 + 1e-12)
        vega = (at(vol=vol * (1 + width)) - at(vol=vol * (1 - width))) / (2 * width * vol)
        return Greeks(
            delta=delta,
            gamma=np.where(is_exercised, 0.0, np.maximum(gamma, 0)),
            vega=np.where(vol == 0, 0 * price, vega),
            theta=np.where(is_exercised, 0.0, theta),
            rho=(at(rate=rate + width / 40) - at(rate=rate - width / 40)) * 20 / width,
        )


def solved_vols(
    price: np.ndarray, contract: Sequence[np.ndarray], cash: CashDividends, guess: np.ndarray
) -> np.ndarray:
    """The volatilities at which `prices` gives `price`, by the secant method within a bracket."""

    def excess(rows: np.ndarray, vol: Any) -> np.ndarray:
        return prices([*(each[rows] for each in contract), vol], cash) - price[rows]

    with np.errstate(all="ignore"):
        rounding = 1e-12 * contract[0]
        floor = excess(np.arange(len(price)), 0.0)
        vols = np.where((np.abs(floor) <= rounding) & (contract[2] > 0), 0.0, np.nan)
        rows = np.flatnonzero((floor < -rounding) & (contract[2] > 0))
        most = _MOST_SD / np.sqrt(contract[2][rows])
        low, high = np.zeros(len(rows)), most
        vol = np.minimum(np.where(guess > 0, guess, 0.3)[rows], most / 2)
        before = 0.98 * vol
        was = excess(rows, before)
        for _ in range(80):
            now = excess(rows, vol)
            low, high = np.where(now < 0, vol, low), np.where(now < 0, high, vol)
            after = vol - now * (vol - before) / (now - was)
            is_inside = (after > low) & (after <= high) & (after < 4 * vol)
            after = np.where(is_inside, after, np.minimum((low + high) / 2, 4 * vol))
            done = (np.abs(after - vol) < 1e-8 * vol) | (now == 0)
            vols[rows[done]] = np.where(vol < 0.999 * most, vol, np.nan)[done]
            state = (each[~done] for each in (rows, most, low, high, after, vol, now))
            rows, most, low, high, vol, before, was = state
            if not len(rows):
                break
    return vols
