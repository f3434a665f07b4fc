"""``options screen``: the richest and cheapest contracts in one snapshot of a chain."""

from typing import Any

import numpy as np
import polars as pl

from relval.data import Source
from relval.options.desk.history import FEWEST_DAYS
from relval.options.desk.smile_delta import smile_adjustment
from relval.options.models.model import HEADLINE, PricingModel
from relval.options.pricing.implied import implied
from relval.options.quotes import KEYS, read_days
from relval.options.settings import HedgeSettings, NetworkSettings, ScreenSettings
from relval.options.surfaces.left_out import left_out_values
from relval.settings import with_settings
from relval.walkforward import single_threaded_blas

_ONE_BY_ONE = 200
_FEWEST_GROUPS = 10
_TOO_MANY_FLAGS = 0.2  # of the contracts
_MOST_PAST_QUOTES = 150_000  # a few seconds' work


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
    the price's; the Greeks are at ``fair_iv``. ``hedge_delta`` also allows for how the smile has
    moved with the spot, where the file has ten days or more.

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
    groups = max(_ONE_BY_ONE**2 // len(rows), _FEWEST_GROUPS)
    (fair, premium, vol, terms, noise), price = left_out_values(rows, groups), rows["price"]
    vols: dict[str, Any] = {
        "iv": pl.Series(implied(terms, price - premium), nan_to_null=True),
        "fair_iv": vol,
    }
    greeks = rows.carries[0].greeks(terms, vol, rows["spot"])._asdict()
    has_history = provenance.facts["days"] >= FEWEST_DAYS
    greeks["hedge_delta"] = greeks["delta"] + (
        _smile_adjustments(quotes, settings, len(rows)) if has_history else 0
    )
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
    if flags := table["flag"].count():
        note = "A flag is no edge until it has been traded: try options backtest, on a history."
        if flags > _TOO_MANY_FLAGS * table.height:
            note = (
                f"{flags:,} of {table.height:,} contracts are flagged, so the surface may misfit "
                "these quotes. Check --exercise, --dividends, the rate, and that they were all "
                f"taken at one moment. {note}"
            )
        provenance = provenance.adding(notes=[note])
    provenance.warn()
    values = ("bid", "ask", "price", "fair_value", "flag", "edge", "z", "iv", "fair_iv")
    return table.select(*KEYS, *values, *greeks)


def _smile_adjustments(quotes: Source, settings: ScreenSettings, rows: int) -> np.ndarray:
    """What the last day's deltas gain from ``surface_br``, fitted to the days up to it."""
    days = min(max(_MOST_PAST_QUOTES // rows, FEWEST_DAYS), HedgeSettings().window)
    past, _ = read_days(quotes, settings, settings.end, days, fewer=True)
    day = past.past(len(past.times) - 1, len(past.times))
    if len(past.times) < FEWEST_DAYS:
        return np.zeros(len(day))
    with single_threaded_blas():
        return smile_adjustment(PricingModel(HEADLINE, NetworkSettings()).fit(past, 0), day)
