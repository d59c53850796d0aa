"""Settle which item a SKU stands for, from the claims of every listing there has been."""

from typing import NamedTuple

import polars as pl

from dyelot.store.shards import repeated_hashes

# In a feed, a SKU belongs to the item that had it last. On one date, an item's own id comes first.
_PRECEDENCE = (-pl.col("last").cast(pl.Int32), pl.col("listed"), pl.col("item_id"))


class Settled(NamedTuple):
    """The public tables of the same names. No SKU stands in both."""

    skus: pl.LazyFrame
    feed_skus: pl.DataFrame


def claims_of(current: pl.DataFrame) -> pl.DataFrame:
    """Return each item's latest claim to each SKU in each feed, from its dated records."""
    own = current.select("item_id", "last", "feed", sku="item_id", listed=False)
    listed = current.select("item_id", "last", "feed", sku="skus", listed=True).drop_nulls("sku")
    claims = pl.concat([own, listed.explode("sku")]).sort("item_id", "sku", "feed", *_PRECEDENCE)
    return claims.filter(_starts("item_id", "sku", "feed")).with_columns(
        first_feed=_starts("item_id", "sku")
    )


def _starts(*sorted_by: str) -> pl.Expr:
    """Mark the first of each run of rows that agree in some columns."""
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in sorted_by)


def settle_skus(claims: pl.LazyFrame) -> Settled:
    """A SKU that two feeds give to different items stands for each in its own feed only."""
    pairs = claims.filter("first_feed").select("sku", "item_id")
    repeated = repeated_hashes(pairs, "sku")
    rivals = claims.filter(pl.col("sku").hash().is_in(repeated.implode())).collect()
    winners = rivals.sort(_PRECEDENCE).unique(["sku", "feed"], keep="first")
    is_disputed = pl.col("item_id").n_unique().over("sku") > 1
    feed_skus = winners.filter(is_disputed).select("feed", "sku", "item_id").sort("sku", "feed")
    lost = rivals.join(winners.filter(~is_disputed), on=["sku", "item_id"], how="anti")
    if lost.height:
        pairs = pairs.join(lost.lazy(), on=["sku", "item_id"], how="anti", maintain_order="left")
    return Settled(pairs, feed_skus)
