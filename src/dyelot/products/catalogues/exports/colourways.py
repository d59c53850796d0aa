"""Read a shop system's export, and group its variants into one item for each style and colour."""

from collections.abc import Collection, Mapping

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import (
    Fields,
    missing_field_error,
    normalise_ids,
)
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.rows import WHERE, apply_where
from dyelot.products.catalogues.commercial_fields import (
    COMMERCIAL_FIELDS,
    find_commercial_columns,
    parse_commercial_fields,
)
from dyelot.products.catalogues.exports.export import VARIANT_DEFAULTS, Export
from dyelot.products.catalogues.listing import Listing, build_listing, describe_columns
from dyelot.products.catalogues.listing_file import (
    PhotoResolver,
    read_columns,
    without_ignored_columns,
)
from dyelot.products.catalogues.locations import split_photos
from dyelot.products.catalogues.variant_options import (
    first_photos,
    keep_unambiguous_photos,
    normalise_colour_name,
    with_inferred_colours,
)
from dyelot.store.schemas import ITEM_DETAILS


def read_export(
    export: Export, file: FeedFile, mapped_headings: Mapping[str, str], resolve: PhotoResolver
) -> Listing:
    """Read a table in a shop system's export format as a `Listing`, with an item per colourway.

    Drafts and other products that are not for sale are left out. `mapped_headings` has the columns
    that the feed's reading names for details such as the title, and `resolve` locates the photos.
    """
    table, reading = without_ignored_columns(file), file.summary
    if file.has("status") or file.has("exclude") or file.reading.meanings:
        raise InputError(
            f"{file.name} is {export.name}, whose statuses have fixed meanings. To leave out more "
            "products, use --where."
        )
    columns = Fields(export.fields, {}).locate(table)
    columns |= _mapped_columns(table, mapped_headings, ("image", "sku"))
    has_colours = bool(columns.keys() & {"image", "gallery", "label"})
    if export.allows_column_mapping and not has_colours and "image" not in mapped_headings:
        raise missing_field_error(table, "image")
    mapped = _mapped_columns(table, mapped_headings, ITEM_DETAILS.keys() - COMMERCIAL_FIELDS.keys())
    commercial = find_commercial_columns(table, mapped_headings)
    describe_columns(file, export.name, columns | mapped | commercial)
    rows = parse_commercial_fields(
        file, _read_fields(export, file, columns | commercial, mapped), commercial
    )
    variants = _read_variants(export, file, rows)
    reading.leave_out("as drafts, pending, archived or disabled", int((~variants["offered"]).sum()))
    variants = _apply_where(file, variants)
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
        details = _override_details(details, overrides)
    photos = _item_photos(variants)
    if mapped_headings.get("image") == "":
        photos = photos.clear()
    listing = build_listing(details, _item_skus(offered), resolve(photos), reading)
    no_photo_count = listing.items.join(listing.photos, on="item_id", how="anti").height
    if no_photo_count:
        reading.notes.append(
            f"No colour could be measured for {pluralise(no_photo_count, 'colourway')} without "
            "a dedicated photo. A photo that several colourways of a product share is not used, "
            "since it may show the wrong colour."
        )
    return listing


def _read_variants(export: Export, file: FeedFile, rows: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each variant, with its `item_id` and every column of `VARIANT_DEFAULTS`.

    A variant that belongs to no product is a bad line.
    """
    variants = export.to_variants(rows)
    variants = variants.with_columns(
        **{n: VARIANT_DEFAULTS[n] for n in VARIANT_DEFAULTS if n not in variants}
    )
    reason = "this variant does not say which product it belongs to. Fill in its parent product"
    file.bad_lines.add(variants.filter(pl.col("style").is_null()), reason)
    variants = file.bad_lines.settle(variants)
    return _with_item_ids(with_inferred_colours(variants.cast({"colour": pl.String})))


def _apply_where(file: FeedFile, variants: pl.DataFrame) -> pl.DataFrame:
    """Mark the variants that do not meet `--where` as not `offered`.

    Where an empty cell leaves the condition unknown, a variant goes by its product's row.
    """
    if not file.reading.where:
        return variants
    rows = file.rows.join(
        variants.select(ROW, product="style").unique(ROW), on=ROW, how="left", maintain_order="left"
    )
    product = pl.coalesce("product", *(name for name in ("style", "sku") if name in rows))
    file.rows = rows.with_columns(
        pl.col(WHERE).fill_null(pl.col(WHERE).drop_nulls().first().over(product))
    )
    apply_where(file)
    return variants.with_columns(pl.col("offered") & pl.col(ROW).is_in(file.rows[ROW].implode()))


def _mapped_columns(
    table: Table, headings: Mapping[str, str], fields: Collection[str]
) -> dict[str, int]:
    """Return the column index of each of `fields` that the user has set with `--map`."""
    mapped = {field: name for field, name in headings.items() if field in fields}
    return Fields(dict.fromkeys(mapped, ""), mapped).locate(table)


def _read_fields(
    export: Export, file: FeedFile, columns: dict[str, int], mapped: dict[str, int]
) -> pl.DataFrame:
    """Read a shop export's fields as text, with nulls for the fields that the table lacks.

    `columns` and `mapped` give each field's column index. `mapped` has the fields whose column the
    user chose with `--map`, which are returned under names such as `mapped title`.
    """
    columns = columns | {f"mapped {field}": index for field, index in mapped.items()}
    read_columns(file, columns, ids=("sku", "style", "group", "parent"))
    file.settle_bad_lines()
    absent = export.fields.keys() - columns.keys()
    return file.rows.select(
        ROW, *columns, *(pl.lit(None, pl.String).alias(name) for name in absent)
    )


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
