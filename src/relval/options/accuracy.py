"""Pricing errors in a trader's units."""

import math

import numpy as np

from relval.options.chain import Chain
from relval.options.pricing.black import black
from relval.options.pricing.implied import implied

_LEAST_VEGA = 0.1  # of that at the money: a price further out says little of its volatility


def quote_errors(quotes: Chain, prices: np.ndarray) -> dict[str, float]:
    """The share of `prices` inside the bid and ask, and their mean error in volatility points.

    The second is over the quotes within about two SDs of the forward. Either is NaN with no quote.
    """
    terms, prices, quoted = quotes.terms, prices - quotes.premium, quotes.spread > 0
    inside = np.abs(prices - quotes.price) <= quotes.spread / 2 + 1e-12 * quotes.spot
    most = terms.discount * terms.forward * quotes.iv * np.sqrt(terms.maturity / (2 * math.pi))
    near = black(terms, quotes.iv).by_vol > _LEAST_VEGA * most
    errors = np.abs(implied(terms, np.maximum(prices, terms.floor)) - quotes.iv)[near]
    errors = errors[np.isfinite(errors)]
    return {
        "inside_share": float(inside[quoted].mean()) if quoted.any() else math.nan,
        "vol_error": 100 * float(errors.mean()) if len(errors) else math.nan,
    }
