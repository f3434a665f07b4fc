"""A smooth volatility surface and implied forwards, fitted to one day's prices.

Each expiry has a forward, and a log volatility that is a polynomial in bounded moneyness::

    ln vol = a0 + a1 u + ... + a8 u^8,        u = REACH tanh(ln(K / F) / (REACH width sqrt(T)))

so the wings level off. A Gaussian prior holds the higher terms near zero until many precise quotes
call for them. It also ties neighbouring expiries together, which is what finds the forward from
calls alone, and keeps a thin expiry sane. Quotes far from the fit are given less weight, as under
Student's t, so that a bad one moves nothing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relval.options.chain import Chain
from relval.options.learning.levenberg_marquardt import (
    LevenbergMarquardt,
    Residuals,
    effective_parameters,
    precision,
)
from relval.options.models.arbitrage import without_arbitrage
from relval.options.models.fits import PriceForecast
from relval.options.pricing.black import OptionTerms, black
from relval.options.pricing.fitting import typical_vol
from relval.store import storable

REACH = 4.0
_SHAPE_SD = np.array([0.5, 0.15, 0.05, 0.02, 0.008, 0.003, 0.001, 0.0003, 0.0001])
_LOG_VOL = np.log([1e-3, 10.0])
_FREEDOM = 4.0
_ABSURD = 40.0
_PASSES = 4


class Valuation(NamedTuple):
    """What a surface says of each option. `slope` is that of log volatility in log strike."""

    terms: OptionTerms
    price: np.ndarray
    by_forward: np.ndarray
    by_vol: np.ndarray
    vol: np.ndarray
    moneyness: np.ndarray
    slope: np.ndarray


@storable("options.surface")
@dataclass(frozen=True)
class Surface:
    """One day's surface. It moves with the spot, and each expiry keeps its smile as it ages.

    Attributes
    ----------
    expiry : (expiries,) ascending.
    excess : (expiries,) the annual rate at which the forward outgrows the spot and its carry.
    shape : (expiries, terms) the coefficients of each smile.
    width : the volatility that scales moneyness.
    noise : the SD of a typical quote about the surface, as a share of the spot.
    """

    expiry: np.ndarray
    excess: np.ndarray
    shape: np.ndarray
    width: float
    noise: float

    @property
    def daily(self) -> float:
        """The SD of the spot's return on one trading day."""
        return self.width / 252**0.5

    def excess_at(self, expiry: np.ndarray) -> np.ndarray:
        """The excess rate of any expiries."""
        return np.interp(expiry.astype(float), self.expiry.astype(float), self.excess)

    def value(self, chain: Chain) -> Valuation:
        """Price a chain of this day or a later one. A new expiry takes after its neighbours."""
        known, wanted = self.expiry.astype(float), chain.expiry.astype(float)
        shape = [np.interp(wanted, known, each) for each in self.shape.T]
        forward = chain.carried * np.exp(self.excess_at(chain.expiry) * chain.terms.maturity)
        return _value(chain.terms._replace(forward=forward), np.array(shape), self.width)

    def forecast(self, chain: Chain) -> PriceForecast:
        """The nearest prices to the surface's that are free of static arbitrage."""
        value = self.value(chain)
        return without_arbitrage(chain.on_forward(value.terms.forward), value.price)


def fit_surface(day: Chain) -> Surface:
    """Fit one day's quotes. One with a wide spread is expected to be noisier."""
    errors = _SurfaceResiduals(day)
    descent = LevenbergMarquardt(
        errors, np.zeros(len(errors.root)), len(day), alpha=0.5, damping=1.0
    )
    # The first pass expects errors of half a percent of the spot's annual SD, or the start's own.
    noise = max(0.005 * errors.width, 1.5 * float(np.median(np.abs(errors.at(descent.weights)[0]))))
    for _ in range(_PASSES):
        errors.reweigh(descent.weights, noise)
        descent.at, descent.beta = errors(descent.weights), 0.5 / noise**2
        descent.converge(0.02, most=10)
        gamma = effective_parameters(descent.at.normal[0], descent.alpha, descent.beta).sum()
        # One imagined quote with the last pass's noise keeps a thin day from fitting exactly.
        beta = precision(
            np.count_nonzero(errors.robust_weights) - gamma + 1, descent.at.error + noise**2
        )
        noise = max(float(0.5 / beta) ** 0.5, 1e-6)
    shift, *shape = errors.parameters(descent.weights)
    first = errors.firsts
    excess = (np.log(day.terms.forward / day.carried)[first] + shift) / day.terms.maturity[first]
    return Surface(day.expiry[first], excess, np.column_stack(shape), errors.width, noise)


def quote_noise(value: Valuation) -> np.ndarray:
    """Each quote's noise beside a typical one's. A stale close is off in proportion to delta."""
    return np.sqrt(0.25 + 3 * (value.by_forward / value.terms.forward) ** 2)


def student_t_weights(errors: np.ndarray) -> np.ndarray:
    """The factors that make least squares a fit under Student's t, for errors in SDs."""
    return np.sqrt((_FREEDOM + 1) / (_FREEDOM + errors**2))


def _value(terms: OptionTerms, shape: np.ndarray, width: float) -> Valuation:
    """`shape` is (terms, options)."""
    scale = width * np.sqrt(terms.maturity)
    u = REACH * np.tanh(np.log(terms.strike / terms.forward) / (REACH * scale))
    level, slope = shape[-1], np.zeros(len(u))
    for coefficient in shape[-2::-1]:
        level, slope = level * u + coefficient, slope * u + level
    vol = np.exp(np.minimum(np.maximum(level, _LOG_VOL[0]), _LOG_VOL[1]))
    return Valuation(terms, *black(terms, vol), vol, u, slope * (1 - (u / REACH) ** 2) / scale)


class _SurfaceResiduals:
    """A day's weighted errors, as a function of weights whose prior is standard normal."""

    def __init__(self, day: Chain) -> None:
        self.day, self.spread = day, day.spread / day.spot
        _, self.firsts, self.group = np.unique(day.expiry, return_index=True, return_inverse=True)
        self.width = typical_vol(day.terms, day.price)
        self.root = _prior_root(day.terms.maturity[self.firsts])
        self.robust_weights = np.ones(len(day))

    def parameters(self, weights: np.ndarray) -> np.ndarray:
        """(1 + terms, expiries): the shift of the log forward, and the smile's coefficients."""
        parameters = (self.root @ weights).reshape(-1, len(self.firsts))
        parameters[1] += np.log(self.width)
        return parameters

    def at(self, weights: np.ndarray) -> tuple[np.ndarray, Valuation]:
        """The errors as shares of the spot, and the valuation."""
        own, terms = self.parameters(weights)[:, self.group], self.day.terms
        value = _value(terms._replace(forward=terms.forward * np.exp(own[0])), own[1:], self.width)
        return (value.price - self.day.price) / self.day.spot, value

    def reweigh(self, weights: np.ndarray, noise: float) -> None:
        """Trust each quote by its expected noise, and less the further it is from the fit."""
        errors, value = self.at(weights)
        size = np.hypot(quote_noise(value), self.spread / (4 * noise))
        errors /= size * noise
        # An absurd quote gets no trust at all, or it would still swell the estimate of the noise.
        self.robust_weights = student_t_weights(errors) * (np.abs(errors) < _ABSURD) / size

    def __call__(self, weights: np.ndarray) -> Residuals:
        errors, value = self.at(weights)
        errors *= self.robust_weights
        return Residuals(float(errors @ errors), lambda: self._normal(errors, value))

    def _normal(self, errors: np.ndarray, value: Valuation) -> tuple[np.ndarray, np.ndarray]:
        """``J'J`` and ``J'e``, summed by expiry, since a quote depends on its own alone."""
        by_shape = value.by_vol[:, None] * np.vander(value.moneyness, len(_SHAPE_SD), True)
        slopes = np.column_stack([value.by_forward - value.by_vol * value.slope, by_shape])
        slopes *= (self.robust_weights / self.day.spot)[:, None]
        blocks = np.add.reduceat(slopes[:, :, None] * slopes[:, None], self.firsts)
        pull = np.add.reduceat(slopes * errors[:, None], self.firsts).T.ravel()
        by_expiry = self.root.reshape(slopes.shape[1], len(self.firsts), -1).transpose(1, 0, 2)
        half = (blocks @ by_expiry).transpose(1, 0, 2).reshape(self.root.shape)
        return self.root.T @ half, self.root.T @ pull


def _prior_root(maturity: np.ndarray) -> np.ndarray:
    """A square root of the prior covariance of the parameters, flattened."""
    count = len(maturity)
    alike = np.exp(-np.abs(np.subtract.outer(np.log(maturity), np.log(maturity))) / 4)
    alike += 1e-6 * np.eye(count)
    forward = 0.002**2 + 0.05**2 * np.outer(maturity, maturity) * alike + 0.0005**2 * np.eye(count)
    root = np.zeros(((len(_SHAPE_SD) + 1) * count,) * 2)
    root[:count, :count] = np.linalg.cholesky(forward)
    root[count:, count:] = np.kron(np.diag(_SHAPE_SD), np.linalg.cholesky(alike))
    return root
