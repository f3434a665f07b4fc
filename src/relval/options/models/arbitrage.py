"""The nearest prices that are free of static arbitrage within each expiry.

Puts become calls by parity. A call struck at zero is worth the discounted forward, and from there
the price must fall no faster than the discount factor, ever more slowly, and stay above zero. These
constraints are linear, ``A c >= b``, so the nearest c is ``c0 + A' y``, where y solves a problem of
non-negative least squares (Lawson and Hanson's least-distance programming).
"""

import numpy as np
lazy from scipy.optimize import nnls

from relval.options.chain import Chain
from relval.options.models.fits import PriceForecast


def without_arbitrage(chain: Chain, prices: np.ndarray) -> PriceForecast:
    """Repair one day's prices. Options with one expiry and strike end up at parity."""
    terms = chain.terms
    premium, unit = terms.call_premium, terms.discount * terms.forward
    calls = (prices + premium) / unit
    for rows in chain.slices():
        strikes, group = np.unique(terms.strike[rows], return_inverse=True)
        counts = np.bincount(group)
        wanted = np.bincount(group, calls[rows]) / counts
        calls[rows] = _nearest(strikes / terms.forward[rows][0], wanted, counts)[group]
    return PriceForecast(np.maximum(calls * unit - premium, terms.floor), terms.forward)


def _nearest(strikes: np.ndarray, calls: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Strikes ascend, and they and the undiscounted calls are in units of the forward."""
    slack = _slack(strikes, calls[:, None])[:, 0]
    if not slack.min() < -1e-13:
        return calls
    spread = np.diag(weights**-0.5)
    constraints = _slack(strikes, spread) - _slack(strikes, np.zeros((len(calls), 1)))
    system = np.vstack([constraints.T, -slack]) / np.linalg.norm(constraints, axis=1)
    target = np.append(np.zeros(len(calls)), 1)
    residual = system @ nnls(system, target, maxiter=50 * len(slack))[0] - target
    return calls - spread @ residual[:-1] / residual[-1]


def _slack(strikes: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """For each column of calls: each rise in slope, from -1 to 0, and then the last price."""
    slopes = np.diff(calls, axis=0, prepend=1) / np.diff(strikes, prepend=0)[:, None]
    return np.vstack([np.diff(slopes, axis=0, prepend=-1, append=0), calls[-1:]])
