"""What each item had in stock when it was last counted."""

import datetime as dt

import polars as pl

from dyelot.retail.sales.matching import match_skus, own_skus, within_feeds

STANDS = dt.timedelta(31)
"""How long one place's count is added to later counts of others."""
_PLACE = ["feed", "location"]


def latest_stock(stock: pl.LazyFrame, skus: pl.LazyFrame, feed_skus: pl.LazyFrame) -> pl.DataFrame:
    """Return `item_id`, `on_hand` and the day that it was `counted`, by each place's last count."""
    date = pl.col("date")
    last = stock.select(date.max()).collect().item() or dt.date.max
    recent = stock.filter(date > last - STANDS).drop_nulls("on_hand")
    places = recent.group_by(_PLACE).agg(date.max()).collect(engine="streaming")
    # A feed's total takes over from its locations, or they from it.
    is_whole = pl.col("location").is_null()
    places = places.filter(date.max().over("feed", is_whole) == date.max().over("feed"))
    counts = recent.filter(date.is_in(places["date"].implode()))
    counts = counts.join(places.lazy(), on=[*_PLACE, "date"], nulls_equal=True).collect().lazy()
    loose = match_skus(counts.with_columns(quantity=1), skus, feed_skus).inexact.lazy()
    links = pl.concat([skus, own_skus(feed_skus), loose.select("sku", "item_id").drop_nulls()])
    return (
        within_feeds(counts, feed_skus)
        .join(links, on="sku")
        .group_by("item_id")
        .agg(pl.sum("on_hand"), counted=date.max())
        .collect()
    )
