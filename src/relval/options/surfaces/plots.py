"""The pictures of one day's surface."""

from collections.abc import Callable

import numpy as np

from relval.errors import SettingsError, suggest
from relval.options.chain import YEAR, Chain
from relval.options.pricing.black import OptionTerms
from relval.options.pricing.implied import implied
from relval.options.surfaces.prices import PriceSurface
from relval.options.surfaces.term_structure import by_slice
from relval.report import Figure, charts

_DAYS = (7, 30, 90, 365)  # the slices nearest these are drawn
_REACH = (-5.0, 3.5)  # in SDs
_BY_DAYS = charts.PERCENT | {"xaxis": {"type": "log", "dtick": "D2"}}


def chosen(prices: PriceSurface) -> np.ndarray:
    """The slices to draw."""
    maturity = prices.carry.maturity
    if len(maturity) <= len(_DAYS):
        return np.arange(len(maturity))
    return np.unique(np.abs(np.log(maturity[:, None] * YEAR / _DAYS)).argmin(axis=0))


def _across(prices: PriceSurface, index: int, low: float, high: float) -> OptionTerms:
    strikes = np.linspace(low, high, 300)
    return prices.carry.terms(strikes, np.full(300, prices.carry.maturity[index]), strikes > 0)


def _span(prices: PriceSurface, index: int) -> np.ndarray:
    return prices.carry.forward[index] * np.exp(np.multiply(_REACH, prices.smiles.width[index]))


def _smile(prices: PriceSurface, quotes: Chain, index: int, colour: str) -> list[charts.Trace]:
    own = quotes[quotes.slices()[index]]
    strike, (low, high) = own.terms.strike, _span(prices, index)
    shown = (strike > low) & (strike < high)
    if len(set(own.terms.call)) > 1:
        shown &= (strike >= own.terms.forward) == own.terms.call
    own = own[shown] if shown.sum() > 1 else own
    terms = _across(prices, index, own.terms.strike.min(), own.terms.strike.max())
    traces = []
    for side, symbol in ((-0.5, "triangle-up"), (0.5, "triangle-down")):
        vol = implied(own.terms, own.price + side * own.spread)
        symbol = symbol if own.spread.any() else "circle"
        traces.append(charts.dots(own.terms.strike, vol, color=colour, size=4, symbol=symbol))
    return [*traces, charts.line(terms.strike, prices.vol(terms), str(own.expiry[0]), color=colour)]


def smiles(prices: PriceSurface, quotes: Chain) -> Figure:
    """A few smiles, among their bids and asks."""
    colours = zip(chosen(prices), charts.PALETTE, strict=False)
    return Figure(
        "Smiles",
        "Lines are the surface. Triangles are the bids and asks of options out of the money, less "
        "any premium for early exercise.",
        [trace for each in colours for trace in _smile(prices, quotes, *each)],
        x="strike",
        y="implied volatility",
        wide=True,
        layout=charts.PERCENT,
    )


def misfit(prices: PriceSurface, quotes: Chain) -> Figure:
    """Where the surface lies within each quote."""
    terms = prices.carry.terms(quotes.terms.strike, quotes.terms.maturity, quotes.terms.call)
    errors, quoted = prices.price(terms) - quotes.price, quotes.spread > 0
    x = np.log(terms.strike / terms.forward) / prices.smiles.width[quotes.grouped()[1]]
    y = np.clip(errors / np.where(quoted, quotes.spread, np.nan), -2, 2) if quoted.any() else errors
    traces = [
        charts.dots(x[rows], y[rows], name, size=3)
        for name, side in (("calls", True), ("puts", False))
        for rows in [(terms.call == side) & (np.abs(x) < 10)]
    ]
    edges = [charts.line([-10, 10], [e, e], color=charts.GREY, dash="dot") for e in (-0.5, 0.5)]
    return Figure(
        "The surface less each quote",
        "In spreads, so that the dotted lines are the bid and the ask." if quoted.any() else "",
        [*traces, *edges] if quoted.any() else traces,
        x="strike, in SDs from the forward",
    )


def term_structure(prices: PriceSurface, quotes: Chain) -> Figure:
    """The volatility at the money, by maturity."""
    table = by_slice(prices)
    x, y = table["days"], table["atm_vol"]
    return Figure(
        "Term structure",
        "The volatility at each expiry's forward. A step up marks an event, and a dip a weekend.",
        [charts.line(x, y, color=charts.BLUE), charts.dots(x, y, color=charts.BLUE, size=5)],
        x="days",
        y="implied volatility",
        layout=_BY_DAYS,
    )


def skew(prices: PriceSurface, quotes: Chain) -> Figure:
    """Risk reversals and butterflies, by maturity."""
    table = by_slice(prices)
    names = ("risk_reversal", "butterfly")
    return Figure(
        "Risk reversals and butterflies",
        "At 25 delta: the call's volatility less the put's, and their mean less that at the money.",
        [charts.line(table["days"], table[name], name.replace("_", " ")) for name in names],
        x="days",
        layout=_BY_DAYS,
    )


def density(prices: PriceSurface, quotes: Chain) -> Figure:
    """The distribution of the underlying that a few slices imply."""
    traces, expiries = [], quotes.expiry[quotes.grouped()[0]]
    for index, colour in zip(chosen(prices), charts.PALETTE, strict=False):
        low, high = _span(prices, index)
        terms = _across(prices, index, low, min(high, 2.5 * prices.carry.forward[index]))
        name = str(expiries[index])
        traces.append(charts.line(terms.strike, prices.density(terms), name, color=colour))
    caption = "The risk-neutral density of the underlying at each expiry. It is never negative."
    return Figure("Implied density", caption, traces, x="price at expiry")


FIGURES: dict[str, Callable[[PriceSurface, Chain], Figure]] = {
    each.__name__: each for each in (smiles, term_structure, skew, density, misfit)
}


def figure(kind: str, prices: PriceSurface, quotes: Chain) -> Figure:
    """One of the `FIGURES`."""
    if kind not in FIGURES:
        raise SettingsError(f"There is no figure {kind!r}. {suggest(kind, FIGURES)}")
    return FIGURES[kind](prices, quotes)
