"""What a search for leaks found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import polars as pl

from relval.errors import join_names
from relval.report import json_values

ROWS = "(rows)"
"""Stands for a column's name where it is the choice of rows that depends on the future."""
OUTPUT = "the output"
"""Stands for all the columns."""


@dataclass(frozen=True, kw_only=True)
class Leak:
    """An output that moved when only later data did.

    Attributes
    ----------
    reach : the furthest that it was seen to look ahead, in distinct times.
    whole_sample : whether it looks as far as the data goes.
    row, cut : the keys of one row that moved, when the data after `cut` changed.
    was, became : that row's two values.
    """

    column: str
    reach: int
    whole_sample: bool
    row: Mapping[str, Any]
    cut: Any
    was: Any
    became: Any


@dataclass(frozen=True, kw_only=True)
class LeakReport:
    """What a search found: a leak, no leak, or that something was not tested.

    Attributes
    ----------
    random : the outputs that differ on equal input, and so can't be tested.
    untested : the reason for each other output that was never compared.
    notes : what was tried, and what the search can't see.
    """

    leaks: Sequence[Leak] = ()
    random: Sequence[str] = ()
    untested: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @property
    def finding(self) -> Literal["leak", "no leak", "not tested"]:
        """The answer. It is ``"no leak"`` only if every output was compared."""
        if self.leaks:
            return "leak"
        return "not tested" if self.random or self.untested else "no leak"

    @property
    def columns(self) -> list[str]:
        """The outputs that depend on the future."""
        return [leak.column for leak in self.leaks]

    @property
    def deterministic(self) -> bool:
        """Whether equal input gave equal output."""
        return not self.random

    @property
    def verdict(self) -> str:
        """The finding in words."""
        sentences = []
        if self.leaks:
            sentences.append(f"Leak: these depend on the future: {join_names(self.columns, 30)}.")
        reasons = dict.fromkeys(self.random, "it is not deterministic, so fix its seed")
        reasons |= self.untested
        for reason in dict.fromkeys(reasons.values()):
            names = [name for name in reasons if reasons[name] == reason]
            sentences.append(f"Not tested: {join_names(names)}: {reason}.")
        return " ".join(sentences) or "No leak found."

    def __repr__(self) -> str:
        return f"<LeakReport: {self.verdict}>"

    def table(self) -> pl.DataFrame:
        """One row for each leak, in words."""
        rows = [
            (
                leak.column,
                "the whole sample"
                if leak.whole_sample
                else f"{leak.reach:,} step{'' if leak.reach == 1 else 's'}",
                ", ".join(f"{key} {value}" for key, value in leak.row.items()),
                *(
                    f"{value:.6g}" if isinstance(value, float) else str(value)
                    for value in (leak.was, leak.became)
                ),
                str(leak.cut),
            )
            for leak in self.leaks
        ]
        names = ("column", "looks_ahead", "example", "was", "became", "changed_after")
        return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")

    def summary(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        found = {
            "verdict": self.verdict,
            "finding": self.finding,
            "columns": self.columns,
            "deterministic": self.deterministic,
        }
        return json_values(found | asdict(self))
