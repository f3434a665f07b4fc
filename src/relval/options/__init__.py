"""Option pricing: a pricing model fused with a network."""

from typing import TYPE_CHECKING

from relval import lazy

if TYPE_CHECKING:
    from relval.options.calibration import calibrate
    from relval.options.learning.estimator import Fusion
    from relval.options.pricing.black import black_scholes, greeks
    from relval.options.pricing.heston import heston_price
    from relval.options.pricing.implied import implied_vol
    from relval.options.replication import replicate
    from relval.options.screening import screen
    from relval.options.simulation import simulate
    from relval.options.study import run
    from relval.options.valuation import price

__all__ = [
    "Fusion", "black_scholes", "calibrate", "greeks", "heston_price", "implied_vol", "price",
    "replicate", "run", "screen", "simulate",
]  # fmt: skip

__getattr__ = lazy.exports(
    __name__,
    {
        "Fusion": "learning.estimator",
        "black_scholes": "pricing.black",
        "calibrate": "calibration",
        "greeks": "pricing.black",
        "heston_price": "pricing.heston",
        "implied_vol": "pricing.implied",
        "price": "valuation",
        "replicate": "replication",
        "run": "study",
        "screen": "screening",
        "simulate": "simulation",
    },
)
