"""What ``options hedge`` and ``options backtest`` share: a refit and a decision at each close."""

from dataclasses import replace
from typing import Any, cast

from relval.engine import Study
from relval.options import study
from relval.options.desk.history import FEWEST_DAYS
from relval.walkforward import Schedule


def _schedule(settings: Any) -> Schedule:
    """Refit at each close, on up to ``--window`` days that end with it."""
    fewest = min(settings.window, FEWEST_DAYS)
    return Schedule(window=fewest, refit="day", gap=-1, expanding=True, longest=settings.window)


DESK_STUDY: Study[Any, Any] = replace(
    cast("Study[Any, Any]", study.STUDY),
    schedule=_schedule,
    forecasts=None,
    anomalies=lambda saved, quotes: [],  # each day's output is from that day's own quotes
)
