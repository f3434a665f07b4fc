"""``relval statarb``."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from relval import statarb
from relval.cli.flags import Json, Prices, with_flags, with_folder
from relval.cli.output import show_result
from relval.statarb.settings import ReplicateSettings, RunSettings, SignalSettings

app = App(name="statarb", help="Stat-arb: a stock against a twin built from the whole market.")


@app.command
@with_flags
def run(prices: Prices, /, *, settings: RunSettings, json: Json = False) -> None:
    """Give every stock a twin and trade the difference, walking forward, after costs.

    Twins: ridge, pca, autoencoder, stacked. Rules: learned, ou, level, trend, catchup.

    Example: `relval statarb run prices.csv --out runs/first --long-only`
    """
    show_result(lambda: statarb.run(prices, with_folder(settings, "statarb")), json=json)


@app.command
@with_flags
def signals(
    prices: Prices,
    table: Annotated[
        Path | None, Parameter(help="Your signals: date, asset and a column for each.")
    ] = None,
    /,
    *,
    settings: SignalSettings,
    json: Json = False,
) -> None:
    """Measure what each of your signals foretells, and what it adds after costs.

    Example: `relval statarb signals bars.parquet signals.csv --out runs/signals`
    """
    show_result(
        lambda: statarb.signals(prices, table, settings=with_folder(settings, "signals")), json=json
    )


@app.command
@with_flags
def replicate(
    prices: Prices,
    /,
    *,
    settings: ReplicateSettings,
    json: Json = False,
) -> None:
    """Run the paper's protocol with and without its two leaks, here and on random walks.

    Example: `relval statarb replicate prices.csv --targets 200 --benchmark index.csv`
    """
    show_result(lambda: statarb.replicate(prices, settings), json=json)
