"""A stat-arb model is a twin and a rule: `fit` fits both, and `step` trades them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from relval.data import Prices
from relval.engine import UserModel
from relval.statarb.models.account import Constraints
from relval.statarb.rules.examples import TrainingSpec
from relval.statarb.rules.learned import HORIZONS, SHOWN_HORIZON, LearnedRule
from relval.statarb.rules.ou import OuRule, eigenportfolios
from relval.statarb.rules.sides import PaperRule, Rule, RuleInputs
from relval.statarb.settings import RunSettings, TwinSettings
from relval.statarb.twins.fitting import warm_twin
from relval.statarb.twins.scaling import past_moves
from relval.statarb.twins.twin import Twin, TwinState
from relval.statarb.universe import investable
from relval.store import storable
from relval.trading import Account, Decisions, PriceLimit, recognise_limit
from relval.walkforward import once_per_fold


@storable("statarb.details")
class FitDetails(NamedTuple):
    """What the report keeps of a fit. `twin` and `rule` are empty for a user's own steps."""

    twin: str
    rule: str
    universe: int
    targets: np.ndarray
    coefficients: Mapping[str, float]


@storable("statarb.state", renamed={"book": "account"})
class StatArbState(NamedTuple):
    """All that moves with time. It passes from one fold's fit to the next."""

    twin: TwinState
    rule: Any
    account: Account


@storable("statarb.fit", renamed={"mandate": "constraints"})
@dataclass(frozen=True, kw_only=True)
class StatArbFit:
    """One fold's model, and the state to `start` from should it be the first."""

    twin: Twin
    rule: Rule
    constraints: Constraints
    start: StatArbState
    details: FitDetails

    takes_blocks = True

    def step(self, state: StatArbState | None, now: Prices) -> tuple[Decisions, StatArbState]:
        """Estimate the twins, apply the rule, and send the orders that the account allows."""
        state = state or self.start
        estimate, twins = self.twin.step(state.twin, now.closes)
        plan, memory = self.rule.step(
            state.rule, RuleInputs(now, estimate, self.twin, self.constraints)
        )
        shown = {
            "twin_return": estimate.twin_returns.astype(np.float32),
            "twin_price": estimate.twin_prices.astype(np.float32),
            "signal": plan.signals.astype(np.float32),
        }
        stepper = self.constraints.open(state.account, now)
        cuts = self.constraints.trade(stepper, plan.weights)
        decisions, account = stepper.finish({**shown, **(plan.record or {}), "cuts": cuts})
        return decisions, StatArbState(twins, memory, account)


@dataclass(frozen=True)
class StatArbModel:
    """The recipe. A user's `regressor` takes the place of the learned rule's forecaster.

    That rule leaves out the signals named in `without`.
    """

    settings: RunSettings
    twin: str
    rule: str
    regressor: UserModel | None = None
    without: frozenset[str] = frozenset()

    def fit(self, past: Prices, seed: int) -> StatArbFit:
        """Fit the twins on the window, and the rule on what it needs of the past."""
        settings, days = self.settings, window_of(past, self.settings)
        twins, limit = settings.only(TwinSettings), price_limit(past, days, settings)
        past = investable(past, days, settings.min_traded)
        twin, warm, state = warm_twin(past, self.twin, days, twins, seed)
        rule: Rule
        memory: Any = None
        if self.rule == "learned":
            horizons: tuple[float, ...] = HORIZONS
            if settings.horizon_days or self.regressor:
                horizons = (settings.horizon_days or SHOWN_HORIZON,)
            spec = TrainingSpec(self.twin, twins, days, settings.memory, horizons, limit)
            rule, memory = LearnedRule.fit(
                past,
                twin,
                spec,
                settings,
                regressor=self.regressor,
                without=self.without,
                seed=seed,
            )
        elif self.rule == "ou":
            returns = past_moves(past).returns[-days:, twin.universe]
            ou = OuRule.of(settings, eigenportfolios(returns) if self.twin == "pca" else None)
            rule, memory = ou, ou.start(warm)
        else:
            rule = PaperRule(self.rule)
        taught = rule.shown if isinstance(rule, LearnedRule) and not self.regressor else {}
        return StatArbFit(
            twin=twin,
            rule=rule,
            constraints=Constraints.of(settings, len(twin.targets), limit),
            start=StatArbState(state, memory, Account.empty(past, settings.capital)),
            details=FitDetails(self.twin, self.rule, len(twin.universe), twin.targets, taught),
        )


def window_of(past: Prices, settings: RunSettings) -> int:
    """How many of the last days the twins are fitted on."""
    return len(past.times) if settings.expanding else min(settings.window, len(past.times))


def price_limit(past: Prices, days: int, settings: RunSettings) -> PriceLimit:
    """Return the price limit that `settings` give, or the one that the last `days` show."""
    return _price_limit(past, days, settings.price_limit, settings.market == "cn")


@once_per_fold
def _price_limit(past: Prices, days: int, given: float | None, china: bool) -> PriceLimit:
    return recognise_limit(past.rows(slice(-days, None)), given, china=china)
