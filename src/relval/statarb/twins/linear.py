"""The linear twins, ridge and pca, as two weightings of one eigendecomposition.

With ``C = V diag(d) V'`` the second moments of the scaled data, and ``H = V diag(h) V'``, the
regression of column i on all the others is

    x'_i = ((H x)_i - H_ii x_i) / (1 - H_ii).

``h = d / (d + added)`` makes that exactly the leave-one-out ridge regression, for every i at
once. Keeping only the largest factors makes it a factor model that never sees the stock.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relval.decomposition import principal_components
from relval.store import storable


class Spectrum(NamedTuple):
    """Eigenvalues (rank,), largest first; eigenvectors (rank, stocks); mean squares (stocks,)."""

    values: np.ndarray
    vectors: np.ndarray
    variances: np.ndarray
    days: int

    def noise(self, factors: int) -> float:
        """The variance that so many factors leave in the average stock."""
        return max(self.variances.mean() - self.values[:factors].sum() / len(self.variances), 1e-3)

    def room(self, factors: int) -> int:
        """So many factors, or fewer where that would leave less than three stocks to each."""
        return min(factors, max(len(self.variances) // 3, 1), len(self.values))


def spectrum(scaled: np.ndarray) -> Spectrum:
    """Decompose (days, stocks) data. A blank takes the day's mean."""
    x = np.where(np.isnan(scaled), others_mean(scaled), scaled)
    x = x[np.isfinite(scaled).any(axis=1)]
    return Spectrum(*principal_components(x), (x**2).mean(axis=0), len(x))


def others_mean(scaled: np.ndarray) -> np.ndarray:
    """For each day and stock, the mean of the other stocks that aren't blank; 0 if all are."""
    seen, x = np.isfinite(scaled), np.nan_to_num(scaled)
    others = seen.sum(axis=1, keepdims=True) - seen
    return (x.sum(axis=1, keepdims=True) - x) / np.maximum(others, 1)


@storable("statarb.linear")
@dataclass(frozen=True)
class LinearTwin:
    """Every stock's regression on the others. `root` is (rank, stocks), with ``H = root' root``."""

    root: np.ndarray

    def estimate(self, scaled: np.ndarray) -> np.ndarray:
        """Each stock from the others, by day. One that is blank stands at the mean of the rest."""
        blank = np.isnan(scaled)
        estimates = self._apply(np.nan_to_num(scaled))
        return estimates + self._apply(blank) * others_mean(scaled) if blank.any() else estimates

    def replica(self, amounts: np.ndarray) -> np.ndarray:
        """The amounts of the stocks that add up to these (days, stocks) `amounts` of the twins."""
        root, own = self._parts()
        amounts = amounts / (1 - own)
        return amounts @ root.T @ root - amounts * own

    def _apply(self, x: np.ndarray) -> np.ndarray:
        root, own = self._parts()
        return (x @ root.T @ root - x * own) / (1 - own)

    def _parts(self) -> tuple[np.ndarray, np.ndarray]:
        """Stored in single precision and used in double, so that a stock's own term cancels."""
        root = self.root.astype(float)
        return root, np.einsum("ij,ij->j", root, root)


def ridge(of: Spectrum, penalty: float) -> LinearTwin:
    """The leave-one-out ridge regressions.

    What is added to each second moment is `penalty` times ``noise * stocks / days``, the scale of
    the eigenvalues that chance alone would give. So one setting suits ten stocks and a thousand.
    """
    added = penalty * of.noise(of.room(10)) * len(of.variances) / of.days
    return _weighted(of.vectors, of.values / (of.values + added))


def pca(of: Spectrum, factors: int) -> LinearTwin:
    """The factor model. Each factor is shrunk by the noise that the kept factors leave."""
    kept = of.room(factors)
    return _weighted(of.vectors[:kept], of.values[:kept] / (of.values[:kept] + of.noise(kept)))


def _weighted(vectors: np.ndarray, weights: np.ndarray) -> LinearTwin:
    return LinearTwin((vectors * np.sqrt(weights)[:, None]).astype(np.float32))
