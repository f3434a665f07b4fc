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
_ONE_DAY = np.timedelta64(1, "D")
_TERMS = ["expiry", "strike", "type"]


def marked_book(
    positions: pl.DataFrame, read: Provenance, day: Quotes, surface: Surface, multiplier: float
) -> tuple[Book, Provenance]:
    """Mark each option at its mid, or on the `surface` where it has no sound quote.

    `positions` are as `read_option_positions` gives them, and `read` is their account.
    """
    quotes = day.frame().with_columns(pl.col("iv").replace(0, None), morning=day.morning)
    by_id = quotes.select(*_TERMS, name="contract", listed="contract")
    positions = positions.update(by_id, on="name").join(by_id["name", "listed"], "name", "left")
    name = day.name.upper().lstrip("^$._") or _assumed_name(positions, read)
    is_own = pl.col("listed").is_not_null() | pl.col("root").is_in(_own_roots(positions, name))
    is_own |= pl.col("root").is_null() & pl.col("strike").is_not_null()
    others = positions.filter(~is_own.fill_null(False))
    for other in others.filter(pl.col("strike").is_null())["name"].drop_nulls():
        for near in difflib.get_close_matches(other, by_id["name"], 1, _SLIP):
            raise DataError(
                f"{read.name}: there is no contract {other!r} on {surface.date}. If it is "
                f"{near!r}, correct it; if it has expired or is on another asset, take it out."
            )
    own = positions.filter(is_own)
    options = _with_quotes(own.drop_nulls("strike"), quotes)
    is_alive = pl.col("expiry") >= min(surface.date + _ONE_DAY, surface.expiries[0]).item()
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
    if name and not day.name:
        notes.append(f"The quotes don't name their underlying, so it is taken to be {name}.")
    shares = own.filter(pl.col("strike").is_null())["quantity"].sum()
    book = Book(options.select(COLUMNS), float(shares), day.carries[0])
    return book, read.adding({LEFT_OUT: others.height + expired.height}, notes)


def _assumed_name(positions: pl.DataFrame, read: Provenance) -> str:
    """The one underlying that the book's options name, or nothing if none does."""
    named = positions.filter(pl.col("strike").is_not_null(), pl.col("listed").is_null())
    families = {root.removesuffix("W") for root in named["root"].drop_nulls()}
    if len(families) > 1:
        raise DataError(
            f"{read.name} has options on {join_names(sorted(families))}, and the quotes don't "
            "name their underlying. Give them a column of that name, or keep one's positions."
        )
    return "".join(families)


def _own_roots(positions: pl.DataFrame, name: str) -> list[str]:
    """The positions' roots that stand for the underlying `name`. SPXW and ^SPX are SPX."""
    roots = positions["root"].drop_nulls().unique().to_list()
    pattern = rf"[\^$._]?{re.escape(name)}(?:W|P|PM)?" if name else UNDERLYING
    options = set(positions.drop_nulls("strike")["root"])
    return [
        root
        for root in roots
        if root.lower() in (UNDERLYING, name.lower())
        or (root in options and re.fullmatch(pattern, root, re.IGNORECASE))
    ]


def _with_quotes(options: pl.DataFrame, quotes: pl.DataFrame) -> pl.DataFrame:
    """Find each option's quote. Where two share its terms, its own id or root decides.

    An option settles as its id does, or else as the quotes of its root and expiry. Failing both it
    takes the last settlement of that date.
    """
    root = pl.col("contract").str.extract(r"^([A-Z]+)")
    quotes = quotes.select(*_TERMS, "contract", "price", "iv", "maturity", "morning", quoted=root)
    options = options.with_row_index().with_columns(morning=pl.lit(None, pl.Boolean))
    settlements = quotes.rename({"quoted": "root", "contract": "listed"})
    for keys in (["expiry"], ["expiry", "root"], ["listed"]):
        options = options.update(settlements.group_by(keys).agg(pl.col("morning").all()), keys)
    options = options.with_columns(pl.col("morning").fill_null(False))
    found = options.join(quotes, [*_TERMS, "morning"], "left", maintain_order="left_right")
    fit = [pl.col(a).eq_missing(pl.col(b)) for a, b in (("contract", "listed"), ("quoted", "root"))]
    best = found.sort(fit, descending=True, maintain_order=True).unique("index", keep="first")
    strike = pl.col("strike").cast(pl.String).str.strip_suffix(".0")
    spelled = pl.concat_str("root", "expiry", strike, "type", separator=" ", ignore_nulls=True)
    return best.sort("index").with_columns(pl.col("contract").fill_null(spelled))


def _on_surface(options: pl.DataFrame, surface: Surface) -> pl.DataFrame:
    maturity = options["maturity"].to_numpy().copy()
    for morning in (False, True):
        rows = np.isnan(maturity) & (options["morning"] == morning).to_numpy()
        maturity[rows] = surface.maturity(options["expiry"].to_numpy()[rows], morning=morning)
    is_call = (options["type"] == "call").to_numpy()
    terms = surface.prices.carry.terms(options["strike"].to_numpy(), maturity, is_call)
    vol = pl.Series(np.maximum(surface.prices.vol(terms), 1e-4))
    return options.with_columns(
        price=pl.when(pl.col("iv").is_null()).then(surface.prices.value(terms)).otherwise("price"),
        iv=pl.col("iv").fill_null(vol),
        maturity=maturity,
    )
