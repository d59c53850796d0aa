"""Read a plain listing: any table of items that is not a recognised shop system's export.

An item may take several rows, for its photos or its sizes.
"""

import re

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.dates import parse_dates
from dyelot.io.readers.fields import (
    Fields,
    missing_field_error,
    normalise_heading,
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
from dyelot.products.catalogues.listing import Listing, build_listing, describe_columns
from dyelot.products.catalogues.locations import resolve_locations, split_cells, split_photos
from dyelot.products.catalogues.redaction import has_hashed_id, ids_from_images
from dyelot.products.catalogues.siblings import (
    VARIANT_PHOTO_FIELD,
    drop_shared_photos,
    split_ids_by_colour,
)
from dyelot.products.catalogues.style_column import clean_styles, find_style_column
from dyelot.settings import CatalogueSettings
from dyelot.store.schemas import ITEM_DETAILS

# The usual headings of each field, normalised, best first.
_ENGLISH_HEADINGS = {
    "item_id": "itemid colourwayid colorwayid articleid productid id itemcode itemno itemnumber "
    "articlenumber articleno articlecode productcode item article",
    "image": "image images imageurl imageurls imagelink imagesrc imagepath imagefile mainimage "
    "photo photos photourl photopath picture img imgurl image1 imageurl1 photo1 filename file path",
    "sku": "sku skus variantsku skuid skucode stockcode",
    "category": "category productcategory producttype categoryname producttypename articletype "
    "categories type department",
    "title": "title name productname producttitle itemname prodname productdisplayname",
    "label": "label colour color colourname colorname basecolour basecolor colourgroupname",
    "launched": "launched launchdate launch releasedate released startdate",
    "ended": "ended enddate discontinued delisted",
}
_TRANSLATED_HEADINGS = {
    "item_id": "produktid idproduit idproducto idprodotto idproduto",
    "image": "bild bilder bildurl bildlink produktbild foto fotos imagen imágenes imagem imagens "
    "immagine immagini afbeelding afbeeldingen billede billeder bilde kuva kuvat zdjęcie obrazki "
    "obrázky urlimage lienimage изображение изображения фото",
    "sku": "artikelnummer artikelnr artnr ugs référence referencia referência riferimento codice "
    "código varenummer tuotenumero артикул",
    "category": "kategorie kategorien warengruppe catégorie catégories categoría categorías "
    "categoria categorie kategori kategoria категория",
    "title": "titel bezeichnung produktname artikelname nom titre désignation nombre título nome "
    "titolo naam namn navn nimi nazwa название",
    "label": "farbe couleur coloris colore cor kleur färg farve farge väri kolor barva цвет",
}
LISTING_HEADINGS = {
    field: f"{_ENGLISH_HEADINGS[field]} {_TRANSLATED_HEADINGS.get(field, '')}"
    for field in _ENGLISH_HEADINGS
}
_EXTRA_PHOTO_HEADING = re.compile(
    r"(additional)?(image|photo|picture|img|bild|foto|imagen|immagine|afbeelding)(url|link|path)?\d*"
)
_VARIANT_PHOTO_HEADING = re.compile(
    r"(variant|variation|colou?r(way)?|sku)(image|photo|picture)(url|link)?"
)
# An id under one of these headings is certainly a colourway's, so it is never split by colour.
_ITEM_ID_HEADINGS = ("itemid", "colourwayid", "colorwayid")


def listing_fields(settings: CatalogueSettings) -> Fields:
    """Return the fields to look for in a table of items, with their usual headings and `--map`."""
    return Fields(LISTING_HEADINGS | dict.fromkeys(("style", *COMMERCIAL_FIELDS), ""), settings.map)


def read_plain_listing(table: Table, source: str, settings: CatalogueSettings) -> Listing:
    """Read a table of items as a `Listing`, recognising its columns by their headings.

    `source` is the path or URL of the table's file, from which relative photo paths start.
    """
    columns = _find_columns(table, settings)
    reading = describe_columns(table, "a plain listing", columns)
    rows = select_fields(table, columns).collect()
    refuse_extra_cells(table, rows)
    if rows.is_empty():
        raise InputError(f"{table.name} lists no items")
    for field in ("item_id", "sku"):
        if field in columns:
            refuse_rounded_ids(table, rows, field, columns[field])
    rows = _with_item_ids(table, rows, columns)
    rows = parse_date_fields(table, rows, columns, settings)
    rows = parse_commercial_fields(table, rows, columns, reading)
    if "style" in columns:
        rows = clean_styles(
            table, rows, columns["style"], reading, is_mapped="style" in settings.map
        )
    if _ids_may_span_colourways(table, columns, settings):
        rows = split_ids_by_colour(table, rows, _join_photo_fields(columns), reading)
    photos = split_photos(rows.select("item_id", image=_join_photo_fields(columns)))
    photos = resolve_locations(
        drop_shared_photos(rows, photos, reading), source, settings.image_base
    )
    listing = build_listing(rows, _item_skus(table, rows, columns), photos, reading)
    if not columns.keys() & {"item_id", "sku"}:
        reading.notes += _hashed_id_notes(listing)
    return listing


def _find_columns(table: Table, settings: CatalogueSettings) -> dict[str, int]:
    """Return the column index of each field that a table of items has, such as `item_id`.

    The names of all photo fields start with `image`, and the preferred photo field comes first.
    Raises InputError if a required column is missing.
    """
    fields = listing_fields(settings)
    in_english = Fields({**fields.usual_names, **_ENGLISH_HEADINGS}, settings.map).fields_in(
        table.header
    )
    has_no_photos = settings.map.get("image") == ""
    if "image" in in_english or (has_no_photos and in_english & {"item_id", "sku"}):
        # Ids must stay the same between loads. So a listing that can be read by English headings
        # never takes its ids or SKUs from a heading in another language.
        english_ids = {name: _ENGLISH_HEADINGS[name] for name in ("item_id", "sku")}
        fields = Fields({**fields.usual_names, **english_ids}, settings.map)
    columns = fields.locate(table)
    if "image" not in settings.map:
        columns = (
            _find_photo_columns(table, columns, _VARIANT_PHOTO_HEADING, VARIANT_PHOTO_FIELD)
            | columns
        )
    if not has_no_photos and not any(name.startswith("image") for name in columns):
        raise missing_field_error(table, "image")
    if "image" not in settings.map:
        columns |= _find_photo_columns(table, columns, _EXTRA_PHOTO_HEADING, "image")
    if not columns.keys() & {"item_id", "sku", "image"}:
        raise missing_field_error(table, "item_id")
    if "style" not in settings.map:
        columns |= find_style_column(table, columns.values())
    return columns | find_commercial_columns(table, settings.map)


def _find_photo_columns(
    table: Table, used_columns: dict[str, int], pattern: re.Pattern[str], field_prefix: str
) -> dict[str, int]:
    """Return the indices of the unused columns whose headings match a pattern, such as `Image 2`.

    Each column gets a field name made of `field_prefix` and the column's index.
    """
    return {
        f"{field_prefix}{index}": index
        for index, heading in enumerate(table.header)
        if index not in used_columns.values() and pattern.fullmatch(normalise_heading(heading))
    }


def _ids_may_span_colourways(
    table: Table, columns: dict[str, int], settings: CatalogueSettings
) -> bool:
    """Whether the id column may identify whole products, each with several colourways.

    The answer is no if there is no id column, if the user chose the column with `--map`, or if its
    heading (such as `Item ID`) says that each id is one colourway.
    """
    if "item_id" not in columns or "item_id" in settings.map:
        return False
    return normalise_heading(table.header[columns["item_id"]]) not in _ITEM_ID_HEADINGS


def _join_photo_fields(columns: dict[str, int]) -> pl.Expr:
    """Return an expression that joins all of a row's photo fields into one `|`-separated text."""
    names = [name for name in columns if name.startswith("image")]
    return pl.concat_str(names, separator="|", ignore_nulls=True) if names else pl.lit("")


def _item_skus(table: Table, rows: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    """Return a row with `item_id` and `sku` for each SKU. Without a SKU column, the id is the SKU.

    A cell may list several SKUs between `|`. Under a plural heading such as `SKUs`, commas and
    semicolons separate them too.
    """
    sku = pl.col("sku" if "sku" in columns else "item_id")
    if "sku" in columns and normalise_heading(table.header[columns["sku"]]).endswith("skus"):
        sku = sku.str.replace_all("[,;]", "|")
    skus = split_cells(rows.select("item_id", sku=sku), "sku")
    return skus.with_columns(sku=normalise_ids(pl.col("sku")))


def _hashed_id_notes(listing: Listing) -> list[str]:
    """Return a note that asks for an id column, if item ids were made from signed photo URLs.

    Such an id includes a hash of the URL's secret parameters, so it changes when they do.
    """
    hashed_count = listing.items.filter(has_hashed_id(pl.col("item_id"))).height
    if not hashed_count:
        return []
    return [
        f"The listing has no id column, so ids were made from photo URLs. For "
        f"{pluralise(hashed_count, 'item')}, the id includes a hash of URL parameters that may be "
        "secret. If those parameters change, as a signed URL's do, the product will count as a new "
        "item. To keep ids stable, add an item_id column."
    ]


def _with_item_ids(table: Table, rows: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    """Set `item_id` from the id column, or else the SKU column, or else the photo's name.

    Raises InputError if that column has an empty cell.
    """
    field = next(name for name in ("item_id", "sku", "image") if name in columns)
    if rows[field].has_nulls():
        row = rows.filter(pl.col(field).is_null())[ROW][0]
        raise table.error_at(
            row,
            "the cell is empty, but this column identifies the item, so every line must fill it in",
            columns[field],
        )
    if field == "image":
        return rows.with_columns(item_id=ids_from_images(rows["image"]))
    return rows.with_columns(item_id=normalise_ids(pl.col(field)))


def parse_date_fields(
    table: Table, rows: pl.DataFrame, columns: dict[str, int], settings: CatalogueSettings
) -> pl.DataFrame:
    """Parse the date fields, `launched` and `ended`, from text, where the table has them."""
    for name in [name for name in columns if ITEM_DETAILS.get(name) == pl.Date]:
        distinct_texts = rows.group_by(text=name).agg(pl.col(ROW).min())
        dates = parse_dates(table, distinct_texts, columns[name], order=settings.date_order)
        rows = rows.with_columns(
            pl.col(name).replace_strict(*dates, default=None, return_dtype=pl.Date)
        )
    return rows
