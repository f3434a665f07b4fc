"""Black-Scholes and Heston fitted to prices by least squares."""

import numpy as np

from relval.errors import DataError
from relval.options.learning.levenberg_marquardt import LevenbergMarquardt, Residuals
from relval.options.pricing.black import OptionTerms, black
from relval.options.pricing.heston import HestonGrid, HestonParameters
from relval.options.pricing.implied import implied

# The search is over v0, kappa, kappa * theta, sigma and rho. Short options determine the product
# far better than its factors, and in these terms the valley that they leave is straight.
_LOW = np.array([1e-6, 1e-3, 1e-8, 1e-3, -0.999])
_HIGH = np.array([25.0, 100.0, 500.0, 20.0, 0.999])
_SEARCH_TOLERANCE = 1e-6
_STARTS = ((2.0, 2.0, -0.3), (20.0, 8.0, 0.0))
"""kappa, sigma over the volatility, and rho. The second is for when the first ends at a limit."""


def fit_black(terms: OptionTerms, prices: np.ndarray) -> tuple[float, bool]:
    """The one volatility that fits best, and whether the search converged."""
    _require(len(prices), 1, "Black-Scholes")

    def misfit(vol: np.ndarray) -> Residuals:
        model = black(terms, vol[0])
        return Residuals.of(model.price - prices, lambda: model.by_vol[None] / vol[0])

    bounds = np.array([1e-4]), np.array([20.0])
    descent = LevenbergMarquardt(
        misfit, np.array([typical_vol(terms, prices)]), len(prices), bounds=bounds
    )
    converged = descent.converge(1e-10, most=50)
    return float(descent.weights[0]), converged


def fit_heston(terms: OptionTerms, prices: np.ndarray) -> tuple[HestonParameters, bool]:
    """The parameters that fit best, and whether the search converged."""
    _require(len(prices), 5, "Heston")
    grid = HestonGrid(terms)

    def misfit(point: np.ndarray) -> Residuals:
        model = _parameters(point)
        values = grid.value(model, slopes=True, tolerance=_SEARCH_TOLERANCE).T
        values[3] /= model.kappa
        values[2] -= model.theta * values[3]
        return Residuals.of(values[0] - prices, lambda: values[1:])

    vol, searches = typical_vol(terms, prices), []
    for kappa, sigma, rho in _STARTS:
        start = np.clip([vol**2, kappa, kappa * vol**2, sigma * vol, rho], _LOW, _HIGH)
        descent = LevenbergMarquardt(misfit, start, len(prices), bounds=(_LOW, _HIGH))
        converged = descent.converge(1e-7, most=200)
        searches.append((descent.at.error, _parameters(descent.weights), converged))
        if converged and not at_limits(searches[-1][1]):
            break
    return min(searches)[1:]


def at_limits(model: HestonParameters) -> list[str]:
    """The parameters that a search left at the edge of its range."""
    point = np.array(model._replace(theta=model.kappa * model.theta))
    stopped = np.isclose(point, _LOW, atol=0) | np.isclose(point, _HIGH, atol=0)
    return [name for name, edge in zip(model._fields, stopped, strict=True) if edge]


def typical_vol(terms: OptionTerms, prices: np.ndarray) -> float:
    """The median implied volatility of the half of the quotes nearest the money."""
    vols = implied(terms, prices)
    solved = vols > 0
    if not solved.any():
        raise DataError("No quote has an implied volatility. Check the spot and the prices' unit.")
    distance = np.abs(np.log(terms.forward / terms.strike)[solved])
    return float(np.median(vols[solved][distance <= np.median(distance)]))


def _parameters(point: np.ndarray) -> HestonParameters:
    v0, kappa, drift, sigma, rho = point.tolist()
    return HestonParameters(v0, kappa, drift / kappa, sigma, rho)


def _require(quotes: int, parameters: int, name: str) -> None:
    if quotes <= parameters:
        raise DataError(
            f"{name} needs at least {parameters + 1} quotes within their bounds, and has {quotes}."
        )
