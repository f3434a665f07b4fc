"""Made-up chains whose fair values are known, and a check for arbitrage."""

import datetime as dt

import numpy as np
import polars as pl

from relval.options import american_price, black_scholes, heston_price

TODAY = dt.date(2024, 3, 15)
SKEWED = {"v0": 0.03, "kappa": 2, "theta": 0.05, "sigma": 0.7, "rho": -0.7}
STRIKES = np.arange(80, 121, 2.5)


def listed(pricer, days=(30, 90, 180), strikes=STRIKES, spread=0.1, root="XYZ", hours=0):
    """Calls and puts on a spot of 100, around ``pricer(strike, years, call)``."""
    left, call, strike = (each.ravel() for each in np.meshgrid(days, [1, 0], strikes))
    fair = pricer(strike, (left + hours / 24) / 365, call == 1)
    expiries = [TODAY + dt.timedelta(int(each)) for each in left]
    symbols = [
        f"{root}{expiry:%y%m%d}{'PC'[side]}{round(1000 * level):08}"
        for expiry, side, level in zip(expiries, call, strike, strict=True)
    ]
    table = {"contract": symbols, "expiry": expiries, "strike": strike, "fair": fair}
    return (
        pl.DataFrame(table | {"type": np.where(call, "call", "put")})
        .with_columns(date=TODAY, spot=100.0, bid=fair - spread / 2, ask=fair + spread / 2)
        .filter(pl.col("bid") > 0)
    )


def heston(strike, years, call, rate=0.04):
    return heston_price(100, strike, years, rate, dividend=0.01, call=call, **SKEWED)


def flat(vol=0.2, rate=0.04):
    return lambda strike, years, call: black_scholes(100, strike, years, rate, vol, call=call)


def american(rate=0.05, **carry):
    def pricer(strike, years, call):
        vol = 0.27 - 0.15 * np.log(strike / 100)
        return american_price(100, strike, years, rate, vol, call=call, **carry)

    return pricer


def assert_free_of_arbitrage(surface, days):
    """On a dense grid, far beyond the quotes: in prices, and in total variance."""
    moneyness = np.exp(np.sinh(np.linspace(-5, 5, 801)) / 30)
    expiry = (surface.date + np.asarray(days).astype("timedelta64[D]"))[:, None]
    forward, discount = surface.forward(expiry), surface.discount(expiry)
    strike = forward * moneyness
    calls = surface.price(strike, expiry, european=True) / (forward * discount)
    slopes = np.diff(calls, prepend=1) / np.diff(moneyness, prepend=0)
    assert np.diff(slopes, prepend=-1, append=0).min() > -1e-9
    assert np.diff(calls, axis=0).min() > -1e-13
    vol, years = surface.vol(strike, expiry), surface.maturity(expiry)
    assert np.diff(np.log(vol**2 * years), axis=0).min() > -1e-8
    black = black_scholes(forward, strike, years, 0, vol) / forward
    assert np.abs(black - calls).max() < 1e-10
