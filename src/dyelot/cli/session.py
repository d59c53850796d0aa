"""What every command that runs a flow does around it."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from dyelot.cli.server import Server, starting_server
from dyelot.feedback.progress import show_progress
from dyelot.feedback.summary import Summary
from dyelot.settings import Settings, available_cores


class Session:
    """A command's way to Prefect. The server is still starting until the first `run`."""

    def __init__(self, settings: Settings, server: Server, stack: ExitStack) -> None:
        self._settings, self._server, self._stack = settings, server, stack
        self._connected = False

    def warm_workers(self) -> None:
        """Have the photos' workers get ready on the cores that Prefect's start leaves."""
        from dyelot.tasks.workers import photo_workers

        early = 0 if self._settings.cluster else min(self._settings.workers, available_cores() - 1)
        if early:
            self._stack.enter_context(photo_workers(self._settings.palette)).start(early)

    def check_store(self, *, create: bool = True) -> None:
        """Refuse a store that is foreign, too new or busy, without waiting for Prefect."""
        from dyelot.store.lock import store_lock

        with store_lock(self._settings.store, wait=self._settings.wait, create=create):
            pass

    def run(self, flow: Callable[..., Summary], *arguments: Any, **keywords: Any) -> Summary:
        """Run a flow under the command's settings, and print its summary."""
        from dyelot.cli.display import print_summary, progress_bar
        from dyelot.pipeline.jobs.outcomes import JobError

        if not self._connected:
            self._stack.enter_context(self._server.connected())
            self._connected = True
            gc.freeze()
            gc.enable()
        try:
            with show_progress(progress_bar):
                summary = flow(*arguments, **{"settings": self._settings, **keywords})
        except JobError as error:
            if error.summary.parts:
                print_summary(error.summary)
            raise
        print_summary(summary)
        return summary


@contextmanager
def flow_session(settings: Settings) -> Iterator[Session]:
    """Start Prefect's server, if one is needed, and let the command get ready meanwhile."""
    gc.disable()  # importing Prefect makes a million objects, none of them garbage
    try:
        with starting_server() as server, ExitStack() as stack:
            yield Session(settings, server, stack)
    except KeyboardInterrupt:
        from dyelot.cli.display import print_message

        print_message("Stopped. Finished work is kept, and the same command resumes.")
        raise
    finally:
        gc.enable()
