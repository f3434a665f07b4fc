"""``learned``: one forecaster for all pairs, trained on what they did after they were chosen.

A pair reverts on the window that it was chosen for, so that window teaches nothing. The model keeps
a `Record` as it goes, and learns from it at each refit. It trades every forecast in a paper book,
through the same kernel and at the same costs, and risks money only while that book shows a gain.

So that a run needn't start with no record, its first fit rehearses: it chooses pairs on the first
half of its window, and walks through the second.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from relval.data import Prices
from relval.pairs.models.costs import borrow_cost, one_way_cost
from relval.pairs.models.features import LegAverages, PairTraits, Spreads, pair_features
from relval.pairs.models.model import PairsFit, PairsState, decisions_of, fit_hedge, price_limit
from relval.pairs.models.record import OpenRows, Record
from relval.pairs.models.rule import FORECAST, ExposureLimits, PairPosition, Thresholds
from relval.pairs.models.trader import PairTrader, PairView, Reading, signals_of, trade
from relval.pairs.selection.selector import PairSelection, select_pairs, watchlist
from relval.pairs.settings import HedgeSettings, RunSettings, SelectionSettings
from relval.store import storable
from relval.trading import Decisions, Market, TradingTerms, market_of
from relval.trading.execution.market import FRESH

# Tuned on US stocks, A-shares and ETFs before 2012, on coins to 2021, and on simulated markets.
_COVER = 2.0  # how many times a forecast must cover the round trip's cost
_FULL_SIZE = 0.3  # the forecast less that cost, in SDs, that gets the whole of --gross
_SMALLEST = 0.1  # of --gross; a smaller trade isn't made
_MEMORY = 2  # the record's half-life, in windows
_REHEARSAL_FOLDS, _FEWEST_TO_REHEARSE = 4, 120


@storable("pairs.learning")
class Learning(NamedTuple):
    """What the record said at the last refit: the forecaster, and how far it is trusted."""

    coefficients: np.ndarray
    rows: float
    t_statistic: float
    confidence: float

    @classmethod
    def of(cls, record: Record) -> Self:
        """Fit the forecaster, and judge the paper book."""
        return cls(record.coefficients(), record.rows, record.t_statistic, record.confidence)


@storable("pairs.learned_state")
@dataclass(frozen=True)
class LearnedState:
    """The pairs, every asset's averages, the record, and what was last learned from it."""

    pairs: PairsState
    averages: LegAverages
    record: Record
    learning: Learning

    def relearned(self, memory: float) -> Self:
        """Fade the record, with a half-life of `memory` bars, and learn from it."""
        record = self.record.faded(memory)
        return replace(self, record=record, learning=Learning.of(record))


@storable("pairs.learned_fit")
@dataclass(frozen=True, kw_only=True)
class LearnedFit:
    """One fold's pairs, and the state that any rehearsal left.

    Attributes
    ----------
    horizon, memory : in bars, of the forecast and of the record's half-life.
    """

    fold: PairsFit
    rehearsed: LearnedState | None
    horizon: int
    memory: float

    takes_blocks = True

    @property
    def details(self) -> PairSelection:
        """The fold's picks and reserves."""
        return self.fold.details

    def step(self, state: LearnedState | None, now: Prices) -> tuple[Decisions, LearnedState]:
        """Forecast, trade both books, and add to the record."""
        fold = self.fold
        if state is None:
            assert self.rehearsed is not None
            state = replace(self.rehearsed, pairs=fold.start)
        elif state.pairs.cutoff != fold.start.cutoff:
            state = replace(state.relearned(self.memory), pairs=state.pairs.adopting(fold.start))
        traders, learning = state.pairs.traders, state.learning
        market = market_of(now, fold.terms, state.pairs.last, fold.limit)
        legs = np.array([each.legs for each in traders], int)
        of_legs, averages = state.averages.advance(now, market, legs)
        views, rows = [each.view(market) for each in traders], None
        if traders:
            traits = np.array([each.traits for each in traders]).T
            spreads = Spreads.of(legs, [view.series for view in views], traits)
            features = pair_features(spreads, of_legs)
            expected = (features * learning.coefficients).sum(axis=-1)
            views = self._with_forecasts(views, spreads, expected, market)
            rows = self._rows(traders, spreads, features, market)

        signals = signals_of(views, len(now.times))
        on_paper = [replace(each, trade=each.paper or each.trade) for each in traders]
        paper = trade(on_paper, signals, market, fold.exposure)
        trusted = signals._replace(size=signals.size * learning.confidence)
        done = trade(traders, trusted, market, fold.exposure)
        after = [
            replace(view.trader, trade=real, paper=other)
            for view, real, other in zip(views, done.positions, paper.positions, strict=True)
        ]
        record = state.record.adding(rows, market.marks[1:], paper.gains)
        output = decisions_of(views, done, now, fold.limit, learning=learning, paper=paper.gains)
        return output, LearnedState(state.pairs.after(after, now), averages, record, learning)

    def _with_forecasts(
        self, views: list[PairView], spreads: Spreads, expected: np.ndarray, market: Market
    ) -> list[PairView]:
        """Score each pair by its `expected` move, in SDs, and size it by that less its cost."""
        sd, years = (
            spreads.risk * np.sqrt(self.horizon),
            self.horizon / self.fold.terms.bars_per_year,
        )
        gross = np.array([view.trader.levels.gross for view in views])[:, None]
        held = np.sign(expected)[..., None] * spreads.shares
        cost = 2 * one_way_cost(market, spreads.legs, spreads.shares, gross / 2)
        cost = (cost + years * borrow_cost(market, spreads.legs, held)) / sd
        size = np.minimum((np.abs(expected) - cost) / _FULL_SIZE, 1)
        size = np.where((np.abs(expected) > _COVER * cost) & (size >= _SMALLEST), size, 0.0)
        readings = map(Reading, -expected.T, size.T, (expected * sd * spreads.gross).T, strict=True)
        return [view._replace(reading=each) for view, each in zip(views, readings, strict=True)]

    def _rows(
        self,
        traders: tuple[PairTrader, ...],
        spreads: Spreads,
        features: np.ndarray,
        market: Market,
    ) -> OpenRows:
        """A row for each pair of this fold, on each bar on which all its legs traded."""
        is_fresh = (market.status[1:, spreads.legs] & FRESH).all(axis=-1)
        bar, pair = np.nonzero(is_fresh & [not each.retired for each in traders])
        sd = (spreads.gross * spreads.risk)[bar, pair, None] * np.sqrt(self.horizon)
        return OpenRows(
            features[bar, pair], spreads.legs[pair], spreads.weights[bar, pair] / sd, bar
        )


@dataclass(frozen=True)
class LearnedModel:
    """The recipe of ``learned``."""

    settings: RunSettings

    def fit(self, past: Prices, seed: int) -> LearnedFit:
        """Choose the pairs to watch, and rehearse."""
        return replace(self.fit_following(past, seed), rehearsed=self._rehearse(past))

    def fit_following(self, past: Prices, seed: int) -> LearnedFit:
        """Choose the pairs to watch. The record comes from the fold before."""
        selecting = self.settings.only(SelectionSettings)
        choice = select_pairs(past, selecting, seed)
        reserves = watchlist(past, selecting, self.settings.watch)[len(choice.picks) :]
        fold = replace(self._fold(past, past), details=replace(choice, reserves=reserves))
        return self._fitted(fold)

    def _rehearse(self, past: Prices) -> LearnedState:
        settings, bars, assets = self.settings, len(past.times), len(past.assets)
        early = past.past(0, bars // 2)
        fold = self._fold(early, past, idle=bars < _FEWEST_TO_REHEARSE)
        no_legs = np.empty(0, int)
        _, averages = LegAverages.empty(assets).advance(
            early, market_of(early, fold.terms), no_legs
        )
        record = Record.empty(assets, settings.legs, settings.learned_horizon)
        state = LearnedState(fold.start, averages, record, Learning.of(record))
        fitted = self._fitted(fold)
        for rows in pairwise(np.linspace(bars // 2, bars, _REHEARSAL_FOLDS + 1).astype(int)):
            state = fitted.step(state, past.rows(slice(*rows)))[1].relearned(fitted.memory)
        return replace(state, pairs=replace(state.pairs, traders=()))

    def _fold(self, window: Prices, past: Prices, *, idle: bool = False) -> PairsFit:
        """The watchlist of a `window` of the `past`, ready to trade; or no pairs, if `idle`."""
        settings, traders = self.settings, []
        hedging, flat = settings.only(HedgeSettings), PairPosition.flat(settings.legs)
        levels = Thresholds.of(settings)._replace(entry=0.0, stop=np.inf, exit_reason=FORECAST)
        for pick in (
            () if idle else watchlist(window, settings.only(SelectionSettings), settings.watch)
        ):
            series, hedge = fit_hedge(window, pick.legs, hedging)
            traits = PairTraits.of(pick, series)
            traders.append(
                PairTrader(
                    legs=pick.legs,
                    hedge=hedge,
                    levels=levels,
                    trade=flat,
                    paper=flat,
                    traits=traits,
                )
            )
        return PairsFit(
            details=PairSelection(),
            start=PairsState.of(traders, window),
            terms=TradingTerms.of(settings),
            limit=price_limit(past, settings.price_limit),
            exposure=ExposureLimits.of(settings)._replace(
                gross=settings.max_pairs * settings.gross
            ),
        )

    def _fitted(self, fold: PairsFit) -> LearnedFit:
        horizon, memory = self.settings.learned_horizon, _MEMORY * self.settings.window
        return LearnedFit(fold=fold, rehearsed=None, horizon=horizon, memory=memory)
