"""``statarb replicate``: the paper's result, and how much of it each leak supplies."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from relval import progress
from relval.data import Prices, Source, plain_time, read_prices, simple_returns
from relval.engine import Result, compute_and_save
from relval.errors import DataError
from relval.evaluation import Verdict
from relval.report import ReportTable, format_value
from relval.settings import with_settings
from relval.statarb import plots
from relval.statarb.benchmark import index_returns
from relval.statarb.commands.paper_protocol import (
    SCALINGS,
    TIMINGS,
    ExcessReturns,
    PaperMarket,
    PaperProtocol,
)
from relval.statarb.measures import excess_stats, held_returns, mean_across, twin_correlations
from relval.statarb.settings import PAPER_RULES, ReplicateSettings
from relval.statarb.twins.twin import TwinEstimate
from relval.statarb.universe import PAPER_STOCKS, choose_targets, require_universe
from relval.walkforward import position, single_threaded_blas

PAPER = {"daily_return": 0.00823, "information_ratio": 0.378, "win_rate": 0.629}
"""What the paper reports for ``trend`` on 200 stocks, before costs."""
LEAKY, HONEST = "block, trend, same day", "trailing, trend, next day"

_PAPER_TEST = ("2014-04-14", "2016-02-05")
_MOST_STACKED = 12
_FEWEST_TRAINING, _FEWEST_TEST = 200, 20
_COLUMNS = (
    "information_ratio", "win_rate", "hedged_ratio", "hedged_win_rate", "random_walk_ratio",
    "random_walk_hedged_ratio",
)  # fmt: skip
_ATTRIBUTED = (
    ("trend", "your prices", "information_ratio"),
    ("trend", "random walks", "random_walk_ratio"),
    ("level", "your prices, hedged", "hedged_ratio"),
    ("level", "random walks, hedged", "random_walk_hedged_ratio"),
)

Models = Mapping[str, Mapping[str, float]]


@with_settings(ReplicateSettings)
def replicate(prices: Source, settings: ReplicateSettings) -> Result:
    """Run the paper's protocol with and without its leaks, on `prices` and on random walks.

    The result is a diagnosis, before costs. It holds no model, and ``predict`` refuses it.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of daily closes.

    Returns
    -------
    A result whose ``models`` are named "scaling, rule, timing", with the tables ``excess``,
    ``stocks``, ``twins`` and ``leaks``.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> result = replicate(stocks.prices(no_edge=True), twin="ridge")
    >>> result.models["block, trend, same day"]["information_ratio"] > 0.3  # from nothing
    True
    """
    with single_threaded_blas():
        return compute_and_save(settings, lambda _: _replicate(prices, settings))


def _replicate(source: Source, settings: ReplicateSettings) -> Result:
    prices, provenance = read_prices(source, settings)
    prices, split = _test_period(prices, settings)
    times = prices.times[split:]
    cutoff = plain_time(prices.times[split - 1])
    universe = require_universe(simple_returns(prices.closes[:split]), cutoff)
    targets = choose_targets(settings.targets, prices.assets, universe)
    if not len(targets):
        raise DataError(f"None of --targets has the history for a twin by {cutoff}. Name others.")
    names, closes = (
        [prices.assets[column] for column in universe[targets]],
        prices.closes[:, universe],
    )
    index, daily = "equal weights", mean_across(held_returns(closes))
    if settings.benchmark is not None:
        index, daily = index_returns(settings, prices.times)
    twin = settings.twin or ("stacked" if len(targets) <= _MOST_STACKED else "autoencoder")
    protocol, real = PaperProtocol(twin, split, targets, settings), PaperMarket(closes, daily)
    worlds = {"real": real, "random": real.as_random_walks(settings.seed)}

    cases = list(itertools.product(worlds, SCALINGS))
    estimates = {
        (world, scaling): protocol.estimate(worlds[world], scaling)
        for world, scaling in progress.track(cases, "Fitting twins", len(cases))
    }
    excess: dict[str, dict[str, ExcessReturns]] = {world: {} for world in worlds}
    for (world, scaling), rule, timing in itertools.product(cases, PAPER_RULES, TIMINGS):
        excess[world][f"{scaling}, {rule}, {timing}"] = protocol.excess(
            worlds[world], estimates[world, scaling], rule, TIMINGS[timing]
        )
    models = {
        name: _measures(each, excess["random"][name]) for name, each in excess["real"].items()
    }
    leaks = pl.DataFrame([_leak_shares(models, *case) for case in _ATTRIBUTED])
    beside = [{"source": "the paper, 200 A-shares"} | PAPER] + [
        {"source": f"here: {name}"} | {key: models[name][key] for key in PAPER}
        for name in (LEAKY, HONEST)
    ]
    result = Result(
        study="statarb",
        command="replicate",
        title="The paper's protocol, with and without its leaks",
        settings=settings,
        provenance=provenance,
        scored=(plain_time(times[0]), plain_time(times[-1])),
        headline=LEAKY,
        models=models,
        highlights=_COLUMNS,
        verdict=_verdict(models),
        notes=_notes(protocol, len(universe), len(prices.assets), index, daily[split:]),
        tables={"leaks": leaks},
        views=[
            ReportTable.of(
                "The paper and ours", "The trend rule, before costs.", beside, printed=True
            ),
            ReportTable("What each leak supplies", _LEAKS_CAPTION, leaks, printed=True),
        ],
        details={"source": PAPER, "twin": twin, "targets": names, "leaks": leaks.to_dicts()},
    )
    twins = {scaling: estimates["real", scaling] for scaling in SCALINGS}
    result = _with_excess(result, names, times, excess)
    return _with_twins(result, names, times, closes[split - 1 :, targets], twins)


def _test_period(prices: Prices, settings: ReplicateSettings) -> tuple[Prices, int]:
    """The prices up to the last test day, and the position of the first."""
    times, start, end = prices.times, settings.start, settings.end
    papers = times.dtype.kind == "M" and set(PAPER_STOCKS) <= {name[:6] for name in prices.assets}
    if papers and not (start or end):
        first = position(times, _PAPER_TEST[0], "--start")
        if _FEWEST_TRAINING <= first <= len(times) - _FEWEST_TEST:
            start, end = _PAPER_TEST
    stop = position(times, end, "--end", after=True) if end else len(times)
    split = position(times, start, "--start") if start else stop - stop // 6
    if split < _FEWEST_TRAINING or stop - split < _FEWEST_TEST:
        raise DataError(
            f"The protocol needs {_FEWEST_TRAINING} days to train on and {_FEWEST_TEST} to test, "
            f"and has {split:,} and {max(stop - split, 0):,}. Give a longer file, or move --start "
            "and --end."
        )
    return prices.past(0, stop), split


def _portfolio(by_stock: np.ndarray) -> np.ndarray:
    """Equal weights on the stocks that have a signal; blank on a day when none has."""
    return np.where(np.isnan(by_stock).all(axis=1), np.nan, mean_across(by_stock))


def _measures(real: ExcessReturns, random: ExcessReturns) -> dict[str, float]:
    plain, hedged, walks, hedged_walks = (
        excess_stats(_portfolio(each)) for each in (*real, *random)
    )
    return plain | {
        "hedged_ratio": hedged["information_ratio"],
        "hedged_win_rate": hedged["win_rate"],
        "random_walk_ratio": walks["information_ratio"],
        "random_walk_hedged_ratio": hedged_walks["information_ratio"],
    }


_LEAKS_CAPTION = (
    "Daily information ratios. Each leak's part is the mean of what it adds with the other and "
    "without it, so the parts sum to the whole. The same day's return works against level."
)


def _leak_shares(models: Models, rule: str, label: str, measure: str) -> dict[str, Any]:
    both, scaling, timing, neither = (
        models[f"{how}, {rule}, {when}"][measure]
        for how, when in itertools.product(SCALINGS, ("same day", "next day"))
    )
    return {
        "rule": rule,
        "data": label,
        "with_both": both,
        "from_block_scaling": (both - timing + scaling - neither) / 2,
        "from_same_day": (both - scaling + timing - neither) / 2,
        "with_neither": neither,
    }


def _verdict(models: Models) -> Verdict:
    leaky, walks, honest = (
        format_value("ratio", round(models[name][measure], 3))
        for name, measure in (
            (LEAKY, "information_ratio"),
            (LEAKY, "random_walk_ratio"),
            (HONEST, "information_ratio"),
        )
    )
    return Verdict(
        f"The paper's protocol is no evidence of an edge. It gives trend a daily information ratio "
        f"of {leaky} here, and {walks} on random walks, where nothing can be forecast. Without its "
        f"two leaks the ratio is {honest}, before costs."
    )


def _notes(
    protocol: PaperProtocol, used: int, assets: int, index: str, daily: np.ndarray
) -> list[str]:
    notes = [
        f"{len(protocol.targets):,} targets have {protocol.twin} twins, built from {used:,} of the "
        f"{assets:,} stocks{' (the rest lack history)' if used < assets else ''}. The index is "
        f"{index}.",
        "Block scaling uses days still to come. Crediting a signal with its own day's return is "
        "our inference, since the paper doesn't state its timing.",
        "This is a diagnosis, and holds no model. `statarb run` has neither leak, earns only "
        "after the fill, and pays costs.",
    ]
    if protocol.twin != "stacked" and protocol.settings.twin is None:
        networks = 4 * len(protocol.targets)
        notes.append(f"Add --twin stacked for the paper's network. It trains {networks:,} of them.")
    if blank := int(np.isnan(daily).sum()):
        notes.append(f"{index} doesn't cover {blank:,} of the test days, which are left out.")
    return notes


def _with_twins(
    result: Result,
    names: list[str],
    times: np.ndarray,
    closes: np.ndarray,
    twins: Mapping[str, TwinEstimate],
) -> Result:
    table = pl.concat(
        twin_correlations(names, closes, each.twin_returns, each.twin_prices).select(
            pl.lit(scaling).alias("scaling"), pl.all()
        )
        for scaling, each in twins.items()
    )
    shown = plots.examples(names, np.arange(len(names)))
    figures = [
        plots.twin_figure(
            names[column],
            times,
            closes[1:, column],
            {f"{how} scaling": each.twin_prices[:, column] for how, each in twins.items()},
        )
        for column in shown
    ]
    views = plots.correlation_tables(table, "scaling", [names[column] for column in shown])
    return result.adding(tables={"twins": table}, figures=figures, views=views)


def _with_excess(
    result: Result,
    names: list[str],
    times: np.ndarray,
    excess: Mapping[str, Mapping[str, ExcessReturns]],
) -> Result:
    real, shown = excess["real"], plots.examples(names, np.arange(len(names)))
    daily = pl.concat(
        pl.DataFrame(
            {"data": world, "model": name, "date": times}
            | {kind: _portfolio(values) for kind, values in each._asdict().items()},
            nan_to_null=True,
        )
        for world, models in excess.items()
        for name, each in models.items()
    )
    stocks = pl.DataFrame(
        {"model": model, "asset": name} | excess_stats(each.less_index[:, column])
        for model, each in real.items()
        for column, name in enumerate(names)
    )
    steps = (LEAKY, "trailing, trend, same day", "block, trend, next day", HONEST)
    figures = [
        plots.cumulative_figure(
            f"The portfolio on {label}",
            "The trend rule's returns less the index's, summed.",
            times,
            {name: _portfolio(excess[world][name].less_index) for name in steps},
        )
        for world, label in (("real", "your prices"), ("random", "random walks"))
    ] + [
        plots.cumulative_figure(
            f"By stock, {label}",
            f"Returns less the index's, summed: {name}.",
            times,
            {names[column]: real[name].less_index[:, column] for column in shown},
        )
        for name, label in ((LEAKY, "with both leaks"), (HONEST, "with neither"))
    ]
    drawn = stocks.filter(
        pl.col("asset").is_in([names[column] for column in shown]),
        pl.col("model").str.contains("^block.*same day|^trailing.*next day"),
    )
    view = ReportTable(
        "By stock and rule", "Daily, less the index. All are in stocks.parquet.", drawn
    )
    return result.adding(tables={"excess": daily, "stocks": stocks}, figures=figures, views=[view])
