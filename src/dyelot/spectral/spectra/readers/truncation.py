"""Tell a file that was cut off within its last number from one that only lacks a line break."""

from collections.abc import Sequence

TRUNCATED_MESSAGE = "the file is cut short. If it is whole, end it with a line break"


def is_last_number_truncated(numbers: Sequence[str]) -> bool:
    """Whether all have as many characters after their point, but the last has fewer."""
    if not numbers:
        return True
    *others, last = (len(number.strip().partition(".")[2]) for number in numbers)
    return bool(numbers[-1].strip()) and len(set(others)) == 1 and last < others[0]
