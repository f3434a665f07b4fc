"""The leak finder: if only the future changes, nothing up to now may move."""

from relval.leaks.differences import Keyed, furthest, keyed, leaks_between
from relval.leaks.findings import Leak, LeakReport
from relval.leaks.search import BLIND, find_leaks

__all__ = [
    "BLIND",
    "Keyed",
    "Leak",
    "LeakReport",
    "find_leaks",
    "furthest",
    "keyed",
    "leaks_between",
]
