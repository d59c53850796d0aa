"""Match the SKUs of sales to items."""

from typing import NamedTuple

import polars as pl

from dyelot.feedback.summary import counted

_SHOWN = 5
SKU_KEY = pl.col("sku").hash()
"""Joins twice as fast as the text. Among a million SKUs, two collide once in 40 million stores."""


class Matches(NamedTuple):
    """How the SKUs of some sales fare."""

    inexact: pl.DataFrame
    """The rows of `matches`: each SKU that is not in `skus`, and its item if it has one anyway."""
    share: float
    """Of the units that moved either way, those that have an item."""

    def heaviest_unmatched(self, count: int) -> list[tuple[str, int]]:
        """Return SKUs without an item with their net units, by the units that they moved."""
        stray = self.inexact.filter(pl.col("item_id").is_null()).top_k(count, by=["moved", "sku"])
        stray = stray.sort("moved", "sku", descending=True)
        return stray.select(pl.col("sku").fill_null("(no SKU)"), "units").rows()

    def describe(self) -> tuple[dict[str, str], list[str]]:
        """Return facts and notes for a summary."""
        notes = []
        for how, why in (("zeros", "but for leading zeros"), ("case", "but for letter case")):
            if (loose := self.inexact.filter(how=how).sort("sku")).height:
                sku, item = loose.select("sku", "item_id").row(0)
                notes.append(
                    f"Matched {counted(loose.height, 'SKU')} that agree {why}, such as "
                    f"{sku!r} to {item!r}."
                )
        if stray := self.heaviest_unmatched(_SHOWN):
            listed = ", ".join(f"{sku} ({units:,})" for sku, units in stray)
            notes.append(
                f"The heaviest unmatched SKUs, in units: {listed}. They match once a "
                "catalogue lists them."
            )
        return {"Matched": f"{min(self.share, 0.999) if stray else self.share:.1%} of units"}, notes


def match_skus(sales: pl.LazyFrame, skus: pl.LazyFrame) -> Matches:
    """Where a SKU has no exact match, forgive what spreadsheets and tills do, if one item fits."""
    sku, quantity = pl.col("sku"), pl.col("quantity")
    stray = sales.select("sku", "quantity", key=SKU_KEY).join(
        skus.select(key=SKU_KEY), on="key", how="anti"
    )
    found = (
        stray.group_by("sku")
        .agg(units=quantity.sum(), moved=quantity.abs().sum())
        .collect(engine="streaming")
    )
    is_number = sku.str.contains(r"^\d+$")
    loosely = (
        pl.when(is_number).then(sku.str.strip_chars_start("0")).otherwise(sku.str.to_lowercase())
    )
    loose = (
        found.lazy()
        .select("sku", key=loosely)
        .join((skus if found.height else skus.clear()).select("item_id", key=loosely), on="key")
        .group_by("sku")
        .agg(pl.col("item_id").first(), choices=pl.col("item_id").n_unique())
        .filter(choices=1)
        .select(
            "sku", "item_id", how=pl.when(is_number).then(pl.lit("zeros")).otherwise(pl.lit("case"))
        )
    )
    found = found.join(loose.collect(), on="sku", how="left")
    unmatched = int(found.filter(pl.col("item_id").is_null())["moved"].sum())
    return Matches(
        found, 1 - unmatched / max(sales.select(quantity.abs().sum()).collect().item(), 1)
    )
