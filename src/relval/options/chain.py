"""Option quotes as arrays: what every model and every surface is fitted to."""

import itertools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from relval.data import Rows
from relval.errors import DataError
from relval.options.pricing.black import OptionTerms
from relval.store import storable

YEAR = 365
"""The days in a year of maturity."""


@storable("options.chain")
@dataclass(frozen=True, eq=False)
class Chain:
    """Options in the order of date, maturity, type and strike. Each array is (options,).

    Attributes
    ----------
    rate, dividend : the file's rate, or else parity's; and the dividend yield.
    carried : the spot carried to expiry at that rate less the dividend yield.
    terms : the forward and discount are the market's own where the quotes are known, and else an
        estimate.
    price : that of a European option: the quote less `premium`. NaN where quotes aren't known.
    premium : what the right to exercise early adds to it.
    iv : NaN also for a price outside its bounds.
    spread : the ask less the bid, or 0.
    """

    date: np.ndarray
    contract: np.ndarray
    expiry: np.ndarray
    spot: np.ndarray
    rate: np.ndarray
    dividend: np.ndarray
    carried: np.ndarray
    terms: OptionTerms
    price: np.ndarray
    premium: np.ndarray
    iv: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, rows: Rows, spot: float = np.nan, rate: np.ndarray | float = np.nan) -> Self:
        """Take rows with or without their labels. `spot` and `rate` stand in where hidden."""

        def column(name: str, otherwise: np.ndarray | float = np.nan) -> np.ndarray:
            return rows[name] if name in rows.columns else np.zeros(len(rows)) + otherwise

        spots, rates, premium = column("spot", spot), column("rate", rate), column("premium", 0.0)
        call = rows["type"] == "call"
        terms = OptionTerms.on_spot(
            spots, rows["strike"], rows["maturity"], rates, rows["dividend"], call
        )
        return cls(
            date=rows["date"],
            contract=rows["contract"],
            expiry=rows["expiry"],
            spot=spots,
            rate=rates,
            dividend=rows["dividend"],
            carried=terms.forward,
            terms=terms._replace(
                forward=column("forward", terms.forward),
                discount=column("discount", terms.discount),
            ),
            price=column("price") - premium,
            premium=premium,
            iv=column("iv"),
            spread=np.nan_to_num(column("ask") - column("bid")),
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

    def grouped(self) -> tuple[np.ndarray, np.ndarray]:
        """For one date: the first row of each slice, and each row's slice.

        A slice is the options that settle at one moment.
        """
        starts = np.diff(self.terms.maturity, prepend=-1) != 0
        return np.flatnonzero(starts), np.cumsum(starts) - 1

    def slices(self) -> list[slice]:
        """The rows of each slice, for a chain of one date."""
        return [slice(*pair) for pair in itertools.pairwise([*self.grouped()[0], len(self)])]

    def on_forward(self, forward: np.ndarray) -> Self:
        """The same options with another estimate of their forwards."""
        return replace(self, terms=self.terms._replace(forward=forward))

    def _require_time_value(self) -> None:
        if not (self.iv > 0).any():
            raise DataError("No quote is within its bounds. Check the spot and the prices' unit.")


def matched(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each wanted contract is among the known ones, and whether it is there at all."""
    order = np.argsort(known, kind="stable")
    place = order[np.minimum(np.searchsorted(known, wanted, sorter=order), len(known) - 1)]
    return place, known[place] == wanted
