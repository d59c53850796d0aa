"""How long work tells whoever is watching how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]


@contextmanager
def _unseen(unit: str, total: int) -> Iterator[Advance]:
    yield lambda done: None


display: ContextVar[Display] = ContextVar("display", default=_unseen)


def track(unit: str, total: int) -> AbstractContextManager[Advance]:
    """Open a stage of `total` units. Call what it gives, from any thread, with the units done."""
    return display.get()(unit, total)
