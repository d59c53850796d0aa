"""One feed's full listing, whatever it was read from."""

from dataclasses import dataclass, field

import polars as pl

from dyelot.catalogues.discretion import with_public_images
from dyelot.feedback.summary import counted
from dyelot.store.schemas import DETAILS, shaped


@dataclass(frozen=True)
class Listing:
    """Items and their photos."""

    items: pl.DataFrame
    """A row an item: `item_id`, the `DETAILS`, and `skus`, a list without the item's own id."""
    photos: pl.DataFrame
    """A row a photo of an item, best first: `item_id`, `image` as written, and its `location`."""
    notes: list[str] = field(default_factory=list)
    folder: str | None = None
    """Where it is, if it is whatever photos a folder holds, under their paths."""


def gather(details: pl.DataFrame, skus: pl.DataFrame, photos: pl.DataFrame) -> Listing:
    """Make a listing of frames that may name an `item_id` many times, and hold nulls."""
    items = details.group_by("item_id").agg(
        pl.col(name).drop_nulls().first() for name in DETAILS if name in details.columns
    )
    items = shaped({"item_id": pl.String(), **DETAILS}, items, pad=True).collect()
    lists, notes = _sku_lists(skus, items["item_id"])
    photos = photos.drop_nulls("image").unique(
        ["item_id", "image"], keep="first", maintain_order=True
    )
    items = items.join(lists, on="item_id", how="left").sort("item_id")
    return Listing(items, with_public_images(photos), notes)


def _sku_lists(skus: pl.DataFrame, ids: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """Return each item's `skus`, with a note on those that several items claim."""
    sku = pl.col("sku")
    skus = skus.select("item_id", "sku").filter(sku != pl.col("item_id")).unique()
    skus = skus.with_columns(shared=sku.is_duplicated() | sku.is_in(ids.implode()))
    lists = skus.filter(shared=False).group_by("item_id").agg(skus=sku.sort())
    unclear = skus.filter("shared")["sku"].unique().sort()
    if unclear.is_empty():
        return lists, []
    return lists, [
        f"{counted(len(unclear), 'SKU')} stood under more than one item, such as "
        f"{unclear[0]!r}. Their sales stay unmatched, unless the SKU is an item's own id."
    ]
