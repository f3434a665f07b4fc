"""The closing auction: a stock against the index, in the last ten minutes of the day."""

from relval import lazy

__getattr__, __dir__, __all__ = lazy.exports(
    __name__,
    {
        "study": "run",
        "commands.ablate": "ablate",
        "commands.features": "features",
        "commands.replay": "replay",
        "commands.replicate": "replicate",
        "commands.simulate": "simulate",
        "commands.weights": "fit_weights weights",
        "day": "Day",
        "history": "AuctionData",
        "live.session": "Live",
        "settings": "AblateSettings AuctionSimulation FeatureSettings LiveSettings "
        "ReplaySettings ReplicateSettings RunSettings WeightSettings",
    },
)
