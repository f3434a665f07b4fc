"""``simulate options``: chains whose true model is known."""

import numpy as np
import polars as pl

from relval.data import Calendar
from relval.options.chain import YEAR
from relval.options.pricing.black import black_scholes
from relval.options.pricing.heston import heston_price
from relval.options.settings import ChainSimulation
from relval.settings import with_settings
from relval.simulation.processes import check_size, weekdays

HESTON = {"kappa": 3.0, "theta": 0.05, "sigma": 0.4, "rho": -0.8}
"""The true parameters, apart from the variance of the day, which starts at theta."""

RATE = 0.03
_EXPIRIES = 4
_SUBSTEPS = 8
_MISPRICED, _FADING_DAYS = 0.05, 10


@with_settings(ChainSimulation)
def simulate(settings: ChainSimulation) -> pl.DataFrame:
    """Daily calls and puts on one underlying, with four expiries at a time.

    Prices are Heston's, plus noise, so volatility moves against the spot and a quote's error is
    gone the next day. Both are edges over ``last_iv``. With `no_edge`, each contract's implied
    volatility is a random walk that ignores the spot, and its last value is the best forecast.

    Examples
    --------
    >>> simulate(days=2).columns
    ['date', 'contract', 'expiry', 'strike', 'type', 'price', 'bid', 'ask', 'spot', 'rate']
    """
    check_size(settings.days * settings.assets * 2 * _EXPIRIES * 10)
    rng = np.random.default_rng(settings.seed)
    spot, variance = _path(rng, settings)
    quotes = _listed(weekdays(settings.days), spot, settings.assets)
    day, strike, call = (quotes[name].to_numpy() for name in ("day", "strike", "call"))
    maturity = (quotes["expiry"] - quotes["date"]).dt.total_days().to_numpy() / YEAR
    contracts, noise = (spot[day], strike, maturity, RATE), settings.noise * spot[day]
    if settings.no_edge:
        steps = pl.Series(rng.normal(0, 0.003, len(day)))
        own = quotes.with_columns(step=steps).select(pl.col("step").cum_sum().over("contract"))
        vol = np.sqrt(variance[day]) * np.exp(own["step"].to_numpy())
        price = black_scholes(*contracts, vol, call=call)
    else:
        price = heston_price(*contracts, v0=variance[day], call=call, **HESTON)
        price += noise * rng.standard_normal(len(day))
        price += settings.mispricing * spot[day] * _mispricings(rng, quotes)
    return (
        quotes.with_columns(price=price, bid=price - 2 * noise, ask=price + 2 * noise)
        .with_columns(spot=spot[day], rate=RATE)
        .filter(pl.col("bid") > 1e-6 * pl.col("spot"))
        .drop("day", "call")
    )


def _mispricings(rng: np.random.Generator, quotes: pl.DataFrame) -> np.ndarray:
    """Each quote's lasting error: it starts at 1 or -1, and fades until another starts."""
    starts = rng.random(quotes.height) < _MISPRICED / _FADING_DAYS
    sign = pl.Series(np.where(starts, rng.choice([-1.0, 1.0], quotes.height), np.nan)).fill_nan(
        None
    )
    since = pl.when(pl.col("sign").is_not_null()).then("day").forward_fill()
    fading = (1 - (pl.col("day") - since) / _FADING_DAYS).clip(0) * pl.col("sign").forward_fill()
    return (
        quotes.with_columns(sign=sign).select(fading.over("contract").fill_null(0))[:, 0].to_numpy()
    )


def _path(rng: np.random.Generator, settings: ChainSimulation) -> tuple[np.ndarray, np.ndarray]:
    """Each day's spot and variance, by Euler steps. A variance is reflected off zero."""
    kappa, theta, sigma, rho = HESTON.values()
    dt, count = 1 / (Calendar().days_per_year * _SUBSTEPS), settings.days * _SUBSTEPS
    own, market = rng.standard_normal((count, 2)).T * np.sqrt(dt)
    variance = np.full(count, theta)
    if settings.no_edge:
        variance *= np.exp(0.5 * own.cumsum())
    else:
        for i, shock in enumerate((rho * market + np.sqrt(1 - rho**2) * own)[:-1]):
            now = variance[i]
            variance[i + 1] = abs(now + kappa * (theta - now) * dt + sigma * now**0.5 * shock)
    returns = (RATE - variance / 2) * dt + np.sqrt(variance) * market
    spot = 100 * np.exp(returns.cumsum() - returns)
    return spot[::_SUBSTEPS], variance[::_SUBSTEPS]


def _listed(dates: np.ndarray, spot: np.ndarray, strikes: int) -> pl.DataFrame:
    """The contracts quoted each day: expiries six weeks apart, and the strikes nearest the spot."""
    spacing, first = 0.27 / strikes, dates[0] + np.timedelta64(18, "D")
    day, cycle, call, rung = np.indices((len(dates), _EXPIRIES, 2, strikes)).reshape(4, -1)
    apart = np.timedelta64(42, "D")
    expiry = first + apart * ((dates[day] - first) // apart + 1 + cycle)
    rung = rung - strikes // 2 + np.round(np.log(spot[day] / 100) / spacing).astype(int)
    kind = np.where(call, "call", "put")
    table = {"date": dates[day], "rung": rung, "expiry": expiry, "type": kind}
    name = pl.format("{}-{}{}", "expiry", "type", "rung")
    strike = (100 * (spacing * pl.col("rung")).exp()).round_sig_figs(5)
    return pl.DataFrame(table).select(
        "date", name.alias("contract"), "expiry", strike.alias("strike"), "type", day=day, call=call
    )
