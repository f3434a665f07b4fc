"""One evaluation for every study: measures, tests, and the verdict."""

from relval.evaluation.accuracy import errors, errors_by
from relval.evaluation.comparison import Difference, confidence_set, diebold_mariano, wilcoxon
from relval.evaluation.forecasts import Scores, Scoring, compare, score_forecasts
from relval.evaluation.performance import (
    compare_sharpe,
    deflated_sharpe,
    drawdowns,
    sharpe,
    sharpe_interval,
)
from relval.evaluation.verdict import Verdict, on_forecast, on_strategy

__all__ = [
    "Difference", "Scores", "Scoring", "Verdict", "compare", "compare_sharpe",
    "confidence_set", "deflated_sharpe", "diebold_mariano", "drawdowns", "errors", "errors_by",
    "on_forecast", "on_strategy", "score_forecasts", "sharpe", "sharpe_interval", "wilcoxon",
]  # fmt: skip
