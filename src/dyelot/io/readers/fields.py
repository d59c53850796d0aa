"""Match a table's columns to the fields that dyelot needs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from dyelot.errors import InputError, suggestion
from dyelot.io.readers.table import ROW, SHEET, Table

LARGEST_EXACT = 2.0**53  # a float holds every whole number up to here
_MOST_QUOTED = 40  # of a header's columns, and of each one's characters, in a message


def plain(name: str) -> str:
    """Reduce a column's name to what matters: `Item ID`, `item_id` and `itemId` are one."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Fields:
    """The fields of one kind of table."""

    usual: Mapping[str, str]
    """Each field's usual column names in `plain` spelling, best first, between spaces."""
    mapped: Mapping[str, str]
    """The user's own choice of column for a field. An empty name means "none"."""

    def __post_init__(self) -> None:
        for field in self.mapped:
            if field not in self.usual:
                raise InputError(f"--map: unknown field {field!r}. {suggestion(field, self.usual)}")

    def names(self, field: str) -> list[str]:
        """Return the column names that a field may have, in `plain` spelling."""
        if field in self.mapped:
            return [plain(self.mapped[field])] if self.mapped[field] else []
        taken = {plain(column) for column in self.mapped.values()}
        return [name for name in self.usual[field].split() if name not in taken]

    def score(self, cells: Sequence[str]) -> float:
        """Count the fields that a row would provide as the header."""
        return len(self.present(cells))

    def present(self, cells: Sequence[str]) -> set[str]:
        """Return the fields that a row would provide as the header."""
        names = set(map(plain, cells))
        return {field for field in self.usual if names.intersection(self.names(field))}

    def locate(self, table: Table) -> dict[str, int]:
        """Return the position of each field that the table has."""
        header = [plain(cell) for cell in table.header]
        found = {}
        for field in self.usual:
            position = self._position(field, table, header)
            if position is not None:
                found[field] = position
        return found

    def _position(self, field: str, table: Table, header: list[str]) -> int | None:
        """Find one field's column. `header` is the table's, in `plain` spelling."""
        wanted = self.mapped.get(field)
        if wanted and table.header.count(wanted) == 1:
            return table.header.index(wanted)
        for name in self.names(field):
            if header.count(name) == 1:
                return header.index(name)
            if name in header:
                heading = wanted if wanted in table.header else table.header[header.index(name)]
                raise InputError(
                    f"{table.name} has two columns called {heading!r}, "
                    f"and either could be {field}. Rename one."
                )
        if wanted:
            nested = wanted.partition(".")[2]  # JSON's `line_items.sku` is the column `sku`
            if table.typed and nested and table.header.count(nested) == 1:
                return table.header.index(nested)
            hint = suggestion(wanted, filter(None, table.header))
            raise InputError(f"{table.name} has no column {wanted!r} for {field}. {hint}")
        return None


def missing_field(table: Table, field: str, *, mappable: bool = True) -> InputError:
    """Make the error for a table without a field that it must have."""
    columns = ", ".join(repr(cell[:_MOST_QUOTED]) for cell in table.header[:_MOST_QUOTED] if cell)
    remedy = f"Name one with --map {field}=COLUMN. " if mappable else ""
    return InputError(
        f"{table.name} has no column that looks like {field}. {remedy}Its columns are {columns}."
    )


def overflow(table: Table) -> pl.Expr:
    """Mark a line with more cells than the header, whose fields are thus out of place."""
    beyond = len(table.header)
    return table.text(beyond).is_not_null() if f"c{beyond}" in table.schema else pl.lit(False)


def select_fields(
    table: Table, columns: Mapping[str, int], untrimmed: Collection[str] = ()
) -> pl.LazyFrame:
    """Return `ROW`, the fields as text, and `overflow`, less empty rows and repeated headers.

    `SHEET` is passed on, if the table has it. Trimming is a fifth of the cost of reading a field.
    """
    rows = table.rows.select(
        ROW,
        *([SHEET] if SHEET in table.schema else []),
        **{
            field: table.cell(at) if field in untrimmed else table.text(at)
            for field, at in columns.items()
        },
        overflow=overflow(table),
    )
    filled = [pl.col(field).is_not_null() for field in columns]
    unlike_header = [pl.col(field).ne_missing(table.header[at]) for field, at in columns.items()]
    return rows.filter(pl.any_horizontal(filled), pl.any_horizontal(unlike_header))


def refuse_overflow(table: Table, rows: pl.DataFrame) -> None:
    """Raise for the first line that `select_fields` marked."""
    if rows["overflow"].any():
        raise table.fault(
            rows.filter("overflow")[ROW][0],
            f"it has more than the header's {len(table.header)} cells. "
            "A cell that holds the separator must be quoted.",
        )


def identifier(text: pl.Expr) -> pl.Expr:
    """Read a whole column of ids, as `unquoted` and `without_float_points` do."""
    return without_float_points(unquoted(text))


def without_float_points(ids: pl.Expr) -> pl.Expr:
    """Make `1001` of `1001.0`, unless an id such as `90.750` shows that points belong in them."""
    as_float = ids.str.contains(r"^[1-9]\d*\.0$")
    has_own_points = (ids.str.contains(r"^\d+\.\d+$") & ~as_float).any()
    return pl.when(as_float & ~has_own_points).then(ids.str.strip_suffix(".0")).otherwise(ids)


def unquoted(text: pl.Expr) -> pl.Expr:
    """Undo what exports add to keep a spreadsheet from mangling an id: `'0017`, `="0017"`."""
    bare = pl.when(text.str.starts_with('="')).then(text.str.slice(2).str.strip_suffix('"'))
    return bare.otherwise(text.str.strip_prefix("'"))


def refuse_rounded_ids(table: Table, rows: pl.DataFrame, field: str, column: int) -> None:
    """Raise for an id that a spreadsheet has turned into the likes of `2.00412E+12`."""
    ids = pl.col(field)
    plus = ids.str.slice(-len("+12"), 1) == "+"  # far cheaper than the pattern
    suspects = rows.lazy().select(ROW, field).filter(plus).collect(engine="streaming")
    rounded = suspects.filter(ids.str.contains(r"^\d([.,]\d+)?[eE]\+\d\d$"))
    if table.number_rows and rounded.is_empty():  # a workbook's numbers are floats
        long = rows.filter(ids.cast(pl.Float64, strict=False) > LARGEST_EXACT)
        rounded = long if long.is_empty() else long.filter(table.is_number(column))
    if not rounded.is_empty():
        raise table.fault(
            rounded[ROW][0],
            f"{rounded[field][0]} is an id that a spreadsheet has rounded, so its last digits are "
            "lost. Export the file again, and open it only with this column as text.",
            column,
        )
