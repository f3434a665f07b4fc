# Written by tools/stubs.py from the settings classes. Don't edit it.

from collections.abc import Mapping
from collections.abc import Sequence
from collections.abc import Sized
from datetime import date
from pathlib import Path
from polars import DataFrame
from relval import auction as auction
from relval import options as options
from relval import pairs as pairs
from relval import statarb as statarb
from relval.api.auditing import audit as audit
from relval.api.combination import combine as combine
from relval.api.demonstration import demo as demo
from relval.api.inspection import Inspection
from relval.api.run_folders import runs as runs
from relval.api.run_folders import trials as trials
from relval.data.history import Prices
from relval.data.provenance import Provenance
from relval.engine.models.naming import Ensemble as Ensemble
from relval.engine.result import Result as Result
from relval.engine.saved_run import SavedRun as _SavedRun
from relval.errors import RelvalError as RelvalError
from relval.leaks.findings import LeakReport as LeakReport
from relval.leaks.search import find_leaks as find_leaks
from relval.settings.common import FileOptions
from relval.settings.common import FileOptions as FileOptions
from relval.settings.common import PredictSettings
from relval.settings.common import PredictSettings as PredictSettings
from relval.settings.common import QuoteOptions
from relval.settings.common import QuoteOptions as QuoteOptions
from typing import Any
from typing import Literal

class SavedRun(_SavedRun):
    r"""A run folder: all that a fresh `Result` has, and its models as they stand for the next day.

    `settings` are the run's, with the built-in models and those of yours that were passed again.
    """
    def predict(
        self,
        data: Any,
        settings: PredictSettings | None = None,
        *,
        model: str | None = None,
        refit: str | Path | None = None,
        holdings: str | Path | Sized | None = None,
        universe: str | Path | Sized | None = None,
        spread_bps: str | Path | Sized | None = None,
        borrow_rate: str | Path | Sized | None = None,
        signals: str | Path | Sized | None = None,
        min_order: float = 0.0,
        account: str | None = None,
        accept: str | int | date | Sequence[object] | Mapping[str, object] = (),
        capital: float | None = None,
        lot: float | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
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
        r"""Return the output for the newest date in `data`: orders, fair values or forecasts.

        It equals what a longer run would give, until the next scheduled refit. A stale model or a
        changed universe is named in a `DataWarning`. Data that looks wrong is refused.

        Parameters
        ----------
        data : a file or a frame that reaches from the run's last day to the newest.
        settings : a `PredictSettings` to start from. The keywords below change it.
        model : Which of the run's models to use; its headline by default.
        refit : Refit as scheduled, and save the models as they then stand in this new folder.
        holdings : A file of the assets and shares that you hold now. Nothing by default.
        universe : A file of the members, in place of the run's.
        spread_bps : A file of spreads by asset, in place of the run's.
        borrow_rate : A file of borrow rates by asset, in place of the run's.
        signals : A file of your signals up to the newest date, in place of the run's.
        min_order : Leave out the orders that are worth less than this.
        account : Which account of the holdings to use. By default they all add up.
        accept : Dates whose data is right although it looks doubtful, as 2024-03-11,2024-03-12.
        capital : The capital to size for; the run's by default.
        lot : Round holdings to a multiple of this many shares; the run's lot, or 1, by default.
        jobs : How many cores to use; all by default.
        cluster : The address of a Dask scheduler to run on, such as tcp://127.0.0.1:8786.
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
        >>> import relval, tempfile
        >>> from relval.simulation import stocks
        >>> prices = stocks.prices(days=600)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = relval.pairs.run(prices.head(599), out=f"{folder}/run")
        ...     relval.load(f"{folder}/run").predict(prices, capital=250_000).columns[:6]
        ['date', 'asset', 'price', 'held', 'target', 'order']
        """

__version__: str

def inspect(
    source: Any,
    settings: QuoteOptions | None = None,
    *,
    kind: Literal['prices', 'options', 'auction'] = 'prices',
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
) -> Inspection:
    r"""Read `source` as a study would. For prices, the table has ``date`` and each asset's closes.

    Parameters
    ----------
    source : a file, a folder, a glob, a list of those, or a pandas or polars frame.
    kind : what it holds.
    settings : a `QuoteOptions` to start from. The keywords below change it.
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
    >>> rows = pl.DataFrame({"Ticker": ["NA", "NA"], "Date": [20240103, 20240102], "Last": [2, 1]})
    >>> inspect(rows).table.rows()
    [(datetime.date(2024, 1, 2), 1.0), (datetime.date(2024, 1, 3), 2.0)]
    """

def load(
    folder: str | Path,
    *,
    models: Sequence[Any] | Mapping[str, Any] | str = (),
    features: str | Path | None = None,
) -> SavedRun:
    r"""Open a finished run: its tables, figures and verdict, and its models for ``predict``.

    A run holds no code, and opening it runs none. Pass your own code again; it must be what the
    run used.

    Parameters
    ----------
    folder : what a command wrote with ``out``.
    models : your own models again, as the run was given them. Ordinary scikit-learn and LightGBM
        models are saved whole, and need no passing.
    features : your own feature file again; for stat-arb, as ``FILE.py:NAME``.

    Examples
    --------
    >>> import relval, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = relval.demo("pairs", out=folder)
    ...     load(f"{folder}/pairs").headline
    'learned'
    """

def read_prices(
    source: Any,
    settings: FileOptions | None = None,
    *,
    layout: str | float | Path | Sized | None = None,
    column: str | Sequence[str] | Mapping[str, object] = (),
    encoding: str | None = None,
    date_order: Literal['dmy', 'mdy', 'ymd'] | None = None,
    decimal: Literal['point', 'comma'] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    file_option: str | Sequence[str] | Mapping[str, object] = (),
) -> tuple[Prices, Provenance]:
    r"""Read closes or bars, wide or long, and give the account of what was done to them.

    A blank, a zero price and a zero volume all mean that there was no trade.

    Parameters
    ----------
    source : a file, a folder, a glob, a list of those, or a pandas or polars frame.
    settings : a `FileOptions` to start from. The keywords below change it.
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
    >>> rows = {"Date": ["2024-01-02", "2024-01-03"], "close": [10, 9], "pre_close": [10, 9]}
    >>> prices, provenance = read_prices(pl.DataFrame(rows))
    >>> prices.closes.ravel(), provenance.notes
    (array([10., 10.]), ('Closes were adjusted by the previous close: the table.',))
    """
