"""Would it pay? What followed forecasts of each size, beside the cost of crossing the spread."""

import itertools
import math
from typing import Any

import numpy as np
import polars as pl

from relval.auction.day import BP
from relval.auction.history import AuctionData
from relval.evaluation.performance import FEWEST_DAYS

_EDGES = (0, 50, 75, 90, 95, 100)  # percentiles of the forecasts' size
_LARGEST, _BEYOND = "95% to 100%", "over half the spread"
_EVIDENCE = 2  # standard errors
_SCHEMA = {"band": pl.String, "rows": pl.Int64, "days": pl.Int64} | dict.fromkeys(
    ("forecast", "realised", "half_spread", "round_trip", "net", "standard_error"), pl.Float64
)

CAPTION = (
    "In basis points, by size of forecast. Realised is the mean target in its direction. "
    "A round trip goes in at the bid or ask, measured from the wap, and out for half the spread. "
    "Fees, impact and the index hedge would add to it. The standard error is of net, by day."
)


def payoff_table(forecasts: pl.DataFrame, history: AuctionData) -> pl.DataFrame:
    """A row for each band of one model's forecasts, which are for the history's last rows.

    Rows are left out that have no target, a forecast of zero, or a blank or crossed quote.
    """
    bid, ask, wap = (history[name][-len(forecasts) :] for name in ("bid_price", "ask_price", "wap"))
    predicted, actual = (forecasts[name].to_numpy() for name in ("predicted", "actual"))
    with np.errstate(all="ignore"):
        half = (ask - bid) / (2 * wap) * BP
        trip = half + np.where(predicted > 0, ask - wap, wap - bid) / wap * BP
    realised = np.sign(predicted) * actual
    columns = {"forecast": np.abs(predicted), "realised": realised, "half_spread": half}
    columns |= {"round_trip": trip, "net": realised - trip}
    rows = pl.DataFrame({"day": forecasts["date_id"], **columns})
    rows = rows.filter(
        pl.col("net").is_finite(), pl.col("forecast") > 0, pl.col("half_spread") >= 0
    )
    rows = rows.sort("forecast", maintain_order=True)
    bands = {
        f"{low}% to {high}%": rows[len(rows) * low // 100 : len(rows) * high // 100]
        for low, high in itertools.pairwise(_EDGES)
    }
    bands[_BEYOND] = rows.filter(pl.col("forecast") > pl.col("half_spread"))
    return pl.DataFrame([_band(name, own) for name, own in bands.items() if len(own)], _SCHEMA)


def payoff_sentence(table: pl.DataFrame) -> str:
    """Whether trading the largest forecasts would have covered the spread."""
    bands = table.rows_by_key("band", named=True, unique=True)
    if (largest := bands.get(_LARGEST)) is None:
        return "There is nothing to trade on."
    moves = (
        f"the largest 5% of its forecasts realised {largest['realised']:.1f} bp, against half a "
        f"quoted spread of {largest['half_spread']:.1f} bp and a round trip of "
        f"{largest['round_trip']:.1f} bp"
    )
    if _pays(largest):
        return f"It might pay: {moves}, before fees, impact and the index hedge."
    if _BEYOND in bands and _pays(beyond := bands[_BEYOND]):
        return (
            f"It might pay where the spread is narrow: {moves}, but those over half the spread "
            f"netted {beyond['net']:.1f} bp, before fees, impact and the index hedge."
        )
    lead = "It would not pay to cross" if largest["net"] <= 0 else "It isn't shown to cover"
    return f"{lead} the spread: {moves}."


def _pays(band: dict[str, Any]) -> bool:
    return bool(band["days"] >= FEWEST_DAYS and band["net"] > _EVIDENCE * band["standard_error"])


def _band(name: str, rows: pl.DataFrame) -> dict[str, Any]:
    """The means, and the standard error of the mean net with each day as one draw."""
    means = {column.name: float(column.to_numpy().mean()) for column in rows.drop("day")}
    days, places = np.unique_inverse(rows["day"].to_numpy())
    gaps = np.bincount(places, rows["net"].to_numpy() - means["net"])
    variance = gaps @ gaps * len(days) / (len(days) - 1) if len(days) > 1 else math.nan
    error = math.sqrt(variance) / len(rows)
    return {"band": name, "rows": len(rows), "days": len(days), **means, "standard_error": error}
