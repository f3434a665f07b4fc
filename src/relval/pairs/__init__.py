"""Pairs trading: a stock against a partner."""

from relval import lazy

__getattr__, __dir__, __all__ = lazy.exports(
    __name__,
    {
        "study": "run",
        "commands.backtest": "backtest backtest_grid",
        "commands.forecast": "forecast",
        "commands.replicate": "replicate",
        "commands.scan": "scan",
        "selection.clusters": "structure",
        "settings": "BacktestSettings ForecastSettings GroupingSettings RunSettings ScanSettings",
    },
)
