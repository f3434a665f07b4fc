"""From a saved trading model to orders that can be sent."""

from typing import Any

import numpy as np
import polars as pl

from relval.data import Prices, read_lookup
from relval.engine import Latest, Outlook
from relval.errors import listed
from relval.trading.access import last_marks


def order_sheet(
    latest: Latest[Prices, Any], *, capital: float, lot: int = 1, about: pl.DataFrame | None = None
) -> Outlook:
    """Targets and orders for the close after the newest one.

    `capital` and `lot` are the run's. `about` has ``asset`` and columns to show beside the orders.
    Shares are in the units that trade: each target's value is kept, at the close as it was quoted.
    """
    prices, options, wanted = latest.history, latest.options, latest.output.wanted
    marks, lot = last_marks(prices.closes), options.lot or lot
    quoted = marks if prices.unadjusted is None else last_marks(prices.unadjusted)
    exact = wanted * np.nan_to_num(marks / quoted, nan=1.0) * (options.capital or capital) / capital
    holdings = {}
    if options.holdings:
        holdings = dict(read_lookup(options.holdings, key="asset", value="shares").iter_rows())
    held = np.array([holdings.get(asset) or 0.0 for asset in prices.assets])
    target = np.round(exact / lot) * lot
    # Orders are whole lots, but a holding that is to go goes entirely.
    order = np.where(target == 0, -held, np.round((target - held) / lot) * lot) + 0.0
    order[np.isnan(quoted)] = 0.0
    sheet = pl.DataFrame(
        {
            "date": prices.times[[-1] * len(held)],
            "asset": prices.assets,
            "price": quoted,
            "held": held,
            "target": target + 0.0,
            "order": order,
            "order_value": order * quoted,
            "exact_target": exact,
        },
        nan_to_null=True,
    )
    shown = pl.Series((exact != 0) | (held != 0))
    if about is not None:
        sheet = sheet.join(about, on="asset", how="left", maintain_order="left")
    names = np.array(prices.assets)
    warnings = {
        "You hold assets that the run doesn't know, and they get no order": sorted(
            holdings.keys() - set(names)
        ),
        "No price at all in the data, so no order": names[np.isnan(quoted) & shown.to_numpy()],
        "No price on the newest date, so the order may not fill": names[
            np.isnan(prices.closes[-1]) & (order != 0)
        ],
        "The target is under half a lot, so it is zero": names[(exact != 0) & (target == 0)],
    }
    notes = [f"{what}: {listed(which)}." for what, which in warnings.items() if len(which)]
    if not shown.any():
        notes.append("The model wants no holdings: it stays in cash.")
    return Outlook(sheet.filter(shown).with_columns(verdict=pl.lit(latest.verdict)), notes)
