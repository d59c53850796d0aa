"""Judge what a column holds from its first rows."""

from functools import cached_property

import polars as pl

from dyelot.io.readers.amounts import is_amount, try_parse_amounts
from dyelot.io.readers.dates import looks_like_dates
from dyelot.io.readings.vocabulary import Vocabulary

_MAX_DATES_TRIED = 50
_MIN_NUMBERED_ROWS = 3  # fewer rows than this may count 1, 2 by chance
_NO_VALUE = r"(?i)^(\p{Sc}?\s*[-–—]+|n/?a|null|none|no|\\N)$"


class Sample:
    """The values in the first rows of one column, without the empty cells."""

    def __init__(self, texts: pl.Series) -> None:
        self._cells = texts
        self.texts = texts.filter(~texts.str.contains(_NO_VALUE))
        self.distinct: list[str] = texts.drop_nulls().unique(maintain_order=True).to_list()

    def is_empty(self) -> bool:
        """Return whether no cell has a value. Fillers such as `n/a` are no values."""
        return self.texts.is_empty()

    @cached_property
    def numbers_by_row(self) -> pl.Series | None:
        """Each row's number, or null. None unless at least half of the values are amounts."""
        if not self.texts.str.contains(r"\d").any():
            return None
        texts = self._cells.str.replace(r"(?i)\s*(%( off)?|pcs|x)$", "")
        amounts = pl.select(pl.when(is_amount(texts)).then(texts)).to_series()
        return try_parse_amounts(amounts) if 2 * amounts.count() >= len(self.texts) else None

    @cached_property
    def numbers(self) -> pl.Series | None:
        """The same numbers, without the nulls."""
        return None if self.numbers_by_row is None else self.numbers_by_row.drop_nulls()

    @cached_property
    def holds_dates(self) -> bool:
        """Whether most of the values are dates."""
        texts = self.texts.filter(self.texts.str.contains(r"\d")).head(_MAX_DATES_TRIED).to_list()
        is_date = looks_like_dates(texts) if texts else []
        return 2 * sum(is_date) > min(len(self.texts), _MAX_DATES_TRIED)

    def holds_whole_numbers(self) -> bool:
        """Return whether the values are whole numbers, and not all zero."""
        numbers = self.numbers
        return numbers is not None and (numbers % 1 == 0).all() and (numbers != 0).any()

    def numbers_the_rows(self) -> bool:
        """Return whether the values count up one by one from 0 or 1, as row numbers do."""
        numbers = self.numbers
        if numbers is None or len(numbers) < _MIN_NUMBERED_ROWS:
            return False
        return numbers[0] in (0, 1) and (numbers.diff().drop_nulls() == 1).all()

    def holds_yes_or_no(self, vocabulary: Vocabulary) -> bool:
        """Return whether every value says yes or no, which 1 and 0 do too."""
        return all(yes_or_no(text, vocabulary) is not None for text in self.distinct)


def yes_or_no(text: str, vocabulary: Vocabulary) -> bool | None:
    """Return True for a cell that says yes, False for one that says no, and None for any other."""
    if text in ("✓", "✔") or text in vocabulary.words("yes"):
        return True
    return False if text in vocabulary.words("no") else None
