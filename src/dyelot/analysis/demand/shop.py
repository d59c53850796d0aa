"""A store's items, SKUs and sales, joined once and numbered so that arrays can stand for them.

Items that are compared with each other form a *group*, and have neighbouring numbers. So have the
SKUs of an item.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError, suggest_choice
from dyelot.retail.likely_dates import Reader
from dyelot.retail.sales.matching import SKU_KEY, Matches, match_skus, own_skus, within_feeds
from dyelot.retail.sales.totals import IS_ADJUSTMENT

Numbers = NDArray[np.int64]

ID_KEY = pl.col("item_id").hash()
NO_SKU = -1
_BATCH = 500_000  # lines
_MOST_UNITS = 10**6  # of one line, so that no sum of them overflows
_BULK = 20  # units
_ORDER = pl.struct("sku", pl.col("quantity").abs()).hash()
_LARGEST_GROUP = 40  # a style with more colourways is compared in parts, as the cost is cubic
_MIXED_GROUP = 12  # items of a category that are compared where styles are unknown


class Lines(NamedTuple):
    """Some lines of sales, for kernels."""

    sku: NDArray[np.int32]
    """`NO_SKU` without a match."""
    day: NDArray[np.int32]
    units: NDArray[np.int32]
    paid: NDArray[np.float32]
    """Zero unless it is known, and in the main currency. A write-off has NaN."""


@dataclass(frozen=True)
class Shop:
    """What trends and plans are worked out from."""

    read: Reader
    items: pl.DataFrame
    """By `item`: its `group`, and the columns of `items` that trends need."""
    has_styles: bool
    """Whether groups are styles. If not, they are any items of one category."""
    skus: pl.DataFrame
    """By `sku`, a number: its `item`, and the `key` by which a line finds it."""
    lines: pl.DataFrame
    """The sales: `date`, `quantity`, `revenue`, `currency`, `channel`, and `sku` and `item`, which
    are null where they have no match."""
    listed_dates: pl.DataFrame
    """When each `item` was listed: from the day `start` to `last`, which is null if it still is."""
    matches: Matches

    @cached_property
    def first_skus(self) -> Numbers:
        """For each item its first SKU, and then their count."""
        return _starts(self.skus["item"].to_numpy(), self.items.height)

    @cached_property
    def first_items(self) -> Numbers:
        """For each group its first item, and then their count."""
        groups = self.items["group"].to_numpy()
        return _starts(groups, int(groups[-1]) + 1 if len(groups) else 0)

    @cached_property
    def full_prices(self) -> NDArray[np.float32]:
        """For each item its last listed full price, or zero."""
        return self.items["full_price"].fill_null(0).cast(pl.Float32).to_numpy(writable=True)

    @cached_property
    def in_main_currency(self) -> pl.Expr:
        """Marks the lines in the currency that most have. Costs are taken to be in it."""
        if self.lines["currency"].n_unique() < 2:
            return pl.lit(True)
        priced = self.lines.lazy().drop_nulls("revenue").group_by("currency").len()
        ranked = priced.cast({"currency": pl.String}).sort("len", "currency").collect()
        return pl.col("currency").eq_missing(pl.lit(ranked["currency"].last(), pl.String))

    @cached_property
    def _cancelled(self) -> pl.Series:
        """The `_ORDER` of each SKU and large quantity that came back as often as it sold."""
        large = self.lines.lazy().filter(pl.col("quantity").abs() >= _BULK, ~IS_ADJUSTMENT)
        orders = large.group_by(order=_ORDER).agg(pl.sum("quantity"))
        return orders.filter(quantity=0).collect()["order"]

    def batches(self) -> Iterator[Lines]:
        """Yield the lines as arrays. A bulk order that was taken back whole has no units."""
        units = pl.col("quantity").clip(-_MOST_UNITS, _MOST_UNITS)
        if len(self._cancelled):
            units = units * ~_ORDER.is_in(self._cancelled.implode())
        paid = pl.when(self.in_main_currency).then("revenue").fill_null(0)
        for lines in self.lines.iter_slices(_BATCH):
            columns = lines.select(
                pl.col("sku").cast(pl.Int32).fill_null(NO_SKU),
                pl.col("date").cast(pl.Int32),
                units.cast(pl.Int32),
                pl.when(IS_ADJUSTMENT).then(np.nan).otherwise(paid).cast(pl.Float32).alias("paid"),
            )
            yield Lines(*(column.to_numpy(writable=True) for column in columns))

    def by_item(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Put `item` in the place of `item_id`."""
        return _by_item(rows, self.items)

    def loose_links(self, matches: Matches) -> pl.DataFrame:
        """Return the `key` and `sku` of the SKUs that match but for case or zeros."""
        return _loose_links(matches, self.items, self.skus)


def gather_shop(read: Reader, sales: pl.LazyFrame) -> Shop:
    """Match some of a store's sales to its items."""
    goods, has_styles = _in_groups(read("items"))
    listed = pl.concat([read("skus"), own_skus(read("feed_skus"))]).select("item_id", key=SKU_KEY)
    skus = _by_item(listed, goods).sort("item", "key").with_row_index("sku").collect()
    matches = match_skus(sales, read("skus"), read("feed_skus"))
    links = pl.concat([skus.select("key", "sku"), _loose_links(matches, goods, skus)])
    words = pl.col("currency", "channel").cast(pl.Categorical)
    lines = (
        within_feeds(sales, read("feed_skus"))
        .select("date", "quantity", "revenue", words, key=SKU_KEY)
        .join(links.lazy(), on="key", how="left")
        .drop("key")
        .with_columns(item=look_up(skus["item"], by="sku"))
        .collect(engine="streaming")
    )
    stays = _stays(goods, read("listings"))
    return Shop(read, goods.drop("ended"), has_styles, skus, lines, stays, matches)


def known_category(categories: pl.Series, wanted: str) -> str:
    """Return the category that a user means, in any letter case."""
    known: list[str] = categories.drop_nulls().unique().sort().to_list()
    alike = [name for name in known if name.casefold() == wanted.casefold()]
    if wanted in known or len(alike) == 1:
        return wanted if wanted in known else alike[0]
    raise InputError(f"there is no category {wanted!r}. {suggest_choice(wanted, known)}".strip())


def look_up(values: pl.Series, by: str = "item") -> pl.Expr:
    """Give each row the value at its number. A row without a number gets null."""
    return pl.lit(values.extend_constant(None, 1)).gather(pl.col(by).fill_null(len(values)))


def _starts(owners: NDArray[np.integer], count: int) -> Numbers:
    """Return where each owner's run starts in a sorted array, and then where the last one ends."""
    return np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])


def _by_item(rows: pl.LazyFrame, goods: pl.DataFrame) -> pl.LazyFrame:
    numbers = goods.lazy().select("item", id=ID_KEY)
    return rows.with_columns(id=ID_KEY).drop("item_id").join(numbers, on="id").drop("id")


def _in_groups(items: pl.LazyFrame) -> tuple[pl.DataFrame, bool]:
    """Number the items and their groups. Returns also whether those are styles."""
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
        "launched",
        "ended",
    )
    goods = items.select(*details, peers=style).collect()
    styles = goods["peers"].drop_nulls().sort()
    has_styles = (styles == styles.shift()).any()
    if has_styles:
        # Files tend to come in the order of ids, and memory is quickest if it is in that order too.
        place = pl.col("place")
        first = pl.when(pl.col("peers").is_null()).then(place).otherwise(place.min().over("peers"))
        goods = goods.with_row_index("place").sort(first, maintain_order=True).drop("place")
        most = _LARGEST_GROUP
    else:
        goods = goods.with_columns(peers=pl.when(has_colour).then(pl.col("category").hash()))
        goods, most = goods.sort("peers", "launched", ID_KEY), _MIXED_GROUP
    item = pl.col("item")
    is_first = (pl.col("peers") != pl.col("peers").shift()).fill_null(True)
    place = item - pl.when(is_first).then(item).forward_fill()
    group = (place % most == 0).cum_sum() - 1
    return goods.with_row_index("item").with_columns(group=group).drop("peers"), has_styles


def _loose_links(matches: Matches, goods: pl.DataFrame, skus: pl.DataFrame) -> pl.DataFrame:
    """Such a SKU is the one that it resembles, or if only a feed has that, its item's first."""
    loose = matches.inexact.drop_nulls("item_id")
    if loose.is_empty():
        return skus.select("key", "sku").clear()
    own = loose.lazy().select("item_id", stray=SKU_KEY, resembles=pl.col("resembles").hash())
    return (
        _by_item(own, goods)
        .join(skus.lazy(), on="item")
        .sort(pl.col("key") != pl.col("resembles"), "sku")
        .unique("stray", keep="first")
        .select(key="stray", sku="sku")
        .collect()
    )


def _stays(goods: pl.DataFrame, listings: pl.LazyFrame) -> pl.DataFrame:
    """A launch date moves the start of an item's first stay, and an end date cuts a stay short."""
    stays = _by_item(listings.drop("feed"), goods).sort("item", "valid_from")
    launched, ended = look_up(goods["launched"]), look_up(goods["ended"])
    is_first = pl.col("item").ne_missing(pl.col("item").shift())
    start = (
        pl.when(is_first & launched.is_not_null())
        .then(launched)
        .otherwise(pl.max_horizontal("valid_from", launched))
    )
    last = pl.min_horizontal(pl.col("valid_to") - pl.duration(days=1), ended)
    spans = stays.select("item", start=start, last=last)
    return spans.filter((pl.col("start") <= pl.col("last")).fill_null(True)).collect()
