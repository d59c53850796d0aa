"""A run in progress, which the steps of a flow pass to each other."""

from collections.abc import Sequence

from dyelot.errors import Failure
from dyelot.feedback.read_summary import ReadSummary, combine_read_summaries
from dyelot.feedback.summary import Summary
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer


class OpenRun:
    """A run that has started on a locked store, and the summary that it has gathered so far.

    This is not a dataclass, because Prefect searches every field of a dataclass that is passed
    to a task.
    """

    def __init__(self, writer: Writer, run: Run, title: str) -> None:
        self.writer = writer
        self.run = run
        self.title = title  # the summary's heading
        self.facts: dict[str, str] = {}  # the summary's labelled lines: the text for each label
        self.notes: list[str] = []  # the warnings and advice that follow those lines
        self.failures: list[Failure] = []

    def add_read_summaries(self, readings: Sequence[ReadSummary]) -> None:
        """Add to the summary how each source file was read."""
        facts, notes = combine_read_summaries(readings)
        self.facts |= facts
        self.notes += notes

    def commit(self) -> Summary:
        """Publish all of the run's pending changes to the store, and return its summary."""
        self.writer.complete(self.run)
        return self.summary()

    def summary(self) -> Summary:
        """Return what the user is shown about the run: its counts, facts, notes and failures."""
        summary = self.writer.summary(self.run, self.title, self.facts, self.notes)
        summary.failures = self.failures
        return summary
