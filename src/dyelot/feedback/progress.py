"""Let a long step report its progress to whatever is watching: a terminal, or Prefect."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
"""Reports that this many more units are done. It may be called from any thread."""
Display = Callable[[str, int], AbstractContextManager[Advance]]
"""Shows one step's progress, given the name of its units and their total."""

_displays: ContextVar[tuple[Display, ...]] = ContextVar("displays", default=())


@contextmanager
def show_progress(display: Display) -> Iterator[None]:
    """Show the progress of the steps in this block on `display`, besides any other displays."""
    token = _displays.set(tuple(dict.fromkeys((*_displays.get(), display))))
    try:
        yield
    finally:
        _displays.reset(token)


@contextmanager
def track(unit: str, total: int) -> Iterator[Advance]:
    """Report a step's progress to every active display, such as a terminal's progress bar.

    The step has `total` units, such as photos. The yielded function takes how many more are done.
    """
    with ExitStack() as stack:
        advances = [stack.enter_context(display(unit, total)) for display in _displays.get()]

        def advance_all(count: int) -> None:
            """Tell every progress display that `count` more units are done."""
            for advance in advances:
                advance(count)

        yield advance_all
