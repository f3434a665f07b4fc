"""Scoring a table of forecasts against a baseline, with the day as the unit of evidence."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from relval.errors import DataError
from relval.evaluation.accuracy import MEASURES, errors_by
from relval.evaluation.comparison import confidence_set, diebold_mariano, wilcoxon
from relval.evaluation.performance import FEWEST_DAYS
from relval.evaluation.verdict import LEVEL, Verdict, on_forecast


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """How a study's forecasts are judged.

    Attributes
    ----------
    time : the column that holds the day.
    loss : the measure that is tested.
    horizon : the days that each label spans.
    average : whether a measure is taken over all ``"rows"``, or on each of the ``"days"`` and
        then averaged.
    verb : what the verdict says that a model does better.
    """

    time: str
    baseline: str
    loss: Literal["mse", "mae"] = "mse"
    horizon: int = 1
    average: Literal["rows", "days"] = "rows"
    verb: str = "forecasts"


@dataclass(frozen=True)
class Scores:
    """Measures by model, the tests, the verdict, and the measures by model and day."""

    models: dict[str, dict[str, Any]]
    comparisons: list[dict[str, Any]]
    verdict: Verdict
    daily: pl.DataFrame


def score_forecasts(
    forecasts: pl.DataFrame, scoring: Scoring, *, headline: str, trials: int = 1, seed: int = 0
) -> Scores:
    """Score every model against the baseline, and the headline against every model.

    Parameters
    ----------
    forecasts : ``model``, ``predicted``, ``actual`` and the time. Every model must have a forecast
        for the same rows; those with a blank ``actual`` are not scored.
    trials : the variants tried on this data. Those beyond this table's models tighten the level
        at which the baseline must fall out of the model confidence set.
    """
    names = forecasts["model"].unique(maintain_order=True).to_list()
    daily = errors_by(forecasts, scoring.time)
    if daily.is_empty():
        raise DataError("Nothing can be scored: no row in the scored period has an outcome.")
    totals = errors_by(forecasts)
    if totals["rows"].n_unique() > 1 or totals.height < len(names):
        raise ValueError(f"The models were not scored on the same rows: {totals['model', 'rows']}")
    if scoring.average == "days":
        totals = daily.group_by("model").agg(pl.col("rows").sum(), pl.col(*MEASURES).mean())
    losses = {name: daily.filter(model=name)[scoring.loss].to_numpy() for name in names}
    days = len(losses[headline])
    measured = totals.fill_null(math.nan).rows_by_key("model", named=True, unique=True)
    models = {name: {**measured[name], "days": days} for name in names}

    rivals = [name for name in names if name != scoring.baseline]
    pairs = [(name, scoring.baseline) for name in rivals]
    pairs += [(headline, name) for name in rivals if name != headline]
    comparisons = [compare(*pair, losses, horizon=scoring.horizon) for pair in pairs]
    p_value = compare(headline, scoring.baseline, losses, horizon=scoring.horizon)["dm_p"]

    share = min(len(rivals) / trials, 1)
    chance = f"among {trials:,} trials, that could be luck" if p_value >= LEVEL * share else ""
    if len(rivals) > 1 and days >= FEWEST_DAYS:
        best = confidence_set(losses, size=LEVEL * share, seed=seed)
        for name in names:
            models[name]["in_confidence_set"] = name in best
        if scoring.baseline in best:
            tried = max(trials, len(rivals))
            chance = f"among {tried:,} trials, the model confidence set keeps {scoring.baseline}"
    ratio = _ratio(models[headline][scoring.loss], models[scoring.baseline][scoring.loss])
    verdict = on_forecast(
        headline,
        scoring.baseline,
        loss=scoring.loss,
        ratio=ratio,
        p_value=p_value,
        days=days,
        chance=chance,
        verb=scoring.verb,
    )
    return Scores(models, comparisons, verdict, daily)


def compare(
    model: str, baseline: str, losses: Mapping[str, np.ndarray], *, horizon: int = 1
) -> dict[str, Any]:
    """One row of ``comparisons``: two models' losses, by day or by row, under both tests."""
    dm = diebold_mariano(losses[model], losses[baseline], horizon=horizon)
    ranks = wilcoxon(losses[model], losses[baseline], horizon=horizon)
    return {
        "model": model,
        "baseline": baseline,
        "loss_ratio": _ratio(losses[model].mean(), losses[baseline].mean()),
        "difference": dm.mean,
        "standard_error": dm.standard_error,
        "dm_statistic": dm.statistic,
        "dm_p": dm.p_value,
        "wilcoxon_p": ranks.p_value,
    }


def _ratio(loss: float, baseline: float) -> float:
    return float(loss / baseline) if baseline > 0 else math.nan
