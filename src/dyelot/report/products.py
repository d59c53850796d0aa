"""Choose the products that the page shows, and list them for each colour of each view.

A page cannot hold a large shop. So every list keeps its first products, a large group's more than
a small one's, and says how many it leaves out.
"""

from typing import Any, NamedTuple

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.report.colour_tables import NO_CARD_COLOUR
from dyelot.report.columns import COUNT, as_csv, clipped
from dyelot.report.source import MATTERS, for_review, ink_of

_LONGEST_LIST = 200
_MOST_PRODUCTS, _MOST_BYTES = 6000, 1_200_000  # the bytes are those of their text, as JSON
_SIZE_POWER = 0.25  # how much further down a group's list goes for being large
_OVERALL_FIRST = 1.5  # and for being of all categories
_REVIEWED_OVERALL, _REVIEWED_IN_CATEGORY = 200, 30
_REVIEW_PRIORITY = 0.04  # of each place in a list for review, against a best seller's
_LONGEST_ID = 200
_LEVELS: tuple[list[str], ...] = ([], ["family"], ["family", "shade"], ["card_colour"])
_CSV = ["item_id", "title", "category", "family", "shade", "hex", "card_colour", "units", "on_hand"]
_TEXTS = ["item_id", "title", "category", "label", "card_colour"]
_ESCAPED = r"""[<>&'"\\\x00-\x1f]"""  # each takes six bytes in a script
ALL = ""
"""Stands for every category in the address and in `lists`."""


class Products(NamedTuple):
    """What the page's scripts draw."""

    rows: pl.DataFrame
    """The products, in the order in which they deserve a photo."""
    lists: dict[str, dict[str, dict[str, Any]]]
    """By view and then by colour, or `review`: the `products`' places in `rows`, and a `note`."""


def choose_products(items: pl.DataFrame, categories: list[str], *, has_sales: bool) -> Products:
    """`items` has the columns of `Source.items`, and `categories` are those that have a view."""
    items = items.with_columns(pl.col("card_colour").fill_null(NO_CARD_COLOUR))
    on_sale = items.filter(MATTERS)
    fits = pl.col("item_id").str.len_bytes() <= _LONGEST_ID
    ranked = _ranked(on_sale, fits, categories, has_sales=has_sales)
    reviewed = _reviewed(for_review(items), fits, categories)
    entries = pl.concat([ranked, reviewed], how="diagonal_relaxed")
    chosen = entries.group_by("item_id").agg(pl.min("priority")).sort("priority", "item_id")
    rows = chosen.head(_MOST_PRODUCTS).join(items, on="item_id", maintain_order="left")
    texts = pl.concat_str(pl.col(_TEXTS).str.head(_LONGEST_ID), ignore_nulls=True)
    size = 2 * (
        texts.str.len_bytes() + 5 * texts.str.count_matches(_ESCAPED)
    )  # as shown, and as CSV
    rows = rows.filter(size.cum_sum() <= _MOST_BYTES).with_row_index("place")
    return Products(rows, _lists(entries, rows, has_sales=has_sales))


def _ranked(
    items: pl.DataFrame, fits: pl.Expr, categories: list[str], *, has_sales: bool
) -> pl.DataFrame:
    """Return each `view`, `list` and `item_id`, with its `rank` there and the list's `size`."""
    finest = ["category", "family", "shade", "card_colour"]
    sizes = items.group_by(finest).len()
    merit = pl.col("units") if has_sales else pl.col("confidence")
    # The first of a coarse list are among the first of the finest ones.
    is_near_the_top = (
        merit.fill_null(0).rank("ordinal", descending=True).over(finest) <= _LONGEST_LIST
    )
    best = items.filter(fits).filter(is_near_the_top).sort(-merit.fill_null(0), maintain_order=True)
    levels = _LEVELS if (items["card_colour"] != NO_CARD_COLOUR).any() else _LEVELS[:-1]
    parts = []
    for keys in levels:
        own, totals = (_in_lists(rows, keys, categories) for rows in (best, sizes))
        totals = totals.group_by("view", "list").agg(size=pl.sum("len"))
        own = own.select(
            "view", "list", "item_id", rank=pl.int_range(1, pl.len() + 1).over("view", "list")
        )
        parts.append(own.filter(pl.col("rank") <= _LONGEST_LIST).join(totals, on=["view", "list"]))
    head_start = pl.when(view=ALL).then(_OVERALL_FIRST).otherwise(1)
    priority = pl.col("rank") / pl.col("size") ** _SIZE_POWER / head_start
    return pl.concat(parts).with_columns(priority=priority)


def _in_lists(rows: pl.DataFrame, keys: list[str], categories: list[str]) -> pl.DataFrame:
    """Give each row the `list` that `keys` name, once in the overall `view` and once in its own."""
    if keys:
        name = pl.concat_str(pl.lit(keys[-1]), *keys, separator="/")
        rows = rows.drop_nulls(["family", *keys]).with_columns(list=name)
    else:
        rows = rows.with_columns(list=pl.lit("all"))
    own = rows.filter(pl.col("category").is_in(categories)).with_columns(view="category")
    return pl.concat([rows.with_columns(view=pl.lit(ALL)), own])


def _reviewed(doubtful: pl.DataFrame, fits: pl.Expr, categories: list[str]) -> pl.DataFrame:
    rows = _in_lists(doubtful.select("item_id", "category"), [], categories)
    rows = rows.with_columns(list=pl.lit("review"), size=pl.len().over("view")).filter(fits)
    rows = rows.with_columns(rank=pl.int_range(1, pl.len() + 1).over("view"))
    most = pl.when(view=ALL).then(_REVIEWED_OVERALL).otherwise(_REVIEWED_IN_CATEGORY)
    return rows.filter(pl.col("rank") <= most).with_columns(
        priority=_REVIEW_PRIORITY * pl.col("rank")
    )


def _lists(
    entries: pl.DataFrame, rows: pl.DataFrame, *, has_sales: bool
) -> dict[str, dict[str, dict[str, Any]]]:
    """Cut each list at its first product that the page lacks, so none skips a better seller."""
    placed = entries.join(rows.select("item_id", "place"), on="item_id", how="left").sort("rank")
    unbroken = pl.col("place").filter(pl.col("place").is_null().cum_sum() == 0)
    groups = placed.group_by("view", "list").agg(pl.first("size"), unbroken).sort("view", "list")
    lists: dict[str, dict[str, dict[str, Any]]] = {}
    for view, name, size, places in groups.rows():
        if places or not name.startswith("card"):  # a card may have thousands of colours
            note = _note(len(places), size, has_sales=has_sales)
            lists.setdefault(view, {})[name] = {"products": places, "note": note}
    return lists


def _note(shown: int, size: int, *, has_sales: bool) -> str:
    if shown == size:
        return f"{pluralise(size, 'item')}."
    which = ", the best sellers first" if has_sales else ""
    return f"{pluralise(size, 'item')}{which}. The page holds {shown:,} of them."


def as_cards(rows: pl.DataFrame) -> dict[str, Any]:
    """Return each product's words, and its line of a CSV file with their `header`."""
    rows = rows.with_columns(
        pl.col(_TEXTS).str.head(_LONGEST_ID),
        ink=pl.coalesce("hex", ink_of("shade"), ink_of("family")),
    ).with_columns(pl.col("card_colour").replace(NO_CARD_COLOUR, None))
    table = rows.select(_CSV).with_columns(pl.col(pl.String).str.replace_all(r"[\r\n]+", " "))
    header, *lines = as_csv(table).split("\n")
    cards = [
        {
            "id": row["item_id"],
            "title": clipped(row["title"]),
            "colour": row["shade"] or row["family"] or "no colour",
            "ink": row["ink"],
            "figures": _figures(row),
            "doubt": _doubt(row),
            "csv": line,
        }
        for row, line in zip(rows.iter_rows(named=True), lines, strict=False)
    ]
    return {"header": header, "cards": cards}


def _figures(row: dict[str, Any]) -> str:
    figures = [] if row["units"] is None else [pluralise(row["units"], "unit")]
    if row["on_hand"] is not None:
        figures.append(f"{COUNT.spell(row['on_hand'])} in stock")
    return "\n".join(figures)


def _doubt(row: dict[str, Any]) -> str:
    """Say what speaks against an item's colour, if it is up for review."""
    if not row["needs_review"]:
        return ""
    if row["family"] is None:
        return "It has no colour."
    said = f"Filed as {row['family']}"
    if row["confidence"] is not None:
        said += f", {row['confidence']:.0%} sure"
    if row["label"]:
        said += (
            f", {'against' if row['is_disputed'] else 'with'} the label “{clipped(row['label'])}”"
        )
    return f"{said}."
