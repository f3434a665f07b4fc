"""Levenberg-Marquardt with MacKay's evidence updates, for every fit in the study.

The objective is ``F = beta E_D + alpha E_W``, where E_D sums the squared errors and
``E_W = |w - centre|^2``. That is the negative log posterior for noise of variance 1 / (2 beta) and
a prior of variance 1 / (2 alpha). With alpha = 0 it is plain least squares.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

_MOST_DAMPING = 1e10
_TINY = 1e-30


@dataclass(frozen=True)
class Residuals:
    """The errors at one point: E_D, and a function for ``J'J`` and ``J'e``, called if needed."""

    error: float
    linearise: Callable[[], tuple[np.ndarray, np.ndarray]]

    @classmethod
    def of(cls, errors: np.ndarray, jacobian: Callable[[], np.ndarray]) -> Residuals:
        """Take (rows,) errors, and a function for their (weights, rows) derivatives."""

        def linearise() -> tuple[np.ndarray, np.ndarray]:
            slopes = jacobian()
            return slopes @ slopes.T, slopes @ errors

        return cls(float(errors @ errors), linearise)

    @functools.cached_property
    def normal(self) -> tuple[np.ndarray, np.ndarray]:
        """``J'J`` and ``J'e``."""
        return self.linearise()


@dataclass
class LevenbergMarquardt:
    """One fit in progress.

    Attributes
    ----------
    misfit : the errors at given weights.
    rows : how many errors there are.
    bounds : the least and the greatest weights. With bounds the weights are taken to have units,
        and each is damped in proportion to its own curvature.
    """

    misfit: Callable[[np.ndarray], Residuals]
    weights: np.ndarray
    rows: float
    centre: np.ndarray | float = 0.0
    alpha: float = 0.0
    beta: float = 1.0
    damping: float = 0.005
    bounds: tuple[np.ndarray, np.ndarray] | None = None

    def __post_init__(self) -> None:
        self.at = self.misfit(self.weights)

    def step(self) -> float:
        """Take the least damped step that lowers F. Return the share of F that it removed."""
        gram, slope = self.at.normal
        hessian = self.beta * gram
        slope = self.beta * slope + self.alpha * (self.weights - self.centre)
        scale = 1.0 if self.bounds is None else hessian.diagonal() + _TINY
        before = self._objective(self.at, self.weights)
        while self.damping <= _MOST_DAMPING:
            weights = self._target(_ridged(hessian, self.alpha + self.damping * scale), slope)
            if weights is not None:
                at = self.misfit(weights)
                if (after := self._objective(at, weights)) < before:
                    self.weights, self.at = weights, at
                    self.damping = max(self.damping / 10, 1e-20)
                    return 1 - after / before
                if after <= before * (1 + 1e-12):
                    return 0.0
            self.damping *= 10
        self.damping = 1.0
        return 0.0

    def converge(self, tolerance: float, most: int) -> bool:
        """Step until F falls by less than this share; say whether `most` steps were enough."""
        return any(self.step() < tolerance for _ in range(most))

    def weigh_evidence(self) -> None:
        """Move alpha and beta to the values that make the data most probable."""
        gamma = float(effective_parameters(self.at.normal[0], self.alpha, self.beta).sum())
        self.alpha = precision(gamma, float(np.sum((self.weights - self.centre) ** 2)))
        self.beta = precision(max(self.rows - gamma, 1), self.at.error)

    def _objective(self, at: Residuals, weights: np.ndarray) -> float:
        offset = weights - self.centre
        return self.beta * at.error + self.alpha * float(offset @ offset)

    def _target(self, hessian: np.ndarray, slope: np.ndarray) -> np.ndarray | None:
        """The minimum of the quadratic model. A weight that would leave its bounds is pinned."""
        _, move, singular = lapack.dposv(hessian, slope)
        if singular:
            return None
        target = self.weights - move
        if self.bounds is None:
            return target
        low, high = self.bounds
        pinned = (self.weights <= low) & (slope > 0) | (self.weights >= high) & (slope < 0)
        move = np.zeros(len(slope))
        while not pinned.all():
            free = ~pinned
            pull = slope[free] + hessian[free][:, pinned] @ move[pinned]
            move[free] = -np.linalg.solve(hessian[free][:, free], pull)
            target = self.weights + move
            if not (outside := free & ((target < low) | (target > high))).any():
                break
            move[outside] = (np.clip(target, low, high) - self.weights)[outside]
            pinned |= outside
        return np.clip(self.weights + move, low, high)


def effective_parameters(gram: np.ndarray, alpha: np.ndarray | float, beta: float) -> np.ndarray:
    """How far the data, and not the prior, determine each weight: ``1 - 2 alpha diag(H^-1)``.

    Here ``H = 2 beta J'J + 2 alpha I``. The sum is gamma, the effective number of weights.
    """
    factor, singular = lapack.dpotrf(_ridged(beta * gram, alpha), lower=True)
    if singular:  # alpha is lost in rounding beside the data
        return np.ones(len(gram))
    inverse, _ = lapack.dtrtri(factor, lower=True)
    return np.clip(1 - alpha * np.einsum("ij,ij->j", inverse, inverse), 0, 1)


def precision(freedom: float, squares: float) -> float:
    """The evidence's alpha or beta: the degrees of freedom over twice the sum of squares."""
    return (freedom + _TINY) / (2 * max(squares, _TINY))


def _ridged(matrix: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    matrix = matrix.copy()
    matrix.flat[:: len(matrix) + 1] += ridge
    return matrix
