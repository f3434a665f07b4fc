"""American options with cash dividends, on a trinomial lattice.

The lattice drifts with the log spot, and its step is ``3 vol^2 dt = dx^2``, at which a step matches
the normal's fourth moment. Each stretch between dividends has a lattice of its own, as wide as the
spot can have moved by its end, so a dividend tomorrow is resolved as well as one next year.

A kink between two nodes, in the payoff or where a call is exercised before a dividend, would leave
an error that jumps about with the strike. Euler and Maclaurin's term removes it. What remains is in
proportion to dt, and two lattices extrapolate it away.
"""

import math

import numpy as np

from relval.kernels import inline_kernel, kernel, vector_kernel
from relval.options.pricing.black import normal_cdf

_REACH = 5.0  # SDs on each side
_CLOSED_FORM = 1  # steps: over so short a last stretch, Black's formula serves


@kernel
def european(spot: float, r: float, q: float, sd: float, sign: float) -> float:
    """Black and Scholes's price on a strike of 1. `r`, `q` and `sd` are for the whole maturity."""
    asset, cash = spot * math.exp(-q), math.exp(-r)
    if not (sd > 0 and asset > 0):
        return max(sign * (max(asset, 0.0) - cash), 0.0)
    d = math.log(asset / cash) / sd + sd / 2
    return max(sign * (asset * normal_cdf(sign * d) - cash * normal_cdf(sign * (d - sd))), 0.0)


@kernel
def _unkink(values: np.ndarray, place: float, rise: float, blur: float) -> None:
    """Make sums over the nodes integrate a kink at `place`, where the slope rises by `rise`.

    All are in nodes. A kink that is blurred over an SD of `blur` needs less.
    """
    cell = math.floor(place)
    if 0 <= cell < len(values) - 1:
        part, term = place - cell, 0.0
        for n in range(1, 30 if blur < 0.05 else 2 + int(1 / blur)):
            wave = 2 * math.pi * n
            term += 2 * math.cos(wave * part) * math.exp(-((wave * blur) ** 2) / 2) / wave**2
        values[cell] += rise * term * (1 - part)
        values[cell + 1] += rise * term * part


@inline_kernel
def _read(values: np.ndarray, spots: np.ndarray, dx: float, spot: float) -> float:
    """A cubic through the four nearest nodes; beyond the lattice, a straight line."""
    last = len(values) - 1
    if not spots[1] < spot < spots[last - 1]:
        i = 1 if spot <= spots[1] else last - 2
        slope = (values[i + 1] - values[i]) / (spots[i + 1] - spots[i])
        return max(values[i] + slope * (max(spot, 0.0) - spots[i]), 0.0)
    place = math.log(spot / spots[0]) / dx
    i = min(max(int(place), 1), last - 2)
    u = place - i
    outer = (values[i + 2] * (u + 1) - values[i - 1] * (u - 2)) * u * (u - 1) / 6
    return outer + (values[i] * (u - 1) - values[i + 1] * u) * (u + 1) * (u - 2) / 2


@kernel
def _exercise(values: np.ndarray, spots: np.ndarray, sign: float) -> None:
    """Exercise, where it pays, just before a dividend."""
    gain = sign * (spots - 1) - values
    values += np.maximum(gain, 0.0)
    for i in range(len(gain) - 1):
        if gain[i] * gain[i + 1] < 0:
            rise = gain[i] - gain[i + 1]
            _unkink(values, i + gain[i] / rise, abs(rise), 0.0)


@vector_kernel
def _roll_back(
    values: np.ndarray,
    spots: np.ndarray,
    steps: int,
    side: float,
    discount: float,
    growth: float,
    sign: float,
) -> np.ndarray:
    """Step back, moving `spots` too. `side` is the chance of each move; a `sign` of 0 holds on."""
    other, scale = values.copy(), 1.0
    outer, inner, floor = discount * side, discount * (1 - 2 * side), sign if sign else 1e300
    for _ in range(steps):
        scale /= growth
        slope = sign * scale
        for i in range(len(values) - 2):
            held = inner * values[i + 1] + outer * (values[i] + values[i + 2])
            now = slope * spots[i + 1] - floor
            other[i + 1] = held if held > now else now
        other[0], other[-1] = 2 * other[1] - other[2], 2 * other[-2] - other[-3]
        values, other = other, values
    spots *= scale
    return values


@kernel
def _lattice(
    spot: float,
    r: float,
    q: float,
    sd: float,
    sign: float,
    times: np.ndarray,
    amounts: np.ndarray,
    steps: int,
    finer: int,
    early: bool,
) -> float:
    """One lattice's price. It takes `finer` times as many steps in each stretch."""
    drift, count = r - q - sd * sd / 2, len(times)
    values, spots, dx = np.empty(0), np.empty(0), 0.0
    closed = count > 0 and (1 - times[-1]) * steps < _CLOSED_FORM
    for stretch in range(count - closed, -1, -1):
        start = times[stretch - 1] if stretch else 0.0
        end, paid = (times[stretch], amounts[stretch]) if stretch < count else (1.0, 0.0)
        width, later, later_spots, later_dx = sd * math.sqrt(end), values, spots, dx
        dx = width * math.sqrt(3 / (steps * finer))
        reach = _REACH * width + width**2 / 2
        lowest = math.exp(-reach) - amounts[:stretch].sum() / spot * math.exp(max(-drift, 0.0))
        below = min(int(-math.log(max(lowest, math.exp(-reach) / 5)) / dx), 20 * steps) + 3
        spots = np.empty(below + int(reach / dx) + 4)
        values = np.empty(len(spots))
        spots[0], ratio = spot * math.exp(drift * end - dx * below), math.exp(dx)
        for i in range(1, len(spots)):
            spots[i] = spots[i - 1] * ratio
        if len(later):
            for i in range(len(spots)):
                values[i] = _read(later, later_spots, later_dx, spots[i] - paid)
        else:
            left = 1 - end
            for i in range(len(spots)):
                values[i] = european(spots[i] - paid, r * left, q * left, sd * left**0.5, sign)
            if early:
                values[:] = np.maximum(values, sign * (spots - paid - 1))
            kink = math.exp((q - r) * left) + paid
            _unkink(values, math.log(kink / spots[0]) / dx, kink * dx, sd * left**0.5 / dx)
        if early and paid and sign > 0:
            _exercise(values, spots, sign)
        moves = finer * max(math.ceil(steps * (end - start) / end - 1e-9), 1)
        dt = (end - start) / moves
        side = sd * sd * dt / (2 * dx * dx)
        # The step's own growth, in place of the drift's, keeps the forward exact.
        growth = math.exp((r - q) * dt) / (1 + 2 * side * (math.cosh(dx) - 1))
        discount = math.exp(-r * dt)
        values = _roll_back(values, spots, moves, side, discount, growth, sign if early else 0.0)
    return _read(values, spots, dx, spot)


@kernel
def lattice_price(
    spot: float,
    r: float,
    q: float,
    sd: float,
    sign: float,
    times: np.ndarray,
    amounts: np.ndarray,
    steps: int,
    early: bool,
) -> float:
    """The price on a strike of 1, with the maturity as the unit of time.

    `times` ascend within (0, 1]. `sign` is 1 for a call and -1 for a put. Without `early` the
    option is European.
    """
    coarse = _lattice(spot, r, q, sd, sign, times, amounts, steps, 1, early)
    fine = _lattice(spot, r, q, sd, sign, times, amounts, steps, 4, early)
    return max(fine + (fine - coarse) / 3, sign * (spot - 1) if early else 0.0, 0.0)
