"""The rules that ``options backtest`` trades. Each gives the contracts that it wants."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from relval.engine import UserFit, UserModel
from relval.errors import DataError
from relval.options.desk.account import half_spreads
from relval.options.desk.history import PRICING_WINDOW, ClosingQuotes
from relval.options.models.model import MODELS as PRICING_MODELS
from relval.options.models.model import PricingModel, UserPricingModel
from relval.options.settings import BacktestSettings
from relval.options.surfaces.left_out import left_out_values
from relval.store import storable

HEADLINE = "screen"
MODELS = (HEADLINE, *PRICING_MODELS)
_GROUPS = 5  # each quote is left out with a fifth of the others, since every day is fitted


@storable("options.targets")
class Targets(NamedTuple):
    """For each of a day's rows: the contracts wanted, and the fair value if the rule has one."""

    wanted: np.ndarray
    fair: np.ndarray


@storable("options.open_trade")
class OpenTrade(NamedTuple):
    """A position that the rule wants, and the days for which it has."""

    contracts: float
    age: int
    expiry: np.datetime64


@storable("options.mispricing_rule")
@dataclass(frozen=True)
class MispricingRule:
    """Sell what is rich and buy what is cheap, until its price is back at its fair value.

    A contract is opened if its fair value lies beyond the bid or the ask by more than the rest of a
    round trip costs. Those with the most to spare, for their spread, come first.

    Attributes
    ----------
    pricer : a pricing model's fit to the days before; None for the day's own surface.
    limits : the settings of `BacktestSettings` that it needs, by name.
    """

    pricer: Any
    limits: Mapping[str, Any]

    def step(
        self, state: Mapping[str, OpenTrade] | None, now: ClosingQuotes
    ) -> tuple[Targets, dict[str, OpenTrade]]:
        """Decide at one close."""
        limits, fair = BacktestSettings(**self.limits), self._fair(now)
        gap, names, date = fair - now["price"], now["contract"].tolist(), now.times[0]
        gaps = dict(zip(names, gap.tolist(), strict=True))
        kept = {
            name: trade._replace(age=trade.age + 1)
            for name, trade in (state or {}).items()
            if trade.expiry > date
            and trade.age + 1 < limits.max_days
            and not gaps.get(name, np.nan) * trade.contracts <= 0
        }
        half = half_spreads(now, limits.spread)
        hedge = np.abs(now["delta"]) * now["underlying"] * limits.fee_bps / 1e4
        cost = 2 * (half + hedge + limits.contract_fee / limits.multiplier)
        is_open = (np.abs(gap) > cost) & (
            now["expiry"] - date >= np.timedelta64(limits.min_days, "D")
        )
        best = sorted(np.flatnonzero(is_open), key=lambda row: cost[row] / abs(gap[row]))
        each = limits.capital / limits.positions / (now["spot"][0] * limits.multiplier)
        for row in best:
            if len(kept) < limits.positions and names[row] not in kept:
                size = np.copysign(limits.contracts or max(round(each), 1), gap[row])
                kept[names[row]] = OpenTrade(float(size), 0, now["expiry"][row])
        wanted = [kept[name].contracts if name in kept else 0.0 for name in names]
        return Targets(np.array(wanted), fair), kept

    def _fair(self, now: ClosingQuotes) -> np.ndarray:
        if self.pricer is not None:
            return self.pricer.step(None, now.recent(1).now(0, 1))[0].price
        try:
            return left_out_values(now, _GROUPS).fair
        except DataError:  # too few quotes that day
            return np.full(len(now), np.nan)


@storable("options.user_rule")
@dataclass(frozen=True)
class UserRule:
    """A user's fit, whose step gives the contracts wanted: one for each row, or a dict by id."""

    fitted: UserFit

    def step(self, state: Any, now: ClosingQuotes) -> tuple[Targets, Any]:
        """The user's step, with its output checked."""
        output, state = self.fitted.step(state, now)
        wanted = self.fitted.by_asset(output, now["contract"].tolist())
        return Targets(wanted, np.full(len(now), np.nan)), state


@dataclass(frozen=True)
class TradingModel:
    """One of the `MODELS`, or a user's. A user's regressor learns prices, as in ``options run``."""

    model: str | UserModel
    settings: BacktestSettings

    def fit(self, past: ClosingQuotes, seed: int) -> MispricingRule | UserRule:
        """Fit the days up to a close. A pricing model doesn't see the quotes that it will judge."""
        model, settings, pricer = self.model, self.settings, None
        if isinstance(model, UserModel) and not model.is_regressor:
            return UserRule(model.fit(past, seed))
        if model != HEADLINE:
            pricing = (
                UserPricingModel(model)
                if isinstance(model, UserModel)
                else PricingModel(model, settings)
            )
            pricer = pricing.fit(past.recent(PRICING_WINDOW, skip=1), seed)
        return MispricingRule(pricer, {name: getattr(settings, name) for name in _LIMITS})


_LIMITS = (
    "capital", "contract_fee", "contracts", "fee_bps", "max_days", "min_days", "multiplier",
    "positions", "spread",
)  # fmt: skip
