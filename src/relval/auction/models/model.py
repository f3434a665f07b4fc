"""How each model is fitted on a past."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.auction import index
from relval.auction.day import ByStock, Day
from relval.auction.feature_groups.feature_set import NOTEBOOK_GROUPS, FeatureSet, chosen_groups
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.feature_groups.profiles import profile_after
from relval.auction.history import AuctionData, days_with_targets
from relval.auction.models.batches import (
    Batch,
    batches,
    concatenate_batches,
    materialise,
    row_count,
)
from relval.auction.models.boosted_linear import WATCHED_SHARE, BoostedLinearModel
from relval.auction.models.fits import (
    AuctionFit,
    FeatureModel,
    Learner,
    UserRegressor,
    UserStepFit,
    Zero,
)
from relval.auction.models.linear import MedianRegression, Scaler
from relval.auction.models.trees import Trees
from relval.auction.settings import RunSettings
from relval.engine import ForecastLayout, UserModel
from relval.errors import DataError
from relval.walkforward import Fold, once_per_fold

MODELS = ("lightgbm", "notebook", "imbalance", "zero")

NOTEBOOK = {
    "objective": "l1",
    "num_iterations": 300,
    "num_leaves": 63,
    "learning_rate": 0.04,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.4,
    "bagging_fraction": 0.6,
}
"""The write-up stops before its model, so this one is fixed here."""

_BY_ROWS = {"force_col_wise": False, "force_row_wise": True}
"""Faster, with the same trees on any number of threads: L1's gradients are ±1, and sum exactly."""

_LINE_ROWS = 1_000_000


def _targets(past: AuctionData, fold: Fold) -> np.ndarray:
    return np.concatenate([day["target"].ravel() for day in past.days[fold.first : fold.stop]])


FORECASTS = ForecastLayout(field="values", actual=_targets, loss="mae", share=WATCHED_SHARE)


@dataclass(frozen=True)
class AuctionModel:
    """A built-in model by its name, or a user's."""

    model: str | UserModel
    settings: RunSettings

    def fit(self, past: AuctionData, seed: int) -> AuctionFit:
        """Fit on the days before the fold."""
        cutoff, method = int(past.times[-1]), self.settings.weight_method
        match self.model:
            case "zero":
                return Zero(cutoff=cutoff)
            case "imbalance":
                return _imbalance(past, method)
            case "notebook":
                return _notebook(past, method, seed)
            case UserModel() if not self.model.is_regressor:
                return UserStepFit(cutoff=cutoff, model=self.model.fit(past, seed))
        return self._flexible(past, seed)

    def _flexible(self, past: AuctionData, seed: int) -> FeatureModel:
        """The headline, or a regressor in LightGBM's place."""
        settings, method = self.settings, self.settings.weight_method
        groups = chosen_groups(settings.groups, past.user_groups)
        feature_set = fit_feature_set(past.days, groups, past.user_groups, _index(past, method)[0])
        train = materialise(
            batches(_lessons(past), feature_set, past.user_groups, settings.most_rows)
        )
        details: dict[str, Any] = {}
        learner: Learner
        if isinstance(self.model, UserModel):
            features, _, targets = concatenate_batches(train)
            scaler = Scaler.of(features, centred=True)
            learner = UserRegressor(
                scaler, self.model.regress(scaler.apply(features).T, targets, seed)
            )
        else:
            learner = blend = BoostedLinearModel.fit(train, feature_set.owners, settings, seed)
            owners = np.append(feature_set.owners, ["linear", "risk"])  # the line, and the size
            details = {"trusted": blend.trusted, **_about(blend.trees, owners)}
        neutral = settings.neutral == "auto"
        return _forecaster(past, method, feature_set, learner, train, neutral=neutral, **details)


def fit_feature_set(
    past: Sequence[Day],
    groups: Sequence[str],
    user_groups: Sequence[FeatureGroup],
    weights: ByStock | None,
) -> FeatureSet:
    """These groups, with the stocks' statistics from `past` if any of them could use those."""
    profile = profile_after(past) if "stock" in groups or user_groups else None
    return FeatureSet.of(groups, past[-1], user_groups, weights=weights, profile=profile)


@once_per_fold
def _index(past: AuctionData, method: str) -> tuple[ByStock | None, dict[str, Any]]:
    """The fold's index weights, and the account of them."""
    if past.weights is not None:
        return past.weights, {"method": "given", "statement": "The index weights were given."}
    fit = index.estimate(past.days, method)
    return fit.weights, fit.record() | {"statement": fit.statement()}


@once_per_fold
def _imbalance(past: AuctionData, method: str) -> FeatureModel:
    feature_set = FeatureSet.of(["linear"], past.days[-1])
    train = batches(_lessons(past), feature_set, (), _LINE_ROWS)
    return _forecaster(
        past, method, feature_set, MedianRegression.fit(*concatenate_batches(train)), train
    )


@once_per_fold
def _notebook(past: AuctionData, method: str, seed: int) -> FeatureModel:
    feature_set = fit_feature_set(past.days, NOTEBOOK_GROUPS, (), _index(past, method)[0])
    train = batches(_lessons(past), feature_set, ())
    trees = Trees.fit(train, NOTEBOOK | _BY_ROWS | {"seed": seed})
    return _forecaster(past, method, feature_set, trees, train, **_about(trees, feature_set.owners))


def _lessons(past: AuctionData) -> list[Day]:
    if not (days := days_with_targets(past.days)):
        raise DataError(
            f"There are no targets up to day {past.times[-1]}, so there is nothing to learn from. "
            "Give rows in the layout of train.csv, or a later --start."
        )
    return days


def _about(trees: Trees, owners: np.ndarray) -> dict[str, Any]:
    gains = trees.gains() / max(trees.gains().sum(), 1e-300)
    shares = {name: float(gains[owners == name].sum()) for name in dict.fromkeys(owners.tolist())}
    return {"trees": trees.count, "importance": shares}


def _forecaster(
    past: AuctionData,
    method: str,
    feature_set: FeatureSet,
    learner: Learner,
    train: Sequence[Batch],
    *,
    neutral: bool = False,
    **details: Any,
) -> FeatureModel:
    weights, account = _index(past, method)
    return FeatureModel(
        cutoff=int(past.times[-1]),
        feature_set=feature_set,
        learner=learner,
        neutral=neutral,
        details={"rows": row_count(train), "index": account, "weights": weights, **details},
    )
