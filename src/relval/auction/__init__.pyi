# Written by tools/stubs.py from the settings classes. Don't edit it.

from collections.abc import Mapping
from collections.abc import Sequence
from collections.abc import Sized
from datetime import date
from pathlib import Path
from polars import DataFrame
from relval.auction.day import Day as Day
from relval.auction.history import AuctionData as AuctionData
from relval.auction.index import WeightFit
from relval.auction.live.session import Live as _Live
from relval.auction.settings import AblateSettings
from relval.auction.settings import AblateSettings as AblateSettings
from relval.auction.settings import AuctionSimulation
from relval.auction.settings import AuctionSimulation as AuctionSimulation
from relval.auction.settings import FeatureSettings
from relval.auction.settings import FeatureSettings as FeatureSettings
from relval.auction.settings import LiveSettings
from relval.auction.settings import LiveSettings as LiveSettings
from relval.auction.settings import ReplaySettings
from relval.auction.settings import ReplaySettings as ReplaySettings
from relval.auction.settings import ReplicateSettings
from relval.auction.settings import ReplicateSettings as ReplicateSettings
from relval.auction.settings import RunSettings
from relval.auction.settings import RunSettings as RunSettings
from relval.auction.settings import WeightSettings
from relval.auction.settings import WeightSettings as WeightSettings
from relval.engine.result import Result
from relval.engine.saved_run import SavedRun
from typing import Any
from typing import Literal

class Live(_Live):
    r"""The competition's protocol: each call gets a tick, and answers before the next.

    ``relval.load(folder).step`` is this class with its defaults.

    Parameters
    ----------
    run : from ``relval.load``.
    settings : `LiveSettings`, which are also keywords. With ``refit_every`` the model learns from
        the revealed targets. Given the ``history`` that the run was trained on, each refit is what
        a longer run would make; without it, trees are added to the saved ones.
    """
    def __init__(
        self,
        run: SavedRun,
        settings: LiveSettings | None = None,
        *,
        model: str | None = None,
        refit_every: int | None = None,
        history: str | Path | Sequence[str | Path] | Sized = (),
        jobs: int | None = None,
    ) -> None:
        r"""Parameters
        ----------
        settings : a `LiveSettings` to start from. The keywords below change it.
        model : Which of the run's models to use; its headline by default.
        refit_every : Learn from the revealed targets at each multiple of so many days.
        history : The files that the run learned from. With them a refit starts afresh; else it adds
            trees.
        jobs : How many cores a refit uses; all by default.
        """

def ablate(
    rows: Any,
    settings: AblateSettings | None = None,
    *,
    most_rows: int = 400000,
    test: str | int | date | Sequence[object] | Mapping[str, object] = (),
    sample: int | None = None,
    end: int | None = None,
    seed: int = 0,
    groups: str | int | date | Sequence[object] | Mapping[str, object] = ('linear', 'risk', 'flow', 'phase', 'cross'),
    trees: int = 500,
    leaves: int = 63,
    learning_rate: float | str = 0.06,
    leaf_rows: int = 200,
    weights: str | Path | Sized | None = None,
    features: str | Path | None = None,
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
    r"""Fit `lightgbm` with and without each feature group, and compare on validation days.

    A group in use is taken out, and any other is put in. The features are computed once. The
    validation days come before those that `run` scores, so choosing here doesn't flatter a run.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv.
    settings : a `AblateSettings` to start from. The keywords below change it.
    most_rows : Beyond so many rows, learn from every second tick, or third, and so on.
    test : The groups to test, as a,b. By default, every group: built-in or yours, in use or
        not.
    sample : Use only so many days, evenly spread.
    end : The last day used. By default the last tenth is left alone, for `run` to score.
    seed : The seed of everything random.
    groups : The built-in feature groups, as a,b or all. Your own are always added.
    trees : The most trees. Early stopping usually takes fewer.
    leaves : The most leaves in a tree.
    learning_rate : How much of each tree is kept.
    leaf_rows : The fewest rows in a leaf.
    weights : A file of stock_id and weight for the whole index.
    features : A Python file of your own features: each public function is a group.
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
    A result with ``groups``, where ``adds`` is the MAE without the group less the MAE with it,
    from ``low`` to ``high`` at 95%, and with ``duplicates``.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> found = ablate(simulate(days=40, assets=10), groups="clock", test="linear", trees=10)
    >>> found.groups.select("group", "in_use", "finding").rows()
    [('linear', False, 'helps')]
    """

def features(
    rows: Any,
    settings: FeatureSettings | None = None,
    *,
    groups: str | int | date | Sequence[object] | Mapping[str, object] = ('all',),
    weights: str | Path | Sized | None = None,
    features: str | Path | None = None,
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
) -> DataFrame:
    r"""Compute every feature for every row, each from that tick and earlier ones alone.

    Without `weights`, the columns that need the index are left out.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv or test.csv.
    settings : a `FeatureSettings` to start from. The keywords below change it.
    groups : The built-in groups, as a,b, or all, or writeup. Your own are always added.
    weights : A file of stock_id and weight for the whole index.
    features : A Python file of your own features: each public function is a group.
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

    Returns
    -------
    ``date_id``, ``seconds_in_bucket`` and ``stock_id``, sorted, and a float32 column for each
    feature. A value that isn't defined is null. The ``stock`` group uses earlier days only.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> features(simulate(days=2, assets=3), groups="clock").columns[3:]
    ['dow', 'seconds', 'minute', 'time_to_market_close']
    """

def fit_weights(
    rows: Any,
    settings: WeightSettings | None = None,
    *,
    method: Literal['null', 'regression'] = 'null',
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> WeightFit:
    r"""Find the index weights, with their standard errors and the quality of the fit.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of the competition's train.csv.
    settings : a `WeightSettings` to start from. The keywords below change it.
    method : The targets' null vector, or the write-up's regression, which needs more days.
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
    >>> from relval.auction import simulate
    >>> part = simulate(days=5, assets=20).filter(pl.col("stock_id") < 4)
    >>> fit_weights(part).weights is None
    True
    """

def replay(
    run: str | Path,
    rows: Any,
    settings: ReplaySettings | None = None,
    *,
    revealed: str | Path | Sized | None = None,
    features: str | Path | None = None,
    models: str | int | date | Sequence[object] | Mapping[str, object] = (),
    model: str | None = None,
    refit_every: int | None = None,
    history: str | Path | Sequence[str | Path] | Sized = (),
    jobs: int | None = None,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> DataFrame:
    r"""Feed a saved model one tick at a time, and collect its answers.

    Parameters
    ----------
    run : the folder of an ``auction run``.
    rows : files, or a frame, in the layout of test.csv. If they hold targets and ``revealed`` isn't
        given, each day's are revealed on the next.
    settings : a `ReplaySettings` to start from. The keywords below change it.
    revealed : The file of each previous day's targets, such as revealed_targets.csv.
    features : The Python file of your own features, if the run had one.
    models : Your own model as FILE.py:NAME, if the run had one.
    model : Which of the run's models to use; its headline by default.
    refit_every : Learn from the revealed targets at each multiple of so many days.
    history : The files that the run learned from. With them a refit starts afresh; else it adds
        trees.
    jobs : How many cores a refit uses; all by default.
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
    ``row_id`` and ``target``: the competition's submission.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from relval import auction
    >>> rows = auction.simulate(days=6, assets=3)
    >>> with TemporaryDirectory() as folder:
    ...     _ = auction.run(rows, models="imbalance", end=4, out=f"{folder}/run")
    ...     replay(f"{folder}/run", rows.filter(date_id=5))["row_id"][:2].to_list()
    ['5_0_0', '5_0_1']
    """

def replicate(
    rows: Any,
    settings: ReplicateSettings | None = None,
    *,
    split_day: int | None = None,
    seed: int = 0,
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
    r"""Run the write-up's features, its weights by regression and `notebook`, split after day 435.

    The weights and the stocks' statistics come from the training days, where the write-up takes
    them from every day.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of the competition's train.csv.
    settings : a `ReplicateSettings` to start from. The keywords below change it.
    split_day : The last day trained on: 435 by default, or nine tenths through rows that end by
        then.
    seed : The seed of everything random.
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

    Examples
    --------
    >>> from relval.auction import simulate
    >>> replicate(simulate(days=3, assets=3), split_day=1).scored
    (2, 2)
    """

def run(
    rows: Any,
    settings: RunSettings | None = None,
    *,
    models: str | int | date | Sequence[object] | Mapping[str, object] = ('ensemble', 'lightgbm', 'notebook', 'imbalance'),
    refit_every: int | None = None,
    more_groups: str | int | date | Sequence[object] | Mapping[str, object] = ('quotes', 'usual'),
    steps: int = 1200,
    neutral: Literal['auto', 'never'] = 'auto',
    weight_method: Literal['null', 'regression'] = 'null',
    groups: str | int | date | Sequence[object] | Mapping[str, object] = ('linear', 'risk', 'flow', 'phase', 'cross'),
    trees: int = 500,
    leaves: int = 63,
    learning_rate: float | str = 0.06,
    leaf_rows: int = 200,
    most_rows: int = 1000000,
    weights: str | Path | Sized | None = None,
    features: str | Path | None = None,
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
    r"""Forecast each stock's next minute against the index, beside zero and the public notebook.

    By default one fit is scored on the last tenth of the days. The index weights, the stocks'
    statistics and early stopping all use only the days before those scored.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of the competition's train.csv.
    settings : a `RunSettings` to start from. The keywords below change it.
    models : Of ensemble, lightgbm, mirrored, network, notebook and imbalance; or all, or
        FILE.py:NAME.
    refit_every : Fit again at each multiple of so many days. By default there is one fit.
    more_groups : Further groups, for mirrored and network alone.
    steps : The network's steps of gradient descent. It takes fewer where rows are few.
    neutral : Take the index's forecast off each stock's, at ticks where the whole index is
        present.
    weight_method : How each fold finds the index weights when --weights isn't given.
    groups : The built-in feature groups, as a,b or all. Your own are always added.
    trees : The most trees. Early stopping usually takes fewer.
    leaves : The most leaves in a tree.
    learning_rate : How much of each tree is kept.
    leaf_rows : The fewest rows in a leaf.
    most_rows : Beyond so many rows, learn from every second tick, or third, and so on.
    weights : A file of stock_id and weight for the whole index.
    features : A Python file of your own features: each public function is a group.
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
    A result with ``forecasts``, ``daily``, ``folds`` and, where they are known, ``weights``.

    Examples
    --------
    >>> result = run(simulate(days=30, assets=10), models="imbalance", start=10)
    >>> result.verdict.finding
    'edge'
    """

def simulate(
    settings: AuctionSimulation | None = None,
    *,
    days: int = 200,
    assets: int = 50,
    signal: Literal['book', 'order', 'peers'] = 'book',
    truth: bool = False,
    seed: int = 0,
    no_edge: bool = False,
) -> DataFrame:
    r"""Simulate rows in the layout of the competition's train.csv, with its quirks.

    Some stock-days are missing and a few have no prices; far and near prices are blank before
    second 300, and a few far prices are wild. With ``no_edge`` the best forecast is zero. More
    days extend a file and don't change it.

    >>> simulate(days=2, assets=3, truth=True).select("target", "best_forecast").shape
    (330, 2)

    Parameters
    ----------
    settings : a `AuctionSimulation` to start from. The keywords below change it.
    days : How many days.
    assets : How many stocks. Together they are the whole index.
    signal : Where the edge lies: in a stock's own row, in the order of its ticks, or in another
        stock.
    truth : Add the columns best_forecast and weight. Models are never shown them.
    seed : The seed of everything random.
    no_edge : Plant nothing, so that no model should beat its baseline.
    """

def weights(
    rows: Any,
    settings: WeightSettings | None = None,
    *,
    method: Literal['null', 'regression'] = 'null',
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> DataFrame:
    r"""Find each stock's weight in the index that the targets are measured against.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv.
    settings : a `WeightSettings` to start from. The keywords below change it.
    method : The targets' null vector, or the write-up's regression, which needs more days.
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
    ``stock_id`` and ``weight``, which sums to 1. `fit_weights` also gives the quality of the fit.

    Raises
    ------
    DataError : if the rows can't identify the weights, as when they hold only part of the index.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> rows = simulate(days=2, assets=5, truth=True)
    >>> (weights(rows)["weight"] - rows["weight"][:5]).abs().max() < 1e-6
    True
    """
