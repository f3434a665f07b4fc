"""What a run's result says of ``learned``: its record, its paper book and its forecaster."""

from dataclasses import replace

import numpy as np

from relval.data import Prices
from relval.engine import Result, WalkForwardOutput
from relval.pairs.models.features import NAMES
from relval.pairs.models.record import DOUBTED, TRUSTED
from relval.pairs.settings import RunSettings
from relval.report import Figure, charts


def with_record(result: Result, run: WalkForwardOutput[Prices, RunSettings]) -> Result:
    """Add the table ``record``, with a row for each fold, its figures, and a note on any cash."""
    steps = run.tracks["learned"].flat()
    known = [step.extra["learning"] for step in steps]
    record = run.fold_table(
        rows=[round(each.rows) for each in known],
        t_statistic=[each.t_statistic for each in known],
        confidence=[each.confidence for each in known],
        paper_gain=[step.extra["paper"].sum() for step in steps],
        **dict(zip(NAMES, np.array([each.coefficients for each in known]).T, strict=True)),
    )
    notes = []
    if idle := (record["confidence"] == 0).sum():
        notes.append(
            f"In {idle:,} of {record.height:,} folds learned made no new trade, since its record "
            f"up to then showed no sure gain after costs. Had it always traded, as its paper "
            f"book does, it would have made {record['paper_gain'].sum():,.0f}."
        )
    starts = run.history.times[[fold.first for fold in run.folds]]
    evidence = [charts.bars(starts, record["t_statistic"])]
    evidence += [
        charts.line(starts[[0, -1]], [level, level], color=charts.GREY, dash="dot", width=1)
        for level in (DOUBTED, TRUSTED)
    ]
    figures = [
        Figure(
            "The record of learned",
            "The t-statistic of its paper book's gains before each fold. It trades above the lower "
            "line, and in full above the upper one.",
            evidence,
        ),
        Figure(
            "What learned has learned",
            "The last fold's weights: SDs of the forecast for one of each feature. Below zero, a "
            "move is undone. A number is a half-life in bars.",
            [charts.bars(NAMES, known[-1].coefficients)],
        ),
    ]
    result = replace(result, figures=[*result.figures[:2], *figures, *result.figures[2:]])
    return result.adding(notes=notes, tables={"record": record})
