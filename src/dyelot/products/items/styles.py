"""Infer which items are colourways of the same style, where the listings do not say.

Styles are inferred only from clear evidence. The first choice is an id's *stem*, the id without
the suffix that stands for the colour, because titles can confirm it. The second choice is the
*base title*, the title without its colour words.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.products.items.labels import without_colour_words

LISTED, BY_ID, BY_TITLE = "listing", "id", "title"
"""The values of `style_source`."""

_MAX_COLOUR_SUFFIX_LENGTH = 4  # characters at the end of an id that may stand for the colour
_LAST_SEGMENT = r"[-_/. ][^-_/. ]+$"  # an id's last separator and the text after it
_MAX_COLOURWAYS = 40  # more items than this with one stem or title are a product line, not a style
_MIN_AGREEMENT = 0.8  # the share of the evidence that must support a way of grouping items
_MIN_STYLES = 3  # fewer groups than this do not show a pattern
# If the listed styles are fewer than their items by no more than this share, the shop lists each
# colour as a separate product, and its listed styles do not group colourways.
_MIN_REPEATED_STYLE_SHARE = 0.05
_MAX_SAMPLED_ITEMS = 50_000  # on which the candidate stems are compared
_ID = pl.col("item_id")
_BASE_TITLE = pl.col("title").map_batches(without_colour_words, pl.String, is_elementwise=True)
"""An item's title without its colour words."""


def with_styles(items: pl.LazyFrame) -> pl.LazyFrame:
    """Fill in each item's `style` (its product, across colourways) where ids or titles show it.

    The new column `style_source` says whether the style came from the listing, the id or the title.
    """
    items = items.with_row_index("row")
    source, style, rows = _infer_styles(_items_needing_a_style(items))
    is_inferred = np.zeros(items.select(pl.len()).collect().item(), bool)
    is_inferred[rows.to_numpy()] = True
    has_inferred = pl.col("row").map_batches(
        pl.Series(is_inferred).gather, pl.Boolean, is_elementwise=True
    )
    listed = pl.when(pl.col("style").is_not_null()).then(pl.lit(LISTED))
    return items.with_columns(
        style=pl.when(has_inferred).then(style).otherwise("style") if len(rows) else "style",
        style_source=pl.when(has_inferred).then(pl.lit(source)).otherwise(listed),
    ).drop("row")


def describe_styles(items: pl.LazyFrame) -> list[str]:
    """Return notes on how many styles were inferred from ids or titles, each with an example."""
    notes = []
    style_hash = pl.col("style").hash()
    for source, evidence in ((BY_ID, "ids"), (BY_TITLE, "titles")):
        rows = items.filter(style_source=source)
        styles = rows.select(style_hash).collect(engine="streaming").to_series()
        shared = styles.filter(styles.is_duplicated())
        if len(shared):
            first, second = rows.filter(style_hash == shared[0]).head(2).collect()["item_id"]
            notes.append(
                f"Inferred {pluralise(styles.n_unique(), 'style')} from {evidence}: "
                f"for example, {first!r} and {second!r} are treated as colourways of one style. "
                "To set the styles yourself, add a `style` column to the listing."
            )
    return notes


def _items_needing_a_style(items: pl.LazyFrame) -> pl.LazyFrame:
    """Return the items whose `style` (their product, across colourways) must be inferred.

    These are the items with no style. If almost every stated style has only one item, the stated
    styles group nothing, so all items are returned. Besides `row`, `item_id` and `title`, each has:

    - `category`, as a hash.
    - `colour`, a hash of the shop's colour name (`label`), or else of dyelot's name for the colour.
    """
    styles = items.select(pl.col("style").drop_nulls().hash()).collect().to_series()
    if len(styles) and styles.n_unique() < (1 - _MIN_REPEATED_STYLE_SHARE) * len(styles):
        items = items.filter(pl.col("style").is_null())
    colour = pl.coalesce(pl.col("label").str.to_lowercase(), "shade", "family")
    return items.select("row", "item_id", "title", pl.col("category").hash(), colour=colour.hash())


def _infer_styles(items: pl.LazyFrame) -> tuple[str, pl.Expr, pl.Series]:
    """Group items into styles (products with several colourways) by their ids, or else titles.

    Ids are compared without their colour suffixes, and titles without their colour words. A group
    with more than `_MAX_COLOURWAYS` items in one category is not a style. A group made from titles
    also needs several items, at least one of which has a colour that the others lack.

    Returns the `style_source`, an expression for the style, and the `row` of each item that gets
    that style. Only hashes of the styles are held in memory.
    """
    sample = items.head(_MAX_SAMPLED_ITEMS).collect().with_columns(base_title=_BASE_TITLE)
    stem = _best_id_stem(sample)
    source, style = (BY_TITLE, _BASE_TITLE) if stem is None else (BY_ID, stem)
    styled = (
        items.select("row", "category", "colour", inferred=style)
        .drop_nulls("inferred")
        .with_columns(pl.col("inferred").hash())
        .collect(engine="streaming")
    )
    if source == BY_TITLE and not _titles_identify_styles(styled):
        styled = styled.clear()
    group_size = pl.len().over("inferred", "category")
    styled = styled.filter(group_size <= _MAX_COLOURWAYS)
    if source == BY_TITLE:  # a title that only one item has is no evidence of a style
        styled = styled.filter(group_size > 1, pl.col("colour").is_unique().any().over("inferred"))
    return source, style, styled["row"]


def _candidate_id_stems() -> Iterator[pl.Expr]:
    """Yield expressions that strip an id's colour suffix: its last segment, or a few characters."""
    yield _ID.str.replace(_LAST_SEGMENT, "")
    for length in range(1, _MAX_COLOUR_SUFFIX_LENGTH + 1):
        yield pl.when(_ID.str.len_chars() > length).then(_ID.str.head(-length))


def _best_id_stem(items: pl.DataFrame) -> pl.Expr | None:
    """Return an expression for the part of an id that names the style, or None if it is unclear.

    That part, the stem, must group the items much as their base titles (titles without colour
    words) do. If there are no base titles, the ids must end in colour words instead.
    """
    titled = items.drop_nulls("base_title")
    agreements = [(_stem_title_agreement(titled, stem), stem) for stem in _candidate_id_stems()]
    agreement, stem = max(agreements, key=lambda pair: pair[0])
    if agreement >= _MIN_AGREEMENT:
        return stem
    if titled.is_empty() and _ids_end_in_colour_words(items):
        return _ID.str.replace(_LAST_SEGMENT, "")
    return None


def _stem_title_agreement(items: pl.DataFrame, stem: pl.Expr) -> float:
    """Score from 0 to 1 how well grouping items by id stem agrees with grouping them by title.

    A stem is an id without its colour suffix, and a base title is a title without its colour words.
    The score is the smaller of two shares: the stems whose items all have one base title and
    category, and the titles whose items all have one stem. Only groups of several items count, and
    the score is 0 if there are too few such groups.
    """
    items = items.select(stem=stem, title=pl.struct("base_title", "category").hash()).drop_nulls()
    shares = []
    for key, other in (("stem", "title"), ("title", "stem")):
        groups = items.group_by(key).agg(size=pl.len(), agrees=pl.col(other).n_unique() == 1)
        agrees = groups.filter(pl.col("size") > 1)["agrees"]
        if len(agrees) < _MIN_STYLES:
            return 0
        shares.append(int(agrees.sum()) / len(agrees))
    return min(shares)


def _ids_end_in_colour_words(items: pl.DataFrame) -> bool:
    """Return whether most ids with a shared start end in a colour, like `tee-red`, `tee-navy`."""
    endings = items.select(
        stem=_ID.str.replace(_LAST_SEGMENT, ""),
        ending=_ID.str.extract(_LAST_SEGMENT, 0).str.slice(1),
    )
    endings = endings.filter(pl.len().over("stem").is_between(2, _MAX_COLOURWAYS)).drop_nulls()
    colour_endings = without_colour_words(endings["ending"]).null_count()  # nothing else was left
    has_enough_stems = endings["stem"].n_unique() >= _MIN_STYLES
    return has_enough_stems and colour_endings >= _MIN_AGREEMENT * endings.height


def _titles_identify_styles(items: pl.DataFrame) -> bool:
    """Return whether items with the same title and category seem to be colourways of one style.

    `inferred` is a hash of the title without its colour words. The answer is yes if the items in
    such groups mostly differ in colour. Unrelated items with a generic title, such as "T-shirt",
    repeat their colours.
    """
    groups = (
        items.group_by("inferred", "category")
        .agg(size=pl.len(), colours=pl.col("colour").n_unique())
        .filter(pl.col("size") > 1)
    )
    small_groups = groups.filter(pl.col("size") <= _MAX_COLOURWAYS)
    # Each item after the first of its group should add a new colour.
    new_colours = int(small_groups["colours"].sum()) - small_groups.height
    further_items = int(groups["size"].sum()) - groups.height
    return small_groups.height >= _MIN_STYLES and new_colours >= _MIN_AGREEMENT * further_items
