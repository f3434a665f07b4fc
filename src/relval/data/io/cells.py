"""What all kinds of cell share: blanks, text, and the error that points to one."""

import functools
import re
import unicodedata

import numpy as np
import polars as pl

BLANKS = [
    "", "-", "--", "---", "\u2013", "\u2014", ".", "n/a", "n.a.", "na", "nan", "nat", "<na>",
    "null", "none", "nil", "#n/a", "#n/a n/a", "\\n", "停牌",
]  # fmt: skip
_FEW = 32_768
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\u200b\ufeff]+")


class BadCell(Exception):
    """The cell at `index` can't be read. The sheet knows its file, row and column."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index, self.problem = int(index), problem


@functools.lru_cache(maxsize=65_536)
def normalise_name(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())


def factorize(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct cells, and each row's place among them, so that each is parsed once."""
    if len(column) <= _FEW:
        return _hashed(column)
    sample = column.head(_FEW)
    if sample.rle().len() * 4 < _FEW:  # sorted by this column
        runs = column.rle()
        distinct, codes = _hashed(runs.struct["value"])
        return distinct, np.repeat(codes, runs.struct["len"].to_numpy())
    for period in sample.slice(1).eq_missing(sample.head(1)).arg_true().head(1) + 1:
        if all(
            each.slice(period).eq_missing(each.head(-period)).all() for each in (sample, column)
        ):
            distinct, codes = _hashed(column.head(period))  # a panel with no holes repeats itself
            return distinct, np.resize(codes, len(column))
    return _hashed(column)


def as_text(column: pl.Series) -> pl.Series:
    """Names as they were typed, without what spreadsheets add to keep them text. Blank is null."""
    if column.dtype.is_float() and (column.drop_nulls() % 1 == 0).all():
        column = column.cast(pl.Int64, strict=False)
    text = column.cast(pl.String).str.normalize("NFC")
    text = text.str.replace_all(r"\x00|\x1b\[[\d;]*m", "").str.strip_chars()
    text = text.str.replace(r"""^'|^="(.*)"$""", "$1")
    for formatted_id in (r"^(\d+)\.0$", r"^(\d{1,3})[,.\s](\d{3})[,.\s](\d{3})$"):
        text = text.str.replace(formatted_id, "$1$2$3")
    return text.replace("", None)


def _hashed(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    if column.dtype == pl.String and len(column) > _FEW and not column.has_nulls():
        names = pl.Categories.random()
        coded = column.to_frame().lazy().cast(pl.Categorical(names)).collect(engine="streaming")
        return names.to_series(), coded.to_series().to_physical().to_numpy()
    distinct = column.unique(maintain_order=True)
    places = np.arange(len(distinct), dtype=np.uint32)
    if len(distinct) == len(column):
        return column, places
    return distinct, column.replace_strict(distinct, places).to_numpy()
