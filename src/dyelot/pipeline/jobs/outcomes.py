"""Let a job continue past a step that fails, and raise for all such steps at its end."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from dyelot.errors import DyelotError, Failure, InputError
from dyelot.feedback.summary import Summary


class JobError(DyelotError):
    """Some steps of a job failed."""

    summary: Summary
    """The summary of the steps that succeeded. Their tables are published."""


class RefusedJobError(JobError, InputError):
    """Some steps of a job failed, and in each case the cause was input that was refused."""


class StepOutcomes:
    """The summaries of a job's successful steps, and the errors of its failed ones."""

    def __init__(self) -> None:
        self.summaries: list[Summary] = []
        self._errors: list[tuple[str, Exception]] = []

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Treat the `with` block as a step of the job: if it raises, keep the error and go on."""
        try:
            yield
        except Exception as error:
            self.add_error(name, error)

    def add_error(self, step_name: str, error: Exception) -> None:
        """Record that a step failed."""
        self._errors.append((step_name, error))

    def raise_errors(self, summary: Summary) -> None:
        """Raise one `JobError` that names every failed step, if there are any.

        An unexpected exception is a bug, so it is raised as it is, with its traceback.
        """
        errors = [error for _, error in self._errors]
        for error in errors:
            if not isinstance(error, DyelotError):
                raise error
        if not errors:
            return
        failures = group_by_error("steps", self._errors)
        lines = [f"{failure.example} failed: {failure.reason}" for failure in failures]
        if self.summaries:
            lines.append("The other steps succeeded, and their results are published.")
        all_refused = all(isinstance(error, InputError) for error in errors)
        job_error = (RefusedJobError if all_refused else JobError)("\n".join(lines))
        job_error.summary = summary
        job_error.failures = failures
        raise job_error


def group_by_error(subject: str, errors: Iterable[tuple[str, Exception]]) -> list[Failure]:
    """Group (name, error) pairs by the error's message. Each group's example lists its names."""
    names_by_message: dict[str, list[str]] = {}
    for name, error in errors:
        names_by_message.setdefault(str(error), []).append(name)
    return [
        Failure(subject, message, len(names), ", ".join(names))
        for message, names in names_by_message.items()
    ]
