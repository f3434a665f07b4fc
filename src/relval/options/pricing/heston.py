"""Heston's (1993) prices, and their derivatives by the five parameters.

With ``x = ln(F / K)``, Lewis's formula less the same formula for Black-Scholes gives::

    price = Black(w) + discount sqrt(F K) / pi * integral over u > 0 of Re[exp(i u x) g(u)] du
    g(u) = (exp(-w a / 2) - phi(u - i/2)) / a,        a = u^2 + 1/4

where w is the expected total variance and phi the characteristic function of the log return. The
integral is taken on panels that shrink or grow to follow g, by Filon's rule. So g is evaluated
once for all the strikes of a maturity, and no strike is too far out for the grid.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from relval.errors import SettingsError
from relval.kernels import kernel, vector_kernel
from relval.options.pricing.arguments import flattened, row, shaped
from relval.options.pricing.black import OptionTerms, black
from relval.options.pricing.filon import NODES, ORDER, PROJECTION, spherical_bessel

TOLERANCE = 1e-10
_MOST_PANELS = 2000


class HestonParameters(NamedTuple):
    """The variance now, its speed of reversion, its mean, its volatility, and the correlation."""

    v0: Any
    kappa: Any
    theta: Any
    sigma: Any
    rho: Any


@kernel
def _exponent(u: float, maturity: float, model: np.ndarray, slopes: np.ndarray) -> complex:
    """``ln phi(u - i/2)``, and into `slopes`, if it has room, its five derivatives.

    This is the form without a branch cut, arranged so that nothing is divided by sigma::

        b = kappa - rho sigma (i u + 1/2)     d = sqrt(b^2 + sigma^2 a)     r = -a / (b + d)
        e = (1 - exp(-d T)) / d               y = sigma^2 r e / 2
        ln phi = -v0 a e / (2 + 2 y) + kappa theta r (T - e ln(1 + y) / y)
    """
    v0, kappa, theta, sigma, rho = model[0], model[1], model[2], model[3], model[4]
    a, z = u * u + 0.25, complex(0.5, u)
    b = kappa - rho * sigma * z
    d = _root(b * b + sigma * sigma * a)
    over_d, over_sum, span = _inverse(d), _inverse(b + d), d * maturity
    decay, r = _exp(-span), -a * over_sum
    e = (1 - decay) * over_d
    if _norm(span) < 1e-6:
        e = maturity * (1 - span * (1 / 2 - span * (1 / 6 - span * (1 / 24))))
    y = sigma * sigma / 2 * r * e
    over_rise = _inverse(1 + y)
    if _norm(y) < 1e-6:
        ratio, ratio_slope = 1 - y * (1 / 2 - y * (1 / 3 - y * (1 / 4))), y * (2 / 3) - 1 / 2
    else:
        log = complex(math.log(_norm(1 + y)) / 2, math.atan2(y.imag, 1 + y.real))
        ratio = log * _inverse(y)
        ratio_slope = (over_rise - ratio) * _inverse(y)
    on_v0, on_drift = -a / 2 * e * over_rise, r * (maturity - e * ratio)
    if len(slopes):
        drift = kappa * theta
        by_y = -v0 * on_v0 * over_rise - drift * r * e * ratio_slope
        by_e = by_y * r * (sigma * sigma / 2) - v0 * a / 2 * over_rise - drift * r * ratio
        by_sum = -(by_y * y + drift * on_drift) * over_sum
        by_square = (by_sum + by_e * (maturity * decay - e) * over_d) * over_d  # by d^2 / 2
        by_b = by_sum + by_square * b
        slopes[0], slopes[1], slopes[2] = on_v0, theta * on_drift + by_b, kappa * on_drift
        slopes[3] = sigma * (by_square * a + by_y * r * e) - rho * z * by_b
        slopes[4] = -sigma * z * by_b
    return v0 * on_v0 + kappa * theta * on_drift


@kernel
def _norm(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel
def _inverse(z: complex) -> complex:
    return z.conjugate() * (1 / _norm(z))


@kernel
def _root(z: complex) -> complex:
    """The square root of a number whose real part isn't negative, as that of d^2 never is."""
    real = math.sqrt((math.sqrt(_norm(z)) + z.real) / 2)
    return complex(real, z.imag / (2 * real))


@kernel
def _exp(z: complex) -> complex:
    size = math.exp(z.real)
    return complex(size * math.cos(z.imag), size * math.sin(z.imag))


@kernel
def _sample(
    centre: float,
    half: float,
    turn: float,
    maturity: float,
    variance: float,
    model: np.ndarray,
    slopes: np.ndarray,
    values: np.ndarray,
) -> tuple[float, float]:
    """Put g and its derivatives at a panel's nodes into `values`, (rows, real and imaginary, node).

    They are unwound by `turn` radians for each unit of u. Returns a bound on the integral beyond
    the panel, and how fast phi turns at its end.
    """
    phase = before = tail = 0.0
    for node in range(ORDER):
        u = centre + half * NODES[node]
        a, exponent = u * u + 0.25, _exponent(u, maturity, model, slopes)
        unwind = complex(0, -turn * half * NODES[node])
        heston = _exp(exponent + unwind) * (1 / a)
        normal = math.exp(-variance * a / 2) / a
        g = (normal * _exp(unwind) if turn else normal) - heston
        values[0, 0, node], values[0, 1, node] = g.real, g.imag
        for k in range(len(slopes)):
            g = -heston * slopes[k]
            values[k + 1, 0, node], values[k + 1, 1, node] = g.real, g.imag
        before, phase, tail = phase, exponent.imag, u * (math.sqrt(_norm(heston)) + normal)
    return tail, (phase - before) / (half * (NODES[-1] - NODES[-2]))


@vector_kernel
def _expand(values: np.ndarray, series: np.ndarray) -> float:
    """Fill `series` with ``2 i^n`` times the Legendre coefficients; return the last ones' size."""
    for k in range(len(values)):
        power = complex(1, 0)
        for n in range(ORDER):
            real = imaginary = 0.0
            for node in range(ORDER):
                real += PROJECTION[n, node] * values[k, 0, node]
                imaginary += PROJECTION[n, node] * values[k, 1, node]
            term = power * complex(real, imaginary)
            series[k, 0, n], series[k, 1, n] = term.real, term.imag
            power *= 1j
    last = abs(series[0, 0, -1]) + abs(series[0, 1, -1])
    return last + (abs(series[0, 0, -2]) + abs(series[0, 1, -2])) / 4


@vector_kernel
def _integrals(
    moneyness: np.ndarray,
    bounds: np.ndarray,
    maturities: np.ndarray,
    variances: np.ndarray,
    models: np.ndarray,
    rows: int,
    tolerance: float,
) -> np.ndarray:
    """The integral for each option, and with six `rows` its derivatives; NaN if it can't be had.

    The options ``bounds[i]:bounds[i + 1]`` share the i-th maturity, variance and model.
    """
    out = np.zeros((len(moneyness), rows))
    values, series = np.empty((rows, 2, ORDER)), np.empty((rows, 2, ORDER))
    slopes, bessel = np.empty(rows - 1, np.complex128), np.empty(ORDER)
    for group in range(len(maturities)):
        maturity, variance, model = maturities[group], variances[group], models[group]
        if not (variance > 1e-24 and model[3] > 1e-14):
            continue  # Black's formula is exact
        start, half, turn, tail = 0.0, 1.25 / math.sqrt(variance), 0.0, math.inf
        for _ in range(_MOST_PANELS):
            centre = start + half
            beyond, speed = _sample(centre, half, turn, maturity, variance, model, slopes, values)
            error = half * _expand(values, series)
            if not error < tolerance:
                half /= 2
                continue
            for i in range(bounds[group], bounds[group + 1]):
                spherical_bessel((moneyness[i] + turn) * half, bessel)
                wave = _exp(complex(0, centre * moneyness[i])) * half
                for k in range(rows):
                    total = 0.0
                    for n in range(ORDER):
                        term = wave.real * series[k, 0, n] - wave.imag * series[k, 1, n]
                        total += bessel[n] * term
                    out[i, k] += total
            start, tail = start + 2 * half, beyond
            if tail < tolerance:
                break
            half *= 2.5 if error < tolerance / 100 else 1.5
            turn = speed if variance * start**2 > 40 else 0.0  # once Black's part has died out
        if not tail < tolerance:
            for i in range(bounds[group], bounds[group + 1]):
                out[i, 0] = math.nan
    return out


class HestonGrid:
    """Options grouped by maturity, so that one model after another can price them.

    With `others`, they are also grouped by those arrays, each (options,).
    """

    def __init__(self, terms: OptionTerms, *others: np.ndarray) -> None:
        keys = np.stack([terms.maturity, *others])
        self.terms, self.order = terms, np.lexsort(keys)
        changes = (np.diff(keys[:, self.order], prepend=np.nan) != 0).any(axis=0)
        self.firsts = self.order[changes]
        self.bounds = np.append(np.flatnonzero(changes), len(changes))
        self.place = np.argsort(self.order)
        self.group = (np.cumsum(changes) - 1)[self.place]
        self.moneyness = row(np.log(terms.forward / terms.strike)[self.order])
        self.scale = terms.discount * np.sqrt(terms.forward * terms.strike) / np.pi

    def value(
        self, model: HestonParameters, *, slopes: bool, tolerance: float = TOLERANCE
    ) -> np.ndarray:
        """(options, 1) prices; with `slopes`, (options, 6), the derivatives following.

        Each parameter is a number, or has a value for each group.
        """
        maturity = self.terms.maturity[self.firsts]
        span = np.maximum(model.kappa * maturity, 1e-300)
        mean = np.maximum(model.theta + (model.v0 - model.theta) * -np.expm1(-span) / span, 0)
        models = np.column_stack(np.broadcast_arrays(*model, maturity)).astype(float)
        rows = 6 if slopes else 1
        out = _integrals(
            self.moneyness, self.bounds, row(maturity), mean * maturity, models, rows, tolerance
        )
        out = out[self.place] * self.scale[:, None]
        out[:, 0] += black(self.terms, np.sqrt(mean)[self.group]).price
        return out

    def price(self, model: HestonParameters) -> np.ndarray:
        """Prices, which rounding never takes outside their bounds."""
        return np.clip(self.value(model, slopes=False)[:, 0], self.terms.floor, self.terms.ceiling)


def heston_price(
    spot: ArrayLike,
    strike: ArrayLike,
    maturity: ArrayLike,
    rate: ArrayLike,
    *,
    v0: ArrayLike,
    kappa: ArrayLike,
    theta: ArrayLike,
    sigma: ArrayLike,
    rho: ArrayLike,
    dividend: ArrayLike = 0,
    call: ArrayLike = True,
) -> Any:
    """Price European options in Heston's model. All arguments broadcast.

    The variance follows ``dv = kappa (theta - v) dt + sigma sqrt(v) dW`` from `v0`, and dW has
    correlation `rho` with the spot's shock. The Feller condition need not hold. The result is a
    float or an array, with NaN where the arguments describe no option.

    Parameters
    ----------
    spot, strike : in the same currency.
    maturity : in years.
    rate, dividend : the annual rate and yield, continuously compounded: 0.03 is 3%.
    call : True for a call, and False for a put.
    v0, theta : the annual variance now, and the one that it reverts to.
    kappa : the speed of that reversion, per year.
    sigma : the volatility of the variance.
    rho : the correlation of the variance with the spot.

    Examples
    --------
    >>> model = dict(v0=0.04, kappa=4, theta=0.25, sigma=1, rho=-0.5)
    >>> round(heston_price(100, 100, 1, 0.01, dividend=0.02, **model), 9)
    16.070154917
    """
    values = (spot, strike, maturity, rate, dividend, call, v0, kappa, theta, sigma, rho)
    arrays, shape = flattened(values, *HestonParameters._fields)
    model = HestonParameters(*arrays[6:])
    for name, given in model._asdict().items():
        if (wrong := np.abs(given) > 1 if name == "rho" else given < 0).any():
            allowed = "from -1 to 1" if name == "rho" else "at least 0"
            raise SettingsError(f"{name} must be {allowed}, not {given[wrong][0]:g}.")
    with np.errstate(all="ignore"):
        terms = OptionTerms.on_spot(*arrays[:6])
        grid = HestonGrid(terms, *(given for given in model if (given != given[:1]).any()))
        prices = grid.price(HestonParameters(*(given[grid.firsts] for given in model)))
    return shaped(np.where(np.isfinite(sum(model)), prices, np.nan), shape)
