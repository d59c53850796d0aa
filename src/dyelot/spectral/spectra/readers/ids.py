"""Distinguish a column of sample names from a column that only numbers the rows."""

import re
from collections.abc import Mapping

import polars as pl

from dyelot.io.readers.fields import normalise_heading

PREVIEW_ROWS = 1000  # rows that are inspected to decide what a column holds
_COUNTER_HEADING = re.compile(
    r"index|idx|n[or]?|num|number|row|line|seq|unnamed0|(row|scan|data|meas\w*|reading)(no|nr|number)"
)
_SKU_HEADING = re.compile(r".*sku|item.*|article.*|product.*")
_NAME_HEADINGS = (_SKU_HEADING, re.compile(r".*name|.*id|sample|specimen|label|.*code|colou?r"))
_METADATA_HEADING = re.compile(
    r".*(date|time|device|instrument|operator|user|file|library|collection|illuminant|observer"
    r"|mode|type|status|hex|note|comment|loc|target|standard)(name|id|no|s)?"
)
_BLANK_CELL = r"^[\W_]*$|^(?i:n/?a)$"
_NUMBER_OR_DATE = r"^[\d\s.,:/T+-]+([AP]M|Z)?$"
# Numbers that start at 0 or 1 are a counter even if only one row in this many is left.
_MAX_COUNTER_SPARSITY = 10
# Consecutive numbers that stay below this limit are a counter, wherever they start.
_SMALL_COUNTER_LIMIT = 100


def is_sku_heading(heading: str) -> bool:
    """Return whether a heading, such as `SKU` or `Item no`, marks a column of catalogue ids."""
    return bool(_SKU_HEADING.fullmatch(normalise_heading(heading)))


def is_row_counter(ids: pl.Series, heading: str = "") -> bool:
    """Return whether ids are only row numbers, such as 1, 2, 3, judging by values and heading.

    The ids must all be whole numbers without leading zeros, under a heading that does not suggest
    SKUs. They are then row numbers in any of these cases:

    - The heading names a counter, such as `#` or `Index`.
    - They start at 0 or 1, and are not spread too thinly.
    - They are consecutive and small.
    """
    ids = ids.head(PREVIEW_ROWS).drop_nulls()
    if ids.is_empty() or is_sku_heading(heading):
        return False
    if not ids.str.contains(r"^(0|[1-9]\d{0,8})$").all():
        return False
    if heading == "#" or _COUNTER_HEADING.fullmatch(normalise_heading(heading)):
        return True
    numbers = ids.cast(pl.Int64).unique().to_numpy()
    low, high, count = int(numbers.min()), int(numbers.max()), len(numbers)
    if low <= 1:
        return high <= _MAX_COUNTER_SPARSITY * count
    return count > 1 and high - low < count and high < _SMALL_COUNTER_LIMIT


def find_name_column(previews: Mapping[int, tuple[str, pl.Series]]) -> int | None:
    """Return the index of the column that holds the sample names, or None if no column does.

    `previews` maps each column's index to its heading and first cells. A SKU heading is preferred,
    then a heading such as `Name`, then the first column of unique text. Row counters, metadata and
    columns with blanks are never chosen.
    """
    candidates = {
        column: (normalise_heading(heading), cells)
        for column, (heading, cells) in previews.items()
        if not cells.fill_null("").str.contains(_BLANK_CELL).any()
        and not is_row_counter(cells, heading)
        and not _METADATA_HEADING.fullmatch(normalise_heading(heading))
    }
    for pattern in _NAME_HEADINGS:
        matching = [
            column for column, (heading, _) in candidates.items() if pattern.fullmatch(heading)
        ]
        if matching:
            return max(matching, key=lambda column: candidates[column][1].n_unique())
    for column, (_, cells) in candidates.items():
        if cells.is_unique().all() and not cells.str.contains(_NUMBER_OR_DATE).any():
            return column
    return None
