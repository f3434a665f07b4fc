"""The surface beside SVI in SciPy and QuantLib's Andreasen-Huge, on the newest day of each file.

python benchmarks/surface_figures.py CHAIN.parquet...

Each method is fitted without every tenth quote, which it then prices. Ours starts from the raw
quotes. The peers are given our forwards, discounts and premiums for early exercise.
"""

import sys
import warnings

import numpy as np
import polars as pl
import threadpoolctl
from options_figures import timed
from scipy.optimize import least_squares

from relval import options
from relval.data import read_quotes
from relval.options.pricing.black import black

MONEYNESS = np.exp(np.sinh(np.linspace(-4, 4, 601)) / 18)


def ours(day):
    """The share inside the quotes, each of ten groups being left out in turn."""
    day, inside = day.filter(pl.col("bid") > 0).with_row_index(), []
    for group in range(10):
        held = pl.col("index") % 10 == group
        surface = options.fit_surface(day.filter(~held).drop("index"))
        for morning, own in by_settlement(day.filter(held)):
            fair = surface.price(
                own["strike"], own["expiry"], own["type"] == "call", morning=morning
            )
            inside.append((fair >= own["bid"].to_numpy()) & (fair <= own["ask"].to_numpy()))
    return np.concatenate(inside).mean()


def by_settlement(quotes):
    if "morning" not in quotes.columns:
        return [(False, quotes)]
    return [(morning, own) for (morning,), own in quotes.group_by("morning")]


def violations(calls):
    """Of a (maturities, strikes) grid of calls over the forward: butterflies, and calendars."""
    slopes = np.diff(calls) / np.diff(MONEYNESS)
    return int((np.diff(slopes) < -1e-8).sum()), int((np.diff(calls, axis=0) < -1e-10).sum())


def grid(surface, european):
    days = np.unique(np.geomspace(1, 4000, 400).astype(int)).astype("timedelta64[D]")
    expiry = (surface.date + days[:: 1 if european else 8])[:, None]
    forward = surface.forward(expiry)
    prices = surface.price(forward * MONEYNESS, expiry, european=european)
    return prices / (forward * surface.discount(expiry))


def outside(quotes):
    return quotes[
        (quotes.iv > 0) & ((quotes.terms.strike >= quotes.terms.forward) == quotes.terms.call)
    ]


def svi_variance(point, k):
    a, b, rho, m, sigma = point
    return np.maximum(a + b * (rho * (k - m) + np.hypot(k - m, sigma)), 1e-12)


def svi(quotes):
    """Raw SVI for each slice, on volatilities weighted by vega over the spread."""
    points = {}
    for rows in quotes.slices():
        own = outside(quotes[rows])
        k, years = np.log(own.terms.strike / own.terms.forward), own.terms.maturity[0]
        weight = black(own.terms, own.iv).by_vol / own.iv / np.maximum(own.spread, 0.01)
        width = own.iv[np.abs(k).argmin()] * years**0.5
        scale = np.array([width**2, width, 1, width, width])

        def misfit(x, k=k, own=own, weight=weight, scale=scale, years=years):
            return weight * (np.sqrt(svi_variance(x * scale, k) / years) - own.iv)

        bounds = [-50, 0, -1, -20, 1e-3], [50, 50, 1, 20, 50]
        fit = least_squares(misfit, [0.5, 0.5, -0.5, 0, 1], bounds=bounds, loss="soft_l1")
        points[years] = fit.x * scale
    return lambda k, years: np.sqrt(svi_variance(points[years], np.log(k)) / years)


def andreasen_huge(quotes, most=40):
    """It has a parameter for each quote, so it is given at most `most` of each slice."""
    import QuantLib as ql

    today = ql.Settings.instance().evaluationDate = ql.Date(2, 1, 2020)
    flat = ql.YieldTermStructureHandle(ql.FlatForward(today, 0.0, ql.Actual365Fixed()))
    known, days = ql.CalibrationSet(), {}
    for rows in quotes.slices():
        own = outside(quotes[rows])
        own = own[np.argsort(own.terms.strike)]
        own = own[np.unique(np.linspace(0, len(own) - 1, most).astype(int))]
        years = own.terms.maturity[0]
        days[years] = max(round(years * 365 * 4), max(days.values(), default=0) + 1)
        for strike, vol in zip(own.terms.strike / own.terms.forward, own.iv, strict=True):
            payoff = ql.PlainVanillaPayoff(1 if strike >= 1 else -1, strike)
            option = ql.VanillaOption(payoff, ql.EuropeanExercise(today + days[years]))
            known.push_back((option, ql.SimpleQuote(vol * (years * 365 / days[years]) ** 0.5)))
    kind = ql.AndreasenHugeVolatilityInterpl
    fit = kind(known, ql.QuoteHandle(ql.SimpleQuote(1)), flat, flat, kind.Linear, kind.CallPut)
    fit.calibrationError()

    def vol(k, years):
        within = np.clip(k, fit.minStrike(), fit.maxStrike())
        calls = [fit.optionPrice(days[years] / 365, each, 1) for each in within]
        return np.nan_to_num(options.implied_vol(calls, 1, within, years, 0))

    return vol


def peer(fit, quotes):
    held = np.arange(len(quotes)) % 10 == 0
    seconds, vol = timed(lambda: fit(quotes[~held]))
    left, inside, calls = quotes[held], [], []
    for own in (left[rows] for rows in left.slices()):
        years = own.terms.maturity[0]
        fair = black(own.terms, vol(own.terms.strike / own.terms.forward, years)).price
        inside.append(np.abs(fair - own.price) <= own.spread / 2)
        if fit is svi:
            calls.append(options.black_scholes(1, MONEYNESS, years, 0, vol(MONEYNESS, years)))
    arbitrage = f", violations {violations(np.array(calls))}" if calls else ""
    print(f"  {fit.__name__}: {np.concatenate(inside).mean():.1%}, {seconds:.2f} s{arbitrage}")


def compare(path):
    day = read_quotes(path)[0].filter(pl.col("date") == pl.col("date").max())
    raw = pl.read_parquet(path).filter(pl.col("date") == pl.col("date").max())

    def fitted():
        surface = options.fit_surface(raw)
        surface.vol(surface.spot, surface.expiries[0])
        return surface

    seconds, surface = timed(fitted, 5)
    print(f"{path}: {raw.height:,} rows, {surface}")
    print(
        f"  relval: {ours(day):.1%}, {seconds:.2f} s, violations {violations(grid(surface, True))}"
    )
    if surface.exercise == "american":
        print(f"  American calls: {violations(grid(surface, False))[0]} butterflies")
    for fit in (svi, andreasen_huge):
        peer(fit, surface.quotes)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpoolctl.threadpool_limits(1):
        for path in sys.argv[1:] or sys.exit(__doc__):
            compare(path)
