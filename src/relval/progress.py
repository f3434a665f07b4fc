"""Progress of long work. The library stays silent unless a caller listens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Called with a task's description, the steps done, and the steps in all."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Listener | None) -> Iterator[None]:
    """Send progress to `listener`, or nowhere, within the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items`, reporting each one as it is finished."""
    report = _listener.get() or (lambda *_: None)
    report(description, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        report(description, done, total)
