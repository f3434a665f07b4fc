"""``relval options``."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from relval import options
from relval.cli.flags import Json, TableOutput, with_flags, with_folder
from relval.cli.output import show_result, show_table, show_values
from relval.cli.simulate import Out, Overwrite, write_simulation
from relval.options.settings import (
    BacktestSettings,
    CalibrateSettings,
    ChainSimulation,
    HedgeSettings,
    PriceSettings,
    ReplicateSettings,
    RiskSettings,
    RunSettings,
    ScreenSettings,
    SurfaceSettings,
)

app = App(name="options", help="Option pricing: a pricing model fused with a network.")

Quotes = Annotated[Path, Parameter(help="Option quotes: a row for each date and contract.")]


@app.command
@with_flags
def run(quotes: Quotes, /, *, settings: RunSettings, json: Json = False) -> None:
    """Price each day's options from earlier quotes, beside yesterday's implied volatility.

    Example: `relval options run quotes.csv --out runs/first --horizon 2`
    """
    show_result(lambda: options.run(quotes, with_folder(settings, "options")), json=json)


@app.command
@with_flags
def replicate(
    quotes: Quotes,
    /,
    *,
    settings: ReplicateSettings,
    json: Json = False,
) -> None:
    """Run the paper's nine models, with its tables, beside its figures.

    Example: `relval options replicate calls.csv --seeds 10 --out runs/paper`
    """
    show_result(lambda: options.replicate(quotes, settings), json=json)


@app.command
@with_flags
def surface(quotes: Quotes, /, *, settings: SurfaceSettings, json: Json = False) -> None:
    """Fit one day's volatility surface, and report its smiles, skew, density and events.

    Example: `relval options surface chain.csv --out runs/surface`
    """
    show_result(lambda: options.surface(quotes, settings), json=json)


@app.command
@with_flags
def screen(
    quotes: Quotes,
    /,
    *,
    settings: ScreenSettings,
    output: TableOutput,
) -> None:
    """Rank one snapshot's richest and cheapest contracts, with implied volatility and Greeks.

    Example: `relval options screen chain.csv --out screen.csv`
    """
    show_table(lambda: options.screen(quotes, settings), output)


@app.command
@with_flags
def hedge(quotes: Quotes, /, *, settings: HedgeSettings, json: Json = False) -> None:
    """Find which delta leaves the least risk, walking forward, beside Black's.

    Example: `relval options hedge quotes.csv --out runs/hedge`
    """
    show_result(lambda: options.hedge(quotes, with_folder(settings, "hedge")), json=json)


@app.command
@with_flags
def backtest(quotes: Quotes, /, *, settings: BacktestSettings, json: Json = False) -> None:
    """Trade rich and cheap contracts, delta-hedged, across the spread and after fees.

    Example: `relval options backtest quotes.csv --contract-fee 0.5 --out runs/trades`
    """
    show_result(lambda: options.backtest(quotes, with_folder(settings, "backtest")), json=json)


@app.command
@with_flags
def risk(
    positions: Annotated[Path, Parameter(help="The book, as your broker exports it.")],
    quotes: Quotes,
    /,
    *,
    settings: RiskSettings,
    json: Json = False,
) -> None:
    """Show a book's value, Greeks, scenarios, hedge, and value at risk.

    Example: `relval options risk positions.csv quotes.csv --out runs/risk`
    """
    show_result(lambda: options.risk(positions, quotes, settings), json=json)


@app.command
@with_flags
def calibrate(
    quotes: Quotes,
    /,
    *,
    settings: CalibrateSettings,
    json: Json = False,
) -> None:
    """Fit Heston or Black-Scholes to a day or a window, and draw the fit over the quotes.

    Example: `relval options calibrate quotes.csv --end 2018-09-28 --out runs/fit`
    """
    show_result(lambda: options.calibrate(quotes, settings), json=json)


@app.command
@with_flags
def price(*, contract: PriceSettings, json: Json = False) -> None:
    """Value one European or American option, with its implied volatility and Greeks.

    Example: `relval options price --spot 100 --strike 105 --days 30 --rate 0.03 --vol 0.2`
    """
    show_values(options.price(contract).row(0, named=True), json=json)


@with_flags
def simulate(*, out: Out, settings: ChainSimulation, overwrite: Overwrite = False) -> None:
    """Daily calls and puts from Heston's model, with noisy quotes.

    Example: `relval simulate options --out quotes.csv --days 250`
    """
    write_simulation(lambda: options.simulate(settings), out, overwrite)
