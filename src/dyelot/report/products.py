"""Choose the products that the report shows, and list them for each colour in each category.

A page cannot hold every product of a large shop. So each list keeps only its top products and says
how many it leaves out. A large group keeps more products than a small group.
"""

from typing import Any, NamedTuple

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.report import columns
from dyelot.report.colour_tables import NO_CARD_COLOUR
from dyelot.report.columns import COUNT, Column, csv_lines, truncate
from dyelot.report.report_tables import IS_ACTIVE, items_to_review, swatch_hex

_MAX_LIST_LENGTH = 200  # in a shop whose products do not all fit on the page
_MAX_PRODUCTS, _MAX_TEXT_BYTES = 6000, 1_200_000  # the bytes of all products' text, as JSON
# Products go onto the page in order of `priority`, the lowest first. A product's priority is its
# rank in a list, divided by this power of the list's size, so that large lists go deeper.
_LIST_SIZE_EXPONENT = 0.25
_OVERALL_LIST_BOOST = 1.5  # a list for all categories goes this many times deeper
_REVIEW_PRIORITY_PER_RANK = 0.04  # the priority of an item for review is its rank times this
_MAX_REVIEW_ITEMS_OVERALL, _MAX_REVIEW_ITEMS_PER_CATEGORY = 200, 20
_MAX_FIELD_LENGTH = 200  # an item with a longer id is left out, and other text is cut to this
_GROUPINGS: tuple[list[str], ...] = ([], ["family"], ["family", "shade"], ["card_colour"])
_CSV_COLUMNS = [
    *(columns.ITEM, columns.TITLE, columns.CATEGORY, columns.FAMILY, columns.SHADE),
    *(Column("hex", "Hex"), columns.CARD_COLOUR, columns.UNITS, columns.ON_HAND),
]
_TEXT_COLUMNS = ["item_id", "title", "category", "label", "card_colour"]
_ESCAPED_IN_JSON = r"""[<>&'"\\\x00-\x1f]"""  # each of these characters takes six bytes
ALL = ""
"""The key of the view of all categories, in the page's URL and in `Products.lists`."""


class Products(NamedTuple):
    """The products that the report includes, and the lists in which its scripts show them."""

    rows: pl.DataFrame
    """The products, the most important first. `is_in_review` marks those that the review lists."""
    lists: dict[str, dict[str, dict[str, Any]]]
    """Keyed by category, then by a list's name, such as `family/blue` or `review`. Each list has
    `products` (indices into `rows`), its full `size`, and a `note` on that."""


def choose_products(items: pl.DataFrame, categories: list[str], *, has_sales: bool) -> Products:
    """Choose the best sellers and the doubtful items that fit in the report, and list them.

    A doubtful item is one whose colour needs review. `items` is the store's table with each item's
    units and stock. `categories` are the categories that can be chosen in the report's Category
    menu.

    Products are taken in order of priority until the page's limit on their number or on the size of
    their text is reached. An item with a very long id is never chosen.
    """
    items = items.with_columns(pl.col("card_colour").fill_null(NO_CARD_COLOUR))
    active = items.filter(IS_ACTIVE)
    has_short_id = pl.col("item_id").str.len_bytes() <= _MAX_FIELD_LENGTH
    top_entries = _top_product_entries(active, has_short_id, categories, has_sales=has_sales)
    review_entries = _review_entries(items_to_review(items), has_short_id, categories)
    entries = pl.concat([top_entries, review_entries], how="diagonal_relaxed")
    chosen = (
        entries.group_by("item_id")
        .agg(pl.min("priority"), is_in_review=(pl.col("list") == "review").any())
        .sort("priority", "item_id")
    )
    rows = chosen.head(_MAX_PRODUCTS).join(items, on="item_id", maintain_order="left")
    text = pl.concat_str(pl.col(_TEXT_COLUMNS).str.head(_MAX_FIELD_LENGTH), ignore_nulls=True)
    # The page holds a product's text twice: once to show, and once as a line of CSV. A character
    # that JSON escapes takes five extra bytes.
    text_bytes = 2 * (text.str.len_bytes() + 5 * text.str.count_matches(_ESCAPED_IN_JSON))
    rows = rows.filter(text_bytes.cum_sum() <= _MAX_TEXT_BYTES).with_row_index("index")
    return Products(rows, _build_lists(entries, rows, has_sales=has_sales))


def _top_product_entries(
    items: pl.DataFrame, is_eligible: pl.Expr, categories: list[str], *, has_sales: bool
) -> pl.DataFrame:
    """Rank the top products of each colour, overall and in each of `categories`.

    There is a list of all products, and one for each colour family (such as blue), shade (such as
    navy) and colour on the retailer's colour card. Products that meet `is_eligible` are ranked by
    units sold, or by the confidence in their colour if there are no sales. Each row has:

    - `view`, `list` and `size`: the list's category, name and full length.
    - `item_id` and `rank`: a product and its place in that list.
    - `priority`: its turn for room on the page, lowest first. Long lists and the lists for all
      categories get more room.
    """
    finest_keys = ["category", "family", "shade", "card_colour"]
    sizes = items.group_by(finest_keys).len()
    max_length = _MAX_LIST_LENGTH if items.height > _MAX_PRODUCTS else _MAX_PRODUCTS
    score = (pl.col("units") if has_sales else pl.col("confidence")).fill_null(0)
    # To top any list, a product must be near the top of those that share all its `finest_keys`.
    is_near_top = score.rank("ordinal", descending=True).over(finest_keys) <= max_length
    candidates = items.filter(is_eligible).filter(is_near_top).sort(-score, maintain_order=True)
    candidates = candidates.select("item_id", *finest_keys)
    has_card_colours = (items["card_colour"] != NO_CARD_COLOUR).any()
    parts = []
    for keys in _GROUPINGS if has_card_colours else _GROUPINGS[:-1]:
        list_sizes = (
            _assign_to_lists(sizes, keys, categories)
            .group_by("view", "list")
            .agg(size=pl.sum("len"))
        )
        entries = _assign_to_lists(candidates, keys, categories).select(
            "view", "list", "item_id", rank=pl.int_range(1, pl.len() + 1).over("view", "list")
        )
        entries = entries.filter(pl.col("rank") <= max_length)
        parts.append(entries.join(list_sizes, on=["view", "list"]))
    boost = pl.when(view=ALL).then(_OVERALL_LIST_BOOST).otherwise(1)
    priority = pl.col("rank") / pl.col("size") ** _LIST_SIZE_EXPONENT / boost
    return pl.concat(parts).with_columns(priority=priority)


def _assign_to_lists(rows: pl.DataFrame, keys: list[str], categories: list[str]) -> pl.DataFrame:
    """Add the product `list` and the `view` (the choice of category) in which each row appears.

    The list's name is made from the `keys` columns, as in `shade/blue/navy`, or is `all` without
    keys. Items without a colour are in `family/none`. Each row is returned once for the view of
    all categories, and again for its category's view if that category is in `categories`.
    """
    if keys:
        name = pl.concat_str(pl.lit(keys[-1]), *keys, separator="/")
        if keys == ["family"]:
            rows = rows.with_columns(pl.col("family").fill_null("none"))
        rows = rows.drop_nulls(["family", *keys]).with_columns(list=name)
    else:
        rows = rows.with_columns(list=pl.lit("all"))
    by_category = rows.filter(pl.col("category").is_in(categories)).with_columns(view="category")
    return pl.concat([rows.with_columns(view=pl.lit(ALL)), by_category])


def _review_entries(
    doubtful: pl.DataFrame, is_eligible: pl.Expr, categories: list[str]
) -> pl.DataFrame:
    """Rank the items whose colour needs review, for the report's lists named `review`.

    `doubtful` holds those items in order. The first few that meet `is_eligible` are listed for all
    categories together, and for each of `categories`. Each row has its list's category (`view`) and
    full length (`size`), the item's `rank`, and its `priority` for room on the page (lowest first).
    """
    rows = _assign_to_lists(doubtful.select("item_id", "category"), [], categories)
    rows = rows.with_columns(list=pl.lit("review"), size=pl.len().over("view")).filter(is_eligible)
    rows = rows.with_columns(rank=pl.int_range(1, pl.len() + 1).over("view"))
    max_rank = (
        pl.when(view=ALL).then(_MAX_REVIEW_ITEMS_OVERALL).otherwise(_MAX_REVIEW_ITEMS_PER_CATEGORY)
    )
    return rows.filter(pl.col("rank") <= max_rank).with_columns(
        priority=_REVIEW_PRIORITY_PER_RANK * pl.col("rank")
    )


def _build_lists(
    entries: pl.DataFrame, page_products: pl.DataFrame, *, has_sales: bool
) -> dict[str, dict[str, dict[str, Any]]]:
    """Group ranked entries into the report's product lists, keyed by category and list name.

    `entries` has a row for each item in each list, with the list's category (`view`), name (`list`)
    and full length (`size`), and the item's `rank`. `page_products` holds the products that fit on
    the page, each with its position as `index`. Each list stops before its first product that did
    not fit, so that a list never skips a better seller.
    """
    indexed = entries.join(page_products.select("item_id", "index"), on="item_id", how="left").sort(
        "rank"
    )
    until_first_gap = pl.col("index").filter(pl.col("index").is_null().cum_sum() == 0)
    groups = indexed.group_by("view", "list").agg(pl.first("size"), until_first_gap)
    lists: dict[str, dict[str, dict[str, Any]]] = {}
    for view, name, size, indices in groups.sort("view", "list").rows():
        # A colour card may have thousands of colours, so their empty lists are left out.
        if indices or not name.startswith("card"):
            note = _describe_list_size(len(indices), size, has_sales=has_sales)
            lists.setdefault(view, {})[name] = {"products": indices, "size": size, "note": note}
    return lists


def _describe_list_size(shown: int, size: int, *, has_sales: bool) -> str:
    """Return a sentence on how many items a product list has, and how many the report shows."""
    if shown == size:
        return f"{pluralise(size, 'item')}."
    order = ", with the best sellers first" if has_sales else ""
    return f"This report has room for {shown:,} of the {pluralise(size, 'item')}{order}."


def product_card_data(rows: pl.DataFrame) -> dict[str, Any]:
    """Return the JSON data from which the report's scripts draw a card for each product.

    Each of the `cards` has the product's captions, its swatch colour (`ink`), any reason to review
    its colour (`doubt`), its `mark`, and its line of the CSV download.
    `header` is the CSV's header line.
    """
    rows = rows.with_columns(
        pl.col(_TEXT_COLUMNS).str.head(_MAX_FIELD_LENGTH),
        swatch=pl.coalesce("hex", swatch_hex("shade"), swatch_hex("family")),
    ).with_columns(pl.col("card_colour").replace(NO_CARD_COLOUR, None))
    header, lines = csv_lines(rows, _CSV_COLUMNS)
    cards = [
        {
            "id": row["item_id"],
            "title": truncate(row["title"]),
            "colour": row["shade"] or row["family"] or "no colour",
            "ink": row["swatch"],
            "figures": _units_and_stock_caption(row),
            "doubt": _review_caption(row),
            "mark": _mark(row),
            "csv": line,
        }
        for row, line in zip(rows.iter_rows(named=True), lines, strict=False)
    ]
    return {"header": header, "cards": cards}


def _mark(row: dict[str, Any]) -> str:
    """Return the word that marks a corrected or a doubtful product's card, or else ""."""
    if row["colour_source"] == "correction":
        return "corrected"
    return "doubtful" if row["needs_review"] and row["family"] else ""


def _units_and_stock_caption(row: dict[str, Any]) -> str:
    """Return a product's units sold and units in stock on separate lines, as far as known."""
    lines = [] if row["units"] is None else [pluralise(row["units"], "unit")]
    if row["on_hand"] is not None:
        lines.append(f"{COUNT.to_text(row['on_hand'])} in stock")
    return "\n".join(lines)


def _review_caption(row: dict[str, Any]) -> str:
    """Return a sentence on why an item's colour needs review, or "" if it needs none."""
    if not row["needs_review"]:
        return ""
    if row["family"] is None:
        return "No colour was found for this item."
    text = f"Classified as {row['family']}"
    if row["confidence"] is not None:
        text += f" with {row['confidence']:.0%} confidence"
    if row["label"]:
        conjunction = "but" if row["is_disputed"] else "and"
        text += f", {conjunction} your colour label says “{truncate(row['label'])}”"
    return f"{text}."
