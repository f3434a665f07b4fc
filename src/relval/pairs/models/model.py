"""The pairs model: `fit` chooses pairs and hedges, and `step` trades them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relval.data import Prices, forward_filled
from relval.engine import UserModel
from relval.errors import SettingsError
from relval.pairs.models import forecasters
from relval.pairs.models.hedges import MEMORY, Hedge, SpreadSeries
from relval.pairs.models.rule import Thresholds
from relval.pairs.models.trader import EntryFilter, PairTrader, PairView, trade
from relval.pairs.selection.selector import PairSelection, select_pairs
from relval.pairs.settings import HedgeSettings, RunSettings, SelectionSettings
from relval.store import storable
from relval.trading import Decisions, LastBar, PriceLimit, TradingTerms, market_of, recognise_limit
from relval.walkforward import once_per_fold

_DELAY = 1  # a label starts at the fill, the close after the signal


@storable("pairs.standing")
@dataclass(frozen=True)
class PairsState:
    """The pairs, the last bar, and the cutoff of the fit that they came from."""

    traders: tuple[PairTrader, ...]
    last: LastBar
    cutoff: Any


@storable("pairs.fold")
@dataclass(frozen=True, kw_only=True)
class PairsFit:
    """One fold's pairs, ready to trade."""

    details: PairSelection
    start: PairsState
    terms: TradingTerms
    limit: PriceLimit

    takes_blocks = True

    def step(self, state: PairsState | None, now: Prices) -> tuple[Decisions, PairsState]:
        """Trade through `now`.

        A trade that is open at a refit runs to its exit under the hedge that it was entered on. If
        its pair is chosen again, the new hedge takes over once it is flat.
        """
        state = self._adopt(state)
        done = trade(state.traders, market_of(now, self.terms, state.last, self.limit))
        wanted = np.zeros(len(now.assets))
        for trader in done.traders:
            wanted[[trader.a, trader.b]] += trader.trade.want_a, trader.trade.want_b
        decisions = Decisions(
            days=len(now.times),
            orders=done.orders,
            wanted=wanted,
            limit=self.limit,
            extra={
                "pairs": list(map(_seen, done.traders, done.views, done.first_flat, strict=True))
            },
        )
        kept = tuple(each for each in done.traders if each.busy or not each.retired)
        return decisions, PairsState(kept, LastBar.of(now, state.last), state.cutoff)

    def _adopt(self, state: PairsState | None) -> PairsState:
        if state is None:
            return self.start
        if state.cutoff == self.start.cutoff:
            return state
        running = [
            replace(trader, retired=True, entry_filter=None)
            for trader in state.traders
            if trader.busy
        ]
        return PairsState((*running, *self.start.traders), state.last, self.start.cutoff)


@dataclass(frozen=True)
class PairsModel:
    """The z-score rule, with entries gated by a `forecaster`: ar1, ridge, or a user's regressor."""

    settings: RunSettings
    forecaster: str | UserModel | None = None

    def fit(self, past: Prices, seed: int) -> PairsFit:
        """Choose pairs, and fit each one's hedge and forecast."""
        settings = self.settings
        choice = select_pairs(past, settings.only(SelectionSettings), seed)
        traders, hedging, levels = [], settings.only(HedgeSettings), Thresholds.of(settings)
        years = settings.horizon / past.calendar.bars_per_year
        for pick in choice.picks:
            series, hedge = _hedge(past, pick.a, pick.b, hedging)
            entry_filter = (
                EntryFilter(self._forecaster(series, seed), years) if self.forecaster else None
            )
            traders.append(
                PairTrader(
                    a=pick.a, b=pick.b, hedge=hedge, levels=levels, entry_filter=entry_filter
                )
            )
        last, limit = _standing(past, settings.price_limit)
        start = PairsState(tuple(traders), last, past.times[-1])
        return PairsFit(details=choice, start=start, terms=TradingTerms.of(settings), limit=limit)

    def _forecaster(self, series: SpreadSeries, seed: int) -> forecasters.Forecaster:
        days, horizon = len(series.hedge), self.settings.horizon
        if self.forecaster == "ar1":
            return forecasters.fit_ar1(series, days, horizon, _DELAY)[0]
        span, split = horizon + _DELAY, days * 3 // 4
        x, y = forecasters.features(series), forecasters.labels(series, horizon, _DELAY)
        known, train, validation = (
            forecasters.origins(*rows, span) for rows in ((0, days), (0, split), (split, days))
        )
        if len(train) <= len(forecasters.FEATURES) + 1 or not len(validation):
            needed = max(4 * (span + 1), 4 * (MEMORY + span + 8) // 3)
            raise SettingsError(
                f"Forecasts at --horizon {horizon} need {needed} bars to fit on, and have {days}. "
                "Raise --window, lower --horizon, or use --models zscore,ar1."
            )
        if isinstance(self.forecaster, UserModel):
            return self.forecaster.regress(x[known], y[known], seed)
        penalty = forecasters.validated_ridge(x, y, train, validation)[1]
        return forecasters.fit_ridge(x[known], y[known], (penalty,))[0]


def _seen(trader: PairTrader, view: PairView, first_flat: int) -> dict[str, Any]:
    """What the report and the order sheet show of a pair. A retired one ends when it is flat."""
    bars = slice(first_flat + 1 if trader.retired else None)
    return {
        "a": trader.a,
        "b": trader.b,
        "trade": trader.trade,
        "z": view.series.z[bars],
        "hedge": view.series.hedge[bars],
        "forecast": view.forecast,
    }


@once_per_fold
def _hedge(past: Prices, a: int, b: int, hedging: HedgeSettings) -> tuple[SpreadSeries, Hedge]:
    closes = np.ascontiguousarray(forward_filled(past.closes[:, [a, b]]))
    return Hedge.start(closes, hedging).follow(closes)


@once_per_fold
def _standing(past: Prices, price_limit: float | None) -> tuple[LastBar, PriceLimit]:
    return LastBar.of(past), recognise_limit(past, price_limit)
