# Written by tools/stubs.py from the settings classes. Don't edit it.

from collections.abc import Mapping
from collections.abc import Sequence
from collections.abc import Sized
from datetime import date
from pathlib import Path
from polars import DataFrame
from relval.engine.result import Result
from relval.pairs.selection.clusters import Structure
from relval.pairs.settings import BacktestSettings
from relval.pairs.settings import BacktestSettings as BacktestSettings
from relval.pairs.settings import BasketSettings
from relval.pairs.settings import BasketSettings as BasketSettings
from relval.pairs.settings import ForecastSettings
from relval.pairs.settings import ForecastSettings as ForecastSettings
from relval.pairs.settings import GroupingSettings
from relval.pairs.settings import GroupingSettings as GroupingSettings
from relval.pairs.settings import RunSettings
from relval.pairs.settings import RunSettings as RunSettings
from relval.pairs.settings import ScanSettings
from relval.pairs.settings import ScanSettings as ScanSettings
from relval.settings.common import OutputSettings
from typing import Any
from typing import Literal

def backtest(
    prices: Any,
    settings: BacktestSettings | None = None,
    *,
    train: int | str = 250,
    basket: str | int | date | Sequence[object] | Mapping[str, object] = (),
    start: str | int | date | None = None,
    end: str | int | date | None = None,
    capital: float = 100000.0,
    fee_bps: float = 5.0,
    spread_bps: float | str | Path | Sized = 0.0,
    impact: float = 0.7,
    participation: float | str = 0.1,
    borrow_rate: float | str | Path | Sized = 0.03,
    financing_rate: float | str | None = None,
    day_count: Literal['actual', 'bars'] = 'actual',
    fill: Literal['close', 'open'] = 'close',
    price_limit: float | str | None = None,
    lot: float | None = None,
    universe: str | Path | Sized | None = None,
    hedge: Literal['frozen', 'rolling', 'kalman'] = 'frozen',
    hedge_window: int | str = 120,
    state_noise: float = 0.001,
    observation_noise: float = 1.0,
    entry: float = 2.0,
    stop: float = 4.0,
    max_days: int | str = 20,
    gross: float = 20000.0,
    rehedge: float | str = 0.05,
    pair: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    bar: str | None = None,
    bars_per_year: float | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> Result:
    r"""Fit a pair's hedge on its first `train` rows, and trade the z-score rule on the rest.

    The first decision is on the last training row. What is open on the last row is closed there.
    With `start`, the training rows are those just before it, and the first decision is on it. The
    saved result serves ``predict``, which goes on as if that last trade had stayed open.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    settings : a `BacktestSettings` to start from. The keywords below change it.
    train : How many of the first bars the hedge is fitted on, or a duration.
    basket : In place of --pair, 2 to 5 assets as A,B,C. The first is regressed on the others.
    start : The first date (or row number) scored. The hedge is fitted on the bars just before
        it.
    end : The last date scored.
    capital : The starting capital. It doesn't size the trades: --gross does.
    fee_bps : The fee on every purchase and sale, in basis points of its value.
    spread_bps : The bid-ask spread in basis points; a fill pays half. Or a file by asset and
        date.
    impact : A fill of value x pays impact * SD * sqrt(x / median value traded), if there is
        volume.
    participation : The most of an asset's median value traded that one bar fills; 0 for no cap.
    borrow_rate : The annual rate on shorts, as 0.03 or 3%. Or a file by asset and date.
    financing_rate : The annual rate on negative cash; the borrow rate by default.
    day_count : Whether those rates accrue with the time that passed, or equally on each bar.
    fill : Where in the next bar an order fills.
    price_limit : The daily price limit, such as 0.1; 0 for none. Recognised in each fold by
        default.
    lot : Trade in multiples of this many real shares. Fractions by default.
    universe : A file of the members: asset, start and end; or date and asset. Only members are
        held.
    hedge : Keep the fitted hedge, refit it on a trailing window, or filter it.
    hedge_window : The bars in the rolling hedge's window, or a duration.
    state_noise : The variance of the Kalman filter's drift in a bar, as a share of the
        spread's.
    observation_noise : The variance of its observation noise, as a share of the spread's.
    entry : Enter when the spread is this many SDs from its mean.
    stop : Give up at this many SDs.
    max_days : The most bars from the entry's fill to the exit's, or a duration such as 30d.
    gross : The value of all the legs together, at each entry.
    rehedge : Trade a hedging leg when a moving hedge has drifted by this share.
    pair : The two assets; the first is regressed on the second. Needless if the file has just
        two.
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.
    bar : The length of a bar, such as 5min, 1d or 1w. Inferred from the first rows by default.
    bars_per_year : How many bars make a year. Inferred by default: 252 for weekdays, 365 for
        every day.
    layout : A vendor's layout, such as crsp; a TOML file of your own; or none. Recognised by
        default.
    column : Which column holds what, as in price=Last. Repeat for several.
    encoding : The text encoding, such as gbk. Detected by default.
    date_order : The order in dates such as 01/02/2024, where the file can't settle it.
    decimal : The decimal mark in numbers such as 1,234, where the file can't settle it.
    sheet : The sheet of a workbook that has several.
    timezone : The market's zone, such as Asia/Tokyo, in which times that have a zone get their
        dates.
    file_option : One of those options, or a column, for a side file: holdings.decimal=comma,
        rate.rate=3M.

    Examples
    --------
    >>> import polars as pl
    >>> closes = pl.DataFrame({"t": range(9), "A": [91, 99, 109, 121, 97, 99, 102, 103, 103],
    ...                        "B": [90, 100, 110, 120, 100, 100, 100, 100, 100]})
    >>> result = backtest(closes, train=4, gross=1000, fee_bps=10)
    >>> round(result.models["zscore"]["net"], 6)
    18.143099
    """

def backtest_grid(
    prices: Any,
    settings: BacktestSettings | None = None,
    *,
    train: int | str = 250,
    basket: str | int | date | Sequence[object] | Mapping[str, object] = (),
    start: str | int | date | None = None,
    end: str | int | date | None = None,
    capital: float = 100000.0,
    fee_bps: float | Sequence[float] = 5.0,
    spread_bps: float | str | Path | Sized = 0.0,
    impact: float = 0.7,
    participation: float | str = 0.1,
    borrow_rate: float | str | Path | Sized | Sequence[float] = 0.03,
    financing_rate: float | str | None = None,
    day_count: Literal['actual', 'bars'] = 'actual',
    fill: Literal['close', 'open'] = 'close',
    price_limit: float | str | None = None,
    lot: float | None = None,
    universe: str | Path | Sized | None = None,
    hedge: Literal['frozen', 'rolling', 'kalman'] = 'frozen',
    hedge_window: int | str = 120,
    state_noise: float = 0.001,
    observation_noise: float = 1.0,
    entry: float | Sequence[float] = 2.0,
    stop: float | Sequence[float] = 4.0,
    max_days: int | str | Sequence[float] = 20,
    gross: float | Sequence[float] = 20000.0,
    rehedge: float | str | Sequence[float] = 0.05,
    pair: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    bar: str | None = None,
    bars_per_year: float | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> DataFrame:
    r"""Backtest every combination of the settings that are given as lists, in one compiled loop.

    Those of the rule (``entry``, ``stop``, ``max_days``, ``gross``, ``rehedge``) and of the costs
    (``fee_bps``, ``borrow_rate``) may be lists. The best row of a grid is fitted to the rows that
    it is scored on: use ``run`` with ``tune`` to learn what choosing it would have earned.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    settings : a `BacktestSettings` to start from. The keywords below change it.
    train : How many of the first bars the hedge is fitted on, or a duration.
    basket : In place of --pair, 2 to 5 assets as A,B,C. The first is regressed on the others.
    start : The first date (or row number) scored. The hedge is fitted on the bars just before
        it.
    end : The last date scored.
    capital : The starting capital. It doesn't size the trades: --gross does.
    fee_bps : The fee on every purchase and sale, in basis points of its value.
    spread_bps : The bid-ask spread in basis points; a fill pays half. Or a file by asset and
        date.
    impact : A fill of value x pays impact * SD * sqrt(x / median value traded), if there is
        volume.
    participation : The most of an asset's median value traded that one bar fills; 0 for no cap.
    borrow_rate : The annual rate on shorts, as 0.03 or 3%. Or a file by asset and date.
    financing_rate : The annual rate on negative cash; the borrow rate by default.
    day_count : Whether those rates accrue with the time that passed, or equally on each bar.
    fill : Where in the next bar an order fills.
    price_limit : The daily price limit, such as 0.1; 0 for none. Recognised in each fold by
        default.
    lot : Trade in multiples of this many real shares. Fractions by default.
    universe : A file of the members: asset, start and end; or date and asset. Only members are
        held.
    hedge : Keep the fitted hedge, refit it on a trailing window, or filter it.
    hedge_window : The bars in the rolling hedge's window, or a duration.
    state_noise : The variance of the Kalman filter's drift in a bar, as a share of the
        spread's.
    observation_noise : The variance of its observation noise, as a share of the spread's.
    entry : Enter when the spread is this many SDs from its mean.
    stop : Give up at this many SDs.
    max_days : The most bars from the entry's fill to the exit's, or a duration such as 30d.
    gross : The value of all the legs together, at each entry.
    rehedge : Trade a hedging leg when a moving hedge has drifted by this share.
    pair : The two assets; the first is regressed on the second. Needless if the file has just
        two.
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.
    bar : The length of a bar, such as 5min, 1d or 1w. Inferred from the first rows by default.
    bars_per_year : How many bars make a year. Inferred by default: 252 for weekdays, 365 for
        every day.
    layout : A vendor's layout, such as crsp; a TOML file of your own; or none. Recognised by
        default.
    column : Which column holds what, as in price=Last. Repeat for several.
    encoding : The text encoding, such as gbk. Detected by default.
    date_order : The order in dates such as 01/02/2024, where the file can't settle it.
    decimal : The decimal mark in numbers such as 1,234, where the file can't settle it.
    sheet : The sheet of a workbook that has several.
    timezone : The market's zone, such as Asia/Tokyo, in which times that have a zone get their
        dates.
    file_option : One of those options, or a column, for a side file: holdings.decimal=comma,
        rate.rate=3M.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> grid = backtest_grid(stocks.prices(assets=2), entry=[1.5, 2], fee_bps=[0, 5, 40])
    >>> grid.height, grid.columns[:4]
    (6, ['entry', 'fee_bps', 'trades', 'wins'])
    """

def baskets(
    prices: Any,
    settings: BasketSettings | None = None,
    *,
    size: int = 3,
    lags: int = 1,
    max_sets: int = 2000000,
    seed: int = 0,
    start: str | int | date | None = None,
    end: str | int | date | None = None,
    sectors: str | Path | Sized | None = None,
    universe: str | Path | Sized | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> DataFrame:
    r"""Test sets of `size` assets for cointegration, by Johansen's trace test with a constant.

    The null hypothesis is that no combination of a set's prices is stationary. Assets are left out
    as in `scan`. A `DataWarning` says so where the search is pruned to `max_sets`. Each set tested
    counts as a trial of any later `backtest` that is scored on these rows.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    settings : a `BasketSettings` to start from. The keywords below change it.
    size : How many assets a basket has.
    lags : How many lagged changes the test allows for.
    max_sets : The most sets tested. Past it, each asset is tried only with those most
        correlated.
    seed : The seed of the random signs that count chance discoveries.
    start : The first date (or row number) used.
    end : The last date used.
    sectors : A file of assets and sectors. Only assets of one sector are tested together.
    universe : A file of the members: asset, start and end. Only those of the last date are
        tested.
    jobs : How many cores to use; all by default.
    cluster : The address of a Dask scheduler to run on, such as tcp://127.0.0.1:8786.
    layout : A vendor's layout, such as crsp; a TOML file of your own; or none. Recognised by
        default.
    column : Which column holds what, as in price=Last. Repeat for several.
    encoding : The text encoding, such as gbk. Detected by default.
    date_order : The order in dates such as 01/02/2024, where the file can't settle it.
    decimal : The decimal mark in numbers such as 1,234, where the file can't settle it.
    sheet : The sheet of a workbook that has several.
    timezone : The market's zone, such as Asia/Tokyo, in which times that have a zone get their
        dates.
    file_option : One of those options, or a column, for a side file: holdings.decimal=comma,
        rate.rate=3M.

    Returns
    -------
    One row for each set, strongest first. ``assets`` are sorted, and ``weights`` are in shares for
    one of the first. ``trace`` and ``max_eigen`` are the statistics, and ``p_value`` and
    ``q_value`` the trace's. ``by_chance`` counts the sets that are as strong once each day's
    returns have a random sign. ``half_life`` is in bars. ``smallest_leg`` is that leg's share of
    the gross value: near zero, the set is a smaller basket and a bystander.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> baskets(stocks.prices(assets=12, pairs=0, baskets=1))["assets"][0].to_list()
    ['G1_K01A', 'G1_K01B', 'G1_K01C']
    """

def forecast(
    prices: Any,
    settings: ForecastSettings | None = None,
    *,
    horizon: int | str = 5,
    pair: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    bar: str | None = None,
    bars_per_year: float | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> Result:
    r"""Forecast the change in a pair's spread with ``ridge`` and ``ar1``, beside ``zero``.

    The hedge, the scaling and both models are fitted on the first 60% of the rows, and Ridge's
    penalty is chosen on the next 20%. Origins whose labels would cross a boundary are purged.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    settings : a `ForecastSettings` to start from. The keywords below change it.
    horizon : How many bars ahead the spread's change is forecast, or a duration.
    pair : The two assets; the first is regressed on the second. Needless if the file has just
        two.
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.
    bar : The length of a bar, such as 5min, 1d or 1w. Inferred from the first rows by default.
    bars_per_year : How many bars make a year. Inferred by default: 252 for weekdays, 365 for
        every day.
    layout : A vendor's layout, such as crsp; a TOML file of your own; or none. Recognised by
        default.
    column : Which column holds what, as in price=Last. Repeat for several.
    encoding : The text encoding, such as gbk. Detected by default.
    date_order : The order in dates such as 01/02/2024, where the file can't settle it.
    decimal : The decimal mark in numbers such as 1,234, where the file can't settle it.
    sheet : The sheet of a workbook that has several.
    timezone : The market's zone, such as Asia/Tokyo, in which times that have a zone get their
        dates.
    file_option : One of those options, or a column, for a side file: holdings.decimal=comma,
        rate.rate=3M.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> result = forecast(stocks.prices(assets=2))
    >>> result.models["ar1"]["rmse"] < result.models["zero"]["rmse"]
    True
    """

def replicate(
    settings: OutputSettings | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    r"""Run the chapter's forecast study, with its printed figures beside ours.

    The report also backtests that pair, and shows the chapter's grouping on six simulated stocks.

    >>> round(replicate().models["ridge"]["mae"], 10)
    1.1343515014

    Parameters
    ----------
    settings : a `OutputSettings` to start from. The keywords below change it.
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.
    """

def run(
    prices: Any,
    settings: RunSettings | None = None,
    *,
    models: str | int | date | Sequence[object] | Mapping[str, object] = ('learned', 'zscore', 'ar1', 'ridge'),
    window: int | str = 'auto',
    refit: Literal['auto'] | Literal['day', 'week', 'month', 'quarter', 'half-year', 'year', 'never'] | int | str = 'auto',
    expanding: bool = False,
    capital: float = 1000000.0,
    gross: float = 100000.0,
    horizon: int | str = 10,
    learned_horizon: int | str = 5,
    watch: int = 5,
    copula_entry: float = 0.6,
    copula_stop: float = 2.0,
    max_net: float | str | None = None,
    max_weight: float | str | None = None,
    sectors: str | Path | Sized | None = None,
    shortable: str | Path | Sized | None = None,
    fee_bps: float = 5.0,
    spread_bps: float | str | Path | Sized = 0.0,
    impact: float = 0.7,
    participation: float | str = 0.1,
    borrow_rate: float | str | Path | Sized = 0.03,
    financing_rate: float | str | None = None,
    day_count: Literal['actual', 'bars'] = 'actual',
    fill: Literal['close', 'open'] = 'close',
    price_limit: float | str | None = None,
    lot: float | None = None,
    universe: str | Path | Sized | None = None,
    bar: str | None = None,
    bars_per_year: float | None = None,
    hedge: Literal['frozen', 'rolling', 'kalman'] = 'frozen',
    hedge_window: int | str = 120,
    state_noise: float = 0.001,
    observation_noise: float = 1.0,
    entry: float = 2.0,
    stop: float = 4.0,
    max_days: int | str = 20,
    rehedge: float | str = 0.05,
    legs: int = 2,
    max_sets: int = 50000,
    select: Literal['cointegration', 'distance', 'correlation'] = 'cointegration',
    max_pairs: int = 20,
    max_per_stock: int = 2,
    max_p: float | str = 0.05,
    max_q: float | str = 1.0,
    min_correlation: float = 0.5,
    min_half_life: float = 1.0,
    max_half_life: float = 30.0,
    min_traded: float = 1000000.0,
    group: Literal['tree', 'residual-tree', 'none'] = 'tree',
    linkage: Literal['average', 'complete', 'single', 'ward'] = 'average',
    cut: float | None = None,
    factors: int = 1,
    resume: bool = False,
    start: str | int | date | None = None,
    end: str | int | date | None = None,
    seed: int = 0,
    tune: str | Sequence[str] | Mapping[str, object] = (),
    trials: int | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    r"""Choose pairs and trade them, walking forward.

    Each fold chooses its universe, groups, pairs and hedges from its past alone, and trades the
    period that follows, with fills on the next bar and costs.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    settings : a `RunSettings` to start from. The keywords below change it.
    models : The models, as a,b or all. FILE.py:NAME is one of your own.
    window : The bars that each fit sees, or a duration. auto is two years, or 2,000 intraday
        bars.
    refit : How often pairs are chosen again: day, week, month, quarter, half-year, year, never,
        bars or a duration. auto is a quarter for daily bars.
    expanding : Fit on all the history so far, starting from one window.
    capital : The starting capital. It doesn't size the trades: --gross does.
    gross : The value of all the legs together, at each entry.
    horizon : How many bars from the fill ar1 and ridge forecast, or a duration.
    learned_horizon : How many bars from the fill learned forecasts, or a duration.
    watch : learned follows so many times --max-pairs and --max-per-stock; 1 for the same pairs.
    copula_entry : The copula rule enters when both of its mispricing indices are this far from
        zero.
    copula_stop : It gives up when both are this far.
    max_net : The cap on longs less shorts, as a share of the capital. By default, twice
        --gross.
    max_weight : The cap on one stock, as a share of the capital. By default, 1.5 times --gross.
    sectors : A file of assets and sectors. Pairs then come from one sector, and the tree isn't
        used.
    shortable : A file of the assets that can be borrowed. No others are paired.
    fee_bps : The fee on every purchase and sale, in basis points of its value.
    spread_bps : The bid-ask spread in basis points; a fill pays half. Or a file by asset and
        date.
    impact : A fill of value x pays impact * SD * sqrt(x / median value traded), if there is
        volume.
    participation : The most of an asset's median value traded that one bar fills; 0 for no cap.
    borrow_rate : The annual rate on shorts, as 0.03 or 3%. Or a file by asset and date.
    financing_rate : The annual rate on negative cash; the borrow rate by default.
    day_count : Whether those rates accrue with the time that passed, or equally on each bar.
    fill : Where in the next bar an order fills.
    price_limit : The daily price limit, such as 0.1; 0 for none. Recognised in each fold by
        default.
    lot : Trade in multiples of this many real shares. Fractions by default.
    universe : A file of the members: asset, start and end; or date and asset. Only members are
        held.
    bar : The length of a bar, such as 5min, 1d or 1w. Inferred from the first rows by default.
    bars_per_year : How many bars make a year. Inferred by default: 252 for weekdays, 365 for
        every day.
    hedge : Keep the fitted hedge, refit it on a trailing window, or filter it.
    hedge_window : The bars in the rolling hedge's window, or a duration.
    state_noise : The variance of the Kalman filter's drift in a bar, as a share of the
        spread's.
    observation_noise : The variance of its observation noise, as a share of the spread's.
    entry : Enter when the spread is this many SDs from its mean.
    stop : Give up at this many SDs.
    max_days : The most bars from the entry's fill to the exit's, or a duration such as 30d.
    rehedge : Trade a hedging leg when a moving hedge has drifted by this share.
    legs : How many assets are traded together. Baskets of 3 or more are found by Johansen's
        test.
    max_sets : The most baskets that a fold tests. Past it, each asset is tried with the most
        correlated.
    select : Rank by the Engle-Granger test, by distance between rebased prices, or by
        correlation.
    max_pairs : How many pairs each fold keeps.
    max_per_stock : How many of those may share a stock.
    max_p : The largest p-value that selection by cointegration accepts.
    max_q : The largest false-discovery q-value that it accepts; 0.05 is strict.
    min_correlation : The correlation of returns that a pair must exceed.
    min_half_life : The shortest half-life, in bars. A faster spread is gone before the order
        fills.
    max_half_life : The longest half-life that selection by cointegration accepts.
    min_traded : The least median value traded in a day, where the file has volume.
    group : Pair within branches of the tree of returns, of the tree of PCA residuals, or
        anywhere.
    linkage : How the tree measures the distance between branches.
    cut : The distance at which the tree is cut: 1.1 by default, or 1.35 on residuals.
    factors : How many principal components the residual tree takes out.
    resume : Finish an interrupted run in the same folder.
    start : The first date (or row or day number) scored; earlier rows are history.
    end : The last date scored; later rows are not used.
    seed : The seed of everything random.
    tune : Choose a setting inside each fold, as in entry=1.5,2,2.5. Repeat for several.
    trials : Count at least so many trials on this market, for what you have tried elsewhere.
    layout : A vendor's layout, such as crsp; a TOML file of your own; or none. Recognised by
        default.
    column : Which column holds what, as in price=Last. Repeat for several.
    encoding : The text encoding, such as gbk. Detected by default.
    date_order : The order in dates such as 01/02/2024, where the file can't settle it.
    decimal : The decimal mark in numbers such as 1,234, where the file can't settle it.
    sheet : The sheet of a workbook that has several.
    timezone : The market's zone, such as Asia/Tokyo, in which times that have a zone get their
        dates.
    file_option : One of those options, or a column, for a side file: holdings.decimal=comma,
        rate.rate=3M.
    jobs : How many cores to use; all by default.
    cluster : The address of a Dask scheduler to run on, such as tcp://127.0.0.1:8786.
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.

    Returns
    -------
    A result with ``returns``, ``positions``, ``trades``, ``forecasts``, ``selections``, ``folds``.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> run(stocks.prices(), models="zscore").verdict.finding
    'edge'
    """

def scan(
    prices: Any,
    settings: ScanSettings | None = None,
    *,
    lags: int | None = None,
    start: str | int | date | None = None,
    end: str | int | date | None = None,
    sectors: str | Path | Sized | None = None,
    universe: str | Path | Sized | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> DataFrame:
    r"""Test every pair of assets for cointegration, by Engle and Granger's method.

    Assets that are blank on the first row or on over a tenth of the rows are left out, and so are
    constants and pairs that are one series twice; a `DataWarning` names each. Closes that the file
    filled forward count as blank, and other gaps are carried forward. Each pair tested counts as a
    trial of any later `backtest` or `forecast` that is scored on these rows.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    settings : a `ScanSettings` to start from. The keywords below change it.
    lags : A fixed number of lags in the test. By default AIC chooses for each pair.
    start : The first date (or row number) used.
    end : The last date used.
    sectors : A file of assets and sectors. Only assets of one sector are tested together.
    universe : A file of the members: asset, start and end. Only those of the last date are
        tested.
    jobs : How many cores to use; all by default.
    cluster : The address of a Dask scheduler to run on, such as tcp://127.0.0.1:8786.
    layout : A vendor's layout, such as crsp; a TOML file of your own; or none. Recognised by
        default.
    column : Which column holds what, as in price=Last. Repeat for several.
    encoding : The text encoding, such as gbk. Detected by default.
    date_order : The order in dates such as 01/02/2024, where the file can't settle it.
    decimal : The decimal mark in numbers such as 1,234, where the file can't settle it.
    sheet : The sheet of a workbook that has several.
    timezone : The market's zone, such as Asia/Tokyo, in which times that have a zone get their
        dates.
    file_option : One of those options, or a column, for a side file: holdings.decimal=comma,
        rate.rate=3M.

    Returns
    -------
    One row for each pair, strongest first: ``a``, ``b`` (a sorts first, and is regressed on b),
    ``hedge``, ``statistic``, ``lags``, ``p_value``, ``q_value`` and ``half_life`` in bars.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> scan(stocks.prices(assets=6, pairs=1)).row(0)[:2]
    ('G1_P01A', 'G1_P01B')
    """

def structure(
    prices: Any,
    settings: GroupingSettings | None = None,
    *,
    group: Literal['tree', 'residual-tree', 'none'] = 'tree',
    linkage: Literal['average', 'complete', 'single', 'ward'] = 'average',
    cut: float | None = None,
    factors: int = 1,
) -> Structure:
    r"""Find the correlations, the tree and the principal components of all the rows of `prices`.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of daily closes.
    settings : a `GroupingSettings` to start from. The keywords below change it.
    group : Pair within branches of the tree of returns, of the tree of PCA residuals, or
        anywhere.
    linkage : How the tree measures the distance between branches.
    cut : The distance at which the tree is cut: 1.1 by default, or 1.35 on residuals.
    factors : How many principal components the residual tree takes out.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> found = structure(stocks.prices(assets=12), linkage="complete")
    >>> found.weights.shape, bool((found.weights[:, 0] > 0).all())
    ((12, 10), True)
    """
