"""The leak finder: if only the future changes, nothing up to now may move."""

from relval.leaks.differences import KeyedOutput, furthest, keyed, leaks_between
from relval.leaks.findings import Leak, LeakReport
from relval.leaks.search import BLIND_SPOTS, find_leaks

__all__ = [
    "BLIND_SPOTS",
    "KeyedOutput",
    "Leak",
    "LeakReport",
    "find_leaks",
    "furthest",
    "keyed",
    "leaks_between",
]
