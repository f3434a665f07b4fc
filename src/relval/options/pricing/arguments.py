"""The pricers' boundary: anything that broadcasts in, flat arrays for the kernels out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from relval.errors import DataError

_CONTRACT = ("spot", "strike", "maturity", "rate", "dividend", "call")


def flattened(values: Sequence[Any], *names: str) -> tuple[list[np.ndarray], tuple[int, ...]]:
    """Broadcast a contract's six values and those that `names` add; return rows, and the shape."""
    arguments = dict(zip((*_CONTRACT, *names), values, strict=True))
    arrays = [_numbers(name, value) for name, value in arguments.items()]
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        shapes = [f"{name} {a.shape}" for name, a in zip(arguments, arrays, strict=True) if a.ndim]
        raise DataError(f"These shapes don't broadcast: {', '.join(shapes)}.") from None
    return [row(np.broadcast_to(array, shape)) for array in arrays], shape


def row(array: np.ndarray) -> np.ndarray:
    """A flat, read-only array of floats. With one type of argument, a kernel compiles once."""
    flat = np.ascontiguousarray(array, dtype=float).reshape(-1)
    flat.flags.writeable = False
    return flat


def shaped(values: np.ndarray, shape: tuple[int, ...]) -> Any:
    """Undo `flattened`: an array of that shape, or a float where every argument was one."""
    return values.reshape(shape) if shape else float(values[0])


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        return np.asarray(value, dtype=float)
    except TypeError, ValueError:
        kind = "True or False" if name == "call" else "a number"
        raise DataError(f"{name} must be {kind}, or an array of them, not {value!r:.60}.") from None
