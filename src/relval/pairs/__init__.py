"""Pairs trading: a stock against a partner."""

from typing import TYPE_CHECKING

from relval import lazy

if TYPE_CHECKING:
    from relval.pairs.backtesting import backtest, backtest_grid
    from relval.pairs.forecasting import forecast
    from relval.pairs.groups import structure
    from relval.pairs.replication import replicate
    from relval.pairs.scanning import scan
    from relval.pairs.study import run

__all__ = ["backtest", "backtest_grid", "forecast", "replicate", "run", "scan", "structure"]

__getattr__ = lazy.exports(
    __name__,
    {
        "backtest": "backtesting",
        "backtest_grid": "backtesting",
        "forecast": "forecasting",
        "replicate": "replication",
        "run": "study",
        "scan": "scanning",
        "structure": "groups",
    },
)
