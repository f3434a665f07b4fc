"""``pairs backtest``: one pair or basket, fitted on its first rows and traded on the rest."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from relval.data import Prices, Source, forward_filled, plain_time
from relval.engine import Result, SavedModels, compute_and_save, variant_key
from relval.errors import DataError, SettingsError
from relval.pairs import plots
from relval.pairs.commands import pair_page
from relval.pairs.commands.grid import MEASURES, Grid, run_grid
from relval.pairs.commands.one_pair import Pair, check_spread, read_pair
from relval.pairs.models.hedges import Hedge, SpreadSeries
from relval.pairs.models.model import PairsFit, PairsState
from relval.pairs.models.ou import optimal_levels, spread_terms
from relval.pairs.models.rule import ExposureLimits, PairPosition, Thresholds
from relval.pairs.models.trader import PairTrader, open_book, signals_of, trade
from relval.pairs.results import with_trade_size
from relval.pairs.selection.cointegration import half_lives
from relval.pairs.selection.selector import PairSelection
from relval.pairs.settings import BacktestSettings
from relval.settings import with_settings
from relval.trading import (
    LastBar,
    Market,
    TradingTerms,
    market_of,
    on_calendar,
    recognise_limit,
    remember,
    settle,
    trading_results,
)
from relval.walkforward import ModelState, Schedule, position

MOST_BACKTESTS = 5_000_000
_RULE = ("entry", "stop", "max_days", "gross", "rehedge")
_GRID = (*_RULE, "fee_bps", "borrow_rate")


@with_settings(BacktestSettings)
def backtest(prices: Source, settings: BacktestSettings) -> Result:
    """Fit a pair's hedge on its first `train` rows, and trade the z-score rule on the rest.

    The first decision is on the last training row. What is open on the last row is closed there.
    With `start`, the training rows are those just before it, and the first decision is on it. The
    saved result serves ``predict``, which goes on as if that last trade had stayed open.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.

    Examples
    --------
    >>> import polars as pl
    >>> closes = pl.DataFrame({"t": range(9), "A": [91, 99, 109, 121, 97, 99, 102, 103, 103],
    ...                        "B": [90, 100, 110, 120, 100, 100, 100, 100, 100]})
    >>> result = backtest(closes, train=4, gross=1000, fee_bps=10)
    >>> round(result.models["zscore"]["net"], 6)
    18.143099
    """
    return compute_and_save(
        settings, lambda _: backtest_pair(read_pair(prices, settings), settings)
    )


@with_settings(BacktestSettings, lists=_GRID)
def backtest_grid(prices: Source, settings: BacktestSettings, **lists: Any) -> pl.DataFrame:
    """Backtest every combination of the settings that are given as lists, in one compiled loop.

    Those of the rule (``entry``, ``stop``, ``max_days``, ``gross``, ``rehedge``) and of the costs
    (``fee_bps``, ``borrow_rate``) may be lists. The best row of a grid is fitted to the rows that
    it is scored on: use ``run`` with ``tune`` to learn what choosing it would have earned.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> grid = backtest_grid(stocks.prices(assets=2), entry=[1.5, 2], fee_bps=[0, 5, 40])
    >>> grid.height, grid.columns[:4]
    (6, ['entry', 'fee_bps', 'trades', 'wins'])
    """
    pair = read_pair(prices, settings)
    lists = {
        name: _grid_values(name, lists[name], settings, pair.prices)
        for name in _GRID
        if name in lists
    }
    sizes = [len(values) for values in lists.values()]
    if not 0 < np.prod(sizes, dtype=float) <= MOST_BACKTESTS:
        raise SettingsError(f"A grid takes 1 to {MOST_BACKTESTS:,} combinations, not {sizes}.")
    low = {name: values.min().item() for name, values in lists.items()}
    high = {name: values.max().item() for name, values in lists.items()}
    settings = BacktestSettings.of(settings, low | {k: high[k] for k in high if k == "entry"})
    settings = BacktestSettings.of(settings, high | {k: low[k] for k in low if k == "entry"})

    pair.provenance.warn()
    settings = on_calendar(settings, pair.prices)
    fitted = _prepare(pair.prices, settings)
    pair = replace(pair, prices=fitted.prices)
    tried = {name: values.tolist() for name, values in lists.items()}
    pair.count_trials(
        "pairs backtest", fitted.first, {_variant(pair, settings, **tried): math.prod(sizes)}
    )
    mesh = dict(
        zip(
            lists,
            (axis.ravel() for axis in np.meshgrid(*lists.values(), indexing="ij")),
            strict=True,
        )
    )
    terms, market = TradingTerms.of(settings), fitted.market
    values = {name: lists.get(name, [getattr(settings, name)]) for name in _GRID}
    usual = terms.borrow_rate if pair.prices.borrow_rates is None else np.nan
    borrow = np.array(lists.get("borrow_rate", [usual]), float)
    financing = np.full(len(borrow), terms.financing_rate)
    if settings.financing_rate is None and "borrow_rate" in lists:
        financing = borrow
    rules = np.meshgrid(*(np.array(values[name], float) for name in _RULE), indexing="ij")
    levels = np.stack(rules, axis=-1).reshape(-1, len(_RULE))
    grid = Grid(levels, np.array(values["fee_bps"], float) / 1e4, borrow, financing)
    signals = signals_of([fitted.trader.view(market)], len(market.marks) - 1)
    book = open_book([fitted.trader], market, ExposureLimits())
    found = run_grid(market, signals, book, grid, settings.capital).reshape(-1, len(MEASURES)).T
    measures = dict(zip(MEASURES, found, strict=True))
    counts = {name: measures[name].astype(np.int64) for name in ("trades", "wins")}
    return pl.DataFrame(mesh | measures | counts)


def _grid_values(name: str, given: Any, settings: BacktestSettings, pair: Prices) -> np.ndarray:
    """One of a grid's lists as numbers. Text and counts of bars are read as the setting is."""
    values = np.asarray(given)
    if values.dtype.kind in "iu" or (values.dtype.kind == "f" and name != "max_days"):
        return values
    read = (on_calendar(BacktestSettings.of(settings, {name: each}), pair) for each in given)
    return np.array([getattr(each, name) for each in read])


class _Fitted(NamedTuple):
    """A pair's rows from its first training one, and its fit and market from position `first`."""

    prices: Prices
    first: int
    training: SpreadSeries
    fit: PairsFit
    market: Market

    @property
    def trader(self) -> PairTrader:
        return self.fit.start.traders[0]


def _prepare(pair: Prices, settings: BacktestSettings) -> _Fitted:
    train, first = settings.train, settings.train - 1
    if settings.end is not None:
        if not (stop := position(pair.times, settings.end, "--end", after=True)):
            raise DataError(f"--end {settings.end} is before the first row.")
        pair = pair.rows(slice(stop))
    filled, before = forward_filled(pair.closes), pair
    if settings.start is not None:
        if (start := position(pair.times, settings.start, "--start")) < train:
            raise DataError(
                f"--train {train} needs as many rows before --start {settings.start}, and this "
                f"pair has {start}. Lower --train, or start later."
            )
        if start + 3 > len(pair.times):
            raise DataError(
                f"--start {settings.start} leaves under 3 rows to score. Start earlier."
            )
        pair, filled, first = pair.rows(slice(start - train, None)), filled[start - train :], train
        before = before.rows(slice(start))
    else:
        before = before.rows(slice(first))
    if len(pair.times) < first + 3:
        raise DataError(
            f"A backtest with --train {train} needs at least {first + 3} rows, and this pair has "
            f"{len(pair.times)}. Lower --train."
        )
    check_spread(filled[:train], pair.assets)
    training, hedge = Hedge.start(filled[:train], settings).follow(filled[:first])
    legs, terms = tuple(range(len(pair.assets))), TradingTerms.of(settings)
    trader = PairTrader(
        legs=legs, hedge=hedge, levels=Thresholds.of(settings), trade=PairPosition.flat(len(legs))
    )
    limit = recognise_limit(pair.rows(slice(train)), settings.price_limit)
    state = PairsState((trader,), LastBar.of(before), pair.times[train - 1], books=1)
    fit = PairsFit(details=PairSelection(), start=state, terms=terms, limit=limit)
    market = market_of(pair.rows(slice(first, None)), terms, state.last, limit)
    return _Fitted(pair, first, training, fit, market)


def _variant(pair: Pair, settings: BacktestSettings, **lists: Any) -> str:
    unused = settings.unused_by_hedge() | {"basket"}
    return variant_key("zscore", settings, unused, pair=pair.prices.assets, **lists)


def _saved(fitted: _Fitted, train: int) -> SavedModels:
    """The fit, taken through the rows as a run would take it: with no closing on the last one."""
    pair = fitted.prices
    output, state = fitted.fit.step(None, pair.rows(slice(fitted.first, None)))
    states = {"zscore": ModelState(fitted.fit, None, state, output)}
    schedule = Schedule(window=train, refit="never")
    return SavedModels.of(pair.times, schedule, remember(pair), states, {})


def _costs(fitted: _Fitted, gross: float) -> dict[str, float]:
    """The spread's half-life on the training rows, its costs in SDs, and the levels that suit."""
    pair, first = fitted.prices, fitted.first
    market = market_of(pair.rows(slice(first - 1, first)), fitted.fit.terms)
    phi, cost, borrow = spread_terms(
        fitted.training, market, fitted.trader.legs, gross, pair.calendar.bars_per_year
    )
    entry, exit = optimal_levels(phi, cost, borrow)
    return {
        "half_life": half_lives(np.array(phi)).item(),
        "round_trip": 2 * cost,
        "borrow_by_bar": borrow,
        "optimal_entry": entry,
        "optimal_exit": exit if entry < math.inf else math.nan,
    }


def backtest_pair(picked: Pair, settings: BacktestSettings, *, recorded: bool = True) -> Result:
    """Backtest a pair that has been read. If `recorded`, that counts as a trial on its market."""
    settings = on_calendar(settings, picked.prices)
    fitted = _prepare(picked.prices, settings)
    pair, first, trader, market = fitted.prices, fitted.first, fitted.trader, fitted.market
    scored, view = pair.rows(slice(first, None)), trader.view(market)
    times, trials, notes = scored.times, 1, list[str]()
    orders = trade([trader], signals_of([view], len(times)), market, last=len(times) - 1).orders
    ledgers = {"zscore": settle(market, orders, settings.capital)}
    if recorded:
        trials, notes = replace(picked, prices=pair).count_trials(
            "pairs backtest", first, {_variant(picked, settings): 1}
        )
    constant, *hedge, sd = trader.hedge.line.tolist()
    fit = {"constant": constant, "hedge": hedge if len(hedge) > 1 else hedge[0], "sd": sd}
    names, costs = plots.pair_names(trader.legs, pair.assets), _costs(fitted, settings.gross)
    result = Result(
        study="pairs",
        command="backtest",
        title=f"Backtest of {' against '.join(names)}",
        settings=settings,
        provenance=picked.provenance,
        scored=(plain_time(times[0]), plain_time(times[-1])),
        headline="zscore",
        details={"fit": fit, "costs": costs, "trials": trials, "code": {}},
        saved=_saved(fitted, settings.train),
        **trading_results(pair, first, ledgers, "zscore", fitted.fit.terms, trials=trials),
    )
    entries = plots.entry_table(orders, {trader.book: trader.legs}, scored)
    trades = plots.named_trades(result.trades, {"zscore": entries})
    windows = pair_page.stability(pair, settings.train)
    figures = [
        plots.spread_figure(names, times, view.series.z, trades, settings),
        *pair_page.pair_figures(pair, view.series, windows, settings.train),
        *result.figures,
    ]
    views = [pair_page.cost_view(costs), *result.views, plots.trades_view(trades)]
    result = replace(result, figures=figures, views=views, highlights=("net", *result.highlights))
    result = with_trade_size(result, settings)
    return result.adding(tables={"trades": trades, "stability": windows}, notes=notes)
