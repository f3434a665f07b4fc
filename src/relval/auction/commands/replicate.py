"""``auction replicate``: the write-up's own path."""

from dataclasses import replace
from typing import Any

import polars as pl

from relval.auction.settings import ReplicateSettings, RunSettings
from relval.auction.study import STUDY
from relval.data import Source
from relval.engine import Result, compute_and_save
from relval.engine.models.model_set import ModelSet
from relval.engine.runner import run_history
from relval.errors import DataError
from relval.report import ReportTable
from relval.settings import with_settings

_SPLIT_DAY = 435
_PUBLISHED = {"stocks": 200, "smallest weight": 0.001, "largest weight": 0.04, "sum of weights": 1}
"""The write-up's only figures are its index weights, to three decimals."""


@with_settings(ReplicateSettings)
def replicate(rows: Source, settings: ReplicateSettings) -> Result:
    """Run the write-up's features, its weights by regression and `notebook`, split after day 435.

    The weights and the stocks' statistics come from the training days, where the write-up takes
    them from every day.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of the competition's train.csv.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> replicate(simulate(days=3, assets=3), split_day=1).scored
    (2, 2)
    """
    return compute_and_save(settings, lambda _: _replicate(rows, settings))


def _replicate(rows: Source, settings: ReplicateSettings) -> Result:
    shared = settings.record() | {"jobs": settings.jobs, "cluster": settings.cluster}
    del shared["split_day"]
    plan = RunSettings.of(None, shared | {"models": "notebook", "weight_method": "regression"})
    history, provenance = STUDY.read(rows, plan)
    split, notes = _SPLIT_DAY if settings.split_day is None else settings.split_day, []
    span = f"The rows run from day {history.times[0]} to {history.times[-1]}"
    if history.times[0] <= split < history.times[-1]:
        plan = replace(plan, start=str(split + 1))
    elif settings.split_day is None:
        notes.append(f"{span}, so their last tenth is scored, and not the days after {split}.")
    else:
        raise DataError(f"{span}, so --split-day {split} leaves none on one side. Choose another.")
    result = run_history(STUDY, history, provenance, plan, ModelSet.of(STUDY, plan))
    source = _beside(result.tables.get("weights"))
    caption = "The write-up gives its weights, and stops before it scores a model."
    return replace(
        result, command="replicate", title="The write-up's path", settings=settings, saved=None
    ).adding(
        notes=notes,
        views=[ReportTable.of("The write-up and ours", caption, source, printed=True)],
        details={"source": source},
    )


def _beside(weights: pl.DataFrame | None) -> list[dict[str, Any]]:
    ours: list[Any] = [float("nan")] * len(_PUBLISHED)
    if weights is not None:
        weight = weights["weight"].to_numpy()
        ours = [len(weight), weight.min(), weight.max(), weight.round(3).sum()]
    return [
        {"figure": name, "write_up": float(theirs), "ours": round(float(own), 3)}
        for (name, theirs), own in zip(_PUBLISHED.items(), ours, strict=True)
    ]
