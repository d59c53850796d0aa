"""Read an export of sales under its feed's reading. Only the reading's fields are ever kept."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readings import audit, checks
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.feed_readings import FeedReadings
from dyelot.io.readings.opening import open_feed_file
from dyelot.io.readings.rows import apply_where, drop_excluded_rows, read_rows
from dyelot.io.readings.sources import preset_columns
from dyelot.io.remote.source_files import SourceFile
from dyelot.retail.sales import fill_down, layout, money
from dyelot.retail.sales.discounts import settle_discount
from dyelot.retail.sales.lines import derive_lines
from dyelot.retail.sales.proposals import propose_amount_columns
from dyelot.retail.sales.quantities import is_net_quantity, settle_quantity
from dyelot.retail.sales.returns import VOID, mark_returns_and_voids
from dyelot.retail.sales.row_types import apply_row_types
from dyelot.retail.sales.subtotals import drop_totals
from dyelot.retail.sales.totals import describe_sales
from dyelot.retail.sales.vendors import VENDOR_CODE
from dyelot.settings import SalesSettings

_EMPTY_OPERAND = "a cell that the SQL for the quantity uses is empty"


class SalesFile(NamedTuple):
    """The contents of one export of sales."""

    lines: pl.DataFrame
    """A row for each line of sales, with the columns of `LINE`."""
    reading: ReadSummary
    ends_abruptly: bool


def read_sales(
    source: SourceFile,
    readings: FeedReadings,
    options: SalesSettings,
    timezone: str | None,
    *,
    listed_prices: Callable[[], pl.LazyFrame] | None = None,
    describe_columns: bool = False,
) -> SalesFile:
    """Return a file's lines, and add the reading with which it was read to `readings`.

    `listed_prices` returns each `sku` in the catalogue with its `full_price`, which gives away
    amounts in cents. With `describe_columns`, the summary has the units under each value of the
    columns that are not used.
    """
    with open_feed_file(source, readings, options, timezone) as file:
        layout.find_layout(file)
        propose_amount_columns(file)
        _read_rows_of_lines(file)
        money.settle_total(file)
        settle_quantity(file)
        mark_returns_and_voids(file)
        _settle_dates_and_units(file)
        layout.settle_sheets(file)
        money.refuse_misleading_amounts(file, listed_prices)
        settle_discount(file)
        lines = derive_lines(file)
        _account_for_unused_columns(file, lines, describe_columns)
        summary = file.finish()
    if lines.is_empty():
        summary.notes.append(f"{file.name} has no lines.")
    summary.dialect = summary.dialect or "plain lines of sales"
    summary.totals = describe_sales(lines.lazy().drop_nulls("quantity")) | summary.totals
    return SalesFile(lines, summary, file.table.ends_abruptly)


def _read_rows_of_lines(file: FeedFile) -> None:
    """Read the rows, give each its order's fields, and leave out those that are no lines."""
    vendor_code = VENDOR_CODE.get(file.preset.code) if file.preset else None
    read_rows(file, audit.audited_columns(file), preset_columns(file) if vendor_code else None)
    audit.use_plain_columns(file)
    layout.drop_empty_periods(file)
    layout.count_merged_amounts_once(file)
    fill_down.fill_order_fields(file)  # they may stand on a row that sums the order
    drop_excluded_rows(file)
    if vendor_code:
        vendor_code(file)
    drop_totals(file)
    fill_down.fill_continued_lines(file)
    apply_where(file)
    apply_row_types(file)


def _settle_dates_and_units(file: FeedFile) -> None:
    """Parse the dates, and deal with the bad lines. A bad cell on a void line does no harm."""
    checks.read_dates(file)
    counts = [name for name, field in file.vocabulary.fields.items() if field.type == "count"]
    for field in filter(file.has, counts):
        checks.mark_fractions(file, field)
    if file.has("quantity") and file.rows["quantity"].has_nulls():
        reason = "it is empty" if file.column("quantity") is not None else _EMPTY_OPERAND
        file.mark_bad(pl.col("quantity").is_null(), reason, "quantity")
    file.bad_lines.forgive(file.rows, pl.col(VOID) & pl.col("date").is_not_null())
    file.settle_bad_lines()


def _account_for_unused_columns(file: FeedFile, lines: pl.DataFrame, describe: bool) -> None:
    """Raise for an unused column that would change the totals, and list the others that look so."""
    units = lines["quantity"].fill_null(0)
    is_net = is_net_quantity(file) or file.has("net_quantity")
    deduction = None if is_net else "refunded_quantity"
    audit.refuse_unaccounted_columns(file, audit.Units(units, "quantity", deduction))
    if not is_net:
        money.refuse_unused_refunds(file, lines)
    audit.list_unused_columns(file, "units", "money", "other_money")
    if describe:
        file.summary.totals |= audit.describe_unused_columns(file, units)
