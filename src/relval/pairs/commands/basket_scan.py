"""``pairs baskets``: sets of assets, tested for cointegration."""

import numpy as np
import polars as pl

from relval.data import Source
from relval.errors import join_names
from relval.pairs.commands.search import Search
from relval.pairs.selection.candidates import candidate_sets, count_sets
from relval.pairs.selection.cointegration import q_values
from relval.pairs.selection.johansen import Johansen, JohansenTests
from relval.pairs.settings import BasketSettings
from relval.settings import with_settings
from relval.walkforward import parallel_map

_BATCH = 32_768


@with_settings(BasketSettings)
def baskets(prices: Source, settings: BasketSettings) -> pl.DataFrame:
    """Test sets of `size` assets for cointegration, by Johansen's trace test with a constant.

    The null hypothesis is that no combination of a set's prices is stationary. Assets are left out
    as in `scan`. A `DataWarning` says so where the search is pruned to `max_sets`. Each set tested
    counts as a trial of any later `backtest` that is scored on these rows.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.

    Returns
    -------
    One row for each set, strongest first. ``assets`` are sorted, and ``weights`` are in shares for
    one of the first. ``trace`` and ``max_eigen`` are the statistics, and ``p_value`` and
    ``q_value`` the trace's. ``by_chance`` counts the sets that are as strong once each day's
    returns have a random sign. ``half_life`` is in bars. ``smallest_leg`` is that leg's share of
    the gross value: near zero, the set is a smaller basket and a bystander.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> baskets(stocks.prices(assets=12, pairs=0, baskets=1))["assets"][0].to_list()
    ['G1_K01A', 'G1_K01B', 'G1_K01C']
    """
    size, search = settings.size, Search.of(prices, settings, fewest=settings.size)
    panel, names, sector = search.panel, search.names, search.panel.sectors(search.prices)
    johansen = Johansen.of(panel.closes, settings.lags)
    sets, neighbours = candidate_sets(panel.returns, sector, size, settings.max_sets)
    if neighbours is not None:
        search.notes.append(
            f"There are {count_sets(sector, size):,} sets, which is over --max-sets. So each asset "
            f"was tried only with the {neighbours} most correlated with it: {len(sets):,} sets."
        )
    search.record(len(sets), f"baskets of {size}", "backtest")
    control = Johansen.of(panel.sign_flipped(settings.seed), settings.lags)
    batches = np.split(sets, range(_BATCH, len(sets), _BATCH))
    parts = parallel_map(_test, (johansen, control), batches, settings, description="Testing sets")
    *columns, flipped = map(np.concatenate, zip(*parts, strict=True))
    tests = JohansenTests(*columns)
    del parts

    degenerate = sets[np.isnan(tests.trace)]
    if len(degenerate):
        search.notes.append(
            f"Left out {len(degenerate):,} sets as degenerate, since one asset is a linear "
            f"function of the others: {join_names(_lists(names, degenerate).list.join('/'))}."
        )
    search.provenance.adding(notes=search.notes).warn()
    order = np.argsort(-tests.trace)[: len(sets) - len(degenerate)]
    sets, tests = sets[order], JohansenTests(*(column[order] for column in tests))
    p_value, flipped = johansen.p_values(tests.trace, size), np.sort(flipped[~np.isnan(flipped)])
    values = np.abs(tests.weights) * panel.closes.mean(axis=0)[sets]
    return pl.DataFrame(
        {
            "assets": _lists(names, sets),
            "weights": pl.Series(tests.weights).arr.to_list(),
            "trace": tests.trace,
            "max_eigen": tests.max_eigen,
            "p_value": p_value,
            "q_value": q_values(p_value),
            "by_chance": len(flipped) - np.searchsorted(flipped, tests.trace),
            "half_life": tests.half_life,
            "smallest_leg": values.min(axis=1) / values.sum(axis=1),
        },
        nan_to_null=True,
    )


def _test(shared: tuple[Johansen, Johansen], sets: np.ndarray) -> tuple[np.ndarray, ...]:
    """The sets' tests on the real prices, and then their traces on the control."""
    real, control = shared
    return *real.test(sets), control.test(sets).trace


def _lists(names: pl.Series, sets: np.ndarray) -> pl.Series:
    return names.gather(sets.ravel()).reshape(sets.shape).arr.to_list()
