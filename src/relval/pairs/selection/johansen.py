"""Johansen's test for many small sets of assets, with a free constant.

The model is ``d[t] = c + a b' x[t] + G1 d[t - 1] + ... + Gp d[t - p] + noise``, where ``x`` holds
the prices and ``d[t] = x[t + 1] - x[t]``. All that the test needs of a set is the cross-products of
these terms. One matrix product gives them for every asset, so no set needs a pass over the data.

Order a set's terms as lags, levels and changes, and take the Cholesky factor ``L``. That projects
the lags out. With ``G = L[changes, changes]^-1 L[changes, levels]``, each squared singular value of
``G`` is ``e / (1 - e)`` for one of Johansen's eigenvalues ``e``. Its right singular vector, times
``L[levels, levels]^-T``, is the cointegrating vector.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaincc

from relval.errors import DataError
from relval.kernels import inline_kernel, kernel
from relval.pairs.selection.cointegration import COLLINEAR, half_lives

MOST_TERMS = 9_000
"""The most assets, times the lags plus two. Their cross-products take 650 MB."""
_TRACE_MOMENTS = {2: (10.03, 18.80), 3: (21.00, 35.97), 4: (35.93, 58.45), 5: (54.87, 87.18)}
"""The trace's mean and variance, by size, on 640,000 sets of 1,000-step walks with no drift."""
_MOST_SWEEPS = 30


class JohansenTests(NamedTuple):
    """One row for each set of assets; NaN where its prices are collinear.

    Attributes
    ----------
    trace, max_eigen : the two statistics for the null hypothesis of no cointegration.
    weights : (sets, size) the first cointegrating vector, in shares for one of the first asset.
    half_life : in bars, of an AR(1) fitted to that spread; NaN if it doesn't revert.
    """

    trace: np.ndarray
    max_eigen: np.ndarray
    weights: np.ndarray
    half_life: np.ndarray


class Johansen(NamedTuple):
    """A panel's centred cross-products, from which any set of its assets can be tested.

    >>> walks = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=0)
    >>> walks[:, 0] = walks[:, 1] + 2 * walks[:, 2] + np.diff(walks[:, 0], prepend=0)
    >>> Johansen.of(walks).test(np.array([[0, 1, 2]])).weights.round(1)
    array([[ 1., -1., -2.]])
    """

    products: np.ndarray
    rows: int
    lags: int

    @classmethod
    def of(cls, closes: np.ndarray, lags: int = 1) -> Self:
        """Take (days, assets) closes with no blanks. Each asset's terms are adjacent."""
        days, assets = closes.shape
        if days < (needed := 6 * lags + 15):
            raise DataError(
                f"Johansen's test needs at least {needed} rows, and has {days}. Give a longer "
                "period, or fewer --lags."
            )
        if assets * (lags + 2) > MOST_TERMS:
            raise DataError(
                f"Johansen's test with --lags {lags} takes up to {MOST_TERMS // (lags + 2):,} "
                f"assets, and has {assets:,}. Narrow the universe, or use fewer lags."
            )
        changes = np.diff(closes, axis=0)
        lagged = [changes[lags - lag : -lag] for lag in range(1, lags + 1)]
        terms = np.stack([*lagged, closes[lags:-1], changes[lags:]], axis=2)
        terms = (terms - terms.mean(axis=0)).reshape(len(terms), -1)
        return cls(terms.T @ terms, len(terms), lags)

    def test(self, sets: np.ndarray) -> JohansenTests:
        """Test each row of `sets`, which holds the places of distinct assets."""
        squares, vectors, phi = _solve(self.products, np.array(sets, np.int64), self.lags)
        statistics = self.rows * np.log1p(squares)
        with np.errstate(divide="ignore", invalid="ignore"):
            weights = vectors / vectors[:, :1]
        trace, largest = statistics.sum(axis=1), statistics.max(axis=1)
        return JohansenTests(trace, largest, weights, half_lives(phi))

    def p_values(self, trace: np.ndarray, size: int) -> np.ndarray:
        """Return the chance of so large a trace among random walks with no drift.

        It is a gamma distribution with the simulated mean and variance. The trace is first scaled
        by the share of the rows that the lags leave free, since short samples inflate it.
        """
        mean, variance = _TRACE_MOMENTS[size]
        scaled = trace * (1 - size * (self.lags + 1) / self.rows)
        return gammaincc(mean**2 / variance, scaled * mean / variance)


@kernel
def _solve(
    products: np.ndarray, sets: np.ndarray, lags: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each set's squared singular values, its first vector, and its spread's AR(1) coefficient."""
    count, size = sets.shape
    terms, level, change = size * (lags + 2), size * lags, size * (lags + 1)
    squares, vectors = np.full((count, size), np.nan), np.full((count, size), np.nan)
    phi, places = np.full(count, np.nan), np.empty(terms, np.int64)
    factor, g, v = np.empty((terms, terms)), np.empty((size, size)), np.empty((size, size))
    for row in range(count):
        for term in range(lags + 2):
            for leg in range(size):
                places[term * size + leg] = sets[row, leg] * (lags + 2) + term
        if not _cholesky(products, places, factor):
            continue
        for j in range(size):  # row j of g is column j of G
            for i in range(size):
                rest = factor[change + i, level + j]
                for k in range(i):
                    rest -= factor[change + i, change + k] * g[j, k]
                g[j, i] = rest / factor[change + i, change + i]
        _orthogonalise(g, v)
        best = 0
        for j in range(size):
            squares[row, j] = _inner(g, j, j)
            if squares[row, j] > squares[row, best]:
                best = j
        for i in range(size - 1, -1, -1):
            rest = v[best, i]
            for k in range(i + 1, size):
                rest -= factor[level + k, level + i] * vectors[row, k]
            vectors[row, i] = rest / factor[level + i, level + i]
        with_change = with_itself = 0.0
        for i in range(size):
            for j in range(size):
                both = vectors[row, i] * vectors[row, j]
                with_change += both * products[places[level + i], places[change + j]]
                with_itself += both * products[places[level + i], places[level + j]]
        phi[row] = 1 + with_change / with_itself
    return squares, vectors, phi


@inline_kernel
def _cholesky(products: np.ndarray, places: np.ndarray, factor: np.ndarray) -> bool:
    """Factor these rows and columns of `products`; False if a term repeats the earlier ones."""
    for i in range(len(places)):
        for j in range(i + 1):
            rest = products[places[i], places[j]]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = rest / factor[j, j]
            elif rest > COLLINEAR * products[places[i], places[i]]:
                factor[i, i] = math.sqrt(rest)
            else:
                return False
    return True


@inline_kernel
def _inner(rows: np.ndarray, i: int, j: int) -> float:
    total = 0.0
    for k in range(rows.shape[1]):
        total += rows[i, k] * rows[j, k]
    return total


@inline_kernel
def _orthogonalise(g: np.ndarray, v: np.ndarray) -> None:
    """Jacobi's one-sided SVD: turn rows of `g` until they are orthogonal, and those of `v` too."""
    size = len(g)
    for i in range(size):
        for j in range(size):
            v[i, j] = 1.0 if i == j else 0.0
    for _ in range(_MOST_SWEEPS):
        turned = False
        for i in range(size):
            for j in range(i):
                first, second, cross = _inner(g, i, i), _inner(g, j, j), _inner(g, i, j)
                if cross * cross <= 1e-28 * first * second:
                    continue
                turned, gap = True, second - first
                tangent = 2 * cross / (gap + math.copysign(math.sqrt(gap**2 + 4 * cross**2), gap))
                cos = 1 / math.sqrt(1 + tangent**2)
                sin = cos * tangent
                for k in range(size):
                    g[i, k], g[j, k] = cos * g[i, k] - sin * g[j, k], sin * g[i, k] + cos * g[j, k]
                    v[i, k], v[j, k] = cos * v[i, k] - sin * v[j, k], sin * v[i, k] + cos * v[j, k]
        if not turned:
            break
