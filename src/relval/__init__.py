"""Relative-value research that cannot see the future.

Each study is a subpackage whose functions are its commands: `pairs`, `statarb`, `options` and
`auction`. Names are imported on first use.
"""

from typing import TYPE_CHECKING

from relval import lazy
from relval.errors import RelvalError

if TYPE_CHECKING:
    from relval import auction, options, pairs, statarb
    from relval.api.auditing import audit
    from relval.api.demonstration import demo
    from relval.api.inspection import inspect
    from relval.api.saved import load, runs, trials
    from relval.data import read_prices
    from relval.engine import Result
    from relval.leaks import find_leaks

__all__ = [
    "RelvalError", "Result", "auction", "audit", "demo", "find_leaks", "inspect", "load", "options",
    "pairs", "read_prices", "runs", "statarb", "trials",
]  # fmt: skip

__getattr__ = lazy.exports(
    __name__,
    {
        "pairs": "pairs",
        "statarb": "statarb",
        "options": "options",
        "auction": "auction",
        "Result": "engine",
        "read_prices": "data",
        "find_leaks": "leaks",
        "audit": "api.auditing",
        "demo": "api.demonstration",
        "inspect": "api.inspection",
        "load": "api.saved",
        "runs": "api.saved",
        "trials": "api.saved",
    },
)
