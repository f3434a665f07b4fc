"""Relative-value research that cannot see the future.

Each study is a subpackage whose functions are its commands: `pairs`, `statarb`, `options` and
`auction`. Names are imported on first use.
"""

from typing import TYPE_CHECKING

from relval import lazy
from relval.errors import RelvalError

if TYPE_CHECKING:
    from relval import pairs
    from relval.data import read_prices
    from relval.engine import Result

__all__ = ["RelvalError", "Result", "pairs", "read_prices"]

__getattr__ = lazy.exports(
    __name__,
    {
        "pairs": "pairs",
        "statarb": "statarb",
        "options": "options",
        "auction": "auction",
        "Result": "engine",
        "read_prices": "data",
    },
)
