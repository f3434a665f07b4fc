"""An index for the results to stand beside."""

import numpy as np

from relval.data import as_table, plain_time, read_prices, read_side_file, simple_returns
from relval.errors import DataError, join_names
from relval.statarb.settings import ReplicateSettings, RunSettings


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
