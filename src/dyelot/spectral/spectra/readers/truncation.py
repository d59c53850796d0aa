"""Distinguish a file truncated inside its last number from one that only lacks a final newline."""

from collections.abc import Sequence
from statistics import median_high

TRUNCATED_MESSAGE = (
    "the file is cut short: it ends in the middle of this line. If the file is in "
    "fact complete, add a line break at its end."
)


def is_last_number_truncated(numbers: Sequence[str]) -> bool:
    """Return whether a line's last number looks cut off.

    It does if it has fewer decimals than most of the others. Among whole numbers, it does if it
    is shorter than all the others. An empty list counts as truncated, and a list that ends in a
    blank does not.
    """
    if not numbers:
        return True
    *others, last = (number.strip() for number in numbers)
    if not others or not last:
        return False
    if usual_decimals := median_high(map(_count_decimals, others)):
        return _count_decimals(last) < usual_decimals
    return len(last) < min(map(len, others))


def _count_decimals(number: str) -> int:
    return len(number.partition(".")[2])
