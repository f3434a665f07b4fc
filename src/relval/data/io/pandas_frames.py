"""pandas frames as polars, without needing pyarrow or importing pandas."""

import sys
from typing import Any

import numpy as np
import polars as pl


def is_pandas(value: Any) -> bool:
    """Whether this is a pandas frame or series. If pandas was never imported, it can't be."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def pandas_column(values: Any, name: str) -> pl.Series:
    """A pandas series or index. Zoned times keep their clock time; mixed objects become text."""
    if getattr(values.dtype, "tz", None) is not None:
        values = getattr(values, "dt", values).tz_localize(None)
    if str(values.dtype).startswith("period"):
        values = getattr(values, "dt", values).to_timestamp()
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        array = values.to_numpy()
        return pl.Series(
            name,
            array.astype("datetime64[us]") if array.dtype.kind == "M" else array,
            nan_to_null=True,
        )
    items = values.to_numpy(dtype=object, copy=True)
    items[np.asarray(values.isna())] = None
    kinds = set(map(type, items)) - {type(None)}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        return pl.Series(name, items.tolist(), strict=False)
    return pl.Series(name, [None if item is None else str(item) for item in items], pl.String)
