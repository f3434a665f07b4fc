"""The walk-forward loop, its schedule, and parallel work."""

from relval.walkforward.loop import (
    Carry,
    Effort,
    Fitted,
    Model,
    Track,
    Walk,
    advance,
    fitted_in_order,
    once_per_fold,
    walk,
)
from relval.walkforward.parallel import Backend, each, steady_blas, threads
from relval.walkforward.schedule import Fold, Schedule, position

__all__ = [
    "Backend", "Carry", "Effort", "Fitted", "Fold", "Model", "Schedule", "Track", "Walk",
    "advance", "each", "fitted_in_order", "once_per_fold", "position", "steady_blas", "threads",
    "walk",
]  # fmt: skip
