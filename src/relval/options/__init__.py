"""Option pricing: a pricing model fused with a network."""

lazy from relval.options.commands.backtest import backtest
lazy from relval.options.commands.calibrate import calibrate
lazy from relval.options.commands.hedge import hedge
lazy from relval.options.commands.price import price
lazy from relval.options.commands.replicate import replicate
lazy from relval.options.commands.risk import risk
lazy from relval.options.commands.screen import screen
lazy from relval.options.commands.simulate import simulate
lazy from relval.options.commands.surface import surface
lazy from relval.options.learning.estimator import Fusion
lazy from relval.options.pricing.american import american_greeks, american_price
lazy from relval.options.pricing.black import black_scholes, greeks
lazy from relval.options.pricing.heston import heston_price
lazy from relval.options.pricing.implied import implied_vol
lazy from relval.options.settings import (
    BacktestSettings,
    CalibrateSettings,
    ChainSimulation,
    HedgeSettings,
    PriceSettings,
    ReplicateSettings,
    RiskSettings,
    RunSettings,
    ScreenSettings,
    SnapshotSettings,
    SurfaceSettings,
)
lazy from relval.options.study import run
lazy from relval.options.surfaces.surface import Surface, fit_surface, load_surface

__all__ = [
    "BacktestSettings",
    "CalibrateSettings",
    "ChainSimulation",
    "Fusion",
    "HedgeSettings",
    "PriceSettings",
    "ReplicateSettings",
    "RiskSettings",
    "RunSettings",
    "ScreenSettings",
    "SnapshotSettings",
    "Surface",
    "SurfaceSettings",
    "american_greeks",
    "american_price",
    "backtest",
    "black_scholes",
    "calibrate",
    "fit_surface",
    "greeks",
    "hedge",
    "heston_price",
    "implied_vol",
    "load_surface",
    "price",
    "replicate",
    "risk",
    "run",
    "screen",
    "simulate",
    "surface",
]
