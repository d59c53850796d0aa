"""Read an item's commercial fields from any listing or export: its season, full price and cost.

None of these is needed to name a colour. So a value that cannot be parsed is left empty with a
note, and never stops the load.
"""

from collections.abc import Mapping

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.amounts import is_amount, protect_decimal_point, quote_amount
from dyelot.io.readers.distinct_values import distinct_texts
from dyelot.io.readers.fields import Fields, normalise_heading
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.vocabulary import usual_headings

COMMERCIAL_FIELDS = usual_headings("catalogue", "commercial")
"""The usual headings of each field, normalised, best first."""
_CURRENT_PRICE_HEADINGS = COMMERCIAL_FIELDS.pop("price")
_MONEY_FIELDS = ("full_price", "price", "cost")
_DTYPES = {"season": pl.String, **dict.fromkeys(_MONEY_FIELDS, pl.Float64)}


def find_commercial_columns(table: Table, mapped: Mapping[str, str]) -> dict[str, int]:
    """Return the column index of `season`, `full_price`, `cost` and the current `price`, if found.

    `mapped` is the user's `--map`, which overrides the usual headings. The current price is not
    read if the user has mapped `full_price`.
    """
    overrides = {field: name for field, name in mapped.items() if field in COMMERCIAL_FIELDS}
    columns = Fields(dict.fromkeys(overrides, ""), overrides).locate(table)
    usual = {field: names for field, names in COMMERCIAL_FIELDS.items() if field not in overrides}
    if "full_price" not in overrides:
        usual["price"] = _CURRENT_PRICE_HEADINGS
    header = [normalise_heading(heading) for heading in table.header]
    used = {normalise_heading(name) for name in mapped.values()}
    for field, names in usual.items():
        matches = [name for name in names.split() if header.count(name) == 1 and name not in used]
        if matches:
            columns[field] = header.index(matches[0])
    return columns


def parse_commercial_fields(
    file: FeedFile, rows: pl.DataFrame, columns: Mapping[str, int]
) -> pl.DataFrame:
    """Parse the prices and costs in `rows` as numbers.

    The result always has `season`, `full_price` and `cost`, null where the table lacks them.
    `full_price` is the higher of the table's full price and its current selling price. A cell that
    is not a positive amount becomes null, and unreadable cells are noted in the summary.
    """
    table, reading = file.table, file.summary
    money_columns = {field: columns[field] for field in _MONEY_FIELDS if field in columns}
    if table.has_typed_cells:
        rows = rows.with_columns(
            protect_decimal_point(pl.col(field), table.is_number(column)).alias(field)
            for field, column in money_columns.items()
        )
    texts = [_distinct_amount_texts(table, rows, *own, reading) for own in money_columns.items()]
    amounts = pl.DataFrame()
    try:
        if texts:
            amounts = file.cells.parse_amounts(pl.concat(texts))
            for row, column, text, problem in (
                amounts.drop_nulls("problem").select(ROW, "column", "text", "problem").rows()
            ):
                raise table.error_at(row, f"{quote_amount(text)} {problem}.", column)
    except InputError as error:
        reading.notes.append(
            f"All prices and costs were left empty because of this problem: {error}"
        )
        rows, money_columns = rows.drop(*money_columns), {}
    for field, column in money_columns.items():
        positive = amounts.filter(pl.col("value") > 0, column=column).unique(
            "text"
        )  # 0 means "none"
        value = pl.col(field).replace_strict(
            positive["text"], positive["value"], default=None, return_dtype=pl.Float64
        )
        rows = rows.with_columns(value)
    absent = [
        pl.lit(None, dtype).alias(field) for field, dtype in _DTYPES.items() if field not in rows
    ]
    full_price = pl.max_horizontal("full_price", "price")
    return rows.with_columns(absent).with_columns(full_price=full_price).drop("price")


def _distinct_amount_texts(
    table: Table, rows: pl.DataFrame, field: str, column: int, reading: ReadSummary
) -> pl.DataFrame:
    """Return the distinct texts in a price or cost column that can be read as amounts of money.

    The column's other cells are counted in a note for the user, which is added to `reading`.
    """
    texts = distinct_texts(rows, field).drop_nulls("text").sort(ROW)
    is_valid = is_amount(texts["text"])
    invalid = texts.filter(~is_valid)["text"]
    if len(invalid):
        cells = pluralise(int(rows[field].is_in(invalid.implode()).sum()), "cell")
        reading.notes.append(
            f"Ignored {cells} in column {table.header[column]!r} that could not be read as an "
            f"amount of money, such as {quote_amount(invalid[0])}. The rest of each row was read."
        )
    return texts.filter(is_valid).select(ROW, "text", column=pl.lit(column, pl.Int64))
