import polars as pl


def as_times(column: pl.Series) -> pl.Series:
    return column.str.to_datetime() if column.dtype == pl.String else column
