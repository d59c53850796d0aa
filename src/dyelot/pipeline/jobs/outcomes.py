"""Let a job go on past a step that fails, and fail at its end."""

from collections.abc import Iterator
from contextlib import contextmanager

from dyelot.errors import DyelotError, InputError
from dyelot.feedback.summary import Summary


class JobError(DyelotError):
    """Some steps of a job failed."""

    summary: Summary
    """Of the others, which are published."""


class RefusedJobError(JobError, InputError):
    """Each step that failed did so as its input was refused."""


class StepOutcomes:
    """What has become of a job's steps."""

    def __init__(self) -> None:
        self.done: list[Summary] = []
        self._faults: list[tuple[str, Exception]] = []

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Note the block's failure instead of raising it."""
        try:
            yield
        except Exception as error:
            self.fail(name, error)

    def fail(self, name: str, error: Exception) -> None:
        self._faults.append((name, error))

    def raise_faults(self, summary: Summary) -> None:
        """Raise for every step that failed, if any did. A bug is raised as it is."""
        errors = [error for _, error in self._faults]
        for error in errors:
            if not isinstance(error, DyelotError):
                raise error
        if not errors:
            return
        steps_by_cause: dict[str, list[str]] = {}
        for name, error in self._faults:
            steps_by_cause.setdefault(str(error), []).append(name)
        lines = [f"{', '.join(names)} failed: {cause}" for cause, names in steps_by_cause.items()]
        if self.done:
            lines.append("The other steps are published.")
        refused = all(isinstance(error, InputError) for error in errors)
        failure = (RefusedJobError if refused else JobError)("\n".join(lines))
        failure.summary = summary
        raise failure
