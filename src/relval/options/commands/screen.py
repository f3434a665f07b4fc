"""``options screen``: the richest and cheapest contracts in one snapshot of a chain."""

import numpy as np
import polars as pl

from relval import progress
from relval.data import Rows, Source
from relval.errors import DataError
from relval.options.models.surface import fit_surface, quote_noise
from relval.options.pricing.black import sensitivities
from relval.options.pricing.implied import implied
from relval.options.quotes import KEYS, Chain, read_days, with_forwards
from relval.options.settings import ScreenSettings
from relval.settings import with_settings
from relval.walkforward import single_threaded_blas

FEWEST_QUOTES = 8
_ONE_BY_ONE = 200
_FEWEST_GROUPS = 10


@with_settings(ScreenSettings)
def screen(quotes: Source, settings: ScreenSettings) -> pl.DataFrame:
    """Price each contract from the day's surface fitted without it, and rank the gaps.

    Up to 200 quotes are left out one at a time; more are left out in interleaved groups.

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
    with single_threaded_blas():
        fair, vol, forward, noise = _left_out(rows, day, settings.exercise == "european")
    terms = day.on_forward(forward).terms
    vols = {"iv": pl.Series(implied(terms, day.price), nan_to_null=True), "fair_iv": vol}
    greeks = sensitivities(terms, vol, day.spot)._asdict()
    rich, cheap = pl.col("bid") - pl.col("fair_value"), pl.col("fair_value") - pl.col("ask")
    flag = pl.when(rich > 0).then(pl.lit("rich")).when(cheap > 0).then(pl.lit("cheap"))
    table = (
        rows.frame()
        .with_columns(fair_value=fair, z=(day.price - fair) / noise, **vols, **greeks)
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


def _left_out(rows: Rows, day: Chain, paired: bool) -> np.ndarray:
    """(4, quotes): fair value, volatility, forward and noise, each from a fit without that quote.

    With `paired`, the forwards from parity, where the fit starts, are also found without it.
    """
    groups = min(len(day), max(_ONE_BY_ONE**2 // len(day), _FEWEST_GROUPS))
    frame, out = rows.frame().drop("forward"), np.empty((4, len(day)))
    paired = paired and len(set(day.terms.call)) > 1
    for group in progress.track(range(groups), "Fitting surfaces", groups):
        held = np.arange(len(day)) % groups == group
        rest = day[~held]
        if paired:
            rest = rest.on_forward(with_forwards(frame.filter(~held))["forward"].to_numpy())
        surface = fit_surface(rest)
        value = surface.value(day[held])
        noise = np.hypot(surface.noise * quote_noise(value) * day.spot[held], day.spread[held] / 4)
        out[:, held] = value.price, value.vol, value.terms.forward, noise
    return out
