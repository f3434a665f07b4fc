"""Relative-value research that cannot see the future.

Each study is a subpackage whose functions are its commands: `pairs`, `statarb`, `options` and
`auction`. Names are imported on first use.
"""

lazy from relval import auction, options, pairs, statarb
lazy from relval.api.auditing import audit
lazy from relval.api.combination import combine
lazy from relval.api.demonstration import demo
lazy from relval.api.inspection import inspect
lazy from relval.api.run_folders import load, runs, trials
lazy from relval.data import read_prices
lazy from relval.engine import Ensemble, Result, SavedRun
lazy from relval.errors import RelvalError
lazy from relval.leaks import LeakReport, find_leaks
lazy from relval.settings import FileOptions, PredictSettings, QuoteOptions
lazy from relval.version import __version__

__all__ = [
    "Ensemble",
    "FileOptions",
    "LeakReport",
    "PredictSettings",
    "QuoteOptions",
    "RelvalError",
    "Result",
    "SavedRun",
    "__version__",
    "auction",
    "audit",
    "combine",
    "demo",
    "find_leaks",
    "inspect",
    "load",
    "options",
    "pairs",
    "read_prices",
    "runs",
    "statarb",
    "trials",
]
