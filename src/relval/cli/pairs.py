"""``relval pairs``."""

from cyclopts import App

from relval import pairs
from relval.cli.flags import Json, Prices, TableOutput, with_flags, with_folder
from relval.cli.output import show_result, show_table
from relval.pairs.settings import (
    BacktestSettings,
    BasketSettings,
    ForecastSettings,
    RunSettings,
    ScanSettings,
)
from relval.settings import OutputSettings

app = App(name="pairs", help="Pairs trading: a stock against a partner.")


@app.command
@with_flags
def run(prices: Prices, /, *, settings: RunSettings, json: Json = False) -> None:
    """Choose pairs and trade them, walking forward, after costs.

    Example: `relval pairs run prices.csv --out runs/first --fee-bps 10`
    """
    show_result(lambda: pairs.run(prices, with_folder(settings, "pairs")), json=json)


@app.command
@with_flags
def scan(
    prices: Prices,
    /,
    *,
    settings: ScanSettings,
    output: TableOutput,
) -> None:
    """Test every pair for cointegration, strongest first.

    Example: `relval pairs scan prices.csv --start 2018 --out scan.csv`
    """
    show_table(lambda: pairs.scan(prices, settings), output)


@app.command
@with_flags
def baskets(prices: Prices, /, *, settings: BasketSettings, output: TableOutput) -> None:
    """Test sets of 2 to 5 assets by Johansen's method, strongest first.

    Example: `relval pairs baskets prices.csv --size 3 --out baskets.csv`
    """
    show_table(lambda: pairs.baskets(prices, settings), output)


@app.command
@with_flags
def forecast(prices: Prices, /, *, settings: ForecastSettings, json: Json = False) -> None:
    """Forecast one pair's spread with Ridge and AR(1), beside no change.

    Example: `relval pairs forecast prices.csv --pair KO PEP --out runs/ko-pep`
    """
    show_result(lambda: pairs.forecast(prices, settings), json=json)


@app.command
@with_flags
def backtest(prices: Prices, /, *, settings: BacktestSettings, json: Json = False) -> None:
    """Fit one pair on the first rows, and trade it on the rest.

    Example: `relval pairs backtest prices.csv --pair KO PEP --train 250 --entry 2`
    """
    show_result(lambda: pairs.backtest(prices, settings), json=json)


@app.command
@with_flags
def replicate(*, settings: OutputSettings, json: Json = False) -> None:
    """Rebuild the source chapter's forecast study from its seed, beside its figures.

    Example: `relval pairs replicate --out runs/chapter`
    """
    show_result(lambda: pairs.replicate(settings), json=json)
