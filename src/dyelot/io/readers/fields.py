"""Match a table's columns to the fields that dyelot needs, select them, and clean up ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from dyelot.errors import InputError, suggest_choice
from dyelot.io.readers.table import ROW, Table

MAX_EXACT_FLOAT_INTEGER = 2.0**53  # a float64 represents every integer up to this exactly
EXTRA_CELLS = (
    "the row has more cells than the header, which has {}. If a value contains the separator, such "
    "as a comma, put it in quotation marks."
)
ROUNDED_ID = (
    "{} is an id that a spreadsheet has rounded, so its last digits are lost. Export the file "
    "again. If you open it in a spreadsheet, import this column as text."
)
# How much of a header an error message shows.
_MAX_QUOTED_COLUMNS = 40
_MAX_QUOTED_CHARACTERS = 40


def normalise_heading(heading: str) -> str:
    """Lower-case a heading and keep only letters and digits, so `Item ID` equals `item_id`."""
    return re.sub(r"[\W_]", "", heading.casefold())


@dataclass(frozen=True)
class Fields:
    """The fields of one kind of table, and the column names by which each is recognised."""

    usual_names: Mapping[str, str]
    """For each field, its usual column names: normalised, separated by spaces, best first."""
    mapped: Mapping[str, str]
    """The column that the user chose for a field with `--map`. "" means that it has no column."""

    def __post_init__(self) -> None:
        for field in self.mapped:
            if field not in self.usual_names:
                raise InputError(
                    f"--map: unknown field {field!r}. {suggest_choice(field, self.usual_names)}"
                )

    def accepted_names(self, field: str) -> list[str]:
        """Return the normalised column names that are accepted for a field, best first.

        A field that the user mapped accepts only that column, and no other field may use it.
        """
        if field in self.mapped:
            return [normalise_heading(self.mapped[field])] if self.mapped[field] else []
        mapped_names = {normalise_heading(column) for column in self.mapped.values()}
        return [name for name in self.usual_names[field].split() if name not in mapped_names]

    def score(self, cells: Sequence[str]) -> float:
        """Score how likely a row is to be the header, by counting the fields that it names."""
        return len(self.fields_in(cells))

    def fields_in(self, cells: Sequence[str]) -> set[str]:
        """Return the fields that have a column if these cells are taken as the header."""
        names = set(map(normalise_heading, cells))
        return {field for field, accepted in self._accepted.items() if names & accepted}

    @cached_property
    def _accepted(self) -> dict[str, set[str]]:
        return {field: set(self.accepted_names(field)) for field in self.usual_names}

    def locate(self, table: Table) -> dict[str, int]:
        """Return a dict from each field that the table has to the index of its column."""
        normalised_header = [normalise_heading(cell) for cell in table.header]
        positions = {}
        for field in self.usual_names:
            position = self._find_column(field, table, normalised_header)
            if position is not None:
                positions[field] = position
        return positions

    def _find_column(self, field: str, table: Table, normalised_header: list[str]) -> int | None:
        """Return the index of a field's column, or None if the table has no such column.

        Raises `InputError` if two columns share the name, or if a column that the user mapped does
        not exist.
        """
        mapped_name = self.mapped.get(field)
        if mapped_name and table.header.count(mapped_name) == 1:
            return table.header.index(mapped_name)
        for name in self.accepted_names(field):
            if normalised_header.count(name) == 1:
                return normalised_header.index(name)
            if name in normalised_header:
                heading = (
                    mapped_name
                    if mapped_name in table.header
                    else table.header[normalised_header.index(name)]
                )
                raise InputError(
                    f"{table.name} has two columns called {heading!r}, "
                    f"and either could be the {field} column. Rename one of them."
                )
        if mapped_name:
            # The JSON field `line_items.sku` is read as the column `sku`.
            unprefixed = mapped_name.partition(".")[2]
            if table.has_typed_cells and unprefixed and table.header.count(unprefixed) == 1:
                return table.header.index(unprefixed)
            hint = suggest_choice(mapped_name, filter(None, table.header))
            raise InputError(f"{table.name} has no column {mapped_name!r} for {field}. {hint}")
        return None


def missing_field_error(table: Table, field: str, *, mappable: bool = True) -> InputError:
    """Return the `InputError` for a table that lacks a required field, listing its columns.

    If `mappable`, the message also suggests `--map`.
    """
    columns = list_columns(table)
    remedy = f"Name the column with --map {field}=COLUMN. " if mappable else ""
    return InputError(
        f"{table.name} has no column that looks like {field}. {remedy}Its columns are {columns}."
    )


def list_columns(table: Table) -> str:
    """Return the first headings of a table, quoted for a message."""
    headings = table.header[:_MAX_QUOTED_COLUMNS]
    return ", ".join(repr(cell[:_MAX_QUOTED_CHARACTERS]) for cell in headings if cell)


def has_extra_cells(table: Table) -> pl.Expr:
    """Return whether each row has more cells than the header, so that its values are misaligned."""
    spare_column = len(table.header)
    return (
        table.text(spare_column).is_not_null()
        if f"c{spare_column}" in table.schema
        else pl.lit(False)
    )


def select_fields(table: Table, columns: Mapping[str, int]) -> pl.LazyFrame:
    """Select the given fields of a table as text, dropping empty rows and repeated header rows.

    `columns` maps each field to its column's index. The result also has `ROW`, and `overflow`,
    which marks rows with too many cells.
    """
    texts = {field: table.text(column) for field, column in columns.items()}
    rows = table.rows.select(ROW, **texts, overflow=has_extra_cells(table))
    is_filled = [pl.col(field).is_not_null() for field in columns]
    differs_from_header = [
        pl.col(field).ne_missing(table.header[column]) for field, column in columns.items()
    ]
    return rows.filter(pl.any_horizontal(is_filled), pl.any_horizontal(differs_from_header))


def refuse_extra_cells(table: Table, rows: pl.DataFrame) -> None:
    """Raise for the first row with more cells than the header, as marked in `rows["overflow"]`."""
    if rows["overflow"].any():
        raise table.error_at(rows.filter("overflow")[ROW][0], EXTRA_CELLS.format(len(table.header)))


def normalise_ids(text: pl.Expr) -> pl.Expr:
    """Normalise a column of ids by removing spreadsheet quoting (`'0017`) and a float's `.0`."""
    return strip_float_suffix(strip_id_quoting(text))


def strip_float_suffix(ids: pl.Expr) -> pl.Expr:
    """Strip the `.0` from ids that were saved as floats, so that `1001.0` becomes `1001`."""
    looks_like_float = ids.str.contains(r"^[1-9]\d*\.0$")
    return pl.when(looks_like_float).then(ids.str.strip_suffix(".0")).otherwise(ids)


def strip_id_quoting(text: pl.Expr) -> pl.Expr:
    """Strip the quoting that keeps an id as text in a spreadsheet: `'0017` or `="0017"`."""
    without_formula = pl.when(text.str.starts_with('="')).then(
        text.str.slice(2).str.strip_suffix('"')
    )
    return without_formula.otherwise(text.str.strip_prefix("'"))


def may_have_exponent(ids: pl.Expr) -> pl.Expr:
    """Return whether each id may end as `1.2E+12` does. This is far faster than a regex."""
    return ids.str.slice(-len("+12"), 1) == "+"


def find_rounded_ids(
    table: Table, rows: pl.DataFrame, field: str, column: int | None
) -> pl.DataFrame:
    """Return the rows whose id a spreadsheet has rounded, such as `2.00412E+12`.

    An id that is stored as a number too large for a float to hold exactly also counts as rounded.
    """
    ids = pl.col(field)
    suspects = rows.select(ROW, field).filter(may_have_exponent(ids))
    rounded = suspects.filter(ids.str.contains(r"^\d([.,]\d+)?[eE]\+\d\d$"))
    # A workbook's numbers are floats.
    if table.number_rows and column is not None and rounded.is_empty():
        too_large = rows.filter(ids.cast(pl.Float64, strict=False) > MAX_EXACT_FLOAT_INTEGER)
        rounded = too_large if too_large.is_empty() else too_large.filter(table.is_number(column))
    return rounded
