"""An exponential that makes no call, so that the loops around it vectorise."""

from relval.kernels import inline_kernel


@inline_kernel
def vector_exp(x: float) -> float:
    """Return ``exp(x)``, good to 1e-11 of ``max(1, exp(x))`` for x from -40 to 10."""
    y = x * (1 / 64)
    e = 1 / 720 + y * (1 / 5040 + y * (1 / 40320 + y * (1 / 362880)))
    e = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * e)))))
    e *= e
    e *= e
    e *= e
    e *= e
    e *= e
    return e * e
