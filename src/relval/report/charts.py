"""Figures as plain Plotly descriptions. Each trace thins itself, so a report stays small."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Trace = dict[str, Any]

BLUE, ORANGE, GREEN, RED, GREY = "#1f5fa8", "#e08a1e", "#2a9069", "#c8453b", "#8a94a3"
PALETTE = (BLUE, ORANGE, GREEN, "#8561b5", RED, "#2aa5b8", "#8c6a4f", "#d06aa5", "#8f9a27", GREY)
MOST_POINTS = 3000
PERCENT = {"yaxis": {"tickformat": ".4~%", "hoverformat": ".3~%"}}
"""The layout of a figure whose y axis is in percent."""


@dataclass(frozen=True)
class Figure:
    """A picture in the report. Text anywhere in it is shown as text, never as markup.

    Attributes
    ----------
    caption : what to look for, in a sentence or two.
    x, y : the axes' titles.
    wide : whether it takes the page's width, or half.
    layout : further Plotly layout, in nested dicts.
    """

    title: str
    caption: str
    traces: Sequence[Trace]
    x: str = ""
    y: str = ""
    wide: bool = False
    layout: Mapping[str, Any] = field(default_factory=dict)


def line(x: Any, y: Any, name: str = "", **style: Any) -> Trace:
    """A line, in Plotly's `style`, such as ``color`` or ``dash``. Thinning keeps extremes."""
    x, y = np.asarray(x), np.asarray(y, dtype=float)
    if len(y) > MOST_POINTS:
        width = -(-len(y) // (MOST_POINTS // 2))
        buckets = np.pad(np.nan_to_num(y), (0, -len(y) % width), "edge").reshape(-1, width)
        starts = width * np.arange(len(buckets))
        keep = np.unique(
            np.r_[0, starts + buckets.argmin(axis=1), starts + buckets.argmax(axis=1), len(y) - 1]
        )
        x, y = x[keep], y[keep]
    return _trace("scatter", x, y, name, mode="lines", line={"width": 1.6, **style})


def dots(x: Any, y: Any, name: str = "", **style: Any) -> Trace:
    """Markers; `style` is Plotly's for one. Too many are sampled."""
    x, y = np.asarray(x), np.asarray(y)
    if len(y) > MOST_POINTS:
        keep = np.sort(np.random.default_rng(0).choice(len(y), MOST_POINTS, replace=False))
        x, y = x[keep], y[keep]
    return _trace("scatter", x, y, name, mode="markers", marker={"size": 6, **style})


def bars(x: Any, y: Any, name: str = "", **style: Any) -> Trace:
    """Upright bars. Text on the x axis stays a category, even where it looks like a number."""
    return _trace("bar", np.asarray(x), np.asarray(y), name, marker=style)


def histogram(values: Any, name: str = "", bins: int = 40, **style: Any) -> Trace:
    """Counts of the finite values."""
    values = np.asarray(values, dtype=float)
    counts, edges = np.histogram(values[np.isfinite(values)], bins)
    return bars((edges[:-1] + edges[1:]) / 2, counts, name, **style)


def spans(labels: Any, starts: Any, ends: Any, name: str = "", **style: Any) -> Trace:
    """Thick level segments, one from each start to its end, for a timeline."""
    ends_of = zip(_values(np.asarray(starts)), _values(np.asarray(ends)), strict=True)
    x = np.array([time for pair in ends_of for time in (*pair, None)], dtype=object)
    y = np.repeat(np.asarray(labels), 3)
    return _trace("scatter", x, y, name, mode="lines", line={"width": 14, **style})


def heatmap(x: Any, y: Any, z: np.ndarray, *, limit: float | None = None) -> Trace:
    """A grid of values, ``z[y, x]``; with `limit`, on a scale from its negative to it."""
    scale: Trace = {"colorscale": [[0, "#f3f6fa"], [1, BLUE]]}
    if limit is not None:
        scale = {"colorscale": [[0, RED], [0.5, "#fff"], [1, BLUE]], "zmin": -limit, "zmax": limit}
    if z.size <= 150:
        scale["texttemplate"] = "%{z:.2f}" if limit is not None else "%{z:.3~g}"
    return _trace(
        "heatmap", np.asarray(x), np.asarray(y), "", z=z, colorbar={"thickness": 10}, **scale
    )


def calibration(
    forecasts: Mapping[str, tuple[np.ndarray, np.ndarray]], average: Callable[..., Any] = np.mean
) -> list[Trace]:
    """The average outcome in each twentieth of each model's forecasts, beside the diagonal.

    `forecasts` has each model's predicted and actual values, with no blanks.
    """
    traces = []
    for name, (predicted, actual) in forecasts.items():
        bins = [
            rows for rows in np.array_split(np.argsort(predicted, kind="stable"), 20) if len(rows)
        ]
        x, y = ([average(values[rows]) for rows in bins] for values in (predicted, actual))
        traces.append(dots(x, y, name, size=7))
    reach = max((float(np.abs(trace["x"]).max(initial=0)) for trace in traces), default=0.0)
    return [*traces, line([-reach, reach], [-reach, reach], "perfect", color=GREY, dash="dot")]


def jsonable(value: Any) -> Any:
    """Turn a figure's description into JSON values, with any markup in its text made inert."""
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "iM":
        return _values(value)
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(_values(np.asarray(value)))
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if np.isfinite(value) else None
    if isinstance(value, int | None):
        return value
    return str(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _values(array: np.ndarray) -> Any:
    return (array.astype(str) if array.dtype.kind == "M" else array).tolist()


def _trace(kind: str, x: np.ndarray, y: np.ndarray, name: str, **rest: Any) -> Trace:
    return {"type": kind, "x": x, "y": y, "name": name, "showlegend": bool(name), **rest}
