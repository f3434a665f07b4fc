"""Each quote's fair value, from the day's surface fitted without it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relval.errors import DataError
from relval.options.chain import Chain
from relval.options.pricing.black import OptionTerms, black
from relval.options.quotes import Quotes
from relval.options.surfaces.carry import Carry
from relval.options.surfaces.exercise import read_chain
from relval.options.surfaces.noise import error_scales
from relval.options.surfaces.prices import PriceSurface
from relval.walkforward import single_threaded_blas

FEWEST_QUOTES = 6


class LeftOut(NamedTuple):
    """For each quote: its fair value, with the premium for early exercise, and that quote's SD."""

    fair: np.ndarray
    premium: np.ndarray
    vol: np.ndarray
    terms: OptionTerms
    noise: np.ndarray


def left_out_values(quotes: Quotes, groups: int) -> LeftOut:
    """Value one day's quotes, leaving them out in so many interleaved groups."""
    day, carry = Chain.of(quotes), quotes.carries[0]
    if (count := int(np.sum(day.iv > 0))) < FEWEST_QUOTES:
        raise DataError(
            f"A screen needs at least {FEWEST_QUOTES} quotes within their bounds, and "
            f"{quotes.times[0]} has {count}. Check the spot and the prices' unit."
        )
    if "rate" in quotes.labels:
        day = replace(day, rate=np.full(len(day), np.nan))
    with single_threaded_blas():
        european, vol, forward, discount, noise = _european(day, carry, min(groups, len(day)))
    terms = day.terms._replace(forward=forward, discount=discount)
    premium = carry.premium(terms, vol)
    return LeftOut(european + premium, premium, vol, terms, noise)


def _european(day: Chain, carry: Carry, groups: int) -> np.ndarray:
    """(5, quotes): European value, volatility, forward, discount and noise, without each.

    A European chain's forwards and rates, where the fit starts, are also found without it.
    """
    out, dividends = np.empty((5, len(day))), carry.dividends
    for group in range(groups):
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
