"""``relval combine``: finished runs as the parts of one portfolio."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from relval.api.run_returns import open_runs, shared_returns, starting_capital
from relval.data import Calendar, Provenance, fingerprint, plain_time
from relval.engine import Result, compute_and_save
from relval.errors import SettingsError, join_names
from relval.evaluation import Verdict, drawdowns, on_strategy
from relval.evaluation.verdict import LEVEL
from relval.report import Figure, ReportTable, charts
from relval.settings import CombineSettings
from relval.trading import Evaluator
from relval.trading.blending import FEWEST_PERIODS, blend_weights

BLEND, EQUAL = "blend", "equal weights"
_MOST_RUNS = 100
_FEWEST_SCORED = 20
_MOST_MARKET_CORRELATION = 0.5


def combine(
    *runs: str | Path | Result | Sequence[str | Path | Result],
    weights: Literal["sharpe", "risk"] = "sharpe",
    trials: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    """Correlate the headlines of finished trading runs, and blend them.

    The blend splits one capital among the runs. Each day's weights come from the returns up to two
    days before, as an order takes a day to fill. The verdict counts the trials of every run.

    Parameters
    ----------
    runs : two or more folders or results, of any trading study; or one list of them.
    weights : by past Sharpe ratios, shrunk toward their mean; or by ``"risk"`` alone.
    trials : count at least so many, for what you have tried elsewhere.
    seed : of the intervals.
    out, overwrite : the folder for the report and the tables, and whether to replace one.

    Returns
    -------
    A result with ``returns``, ``weights`` and ``correlations``.

    Examples
    --------
    >>> from relval import pairs
    >>> from relval.simulation import stocks
    >>> first, second = (pairs.backtest(stocks.prices(assets=2, seed=seed)) for seed in (0, 1))
    >>> list(combine(first, second).models)
    ['blend', 'equal weights', 'pairs 1', 'pairs 2']
    """
    given = [run for each in runs for run in (each if isinstance(each, list | tuple) else [each])]
    if not 2 <= len(given) <= _MOST_RUNS:
        raise SettingsError(f"Give from 2 to {_MOST_RUNS} runs to combine, not {len(given)}.")
    chosen = {
        "weights": weights,
        "trials": trials,
        "seed": seed,
        "out": out,
        "overwrite": overwrite,
    }
    settings = CombineSettings.of(None, chosen)
    return compute_and_save(
        settings, lambda _: _combine(open_runs(given, (BLEND, EQUAL)), settings)
    )


def _combine(runs: dict[str, Result], settings: CombineSettings) -> Result:
    names, (times, returns) = list(runs), shared_returns(runs, FEWEST_PERIODS + _FEWEST_SCORED)
    calendar = Calendar.infer(times, holidays=False)
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = np.corrcoef(returns, rowvar=False)
    weights = blend_weights(returns, calendar.bars_per_year, by_sharpe=settings.weights == "sharpe")
    times, returns, weights = (each[FEWEST_PERIODS:] for each in (times, returns, weights))
    series = {BLEND: (weights * returns).sum(axis=1), EQUAL: returns.mean(axis=1)}
    series |= dict(zip(names, returns.T, strict=True))
    evaluator = Evaluator(times, calendar, max(_trials(runs), settings.trials or 1), settings.seed)
    models = {name: _measures(each, evaluator) for name, each in series.items()}
    stamps, first, last = calendar.stamps(times), plain_time(times[0]), plain_time(times[-1])
    pairs = [(a, b, correlations[i, j]) for i, a in enumerate(names) for j, b in enumerate(names)]
    growth = (1 + pl.col("net")).cum_prod()
    tables = {
        "returns": _long(stamps, "model", "net", series).with_columns(
            gross=(growth - growth.shift(fill_value=1)).over("model"),
            costs=0.0,
            equity=growth.over("model"),
        ),
        "weights": _long(stamps, "run", "weight", dict(zip(names, weights.T, strict=True))),
        "correlations": pl.DataFrame(pairs, ["run", "other", "correlation"], orient="row"),
    }
    distinct = [
        {"run": a, "other": b, "correlation": value}
        for a, b, value in pairs
        if names.index(a) < names.index(b)
    ]
    parts = [
        {
            "run": name,
            "headline": run.headline,
            "finding": run.verdict.finding,
            "capital": starting_capital(run),
            "mean_weight_share": float(own.mean()),
        }
        for (name, run), own in zip(runs.items(), weights.T, strict=True)
    ]
    return Result(
        study="relval",
        command="combine",
        title="A blend of runs",
        settings=settings,
        provenance=Provenance(
            name=join_names(names), fingerprint=fingerprint(returns), first=first, last=last
        ),
        scored=(first, last),
        headline=BLEND,
        models=models,
        highlights=("sharpe", "annual_return", "annual_volatility", "max_drawdown"),
        verdict=_verdict(runs, models[BLEND], evaluator.trials),
        comparisons=[
            {"model": BLEND, "baseline": name} | evaluator.compare(series[BLEND], each)
            for name, each in series.items()
            if name != BLEND
        ],
        notes=[
            f"The first {FEWEST_PERIODS} shared days only set the first weights.",
            "Orders are not netted between runs, and moving capital between them is free.",
            *(
                f"The verdict on {name}: {run.verdict.text}"
                for name, run in runs.items()
                if run.verdict.finding == "edge"  # it says what the edge assumes
            ),
        ],
        tables=tables,
        figures=_figures(times, series, names, weights, correlations),
        views=[
            ReportTable.of(
                "Runs",
                "With each one's own finding and capital, and its share of the blend.",
                parts,
                printed=True,
            ),
            ReportTable.of(
                "Correlations", "Of net returns, over all the shared days.", distinct, printed=True
            ),
        ],
        details={"trials": evaluator.trials},
    )


def _trials(runs: dict[str, Result]) -> int:
    """The blend itself, and each market's count: the latest of its runs has counted the others."""
    counts: dict[tuple[str, str], list[int]] = {}
    for run in runs.values():
        counts.setdefault((run.study, run.provenance.fingerprint), []).append(
            run.details.get("trials", 1)
        )
    return 1 + sum(max(*each, len(each)) for each in counts.values())


def _measures(returns: np.ndarray, evaluator: Evaluator) -> dict[str, float]:
    return evaluator.evidence(returns) | {
        "annual_return": evaluator.annual(returns),
        "annual_volatility": float(returns.std(ddof=1) * evaluator.calendar.bars_per_year**0.5),
        "max_drawdown": float(drawdowns(np.cumprod(1 + returns), 1.0).max()),
    }


def _verdict(runs: dict[str, Result], measures: dict[str, float], trials: int) -> Verdict:
    """A blend has no edge that rests on what its runs' own verdicts discounted."""
    verdict = on_strategy("the blend", measures, trials=trials)
    verdict = Verdict(verdict.text[0].upper() + verdict.text[1:], verdict.finding)
    doubts = {name: why for name, run in runs.items() if (why := _doubt(run))}
    if verdict.finding != "edge" or not doubts:
        capitals = join_names(
            f"{starting_capital(run):,.0f} for {name}" for name, run in runs.items()
        )
        return verdict.adding(f"This is at each run's own capital: {capitals}.")
    reasons = "; ".join(f"{name} {why}" for name, why in doubts.items())
    return Verdict(
        f"No edge is claimed for the blend (Sharpe {measures['sharpe']:.2f}): {reasons}."
    )


def _doubt(run: Result) -> str | None:
    own = run.models[run.headline]
    if run.details.get("suspect_signals"):
        return "saw a signal that seems to know the future"
    if abs(own.get("market_correlation") or 0) > _MOST_MARKET_CORRELATION:
        return "moves with its market, whose rise is no edge"
    if (
        run.verdict.finding != "edge"
        and (own.get("deflated_sharpe") or 0) >= 1 - LEVEL
        and (own.get("sharpe_low") or 0) > 0
    ):
        return "owes its own result to its market or to price jumps"
    return None


def _long(stamps: pl.Series, key: str, value: str, series: dict[str, np.ndarray]) -> pl.DataFrame:
    return pl.concat(
        pl.DataFrame({key: name, "date": stamps, value: each}) for name, each in series.items()
    )


def _figures(
    times: np.ndarray,
    series: dict[str, np.ndarray],
    names: list[str],
    weights: np.ndarray,
    correlations: np.ndarray,
) -> list[Figure]:
    growth = [
        charts.line(times, np.cumprod(1 + each) - 1, name, width=2.6 if name == BLEND else 1.2)
        for name, each in series.items()
    ]
    shares = [charts.line(times, own, name) for name, own in zip(names, weights.T, strict=True)]
    return [
        Figure("Cumulative return", "After costs.", growth, wide=True, layout=charts.PERCENT),
        Figure(
            "Weights",
            "Each run's share of the capital, from the past alone.",
            shares,
            layout=charts.PERCENT,
        ),
        Figure(
            "Correlations", "Of net returns.", [charts.heatmap(names, names, correlations, limit=1)]
        ),
    ]
