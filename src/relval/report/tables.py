"""Tables as people read them, for the page, the terminal and JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

_LABELS = {
    "dm_p": "Diebold-Mariano p",
    "dm_statistic": "Diebold-Mariano",
    "wilcoxon_p": "Wilcoxon p",
    "p_value": "p-value",
    "q_value": "q-value",
    "deflated_sharpe": "Deflated Sharpe, a probability",
    "r2": "R²",
    "break_even_fee_bps": "Break-even bp",
    "inside_share": "Inside the spread",
    "vol_error": "Error in vol points",
    "half_life": "Half-life",
    "turnover": "Turnover a year",
}
_CAPITALS = {"mse", "rmse", "mae", "nrmse", "pca", "atm", "iv", "sd"}
_PERCENT = ("_return", "_drawdown", "win_rate", "_share", "annual_volatility", "_exposure")
_PERCENT_NAMES = {"atm_vol", "risk_reversal", "butterfly", "implied_move"}
_PLAIN = ("year", "row", "date", "cutoff", "opened", "closed", "start", "end", "seed")


@dataclass(frozen=True)
class ReportTable:
    """A table in the report. If `printed`, the command line shows it too."""

    title: str
    caption: str
    frame: pl.DataFrame
    printed: bool = False

    @classmethod
    def of(cls, title: str, caption: str, rows: Sequence[Mapping[str, Any]], **more: Any) -> Self:
        """Make a view from records, which may differ in their keys."""
        return cls(title, caption, pl.DataFrame(rows, infer_schema_length=None), **more)

    def header(self) -> list[str]:
        """The columns' names for people."""
        return [label(name) for name in self.frame.columns]

    def numeric(self) -> list[bool]:
        """Which columns are aligned to the right."""
        return [dtype.is_numeric() for dtype in self.frame.dtypes]

    def cells(self, most: int) -> list[list[str]]:
        """The first `most` rows as text."""
        rows = self.frame.head(most).iter_rows(named=True)
        return [[format_value(name, value) for name, value in row.items()] for row in rows]


def label(name: str) -> str:
    """A column's name for people.

    >>> label("test_mse"), label("gross_sharpe")
    ('Test MSE', 'Gross Sharpe')
    """
    words = [word.upper() if word in _CAPITALS else word for word in name.split("_")]
    text = " ".join(words).replace("sharpe", "Sharpe")
    return _LABELS.get(name, text[:1].upper() + text[1:])


def format_value(name: str, value: Any) -> str:
    """A value for people, in the unit that its column's name implies.

    >>> format_value("max_drawdown", 0.1234), format_value("net", -1826.54)
    ('12.34%', '-1,827')
    >>> format_value("sharpe", float("nan"))
    'undefined'
    """
    if isinstance(value, list):
        return ", ".join(format_value(name, each) for each in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value) if name in _PLAIN or name.endswith("_id") else f"{value:,}"
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if not math.isfinite(value):
        return "undefined"
    if name.endswith(_PERCENT) or name in _PERCENT_NAMES:
        return f"{value:.2%}"
    if name == "deflated_sharpe":  # rounded down, so that it never seems to reach a level
        return f"{math.floor(value * 1000) / 1000:.1%}"
    if "sharpe" in name or name.startswith("difference_"):
        return f"{value:.2f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"


def json_values(value: Any) -> Any:
    """Convert numpy values, dates and tuples for strict JSON, where NaN becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        return json_values(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_values(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
