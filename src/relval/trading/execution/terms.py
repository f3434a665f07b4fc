"""The terms on which an account trades."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relval.durations import TRADING_DAYS
from relval.errors import DataError
from relval.settings import BORROW_RATE, ExecutionSettings
from relval.store import storable

_STAMP_DUTY = {
    "2001-11-16": (20, 20),
    "2005-01-24": (10, 10),
    "2007-05-30": (30, 30),
    "2008-04-24": (10, 10),
    "2008-09-19": (0, 10),
    "2023-08-28": (0, 5),
}
"""China's, in basis points on purchases and on sales, from each date on."""


@storable("trading.terms")
@dataclass(frozen=True, kw_only=True)
class TradingTerms:
    """What trading costs, and how orders fill. The default is free, and fills at the next close.

    A fill of value ``x`` pays ``x * (fee + tax + spread / 2 + impact * sigma * sqrt(x / V))``.

    Attributes
    ----------
    fee, spread : shares of the value traded. Prices with their own ``spreads`` override `spread`.
    participation : the most of ``V`` that a bar fills; 0 for no cap.
    borrow_rate, financing_rate : by the year, on shorts and on negative cash.
    per_bar : whether those accrue equally on each bar, and not with the time that passed.
    lot : in real shares; 0 for fractions.
    market : ``"cn"`` adds China's stamp duty.
    """

    fee: float = 0.0
    spread: float = 0.0
    impact: float = 0.0
    participation: float = 0.0
    borrow_rate: float = 0.0
    financing_rate: float = 0.0
    per_bar: bool = False
    bars_per_year: float = TRADING_DAYS
    at_open: bool = False
    lot: float = 0.0
    market: str | None = None

    @classmethod
    def of(cls, settings: ExecutionSettings) -> Self:
        """Return the terms that a command's settings give."""
        spread, borrow, financing = (
            settings.spread_bps,
            settings.borrow_rate,
            settings.financing_rate,
        )
        borrow = borrow if isinstance(borrow, float) else BORROW_RATE
        return cls(
            fee=settings.fee_bps / 1e4,
            spread=spread / 1e4 if isinstance(spread, float) else 0.0,
            impact=settings.impact,
            participation=settings.participation,
            borrow_rate=borrow,
            financing_rate=borrow if financing is None else financing,
            per_bar=settings.day_count == "bars",
            bars_per_year=settings.bars_per_year or TRADING_DAYS,
            at_open=settings.fill == "open",
            lot=settings.lot or 0.0,
            market=getattr(settings, "market", None),
        )


def stamp_duty(market: str | None, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (bars,) tax on purchases and on sales. Dates before the first rate take that rate.

    >>> stamp_duty("cn", np.array(["2008-09-18", "2008-09-19"], "datetime64[D]"))
    (array([0.001, 0.   ]), array([0.001, 0.001]))
    """
    if market is None:
        return np.zeros(len(times)), np.zeros(len(times))
    if times.dtype.kind != "M":
        raise DataError(
            "--market cn taxes by date, and the data has row numbers. Add dates, or use "
            "--long-only --price-limit 0.1 --lot 100 with a higher --fee-bps."
        )
    era = np.searchsorted(np.array(list(_STAMP_DUTY), times.dtype), times, side="right")
    buy, sell = np.array(list(_STAMP_DUTY.values()))[np.maximum(era - 1, 0)].T / 1e4
    return buy, sell
