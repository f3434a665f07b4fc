"""Dates as people write them. The time of day is for `instants` to read."""

import datetime as dt
import functools
import re
import unicodedata

import numpy as np
import polars as pl

from relval.data.io.cells import BadCell, factorize

_THAI = (
    "มกราคม ม.ค|กุมภาพันธ์ ก.พ|มีนาคม มี.ค|เมษายน เม.ย|พฤษภาคม พ.ค|มิถุนายน มิ.ย|กรกฎาคม ก.ค|"
    "สิงหาคม ส.ค|กันยายน ก.ย|ตุลาคม ต.ค|พฤศจิกายน พ.ย|ธันวาคม ธ.ค"
)
_ENGLISH = "january february march april may june july august september october november december"
_MONTHS = {
    name: number
    for number, (english, thai) in enumerate(
        zip(_ENGLISH.split(), _THAI.split("|"), strict=True), 1
    )
    for name in (english, english[:4], english[:3], *thai.split())
}
_PART = re.compile("|".join([r"\d+", *map(re.escape, sorted(_MONTHS, key=len, reverse=True))]))
_CLOCK = re.compile(
    r"(?:t|(?<!\d))\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*"
    r"(?:z|utc|gmt|[a-z]{1,3}t\b|[a-z]+/\w+)?\s*(?:[+-]\d\d(?::?\d\d)?)?(?:\[.*\])?"
    r"|(?<=\d{8})[t ]\d{6}z?"
)
_KNOWN = re.compile(
    rf"{_PART.pattern}|"
    r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)|\bof\b|พ\.ศ|ค\.ศ"
    r"|(?:星期|周|週).|民[国國]|[上下]午|[年月日号號一二三四五六\s/.,'()=\"-]"
)
_ORDERS = {"ymd": (0, 1, 2), "dmy": (2, 1, 0), "mdy": (2, 0, 1)}
_EPOCH = dt.date(1970, 1, 1).toordinal()
_BUDDHIST, _MINGUO = 543, 1911
_BUDDHIST_YEARS = np.datetime64("2400")
_SERIAL_ZERO = np.datetime64("1899-12-30")
_RECENT = 9e8  # the Unix time of 1998
_ISO = r"^(?:19|20)\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.+Z-]*)?$"


def is_date(cell: str) -> bool:
    """Whether text is a date in some order."""
    return bool(_readings(cell))


def as_times(
    column: pl.Series, order: str | None = None, *, serial: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Read a column's distinct cells as ``datetime64[D]``, or as whole numbers that are no dates.

    Returns them with each row's place among them. With `serial`, numbers that a spreadsheet would
    show as the years 1927 to 2119 are those dates.

    >>> as_times(pl.Series(["31 Jan 2024", "1 ก.พ. 2567"]))[0]
    array(['2024-01-31', '2024-02-01'], dtype='datetime64[D]')
    """
    if column.dtype == pl.Datetime:
        column = column.dt.replace_time_zone(None).cast(pl.Date)
    elif not (column.dtype.is_numeric() or column.dtype == pl.Date):
        column = column.cast(pl.String)
    if column.has_nulls():
        raise BadCell(column.is_null().arg_true()[0], "the date is blank. Fill it, or drop the row")
    distinct, codes = factorize(column)
    try:
        return _distinct_times(distinct, order, serial), codes
    except BadCell as error:
        raise BadCell(int(np.argmax(codes == error.index)), error.problem) from None


def _distinct_times(cells: pl.Series, order: str | None, serial: bool) -> np.ndarray:
    dates = cells
    if cells.dtype == pl.String and cells.str.contains(_ISO).all():
        dates = cells.str.slice(0, 10).str.to_date("%F", strict=False, cache=False)
    if dates.dtype == pl.Date:
        if ((days := dates.to_numpy()) < _BUDDHIST_YEARS).all():
            return days
        cells = cells.cast(pl.String)
    numbers = cells.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        return _spelled(cells.to_list(), order)
    return _numbered(numbers.to_numpy(), order, serial)


def unix_ticks(numbers: np.ndarray) -> np.ndarray | None:
    """Return how many of each number's units make a second, if they are Unix times.

    A vendor may change its unit within a file. That is believed where every time is then recent.
    """
    if (middle := np.median(numbers)) <= 1e8:
        return None
    own, usual = (1000.0 ** (np.log10(np.maximum(n, 5e6) / 5e6) // 3) for n in (numbers, middle))
    return own if (numbers / own > _RECENT).all() else np.asarray(usual)


def _numbered(numbers: np.ndarray, order: str | None, serial: bool) -> np.ndarray:
    """Unix times, dates such as 20240131, spreadsheet serials, or else row numbers."""
    if len(bad := np.flatnonzero(~(np.abs(numbers) < 5e18))):
        raise BadCell(bad[0], f"{numbers[bad[0]]} is not a date. Correct it")
    middle = np.median(numbers)
    if 1e13 < middle < 3e13:  # 20240131153000
        numbers, middle = numbers // 1e6, middle // 1e6
    if (ticks := unix_ticks(numbers)) is not None:
        return (numbers // (86_400 * ticks)).astype(np.int64).astype("datetime64[D]")
    if serial and numbers.min() >= 10_000 and numbers.max() < 80_000:
        return _SERIAL_ZERO + numbers.astype(np.int64).astype("timedelta64[D]")
    if len(bad := np.flatnonzero(numbers % 1)):
        raise BadCell(bad[0], f"{numbers[bad[0]]} is no date or row number. Add --column date=NAME")
    if middle > 1e6:
        return _spelled([f"{number:08.0f}" for number in numbers], order)
    return numbers.astype(np.int64)


def _spelled(cells: list[str], order: str | None) -> np.ndarray:
    """Take the one order that fits every cell. A year-first cell needs none."""
    readings = [_readings(cell) for cell in cells]
    days = {
        name: [each.get(name, each.get("any")) for each in readings]
        for name in ([order] if order else _ORDERS)
    }
    fitting = {name: np.array(each) for name, each in days.items() if None not in each}
    if not fitting:
        bad = min(days.values(), key=lambda each: each.count(None)).index(None)
        like = " in the order of the others" if readings[bad] else ""
        raise BadCell(bad, f"{cells[bad]!r} is not a date{like}. Write it as 2024-01-31")
    if "ymd" in fitting and len(fitting) > 1:  # 31/01/24 and 24/01/31: a year moves least
        spans = {name: np.ptp(each) for name, each in fitting.items()}
        year_first = spans.pop("ymd") < min(spans.values())
        fitting = {name: each for name, each in fitting.items() if (name == "ymd") == year_first}
    first, *others = fitting.values()
    if others and len(unsure := np.flatnonzero(first != others[0])):
        raise BadCell(
            unsure[0],
            f"{cells[unsure[0]]!r} could be day first or month first, and no other date settles "
            "it. Add --date-order dmy or --date-order mdy",
        )
    return (first - _EPOCH).astype("datetime64[D]")


@functools.lru_cache(maxsize=100_000)
def _readings(cell: str) -> dict[str, int]:
    """The day that a cell means under each order in which it is a date."""
    if len(cell) > 80:
        return {}
    text = _CLOCK.sub(" ", unicodedata.normalize("NFKC", cell).lower())
    if _KNOWN.sub("", text):
        return {}
    parts, thai = tuple(_PART.findall(text)), bool(re.search("[ก-ฮ]", text))
    splits = dict.fromkeys(_ORDERS, parts)
    if re.fullmatch(r"\s*'?\d{8}\s*", text):
        [digits] = parts
        splits = dict.fromkeys(_ORDERS, (digits[:2], digits[2:4], digits[4:]))
        splits["ymd"] = digits[:4], digits[4:6], digits[6:]
    days = {
        name: day
        for name, split in splits.items()
        if len(split) == 3 and (day := _day(*(split[place] for place in _ORDERS[name]), thai=thai))
    }
    return days | {"any": days["ymd"]} if "ymd" in days and len(splits["ymd"][0]) > 2 else days


def _day(year: str, month: str, day: str, *, thai: bool) -> int | None:
    if not (year.isdigit() and day.isdigit() and len(year) in (2, 3, 4)) or len(day) > 2:
        return None
    number = int(year)
    if len(year) == 2:
        number += 2500 if thai else 2000 if number < 50 else 1900
    elif len(year) == 3:
        number += _MINGUO
    if number >= 2400:
        number -= _BUDDHIST
    try:
        date = dt.date(number, _MONTHS.get(month) or int(month), int(day))
    except ValueError, OverflowError:
        return None
    return date.toordinal() if 1800 <= number < 2200 else None
