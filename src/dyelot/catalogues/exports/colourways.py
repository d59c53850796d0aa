"""Group a shop's variants into items: one for each style and colour."""

import polars as pl

from dyelot.catalogues.exports.export import Export
from dyelot.catalogues.listing import Listing, gather
from dyelot.catalogues.locations import located, split_photos
from dyelot.catalogues.sheet import USUAL, with_dates
from dyelot.errors import InputError
from dyelot.feedback.summary import counted
from dyelot.settings import CatalogueSettings
from dyelot.tables.fields import Fields, identifier, refuse_overflow, select_fields
from dyelot.tables.table import ROW, Table


def read_export(export: Export, table: Table, source: str, settings: CatalogueSettings) -> Listing:
    """Read an export. `--map` may name other columns for an item's details."""
    columns = Fields(export.fields, {}).locate(table)
    own = (
        {
            field: at
            for field, at in Fields(USUAL, settings.map).locate(table).items()
            if field in settings.map
        }
        if settings.map
        else {}
    )
    rows = select_fields(
        table, columns | {f"own {field}": at for field, at in own.items()}
    ).collect()
    refuse_overflow(table, rows)
    rows = rows.with_columns(
        pl.lit(None, pl.String).alias(name) for name in export.fields.keys() - columns.keys()
    )
    variants = export.variants(rows)
    for row in variants.filter(pl.col("style").is_null())[ROW][:1]:
        raise table.fault(row, "it does not say which product it belongs to")
    hidden = variants.filter(~pl.col("offered"))["style"].n_unique()
    everything = _with_items(variants)  # a hidden colourway still owns its photos
    variants = everything.filter("offered")
    if variants.is_empty():
        raise InputError(f"{table.name} lists no products that are on offer")
    details = variants.with_columns(label=pl.coalesce("colour", "label"))
    if own:
        mapped = with_dates(
            table, rows.select(ROW, **{field: f"own {field}" for field in own}), own, settings
        )
        details = details.drop(*own, strict=False).join(
            mapped, on=ROW, how="left", maintain_order="left"
        )
        details = details.with_columns(
            pl.col(*own).fill_null(pl.col(*own).drop_nulls().first().over("style"))
        )
    alone = variants.filter("alone")
    skus = pl.concat(
        [
            variants.select("item_id", sku=identifier(pl.col("sku"))),
            alone.select("item_id", sku="style"),
        ]
    )
    photos = split_photos(
        pl.concat(
            [
                everything.select("item_id", "style", "image"),
                alone.select("item_id", "style", image="gallery"),
            ]
        )
    )
    # A photo that siblings share shows one of them at most, and nothing says which.
    photos = photos.filter(pl.col("item_id").n_unique().over("style", "image") == 1).drop("style")
    photos = photos.join(variants, on="item_id", how="semi", maintain_order="left")
    listing = gather(details, skus, located(photos, source, settings.image_base))
    bare = listing.items.join(listing.photos, on="item_id", how="anti").height
    listing.notes.insert(
        0, f"Read as {export.name} export: {counted(listing.items.height, 'colourway')}."
    )
    if hidden:
        listing.notes.append(
            f"Left out as drafts, archived or disabled: variants of {counted(hidden, 'product')}."
        )
    if bare:
        listing.notes.append(
            f"{counted(bare, 'colourway')} had no photo of their own, and so have no colour."
        )
    return listing


def _with_items(variants: pl.DataFrame) -> pl.DataFrame:
    """An item's id is `style/colour`, or the style alone. Its first spelling of a colour stands."""
    colour, same = pl.col("colour"), pl.col("colour").str.to_lowercase()
    variants = variants.with_columns(
        colour.first().over("style", same),
        *(
            pl.col(name).fill_null(pl.col(name).drop_nulls().first().over("style"))
            for name in ("title", "category")
        ),
    )
    return variants.with_columns(
        item_id=pl.concat_str("style", colour, separator="/", ignore_nulls=True),
        alone=colour.n_unique().over("style") == 1,
    )
