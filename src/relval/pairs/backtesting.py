"""``pairs backtest``: one pair, fitted on its first rows and traded on the rest."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval.data import Prices, Source, forward_filled, plain_time
from relval.engine import Result, deliver, variant_key
from relval.errors import DataError, SettingsError
from relval.pairs import exhibits
from relval.pairs.grid import MEASURES, run_grid
from relval.pairs.hedges import Hedge
from relval.pairs.rule import Levels
from relval.pairs.settings import BacktestSettings
from relval.pairs.single import Pair, check_spread, read_pair
from relval.pairs.watch import Watch
from relval.trading import Market, Terms, findings, market, recognise_limit, settle

MOST_BACKTESTS = 5_000_000
_GRID = (*Levels._fields, "fee_bps", "borrow_rate")


def backtest(prices: Source, settings: BacktestSettings | None = None, /, **changes: Any) -> Result:
    """Fit a pair's hedge on its first `train` rows, and trade the z-score rule on the rest.

    The first decision is on the last training row. What is open on the last row is closed there.

    >>> import polars as pl
    >>> closes = pl.DataFrame({"t": range(9), "A": [91, 99, 109, 121, 97, 99, 102, 103, 103],
    ...                        "B": [90, 100, 110, 120, 100, 100, 100, 100, 100]})
    >>> result = backtest(closes, train=4, gross=1000, fee_bps=10)
    >>> round(result.models["zscore"]["net"], 6)
    18.143099
    """
    settings = BacktestSettings.of(settings, changes)
    return deliver(settings, lambda _: backtest_pair(read_pair(prices, settings), settings))


def backtest_grid(
    prices: Source, settings: BacktestSettings | None = None, /, **changes: Any
) -> pl.DataFrame:
    """Backtest every combination of the settings that are given as lists, in one compiled loop.

    Those of the rule (``entry``, ``stop``, ``max_days``, ``gross``, ``rehedge``) and of the costs
    (``fee_bps``, ``borrow_rate``) may be lists. The best row of a grid is fitted to the rows that
    it is scored on: use ``run`` with ``tune`` to learn what choosing it would have earned.

    >>> from relval.simulation import stocks
    >>> grid = backtest_grid(stocks.prices(assets=2), entry=[1.5, 2], fee_bps=[0, 5, 40])
    >>> grid.height, grid.columns[:4]
    (6, ['entry', 'fee_bps', 'trades', 'wins'])
    """
    lists = {
        name: np.asarray(changes.pop(name))
        for name in _GRID
        if isinstance(changes.get(name), Sequence | np.ndarray)
    }
    sizes = [len(values) for values in lists.values()]
    if not 0 < np.prod(sizes, dtype=float) <= MOST_BACKTESTS:
        raise SettingsError(f"A grid takes 1 to {MOST_BACKTESTS:,} combinations, not {sizes}.")
    low = {name: values.min().item() for name, values in lists.items()}
    high = {name: values.max().item() for name, values in lists.items()}
    settings = BacktestSettings.of(
        settings, changes | low | {k: high[k] for k in high if k == "entry"}
    )
    settings = BacktestSettings.of(settings, high | {k: low[k] for k in low if k == "entry"})

    pair = read_pair(prices, settings)
    pair.origin.warn()
    watch, closes = _prepare(pair.prices, settings)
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
    table = np.empty((int(np.prod(sizes)), len(_GRID)))
    for column, name in enumerate(_GRID):
        table[:, column] = mesh.get(name, getattr(settings, name))
    measures = dict(
        zip(MEASURES, run_grid(watch.signals(closes)[0], table, settings.capital), strict=True)
    )
    counts = {name: measures[name].astype(np.int64) for name in ("trades", "wins")}
    return pl.DataFrame(mesh | measures | counts)


def _prepare(pair: Prices, settings: BacktestSettings) -> tuple[Watch, Market]:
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
    limit = recognise_limit(pair.closes[:train], settings.price_limit)
    closes = market(pair.traded[train - 1 :], limit, filled[-2])
    return Watch(a=0, b=1, hedge=hedge, levels=Levels.of(settings)), closes


def _variant(pair: Pair, settings: BacktestSettings, **lists: Any) -> str:
    return variant_key(
        "zscore", settings, settings.unused_by_hedge(), pair=pair.prices.assets, **lists
    )


def backtest_pair(picked: Pair, settings: BacktestSettings, *, recorded: bool = True) -> Result:
    """Backtest a pair that has been read. If `recorded`, that counts as a trial on its market."""
    pair, origin = picked.prices, picked.origin
    watch, closes = _prepare(pair, settings)
    progress, _ = watch.advance(closes, last=len(closes.marks) - 1)
    ledger = settle(closes, progress.orders, Terms.of(settings, settings.capital))
    first = settings.train - 1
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
        origin=origin,
        scored=(plain_time(times[0]), plain_time(times[-1])),
        headline="zscore",
        details={
            "fit": dict(zip(("constant", "hedge", "sd"), watch.hedge.line, strict=True)),
            "trials": trials,
        },
        **findings(pair, first, {"zscore": ledger}, "zscore", trials=trials),
    )
    trades = exhibits.named_trades(result.trades, pair.assets)
    spread = exhibits.spread_figure(pair.assets, times, progress.path.z, trades, settings)
    result = replace(
        result, figures=[spread, *result.figures], highlights=("net", *result.highlights)
    )
    return result.adding(
        tables={"trades": trades},
        views=[exhibits.trades_view(trades)],
        notes=notes,
    )
