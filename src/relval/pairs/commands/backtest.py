"""``pairs backtest``: one pair, fitted on its first rows and traded on the rest."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval.data import Prices, Source, forward_filled, plain_time
from relval.engine import Result, compute_and_save, variant_key
from relval.errors import DataError, SettingsError
from relval.pairs import plots
from relval.pairs.commands.grid import MEASURES, run_grid
from relval.pairs.commands.one_pair import Pair, check_spread, read_pair
from relval.pairs.models.hedges import Hedge
from relval.pairs.models.rule import Thresholds
from relval.pairs.models.trader import PairTrader, open_book, signals_of, trade
from relval.pairs.settings import BacktestSettings
from relval.settings import with_settings
from relval.trading import (
    LastBar,
    Market,
    TradingTerms,
    market_of,
    on_calendar,
    recognise_limit,
    settle,
    trading_results,
)

MOST_BACKTESTS = 5_000_000
_GRID = (*Thresholds._fields, "fee_bps", "borrow_rate")


@with_settings(BacktestSettings)
def backtest(prices: Source, settings: BacktestSettings) -> Result:
    """Fit a pair's hedge on its first `train` rows, and trade the z-score rule on the rest.

    The first decision is on the last training row. What is open on the last row is closed there.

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
    lists = {name: np.asarray(lists[name]) for name in _GRID if name in lists}
    sizes = [len(values) for values in lists.values()]
    if not 0 < np.prod(sizes, dtype=float) <= MOST_BACKTESTS:
        raise SettingsError(f"A grid takes 1 to {MOST_BACKTESTS:,} combinations, not {sizes}.")
    low = {name: values.min().item() for name, values in lists.items()}
    high = {name: values.max().item() for name, values in lists.items()}
    settings = BacktestSettings.of(settings, low | {k: high[k] for k in high if k == "entry"})
    settings = BacktestSettings.of(settings, high | {k: low[k] for k in low if k == "entry"})

    pair = read_pair(prices, settings)
    pair.provenance.warn()
    settings = on_calendar(settings, pair.prices)
    trader, market = _prepare(pair.prices, settings)
    tried = {name: values.tolist() for name, values in lists.items()}
    pair.count_trials(
        "pairs backtest", settings.train - 1, {_variant(pair, settings, **tried): math.prod(sizes)}
    )
    mesh = dict(
        zip(
            lists,
            (axis.ravel() for axis in np.meshgrid(*lists.values(), indexing="ij")),
            strict=True,
        )
    )
    terms = TradingTerms.of(settings)
    fixed = {name: getattr(settings, name) for name in _GRID}
    fixed["borrow_rate"] = terms.borrow_rate if pair.prices.borrow_rates is None else np.nan
    financing = terms.financing_rate
    if settings.financing_rate is None:
        financing = mesh.get("borrow_rate", financing)
    table = np.empty((math.prod(sizes), len(_GRID) + 1))
    for column, values in enumerate([*(fixed | mesh).values(), financing]):
        table[:, column] = values
    signals = signals_of([trader.view(market)], len(market.marks) - 1)
    found = run_grid(market, signals, open_book([trader], market), table, settings.capital)
    measures = dict(zip(MEASURES, found, strict=True))
    counts = {name: measures[name].astype(np.int64) for name in ("trades", "wins")}
    return pl.DataFrame(mesh | measures | counts)


def _prepare(pair: Prices, settings: BacktestSettings) -> tuple[PairTrader, Market]:
    """The fitted pair, and the market from the last training row on."""
    train = settings.train
    if len(pair.times) < train + 2:
        raise DataError(
            f"A backtest with --train {train} needs at least {train + 2} rows, and this pair has "
            f"{len(pair.times)}. Lower --train."
        )
    filled = forward_filled(pair.closes[:train])
    check_spread(filled, pair.assets)
    hedge = Hedge.start(filled, settings).follow(filled[:-1])[1]
    limit = recognise_limit(pair.rows(slice(train)), settings.price_limit)
    before = LastBar.of(pair.rows(slice(train - 1)))
    market = market_of(pair.rows(slice(train - 1, None)), TradingTerms.of(settings), before, limit)
    return PairTrader(a=0, b=1, hedge=hedge, levels=Thresholds.of(settings)), market


def _variant(pair: Pair, settings: BacktestSettings, **lists: Any) -> str:
    return variant_key(
        "zscore", settings, settings.unused_by_hedge(), pair=pair.prices.assets, **lists
    )


def backtest_pair(picked: Pair, settings: BacktestSettings, *, recorded: bool = True) -> Result:
    """Backtest a pair that has been read. If `recorded`, that counts as a trial on its market."""
    pair, provenance = picked.prices, picked.provenance
    settings = on_calendar(settings, pair)
    trader, market = _prepare(pair, settings)
    first = settings.train - 1
    done = trade([trader], market, last=len(pair.times) - first - 1)
    ledger = settle(market, done.orders, settings.capital)
    times, trials, notes = pair.times[first:], 1, list[str]()
    if recorded:
        trials, notes = picked.count_trials(
            "pairs backtest", first, {_variant(picked, settings): 1}
        )
    result = Result(
        study="pairs",
        command="backtest",
        title=f"Backtest of {' against '.join(pair.assets)}",
        settings=settings,
        provenance=provenance,
        scored=(plain_time(times[0]), plain_time(times[-1])),
        headline="zscore",
        details={
            "fit": dict(zip(("constant", "hedge", "sd"), trader.hedge.line, strict=True)),
            "trials": trials,
        },
        **trading_results(
            pair, first, {"zscore": ledger}, "zscore", TradingTerms.of(settings), trials=trials
        ),
    )
    trades = plots.named_trades(result.trades, pair.assets)
    spread = plots.spread_figure(pair.assets, times, done.views[0].series.z, trades, settings)
    result = replace(
        result, figures=[spread, *result.figures], highlights=("net", *result.highlights)
    )
    return result.adding(
        tables={"trades": trades},
        views=[plots.trades_view(trades)],
        notes=notes,
    )
