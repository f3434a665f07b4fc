"""From a broker's positions to a book: which are on this underlying, and what each is worth."""

import difflib
import re

import numpy as np
import polars as pl

from relval.data import Provenance
from relval.errors import DataError, join_names
from relval.options.desk.account import UNDERLYING
from relval.options.desk.book import Book
from relval.options.quotes import Quotes
from relval.options.surfaces.surface import Surface

COLUMNS = (
    "contract",
    "expiry",
    "strike",
    "type",
    "quantity",
    "multiplier",
    "price",
    "iv",
    "maturity",
)
_SLIP = 0.85  # a name so like a contract's is no other asset
LEFT_OUT = "positions that are not live, or not on this underlying"
_TERMS = ["expiry", "strike", "type"]


def marked_book(
    positions: pl.DataFrame, read: Provenance, day: Quotes, surface: Surface, multiplier: float
) -> tuple[Book, Provenance]:
    """Mark each option at its mid, or on the `surface` where it has no sound quote.

    `positions` are as `read_option_positions` gives them, and `read` is their account.
    """
    quotes = day.frame().with_columns(pl.col("iv").replace(0, None))
    by_id = quotes.select(*_TERMS, name="contract", listed="contract")
    positions = positions.update(by_id, on="name").join(by_id["name", "listed"], "name", "left")
    is_own = pl.col("listed").is_not_null() | pl.col("root").is_in(_own_roots(positions, day, read))
    is_own |= pl.col("root").is_null() & pl.col("strike").is_not_null()
    others = positions.filter(~is_own.fill_null(False))
    for name in others.filter(pl.col("strike").is_null())["name"].drop_nulls():
        for near in difflib.get_close_matches(name, by_id["name"], 1, _SLIP):
            raise DataError(
                f"{read.name}: there is no contract {name!r} on {surface.date}. If it is {near!r}, "
                "correct it; if it has expired or is on another asset, take it out."
            )
    own = positions.filter(is_own)
    options = _with_quotes(own.drop_nulls("strike"), quotes)
    is_alive = (pl.col("expiry") > surface.date.item()) | pl.col("maturity").is_not_null()
    expired, options = options.filter(~is_alive), options.filter(is_alive)
    if options.is_empty():
        raise DataError(
            f"{read.name} holds no live option on {day.name or 'this underlying'} as of "
            f"{surface.date}. It has {join_names(positions['name'].drop_nulls())}."
        )
    unquoted = options.filter(pl.col("iv").is_null())["contract"]
    options = _on_surface(options, surface).with_columns(pl.col("multiplier").fill_null(multiplier))
    named = {
        "Positions in other assets are left out": others["name"].drop_nulls(),
        "Expired options are left out": expired["contract"],
        "Options with no sound quote are valued on the surface": unquoted,
    }
    notes = [f"{what}: {join_names(names)}." for what, names in named.items() if len(names)]
    shares = own.filter(pl.col("strike").is_null())["quantity"].sum()
    book = Book(options.select(COLUMNS), float(shares), day.carries[0])
    return book, read.adding({LEFT_OUT: others.height + expired.height}, notes)


def _own_roots(positions: pl.DataFrame, day: Quotes, read: Provenance) -> list[str]:
    """The positions' roots that name the quotes' underlying. SPXW and ^SPX are SPX."""
    roots = positions["root"].drop_nulls().unique().to_list()
    name = day.name.upper().lstrip("^$._")
    if not name:
        named = positions.filter(pl.col("strike").is_not_null(), pl.col("listed").is_null())
        families = {root.removesuffix("W") for root in named["root"].drop_nulls()}
        if len(families) > 1:
            raise DataError(
                f"{read.name} has options on {join_names(sorted(families))}, and the quotes don't "
                "name their underlying. Give them a column of that name, or keep one's positions."
            )
        name = "".join(families)
    pattern = rf"[\^$._]?{re.escape(name)}(?:W|P|PM)?" if name else UNDERLYING
    options = set(positions.drop_nulls("strike")["root"])
    return [
        root
        for root in roots
        if root.lower() in (UNDERLYING, name.lower())
        or (root in options and re.fullmatch(pattern, root, re.IGNORECASE))
    ]


def _with_quotes(options: pl.DataFrame, quotes: pl.DataFrame) -> pl.DataFrame:
    """Find each option's quote. Where two share its terms, its own id or root decides."""
    found = options.with_row_index().join(
        quotes.select(*_TERMS, "contract", "price", "iv", "maturity"), _TERMS, "left"
    )
    root = pl.col("contract").str.extract(r"^([A-Z]+)")
    fit = [pl.col("contract").eq_missing(pl.col("listed")), root.eq_missing(pl.col("root"))]
    best = found.sort(fit, descending=True, maintain_order=True).unique("index", keep="first")
    spelled = pl.format("{} {} {}", "expiry", "type", "strike")
    return best.sort("index").with_columns(pl.col("contract").fill_null(spelled))


def _on_surface(options: pl.DataFrame, surface: Surface) -> pl.DataFrame:
    maturity = options["maturity"].to_numpy().copy()
    unlisted = np.isnan(maturity)
    maturity[unlisted] = surface.maturity(options["expiry"].to_numpy()[unlisted])
    is_call = (options["type"] == "call").to_numpy()
    terms = surface.prices.carry.terms(options["strike"].to_numpy(), maturity, is_call)
    vol = pl.Series(np.maximum(surface.prices.vol(terms), 1e-4))
    return options.with_columns(
        price=pl.when(pl.col("iv").is_null()).then(surface.prices.value(terms)).otherwise("price"),
        iv=pl.col("iv").fill_null(vol),
        maturity=maturity,
    )
