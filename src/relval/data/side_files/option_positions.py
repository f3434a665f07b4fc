"""A book of options and their underlying, as brokers export it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from relval.data.io.cells import as_text
from relval.data.io.loading import Source, load
from relval.data.io.sheet import Sheet
from relval.data.provenance import Provenance, fingerprint
from relval.data.quotes import contracts
from relval.data.side_files import holdings
from relval.data.side_files.lookups import key_column
from relval.data.side_files.reader import as_table
from relval.settings import FileOptions

_WORDS = replace(
    holdings.WORDS,
    roles=("expiry", "type", "multiplier", *holdings.WORDS.roles, "contract", "underlying"),
)
_ROOT, _STRIKE = r"\$?(?<root>[A-Z][A-Z./]*\d?)", r"\$?(?<strike>[\d,.]+)"
_WORDED = r"(?<type>CALL|PUT|[CP])\b"
_DESCRIPTIONS = {
    "%m/%d/%Y": rf"^{_ROOT} (?<expiry>\d\d?/\d\d?/\d{{4}}) {_STRIKE} {_WORDED}",  # Schwab
    "%d%b%y": rf"^{_ROOT} (?<expiry>\d\d?[A-Z]{{3}}\d\d) {_STRIKE} {_WORDED}",  # IBKR
    "%b %d '%y": rf"^{_ROOT} (?<expiry>[A-Z]{{3}} \d\d? '\d\d) {_STRIKE} {_WORDED}",  # E*TRADE
    "%b %d %Y": rf"^{_ROOT} (?<expiry>[A-Z]{{3}} \d\d? \d{{4}}) {_STRIKE} {_WORDED}",  # Fidelity
}
_TERMS = ("root", "expiry", "strike", "type")
_OPTION_LIKE = re.compile(r"\d.*\b(?:CALL|PUT|[CP])\b|\b(?:CALL|PUT)\b.*\d|\d{6}[CP]\d")


def read_option_positions(
    source: Source, listed: Sequence[str], options: FileOptions, account: str | None = None
) -> tuple[pl.DataFrame, Provenance]:
    """Read a row for each position in an option or a stock.

    An option's terms come from its columns, its OCC symbol or a broker's description of it. One
    that is named by its id among the `listed` contracts needs none.

    Returns
    -------
    ``name``, ``root``, ``expiry``, ``strike``, ``type``, ``quantity`` (negative for a short) and
    ``multiplier``. What the file doesn't give is null, as are a stock's terms.

    Examples
    --------
    >>> book = {"XYZ 03/15/2024 50.00 C": -2, "XYZ": 100}
    >>> read_option_positions(book, [], FileOptions())[0]["root", "strike", "type"].rows()
    [('XYZ', 50.0, 'call'), ('XYZ', None, None)]
    """
    table, words = as_table(source, "asset", "shares"), _WORDS.with_user_columns(options.column)
    loaded = load(table, words, options, lambda sheet: _positions(sheet, listed, account))
    book = pl.concat(loaded.parts)
    return book, loaded.provenance(fingerprint(repr(book.rows())), "", "")


def _positions(sheet: Sheet, listed: Sequence[str], account: str | None) -> pl.DataFrame:
    places = sheet.header.places
    if "type" in places:  # a column of that name may also say how a lot is held
        places.setdefault("lot_type", places["type"])
    key = sheet.place("contract", "asset", "underlying", "name", "strike")
    key = key_column(sheet, "asset") if key is None else key
    known = holdings.keep_holdings(sheet, key, listed, account)
    sheet.require_rows()
    names = as_text(sheet[key]).replace(known)
    described = (_described(contracts.text(sheet, "name")), _described(names), _in_columns(sheet))
    terms = pl.select(pl.coalesce(each[term] for each in described[::-1]) for term in _TERMS)
    is_whole = terms.select(pl.all_horizontal(pl.col(_TERMS[1:]).is_not_null())).to_series()
    for row in (~is_whole & ~names.is_in(listed).fill_null(False)).arg_true():
        if any(terms.row(row)[1:]) or _OPTION_LIKE.search((names[row] or "").upper()):
            problem = f"{names[row]!r} is an option whose expiry, strike or type can't be read"
            sheet.refuse(row, key, f"{problem}. Give its OCC symbol, or a column for each")
    stock = names if key not in places.get("strike", ()) else pl.lit(None, pl.String)
    size = sheet.place("multiplier")
    return terms.select(
        names.alias("name"),
        pl.col("root").fill_null(stock),
        *_TERMS[1:],
        quantity=holdings.signed_shares(sheet),
        multiplier=pl.lit(None, pl.Float64) if size is None else sheet.numbers(size),
    )


def _described(names: pl.Series) -> pl.DataFrame:
    """The terms in OCC symbols and in brokers' descriptions."""
    text = names.str.to_uppercase().str.replace_all(r"\s+", " ").str.strip_chars_start("- ")
    readings = [contracts.symbols(text)]
    for form, pattern in _DESCRIPTIONS.items():
        readings.append(
            text.str.extract_groups(pattern).struct.unnest()
            .with_columns(
                pl.col("expiry").str.to_date(form, strict=False),
                pl.col("strike").str.replace_all(",", "").cast(pl.Float64, strict=False),
            )
        )  # fmt: skip
    terms = pl.select(pl.coalesce(each[term] for each in readings) for term in _TERMS)
    return terms.with_columns(type=contracts.spelled_types(terms["type"]))


def _in_columns(sheet: Sheet) -> pl.DataFrame:
    """The terms that have columns of their own. A stock's row has a blank or zero strike."""
    terms = pl.DataFrame({"root": contracts.text(sheet, "underlying")})
    strike, expiry = sheet.place("strike"), sheet.place("expiry")
    strikes = pl.lit(None, pl.Float64) if strike is None else sheet.numbers(strike).replace(0, None)
    terms = terms.with_columns(
        expiry=pl.lit(None, pl.Date),
        strike=strikes,
        type=contracts.spelled_types(contracts.text(sheet, "type")),
    )
    if expiry is None or not (dated := as_text(sheet[expiry]).str.contains("[1-9]")).any():
        return terms
    options = replace(sheet, dropped=sheet.dropped.copy())
    options.keep(dated.fill_null(False), "stocks")
    return terms.with_columns(terms["expiry"].scatter(dated.arg_true(), options.dates(expiry)))
