"""Simulated stock prices whose structure is known."""

from relval import lazy

__getattr__, __dir__, __all__ = lazy.exports(
    __name__,
    {
        "stock_market": "prices",
        "settings": "PriceSimulation",
    },
)
