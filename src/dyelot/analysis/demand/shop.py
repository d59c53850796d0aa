"""A store's items, SKUs and sales, joined once and numbered so that arrays can stand for them.

Items that are compared with each other, usually the colourways of one style, form a *group*. The
items of a group have consecutive numbers, and so do the SKUs of an item.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.analysis.demand.arrays import Ints, Numbers, Reals
from dyelot.analysis.demand.large_lines import BOUNDED_QUANTITY, with_capped_units
from dyelot.errors import match_choice
from dyelot.io.readers.distinct_values import map_categories
from dyelot.retail.likely_dates import Reader
from dyelot.retail.sales.matching import SKU_KEY, Matches, match_skus, own_skus, within_feeds
from dyelot.retail.sales.totals import IS_ADJUSTMENT

ID_KEY = pl.col("item_id").hash()
LOCATION_KEY = pl.col("location").str.strip_chars().str.to_lowercase()
"""The form in which the sales' locations are matched to those of the stock."""
NO_SKU = -1
_LINES_PER_BATCH = 500_000
_MAX_GROUP_SIZE = 40  # a style with more colourways is compared in parts, as the cost is cubic
_GROUP_SIZE_WITHOUT_STYLES = 12


class Lines(NamedTuple):
    """Some lines of sales, as arrays for kernels."""

    sku: Ints
    """`NO_SKU` if the line matches no item."""
    day: Ints
    units: Ints
    paid: Reals
    """The line's revenue if it is known and in the main currency, or else 0. A write-off has NaN.
    """


@dataclass(frozen=True)
class Shop:
    """The items and sales from which trends and plans are worked out."""

    read: Reader
    items: pl.DataFrame
    """For each `item`: its `group`, and the columns of the table `items` that the analysis needs.
    """
    has_styles: bool
    """Whether the groups are styles. If not, a group is any few items of one category."""
    skus: pl.DataFrame
    """For each `sku` number: its `item`, and the `key` (a hash) by which a line finds it."""
    lines: pl.DataFrame
    """The sales: `date`, `quantity`, `revenue`, `currency` and `channel`, the `units` that
    estimates use, and the numbers of the `sku`, `item` and `location`, which are null without a
    match."""
    capped_lines: pl.DataFrame
    """The lines whose `units` are less than their `quantity`, the largest first."""
    locations: list[str]
    """The `LOCATION_KEY` of each `location` number."""
    listed_dates: pl.DataFrame
    """When each `item` was listed: from the day `start` to `last`, which is null if it still is."""
    matches: Matches

    @cached_property
    def first_skus(self) -> Numbers:
        """The first SKU of each item, followed by the number of SKUs."""
        return _run_starts(self.skus["item"].to_numpy(), self.items.height)

    @cached_property
    def first_items(self) -> Numbers:
        """The first item of each group, followed by the number of items."""
        groups = self.items["group"].to_numpy()
        return _run_starts(groups, int(groups[-1]) + 1 if len(groups) else 0)

    @cached_property
    def full_prices(self) -> Reals:
        """Each item's last listed full price, or zero."""
        return self.items["full_price"].fill_null(0).cast(pl.Float32).to_numpy(writable=True)

    @cached_property
    def currencies(self) -> list[str | None]:
        """The currencies that have revenue, the commonest first. None is an unstated currency."""
        priced = self.lines.lazy().drop_nulls("revenue").group_by("currency").len()
        ranked = priced.cast({"currency": pl.String}).sort("len", "currency", descending=True)
        return ranked.collect()["currency"].to_list()

    @property
    def main_currency(self) -> str | None:
        """The commonest currency. Costs and full prices are taken to be in it."""
        return self.currencies[0] if self.currencies else None

    @property
    def in_main_currency(self) -> pl.Expr:
        """Whether each line is in the main currency."""
        return pl.col("currency").eq_missing(pl.lit(self.main_currency, pl.String))

    def batches(self, *, capped: bool = True) -> Iterator[Lines]:
        """Yield the lines as arrays. With `capped`, a very large line has only its capped units."""
        units = pl.col("units") if capped else BOUNDED_QUANTITY
        revenue = pl.col("revenue") * (units / pl.col("quantity")).fill_nan(1)
        paid = pl.when(self.in_main_currency).then(revenue).fill_null(0)
        for lines in self.lines.iter_slices(_LINES_PER_BATCH):
            columns = lines.select(
                pl.col("sku").cast(pl.Int32).fill_null(NO_SKU),
                pl.col("date").cast(pl.Int32),
                units.cast(pl.Int32),
                pl.when(IS_ADJUSTMENT).then(np.nan).otherwise(paid).cast(pl.Float32).alias("paid"),
            )
            yield Lines(*(column.to_numpy(writable=True) for column in columns))

    def by_item(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Replace the column `item_id` with the item's number, `item`."""
        return _by_item(rows, self.items)

    def near_match_links(self, matches: Matches) -> pl.DataFrame:
        """Return the `key` and `sku` of the SKUs that match but for case or leading zeros."""
        return _near_match_links(matches, self.items, self.skus)


def gather_shop(read: Reader, sales: pl.LazyFrame) -> Shop:
    """Number a store's items and SKUs, and match some of its sales to them."""
    items, has_styles = _in_groups(read("items"))
    listed = pl.concat([read("skus"), own_skus(read("feed_skus"))]).select("item_id", key=SKU_KEY)
    skus = _by_item(listed, items).sort("item", "key").with_row_index("sku").collect()
    matches = match_skus(sales, read("skus"), read("feed_skus"))
    links = pl.concat([skus.select("key", "sku"), _near_match_links(matches, items, skus)])
    words = pl.col("currency", "channel", "location").cast(pl.Categorical)
    lines = (
        within_feeds(sales, read("feed_skus"))
        .select("date", "quantity", "revenue", words, key=SKU_KEY)
        .join(links.lazy(), on="key", how="left", maintain_order="left")
        .drop("key")
        .with_columns(item=look_up(skus["item"], by="sku"))
        .collect(engine="streaming")
    )
    lines, locations = _with_location_numbers(lines)
    lines, capped_lines = with_capped_units(lines)
    listed_dates = _listed_dates(items, read("listings"))
    return Shop(
        read,
        items.drop("ended"),
        has_styles,
        skus,
        lines,
        capped_lines,
        locations,
        listed_dates,
        matches,
    )


def _with_location_numbers(lines: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Replace each line's location with a number, and also return the name of each number."""
    names = lines.select(pl.col("location").unique().drop_nulls().cast(pl.String))
    names = names.with_columns(key=LOCATION_KEY).with_columns(
        number=pl.col("key").rank("dense") - 1
    )
    numbers = map_categories(pl.col("location"), names["location"], names["number"])
    return lines.with_columns(location=numbers), names["key"].unique().sort().to_list()


def known_category(categories: pl.Series, wanted: str) -> str:
    """Return the category that a user means, in any letter case."""
    return match_choice(wanted, categories.drop_nulls().unique().sort().to_list(), "category")


def look_up(values: pl.Series, by: str = "item") -> pl.Expr:
    """Return, for each row, the entry of `values` at the number in the column `by`, or null."""
    return pl.lit(values.extend_constant(None, 1)).gather(pl.col(by).fill_null(len(values)))


def _run_starts(owners: NDArray[np.integer], count: int) -> Numbers:
    """Return where each number's run starts in a sorted array, followed by the array's length."""
    return np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])


def _by_item(rows: pl.LazyFrame, items: pl.DataFrame) -> pl.LazyFrame:
    numbers = items.lazy().select("item", id=ID_KEY)
    return rows.with_columns(id=ID_KEY).drop("item_id").join(numbers, on="id").drop("id")


def _in_groups(table: pl.LazyFrame) -> tuple[pl.DataFrame, bool]:
    """Return the items with the numbers `item` and `group`, and whether the groups are styles."""
    has_colour = pl.col("family").is_not_null()
    style = pl.when(has_colour, pl.col("style").is_not_null()).then(
        pl.struct("category", "style").hash()
    )
    details = (
        "item_id",
        "category",
        "family",
        "shade",
        "season",
        "full_price",
        "cost",
        "launched",
        "ended",
    )
    items = table.select(*details, peers=style).collect()
    styles = items["peers"].drop_nulls().sort()
    has_styles = (styles == styles.shift()).any()
    if has_styles:
        # Files tend to come in the order of ids, and memory is quickest if it is in that order too.
        place = pl.col("place")
        first = pl.when(pl.col("peers").is_null()).then(place).otherwise(place.min().over("peers"))
        items = items.with_row_index("place").sort(first, maintain_order=True).drop("place")
        most = _MAX_GROUP_SIZE
    else:
        items = items.with_columns(peers=pl.when(has_colour).then(pl.col("category").hash()))
        items, most = items.sort("peers", "launched", ID_KEY), _GROUP_SIZE_WITHOUT_STYLES
    item = pl.col("item")
    is_first = (pl.col("peers") != pl.col("peers").shift()).fill_null(True)
    place = item - pl.when(is_first).then(item).forward_fill()
    group = (place % most == 0).cum_sum() - 1
    return items.with_row_index("item").with_columns(group=group).drop("peers"), has_styles


def _near_match_links(matches: Matches, items: pl.DataFrame, skus: pl.DataFrame) -> pl.DataFrame:
    """Link each nearly matching SKU to the SKU that it resembles, or else to its item's first."""
    near = matches.inexact.drop_nulls("item_id")
    if near.is_empty():
        return skus.select("key", "sku").clear()
    own = near.lazy().select("item_id", near_key=SKU_KEY, resembles=pl.col("resembles").hash())
    return (
        _by_item(own, items)
        .join(skus.lazy(), on="item")
        .sort(pl.col("key") != pl.col("resembles"), "sku")
        .unique("near_key", keep="first")
        .select(key="near_key", sku="sku")
        .collect()
    )


def _listed_dates(items: pl.DataFrame, listings: pl.LazyFrame) -> pl.DataFrame:
    """Return each span of days in which an item was listed, allowing for launch and end dates."""
    listings_by_item = _by_item(listings.drop("feed"), items).sort("item", "valid_from")
    launched, ended = look_up(items["launched"]), look_up(items["ended"])
    is_first = pl.col("item").ne_missing(pl.col("item").shift())
    start = (
        pl.when(is_first & launched.is_not_null())
        .then(launched)
        .otherwise(pl.max_horizontal("valid_from", launched))
    )
    last = pl.min_horizontal(pl.col("valid_to") - pl.duration(days=1), ended)
    spans = listings_by_item.select("item", start=start, last=last)
    return spans.filter((pl.col("start") <= pl.col("last")).fill_null(True)).collect()
