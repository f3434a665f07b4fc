"""A user's model with ``fit`` and ``step``. It gives weights, and trades under the same limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.data import Prices, plain_time, simple_returns
from relval.engine import UserFit, UserModel
from relval.statarb.models.account import Constraints, DailyState
from relval.statarb.models.model import FitDetails, price_limit, window_of
from relval.statarb.settings import RunSettings
from relval.statarb.universe import choose_targets, investable, members_on, require_universe
from relval.store import storable
from relval.trading import Account, Decisions


@storable("statarb.own_fit", renamed={"mandate": "constraints"})
@dataclass(frozen=True)
class UserWeightsFit:
    """The user's fit. Its output is shares of equity: one for each asset, or a dict by name."""

    fitted: UserFit
    constraints: Constraints
    start: Account
    details: FitDetails
    only_targets: bool = False

    def step(self, state: tuple[Any, Account] | None, now: Prices) -> tuple[Decisions, Any]:
        """Fill the last bar's orders, and turn this bar's weights into new ones."""
        own, account = state or (None, self.start)
        stepper = self.constraints.open(account, now)

        def choose(today: DailyState) -> np.ndarray:
            nonlocal own
            output, own = self.fitted.step(own, stepper.seen())
            weights = self.fitted.by_asset(output, now.assets)
            if self.only_targets:
                return np.where(
                    np.isin(np.arange(len(weights)), self.details.targets), weights, 0.0
                )
            return weights

        decisions, account = stepper.finish({"cuts": self.constraints.trade(stepper, choose)})
        return decisions, (own, account)


@dataclass(frozen=True)
class UserWeightsModel:
    """Gives a user's model the window that the twins get."""

    user_model: UserModel
    settings: RunSettings

    def fit(self, past: Prices, seed: int) -> UserWeightsFit:
        """Fit the user's model."""
        settings, days, length = self.settings, window_of(past, self.settings), len(past.times)
        returns = simple_returns(past.closes[-days - 1 :])[-days:]
        members = members_on(investable(past, days, settings.min_traded), -1)
        universe = require_universe(returns, plain_time(past.times[-1]), members)
        targets = universe[choose_targets(settings.targets, past.assets, universe)]
        return UserWeightsFit(
            self.user_model.fit(past.past(length - days, length), seed),
            Constraints.of(settings, len(targets), price_limit(past, days, settings)),
            Account.empty(past, settings.capital),
            FitDetails("", "", len(universe), targets, {}),
            only_targets=bool(settings.targets or settings.min_traded),
        )
