"""The fusion as a scikit-learn regressor. Nothing in it is particular to options."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from relval.errors import ModelError, SettingsError
from relval.options.learning.network import Method, train
from relval.options.learning.units import UNITS, Units
from relval.options.settings import NetworkSettings


class Fusion(RegressorMixin, BaseEstimator):
    """A small network whose prior is another model (Zhou's fusion).

    One network learns the prior model's values and another the data, by Levenberg-Marquardt. Each
    one's weights are the centre of the other's Gaussian prior, and MacKay's evidence updates set
    how tightly they are tied. The second network is the fit.

    Parameters
    ----------
    prior : a regressor, which is cloned and fitted to the same data; a function from X to values;
        or None, for Bayesian regularisation toward zero.
    hidden : the hidden units.
    units : ``"tanh"``, or ``"radial"`` for Gaussian radial basis functions, whose centres and
        widths are learnt with the other weights.
    rounds : the steps of each network.
    random_state : the seed of the starting weights.

    Attributes
    ----------
    prior_ : the fitted prior model.
    loss_curve_ : the training MSE after each round.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> x = np.linspace(-2, 2, 80)[:, None]
    >>> fused = Fusion(LinearRegression()).fit(x, np.sin(x[:, 0]))
    >>> fused.predict([[1.0]]).round(3)
    array([0.841])
    """

    def __init__(
        self,
        prior: Any = None,
        *,
        hidden: int = 8,
        units: Units = "tanh",
        rounds: int = 100,
        random_state: int | None = 0,
    ) -> None:
        self.prior, self.hidden, self.rounds = prior, hidden, rounds
        self.units, self.random_state = units, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the prior model and then the networks, to (rows, features) and (rows,)."""
        size = NetworkSettings(hidden=self.hidden, rounds=self.rounds)
        if self.units not in UNITS:
            raise SettingsError(f"units must be tanh or radial, not {self.units!r}.")
        features, targets = validate_data(self, X, y, dtype=float, y_numeric=True)
        is_regressor = hasattr(self.prior, "fit")
        self.prior_ = clone(self.prior, safe=False) if is_regressor else self.prior
        method: Method | np.ndarray = "regularised"
        if is_regressor:
            self.prior_.fit(X, targets)
            method = _values(self.prior_.predict(X), len(targets))
        elif callable(self.prior):
            method = _values(self.prior(X), len(targets))
        elif self.prior is not None:
            raise ModelError(f"prior must be a regressor, a function or None, not {self.prior!r}.")
        self.network_ = train(
            features,
            targets.astype(float),
            method,
            hidden=size.hidden,
            rounds=size.rounds,
            seed=self.random_state,
            units=self.units,
        )
        self.loss_curve_ = self.network_.losses
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The fitted network's values. The prior model is no longer needed."""
        check_is_fitted(self)
        return self.network_.predict(validate_data(self, X, dtype=float, reset=False))

    def to_arrays(self) -> dict[str, Any]:
        """What a run folder keeps of the fit."""
        return {"network": self.network_}

    def from_arrays(self, arrays: Mapping[str, Any]) -> Self:
        """Become the fit that `to_arrays` described."""
        self.network_ = arrays["network"]
        return self


def _values(given: Any, rows: int) -> np.ndarray:
    values = np.asarray(given, dtype=float).ravel()
    if len(values) != rows or not np.isfinite(values).all():
        raise ModelError(f"The prior model must give a finite value for each of {rows:,} rows.")
    return values
