"""How each model is fitted on a past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relval.auction import index
from relval.auction.day import ByStock, Day
from relval.auction.feature_groups.feature_set import NOTEBOOK_GROUPS, FeatureSet, chosen_groups
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.feature_groups.profiles import profile_after
from relval.auction.history import AuctionData, days_with_targets
from relval.auction.models.batches import (
    batches,
    concatenate_batches,
    materialise,
    row_count,
)
from relval.auction.models.boosted_linear import BoostedLinearModel
from relval.auction.models.fits import (
    AuctionFit,
    FeatureModel,
    NetworkFit,
    UserRegressor,
    UserStepFit,
    Zero,
)
from relval.auction.models.linear import MedianRegression, Scaler
from relval.auction.models.mirror import Mirror
from relval.auction.models.network_training import fit_network
from relval.auction.models.trees import Trees
from relval.auction.models.validation import WATCHED_SHARE
from relval.auction.settings import ModelSettings, RunSettings
from relval.engine import EnsembleModel, ForecastLayout, UserModel
from relval.errors import DataError
from relval.walkforward import Fold, Model, Schedule, once_per_fold

_MEMBERS = ("lightgbm", "mirrored")
"""The headline's. On real days 331 to 390, the network added nothing to these."""

_TRIED = (*_MEMBERS, "network")
MODELS = ("ensemble", *_TRIED, "notebook", "imbalance", "zero")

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
    _training_days(past)  # refuses a past with no targets
    days = past.days[fold.first : fold.stop]
    return np.concatenate([day["target"].ravel() for day in days])


FORECASTS = ForecastLayout(field="values", actual=_targets, loss="mae", share=WATCHED_SHARE)


def build(name: str, settings: RunSettings) -> Model:
    """A built-in model's recipe."""
    if name != "ensemble":
        return AuctionModel(name, settings)
    members = {member: AuctionModel(member, settings) for member in _MEMBERS}
    return EnsembleModel(members, FORECASTS, schedule(settings))


def schedule(settings: RunSettings) -> Schedule:
    """Every fit learns from all earlier days."""
    return Schedule(window=1, refit=settings.refit_every or "never", expanding=True)


@dataclass(frozen=True)
class AuctionModel:
    """One built-in model by its name, or a user's."""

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
            case UserModel() if self.model.is_regressor:
                return _regressor(past, self.model, self.settings, seed)
            case UserModel():
                return UserStepFit(cutoff=cutoff, model=self.model.fit(past, seed))
        return self._trial_and_final(past, seed)[1]

    def trial(self, past: AuctionData, seed: int) -> AuctionFit | None:
        """The fit without the last days, where it is made anyway and they are an ensemble's too."""
        is_tried = self.model in _TRIED and len(_training_days(past)) == len(past.times)
        return self._trial_and_final(past, seed)[0] if is_tried else None

    def _trial_and_final(self, past: AuctionData, seed: int) -> Sequence[AuctionFit]:
        settings = self.settings.only(ModelSettings)
        if self.model != "lightgbm":
            settings = replace(settings, groups=(*settings.groups, *settings.more_groups))
        if self.model == "network":
            return _network(past, settings, seed)
        return _boosted(past, settings, seed, self.model == "mirrored")


def _features(past: AuctionData, settings: ModelSettings) -> FeatureSet:
    groups = chosen_groups(settings.groups, past.user_groups)
    weights, _ = _index(past, settings.weight_method)
    return fit_feature_set(past.days, groups, past.user_groups, weights)


def _regressor(past: AuctionData, model: UserModel, settings: RunSettings, seed: int) -> AuctionFit:
    """A user's regressor in LightGBM's place."""
    feature_set = _features(past, settings)
    train = materialise(
        batches(_training_days(past), feature_set, past.user_groups, settings.most_rows)
    )
    features, _, targets = concatenate_batches(train)
    scaler = Scaler.of(features, centred=True)
    learner = UserRegressor(scaler, model.regress(scaler.apply(features).T, targets, seed))
    shared = _fit_fields(past, settings.weight_method, feature_set, len(targets))
    return FeatureModel(learner=learner, neutral=settings.neutral == "auto", **shared)


@once_per_fold
def _boosted(
    past: AuctionData, settings: ModelSettings, seed: int, is_mirrored: bool
) -> list[FeatureModel]:
    """The line and trees without the last days, and with them."""
    feature_set, days = _features(past, settings), _training_days(past)
    mirror = Mirror.of(feature_set, days, past.user_groups) if is_mirrored else None
    most_rows = settings.most_rows / 2 if is_mirrored else settings.most_rows
    train = materialise(batches(days, feature_set, past.user_groups, most_rows))
    owners = np.append(feature_set.owners, ["linear", "risk"])  # the line, and the size
    fits = []
    for learner in BoostedLinearModel.fit(train, feature_set.owners, settings, seed, mirror):
        about = {"trusted": learner.trusted, **_tree_details(learner.trees, owners)}
        shared = _fit_fields(past, settings.weight_method, feature_set, row_count(train), **about)
        fits.append(FeatureModel(learner=learner, neutral=settings.neutral == "auto", **shared))
    return fits


@once_per_fold
def _network(past: AuctionData, settings: ModelSettings, seed: int) -> list[NetworkFit]:
    """The network without the last days, and with them."""
    feature_set = _features(past, settings)
    learners, rows = fit_network(
        _training_days(past), feature_set, past.user_groups, settings, seed
    )
    return [
        NetworkFit(
            learner=learner,
            neutral=settings.neutral == "auto",
            **_fit_fields(past, settings.weight_method, feature_set, rows, trusted=learner.trusted),
        )
        for learner in learners
    ]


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
    train = batches(_training_days(past), feature_set, (), _LINE_ROWS)
    line = MedianRegression.fit(*concatenate_batches(train))
    return FeatureModel(learner=line, **_fit_fields(past, method, feature_set, row_count(train)))


@once_per_fold
def _notebook(past: AuctionData, method: str, seed: int) -> FeatureModel:
    feature_set = fit_feature_set(past.days, NOTEBOOK_GROUPS, (), _index(past, method)[0])
    train = batches(_training_days(past), feature_set, ())
    trees = Trees.fit(train, NOTEBOOK | _BY_ROWS | {"seed": seed})
    about = _tree_details(trees, feature_set.owners)
    return FeatureModel(
        learner=trees, **_fit_fields(past, method, feature_set, row_count(train), **about)
    )


def _training_days(past: AuctionData) -> list[Day]:
    """The days that have targets. A past with none is refused."""
    if not (days := days_with_targets(past.days)):
        raise DataError(
            f"There are no targets up to day {past.times[-1]}, so there is nothing to learn from. "
            "Give rows in the layout of train.csv, or a later --start."
        )
    return days


def _tree_details(trees: Trees, owners: np.ndarray) -> dict[str, Any]:
    gains = trees.gains() / max(trees.gains().sum(), 1e-300)
    shares = {name: float(gains[owners == name].sum()) for name in dict.fromkeys(owners.tolist())}
    return {"trees": trees.count, "importance": shares}


def _fit_fields(
    past: AuctionData, method: str, feature_set: FeatureSet, rows: int, **details: Any
) -> dict[str, Any]:
    """What every fit on features has."""
    weights, account = _index(past, method)
    details = {"rows": rows, "index": account, "weights": weights, **details}
    return {"cutoff": int(past.times[-1]), "feature_set": feature_set, "details": details}
