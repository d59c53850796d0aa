"""Group a shop's variants into items: one for each style and colour."""

from collections.abc import Collection

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import (
    Fields,
    identifier,
    missing_field,
    refuse_overflow,
    refuse_rounded_ids,
    select_fields,
)
from dyelot.io.readers.table import ROW, Table
from dyelot.products.catalogues.commercial_fields import TERMS, term_columns, with_terms
from dyelot.products.catalogues.exports.export import VARIANT, Export
from dyelot.products.catalogues.listing import Listing, gather, reading_of
from dyelot.products.catalogues.locations import located, split_photos
from dyelot.products.catalogues.sheet import with_dates
from dyelot.products.catalogues.variant_options import (
    folded,
    lead_photos,
    own_photos,
    with_inferred_colours,
)
from dyelot.settings import CatalogueSettings
from dyelot.store.schemas import DETAILS


def read_export(export: Export, table: Table, source: str, settings: CatalogueSettings) -> Listing:
    """Read an export. `--map` may name other columns for an item's details."""
    columns = Fields(export.fields, {}).locate(table) | _mapped(table, settings, ("image", "sku"))
    has_photos = bool(columns.keys() & {"image", "gallery"})
    if export.takes_map and not has_photos and "image" not in settings.map:
        raise missing_field(table, "image")
    own = _mapped(table, settings, DETAILS.keys() - TERMS.keys())
    terms = term_columns(table, settings.map)
    reading = reading_of(table, export.name, columns | own | terms)
    rows = with_terms(table, _read_fields(export, table, columns | terms, own), terms, reading)
    variants = _variants(export, table, rows)
    offered = variants.filter("offered")
    if offered.is_empty():
        raise InputError(f"{table.name} lists no products that are on offer")
    details = offered.with_columns(
        label=pl.coalesce("colour", "label"), style=pl.coalesce("siblings", "style")
    )
    if own:
        mapped = rows.select(ROW, **{field: f"own {field}" for field in own})
        details = _overridden(details, with_dates(table, mapped, own, settings))
    reading.leave_out("as drafts, pending, archived or disabled", variants.height - offered.height)
    photos = _photos(variants)
    if settings.map.get("image") == "":
        photos = photos.clear()
    listing = gather(details, _skus(offered), located(photos, source, settings.image_base), reading)
    bare = listing.items.join(listing.photos, on="item_id", how="anti").height
    if bare:
        reading.notes.append(
            f"{pluralise(bare, 'colourway')} had no photo of their own, and so have no colour."
        )
    return listing


def _variants(export: Export, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Return a row a variant, with all of `VARIANT` and its `item_id`."""
    variants = export.variants(rows)
    variants = variants.with_columns(**{n: VARIANT[n] for n in VARIANT if n not in variants})
    unnamed = variants.filter(pl.col("style").is_null())
    if not unnamed.is_empty():
        raise table.fault(unnamed[ROW][0], "it does not say which product it belongs to")
    return _with_items(with_inferred_colours(variants.cast({"colour": pl.String})))


def _mapped(table: Table, settings: CatalogueSettings, fields: Collection[str]) -> dict[str, int]:
    """Return the position of each of some fields that the user named a column for."""
    mapped = {field: name for field, name in settings.map.items() if field in fields}
    return Fields(dict.fromkeys(mapped, ""), mapped).locate(table)


def _read_fields(
    export: Export, table: Table, columns: dict[str, int], own: dict[str, int]
) -> pl.DataFrame:
    """Return all the export's fields, null where absent, and the user's as `own FIELD`."""
    own_columns = {f"own {field}": at for field, at in own.items()}
    rows = select_fields(table, columns | own_columns).collect()
    refuse_overflow(table, rows)
    for field in ("sku", "style", "group", "parent"):
        if field in columns:
            refuse_rounded_ids(table, rows, field, columns[field])
    absent = export.fields.keys() - columns.keys()
    return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)


def _with_items(variants: pl.DataFrame) -> pl.DataFrame:
    """An item's id is `style/colour`, or the style alone. Its first spelling of a colour stands."""
    colour = pl.col("colour")
    variants = variants.with_columns(
        colour.first().over("style", folded(colour)),
        _filled_from_style("title", "category", "season", "cost"),
    )
    variants = variants.with_columns(photo=lead_photos(variants["image"]))
    variants = variants.with_columns(colourway=pl.coalesce(colour, _by_photo()))
    return variants.with_columns(
        item_id=pl.concat_str("style", "colourway", separator="/", ignore_nulls=True),
        alone=pl.col("colourway").n_unique().over("style") == 1,
    )


def _by_photo() -> pl.Expr:
    """In a style with no options at all, each photo is a colourway, named by its first SKU."""
    has_options = pl.col("options").list.join("").str.contains("=") | pl.col("colour").is_not_null()
    photos_differ = pl.col("photo").drop_nulls().n_unique() > 1
    only_photos_tell = (photos_differ & ~has_options.any()).over("style")
    first_sku = identifier(pl.col("sku")).min().over("style", "photo")
    return pl.when(only_photos_tell, pl.col("photo").is_not_null()).then(first_sku)


def _filled_from_style(*names: str, style: str = "style") -> pl.Expr:
    """Fill the gaps in some columns with the style's first value."""
    return pl.col(*names).fill_null(pl.col(*names).drop_nulls().first().over(style))


def _overridden(details: pl.DataFrame, mapped: pl.DataFrame) -> pl.DataFrame:
    """Put the columns that the user mapped in the place of the export's."""
    names = mapped.drop(ROW).columns
    return (
        details.with_columns(product="style")
        .drop(names, strict=False)
        .join(mapped, on=ROW, how="left", maintain_order="left")
        .with_columns(_filled_from_style(*names, style="product"))
    )


def _skus(offered: pl.DataFrame) -> pl.DataFrame:
    """Return each variant's SKU, and the style's name where it has one colourway."""
    own = offered.select("item_id", sku=identifier(pl.col("sku")))
    styles = offered.filter("alone").select("item_id", sku="style")
    return pl.concat([own, styles])


def _photos(variants: pl.DataFrame) -> pl.DataFrame:
    """Return the photos that show one offered item. A hidden colourway still owns its photos."""
    offered = variants.filter("offered")
    own = variants.select(
        "item_id",
        "style",
        first="photo",
        image=pl.concat_str("image", "more", separator="|", ignore_nulls=True),
    )
    galleries = offered.filter("alone").select("item_id", "style", image="gallery")
    photos = split_photos(pl.concat([own, galleries], how="diagonal")).with_columns(
        colourway="item_id", lead=pl.col("image").eq_missing(pl.col("first"))
    )
    photos = own_photos(photos).select("item_id", "image")
    return photos.join(offered, on="item_id", how="semi", maintain_order="left")
