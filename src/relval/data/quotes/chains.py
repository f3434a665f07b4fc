"""One sheet of option quotes as a plain table, with null for whatever it lacks."""

import contextlib
import re
from dataclasses import replace
from typing import Literal

import polars as pl

from relval.data.io.cells import BadCell
from relval.data.io.column_names import Vocabulary
from relval.data.io.dates import as_times
from relval.data.io.sheet import Sheet
from relval.data.layouts.conventions import apply_conventions
from relval.data.quotes import contracts
from relval.data.quotes.settlement import hours_left
from relval.data.quotes.spot_and_rate import rates_in
from relval.errors import DataError, SettingsError
from relval.settings import QuoteOptions

_SIDES = ("call", "put")
_QUOTED = ("price", "bid", "ask")
_ORDERS: tuple[Literal["dmy", "mdy"], ...] = ("dmy", "mdy")
_SAMPLE = 1000
_MARKS = re.compile("settle|mark|mid|[结結]算|ชำระราคา", re.IGNORECASE)
WORDS = Vocabulary(
    (
        "date", "expiry", "strike", "type", *_QUOTED, "contract", "root", "underlying", "name",
        "days", "years", "left", "rate", "dividend", "spot_bid", "spot_ask", "spot", "volume",
        "clock",
        *(f"{side}_{role}" for side in _SIDES for role in _QUOTED),
    ),
    enough=(("strike", "contract"),),
    kind="options",
)  # fmt: skip


def chain_of(sheet: Sheet, options: QuoteOptions) -> pl.DataFrame:
    """Read a row for each quote, or a row for each strike with the call beside the put."""
    apply_conventions(sheet, [role for role in ("date", "expiry") if getattr(options, role)])
    if (key := sheet.place("date", "expiry", "strike", "contract")) is None:
        sheet.lacks("the strike", "Name it with --column strike=NAME")
    sheet.trim(key)
    sheet.require_rows()
    _settle_roles(sheet)
    _stack_sides(sheet)
    ids = contracts.text(sheet, "contract")
    symbols = contracts.symbols(ids)
    _check_columns(sheet, symbols, options)

    def numbers(role: str) -> pl.Series | pl.Expr:
        place = sheet.place(role)
        return pl.lit(None, pl.Float64) if place is None else sheet.numbers(place)

    def rates(role: str, otherwise: float | None) -> pl.Series | pl.Expr:
        if (place := sheet.place(role)) is None or (role == "rate" and options.rate is not None):
            return pl.lit(otherwise, pl.Float64)
        return rates_in(sheet, place, options.rate_unit)

    roots = contracts.text(sheet, "root").fill_null(symbols["root"])
    table = pl.DataFrame({"contract": ids, **_dates(sheet, symbols["expiry"], options)})
    table = table.with_columns(
        **{role: numbers(role) for role in ("strike", "spot", *_QUOTED)},
        rate=rates("rate", None),
        dividend=rates("dividend", 0.0),
        root=roots,
        underlying=contracts.underlyings(sheet, roots),
        volume=pl.lit(None, pl.Float64) if _has_marks(sheet) else numbers("volume"),
        hours_left=hours_left(sheet, options),
    ).with_columns(
        pl.col("strike").fill_null(symbols["strike"]),
        pl.col("spot").fill_null((numbers("spot_bid") + numbers("spot_ask")) / 2),
    )
    priced = table.with_columns(price=pl.coalesce(pl.col("ask").replace(0, None), "price"))
    return table.with_columns(type=contracts.types(sheet, priced, symbols["type"]))


def given_date(options: QuoteOptions, name: str) -> pl.Expr:
    """The date that ``--date`` or ``--expiry`` gives."""
    try:
        [date], _ = as_times(pl.Series([getattr(options, name)]), options.date_order)
    except BadCell as error:
        raise SettingsError(f"--{name}: {error.problem}.") from None
    if date.dtype.kind != "M":
        raise SettingsError(f"--{name} must be a date such as 2024-01-31, not {date}.")
    return pl.lit(date.item(), pl.Date)


def _has_marks(sheet: Sheet) -> bool:
    """Whether the prices are marks, which are set each day without any trade."""
    place = sheet.place("price")
    return place is not None and bool(_MARKS.search(sheet.header.names[place]))


def _settle_roles(sheet: Sheet) -> None:
    """Where a name isn't enough: a maturity may be a number."""
    places = sheet.header.places
    [strike, *_] = places.get("strike", [-1])
    if "expiry" in places:
        largest = sheet[places["expiry"][0]].cast(pl.String).cast(pl.Float64, strict=False).max()
        if isinstance(largest, float) and largest < 10_000:
            places["left"] = places.pop("expiry")
    if "left" in places and not places.keys() & {"expiry", "days", "years"}:
        left = sheet.numbers(places["left"][0])
        places["days" if (left % 1 == 0).all() and (left > 5).any() else "years"] = places["left"]
    if strike >= 0:
        sheet.keep(
            sheet.numbers(strike).ne_missing(0), "rows with a strike of zero, as futures have"
        )
        sheet.require_rows()


def _stack_sides(sheet: Sheet) -> None:
    """Give each side a row, where columns are named for it or flank the strike."""
    places = sheet.header.places
    [strike, *_] = places.get("strike", [-1])
    named = {name.split("_")[1] for name in places if name.startswith(_SIDES)}
    for role in named:
        for name in {f"{side}_{role}" for side in _SIDES} - places.keys():
            sheet.put(name, pl.repeat(None, sheet.frame.height, dtype=pl.Float64, eager=True))
        places[role] = [places.pop(f"{side}_{role}")[0] for side in _SIDES]
    pairs = [places[role] for role in _QUOTED if len(places.get(role, ())) == 2]
    if named or any(call < strike < put for call, put in pairs):
        for role in (*_QUOTED, "contract"):
            if len(places.get(role, ())) == 1:  # it can't be both sides'
                del places[role]
        sheet.stack_calls_and_puts()


def _check_columns(sheet: Sheet, symbols: pl.DataFrame, options: QuoteOptions) -> None:
    """Name everything that is missing at once."""
    has = sheet.header.places.keys() | {column.name for column in symbols if column.count()}
    needs = {
        ("the quotes' date", "--date 2024-01-31"): "date" in has or options.date,
        ("the expiry", "--expiry 2024-03-15 or --column expiry=NAME"): options.expiry
        or has & {"expiry", "days", "years"},
        ("the strike", "--column strike=NAME"): "strike" in has,
        ("the price", "--column price=NAME"): "price" in has or has >= {"bid", "ask"},
    }
    if missing := [need for need, met in needs.items() if not met]:
        what, flags = zip(*missing, strict=True)
        spot = (
            ""
            if has & {"spot", "spot_bid"} or options.spot is not None
            else ". Calls alone also need --rate and --spot"
        )
        sheet.lacks(" or ".join(what), f"Add {' and '.join(flags)}{spot}")


def _dates(sheet: Sheet, in_symbols: pl.Series, options: QuoteOptions) -> dict[str, pl.Series]:
    """Columns of one type are read together, so that either can settle the other's order."""
    places = {role: p for role in ("date", "expiry") if (p := sheet.place(role)) is not None}
    height, dates = sheet.frame.height, {"expiry": in_symbols}
    if "expiry" in places and sheet.options.date_order is None and in_symbols.count():
        order = _order_of(sheet[places["expiry"]], in_symbols)
        sheet.options = replace(sheet.options, date_order=order)
    try:
        together = len({sheet[place].dtype for place in places.values()}) == 1
        both = sheet.dates(*places.values()) if together else None
    except DataError:
        both = None
    for i, (role, place) in enumerate(places.items()):
        dates[role] = sheet.dates(place) if both is None else both.slice(i * height, height)
    if (
        "date" in places
        and sheet.options.date_order is None
        and sheet[places["date"]].dtype == pl.String
    ):
        order = _order_of(sheet[places["date"]], dates["date"])  # for its times of day, read later
        sheet.options = replace(sheet.options, date_order=order)
    if "date" not in dates:
        dates["date"] = pl.select(pl.repeat(given_date(options, "date"), height)).to_series()
    if "expiry" not in places and (left := sheet.place("days", "years")) is not None:
        days = sheet.numbers(left) * (1 if "days" in sheet.header.places else 365)
        counted = dates["date"].cast(pl.Int32) + days.round().cast(pl.Int32, strict=False)
        dates["expiry"] = in_symbols.fill_null(counted.cast(pl.Date))
    if options.expiry and not dates["expiry"].count():
        dates["expiry"] = pl.select(pl.repeat(given_date(options, "expiry"), height)).to_series()
    return {"date": dates["date"], "expiry": dates["expiry"]}


def _order_of(cells: pl.Series, known: pl.Series) -> Literal["dmy", "mdy"] | None:
    """The one order of day and month in which the first distinct cells are the `known` dates."""
    rows, fitting = cells.arg_unique().head(_SAMPLE), []
    for order in _ORDERS:
        with contextlib.suppress(BadCell):
            times, codes = as_times(cells[rows], order)
            if (pl.Series(times[codes].astype(str)) == known[rows].cast(str)).all():
                fitting.append(order)
    return fitting[0] if len(fitting) == 1 else None
