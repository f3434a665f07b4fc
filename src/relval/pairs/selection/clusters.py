"""How stocks move together: correlations, the tree, and principal components."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.cluster.hierarchy import fcluster, linkage

from relval.data import Source, read_prices
from relval.decomposition import principal_components
from relval.errors import DataError
from relval.pairs.selection.window import FormationWindow, traded_closes
from relval.pairs.settings import GroupingSettings
from relval.settings import with_settings

_CUTS = {"tree": 1.1, "residual-tree": 1.35}  # mean correlations of about 0.4 and 0.1
COMPONENTS = 10


@dataclass(frozen=True, eq=False)
class Structure:
    """The structure of daily returns.

    Attributes
    ----------
    correlation : (assets, assets)
    merges : SciPy's linkage matrix of the tree; column 2 holds the distances.
    shares : the share of variance of each of the first ten principal components.
    weights : (assets, components) unit vectors, each with its largest entry positive.
    """

    assets: tuple[str, ...]
    correlation: np.ndarray
    merges: np.ndarray
    shares: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, panel: FormationWindow, assets: tuple[str, ...], grouping: GroupingSettings
    ) -> Self:
        """Describe a panel of at least two assets; `assets` names all its original columns."""
        scaled = standardised(panel.returns)
        variances, weights = components(scaled, COMPONENTS)
        correlation = correlations(scaled)
        names = tuple(assets[column] for column in panel.columns)
        merges = tree(scaled, correlation, grouping)
        return cls(names, correlation, merges, variances / len(names), weights)


@with_settings(GroupingSettings)
def structure(prices: Source, settings: GroupingSettings) -> Structure:
    """Find the correlations, the tree and the principal components of all the rows of `prices`.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of daily closes.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> found = structure(stocks.prices(assets=12), linkage="complete")
    >>> found.weights.shape, bool((found.weights[:, 0] > 0).all())
    ((12, 10), True)
    """
    history, provenance = traded_closes(*read_prices(prices))
    panel = FormationWindow.of(history.closes)
    if len(panel.columns) < 2 or len(history.times) < 4:
        raise DataError(f"{provenance.name} needs 4 rows, and two assets with few gaps.")
    provenance.adding({f"assets {why}": len(out) for why, out in panel.left_out.items()}).warn()
    return Structure.of(panel, history.assets, settings)


def standardised(returns: np.ndarray) -> np.ndarray:
    """Centre each column and scale it to an SD (ddof 1) of one. A constant becomes zeros."""
    spread = returns.std(axis=0, ddof=1)
    return (returns - returns.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf)


def correlations(scaled: np.ndarray) -> np.ndarray:
    """The correlation matrix of `standardised` returns."""
    return scaled.T @ scaled / (len(scaled) - 1)


def components(scaled: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of the correlation matrix, and their vectors."""
    values, vectors = principal_components(scaled)
    vectors = vectors[:count].T
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return values[:count] * len(scaled) / (len(scaled) - 1), vectors * np.sign(largest)


def tree(scaled: np.ndarray, correlation: np.ndarray, grouping: GroupingSettings) -> np.ndarray:
    """Cluster by the distance ``sqrt(2 (1 - correlation))``, of returns or of their residuals."""
    if grouping.group == "residual-tree":
        _, vectors = components(scaled, grouping.factors)
        correlation = correlations(standardised(scaled - scaled @ vectors @ vectors.T))
    upper = correlation[~np.tri(len(correlation), dtype=bool)]
    return linkage(np.sqrt(2 * np.maximum(1 - upper, 0)), grouping.linkage)


def cut_level(grouping: GroupingSettings) -> float | None:
    """The distance at which the tree is cut; None where it isn't used."""
    return None if grouping.group == "none" else grouping.cut or _CUTS[grouping.group]


def cluster_labels(
    scaled: np.ndarray, correlation: np.ndarray, grouping: GroupingSettings
) -> np.ndarray:
    """Number each asset's group."""
    if (level := cut_level(grouping)) is None:
        return np.zeros(len(correlation), int)
    return fcluster(tree(scaled, correlation, grouping), level, "distance")
