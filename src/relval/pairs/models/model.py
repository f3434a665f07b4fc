"""The pairs models: `fit` chooses pairs and hedges, and `step` trades them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from relval.data import Prices, forward_filled
from relval.engine import UserModel
from relval.pairs.models.copula import CopulaSignal
from relval.pairs.models.entry_filter import EntryFilter, fit_forecaster
from relval.pairs.models.hedges import Hedge, SpreadSeries
from relval.pairs.models.ou import optimal_levels, spread_terms
from relval.pairs.models.rule import ExposureLimits, PairPosition, Thresholds
from relval.pairs.models.trader import PairTrader, PairView, Trading, signals_of, trade
from relval.pairs.selection.selector import PairSelection, select_pairs
from relval.pairs.settings import HedgeSettings, RunSettings, SelectionSettings
from relval.store import storable
from relval.trading import Decisions, LastBar, PriceLimit, TradingTerms, market_of, recognise_limit
from relval.walkforward import once_per_fold


@storable("pairs.standing")
@dataclass(frozen=True)
class PairsState:
    """The pairs, the last bar, the cutoff of their fit, and how many books have been numbered."""

    traders: tuple[PairTrader, ...]
    last: LastBar
    cutoff: Any
    books: int = 0

    def adopting(self, chosen: Self) -> Self:
        """Take up the pairs of a new fit.

        A trade that is open at a refit runs to its exit under the hedge that it was entered on. If
        its pair is chosen again, the new hedge takes over once it is flat.
        """
        running = [replace(each, retired=True) for each in self.traders if each.busy]
        new = [replace(each, book=self.books + place) for place, each in enumerate(chosen.traders)]
        return replace(
            self, traders=(*running, *new), cutoff=chosen.cutoff, books=self.books + len(new)
        )

    def after(self, traders: Sequence[PairTrader], now: Prices) -> Self:
        """Move on to the end of `now`, dropping the retired pairs that are flat."""
        kept = tuple(each for each in traders if each.busy or not each.retired)
        return replace(self, traders=kept, last=LastBar.of(now, self.last))

    @classmethod
    def of(cls, traders: Sequence[PairTrader], past: Prices) -> Self:
        """Number some flat pairs, which stand at the end of `past`."""
        numbered = tuple(replace(each, book=place) for place, each in enumerate(traders))
        return cls(numbered, last_bar(past), past.times[-1], len(numbered))


@storable("pairs.seen")
class SeenPair(NamedTuple):
    """What the report and the order sheet show of a pair over one step."""

    legs: tuple[int, ...]
    book: int
    trade: PairPosition
    z: np.ndarray
    hedge: np.ndarray
    forecast: np.ndarray | None


@storable("pairs.fold")
@dataclass(frozen=True, kw_only=True)
class PairsFit:
    """One fold's pairs, ready to trade."""

    details: PairSelection
    start: PairsState
    terms: TradingTerms
    limit: PriceLimit
    exposure: ExposureLimits = field(default_factory=ExposureLimits)

    takes_blocks = True

    def step(self, state: PairsState | None, now: Prices) -> tuple[Decisions, PairsState]:
        """Trade through `now`."""
        state = state or self.start
        if state.cutoff != self.start.cutoff:
            state = state.adopting(self.start)
        market = market_of(now, self.terms, state.last, self.limit)
        views = [each.view(market) for each in state.traders]
        done = trade(state.traders, signals_of(views, len(now.times)), market, self.exposure)
        traders = [
            replace(view.trader, trade=position)
            for view, position in zip(views, done.positions, strict=True)
        ]
        return decisions_of(views, done, now, self.limit), state.after(traders, now)


def decisions_of(
    views: Sequence[PairView], done: Trading, now: Prices, limit: PriceLimit, **extra: Any
) -> Decisions:
    """Return a step's output. What it shows of a retired pair ends when that is flat."""
    wanted, seen = np.zeros(len(now.assets)), []
    for view, position, flat in zip(views, done.positions, done.first_flat, strict=True):
        trader, series = view.trader, view.series
        wanted[list(trader.legs)] += position.wanted
        bars = slice(flat + 1 if trader.retired else None)
        forecast = None if trader.retired else view.reading.forecast
        seen.append(
            SeenPair(
                trader.legs, trader.book, position, series.z[bars], series.hedge[bars], forecast
            )
        )
    extra |= {"pairs": seen, "limited": done.limited}
    return Decisions(
        days=len(now.times), orders=done.orders, wanted=wanted, limit=limit, extra=extra
    )


@dataclass(frozen=True)
class PairsModel:
    """A `rule` that looks at each pair by itself: a built-in one by name, or a user's regressor."""

    settings: RunSettings
    rule: str | UserModel = "zscore"

    def fit(self, past: Prices, seed: int) -> PairsFit:
        """Choose pairs, and fit each one's hedge and rule."""
        settings = self.settings
        choice = select_pairs(past, settings.only(SelectionSettings), seed)
        hedging = settings.only(HedgeSettings)
        traders = [self._trader(past, pick.legs, hedging, seed) for pick in choice.picks]
        return PairsFit(
            details=choice,
            start=PairsState.of(traders, past),
            terms=TradingTerms.of(settings),
            limit=price_limit(past, settings.price_limit),
            exposure=ExposureLimits.of(settings),
        )

    def _trader(
        self, past: Prices, legs: tuple[int, ...], hedging: HedgeSettings, seed: int
    ) -> PairTrader:
        settings, (series, hedge) = self.settings, fit_hedge(past, legs, hedging)
        levels, per_year = Thresholds.of(settings), past.calendar.bars_per_year
        plain = PairTrader(
            legs=legs, hedge=hedge, levels=levels, trade=PairPosition.flat(len(legs))
        )
        match self.rule:
            case "zscore":
                return plain
            case "ou":
                market = market_of(past.rows(slice(-1, None)), TradingTerms.of(settings))
                entry, exit = optimal_levels(
                    *spread_terms(series, market, legs, settings.gross, per_year)
                )
                return replace(plain, levels=levels._replace(entry=entry, exit=exit))
            case "copula":
                levels = levels._replace(entry=settings.copula_entry, stop=settings.copula_stop)
                return replace(plain, levels=levels, signal=CopulaSignal.fit(series))
        forecaster = fit_forecaster(self.rule, series, settings.horizon, seed)
        return replace(plain, signal=EntryFilter(forecaster, settings.horizon / per_year))


@once_per_fold
def fit_hedge(
    past: Prices, legs: tuple[int, ...], hedging: HedgeSettings
) -> tuple[SpreadSeries, Hedge]:
    """Return a pair's spread over the past, and its hedge at the end of it."""
    closes = forward_filled(past.closes.take(legs, axis=1))
    return Hedge.start(closes, hedging).follow(closes)


@once_per_fold
def last_bar(past: Prices) -> LastBar:
    """Return the last bar of a fold's past."""
    return LastBar.of(past)


@once_per_fold
def price_limit(past: Prices, given: float | None) -> PriceLimit:
    """Return the price limit that is `given`, or that a fold's past shows."""
    return recognise_limit(past, given)
