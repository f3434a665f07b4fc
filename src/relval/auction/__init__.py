"""The closing auction: a stock against the index, in the last ten minutes of the day."""

lazy from relval.auction.commands.ablate import ablate
lazy from relval.auction.commands.features import features
lazy from relval.auction.commands.replay import replay
lazy from relval.auction.commands.replicate import replicate
lazy from relval.auction.commands.simulate import simulate
lazy from relval.auction.commands.weights import fit_weights, weights
lazy from relval.auction.day import Day
lazy from relval.auction.history import AuctionData
lazy from relval.auction.live.session import Live
lazy from relval.auction.settings import (
    AblateSettings,
    AuctionSimulation,
    FeatureSettings,
    LiveSettings,
    ReplaySettings,
    ReplicateSettings,
    RunSettings,
    WeightSettings,
)
lazy from relval.auction.study import run

__all__ = [
    "AblateSettings",
    "AuctionData",
    "AuctionSimulation",
    "Day",
    "FeatureSettings",
    "Live",
    "LiveSettings",
    "ReplaySettings",
    "ReplicateSettings",
    "RunSettings",
    "WeightSettings",
    "ablate",
    "features",
    "fit_weights",
    "replay",
    "replicate",
    "run",
    "simulate",
    "weights",
]
