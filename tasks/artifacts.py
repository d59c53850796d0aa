"""The artifacts that a run leaves in Prefect: its progress, its summary and its failures."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

from dyelot.errors import Failure
from dyelot.feedback.progress import Advance
from dyelot.feedback.summary import Summary
from dyelot.io.urls import redact_text

_log = logging.getLogger(__name__)

_UPDATE_SECONDS = 2  # the shortest time between two updates of a progress artifact


class _ProgressArtifact:
    """One step's progress bar in Prefect's UI."""

    def __init__(self, unit: str, total: int) -> None:
        self._unit, self._total = unit, total
        self._done = 0
        self._lock = threading.Lock()
        self._last_update = time.monotonic()
        self._id = cast("UUID", create_progress_artifact(0, description=self._description()))

    def advance(self, count: int) -> None:
        """Count some units as done, and update the artifact if it has not been updated lately."""
        with self._lock:
            self._done += count
            is_due = time.monotonic() > self._last_update + _UPDATE_SECONDS
            if is_due:
                self._last_update = time.monotonic()
        if is_due:
            self.update()

    def update(self) -> None:
        """Send the current count to Prefect. A failure to do so does not stop the step."""
        percent = min(100 * self._done / self._total, 100) if self._total else 100
        try:
            update_progress_artifact(self._id, percent, self._description())
        except Exception as error:
            _log.debug("Could not update the progress artifact: %r", error)

    def _description(self) -> str:
        return f"{self._done:,} of {self._total:,} {self._unit}"


@contextmanager
def progress_artifact(unit: str, total: int) -> Iterator[Advance]:
    """Show a step's progress as an artifact of the current run."""
    artifact = _ProgressArtifact(unit, total)
    try:
        yield artifact.advance
    finally:
        artifact.update()


def create_summary_artifact(summary: Summary) -> None:
    """Attach a run's summary to it as Markdown, under a key such as `dyelot-sales`."""
    key = f"dyelot-{summary.title.split()[0].lower()}"
    create_markdown_artifact(summary.to_markdown(), key=key, description=f"Run {summary.run_id}")


def create_failures_artifact(flow_name: str, failures: Sequence[Failure]) -> None:
    """Attach a table of a run's failures by reason to it, if it had any."""
    rows = [
        {
            "what": failure.subject,
            "reason": redact_text(failure.reason),
            "count": failure.count,
            "example": redact_text(failure.example),
        }
        for failure in failures
    ]
    if rows:
        key = f"dyelot-{flow_name}-failures"
        create_table_artifact(rows, key=key, description="Failures by reason")
