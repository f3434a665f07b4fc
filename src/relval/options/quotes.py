"""From a file of quotes to the study's history: which rows are kept, and what they imply."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from relval import progress
from relval.data import Calendar, Provenance, Rows, Source, read_dividends, read_quotes
from relval.data.quotes.settlement import SESSION_HOURS
from relval.errors import DataError
from relval.options.chain import YEAR, Chain
from relval.options.pricing.american import CashDividends
from relval.options.settings import QuoteSettings
from relval.options.surfaces.carry import Carry
from relval.options.surfaces.exercise import Reading, read_chain
from relval.settings import flag
from relval.walkforward import position, single_threaded_blas

KEYS = ("date", "contract", "expiry", "strike", "type")
LABELS = ("price", "bid", "ask", "forward", "discount", "premium", "iv")
"""The columns that depend on a day's option prices, and so are hidden from its forecast."""

_VOLATILITY_INDICES = frozenset({"VIX", "VIXW", "VX", "V2TX", "VSTOXX", "OVS2"})
_SMALL_PERCENT = 0.15
_SLOW_DAY = 1000  # quotes


@dataclass(frozen=True, eq=False)
class Quotes(Rows):
    """Quotes by day. `carries` has one for each day, and is hidden with the labels."""

    carries: tuple[Carry, ...] = ()
    calendar: Calendar = field(default_factory=Calendar)

    def past(self, start: int, stop: int) -> Self:
        """The rows of these days, with their labels."""
        return self._with(super().past(start, stop), self.carries[start:stop])

    def now(self, start: int, stop: int) -> Self:
        """The rows of these days, without their labels."""
        return self._with(super().now(start, stop), ())

    @property
    def morning(self) -> np.ndarray:
        """(rows,) whether each contract settles at the open."""
        return self.columns.get("morning", np.zeros(len(self), bool))

    def _with(self, rows: Self, carries: tuple[Carry, ...]) -> Self:
        return replace(rows, carries=carries, calendar=replace(self.calendar, recent=None))


def read_history(source: Source, settings: QuoteSettings) -> tuple[Quotes, Provenance]:
    """Read quotes, and add each one's ``maturity``, ``forward``, ``discount`` and ``iv``.

    Each day's come from its own quotes alone: by put-call parity where it has both kinds, and else
    from the spot and the rate. ``premium`` is what early exercise adds to the price. A quote
    outside its bounds has no ``iv``; it is kept, and counted in a note. Where the file has no spot
    or no rate, that too comes from parity, and is then a label.
    """
    return read_days(source, settings, None, None)


def read_days(
    source: Source,
    settings: QuoteSettings,
    end: str | None,
    count: int | None,
    *,
    fewer: bool = False,
) -> tuple[Quotes, Provenance]:
    """As `read_history`, for the last `count` days up to ``--end``; with no count, all of them.

    With `fewer`, a file that has fewer days will do.
    """
    rows, provenance, paid = read_rows(source, settings, end, count, fewer=fewer)
    with single_threaded_blas():
        readings = _readings(rows, settings, paid)
    kept = np.repeat([each is not None for each in readings], np.diff(rows.bounds))
    if not kept.all():
        lacking = [name for name in ("spot", "rate") if name in rows.labels]
        if not kept.any():
            when = f"on {rows.times[0]}" if len(readings) == 1 else "on any day"
            raise DataError(
                f"{provenance.name} has no {' or '.join(lacking)}, and parity can't imply one: no "
                f"strike has both a call and a put with a usable price {when}. "
                f"Add {' and '.join(map(flag, lacking))}."
            )
        frame = rows.frame().filter(kept)
        unpaired = f"quotes on days with no call and put to imply the {' and '.join(lacking)}"
        provenance = provenance.adding({unpaired: len(rows) - frame.height})
        rows = replace(Rows.from_frame(frame, "date", rows.labels), name=rows.name)
    known = [each for each in readings if each is not None]
    quotes = _with_readings(rows, known)
    return quotes, provenance.adding(notes=_notes(quotes, known, settings))


def read_rows(
    source: Source,
    settings: QuoteSettings,
    end: str | None,
    count: int | None,
    *,
    fewer: bool = False,
) -> tuple[Rows, Provenance, pl.DataFrame | None]:
    """Read the quotes of those days, and the dividends if any are given, and imply nothing yet."""
    frame, provenance = read_quotes(source, settings)
    days = (pl.col("expiry") - pl.col("date")).dt.total_days()
    hours = pl.col("hours_left") if "hours_left" in frame.columns else pl.lit(0.0)
    hours -= SESSION_HOURS * pl.col("morning") if "morning" in frame.columns else 0
    frame = _last_days(frame.with_columns(maturity=(days + hours / 24) / YEAR), end, count, fewer)
    short = f"quotes with {settings.min_days - 1} days or fewer left"
    frame, provenance = _keeping(
        frame, provenance, days >= settings.min_days, short, "Lower --min-days."
    )
    bid, ask = pl.col("bid"), pl.col("ask")
    has_bid = bid.is_not_null() | ask.is_null() | bid.is_null().all().over("date")
    frame, provenance = _keeping(frame, provenance, has_bid, "closes of quotes with no bid", "")
    paid = None
    if settings.dividends is not None:
        paid, side = read_dividends(settings.dividends, settings)
        provenance = provenance.with_side_file("dividends", side)
    implied = [name for name in ("spot", "rate") if frame[name].has_nulls()]
    rows = Rows.from_frame(frame, "date", (*LABELS, *implied))
    return replace(rows, name=provenance.facts.get("underlying", "")), provenance, paid


def read_day(
    day: Chain, settings: QuoteSettings, paid: pl.DataFrame | None, name: str
) -> Reading | None:
    """Imply one day's carry, as `settings` ask. `name` is the underlying's."""
    on_future = {"spot": False, "future": True}.get(settings.underlying_kind)
    if on_future is None and _is_volatility_index(name):
        on_future = True
    dividends = None
    if paid is not None:
        days = (paid["date"].to_numpy() - day.date[0]).astype(float)
        due = (days > 0) & (days <= (day.expiry[-1] - day.date[0]).astype(float) + YEAR)
        dividends = CashDividends.of(np.column_stack([days / YEAR, paid["amount"]])[due])
    with np.errstate(all="ignore"):
        return read_chain(day, settings.exercise, dividends, on_future)


def _readings(
    rows: Rows, settings: QuoteSettings, paid: pl.DataFrame | None
) -> list[Reading | None]:
    """Read each day. Large chains and American ones are slow, so they report their progress."""
    chain, count = Chain.of(rows), len(rows.times)
    days = (chain[start:stop] for start, stop in itertools.pairwise(rows.bounds))
    later: Iterator[Reading | None] = (read_day(day, settings, paid, rows.name) for day in days)
    first = next(later)
    readings: Iterator[Reading | None] = itertools.chain([first], later)
    if count > 1 and (len(rows) > _SLOW_DAY * count or (first and first.carry.is_american)):
        readings = progress.track(readings, "Reading forwards", count)
    return list(readings)


def _is_volatility_index(name: str) -> bool:
    return name.upper().lstrip("^$._") in _VOLATILITY_INDICES


def _last_days(
    frame: pl.DataFrame, end: str | None, count: int | None, fewer: bool
) -> pl.DataFrame:
    times = frame["date"].unique(maintain_order=True).to_numpy()
    stop = len(times) if end is None else position(times, end, "--end", after=True)
    if stop == 0:
        raise DataError(f"--end {end} is before the first quote, on {times[0]}.")
    if count is not None and count > stop and not fewer:
        raise DataError(
            f"--window {count} needs that many days up to {times[stop - 1]}, and there are {stop}."
        )
    first, last = times[max(stop - (count or stop), 0)], times[stop - 1]
    return frame.filter(pl.col("date").is_between(first.item(), last.item()))


def _keeping(
    frame: pl.DataFrame, provenance: Provenance, condition: pl.Expr, reason: str, fix: str
) -> tuple[pl.DataFrame, Provenance]:
    kept = frame.filter(condition)
    if kept.is_empty():
        raise DataError(f"Nothing is left of {provenance.name} without the {reason}. {fix}")
    return kept, provenance.adding({reason: frame.height - kept.height})


def _with_readings(rows: Rows, readings: Sequence[Reading]) -> Quotes:
    days = [each.day for each in readings]
    added = {
        name: np.concatenate([getattr(day, name) for day in days])
        for name in ("spot", "premium", "iv")
    }
    for name in ("forward", "discount"):
        added[name] = np.concatenate([getattr(day.terms, name) for day in days])
    if "rate" in rows.labels:
        added["rate"] = -np.log(added["discount"]) / rows["maturity"]
    carries = tuple(each.carry for each in readings)
    columns, calendar = {**rows.columns, **added}, Calendar.infer(rows.times)
    return Quotes(rows.times, rows.bounds, columns, rows.labels, rows.name, carries, calendar)


def _notes(quotes: Quotes, readings: Sequence[Reading], settings: QuoteSettings) -> Iterator[str]:
    def on(count: int) -> str:
        return "" if count == len(readings) else f" on {count:,} of {len(readings):,} days"

    for name in ("spot", "rate"):
        if name in quotes.labels:
            yield f"The file has no {name}, so it is taken from put-call parity."
    chain = Chain.of(quotes)
    if overruled := [each for each in readings if each.overruled]:
        given, found = float(np.median(overruled[-1].day.rate)), overruled[-1].carry.rate
        low, high = (f"{each:.2%}" for each in (found.min(), found.max()))
        is_percent = abs(np.median(found) - given / 100) < abs(given) / 4
        is_percent &= settings.rate_unit != "percent"
        yield (
            f"Put-call parity contradicts the rate of {given:.2%}{on(len(overruled))}, so its own "
            f"is used: {low if low == high else f'{low} to {high}'}."
            + (" If the rate is in percent, add --rate-unit percent." if is_percent else "")
        )
    largest, has_parity = np.abs(chain.rate).max(), any(each.pairs for each in readings)
    is_guessed = settings.rate is None and settings.rate_unit is None
    if is_guessed and not has_parity and 0 < largest <= _SMALL_PERCENT:
        yield (
            f"The rate is read as a decimal, up to {largest:.2%}, and no parity can check it. "
            "If it is a hundredth of that, add --rate-unit percent."
        )
    if american := [each.carry for each in readings if each.carry.is_american]:
        why = "The quotes show" if settings.exercise == "auto" else "As asked, prices allow for"
        count = int(np.sum(american[-1].dividends.amounts > 0))
        source = "given" if settings.dividends is not None else "implied"
        cash = f", with {count} cash dividend{'s' * (count > 1)} {source}" if count else ""
        yield f"{why} American exercise{on(len(american))}{cash}."
        can_imply = any(each.is_paired or each.carry.on_future for each in readings)
        if not (can_imply or settings.dividends is not None or chain.dividend.any()):
            yield (
                "It takes calls and puts at the same strikes to imply cash dividends. If any are "
                "due, add --dividends FILE."
            )
    elif settings.exercise == "auto" and not (
        any(each.shows_style for each in readings) or _is_volatility_index(quotes.name)
    ):
        yield (
            "These quotes can't show their style of exercise, so they are priced as European. If "
            "they are not, add --exercise american."
        )
    if futures := sum(each.carry.on_future for each in readings):
        yield f"The options are on futures{on(futures)}, so Greeks are by each expiry's forward."
    under = int(np.sum(np.isnan(chain.iv) & (chain.price < chain.terms.floor)))
    counts = {"under their lower": under, "over their upper": np.isnan(chain.iv).sum() - under}
    for side, count in counts.items():
        if count:
            yield (
                f"{count:,} of {len(chain):,} quotes are {side} bound, and have no implied "
                "volatility."
            )
