"""``auction weights``: the index weights, from the targets."""

from typing import Any

import polars as pl

from relval.auction.index import WeightFit, estimate
from relval.auction.reading import require_targets
from relval.auction.settings import WeightSettings
from relval.auction.tape import Tape
from relval.data import Source, read_auction
from relval.walkforward import steady_blas


def weights(
    rows: Source, settings: WeightSettings | None = None, /, **changes: Any
) -> pl.DataFrame:
    """Find each stock's weight in the index that the targets are measured against.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv.
    settings, **changes : `WeightSettings`, by their names.

    Returns
    -------
    ``stock_id`` and ``weight``, which sums to 1. `fit_weights` also gives the quality of the fit.

    Raises
    ------
    DataError : if the rows can't identify the weights, as when they hold only part of the index.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> rows = simulate(days=2, assets=5, truth=True)
    >>> (weights(rows)["weight"] - rows["weight"][:5]).abs().max() < 1e-6
    True
    """
    return fit_weights(rows, settings, **changes).table()


def fit_weights(
    rows: Source, settings: WeightSettings | None = None, /, **changes: Any
) -> WeightFit:
    """As `weights`, with standard errors and the quality of the fit, or the reason for none.

    >>> from relval.auction import simulate
    >>> part = simulate(days=5, assets=20).filter(pl.col("stock_id") < 4)
    >>> fit_weights(part).weights is None
    True
    """
    settings = WeightSettings.of(settings, changes)
    table, origin = read_auction(rows, settings)
    origin.warn()
    tape = Tape.of(table)
    require_targets(tape)
    with steady_blas():
        return estimate(tape.days, settings.method)
