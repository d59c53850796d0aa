"""A table of items as a listing. An item may take several rows, for its photos or its sizes."""

import re

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.dates import parse_dates
from dyelot.io.readers.fields import (
    Fields,
    identifier,
    missing_field,
    plain,
    refuse_overflow,
    refuse_rounded_ids,
    select_fields,
)
from dyelot.io.readers.table import ROW, Table
from dyelot.products.catalogues.commercial_fields import TERMS, term_columns, with_terms
from dyelot.products.catalogues.listing import Listing, gather, reading_of
from dyelot.products.catalogues.locations import located, split_cells, split_photos
from dyelot.products.catalogues.redaction import has_hashed_id, ids_from_images
from dyelot.products.catalogues.siblings import VARIANT_PHOTO, split_styles, without_shared_photos
from dyelot.products.catalogues.style_column import style_column, with_listed_styles
from dyelot.settings import CatalogueSettings
from dyelot.store.schemas import DETAILS

USUAL = {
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
_TRANSLATED = {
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
IN_ANY_LANGUAGE = {field: f"{USUAL[field]} {_TRANSLATED.get(field, '')}" for field in USUAL}
_MORE_PHOTOS = re.compile(
    r"(additional)?(image|photo|picture|img|bild|foto|imagen|immagine|afbeelding)(url|link|path)?\d*"
)
_VARIANTS_OWN = re.compile(r"(variant|variation|colou?r(way)?|sku)(image|photo|picture)(url|link)?")
_NEVER_SPLIT = ("itemid", "colourwayid", "colorwayid")


def listing_fields(settings: CatalogueSettings) -> Fields:
    """Return the fields of a listing, with the user's own column names."""
    return Fields(IN_ANY_LANGUAGE | dict.fromkeys(("style", *TERMS), ""), settings.map)


def read_sheet(table: Table, source: str, settings: CatalogueSettings) -> Listing:
    """Interpret a table by its columns' names."""
    columns = _columns(table, settings)
    reading = reading_of(table, "a plain listing", columns)
    rows = select_fields(table, columns).collect()
    refuse_overflow(table, rows)
    if rows.is_empty():
        raise InputError(f"{table.name} lists no items")
    for field in ("item_id", "sku"):
        if field in columns:
            refuse_rounded_ids(table, rows, field, columns[field])
    rows = _with_ids(table, rows, columns)
    rows = with_dates(table, rows, columns, settings)
    rows = with_terms(table, rows, columns, reading)
    if "style" in columns:
        rows = with_listed_styles(
            table, rows, columns["style"], reading, is_mapped="style" in settings.map
        )
    if _may_be_styles(table, columns, settings):
        rows = split_styles(table, rows, _photo_cells(columns), reading)
    photos = split_photos(rows.select("item_id", image=_photo_cells(columns)))
    photos = located(without_shared_photos(rows, photos, reading), source, settings.image_base)
    listing = gather(rows, _skus(table, rows, columns), photos, reading)
    if not columns.keys() & {"item_id", "sku"}:
        reading.notes += _ask_for_ids(listing)
    return listing


def _columns(table: Table, settings: CatalogueSettings) -> dict[str, int]:
    """Return each field's position. Those of photos start with `image`, the best first."""
    fields = listing_fields(settings)
    english = Fields({**fields.usual, **USUAL}, settings.map).present(table.header)
    has_no_photos = settings.map.get("image") == ""
    if "image" in english or (has_no_photos and english & {"item_id", "sku"}):
        # Ids must last, so a listing that can be read in English takes none from other headings.
        english_ids = {name: USUAL[name] for name in ("item_id", "sku")}
        fields = Fields({**fields.usual, **english_ids}, settings.map)
    columns = fields.locate(table)
    if "image" not in settings.map:
        columns = _photo_columns(table, columns, _VARIANTS_OWN, VARIANT_PHOTO) | columns
    if not has_no_photos and not any(name.startswith("image") for name in columns):
        raise missing_field(table, "image")
    if "image" not in settings.map:
        columns |= _photo_columns(table, columns, _MORE_PHOTOS, "image")
    if not columns.keys() & {"item_id", "sku", "image"}:
        raise missing_field(table, "item_id")
    if "style" not in settings.map:
        columns |= style_column(table, columns.values())
    return columns | term_columns(table, settings.map)


def _photo_columns(
    table: Table, taken: dict[str, int], heading: re.Pattern[str], field: str
) -> dict[str, int]:
    """Find the likes of `Image 2`."""
    return {
        f"{field}{position}": position
        for position, name in enumerate(table.header)
        if position not in taken.values() and heading.fullmatch(plain(name))
    }


def _may_be_styles(table: Table, columns: dict[str, int], settings: CatalogueSettings) -> bool:
    """Whether the ids may be products', as nothing says that they are items'."""
    if "item_id" not in columns or "item_id" in settings.map:
        return False
    return plain(table.header[columns["item_id"]]) not in _NEVER_SPLIT


def _photo_cells(columns: dict[str, int]) -> pl.Expr:
    names = [name for name in columns if name.startswith("image")]
    return pl.concat_str(names, separator="|", ignore_nulls=True) if names else pl.lit("")


def _skus(table: Table, rows: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    sku = pl.col("sku" if "sku" in columns else "item_id")
    if "sku" in columns and plain(table.header[columns["sku"]]).endswith("skus"):
        sku = sku.str.replace_all("[,;]", "|")
    skus = split_cells(rows.select("item_id", sku=sku), "sku")
    return skus.with_columns(sku=identifier(pl.col("sku")))


def _ask_for_ids(listing: Listing) -> list[str]:
    hashed = listing.items.filter(has_hashed_id(pl.col("item_id"))).height
    if not hashed:
        return []
    return [
        f"{pluralise(hashed, 'item')} had no id, and a URL with hidden values, so a hash of those "
        "is part of the id. A URL that is signed anew will make a new item: add an item_id column."
    ]


def _with_ids(table: Table, rows: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    field = next(name for name in ("item_id", "sku", "image") if name in columns)
    if rows[field].has_nulls():
        row = rows.filter(pl.col(field).is_null())[ROW][0]
        raise table.fault(
            row, "it is empty, and every line must say which item it is", columns[field]
        )
    if field == "image":
        return rows.with_columns(item_id=ids_from_images(rows["image"]))
    return rows.with_columns(item_id=identifier(pl.col(field)))


def with_dates(
    table: Table, rows: pl.DataFrame, columns: dict[str, int], settings: CatalogueSettings
) -> pl.DataFrame:
    """Read the details that are dates, where the table has them."""
    for name in [name for name in columns if DETAILS.get(name) == pl.Date]:
        spellings = rows.group_by(text=name).agg(pl.col(ROW).min())
        dates = parse_dates(table, spellings, columns[name], order=settings.date_order)
        rows = rows.with_columns(
            pl.col(name).replace_strict(*dates, default=None, return_dtype=pl.Date)
        )
    return rows
