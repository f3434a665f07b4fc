"""Gradient descent in jax and optax, for every network. Only a fit imports this module."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

# One thread: folds and targets are the parallel work, and sums keep their order on any machine.
os.environ.setdefault("PJRT_NPROC", "1")
# By default jax takes three quarters of a GPU in each process, which leaves none for a second.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import optax

Loss = Callable[[Any, Any, Any, Any], Any]
"""``loss(jnp, weights, batch, columns)``: a batch is some rows of each of the data's arrays."""


def descend(
    loss: Loss,
    weights: Any,
    data: tuple[np.ndarray, ...],
    batches: np.ndarray | tuple[np.ndarray, ...],
    *,
    rate: float,
    decay: float = 0.0,
    columns: np.ndarray | None = None,
) -> Any:
    """Minimise `loss` by Adam, with a rate that falls to zero along a cosine.

    Parameters
    ----------
    weights : a tree of arrays to start from. The result is one like it, in numpy.
    data : arrays with a row for each day.
    batches : (steps, size) the rows of each step, or such an array for each of the data's.
    decay : how hard the weights are drawn towards zero, as in AdamW.
    columns : (steps, count) the columns that each step scores, for a loss that samples them,
        or whatever else it draws at each step.
    """
    single = functools.partial(np.asarray, dtype=np.float32)
    arrays = jax.tree.map(single, (weights, data, rate, decay))
    rows = batches if isinstance(batches, tuple) else (batches,) * len(data)
    return jax.tree.map(np.array, _descend(loss, rows, columns, *arrays))


@functools.partial(jax.jit, static_argnums=0)
def _descend(
    loss: Loss, rows: Any, columns: Any, weights: Any, data: Any, rate: Any, decay: Any
) -> Any:
    steps = len(rows[0])
    adam = optax.adamw(optax.cosine_decay_schedule(rate, steps), weight_decay=decay)

    def update(step: Any, carried: Any) -> Any:
        weights, moments = carried
        batch = tuple(array[own[step]] for array, own in zip(data, rows, strict=True))
        scored = None if columns is None else columns[step]
        gradient = jax.grad(loss, argnums=1)(jnp, weights, batch, scored)
        change, moments = adam.update(gradient, moments, weights)
        return optax.apply_updates(weights, change), moments

    return jax.lax.fori_loop(0, steps, update, (weights, adam.init(weights)))[0]


def unrolled(cell: Callable[[Any, Any], Any], start: Any, inputs: Any) -> Any:
    """Within a loss: the state after each ``cell(state, input)``, along the first axis."""
    return jax.lax.scan(lambda state, now: (cell(state, now),) * 2, start, inputs)[1]


def shuffled_batches(
    rng: np.random.Generator, rows: np.ndarray, steps: int, size: int
) -> np.ndarray:
    """(steps, size) of `rows`, in one shuffled pass after another."""
    passes = [rng.permutation(rows) for _ in range(steps * size // len(rows) + 1)]
    return np.concatenate(passes)[: steps * size].reshape(steps, size).astype(np.int32)


def padded(array: np.ndarray, *axes: int) -> np.ndarray:
    """Add zeros along `axes` up to one of a few sizes, so that folds share compiled code."""
    extra = [(0, 0)] * array.ndim
    for axis in axes:
        extra[axis] = (0, padded_size(array.shape[axis]) - array.shape[axis])
    return np.pad(array, extra)


def padded_size(size: int) -> int:
    """The length that `padded` gives an axis: a multiple of 16, and at most a quarter more."""
    return size + -size % max(16, 2 ** (size.bit_length() - 3))


def random_layer(rng: np.random.Generator, inputs: int, outputs: int) -> tuple[Any, Any]:
    """Glorot's starting weights, and zero biases."""
    spread = np.float32(np.sqrt(2 / (inputs + outputs)))
    weights = spread * rng.standard_normal((inputs, outputs), np.float32)
    return weights, np.zeros(outputs, np.float32)
