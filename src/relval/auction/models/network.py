"""A network that reads each stock's ticks so far, and the other stocks at this tick.

jax trains it, on a GPU if there is one. numpy makes every forecast, a tick at a time and for the
stocks present alone, so that a run and the live model do the same arithmetic.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from relval.auction.day import TICKS, Day, places_in
from relval.auction.feature_groups.feature_set import FeatureSet
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.models import layers
from relval.auction.models.batches import batches, concatenate_batches, materialise, sample_batches
from relval.auction.models.boosted_linear import LinearBase
from relval.auction.models.layers import LAGS, MEMORY, Weights
from relval.auction.models.linear import Scaler
from relval.auction.models.mirror import Mirror
from relval.store import storable

_CORE = (
    "book_lean", "auction_lean", "auction_lean_change", "reference_gap", "near_gap",
    "wap_return_1", "mid_return_6",
)  # fmt: skip
"""The columns that a stock shows to the others. Each changes sign in the mirror."""

_SAMPLE_ROWS = 100_000
SIDES = np.array([1, -1], np.float32)[:, None]
_SQUEEZE = 2


@storable("auction.NetworkInputs")
@dataclass(frozen=True, eq=False)
class NetworkInputs:
    """How features become the network's inputs.

    Attributes
    ----------
    base : gives each row's expected absolute target, over the mean one, which is `unit`.
    sign : (inputs,) what the mirror does to each input.
    core : the places of the core columns among the inputs.
    """

    base: LinearBase
    unit: float
    scaler: Scaler
    sign: np.ndarray
    core: np.ndarray

    @classmethod
    def of(
        cls, days: Sequence[Day], feature_set: FeatureSet, user_groups: Sequence[FeatureGroup]
    ) -> Self:
        """Fit on a sample of the days and their images."""
        sample = materialise(sample_batches(batches(days, feature_set, user_groups), _SAMPLE_ROWS))
        mirror = Mirror.of(feature_set, days, user_groups)
        base = LinearBase.fit(sample, np.where(feature_set.owners == "risk", "risk", ""))
        features, stocks, targets = concatenate_batches(mirror.doubled(sample))
        scaler = Scaler.of(_with_size(features, base.predict(features, stocks)[1]), centred=True)
        core = np.flatnonzero(np.isin(feature_set.names, _CORE))
        unit = max(float(np.abs(targets).mean()), 1e-12)
        return cls(base, unit, scaler, np.append(mirror.sign, np.float32(1)), core)

    def apply(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs as float32 (rows, inputs), with their tails drawn in, and each row's size."""
        size = self.base.predict(features, np.zeros(features.shape[1]))[1]
        tamed = self.scaler.apply(_with_size(features, size)).T.astype(np.float32, order="C")
        return np.arcsinh(_SQUEEZE * tamed), size


class Memory(NamedTuple):
    """What the networks keep of the day so far.

    Attributes
    ----------
    hidden : (networks, sides, stocks, memory)
    core : (lags + ticks, stocks, core) each tick's core columns, after some rows of zeros.
    """

    stocks: np.ndarray
    hidden: np.ndarray
    core: np.ndarray

    @classmethod
    def blank(cls, stocks: np.ndarray, networks: int, core: int) -> Self:
        """As at the start of a day."""
        hidden = np.zeros((networks, len(SIDES), len(stocks), MEMORY), np.float32)
        return cls(stocks, hidden, np.zeros((LAGS + TICKS, len(stocks), core), np.float32))

    def continuing(self, earlier: Memory | None) -> Self:
        """Fill this from an earlier tick's, whose stocks are among these."""
        if earlier:
            is_same = len(earlier.stocks) == len(self.stocks)
            places = slice(None) if is_same else places_in(self.stocks, earlier.stocks)
            self.hidden[:, :, places], self.core[:, places] = earlier.hidden, earlier.core
        return self


@storable("auction.Network")
@dataclass(frozen=True, eq=False)
class Network:
    """The mean of some networks, each over the market and its mirror image.

    With no `weights` it isn't trusted, and forecasts zero.
    """

    inputs: NetworkInputs
    stocks: np.ndarray
    weights: tuple[Weights, ...] = ()

    @property
    def trusted(self) -> bool:
        """Whether it forecasts anything."""
        return bool(self.weights)

    def run(
        self,
        memory: Memory | None,
        features: np.ndarray,
        present: np.ndarray,
        stocks: np.ndarray,
        first: int = 0,
    ) -> tuple[np.ndarray, Memory | None]:
        """Forecast the ticks from `first` on, as (ticks, stocks), and return the next memory.

        `features` are (columns, rows) for the cells that are `present`.
        """
        forecasts = np.where(present, 0.0, np.nan)
        if not self.trusted:
            return forecasts, None
        inputs, size = self.inputs.apply(features)
        blank = Memory.blank(stocks, len(self.weights), len(self.inputs.core))
        memory, stop = blank.continuing(memory), 0
        for row in np.flatnonzero(present.any(axis=1)).tolist():
            here = np.flatnonzero(present[row])
            rows = slice(stop, stop := stop + len(here))
            made = self._step(memory, first + row, here, inputs[rows])
            forecasts[row, here] = made * size[rows] * self.inputs.unit
        return forecasts, memory

    def _step(self, memory: Memory, tick: int, here: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """One tick for the stocks at the places `here`. It writes to `memory`."""
        core, places = inputs[:, self.inputs.core], places_in(self.stocks, memory.stocks[here])
        shown = np.zeros((len(self.stocks) + 1, core.shape[1] + 1), np.float32)
        shown[places, :-1], shown[places, -1] = core, 1
        recent = memory.core[tick : tick + LAGS, here][::-1]
        memory.core[tick + LAGS, here] = core
        views, total = np.stack([inputs, inputs * self.inputs.sign]), np.zeros(len(here))
        for weights, looks, hidden in zip(self.weights, self._looks, memory.hidden, strict=True):
            around = layers.context(np, weights, (looks @ shown[:-1])[places], recent)
            seen = layers.encoded(np, weights, views, SIDES[..., None] * around)
            now = layers.remembered(np, weights, hidden[:, here], layers.gate_inputs(weights, seen))
            hidden[:, here] = now
            total += layers.output(np, weights, seen, now, SIDES).sum(axis=0)
        return total / (len(SIDES) * len(self.weights))

    @functools.cached_property
    def _looks(self) -> list[np.ndarray]:
        """Each network's attention, with a last row for a new stock, which none looks at."""
        places = np.arange(len(self.stocks) + 1)
        return [layers.attention(np, each, places, places[:-1]) for each in self.weights]


def _with_size(features: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.vstack([features, np.log(size)], dtype=np.float32)
