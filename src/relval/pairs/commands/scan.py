"""``pairs scan``: every pair of a panel, tested for cointegration."""

import numpy as np
import polars as pl

from relval.data import Source
from relval.errors import join_names
from relval.pairs.commands.search import Search
from relval.pairs.selection.cointegration import (
    CointegrationTests,
    centred_series,
    engle_granger,
    p_values,
    q_values,
)
from relval.pairs.settings import ScanSettings
from relval.settings import with_settings
from relval.walkforward import parallel_map

_BATCH = 16_384


@with_settings(ScanSettings)
def scan(prices: Source, settings: ScanSettings) -> pl.DataFrame:
    """Test every pair of assets for cointegration, by Engle and Granger's method.

    Assets that are blank on the first row or on over a tenth of the rows are left out, and so are
    constants and pairs that are one series twice; a `DataWarning` names each. Closes that the file
    filled forward count as blank, and other gaps are carried forward. Each pair tested counts as a
    trial of any later `backtest` or `forecast` that is scored on these rows.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.

    Returns
    -------
    One row for each pair, strongest first: ``a``, ``b`` (a sorts first, and is regressed on b),
    ``hedge``, ``statistic``, ``lags``, ``p_value``, ``q_value`` and ``half_life`` in bars.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> scan(stocks.prices(assets=6, pairs=1)).row(0)[:2]
    ('G1_P01A', 'G1_P01B')
    """
    search = Search.of(prices, settings, fewest=2)
    panel, names, notes = search.panel, search.names, search.notes
    sector = panel.sectors(search.prices)
    a, b = (side.astype(np.uint32) for side in np.nonzero(np.triu(sector[:, None] == sector, 1)))
    search.record(len(a), "scan", "backtest", "forecast")
    shared = (centred_series(panel.closes), settings.lags)
    batches = [(a[i : i + _BATCH], b[i : i + _BATCH]) for i in range(0, len(a), _BATCH)]
    parts = parallel_map(_test_batch, shared, batches, settings, description="Testing pairs")
    tests = CointegrationTests(*map(np.concatenate, zip(*parts, strict=True)))
    del parts

    degenerate = np.flatnonzero(np.isnan(tests.statistic))
    if len(degenerate):
        twins = names.gather(a[degenerate]) + "/" + names.gather(b[degenerate])
        notes.append(
            f"Left out {len(twins):,} pairs as degenerate, since one is a copy or a linear "
            f"function of the other: {join_names(twins)}."
        )
    search.provenance.adding(notes=notes).warn()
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
) -> CointegrationTests:
    return engle_granger(shared[0], *pairs, shared[1])
