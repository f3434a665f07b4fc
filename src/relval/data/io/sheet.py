"""A table of cells that knows where it came from, so that every error can name the place."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import polars as pl

from relval.data.io.cells import BLANKS, BadCell, as_text, factorize, normalise_name
from relval.data.io.dates import as_times, is_date
from relval.data.io.header import Header
from relval.data.io.instants import Instants, as_instants
from relval.data.io.numerals import Mark, as_numbers, decimal_mark, is_number
from relval.errors import DataError, join_names, suggest
from relval.settings import FileOptions

_FOOTER = 200


class NoRows(DataError):
    """A file is empty, or has only a header. Among many files it is skipped and counted."""


@dataclass(eq=False)
class Sheet:
    """One file's cells below its header, and the account of what was left out.

    Attributes
    ----------
    frame : the parsed columns, each named by its place in the header.
    rows : each row's number as an editor or a spreadsheet shows it.
    mark : the decimal mark, where the format fixes it.
    separator : that of the cells, in a text file.
    derived : the roles that `put` gave a column which the file doesn't have.
    """

    name: str
    header: Header
    frame: pl.DataFrame
    rows: range | np.ndarray
    options: FileOptions
    mark: Mark | None = None
    separator: str | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    derived: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        names = self.header.names
        for role, name in self.header.vocabulary.given:
            if normalise_name(name) not in map(normalise_name, names):
                raise DataError(
                    f"{self.name} has no column {name!r} to serve as the {role}. "
                    f"{suggest(name, filter(None, names))}"
                )

    def __getitem__(self, place: int) -> pl.Series:
        return self.frame[str(place)]

    def place(self, *roles: str) -> int | None:
        """The column of the first of these roles that the header has. Copies of it must agree."""
        for role in roles:
            if role in self.header.places:
                first, *copies = self.header.places[role]
                if any(not self[first].equals(self[copy]) for copy in copies):
                    raise DataError(
                        f"{self.name}: columns {first + 1} and {copies[0] + 1} are both named "
                        f"{self.header.names[first]!r}, and differ. Rename or delete one."
                    )
                return first
        return None

    def lacks(self, what: str, fix: str) -> NoReturn:
        """Refuse a header that has no column for something."""
        names = join_names(map(repr, filter(None, self.header.names)), 12)
        raise DataError(f"{self.name} has no column for {what}: its columns are {names}. {fix}.")

    def where(self, index: int, place: int | None = None) -> str:
        """The file, row and column of a cell."""
        text = f"{self.name}, row {self.rows[int(index)]}"
        if place is None:
            return text
        asset = self.header.assets[place] if self.header.assets else ""
        name = f"{self.header.names[place]} {asset}".strip()
        return f"{text}, column {repr(name) if name else place + 1}"

    def refuse(self, index: int, place: int | None, problem: str) -> NoReturn:
        """Refuse a cell."""
        raise DataError(f"{self.where(index, place)}: {problem}.")

    def keep(self, kept: pl.Series, reason: str) -> None:
        """Keep only some rows, and count the others."""
        if not kept.all():
            self.dropped[reason] += len(kept) - int(kept.sum())
            self.frame, self.rows = self.frame.filter(kept), np.asarray(self.rows)[kept.to_numpy()]

    def trim(self, key: int, *, footer: bool = True) -> None:
        """Drop blank rows, repeated headers and the footer, by a column that every row fills."""
        if sum(not column.has_nulls() for column in self.frame) <= 1:
            cells = pl.selectors.string().str.strip_chars(" \t\u00a0\x1a").replace("", None)
            filled = self.frame.with_columns(cells).select(
                pl.any_horizontal(pl.all().is_not_null())
            )
            self.keep(filled.to_series(), "blank rows")
        if self[key].dtype == pl.String:
            self.keep(self[key].ne_missing(self.header.names[key] or "\0"), "repeated headers")
        if footer and (key not in self.header.text or "date" in self.header.vocabulary.roles):
            last = self._last_data_row(key)
            if last + 1 < self.frame.height:
                self.keep(pl.int_range(self.frame.height, eager=True) <= last, "lines of footer")
        spare = len(self.header.names)
        if str(spare) in self.frame.columns and self[spare].null_count() < self.frame.height:
            for index in as_text(self[spare]).is_not_null().arg_true().head(1):
                self.refuse(
                    index,
                    None,
                    f"it has more cells than the header's {spare}. Put quotes around a value "
                    "that holds the separator, or name every column",
                )
        self.frame = self.frame.drop(str(spare), strict=False)

    def put(self, role: str, cells: pl.Series) -> None:
        """Give a role these cells, in its own column or in a new one."""
        names, places = self.header.names, self.header.places
        if role not in places:
            if str(len(names)) in self.frame.columns:  # the cells beyond the header's move along
                self.frame = self.frame.rename({str(len(names)): str(len(names) + 1)})
            self.header.needed.append(len(names))
            places[role] = [len(names)]
            names.append(role)
            self.derived.add(role)
        del places[role][1:]
        self.frame = self.frame.with_columns(cells.alias(str(places[role][0])))

    def stack_calls_and_puts(self) -> None:
        """Turn each row into two. Of a role's two columns, the left is the call's."""
        places, height = self.header.places, self.frame.height
        pairs = {role: each for role, each in places.items() if len(each) == 2}
        puts = self.frame.with_columns(self[put].alias(str(call)) for call, put in pairs.values())
        self.frame = pl.concat([self.frame, puts], how="vertical_relaxed")
        self.rows = np.tile(self.rows, 2)
        places.update({role: each[:1] for role, each in pairs.items()})
        self.put("type", pl.Series(["call", "put"]).gather(np.repeat([0, 1], height)))

    def require_rows(self) -> None:
        """Refuse a sheet with no data."""
        if self.frame.is_empty():
            raise NoRows(f"{self.name} has a header and no rows. Export it again.")

    def numbers(self, place: int, *, percent: bool = False) -> pl.Series:
        """A column as finite Float64, with null for a blank."""
        return self.number_table([place], percent=percent).to_series()

    def whole_numbers(self, place: int) -> pl.Series:
        """A column as Int64, with no blanks."""
        column = self[place] if self[place].dtype.is_integer() else self.numbers(place)
        whole = column.cast(pl.Int64, strict=False)
        if whole.has_nulls() or (column.dtype.is_float() and not (whole == column).all()):
            row = (whole != column).fill_null(True).arg_true()[0]
            self.refuse(row, place, "a whole number is needed here. Correct it, or drop the row")
        return whole

    def number_table(
        self, places: Sequence[int], *, percent: bool = False, lenient: bool = False
    ) -> pl.DataFrame:
        """Several columns as `numbers`. With `lenient`, a cell that is no number is null.

        Text is read in one pass, however many columns have it.
        """
        columns, height = {place: self[place] for place in places}, self.frame.height
        text = [place for place, column in columns.items() if not column.dtype.is_numeric()]
        if text:
            stacked = pl.concat([columns[place].cast(pl.String) for place in text])
            with self._blaming(text):
                counts = self.header.vocabulary.counts and self.separator != ","
                values = as_numbers(
                    stacked, self._mark, percent=percent, counts=counts, lenient=lenient
                )
            columns |= {
                place: values.slice(i * height, height).alias(str(place))
                for i, place in enumerate(text)
            }
        return pl.DataFrame([self._finite(place, each) for place, each in columns.items()])

    def times(self, *places: int, serial: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times of columns that are spelled alike, and each cell's place in them."""
        cells = pl.concat([self[place] for place in places], rechunk=False)
        return self.times_of(cells, places, serial=serial)

    def times_of(
        self, cells: pl.Series, places: Sequence[int], *, serial: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `times`, for the `cells` of those columns after the caller has tidied them."""
        with self._blaming(places):
            return as_times(cells, self.options.date_order, serial=serial)

    def instants(self, place: int) -> Instants:
        """A column's times with their time of day, which may be in a ``clock`` column."""
        clock = self.place("clock")
        with self._blaming([place]):
            return as_instants(
                self[place], self.options.date_order, None if clock is None else self[clock]
            )

    def dates(self, *places: int) -> pl.Series:
        """The cells of these columns, one column after another, as dates."""
        times, codes = self.times(*places)
        if times.dtype.kind != "M":
            self.refuse(0, places[0], f"{times[codes[0]]} is not a date. Write it as 2024-01-31")
        return pl.Series(times).gather(codes)

    def text(self, place: int) -> tuple[pl.Series, np.ndarray]:
        """A column's distinct names, and each row's place among them."""
        distinct, codes = factorize(self[place])
        return as_text(distinct), codes

    def holds_text(self, place: int) -> bool:
        """Whether a column has words, and not one number."""
        if self[place].dtype.is_numeric():
            return False
        cells = self[place].cast(pl.String).drop_nulls()
        cells = cells.filter(~cells.str.strip_chars().str.to_lowercase().is_in(BLANKS))
        return len(cells) > 0 and not (is_number(cells.head(20)).any() or is_number(cells).any())

    def holds_dates(self, place: int) -> bool:
        """Whether a column starts with a date."""
        first = self[place].head(20).drop_nulls()
        if first.dtype.is_temporal() or first.is_empty() or first.dtype.is_numeric():
            return first.dtype in (pl.Date, pl.Datetime)
        return is_date(str(first[0]))

    @functools.cached_property
    def _mark(self) -> Mark | None:
        if self.options.decimal or self.mark:
            return self.options.decimal or self.mark
        names = self.header.text
        text = [c for c in self.frame if c.dtype == pl.String and int(c.name) not in names]
        few = max(20, 50_000 // max(len(text), 1))
        if not text:
            return "point"
        return decimal_mark(pl.concat([c.head(few) for c in text])) or decimal_mark(pl.concat(text))

    def _finite(self, place: int, column: pl.Series) -> pl.Series:
        column = column if column.dtype == pl.Float64 else column.cast(pl.Float64)
        if math.isfinite(column.sum()):
            return column
        for index in column.is_infinite().arg_true().head(1):
            self.refuse(index, place, "the number is infinite. Correct it, or leave it blank")
        return column.fill_nan(None)

    def _last_data_row(self, key: int) -> int:
        """A footer has no time in the key column. Beside numbers, a mistyped time is no footer."""
        height = self.frame.height
        for index in range(height - 1, max(height - _FOOTER, 0) - 1, -1):
            cell = self[key][index]
            if cell is not None and (not isinstance(cell, str) or is_date(cell)):
                return index
            if cell and re.match(r"\W*\d", cell):
                cells = pl.Series([str(each) for each in self.frame.row(index)])
                if is_number(cells).sum() > (cell.isdigit() and self.holds_dates(key)):
                    return index
        return height - 1

    @contextmanager
    def _blaming(self, places: Sequence[int]) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            column, index = divmod(error.index, self.frame.height)
            raise DataError(f"{self.where(index, places[column])}: {error.problem}.") from None
