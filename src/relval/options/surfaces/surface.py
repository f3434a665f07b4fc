"""The surface that a user holds: one day's prices and volatilities, by strike and date."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from relval.data import Source
from relval.errors import DataError, StoreError
from relval.options.chain import YEAR, Chain
from relval.options.pricing.arguments import shaped
from relval.options.pricing.black import Greeks, OptionTerms
from relval.options.quotes import Quotes, read_days
from relval.options.settings import SnapshotSettings
from relval.options.surfaces import plots, term_structure
from relval.options.surfaces.prices import PriceSurface
from relval.report import to_plotly
from relval.settings import with_settings
from relval.store import read_model, storable, workspace, write_model
from relval.walkforward import single_threaded_blas

FILE = "model.json"
FEWEST_QUOTES = 3


@storable("options.vol_surface")
@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """One day's volatility surface, free of butterfly and calendar arbitrage everywhere.

    An `expiry` is any later date, listed or not: a string, a date, or an array of them. Strikes,
    expiries and `call` broadcast, and an answer is NaN where a strike is not positive. On a date
    with two settlements, the close is meant unless ``morning=True``.

    Attributes
    ----------
    name : the underlying, where the file names it.
    quotes : those that it was fitted to.
    morning : (slices,) whether each settles at the open.
    prices : the same surface by maturity in years, for code that moves it.

    Examples
    --------
    >>> from relval.options import simulate
    >>> surface = fit_surface(simulate(days=1, noise=0))
    >>> surface.vol([90, 100, 110], "2015-03-20").round(3)
    array([0.249, 0.22 , 0.19 ])
    >>> round(surface.forward("2015-03-20"), 2)
    100.61
    """

    name: str
    quotes: Chain
    morning: np.ndarray
    prices: PriceSurface

    def __repr__(self) -> str:
        count = f"{len(self.quotes):,} {self.exercise.title()} quotes, {len(self.morning)} slices"
        return (
            f"<relval surface of {' on '.join(filter(None, [self.name, str(self.date)]))}: {count}>"
        )

    @property
    def date(self) -> np.datetime64:
        """The day of the quotes."""
        return self.quotes.date[0]

    @property
    def spot(self) -> float:
        """The underlying's price. For American options it is the one that the quotes imply."""
        return self.prices.carry.spot

    @property
    def exercise(self) -> str:
        """``european`` or ``american``."""
        return "american" if self.prices.carry.is_american else "european"

    @functools.cached_property
    def expiries(self) -> np.ndarray:
        """The date of each slice, ascending."""
        return self.quotes.expiry[self.quotes.grouped()[0]]

    @property
    def dividends(self) -> pl.DataFrame:
        """The ``date`` and ``amount`` of each cash dividend that was given or implied."""
        times, amounts = self.prices.carry.dividends
        days = np.ceil(times * YEAR - 0.01).astype("timedelta64[D]")
        return pl.DataFrame({"date": self.date + days, "amount": amounts})

    def maturity(self, expiry: Any, *, morning: bool = False) -> Any:
        """Return the years to `expiry`, which are its calendar days, and hours, over 365."""
        years = self._years(expiry, morning)
        return shaped(years.ravel(), years.shape)

    def forward(self, expiry: Any, *, morning: bool = False) -> Any:
        """Return the forward price of the underlying."""
        terms, shape = self._terms(1, expiry, True, morning)
        return shaped(terms.forward, shape)

    def discount(self, expiry: Any, *, morning: bool = False) -> Any:
        """Return today's value of 1 paid at `expiry`."""
        terms, shape = self._terms(1, expiry, True, morning)
        return shaped(terms.discount, shape)

    def vol(self, strike: ArrayLike, expiry: Any, *, morning: bool = False) -> Any:
        """Return Black's volatility of a European option, on the forward: 0.2 is 20%."""
        return self._at(self.prices.vol, strike, expiry, True, morning)

    def price(
        self,
        strike: ArrayLike,
        expiry: Any,
        call: ArrayLike = True,
        *,
        european: bool = False,
        morning: bool = False,
    ) -> Any:
        """Return the fair value of an option of the chain's own style, or of a `european` one."""
        return self._at(
            self.prices.price if european else self.prices.value, strike, expiry, call, morning
        )

    def greeks(
        self, strike: ArrayLike, expiry: Any, call: ArrayLike = True, *, morning: bool = False
    ) -> Greeks:
        """Return delta, gamma, vega, theta and rho, with each strike's volatility held fixed.

        Vega and rho are for a change of 1.00, and theta is for a year. For options on a future or
        on VIX, delta and gamma are by the expiry's forward.
        """

        def table(terms: OptionTerms) -> np.ndarray:
            spot = np.full(len(terms.strike), self.spot)
            return np.array(self.prices.carry.greeks(terms, self.prices.vol(terms), spot))

        return Greeks(*self._at(table, strike, expiry, call, morning))

    def density(self, strike: ArrayLike, expiry: Any, *, morning: bool = False) -> Any:
        """Return the risk-neutral density of the underlying at expiry, per unit of price."""
        return self._at(self.prices.density, strike, expiry, True, morning)

    def term_structure(self) -> pl.DataFrame:
        """Return a row for each slice: its forward, rate, and volatilities at the money and wings.

        ``risk_reversal`` is the volatility of the 25-delta call less that of the put, and
        ``butterfly`` is their mean less ``atm_vol``. ``move`` is the straddle over the forward.
        """
        listed = pl.DataFrame({"expiry": self.expiries, "morning": self.morning})
        return listed.hstack(term_structure.by_slice(self.prices))

    def event_move(self, date: Any) -> float:
        """Return the SD of the jump that is priced for `date`, as a share of the underlying.

        It is the variance between the two expiries around that day, less that of ordinary days.
        """
        day, last = _dates(date), self.expiries[-1]
        if day.ndim or not self.date < day <= last:
            raise DataError(
                f"An event must be one date after {self.date}, up to {last}: not {date}."
            )
        return term_structure.event_move(self.prices, self.date, self.expiries, day.flat[0])

    def plot(self, kind: str = "smiles") -> Any:
        """Return a Plotly figure.

        `kind` is ``smiles``, ``term_structure``, ``skew``, ``density`` or ``misfit``.
        """
        return to_plotly(plots.figure(kind, self.prices, self.quotes))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the surface to a folder, for `load_surface`, and return the folder."""
        with workspace(Path(folder), overwrite=overwrite) as work:
            work.publish(lambda staged: write_model(self, staged / FILE))
        return Path(folder)

    def _years(self, expiry: Any, morning: bool) -> np.ndarray:
        """A listed date has its slice's maturity, and any other runs to its close."""
        dates, listed = _dates(expiry), self.prices.carry.maturity
        days = (self.expiries - self.date).astype(float) - self.morning * term_structure.SESSION
        to_close = (dates - self.date).astype(float) + (listed[0] * YEAR - days[0])
        years = (to_close - morning * term_structure.SESSION) / YEAR
        place = np.searchsorted(self.expiries, dates, "right") - 1
        if not morning:
            years = np.where(self.expiries[place] == dates, listed[place], years)
        if (early := ~(years > 1e-9)).any():
            raise DataError(f"The expiry {dates[early][0]} is not after the quotes of {self.date}.")
        return years

    def _terms(
        self, strike: ArrayLike, expiry: Any, call: ArrayLike, morning: bool
    ) -> tuple[OptionTerms, tuple[int, ...]]:
        years = self._years(expiry, morning)
        try:
            arrays = np.broadcast_arrays(np.asarray(strike, float), years, np.asarray(call, float))
        except TypeError, ValueError:
            raise DataError(
                "strike must be numbers, and call True or False, in shapes that broadcast with the "
                "expiry's."
            ) from None
        strikes, years, calls = (each.ravel() for each in arrays)
        return self.prices.carry.terms(strikes, years, calls != 0), arrays[0].shape

    def _at(
        self, measure: Any, strike: ArrayLike, expiry: Any, call: ArrayLike, morning: bool
    ) -> Any:
        terms, shape = self._terms(strike, expiry, call, morning)
        sound = (terms.strike > 0) & np.isfinite(terms.strike)
        values = measure(terms._replace(strike=np.where(sound, terms.strike, terms.forward)))
        values = np.where(sound, values, np.nan)
        return [shaped(row, shape) for row in values] if values.ndim > 1 else shaped(values, shape)


def _dates(expiry: Any) -> np.ndarray:
    try:
        values = np.asarray(expiry)
        # NumPy would take 20240315 for a year, and 2024-03 for the first of that month.
        is_whole = values.dtype.kind == "M" or (np.strings.str_len(values.astype(str)) >= 10).all()
        is_whole &= values.dtype.kind in "MOU"
        if is_whole and not np.isnat(dates := values.astype("M8[D]")).any():
            return dates
    except TypeError, ValueError:
        pass
    raise DataError(f"An expiry must be a date such as 2024-03-15, not {expiry!r:.60}.")


def surface_of(quotes: Quotes) -> Surface:
    """Fit the surface of a history's last day."""
    count = len(quotes.times)
    quotes = quotes.past(count - 1, count) if count > 1 else quotes
    day = Chain.of(quotes)
    if (count := int(np.sum(day.iv > 0))) < FEWEST_QUOTES:
        raise DataError(
            f"A surface needs at least {FEWEST_QUOTES} quotes within their bounds, and "
            f"{day.date[0]} has {count}. Check the spot and the prices' unit."
        )
    with single_threaded_blas():
        prices = PriceSurface.fit(day, quotes.carries[0])
    return Surface(quotes.name, day, quotes.morning[day.grouped()[0]], prices)


@with_settings(SnapshotSettings)
def fit_surface(quotes: Source, settings: SnapshotSettings) -> Surface:
    """Fit a volatility surface to one day's option chain.

    Forwards and discounts come from put-call parity, and the quotes decide whether they are
    European or American. What was left out or assumed is raised as a `DataWarning`.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. Only its newest date is used, or that of `end`.

    Examples
    --------
    >>> from relval.options import simulate
    >>> surface = fit_surface(simulate(days=1, noise=0))
    >>> round(surface.price(100, "2015-03-06", call=False), 2)
    3.32
    """
    day, provenance = read_days(quotes, settings, settings.end, 1)
    provenance.warn()
    return surface_of(day)


def load_surface(folder: str | Path) -> Surface:
    """Read a saved surface. Loading runs no code.

    Parameters
    ----------
    folder : one that `Surface.save` or ``options surface`` wrote.

    Examples
    --------
    >>> import tempfile
    >>> from relval.options import simulate
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     load_surface(fit_surface(simulate(days=1)).save(f"{folder}/surface")).exercise
    'european'
    """
    path = Path(folder).expanduser() / FILE
    if not (path.is_file() and isinstance(surface := read_model(path), Surface)):
        raise StoreError(f"{folder} holds no surface. Give a folder from options surface.")
    return surface
