"""Set each line of sales against its item's listed full price and cost of the day."""

import polars as pl

from dyelot.analysis.demand.shop import Shop, looked_up
from dyelot.retail.sales.totals import QUANTITY

_AT_FULL = 0.97  # of the full price: a line that paid so much was not marked down
_FAR_ABOVE = 1.05  # of it: a line that paid so much is on another scale
_SOME = (
    0.02  # of a currency's units must pay the listed price, if that is on the scale of its sales
)
_DAYS = 1 << 20  # more than any date's number


def with_terms(shop: Shop, lines: pl.LazyFrame) -> pl.LazyFrame:
    """Add `full_price` and `cost`. An item's first are taken for any day before them."""
    prices = shop.by_item(shop.read("prices")).sort("item", "valid_from").collect()
    if prices.is_empty():
        return lines.with_columns(
            full_price=pl.lit(None, pl.Float64), cost=pl.lit(None, pl.Float64)
        )
    prices = prices.with_row_index("price")
    rows = prices.group_by("item").agg(first=pl.min("price"), changes=pl.len() > 1)
    rows = shop.goods.select("item").join(rows, on="item", how="left", maintain_order="left")
    row = looked_up(rows["first"])
    if rows["changes"].any():
        keys = prices.select(_key("valid_from")).to_series()
        sought = pl.when(looked_up(rows["changes"])).then(_key("date")).otherwise(0)
        after = sought.map_batches(
            lambda own: keys.search_sorted(own, "right"), pl.UInt32, is_elementwise=True
        )
        row = pl.when(after > row).then(after - 1).otherwise(row)
    return lines.with_columns(price=row).with_columns(
        **{name: looked_up(prices[name], by="price") for name in ("full_price", "cost")}
    )


def _key(date: str) -> pl.Expr:
    return pl.col("item").cast(pl.Int64) * _DAYS + pl.col(date).cast(pl.Int64)


def priced_sums(shop: Shop) -> dict[str, pl.Expr]:
    """Return what a group of lines `with_terms` adds up to, for margins and markdowns."""
    paid = pl.col("revenue") / (QUANTITY * pl.col("full_price"))
    sold = QUANTITY.clip(0)
    margin = pl.when(shop.in_main_currency).then(pl.col("revenue") - QUANTITY * pl.col("cost"))
    return {
        "margin": margin.sum(),
        "costed": margin.count(),
        "ticketed": (sold * paid.is_not_null()).sum(),
        "at_full": (sold * (paid >= _AT_FULL)).sum(),
        "at_list": (sold * paid.is_between(_AT_FULL, _FAR_ABOVE)).sum(),
    }


def off_scale(sold: pl.DataFrame) -> list[str | None]:
    """Return the currencies in which hardly anything sold at its listed price.

    Tax may be in one and not the other, so markdowns cannot be told in them.
    """
    sums = sold.group_by("currency").agg(pl.col("ticketed", "at_list").sum())
    return sums.filter(pl.col("at_list") < _SOME * pl.col("ticketed"))["currency"].sort().to_list()
