"""One file of a feed while it is read: its reading, its rows, and what is told about it."""

from collections.abc import Iterable

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readers.table import ROW, HeaderScore, Table
from dyelot.io.readings.bad_lines import BadLines
from dyelot.io.readings.cells import SYMBOL, CellReader
from dyelot.io.readings.feed_readings import FeedReadings, header_key
from dyelot.io.readings.flags import map_flag
from dyelot.io.readings.headings import find_heading
from dyelot.io.readings.reading import Sources
from dyelot.io.readings.samples import Sample
from dyelot.io.readings.sql import parse_expression, sql_name
from dyelot.io.readings.vocabulary import Preset


class FeedFile:
    """A file that is being read, under the reading that its feed has for its header.

    Whatever the user's flags and the stored reading have decided is obeyed. The steps of a reader
    propose the rest, through `decide`, `move`, `forget` and `revise`, and `finish` stores their
    proposals.
    """

    def __init__(
        self,
        table: Table,
        readings: FeedReadings,
        preset: Preset | None,
        *,
        score_header: HeaderScore,
        skip_bad: int,
        timezone: str | None,
    ) -> None:
        self.vocabulary = readings.vocabulary
        self.preset = preset
        self.summary = ReadSummary(table.name, preset.name if preset else "")
        self._readings = readings
        self._header_key = header_key(table.header)
        self.is_first = not readings.has_header(self._header_key)
        """Whether the feed has no reading for this header yet."""
        stored = readings.for_header(self._header_key)
        self.given = stored.given
        """What the user's flags have said, in this load or in an earlier one."""
        self.reading = stored.combined()
        """Everything that has been decided so far."""
        self.sources: dict[str, Sources] = {}
        """What each field is read from, whether that is decided or only suggested by a heading."""
        self.rows = pl.DataFrame()
        """`ROW`, a column for each field, and whatever else the steps of the reader add."""
        self._open_fields: set[str] = set()
        self.flags = readings.flags
        """What the flags of this load say."""
        self.bad_lines = BadLines(table, skip_bad, score_header, self.summary)
        self.cells = CellReader(
            table,
            self.vocabulary,
            self.bad_lines,
            flags=self.flags,
            stored=self.reading,
            timezone=timezone,
        )
        self.table = table
        self._samples: dict[int, Sample] = {}

    def replace_table(self, table: Table) -> None:
        """Read from now on from another layout of the same file, such as one with more columns."""
        self.table = self.bad_lines.table = table
        self.cells.use_table(table)
        self._samples.clear()

    @property
    def name(self) -> str:
        """The file's name, as messages show it."""
        return self.table.name

    def sample(self, column: int) -> Sample:
        """Return the first values of the column at this index."""
        if column not in self._samples:
            exists = f"c{column}" in self.table.schema
            text = self.table.text(column) if exists else pl.lit(None, pl.String)
            self._samples[column] = Sample(self.cells.first_rows.select(text).to_series())
        return self._samples[column]

    def has(self, *fields: str) -> bool:
        """Return whether all of these fields are read from the file."""
        return all(field in self.sources for field in fields)

    def chosen(self, field: str) -> str | None:
        """Return which of a field and its alternatives is read, such as `gross_revenue`, if any."""
        return next(filter(self.has, self.vocabulary.alternatives_to(field)), None)

    def number_fields(self) -> list[str]:
        """Return the fields of units and money that are read."""
        fields = self.vocabulary.fields
        return [field for field in self.sources if fields[field].type in ("count", "amount")]

    def has_currency(self, field: str, *, symbols_only: bool = False) -> bool:
        """Return whether a field's amounts have symbols, or a column has their currency."""
        return SYMBOL.format(field) in self.rows or (self.has("currency") and not symbols_only)

    def source(self, field: str) -> str:
        """Return the heading or the SQL that a field is read from."""
        return self.sources[field][0]

    def source_as_sql(self, field: str) -> str:
        """Return a field's source in a form that can stand inside a longer SQL expression."""
        source = self.source(field)
        return f"({source})" if self.find_column(source) is None else sql_name(source)

    def column(self, field: str) -> int | None:
        """Return the index of a field's column, or None if the field is worked out by SQL."""
        return self.find_column(self.source(field))

    def columns_of(self, field: str) -> dict[str, str]:
        """Return each of a field's sources, by the name of its column in `rows`."""
        sources = self.sources.get(field, ())
        return {f"{field} {n}" if n else field: source for n, source in enumerate(sources)}

    def find_column(self, source: str) -> int | None:
        """Return the index of the column with this heading, or None if `source` must be SQL.

        An exact heading always wins. Another spelling of a heading wins unless it has operators.
        """
        header = self.table.header
        columns = find_heading(header, source)
        if not columns and self.table.has_typed_cells:  # JSON's `line_items.sku` is read as `sku`
            columns = find_heading(header, source.partition(".")[2] or source)
        is_sql = source.startswith("-") or any(sign in source for sign in "'*+=<>|")
        if source not in header and (is_sql or " / " in source or " - " in source):
            return None
        if len(columns) > 1:
            raise InputError(
                f"{self.name} has two columns called {header[columns[0]]!r}, and no option can "
                "tell them apart. Rename one of them in the file."
            )
        return columns[0] if columns else None

    def columns_in(self, sources: Iterable[str]) -> set[int]:
        """Return the indexes of all the columns that some headings and SQL expressions use."""
        columns: set[int] = set()
        for source in sources:
            column = self.find_column(source)
            if column is None:
                columns.update(parse_expression(source, self.table.header).columns)
            else:
                columns.add(column)
        return columns

    def unused_columns(self) -> dict[int, str]:
        """Return the heading of each column that no field and no condition uses, by its index."""
        sources = [source for own in self.sources.values() for source in own]
        used = self.columns_in(filter(None, [*sources, self.reading.where]))
        for heading in self.reading.ignore:
            used.update(find_heading(self.table.header, heading))
        return {
            column: heading
            for column, heading in enumerate(self.table.header)
            if column not in used and f"c{column}" in self.table.schema
        }

    def is_decided(self, field: str) -> bool:
        """Return whether the reading says what a field is read from, or that it has no column."""
        return field in self.reading.map

    def is_given(self, field: str) -> bool:
        """Return whether the user has chosen the source of a field, or of an alternative to it."""
        return not self.given.map.keys().isdisjoint(self.vocabulary.alternatives_to(field))

    def is_stated(self, field: str) -> bool:
        """Return whether the user or a preset chose a field's source, which is then not doubted."""
        return self.preset is not None or self.is_given(field)

    def decide(self, field: str, *sources: str) -> None:
        """Record in the reading what a field is read from. Without `sources`, it has no column."""
        self.reading.map[field] = sources
        if sources:
            self.sources[field] = sources
        elif self.sources.pop(field, None):
            self.rows = self.rows.drop(field, strict=False)

    def move(self, field: str, new_field: str) -> None:
        """Decide that the column which was taken for one field holds another."""
        sources = self.sources[field]
        self.rows = self.rows.rename(
            {field: new_field, SYMBOL.format(field): SYMBOL.format(new_field)}, strict=False
        )
        self.decide(field)
        self.decide(new_field, *sources)

    def forget(self, field: str, reason: str) -> None:
        """Decide that a field has no column after all, and tell the user why."""
        self.summary.unused.append(f"{self.source(field)!r} ({reason})")
        self.decide(field)

    def revise(self, field: str, new_field: str | None, finding: str) -> None:
        """Act on evidence that a field's column holds another field, or none that can be used.

        This changes only what a heading has suggested. If the reading has decided the field, the
        file is refused instead. `finding` completes "the column seems to be".
        """
        source = self.source(field)
        if self.is_decided(field):
            change = map_flag(new_field, source) if new_field else map_flag(field)
            keep = source if not self.is_stated(field) else f"{self.source_as_sql(field)} * 1"
            raise InputError(
                f"{self.name}: {source!r} is read as the {field}, but in this file it seems to be "
                f"{finding}. If it is, pass {change}. If not, pass {map_flag(field, keep)}."
            )
        if new_field:
            self.move(field, new_field)
        else:
            self.forget(field, finding)

    def leave_open(self, *fields: str) -> None:
        """Read fields from their present sources, but let a later file decide them.

        This is for a question that makes no difference to this file's lines, such as the kind of a
        discount that is always zero.
        """
        self._open_fields.update(fields)

    def drop_rows(self, unwanted: pl.Expr, cause: str) -> None:
        """Leave out some rows, and count them in the summary under a cause such as "as totals"."""
        is_unwanted = self.rows.select(unwanted.fill_null(False)).to_series()
        if count := int(is_unwanted.sum()):
            self.summary.leave_out(cause, count)
            self.rows = self.rows.filter(~is_unwanted)

    def mark_bad(self, condition: pl.Expr, reason: str | pl.Expr, field: str | None = None) -> None:
        """Make bad lines of the rows that meet a condition. `field` names the column at fault."""
        column = self.column(field) if field else None
        self.bad_lines.add(self.rows.filter(condition), reason, column)

    def settle_bad_lines(self) -> None:
        """Leave out the bad lines among the rows, or raise if `--skip-bad` does not allow that."""
        self.rows = self.bad_lines.settle(self.rows)

    def add_columns(self, columns: pl.DataFrame) -> None:
        """Add to the rows some columns that were read for every `ROW` of the table."""
        self.rows = self.rows.with_columns(columns[self.rows[ROW]].drop(ROW))

    def note(self, text: str) -> None:
        """Add a note about this file to the summary."""
        self.summary.notes.append(f"{self.name}: {text}")

    def finish(self) -> ReadSummary:
        """Store the reading for the feed's later files, and return how this file was read."""
        reading, shown = self.reading, self.cells.shown
        for field, sources in self.sources.items():
            if field not in self._open_fields:
                reading.map.setdefault(field, sources)
        for name in ("date_order", "decimal"):
            usual, found = getattr(reading, name), getattr(shown, name)
            if self.is_first and found and not getattr(self.given, name):
                usual = found  # and not what this header has inherited from another
            setattr(reading, name, usual or found)
            if usual and found and usual != found:
                self.note(f"its {name} is clearly {found!r}, though the feed's is {usual!r}.")
        reading.skip_sheets += tuple(self.table.duplicate_sheets)
        if self.is_first and self._readings.inherited(self._header_key).given.decisions():
            self.note("the export's columns have changed. The feed's earlier options still apply.")
        for lapsed in self._readings.lapsed_flags(self._header_key) if self.is_first else ():
            self.note(f"{lapsed} no longer applies, since this file lacks a column that it names.")
        self._readings.remember(self._header_key, reading)
        self.summary.columns = self._describe_sources() | self.summary.columns
        self.summary.notes += self.table.notes
        self.summary.toml = reading.to_toml(self.vocabulary.kind)
        self.summary.is_new_reading = self.is_first
        return self.summary

    def _describe_sources(self) -> dict[str, str]:
        """Return each field's headings in quotation marks, or its SQL, with date and SKU first."""
        header = self.table.header
        return {
            field: ", ".join(
                repr(source) if source in header else source for source in self.sources[field]
            )
            for field in ("date", "sku", *self.vocabulary.fields)
            if field in self.sources and field != "exclude"
        }
