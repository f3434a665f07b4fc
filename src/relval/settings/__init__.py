"""Settings. Nothing here imports a numerical library, so help appears at once."""

from relval.settings.base import (
    Assignments,
    Count,
    Names,
    NonNegative,
    Positive,
    Range,
    Settings,
    Share,
    Table,
    Whole,
    flag,
)
from relval.settings.common import (
    Assets,
    Costs,
    Days,
    Destination,
    FeeBps,
    FileOptions,
    Limits,
    Period,
    Prediction,
    QuoteOptions,
    Run,
    Simulation,
    Workers,
)

__all__ = [
    "Assets", "Assignments", "Costs", "Count", "Days", "Destination", "FeeBps", "FileOptions",
    "Limits", "Names", "NonNegative", "Period", "Positive", "Prediction", "QuoteOptions", "Range",
    "Run", "Settings", "Share", "Simulation", "Table", "Whole", "Workers", "flag",
]  # fmt: skip
