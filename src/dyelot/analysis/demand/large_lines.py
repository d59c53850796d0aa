"""Cap the few lines of sales that are so large that they would take over every estimate."""

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.retail.sales.totals import IS_ADJUSTMENT

_MIN_UNITS = 20  # no smaller line is capped
_TIMES_USUAL = 10
_LARGE_ORDINARY_QUANTILE = 0.98
_MIN_LINES_OF_A_SKU = 5  # with fewer, its lines do not show what is usual for it
_MAX_LINES_NAMED = 3
BOUNDED_QUANTITY = pl.col("quantity").clip(-(10**6), 10**6)
"""A line's quantity, within limits that keep a sum of lines from overflowing."""


def with_capped_units(lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Add `units`, the quantity that estimates use. Also return the lines for which it differs.

    A line is capped if it has ten times the units of a large ordinary line, and ten times its SKU's
    median. It then counts as one large ordinary line, or as none if a large return took it back.
    """
    size = pl.col("quantity").abs()
    lines = lines.with_columns(units=BOUNDED_QUANTITY.cast(pl.Int32))
    if lines.select(size.max() < _MIN_UNITS).item() is not False:
        return lines, lines.clear()
    ordinary = max(lines.select(size.quantile(_LARGE_ORDINARY_QUANTILE, "lower")).item(), 1)
    matched = lines.lazy().with_row_index("line").drop_nulls("sku").filter(~IS_ADJUSTMENT)
    large = matched.filter(size >= max(_TIMES_USUAL * ordinary, _MIN_UNITS)).collect()
    medians = (
        matched.filter(pl.col("sku").is_in(large["sku"].implode()))
        .group_by("sku")
        .agg(usual=pl.when(pl.len() >= _MIN_LINES_OF_A_SKU).then(size.median()).otherwise(0))
        .collect()
    )
    large = large.join(medians, on="sku").filter(size >= _TIMES_USUAL * pl.col("usual"))
    quantity = pl.col("quantity")
    share_kept = (quantity.sum() / quantity.clip(0).sum()).over("sku").clip(0, 1).fill_nan(0)
    capped = pl.min_horizontal(quantity.clip(0) * share_kept, pl.col("usual").clip(ordinary))
    large = large.with_columns(units=capped.round().cast(pl.Int32)).sort(-size, "line")
    units = lines["units"].scatter(large["line"], large["units"])
    return lines.with_columns(units), large.drop("line", "usual")


def describe_capped_lines(capped: pl.DataFrame, item_ids: pl.Series) -> list[str]:
    """Return a note that names the largest of the capped lines, if there are any."""
    if capped.is_empty():
        return []
    named = "; ".join(
        f"{abs(quantity):,} units of {item_ids[item][:60]!r} "
        f"{'sold' if quantity > 0 else 'returned'} on {date}"
        for item, quantity, date in capped.head(_MAX_LINES_NAMED)
        .select("item", "quantity", "date")
        .rows()
    )
    verb = "stays in the totals, but is" if capped.height == 1 else "stay in the totals, but are"
    return [
        f"{pluralise(capped.height, 'very large line')} of sales {verb} capped in estimates"
        f"{'. The largest are' if capped.height > _MAX_LINES_NAMED else ''}: {named}."
    ]
