"""Principal components, for every study that needs them."""

import numpy as np

_RANK_TOLERANCE = 1e-9  # of the largest eigenvalue


def principal_components(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Decompose the second moments ``X'X / rows`` of (rows, columns) data with no blanks.

    The work is done on the smaller side, so a wide panel costs no more than a tall one.

    Returns
    -------
    The (rank,) eigenvalues, largest first, and their (rank, columns) unit eigenvectors.

    Examples
    --------
    >>> principal_components(np.array([[2.0, 0], [0, 4]]))[0]
    array([8., 2.])
    """
    wide = len(data) < data.shape[1]
    values, vectors = np.linalg.eigh((data @ data.T if wide else data.T @ data) / len(data))
    kept = np.flatnonzero(values > _RANK_TOLERANCE * values[-1])[::-1]
    values, vectors = values[kept], vectors.T[kept]
    if wide:
        vectors = vectors @ data / np.sqrt(values * len(data))[:, None]
    return values, vectors
