"""Which files a command has read, so that it never writes over one of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_inputs: ContextVar[set[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def tracking_inputs() -> Iterator[set[Path]]:
    """Collect the resolved path of every file read within the block. Nested blocks share a set."""
    found = _inputs.get()
    found = set() if found is None else found
    token = _inputs.set(found)
    try:
        yield found
    finally:
        _inputs.reset(token)


def track_input(path: Path) -> None:
    """Note that a file is being read."""
    if (found := _inputs.get()) is not None:
        found.add(path.resolve())
