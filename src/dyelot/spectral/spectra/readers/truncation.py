"""Distinguish a file truncated inside its last number from one that only lacks a final newline."""

from collections.abc import Sequence

TRUNCATED_MESSAGE = (
    "the file is cut short: it ends in the middle of this line. If the file is in "
    "fact complete, add a line break at its end."
)


def is_last_number_truncated(numbers: Sequence[str]) -> bool:
    """Return whether a line's last number looks cut off, having fewer decimals than the others.

    The result is False if the other numbers differ in their count of decimal places. An empty list
    counts as truncated, and a list that ends in a blank does not.
    """
    if not numbers:
        return True
    *other_decimals, last_decimals = (len(number.strip().partition(".")[2]) for number in numbers)
    return (
        bool(numbers[-1].strip())
        and len(set(other_decimals)) == 1
        and last_decimals < other_decimals[0]
    )
