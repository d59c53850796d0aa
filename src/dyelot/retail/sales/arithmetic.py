"""Hold a file's columns against each other: quantity times price, less discount, is the total."""

import polars as pl

ROUNDING = 0.02  # a total is nearer than this, or than a half percent, to what it should be
_MOSTLY = 0.9  # of the lines


def mostly_equal(one: pl.Series, other: pl.Series) -> bool:
    """Whether two columns of amounts agree, but for their signs and for odd lines."""
    gap = (one.abs() - other.abs()).abs()
    agrees = (gap < ROUNDING + 0.005 * other.abs()).drop_nulls()
    return len(agrees) > 0 and agrees.sum() >= _MOSTLY * len(agrees)


def has(cells: pl.DataFrame, *fields: str) -> bool:
    """Whether a file has all of some fields."""
    return set(fields) <= set(cells.columns)


def money_fields(cells: pl.DataFrame) -> list[str]:
    """Return those of `revenue` and `price` that a file has, in that order."""
    return [name for name in ("revenue", "price") if has(cells, name)]


def gross_of(cells: pl.DataFrame) -> pl.Series:
    """Return each line's quantity times its price."""
    return cells["price"] * cells["quantity"] if has(cells, "quantity") else cells["price"]


def repeats_in_orders(cells: pl.DataFrame, field: str) -> tuple[pl.DataFrame, int]:
    """Return the lines of orders that have several, and how many orders those are.

    That is none unless the field has one value in each.
    """
    if not has(cells, "order_id"):
        return cells.clear(), 0
    same_order = pl.col("order_id") == pl.col("order_id").shift()
    if cells.select((same_order & (pl.col(field) != pl.col(field).shift())).any()).item():
        return cells.clear(), 0  # which neighbours show at once, in most files
    lines = cells.drop_nulls("order_id").filter(pl.len().over("order_id") > 1)
    orders = lines.group_by("order_id").agg(values=pl.col(field).drop_nulls().n_unique())
    return (lines, orders.height) if (orders["values"] <= 1).all() else (cells.clear(), 0)
