"""Finding the header among a file's first rows, past titles, with its second and third rows."""

import functools
import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import polars as pl

from relval.data.io.column_names import RANGE, TEXT, Vocabulary
from relval.data.io.dates import is_date

SAMPLE = 60
"""How many rows are looked at."""

_FIGURE = re.compile(r"\W{0,3}\d[\d\s.,']*(?:e[+-]?\d+)?\W{0,2}", re.IGNORECASE)
_PRICES = ("adjusted", "close")
_LETTERS = {"c": "close", "o": "open", "h": "high", "l": "low", "v": "volume", "t": "date"}
_JOINED = re.compile(r"\('(.*)', '(.*)'\)|(.+?)[._ ](.+)"), re.compile(r"(.+)[._ ](.+)")


@dataclass(frozen=True)
class Header:
    """What the columns hold.

    Attributes
    ----------
    names : one for each column.
    assets : whose each column is, where another row or part of the name says so.
    body : how many rows come before the data.
    """

    names: list[str]
    assets: list[str] | None
    body: int
    vocabulary: Vocabulary

    @functools.cached_property
    def places(self) -> dict[str, list[int]]:
        """The columns of each role."""
        return self.vocabulary.places(self.names)

    @functools.cached_property
    def needed(self) -> list[int]:
        """The columns worth parsing."""
        groups, roles = self.vocabulary.enough, self.vocabulary.roles
        if groups and all(self.places.keys() & group for group in groups) and not self.is_tickers:
            return sorted(place for role in roles for place in self.places.get(role, ()))
        return list(range(len(self.names)))

    @property
    def is_tickers(self) -> bool:
        """Whether the few names with a role are tickers among many, such as LOW or LAST."""
        known = [self.names[place] for places in self.places.values() for place in places]
        own = self.assets or self.vocabulary.given or "asset" in self.places
        capitals = sum(name.isupper() and name != "CLOSE" for name in known) >= len(known) - 1
        return "close" in self.vocabulary.roles and not own and capitals and len(self.names) > 30

    @functools.cached_property
    def text(self) -> set[int]:
        """The columns that hold names."""
        return {place for role in TEXT for place in self.places.get(role, ())}


def find_header(rows: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Header | None:
    """The row with the most known names, among those that are wide enough and hold no data."""
    filled = [[cell for cell in row if cell] for row in rows]
    if not any(filled):
        return None
    usual = statistics.median_low(len(cells) for cells in filled if cells)
    best, data = None, 0
    for place, cells in enumerate(filled):
        if len(cells) < max(usual / 2, min(usual, 2)):
            continue
        if _holds_data(rows[place], vocabulary):
            if best and (data := data + 1) == 3:
                break
            continue
        roles = [found[0] for cell in cells if (found := vocabulary.role(cell))]
        score = len(set(roles)), "date" in roles, len(cells)
        if (roles or vocabulary.units) and (best is None or score > best[0]):
            best = score, place
    if best is None:
        return None
    at = best[1]
    below = itertools.takewhile(lambda row: _continues(row, vocabulary), filled[at + 1 : at + 6])
    body = at + 1 + len(list(below))
    nearest = sorted(range(body), key=lambda place: abs(place - at))[1:]
    return header_of(rows[at], [rows[place] for place in nearest], vocabulary, body)


def header_of(
    names: Sequence[str], others: Sequence[Sequence[str]], vocabulary: Vocabulary, body: int = 0
) -> Header:
    """Join a row of names with the `others` around it, which may name the date or the assets."""
    names = [re.sub(r"^'(?=[=+\-@\d])", "", normalize("NFC", name).strip()) for name in names]
    others = [[*row, *[""] * len(names)][: len(names)] for row in others if any(row)]
    header = Header(names, None, body, vocabulary)
    if "close" not in vocabulary.roles:
        return header
    if {"o", "h", "l", "c"} <= set(names) and len(names) < 15:
        return Header([_LETTERS.get(name, name) for name in names], None, body, vocabulary)
    for row in others:  # "Date" alone on a row, under "Price" and "Ticker"
        if "date" not in header.places and _role_of(row[0], vocabulary) == "date":
            header = Header([row[0], *names[1:]], None, body, vocabulary)
    prices = [place for role in _PRICES for place in header.places.get(role, ())]
    if not prices:
        return _split_names(header)
    if "asset" in header.places:
        return header
    labelled = [row for row in others if _role_of(row[0], vocabulary) == "asset"]
    repeated = any(len(header.places.get(role, ())) > 1 for role in _PRICES)
    for row in labelled + others * repeated:
        assets = pl.Series(row).replace("", None).forward_fill().fill_null("").to_list()  # merged
        if len({(header.names[place], assets[place]) for place in prices}) == len(prices):
            return Header(header.names, assets, body, vocabulary)
    return header


def _split_names(header: Header) -> Header:
    """Names such as ``AAPL.Close``, ``Close_AAPL`` and ``('Close', 'AAPL')``."""
    names, assets = list(header.names), [""] * len(header.names)
    for place, name in enumerate(header.names):
        matches = [match for form in _JOINED if (match := form.fullmatch(name))]
        parts = [[part for part in match.groups() if part is not None] for match in matches]
        known = [
            (own, other)
            for pair in parts
            for own, other in (pair, pair[::-1])
            if _role_of(own, header.vocabulary) in (*_PRICES, "volume", *RANGE)
            or (not other and _role_of(own, header.vocabulary))
        ]
        if known:
            names[place], assets[place] = max(known, key=lambda pair: len(pair[0]))
    split = Header(names, assets, header.body, header.vocabulary)
    whole = sum(map(bool, assets)) * 2 >= len(assets) and split.places.keys() & set(_PRICES)
    return split if whole else header


def _holds_data(cells: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Whether a row has dates or fractions. Tickers may be digits, and dates may run across."""
    few = [cell for cell in cells if cell][:20]
    dates = sum(map(is_date, few))
    if dates >= max(3, len(few) - 2):
        return False
    if dates or any(_FIGURE.fullmatch(cell) and not cell.lstrip("'").isdigit() for cell in few):
        return True
    return cells[0].isdigit() and not any(map(vocabulary.role, cells))


def _continues(cells: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Whether a row below the header is more header: blank, or units, or a row of tickers."""
    if not cells or not vocabulary.units:
        return not cells
    figures = any(_FIGURE.fullmatch(cell) or is_date(cell) for cell in cells[:20])
    return not figures or (
        _role_of(cells[0], vocabulary) == "asset" and not _holds_data(cells, vocabulary)
    )


def _role_of(name: str, vocabulary: Vocabulary) -> str | None:
    found = vocabulary.role(name)
    return found[0] if found else None
