"""Results to stdout; progress and notes to stderr."""

import json as jsonlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

lazy import polars as pl
lazy from rich import box
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress, TaskID
lazy from rich.table import Table

from relval import progress
from relval.cli.flags import TableOutput
from relval.errors import ConvergenceWarning, DataWarning
lazy from relval.engine import Result
lazy from relval.report import ReportTable, format_value, json_values, label
lazy from relval.store import table_output

SHORT = 20


def show_result(compute: Callable[[], Result], *, json: bool) -> None:
    """Compute a result with progress bars; print its table, its verdict and where its report is."""
    with working():
        result = compute()
    if json:
        print_json(result.summary())
        return
    for view in (result.scoreboard(result.highlights), *(v for v in result.views if v.printed)):
        print_view(view, most=100)
    for note in result.summary()["notes"]:
        say(f"Note: {note}", "dim")
    say(f"\n{result.verdict.text}", "bold")
    say(f"Report: {result.report}" if result.report else "Add --out DIR for the report.")


def show_table(
    compute: Callable[[], pl.DataFrame], output: TableOutput, *, most: int = SHORT
) -> None:
    """Compute a table; print its first rows or its JSON, and write it if asked."""
    with table_output(output.out, overwrite=output.overwrite) as write, working():
        frame = compute()
        write(frame)
    if output.json:
        print(frame.write_json())
    elif most:
        print_view(ReportTable("", "", frame), most)
    if output.out:
        say(f"Wrote {frame.height:,} rows to {output.out}.", stderr=output.json)


def show_values(values: Mapping[str, Any], *, json: bool) -> None:
    """Print named values, one to a line."""
    if json:
        print_json(values)
        return
    width = max(len(label(name)) for name in values)
    for name, value in values.items():
        text = f"{value:.10g}" if isinstance(value, float) else format_value(name, value)
        say(f"{label(name):<{width}}  {text}")


def print_json(value: Any) -> None:
    """Print strict JSON."""
    print(jsonlib.dumps(json_values(value), indent=2, ensure_ascii=False))


def print_view(view: ReportTable, most: int = SHORT) -> None:
    """Print a table's first rows. No cell is ever cut short, however narrow the terminal."""
    table = Table(
        title=view.title or None, box=box.SIMPLE_HEAD, title_justify="left", pad_edge=False
    )
    for name, numeric in zip(view.header(), view.numeric(), strict=True):
        table.add_column(name.replace(" ", "\n", 1), justify="right" if numeric else "left")
    for row in view.cells(most):
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(table)
    if view.frame.height > most:
        say(f"The first {most} of {view.frame.height:,} rows.", "dim")


def say(text: str, style: str = "", *, stderr: bool = False) -> None:
    """Print text as it is, with no markup read into it."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=stderr)
    console.print(text, style=style)


@contextmanager
def working() -> Iterator[None]:
    """Show progress bars within the block, and its warnings as notes afterwards."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bars = Progress(*columns, console=console, transient=console.is_terminal, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}

    def update(description: str, done: int, total: int) -> None:
        if description not in tasks:
            bars.start()
            tasks[description] = bars.add_task(description)
        bars.update(tasks[description], completed=done, total=total)

    with warnings.catch_warnings(record=True) as caught, progress.reporting(update):
        for category in (DataWarning, ConvergenceWarning):
            warnings.simplefilter("always", category)
        try:
            yield
        finally:
            if tasks:
                bars.stop()
    for text in dict.fromkeys(str(warning.message) for warning in caught):
        say(f"Note: {text}", "dim", stderr=True)
