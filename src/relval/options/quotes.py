"""From a file of quotes to the study's history: which rows are kept, and what they imply."""

import itertools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from relval.data import Provenance, Rows, Source, read_quotes
from relval.errors import DataError
from relval.options.pricing.black import OptionTerms
from relval.options.pricing.implied import implied
from relval.options.settings import QuoteSettings
from relval.walkforward import position

YEAR = 365
KEYS = ("date", "contract", "expiry", "strike", "type")
LABELS = ("price", "bid", "ask", "forward", "iv")
"""The columns that depend on a day's option prices, and so are hidden from its forecast."""

_CHAIN = ("date", "expiry")
_PARITY_PAIRS = 7
_CARRY = ((pl.col("rate") - pl.col("dividend")) * pl.col("maturity")).exp()
_DISCOUNT = (-pl.col("rate") * pl.col("maturity")).exp()
_IS_CALL = pl.col("type") == "call"


def read_history(source: Source, settings: QuoteSettings) -> tuple[Rows, Provenance]:
    """Read quotes, and add each one's ``maturity``, ``forward`` and ``iv``.

    The forward is from put-call parity where the day has both kinds, and else from the spot. A
    quote outside its bounds at that forward has no ``iv``; it is kept, and counted in a note.
    Where the file has no spot, that too comes from parity, and is then a label.
    """
    return _with_vols(*_read(source, settings))


def read_days(
    source: Source, settings: QuoteSettings, end: str | None, count: int | None
) -> tuple[Rows, Provenance]:
    """As `read_history`, for the last `count` days up to ``--end``; with no count, all of them."""
    history, provenance = _read(source, settings)
    times = history.times
    stop = len(times) if end is None else position(times, end, "--end", after=True)
    if stop == 0:
        raise DataError(f"--end {end} is before the first quote, on {times[0]}.")
    if count is not None and count > stop:
        raise DataError(
            f"--window {count} needs that many days up to {times[stop - 1]}, and there are {stop}."
        )
    return _with_vols(history.past(stop - (count or stop), stop), provenance)


def _read(source: Source, settings: QuoteSettings) -> tuple[Rows, Provenance]:
    frame, provenance = read_quotes(source, settings)
    days = (pl.col("expiry") - pl.col("date")).dt.total_days()
    frame = frame.with_columns(maturity=days / YEAR)
    short = f"quotes with {settings.min_days - 1} days or fewer left"
    frame, provenance = _keeping(
        frame, provenance, days >= settings.min_days, short, "Lower --min-days."
    )

    spotless = frame["spot"].has_nulls()
    frame = with_forwards(frame, spotless=spotless)
    unpaired = "quotes on days with no spot, and no call and put at one strike"
    frame, provenance = _keeping(frame, provenance, pl.col("forward") > 0, unpaired, "Give --spot.")
    if spotless:
        provenance = provenance.adding(
            notes=["The file has no spot, so it is taken from put-call parity."]
        )
    if settings.exercise == "american":
        above = pl.col("strike") >= (pl.col("forward") if spotless else pl.col("spot"))
        reason = "in-the-money quotes, which early exercise can make dearer"
        frame, provenance = _keeping(
            frame, provenance, above == _IS_CALL, reason, "Check the spot."
        )
        provenance = provenance.adding(
            notes=["American exercise: only out-of-the-money quotes are used."]
        )
    rows = Rows.from_frame(frame, "date", (*LABELS, "spot") if spotless else LABELS)
    return replace(rows, name=provenance.facts.get("underlying", "")), provenance


def _with_vols(rows: Rows, provenance: Provenance) -> tuple[Rows, Provenance]:
    terms = Chain.of(rows).terms
    vols = implied(terms, rows["price"])
    under = int(np.sum(np.isnan(vols) & (rows["price"] < terms.floor)))
    counts = {"under their lower": under, "over their upper": int(np.isnan(vols).sum()) - under}
    notes = [
        f"{count:,} of {len(rows):,} quotes are {side} bound, and have no implied volatility. "
        "They are still priced and scored, but only robust fits see them."
        for side, count in counts.items()
        if count
    ]
    return replace(rows, columns={**rows.columns, "iv": vols}), provenance.adding(notes=notes)


@dataclass(frozen=True, eq=False)
class Chain:
    """Options as the models see them. Each array is (options,).

    Attributes
    ----------
    carried : the spot carried to expiry at the rate less the dividend yield.
    terms : its forward is the market's own where the quotes are known, and else an estimate.
    price, iv : NaN where the quotes aren't known; `iv` also for a price outside its bounds.
    spread : the ask less the bid, or 0.
    """

    date: np.ndarray
    contract: np.ndarray
    expiry: np.ndarray
    spot: np.ndarray
    rate: np.ndarray
    carried: np.ndarray
    terms: OptionTerms
    price: np.ndarray
    iv: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, rows: Rows, spot: float = np.nan) -> Self:
        """Take rows with or without their labels; `spot` stands in where that is hidden."""
        blank = np.full(len(rows), np.nan)
        spots = rows.columns.get("spot", np.full(len(rows), spot))
        carry = rows["rate"], rows["dividend"]
        call = rows["type"] == "call"
        terms = OptionTerms.on_spot(spots, rows["strike"], rows["maturity"], *carry, call)
        return cls(
            date=rows["date"],
            contract=rows["contract"],
            expiry=rows["expiry"],
            spot=spots,
            rate=rows["rate"],
            carried=terms.forward,
            terms=terms._replace(forward=rows.columns.get("forward", terms.forward)),
            price=rows.columns.get("price", blank),
            iv=rows.columns.get("iv", blank),
            spread=np.nan_to_num(rows.columns.get("ask", blank) - rows.columns.get("bid", blank)),
        )

    def __len__(self) -> int:
        return len(self.date)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        arrays = {name: value[which] for name, value in vars(self).items() if name != "terms"}
        return type(self)(**arrays, terms=OptionTerms(*(values[which] for values in self.terms)))

    def sound(self) -> Self:
        """The quotes that lie within their bounds."""
        self._require_time_value()
        return self[np.isfinite(self.iv)]

    def days(self) -> list[Self]:
        """The quotes of each date on which one has time value. No other date says anything."""
        self._require_time_value()
        dates = np.unique(self.date[self.iv > 0])
        starts, stops = (np.searchsorted(self.date, dates, side) for side in ("left", "right"))
        return [self[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def expiries(self) -> list[slice]:
        """The rows of each expiry, for a chain of one date."""
        edges = [0, *(np.flatnonzero(np.diff(self.expiry)) + 1), len(self)]
        return [slice(*pair) for pair in itertools.pairwise(edges)]

    def on_forward(self, forward: np.ndarray) -> Self:
        """The same options with another estimate of their forwards."""
        return replace(self, terms=self.terms._replace(forward=forward))

    def _require_time_value(self) -> None:
        if not (self.iv > 0).any():
            raise DataError("No quote is within its bounds. Check the spot and the prices' unit.")


def matched(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each wanted contract is among the known ones, and whether it is there at all."""
    order = np.argsort(known)
    place = order[np.minimum(np.searchsorted(known, wanted, sorter=order), len(known) - 1)]
    return place, known[place] == wanted


def _keeping(
    frame: pl.DataFrame, provenance: Provenance, condition: pl.Expr, reason: str, fix: str
) -> tuple[pl.DataFrame, Provenance]:
    kept = frame.filter(condition)
    if kept.is_empty():
        raise DataError(f"Nothing is left of {provenance.name} without the {reason}. {fix}")
    return kept, provenance.adding({reason: frame.height - kept.height})


def with_forwards(frame: pl.DataFrame, *, spotless: bool = False) -> pl.DataFrame:
    """Add ``forward``. An expiry with no pair borrows the implied yield of its neighbour."""
    frame = frame.join(_parity_forwards(frame), on=_CHAIN, how="left", maintain_order="left")
    if spotless:
        nearest = (pl.col("forward") / _CARRY).drop_nulls().first().over("date")
        frame = frame.with_columns(spot=nearest)
    carried = pl.col("spot") * _CARRY
    excess = (pl.col("forward") / carried).log() / pl.col("maturity")
    excess = excess.backward_fill().forward_fill().over("date").fill_null(0)
    return frame.with_columns(forward=carried * (excess * pl.col("maturity")).exp())


def _parity_forwards(frame: pl.DataFrame) -> pl.DataFrame:
    """For each date and expiry, the median of ``K + (C - P) / discount`` near the money."""
    value = pl.col("price") / _DISCOUNT
    return (
        frame.lazy()
        .with_columns(call=pl.when(_IS_CALL).then(value), put=pl.when(~_IS_CALL).then(value))
        .group_by(*_CHAIN, "strike")
        .agg(gap=pl.col("call").mean() - pl.col("put").mean())
        .with_columns(forward=pl.col("strike") + pl.col("gap"))
        .filter(pl.col("forward") > 0)
        .sort(pl.col("gap").abs(), "strike")
        .group_by(_CHAIN)
        .agg(pl.col("forward").head(_PARITY_PAIRS).median())
        .collect()
    )
