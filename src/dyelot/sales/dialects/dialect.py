"""What a dialect of sales declares."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from dyelot.tables.fields import plain


class Dialect(NamedTuple):
    """One system's layout of sales."""

    marks: tuple[str, ...]
    """The column names that its header is known by, in `plain` spelling."""
    fields: Mapping[str, str]
    """Each field's column names, as for `Fields`."""
    lines: Callable[[pl.LazyFrame], pl.LazyFrame]
    """From the fields that a file has, as text, to a row for each line that stands by itself."""

    def fits(self, header: Sequence[str]) -> bool:
        """Whether a header has all the marks."""
        return set(self.marks) <= set(map(plain, header))
