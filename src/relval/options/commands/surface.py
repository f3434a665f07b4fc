"""``options surface``: one day's volatility surface, with its report."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from relval.data import Source
from relval.engine import Result, compute_and_save
from relval.evaluation import Verdict
from relval.options.accuracy import quote_errors
from relval.options.quotes import KEYS, read_days
from relval.options.settings import SurfaceSettings
from relval.options.surfaces import plots
from relval.options.surfaces.surface import Surface, surface_of
from relval.options.surfaces.term_structure import stretches
from relval.report import ReportTable
from relval.settings import with_settings

_EVENT_DAYS = 1.5  # the normal days' variance that a stretch must hold in excess to be named
_LONGEST_STRETCH = 35  # days: a longer one can't tell an event from a rising term structure


@with_settings(SurfaceSettings)
def surface(quotes: Source, settings: SurfaceSettings) -> Result:
    """Fit one day's surface, and report its smiles, term structure, skew, density and events.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. Only its newest date is used, or that of `end`.

    Returns
    -------
    A result with the tables ``slices``, ``quotes``, ``events`` and ``dividends``. Its ``saved`` is
    the `Surface`, which `load_surface` reads back from its folder.

    Examples
    --------
    >>> from relval.options import simulate
    >>> surface(simulate(days=1, noise=0)).slices["atm_vol"].round(2).to_list()
    [0.22, 0.22, 0.22, 0.22]
    """
    return compute_and_save(settings, lambda _: _report(quotes, settings))


def _report(source: Source, settings: SurfaceSettings) -> Result:
    rows, provenance = read_days(source, settings, settings.end, 1)
    fitted = surface_of(rows)
    day, prices = fitted.quotes, fitted.prices
    terms = prices.carry.terms(day.terms.strike, day.terms.maturity, day.terms.call)
    fair = prices.value(terms)
    errors = quote_errors(day, fair) | {"rmse": float(np.mean((fair - rows["price"]) ** 2) ** 0.5)}
    table = rows.frame().select(
        *KEYS, "bid", "ask", "price", "premium", "iv", fair_value=fair, fair_iv=prices.vol(terms)
    )
    slices, events = fitted.term_structure(), _events(fitted, settings.event)
    tables = {"slices": slices, "quotes": table, "events": events, "dividends": fitted.dividends}
    fit = f"with an RMSE of {errors['rmse']:.3g}"
    if not np.isnan(inside := errors["inside_share"]):
        fit = f"and lies within the bid and ask of {inside:.1%} of them"
    return Result(
        study="options",
        command="surface",
        title=f"The volatility surface{f' of {rows.name}' * bool(rows.name)} on {fitted.date}",
        settings=settings,
        provenance=provenance,
        scored=(str(fitted.date), str(fitted.date)),
        headline="surface",
        models={"surface": errors | {"rows": len(day)}},
        highlights=("rmse" if np.isnan(inside) else "inside_share", "vol_error", "rows"),
        verdict=Verdict(
            f"The surface fits {len(day):,} {fitted.exercise.title()} quotes in {slices.height} "
            f"slices, {fit}. That is in sample; options screen leaves each quote out."
        ),
        tables=tables,
        figures=[draw(prices, day) for draw in plots.FIGURES.values()],
        views=list(_views(tables)),
        details={"exercise": fitted.exercise, "spot": fitted.spot},
        saved=fitted,
    )


def _events(fitted: Surface, asked: tuple[str, ...]) -> pl.DataFrame:
    """The events that were asked for, or else the stretches that hold far more than is normal."""
    schema = {"from": pl.Date, "to": pl.Date, "move": pl.Float64}
    if asked:
        moves = [fitted.event_move(date) for date in asked]
        dates = np.array(asked, "datetime64[D]")
        return pl.DataFrame({"from": dates, "to": dates, "move": moves}, schema)
    table = stretches(fitted.prices, fitted.date, fitted.expiries).filter(
        pl.col("excess") > _EVENT_DAYS * pl.col("normal").fill_nan(None),
        (pl.col("end") - pl.col("start")).dt.total_days() <= _LONGEST_STRETCH,
        pl.col("excess") > 0.5 * pl.col("normal") * pl.col("days"),
        not fitted.prices.carry.on_future,
    )
    first = pl.col("start").dt.offset_by("1d").alias("from")
    return table.select(first, to="end", move=pl.col("excess").sqrt())


def _views(tables: dict[str, pl.DataFrame]) -> Iterator[ReportTable]:
    captions = {
        "events": "The SD of a jump between these dates, beyond the moves of normal days.",
        "slices": "Risk reversals and butterflies are at 25 delta. The move is the straddle's "
        "price over the forward.",
        "dividends": "An implied dividend is less certain the further off it is.",
    }
    for name, caption in captions.items():
        if tables[name].height:
            shown = tables[name].rename({"move": "implied_move"}, strict=False)
            rows = shown.with_columns(pl.col(pl.Date).cast(pl.String)).to_dicts()
            yield ReportTable.of(name.title(), caption, rows, printed=name == "events")
