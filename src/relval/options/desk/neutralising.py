"""The trades that hedge a book: shares for its delta, and two listed options for gamma and vega."""

import itertools
from typing import NamedTuple

import numpy as np
import polars as pl

from relval.options.desk.account import UNDERLYING
from relval.options.desk.book import Book
from relval.options.desk.marking import COLUMNS
from relval.options.quotes import Quotes

_FEWEST_DAYS = 8
_NEAREST = 4  # the quotes of each expiry, by distance from its forward


class Hedge(NamedTuple):
    """A trade, with ``contract``, ``quantity`` and ``spread_cost``; and the book after it."""

    trade: pl.DataFrame
    book: Book


def delta_hedge(book: Book) -> Hedge:
    """Trade the whole shares that leave the least delta."""
    shares = -float(round(book.totals()["delta_shares"]))
    trade = pl.DataFrame({"contract": UNDERLYING, "quantity": shares, "spread_cost": 0.0})
    return Hedge(trade, book.adding(shares=shares))


def full_hedge(book: Book, day: Quotes, multiplier: float) -> Hedge | None:
    """Cancel gamma and vega with the two options near the money that cost least, and then delta.

    It takes two expiries; with fewer, return None. Among closes, the fewest contracts cost least.
    """
    candidates = _candidates(day, multiplier)
    if candidates.height < 2:
        return None
    names = ["gamma_shares", "vega_per_point"]
    greeks = Book(candidates.select(COLUMNS), 0.0, book.carry).positions()[names].to_numpy()
    totals, cost = book.totals(), candidates["cost"].fill_null(1.0).to_numpy()
    pairs = np.array(list(itertools.combinations(range(candidates.height), 2)))
    sizes = np.linalg.pinv(greeks[pairs].mT) @ -np.array([totals[name] for name in names])
    best = int(np.argmin((np.abs(sizes) * cost[pairs]).sum(axis=1)))
    chosen = candidates[pairs[best]].with_columns(quantity=sizes[best].round())
    chosen = chosen.filter(pl.col("quantity") != 0)
    shares = delta_hedge(book.adding(chosen.select(COLUMNS)))
    options = chosen.select(
        "contract", "quantity", spread_cost=pl.col("quantity").abs() * pl.col("cost")
    )
    return Hedge(pl.concat([options, shares.trade]), shares.book)


def _candidates(day: Quotes, multiplier: float) -> pl.DataFrame:
    """For each expiry, one contract: that with the narrowest spread among the nearest the money."""
    days = (pl.col("expiry") - pl.col("date")).dt.total_days()
    return (
        day.frame()
        .filter(pl.col("iv") > 0, days >= _FEWEST_DAYS)
        .with_columns(
            quantity=1.0,
            multiplier=multiplier,
            cost=(pl.col("ask") - pl.col("bid")) / 2 * multiplier,
        )
        .sort((pl.col("strike") / pl.col("forward")).log().abs(), maintain_order=True)
        .group_by("expiry", maintain_order=True)
        .head(_NEAREST)
        .sort("cost", nulls_last=True, maintain_order=True)
        .unique("expiry", keep="first", maintain_order=True)
    )
