"""What lies outside the price file: a market's taxes, and an index to stand beside."""

import numpy as np

from relval.data import as_table, plain_time, read_prices, read_side_file, simple_returns
from relval.errors import DataError, join_names
from relval.statarb.settings import ReplicateSettings, RunSettings
from relval.trading import AccountTerms

_STAMP_DUTY = {
    "2001-11-16": (20, 20),
    "2005-01-24": (10, 10),
    "2007-05-30": (30, 30),
    "2008-04-24": (10, 10),
    "2008-09-19": (0, 10),
    "2023-08-28": (0, 5),
}
"""China's, in basis points on purchases and on sales, from each date on."""


def stamp_duty(market: str | None, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(days,) the tax on purchases and on sales. Dates before the first rate take that rate.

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
    era = np.searchsorted(np.array(list(_STAMP_DUTY), "datetime64[D]"), times, side="right")
    buy, sell = np.array(list(_STAMP_DUTY.values()))[np.maximum(era - 1, 0)].T / 1e4
    return buy, sell


def terms_of(settings: RunSettings, times: np.ndarray) -> AccountTerms:
    """The ledger's terms for these days."""
    buy, sell = stamp_duty(settings.market, times)
    fee, rate = settings.fee_bps / 1e4, settings.borrow_rate
    return AccountTerms(
        capital=settings.capital, fee=fee, borrow_rate=rate, buy_tax=buy, sell_tax=sell
    )


def index_returns(
    settings: RunSettings | ReplicateSettings, times: np.ndarray
) -> tuple[str, np.ndarray]:
    """The benchmark's name, and its returns at `times`; blank outside the span of its file."""
    table = as_table(settings.benchmark, "date", "close")
    index, provenance = read_side_file("benchmark", settings, lambda own: read_prices(table, own))
    if len(index.assets) != 1:
        raise DataError(
            f"--benchmark needs one column of closes, and {provenance.name} has "
            f"{join_names(index.assets)}."
        )
    priced = ~np.isnan(index.closes[:, 0])
    dates, closes = index.times[priced], index.closes[priced, 0]
    if dates.dtype.kind != times.dtype.kind or np.isin(times, dates).sum() < 2:
        raise DataError(
            f"--benchmark {provenance.name} runs from {provenance.first} to {provenance.last}, and "
            f"the prices from {plain_time(times[0])} to {plain_time(times[-1])}. Give the same "
            "dates."
        )
    latest = closes[np.searchsorted(dates, times, side="right") - 1]
    covered = (times >= dates[0]) & (times <= dates[-1])
    return index.assets[0], simple_returns(np.where(covered, latest, np.nan))
