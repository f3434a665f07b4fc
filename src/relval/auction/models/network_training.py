"""Training the network: whole days of single stocks, each beside the rest of its market."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relval.auction.day import TICKS, Day, places_in
from relval.auction.feature_groups.feature_set import FeatureSet
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.history import evenly_spaced, on_rows
from relval.auction.models import layers
from relval.auction.models.batches import batches
from relval.auction.models.network import SIDES, Network, NetworkInputs
from relval.auction.models.validation import beats_zero, split
from relval.auction.settings import ModelSettings
lazy from relval.training import descend, padded_size

# Chosen on real days 271 to 390 of 13 stocks, and on the simulator.
_DAYS, _STOCKS, _MOST_PASSES = 8, 12, 30
_NARROW_RATE, _WIDE_RATE, _DECAY, _DROPOUT = 3e-3, 1e-2, 0.3, 0.2
_OVERLAP = 2  # it needs every tick of a day, and those say less than the trees' spaced ones


def fit_network(
    past: Sequence[Day],
    feature_set: FeatureSet,
    user_groups: Sequence[FeatureGroup],
    settings: ModelSettings,
    seed: int,
) -> tuple[tuple[Network, Network], int]:
    """Return the model without the last days and the one with them, and the rows learned from.

    A narrow and a wide network are tried on the last days. If the better beats zero there, a
    second like it learns from all the days, and the two are averaged. Otherwise the model
    forecasts zero. Beyond twice ``most_rows``, days are left out evenly.
    """
    train, watch = split(past) if len(past) > 1 else (past, ())
    stocks = np.unique(np.concatenate([day.stock_id for day in past]))
    idle = Network(NetworkInputs.of(train, feature_set, user_groups), stocks)
    cells = sum(day.present.size for day in past)
    days = evenly_spaced(past, max(len(past) * _OVERLAP * settings.most_rows // cells, 2))
    examples = _examples(idle, days, feature_set, user_groups)
    rows = int(np.count_nonzero(examples.labels[..., 1]))
    early = sum(day.date_id <= train[-1].date_id for day in days)
    narrow = _adding(idle, examples, early, settings.steps, seed, False)
    if not watch:
        return (narrow, narrow), rows
    trials = {False: narrow, True: _adding(idle, examples, early, settings.steps, seed, True)}
    tests = batches(watch, feature_set, user_groups)
    forecasts: dict[bool, list[np.ndarray]] = {is_wide: [] for is_wide in trials}
    errors = dict.fromkeys(trials, 0.0)
    for day, test in zip(watch, tests, strict=True):
        features = feature_set.matrix(day, user_groups)
        for is_wide, trial in trials.items():
            made = trial.run(None, features, day.present, day.stock_id)[0][~np.isnan(day["target"])]
            forecasts[is_wide].append(made)
            errors[is_wide] += np.abs(made - test.targets).sum()
    is_wide = min(errors, key=errors.__getitem__)
    if not beats_zero(forecasts[is_wide], tests):
        return (idle, idle), rows
    trial = trials[is_wide]
    return (trial, _adding(trial, examples, len(days), settings.steps, seed, is_wide)), rows


class Examples(NamedTuple):
    """Whole days of single stocks, in order of day, with spare room so that folds share a shape.

    Attributes
    ----------
    features : (examples, ticks, inputs)
    labels : (examples, ticks, 3) the target over its expected size; that size, or 0 where there
        is no target; and 1 where there is a row.
    places : (examples,) each one's place among the stocks.
    core : (days, stocks, ticks, core + 1) the core columns and a 1, or zeros where there is no row.
    bounds : (days + 1,) where each day's examples begin.
    """

    features: np.ndarray
    labels: np.ndarray
    places: np.ndarray
    core: np.ndarray
    bounds: np.ndarray


def _examples(
    network: Network,
    days: Sequence[Day],
    feature_set: FeatureSet,
    user_groups: Sequence[FeatureGroup],
) -> Examples:
    """Lay out days, whose stocks must all be among the network's, to learn from."""
    bounds = np.cumsum([0, *(len(day.stock_id) for day in days)])
    places = np.concatenate([places_in(network.stocks, day.stock_id) for day in days])
    places = np.resize(places, padded_size(len(places)))
    shape = padded_size(len(days)), len(network.stocks), TICKS, len(network.inputs.core) + 1
    features = np.zeros((len(places), TICKS, len(network.inputs.sign)), np.float32)
    labels = np.zeros((len(places), TICKS, 3), np.float32)
    core = np.zeros(shape, np.float32)
    for place, day in enumerate(days):
        inputs, size = network.inputs.apply(feature_set.matrix(day, user_groups))
        ticks, stocks = np.nonzero(day.present)
        own, ones = bounds[place] + stocks, np.ones(len(size))
        target = on_rows(day, day.target) / (size * network.inputs.unit)
        weight = np.where(np.isnan(target), 0, size)
        features[own, ticks] = inputs
        labels[own, ticks] = np.column_stack([np.nan_to_num(target), weight, ones])
        core[place, places[own], ticks] = np.column_stack([inputs[:, network.inputs.core], ones])
    return Examples(features, labels, places, core, bounds)


def _adding(
    network: Network, examples: Examples, days: int, steps: int, seed: int, is_wide: bool
) -> Network:
    """With one more network, trained on the first so many days of the examples."""
    rng, bounds = np.random.default_rng([seed, len(network.weights)]), examples.bounds[: days + 1]
    steps = min(steps, math.ceil(_MOST_PASSES * len(examples.places) / (_DAYS * _STOCKS)))
    drawn = np.searchsorted(bounds, rng.integers(bounds[-1], size=(steps, _DAYS)), "right") - 1
    rows = np.array(
        [
            np.resize(rng.permutation(np.arange(*bounds[day : day + 2])), _STOCKS)
            for day in drawn.flat
        ]
    ).reshape(steps, _DAYS, _STOCKS)
    side = rng.choice(SIDES, rows.shape)
    kept = rng.random((*rows.shape, len(network.inputs.sign)), np.float32) >= _DROPOUT
    factors = np.where(side < 0, network.inputs.sign, 1) * kept / np.float32(1 - _DROPOUT)
    start = layers.starting_weights(
        rng,
        len(network.inputs.sign),
        len(network.inputs.core),
        len(network.stocks),
        is_wide=is_wide,
    )
    weights = descend(
        layers.loss,
        start,
        examples[:4],
        (rows, rows, rows, drawn),
        rate=_WIDE_RATE if is_wide else _NARROW_RATE,
        decay=_DECAY,
        columns=np.concatenate([side, np.full_like(side, is_wide), factors], axis=-1),
    )
    return replace(network, weights=(*network.weights, weights))
