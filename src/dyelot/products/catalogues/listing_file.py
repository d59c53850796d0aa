"""Read the columns of a listing under its feed's reading: SQL, statuses, dates and bad lines."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import polars as pl

from dyelot.io.readers.table import ROW, Table
from dyelot.io.readings import statuses
from dyelot.io.readings.audit import describe_unused_columns
from dyelot.io.readings.cells import Column
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.headings import find_heading, match_headings
from dyelot.io.readings.layout import with_column
from dyelot.io.readings.rows import distinct_words, drop_excluded_rows, read_where, use_source
from dyelot.io.readings.sources import use_decided_sources
from dyelot.io.readings.vocabulary import CellType

PhotoResolver = Callable[[pl.DataFrame], pl.DataFrame]
"""A function that adds the full `location` of each `image` that a listing names."""
_FILTER_FIELDS = ("status", "exclude")
_DATE_FIELDS = ("launched", "ended")


def mapped_headings(file: FeedFile) -> dict[str, str]:
    """Return the heading that the reading names for each field, or "" if the field has no column.

    A field that is given as SQL becomes a new column of the table, with the SQL as its heading.
    """
    use_decided_sources(file)
    mapped = {
        f: "".join(file.sources.get(f, ())) for f in file.reading.map if f not in _FILTER_FIELDS
    }
    for field, source in mapped.items():
        if source and file.find_column(source) is None:
            file.rows = file.table.rows.select(ROW).collect()
            use_source(file, field, source)
            texts = file.rows[field].cast(pl.String)
            if file.rows.schema[field].is_float():
                texts += "e0"  # so that the point is read as the decimal mark
            file.replace_table(with_column(file.table, source, pl.lit(texts)))
    return mapped


def without_ignored_columns(file: FeedFile) -> Table:
    """Return the file's table with an empty heading for each column that the user has ignored."""
    header = file.table.header
    ignored = {column for name in file.reading.ignore for column in find_heading(header, name)}
    return replace(file.table, header=["" if at in ignored else h for at, h in enumerate(header)])


def read_columns(file: FeedFile, columns: Mapping[str, int], ids: Collection[str]) -> None:
    """Set `file.rows` to the named columns as text, apart from the dates, which are parsed.

    The rows also get the value of any `--where`.
    """

    def cell_type(name: str) -> CellType:
        return "id" if name in ids else "date" if name.endswith(_DATE_FIELDS) else "text"

    typed = {name: Column(position, cell_type(name)) for name, position in columns.items()}
    file.rows = file.cells.read(typed, keys=typed)
    for name in (name for name in typed if typed[name].type == "date"):
        file.rows = file.cells.parse_dates(file.rows, name, columns[name])
    read_where(file)


def drop_unlisted_rows(file: FeedFile) -> None:
    """Leave out a plain listing's rows whose status or flag says that they are not on offer."""
    unused = file.unused_columns()
    for match in match_headings(file.table.header, file.vocabulary):
        if (
            match.field in _FILTER_FIELDS
            and match.column in unused
            and not file.is_decided(match.field)
        ):
            file.decide(match.field, unused[match.column])
    for field in filter(file.has, _FILTER_FIELDS):
        use_source(file, field, *file.sources[field])
    drop_excluded_rows(file)
    if file.has("status"):
        meanings = {
            word: statuses.decided_meaning(file, word)
            or statuses.status_meaning(word, file.vocabulary)
            for word in distinct_words(file.rows["status"])
        }
        for word in (word for word in meanings if meanings[word] == "none"):
            statuses.record_meanings(file, {word: "none"})
            file.drop_rows(pl.col("status") == word, f"whose status is {word!r}")


def finish_listing(file: FeedFile, *, describe_columns: bool) -> None:
    """Store the reading. With `describe_columns`, count the rows by each unused column's values."""
    if describe_columns:
        used = ", ".join(file.summary.columns.values()).split(", ")
        skipped = [column for column, heading in enumerate(file.table.header) if heading in used]
        ones = pl.repeat(1, file.rows.height, eager=True)
        file.summary.totals |= describe_unused_columns(file, ones, noun="Rows", skipped=skipped)
    file.finish()
