"""``relval auction``."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
lazy import polars as pl

from relval import auction
from relval.auction.settings import (
    AblateSettings,
    AuctionSimulation,
    FeatureSettings,
    ReplaySettings,
    ReplicateSettings,
    RunSettings,
    WeightSettings,
)
from relval.cli.flags import Json, TableOutput, with_flags, with_folder
from relval.cli.output import say, show_result, show_table
from relval.cli.simulate import Out, Overwrite, write_simulation

app = App(name="auction", help="The closing auction: a stock against the index.")

Files = Annotated[
    Path, Parameter(help="Auction rows, as in train.csv: one file or several.", required=True)
]


@app.command
@with_flags
def run(*rows: Files, settings: RunSettings, json: Json = False) -> None:
    """Forecast each stock's next minute, beside zero and the public notebook.

    Example: `relval auction run train.csv --out runs/close --refit-every 20`
    """
    show_result(lambda: auction.run(list(rows), with_folder(settings, "auction")), json=json)


@app.command
@with_flags
def replicate(*rows: Files, settings: ReplicateSettings, json: Json = False) -> None:
    """Follow the write-up: its features, weights by regression, and a split after day 435.

    Example: `relval auction replicate train.csv --out runs/write-up`
    """
    show_result(lambda: auction.replicate(list(rows), settings), json=json)


@app.command
@with_flags
def features(
    *rows: Files,
    settings: FeatureSettings,
    output: TableOutput,
) -> None:
    """Compute the features, each from its own tick and earlier ones.

    Example: `relval auction features train.csv --features mine.py --out features.parquet`
    """

    def compute() -> pl.DataFrame:
        table = auction.features(list(rows), settings)
        hint = "" if output.out or output.json else " Add --out FILE to keep them."
        say(f"{table.width - 3} features for {table.height:,} rows.{hint}", stderr=output.json)
        return table

    show_table(compute, output, most=0)


@app.command
@with_flags
def weights(
    *rows: Files,
    settings: WeightSettings,
    output: TableOutput,
) -> None:
    """Find the index weights from the targets.

    Example: `relval auction weights train.csv --out weights.csv`
    """

    def compute() -> pl.DataFrame:
        fit = auction.fit_weights(list(rows), settings)
        table = fit.table()
        say(fit.statement(), stderr=output.json)
        return table

    show_table(compute, output)


@app.command
@with_flags
def ablate(*rows: Files, settings: AblateSettings, json: Json = False) -> None:
    """Measure what each feature group adds on validation days, and find duplicate columns.

    Example: `relval auction ablate train.csv --features mine.py --test lean --sample 100`
    """
    show_result(lambda: auction.ablate(list(rows), settings), json=json)


@app.command
@with_flags
def replay(
    run: Annotated[Path, Parameter(help="A finished run's folder.")],
    rows: Annotated[Path, Parameter(help="The ticks, as in test.csv.")],
    /,
    *,
    settings: ReplaySettings,
    output: TableOutput,
) -> None:
    """Feed a saved model tick by tick, and write its answers as a submission.

    Example: `relval auction replay runs/close test.csv --revealed revealed.csv --out answers.csv`
    """
    show_table(lambda: auction.replay(run, rows, settings), output, most=5)


@with_flags
def simulate(
    *,
    out: Out,
    settings: AuctionSimulation,
    overwrite: Overwrite = False,
) -> None:
    """Auction rows in the layout of train.csv, with a planted signal whose best forecast is known.

    Example: `relval simulate auction --out train.csv --days 100 --truth`
    """
    write_simulation(lambda: auction.simulate(settings), out, overwrite)
