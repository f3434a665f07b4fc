"""Error measures. A measure that the data can't define is NaN."""

import math

import numpy as np
import polars as pl

_ERROR = pl.col("predicted") - pl.col("actual")
_MSE = (_ERROR**2).mean()
_VARIANCE = pl.when(pl.col("actual").var(ddof=0) > 0).then(pl.col("actual").var(ddof=0))

MEASURES = {
    "mse": _MSE,
    "rmse": _MSE.sqrt(),
    "mae": _ERROR.abs().mean(),
    "r2": 1 - _MSE / _VARIANCE,
    "nrmse": (_MSE / _VARIANCE).sqrt(),
}
"""Aggregations of the columns ``predicted`` and ``actual``. NRMSE is over the SD of ``actual``."""


def errors(predicted: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    """Every error measure over all the values.

    >>> errors(np.array([1.0, 3.0]), np.array([0.0, 4.0]))
    {'mse': 1.0, 'rmse': 1.0, 'mae': 1.0, 'r2': 0.75, 'nrmse': 0.5}
    """
    frame = pl.DataFrame({"predicted": predicted, "actual": actual})
    return frame.select(**MEASURES).fill_null(math.nan).row(0, named=True)


def errors_by(forecasts: pl.DataFrame, *keys: str | pl.Expr) -> pl.DataFrame:
    """Every error measure, and the count of ``rows``, for each model and value of `keys`."""
    scored = forecasts.lazy().filter(_ERROR.is_not_nan())
    groups = scored.group_by("model", *keys).agg(rows=pl.len(), **MEASURES)
    table = groups.collect(engine="in-memory")  # the streaming engine adds in no fixed order
    return table.sort(table.columns[: len(keys) + 1])
