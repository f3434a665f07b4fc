"""The walk-forward loop, its schedule, and parallel work."""

from relval.walkforward.loop import (
    Fitted,
    Model,
    ModelOutputs,
    ModelState,
    ParallelConfig,
    WalkResult,
    advance,
    fit_folds,
    once_per_fold,
    step_folds,
    walk,
)
from relval.walkforward.parallel import Backend, parallel_map, single_threaded_blas, threads
from relval.walkforward.schedule import Fold, Schedule, position

__all__ = [
    "Backend",
    "Fitted",
    "Fold",
    "Model",
    "ModelOutputs",
    "ModelState",
    "ParallelConfig",
    "Schedule",
    "WalkResult",
    "advance",
    "fit_folds",
    "once_per_fold",
    "parallel_map",
    "position",
    "single_threaded_blas",
    "step_folds",
    "threads",
    "walk",
]  # fmt: skip
