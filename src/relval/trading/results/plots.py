"""The figures of every trading report."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from relval.evaluation import drawdowns
from relval.report import Figure, charts
from relval.trading.ledger import Ledger
from relval.trading.results.measures import Evaluator, returns_at_capital

_CAPITALS = 10.0 ** np.arange(-2, 2.1, 0.25)


def trading_figures(
    ledgers: Mapping[str, Ledger],
    headline: str,
    evaluator: Evaluator,
    fee: float,
    hurdle: np.ndarray,
    yearly: pl.DataFrame,
) -> list[Figure]:
    """Return the figures, the main one first. Sharpe ratios are over the returns of `hurdle`."""
    lead = ledgers[headline]
    ordered, lived = {headline: lead, **ledgers}, evaluator.times[: len(lead.equity)]
    equities = [
        charts.line(
            evaluator.times[: len(each.equity)],
            each.equity / each.capital - 1,
            name,
            width=2.2 if each is lead else 1.2,
        )
        | {"zorder": int(each is lead)}
        for name, each in ordered.items()
    ]
    before_and_after = [
        charts.line(lived, lead.equity / lead.capital - 1, "net"),
        charts.line(lived, lead.gross.cumsum() / lead.capital, "gross", color=charts.GREY),
    ]
    costs = [
        charts.line(lived, paid.cumsum() / lead.capital, kind)
        for kind, paid in lead.costs.items()
        if paid.any()
    ]
    falls = charts.line(lived, -drawdowns(lead.equity, lead.capital), color=charts.RED)
    colours = np.where(yearly["net_return"] >= 0, charts.GREEN, charts.RED)
    years = charts.bars(yearly["year"].cast(str), yearly["net_return"], color=colours)
    weights = lead.weights
    sides = {"long": np.maximum(weights, 0), "short": np.minimum(weights, 0), "net": weights}
    exposure = [charts.line(lived, side.sum(axis=1), name) for name, side in sides.items()]
    in_percent = {
        "Gross against net": (
            f"The gap is what {headline} paid to trade and borrow.",
            before_and_after,
        ),
        "Costs by kind": (f"What {headline} paid, on the starting capital.", costs),
        "Drawdown": (f"How far {headline} stood below its peak.", [falls | {"fill": "tozeroy"}]),
        "Return by year": (f"{headline}, after costs.", [years]),
        "Exposure to the market": (
            f"What {headline} held, over its equity, without halted assets.",
            exposure,
        ),
    }
    first, *rest = (
        Figure(title, *parts, layout=charts.PERCENT)
        for title, parts in in_percent.items()
        if parts[1]
    )
    caption = "On the starting capital. Cash is the zero line."
    return [
        Figure("Return after costs", caption, equities, wide=True, layout=charts.PERCENT),
        *_against_capital(ordered, evaluator, hurdle),
        _against_fee(ordered, evaluator, fee, hurdle),
        first,
        *rest,
    ]


def _against_capital(
    ledgers: Mapping[str, Ledger], evaluator: Evaluator, hurdle: np.ndarray
) -> list[Figure]:
    traces = [
        charts.line(
            capitals := each.capital * _CAPITALS,
            [
                evaluator.sharpe(returns_at_capital(each, size) - hurdle[: len(each.equity)])
                for size in capitals
            ],
            name,
        )
        for name, each in ledgers.items()
        if each.costs["impact"].any()
    ]
    caption = (
        "The same weights at other sizes, with the run's in the middle. A run at another --capital "
        "differs where the cap on participation binds."
    )
    layout = {"xaxis": {"type": "log", "dtick": 1}}
    return (
        [
            Figure(
                "Sharpe ratio against capital", caption, traces, "capital", "Sharpe", layout=layout
            )
        ]
        if traces
        else []
    )


def _against_fee(
    ledgers: Mapping[str, Ledger], evaluator: Evaluator, fee: float, hurdle: np.ndarray
) -> Figure:
    fees, traces = np.linspace(0, max(4e4 * fee, 20), 21), []
    for name, each in ledgers.items():
        excess, turned = each.returns - hurdle[: len(each.equity)], each.traded / each.opening
        traces.append(
            charts.line(
                fees,
                [evaluator.sharpe(excess - (other / 1e4 - fee) * turned) for other in fees],
                name,
            )
        )
    return Figure(
        "Sharpe ratio against the fee",
        "The same trades at other fees.",
        traces,
        "fee, bp a side",
        "Sharpe",
    )
