"""Finding the header among a file's first rows, past titles, with its second and third rows."""

import functools
import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

from relval.data.io.column_names import RANGE, TEXT, Vocabulary
from relval.data.io.dates import is_date
from relval.data.layouts.layout import recognise, recognise_headerless

SAMPLE = 60
"""How many rows are looked at."""

_FIGURE = re.compile(r"\W{0,3}\d[\d\s.,']*(?:e[+-]?\d+)?\W{0,2}", re.IGNORECASE)
_PRICES = ("adjusted", "close")
_TUPLE = re.compile(r"\('(.*)', '(.*)'\)")
_JOINED = re.compile(r"(.+?)[._ ](.+)"), re.compile(r"(.+)[._ ](.+)")
_NUMBERED_COPY = re.compile(r"(?:\.|_duplicated_)\d+$")  # as pandas and polars rename a repeat


@dataclass(frozen=True)
class Header:
    """What the columns hold.

    Attributes
    ----------
    names : one for each column.
    assets : whose each column is, where another row or part of the name says so.
    body : how many rows come before the data.
    title : the lines above it, with tabs between their cells.
    """

    names: list[str]
    assets: list[str] | None
    body: int
    vocabulary: Vocabulary
    title: str = ""

    @functools.cached_property
    def places(self) -> dict[str, list[int]]:
        """The columns of each role."""
        return self.vocabulary.places(self.names)

    @functools.cached_property
    def needed(self) -> list[int]:
        """The columns worth parsing."""
        groups, roles = self.vocabulary.enough, self.vocabulary.roles
        layout = self.vocabulary.layout
        enough = groups and all(self.places.keys() & group for group in groups)
        if enough and not self.is_tickers and not (layout and layout.section):
            return sorted({p for role in roles for p in self.places.get(role, ())} | self._flags)
        return list(range(len(self.names)))

    @property
    def is_tickers(self) -> bool:
        """Whether the few names with a role are tickers among many, such as LOW or LAST."""
        known = [self.names[place] for places in self.places.values() for place in places]
        own = self.assets or self.vocabulary.given or "asset" in self.places
        own = own or self.vocabulary.is_declared
        capitals = sum(name.isupper() and name != "CLOSE" for name in known) >= len(known) - 1
        return "close" in self.vocabulary.roles and not own and capitals and len(self.names) > 30

    @functools.cached_property
    def text(self) -> set[int]:
        """The columns that hold names."""
        return {place for role in TEXT for place in self.places.get(role, ())} | self._flags

    @property
    def _flags(self) -> set[int]:
        layout = self.vocabulary.layout
        return {place for place, name in enumerate(self.names) if layout and layout.flags(name)}


def find_header(rows: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Header | None:
    """Find a known layout's header; or else the row with the most known names and no data."""
    filled = [[cell for cell in row if cell] for row in rows]
    if not any(filled):
        return None
    usual = statistics.median_low(len(cells) for cells in filled if cells)
    if header := _without_header(rows, usual, vocabulary):
        return header
    best, data = None, 0
    for place, cells in enumerate(filled):
        if len(cells) < max(usual / 2, min(usual, 2)) and not _heads_fields(cells, vocabulary):
            continue
        if _holds_data(rows[place], vocabulary):
            if best and (data := data + 1) == 3:
                break
            continue
        if vocabulary.layout is None:
            first_row = next((r for r in rows[place + 1 :] if not _continues(r, vocabulary)), ())
            vocabulary = _recognising(_whole_names(rows, place), first_row, vocabulary)
            if vocabulary.is_declared:
                best = (0, False, 0), place
                break
        roles = [found[0] for cell in cells if (found := vocabulary.role(cell))]
        score = len(set(roles)), "date" in roles, len(cells)
        if (roles or vocabulary.units) and (best is None or score > best[0]):
            best = score, place
    if best is None:
        return None
    at = best[1]
    below = itertools.takewhile(lambda row: _continues(row, vocabulary), filled[at + 1 : at + 6])
    body = at + 1 + len(list(below))
    if (layout := vocabulary.layout) and layout.columns:
        names, title = _whole_names(rows, at), "\n".join(map("\t".join, filled[:at]))
        body = at + 1 if layout.section else body
        return Header(_clean(names, vocabulary), None, body, vocabulary, title)
    nearest = sorted(range(body), key=lambda place: abs(place - at))[1:]
    return header_of(rows[at], [rows[place] for place in nearest], vocabulary, body)


def header_of(
    names: Sequence[str],
    others: Sequence[Sequence[str]],
    vocabulary: Vocabulary,
    body: int = 0,
    first_row: Sequence[str] = (),
) -> Header:
    """Join a row of names with the `others` around it, which may name the date or the assets."""
    vocabulary = _recognising(names, first_row, vocabulary) if first_row else vocabulary
    names = _clean(names, vocabulary)
    others = [[*row, *[""] * len(names)][: len(names)] for row in others if any(row)]
    header = Header(names, None, body, vocabulary)
    if "close" not in vocabulary.roles or vocabulary.is_declared:
        return header
    if header.places.keys() & set(_PRICES) and any(all(row[1:]) for row in others):
        names = names[:1] + _unmerged(names[1:])
        header = Header(names, None, body, vocabulary)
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
        assets = _unmerged(row)
        if len({(header.names[place], assets[place]) for place in prices}) == len(prices):
            return Header(header.names, assets, body, vocabulary)
    return header


def _recognising(
    names: Sequence[str], first_row: Sequence[str], vocabulary: Vocabulary
) -> Vocabulary:
    if vocabulary.kind is None or vocabulary.layout is not None:
        return vocabulary
    bare = [_NUMBERED_COPY.sub("", name) for name in names]
    return replace(vocabulary, layout=recognise(vocabulary.kind, bare, first_row))


def _without_header(
    rows: Sequence[Sequence[str]], width: int, vocabulary: Vocabulary
) -> Header | None:
    """The header that a layout states, where a file of it starts with its data."""
    place = next(place for place, row in enumerate(rows) if 2 * sum(map(bool, row)) > width)
    first_row = rows[place]
    if vocabulary.kind is None or not _holds_data(first_row, vocabulary):
        return None
    layout = vocabulary.layout or recognise_headerless(vocabulary.kind, first_row)
    if layout is None or not layout.header:
        return None
    return Header(list(layout.header), None, place, replace(vocabulary, layout=layout))


def _whole_names(rows: Sequence[Sequence[str]], place: int) -> list[str]:
    """A row of names, in which a blank is the lower half of a merged cell."""
    above = itertools.chain(rows[place - 1] if place else (), itertools.repeat(""))
    return [name or upper for name, upper in zip(rows[place], above, strict=False)]


def _clean(names: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """Names without the apostrophe that keeps them text, or the number that marks a repeat."""
    names = [re.sub(r"^'(?=[=+\-@\d])", "", normalize("NFC", name).strip()) for name in names]
    known, bare = set(names), (_NUMBERED_COPY.sub("", name) for name in names)
    return [
        first if first != name and first in known and vocabulary.role(first) else name
        for name, first in zip(names, bare, strict=True)
    ]


def _unmerged(row: Sequence[str]) -> list[str]:
    """A row in which each blank repeats the cell to its left, as under a merged cell."""
    cells = list(row[:1])
    for cell in row[1:]:
        cells.append(cell or cells[-1])
    return cells


def _split_names(header: Header) -> Header:
    """Names such as ``AAPL.Close``, ``Close_AAPL`` and ``('Close', 'AAPL')``."""
    names, assets = list(header.names), [""] * len(header.names)
    for place, name in enumerate(header.names):
        forms = [_TUPLE] if _TUPLE.fullmatch(name) else _JOINED
        parts = [match.groups() for form in forms if (match := form.fullmatch(name))]
        known = [
            (own, other)
            for pair in parts
            for own, other in (pair, pair[::-1])
            if (
                _role_of(own, header.vocabulary) in (*_PRICES, "volume", *RANGE)
                and not (_TUPLE.fullmatch(name) and own.isupper() and not other.isupper())
            )
            or (not other and _role_of(own, header.vocabulary))
        ]
        if known:
            names[place], assets[place] = max(known, key=lambda pair: len(pair[0]))
    split = Header(names, assets, header.body, header.vocabulary)
    whole = sum(map(bool, assets)) * 2 >= len(assets) and split.places.keys() & set(_PRICES)
    return split if whole else header


def _heads_fields(cells: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Whether a short row names fields of prices, each in a cell merged over many assets."""
    roles = [_role_of(cell, vocabulary) for cell in cells]
    return (
        len(cells) > 1 and all(roles[:3]) and bool({*roles} & {*_PRICES}) and "asset" not in roles
    )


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
    if not any(cells) or not vocabulary.units:
        return not any(cells)
    figures = any(_FIGURE.fullmatch(cell) or is_date(cell) for cell in cells[:20])
    return not figures or (
        _role_of(cells[0], vocabulary) == "asset" and not _holds_data(cells, vocabulary)
    )


def _role_of(name: str, vocabulary: Vocabulary) -> str | None:
    found = vocabulary.role(name)
    return found[0] if found else None
