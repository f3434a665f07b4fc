"""American puts under a yield, by Andersen, Lake and Offengenden's (2016) exercise boundary.

On a strike of 1, with t years left, the boundary B is the fixed point of ``B(t) = N(t) / D(t)``::

    N(t) = exp(-r t) cdf(d-(t, B(t))) + r integral of exp(-r s) cdf(d-(s, B(t) / B(t - s))) ds

and D is the same with q for r and d+ for d-. ``ln(B / B(0))^2`` is nearly a polynomial in
``sqrt(t)``, so it is held at a few Chebyshev nodes. With ``s = t sin(angle)^2`` the integrands are
smooth at both ends. The nodes and the quadrature scale with the maturity, so interpolation is one
fixed matrix, and each sweep is a flat loop that the processor runs several points at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from relval.kernels import inline_kernel, vector_kernel
from relval.options.exponential import vector_exp

_MOST_SWEEPS = 40


class Scheme(NamedTuple):
    """Nodes and quadrature for a maturity of 1. Each node has a row of points, flattened.

    Attributes
    ----------
    nodes : (nodes,) the square root of each one's time left.
    root, weight : (points,) ``sqrt(s)``, and the weight of ds. A row ends with s = t, unweighted.
    spread : (nodes, points) takes values at the nodes to values at ``t - s``.
    last_root, last_weight, last_spread : the same for the one integral that gives the price.
    """

    nodes: np.ndarray
    root: np.ndarray
    weight: np.ndarray
    spread: np.ndarray
    last_root: np.ndarray
    last_weight: np.ndarray
    last_spread: np.ndarray


def scheme(nodes: int, points: int, last_points: int) -> Scheme:
    """Build a scheme with so many nodes, points for each, and points for the price."""
    places = (1 - np.cos(np.pi * np.arange(nodes + 1) / nodes)) / 2

    def rule(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x, weight = np.polynomial.legendre.leggauss(count)
        angle = np.pi / 4 * (x + 1)
        return np.sin(angle), np.cos(angle), np.pi / 4 * weight * np.sin(2 * angle)

    def spread(wanted: np.ndarray) -> np.ndarray:
        known, at = (np.polynomial.chebyshev.chebvander(2 * z - 1, nodes) for z in (places, wanted))
        return np.ascontiguousarray(np.linalg.solve(known.T, at.T)[1:])  # at expiry the value is 0

    sine, cosine, weight = map(np.append, rule(points - 1), (1.0, 0.0, 0.0), strict=True)
    last_sine, last_cosine, last_weight = rule(last_points)
    z = places[1:]
    return Scheme(
        z,
        np.outer(z, sine).ravel(),
        np.outer(z**2, weight).ravel(),
        spread(np.outer(z, cosine).ravel()),
        last_sine,
        last_weight,
        spread(last_cosine),
    )


@inline_kernel
def _cdf(x: float) -> float:
    """The normal distribution by Hart's (1968) rational function, which also vectorises."""
    a = abs(x) if abs(x) < 8.5 else 8.5
    top = 6.37396220353165 + a * (0.700383064443688 + a * 0.0352624965998911)
    top = 33.912866078383 + a * top
    top = 220.206867912376 + a * (221.213596169931 + a * (112.079291497871 + a * top))
    low = 86.7807322029461 + a * (16.064177579207 + a * (1.75566716318264 + a * 0.0883883476483184))
    low = 637.333633378831 + a * (296.564248779674 + a * low)
    tail = vector_exp(-0.5 * a * a) * top / (440.413735824752 + a * (793.826512519948 + a * low))
    return 1 - tail if x > 0 else tail


@vector_kernel
def _depths(depth: np.ndarray, spread: np.ndarray, out: np.ndarray) -> None:
    """Interpolate ``ln(B(0) / B)`` through its square."""
    out[:] = 0.0
    for i in range(len(depth)):
        square = depth[i] * depth[i]
        for j in range(len(out)):
            out[j] += square * spread[i, j]
    for j in range(len(out)):
        out[j] = math.sqrt(abs(out[j]))


@vector_kernel
def _first_guess(r: float, q: float, sd: float, top: float, nodes: np.ndarray) -> np.ndarray:
    """From the boundary at expiry toward the perpetual put's, as in Bjerksund and Stensland."""
    drift = (r - q) / sd**2 - 0.5
    power = drift + math.sqrt(drift**2 + 2 * r / sd**2)
    deepest = min(max(top - math.log(power / (1 + power)), 1e-9), 20.0)
    pace = 2.0 if r >= q else 0.64 + 1.36 * math.exp(3 * top / sd)
    return deepest * (1 - np.exp(-pace * sd * nodes / deepest))


@vector_kernel
def _advance(depth: np.ndarray, step: np.ndarray, memory: np.ndarray, remembers: bool) -> float:
    """Take a step with Anderson's acceleration, and return the step's mean size.

    `memory` has the step before, and where it led.
    """
    along = norm = size = 0.0
    for i in range(len(depth) if remembers else 0):
        along += step[i] * (step[i] - memory[0, i])
        norm += (step[i] - memory[0, i]) ** 2
    back = min(max(along / norm, -4.0), 0.5) if norm > 0 else 0.0
    for i in range(len(depth)):
        plain = depth[i] + step[i]
        depth[i] = max(plain - back * (plain - memory[1, i]), 0.0) if remembers else plain
        memory[0, i], memory[1, i] = step[i], plain
        size += abs(step[i])
    return size / len(depth)


@vector_kernel
def _boundary(
    r: float, q: float, sd: float, top: float, rule: Scheme, depth: np.ndarray, tolerance: float
) -> None:
    """Iterate on `depth`, which is ``ln(B(0) / B)`` at the nodes, until it settles."""
    count, size = len(rule.nodes), len(rule.root)
    row, root, weight = size // count, rule.root, rule.weight
    work = np.empty((7, size))
    by_rate, by_yield, inverse, shift = work[0], work[1], work[2], work[3]
    gap, upper, lower = work[4], work[5], work[6]
    for j in range(size):
        s = root[j] * root[j]
        by_rate[j] = vector_exp(-r * s) * (r * weight[j] if weight[j] else 1.0)
        by_yield[j] = vector_exp(-q * s) * (q * weight[j] if weight[j] else 1.0)
        inverse[j] = 1 / (sd * root[j])
        shift[j] = (r - q - sd * sd / 2) * s
    step, memory = np.empty(count), np.empty((2, count))
    for sweep in range(_MOST_SWEEPS):
        _depths(depth, rule.spread, gap)
        for i in range(count):
            gap[i * row + row - 1] = top  # the row's last point compares B(t) with the strike
            own = gap[i * row : i * row + row]
            for j in range(row):
                own[j] -= depth[i]
        for j in range(size):
            d = (gap[j] + shift[j]) * inverse[j]
            upper[j] = by_rate[j] * _cdf(d)
            lower[j] = by_yield[j] * _cdf(d + sd * root[j])
        for i in range(count):
            own_upper, own_lower = upper[i * row : i * row + row], lower[i * row : i * row + row]
            numerator = denominator = 0.0
            for j in range(row):
                numerator += own_upper[j]
                denominator += own_lower[j]
            sound = numerator > 0 and denominator > 0
            step[i] = max(top - math.log(numerator / denominator), 0.0) - depth[i] if sound else 0
        if _advance(depth, step, memory, sweep > 0) * max(r, abs(q)) ** 0.5 < tolerance:
            return


@vector_kernel
def put_premium(
    spot: float, r: float, q: float, sd: float, rule: Scheme, tolerance: float
) -> float:
    """What early exercise adds to a put struck at 1, or NaN if it should be exercised now.

    The maturity is the unit of time, for the rate `r`, the yield `q` and the volatility `sd`.
    """
    top = math.log(r / q) if q > r else 0.0
    depth = _first_guess(r, q, sd, top, rule.nodes)
    _boundary(r, q, sd, top, rule, depth, tolerance)
    above = math.log(spot) - top
    if above + depth[-1] <= 0:
        return math.nan
    root, weight = rule.last_root, rule.last_weight
    gap, total = np.empty(len(root)), 0.0
    _depths(depth, rule.last_spread, gap)
    for j in range(len(root)):
        s = root[j] * root[j]
        d = (above + gap[j] + (r - q - sd * sd / 2) * s) / (sd * root[j])
        earned = r * vector_exp(-r * s) * _cdf(-d)
        total += weight[j] * (earned - q * spot * vector_exp(-q * s) * _cdf(-d - sd * root[j]))
    return total
