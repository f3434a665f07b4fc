"""``options screen``: the richest and cheapest contracts in one snapshot of a chain."""

from dataclasses import replace

import numpy as np
import polars as pl

from relval import progress
from relval.data import Source
from relval.errors import DataError
from relval.options.chain import Chain
from relval.options.pricing.black import black
from relval.options.pricing.implied import implied
from relval.options.quotes import KEYS, read_days
from relval.options.settings import ScreenSettings
from relval.options.surfaces.carry import Carry
from relval.options.surfaces.exercise import read_chain
from relval.options.surfaces.noise import error_scales
from relval.options.surfaces.prices import PriceSurface
from relval.settings import with_settings
from relval.walkforward import single_threaded_blas

FEWEST_QUOTES = 6
_ONE_BY_ONE = 200
_FEWEST_GROUPS = 10


@with_settings(ScreenSettings)
def screen(quotes: Source, settings: ScreenSettings) -> pl.DataFrame:
    """Price each contract from the day's surface fitted without it, and rank the gaps.

    Up to 200 quotes are left out one at a time; more are left out in interleaved groups. An
    American chain's rate and dividends are those of all its quotes.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. Only its newest date is used, or that of `end`.

    Returns
    -------
    A row for each contract, the flagged first and then by the size of ``z``, which is the price
    less ``fair_value`` in SDs of such a quote's noise. ``flag`` is ``rich`` where the bid is above
    the fair value and ``cheap`` where the ask is below it, and ``edge`` is by how much. ``iv`` is
    the price's; the Greeks are at ``fair_iv``.

    Examples
    --------
    >>> from relval.options import simulate
    >>> chain = simulate(days=1, noise=0.0001)
    >>> dear = pl.col("contract") == "2015-03-06-call0"
    >>> chain = chain.with_columns(pl.col("price", "bid", "ask") + 0.5 * dear)
    >>> screen(chain).select("contract", "flag").row(0)
    ('2015-03-06-call0', 'rich')
    """
    rows, provenance = read_days(quotes, settings, settings.end, 1)
    day = Chain.of(rows)
    if (count := int(np.sum(day.iv > 0))) < FEWEST_QUOTES:
        raise DataError(
            f"A screen needs at least {FEWEST_QUOTES} quotes within their bounds, and "
            f"{rows.times[0]} has {count}. Check the spot and the prices' unit."
        )
    carry = rows.carries[0]
    if "rate" in rows.labels:
        day = replace(day, rate=np.full(len(day), np.nan))
    with single_threaded_blas():
        european, vol, forward, discount, noise = _left_out(day, carry)
    terms = day.terms._replace(forward=forward, discount=discount)
    premium = carry.premium(terms, vol)
    fair, price = european + premium, rows["price"]
    vols = {"iv": pl.Series(implied(terms, price - premium), nan_to_null=True), "fair_iv": vol}
    greeks = carry.greeks(terms, vol, day.spot)._asdict()
    rich, cheap = pl.col("bid") - pl.col("fair_value"), pl.col("fair_value") - pl.col("ask")
    flag = pl.when(rich > 0).then(pl.lit("rich")).when(cheap > 0).then(pl.lit("cheap"))
    table = (
        rows.frame()
        .with_columns(fair_value=fair, z=(price - fair) / noise, **vols, **greeks)
        .with_columns(flag=flag, edge=pl.when(rich > 0).then(rich).when(cheap > 0).then(cheap))
        .sort(pl.col("flag").is_not_null(), pl.col("z").abs(), descending=True, maintain_order=True)
    )
    if unquoted := table.filter(pl.col("bid").is_null() & pl.col("ask").is_null()).height:
        note = (
            f"{unquoted:,} of {table.height:,} contracts have no bid and ask, so they are ranked "
            "but never flagged: a close far from its fair value is usually just stale."
        )
        provenance = provenance.adding(notes=[note])
    provenance.warn()
    values = ("bid", "ask", "price", "fair_value", "flag", "edge", "z", "iv", "fair_iv")
    return table.select(*KEYS, *values, *greeks)


def _left_out(day: Chain, carry: Carry) -> np.ndarray:
    """(5, quotes): European value, volatility, forward, discount and noise, without each.

    A European chain's forwards and rates, where the fit starts, are also found without it.
    """
    groups = min(len(day), max(_ONE_BY_ONE**2 // len(day), _FEWEST_GROUPS))
    out, dividends = np.empty((5, len(day))), carry.dividends
    for group in progress.track(range(groups), "Fitting surfaces", groups):
        held = np.arange(len(day)) % groups == group
        rest, own, left = day[~held], carry, day[held]
        if not carry.is_american and (
            new := read_chain(rest, "european", dividends, own.on_future)
        ):
            rest, own = new.day, new.carry
        surface = PriceSurface.fit(rest, own)
        terms = surface.carry.terms(left.terms.strike, left.terms.maturity, left.terms.call)
        vol = surface.vol(terms)
        delta = np.zeros(len(day))
        delta[held] = black(terms, vol).by_forward / terms.forward
        noise = surface.smiles.noise * error_scales(day, delta)[held]
        out[:, held] = surface.price(terms), vol, terms.forward, terms.discount, noise
    return out
