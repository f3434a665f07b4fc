# Written by tools/stubs.py from the settings classes. Don't edit it.

from collections.abc import Mapping
from collections.abc import Sequence
from collections.abc import Sized
from datetime import date
from pathlib import Path
from relval.engine.result import Result
from relval.statarb.settings import ReplicateSettings
from relval.statarb.settings import ReplicateSettings as ReplicateSettings
from relval.statarb.settings import RunSettings
from relval.statarb.settings import RunSettings as RunSettings
from relval.statarb.settings import SignalSettings
from relval.statarb.settings import SignalSettings as SignalSettings
from typing import Any
from typing import Literal

def replicate(
    prices: Any,
    settings: ReplicateSettings | None = None,
    *,
    targets: str | int | date | Sequence[object] | Mapping[str, object] = ('12',),
    twin: Literal['ridge', 'pca', 'autoencoder', 'stacked'] | None = None,
    start: str | int | date | None = None,
    end: str | int | date | None = None,
    benchmark: str | Path | Sized | None = None,
    seed: int = 0,
    penalty: float = 5.0,
    factors: int = 10,
    epochs: int = 10,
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
    r"""Run the paper's protocol with and without its leaks, on `prices` and on random walks.

    The result is a diagnosis, before costs. It holds no model, and ``predict`` refuses it.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of daily closes.
    settings : a `ReplicateSettings` to start from. The keywords below change it.
    targets : The stocks to trade: names as a,b, or how many. The paper took 200.
    twin : By default the paper's stacked, at four networks a target; above 12 targets,
        autoencoder.
    start : The first test date. By default the paper's if its stocks are here, else the last
        sixth.
    end : The last test date.
    benchmark : A file of the index's closes. By default the index is all the stocks, equally
        weighted.
    seed : The seed of everything random.
    penalty : The ridge twin's penalty, as a multiple of noise variance times stocks over days.
    factors : How many factors the pca twin has.
    epochs : Passes over the data to pre-train each layer of stacked. Fine-tuning takes twice as
        many.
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
    A result whose ``models`` are named "scaling, rule, timing", with the tables ``excess``,
    ``stocks``, ``twins`` and ``leaks``.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> result = replicate(stocks.prices(no_edge=True), twin="ridge")
    >>> result.models["block, trend, same day"]["information_ratio"] > 0.3  # from nothing
    True
    """

def run(
    prices: Any,
    settings: RunSettings | None = None,
    *,
    models: str | int | date | Sequence[object] | Mapping[str, object] = ('ridge/learned', 'pca/ou', 'autoencoder/level', 'autoencoder/trend', 'autoencoder/catchup'),
    window: int | str = 'auto',
    expanding: bool = False,
    refit: Literal['auto'] | Literal['day', 'week', 'month', 'quarter', 'half-year', 'year', 'never'] | int | str = 'auto',
    capital: float = 10000000.0,
    market: Literal['cn'] | None = None,
    long_only: bool = False,
    max_weight: float | str | None = None,
    leverage: float = 4.0,
    min_traded: float = 0.0,
    shortable: str | Path | Sized | None = None,
    sectors: str | Path | Sized | None = None,
    benchmark: str | Path | Sized | None = None,
    risk: float | str = 0.05,
    sector_neutral: bool = False,
    signals: str | Path | Sized | None = None,
    features: str | Path | None = None,
    signal_life: str = '15mo',
    horizon_days: float | None = None,
    patience: float | str | None = None,
    memory: int | str = 2520,
    entry: float = 1.25,
    exit_long: float = 0.5,
    exit_short: float = 0.75,
    targets: str | int | date | Sequence[object] | Mapping[str, object] = (),
    penalty: float = 5.0,
    factors: int = 10,
    epochs: int = 10,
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
    r"""Give every stock a twin and trade the difference, walking forward.

    Each fold fits its universe, scaling, twins and forecaster on its past alone, and trades the
    period that follows, with fills on the next bar and costs.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    settings : a `RunSettings` to start from. The keywords below change it.
    models : As TWIN/RULE,TWIN/RULE or all. FILE.py:NAME is one of your own. With signals, which
        the paper's rules can't use, the default is the first two.
    window : The bars that each twin is fitted on, and so those needed before scoring; or a
        duration. auto is two years, or 2,000 intraday bars.
    expanding : Fit twins on all earlier bars, and not only on the window.
    refit : How often everything is fitted again: day, week, month, quarter, half-year, year,
        never, bars or a duration. auto is half a year for daily bars.
    capital : The starting capital. Positions are sized on equity, so they compound.
    market : cn: long-only, each stock's price limit, lots of 100, and stamp duty by date.
    long_only : Hold no shorts, and be judged against the same stocks, equally weighted.
    max_weight : The cap on one stock, as a share of equity. By default 2%, or five equal shares
        if more.
    leverage : The cap on longs plus shorts, as a multiple of equity. Long-only never exceeds 1.
    min_traded : The least median value traded in a day, where the file has volume.
    shortable : A file of the assets that can be borrowed. No others are shorted.
    sectors : A file of assets and sectors. learned then counts each sector's net exposure as a
        risk.
    benchmark : A file of an index's closes, to show beside the results.
    risk : learned: the annual volatility to aim for; if long-only, the tracking error.
    sector_neutral : learned: hold no net exposure to any of the --sectors; if long-only, none
        beyond equal weights'.
    signals : A file of date, asset and a column for each signal of yours. They join learned's
        features.
    features : FILE.py:NAME, a function from the table of bars to more signals. It is tested for
        leaks.
    signal_life : For how long a signal's value holds, if no newer one comes.
    horizon_days : learned: the half-life, in bars from the fill, of the returns that it
        forecasts. By default each stock has its own, which grows with its costs.
    patience : learned: the share of a trade's cost that one bar's forecast gain must cover. By
        default, the share that suits that half-life.
    memory : learned: the most bars that its forecaster learns from, or a duration.
    entry : ou: the s-score at which to open.
    exit_long : ou: close a long once its s-score is above minus this.
    exit_short : ou: close a short once its s-score is below this.
    targets : The stocks to trade: names as a,b, or how many. All stocks still build the twins.
    penalty : The ridge twin's penalty, as a multiple of noise variance times stocks over days.
    factors : How many factors the pca twin has.
    epochs : Passes over the data to pre-train each layer of stacked. Fine-tuning takes twice as
        many.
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
    A result with ``returns``, ``positions``, ``trades``, ``twins``, ``folds`` and, for the learned
    rule, ``forecasts``.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> run(stocks.prices(days=1000), models="ridge/learned").verdict.finding
    'edge'
    """

def signals(
    prices: Any,
    table: Any = None,
    *,
    settings: SignalSettings | None = None,
    models: str | int | date | Sequence[object] | Mapping[str, object] = ('ridge/learned',),
    horizons: int | Sequence[int] = (1, 5, 10, 20),
    quantiles: int = 5,
    window: int | str = 'auto',
    expanding: bool = False,
    refit: Literal['auto'] | Literal['day', 'week', 'month', 'quarter', 'half-year', 'year', 'never'] | int | str = 'auto',
    capital: float = 10000000.0,
    market: Literal['cn'] | None = None,
    long_only: bool = False,
    max_weight: float | str | None = None,
    leverage: float = 4.0,
    min_traded: float = 0.0,
    shortable: str | Path | Sized | None = None,
    sectors: str | Path | Sized | None = None,
    benchmark: str | Path | Sized | None = None,
    risk: float | str = 0.05,
    sector_neutral: bool = False,
    signals: str | Path | Sized | None = None,
    features: str | Path | None = None,
    signal_life: str = '15mo',
    horizon_days: float | None = None,
    patience: float | str | None = None,
    memory: int | str = 2520,
    entry: float = 1.25,
    exit_long: float = 0.5,
    exit_short: float = 0.75,
    targets: str | int | date | Sequence[object] | Mapping[str, object] = (),
    penalty: float = 5.0,
    factors: int = 10,
    epochs: int = 10,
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
    r"""Measure each of your signals, and backtest the learned rule with and without it.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.
    table : a file or a frame of ``date``, ``asset`` and a column for each signal. It may be left
        out where ``features`` names a function.
    settings : a `SignalSettings` to start from. The keywords below change it.
    models : The one learned rule to backtest, as TWIN/learned.
    horizons : The bars over which a signal's information is measured, as 1,5,10.
    quantiles : Into how many groups the assets are sorted.
    window : The bars that each twin is fitted on, and so those needed before scoring; or a
        duration. auto is two years, or 2,000 intraday bars.
    expanding : Fit twins on all earlier bars, and not only on the window.
    refit : How often everything is fitted again: day, week, month, quarter, half-year, year,
        never, bars or a duration. auto is half a year for daily bars.
    capital : The starting capital. Positions are sized on equity, so they compound.
    market : cn: long-only, each stock's price limit, lots of 100, and stamp duty by date.
    long_only : Hold no shorts, and be judged against the same stocks, equally weighted.
    max_weight : The cap on one stock, as a share of equity. By default 2%, or five equal shares
        if more.
    leverage : The cap on longs plus shorts, as a multiple of equity. Long-only never exceeds 1.
    min_traded : The least median value traded in a day, where the file has volume.
    shortable : A file of the assets that can be borrowed. No others are shorted.
    sectors : A file of assets and sectors. learned then counts each sector's net exposure as a
        risk.
    benchmark : A file of an index's closes, to show beside the results.
    risk : learned: the annual volatility to aim for; if long-only, the tracking error.
    sector_neutral : learned: hold no net exposure to any of the --sectors; if long-only, none
        beyond equal weights'.
    signals : A file of date, asset and a column for each signal of yours. They join learned's
        features.
    features : FILE.py:NAME, a function from the table of bars to more signals. It is tested for
        leaks.
    signal_life : For how long a signal's value holds, if no newer one comes.
    horizon_days : learned: the half-life, in bars from the fill, of the returns that it
        forecasts. By default each stock has its own, which grows with its costs.
    patience : learned: the share of a trade's cost that one bar's forecast gain must cover. By
        default, the share that suits that half-life.
    memory : learned: the most bars that its forecaster learns from, or a duration.
    entry : ou: the s-score at which to open.
    exit_long : ou: close a long once its s-score is above minus this.
    exit_short : ou: close a short once its s-score is below this.
    targets : The stocks to trade: names as a,b, or how many. All stocks still build the twins.
    penalty : The ridge twin's penalty, as a multiple of noise variance times stocks over days.
    factors : How many factors the pca twin has.
    epochs : Passes over the data to pre-train each layer of stacked. Fine-tuning takes twice as
        many.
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
