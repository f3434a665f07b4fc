"""Holdings as brokers export them: with sides, lots, accounts, cash rows and totals."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from relval.data.io.cells import as_text, normalise_name
from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Source, load
from relval.data.io.numerals import is_number
from relval.data.io.sheet import Sheet
from relval.data.provenance import Provenance, fingerprint
from relval.data.side_files.lookups import TOTAL, key_column
from relval.data.side_files.reader import as_table, matched_names
from relval.errors import DataError, join_names, suggest
from relval.settings import FileOptions

WORDS = Vocabulary(
    (
        "asset", "shares", "long_shares", "short_shares", "side", "account", "as_of", "detail",
        "asset_class", "strike", "name", "term", "lot_type",
    ),
    units=False,
    counts=True,
    section="Open Positions",
)  # fmt: skip
_LONG = r"^(?:l|long|b|buy|bot|bought|\+?1|多|多头|多頭|买|買|买入|買入|ซื้อ)$"
_SHORT = r"^(?:s|ss|short|sell|sld|sold|(?:sell|sold) ?short|short ?(?:sell|sale)|-1|空|空头|空頭|卖|賣|卖出|賣出|融券|ขาย)$"  # noqa: E501
_CASH = r"^(?:cash|.*money market.*|pending activity|core account|[现現]金|[资資]金|เงินสด)\b|\*\*$"
_NOT_SHARES = r"^(?:opt|fop|war|cash$|forex$)|options?$|期[权權]"


def read_holdings(
    source: Source, assets: Sequence[str], options: FileOptions, account: str | None = None
) -> tuple[dict[str, float], Provenance]:
    """Read the net shares held of each asset, negative for a short.

    Lots and accounts add up. A name that stands for one of `assets` is returned as that asset's.

    Parameters
    ----------
    source : a file, a frame, a dict or a Series.
    account : keep only the rows of this account.

    Examples
    --------
    >>> rows = {"Symbol": ["a", "B", "B"], "Side": ["long", "short", "long"], "Qty": [5, 30, 10]}
    >>> read_holdings(pl.DataFrame(rows), ["A", "B"], FileOptions())[0]
    {'A': 5.0, 'B': -20.0}
    """
    table, words = as_table(source, "asset", "shares"), WORDS.with_user_columns(options.column)
    loaded = load(table, words, options, lambda sheet: _positions(sheet, assets, account))
    held: dict[str, float] = {}
    rows = Counter[str]()
    for asset, shares in pl.concat(loaded.parts).iter_rows():
        held[asset] = round(held.get(asset, 0.0) + shares, 10)
        rows[asset] += 1
    if several := [asset for asset, count in rows.items() if count > 1]:
        loaded.notes.append(f"Lots and accounts were added up for {join_names(several)}.")
    return held, loaded.provenance(fingerprint(repr(sorted(held.items()))), "", "")


def _positions(sheet: Sheet, assets: Sequence[str], account: str | None) -> pl.DataFrame:
    key = key_column(sheet, "asset")
    known = keep_holdings(sheet, key, assets, account)
    _drop_options(sheet)
    names = as_text(sheet[key])
    for row in names.is_null().arg_true():
        sheet.refuse(row, key, "these shares have no asset. Fill it in, or drop the row")
    return pl.DataFrame({"asset": names.replace(known), "shares": signed_shares(sheet)})


def keep_holdings(
    sheet: Sheet, key: int, assets: Sequence[str], account: str | None
) -> dict[str, str]:
    """Keep the rows that are holdings of one date. Return the asset that each name stands for."""
    amounts = [sheet.place(role) for role in ("shares", "long_shares", "short_shares")]
    if not (places := [place for place in amounts if place is not None]):
        sheet.lacks("the shares", "Name it with --column shares=NAME")
    _check_sections(sheet, key, places[0])
    sheet.trim(key)
    known = matched_names(as_text(sheet[key]).drop_nulls().unique(), assets)
    _drop_other_rows(sheet, key, places, list(known))
    if account is not None:
        _keep_account(sheet, account)
    _check_one_date(sheet)
    return known


def _words(sheet: Sheet, place: int) -> pl.Series:
    return as_text(sheet[place]).str.to_lowercase()


def _matches(sheet: Sheet, places: Sequence[int], pattern: str) -> pl.Series:
    """The rows in which any of these columns has the pattern."""
    found = pl.repeat(False, sheet.frame.height, eager=True)
    for place in places:
        found |= _words(sheet, place).str.contains(pattern).fill_null(False)
    return found


def _unnamed_text(sheet: Sheet) -> list[int]:
    """The columns of text that have no role."""
    header = sheet.header
    return [
        place
        for place, name in enumerate(header.names)
        if header.vocabulary.role(name) is None and sheet[place].dtype == pl.String
    ]


def _check_sections(sheet: Sheet, key: int, amount: int) -> None:
    """A later header must have its columns in the same places, or its rows would be misread."""
    names = sheet.header.names
    again = _words(sheet, key) == names[key].lower()
    for row in (again & _words(sheet, amount).ne_missing(names[amount].lower())).arg_true():
        sheet.refuse(row, None, "a table with other columns begins. Keep only that of the holdings")


def _drop_other_rows(sheet: Sheet, key: int, amounts: Sequence[int], known: list[str]) -> None:
    """Drop totals, cash and headings. A known asset is never cash."""
    places = sheet.header.places

    def is_unknown() -> pl.Series:
        return ~as_text(sheet[key]).is_in(known).fill_null(False)

    labels = [*_unnamed_text(sheet), *places.get("account", ()), *places.get("detail", ())]
    total = _matches(sheet, labels, f"^{TOTAL}$")
    among_words = rf"(?:^|\s){TOTAL}(?:\s|$)"
    total |= is_unknown() & _matches(sheet, [key], among_words)
    total |= sheet[key].is_null() & _matches(sheet, places.get("name", ()), among_words)
    sheet.keep(~total, "totals")
    described = [key, *places.get("name", ()), *places.get("asset_class", ())]
    sheet.keep(~(is_unknown() & _matches(sheet, described, _CASH)), "cash rows")
    counted = pl.repeat(False, sheet.frame.height, eager=True)
    for place in amounts:
        counted |= is_number(sheet[place].cast(pl.String))
    sheet.keep(counted | ~is_unknown(), "rows with no shares")
    if _matches(sheet, places.get("detail", ()), "^summary$").any():
        sheet.keep(~_matches(sheet, places["detail"], "^lot$"), "lots that a summary row adds up")


def _drop_options(sheet: Sheet) -> None:
    places = sheet.header.places
    other = _matches(sheet, places.get("asset_class", ()), _NOT_SHARES)
    sheet.keep(
        ~(other | _matches(sheet, places.get("strike", ()), "[1-9]")), "options and currencies"
    )


def _keep_account(sheet: Sheet, account: str) -> None:
    if (place := sheet.place("account")) is None:
        sheet.lacks("the account", "Name it with --column account=NAME")
    accounts = as_text(sheet[place]).forward_fill()
    if account not in accounts:
        others = accounts.drop_nulls().unique(maintain_order=True)
        raise DataError(f"{sheet.name} has no account {account!r}. {suggest(account, others)}")
    sheet.keep(accounts.eq_missing(account), "rows of other accounts")


def _check_one_date(sheet: Sheet) -> None:
    """A history of holdings would add up to a multiple of them."""
    if (place := sheet.place("as_of")) is None or sheet[place].n_unique() < 2:
        return
    raise DataError(
        f"{sheet.name} has holdings of several dates under {sheet.header.names[place]!r}. Keep "
        "only the newest. If they are the dates on which lots were bought, name the column "
        "'acquired'."
    )


def signed_shares(sheet: Sheet) -> pl.Series:
    """Return each row's quantity, negative for a short."""
    long, short = sheet.place("long_shares"), sheet.place("short_shares")
    if (place := sheet.place("shares")) is None:
        sides = [(each, sign) for each, sign in ((long, 1), (short, -1)) if each is not None]
        return sum(sign * sheet.numbers(each).abs().fill_null(0) for each, sign in sides)  # type: ignore[return-value]
    if short is not None and sheet.numbers(short).fill_null(0).ne(0).any():
        sheet.lacks("the net shares alone", "Keep either that column, or the long and short ones")
    shares = sheet.numbers(place)
    for row in shares.is_null().arg_true():
        sheet.refuse(row, place, "it is blank. Fill it, or drop the row")
    return pl.select(
        pl.when(_is_short(sheet, shares)).then(-shares.abs()).otherwise(shares)
    ).to_series()


def _is_short(sheet: Sheet, shares: pl.Series) -> pl.Series:
    """Which rows a column of sides calls short. Their shares may or may not have a sign."""
    if (place := sheet.place("side")) is None:
        for other in _unnamed_text(sheet):
            for row in _matches(sheet, [other], "^(?:short|sell)$").arg_true():
                name = sheet.header.names[other]
                fix = (
                    f"If that is the side, add --column side={normalise_name(name)}; if not, "
                    "delete it"
                )
                sheet.refuse(row, other, f"{sheet[other][row]!r} could mark a short. {fix}")
        return _matches(sheet, sheet.header.places.get("lot_type", ()), "^(?:short|sell)$")
    long, short = _matches(sheet, [place], _LONG), _matches(sheet, [place], _SHORT)
    unsaid = _matches(sheet, [place], "^(?:both|net)$") | (sheet[place].is_null() & (shares < 0))
    for row in (~(long | short | unsaid) & (shares != 0)).arg_true():
        side = sheet[place][row] or ""
        sheet.refuse(row, place, f"{side!r} is neither long nor short. Write one of them")
    for row in (long & (shares < 0)).arg_true():
        sheet.refuse(row, place, f"it is long, but its shares are {shares[row]:g}. Correct one")
    return short
