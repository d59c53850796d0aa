"""The store's tables as the page and the workbook both need them."""

from functools import cached_property

import polars as pl

from dyelot.analysis.demand.shop import Reader
from dyelot.colour.naming.vocabulary import SHADES
from dyelot.retail.stock.latest import latest_stock
from dyelot.store.confidence import DOUBTFUL

FAMILY_INKS = {
    "black": "#1c1c1e",
    "white": "#ffffff",
    "grey": "#94969b",
    "beige": "#dcc7a3",
    "brown": "#7a5233",
    "red": "#c8242f",
    "pink": "#f0a3b8",
    "orange": "#ee7f25",
    "yellow": "#f2cf3c",
    "green": "#4c8a4f",
    "blue": "#2f5ea8",
    "purple": "#8757a8",
}
INKS = {shade.name: shade.examples[-1] for shade in SHADES} | FAMILY_INKS
"""The colour that stands for each shade and family."""
_ID = pl.col("item_id").hash()


def ink_of(name: str) -> pl.Expr:
    """Return the swatch for a column of families or shades."""
    return pl.col(name).replace_strict(INKS, default=None, return_dtype=pl.String)


class Source:
    """Each table is read once."""

    def __init__(self, read: Reader) -> None:
        self.read = read
        self._tables: dict[str, pl.DataFrame] = {}

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._tables:
            self._tables[name] = self.read(name).collect()
        return self._tables[name]

    @cached_property
    def has_trends(self) -> bool:
        return not self["trends"].is_empty()

    @cached_property
    def stock(self) -> pl.DataFrame:
        return latest_stock(self.read("stock"), self.read("skus"), self.read("feed_skus"))

    def items(self, *columns: str) -> pl.DataFrame:
        """Return columns of `items`, with `units`, `on_hand`, `is_listed` and `is_disputed`."""
        listings = self.read("listings")
        listed = listings.filter(pl.col("valid_to").is_null()).select(_ID).collect().to_series()
        has_listings = listings.head(1).collect().height > 0
        disputed = self["disagreements"]["item_id"].hash()
        units = self.read("item_sales").select("units", id=_ID)
        stock = self.stock.lazy().select("on_hand", id=_ID)
        return (
            self.read("items")
            .select("item_id", *columns, id=_ID)
            .join(units, on="id", how="left", maintain_order="left")
            .join(stock, on="id", how="left", maintain_order="left")
            .with_columns(
                units=pl.col("units").fill_null(0) if self.has_trends else pl.col("units"),
                is_listed=pl.col("id").is_in(listed.implode()) | (not has_listings),
                is_disputed=pl.col("id").is_in(disputed.implode()),
            )
            .drop("id")
            .collect()
        )

    def outlook(self, keys: list[str]) -> pl.DataFrame:
        """Return the outlook of families or shades with their appeal, whose verdict is `advice`."""
        prefix = "shade_" if "shade" in keys else ""
        appeal = self[f"{prefix}appeal"].drop("units").rename({"verdict": "advice"})
        figures = pl.col("appeal", "appeal_low", "appeal_high")
        appeal = appeal.with_columns(pl.when(pl.col("advice") != "too_few").then(figures))
        on = ["category", *keys]
        return self[f"{prefix}outlook"].join(appeal, on=on, how="left", nulls_equal=True)


MATTERS = pl.col("is_listed") | (pl.col("units") != 0) | (pl.col("on_hand") > 0)
"""Marks the `items` that are listed, have sold, or are in stock."""
NEEDS_REVIEW = (
    pl.col("is_disputed") | (pl.col("confidence") < DOUBTFUL) | pl.col("family").is_null()
)
"""Marks the `items` whose colour is doubtful, contradicts their label, or is unknown."""


def for_review(items: pl.DataFrame) -> pl.DataFrame:
    """Return the items that need a look and still matter, those that sell most first."""
    order = (-pl.col("units").fill_null(0), ~pl.col("is_disputed"), "confidence", "item_id")
    return items.filter(NEEDS_REVIEW, MATTERS).sort(order, nulls_last=True)


def week_against_others(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Add up rows of `last_week`, and set them against the week before and last year."""
    figures = pl.col("^.*(units|revenue)$")
    sums = pl.when(figures.count() > 0).then(figures.sum())
    totals = rows.group_by(keys).agg(sums) if keys else rows.select(sums)
    changes = {}
    for figure in ("units", "revenue"):
        for other in ("week_before", "last_year"):
            then = pl.col(f"{other}_{figure}")
            changes[f"{figure}_on_{other}"] = pl.when(then > 0).then(pl.col(figure) / then - 1)
    return totals.with_columns(**changes).sort(-pl.col("units"), *keys)
