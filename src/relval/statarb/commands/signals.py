"""``statarb signals``: what each of a user's signals foretells, and what it adds after costs."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import Source
from relval.engine import Result, compute_and_save
from relval.engine.models.model_set import ModelSet
from relval.engine.runner import run_history
from relval.errors import SettingsError, join_names
from relval.evaluation import Verdict
from relval.evaluation.verdict import LEVEL
from relval.report import ReportTable
from relval.settings import with_settings
from relval.statarb.models.model import FitDetails, StatArbModel
from relval.statarb.results import StudyOutput, accounts
from relval.statarb.rules.features import FRESH
from relval.statarb.settings import HEADLINE, SignalSettings
from relval.statarb.study import STUDY, read_inputs
from relval.statarb.user_signals import plots
from relval.statarb.user_signals.analysis import analyse
from relval.statarb.user_signals.panel import signal_names, with_signals
from relval.statarb.user_signals.reader import SignalTable
from relval.statarb.user_signals.verdicts import with_screening
from relval.trading import Evaluator, Ledger, on_calendar

ALL, NONE = "with all signals", "with no signals"
_LEAST_RESOLVED_P = 0.0005
_LEAST_GAIN = 0.05  # a copy of a signal adds a little, and steadily, as the two are shrunk less
_MOST_SIGNALS = 50  # each costs a backtest


@with_settings(SignalSettings)
def signals(prices: Source, table: Source = None, *, settings: SignalSettings) -> Result:
    """Measure each of your signals, and backtest the learned rule with and without it.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    table : a file or a frame of ``date``, ``asset`` and a column for each signal. It may be left
        out where ``features`` names a function.

    Returns
    -------
    A result with ``contributions``, ``information``, ``daily_information``, ``quantiles``,
    ``decay``, ``overlap`` and ``returns``. It holds no model.

    Examples
    --------
    >>> import polars as pl
    >>> from relval.simulation import stocks
    >>> bars = stocks.prices(days=450, assets=12, ohlcv=True)
    >>> mine = bars.select("date", "asset", turnover=pl.col("close") * pl.col("volume"))
    >>> signals(bars, mine, window=200).contributions["signal"].to_list()
    ['turnover']
    """
    settings = settings if table is None else replace(settings, signals=table)
    if settings.signals is None and settings.features is None:
        raise SettingsError("Give a file of signals, or --features FILE.py:NAME.")
    if (
        settings.tune
        or settings.resume
        or len(settings.models) != 1
        or not _is_learned(settings.models[0])
    ):
        raise SettingsError(
            f"statarb signals takes one learned rule in --models, such as {HEADLINE}, and neither "
            "--tune nor --resume. Use statarb run --signals for those."
        )
    return compute_and_save(settings, lambda _: _compute(prices, settings))


def _is_learned(model: object) -> bool:
    return isinstance(model, str) and model in STUDY.models and model.endswith("/learned")


def _compute(source: Source, settings: SignalSettings) -> Result:
    prices, provenance, tables = read_inputs(source, settings, checked=True)
    prices, provenance = with_signals(prices, provenance, tables)
    if len(names := signal_names(prices)) > _MOST_SIGNALS:
        raise SettingsError(
            f"There are {len(names)} signals, and each takes a backtest, so the most is "
            f"{_MOST_SIGNALS}. Keep fewer columns."
        )
    if settings.horizons[-1] >= len(prices.times):
        raise SettingsError(
            f"--horizons reaches {settings.horizons[-1]:,} bars, and the prices have only "
            f"{len(prices.times):,}. Give shorter ones."
        )
    settings, twin = on_calendar(settings, prices), settings.models[0].partition("/")[0]
    left_out = {ALL: (), NONE: names} | {_without(name, names): (name,) for name in names}
    models = {
        name: StatArbModel(settings, twin, "learned", without=frozenset(some))
        for name, some in left_out.items()
    }
    study = replace(
        STUDY,
        baselines=(NONE,),
        unused=lambda name, settings: (
            STUDY.unused(settings.models[0], settings) | SignalSettings.descriptive
        ),
        assess=functools.partial(_assess, tables),
    )
    result = run_history(
        study, prices, provenance, settings, ModelSet(dict(models), {}, ALL), recorded=True
    )
    details = {name: value for name, value in result.details.items() if name != "code"}
    return replace(result, saved=None, details=details)  # it holds no model


def _without(name: str, names: tuple[str, ...]) -> str:
    return f"without {name}" if len(names) > 1 else NONE


def _assess(tables: Mapping[str, SignalTable], run: StudyOutput) -> Result:
    prices, first, settings = run.history, run.folds[0].first, run.settings
    assert isinstance(settings, SignalSettings)
    ledgers, market, shared = accounts(run, tables=("returns",))
    evaluator = Evaluator(prices.times[first:], prices.calendar, run.trials, settings.seed)
    added = _contributions(signal_names(prices), ledgers, evaluator, market * settings.long_only)
    added = added.with_columns(
        used_share=_used_shares(signal_names(prices), run.tracks[ALL].details)
    )
    twins = np.concatenate([step.extra["twin_return"] for step in run.tracks[ALL].flat()])
    found = analyse(prices, tables, twins, settings.horizons, settings.quantiles)
    added = added.join(found.pop("turnover"), on="signal", maintain_order="left")
    caption = (
        "The net Sharpe ratio with every signal, and without this one, with a 95% interval for the "
        "difference. The q-value allows for every trial. A fold uses a signal only if its past "
        "shows more than the built-in features do. Turnover is the share of the top and bottom "
        "quantiles that changes in a bar."
    )
    view = ReportTable("What each signal adds", caption, added, printed=True)
    together = next(row for row in shared["comparisons"] if row["baseline"] == NONE)
    shared["verdict"] = _verdict(added, together, shared["verdict"], run.trials)
    shared["figures"] = [*plots.figures(added, found), *shared["figures"][:1]]
    shared["views"] = [view, *plots.views(found), *shared["views"]]
    shared["tables"] |= {"contributions": added, **found}
    result = run.result(command="signals", title="Your signals, before and after costs", **shared)
    return with_screening(result.adding(details={"signals": added.to_dicts()}), prices)


def _contributions(
    names: tuple[str, ...], ledgers: Mapping[str, Ledger], evaluator: Evaluator, hurdle: np.ndarray
) -> pl.DataFrame:
    """Each signal's test. The q-value is Bonferroni's, for every trial or for every signal."""
    excess = {name: each.returns - hurdle[: len(each.equity)] for name, each in ledgers.items()}
    rows = []
    for name in names:
        without = excess[_without(name, names)]
        test = evaluator.compare(excess[ALL], without)
        ratios = {
            "sharpe_with": evaluator.sharpe(excess[ALL]),
            "sharpe_without": evaluator.sharpe(without),
        }
        q_value = np.minimum(_tail(test) * max(evaluator.trials, len(names)), 1.0)
        rows.append({"signal": name} | ratios | test | {"q_value": float(q_value)})
    return pl.DataFrame(rows)


def _used_shares(names: Sequence[str], folds: Sequence[FitDetails]) -> pl.Series:
    """For each signal, the share of the folds that gave it a coefficient."""
    used = [{name.removesuffix(FRESH) for name in fold.coefficients} for fold in folds]
    return pl.Series([sum(name in each for each in used) / len(used) for name in names])


def _tail(test: Mapping[str, float]) -> float:
    """The p-value; by the normal law where it is too small for the bootstrap's draws to show."""
    if not test["p_value"] < _LEAST_RESOLVED_P:
        return test["p_value"]
    error = (test["difference_high"] - test["difference_low"]) / (2 * 1.96)
    return min(math.erfc(abs(test["sharpe_difference"]) / error / 2**0.5), test["p_value"])


def _verdict(
    added: pl.DataFrame, together: Mapping[str, float], on_all: Verdict, trials: int
) -> Verdict:
    """An edge needs signals that help, and a rule that beats its hurdle with them all."""
    counted = f", once {trials:,} trials are counted" if trials > 1 else ""
    helps = added.filter(pl.col("q_value") < LEVEL, pl.col("sharpe_difference") >= _LEAST_GAIN)
    gains = [
        f"{name} (by {gain:.2f})" for name, gain in helps["signal", "sharpe_difference"].rows()
    ]
    sentences = [
        f"These signals raise the net Sharpe ratio{counted}: {join_names(gains)}."
        if gains
        else f"There is no evidence that any one signal adds to the net Sharpe ratio{counted}."
    ]
    all_help = (  # copies hide each other
        added.height > 1
        and together["sharpe_difference"] >= _LEAST_GAIN
        and _tail(together) * max(trials, added.height) < LEVEL
    )
    if all_help:
        sentences.append(
            "Together the signals add {sharpe_difference:.2f} (interval {difference_low:.2f} to "
            "{difference_high:.2f}).".format_map(together)
        )
    rule = on_all.text.replace(ALL, f"the rule {ALL}")
    sentences.append(rule[0].upper() + rule[1:])
    is_edge = (gains or all_help) and on_all.finding == "edge"
    return Verdict(" ".join(sentences), "edge" if is_edge else "none")
