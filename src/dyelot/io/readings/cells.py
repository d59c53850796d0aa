"""Read columns of a table in compact types, and parse their ids, amounts and dates."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import amounts
from dyelot.io.readers.dates import truncate_timestamps, try_parse_dates
from dyelot.io.readers.distinct_values import distinct_texts, map_categories
from dyelot.io.readers.fields import (
    EXTRA_CELLS,
    ROUNDED_ID,
    find_rounded_ids,
    has_extra_cells,
    may_have_exponent,
    strip_float_suffix,
    strip_id_quoting,
)
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readings.bad_lines import BadLines
from dyelot.io.readings.reading import Reading
from dyelot.io.readings.vocabulary import CellType, Vocabulary

SYMBOL = "symbol of {}"
"""The name of the column that has the currency or `%` which each amount was written with."""
SAMPLE_ROWS = 1000
_NUMBER_TYPES = ("count", "amount")
_PERCENT = r"(?i)\s*%( off)?$"
_UNIT_SUFFIX = r"(?i)\s*(x|pcs?|pieces?|units?|ea|each|stk|st|stück|un|ud|uds|pz)\.?$"
_ACCOUNTING_ZERO = r"^(\p{Sc}\s*-|-\s*\p{Sc})$"
_BLANK_AMOUNT = r"(?i)^([-–—?]+|n/?a|null|none|\\N)$"
_BLANK_IDS = ["-", "--", "---", "–", "—", "N/A", "n/a", "NULL", "null", "\\N"]
_SPREADSHEET_ERRORS = ["#REF!", "#N/A", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!"]
_MAX_QUOTED_CHARACTERS = 40


class Column(NamedTuple):
    """A column to read, and how to parse its cells."""

    position: int | None
    """The column's index in the header, or None for values that SQL has worked out."""
    type: CellType


class CellReader:
    """Reads and parses a table's columns. A cell that cannot be parsed makes a bad line."""

    def __init__(
        self,
        table: Table,
        vocabulary: Vocabulary,
        bad_lines: BadLines,
        *,
        flags: Reading,
        stored: Reading,
        timezone: str | None,
    ) -> None:
        """The date order and decimal mark of `flags` must fit. Those of `stored` settle doubts."""
        self.use_table(table)
        self._vocabulary = vocabulary
        self._bad_lines = bad_lines
        self._flags = flags
        self._stored = stored
        self._timezone = timezone
        self.shown = Reading()
        """The date order and the decimal mark, as far as the cells read so far have shown them."""

    def use_table(self, table: Table) -> None:
        """Read from this table from now on, and keep its first rows as a sample."""
        self.table = table
        self.first_rows = table.rows.head(SAMPLE_ROWS).collect()

    def read(self, columns: Mapping[str, Column], keys: Collection[str] = ()) -> pl.DataFrame:
        """Return `ROW` and the named columns, with all but the dates parsed.

        If `keys` names some of the columns, the rows in which those are all empty, or all repeat
        their headings, are left out. Any other row that has too many cells is a bad line.
        """
        rows = self._collect_plain_numbers(columns, keys)
        if rows is None:
            rows = _collect(self._select(self.table.rows, columns, keys, plain_numbers=False))
        if keys:
            self._bad_lines.add(rows.filter("overflow"), EXTRA_CELLS.format(len(self.table.header)))
        return self.parse(rows.drop("overflow"), columns)

    def parse(self, rows: pl.DataFrame, columns: Mapping[str, Column]) -> pl.DataFrame:
        """Parse the ids and amounts among the named columns of `rows` that are still text."""
        for name, column in columns.items():
            if column.type == "id":
                rows = self._clean_ids(rows, name, column.position)
        spelt = {
            name: column
            for name, column in columns.items()
            if column.type in _NUMBER_TYPES and not rows.schema[name].is_numeric()
        }
        return self._parse_spelt_amounts(rows, spelt) if spelt else rows

    def parse_dates(self, rows: pl.DataFrame, name: str, position: int | None) -> pl.DataFrame:
        """Replace a column of dates as they are spelt by the dates themselves."""
        dates = self._parse_distinct_dates(rows, name, position)
        self._add_problems(rows, name, dates, position)
        return rows.with_columns(
            map_categories(pl.col(name), dates["text"], dates["date"]).alias(name)
        )

    def observe_date_order(self, rows: pl.DataFrame, name: str, position: int | None) -> None:
        """Learn the date order from all of a column's dates, before some rows are left out."""
        with suppress(InputError):  # the rows that stay may still be clear
            self._parse_distinct_dates(rows, name, position)

    def _parse_distinct_dates(
        self, rows: pl.DataFrame, name: str, position: int | None
    ) -> pl.DataFrame:
        """Return each distinct `text` of a column with its `date`, and record the date order."""
        dates, order = try_parse_dates(
            self.table,
            distinct_texts(rows, name),
            position,
            order=self._flags.date_order,
            usual_order=self.shown.date_order or self._stored.date_order,
            timezone=self._timezone,
        )
        self.shown.date_order = self.shown.date_order or order
        return dates

    def parse_amounts(self, texts: pl.DataFrame) -> pl.DataFrame:
        """Parse distinct texts of amounts, as `amounts.parse_amounts` does, under the reading."""
        usual = self.shown.decimal or self._stored.decimal
        parsed, decimal = amounts.parse_amounts(self.table, texts, self._flags.decimal, usual)
        self.shown.decimal = self.shown.decimal or decimal
        return parsed

    def compact(self, text: pl.Expr, cell_type: CellType) -> pl.Expr:
        """Return a column of text in the form that `parse` and `parse_dates` take."""
        if cell_type == "id":
            return strip_id_quoting(text)
        if cell_type == "date":
            text = truncate_timestamps(text, keep_zoned_times=self._timezone is not None)
        return text if cell_type == "text" else text.cast(pl.Categorical)

    def _select(
        self,
        rows: pl.LazyFrame,
        columns: Mapping[str, Column],
        keys: Collection[str],
        *,
        plain_numbers: bool,
    ) -> pl.LazyFrame:
        """Select the columns as compact text. With `plain_numbers`, numbers stay as they are."""
        table = self.table
        positions = {name: column.position or 0 for name, column in columns.items()}
        numbers = [name for name, column in columns.items() if column.type in _NUMBER_TYPES]
        texts = {name: table.text(position) for name, position in positions.items()}
        if plain_numbers and not table.has_typed_cells:
            # Trimming is a fifth of the cost of a column. A cell with spaces is simply not plain.
            for name in (name for name in columns if columns[name].type not in ("text", "id")):
                texts[name] = table.cell(positions[name]).replace("", None)
        rows = rows.select(ROW, **texts, overflow=has_extra_cells(table))
        if keys:
            is_filled = (pl.col(name).is_not_null() for name in keys)
            is_no_heading = (
                pl.col(name).ne_missing(table.header[positions[name]]) for name in keys
            )
            rows = rows.filter(pl.any_horizontal(is_filled), pl.any_horizontal(is_no_heading))
        compact = {}
        for name, column in columns.items():
            text = pl.col(name)
            if name in numbers and plain_numbers:
                continue
            if name in numbers and table.has_typed_cells:
                text = amounts.protect_decimal_point(text, table.is_number(positions[name]))
            compact[name] = self.compact(text, column.type)
        return rows.with_columns(**compact)

    def _collect_plain_numbers(
        self, columns: Mapping[str, Column], keys: Collection[str]
    ) -> pl.DataFrame | None:
        """Collect the columns quickly if every amount is a plain number, or else return None."""
        names = [name for name, column in columns.items() if column.type in _NUMBER_TYPES]
        if not names or self._flags.decimal == ",":
            return None
        first_rows, rows = (
            self._select(own, columns, keys, plain_numbers=True)
            for own in (self.first_rows.lazy(), self.table.rows)
        )
        sample = first_rows.collect()
        numbers = {
            name: amounts.parse_plain_amount(
                pl.col(name),
                as_integer=columns[name].type == "count"
                and not sample[name].str.contains(".", literal=True).any(),
            )
            for name in names
        }
        doubts = [pl.col(name).is_not_null() & numbers[name].is_null() for name in names]
        # A typed number proves nothing about the text beside it.
        has_point = not self.table.has_typed_cells and amounts.proves_decimal_point(
            pl.concat(sample.select(names).get_columns())
        )
        if not (has_point or self._flags.decimal):
            texts = [n for n in names if not self.table.is_numeric(columns[n].position or 0)]
            doubts += [amounts.may_have_thousands_point(pl.col(name)) for name in texts]
        is_doubtful = pl.any_horizontal(doubts)
        # Trying the sample first saves reading the whole file in vain.
        if sample.select(is_doubtful.any()).item() or _has_untrimmed_words(sample):
            return None
        collected = _collect(rows.with_columns(**numbers, doubtful=is_doubtful))
        if collected["doubtful"].any() or _has_untrimmed_words(collected):
            return None
        if has_point:
            self.shown.decimal = self.shown.decimal or "."
        return collected.drop("doubtful")

    def _parse_spelt_amounts(
        self, rows: pl.DataFrame, columns: Mapping[str, Column]
    ) -> pl.DataFrame:
        """Parse amounts such as `1.234,50 €`, all under one decimal mark."""
        spellings = {name: self._amount_spellings(rows, name, columns[name]) for name in columns}
        parsed = self.parse_amounts(
            pl.concat(spellings.values()).select(ROW, "column", text="number")
        )
        parsed = parsed.drop(ROW).unique(["column", "text"]).rename({"text": "number"})
        for name, column in columns.items():
            own = spellings[name].join(
                parsed, on=["column", "number"], how="left", nulls_equal=True
            )
            own = own.with_columns(symbol=pl.coalesce("percent", "currency"))
            is_money = pl.col("symbol").is_not_null() & pl.lit(column.type == "count")
            own = own.with_columns(
                problem=pl.when(pl.col("value").abs() >= amounts.MAX_AMOUNT)
                .then(pl.lit("is not a likely amount"))
                .when(is_money)
                .then(pl.lit("is not a number of units"))
                .otherwise("problem")
            )
            self._add_problems(rows, name, own, column.position)
            results = {name: own["value"]}
            if own["symbol"].count():
                results[SYMBOL.format(name)] = own["symbol"].cast(pl.Categorical)
            rows = rows.with_columns(
                map_categories(pl.col(name), own["text"], values).alias(target)
                for target, values in results.items()
            )
        return rows

    def _amount_spellings(self, rows: pl.DataFrame, name: str, column: Column) -> pl.DataFrame:
        """Return a column's distinct texts, each with the `number` in it, or null for a blank."""
        text = pl.col("text")
        is_blank = text.str.contains(_BLANK_AMOUNT) | text.str.to_lowercase().is_in(
            self._vocabulary.word_list("unknown")
        )
        number = text.str.replace(_ACCOUNTING_ZERO, "0").str.replace(_PERCENT, "")
        if column.type == "count":
            number = number.str.replace(_UNIT_SUFFIX, "")
        return (
            distinct_texts(rows, name)
            .drop_nulls("text")
            .with_columns(
                column=pl.lit(column.position, pl.Int64),
                number=pl.when(~is_blank).then(number),
                percent=pl.when(text.str.contains(_PERCENT)).then(pl.lit("%")),
            )
        )

    def _clean_ids(self, rows: pl.DataFrame, name: str, position: int | None) -> pl.DataFrame:
        """Strip a float's `.0` from ids and make dashes null. A damaged id makes a bad line."""
        ids = pl.col(name)
        is_odd = ids.str.ends_with(".0") | may_have_exponent(ids)
        is_odd |= ids.is_in([*_BLANK_IDS, *_SPREADSHEET_ERRORS])
        odd = rows.lazy().select(ROW, name).filter(is_odd).collect(engine="streaming")
        rounded = find_rounded_ids(
            self.table, rows if self.table.number_rows else odd, name, position
        )
        self._bad_lines.add(rounded, pl.format(ROUNDED_ID, ids), position)
        if odd.is_empty():
            return rows
        errors = odd.filter(ids.is_in(_SPREADSHEET_ERRORS))
        self._bad_lines.add(errors, ids + " is a spreadsheet's error, and not an id", position)
        return rows.with_columns(
            pl.when(~ids.is_in(_BLANK_IDS)).then(strip_float_suffix(ids)).alias(name)
        )

    def _add_problems(
        self, rows: pl.DataFrame, name: str, parsed: pl.DataFrame, position: int | None
    ) -> None:
        """Make a bad line of each row whose `text` in the column `name` has a `problem`."""
        invalid = parsed.drop_nulls("problem").select("text", "problem")
        if invalid.height:
            bad = rows.select(ROW, text=pl.col(name).cast(pl.String)).join(invalid, on="text")
            quoted = pl.col("text").str.strip_suffix("e0").str.head(_MAX_QUOTED_CHARACTERS)
            self._bad_lines.add(bad, pl.format("'{}' {}", quoted, "problem"), position)


def _has_untrimmed_words(rows: pl.DataFrame) -> bool:
    """Return whether any value of a categorical column starts or ends with a space."""
    words = (column.unique().cast(pl.String) for column in rows if column.dtype == pl.Categorical)
    return any((distinct != distinct.str.strip_chars()).any() for distinct in words)


def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
    """Collect rows by streaming. A filter that was pushed down would trim every cell twice."""
    flags = pl.QueryOptFlags(predicate_pushdown=False)
    return rows.collect(engine="streaming", optimizations=flags)
