"""``relval inspect``: how a file is understood."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from relval.data import Provenance, Source, read_auction, read_prices, read_quotes
from relval.errors import SettingsError, join_names, suggest
from relval.settings import QuoteOptions, with_settings


@dataclass(frozen=True, eq=False)
class Inspection:
    """The clean table, and the account of how it was made."""

    kind: str
    table: pl.DataFrame
    provenance: Provenance

    def summary(self) -> dict[str, Any]:
        """The account, as JSON values."""
        names = {"names": self.table.columns[1:]} if self.kind == "prices" else {}
        return {"kind": self.kind, **self.provenance.record(), **names}

    def facts(self) -> dict[str, Any]:
        """The account's sizes and names, each short enough for one line."""
        facts = {"kind": self.kind, "range": f"{self.provenance.first} to {self.provenance.last}"}
        for name, value in self.provenance.facts.items():
            if isinstance(value, dict):
                value = ", ".join(f"{key}={item}" for key, item in value.items())
            if value != "" and not isinstance(value, list):
                facts[name] = value
        return facts | (
            {"names": join_names(self.table.columns[1:])} if self.kind == "prices" else {}
        )


@with_settings(QuoteOptions)
def inspect(
    source: Source,
    settings: QuoteOptions,
    *,
    kind: Literal["prices", "options", "auction"] = "prices",
) -> Inspection:
    """Read `source` as a study would. For prices, the table has ``date`` and each asset's closes.

    Parameters
    ----------
    source : a file, a folder, a glob, a list of those, or a pandas or polars frame.
    kind : what it holds.

    Examples
    --------
    >>> rows = pl.DataFrame({"Ticker": ["NA", "NA"], "Date": [20240103, 20240102], "Last": [2, 1]})
    >>> inspect(rows).table.rows()
    [(datetime.date(2024, 1, 2), 1.0), (datetime.date(2024, 1, 3), 2.0)]
    """
    if kind == "prices":
        prices, provenance = read_prices(source, settings)
        return Inspection(kind, prices.frame(), provenance)
    readers: dict[str, Any] = {"options": read_quotes, "auction": read_auction}
    if kind not in readers:
        raise SettingsError(f"There is no kind {kind!r}. {suggest(kind, ['prices', *readers])}")
    return Inspection(kind, *readers[kind](source, settings))
