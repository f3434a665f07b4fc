# Written by tools/stubs.py from the settings classes. Don't edit it.

from collections.abc import Mapping
from collections.abc import Sequence
from collections.abc import Sized
from datetime import date
from pathlib import Path
from polars import DataFrame
from relval.engine.result import Result
from relval.options.learning.estimator import Fusion as Fusion
from relval.options.pricing.american import american_greeks as american_greeks
from relval.options.pricing.american import american_price as american_price
from relval.options.pricing.black import black_scholes as black_scholes
from relval.options.pricing.black import greeks as greeks
from relval.options.pricing.heston import heston_price as heston_price
from relval.options.pricing.implied import implied_vol as implied_vol
from relval.options.settings import BacktestSettings
from relval.options.settings import BacktestSettings as BacktestSettings
from relval.options.settings import CalibrateSettings
from relval.options.settings import CalibrateSettings as CalibrateSettings
from relval.options.settings import ChainSimulation
from relval.options.settings import ChainSimulation as ChainSimulation
from relval.options.settings import HedgeSettings
from relval.options.settings import HedgeSettings as HedgeSettings
from relval.options.settings import PriceSettings
from relval.options.settings import PriceSettings as PriceSettings
from relval.options.settings import ReplicateSettings
from relval.options.settings import ReplicateSettings as ReplicateSettings
from relval.options.settings import RiskSettings
from relval.options.settings import RiskSettings as RiskSettings
from relval.options.settings import RunSettings
from relval.options.settings import RunSettings as RunSettings
from relval.options.settings import ScreenSettings
from relval.options.settings import ScreenSettings as ScreenSettings
from relval.options.settings import SnapshotSettings
from relval.options.settings import SnapshotSettings as SnapshotSettings
from relval.options.settings import SurfaceSettings
from relval.options.settings import SurfaceSettings as SurfaceSettings
from relval.options.surfaces.surface import Surface
from relval.options.surfaces.surface import Surface as Surface
from relval.options.surfaces.surface import load_surface as load_surface
from typing import Any
from typing import Literal

def backtest(
    quotes: Any,
    settings: BacktestSettings | None = None,
    *,
    models: str | int | date | Sequence[object] | Mapping[str, object] = ('screen',),
    window: int = 31,
    min_days: int = 8,
    capital: float = 1000000.0,
    positions: int = 20,
    contracts: int | None = None,
    max_days: int = 10,
    multiplier: float = 100.0,
    contract_fee: float = 0.65,
    fee_bps: float = 1.0,
    spread: float | None = None,
    hidden: int = 8,
    rounds: int = 100,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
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
    r"""Trade the contracts that a model finds rich or cheap, delta-hedged, after costs.

    A decision at one close fills on the next day's quotes, across the spread.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame, with a row for each date and contract.
    settings : a `BacktestSettings` to start from. The keywords below change it.
    models : Whose fair values: screen, or any of the models of run. FILE.py:NAME is your own
        rule.
    window : The most trading days that a fit sees.
    min_days : Open no contract with fewer calendar days left than this.
    capital : The account's starting value.
    positions : The most contracts that are held at a time.
    contracts : The size of each position. By default, all of them are on the capital's worth of
        the spot.
    max_days : Close a position after so many trading days.
    multiplier : The units of the underlying in one contract.
    contract_fee : The fee for each contract that is traded.
    fee_bps : What trading the underlying costs, in basis points of the value.
    spread : The ask less the bid, in the units of the price, for quotes that have only a close.
    hidden : The hidden units of each network.
    rounds : The rounds that each network trains for.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    A result with ``returns``, ``positions`` and ``trades``; ``forecasts``, which has the contracts
    wanted at each close; and ``attribution``, which splits each day's profit by Greek.

    Examples
    --------
    >>> backtest(simulate(days=45, assets=7, noise=0.0002, mispricing=0.01), jobs=1).verdict.finding
    'edge'
    """

def calibrate(
    quotes: Any,
    settings: CalibrateSettings | None = None,
    *,
    model: Literal['hs', 'bs'] = 'hs',
    end: str | int | date | None = None,
    window: int | None = None,
    min_days: int = 8,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    r"""Fit Heston's model, or one volatility, to prices by least squares.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. By default all its days share one fit.
    settings : a `CalibrateSettings` to start from. The keywords below change it.
    model : Heston or Black-Scholes.
    end : The last date fitted; the newest by default.
    window : How many trading days to fit, up to that one. By default 1 with --end, and else
        all.
    min_days : Drop quotes with fewer calendar days left than this.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.

    Returns
    -------
    A result with ``parameters`` (keywords for `heston_price`, or ``vol`` for `black_scholes`),
    ``rmse``, ``converged``, and the table ``quotes``, with each one's ``fitted`` price.

    Examples
    --------
    >>> from relval.options import simulate
    >>> fit = calibrate(simulate(days=1, noise=0))
    >>> {name: round(value, 3) for name, value in fit.parameters.items()}
    {'v0': 0.05, 'kappa': 3.0, 'theta': 0.05, 'sigma': 0.4, 'rho': -0.8}
    """

def fit_surface(
    quotes: Any,
    settings: SnapshotSettings | None = None,
    *,
    min_days: int = 0,
    end: str | int | date | None = None,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> Surface:
    r"""Fit a volatility surface to one day's option chain.

    Forwards and discounts come from put-call parity, and the quotes decide whether they are
    European or American. What was left out or assumed is raised as a `DataWarning`.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. Only its newest date is used, or that of `end`.
    settings : a `SnapshotSettings` to start from. The keywords below change it.
    min_days : Drop quotes with fewer calendar days left than this.
    end : The date to use, where the file has several; the newest by default.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    >>> from relval.options import simulate
    >>> surface = fit_surface(simulate(days=1, noise=0))
    >>> round(surface.price(100, "2015-03-06", call=False), 2)
    3.32
    """

def hedge(
    quotes: Any,
    settings: HedgeSettings | None = None,
    *,
    models: str | int | date | Sequence[object] | Mapping[str, object] = ('surface_br', 'black', 'hull_white', 'heston', 'hs_br'),
    window: int = 252,
    fee_bps: float = 1.0,
    hidden: int = 8,
    rounds: int = 100,
    min_days: int = 8,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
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
    r"""Hedge every contract from each close to the next, beside Black's delta.

    Each model is fitted afresh at each close, on the days up to and including it.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame, with a row for each date and contract.
    settings : a `HedgeSettings` to start from. The keywords below change it.
    models : The deltas, as a,b or all; also surface and bs_br. FILE.py:NAME is your own.
    window : The most trading days that a fit sees. The networks take the last 30 of them.
    fee_bps : What trading the underlying costs, in basis points of the value.
    hidden : The hidden units of each network.
    rounds : The rounds that each network trains for.
    min_days : Drop quotes with fewer calendar days left than this.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    A result whose ``forecasts`` have each model's ``delta`` by ``date`` and ``contract``. A model's
    ``gain_share`` is the share of Black's squared errors that it removes.

    Examples
    --------
    >>> list(hedge(simulate(days=12), models="heston", jobs=1).models)
    ['heston', 'black']
    """

def price(
    settings: PriceSettings | None = None,
    *,
    spot: float | None = None,
    strike: float | None = None,
    maturity: float | None = None,
    days: float | None = None,
    rate: float | str = 0.0,
    dividend: float | str = 0.0,
    put: bool = False,
    exercise: Literal['european', 'american'] = 'european',
    dividends: str | Sequence[str] | Mapping[str, object] = (),
    vol: float | str | None = None,
    price: float | None = None,
    v0: float | None = None,
    kappa: float | None = None,
    theta: float | None = None,
    sigma: float | None = None,
    rho: float | None = None,
) -> DataFrame:
    r"""Value one option from a volatility, a market price, or Heston's parameters.

    Parameters
    ----------
    settings : a `PriceSettings` to start from. The keywords below change it.
    spot : The underlying's price.
    strike : The strike.
    maturity : The years left.
    days : The calendar days left, in place of --maturity.
    rate : The annual rate, continuously compounded: 0.03 is 3%.
    dividend : The dividend yield, likewise.
    put : Price a put rather than a call.
    exercise : When it may be exercised: at expiry, or at any time.
    dividends : For an American option, cash dividends as DAYS=AMOUNT: 30=0.25 goes ex in 30
        days.
    vol : Black-Scholes: the annual volatility, where 0.2 is 20%.
    price : A market price, to find its implied volatility.
    v0 : Heston: the variance now.
    kappa : Heston: the speed at which the variance reverts.
    theta : Heston: the variance that it reverts to.
    sigma : Heston: the volatility of the variance.
    rho : Heston: the correlation of the variance with the spot.

    Returns
    -------
    One row: ``price``, ``iv``, and the Greeks at that volatility.

    Examples
    --------
    >>> round(price(spot=42, strike=40, maturity=0.5, rate=0.1, vol=0.2)["price"].item(), 4)
    4.7594
    """

def replicate(
    quotes: Any,
    settings: ReplicateSettings | None = None,
    *,
    window: int | Sequence[int] = (30, 60),
    horizon: int | Sequence[int] = (1, 2),
    seed: int = 0,
    seeds: int = 1,
    hidden: int = 8,
    rounds: int = 100,
    min_days: int = 8,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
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
    r"""Run the paper's study, with its figures beside ours and ``last_iv`` beside its models.

    Each window and horizon gives just what `run` gives for it.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. The paper used SSE 50ETF calls of late 2018.
    settings : a `ReplicateSettings` to start from. The keywords below change it.
    window : The windows, in trading days. The verdict is for the first, at the first horizon.
    horizon : The horizons, in trading days.
    seed : The seed of the networks' starting weights.
    seeds : Repeat with this many seeds, counting up from --seed, and show how the ranking
        moves.
    hidden : The hidden units of each network.
    rounds : The rounds that each network trains for.
    min_days : Drop quotes with fewer calendar days left than this.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    The result for the first window and horizon, with the tables ``in_sample``, ``out_of_sample``,
    ``ratios``, ``weights`` and ``tests`` for all of them, and ``seeds`` if there are several.

    Examples
    --------
    >>> from relval.options import simulate
    >>> result = replicate(simulate(days=12, assets=3), window=8, rounds=10, jobs=1)
    >>> result.out_of_sample.filter(model="hs_br")["horizon"].to_list()
    [1, 2]
    """

def risk(
    positions: Any,
    quotes: Any,
    settings: RiskSettings | None = None,
    *,
    account: str | None = None,
    multiplier: float = 100.0,
    window: int = 500,
    level: float | str = 0.99,
    spot_moves: float | str | Sequence[float | str] = (-0.2, -0.1, -0.05, -0.02, 0.0, 0.02, 0.05, 0.1, 0.2),
    vol_moves: float | str | Sequence[float | str] = (-0.1, -0.05, 0.0, 0.05, 0.1, 0.2),
    min_days: int = 0,
    end: str | int | date | None = None,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    r"""Value a book of options on the newest quotes, and measure its risk.

    Parameters
    ----------
    positions : a broker's export, a frame, or a dict of quantities by symbol. A short is negative.
    quotes : a file or a frame. Its earlier days, if it has any, give the value at risk.
    settings : a `RiskSettings` to start from. The keywords below change it.
    account : Which account of the positions to use. By default they all add up.
    multiplier : The units of the underlying in one contract, where the positions don't say.
    window : The most past days' moves that the value at risk uses.
    level : The confidence of the value at risk.
    spot_moves : The scenarios' changes in the spot, as in --spot-moves -10%,0,10%.
    vol_moves : The scenarios' changes in volatility: 5% takes 20% to 25%.
    min_days : Drop quotes with fewer calendar days left than this.
    end : The date to use, where the file has several; the newest by default.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.

    Returns
    -------
    A result whose ``models`` are the ``book``, and the book ``delta_hedged`` and ``fully_hedged``.
    Its tables are ``positions``, ``by_expiry``, ``by_strike``, ``scenarios``, ``hedges``, and
    ``profits`` under each past day's move.

    Examples
    --------
    >>> from relval.options import simulate
    >>> book = risk({"2015-03-06-call0": -10}, simulate(days=1, noise=0))
    >>> book.hedges.row(0)
    ('delta_hedged', 'underlying', 540.0, 0.0)
    """

def run(
    quotes: Any,
    settings: RunSettings | None = None,
    *,
    models: str | int | date | Sequence[object] | Mapping[str, object] = ('surface_br', 'surface', 'last_iv', 'bs', 'hs', 'hs_br'),
    window: int = 30,
    horizon: int = 1,
    hidden: int = 8,
    rounds: int = 100,
    min_days: int = 8,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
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
    r"""Price each day's options from earlier quotes and that day's spot, walking forward.

    Every model is fitted afresh each day, on the `window` trading days that end `horizon` days
    before, and scored beside ``last_iv``.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame, with a row for each date and contract.
    settings : a `RunSettings` to start from. The keywords below change it.
    models : The models, as a,b or all; also nn, lm, br, bsy, hsy and bs_br. FILE.py:NAME is
        your own.
    window : The trading days that each fit sees.
    horizon : The trading days from a fit's last quotes to those that it prices.
    hidden : The hidden units of each network.
    rounds : The rounds that each network trains for.
    min_days : Drop quotes with fewer calendar days left than this.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    A result with ``forecasts``, and ``fits``, which has a row for each model and day.

    Examples
    --------
    >>> run(simulate(), models="surface_br").verdict.finding
    'edge'
    """

def screen(
    quotes: Any,
    settings: ScreenSettings | None = None,
    *,
    min_days: int = 0,
    end: str | int | date | None = None,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> DataFrame:
    r"""Price each contract from the day's surface fitted without it, and rank the gaps.

    Up to 200 quotes are left out one at a time; more are left out in interleaved groups. An
    American chain's rate and dividends are those of all its quotes.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. Only its newest date is used, or that of `end`.
    settings : a `ScreenSettings` to start from. The keywords below change it.
    min_days : Drop quotes with fewer calendar days left than this.
    end : The date to use, where the file has several; the newest by default.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    A row for each contract, the flagged first and then by the size of ``z``, which is the price
    less ``fair_value`` in SDs of such a quote's noise. ``flag`` is ``rich`` where the bid is above
    the fair value and ``cheap`` where the ask is below it, and ``edge`` is by how much. ``iv`` is
    the price's; the Greeks are at ``fair_iv``. ``hedge_delta`` also allows for how the smile has
    moved with the spot, where the file has ten days or more.

    Examples
    --------
    >>> from relval.options import simulate
    >>> chain = simulate(days=1, noise=0.0001)
    >>> dear = pl.col("contract") == "2015-03-06-call0"
    >>> chain = chain.with_columns(pl.col("price", "bid", "ask") + 0.5 * dear)
    >>> screen(chain).select("contract", "flag").row(0)
    ('2015-03-06-call0', 'rich')
    """

def simulate(
    settings: ChainSimulation | None = None,
    *,
    days: int = 120,
    assets: int = 9,
    noise: float | str = 0.0005,
    mispricing: float | str = 0.0,
    seed: int = 0,
    no_edge: bool = False,
) -> DataFrame:
    r"""Daily calls and puts on one underlying, with four expiries at a time.

    Prices are Heston's, plus noise, so volatility moves against the spot and a quote's error is
    gone the next day. Both are edges over ``last_iv``. With `no_edge`, each contract's implied
    volatility is a random walk that ignores the spot, and its last value is the best forecast.

    Parameters
    ----------
    settings : a `ChainSimulation` to start from. The keywords below change it.
    days : How many weekdays.
    assets : How many strikes each expiry lists around the spot. Each has a call and a put.
    noise : The SD of the error in a quote, as a share of the spot.
    mispricing : Misprice one contract in 20 by this share of the spot, which then fades over
        some days.
    seed : The seed of everything random.
    no_edge : Plant nothing, so that no model should beat its baseline.

    Examples
    --------
    >>> simulate(days=2).columns
    ['date', 'contract', 'expiry', 'strike', 'type', 'price', 'bid', 'ask', 'spot', 'rate']
    """

def surface(
    quotes: Any,
    settings: SurfaceSettings | None = None,
    *,
    event: str | int | date | Sequence[str | int | date] = (),
    min_days: int = 0,
    end: str | int | date | None = None,
    exercise: Literal['auto', 'european', 'american'] = 'auto',
    dividends: str | Path | Sized | None = None,
    underlying_kind: Literal['auto', 'spot', 'future'] = 'auto',
    spot: str | float | Path | Sized | None = None,
    rate: str | float | Path | Sized | None = None,
    rate_unit: Literal['percent', 'decimal'] | None = None,
    date: str | int | date | None = None,
    expiry: str | int | date | None = None,
    expiry_time: str | None = None,
    underlying: str | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    r"""Fit one day's surface, and report its smiles, term structure, skew, density and events.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. Only its newest date is used, or that of `end`.
    settings : a `SurfaceSettings` to start from. The keywords below change it.
    event : The date on which an event, such as earnings, first moves the price. Repeat for
        several.
    min_days : Drop quotes with fewer calendar days left than this.
    end : The date to use, where the file has several; the newest by default.
    exercise : When the options may be exercised. By default each day's quotes decide.
    dividends : A file of ex-dates and cash amounts. By default, American quotes imply them.
    underlying_kind : With future, as for VIX, each expiry has its own underlying, and deltas
        are on that.
    spot : The underlying's price: a number, or a file of dates and closes.
    rate : The annual rate: a number such as 0.03 or 3%, or a file of dates and rates.
    rate_unit : How rates and yields are written, where the file can't settle it.
    date : The quotes' date, for a snapshot that doesn't give it.
    expiry : The quotes' expiry, for a chain that doesn't give it.
    expiry_time : The time of day at which options expire, where quotes have times: 16:00 by
        default.
    underlying : Which underlying to keep, where the file has several.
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
    out : The folder for the report and the tables.
    overwrite : Replace an earlier run in that folder.

    Returns
    -------
    A result with the tables ``slices``, ``quotes``, ``events`` and ``dividends``. Its ``saved`` is
    the `Surface`, which `load_surface` reads back from its folder.

    Examples
    --------
    >>> from relval.options import simulate
    >>> surface(simulate(days=1, noise=0)).slices["atm_vol"].round(2).to_list()
    [0.22, 0.22, 0.22, 0.22]
    """
