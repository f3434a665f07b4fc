"""What all kinds of cell share: blanks, text, and the error that points to one."""

import numpy as np
import polars as pl

BLANKS = [
    "", "-", "--", "---", "\u2013", "\u2014", ".", "n/a", "n.a.", "na", "nan", "nat", "<na>",
    "null", "none", "nil", "#n/a", "#n/a n/a", "\\n", "停牌",
]  # fmt: skip


class BadCell(Exception):
    """The cell at `index` can't be read. The sheet knows its file, row and column."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index, self.problem = int(index), problem


def coded(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct cells, and each row's place among them, so that each is parsed once."""
    sample = column.head(4096)
    if len(column) > 4096 and sample.rle().len() * 4 < len(sample):  # sorted by this column
        runs = column.rle()
        distinct, codes = _hashed(runs.struct["value"])
        return distinct, np.repeat(codes, runs.struct["len"].to_numpy())
    repeats = column.head(65_536).slice(1).eq_missing(column.head(1)).arg_true()
    if len(repeats):  # a panel with no holes repeats its first block
        period = repeats[0] + 1
        if column.slice(period).equals(column.head(-period)):
            distinct, codes = _hashed(column.head(period))
            return distinct, np.resize(codes, len(column))
    return _hashed(column)


def as_text(column: pl.Series) -> pl.Series:
    """Names as they were typed, without what spreadsheets add to keep them text. Blank is null."""
    if column.dtype.is_float() and (column.drop_nulls() % 1 == 0).all():
        column = column.cast(pl.Int64, strict=False)
    text = column.cast(pl.String).str.strip_chars()
    return text.str.replace(r"""^'|^="(.*)"$""", "$1").replace("", None)


def _hashed(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    if column.dtype == pl.String and not column.has_nulls():
        names = pl.Categories.random()
        codes = column.cast(pl.Categorical(names)).to_physical().to_numpy()
        rows = np.zeros(codes.max(initial=0) + 1, np.int64)
        rows[codes] = np.arange(len(codes))
        return column.gather(rows), codes
    distinct = column.unique(maintain_order=True)
    return distinct, column.replace_strict(distinct, np.arange(len(distinct))).to_numpy()
