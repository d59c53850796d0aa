"""Open a feed's file with the sheets and the header that its reading expects."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.read import is_workbook, open_table
from dyelot.io.readers.sheets import SheetChoice
from dyelot.io.readers.table import SHEET, HeaderScore, Table
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.feed_readings import FeedReadings, header_key
from dyelot.io.readings.headings import fields_in
from dyelot.io.readings.layout import SHEET_NAME, with_column
from dyelot.io.readings.presets import find_preset
from dyelot.io.readings.sources import choose_sources
from dyelot.io.readings.words import text_key
from dyelot.io.remote.source_files import SourceFile
from dyelot.settings import FeedSettings


@contextmanager
def open_feed_file(
    source: SourceFile, readings: FeedReadings, options: FeedSettings, timezone: str | None
) -> Iterator[FeedFile]:
    """Open an export of sales or stock, with the sources that its reading and headings give."""
    vocabulary = readings.vocabulary
    score_header = header_scorer(readings)
    with open_feed_table(source, readings, score_header, options.encoding) as table:
        preset = find_preset(table.header, vocabulary)
        if preset and preset.refusal:
            raise InputError(f"{table.name} is {preset.name}. {preset.refusal}")
        file = FeedFile(
            table,
            readings,
            preset,
            score_header=score_header,
            skip_bad=options.skip_bad,
            timezone=timezone,
        )
        choose_sources(file)
        yield file


@contextmanager
def open_feed_table(
    source: SourceFile, readings: FeedReadings, score_header: HeaderScore, encoding: str
) -> Iterator[Table]:
    """Open a table. Several sheets of a workbook get a column of their names.

    A stored reading is found by its header, but its choice of sheets may decide which header that
    is. So each stored choice is tried, and kept if it leads to its own header.
    """

    def open_sheets(stack: ExitStack, sheets: SheetChoice) -> Table:
        table = stack.enter_context(
            open_table(
                source.path, score_header, encoding=encoding, name=source.location, sheets=sheets
            )
        )
        if SHEET not in table.schema:
            return table
        return with_column(table, SHEET_NAME, pl.col(SHEET).cast(pl.String))

    for key, reading in readings.candidates() if is_workbook(source.path) else ():
        if reading.sheets or reading.skip_sheets:
            with ExitStack() as stack:
                try:
                    table = open_sheets(stack, SheetChoice(reading.sheets, reading.skip_sheets))
                except InputError:
                    continue
                if header_key(table.header) == key:
                    yield table
                    return
    flags = readings.flags
    with ExitStack() as stack:
        yield open_sheets(stack, SheetChoice(flags.sheets, flags.skip_sheets))


def header_scorer(readings: FeedReadings) -> HeaderScore:
    """Return a function that counts the fields which a row would provide as the header."""
    vocabulary = readings.vocabulary
    mapped_fields = {
        text_key(source): field
        for reading in [*(reading for _, reading in readings.candidates()), readings.flags]
        for field, sources in reading.map.items()
        for source in sources
    }

    def score_header(cells: Sequence[str]) -> float:
        mapped = {mapped_fields.get(text_key(cell)) for cell in cells if cell} - {None}
        others = (cell for cell in cells if text_key(cell) not in mapped_fields)
        return len(mapped | fields_in(others, vocabulary))

    return score_header
