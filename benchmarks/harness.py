"""What a benchmark is. Each ``*_jobs.py`` has a list ``JOBS``, and ``run.py`` times them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SIZES = ("small", "usual", "large")
"""The large size is ten times the usual one."""


@dataclass(frozen=True)
class Peer:
    """Another tool on the same job.

    Attributes
    ----------
    run : does `share` of the job; a slow peer is timed on a sample and scaled up.
    check : given our answer and the peer's, raises AssertionError unless they agree.
    """

    run: Callable[[], Any]
    check: Callable[[Any, Any], None]
    share: float = 1.0


@dataclass(frozen=True)
class Case:
    """One job at one size.

    Attributes
    ----------
    size : the input in words, such as "500 assets, 750 days".
    ours : the job through Python. It is called once to warm up, and then timed.
    command : the same job's arguments for ``relval``, if it has a command.
    """

    size: str
    ours: Callable[[], Any]
    command: Sequence[str | Path] = ()
    peers: Mapping[str, Peer] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """A feature. `prepare` takes one of `SIZES` and an empty folder, and makes simulated input.

    Each case runs in a process of its own, on one thread. Peers are imported inside their `run`.
    """

    name: str
    prepare: Callable[[str, Path], Case]
