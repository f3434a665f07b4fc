"""The kinds of hidden unit.

Each takes (hidden, features + 1) weights, and (features + 1, rows) inputs in [-1, 1] whose last row
is ones. `slopes` writes the (hidden, features + 1, rows) derivatives of the network's output by
those weights, given the activations and the output's (hidden, 1) weights on them.
"""

import math
from typing import Literal

import numpy as np

from relval.kernels import vector_kernel
from relval.options.exponential import vector_exp

Units = Literal["tanh", "radial"]


@vector_kernel
def _tanh(values: np.ndarray) -> np.ndarray:
    """Overwrite (hidden, rows) values with their tanh. Without AVX-512, numpy's is much slower."""
    for unit in range(len(values)):
        for row in range(values.shape[1]):
            value = values[unit, row]
            small = vector_exp(-40.0 if abs(value) > 20 else -2 * abs(value))
            values[unit, row] = math.copysign((1 - small) / (1 + small), value)
    return values


class Tanh:
    """``tanh(w . x + b)``."""

    def activations(self, weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Return (hidden, rows) values."""
        return _tanh(weights @ inputs)

    def slopes(
        self,
        weights: np.ndarray,
        inputs: np.ndarray,
        units: np.ndarray,
        outgoing: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """Write the derivatives into `out`."""
        np.multiply(((1 - units * units) * outgoing)[:, None], inputs, out=out)


class Radial:
    """``exp(-exp(2 s) |x - 2 w|^2)``: a Gaussian with its centre at ``2 w``, and a log sharpness s.

    Starting weights lie within a half of zero, so the centres start out all over the inputs.
    """

    def activations(self, weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Return (hidden, rows) values."""
        offsets, sharpness = self._parts(weights, inputs)
        return np.exp(-sharpness * (offsets**2).sum(axis=1))

    def slopes(
        self,
        weights: np.ndarray,
        inputs: np.ndarray,
        units: np.ndarray,
        outgoing: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """Write the derivatives into `out`."""
        offsets, sharpness = self._parts(weights, inputs)
        pull = 2 * sharpness * units * outgoing
        out[:, :-1] = 2 * pull[:, None] * offsets
        out[:, -1] = -pull * (offsets**2).sum(axis=1)

    def _parts(self, weights: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_sharpness = np.minimum(weights[:, -1:], 50)  # a trial step may overshoot far
        return inputs[:-1] - 2 * weights[:, :-1, None], np.exp(2 * log_sharpness)


UNITS: dict[str, Tanh | Radial] = {"tanh": Tanh(), "radial": Radial()}
