"""Relative-value research that cannot see the future.

Each study is a subpackage whose functions are its commands: `pairs`, `statarb`, `options` and
`auction`. Names are imported on first use.
"""

from relval import lazy

__getattr__, __dir__, __all__ = lazy.exports(
    __name__,
    {
        "pairs": "pairs",
        "statarb": "statarb",
        "options": "options",
        "auction": "auction",
        "errors": "RelvalError",
        "version": "__version__",
        "engine": "Result SavedRun",
        "data": "read_prices",
        "leaks": "LeakReport find_leaks",
        "settings": "FileOptions PredictSettings QuoteOptions",
        "api.auditing": "audit",
        "api.demonstration": "demo",
        "api.inspection": "inspect",
        "api.run_folders": "load runs trials",
    },
)
