"""Errors and warnings. Each message names what is wrong, where, and the fix."""

import difflib
from collections.abc import Iterable


class RelvalError(Exception):
    """The base of every error that relval raises on purpose."""


class DataError(RelvalError, ValueError):
    """The data can't be read, or can't support what was asked of it."""


class SettingsError(RelvalError, ValueError):
    """A setting is unknown, out of range, or at odds with another."""


class ModelError(RelvalError):
    """A user's model or function could not be loaded, or failed."""


class LeakError(RelvalError):
    """A user's features depend on the future."""


class StoreError(RelvalError):
    """A run folder or an output file can't be written or opened."""


class SetupError(RelvalError):
    """Something outside relval is missing: a library, or a cluster."""


class DataWarning(UserWarning):
    """Something was left out or assumed by a function that returns only a table."""


class ConvergenceWarning(UserWarning):
    """A fit stopped before it converged."""


def join_names(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cutting a long list short.

    >>> join_names("ABCD", most=2)
    'A, B and 2 more'
    """
    names = [str(name) for name in names]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggest(name: str, known: Iterable[str]) -> str:
    """Point from a name that wasn't found to the nearest known one, or to them all."""
    known = list(known)
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from {join_names(known, 20)}."
