"""``options calibrate``: Heston or Black-Scholes, fitted to a day or a window."""

import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl

from relval.data import Source, plain_time
from relval.engine import Result, compute_and_save
from relval.errors import ConvergenceWarning, join_names
from relval.evaluation import Verdict, errors
from relval.options import plots
from relval.options.chain import Chain
from relval.options.models.paper import Calibrated, calibrated
from relval.options.pricing.fitting import at_limits
from relval.options.pricing.heston import HestonParameters
from relval.options.quotes import KEYS, read_days
from relval.options.settings import CalibrateSettings
from relval.report import Figure, ReportTable, charts
from relval.settings import with_settings

_NAMES = {"hs": "Heston", "bs": "Black-Scholes"}


@with_settings(CalibrateSettings)
def calibrate(quotes: Source, settings: CalibrateSettings) -> Result:
    """Fit Heston's model, or one volatility, to prices by least squares.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. By default all its days share one fit.

    Returns
    -------
    A result with ``parameters`` (keywords for `heston_price`, or ``vol`` for `black_scholes`),
    ``rmse``, ``converged``, and the table ``quotes``, with each one's ``fitted`` price.

    Examples
    --------
    >>> from relval.options import simulate
    >>> fit = calibrate(simulate(days=1, noise=0))
    >>> {name: round(value, 3) for name, value in fit.parameters.items()}
    {'v0': 0.05, 'kappa': 3.0, 'theta': 0.05, 'sigma': 0.4, 'rho': -0.8}
    """
    return compute_and_save(settings, lambda _: _calibrate(quotes, settings))


def _calibrate(source: Source, settings: CalibrateSettings) -> Result:
    count = settings.window or (1 if settings.end else None)
    rows, provenance = read_days(source, settings, settings.end, count)
    chain, name = Chain.of(rows), settings.model
    sound = chain.sound()
    fits = {each: calibrated(sound, each) for each in dict.fromkeys([name, "bs"])}
    models = {each: errors(fit.prices, sound.price) for each, fit in fits.items()}
    fit, last = fits[name], chain.date == rows.times[-1]
    fitted = fit.formula.forecast(chain).price + chain.premium
    table = pl.DataFrame(
        {key: rows[key] for key in (*KEYS, "forward", "iv", "price")} | {"fitted": fitted},
        nan_to_null=True,
    )
    figures, views = plots.breakdowns(
        chain, table.select(model=pl.lit(name), predicted="fitted", actual="price")
    )
    beside = f", and one volatility with {models['bs']['rmse']:.3g}" if name == "hs" else ""
    return Result(
        study="options",
        command="calibrate",
        title=f"{_NAMES[name]}, fitted to the quotes",
        settings=settings,
        provenance=provenance,
        scored=(plain_time(rows.times[0]), plain_time(rows.times[-1])),
        headline=name,
        models={each: own | {"rows": len(sound)} for each, own in models.items()},
        highlights=("rmse", "mae", "r2", "rows"),
        verdict=Verdict(
            f"{_NAMES[name]} fits {len(sound):,} quotes with an RMSE of {models[name]['rmse']:.3g}"
            f"{beside}. That is in sample; options run tests it on later days."
        ),
        notes=list(_cautions(fit)),
        tables={"quotes": table},
        figures=[
            plots.smiles(chain[last], fitted[last], name),
            _prices(chain[last], fitted[last]),
            *figures,
        ],
        views=[ReportTable.of("Parameters", "", [fit.formula.parameters], printed=True), *views],
        details={
            "parameters": fit.formula.parameters,
            "rmse": models[name]["rmse"],
            "converged": fit.converged,
        },
    )


def _cautions(fit: Calibrated) -> Iterator[str]:
    if not fit.converged:
        note = "The search stopped before it converged. These are its best parameters so far."
        warnings.warn(note, ConvergenceWarning, stacklevel=2)
        yield note
    if "vol" not in fit.formula.parameters:
        model = HestonParameters(**fit.formula.parameters)
        if stopped := at_limits(model):
            yield (
                "At the edge of the search, so not determined by the quotes: "
                f"{join_names(stopped)}."
            )
        if 2 * model.kappa * model.theta < model.sigma**2:
            yield "The Feller condition is broken, as is usual: the variance can touch zero."


def _prices(day: Chain, fitted: np.ndarray) -> Figure:
    """The lines are broken between expiries, and between calls and puts."""
    strikes = day.terms.strike
    breaks = np.flatnonzero(np.diff(day.expiry).astype(bool) | np.diff(day.terms.call)) + 1
    x, y = (np.insert(values, breaks, np.nan) for values in (strikes, fitted))
    traces = [
        charts.dots(strikes, day.price + day.premium, "market", size=4),
        charts.line(x, y, "fitted", width=1),
    ]
    return Figure(f"Prices on {day.date[0]}", "Every expiry.", traces, x="strike", y="price")
