"""Stat-arb: a stock against a twin built from the whole market."""

from typing import TYPE_CHECKING

from relval import lazy

if TYPE_CHECKING:
    from relval.statarb.replication import replicate
    from relval.statarb.study import run

__all__ = ["replicate", "run"]

__getattr__ = lazy.exports(__name__, {"replicate": "replication", "run": "study"})
