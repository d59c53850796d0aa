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
    own = _mapped_columns(table, settings)
    rows = _read_fields(export, table, columns, own)
    variants = export.variants(rows)
    unnamed = variants.filter(pl.col("style").is_null())
    if not unnamed.is_empty():
        raise table.fault(unnamed[ROW][0], "it does not say which product it belongs to")
    variants = _with_items(variants)
    offered = variants.filter("offered")
    if offered.is_empty():
        raise InputError(f"{table.name} lists no products that are on offer")
    details = offered.with_columns(label=pl.coalesce("colour", "label"))
    if own:
        mapped = rows.select(ROW, **{field: f"own {field}" for field in own})
        details = _overridden(details, with_dates(table, mapped, own, settings))
    photos = located(_photos(variants), source, settings.image_base)
    listing = gather(details, _skus(offered), photos)
    _add_notes(listing, export, variants)
    return listing


def _mapped_columns(table: Table, settings: CatalogueSettings) -> dict[str, int]:
    """Return the position of each field that the user named a column for."""
    if not settings.map:
        return {}
    found = Fields(USUAL, settings.map).locate(table)
    return {field: at for field, at in found.items() if field in settings.map}


def _read_fields(
    export: Export, table: Table, columns: dict[str, int], own: dict[str, int]
) -> pl.DataFrame:
    """Return all the export's fields, null where absent, and the user's as `own FIELD`."""
    own_columns = {f"own {field}": at for field, at in own.items()}
    rows = select_fields(table, columns | own_columns).collect()
    refuse_overflow(table, rows)
    absent = export.fields.keys() - columns.keys()
    return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)


def _with_items(variants: pl.DataFrame) -> pl.DataFrame:
    """An item's id is `style/colour`, or the style alone. Its first spelling of a colour stands."""
    colour = pl.col("colour")
    variants = variants.with_columns(
        colour.first().over("style", colour.str.to_lowercase()),
        _filled_from_style("title", "category"),
    )
    return variants.with_columns(
        item_id=pl.concat_str("style", colour, separator="/", ignore_nulls=True),
        alone=colour.n_unique().over("style") == 1,
    )


def _filled_from_style(*names: str) -> pl.Expr:
    """Fill the gaps in some columns with the style's first value."""
    return pl.col(*names).fill_null(pl.col(*names).drop_nulls().first().over("style"))


def _overridden(details: pl.DataFrame, mapped: pl.DataFrame) -> pl.DataFrame:
    """Put the columns that the user mapped in the place of the export's."""
    names = mapped.drop(ROW).columns
    return (
        details.drop(names, strict=False)
        .join(mapped, on=ROW, how="left", maintain_order="left")
        .with_columns(_filled_from_style(*names))
    )


def _skus(offered: pl.DataFrame) -> pl.DataFrame:
    """Return each variant's SKU, and the style's name where it has one colourway."""
    own = offered.select("item_id", sku=identifier(pl.col("sku")))
    styles = offered.filter("alone").select("item_id", sku="style")
    return pl.concat([own, styles])


def _photos(variants: pl.DataFrame) -> pl.DataFrame:
    """Return the photos that show one offered item. A hidden colourway still owns its photos."""
    offered = variants.filter("offered")
    own = variants.select("item_id", "style", "image")
    galleries = offered.filter("alone").select("item_id", "style", image="gallery")
    photos = split_photos(pl.concat([own, galleries]))
    # A photo that siblings share shows one of them at most, and nothing says which.
    photos = photos.filter(pl.col("item_id").n_unique().over("style", "image") == 1).drop("style")
    return photos.join(offered, on="item_id", how="semi", maintain_order="left")


def _add_notes(listing: Listing, export: Export, variants: pl.DataFrame) -> None:
    colourways = counted(listing.items.height, "colourway")
    listing.notes.insert(0, f"Read as {export.name} export: {colourways}.")
    hidden = variants.filter(~pl.col("offered"))["style"].n_unique()
    if hidden:
        listing.notes.append(
            f"Left out as drafts, archived or disabled: variants of {counted(hidden, 'product')}."
        )
    bare = listing.items.join(listing.photos, on="item_id", how="anti").height
    if bare:
        listing.notes.append(
            f"{counted(bare, 'colourway')} had no photo of their own, and so have no colour."
        )
