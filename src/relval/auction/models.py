"""How each model is fitted on a past."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.auction import index
from relval.auction.blend import Blend
from relval.auction.day import ByStock, Day
from relval.auction.examples import Batch, batches, count, held, joined
from relval.auction.fitted import Fit, Forecaster, Learner, Regression, Stepper, Zero
from relval.auction.groups import Group
from relval.auction.linear import Line, Scaler
from relval.auction.profiles import profile_after
from relval.auction.recipe import NOTEBOOK_GROUPS, Recipe, chosen_groups
from relval.auction.settings import RunSettings
from relval.auction.tape import Tape, labelled
from relval.auction.trees import Trees
from relval.engine import Custom
from relval.errors import DataError
from relval.walkforward import once_per_fold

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


@dataclass(frozen=True)
class AuctionModel:
    """A built-in model by its name, or a user's."""

    model: str | Custom
    settings: RunSettings

    def fit(self, past: Tape, seed: int) -> Fit:
        """Fit on the days before the fold."""
        cutoff, method = int(past.times[-1]), self.settings.weight_method
        match self.model:
            case "zero":
                return Zero(cutoff=cutoff)
            case "imbalance":
                return _imbalance(past, method)
            case "notebook":
                return _notebook(past, method, seed)
            case Custom() if not self.model.is_regressor:
                return Stepper(cutoff=cutoff, model=self.model.fit(past, seed))
        return self._flexible(past, seed)

    def _flexible(self, past: Tape, seed: int) -> Forecaster:
        """The headline, or a regressor in LightGBM's place."""
        settings, method = self.settings, self.settings.weight_method
        groups = chosen_groups(settings.groups, past.custom)
        recipe = recipe_for(past.days, groups, past.custom, _index(past, method)[0])
        train = held(batches(_lessons(past), recipe, past.custom, settings.most_rows))
        details: dict[str, Any] = {}
        learner: Learner
        if isinstance(self.model, Custom):
            features, _, targets = joined(train)
            scaler = Scaler.of(features, centred=True)
            learner = Regression(
                scaler, self.model.regress(scaler.apply(features).T, targets, seed)
            )
        else:
            learner = blend = Blend.fit(train, recipe.owners, settings, seed)
            owners = np.append(recipe.owners, ["linear", "risk"])  # the line, and the size
            details = {"trusted": blend.trusted, **_about(blend.trees, owners)}
        neutral = settings.neutral == "auto"
        return _forecaster(past, method, recipe, learner, train, neutral=neutral, **details)


def recipe_for(
    past: Sequence[Day], groups: Sequence[str], custom: Sequence[Group], weights: ByStock | None
) -> Recipe:
    """These groups, with the stocks' statistics from `past` if any of them could use those."""
    profile = profile_after(past) if "stock" in groups or custom else None
    return Recipe.of(groups, past[-1], custom, weights=weights, profile=profile)


@once_per_fold
def _index(past: Tape, method: str) -> tuple[ByStock | None, dict[str, Any]]:
    """The fold's index weights, and the account of them."""
    if past.weights is not None:
        return past.weights, {"method": "given", "statement": "The index weights were given."}
    fit = index.estimate(past.days, method)
    return fit.weights, fit.record() | {"statement": fit.statement()}


@once_per_fold
def _imbalance(past: Tape, method: str) -> Forecaster:
    recipe = Recipe.of(["linear"], past.days[-1])
    train = batches(_lessons(past), recipe, (), _LINE_ROWS)
    return _forecaster(past, method, recipe, Line.fit(*joined(train)), train)


@once_per_fold
def _notebook(past: Tape, method: str, seed: int) -> Forecaster:
    recipe = recipe_for(past.days, NOTEBOOK_GROUPS, (), _index(past, method)[0])
    train = batches(_lessons(past), recipe, ())
    trees = Trees.fit(train, NOTEBOOK | _BY_ROWS | {"seed": seed})
    return _forecaster(past, method, recipe, trees, train, **_about(trees, recipe.owners))


def _lessons(past: Tape) -> list[Day]:
    if not (days := labelled(past.days)):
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
    past: Tape,
    method: str,
    recipe: Recipe,
    learner: Learner,
    train: Sequence[Batch],
    *,
    neutral: bool = False,
    **details: Any,
) -> Forecaster:
    weights, account = _index(past, method)
    return Forecaster(
        cutoff=int(past.times[-1]),
        recipe=recipe,
        learner=learner,
        neutral=neutral,
        details={"rows": count(train), "index": account, "weights": weights, **details},
    )
