"""Read a shop system's export, and group its variants into one item for each style and colour."""

from collections.abc import Collection

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import (
    Fields,
    missing_field_error,
    normalise_ids,
    refuse_extra_cells,
    refuse_rounded_ids,
    select_fields,
)
from dyelot.io.readers.table import ROW, Table
from dyelot.products.catalogues.commercial_fields import (
    COMMERCIAL_FIELDS,
    find_commercial_columns,
    parse_commercial_fields,
)
from dyelot.products.catalogues.exports.export import VARIANT_DEFAULTS, Export
from dyelot.products.catalogues.listing import Listing, build_listing, describe_columns
from dyelot.products.catalogues.locations import resolve_locations, split_photos
from dyelot.products.catalogues.plain_listing import parse_date_fields
from dyelot.products.catalogues.variant_options import (
    first_photos,
    keep_unambiguous_photos,
    normalise_colour_name,
    with_inferred_colours,
)
from dyelot.settings import CatalogueSettings
from dyelot.store.schemas import ITEM_DETAILS


def read_export(export: Export, table: Table, source: str, settings: CatalogueSettings) -> Listing:
    """Read a table in a shop system's export format as a `Listing`, with an item per colourway.

    Drafts and other products that are not for sale are left out. `source` is the file's path or
    URL, from which relative photo paths start. The user's `--map` may choose other columns for
    details such as the title.
    """
    columns = Fields(export.fields, {}).locate(table) | _mapped_columns(
        table, settings, ("image", "sku")
    )
    has_photos = bool(columns.keys() & {"image", "gallery"})
    if export.allows_column_mapping and not has_photos and "image" not in settings.map:
        raise missing_field_error(table, "image")
    mapped = _mapped_columns(table, settings, ITEM_DETAILS.keys() - COMMERCIAL_FIELDS.keys())
    commercial = find_commercial_columns(table, settings.map)
    reading = describe_columns(table, export.name, columns | mapped | commercial)
    rows = parse_commercial_fields(
        table, _read_fields(export, table, columns | commercial, mapped), commercial, reading
    )
    variants = _read_variants(export, table, rows)
    offered = variants.filter("offered")
    if offered.is_empty():
        raise InputError(
            f"{table.name} lists no products that are on offer. Draft, pending, archived and "
            "disabled products are not loaded."
        )
    details = offered.with_columns(
        label=pl.coalesce("colour", "label"), style=pl.coalesce("parent_style", "style")
    )
    if mapped:
        overrides = rows.select(ROW, **{field: f"mapped {field}" for field in mapped})
        details = _override_details(details, parse_date_fields(table, overrides, mapped, settings))
    reading.leave_out("as drafts, pending, archived or disabled", variants.height - offered.height)
    photos = _item_photos(variants)
    if settings.map.get("image") == "":
        photos = photos.clear()
    listing = build_listing(
        details,
        _item_skus(offered),
        resolve_locations(photos, source, settings.image_base),
        reading,
    )
    no_photo_count = listing.items.join(listing.photos, on="item_id", how="anti").height
    if no_photo_count:
        reading.notes.append(
            f"No colour could be measured for {pluralise(no_photo_count, 'colourway')} without "
            "a dedicated photo. A photo that several colourways of a product share is not used, "
            "since it may show the wrong colour."
        )
    return listing


def _read_variants(export: Export, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each variant, with its `item_id` and every column of `VARIANT_DEFAULTS`.

    Raises InputError for a variant that belongs to no product.
    """
    variants = export.to_variants(rows)
    variants = variants.with_columns(
        **{n: VARIANT_DEFAULTS[n] for n in VARIANT_DEFAULTS if n not in variants}
    )
    orphans = variants.filter(pl.col("style").is_null())
    if not orphans.is_empty():
        raise table.error_at(
            orphans[ROW][0],
            "this variant does not say which product it belongs to. Fill in its parent product.",
        )
    return _with_item_ids(with_inferred_colours(variants.cast({"colour": pl.String})))


def _mapped_columns(
    table: Table, settings: CatalogueSettings, fields: Collection[str]
) -> dict[str, int]:
    """Return the column index of each of `fields` that the user has set with `--map`."""
    mapped = {field: name for field, name in settings.map.items() if field in fields}
    return Fields(dict.fromkeys(mapped, ""), mapped).locate(table)


def _read_fields(
    export: Export, table: Table, columns: dict[str, int], mapped: dict[str, int]
) -> pl.DataFrame:
    """Read a shop export's fields as text, with nulls for the fields that the table lacks.

    `columns` and `mapped` give each field's column index. `mapped` has the fields whose column the
    user chose with `--map`, which are returned under names such as `mapped title`. Raises
    InputError for a line with too many cells, or for an id that a spreadsheet has rounded.
    """
    mapped_columns = {f"mapped {field}": index for field, index in mapped.items()}
    rows = select_fields(table, columns | mapped_columns).collect()
    refuse_extra_cells(table, rows)
    for field in ("sku", "style", "group", "parent"):
        if field in columns:
            refuse_rounded_ids(table, rows, field, columns[field])
    absent = export.fields.keys() - columns.keys()
    return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)


def _with_item_ids(variants: pl.DataFrame) -> pl.DataFrame:
    """Add each variant's `item_id`: `STYLE/COLOUR`, or just the style if it has no colour.

    A colour that a style spells in several ways takes its first spelling. Also adds the variant's
    first `photo`, and `is_only_colourway`, which marks the styles that have a single colourway.
    """
    colour = pl.col("colour")
    variants = variants.with_columns(
        colour.first().over("style", normalise_colour_name(colour)),
        _fill_from_style("title", "category", "season", "cost"),
    )
    variants = variants.with_columns(photo=first_photos(variants["image"]))
    variants = variants.with_columns(colourway=pl.coalesce(colour, _colourway_by_photo()))
    return variants.with_columns(
        item_id=pl.concat_str("style", "colourway", separator="/", ignore_nulls=True),
        is_only_colourway=pl.col("colourway").n_unique().over("style") == 1,
    )


def _colourway_by_photo() -> pl.Expr:
    """Return a colourway name for variants that differ only in their photos.

    This applies to a style whose variants state no options, such as a colour or a size. Each of its
    photos is a colourway, named after the photo's first SKU. Other variants get null.
    """
    has_options = pl.col("options").list.join("").str.contains("=") | pl.col("colour").is_not_null()
    photos_differ = pl.col("photo").drop_nulls().n_unique() > 1
    only_photos_differ = (photos_differ & ~has_options.any()).over("style")
    first_sku = normalise_ids(pl.col("sku")).min().over("style", "photo")
    return pl.when(only_photos_differ, pl.col("photo").is_not_null()).then(first_sku)


def _fill_from_style(*names: str, style: str = "style") -> pl.Expr:
    """Fill the nulls in the named columns with the first non-null value of the same style."""
    return pl.col(*names).fill_null(pl.col(*names).drop_nulls().first().over(style))


def _override_details(details: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """Replace the export's detail columns with the columns that the user chose with `--map`.

    The rows are matched on `ROW`. An empty cell takes the first value of the same product.
    """
    names = overrides.drop(ROW).columns
    return (
        details.with_columns(product="style")
        .drop(names, strict=False)
        .join(overrides, on=ROW, how="left", maintain_order="left")
        .with_columns(_fill_from_style(*names, style="product"))
    )


def _item_skus(offered: pl.DataFrame) -> pl.DataFrame:
    """Return `item_id` and `sku` for each variant that is for sale.

    If a style has only one colourway, the style's id is also a SKU of that colourway.
    """
    variant_skus = offered.select("item_id", sku=normalise_ids(pl.col("sku")))
    style_skus = offered.filter("is_only_colourway").select("item_id", sku="style")
    return pl.concat([variant_skus, style_skus])


def _item_photos(variants: pl.DataFrame) -> pl.DataFrame:
    """Return `item_id` and `image` for each photo that shows exactly one item that is for sale.

    The photos come from each variant's `image` and `more` (additional photos). The `gallery` of the
    whole style is used only if the style has a single colourway. Colourways that are not for sale
    are dropped last, so that their photos are not mistaken for those of another colourway.
    """
    offered = variants.filter("offered")
    variant_photos = variants.select(
        "item_id",
        "style",
        main_photo="photo",
        image=pl.concat_str("image", "more", separator="|", ignore_nulls=True),
    )
    galleries = offered.filter("is_only_colourway").select("item_id", "style", image="gallery")
    photos = split_photos(pl.concat([variant_photos, galleries], how="diagonal")).with_columns(
        colourway="item_id", is_main=pl.col("image").eq_missing(pl.col("main_photo"))
    )
    photos = keep_unambiguous_photos(photos).select("item_id", "image")
    return photos.join(offered, on="item_id", how="semi", maintain_order="left")
