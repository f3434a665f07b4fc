"""``ar1``, ``ridge`` and a user's regressor: the z-score rule, where a forecast covers its cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relval.engine import UserModel
from relval.errors import SettingsError
from relval.pairs.models import forecasters
from relval.pairs.models.costs import borrow_cost, one_way_cost
from relval.pairs.models.hedges import MEMORY, SpreadSeries
from relval.pairs.models.trader import PairTrader, Reading
from relval.store import storable
from relval.trading import Market

DELAY = 1
"""The bars before a label starts: at the fill, on the close after the signal."""


@storable("pairs.entry_filter")
@dataclass(frozen=True)
class EntryFilter:
    """Allows an entry only where the forecast, from the fill on, exceeds the round trip's cost.

    `years` is the forecast's horizon, over which borrow is paid.
    """

    forecaster: forecasters.Forecaster
    years: float

    def read(
        self, series: SpreadSeries, market: Market, trader: PairTrader
    ) -> tuple[Reading, Self]:
        """Compare, for each share of A: every leg in and out at the pair's size, and borrow."""
        z, legs, values = series.z, trader.legs, series.values
        if trader.retired:
            return Reading(z, np.zeros(len(z))), self
        forecast, side = self.forecaster.predict(forecasters.features(series)), -np.sign(z)
        cost = 2 * one_way_cost(market, legs, values, trader.levels.gross)
        cost += self.years * borrow_cost(market, legs, side[:, None] * values)
        return Reading(z, side * forecast > cost, forecast), self


def fit_forecaster(
    model: str | UserModel, series: SpreadSeries, horizon: int, seed: int
) -> forecasters.Forecaster:
    """Fit ``ar1``, ``ridge`` or a user's regressor to one pair's past."""
    days = len(series.sd)
    if model == "ar1":
        return forecasters.fit_ar1(series, days, horizon, DELAY)[0]
    span, split = horizon + DELAY, days * 3 // 4
    x, y = forecasters.features(series), forecasters.labels(series, horizon, DELAY)
    known, train, validation = (
        forecasters.origins(*rows, span) for rows in ((0, days), (0, split), (split, days))
    )
    if len(train) <= len(forecasters.FEATURES) + 1 or not len(validation):
        needed = max(4 * (span + 1), 4 * (MEMORY + span + 8) // 3)
        raise SettingsError(
            f"Forecasts at --horizon {horizon} need {needed} bars to fit on, and have {days}. "
            "Raise --window, lower --horizon, or use --models zscore,ar1."
        )
    if isinstance(model, UserModel):
        return model.regress(x[known], y[known], seed)
    penalty = forecasters.validated_ridge(x, y, train, validation)[1]
    return forecasters.fit_ridge(x[known], y[known], (penalty,))[0]
