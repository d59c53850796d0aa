"""One feed's full listing, whatever it was read from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.table import Table
from dyelot.products.catalogues.redaction import with_public_images
from dyelot.products.catalogues.variant_options import COLOUR_NAME
from dyelot.store.schemas import DETAILS, conform
from dyelot.store.shards import repeated_hashes

_PHOTO_OR_ID = (
    r"(?i)imag|img|photo|foto|picture|bild|sku|barcode|gtin|r[eé]f[eé]ren|artikeln|handle"
    r"|(\b|_)(id|ean|upc|code)(\b|_)"
)
_ABOUT_A_PHOTO = r"(?i)(\b|_)(alt|labels?|position|description|sort|tax)\b"
_DECIMALS = 6  # of a mean cost, which must not vary with the order of adding


@dataclass(frozen=True)
class Listing:
    """Items and their photos."""

    items: pl.DataFrame
    """A row an item: `item_id`, the `DETAILS`, and `skus`, a list without the item's own id."""
    photos: pl.DataFrame
    """A row a photo of an item, best first: `item_id`, `image` as written, and its `location`."""
    reading: Reading
    folder: str | None = None
    """Where it is, if it is whatever photos a folder holds, under their paths."""

    def told(self) -> Reading:
        """Return how it was read, with its totals."""
        skus = int(self.items["skus"].list.len().sum())
        totals = (
            f"{pluralise(self.items.height, 'item')}, {pluralise(skus, 'SKU')} besides their ids, "
            f"{pluralise(self.photos['location'].hash().n_unique(), 'photo')}"
        )
        return replace(self.reading, totals={"Listed": totals}, notes=[*self.reading.notes])

    def prefixed(self, prefix: str) -> "Listing":
        """Put a text before each id and style. The id as it was stays a SKU."""
        item_id = prefix + pl.col("item_id")
        skus = pl.concat_list(pl.col("skus").fill_null([]), "item_id").list.sort()
        items = self.items.with_columns(item_id=item_id, skus=skus, style=prefix + pl.col("style"))
        return replace(self, items=items, photos=self.photos.with_columns(item_id=item_id))


def reading_of(table: Table, dialect: str, columns: Mapping[str, int]) -> Reading:
    """Begin to say how a table was read, from the position of each field's column."""
    unused = [
        heading
        for at, heading in enumerate(table.header)
        if at not in columns.values() and _may_matter(heading)
    ]
    headings: dict[str, list[str]] = {}
    for field, at in columns.items():
        headings.setdefault(_told_as(field), []).append(table.header[at])
    headings.pop("mark", None)  # it only shows which export this is
    told = {field: ", ".join(names) for field, names in headings.items()}
    return Reading(table.name, dialect, told, unused, notes=[*table.notes])


def _told_as(field: str) -> str:
    """Numbered fields are told together."""
    stem = field.rstrip("0123456789")
    return "options" if stem in ("name", "value") else stem


def _may_matter(heading: str) -> bool:
    looks_so = re.search(_PHOTO_OR_ID, heading) or re.search(COLOUR_NAME, heading)
    return bool(looks_so) and not re.search(_ABOUT_A_PHOTO, heading)


def gather(
    details: pl.DataFrame, skus: pl.DataFrame, photos: pl.DataFrame, reading: Reading
) -> Listing:
    """Make a listing of frames that may name an `item_id` many times, and hold nulls."""
    items = details
    if len(repeated_hashes(details.lazy(), "item_id")):
        items = details.group_by("item_id").agg(
            _of_rows(name) for name in DETAILS if name in details.columns
        )
    items = conform({"item_id": pl.String(), **DETAILS}, items, pad=True).collect()
    lists, notes = _sku_lists(skus, items["item_id"])
    photos = photos.drop_nulls("image").unique(
        ["item_id", "image"], keep="first", maintain_order=True
    )
    items = items.join(lists, on="item_id", how="left").sort("item_id")
    reading.notes += notes
    return Listing(items, with_public_images(photos), reading)


def _of_rows(detail: str) -> pl.Expr:
    """Sizes may differ in price. By the lowest, none that sold at its own looks marked down."""
    if detail == "full_price":
        return pl.min(detail)
    if detail == "cost":
        return pl.mean(detail).round(_DECIMALS)
    return pl.col(detail).drop_nulls().first()


def _sku_lists(skus: pl.DataFrame, ids: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """Return each item's `skus`, with a note on those that several items claim."""
    sku = pl.col("sku")
    skus = skus.select("item_id", "sku").filter(sku != pl.col("item_id"))
    shared = sku.is_in(ids.implode())
    if len(repeated_hashes(skus.lazy(), "sku")):
        skus = skus.unique()
        shared |= sku.is_duplicated()
    skus = skus.with_columns(shared=shared)
    lists = skus.filter(shared=False).group_by("item_id").agg(skus=sku.sort())
    unclear = skus.filter("shared")["sku"].unique().sort()
    if unclear.is_empty():
        return lists, []
    return lists, [
        f"{pluralise(len(unclear), 'SKU')} stood under more than one item, such as "
        f"{unclear[0]!r}. Their sales stay unmatched, unless the SKU is an item's own id."
    ]
