"""One feed's full listing, whatever it was read from."""

from dataclasses import dataclass, field

import polars as pl

from dyelot.catalogues.discretion import with_public_images
from dyelot.feedback.summary import counted

DETAILS = {
    "category": pl.String(),
    "title": pl.String(),
    "label": pl.String(),
    "launched": pl.Date(),
    "ended": pl.Date(),
}


@dataclass(frozen=True)
class Listing:
    """Items and their photos."""

    items: pl.DataFrame
    """A row an item: `item_id`, the `DETAILS`, and `skus`, a list without the item's own id."""
    photos: pl.DataFrame
    """A row a photo of an item, best first: `item_id`, `image` as written, and its `location`."""
    notes: list[str] = field(default_factory=list)


def gather(details: pl.DataFrame, skus: pl.DataFrame, photos: pl.DataFrame) -> Listing:
    """Make a listing of frames that may name an `item_id` many times, and hold nulls."""
    items = details.group_by("item_id").agg(
        pl.col(name).drop_nulls().first() for name in DETAILS if name in details.columns
    )
    skus = skus.select("item_id", "sku").filter(pl.col("sku") != pl.col("item_id")).unique()
    shared = pl.col("sku").is_duplicated() | pl.col("sku").is_in(items["item_id"].implode())
    unclear = skus.filter(shared)["sku"].unique().sort()
    notes = []
    if len(unclear):
        notes.append(
            f"{counted(len(unclear), 'SKU')} stood under more than one item, such as "
            f"{unclear[0]!r}. Their sales stay unmatched, unless the SKU is an item's own id."
        )
    lists = skus.filter(~shared).group_by("item_id").agg(skus=pl.col("sku").sort())
    items = items.join(lists, on="item_id", how="left").with_columns(
        pl.lit(None, kind).alias(name)
        for name, kind in DETAILS.items()
        if name not in items.columns
    )
    photos = photos.drop_nulls("image").unique(
        ["item_id", "image"], keep="first", maintain_order=True
    )
    return Listing(items.sort("item_id"), with_public_images(photos), notes)
