"""Filon's rule: integrals of ``f(t) exp(i w t)`` over [-1, 1], equally accurate for any w.

f is expanded in Legendre polynomials, whose transforms are spherical Bessel functions::

    integral of P_n(t) exp(i w t) dt = 2 i^n j_n(w)

So the nodes need only follow f, and every frequency shares them.
"""

import math

import numpy as np

from relval.kernels import kernel

ORDER = 16
NODES, _WEIGHTS = np.polynomial.legendre.leggauss(ORDER)
PROJECTION = np.ascontiguousarray(
    (np.polynomial.legendre.legvander(NODES, ORDER - 1) * (2 * np.arange(ORDER) + 1)).T * _WEIGHTS
)
"""Row n takes the values at `NODES` to twice the coefficient of P_n."""

_DEPTH = 2 * ORDER
_ODD = 1 / (2 * np.arange(_DEPTH + 2) + 1)


@kernel
def spherical_bessel(w: float, out: np.ndarray) -> None:
    """Fill `out` with ``j_n(w)`` for n below `ORDER`.

    The recurrence is stable upward while n < |w|. Otherwise it runs downward (Miller's method) on
    ``j_n (2n + 1)!! / w^n``, which can't overflow, and is scaled so that sin^2 + cos^2 = 1.
    """
    if abs(w) >= ORDER:
        before, out[0] = math.cos(w) / w, math.sin(w) / w
        for n in range(1, ORDER):
            out[n] = (2 * n - 1) / w * out[n - 1] - before
            before = out[n - 1]
        return
    above, here = 1.0, 1.0
    for n in range(min(_DEPTH, ORDER + 4 + int(abs(w))), -1, -1):
        if n < ORDER:
            out[n] = here
        above, here = here, here - w * w * _ODD[n] * _ODD[n + 1] * above
    scale = 1 / math.sqrt(here**2 + (w * above) ** 2)
    for n in range(ORDER):
        out[n] *= scale
        scale *= w * _ODD[n + 1]
