"""Match the SKUs of sales to items."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.products.items.loose_matches import loose_matches
from dyelot.retail.sales.totals import QUANTITY

_SHOWN = 5  # unmatched SKUs in a note
_NEARLY_ALL = 0.999  # the most that is shown while a SKU is unmatched, so as not to say 100.0%
_FORGIVEN = {"zeros": "but for leading zeros", "case": "but for letter case"}
_FULL_NAME = pl.concat_str("feed", "sku", separator="\0")  # which no SKU holds
SKU_KEY = pl.col("sku").hash()
"""Joins twice as fast as the text. Among a million SKUs, two collide once in 40 million stores."""


class Matches(NamedTuple):
    """How the SKUs of some sales fare."""

    inexact: pl.DataFrame
    """The rows of `matches`: each SKU that is not in `skus`, and its item if it has one anyway."""
    share: float
    """Of the units that moved either way, those that have an item."""
    disputed: list[str]
    """The unmatched SKUs that stand under different items in other feeds than their sales'."""

    @property
    def shown_share(self) -> float:
        """`share`, but never rounded up to all while a SKU is unmatched."""
        return min(self.share, _NEARLY_ALL) if self.inexact["item_id"].has_nulls() else self.share

    def heaviest_unmatched(self, count: int) -> list[tuple[str, int]]:
        """Return SKUs without an item with their net units, by the units that they moved."""
        stray = self.inexact.filter(pl.col("item_id").is_null()).top_k(count, by=["moved", "sku"])
        stray = stray.sort("moved", "sku", descending=True)
        return stray.select(pl.col("sku").fill_null("(no SKU)"), "units").rows()

    def describe(self) -> tuple[dict[str, str], list[str]]:
        """Return facts and notes for a summary."""
        notes = []
        for how, why in _FORGIVEN.items():
            loose = self.inexact.filter(how=how).sort("sku")
            if not loose.is_empty():
                sku, item = loose.select("sku", "item_id").row(0)
                notes.append(
                    f"Matched {pluralise(loose.height, 'SKU')} that agree {why}, such as "
                    f"{sku!r} to {item!r}."
                )
        if self.disputed:
            notes.append(
                f"Left {pluralise(len(self.disputed), 'SKU')} unmatched, such as "
                f"{self.disputed[0]!r}: each stands under two items, in different feeds. Load "
                "the file with the --feed of its own catalogue."
            )
        stray = self.heaviest_unmatched(_SHOWN)
        if stray:
            listed = ", ".join(f"{sku} ({units:,})" for sku, units in stray)
            notes.append(
                f"These unmatched SKUs had the most sales and returns: {listed}. The figures are "
                "net units. The SKUs will match once a catalogue lists them."
            )
        return {"Matched": f"{self.shown_share:.1%} of units"}, notes


def own_skus(feed_skus: pl.LazyFrame) -> pl.LazyFrame:
    """Return `feed_skus` in the form of `skus`, each with its feed's name in front."""
    return feed_skus.select(sku=_FULL_NAME, item_id="item_id")


def within_feeds(lines: pl.LazyFrame, feed_skus: pl.LazyFrame) -> pl.LazyFrame:
    """Spell the lines' SKUs that are their feed's own as `own_skus` does."""
    own = own_skus(feed_skus).collect()["sku"]
    if own.is_empty():
        return lines
    is_own = _FULL_NAME.is_in(own.implode())
    return lines.with_columns(sku=pl.when(is_own).then(_FULL_NAME).otherwise("sku"))


def match_skus(sales: pl.LazyFrame, skus: pl.LazyFrame, feed_skus: pl.LazyFrame) -> Matches:
    """Where a SKU has no exact match, forgive what spreadsheets and tills do, if one item fits."""
    strays = _strays(within_feeds(sales, feed_skus), pl.concat([skus, own_skus(feed_skus)]))
    every_sku = pl.concat([skus, feed_skus.drop("feed")])
    inexact = strays.join(loose_matches(strays, every_sku), on="sku", how="left")
    disputed = strays.join(feed_skus.collect(), on="sku", how="semi")["sku"].sort().to_list()
    unmatched = int(inexact.filter(pl.col("item_id").is_null())["moved"].sum())
    moved = sales.select(QUANTITY.abs().sum()).collect().item()
    return Matches(inexact, share=1 - unmatched / max(moved, 1), disputed=disputed)


def _strays(sales: pl.LazyFrame, skus: pl.LazyFrame) -> pl.DataFrame:
    """Return each `sku` without an exact match, its net `units`, and those `moved` either way."""
    return (
        sales.select("sku", "quantity", key=SKU_KEY)
        .join(skus.select(key=SKU_KEY), on="key", how="anti")
        .group_by("sku")
        .agg(units=QUANTITY.sum(), moved=QUANTITY.abs().sum())
        .collect(engine="streaming")
    )


def listed_prices(read_table: Callable[[str], pl.LazyFrame]) -> pl.LazyFrame:
    """Return each `sku` in a store's tables with its item's `full_price`, where that is known."""
    prices = read_table("items").select("item_id", "full_price").drop_nulls()
    return read_table("skus").join(prices, on="item_id").select("sku", "full_price")
