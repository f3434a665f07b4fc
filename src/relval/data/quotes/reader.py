"""Option quotes on one underlying, from any source."""

from collections import Counter

import polars as pl

from relval.data.io.cells import normalise_name
from relval.data.io.loading import Loaded, Source, load, until_cutoff
from relval.data.provenance import Provenance, fingerprint
from relval.data.quotes.chains import WORDS, chain_of, given_date
from relval.data.quotes.consistency import check_quotes
from relval.data.quotes.settlement import IS_EXPIRED, with_settlement
from relval.data.quotes.spot_and_rate import with_rate, with_spot
from relval.errors import DataError, join_names
from relval.settings import QuoteOptions

_ORDER = ("date", "expiry", "closing", "type", "strike", "contract")
_COLUMNS = (
    "date", "contract", "expiry", "strike", "type", "price", "bid", "ask", "spot", "rate",
    "dividend",
)  # fmt: skip
_price, _bid, _ask, _spot = map(pl.col, ("price", "bid", "ask", "spot"))


def read_quotes(
    source: Source, options: QuoteOptions | None = None
) -> tuple[pl.DataFrame, Provenance]:
    """Read option quotes. Bad ones are dropped and counted.

    Returns
    -------
    Rows sorted by ``date``, ``expiry``, ``type``, ``strike`` and ``contract``. ``price`` is the
    middle of ``bid`` and ``ask``, or the close where one is missing. ``rate`` and ``dividend`` are
    annual decimals. ``spot`` and ``rate`` are null only where there are both calls and puts to
    imply them. Where some contracts settle at the open, ``morning`` marks them, and they come
    first. Where the file has times of day, ``hours_left`` runs from each to that day's close.
    """
    given = options or QuoteOptions()
    words = WORDS.with_user_columns(given.column, {"close": "price"})
    loaded = load(source, words, given, lambda sheet: chain_of(sheet, given))
    quotes = until_cutoff(pl.concat(loaded.parts), "date").with_columns(
        pl.when(_spot > 0).then(_spot)
    )
    for name, others in (("date", "dates"), ("expiry", "expiries")):
        if getattr(given, name):
            other = pl.col(name) != given_date(given, name)
            quotes = _without(quotes, {f"quotes of other {others}": other}, loaded)
    quotes = _one_underlying(quotes, given, loaded)
    underlying, sides = quotes["underlying"].drop_nulls().first(), {}
    if given.spot is not None:
        quotes, sides["spot"] = with_spot(quotes, given)
    if given.rate is not None:
        quotes, sides["rate"] = with_rate(quotes, given, loaded.notes)
    quotes = _named(_usable(_standard(quotes, loaded), loaded), loaded)
    quotes = quotes.with_columns(morning=~pl.col("closing"))
    timing = [name for name in ("morning", "hours_left") if quotes[name].sum()]
    quotes = quotes.select(*_COLUMNS, *timing)
    _check_rate(quotes, loaded.name)
    _check_spot(quotes, given, loaded.name)
    check_quotes(quotes, loaded.name)
    kinds = Counter(dict(quotes["type"].value_counts().rows()))
    facts = {
        name: quotes[key].n_unique() for name, key in (("days", "date"), ("contracts", "contract"))
    }
    facts |= {"rows": quotes.height, "calls": kinds["call"], "puts": kinds["put"]}
    first, last = (str(quotes["date"][place]) for place in (0, -1))
    named = {"underlying": underlying} if underlying else {}
    provenance = loaded.provenance(
        fingerprint(*quotes), first, last, layout="long", **facts, **named
    )
    for name, side in sides.items():
        provenance = provenance.with_side_file(name, side) if side else provenance
    return quotes, provenance


def _without(
    quotes: pl.DataFrame, faults: dict[str, pl.Expr], loaded: Loaded[pl.DataFrame]
) -> pl.DataFrame:
    """Drop the rows with each fault in turn, and count them."""
    for reason, fault in faults.items():
        bad = quotes.select(fault.fill_null(False)).to_series()
        loaded.dropped[reason] += int(bad.sum())
        quotes = quotes.filter(~bad) if bad.any() else quotes
    if quotes.is_empty():
        counts = ", ".join(f"{reason} ({count:,})" for reason, count in (+loaded.dropped).items())
        raise DataError(f"{loaded.name} has no usable quote. Left out: {counts}.")
    return quotes


def _one_underlying(
    quotes: pl.DataFrame, options: QuoteOptions, loaded: Loaded[pl.DataFrame]
) -> pl.DataFrame:
    """Keep the chosen one. A spot that several share is kept only if its name says whose it is."""
    symbol = pl.col("contract")
    terms = pl.struct("expiry", "strike", "type").n_unique().over("date", symbol)
    if quotes["contract"].count() and quotes.select((terms > 1).mean()).item() > 0.5:
        # a symbol that many contracts share names their underlying
        quotes = quotes.with_columns(
            pl.col("underlying").fill_null(symbol), contract=pl.lit(None, pl.String)
        )
    names = sorted(quotes["underlying"].drop_nulls().unique())
    wanted = normalise_name(options.underlying or "")
    chosen = [name for name in names if normalise_name(name) == wanted]
    chosen = chosen or [name for name in names if wanted in normalise_name(name)]
    if names and len(chosen) != 1:
        problem = "mixes several underlyings" if chosen else f"has no {options.underlying!r}, only"
        raise DataError(
            f"{loaded.name} {problem}: {join_names(names)}. Choose one with --underlying."
        )
    if len(names) < 2:
        return quotes
    kept = pl.col("underlying") == chosen[0]
    shared = quotes.select((_spot.n_unique().over("date") == 1).all() & _spot.is_not_null().any())
    owner = normalise_name(loaded.columns.get("spot", "spot")).rstrip("价價格收盘盤")
    if shared.item() and options.spot is None and owner not in normalise_name(chosen[0]):
        loaded.notes.append("All the underlyings share one spot in the file, so it was not used.")
        quotes = quotes.with_columns(spot=pl.lit(None, pl.Float64))
    return _without(quotes, {"quotes on other underlyings": ~kept}, loaded)


def _standard(quotes: pl.DataFrame, loaded: Loaded[pl.DataFrame]) -> pl.DataFrame:
    """Keep each day's last snapshot of the contracts that deliver the underlying itself."""
    adjusted = pl.col("root").str.contains(r"^[A-Z.]+\d$").fill_null(False)
    hours, terms = pl.col("hours_left"), ("date", "contract", "root", "expiry", "strike", "type")
    faults = {}
    if quotes.select(adjusted.any()).item():
        reason = "adjusted contracts, whose root ends in a digit and which deliver something else"
        faults[reason] = adjusted & ~adjusted.all().over("date")
    if quotes["hours_left"].sum():
        faults["quotes that a later one of their day replaces"] = hours > hours.min().over(terms)
    return with_settlement(_without(quotes, faults, loaded))


def _usable(quotes: pl.DataFrame, loaded: Loaded[pl.DataFrame]) -> pl.DataFrame:
    """Zero stands for no quote. Where a side is missing, a traded close within the other serves."""
    sided = _bid.is_not_null() & _ask.is_not_null()
    quotes = quotes.with_columns(pl.when(side > 0).then(side) for side in (_bid, _ask))
    quotes = quotes.with_columns(price=pl.when(sided).then((_bid + _ask) / 2).otherwise(_price))
    has_spot, has_rate = (quotes[name].count() > 0 for name in ("spot", "rate"))
    traded = pl.col("volume").fill_null(0) > 0
    faults = {
        "quotes with no expiry or strike": pl.col("expiry").is_null()
        | (pl.col("strike") <= 0).fill_null(True),
        "expired quotes": IS_EXPIRED,
        "crossed quotes": _bid > _ask,
        "quotes with no bid": _bid.is_null() & _ask.is_not_null() & _price.is_null(),
        "quotes with no positive price": (_price <= 0).fill_null(True),
        "closes with no volume, which are stale": ~sided & ~traded & traded.any().over("date"),
        "closes beyond the only side quoted": (_price > _ask) | (_price < _bid),
        "quotes with no rate": pl.col("rate").is_null() & has_rate,
        "quotes with no spot": _spot.is_null() & has_spot,
    }
    quotes = _without(quotes, faults, loaded).with_columns(pl.col("dividend").fill_null(0.0))
    if 0 < (closes := quotes.height - quotes.select(sided.sum()).item()) < quotes.height:
        loaded.notes.append(f"{closes:,} quotes lack a bid or an ask, and have only their close.")
    return quotes


def _named(quotes: pl.DataFrame, loaded: Loaded[pl.DataFrame]) -> pl.DataFrame:
    """One row for each contract and date. With no ids, two prices at a strike are two contracts."""
    quotes = quotes.sort(*_ORDER, maintain_order=True)
    twice = pl.struct("date", "contract").is_duplicated()
    if not (quotes["contract"].has_nulls() or quotes.select(twice.any()).item()):
        return quotes
    quotes = _without(
        quotes, {"duplicate quotes": ~pl.struct(*_COLUMNS, "closing").is_first_distinct()}, loaded
    )
    nth = pl.int_range(pl.len()).over(_ORDER)
    made = pl.format("{} {} {}", "expiry", "type", "strike")
    made = pl.when("closing").then(made).otherwise(made + " am")
    made = pl.when(nth > 0).then(pl.format("{} #{}", made, nth + 1)).otherwise(made)
    quotes = quotes.with_columns(pl.col("contract").fill_null(made))
    for row in quotes.filter(twice).head(1).iter_rows(named=True):
        loaded.notes.append(f"{row['contract']} has conflicting quotes on {row['date']}.")
    return _without(quotes, {"conflicting duplicate quotes": twice}, loaded).sort(*_ORDER)


def _check_rate(quotes: pl.DataFrame, name: str) -> None:
    if not quotes["rate"].count() and quotes["type"].n_unique() < 2:
        spot = "" if quotes["spot"].count() else ", and --spot"
        raise DataError(
            f"{name} lacks the rate, and only calls with puts can imply one. Add --rate, a number "
            f"or a file{spot}."
        )


def _check_spot(quotes: pl.DataFrame, options: QuoteOptions, name: str) -> None:
    if not quotes["spot"].count():
        if options.spot is not None or quotes["type"].n_unique() < 2:
            raise DataError(
                f"{name} has no spot on these dates, and only calls with puts can imply one. "
                "Add --spot: a number, or a file with a close for each date."
            )
        return
    spread = (_spot.max() / _spot.min()).alias("spread")
    for date, _ in (
        quotes.group_by("date").agg(spread).filter(pl.col("spread") > 1.25).sort("date").rows()
    ):
        raise DataError(
            f"{name} has very different spots on {date}, so it mixes several underlyings. Keep "
            "one, or add --column underlying=NAME and --underlying."
        )
    ratio = quotes.select((pl.col("strike") / _spot).median()).item()
    if not 0.1 < ratio < 10:
        raise DataError(
            f"{name} has strikes of about {ratio:.3g} times the spot, so they are in other units "
            "or on another underlying. Correct the strikes, or --spot."
        )
