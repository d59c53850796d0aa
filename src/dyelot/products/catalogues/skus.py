"""Decide which item each SKU belongs to, from every listing that has been loaded.

A *claim* is a row that says that a feed listed a SKU under an item, and on which date it last did.
"""

from typing import NamedTuple

import polars as pl

from dyelot.store.shards import differs_from_previous_row, repeated_hashes

# Within a feed, a SKU belongs to the item that had it last. On the same date, an item whose id is
# the SKU comes before an item that lists the SKU.
_PRECEDENCE = (-pl.col("last").cast(pl.Int32), pl.col("listed"), pl.col("item_id"))


class SkuTables(NamedTuple):
    """The rows of the output tables `skus` and `feed_skus`. No SKU is in both tables."""

    skus: pl.LazyFrame
    """The SKUs that belong to one item, whatever the feed."""
    feed_skus: pl.DataFrame
    """The SKUs that belong to different items in different feeds."""


def sku_claims(records: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each SKU that a feed (one shop's catalogue files) has listed under an item.

    `records` has a row for each version of an item. An item's id counts as one of its SKUs. Besides
    `item_id`, `sku` and `feed`, the columns are:

    - `last`, the last date on which the feed gave the item this SKU.
    - `listed`, which is false if the SKU is just the item's id.
    - `first_feed`, which marks the first row where several feeds give an item the same SKU.
      Filtering on it leaves each pair of an item and a SKU once.
    """
    ids = records.select("item_id", "last", "feed", sku="item_id", listed=False)
    listed = records.select("item_id", "last", "feed", sku="skus", listed=True).drop_nulls("sku")
    claims = pl.concat([ids, listed.explode("sku")]).sort("item_id", "sku", "feed", *_PRECEDENCE)
    return claims.filter(differs_from_previous_row("item_id", "sku", "feed")).with_columns(
        first_feed=differs_from_previous_row("item_id", "sku")
    )


def assign_skus(claims: pl.LazyFrame) -> SkuTables:
    """Decide which item each SKU belongs to, and return the tables `skus` and `feed_skus`.

    `claims` comes from `sku_claims`. Each row says that a feed (one shop's series of catalogue
    files) listed a SKU under an item. Within a feed, the item that had the SKU last wins. If the
    feeds then disagree, the SKU goes to `feed_skus`, which gives it a separate item in each feed.
    """
    # `first_feed` keeps each pair of a SKU and an item once, however many feeds list it.
    pairs = claims.filter("first_feed").select("sku", "item_id")
    repeated = repeated_hashes(pairs, "sku")
    competing = claims.filter(pl.col("sku").hash().is_in(repeated.implode())).collect()
    winners = competing.sort(_PRECEDENCE).unique(["sku", "feed"], keep="first")
    feeds_disagree = pl.col("item_id").n_unique().over("sku") > 1
    feed_skus = winners.filter(feeds_disagree).select("feed", "sku", "item_id").sort("sku", "feed")
    dropped = competing.join(winners.filter(~feeds_disagree), on=["sku", "item_id"], how="anti")
    if dropped.height:
        pairs = pairs.join(dropped.lazy(), on=["sku", "item_id"], how="anti", maintain_order="left")
    return SkuTables(pairs, feed_skus)
