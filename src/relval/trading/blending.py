"""Weights for a portfolio of strategies, from their past returns alone."""

import numpy as np
lazy from scipy.optimize import nnls

FEWEST_PERIODS = 60
"""The returns that are needed before any weight is given."""
_EVERY = 5  # periods between two changes of the weights
_DELAY = 2  # a decision fills on the next close, and earns from the one after
_SHARPE_SD = 0.75  # the prior SD of an annual Sharpe ratio about the strategies' mean
_SHRINKAGE = 0.2  # of the correlations, toward zero
_LEAST_RISK = 0.1  # of the largest SD: a strategy that has hardly traded is not riskless


def blend_weights(returns: np.ndarray, per_year: float, *, by_sharpe: bool = True) -> np.ndarray:
    """Return the (periods, strategies) shares of capital that earn each of the `returns`.

    They maximise the Sharpe ratio with no short positions, and sum to 1; or are all 0 where no
    strategy is expected to earn. Each strategy's past Sharpe ratio is shrunk toward their mean, by
    how little so few years say. Without `by_sharpe`, all are taken to be equal.

    Examples
    --------
    >>> returns = np.tile([[0.02, 0.01], [0.02, -0.01], [-0.02, 0.01], [-0.02, -0.01]], (50, 1))
    >>> blend_weights(returns, 252, by_sharpe=False)[-1].round(2)
    array([0.33, 0.67])
    """
    weights = np.zeros(returns.shape)
    for first in range(FEWEST_PERIODS, len(returns), _EVERY):
        weights[first : first + _EVERY] = _weights(
            returns[: first - _DELAY + 1], per_year, by_sharpe
        )
    return weights


def _weights(past: np.ndarray, per_year: float, by_sharpe: bool) -> np.ndarray:
    weights, sds = np.zeros(past.shape[1]), past.std(axis=0)
    if not (live := sds > 0).any():
        return weights
    past, sds = past[:, live], sds[live]
    ratios = np.ones(len(sds))
    if by_sharpe:
        own = past.mean(axis=0) / sds * per_year**0.5
        trust = _SHARPE_SD**2 / (_SHARPE_SD**2 + per_year / len(past))
        ratios = trust * own + (1 - trust) * own.mean()
    correlations = np.atleast_2d(np.corrcoef(past, rowvar=False))
    root = np.linalg.cholesky((1 - _SHRINKAGE) * correlations + _SHRINKAGE * np.eye(len(sds)))
    weights[live] = nnls(root.T, np.linalg.solve(root, ratios))[0] / np.maximum(
        sds, _LEAST_RISK * sds.max()
    )
    return weights / weights.sum() if weights.any() else weights
