"""A reference to large data that one task of a load passes to the next."""

from typing import Generic, TypeVar

T = TypeVar("T")


class StepResult(Generic[T]):
    """Wraps a step's large result, such as a listing, to keep Prefect from searching or keeping it.

    Prefect searches every list and dataclass in a task's arguments, and may keep the arguments in
    memory long after the task has ended. It does not look inside this object, and `release` frees
    the data even if Prefect still refers to the object.
    """

    def __init__(self, value: T) -> None:
        self.value = value

    def release(self) -> None:
        """Drop the data, so that its memory can be freed."""
        del self.value
