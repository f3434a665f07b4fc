"""From a saved trading model to orders that can be sent."""

from typing import Any

import polars as pl

from relval.data import Prices
from relval.engine import Latest, Outlook


def remember(prices: Prices) -> Any:
    """The last closes of a run, against which new prices are rebased."""
    return None


def align(memory: Any, prices: Prices) -> tuple[Prices, list[str]]:
    """Put new prices on the saved run's assets and scale."""
    return prices, []


def order_sheet(
    latest: Latest[Prices, Any], *, capital: float, lot: int = 1, about: pl.DataFrame | None = None
) -> Outlook:
    """Targets and orders for the newest close. `about` has ``asset`` and columns to show beside."""
    raise NotImplementedError
