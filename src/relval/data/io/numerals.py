"""Numbers as people write them: decimal commas, thousands marks, currency signs and suffixes."""

from typing import Literal

import polars as pl

from relval.data.io.cells import BLANKS, BadCell

Mark = Literal["point", "comma"]

_CURRENCY = (
    r"(?:us|hk|nt|[acrs])?\$|\p{Sc}|usd|eur|gbp|gbx|jpy|cny|rmb|hkd|twd|thb|chf|cad|aud|inr|krw"
    r"|元|บาท"
)
_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8}
_SUFFIX = f"[{''.join(_SCALES)}%]"


def _form(decimal: str, thousands: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d\d)*(?:{thousands}\d{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:{decimal}\d*)?|{decimal}\d+)(?:e[+-]?\d+)?{_SUFFIX}?$"


_FORMS = {"point": _form(r"\.", "[, ']"), "comma": _form(",", "[. ']")}


def decimal_mark(cells: pl.Series) -> Mark | None:
    """The mark that more of these cells can only be read with; None where they don't say."""
    bare = _bare(cells)
    point, comma = (bare.str.contains(form) for form in _FORMS.values())
    points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
    return None if points == commas else "point" if points > commas else "comma"


def is_number(cells: pl.Series, mark: Mark | None = None) -> pl.Series:
    """Which text cells are numbers under the given mark, or else under either."""
    form = _FORMS[mark] if mark else "|".join(_FORMS.values())
    return _bare(cells).str.contains(form).fill_null(False)


def as_numbers(
    cells: pl.Series,
    mark: Mark | None,
    *,
    percent: bool = False,
    counts: bool = False,
    lenient: bool = False,
) -> pl.Series:
    """Read text as Float64. Blanks are null, and ``3%`` is 3 where `percent` allows it.

    With no `mark`, ``1.200`` is refused among `counts`, and is 1.2 among prices. With `lenient`,
    a cell that would be refused is null.

    >>> as_numbers(pl.Series(["1.234,5 EUR", "N/A", "(2,5)", "1,5M"]), "comma").to_list()
    [1234.5, None, -2.5, 1500000.0]
    """
    values = cells.cast(pl.Float64, strict=False)
    rows = (cells.is_not_null() & (values.is_null() | (mark != "point"))).arg_true()
    if rows.is_empty():
        return values
    bare = _bare(cells.gather(rows))
    if lenient:
        readable = bare.str.contains(_FORMS[mark or "point"]) & ~bare.str.ends_with("%")
        bare = bare.set(~readable, "")
    blank = bare.is_in(BLANKS)
    if mark is None and not lenient:
        _check_unambiguous(bare, rows, cells, counts)
    if len(bad := (~blank & ~bare.str.contains(_FORMS[mark or "point"])).arg_true()):
        row = rows[bad[0]]
        raise BadCell(row, f"{cells[row]!r} is not a number. Correct it, or leave it blank")
    if not percent and len(bad := bare.str.ends_with("%").arg_true()):
        row = rows[bad[0]]
        raise BadCell(row, f"{cells[row]!r} is a percentage. Give prices, not returns")
    digits = bare.str.replace_all(f"[{'.' if mark == 'comma' else ','} ']|{_SUFFIX}$", "")
    scale = bare.str.slice(-1).replace_strict(_SCALES, default=1.0)
    return values.scatter(rows, digits.str.replace(",", ".").cast(pl.Float64, strict=False) * scale)


def _check_unambiguous(bare: pl.Series, rows: pl.Series, cells: pl.Series, counts: bool) -> None:
    """With nothing to settle the mark, 1,234 is in doubt; and so is 1.234 beside 987."""
    doubtful = bare.str.contains(r"^[+-]?[1-9]\d{0,2},\d{3}\D?$")
    if counts:
        doubtful |= bare.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}\D?$")
    elif bare.str.contains(r"^\d{3}$").any():
        doubtful |= bare.str.contains(r"^[1-9]\.\d{3}$")
    if doubtful.any():
        row = rows[doubtful.arg_true()[0]]
        raise BadCell(
            row,
            f"{cells[row]!r} could have a decimal mark or a thousands mark, and the file doesn't "
            "settle it. Add --decimal point or --decimal comma",
        )


def _bare(cells: pl.Series) -> pl.Series:
    text = cells.str.normalize("NFKC").str.to_lowercase()
    text = text.str.replace_many({"\u2212": "-", "\u2019": "'"}).str.strip_chars(' \t"')
    text = text.str.replace_all(rf"\s*(?:{_CURRENCY})\s*|^'", "")
    text = text.str.replace(r"^(\d[\d.,' ]*)-$", "-$1")
    return text.str.replace(r"^\((.*)\)$", "-$1").str.replace(rf"\s+({_SUFFIX})$", "$1")
