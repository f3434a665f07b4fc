"""Lengths of time as people type them: ``5min``, ``1h``, ``90d``, ``6mo``, ``2y``."""

import re

DAY = 86_400
YEAR_SECONDS = 365.25 * DAY
TRADING_DAYS = 252
"""The days in a year of a five-day market, and the rows in a year where times are numbers."""
_UNITS = {
    "y": YEAR_SECONDS,
    "mo": YEAR_SECONDS / 12,
    "w": 7 * DAY,
    "d": DAY,
    "h": 3600,
    "min": 60,
    "s": 1,
}
_DURATION = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(_UNITS)})")


def parse_duration(text: str) -> float:
    """Return a duration in seconds, or raise ValueError.

    >>> parse_duration("1.5h")
    5400.0
    """
    if not (found := _DURATION.fullmatch(text.strip().lower())) or not float(found[1]):
        raise ValueError(text)
    return float(found[1]) * _UNITS[found[2]]


def spell_duration(seconds: float) -> str:
    """Spell a length in its largest unit. Months and years, which vary, need only be near.

    >>> spell_duration(300), spell_duration(31 * DAY)
    ('5min', '1mo')
    """
    for unit, length in _UNITS.items():
        count = round(seconds / length)
        if count and abs(seconds - count * length) <= (DAY if length > 7 * DAY else 0):
            return f"{count}{unit}"
    return f"{seconds:f}s"


def count_bars(seconds: float, bar: float, bars_per_year: float) -> int:
    """Return the bars in a duration. Under a day that is trading time, and else calendar time."""
    return max(round(seconds / bar if seconds < DAY else seconds / YEAR_SECONDS * bars_per_year), 1)
