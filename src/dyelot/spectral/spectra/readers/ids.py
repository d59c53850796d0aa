"""Tell the column that names the samples from one that only counts the rows."""

import re
from collections.abc import Mapping

import polars as pl

from dyelot.io.readers.fields import plain

JUDGED_ROWS = 1000  # enough to tell what a column holds
_COUNTER_HEADING = re.compile(
    r"index|idx|n[or]?|num|number|row|line|seq|unnamed0|(row|scan|data|meas\w*|reading)(no|nr|number)"
)
_SKU_HEADING = re.compile(r".*sku|item.*|article.*|product.*")
_NAME_HEADINGS = (_SKU_HEADING, re.compile(r".*name|.*id|sample|specimen|label|.*code|colou?r"))
_OTHER_HEADING = re.compile(
    r".*(date|time|device|instrument|operator|user|file|library|collection|illuminant|observer"
    r"|mode|type|status|hex|note|comment|loc|target|standard)(name|id|no|s)?"
)
_BLANK = r"^[\W_]*$|^(?i:n/?a)$"
_NUMBER_OR_DATE = r"^[\d\s.,:/T+-]+([AP]M|Z)?$"
_SPARSEST = 10  # a count from 1 may have lost all but one row in this many
_SMALL = 100  # numbers in a row that stay under this are a count, wherever they start


def is_sku_heading(heading: str) -> bool:
    """Whether a heading says that its numbers are a catalogue's."""
    return bool(_SKU_HEADING.fullmatch(plain(heading)))


def is_counter(ids: pl.Series, heading: str = "") -> bool:
    """Whether ids only number their rows, as 1, 2, 3 do. `0017` and `31006` are names."""
    ids = ids.head(JUDGED_ROWS).drop_nulls()
    if ids.is_empty() or is_sku_heading(heading):
        return False
    if not ids.str.contains(r"^(0|[1-9]\d{0,8})$").all():
        return False
    if heading == "#" or _COUNTER_HEADING.fullmatch(plain(heading)):
        return True
    numbers = ids.cast(pl.Int64).unique().to_numpy()
    low, high, count = int(numbers.min()), int(numbers.max()), len(numbers)
    if low <= 1:
        return high <= _SPARSEST * count
    return count > 1 and high - low < count and high < _SMALL


def find_name_column(columns: Mapping[int, tuple[str, pl.Series]]) -> int | None:
    """Choose among headings, each with its first cells, the column that names the samples."""
    filled = {
        place: (plain(heading), cells)
        for place, (heading, cells) in columns.items()
        if not cells.fill_null("").str.contains(_BLANK).any()
        and not is_counter(cells, heading)
        and not _OTHER_HEADING.fullmatch(plain(heading))
    }
    for usual in _NAME_HEADINGS:
        headed = [place for place, (heading, _) in filled.items() if usual.fullmatch(heading)]
        if headed:
            return max(headed, key=lambda place: filled[place][1].n_unique())
    for place, (_, cells) in filled.items():
        if cells.is_unique().all() and not cells.str.contains(_NUMBER_OR_DATE).any():
            return place
    return None
