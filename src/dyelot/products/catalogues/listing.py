"""`Listing`, the form into which every catalogue source is read, and helpers that build it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readings.feed_file import FeedFile
from dyelot.products.catalogues.redaction import with_redacted_images
from dyelot.products.catalogues.variant_options import COLOUR_NAME_PATTERN
from dyelot.store.schemas import ITEM_DETAILS
from dyelot.store.shards import count_distinct, distinct_rows, repeated_hashes

_PHOTO_OR_ID_HEADING = (
    r"(?i)imag|img|photo|foto|picture|bild|sku|barcode|gtin|r[eé]f[eé]ren|artikeln|handle"
    r"|(\b|_)(id|ean|upc|code)(\b|_)"
)
# Headings such as `Image Alt Text` or `Tax Code` match the pattern above, but hold only metadata.
_METADATA_HEADING = r"(?i)(\b|_)(alt|labels?|position|description|sort|tax)\b"
_COST_DECIMALS = 6  # a mean cost is rounded so that it does not depend on the order of summing


@dataclass(frozen=True)
class Listing:
    """One feed's complete list of items and their photos, whatever the source's format."""

    items: pl.DataFrame
    """One row an item: `item_id`, any of the `ITEM_DETAILS`, and its other `skus`."""
    photos: pl.DataFrame
    """One row for each photo of an item, best first.

    The columns are `item_id`, `image` as the source wrote it but redacted, and the full `location`.
    """
    reading: ReadSummary
    """How the source was read, for the run's summary."""
    folder: str | None = None
    """The folder, if the source is a folder of photos, in which case item ids are paths."""

    def reading_with_totals(self) -> ReadSummary:
        """Return the report of how the source was read, with counts of items, SKUs and photos."""
        sku_count = int(self.items["skus"].list.len().sum())
        totals = (
            f"{pluralise(self.items.height, 'item')}, "
            f"{pluralise(sku_count, 'SKU')} besides the item ids, "
            f"{pluralise(count_distinct(self.photos.lazy(), 'location'), 'photo')}"
        )
        return replace(
            self.reading,
            totals={"Listed": totals} | self.reading.totals,
            notes=[*self.reading.notes],
        )

    def with_id_prefix(self, prefix: str) -> "Listing":
        """Return a copy with a prefix on each item id and style.

        The id without the prefix is added to the item's SKUs, so that sales under that id still
        match.
        """
        item_id = prefix + pl.col("item_id")
        skus = pl.concat_list(pl.col("skus").fill_null([]), "item_id").list.sort()
        items = self.items.with_columns(item_id=item_id, skus=skus)
        if "style" in items:
            items = items.with_columns(style=prefix + pl.col("style"))
        return replace(self, items=items, photos=self.photos.with_columns(item_id=item_id))


def describe_columns(file: FeedFile, dialect: str, columns: Mapping[str, int]) -> None:
    """Say in the file's summary which column each field is read from.

    `dialect` names the file's format, such as "a Google Merchant or Meta feed". `columns` maps each
    field to its column's index. The summary also lists the unused columns that look like photos,
    ids or colours.
    """
    table, summary = file.table, file.summary
    summary.dialect = dialect
    summary.unused += [
        heading
        for index, heading in enumerate(table.header)
        if index not in columns.values() and _looks_relevant(heading)
    ]
    headings: dict[str, list[str]] = {}
    for field, index in columns.items():
        headings.setdefault(_reported_field_name(field), []).append(table.header[index])
    # The field "mark" is a column that only marks the file as a Google or Meta feed.
    headings.pop("mark", None)
    summary.columns = {field: ", ".join(names) for field, names in headings.items()}


def _reported_field_name(field: str) -> str:
    """Return a field's name for the summary, where numbered fields are grouped under one name.

    For example, `image3` is reported as `image`, and `name1` and `value1` as `options`.
    """
    stem = field.rstrip("0123456789")
    return "options" if stem in ("name", "value") else stem


def _looks_relevant(heading: str) -> bool:
    """Whether a column's heading suggests that it holds photos, ids or colours."""
    match = re.search(_PHOTO_OR_ID_HEADING, heading) or re.search(COLOUR_NAME_PATTERN, heading)
    return bool(match) and not re.search(_METADATA_HEADING, heading)


def build_listing(
    details: pl.DataFrame, skus: pl.DataFrame, photos: pl.DataFrame, reading: ReadSummary
) -> Listing:
    """Build a `Listing`, with one row for each item, from frames of details, SKUs and photos.

    Each frame may repeat an `item_id` and may hold nulls. Secrets in photo URLs are redacted.
    """
    items = details
    if len(repeated_hashes(details.lazy(), "item_id")):
        items = details.group_by("item_id", maintain_order=True).agg(
            _aggregate_detail(name) for name in ITEM_DETAILS if name in details.columns
        )
    items = items.select("item_id", *(name for name in ITEM_DETAILS if name in items.columns))
    items, notes = _with_sku_lists(items, skus)
    if photos["image"].has_nulls():
        photos = photos.drop_nulls("image")
    photos = distinct_rows(photos, "item_id", "image")
    reading.notes += notes
    return Listing(items, with_redacted_images(photos), reading)


def _aggregate_detail(detail: str) -> pl.Expr:
    """Return the aggregation that merges an item's rows into one value of a detail, such as cost.

    Sizes may differ in price. The lowest full price is taken, so that no size looks marked down
    when it sells at its own full price. Costs are averaged, and other details take the first value.
    """
    if detail == "full_price":
        return pl.min(detail)
    if detail == "cost":
        return pl.mean(detail).round(_COST_DECIMALS)
    return pl.col(detail).drop_nulls().first()


def _with_sku_lists(items: pl.DataFrame, skus: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Add each item's sorted list of `skus`, and also return notes for the summary.

    A SKU that is listed under several items, or is another item's id, is left out with a note.
    """
    sku = pl.col("sku")
    skus = skus.select("item_id", "sku").filter(sku != pl.col("item_id"))
    codes = pl.concat([items.lazy().select(sku="item_id"), skus.lazy().select("sku")])
    ambiguous = pl.Series(dtype=pl.String)
    if len(repeated_hashes(codes, "sku")):
        skus = skus.unique()
        is_shared = sku.is_in(items["item_id"].implode()) | sku.is_duplicated()
        ambiguous, skus = skus.filter(is_shared)["sku"].unique().sort(), skus.filter(~is_shared)
    if skus["item_id"].equals(items["item_id"]):  # one SKU each, which needs no grouping
        items = items.with_columns(skus=skus["sku"].reshape((len(skus), 1)).arr.to_list())
    else:
        sku_lists = skus.sort("sku").group_by("item_id").agg(skus=sku)
        items = items.join(sku_lists, on="item_id", how="left", maintain_order="left")
    if ambiguous.is_empty():
        return items, []
    return items, [
        f"The catalogue gives {pluralise(len(ambiguous), 'SKU')} to more than one item, such as "
        f"{ambiguous[0]!r}. Sales of such a SKU are not matched to any item, unless the SKU is "
        "also an item's id. Change the catalogue so that each SKU belongs to one item."
    ]
