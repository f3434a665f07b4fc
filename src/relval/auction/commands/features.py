"""``auction features``: the table of features."""

from dataclasses import replace

import numpy as np
import polars as pl

from relval.auction.day import KEYS
from relval.auction.feature_groups.feature_set import FeatureSet, chosen_groups
from relval.auction.feature_groups.profiles import profiles_before
from relval.auction.reading import read_auction_data
from relval.auction.settings import FeatureSettings
from relval.data import Source
from relval.settings import WorkerSettings, with_settings
from relval.walkforward import parallel_map


@with_settings(FeatureSettings)
def features(rows: Source, settings: FeatureSettings) -> pl.DataFrame:
    """Compute every feature for every row, each from that tick and earlier ones alone.

    Without `weights`, the columns that need the index are left out.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv or test.csv.

    Returns
    -------
    ``date_id``, ``seconds_in_bucket`` and ``stock_id``, sorted, and a float32 column for each
    feature. A value that isn't defined is null. The ``stock`` group uses earlier days only.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> features(simulate(days=2, assets=3), groups="clock").columns[3:]
    ['dow', 'seconds', 'minute', 'time_to_market_close']
    """
    history, provenance = read_auction_data(rows, settings)
    provenance.warn()
    groups, days = chosen_groups(settings.groups, history.user_groups), history.days
    profiles = (
        profiles_before(days) if "stock" in groups or history.user_groups else [None] * len(days)
    )
    feature_set = FeatureSet.of(
        groups, days[0], history.user_groups, weights=history.weights, profile=profiles[0]
    )
    matrix = np.empty((len(feature_set.names), len(history)), np.float32)

    def fill(_: None, place: int) -> None:
        out = matrix[:, history.bounds[place] : history.bounds[place + 1]]
        replace(feature_set, profile=profiles[place]).matrix(
            days[place], history.user_groups, out=out
        )

    parallel_map(
        fill, None, range(len(days)), WorkerSettings(jobs=settings.jobs), description="Features"
    )
    columns = {name: history[name] for name in KEYS} | dict(
        zip(feature_set.names, matrix, strict=True)
    )
    return pl.DataFrame(pl.Series(*column, nan_to_null=True) for column in columns.items())
