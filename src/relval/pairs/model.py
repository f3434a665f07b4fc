"""The pairs model: `fit` chooses pairs and hedges, and `step` trades them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relval.data import Prices, forward_filled
from relval.engine import Custom
from relval.errors import SettingsError
from relval.pairs import forecasters
from relval.pairs.hedges import MEMORY, Hedge, Path
from relval.pairs.rule import Levels
from relval.pairs.selection import Choice, choose
from relval.pairs.settings import Hedging, RunSettings, Selection
from relval.pairs.watch import Gate, Progress, Watch
from relval.store import storable
from relval.trading import Decisions, Orders, last_marks, market, recognise_limit
from relval.walkforward import once_per_fold

_DELAY = 1  # a label starts at the fill, the close after the signal


@storable("pairs.state")
@dataclass(frozen=True)
class PairsState:
    """The watches, each asset's last price, and the cutoff of the fit that they came from."""

    watches: tuple[Watch, ...]
    marks: np.ndarray
    cutoff: Any


@storable("pairs.fit")
@dataclass(frozen=True, kw_only=True)
class PairsFit:
    """One fold's pairs, ready to trade."""

    details: Choice
    start: PairsState
    limit: float

    takes_blocks = True

    def step(self, state: PairsState | None, now: Prices) -> tuple[Decisions, PairsState]:
        """Trade through `now`.

        A trade that is open at a refit runs to its exit under the hedge that it was entered on. If
        its pair is chosen again, the new hedge takes over once it is flat.
        """
        state = self._adopt(state)
        closes = market(now.traded, self.limit, state.marks)
        wanted = np.zeros(len(now.assets))
        orders, watches, shown = [Orders.none()], [], []
        free_from: dict[tuple[int, int], int] = {}
        for watch in state.watches:  # the retired ones come first
            pair = watch.a, watch.b
            progress, watch = watch.advance(closes, free_from=free_from.get(pair, 0))
            free_from[pair] = max(progress.first_flat, free_from.get(pair, 0))
            orders.append(progress.orders)
            wanted[list(pair)] += watch.trade.want_a, watch.trade.want_b
            shown.append(_seen(watch, progress))
            if watch.busy or not watch.retired:
                watches.append(watch)
        decisions = Decisions(
            days=len(now.times),
            orders=Orders.joined(orders, [0] * len(orders)),
            wanted=wanted,
            limit=self.limit,
            extra={"pairs": shown},
        )
        return decisions, PairsState(tuple(watches), closes.marks[-1].copy(), state.cutoff)

    def _adopt(self, state: PairsState | None) -> PairsState:
        if state is None:
            return self.start
        if state.cutoff == self.start.cutoff:
            return state
        running = [replace(watch, retired=True, gate=None) for watch in state.watches if watch.busy]
        return PairsState((*running, *self.start.watches), state.marks, self.start.cutoff)


@dataclass(frozen=True)
class PairsModel:
    """The z-score rule, with entries gated by a `forecaster`: ar1, ridge, or a user's regressor."""

    settings: RunSettings
    forecaster: str | Custom | None = None

    def fit(self, past: Prices, seed: int) -> PairsFit:
        """Choose pairs, and fit each one's hedge and forecast."""
        settings = self.settings
        choice = choose(past, settings.only(Selection), seed)
        watches, hedging, levels = [], settings.only(Hedging), Levels.of(settings)
        for pick in choice.picks:
            path, hedge = _hedge(past, pick.a, pick.b, hedging)
            gate = self._gate(path, seed) if self.forecaster else None
            watches.append(Watch(a=pick.a, b=pick.b, hedge=hedge, levels=levels, gate=gate))
        marks, limit = _standing(past, settings.price_limit)
        return PairsFit(
            details=choice, start=PairsState(tuple(watches), marks, past.times[-1]), limit=limit
        )

    def _gate(self, path: Path, seed: int) -> Gate:
        settings = self.settings
        return Gate(
            self._forecaster(path, seed),
            settings.horizon,
            settings.fee_bps / 1e4,
            settings.borrow_rate,
        )

    def _forecaster(self, path: Path, seed: int) -> forecasters.Forecaster:
        days, horizon = len(path.hedge), self.settings.horizon
        if self.forecaster == "ar1":
            return forecasters.fit_ar1(path, days, horizon, _DELAY)[0]
        span, split = horizon + _DELAY, days * 3 // 4
        x, y = forecasters.features(path), forecasters.labels(path, horizon, _DELAY)
        known, train, validation = (
            forecasters.origins(*rows, span) for rows in ((0, days), (0, split), (split, days))
        )
        if len(train) <= len(forecasters.FEATURES) + 1 or not len(validation):
            needed = max(4 * (span + 1), 4 * (MEMORY + span + 8) // 3)
            raise SettingsError(
                f"Forecasts at --horizon {horizon} need {needed} days to fit on, and have {days}. "
                "Raise --window, lower --horizon, or use --models zscore,ar1."
            )
        if isinstance(self.forecaster, Custom):
            return self.forecaster.regress(x[known], y[known], seed)
        penalty = forecasters.validated_ridge(x, y, train, validation)[1]
        return forecasters.fit_ridge(x[known], y[known], (penalty,))[0]


def _seen(watch: Watch, progress: Progress) -> dict[str, Any]:
    """What the report and the order sheet show of a watch. A retired one ends when it is flat."""
    days = slice(progress.first_flat + 1 if watch.retired else None)
    return {
        "a": watch.a,
        "b": watch.b,
        "trade": watch.trade,
        "z": progress.path.z[days],
        "hedge": progress.path.hedge[days],
        "forecast": progress.forecast,
    }


@once_per_fold
def _hedge(past: Prices, a: int, b: int, hedging: Hedging) -> tuple[Path, Hedge]:
    closes = np.ascontiguousarray(forward_filled(past.closes[:, [a, b]]))
    return Hedge.start(closes, hedging).follow(closes)


@once_per_fold
def _standing(past: Prices, price_limit: float | None) -> tuple[np.ndarray, float]:
    return last_marks(past.closes), recognise_limit(past.closes, price_limit)
