"""A book of options on one underlying: its positions, its Greeks, and its value in scenarios."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from relval.options.chain import YEAR
from relval.options.pricing.black import OptionTerms, black
from relval.options.surfaces.carry import Carry

EXPOSURES = ("value", "delta_shares", "gamma_shares", "vega_per_point", "theta_per_day")
"""In money, but for the shares that the book acts as, and their change when the spot rises 1%."""
_INSTANT = 1e-9  # years: an option that has expired by a scenario's day is worth its payoff


@dataclass(frozen=True, eq=False)
class Book:
    """Options, each at its own volatility, and shares of their underlying.

    Attributes
    ----------
    options : ``contract``, ``expiry``, ``strike``, ``type``, ``quantity``, ``multiplier``, the
        ``price`` of one, its ``iv`` and its ``maturity``.
    """

    options: pl.DataFrame
    shares: float
    carry: Carry

    @property
    def terms(self) -> OptionTerms:
        """The options as Black's formula sees them."""
        strike, maturity = (self.options[name].to_numpy() for name in ("strike", "maturity"))
        return self.carry.terms(strike, maturity, (self.options["type"] == "call").to_numpy())

    @property
    def units(self) -> np.ndarray:
        """(options,) how many units of the underlying each position is on."""
        return (self.options["quantity"] * self.options["multiplier"]).to_numpy()

    def positions(self) -> pl.DataFrame:
        """Return `options` with the Greeks of one of each, and the position's `EXPOSURES`."""
        terms, units = self.terms, self.units
        underlying = terms.forward if self.carry.on_future else np.full(len(units), self.carry.spot)
        greeks = self.carry.greeks(terms, self.options["iv"].to_numpy(), underlying)
        return self.options.with_columns(
            **greeks._asdict(),
            value=units * self.options["price"].to_numpy(),
            delta_shares=units * greeks.delta,
            gamma_shares=units * greeks.gamma * underlying / 100,
            vega_per_point=units * greeks.vega / 100,
            theta_per_day=units * greeks.theta / YEAR,
        )

    def totals(self) -> dict[str, float]:
        """Return the whole book's `EXPOSURES`."""
        totals = self.positions().select(EXPOSURES).sum().row(0, named=True)
        totals["value"] += self.shares * self.carry.spot
        totals["delta_shares"] += self.shares
        return totals

    def adding(self, options: pl.DataFrame | None = None, shares: float = 0.0) -> Self:
        """Return the book after a trade."""
        held = self.options if options is None else pl.concat([self.options, options])
        return replace(self, options=held, shares=self.shares + shares)

    def profits(self, growth: np.ndarray, vols: np.ndarray, years: np.ndarray) -> np.ndarray:
        """Revalue every option in full, and return the book's profit in each scenario.

        Parameters
        ----------
        growth : (scenarios,) the underlying's price over today's, net of its carry.
        vols : (scenarios, options)
        years : (scenarios,) the time that passes.
        """
        carry, terms, units = self.carry, self.terms, self.units
        times, amounts = carry.dividends
        paid = (times <= terms.maturity[:, None]) @ (
            amounts * np.exp(-carry.rate_at(times) * times)
        )
        log_discount = np.log(terms.discount) / terms.maturity

        def value(growth: float, vol: np.ndarray, years: float) -> float:
            spot, left = carry.spot * growth, np.maximum(terms.maturity - years, _INSTANT)
            moved = terms._replace(
                forward=terms.forward * np.maximum(spot - paid, 0.01 * spot) / (carry.spot - paid),
                maturity=left,
                discount=np.exp(log_discount * left),
            )
            prices = black(moved, vol).price + carry.later(years, spot).premium(moved, vol)
            return float(units @ prices + self.shares * spot)

        today = value(1.0, self.options["iv"].to_numpy(), 0.0)
        return np.array([value(*each) for each in zip(growth, vols, years, strict=True)]) - today
