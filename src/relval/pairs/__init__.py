"""Pairs trading: a stock against a partner."""

lazy from relval.pairs.commands.backtest import backtest, backtest_grid
lazy from relval.pairs.commands.forecast import forecast
lazy from relval.pairs.commands.replicate import replicate
lazy from relval.pairs.commands.scan import scan
lazy from relval.pairs.selection.clusters import structure
lazy from relval.pairs.settings import (
    BacktestSettings,
    ForecastSettings,
    GroupingSettings,
    RunSettings,
    ScanSettings,
)
lazy from relval.pairs.study import run

__all__ = [
    "BacktestSettings",
    "ForecastSettings",
    "GroupingSettings",
    "RunSettings",
    "ScanSettings",
    "backtest",
    "backtest_grid",
    "forecast",
    "replicate",
    "run",
    "scan",
    "structure",
]
