"""Pairs trading: a stock against a partner."""

lazy from relval.pairs.commands.backtest import backtest, backtest_grid
lazy from relval.pairs.commands.basket_scan import baskets
lazy from relval.pairs.commands.forecast import forecast
lazy from relval.pairs.commands.replicate import replicate
lazy from relval.pairs.commands.scan import scan
lazy from relval.pairs.selection.clusters import structure
lazy from relval.pairs.settings import (
    BacktestSettings,
    BasketSettings,
    ForecastSettings,
    GroupingSettings,
    RunSettings,
    ScanSettings,
)
lazy from relval.pairs.study import run

__all__ = [
    "BacktestSettings",
    "BasketSettings",
    "ForecastSettings",
    "GroupingSettings",
    "RunSettings",
    "ScanSettings",
    "backtest",
    "backtest_grid",
    "baskets",
    "forecast",
    "replicate",
    "run",
    "scan",
    "structure",
]
