"""``auction weights``: the index weights, from the targets."""

import polars as pl

from relval.auction.history import AuctionData
from relval.auction.index import WeightFit, estimate
from relval.auction.reading import require_targets
from relval.auction.settings import WeightSettings
from relval.data import Source, read_auction
from relval.settings import with_settings
from relval.walkforward import single_threaded_blas


@with_settings(WeightSettings)
def weights(rows: Source, settings: WeightSettings) -> pl.DataFrame:
    """Find each stock's weight in the index that the targets are measured against.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv.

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
    return fit_weights(rows, settings).table()


@with_settings(WeightSettings)
def fit_weights(rows: Source, settings: WeightSettings) -> WeightFit:
    """Find the index weights, with their standard errors and the quality of the fit.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of the competition's train.csv.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> part = simulate(days=5, assets=20).filter(pl.col("stock_id") < 4)
    >>> fit_weights(part).weights is None
    True
    """
    table, provenance = read_auction(rows, settings)
    provenance.warn()
    history = AuctionData.of(table)
    require_targets(history)
    with single_threaded_blas():
        return estimate(history.days, settings.method)
