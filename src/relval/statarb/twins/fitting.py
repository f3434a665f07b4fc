"""Fitting any twin by name. The models of one fold share each fit."""

from dataclasses import replace

import numpy as np

from relval.data import Prices, forward_filled, plain_time
from relval.settings import WorkerSettings
from relval.statarb.settings import MOST_NETWORKS, TwinSettings
from relval.statarb.twins import linear
from relval.statarb.twins.autoencoder import fit_autoencoder
from relval.statarb.twins.linear import LinearTwin, Spectrum
from relval.statarb.twins.scaling import PRICE_DAYS, PriceScale, past_moves
from relval.statarb.twins.stacked import fit_stacked
from relval.statarb.twins.twin import Twin, TwinEstimate, TwinState
from relval.statarb.universe import choose_targets, members_on, require_universe
from relval.walkforward import once_per_fold


@once_per_fold
def fold_basis(past: Prices, days: int) -> tuple[np.ndarray, Spectrum]:
    """The universe of a fold's last `days`, and the spectrum of its scaled returns."""
    moves = past_moves(past).rows(-days)
    universe = require_universe(moves.returns, plain_time(past.times[-1]), members_on(past, -1))
    return universe, linear.spectrum(moves.scaled[:, universe])


def linear_twin(name: str, basis: Spectrum, settings: TwinSettings) -> LinearTwin:
    """The twin of this name if it is linear; for a network, ridge."""
    if name == "pca":
        return linear.pca(basis, settings.factors)
    return linear.ridge(basis, settings.penalty)


@once_per_fold
def fit_twin(past: Prices, name: str, days: int, settings: TwinSettings, seed: int) -> Twin:
    """Fit twins on the last `days` of `past`."""
    if name == "stacked" and not settings.targets:
        return fit_twin(past, name, days, replace(settings, targets=(str(MOST_NETWORKS),)), seed)
    universe, basis = fold_basis(past, days)
    targets = choose_targets(settings.targets, past.assets, universe)
    if name in ("ridge", "pca"):
        hedge = linear_twin(name, basis, settings)
        return Twin(universe, universe[targets], hedge, hedge)
    if name == "autoencoder":
        ours = fit_autoencoder(past_moves(past).scaled[-days:, universe], settings.penalty, seed)
        return Twin(universe, universe[targets], ours, ours.path)
    marks = forward_filled(past.closes[:, universe])[-days - PRICE_DAYS :]
    scaled = PriceScale.trailing(marks).scaled
    networks = fit_stacked(scaled, targets, seed, settings.epochs, WorkerSettings())
    return Twin(universe, universe[targets], networks, linear_twin(name, basis, settings))


@once_per_fold
def warm_twin(
    past: Prices, name: str, days: int, settings: TwinSettings, seed: int
) -> tuple[Twin, TwinEstimate, TwinState]:
    """`fit_twin`, with its estimate of the last days and its state after them."""
    twin = fit_twin(past, name, days, settings, seed)
    return twin, *twin.warmed(past)
