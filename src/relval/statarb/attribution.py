"""Where the headline's profit came from, and how much of it would outlast a delay."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import Prices
from relval.report import Figure, ReportTable, charts
from relval.statarb.rules.features import BUILT_IN
from relval.statarb.user_signals.panel import is_scored, signal_names
from relval.statarb.user_signals.ranks import ranks
from relval.trading import Decisions, Evaluator, Ledger, Orders, settle

DELAYS = (1, 2, 5, 20)
OTHER_PARTS = _MARKET, _REST, _COSTS = "equal weights", "limits and fills", "costs"
"""The parts of the profit by signal that are no signal's."""
_SIZES = ("least traded third", "middle third", "most traded third")


def attribution(
    prices: Prices,
    first: int,
    ledger: Ledger,
    steps: Sequence[Decisions],
    hurdle: np.ndarray | None = None,
) -> pl.DataFrame:
    """Split a ledger's profit in several ways. The parts of each ``by`` sum to the net profit.

    Parameters
    ----------
    first : the bar of `prices` on which the ledger starts.
    steps : the model's. A ``twin_return`` among their extras gives the split by factor and
        residual, and ``earned`` that by signal.
    hurdle : for a long-only account, the returns of equal weights, which no signal earned.
    """
    bars, gains, gross = len(ledger.equity), ledger.gains, float(ledger.gross.sum())
    before = np.vstack([np.zeros_like(ledger.held[:1]), ledger.held[:-1]])
    splits: dict[str, Mapping[str, float]] = {}
    if "earned" in steps[0].extra:
        earned: dict[str, float] = {}
        for step in steps:
            for name, daily in step.extra["earned"].items():
                earned[name] = earned.get(name, 0.0) + float(daily.sum())
        if any(name.endswith(BUILT_IN) for name in earned):  # a regressor's can't be split
            earned = dict.fromkeys(signal_names(prices), 0.0) | earned
        if hurdle is not None:
            earned[_MARKET] = float(hurdle @ ledger.opening)
        splits["signal"] = earned | {_REST: gross - sum(earned.values())}
    longs = _gains_of_longs(ledger, before)
    splits["side"] = {"long": longs, "short": gross - longs}
    if "sector" in prices.tags:
        sectors, by_asset = prices.tags["sector"], gains.sum(axis=0)
        splits["sector"] = {
            name or "none": by_asset[sectors == name].sum() for name in np.unique(sectors).tolist()
        }
    if prices.value_traded is not None:
        splits["size"] = _by_size(prices.rows(slice(first - 1, first - 1 + bars)), gains)
    if "twin_return" in steps[0].extra:
        twins = np.concatenate([step.extra["twin_return"] for step in steps])[:bars]
        factor = float(np.nansum(before * ledger.market.marks[:bars] * twins))
        splits["factor"] = {"twins": factor, "residuals": gross - factor}
    costs = {_COSTS: -float(ledger.total_costs.sum())}
    rows = [
        (by, part, float(profit))
        for by, parts in splits.items()
        for part, profit in (*parts.items(), *costs.items())
    ]
    return pl.DataFrame(rows, ["by", "part", "profit"], orient="row")


def delays(ledger: Ledger, steps: Sequence[Decisions], evaluator: Evaluator) -> pl.DataFrame:
    """Settle the same orders again, each sent so many bars late. Give the Sharpe ratios."""
    lengths = np.array([step.days for step in steps])
    orders, rows = Orders.joined([step.orders for step in steps], lengths.cumsum() - lengths), []
    for delay in (0, *DELAYS):
        late = (
            settle(ledger.market, replace(orders, day=orders.day + delay), ledger.capital)
            if delay
            else ledger
        )
        ratios = map(evaluator.sharpe, (late.gross / late.opening, late.returns))
        rows.append((delay, *ratios, evaluator.annual(late.returns)))
    return pl.DataFrame(rows, ["delay", "gross_sharpe", "sharpe", "annual_return"], orient="row")


def exhibits(headline: str, parts: pl.DataFrame, late: pl.DataFrame) -> dict[str, list]:
    """Return the report's ``figures`` and ``views`` of an `attribution` and its `delays`."""
    figures = [
        Figure(
            "Profit by signal",
            f"What {headline} earned on the holdings that each signal led to, with their hedges.",
            [charts.bars(own["part"].to_list(), own["profit"])],
            wide=True,
        )
        for own in [parts.filter(by="signal")]
        if own.height
    ]
    figures.append(
        Figure(
            "Sharpe ratio against a delay",
            "The same orders, sent so many bars later than the run sent them.",
            [
                charts.bars(late["delay"].cast(str).to_list(), late[column], name)
                for column, name in (("gross_sharpe", "before costs"), ("sharpe", "after costs"))
            ],
            x="Bars",
        )
    )
    caption = f"Of {headline}, in money. Each way of splitting it sums to the net profit."
    return {"figures": figures, "views": [ReportTable("Attribution of the profit", caption, parts)]}


def _gains_of_longs(ledger: Ledger, before: np.ndarray) -> float:
    """A holding that changes side at the open counts on each side for its part of the bar."""
    market, bars = ledger.market, len(before)
    fills = market.fills[1 : bars + 1]
    early = np.where(before > 0, before * (fills - market.marks[:bars]), 0.0)
    late = np.where(ledger.held > 0, ledger.held * (ledger.marks - fills), 0.0)
    return float(early.sum() + late.sum())


def _by_size(before: Prices, gains: np.ndarray) -> dict[str, float]:
    """By thirds of the members' median value traded, on the bar before each gain."""
    assert before.value_traded is not None
    ranked = ranks(np.where(is_scored(before), before.value_traded, np.nan))
    counts = np.maximum((~np.isnan(ranked)).sum(axis=1, keepdims=True), 1).astype(np.float32)
    thirds = np.nan_to_num(len(_SIZES) * (ranked + 0.5) / counts, nan=len(_SIZES)).astype(np.int8)
    sums = np.bincount(thirds.ravel(), gains.ravel(), len(_SIZES) + 1)
    return dict(zip((*_SIZES, "halted, or no longer a member"), sums.tolist(), strict=True))
