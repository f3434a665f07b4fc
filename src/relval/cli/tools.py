"""The commands that serve every study."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import relval
from relval.cli.flags import MAIN, MODEL, Json, TableOutput, with_flags
from relval.cli.output import print_json, print_view, say, show_result, show_values, working
from relval.settings import CombineSettings, PredictSettings, QuoteOptions
lazy from relval.report import ReportTable
lazy from relval.store import table_output

_RUNS = Path("runs")

Models = Annotated[
    tuple[str, ...], Parameter(help="Your own models again, as FILE.py:NAME.", group=MODEL)
]
Features = Annotated[Path | None, Parameter(help="Your own --features again.", group=MODEL)]


def demo(
    study: Annotated[
        str | None,
        Parameter(help="pairs, statarb, options, auction, hedge or backtest; all by default."),
    ] = None,
    /,
    *,
    out: Annotated[
        Path | None, Parameter(help="The folder; a new one under runs by default.")
    ] = None,
    seed: Annotated[int, Parameter(help="The seed of the data and the models.")] = 0,
    jobs: Annotated[int | None, Parameter(help="How many cores to use.")] = None,
    json: Json = False,
) -> None:
    """Run the studies on simulated data with a planted edge, and write their reports.

    Example: `relval demo pairs`
    """
    with working():
        results = relval.demo(study, out=out, seed=seed, jobs=jobs)
    if json:
        print_json({name: result.summary() for name, result in results.items()})
        return
    for name, result in results.items():
        say(f"\n{name}: {result.verdict.text}", "bold")
        say(f"Report: {result.report}")


@with_flags
def inspect(
    *files: Annotated[
        Path, Parameter(help="Files, folders or globs, read as one table.", required=True)
    ],
    kind: Annotated[
        Literal["prices", "options", "auction"], Parameter(help="What they hold.", group=MAIN)
    ] = "prices",
    options: QuoteOptions,
    output: TableOutput,
) -> None:
    """Show how a file is understood: its layout, columns, dates, assets, gaps, and what is dropped.

    Example: `relval inspect closes.csv --kind prices --out clean.parquet`
    """
    with table_output(output.out, overwrite=output.overwrite) as write, working():
        found = relval.inspect(list(files), options, kind=kind)
        write(found.table)
    if output.json:
        print_json(found.summary())
        return
    show_values(found.facts(), json=False)
    print_view(ReportTable("", "", found.table[:, :12]), most=5)
    for note in found.provenance.remarks():
        say(f"Note: {note}")


@with_flags
def predict(
    run: Annotated[Path, Parameter(help="A finished run's folder.")],
    data: Annotated[Path, Parameter(help="Data up to the newest date.")],
    /,
    *,
    options: PredictSettings,
    models: Models = (),
    features: Features = None,
    output: TableOutput,
) -> None:
    """Tomorrow's orders, fair values or forecasts, from a saved run.

    Example: `relval predict runs/first prices.csv --holdings now.csv --out orders.csv`
    """
    with table_output(output.out, overwrite=output.overwrite) as write, working():
        saved = relval.load(run, models=models, features=features)
        prediction = saved.prediction(data, options)
        write(prediction.table)
    table, verdict = prediction.table.drop("verdict", strict=False), saved.summary()["verdict"]
    if output.json:
        print_json({"verdict": verdict, "notes": prediction.notes, "rows": table.to_dicts()})
        return
    print_view(ReportTable("", "", table), most=40)
    for note in prediction.notes:
        say(f"Note: {note}")
    say(f"\nThe run's verdict: {verdict}", "bold")


def audit(
    subject: Annotated[str, Parameter(help="FILE.py:FUNCTION, or a finished run's folder.")],
    data: Annotated[
        Path | None, Parameter(help="The table. For a run, only if it has moved.")
    ] = None,
    /,
    *,
    time: Annotated[str | None, Parameter(help="The table's time column, for a function.")] = None,
    frame: Annotated[
        Literal["pandas", "polars"] | None,
        Parameter(help="What the function takes; by default, what its file imports."),
    ] = None,
    cuts: Annotated[int | None, Parameter(help="At how many times to cut the future.")] = None,
    models: Models = (),
    features: Features = None,
    json: Json = False,
) -> int:
    """Alter and cut the future, and name what moves. Exits with 1 on a leak, 3 if not tested.

    Example: `relval audit features.py:build prices.csv --time date`
    """
    with working():
        found = relval.audit(
            subject, data, time=time, frame=frame, cuts=cuts, models=models, features=features
        )
    if json:
        print_json(found.summary())
    else:
        if found.leaks:
            print_view(ReportTable("", "", found.table()), most=100)
        for note in found.notes:
            say(f"Note: {note}", "dim")
        say(f"\n{found.verdict}", "bold")
    return {"no leak": 0, "leak": 1, "not tested": 3}[found.finding]


def runs(
    folder: Annotated[Path, Parameter(help="The folder that holds the runs.")] = _RUNS,
    /,
    *,
    json: Json = False,
) -> None:
    """List and compare the runs in a folder, the bad ones too, with the settings that differ.

    Example: `relval runs runs`
    """
    table = relval.runs(folder) if folder != _RUNS or folder.exists() else None
    if json:
        print_json([] if table is None else table.to_dicts())
        return
    if table is None or table.is_empty():
        say(f"There are no runs in {folder}.")
    else:
        print_view(
            ReportTable("", "", table.drop("verdict", "fingerprint", "scored")), most=table.height
        )
    if (record := relval.trials()).height:
        print_view(ReportTable("Trials on record, by market", "", record), most=10)


@with_flags
def combine(
    *runs: Annotated[Path, Parameter(help="Two or more finished trading runs.", required=True)],
    settings: CombineSettings,
    json: Json = False,
) -> None:
    """Correlate runs, and blend them with weights that use only the past.

    Example: `relval combine runs/pairs runs/statarb --out runs/both`
    """
    show_result(lambda: relval.combine(*runs, **vars(settings)), json=json)
