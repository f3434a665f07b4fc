"""``pairs scan``: every pair of a panel, tested for cointegration."""

from typing import Any

import numpy as np
import polars as pl

from relval.data import Source, plain_time, read_prices
from relval.errors import DataError, listed
from relval.pairs.cointegration import Tests, centred, engle_granger, p_values, q_values
from relval.pairs.panel import Panel
from relval.pairs.settings import ScanSettings
from relval.store.trials import Trials, record_trials
from relval.trading import market_series
from relval.walkforward import each, position

MOST_ASSETS = 8_000
_BATCH = 16_384


def scan(prices: Source, settings: ScanSettings | None = None, /, **changes: Any) -> pl.DataFrame:
    """Test every pair of assets for cointegration, by Engle and Granger's method.

    Assets that are blank on the first row or on over a tenth of the rows are left out, and so are
    constants and pairs that are one series twice; a `DataWarning` names each. Other gaps are
    carried forward. Each pair tested counts as a trial of any later `backtest` or `forecast` that
    is scored on these rows.

    Returns
    -------
    One row for each pair, strongest first: ``a``, ``b`` (a sorts first, and is regressed on b),
    ``hedge``, ``statistic``, ``lags``, ``p_value``, ``q_value`` and ``half_life`` in days.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> scan(stocks.prices(assets=6, pairs=1)).row(0)[:2]
    ('G1_P01A', 'G1_P01B')
    """
    settings = ScanSettings.of(settings, changes)
    history, origin = read_prices(prices, settings)
    start = position(history.times, settings.start, "--start") if settings.start else 0
    stop = position(history.times, settings.end, "--end", after=True) if settings.end else None
    if not len(closes := history.closes[start:stop]):
        raise DataError(f"{origin.name} has no rows between --start and --end.")
    panel, names = Panel.of(closes), pl.Series(history.assets)
    notes = [
        f"Left out {len(places):,} of {len(names):,} assets as {reason}: {listed(names[places])}."
        for reason, places in panel.left_out.items()
    ]
    if not 2 <= len(panel.columns) <= MOST_ASSETS:
        raise DataError(
            f"A scan takes 2 to {MOST_ASSETS:,} assets, and {origin.name} has "
            f"{len(panel.columns):,} that can be tested. {' '.join(notes)} "
            "Change the assets, --start or --end."
        )
    names = names.gather(panel.columns)
    a, b = (side.astype(np.uint32) for side in np.triu_indices(len(names), 1))
    first, last = map(plain_time, history.times[start:stop][[0, -1]])
    tried = [
        Trials(f"pairs {each}", first, last, {"scan": len(a)}) for each in ("backtest", "forecast")
    ]
    record_trials(market_series(history), origin.fingerprint, origin.name, tried)
    shared = (centred(panel.closes), settings.lags)
    batches = [(a[i : i + _BATCH], b[i : i + _BATCH]) for i in range(0, len(a), _BATCH)]
    parts = each(_test_batch, shared, batches, settings, description="Testing pairs")
    tests = Tests(*map(np.concatenate, zip(*parts, strict=True)))
    del parts

    degenerate = np.flatnonzero(np.isnan(tests.statistic))
    if len(degenerate):
        twins = names.gather(a[degenerate]) + "/" + names.gather(b[degenerate])
        notes.append(
            f"Left out {len(twins):,} pairs as degenerate, since one is a copy or a linear "
            f"function of the other: {listed(twins)}."
        )
    origin.adding(notes=notes).warn()
    order = np.argsort(tests.statistic)[: len(a) - len(degenerate)]
    p_value = p_values(tests.statistic[order])
    return pl.DataFrame(
        {
            "a": names.gather(a[order]),
            "b": names.gather(b[order]),
            "hedge": tests.hedge[order],
            "statistic": tests.statistic[order],
            "lags": tests.lags[order],
            "p_value": p_value,
            "q_value": q_values(p_value),
            "half_life": tests.half_life[order],
        },
        nan_to_null=True,
    )


def _test_batch(
    shared: tuple[np.ndarray, int | None], pairs: tuple[np.ndarray, np.ndarray]
) -> Tests:
    return engle_granger(shared[0], *pairs, shared[1])
