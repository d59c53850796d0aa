"""Read a file's fields into its rows, from their columns or by SQL, and apply `--where`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.table import ROW
from dyelot.io.readings.cells import SYMBOL, Column
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.samples import yes_or_no
from dyelot.io.readings.sql import Expression, parse_expression, refuse_non_iso_dates, sql_name
from dyelot.io.readings.vocabulary import CellType

WHERE = "where"
"""The column that has the value of `--where`, which is null if an empty cell leaves it unknown."""
_WHERE_IF_BLANK = "where if blank"
_OTHER_COLUMN = "column {}"
_OPERAND_TYPES: dict[pl.DataType, CellType] = {
    pl.String(): "text",
    pl.Float64(): "amount",
    pl.Date(): "date",
    pl.Boolean(): "flag",
}


class _Formula(NamedTuple):
    """An SQL expression that is ready to be evaluated."""

    expression: Expression
    operand_types: dict[int, pl.DataType]
    result_type: CellType

    def operands(self) -> dict[str, Column]:
        """Return the columns that the expression needs, by the names under which they are read."""
        columns = (
            Column(index, _OPERAND_TYPES[dtype]) for index, dtype in self.operand_types.items()
        )
        return {f"{column.type} in column {column.position}": column for column in columns}


def read_rows(
    file: FeedFile, other_columns: Iterable[int] = (), texts: Mapping[str, str] | None = None
) -> None:
    """Set `file.rows` in one pass over the file. Dates stay as they are spelt.

    Besides the fields, this reads `other_columns` for `column_words`, and the headings in `texts`
    as plain text under the names that they have there.
    """
    wanted: dict[str, tuple[str, CellType]] = {
        name: (source, file.vocabulary.fields[field].type)
        for field in file.sources
        for name, source in file.columns_of(field).items()
    }
    wanted |= {name: (heading, "text") for name, heading in (texts or {}).items()}
    columns, formulas = _plan(file, wanted)
    formulas |= _where_formula(file)
    operands = _operands(formulas)
    others = {_OTHER_COLUMN.format(column): Column(column, "word") for column in other_columns}
    file.rows = file.cells.read(columns | operands | others, keys=[*columns, *operands])
    _evaluate(file, formulas)


def use_source(file: FeedFile, field: str, *sources: str) -> None:
    """Decide on a field's sources after the rows have been read, and read them."""
    file.decide(field, *sources)
    cell_type = file.vocabulary.fields[field].type
    wanted = {name: (source, cell_type) for name, source in file.columns_of(field).items()}
    columns, formulas = _plan(file, wanted)
    file.add_columns(file.cells.read(columns | _operands(formulas)))
    _evaluate(file, formulas)


def read_where(file: FeedFile) -> None:
    """Add the value of any `--where` to rows that were not read by `read_rows`."""
    if formulas := _where_formula(file):
        file.add_columns(file.cells.read(_operands(formulas)))
        _evaluate(file, formulas)


def column_words(file: FeedFile, columns: Iterable[int]) -> dict[int, pl.Series]:
    """Return the cells of some columns on the file's rows, as categories, by column index."""
    names = {column: _OTHER_COLUMN.format(column) for column in columns}
    unread = {
        name: Column(column, "word") for column, name in names.items() if name not in file.rows
    }
    if unread:
        file.add_columns(file.cells.read(unread))
    return {column: file.rows[name] for column, name in names.items()}


def distinct_words(values: pl.Series) -> list[str]:
    """Return the distinct values of a column of words, sorted."""
    return sorted(values.unique().drop_nulls().cast(pl.String))


def says_yes(file: FeedFile, name: str, *, answer: bool = True) -> pl.Expr:
    """Return whether each cell of a column of the rows says yes, or with `answer=False`, no."""
    words = distinct_words(file.rows[name])
    return pl.col(name).is_in(
        [word for word in words if yes_or_no(word, file.vocabulary) is answer]
    )


def drop_excluded_rows(file: FeedFile) -> None:
    """Leave out the rows for which the field `exclude` is true."""
    for name, source in file.columns_of("exclude").items():
        preset = None if file.is_given("exclude") else file.preset
        cause = preset.excluded if preset else f"where {source}"
        file.drop_rows(says_yes(file, name), cause)


def apply_where(file: FeedFile) -> None:
    """Leave out the rows that do not meet `--where`.

    If an empty cell leaves the condition unknown, the cell is compared as an empty text or as zero.
    So `Status <> 'void'` keeps a row without a status. A row whose cell is unreadable stays, as a
    bad line.
    """
    if WHERE in file.rows:
        if file.has("date") and not file.rows.schema["date"].is_temporal():
            file.cells.observe_date_order(file.rows, "date", file.column("date"))
        is_unreadable = pl.col(WHERE).is_null() & file.bad_lines.has_problem()
        is_kept = is_unreadable | pl.coalesce(WHERE, _WHERE_IF_BLANK, False)
        file.drop_rows(~is_kept, f"not meeting --where {file.reading.where}")


def _where_formula(file: FeedFile) -> dict[str, _Formula]:
    """Return the formula of `--where`, if any. A heading by itself means a column of yes and no."""
    where = file.reading.where
    if not where:
        return {}
    condition = f"{sql_name(where)} = TRUE" if where in file.table.header else where
    return {WHERE: _prepare(file, condition, "flag")}


def _operands(formulas: Mapping[str, _Formula]) -> dict[str, Column]:
    """Return all the columns that some formulas need."""
    return {name: column for f in formulas.values() for name, column in f.operands().items()}


def _plan(
    file: FeedFile, wanted: Mapping[str, tuple[str, CellType]]
) -> tuple[dict[str, Column], dict[str, _Formula]]:
    """Split the wanted sources into those that are columns and those that are SQL."""
    columns, formulas = {}, {}
    for name, (source, cell_type) in wanted.items():
        position = file.find_column(source)
        if position is None:
            formulas[name] = _prepare(file, source, cell_type)
        else:
            columns[name] = Column(position, cell_type)
    return columns, formulas


def _prepare(file: FeedFile, sql: str, result_type: CellType) -> _Formula:
    """Parse an SQL expression, and choose the type in which each of its columns is read."""
    expression = parse_expression(sql, file.table.header)
    choices = {}
    for column in expression.columns:
        likely = _likely_type(file, expression, column, result_type)
        choices[column] = list(dict.fromkeys([likely, pl.String(), pl.Float64(), pl.Date()]))
    types = expression.choose_types(choices)
    for column in types.keys() & file.columns_in(file.sources.get("sku", ())):
        if types[column] == pl.Float64 and file.sample(column).texts.str.contains(r"\p{L}").any():
            raise InputError(
                f"{file.name}: {sql!r} treats {file.table.header[column]!r} as a number, but it "
                "holds texts. In SQL, write a text in single quotation marks, as in '1001'."
            )
    return _Formula(expression, types, result_type)


def _likely_type(
    file: FeedFile, expression: Expression, column: int, result_type: CellType
) -> pl.DataType:
    """Return the type to read a column in, if the SQL allows several.

    An id is built from texts, so that zeros are kept, and an amount from numbers. In a condition,
    the column's first values decide.
    """
    if result_type != "flag":
        return pl.Float64() if result_type in ("count", "amount") else pl.String()
    sample, sql = file.sample(column), expression.sql.lower()
    if not re.search(rf"\bc{column}\b(?!\s+is\s+(not\s+)?null)", sql):
        return pl.String()  # the condition only asks whether the cell is empty
    if sample.holds_dates:
        refuse_non_iso_dates(expression)
        return pl.Date()
    is_used_as_flag = "true" in sql or "false" in sql or "'" not in sql
    if is_used_as_flag and "'true'" not in sql and "'false'" not in sql:
        has_words = sample.numbers is None or "true" in sql or "false" in sql
        if sample.distinct and has_words and sample.holds_yes_or_no(file.vocabulary):
            return pl.Boolean()
    return pl.String() if sample.numbers is None else pl.Float64()


def _evaluate(file: FeedFile, formulas: Mapping[str, _Formula]) -> None:
    """Add each formula's values to the rows, and drop the operands that were read for them."""
    operands = _operands(formulas)
    for name, column in operands.items():
        if column.type == "date":  # an empty date continues the one above
            file.rows = file.cells.parse_dates(file.rows, name, column.position)
            file.rows = file.rows.with_columns(pl.col(name).forward_fill())
        elif column.type == "flag":
            answer = pl.when(says_yes(file, name)).then(True).otherwise(False)
            file.rows = file.rows.with_columns(answer.alias(name))
    for name, formula in formulas.items():
        own = formula.operands()
        frame = file.rows.select(ROW, *(pl.col(n).alias(f"c{c.position}") for n, c in own.items()))
        values = formula.expression.evaluate(frame)
        if name == WHERE:
            _add_condition(file, formula.expression, frame, values)
        else:
            _add_field(file, name, values, formula.result_type)
            symbols = [SYMBOL.format(n) for n in own if SYMBOL.format(n) in file.rows]
            if symbols and formula.result_type == "amount":
                currency = pl.coalesce(pl.when(pl.col(n) != "%").then(n) for n in symbols)
                file.rows = file.rows.with_columns(currency.alias(SYMBOL.format(name)))
    file.rows = file.rows.drop(*operands, *map(SYMBOL.format, operands), strict=False)


def _add_condition(
    file: FeedFile, expression: Expression, operands: pl.DataFrame, values: pl.Series
) -> None:
    """Add the values of `--where` to the rows, and also its values with empty cells as '' or 0."""
    expression.require_condition(values)
    if_blank = values
    if values.has_nulls():
        blanks = pl.col(pl.String).fill_null(""), pl.col(pl.Float64).fill_null(0)
        if_blank = expression.evaluate(operands.with_columns(blanks))
    file.rows = file.rows.with_columns(values.alias(WHERE), if_blank.alias(_WHERE_IF_BLANK))


def _add_field(file: FeedFile, name: str, values: pl.Series, cell_type: CellType) -> None:
    """Add the result of SQL to the rows, and parse it like the cells of a column."""
    value = pl.col(name)
    file.rows = file.rows.with_columns(values.alias(name))
    if cell_type in ("count", "amount") and values.dtype.is_numeric():
        file.rows = file.rows.with_columns(value.cast(pl.Float64).round(9))
        file.mark_bad(~value.is_finite(), f"the SQL for {name} divides by zero")
        return
    text = value.cast(pl.String).str.strip_chars().replace("", None)
    if values.dtype.is_float():
        text = text.str.strip_suffix(".0")
    file.rows = file.rows.with_columns(file.cells.compact(text, cell_type).alias(name))
    file.rows = file.cells.parse(file.rows, {name: Column(None, cell_type)})
