"""The frozen result that every study's command returns."""

import html
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl
lazy import pandas

from relval.data import Provenance, tracking_inputs
from relval.errors import SettingsError, suggest
from relval.evaluation import Verdict
from relval.report import Figure, ReportTable, format_value, json_values, label, render, to_plotly
from relval.settings import OutputSettings, Settings, WalkForwardSettings
from relval.store import FORMAT, Workspace, workspace, write_model, write_summary
from relval.version import __version__

MODEL = "model.json"
REPORT = "report.html"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """What a command found.

    Attributes
    ----------
    title : the report's heading.
    scored : the first and last time scored.
    headline : the model that the verdict is about, fixed before the run.
    models : each model's measures. NaN means undefined.
    highlights : the few measures shown on the first screen and in the terminal, the main one first.
    comparisons : tests of models against baselines.
    notes : what a reader must know to trust the verdict.
    tables : tidy tables, each saved as ``NAME.parquet``, and also attributes: ``result.trades``.
    figures, views : the report's figures and tables. `figure` gives one to show or change.
    details : further entries of the summary, and also attributes.
    saved : the models as they stand for the next day, for runs.
    inputs : the files that it was made from, which `save` never replaces.
    """

    study: str
    command: str
    title: str
    settings: Settings
    provenance: Provenance
    scored: tuple[Any, Any]
    headline: str
    models: Mapping[str, Mapping[str, Any]]
    highlights: Sequence[str]
    verdict: Verdict
    comparisons: Sequence[Mapping[str, Any]] = ()
    notes: Sequence[str] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    figures: Sequence[Figure] = ()
    views: Sequence[ReportTable] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    saved: Any = None
    inputs: frozenset[Path] = frozenset()

    def __getattr__(self, name: str) -> Any:
        tables, details = (vars(self).get(each, {}) for each in ("tables", "details"))
        if name in tables:
            return tables[name]
        if name in details:
            return details[name]
        raise AttributeError(f"This result has no {name!r}. Its tables are {list(tables)}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def _repr_html_(self) -> str:
        """What a notebook shows: the verdict, the highlights and the main figure."""
        measures = self.models[self.headline]
        tiles = " · ".join(
            f"{label(name)} {format_value(name, measures.get(name))}" for name in self.highlights
        )
        text = f"<p><b>{html.escape(self.verdict.text)}</b></p><p>{html.escape(tiles)}</p>"
        return text + (self.figure().to_html(full_html=False) if self.figures else "")

    def figure(self, which: int | str = 0) -> Any:
        """Return one of the report's figures, as a Plotly figure.

        Parameters
        ----------
        which : its place in `figures`, or its title. By default, the main one.

        Examples
        --------
        >>> from relval import pairs
        >>> pairs.replicate().figure("The spread").layout.title.text
        'The spread'
        """
        titles = [figure.title for figure in self.figures]
        if which not in (*titles, *range(-len(titles), len(titles))):
            raise SettingsError(f"There is no figure {which!r}. {suggest(str(which), titles)}")
        return to_plotly(self.figures[titles.index(which) if isinstance(which, str) else which])

    def table(self, name: str) -> pl.DataFrame:
        """Return one of the `tables`, such as ``"returns"`` or ``"forecasts"``."""
        if name not in self.tables:
            raise SettingsError(f"There is no table {name!r}. {suggest(name, self.tables)}")
        return self.tables[name]

    def net_returns(self, model: str | None = None) -> Any:
        """Return a strategy's returns after costs as a dated pandas Series, as quantstats takes.

        Parameters
        ----------
        model : its name; the headline by default.

        Examples
        --------
        >>> from relval import pairs
        >>> from relval.simulation import stocks
        >>> pairs.backtest(stocks.prices(assets=2)).net_returns().index[0]
        Timestamp('2015-12-18 00:00:00')
        """
        model = model or self.headline
        if model not in self.models:
            raise SettingsError(f"There is no model {model!r}. {suggest(model, self.models)}")
        rows = self.table("returns").filter(model=model)
        profit = rows["gross"] - rows["costs"]  # format 1 has no column ``net``
        index = pandas.Index(rows["date"].to_numpy(), name="date")
        if zone := getattr(rows["date"].dtype, "time_zone", None):
            index = index.tz_localize("UTC").tz_convert(zone)
        return pandas.Series((profit / (rows["equity"] - profit)).to_numpy(), index, name=model)

    def __repr__(self) -> str:
        return f"<relval {self.study} {self.command}: {self.verdict.text}>"

    @property
    def report(self) -> Path | None:
        """Where the report went, if the command was given a folder."""
        out = getattr(self.settings, "out", None)
        return out / REPORT if out else None

    def adding(self, **more: Any) -> Self:
        """Return this result with more ``notes``, ``figures``, ``tables`` and the like."""
        joined: dict[str, Any] = {}
        for name, extra in more.items():
            own = getattr(self, name)
            joined[name] = {**own, **extra} if isinstance(own, Mapping) else (*own, *extra)
        return replace(self, **joined)

    def summary(self) -> dict[str, Any]:
        """The contents of ``summary.json``. What is undefined is None."""
        return json_values(
            {
                "format": FORMAT,
                "version": __version__,
                "study": self.study,
                "command": self.command,
                "verdict": self.verdict.text,
                "finding": self.verdict.finding,
                "headline": self.headline,
                "measure": self.highlights[0],
                "scored": self.scored,
                "models": self.models,
                "comparisons": self.comparisons,
                "notes": [*self.notes, *self.provenance.remarks()],
                **self.details,
                "settings": self.settings.record(),
                "data": self.provenance.record(),
            }
        )

    def scoreboard(self, measures: Sequence[str] | None = None) -> ReportTable:
        """One row for each model, with the given measures or all of them."""
        rows = [
            {"model": name} | {key: values.get(key) for key in measures or values}
            for name, values in self.models.items()
        ]
        return ReportTable.of("Models", f"The headline is {self.headline}.", rows)

    def html(self) -> str:
        """The report."""
        kinds = itertools.groupby(self.comparisons, key=list)
        tests = [ReportTable.of(*_heading(columns), list(rows)) for columns, rows in kinds]
        return render(
            self.summary(),
            title=self.title,
            tiles={name: self.models[self.headline].get(name) for name in self.highlights},
            figures=self.figures,
            views=[self.scoreboard(), *tests, *self.views],
        )

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the run folder, whole or not at all, and return the report's path."""
        with workspace(Path(folder), overwrite=overwrite) as work:
            work.publish(self.write, self.inputs)
        return Path(folder) / REPORT

    def write(self, folder: Path) -> None:
        """Fill an empty folder. `save` does this safely."""
        for name, table in self.tables.items():
            with (folder / f"{name}.parquet").open("wb") as file:
                table.write_parquet(file)
        if self.saved is not None:
            write_model(self.saved, folder / MODEL)
        (folder / REPORT).write_text(self.html(), "utf-8")
        write_summary(self.summary(), folder)


def _heading(columns: Sequence[str]) -> tuple[str, str]:
    if "deflated_sharpe" in columns:
        return "Comparisons", (
            "Of returns less the baseline's, with a 95% interval. The deflated Sharpe ratio is the "
            "probability that the model beats the luckiest of as many worthless trials."
        )
    if "sharpe_difference" in columns:
        return "Comparisons between models", (
            "The difference of the Sharpe ratios, with a 95% interval. A small p means that it is "
            "real."
        )
    return "Comparisons", "A small p means a real difference."


def compute_and_save[R: "Result"](
    destination: OutputSettings, compute: Callable[[Workspace | None], R]
) -> R:
    """Compute a result, and save it if asked. The folder is claimed before the work begins."""
    with tracking_inputs() as inputs:
        if destination.out is None:
            result = compute(None)
        else:
            resume = isinstance(destination, WalkForwardSettings) and destination.resume
            with workspace(destination.out, overwrite=destination.overwrite, resume=resume) as work:
                result = compute(work)
                work.publish(result.write)
    return replace(result, inputs=frozenset(inputs))
