"""The headline's rule: forecast the residuals, and trade toward them only as far as costs allow."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
lazy import pandas

from relval.data import Prices
from relval.engine import UserFit, UserModel
from relval.statarb.rules import examples, forecaster
from relval.statarb.rules.examples import TrainingSpec
from relval.statarb.rules.features import BUILT_IN, FRESH, Features, compute_features, family
from relval.statarb.rules.planning import Policy
from relval.statarb.rules.risk_control import LEAST_SHARPE
from relval.statarb.rules.sides import RuleInputs, RuleOutput, tradable
from relval.statarb.rules.trader import BlockForecast, LearnedState, SourceForecasts, Trader
from relval.statarb.settings import RunSettings
from relval.statarb.twins.fitting import fold_basis
from relval.statarb.twins.linear import Spectrum
from relval.statarb.twins.twin import Twin
from relval.statarb.user_signals.panel import signal_names
from relval.store import storable

HORIZONS = (2.0, 5.0, 12.0, 30.0, 80.0)
"""The half-lives, in bars from the fill, of the returns that are forecast."""
SHOWN_HORIZON = 2.0
"""That of the forecasts that a run keeps, and of a user's regressor."""

_FACTORS = 20
_NET_RISK = 0.03  # the daily SD charged on net exposure, for betas that are wrong
_BUDGET_RISK = 1.0  # the same where an exposure is to be met, so large that it is
_KEPT_SHARPE = 0.6  # about the share of the first day's Sharpe ratio that outlasts the costs
_TOLERANCE = 0.04  # it cost 0.02 of Sharpe ratio on US and Chinese stocks before 2012
_MOST_EXAMPLES = 200_000


@storable("statarb.multi_horizon_rule")
@dataclass(frozen=True, kw_only=True)
class LearnedRule:
    """One fold's forecaster and model of risk.

    Attributes
    ----------
    names, sources : each feature, and the signal or the kind of built-in feature that it is of.
    coefficients : (horizons, features).
    regressor : a user's, which forecasts in their place from the features `regressor_names`.
    risks : (features, factors) turns features into loadings on their own payoffs.
    loadings : (targets, factors) on the market's factors, in units of each stock's volatility.
    aversion, least_aversion : to variance: where it starts, and how low the aim for risk may
        take it. With no least, it stays.
    sector_risk : the daily SD charged on each sector's net exposure.
    """

    names: tuple[str, ...]
    sources: tuple[str, ...]
    coefficients: np.ndarray
    regressor: UserFit | None
    regressor_names: tuple[str, ...]
    risks: np.ndarray
    loadings: np.ndarray
    aversion: float
    least_aversion: float | None
    policy: Policy
    sector_risk: float = _NET_RISK

    @classmethod
    def fit(
        cls,
        past: Prices,
        twin: Twin,
        spec: TrainingSpec,
        settings: RunSettings,
        *,
        regressor: UserModel | None = None,
        without: Collection[str] = (),
        seed: int = 0,
    ) -> tuple[Self, LearnedState]:
        """Fit on a fold's past, `without` some signals. Also return the state to start from."""
        fit, moments, memory = forecaster.regress(past, spec, without)
        universe, basis = fold_basis(past, spec.window)
        fitted, signals = None, signal_names(past)
        if regressor:
            rows, labels = examples.sample(past, spec, moments.names, _MOST_EXAMPLES, seed)
            fitted = regressor.regress(pandas.DataFrame(rows, columns=moments.names), labels, seed)
        stems = [name.removesuffix(FRESH) for name in fit.names]
        root = past.calendar.bars_per_year**0.5
        sharpe = _KEPT_SHARPE * fit.daily_sharpe(len(twin.targets)) * root
        rule = cls(
            names=fit.names,
            sources=tuple(
                stem if stem in signals else f"{family(stem)}{BUILT_IN}" for stem in stems
            ),
            coefficients=fit.coefficients[:, 1:].T.copy(),
            regressor=fitted,
            regressor_names=moments.names if regressor else (),
            risks=fit.risks,
            loadings=_loadings(basis)[np.searchsorted(universe, twin.targets)],
            aversion=max(sharpe, LEAST_SHARPE) / settings.risk,
            least_aversion=LEAST_SHARPE / settings.risk,
            policy=Policy(spec.horizons, settings.risk / root, settings.patience, _TOLERANCE),
            sector_risk=_BUDGET_RISK if settings.sector_neutral else _NET_RISK,
        )
        return rule, LearnedState(memory)

    @property
    def shown(self) -> dict[str, float]:
        """The coefficients by feature, at the horizon whose forecasts are kept."""
        return dict(zip(self.names, self.coefficients[self._shown_row].tolist(), strict=True))

    def step(self, state: Any, block: RuleInputs) -> tuple[RuleOutput, LearnedState]:
        """Forecast each day's residual returns from the fill on, and plan the portfolio."""
        if isinstance(state, Mapping):  # format 1 kept only the filters
            state = LearnedState(state)
        moves, targets = block.estimate.moves, block.twin.targets
        names = tuple(dict.fromkeys(self.names + self.regressor_names))
        seen, filters = compute_features(
            state.filters, block.now, moves, block.estimate.twin_returns, names
        )
        forecasts, own, whole = self._forecasts(seen), seen.residuals.after, moves.after
        shown = forecasts.weights[self._shown_row].sum(axis=0) @ forecasts.values * own
        shown[np.isnan(whole) | ~tradable(block)] = np.nan
        view = BlockForecast(
            forecasts,
            targets=targets,
            tradable=np.isfinite(shown),
            own=own,
            whole=whole,
            returns=np.nan_to_num(moves.returns),
            on_market=self.loadings,
            features=seen.values[:, : len(self.names)],
            risks=self.risks,
            exposures=self._exposures(block, targets),
        )
        trader = Trader(
            view, self.policy, self.aversion, self.least_aversion, replace(state, filters=filters)
        )
        shown[np.isnan(block.estimate.closes)] = np.nan
        return RuleOutput(shown, trader.choose, trader.record), trader.state

    @property
    def _shown_row(self) -> int:
        horizons = self.policy.horizons
        return horizons.index(SHOWN_HORIZON) if len(horizons) > 1 else 0

    def _forecasts(self, seen: Features) -> SourceForecasts:
        if self.regressor is None:
            sources = tuple(dict.fromkeys(self.sources))
            belongs = np.equal.outer(np.array(sources), np.array(self.sources))
            return SourceForecasts(sources, self.coefficients[:, None] * belongs, seen.values)
        rows: Any = seen.values.mT.reshape(-1, len(seen.names))
        if self.regressor_names:  # those of format 1 took an array
            rows = pandas.DataFrame(rows, columns=seen.names)[list(self.regressor_names)]
        values = self.regressor.predict(rows).reshape(len(seen.values), 1, -1)
        return SourceForecasts((self.regressor.name,), np.ones((1, 1, 1)), values)

    def _exposures(self, block: RuleInputs, targets: np.ndarray) -> np.ndarray:
        """(targets, sectors + 1): each sector's net exposure is a risk, as the whole book's is."""
        now, long_only = block.now, block.constraints.long_only
        sectors = now.tags["sector"][targets] if "sector" in now.tags else np.full(len(targets), "")
        net = np.full((len(targets), 1), _BUDGET_RISK if long_only else _NET_RISK)
        return np.hstack(
            [self.sector_risk * (sectors[:, None] == np.setdiff1d(sectors, [""])), net]
        )


def _loadings(basis: Spectrum) -> np.ndarray:
    """(stocks, factors), with each factor's variance less what chance alone would give it."""
    kept = basis.room(_FACTORS)
    values, chance = (
        basis.values[:kept],
        basis.noise(kept) * (1 + len(basis.variances) / basis.days),
    )
    return basis.vectors[:kept].T * np.sqrt(np.maximum(values - chance, values / 20))
