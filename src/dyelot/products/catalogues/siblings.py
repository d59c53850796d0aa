"""Colourways in a plain listing: ids that span several, and photos that several share."""

import re

import polars as pl

from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import identifier, plain
from dyelot.io.readers.table import ROW, Table
from dyelot.products.catalogues.variant_options import (
    COLOUR_NAME,
    SIZE_NAME,
    families,
    folded,
    lead_photos,
    own_photos,
    with_inferred_colours,
)
from dyelot.store.shards import repeated_hashes

VARIANT_PHOTO = "image of the variant"
"""Starts the name of each field that holds a variant's own photos, beside its product's."""
_OPTION_NAME = (
    r"(?i)option|varia(nt|tion)|attribut|value|finish|pattern|print|design|material|fabric|wash"
)
_NO_OPTION = r"(?i)image|photo|url|price|stock|qty|quantity|weight|barcode|sku|\bid\b|_id|name$"
_SHORT = 40  # letters: a longer cell is prose, whose colour words may be about anything
_LENT = ("title", "category", "launched", "season", "full_price", "cost")  # by a product's own row
_SKU = identifier(pl.col("sku"))


def split_styles(
    table: Table, rows: pl.DataFrame, photos: pl.Expr, reading: Reading
) -> pl.DataFrame:
    """Give each colourway of an id that spans several the id `ID/COLOUR`.

    The result has `split_from`, the former id, where it was split.
    """
    if repeated_hashes(rows.lazy(), "item_id").is_empty():
        return rows
    variants = _doubtful(rows, photos)
    if variants.is_empty():
        return rows
    variants = _with_colours(table, variants)
    _ask_about_the_rest(variants, reading)
    colours = variants.filter(pl.col("colour").is_not_null().any().over("style"))
    if colours.is_empty():
        return rows
    reading.notes.append(
        f"Split {pluralise(colours['style'].n_unique(), 'id')} into colourways, such as "
        f"{colours['style'][0]!r}. To keep ids whole, name their column with --map item_id=COLUMN."
    )
    return _renamed(rows, colours, reading)


def _doubtful(rows: pl.DataFrame, photos: pl.Expr) -> pl.DataFrame:
    """Return as variants the rows of each id that has several labels, or SKUs and photos."""

    def varies(name: str) -> pl.Expr:
        return pl.col(name).min() != pl.col(name).max()

    absent = {
        name: pl.lit(None, pl.String) for name in ("sku", "label", "title") if name not in rows
    }
    texts = (
        rows.lazy()
        .with_columns(**absent)
        .select(ROW, "sku", "label", "title", style="item_id", image=photos.replace("", None))
    )
    ids = (
        texts.select(
            pl.when(pl.col(n).is_not_null()).then(pl.col(n).hash())
            for n in ("style", "sku", "label", "image")
        )
        .group_by("style")
        .agg(doubtful=varies("label") | (varies("sku") & varies("image")))
        .filter("doubtful")
        .collect(engine="streaming")
    )
    return texts.filter(pl.col("style").hash().is_in(ids["style"].implode())).collect()


def _with_colours(table: Table, variants: pl.DataFrame) -> pl.DataFrame:
    """Add `colour`, by the best evidence that there is. It is null throughout a style of one."""
    others = _other_columns(table, variants)
    variants = _with_photo(variants.join(others, on=ROW, how="left", maintain_order="left"))
    variants = with_inferred_colours(variants.with_columns(colour="label", image="photo"))
    variants = variants.with_columns(pl.coalesce("colour", "label"))
    variants = variants.with_columns(family=families(variants["colour"]))
    return _where_they_differ(_with_gaps_filled(_with_guesses(variants)))


def _with_photo(variants: pl.DataFrame) -> pl.DataFrame:
    """Add each variant's first `photo`. A SKU may take a row for each of its photos."""
    first_of_sku = pl.col("photo").drop_nulls().first().over("style", "sku")
    return variants.with_columns(photo=lead_photos(variants["image"])).with_columns(
        photo=pl.when(pl.col("sku").is_not_null()).then(first_of_sku).otherwise("photo")
    )


def _with_guesses(variants: pl.DataFrame) -> pl.DataFrame:
    """Where a style states no colour, go by colour words in any column, or else by photos."""
    states_none = pl.col("colour").is_null().all().over("style")
    texts = variants.select("sku", "title", pl.col("^cell .*$"))
    guess = pl.coalesce(*map(_in_words, texts), _by_photo())
    return variants.with_columns(colour=pl.when(states_none).then(guess).otherwise("colour"))


def _with_gaps_filled(variants: pl.DataFrame) -> pl.DataFrame:
    """A row without a colour takes that of its SKU, or else of its photo."""
    for alike in ("sku", "photo"):
        theirs = pl.col("colour").drop_nulls().first().over("style", alike)
        variants = variants.with_columns(
            pl.coalesce("colour", pl.when(pl.col(alike).is_not_null()).then(theirs))
        )
    return variants


def _where_they_differ(variants: pl.DataFrame) -> pl.DataFrame:
    """Keep `colour` in the styles whose SKUs differ in it, and in photo or family too."""
    colour = folded(pl.col("colour"))
    one_a_sku = colour.drop_nulls().n_unique().over("style", "sku") <= 1
    variants = variants.with_columns(one_a_sku=one_a_sku | pl.col("sku").is_null())
    differ = _several(colour) & (_several(pl.col("photo")) | _several(pl.col("family")))
    first_spelling = pl.col("colour").first().over("style", colour)
    return variants.with_columns(
        colour=pl.when(differ, pl.col("one_a_sku").any().over("style")).then(first_spelling),
        unexplained=colour.is_null().all().over("style") & _several(pl.col("photo")),
    )


def _several(values: pl.Expr) -> pl.Expr:
    return values.drop_nulls().n_unique().over("style") > 1


def _other_columns(table: Table, variants: pl.DataFrame) -> pl.DataFrame:
    """Return the variants' `size`, their `options`, and each short cell as `cell N`, by `ROW`."""
    sizes, options, cells = [], [], {}
    names = [plain(heading) for heading in table.header]
    for at, heading in enumerate(table.header):
        text = table.text(at)
        name_column = re.sub("values?$", "name", names[at])  # as `Option1 Name` for `Option1 Value`
        if name_column != names[at] and name_column in names:
            options.append(table.text(names.index(name_column)) + "=" + text)
        elif re.search(SIZE_NAME, heading):
            sizes.append(text)
        elif _is_option(heading):
            options.append(heading.replace("=", " ") + "=" + text)
        else:
            cells[f"cell {at}"] = pl.when(text.str.len_chars() <= _SHORT).then(text)
    nothing = pl.lit(None, pl.String)
    theirs = table.rows.filter(pl.col(ROW).is_in(variants[ROW].implode()))
    return theirs.select(
        ROW,
        size=pl.concat_str(*sizes, nothing, separator=" ", ignore_nulls=True).replace("", None),
        options=pl.concat_list(*options, nothing),
        **cells,
    ).collect()


def _is_option(heading: str) -> bool:
    looks_so = re.search(COLOUR_NAME, heading) or re.search(_OPTION_NAME, heading)
    return bool(looks_so) and not re.search(_NO_OPTION, heading)


def _in_words(texts: pl.Series) -> pl.Expr:
    """Return the colour words in a column, as in `TEE-NAVY-S`, where they differ within a style."""
    found = texts.str.extract_all(r"\pL+")
    words = found.explode().drop_nulls().unique()
    colour_words = words.filter(families(words).is_not_null())
    if colour_words.is_empty():
        return pl.lit(None, pl.String)
    found = found.list.eval(pl.element().filter(pl.element().is_in(colour_words.implode())))
    colour = pl.lit(found.list.join(" ").str.to_titlecase().replace("", None))
    return pl.when(_several(colour)).then(colour)


def _by_photo() -> pl.Expr:
    """Name colourways by their first SKU, where sizes cannot be what their photos differ in."""
    sku, photo = pl.col("sku"), pl.col("photo")
    pictured = sku.is_not_null() & photo.is_not_null()
    in_one_size = photo.filter(pictured).n_unique().over("style", "size") > 1
    size_repeats = (in_one_size & pl.col("size").is_not_null()).any().over("style")
    has_sizes = (sku.drop_nulls().n_unique().over("style", "photo") > 1) | ~pictured
    each_in_sizes = has_sizes.all().over("style") & pl.col("size").is_null()
    return pl.when(pictured, size_repeats | each_in_sizes).then(sku.min().over("style", "photo"))


def _ask_about_the_rest(variants: pl.DataFrame, reading: Reading) -> None:
    unclear = variants.filter("unexplained", pl.col("size").is_null())["style"]
    if len(unclear):
        reading.notes.append(
            f"Kept {pluralise(unclear.n_unique(), 'id')} whole whose SKUs have different photos, "
            f"such as {unclear[0]!r}, since nothing says that they differ in colour. If they do, "
            "name the colour's column with --map label=COLUMN, or the SKU's with --map item_id."
        )


def _renamed(rows: pl.DataFrame, colours: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """A split style's own row, with no colour and no SKU but its id, only lends its details."""
    is_own = pl.col("colour").is_null() & (pl.col("style") == _SKU).fill_null(True)
    found = colours.select(ROW, "colour", split_from="style", found="label", is_own=is_own)
    rows = rows.join(found, on=ROW, how="left", maintain_order="left")
    lent = pl.col([name for name in _LENT if name in rows])
    is_split = pl.col("split_from").is_not_null()
    reading.leave_out("for a whole product, beside its colourways", int(found["is_own"].sum()))
    return (
        rows.with_columns(
            lent.fill_null(pl.when(is_split).then(lent.drop_nulls().first().over("split_from"))),
            style=pl.coalesce("style", "split_from") if "style" in rows else "split_from",
            item_id=pl.concat_str("item_id", "colour", separator="/", ignore_nulls=True),
            label=pl.coalesce("label", "found") if "label" in rows else "found",
        )
        .filter(~pl.col("is_own").fill_null(False))
        .drop("colour", "found", "is_own")
    )


def without_shared_photos(
    rows: pl.DataFrame, photos: pl.DataFrame, reading: Reading
) -> pl.DataFrame:
    """Drop the photos that siblings share, unless they show one for sure.

    Siblings are the colourways of a split id, or items of one title whose labels' families differ.
    """
    siblings = _siblings(rows)
    if siblings.is_empty():
        return photos
    theirs = photos.join(siblings, on="item_id", maintain_order="left")
    lead = pl.col("item_id").is_first_distinct()
    if own := [name for name in rows.columns if name.startswith(VARIANT_PHOTO)]:
        # An item with no photo there has only its product's.
        pictured = rows.filter(pl.any_horizontal(pl.col(own).is_not_null()))["item_id"]
        lead &= pl.col("item_id").is_in(pictured.implode())
    theirs = theirs.with_columns(lead=lead)
    shared = theirs.join(own_photos(theirs), on=["item_id", "image"], how="anti")
    if shared.height:
        items = shared["item_id"].unique(maintain_order=True)
        reading.notes.append(
            f"Passed over photos of {pluralise(len(items), 'item')}, such as {items[0]!r}, that "
            "other colourways share: they may show another colour."
        )
    return photos.join(shared, on=["item_id", "image"], how="anti", maintain_order="left")


def _siblings(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the `style` and `colourway` of each item that may share a photo wrongly."""
    found = [pl.DataFrame(schema=dict.fromkeys(("item_id", "style", "colourway"), pl.String))]
    if "split_from" in rows:
        split = rows.drop_nulls("split_from")
        found.append(split.select("item_id", style="split_from", colourway="item_id"))
    if {"title", "label", "image"} <= set(rows.columns):
        photo = pl.col("title").hash() ^ pl.col("image").hash(seed=1)
        pairs = rows.select(photo=photo, label=pl.col("label").hash()).sort("photo")
        same_photo = pl.col("photo") == pl.col("photo").shift()
        disputed = pairs.filter(same_photo, pl.col("label") != pl.col("label").shift())["photo"]
        alike = rows.filter(photo.is_in(disputed.implode())).drop_nulls(["title", "image"])
        named = alike.select("item_id", style="title", colourway=families(alike["label"]))
        found.append(named.drop_nulls())
    return pl.concat(found).unique("item_id", keep="first")
