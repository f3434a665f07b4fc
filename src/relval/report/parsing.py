"""Reading the figures and tables back out of a report, which is where a run folder keeps them."""

import html
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from relval.errors import StoreError
from relval.report.charts import Figure
from relval.report.tables import ReportTable, label


@dataclass(frozen=True)
class ReportContents:
    """A report's title, the labels of its tiles, its figures, and its tables as the text shown."""

    title: str
    tiles: list[str]
    figures: list[Figure]
    tables: list[ReportTable]

    def highlights(self, measures: Iterable[str]) -> list[str]:
        """Return the names of the measures that have a tile, in the tiles' order."""
        names = {label(name): name for name in measures}
        return [names[tile] for tile in self.tiles if tile in names]


def parse_report(page: str) -> ReportContents:
    """Parse a page that `render` wrote.

    All its text was escaped, so tags are only the page's own.
    """
    body, _, scripts = page.partition("</main>")
    captions = _found(
        r'<figure class="card( wide)?">\s*<figcaption><h3>(.*?)</h3><p.*?>(.*?)</p>', body
    )
    try:
        [plots] = re.findall(
            r'<script id="plots".*?>(.*?)</script>', scripts[scripts.rfind('<script id="plots"') :]
        )
        figures = [
            Figure(
                title,
                caption,
                _unescaped(plot["data"]),
                wide=bool(wide),
                layout=_unescaped(plot["layout"]),
            )
            for (wide, title, caption), plot in zip(captions, json.loads(plots), strict=True)
        ]
        [(title,)] = _found("<h1>(.*?)</h1>", body)
    except ValueError as error:
        raise StoreError("The report is damaged. Repeat the run.") from error
    tiles = [text for (text,) in _found(r'<span class="quiet">(.*?)</span><b>', body)]
    sections = re.findall(r'(?s)<section class="card wide">(.*?)</section>', body)
    return ReportContents(title, tiles, figures, [_table(section) for section in sections])


def _found(pattern: str, text: str) -> list[tuple[str, ...]]:
    return [
        tuple(map(html.unescape, each.groups(""))) for each in re.finditer(pattern, text, re.DOTALL)
    ]


def _table(section: str) -> ReportTable:
    [(title, caption)] = _found("<h3>(.*?)</h3>.*?<p.*?>(.*?)</p>", section)
    names, cells = (
        [text for (text,) in _found(rf"<{tag}\b.*?>(.*?)</{tag}>", section)] for tag in ("th", "td")
    )
    return ReportTable(
        title, caption, pl.DataFrame({name: cells[i :: len(names)] for i, name in enumerate(names)})
    )


def _unescaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unescaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unescaped(item) for item in value]
    return html.unescape(value) if isinstance(value, str) else value
