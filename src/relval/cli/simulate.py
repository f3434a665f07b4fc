"""``relval simulate``."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
lazy import polars as pl

from relval.cli.flags import MACHINE, MAIN, TableOutput, with_flags
from relval.cli.output import show_table
from relval.simulation.settings import PriceSimulation
lazy from relval.simulation import stocks

app = App(name="simulate", help="Make data whose truth is known.")

Out = Annotated[Path, Parameter(help="The .csv or .parquet file to write.", group=MAIN)]
Overwrite = Annotated[bool, Parameter(help="Replace that file if relval wrote it.", group=MACHINE)]


def write_simulation(simulate: Callable[[], pl.DataFrame], out: Path, overwrite: bool) -> None:
    """Write a simulated table, printing none of it."""
    show_table(simulate, TableOutput(out=out, overwrite=overwrite), most=0)


@app.command
@with_flags
def prices(*, out: Out, settings: PriceSimulation, overwrite: Overwrite = False) -> None:
    """Closes or whole bars with planted groups and pairs, fat tails and clustered volatility.

    Example: `relval simulate prices --out prices.csv --days 2000 --half-life 10`
    """
    write_simulation(lambda: stocks.prices(settings), out, overwrite)


app.command("relval.cli.options:simulate", name="options")
app.command("relval.cli.auction:simulate", name="auction")
