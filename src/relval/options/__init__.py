"""Option pricing: a pricing model fused with a network."""

from relval import lazy

__getattr__, __dir__, __all__ = lazy.exports(
    __name__,
    {
        "study": "run",
        "commands.calibrate": "calibrate",
        "commands.price": "price",
        "commands.replicate": "replicate",
        "commands.screen": "screen",
        "commands.simulate": "simulate",
        "learning.estimator": "Fusion",
        "pricing.black": "black_scholes greeks",
        "pricing.heston": "heston_price",
        "pricing.implied": "implied_vol",
        "settings": "CalibrateSettings ChainSimulation PriceSettings "
        "ReplicateSettings RunSettings ScreenSettings",
    },
)
