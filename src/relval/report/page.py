"""The report: one HTML file that needs no network."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy import jinja2
lazy import plotly.graph_objects
lazy from plotly.offline import get_plotlyjs

from relval.report.charts import PALETTE, Figure, jsonable
from relval.report.tables import ReportTable, format_value, label

_MOST_ROWS = 200
_AXIS = {"gridcolor": "#edf0f4", "zerolinecolor": "#c9d0da", "automargin": True}
_LAYOUT = {
    "colorway": PALETTE,
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#39424e"},
    "margin": {"l": 10, "r": 14, "t": 28, "b": 10},
    "legend": {"orientation": "h", "x": 0, "y": 1.0, "yanchor": "bottom"},
    "height": 340,
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def render(
    summary: Mapping[str, Any],
    *,
    title: str,
    tiles: Mapping[str, Any],
    figures: Sequence[Figure],
    views: Sequence[ReportTable],
) -> str:
    """The page for a result's summary: the verdict, then pictures, then tables."""
    loader = jinja2.PackageLoader("relval.report", "templates")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.globals.update(label=label, format_value=format_value)
    return pages.get_template("report.html").render(
        summary=summary,
        title=title,
        tiles=tiles,
        figures=figures,
        plots=[_plot(figure) for figure in figures],
        views=views,
        most_rows=_MOST_ROWS,
        plotly=get_plotlyjs(),
    )


def to_plotly(figure: Figure) -> Any:
    """Return a figure as a ``plotly.graph_objects.Figure``, with its title."""
    title = {
        "title": {"text": figure.title, "x": 0, "y": 0.98},
        "margin": {"t": 60},
        "template": "none",
    }
    return plotly.graph_objects.Figure(_plot(replace(figure, layout=_merged(figure.layout, title))))


def _plot(figure: Figure) -> Any:
    layout: Mapping[str, Any] = _LAYOUT
    for axis, title in (("x", figure.x), ("y", figure.y)):
        own: dict[str, Any] = {"title": {"text": title, "standoff": 8}}
        if any(_is_text(trace.get(axis)) for trace in figure.traces):
            own["type"] = "category"  # or Plotly reads the ticker 000001 as a number
        layout = _merged(layout, {f"{axis}axis": own})
    return jsonable({"data": list(figure.traces), "layout": _merged(layout, figure.layout)})


def _is_text(values: Any) -> bool:
    if not isinstance(values, np.ndarray):
        return False
    return values.dtype.kind in "OU" and all(isinstance(value, str) for value in values)


def _merged(base: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    nested = {
        key: _merged(base[key], value)
        for key, value in more.items()
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
    }
    return {**base, **more, **nested}
