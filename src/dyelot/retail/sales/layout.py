"""Handle sales that are not one plain table: a column for each week, sheets, and merged cells."""

from pathlib import PurePath

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.table import ROW, SHEET
from dyelot.io.readings import layout
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import flag, map_flag
from dyelot.io.readings.rows import column_words, use_source
from dyelot.io.readings.sql import sql_name
from dyelot.io.readings.suggestions import missing_field_error
from dyelot.io.select import sql_text
from dyelot.retail.sales.returns import RETURNED, VOID

_FIELDS_THAT_MARK_RETURNS = ("type", "status", "refunded_quantity", "net_quantity", "returned")


def find_layout(file: FeedFile) -> None:
    """Find the dates if no column holds them, and raise if the file lacks dates or SKUs."""
    if not file.has("sku"):
        raise missing_field_error(file, "sku")
    if file.has("date"):
        return
    if periods := layout.date_columns(file):
        _unpivot_periods(file, periods)
    elif layout.sheets_are_dates(file):
        file.decide("date", layout.SHEET_NAME)
    else:
        raise missing_field_error(file, "date")


def drop_empty_periods(file: FeedFile) -> None:
    """Leave out the periods in which a SKU has no units, if each period has a column."""
    if layout.is_unpivoted(file):
        file.rows = file.rows.filter(
            pl.col("quantity").is_not_null() | file.bad_lines.has_problem()
        )


def count_merged_amounts_once(file: FeedFile) -> None:
    """Keep an amount in a cell that is merged over several lines from counting on each of them."""
    if not file.table.merged_rows:
        return
    for field in ("quantity", file.chosen("revenue"), file.chosen("discount"), "refunded_quantity"):
        column = file.column(field) if field and file.has(field) else None
        if field and column is not None and column in file.table.merged_rows:
            is_copy = pl.col(ROW).is_in(file.table.merged_rows[column])
            if field in ("quantity", file.chosen("revenue")):
                reason = (
                    f"the cell is merged with the one above, so it could be each line's {field} or "
                    f"their sum. Give each line its own, or pass --map {field}=COLUMN"
                )
                file.mark_bad(is_copy & pl.col(field).is_not_null(), reason, field)
            else:
                file.rows = file.rows.with_columns(pl.when(~is_copy).then(field).alias(field))


def settle_sheets(file: FeedFile) -> None:
    """Raise for a file or sheet whose name says that it holds no sales, and find any channels.

    Sheets that follow each other in time are periods, and sheets that overlap are channels.
    """
    _refuse_file_of_returns(file)
    if SHEET not in file.table.schema:
        return
    (titles,) = column_words(file, [file.table.header.index(layout.SHEET_NAME)]).values()
    sheets = (
        file.rows.group_by(titles.cast(pl.String).alias("title"))
        .agg(first=pl.min("date"), last=pl.max("date"), has_returns=_is_no_plain_sale(file).any())
        .sort("first", "title")
    )
    for title, has_returns in sheets.select("title", "has_returns").rows():
        _refuse_other_sheet(file, title, has_returns)
    if not (file.has("channel") or file.is_decided("channel")):
        if (sheets["first"] <= sheets["last"].shift()).any() and layout.sheets_are_places(file):
            use_source(file, "channel", layout.SHEET_NAME)
        else:
            file.decide("channel")


def _unpivot_periods(file: FeedFile, periods: dict[int, str]) -> None:
    """Read the cells under each period as units. A total beside them is of all the periods."""
    if any(file.sample(column).texts.str.contains(r"\p{Sc}").any() for column in periods):
        raise InputError(
            f"{file.name} has money under each period, and dyelot needs units, which no option "
            "can supply. Export the same report with quantities."
        )
    for field in map(file.chosen, ("quantity", "revenue", "discount")):
        if field:
            file.forget(field, "of all periods")
    layout.unpivot(file, periods, "date", "quantity")
    file.summary.dialect = "units with a column for each period"


def _is_no_plain_sale(file: FeedFile) -> pl.Expr:
    """Return whether each line is marked as a return or as void, or has a negative amount."""
    amounts = filter(None, map(file.chosen, ("revenue", "price")))
    return pl.any_horizontal(RETURNED, VOID, *(pl.col(name) < 0 for name in ("quantity", *amounts)))


def _refuse_file_of_returns(file: FeedFile) -> None:
    """Raise for a file such as `Credit memos.csv` whose lines would all count as sales."""
    if not file.vocabulary.words("returns_title").found_in(PurePath(file.name).stem):
        return
    if file.is_given("return_flag") or any(map(file.has, _FIELDS_THAT_MARK_RETURNS)):
        return
    if file.rows.height and not file.rows.select(_is_no_plain_sale(file).any()).item():
        raise InputError(
            f"{file.name}: its name says that it holds returns, but its lines would count as "
            f"{file.rows['quantity'].sum():,.0f} units sold. If they are all returns, load them "
            "into a feed of their own with --feed returns --map return_flag=TRUE. If they are "
            f"sales, pass {map_flag('return_flag')}."
        )


def _refuse_other_sheet(file: FeedFile, title: str, has_returns: bool) -> None:
    """Raise for a sheet that has the columns of sales, and a title such as `Returns` or `Stock`."""
    words = file.vocabulary.words
    is_returns = words("returns_title").found_in(title) and not has_returns
    is_other = words("other_title").found_in(title) and not words("sales_title").found_in(title)
    if (is_returns or is_other) and title not in file.given.sheets:
        as_returns = map_flag("return_flag", f"{sql_name(layout.SHEET_NAME)} = {sql_text(title)}")
        raise InputError(
            f"{file.name}: the sheet {title!r} would count as sales, which its name says it is "
            f"not. To leave it out, pass {flag('skip-sheet', title)}. If it holds returns, pass "
            f"{as_returns}. If it holds sales, name every sheet to read with --sheet."
        )
