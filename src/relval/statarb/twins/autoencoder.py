"""Our twin: one autoencoder for all stocks at once, on top of a linear path.

The encoder is linear, so a stock's own term can be taken out of the code exactly. That gives each
stock a blind code for the price of a subtraction, where the paper needs a network for each. A
shared tanh decoder bends the code, and each stock has a linear head. Training rebuilds stocks from
their blind codes, just as use does.

A short code misses what only a few stocks share, which ridge sees. So the twin is ridge's, moved
toward the network's, and toward or away from the factor model that the network started as. How far
is fitted on days that none of the three had seen.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from relval.statarb.twins import linear
from relval.statarb.twins.linear import LinearTwin, Spectrum, others_mean
from relval.store import storable
lazy from relval.training import descend, padded, random_layer, shuffled_batches

_CODE, _HIDDEN = 16, 32
_STEPS, _DAYS, _STOCKS, _RATE = 600, 32, 32, 1e-2
_LINE_DECAY, _BEND_DECAY = 0.03, 0.1


@storable("statarb.autoencoder")
@dataclass(frozen=True)
class Autoencoder:
    """The linear path, the factor model, the network's weights by name, and the (2,) `blend`:
    how far to move from the path toward the network, and toward the factor model."""

    path: LinearTwin
    factors: LinearTwin
    weights: dict[str, np.ndarray]
    blend: np.ndarray

    @classmethod
    def trained(
        cls, scaled: np.ndarray, rows: np.ndarray, penalty: float, blend: np.ndarray, seed: int
    ) -> Self:
        """Fit all three on some `rows`."""
        basis = linear.spectrum(scaled[rows])
        weights = _train(scaled, rows, basis, np.random.default_rng(seed))
        return cls(linear.ridge(basis, penalty), linear.pca(basis, _CODE), weights, blend)

    def estimate(self, scaled: np.ndarray) -> np.ndarray:
        """Each stock from the others, by day."""
        straight, steps = self.parts(scaled)
        return straight + steps @ self.blend

    def parts(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The path's estimate, and the (days, stocks, 2) steps from it to the other two."""
        straight = self.path.estimate(scaled)
        others = _rebuild(self.weights, scaled), self.factors.estimate(scaled)
        return straight, np.stack([other - straight for other in others], axis=2)


def fit_autoencoder(scaled: np.ndarray, penalty: float, seed: int) -> Autoencoder:
    """Train on (days, stocks) scaled data. A first try keeps one week in five, for the blend."""
    rows = np.flatnonzero(np.isfinite(scaled).any(axis=1))
    held_out = np.arange(len(rows))[::-1] // 5 % 5 == 0
    unseen = scaled[rows[held_out]]
    trial = Autoencoder.trained(scaled, rows[~held_out], penalty, np.zeros(2), seed)
    straight, steps = trial.parts(unseen)
    known = np.isfinite(unseen)
    misses, steps = (unseen - straight)[known], steps[known]
    doubt = 10 * np.mean(misses**2) + 1e-12  # a prior on the blend, with an SD of about 0.3
    blend = np.linalg.solve(steps.T @ steps + doubt * np.eye(2), steps.T @ misses)
    return Autoencoder.trained(scaled, rows, penalty, blend, seed)


def _train(
    scaled: np.ndarray, rows: np.ndarray, basis: Spectrum, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Start as a factor model, with bends mostly in the largest factors, which are best known."""
    stocks, code = scaled.shape[1], basis.room(_CODE)
    vectors, sds = basis.vectors[:code].T, np.sqrt(basis.values[:code])
    size = 3 * np.sqrt(stocks)  # Adam's steps are of one size, so large weights change slowly
    start = {
        "encoder": padded(vectors * size, 0),
        "gain": -np.log(sds * size),
        "emphasis": np.log(5 * (sds / sds[0]) ** 2),
        "first": rng.standard_normal((code, _HIDDEN)) / 2,
        "first_bias": rng.standard_normal(_HIDDEN) * 2.5,
        "second": random_layer(rng, _HIDDEN, _HIDDEN)[0],
        "shared": np.zeros(code + _HIDDEN),
        "heads": padded(np.hstack([vectors * sds, np.zeros((stocks, _HIDDEN))]), 0),
    }
    known, mean = np.isfinite(scaled), others_mean(scaled)
    data = tuple(padded(each, 0, 1) for each in (np.where(known, scaled, mean), known, mean))
    days = shuffled_batches(rng, rows, _STEPS, _DAYS)
    picks = shuffled_batches(rng, np.arange(stocks), _STEPS, _STOCKS)
    weights = descend(_loss, start, data, days, rate=_RATE, columns=picks)
    return weights | {name: weights[name][:stocks] for name in ("encoder", "heads")}


def _loss(xp: Any, weights: Any, batch: Any, stocks: Any) -> Any:
    """The squared error of some `stocks`, each rebuilt with the others' mean in its own place."""
    x, known, mean = batch
    encoder, heads = _encoder(xp, weights), weights["heads"][stocks]
    codes = (x @ encoder)[:, None] + (mean - x)[:, stocks, None] * encoder[stocks]
    errors = (_decode(xp, weights, codes) * (weights["shared"] + heads)).sum(axis=2) - x[:, stocks]
    decay = np.repeat([_LINE_DECAY, _BEND_DECAY], [encoder.shape[1], _HIDDEN])
    return (known[:, stocks] * errors**2).mean() + (heads**2 @ decay).mean()


def _rebuild(weights: dict[str, np.ndarray], scaled: np.ndarray) -> np.ndarray:
    """Decode each stock from the code that the day would have had with that stock blank."""
    weights = {name: array.astype(float) for name, array in weights.items()}
    encoder, heads = _encoder(np, weights), weights["shared"] + weights["heads"]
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


def _decode(xp: Any, weights: Any, code: Any) -> Any:
    """The code, and its bends."""
    first = xp.exp(weights["emphasis"])[:, None] * weights["first"]
    bends = xp.tanh(xp.tanh(code @ first + weights["first_bias"]) @ weights["second"])
    return xp.concatenate([code, bends], axis=-1)
