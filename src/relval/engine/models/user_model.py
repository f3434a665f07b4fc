"""A user's model: an object with ``fit`` and ``step``, or a scikit-learn regressor."""

import copy
import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from relval.engine.user_code import code_hash, load_object, send_by_value, user_code_errors
from relval.errors import ModelError, join_names
from relval.identity import parameters_hash
from relval.store import NotStorable, is_estimator, is_storable, storable
from relval.walkforward import threads

_passed: ContextVar[Mapping[str, UserModel]] = ContextVar("passed")


@storable("recipe")
@dataclass(frozen=True, eq=False)
class UserModel:
    """A user's model. Each fit works on a fresh copy, so nothing passes between folds.

    `hash` is of its source. `parameters` is a hash of the object itself, where one was passed.
    """

    name: str
    model: Any
    hash: str
    parameters: str | None = None

    @classmethod
    def of(cls, given: Any) -> Self:
        """Take ``FILE.py:NAME``, a class or function that makes a model, or a model."""
        if isinstance(given, cls):
            return given
        if isinstance(given, str):
            name, given, digest = load_object(given)
            parameters = None
        else:
            parameters = parameters_hash(given)
            name, digest = getattr(given, "__name__", type(given).__name__), code_hash(given)
        if inspect.isclass(given) or inspect.isfunction(given):
            with user_code_errors(f"{name}()"):
                given = given()
        send_by_value(given)
        if not callable(getattr(given, "fit", None)):
            raise ModelError(
                f"{name} is not a model: it needs fit(past, seed) and step(state, now), "
                "or scikit-learn's fit(X, y) and predict(X)."
            )
        return cls(name, given, digest, parameters)

    @property
    def parts(self) -> list[str | UserModel]:
        """What it is made of: itself, unless it is an ensemble."""
        return [self]

    @property
    def is_regressor(self) -> bool:
        """Whether it has scikit-learn's calls rather than the loop's."""
        return hasattr(self.model, "predict") and not hasattr(self.model, "step")

    @property
    def kind(self) -> str:
        """``"regressor"``, or ``"stepper"`` for a model with ``fit`` and ``step``."""
        return "regressor" if self.is_regressor else "stepper"

    def fit(self, past: Any, seed: int) -> UserFit:
        """Fit a model that has the loop's calls."""
        with user_code_errors(f"{self.name}.fit"):
            model = copy.deepcopy(self.model)
            fitted = model.fit(past, seed)
        return UserFit(self.name, model if fitted is None else fitted)

    def regress(self, features: np.ndarray, labels: np.ndarray, seed: int) -> UserFit:
        """Fit a regressor. Each ``random_state`` that it leaves open gets the fold's seed.

        LightGBM would take every core in each worker. Unless told otherwise, it fits on the threads
        that this task may use, and forecasts on one.
        """
        with user_code_errors(f"{self.name}.fit"):
            model = copy.deepcopy(self.model)
            settings = model.get_params() if hasattr(model, "get_params") else {}
            if unseeded := [
                k for k, v in settings.items() if k.endswith("random_state") and v is None
            ]:
                model.set_params(**dict.fromkeys(unseeded, seed))
            boosters = [each for each in (model, *settings.values()) if _takes_every_core(each)]
            for each in boosters:
                each.set_params(n_jobs=threads())
            model.fit(features, labels)
            for each in boosters:
                each.set_params(n_jobs=1)
        return UserFit(self.name, model)


def _takes_every_core(part: Any) -> bool:
    return type(part).__module__ == "lightgbm.sklearn" and part.n_jobs is None


@storable("custom")
class UserFit:
    """A user's fitted model.

    An ordinary estimator is saved as it is. Any other needs ``to_arrays()``, which returns a dict
    of arrays, and its model ``from_arrays(arrays)``, which returns it again.
    """

    def __init__(self, name: str, fitted: Any = None, arrays: Any = None) -> None:
        self.name, self.fitted, self.arrays = name, fitted, arrays
        if fitted is None and (user_model := _passed.get({}).get(name)):
            with user_code_errors(f"{name}.from_arrays"):
                self.fitted = copy.deepcopy(user_model.model).from_arrays(arrays)

    def stored(self) -> dict[str, Any]:
        """The fields that a saved model holds."""
        if self.fitted is None:
            return {"name": self.name, "arrays": self.arrays}
        if is_estimator(self.fitted) or is_storable(self.fitted):
            # A search forecasts by its winner, and may hold SciPy's code.
            fitted = getattr(self.fitted, "best_estimator_", self.fitted)
            return {"name": self.name, "fitted": fitted}
        if not (hasattr(self.fitted, "to_arrays") and hasattr(self.fitted, "from_arrays")):
            raise NotStorable("it has no to_arrays() and from_arrays(), and a run holds no pickles")
        with user_code_errors(f"{self.name}.to_arrays"):
            return {"name": self.name, "arrays": dict(self.fitted.to_arrays())}

    def step(self, state: Any, now: Any) -> tuple[Any, Any]:
        """The user's step."""
        with user_code_errors(f"{self.name}.step"):
            answer = self.fitted.step(state, now)
        if not (isinstance(answer, tuple) and len(answer) == 2):
            raise ModelError(f"{self.name}.step must return two things: (output, state).")
        return answer

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The regressor's forecasts, one for each row."""
        with user_code_errors(f"{self.name}.predict"):
            return self.numbers(self.fitted.predict(features), len(features), "row")

    def by_asset(self, output: Any, assets: Sequence[str]) -> np.ndarray:
        """Check an output that is one number for each asset, or a dict of some of them by name."""
        if isinstance(output, Mapping):
            if unknown := output.keys() - set(assets):
                raise ModelError(f"{self.name} wants unknown assets: {join_names(unknown)}.")
            output = [output.get(asset, 0.0) for asset in assets]
        return self.numbers(output, len(assets), "asset")

    def numbers(
        self, output: Any, count: int, each: str, unused: np.ndarray | bool = False
    ) -> np.ndarray:
        """Check that an output is `count` numbers, one for `each` of something.

        All must be finite, but for those that are `unused`.
        """
        with user_code_errors(f"Reading {self.name}'s output as numbers"):
            values = np.array(output, dtype=float).ravel()
        if len(values) != count or not (np.isfinite(values) | unused).all():
            raise ModelError(
                f"{self.name} must give {count:,} finite numbers, one for each {each}; it gave "
                f"{len(values):,} values, {np.isfinite(values).sum():,} of them finite."
            )
        return values


@contextmanager
def restoring_user_models(user_models: Mapping[str, UserModel]) -> Iterator[None]:
    """Within the block, saved fits of these models are rebuilt by their ``from_arrays``."""
    parts = [part for each in user_models.values() for part in each.parts]
    token = _passed.set({part.name: part for part in parts if isinstance(part, UserModel)})
    try:
        yield
    finally:
        _passed.reset(token)
