"""The headline's rule: forecast the residuals, and trade toward them only as far as costs allow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relval.data import Prices
from relval.engine import UserFit, UserModel
from relval.statarb.models.account import Constraints, DailyState
from relval.statarb.rules import forecaster
from relval.statarb.rules.features import Features, FilterState, compute_features
from relval.statarb.rules.forecaster import TrainingSpec
from relval.statarb.rules.portfolio import PortfolioProblem, best_weights
from relval.statarb.rules.sides import RuleInputs, RuleOutput, tradable
from relval.statarb.settings import RunSettings
from relval.statarb.twins.fitting import fold_basis
from relval.statarb.twins.linear import Spectrum
from relval.statarb.twins.twin import Twin
from relval.store import storable

_FACTORS = 20
_FLOOR = 0.3  # of the median stock's own variance, added to each: no stock is as safe as it looks
_NET_RISK = 0.03  # the daily SD charged on net exposure, for betas that are wrong
_BUDGET_RISK = 1.0  # the same where long-only, so large that the account stays invested
_INVESTED = 0.995  # the rest pays the costs
_MOST_EXAMPLES = 200_000


@storable("statarb.learned_rule")
@dataclass(frozen=True, kw_only=True)
class LearnedRule:
    """One fold's forecaster and model of risk.

    Attributes
    ----------
    coefficients : by feature. A user's `regressor` forecasts in their place.
    risks : (features, features) turns features into loadings on their own payoffs.
    loadings : (targets, factors) on the market's factors, in units of each stock's volatility.
    aversion : to variance. It brings the forecaster's best portfolio to the wanted volatility.
    """

    coefficients: dict[str, float]
    regressor: UserFit | None
    risks: np.ndarray
    loadings: np.ndarray
    aversion: float
    patience: float

    @classmethod
    def fit(
        cls,
        past: Prices,
        twin: Twin,
        spec: TrainingSpec,
        settings: RunSettings,
        user_model: UserModel | None,
        seed: int,
    ) -> tuple[Self, FilterState]:
        """Fit on a fold's past; also return the features' state after it."""
        fit = forecaster.regress(past, spec)
        universe, basis = fold_basis(past, spec.window)
        regressor = None
        if user_model:
            regressor = user_model.regress(
                *forecaster.sample(past, spec, _MOST_EXAMPLES, seed), seed
            )
        rule = cls(
            coefficients=dict(zip(fit.names, fit.coefficients.tolist(), strict=True)),
            regressor=regressor,
            risks=fit.risks,
            loadings=_loadings(basis)[np.searchsorted(universe, twin.targets)],
            aversion=max(fit.daily_sharpe(len(twin.targets)), 1e-3)
            * past.calendar.bars_per_year**0.5
            / settings.risk,
            patience=settings.patience,
        )
        return rule, fit.memory

    def step(self, state: FilterState, block: RuleInputs) -> tuple[RuleOutput, FilterState]:
        """Forecast each day's residual returns from the fill on, and plan the portfolio."""
        moves, targets = block.estimate.moves, block.twin.targets
        seen, state = compute_features(state, block.now, moves, block.estimate.twin_returns)
        own, whole = seen.residuals.after, moves.after
        gains = np.where(np.isnan(whole) | ~tradable(block), np.nan, self._forecast(seen) * own)
        sectors = _sector_loadings(block.now, targets)

        def choose(today: DailyState) -> np.ndarray:
            day, weights = today.day, np.zeros(len(today.held))
            known = np.isfinite(gains[day, targets]) & today.active[targets]
            if len(stocks := targets[known]):
                on_market = self.loadings[known] * whole[day, stocks, None]
                on_features = seen.values[day][:, stocks].T @ self.risks * own[day, stocks, None]
                risk = own[day, stocks], np.hstack([on_market, on_features, sectors[known]])
                weights[stocks] = self._weights(gains[day], *risk, stocks, today, block.constraints)
            return weights

        return RuleOutput(np.where(np.isnan(block.estimate.closes), np.nan, gains), choose), state

    def _forecast(self, seen: Features) -> np.ndarray:
        """(days, assets) in units of each stock's own volatility."""
        if self.regressor is None:
            return np.array([self.coefficients[name] for name in seen.names]) @ seen.values
        rows = seen.values.transpose(0, 2, 1)
        return self.regressor.predict(rows.reshape(-1, rows.shape[2])).reshape(rows.shape[:2])

    def _weights(
        self,
        gains: np.ndarray,
        own: np.ndarray,
        loadings: np.ndarray,
        stocks: np.ndarray,
        today: DailyState,
        constraints: Constraints,
    ) -> np.ndarray:
        """The best weights of `stocks`. Long-only, risk is measured from equal weights."""
        gains, room = gains[stocks], today.room
        net = np.full((len(stocks), 1), _BUDGET_RISK if constraints.long_only else _NET_RISK)
        loadings = np.hstack([loadings, net]) * np.sqrt(self.aversion)
        specific = (own**2 + _FLOOR * np.median(own) ** 2) * self.aversion
        if constraints.long_only:
            neutral = np.full(len(stocks), _INVESTED * room / len(stocks))
            gains = gains + specific * neutral + loadings @ (neutral @ loadings)
        held, capacity = today.held[stocks], today.capacity[stocks]
        low, high = (
            np.clip(bound[stocks], held - capacity, held + capacity)
            for bound in (today.low, today.high)
        )
        cost, impact = self.patience * today.cost[stocks], self.patience * today.impact[stocks]
        problem = gains, specific, loadings, held, low, high, cost, today.borrow[stocks], impact
        return best_weights(PortfolioProblem(*problem), room)


def _sector_loadings(now: Prices, targets: np.ndarray) -> np.ndarray:
    """(targets, sectors): each sector's net exposure is a risk, as the whole book's is."""
    sectors = now.tags["sector"][targets] if "sector" in now.tags else np.full(len(targets), "")
    return _NET_RISK * (sectors[:, None] == np.setdiff1d(sectors, [""]))


def _loadings(basis: Spectrum) -> np.ndarray:
    """(stocks, factors), with each factor's variance less what chance alone would give it."""
    kept = basis.room(_FACTORS)
    values, chance = (
        basis.values[:kept],
        basis.noise(kept) * (1 + len(basis.variances) / basis.days),
    )
    return basis.vectors[:kept].T * np.sqrt(np.maximum(values - chance, values / 20))
