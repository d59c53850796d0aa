"""Compare a file's columns: the quantity times the price, less the discount, is the total."""

import polars as pl

from dyelot.io.readings.feed_file import FeedFile

ROUNDING = 0.02  # a total is nearer than this, or than half a percent, to what it should be
MIN_EVIDENCE = 5  # fewer orders or pairs of lines than this may fit a pattern by chance
_MOSTLY = 0.9  # of the lines


def mostly_equal(one: pl.Series, other: pl.Series) -> bool:
    """Return whether two columns of amounts agree, apart from their signs and a few lines."""
    gap = (one.abs() - other.abs()).abs()
    agrees = (gap < ROUNDING + 0.005 * other.abs()).drop_nulls()
    return len(agrees) > 0 and agrees.sum() >= _MOSTLY * len(agrees)


def gross_of(rows: pl.DataFrame) -> pl.Series:
    """Return each line's quantity times its price."""
    return rows["price"] * rows["quantity"] if "quantity" in rows else rows["price"]


def money_fields(file: FeedFile) -> list[str]:
    """Return the fields of the line's total and of the price, as far as the file has them."""
    return [field for field in map(file.chosen, ("revenue", "price")) if field]


def lines_with_one_value_per_order(file: FeedFile, field: str) -> pl.DataFrame:
    """Return the lines of the orders that have several, if a field never varies within an order."""
    rows = file.rows
    if not file.has("order_id"):
        return rows.clear()
    order, value = pl.col("order_id"), pl.col(field)
    varies_between_neighbours = ((order == order.shift()) & (value != value.shift())).any()
    if any(part.select(varies_between_neighbours).item() for part in (rows.head(1000), rows)):
        return rows.clear()  # in most files, this saves grouping the lines
    lines = rows.drop_nulls("order_id").filter(pl.len().over("order_id") > 1)
    orders = lines.group_by("order_id").agg(values=value.drop_nulls().n_unique())
    return lines if (orders["values"] <= 1).all() else rows.clear()
