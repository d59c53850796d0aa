"""Count each sale once, however exports overlap or repeat.

With order ids, a later export replaces an order's lines: see `orders`. Without them, exports that
share a day overlap if one holds all the other's lines for that day: see `days`.
"""

import polars as pl

from dyelot.retail.sales.days import settle_days
from dyelot.retail.sales.export_log import SALES_LOG, scan_chunks, standing_chunks
from dyelot.retail.sales.orders import latest_of_each_order
from dyelot.store.layout import safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer


def publish_sales(writer: Writer, feed: str) -> None:
    """Stage a feed's part of the `sales` table."""
    changes = writer.changes
    chunks = standing_chunks(writer, feed)
    part = safe_file_stem(feed)
    needs_merging = chunks["rank"].n_unique() > 1 or chunks["cancelled"].sum()
    if chunks.is_empty():
        changes.publish("sales", pl.LazyFrame(schema=SCHEMAS["sales"]), part)
    elif needs_merging or not SALES_LOG.publish_whole_batch(writer, chunks, part):
        changes.publish("sales", _each_once(writer, chunks), part)
    feeds = {feed, *(run.name for run in writer.loads("sales") if run.name)}
    changes.keep_only_parts("sales", map(safe_file_stem, feeds))


def check_overlap(writer: Writer, run: Run) -> None:
    """Raise if the days of a load that is not yet published are ambiguous."""
    chunks = standing_chunks(writer, str(run.name))
    settle_days(writer, chunks.filter((pl.col("run") == run.number).any().over("date")))


def _each_once(writer: Writer, chunks: pl.DataFrame) -> pl.LazyFrame:
    settled = settle_days(writer, chunks)
    lines = latest_of_each_order(scan_chunks(writer, settled.staying), settled.staying)
    lines = lines.drop_nulls("quantity")  # cancelled lines have done their work
    if settled.only_orders.is_empty():
        return lines
    displaced = settled.only_orders.lazy().with_columns(order_id=pl.lit(None, pl.String))
    return lines.join(
        displaced,
        on=["date", "rank", "order_id"],
        how="anti",
        nulls_equal=True,
        maintain_order="left",
    )
