"""Infer which items are colourways of one style, where the listings do not say and it is plain.

The ids are tried first, since titles can then bear them out. Titles alone come second.
"""

from collections.abc import Iterator

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.products.items.labels import without_colour_words

LISTED, BY_ID, BY_TITLE = "listing", "id", "title"
"""The values of `style_source`."""

_LONGEST_SUFFIX = 4  # characters of an id that may stand for the colour
_LAST_PART = r"[-_/. ][^-_/. ]+$"
_MOST_COLOURWAYS = 40  # more items than this with one stem or title are a line, not a style
_PLAIN = 0.8  # the share of the evidence that must agree
_FEWEST_STYLES = 3  # that show a pattern
_FEW_PAIRED = (
    0.05  # of listed styles: with fewer that have siblings, each colour is its own product
)
_SAMPLED = 50_000  # items on which the ways to cut an id are tried
_ID = pl.col("item_id")


def with_styles(items: pl.LazyFrame) -> pl.LazyFrame:
    """Fill in `style` where it can be inferred, and add `style_source`."""
    inferred = _infer(_unplaced(items)).lazy()
    listed = pl.when(pl.col("style").is_not_null()).then(pl.lit(LISTED))
    return (
        items.join(inferred, on="item_id", how="left", maintain_order="left")
        .with_columns(
            style=pl.coalesce("inferred", "style"), style_source=pl.coalesce("source", listed)
        )
        .drop("inferred", "source")
    )


def describe_styles(items: pl.LazyFrame) -> list[str]:
    """Say which styles were inferred, with an example."""
    notes = []
    for source, evidence in ((BY_ID, "ids"), (BY_TITLE, "titles")):
        own = items.filter(style_source=source).select("item_id", "style").collect()
        paired = own.filter(pl.col("style").is_duplicated())
        if paired.height:
            first, second, *_ = paired.filter(style=paired["style"][0])["item_id"]
            notes.append(
                f"Inferred {pluralise(own['style'].n_unique(), 'style')} from {evidence}: "
                f"{first!r} and {second!r} are one, for example. A `style` column overrules this."
            )
    return notes


def _unplaced(items: pl.LazyFrame) -> pl.DataFrame:
    """Return the items whose siblings no listing names, each with its `name` and `colour`."""
    styles = items.select(pl.col("style").drop_nulls().hash()).collect().to_series()
    if len(styles) and styles.n_unique() < (1 - _FEW_PAIRED) * len(styles):
        items = items.filter(pl.col("style").is_null())
    colour = pl.coalesce(pl.col("label").str.to_lowercase(), "shade", "family")
    rows = items.select("item_id", "title", pl.col("category").hash(), colour=colour.hash())
    return rows.collect().with_columns(name=pl.col("title").map_batches(without_colour_words))


def _infer(items: pl.DataFrame) -> pl.DataFrame:
    """Return the `inferred` style of each `item_id` that has one, and its `source`."""
    source, style = BY_ID, _stem(items.head(_SAMPLED))
    if style is None and _titles_tell(items):
        source, style = BY_TITLE, pl.col("name")
    if style is None:
        style = pl.lit(None, pl.String)
    size = pl.len().over("inferred", "category")
    styled = items.with_columns(inferred=style).drop_nulls("inferred")
    styled = styled.filter(size <= _MOST_COLOURWAYS)
    if source == BY_TITLE:  # a title of its own proves nothing about an item
        styled = styled.filter(size > 1, pl.col("colour").is_unique().any().over("inferred"))
    return styled.select("item_id", "inferred", source=pl.lit(source))


def _stems() -> Iterator[pl.Expr]:
    """Yield the ways to take the colour's part off an id."""
    yield _ID.str.replace(_LAST_PART, "")
    for length in range(1, _LONGEST_SUFFIX + 1):
        yield pl.when(_ID.str.len_chars() > length).then(_ID.str.head(-length))


def _stem(items: pl.DataFrame) -> pl.Expr | None:
    """Return the part of an id that is its style, if one plainly is."""
    named = items.drop_nulls("name")
    agreements = [(_agreement(named, stem), stem) for stem in _stems()]
    agreement, stem = max(agreements, key=lambda pair: pair[0])
    if agreement >= _PLAIN:
        return stem
    if named.is_empty() and _ends_in_colours(items):
        return _ID.str.replace(_LAST_PART, "")
    return None


def _agreement(items: pl.DataFrame, stem: pl.Expr) -> float:
    """Return the lesser of two shares: of stems with one name, and of names with one stem."""
    items = items.select(stem=stem, name=pl.struct("name", "category").hash()).drop_nulls()
    shares = []
    for key, other in (("stem", "name"), ("name", "stem")):
        groups = items.group_by(key).agg(size=pl.len(), agrees=pl.col(other).n_unique() == 1)
        agrees = groups.filter(pl.col("size") > 1)["agrees"]
        if len(agrees) < _FEWEST_STYLES:
            return 0
        shares.append(int(agrees.sum()) / len(agrees))
    return min(shares)


def _ends_in_colours(items: pl.DataFrame) -> bool:
    """Whether ids go like `tee-red` and `tee-navy`."""
    endings = items.select(
        stem=_ID.str.replace(_LAST_PART, ""), ending=_ID.str.extract(_LAST_PART, 0).str.slice(1)
    )
    endings = endings.filter(pl.len().over("stem").is_between(2, _MOST_COLOURWAYS)).drop_nulls()
    in_words = without_colour_words(endings["ending"]).null_count()
    return endings["stem"].n_unique() >= _FEWEST_STYLES and in_words >= _PLAIN * endings.height


def _titles_tell(items: pl.DataFrame) -> bool:
    """Whether items of one name differ in colour, as they would not under one like "T-shirt"."""
    groups = (
        items.drop_nulls("name")
        .group_by("name", "category")
        .agg(size=pl.len(), colours=pl.col("colour").n_unique())
        .filter(pl.col("size") > 1)
    )
    small = groups.filter(pl.col("size") <= _MOST_COLOURWAYS)
    # Each item but the first of its group should bring a new colour.
    new_colours = int(small["colours"].sum()) - small.height
    further_items = int(groups["size"].sum()) - groups.height
    return small.height >= _FEWEST_STYLES and new_colours >= _PLAIN * further_items
