"""Separate the sibling colourways of a product in a plain listing.

An id that covers several colourways is split into one item for each colourway, and photos that
several colourways share are dropped. While an id is examined, its rows are called variants and the
id itself is in the column `style`.
"""

import re

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import normalise_heading, normalise_ids
from dyelot.io.readers.table import ROW, Table
from dyelot.products.catalogues.variant_options import (
    COLOUR_NAME_PATTERN,
    SIZE_NAME_PATTERN,
    first_photos,
    keep_unambiguous_photos,
    label_families,
    normalise_colour_name,
    with_inferred_colours,
)
from dyelot.store.shards import repeated_hashes

VARIANT_PHOTO_FIELD = "image of the variant"
"""The prefix of the fields that hold a variant's own photos, as opposed to its product's photos."""
_OPTION_HEADING = (
    r"(?i)option|varia(nt|tion)|attribut|value|finish|pattern|print|design|material|fabric|wash"
)
_NON_OPTION_HEADING = (
    r"(?i)image|photo|url|price|stock|qty|quantity|weight|barcode|sku|\bid\b|_id|name$"
)
_MAX_CELL_CHARS = 40  # a longer cell is prose, whose colour words may describe anything
# The colourways of a split id fill their gaps in these fields from the id's other rows.
_INHERITED_FIELDS = ("title", "category", "launched", "season", "full_price", "cost")
_SKU = normalise_ids(pl.col("sku"))


def split_ids_by_colour(
    table: Table, rows: pl.DataFrame, photo_cells: pl.Expr, reading: ReadSummary
) -> pl.DataFrame:
    """Split each `item_id` that covers several colourways into ids of the form `ID/COLOUR`.

    `photo_cells` gives each row's photos as one text. If any id is split, the result has the column
    `split_from`, which holds the original id in the rows that were split.
    """
    if repeated_hashes(rows.lazy(), "item_id").is_empty():
        return rows
    variants = _rows_that_may_need_splitting(rows, photo_cells)
    if variants.is_empty():
        return rows
    variants = _infer_colours(table, variants)
    _note_unsplit_ids(variants, reading)
    to_split = variants.filter(pl.col("colour").is_not_null().any().over("style"))
    if to_split.is_empty():
        return rows
    reading.notes.append(
        f"Split {pluralise(to_split['style'].n_unique(), 'id')} with several colours, such as "
        f"{to_split['style'][0]!r}, into one item for each colourway. To keep the ids as they are, "
        "name the id column with --map item_id=COLUMN."
    )
    return _assign_colourway_ids(rows, to_split, reading)


def _rows_that_may_need_splitting(rows: pl.DataFrame, photo_cells: pl.Expr) -> pl.DataFrame:
    """Return the rows of the ids that may cover several colourways, with the id renamed `style`.

    `photo_cells` gives each row's photos as one text. An id qualifies if its rows differ in colour
    name (`label`), or differ in both SKU and photos.
    """

    def varies(name: str) -> pl.Expr:
        """Whether a column has more than one non-null value within a group."""
        return pl.col(name).min() != pl.col(name).max()

    absent = {
        name: pl.lit(None, pl.String) for name in ("sku", "label", "title") if name not in rows
    }
    variants = (
        rows.lazy()
        .with_columns(**absent)
        .select(ROW, "sku", "label", "title", style="item_id", image=photo_cells.replace("", None))
    )
    id_hashes = (
        variants.select(
            pl.when(pl.col(n).is_not_null()).then(pl.col(n).hash())
            for n in ("style", "sku", "label", "image")
        )
        .group_by("style")
        .agg(is_candidate=varies("label") | (varies("sku") & varies("image")))
        .filter("is_candidate")
        .collect(engine="streaming")
    )
    return variants.filter(pl.col("style").hash().is_in(id_hashes["style"].implode())).collect()


def _infer_colours(table: Table, variants: pl.DataFrame) -> pl.DataFrame:
    """Add each variant's `colour`, which is null throughout a style that has only one colourway.

    The first of these sources that is available gives the colour:

    - The table's colour column, `label`.
    - An attribute column, such as `Finish`.
    - Colour words in the row's other columns.
    - The photo, so that variants with the same photo form a colourway.
    """
    extra_columns = _read_variant_columns(table, variants)
    variants = _with_first_photo(
        variants.join(extra_columns, on=ROW, how="left", maintain_order="left")
    )
    variants = with_inferred_colours(variants.with_columns(colour="label", image="photo"))
    variants = variants.with_columns(pl.coalesce("colour", "label"))
    variants = variants.with_columns(family=label_families(variants["colour"]))
    return _keep_distinguishing_colours(_fill_missing_colours(_guess_colours(variants)))


def _with_first_photo(variants: pl.DataFrame) -> pl.DataFrame:
    """Add `photo`, each variant's first photo.

    A SKU may take one row for each of its photos, so all the rows of a SKU get the same photo.
    """
    first_of_sku = pl.col("photo").drop_nulls().first().over("style", "sku")
    return variants.with_columns(photo=first_photos(variants["image"])).with_columns(
        photo=pl.when(pl.col("sku").is_not_null()).then(first_of_sku).otherwise("photo")
    )


def _guess_colours(variants: pl.DataFrame) -> pl.DataFrame:
    """Guess each variant's `colour` in the styles (products) that state no colour at all.

    Colour words in the SKU, the title or another column are tried first. Failing those, the
    variants are grouped by photo.
    """
    style_has_no_colour = pl.col("colour").is_null().all().over("style")
    text_columns = variants.select("sku", "title", pl.col("^cell .*$"))
    guess = pl.coalesce(*map(_colour_words_in, text_columns), _colourway_by_photo())
    return variants.with_columns(
        colour=pl.when(style_has_no_colour).then(guess).otherwise("colour")
    )


def _fill_missing_colours(variants: pl.DataFrame) -> pl.DataFrame:
    """Fill a missing `colour` from a row of the style with the same SKU, or else the same photo."""
    for column in ("sku", "photo"):
        group_colour = pl.col("colour").drop_nulls().first().over("style", column)
        variants = variants.with_columns(
            pl.coalesce("colour", pl.when(pl.col(column).is_not_null()).then(group_colour))
        )
    return variants


def _keep_distinguishing_colours(variants: pl.DataFrame) -> pl.DataFrame:
    """Keep `colour` only in the styles that really have several colourways, and clear it elsewhere.

    A style has several colourways if all of these hold:

    - Its rows differ in colour name.
    - Its rows differ in photo, or in colour `family`, such as red against blue.
    - At least one of its rows has no SKU, or has a SKU with at most one colour name.

    A colour name that is spelt in several ways takes its first spelling. The new column
    `unexplained_photos` marks the styles with several photos but no colour.
    """
    colour = normalise_colour_name(pl.col("colour"))
    sku_has_one_colour = colour.drop_nulls().n_unique().over("style", "sku") <= 1
    variants = variants.with_columns(
        sku_has_one_colour=sku_has_one_colour | pl.col("sku").is_null()
    )
    differ = _varies_in_style(colour) & (
        _varies_in_style(pl.col("photo")) | _varies_in_style(pl.col("family"))
    )
    first_spelling = pl.col("colour").first().over("style", colour)
    return variants.with_columns(
        colour=pl.when(differ, pl.col("sku_has_one_colour").any().over("style")).then(
            first_spelling
        ),
        unexplained_photos=colour.is_null().all().over("style") & _varies_in_style(pl.col("photo")),
    )


def _varies_in_style(values: pl.Expr) -> pl.Expr:
    """Return a mask of the rows whose style has more than one distinct non-null value."""
    return values.drop_nulls().n_unique().over("style") > 1


def _read_variant_columns(table: Table, variants: pl.DataFrame) -> pl.DataFrame:
    """Read every column of the variants' rows in the table, to search it for their colours.

    Returns `ROW`, `size`, `options` (a list of attributes such as `Finish=Matt`), and each other
    column as `cell N`. In the `cell N` columns, long texts become null.
    """
    sizes, options, cells = [], [], {}
    names = [normalise_heading(heading) for heading in table.header]
    for index, heading in enumerate(table.header):
        text = table.text(index)
        # A column such as `Option1 Value` takes its option's name from the column `Option1 Name`.
        name_column = re.sub("values?$", "name", names[index])
        if name_column != names[index] and name_column in names:
            options.append(table.text(names.index(name_column)) + "=" + text)
        elif re.search(SIZE_NAME_PATTERN, heading):
            sizes.append(text)
        elif _is_option_heading(heading):
            options.append(heading.replace("=", " ") + "=" + text)
        else:
            cells[f"cell {index}"] = pl.when(text.str.len_chars() <= _MAX_CELL_CHARS).then(text)
    null = pl.lit(None, pl.String)
    variant_rows = table.rows.filter(pl.col(ROW).is_in(variants[ROW].implode()))
    return variant_rows.select(
        ROW,
        size=pl.concat_str(*sizes, null, separator=" ", ignore_nulls=True).replace("", None),
        options=pl.concat_list(*options, null),
        **cells,
    ).collect()


def _is_option_heading(heading: str) -> bool:
    """Whether a heading names an attribute of a variant, such as its colour, finish or fabric."""
    match = re.search(COLOUR_NAME_PATTERN, heading) or re.search(_OPTION_HEADING, heading)
    return bool(match) and not re.search(_NON_OPTION_HEADING, heading)


def _colour_words_in(texts: pl.Series) -> pl.Expr:
    """Return the colour words in each text, such as `Navy` for `TEE-NAVY-S`.

    The result is null in styles whose rows do not differ in their colour words.
    """
    word_lists = texts.str.extract_all(r"\pL+")
    words = word_lists.explode().drop_nulls().unique()
    colour_words = words.filter(label_families(words).is_not_null())
    if colour_words.is_empty():
        return pl.lit(None, pl.String)
    word_lists = word_lists.list.eval(
        pl.element().filter(pl.element().is_in(colour_words.implode()))
    )
    colour = pl.lit(word_lists.list.join(" ").str.to_titlecase().replace("", None))
    return pl.when(_varies_in_style(colour)).then(colour)


def _colourway_by_photo() -> pl.Expr:
    """Treat a style's variants with the same photo as a colourway, named after its first SKU.

    Photos may differ only because they show different sizes, so the name is null unless one of
    these holds:

    - The style has different photos for the same size.
    - The variant states no size, and each photo in the style is shared by several SKUs.
    """
    sku, photo = pl.col("sku"), pl.col("photo")
    has_both = sku.is_not_null() & photo.is_not_null()
    photos_differ_within_size = photo.filter(has_both).n_unique().over("style", "size") > 1
    a_size_has_several_photos = (
        (photos_differ_within_size & pl.col("size").is_not_null()).any().over("style")
    )
    has_several_skus = (sku.drop_nulls().n_unique().over("style", "photo") > 1) | ~has_both
    all_have_several_skus = has_several_skus.all().over("style") & pl.col("size").is_null()
    return pl.when(has_both, a_size_has_several_photos | all_have_several_skus).then(
        sku.min().over("style", "photo")
    )


def _note_unsplit_ids(variants: pl.DataFrame, reading: ReadSummary) -> None:
    """Add a note about ids that were kept as one item, although their SKUs have different photos.

    Only ids whose SKUs state no colour and no size are reported.
    """
    ids = variants.filter("unexplained_photos", pl.col("size").is_null())["style"]
    if len(ids):
        reading.notes.append(
            f"Found {pluralise(ids.n_unique(), 'id')} whose SKUs have different photos but no "
            f"stated colour, such as {ids[0]!r}. Each such id was kept as one item. If the SKUs "
            "are different colourways, name the colour column with --map label=COLUMN, or make "
            "each SKU an item by naming the SKU column with --map item_id=COLUMN."
        )


def _assign_colourway_ids(
    rows: pl.DataFrame, to_split: pl.DataFrame, reading: ReadSummary
) -> pl.DataFrame:
    """Give the rows in `to_split` the id `ID/COLOUR`, so that each colourway is its own item.

    A row that has no style takes the original id as its style. A parent row, which has no colour
    and no SKU other than the id, describes the whole product. Its details fill the gaps in the
    colourways' rows, and the parent row is then dropped.
    """
    is_parent = pl.col("colour").is_null() & (pl.col("style") == _SKU).fill_null(True)
    splits = to_split.select(
        ROW, "colour", split_from="style", inferred_label="label", is_parent=is_parent
    )
    rows = rows.join(splits, on=ROW, how="left", maintain_order="left")
    inherited = pl.col([name for name in _INHERITED_FIELDS if name in rows])
    is_split = pl.col("split_from").is_not_null()
    reading.leave_out(
        "for a parent product whose colourways have their own rows", int(splits["is_parent"].sum())
    )
    return (
        rows.with_columns(
            inherited.fill_null(
                pl.when(is_split).then(inherited.drop_nulls().first().over("split_from"))
            ),
            style=pl.coalesce("style", "split_from") if "style" in rows else "split_from",
            item_id=pl.concat_str("item_id", "colour", separator="/", ignore_nulls=True),
            label=pl.coalesce("label", "inferred_label") if "label" in rows else "inferred_label",
        )
        .filter(~pl.col("is_parent").fill_null(False))
        .drop("colour", "inferred_label", "is_parent")
    )


def drop_shared_photos(
    rows: pl.DataFrame, photos: pl.DataFrame, reading: ReadSummary
) -> pl.DataFrame:
    """Drop the photos that sibling colourways share, since they may show the wrong colour.

    If only one sibling has a shared photo as its main photo, that sibling keeps it. Items are
    siblings if dyelot made them by splitting one id by colour. They are also siblings if they have
    the same title and photo, but colour names of different families, such as navy and red.
    """
    siblings = _find_siblings(rows)
    if siblings.is_empty():
        return photos
    sibling_photos = photos.join(siblings, on="item_id", maintain_order="left")
    is_main = pl.col("item_id").is_first_distinct()
    if variant_fields := [name for name in rows.columns if name.startswith(VARIANT_PHOTO_FIELD)]:
        # An item without a variant photo has only its product's photos, so it has no main photo.
        with_variant_photo = rows.filter(pl.any_horizontal(pl.col(variant_fields).is_not_null()))[
            "item_id"
        ]
        is_main &= pl.col("item_id").is_in(with_variant_photo.implode())
    sibling_photos = sibling_photos.with_columns(is_main=is_main)
    shared = sibling_photos.join(
        keep_unambiguous_photos(sibling_photos), on=["item_id", "image"], how="anti"
    )
    if shared.height:
        items = shared["item_id"].unique(maintain_order=True)
        reading.notes.append(
            f"For {pluralise(len(items), 'item')}, such as {items[0]!r}, photos that are also "
            "listed for another colourway were ignored, because they may show the wrong colour."
        )
    return photos.join(shared, on=["item_id", "image"], how="anti", maintain_order="left")


def _find_siblings(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `item_id`, `style` and `colourway` for items that are colourways of one product.

    Such siblings may wrongly share a photo. They are found in two ways:

    - The items were made by splitting one id by colour. Their `style` is that id, `split_from`.
    - The items have the same title and photo, but different colour names (`label`). Their `style`
      is the title, and their `colourway` is the name's colour family, such as blue for navy.
    """
    frames = [pl.DataFrame(schema=dict.fromkeys(("item_id", "style", "colourway"), pl.String))]
    if "split_from" in rows:
        split = rows.drop_nulls("split_from")
        frames.append(split.select("item_id", style="split_from", colourway="item_id"))
    if {"title", "label", "image"} <= set(rows.columns):
        title_and_photo = pl.col("title").hash() ^ pl.col("image").hash(seed=1)
        hashes = rows.select(photo=title_and_photo, label=pl.col("label").hash()).sort("photo")
        same_photo = pl.col("photo") == pl.col("photo").shift()
        conflicts = hashes.filter(same_photo, pl.col("label") != pl.col("label").shift())["photo"]
        sharing = rows.filter(title_and_photo.is_in(conflicts.implode())).drop_nulls(
            ["title", "image"]
        )
        by_family = sharing.select(
            "item_id", style="title", colourway=label_families(sharing["label"])
        )
        frames.append(by_family.drop_nulls())
    return pl.concat(frames).unique("item_id", keep="first")
