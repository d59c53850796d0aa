"""A table of items as a listing. An item may take several rows, for its photos or its sizes."""

import re

import polars as pl

from dyelot.catalogues.discretion import has_hashed_id, ids_from_images
from dyelot.catalogues.listing import Listing, gather
from dyelot.catalogues.locations import located, split_cells, split_photos
from dyelot.errors import InputError
from dyelot.feedback.summary import counted
from dyelot.settings import CatalogueSettings
from dyelot.store.schemas import DETAILS
from dyelot.tables.dates import parse_dates
from dyelot.tables.fields import (
    Fields,
    identifier,
    missing_field,
    plain,
    refuse_overflow,
    select_fields,
)
from dyelot.tables.table import ROW, Table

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
_MORE_PHOTOS = re.compile(r"(additional)?(image|photo|picture|img)(url|link|path)?\d*")


def listing_fields(settings: CatalogueSettings) -> Fields:
    """Return the fields of a listing, with the user's own column names."""
    return Fields(USUAL, settings.map)


def read_sheet(table: Table, source: str, settings: CatalogueSettings) -> Listing:
    """Interpret a table by its columns' names."""
    columns = listing_fields(settings).locate(table)
    if "image" not in columns and settings.map.get("image") != "":
        raise missing_field(table, "image")
    if "image" not in settings.map:
        columns |= _more_photo_columns(table, columns)
    if not columns.keys() & {"item_id", "sku", "image"}:
        raise missing_field(table, "item_id")
    rows = select_fields(table, columns).collect()
    refuse_overflow(table, rows)
    if rows.is_empty():
        raise InputError(f"{table.name} lists no items")
    rows = _with_ids(table, rows, columns)
    rows = with_dates(table, rows, columns, settings)
    photos = located(_photos(rows, columns), source, settings.image_base)
    listing = gather(rows, _skus(table, rows, columns), photos)
    if not columns.keys() & {"item_id", "sku"}:
        listing.notes.extend(_ask_for_ids(listing))
    return listing


def _more_photo_columns(table: Table, columns: dict[str, int]) -> dict[str, int]:
    """Find the likes of `Image 2`."""
    return {
        f"image{position}": position
        for position, name in enumerate(table.header)
        if position not in columns.values() and _MORE_PHOTOS.fullmatch(plain(name))
    }


def _photos(rows: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    names = [name for name in columns if name.startswith("image")]
    cells = pl.concat_str(names, separator="|", ignore_nulls=True) if names else pl.lit("")
    return split_photos(rows.select("item_id", image=cells))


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
        f"{counted(hashed, 'item')} had no id, and a URL with hidden values, so a hash of those "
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
