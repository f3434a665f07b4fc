"""Our twin: one masked autoencoder for all stocks at once, beside a linear path.

The encoder is linear, so a stock's own term can be taken out of the code exactly. That gives each
stock a blind code for the price of a subtraction, where the paper needs a network for each. A
shared tanh decoder bends the code, and each stock has a linear head. Training hides a random share
of the stocks each day and rebuilds them. The estimate is a blend with the ridge twin's, in the
proportion that did best on days that neither had seen.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.statarb.twins import linear
from relval.statarb.twins.linear import Linear, others_mean
from relval.store import storable

_CODE, _HIDDEN = 16, 32
_STEPS, _BATCH, _RATE = 600, 64, 1e-2
_HIDE = 0.2
_DECAY, _SPREAD, _SHOWN = 0.05, 2.0, 0.0


@storable("statarb.autoencoder")
@dataclass(frozen=True)
class Autoencoder:
    """The linear path, the network's weights by name, and the network's `share` of the blend."""

    path: Linear
    weights: dict[str, np.ndarray]
    share: float

    def estimate(self, scaled: np.ndarray) -> np.ndarray:
        """Each stock from the others, by day."""
        straight = self.path.estimate(scaled)
        return straight + self.share * (_rebuild(self.weights, scaled) - straight)


def fit_autoencoder(scaled: np.ndarray, path: Linear, penalty: float, seed: int) -> Autoencoder:
    """Train on (days, stocks) scaled data, keeping one week in six to choose the blend."""
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(np.isfinite(scaled).any(axis=1))
    held_out = np.arange(len(rows))[::-1] // 5 % 6 == 0
    unseen, basis = scaled[rows[held_out]], linear.spectrum(scaled[rows[~held_out]])
    trial = _train(scaled, rows[~held_out], basis, rng)
    straight = linear.ridge(basis, penalty).estimate(unseen)
    known = np.isfinite(unseen)
    miss, step = (unseen - straight)[known], (_rebuild(trial, unseen) - straight)[known]
    share = float(np.clip(miss @ step / (step @ step + 1e-12), 0, 1))
    return Autoencoder(path, _train(scaled, rows, basis, rng), share)


def _train(
    scaled: np.ndarray, rows: np.ndarray, basis: linear.Spectrum, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Start from the principal components, so that the network begins as a factor model."""
    from relval.statarb.twins.training import descend, padded, random_layer, shuffled_batches

    stocks = scaled.shape[1]
    code = basis.room(_CODE)
    vectors, sds = basis.vectors[:code].T, np.sqrt(basis.values[:code])
    start = {
        "encoder": padded(vectors * np.sqrt(stocks), 0),
        "gain": -np.log(sds * np.sqrt(stocks)),
        "first": random_layer(rng, code, _HIDDEN)[0] * _SPREAD,
        "first_bias": rng.standard_normal(_HIDDEN) / 2,
        "second": random_layer(rng, _HIDDEN, _HIDDEN)[0],
        "second_bias": np.zeros(_HIDDEN),
        "shared": np.zeros(code + _HIDDEN),
        "heads": padded(np.hstack([vectors * sds, np.zeros((stocks, _HIDDEN))]), 0),
    }
    data = padded(np.nan_to_num(scaled), 0, 1), padded(np.isfinite(scaled), 0, 1)
    hidden = padded(rng.random((1009, stocks)) < _HIDE, 1)
    present = padded(np.ones((len(scaled), stocks)), 0, 1)
    batches = shuffled_batches(rng, rows, _STEPS, _BATCH)
    weights = descend(_loss, start, (*data, present), batches, rate=_RATE, noise=hidden)
    return weights | {name: weights[name][:stocks] for name in ("encoder", "heads")}


def _loss(xp: Any, weights: Any, batch: Any, hide: Any) -> Any:
    x, known, present = batch
    shown = known * (1 - hide)
    mean = (x * shown).sum(axis=1, keepdims=True) / xp.maximum(shown.sum(axis=1, keepdims=True), 1)
    code = (present * xp.where(shown > 0, x, mean)) @ _encoder(xp, weights)
    errors = _decode(xp, weights, code) @ _heads(weights).T - x
    scored = xp.where(known > 0, _SHOWN + hide, 0)
    return (scored * errors**2).sum() / (len(x) * (_HIDE + _SHOWN)) + _DECAY * (
        weights["heads"] ** 2
    ).sum()


def _rebuild(weights: dict[str, np.ndarray], scaled: np.ndarray) -> np.ndarray:
    """Decode each stock from the code that the day would have had with that stock hidden."""
    weights = {name: array.astype(float) for name, array in weights.items()}
    encoder, heads = _encoder(np, weights), _heads(weights)
    known, x, mean = np.isfinite(scaled), np.nan_to_num(scaled), others_mean(scaled)
    seen, blanks = x @ encoder, ~known @ encoder
    rebuilt = np.empty(scaled.shape)
    for day in range(len(x)):
        own = (mean[day] * known[day] - x[day])[:, None] * encoder
        codes = seen[day] + mean[day, :, None] * blanks[day] + own
        rebuilt[day] = np.einsum("ij,ij->i", _decode(np, weights, codes), heads)
    return rebuilt


def _encoder(xp: Any, weights: Any) -> Any:
    return weights["encoder"] * xp.exp(weights["gain"])


def _heads(weights: Any) -> Any:
    return weights["shared"] + weights["heads"]


def _decode(xp: Any, weights: Any, code: Any) -> Any:
    """The code, and its bends."""
    inner = xp.tanh(code @ weights["first"] + weights["first_bias"])
    bends = xp.tanh(inner @ weights["second"] + weights["second_bias"])
    return xp.concatenate([code, bends], axis=1)
