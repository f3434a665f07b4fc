"""How numba kernels are compiled: cached on disk, free of the GIL, with IEEE division."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np


def _compiler[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """numba caches beside the source or, where that is read-only, in the user's cache folder."""
    jit = functools.partial(numba.njit, nogil=True, error_model="numpy", **options)

    def compiled(function: F) -> F:
        try:
            return cast(F, jit(cache=True)(function))
        except RuntimeError:  # neither can be written, so every start compiles
            return cast(F, jit()(function))

    return compiled


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function with strict floating-point arithmetic."""
    return _compiler()(function)


def vector_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function whose sums may be reordered for SIMD. NaN keeps its meaning."""
    return _compiler(fastmath={"reassoc", "contract"})(function)


def inline_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a small function into its callers, where a call would cost more than its body."""
    return _compiler(inline="always")(function)


def lean_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that allocates nothing, and so need not count references to arrays."""
    return _compiler(_nrt=False, forceinline=True)(function)


def read_only(values: np.ndarray) -> np.ndarray:
    """Return a contiguous, read-only view: one type of array, so that a kernel is compiled once."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
