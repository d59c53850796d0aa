"""Compare each sale with its item's full price and cost that day, for markdowns and margins."""

import polars as pl

from dyelot.analysis.demand.prices import FULL_PRICE_SHARE
from dyelot.analysis.demand.shop import Shop, look_up
from dyelot.retail.sales.totals import QUANTITY

# A sale above this share of the catalogue's full price is on another basis, such as with tax.
_MAX_FULL_PRICE_RATIO = 1.05
# If a smaller share of a currency's units sells at full price, the catalogue's prices cannot be
# compared with the sales in that currency.
_MIN_SHARE_AT_FULL_PRICE = 0.02
_MAX_DAYS = 1 << 20  # more than any date's number of days since 1970


def with_full_price_and_cost(shop: Shop, lines: pl.LazyFrame) -> pl.LazyFrame:
    """Add to each sales line its item's `full_price` and `cost` in the catalogue on that day.

    A sale from before an item's first known full price takes that first price and cost. This is an
    as-of join, in which only the items whose price has changed need a binary search.
    """
    prices = shop.by_item(shop.read("prices")).sort("item", "valid_from").collect()
    if prices.is_empty():
        return lines.with_columns(
            full_price=pl.lit(None, pl.Float64), cost=pl.lit(None, pl.Float64)
        )
    prices = prices.with_row_index("price_row")
    by_item = prices.group_by("item").agg(first_row=pl.min("price_row"), has_changed=pl.len() > 1)
    by_item = shop.items.select("item").join(by_item, on="item", how="left", maintain_order="left")
    price_row = look_up(by_item["first_row"])
    if by_item["has_changed"].any():
        price_keys = prices.select(_item_date_key("valid_from")).to_series()
        line_key = (
            pl.when(look_up(by_item["has_changed"])).then(_item_date_key("date")).otherwise(0)
        )
        next_row = line_key.map_batches(
            lambda keys: price_keys.search_sorted(keys, "right"), pl.UInt32, is_elementwise=True
        )
        price_row = pl.when(next_row > price_row).then(next_row - 1).otherwise(price_row)
    return lines.with_columns(price_row=price_row).with_columns(
        **{name: look_up(prices[name], by="price_row") for name in ("full_price", "cost")}
    )


def _item_date_key(date_column: str) -> pl.Expr:
    """Pack `item` and a date into one integer that sorts by item and then by date."""
    return pl.col("item").cast(pl.Int64) * _MAX_DAYS + pl.col(date_column).cast(pl.Int64)


def price_aggregations() -> dict[str, pl.Expr]:
    """Return the aggregations of sales lines that give gross margin and the full-price share.

    The lines need the columns that `with_full_price_and_cost` adds. A line has a margin only if it
    has an exchange `rate` into the shop's main currency. `units_with_both_prices` counts the units
    sold for which the price paid and the full price are both known. Of those, `full_price_units`
    were not marked down, and `units_near_full_price` were neither marked down nor sold well above
    the full price.
    """
    price_ratio = pl.col("revenue") / (QUANTITY * pl.col("full_price"))
    units_sold = QUANTITY.clip(0)
    margin = pl.col("revenue") * pl.col("rate") - QUANTITY * pl.col("cost")
    is_near_full_price = price_ratio.is_between(FULL_PRICE_SHARE, _MAX_FULL_PRICE_RATIO)
    return {
        "margin": margin.sum(),
        "lines_with_margin": margin.count(),
        "units_with_both_prices": (units_sold * price_ratio.is_not_null()).sum(),
        "full_price_units": (units_sold * (price_ratio >= FULL_PRICE_SHARE)).sum(),
        "units_near_full_price": (units_sold * is_near_full_price).sum(),
    }


def currencies_with_incomparable_prices(sold: pl.DataFrame) -> list[str | None]:
    """Return the currencies in which hardly anything sold at the catalogue's full price.

    The likely cause is that tax is included in only the full prices or only the prices paid. So
    markdowns cannot be detected in these currencies. `sold` is the aggregated sales, `Facts.sold`.
    """
    sums = sold.group_by("currency").agg(
        pl.col("units_with_both_prices", "units_near_full_price").sum()
    )
    min_units = _MIN_SHARE_AT_FULL_PRICE * pl.col("units_with_both_prices")
    return sums.filter(pl.col("units_near_full_price") < min_units)["currency"].sort().to_list()
