"""Read and join the store's tables for the report and the workbook."""

from functools import cached_property

import polars as pl

from dyelot.analysis.demand.count_table import CountTable
from dyelot.analysis.demand.counts import follow_stock
from dyelot.analysis.demand.model import Demand
from dyelot.analysis.demand.shop import gather_shop
from dyelot.colour.naming.vocabulary import SHADES
from dyelot.retail.likely_dates import Reader, with_likely_dates
from dyelot.store.confidence import DOUBTFUL_CONFIDENCE

FAMILY_SWATCHES = {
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
SWATCHES = {shade.name: shade.examples[-1] for shade in SHADES} | FAMILY_SWATCHES
"""The hex colour of the swatch that is drawn for each shade and family."""
_ID_HASH = pl.col("item_id").hash()
_STOCK_SCHEMA = pl.Schema({"item_id": pl.String, "on_hand": pl.Int64, "counted": pl.Date})


def swatch_hex(column: str) -> pl.Expr:
    """Return an expression for the swatch's hex colour of each family or shade in a column."""
    return pl.col(column).replace_strict(SWATCHES, default=None, return_dtype=pl.String)


class ReportTables:
    """The store's tables, as the report and the workbook use them.

    `source[name]` reads a table into memory once, and caches it. `source.read(name)` is lazy.
    """

    def __init__(self, read: Reader, demand: Demand | None = None) -> None:
        """If the store's `demand` has just been fitted, its stock need not be worked out again."""
        self.read = with_likely_dates(read)
        self._demand = demand
        self._tables: dict[str, pl.DataFrame] = {}

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._tables:
            self._tables[name] = self.read(name).collect()
        return self._tables[name]

    @cached_property
    def has_trends(self) -> bool:
        """Whether trends have been computed from any sales."""
        return not self["trends"].is_empty()

    @cached_property
    def stock(self) -> pl.DataFrame:
        """Each item's latest stock: the units `on_hand`, and the day on which it was `counted`."""
        if self._demand:
            items = self._demand.items
        elif self.read("stock").head(1).collect().is_empty():
            return pl.DataFrame(schema=_STOCK_SCHEMA)
        else:
            shop = gather_shop(self.read, self.read("sales"))
            items = shop.items.join(follow_stock(shop, CountTable(shop)).latest, on="item")
        return items.drop_nulls("on_hand").select(*_STOCK_SCHEMA).cast(_STOCK_SCHEMA)

    def items(self, *columns: str) -> pl.DataFrame:
        """Return the given columns of the `items` table, with each item's sales and stock.

        These columns are added:

        - `units`: the units sold.
        - `on_hand`: the units in stock.
        - `is_listed`: whether the item is on sale now, according to the table `listings` of the
          dates on which items were in the catalogue. It is true for all items if that table is
          empty.
        - `is_disputed`: whether the colour found for the item contradicts the retailer's colour
          name.
        """
        listings = self.read("listings")
        listed = (
            listings.filter(pl.col("valid_to").is_null()).select(_ID_HASH).collect().to_series()
        )
        has_listings = listings.head(1).collect().height > 0
        # The tables are matched on `id`, a hash of `item_id`.
        disputed = self["disagreements"]["item_id"].hash()
        units = self.read("item_sales").select("units", id=_ID_HASH)
        stock = self.stock.lazy().select("on_hand", id=_ID_HASH)
        return (
            self.read("items")
            .select("item_id", *columns, id=_ID_HASH)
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

    def outlook_with_appeal(self, keys: list[str]) -> pl.DataFrame:
        """Return each colour's change in share of units (its outlook), its appeal and its advice.

        The appeal is null where there are too few sales to judge, and its verdict is named
        `appeal_verdict`. Only a family has an `action`. `keys` is `["family"]` or
        `["family", "shade"]`.
        """
        prefix = "shade_" if "shade" in keys else ""
        appeal = self[f"{prefix}appeal"].drop("units").rename({"verdict": "appeal_verdict"})
        figures = pl.col("appeal", "appeal_low", "appeal_high")
        appeal = appeal.with_columns(pl.when(pl.col("appeal_verdict") != "too_few").then(figures))
        advice = self["advice"].clear() if prefix else self["advice"]
        on = ["category", *keys]
        rows = self[f"{prefix}outlook"].join(appeal, on=on, how="left", nulls_equal=True)
        actions = advice.select(*on[:2], "action")
        return rows.join(actions, on=on[:2], how="left", nulls_equal=True)


IS_ACTIVE = pl.col("is_listed") | (pl.col("units") != 0) | (pl.col("on_hand") > 0)
"""A filter for the items that are listed, have sold, or are in stock."""
NEEDS_REVIEW = (
    pl.col("is_disputed")
    | (pl.col("confidence") < DOUBTFUL_CONFIDENCE)
    | pl.col("family").is_null()
)
"""A filter for the items whose colour is doubtful, contradicts their label, or is unknown."""


def items_to_review(items: pl.DataFrame) -> pl.DataFrame:
    """Return the items whose colour a person should check, the best sellers first.

    Only items that are listed, have sold or are in stock are included.
    """
    order = (-pl.col("units").fill_null(0), ~pl.col("is_disputed"), "confidence", "item_id")
    return items.filter(NEEDS_REVIEW, IS_ACTIVE).sort(order, nulls_last=True)


def last_week_growth(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Sum rows of the `last_week` table by `keys`, and add the growth in units and revenue.

    Growth is given on the week before and on the same week last year, in columns such as
    `units_on_last_year`, where 0.1 means 10% up. With no keys, the result is one row of totals.
    """
    figures = pl.col("^.*(units|revenue)$")
    sums = pl.when(figures.count() > 0).then(figures.sum())
    totals = rows.group_by(keys).agg(sums) if keys else rows.select(sums)
    growth = {}
    for figure in ("units", "revenue"):
        for baseline in ("week_before", "last_year"):
            earlier = pl.col(f"{baseline}_{figure}")
            growth[f"{figure}_on_{baseline}"] = pl.when(earlier > 0).then(
                pl.col(figure) / earlier - 1
            )
    return totals.with_columns(**growth).sort(-pl.col("units"), *keys)


def category_or_overall_rows(rows: pl.DataFrame, category: str | None) -> pl.DataFrame:
    """Return the rows of one category, or the overall rows if `category` is None.

    This is for tables that hold their overall figures in rows with a null category.
    """
    return rows.filter(pl.col("category").eq_missing(category))
