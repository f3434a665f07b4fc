"""The options study as one would build it on QuantLib, SciPy and lbriv."""

import numpy as np
from scipy.optimize import least_squares, minimize_scalar
from scipy.special import ndtr

from relval.options.chain import YEAR, Chain
from relval.options.learning.network import MinMaxScaler, NetworkResiduals
from relval.options.models.paper import inputs
from relval.options.pricing.fitting import typical_vol

ENGINES = {
    "exponential fitting": lambda ql, model: ql.ExponentialFittingHestonEngine(model),
    "Gauss-Laguerre, 64": lambda ql, model: ql.AnalyticHestonEngine(model, 64),
    "COS": lambda ql, model: ql.COSHestonEngine(model),
}


class QuantLibHeston:
    """Quotes of many dates as one model's helpers, each in units of its discounted forward."""

    def __init__(self, quotes: Chain, start: list[float], engine: str = "exponential fitting"):
        import QuantLib as ql

        self.ql, terms = ql, quotes.terms
        self.unit, self.floor = terms.discount * terms.forward, terms.floor
        today = ql.Settings.instance().evaluationDate = ql.Date(2, 1, 2020)
        flat = ql.YieldTermStructureHandle(ql.FlatForward(today, 0.0, ql.Actual365Fixed()))
        process = ql.HestonProcess(flat, flat, ql.QuoteHandle(ql.SimpleQuote(1.0)), *start)
        self.model, self.helpers = ql.HestonModel(process), []
        pricer = ENGINES[engine](ql, self.model)
        for years, strike, vol in zip(
            terms.maturity, terms.strike / terms.forward, quotes.iv, strict=True
        ):
            life, quote = (
                ql.Period(round(years * YEAR), ql.Days),
                ql.QuoteHandle(ql.SimpleQuote(vol)),
            )
            error = ql.BlackCalibrationHelper.PriceError
            helper = ql.HestonModelHelper(
                life, ql.NullCalendar(), 1.0, strike, quote, flat, flat, error
            )
            helper.setPricingEngine(pricer)
            self.helpers.append(helper)

    def calibrate(self) -> QuantLibHeston:
        """Least squares on prices, wholly inside QuantLib, with its default tolerances."""
        ql, weights = self.ql, (self.unit**2).tolist()
        end = ql.EndCriteria(500, 50, 1e-8, 1e-8, 1e-8)
        self.model.calibrate(self.helpers, ql.LevenbergMarquardt(), end, ql.NoConstraint(), weights)
        return self

    def parameters(self) -> list[float]:
        theta, kappa, sigma, rho, v0 = self.model.params()
        return [v0, kappa, theta, sigma, rho]

    def prices(self) -> np.ndarray:
        """A helper prices the option that is out of the money."""
        return self.floor + self.unit * np.array([each.modelValue() for each in self.helpers])


def calibrated(quotes: Chain, engine: str = "exponential fitting") -> QuantLibHeston:
    """Heston fitted from the same start as ours."""
    vol = typical_vol(quotes.terms, quotes.price)
    return QuantLibHeston(quotes, [vol**2, 2.0, vol**2, 2 * vol, -0.3], engine).calibrate()


def rmse(quotes: Chain, engine: str = "exponential fitting") -> float:
    """How well QuantLib fits."""
    return float(np.sqrt(np.mean((calibrated(quotes, engine).prices() - quotes.price) ** 2)))


def one_window(window: Chain, engine: str = "exponential fitting") -> dict[str, float]:
    """The nine models' work for one window; returns the MSE of ``bs`` and ``hs`` in sample.

    This flatters the peer. It has our Jacobian, makes no evidence updates, prices no later day, and
    skips ``nn``. Each of the other eight networks, two for each fusion, is one call to MINPACK.
    """
    terms, premium = window.terms, window.terms.call_premium

    def black(vol: float) -> np.ndarray:
        deviation = vol * np.sqrt(terms.maturity)
        d1 = np.log(terms.forward / terms.strike) / deviation + deviation / 2
        calls = terms.forward * ndtr(d1) - terms.strike * ndtr(d1 - deviation)
        return terms.discount * calls - premium

    best = minimize_scalar(lambda vol: np.sum((black(vol) - window.price) ** 2), bounds=(0.01, 3))
    market, bs, hs = window.price, black(best.x), calibrated(window, engine).prices()
    for prices in (market, market, bs, hs, bs, market, hs, market):
        _network(inputs(window), prices + premium)
    return {"bs": np.mean((bs - market) ** 2), "hs": np.mean((hs - market) ** 2)}


def _network(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    columns = np.vstack([MinMaxScaler.of(features).apply(features).T, np.ones(len(features))])
    errors = NetworkResiduals(columns, MinMaxScaler.of(targets).apply(targets))

    def units(weights: np.ndarray) -> np.ndarray:
        return np.tanh(weights[:40].reshape(8, 5) @ columns)

    return least_squares(
        lambda weights: weights[40:48] @ units(weights) + weights[48] - errors.targets,
        np.random.default_rng(0).uniform(-0.5, 0.5, 49),
        lambda weights: errors.jacobian(weights, units(weights)).T,
        method="lm",
        max_nfev=100,
    ).x


def lbriv_vols(price: np.ndarray, strike: np.ndarray, maturity: np.ndarray) -> np.ndarray:
    """Implied volatilities of calls on a forward of 100, with no discounting."""
    import lbriv

    return lbriv.vectorized_implied_vol_strikes(price, 100.0, strike, 1) / np.sqrt(maturity)
