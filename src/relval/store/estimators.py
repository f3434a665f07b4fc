"""scikit-learn's and LightGBM's estimators as bytes, through skops, which uses no pickles.

skops builds only the types that it is told to trust. Its own list has every scikit-learn
estimator; this module adds the parts that those are made of.
"""

import functools
import importlib
import inspect
from typing import Any

import numpy as np
lazy import skops.io

_LIBRARIES = ("sklearn", "lightgbm")
_PARTS = (
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMRegressor",
    "numpy.clip",
    "numpy.dtype",
    "numpy.mean",
    "numpy.median",
    "numpy.nan_to_num",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.interpolate._bsplines._BSpline",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.impute._iterative._ImputerTriplet",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
)
_MODULES_OF_PARTS = (
    "sklearn._loss.loss",
    "sklearn.feature_selection._mutual_info",
    "sklearn.feature_selection._univariate_selection",
    "sklearn.gaussian_process.kernels",
    "sklearn.metrics._dist_metrics",
    "sklearn.metrics._regression",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
    "sklearn.neural_network._stochastic_optimizers",
)
"""Modules of arithmetic alone. Each class and function that one of them defines is trusted."""


def is_estimator(value: Any) -> bool:
    """Whether an object's class is scikit-learn's or LightGBM's own."""
    return type(value).__module__.partition(".")[0] in _LIBRARIES


def estimator_bytes(estimator: Any) -> np.ndarray:
    """Return an estimator as an array of bytes. A ValueError says why it couldn't be read back."""
    try:
        data = skops.io.dumps(estimator)
        foreign = set(skops.io.get_untrusted_types(data=data)).difference(_trusted())
    except Exception as error:  # it may hold any object of the user's
        raise ValueError(f"skops can't write it ({type(error).__name__}: {error})") from error
    if foreign:
        names = ", ".join(sorted(name.rpartition(".")[2] for name in foreign))
        raise ValueError(f"it holds {names}, which can't be opened without running code")
    return np.frombuffer(data, np.uint8)


def estimator_from(data: np.ndarray) -> Any:
    """Rebuild an estimator. One that names a type that isn't trusted raises a TypeError."""
    return skops.io.loads(data.tobytes(), trusted=_trusted())


@functools.cache
def _trusted() -> list[str]:
    defined = [
        f"{module}.{name}"
        for module in _MODULES_OF_PARTS
        for name, member in vars(importlib.import_module(module)).items()
        if (inspect.isclass(member) or inspect.isfunction(member)) and member.__module__ == module
    ]
    return [*_PARTS, *defined]
