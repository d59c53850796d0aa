"""The set-up that the commands share for running a flow: server, workers, progress, summary."""

import gc
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dyelot.cli.server import Server, starting_server
from dyelot.errors import InputError
from dyelot.feedback.progress import show_progress
from dyelot.feedback.summary import Summary
from dyelot.settings import Settings, available_cores


class Session:
    """Runs a command's flows on a Prefect server.

    The server starts in the background, and only the first call of `run` waits for it.
    """

    def __init__(self, settings: Settings, server: Server, stack: ExitStack) -> None:
        self._settings, self._server, self._stack = settings, server, stack
        self._connected = False
        self._new_store: Path | None = None

    def start_photo_workers(self) -> None:
        """Start the worker processes for photos early, leaving one core for Prefect to start.

        No worker is started if the photos will be measured on a Dask cluster.
        """
        from dyelot.photos.palettes.workers import photo_workers

        count = 0 if self._settings.cluster else min(self._settings.workers, available_cores() - 1)
        if count:
            self._stack.enter_context(photo_workers(self._settings.palette)).start(count)

    def check_store(self, *, create: bool = True, is_job: bool = False) -> None:
        """Raise if the store is not a dyelot store, has too new a format, or is locked.

        The flow would raise the same errors, but only after waiting for Prefect's server to start.
        A job waits for the lock itself, and taking a bucket's lease twice would cost too much.
        """
        from dyelot.io.urls import is_url
        from dyelot.store.layout import WRITER_LOCK
        from dyelot.store.lock import check_store, open_layout

        with open_layout(self._settings.store) as layout:
            check_store(layout, create=create)
            if not (is_job or is_url(layout.location)):
                self._new_store = None if layout.root.exists() else layout.root
                with layout.lock(WRITER_LOCK, self._settings.wait or 0):
                    pass

    def run(self, flow: Callable[..., Summary], *arguments: Any, **keywords: Any) -> Summary:
        """Run a flow with the command's settings and a progress bar, and print its summary.

        If some steps of a job fail, the summary of the other steps is printed before raising.
        """
        from dyelot.cli.display import print_summary, progress_bar
        from dyelot.pipeline.jobs.outcomes import JobError
        from dyelot.store.lock import remove_if_empty

        if not self._connected:
            _finish_imports()
            self._stack.enter_context(self._server.connected())
            self._connected = True
            # Start-up is over. Resume garbage collection, but never scan the imported objects.
            gc.freeze()
            gc.enable()
        try:
            with show_progress(progress_bar):
                summary = flow(*arguments, **{"settings": self._settings, **keywords})
        except JobError as error:
            if error.summary.parts:
                print_summary(error.summary)
            raise
        except InputError:
            if self._new_store:
                remove_if_empty(self._new_store)
            raise
        print_summary(summary)
        return summary


def _finish_imports() -> None:
    """Load what Prefect and numba would load on first use, while the server is still starting."""
    for module in ("fastapi.encoders", "prefect.flow_engine", "prefect.task_engine"):
        importlib.import_module(module)
    if "numba" in sys.modules:
        from numba.core.registry import cpu_target

        cpu_target.target_context.refresh()


@contextmanager
def flow_session(settings: Settings) -> Iterator[Session]:
    """Yield a `Session` for running flows, while Prefect's server starts in the background.

    No server is started if `PREFECT_API_URL` names one. After Ctrl-C, a message says how to resume.
    """
    gc.disable()  # importing Prefect makes a million objects, none of them garbage
    try:
        with starting_server() as server, ExitStack() as stack:
            yield Session(settings, server, stack)
    except KeyboardInterrupt:
        from dyelot.cli.display import print_message

        print_message("Stopped. Finished work is kept. To resume, run the same command again.")
        raise
    finally:
        gc.enable()
