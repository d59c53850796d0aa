"""Read a plain listing: any table of items that is not a recognised shop system's export.

An item may take several rows, for its photos or its sizes.
"""

import re
from collections.abc import Mapping

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import (
    Fields,
    missing_field_error,
    normalise_heading,
    normalise_ids,
)
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readings.checks import total_pattern
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import map_flag
from dyelot.io.readings.rows import apply_where
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.photos.images.formats import EXTENSIONS
from dyelot.products.catalogues.commercial_fields import (
    COMMERCIAL_FIELDS,
    find_commercial_columns,
    parse_commercial_fields,
)
from dyelot.products.catalogues.listing import Listing, build_listing, describe_columns
from dyelot.products.catalogues.listing_file import (
    PhotoResolver,
    drop_unlisted_rows,
    read_columns,
    without_ignored_columns,
)
from dyelot.products.catalogues.locations import split_cells, split_photos, without_tokens_of
from dyelot.products.catalogues.redaction import has_hashed_id, ids_from_images
from dyelot.products.catalogues.siblings import (
    VARIANT_PHOTO_FIELD,
    drop_shared_photos,
    split_ids_by_colour,
)
from dyelot.products.catalogues.style_column import clean_styles, find_style_column
from dyelot.store.shards import distinct_rows

_ENGLISH_HEADINGS = usual_headings("catalogue", "english")
_TRANSLATED_HEADINGS = usual_headings("catalogue", "translated")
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
_PHOTO_FILE = rf"(?i)\.({'|'.join(EXTENSIONS)})\b|^https?://.*(image|img|photo|media|cdn)"


def listing_fields(mapped: Mapping[str, str]) -> Fields:
    """Return the fields to look for in a table of items, with their usual headings and `--map`."""
    return Fields(LISTING_HEADINGS | dict.fromkeys(("style", *COMMERCIAL_FIELDS), ""), mapped)


def read_plain_listing(
    file: FeedFile, mapped: Mapping[str, str], resolve: PhotoResolver
) -> Listing:
    """Read a table of items as a `Listing`, recognising its columns by their headings.

    `mapped` has the headings that the feed's reading names, and `resolve` locates the photos.
    """
    table, reading = file.table, file.summary
    columns = _find_columns(file, mapped)
    describe_columns(file, "a plain listing", columns)
    read_columns(file, columns, ids=("item_id", "sku"))
    _drop_totals(file, columns)
    drop_unlisted_rows(file)
    apply_where(file)
    rows = parse_commercial_fields(file, _with_item_ids(file, columns), columns)
    if "style" in columns:
        rows = clean_styles(file, rows, columns["style"])
    if _ids_may_span_colourways(table, columns, mapped):
        rows = split_ids_by_colour(table, rows, _join_photo_fields(columns), reading)
    photo_cells = rows.select("item_id", image=_join_photo_fields(columns))
    photos = split_photos(distinct_rows(photo_cells, "item_id", "image"))
    photos = resolve(drop_shared_photos(rows, photos, reading))
    listing = build_listing(rows, _item_skus(table, rows, columns), photos, reading)
    if not columns.keys() & {"item_id", "sku"}:
        reading.notes += _hashed_id_notes(listing)
    return listing


def _find_columns(file: FeedFile, mapped: Mapping[str, str]) -> dict[str, int]:
    """Return the column index of each field that a table of items has, such as `item_id`.

    The names of all photo fields start with `image`, and the preferred photo field comes first.
    Raises InputError if a required column is missing.
    """
    table, fields = without_ignored_columns(file), listing_fields(mapped)
    in_english = Fields({**fields.usual_names, **_ENGLISH_HEADINGS}, mapped).fields_in(table.header)
    has_photos = "image" in fields.fields_in(table.header)
    if "image" in in_english or (not has_photos and in_english & {"item_id", "sku"}):
        # Ids must stay the same between loads. So a listing that can be read by English headings
        # never takes its ids or SKUs from a heading in another language.
        english_ids = {name: _ENGLISH_HEADINGS[name] for name in ("item_id", "sku")}
        fields = Fields({**fields.usual_names, **english_ids}, mapped)
    columns = fields.locate(table)
    if "image" not in mapped:
        variant_photos = _find_photo_columns(
            table, columns, _VARIANT_PHOTO_HEADING, VARIANT_PHOTO_FIELD
        )
        columns = variant_photos | columns
        if any(name.startswith("image") for name in columns):
            columns |= _find_photo_columns(table, columns, _EXTRA_PHOTO_HEADING, "image")
        else:
            _refuse_missing_photos(file, columns)
    if not columns.keys() & {"item_id", "sku", "image", "title"}:
        raise missing_field_error(table, "item_id")
    if "style" not in mapped:
        columns |= find_style_column(table, columns.values())
    return columns | find_commercial_columns(table, mapped)


def _drop_totals(file: FeedFile, columns: dict[str, int]) -> None:
    """Leave out a row such as `Total`, which has that word for its id, and no photo or colour."""
    names = [pl.col(name) for name in ("item_id", "sku", "title") if name in columns]
    colours = [pl.col(name) for name in columns if name.startswith(("image", "label"))]
    has_no_colour = pl.all_horizontal(column.is_null() for column in colours)
    if names and file.rows.select(has_no_colour.any()).item():
        says_total = pl.coalesce(names).str.contains(total_pattern(file.vocabulary, alone=True))
        file.drop_rows(has_no_colour & says_total, "as totals")


def _refuse_missing_photos(file: FeedFile, columns: dict[str, int]) -> None:
    """Raise for a listing without a photo column, unless its colour words can name the colours."""
    if "label" not in columns:
        raise missing_field_error(file.table, "image")
    for column, heading in file.unused_columns().items():
        if (
            column not in columns.values()
            and file.sample(column).texts.str.contains(_PHOTO_FILE).any()
        ):
            raise InputError(
                f"{file.name} has no column that looks like image, but {heading!r} may hold "
                f"photos. If it does, pass {map_flag('image', heading)}. To name the colours from "
                f"the colour words alone, pass {map_flag('image')}."
            )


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
    table: Table, columns: dict[str, int], mapped: Mapping[str, str]
) -> bool:
    """Whether the id column may identify whole products, each with several colourways.

    The answer is no if a SKU or a photo is the id, if the user chose the column with `--map`, or if
    its heading (such as `Item ID`) says that each id is one colourway.
    """
    if not columns.keys() & {"item_id", "sku", "image"}:
        return True  # a product's name serves as its id
    if "item_id" not in columns or "item_id" in mapped:
        return False
    return normalise_heading(table.header[columns["item_id"]]) not in _ITEM_ID_HEADINGS


def _join_photo_fields(columns: dict[str, int]) -> pl.Expr:
    """Return an expression that joins all of a row's photo fields into one `|`-separated text."""
    names = [name for name in columns if name.startswith("image")]
    if len(names) == 1:
        return pl.col(names[0])
    return pl.concat_str(names, separator="|", ignore_nulls=True) if names else pl.lit("")


def _item_skus(table: Table, rows: pl.DataFrame, columns: dict[str, int]) -> pl.DataFrame:
    """Return a row with `item_id` and `sku` for each SKU. Without a SKU column, the id is the SKU.

    A cell may list several SKUs between `|`. Under a plural heading such as `SKUs`, commas and
    semicolons separate them too.
    """
    if "title" in columns and not columns.keys() & {"item_id", "sku"}:
        names = rows.select("item_id", sku="title").unique()
        return names.filter(pl.col("sku").is_unique())  # sales without codes match by name
    sku = pl.col("sku" if "sku" in columns else "item_id")
    if "sku" in columns and normalise_heading(table.header[columns["sku"]]).endswith("skus"):
        sku = sku.str.replace_all("[,;]", "|")
    skus = rows.select("item_id", sku=sku)
    if "sku" in columns and not skus["sku"].str.contains("|", literal=True).any():
        return skus.drop_nulls("sku")  # whole cells were normalised when they were read
    return split_cells(skus, "sku").with_columns(sku=normalise_ids(pl.col("sku")))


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


def _with_item_ids(file: FeedFile, columns: dict[str, int]) -> pl.DataFrame:
    """Return the rows with `item_id` from the id, or else the SKU, the photo's name or the title.

    A row whose cell in that column is empty is a bad line.
    """
    field = next(name for name in ("item_id", "sku", "image", "title") if name in columns)
    reason = (
        "the cell is empty, but this column identifies the item. To identify items by another "
        "column, pass --map item_id=COLUMN"
    )
    file.bad_lines.add(file.rows.filter(pl.col(field).is_null()), reason, columns[field])
    file.settle_bad_lines()
    if file.rows.is_empty():
        raise InputError(f"{file.name} lists no items that are on offer")
    rows = file.rows.select(ROW, *columns)
    if field != "image":
        return rows.with_columns(item_id=field)
    ids = pl.lit(ids_from_images(rows["image"]))
    return rows.with_columns(item_id=without_tokens_of(file.name, ids))
