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
from relval.pairs.models.trader import EntryFilter, PairTrader, TraderOutput
from relval.pairs.selection.selector import PairSelection, select_pairs
from relval.pairs.settings import HedgeSettings, RunSettings, SelectionSettings
from relval.store import storable
from relval.trading import Decisions, Orders, last_marks, recognise_limit, tradability
from relval.walkforward import once_per_fold

_DELAY = 1  # a label starts at the fill, the close after the signal


@storable("pairs.state", renamed={"watches": "traders"})
@dataclass(frozen=True)
class PairsState:
    """The watches, each asset's last price, and the cutoff of the fit that they came from."""

    traders: tuple[PairTrader, ...]
    marks: np.ndarray
    cutoff: Any


@storable("pairs.fit")
@dataclass(frozen=True, kw_only=True)
class PairsFit:
    """One fold's pairs, ready to trade."""

    details: PairSelection
    start: PairsState
    limit: float

    takes_blocks = True

    def step(self, state: PairsState | None, now: Prices) -> tuple[Decisions, PairsState]:
        """Trade through `now`.

        A trade that is open at a refit runs to its exit under the hedge that it was entered on. If
        its pair is chosen again, the new hedge takes over once it is flat.
        """
        state = self._adopt(state)
        closes = tradability(now.traded, self.limit, state.marks)
        wanted = np.zeros(len(now.assets))
        orders, traders, shown = [Orders.none()], [], []
        free_from: dict[tuple[int, int], int] = {}
        for trader in state.traders:  # the retired ones come first
            pair = trader.a, trader.b
            progress, trader = trader.advance(closes, free_from=free_from.get(pair, 0))
            free_from[pair] = max(progress.first_flat, free_from.get(pair, 0))
            orders.append(progress.orders)
            wanted[list(pair)] += trader.trade.want_a, trader.trade.want_b
            shown.append(_seen(trader, progress))
            if trader.busy or not trader.retired:
                traders.append(trader)
        decisions = Decisions(
            days=len(now.times),
            orders=Orders.joined(orders, [0] * len(orders)),
            wanted=wanted,
            limit=self.limit,
            extra={"pairs": shown},
        )
        return decisions, PairsState(tuple(traders), closes.marks[-1].copy(), state.cutoff)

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
        return PairsState((*running, *self.start.traders), state.marks, self.start.cutoff)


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
        for pick in choice.picks:
            series, hedge = _hedge(past, pick.a, pick.b, hedging)
            entry_filter = self._entry_filter(series, seed) if self.forecaster else None
            traders.append(
                PairTrader(
                    a=pick.a, b=pick.b, hedge=hedge, levels=levels, entry_filter=entry_filter
                )
            )
        marks, limit = _standing(past, settings.price_limit)
        return PairsFit(
            details=choice, start=PairsState(tuple(traders), marks, past.times[-1]), limit=limit
        )

    def _entry_filter(self, series: SpreadSeries, seed: int) -> EntryFilter:
        settings = self.settings
        return EntryFilter(
            self._forecaster(series, seed),
            settings.horizon,
            settings.fee_bps / 1e4,
            settings.borrow_rate,
        )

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
                f"Forecasts at --horizon {horizon} need {needed} days to fit on, and have {days}. "
                "Raise --window, lower --horizon, or use --models zscore,ar1."
            )
        if isinstance(self.forecaster, UserModel):
            return self.forecaster.regress(x[known], y[known], seed)
        penalty = forecasters.validated_ridge(x, y, train, validation)[1]
        return forecasters.fit_ridge(x[known], y[known], (penalty,))[0]


def _seen(trader: PairTrader, progress: TraderOutput) -> dict[str, Any]:
    """What the report and the order sheet show of a watch. A retired one ends when it is flat."""
    days = slice(progress.first_flat + 1 if trader.retired else None)
    return {
        "a": trader.a,
        "b": trader.b,
        "trade": trader.trade,
        "z": progress.series.z[days],
        "hedge": progress.series.hedge[days],
        "forecast": progress.forecast,
    }


@once_per_fold
def _hedge(past: Prices, a: int, b: int, hedging: HedgeSettings) -> tuple[SpreadSeries, Hedge]:
    closes = np.ascontiguousarray(forward_filled(past.closes[:, [a, b]]))
    return Hedge.start(closes, hedging).follow(closes)


@once_per_fold
def _standing(past: Prices, price_limit: float | None) -> tuple[np.ndarray, float]:
    return last_marks(past.closes), recognise_limit(past.closes, price_limit)
