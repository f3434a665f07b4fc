"""Stat-arb: a stock against a twin built from the whole market."""

from relval import lazy

__getattr__, __dir__, __all__ = lazy.exports(
    __name__,
    {
        "study": "run",
        "commands.replicate": "replicate",
        "settings": "ReplicateSettings RunSettings",
    },
)
