"""The report's drill-down tables: of families, of each family's shades, and of card colours."""

from typing import NamedTuple
from urllib.parse import urlencode

import polars as pl

from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.report import columns
from dyelot.report.columns import COUNT, SHARE, Column, PageTable, page_table
from dyelot.report.report_tables import ReportTables, category_or_overall_rows, swatch_hex

MAX_CARD_COLOURS_PER_VIEW = 60
_MAX_CARD_CSV_BYTES = 40_000
NO_CARD_COLOUR = "No close match on the colour card"
_VERDICTS = ("verdict", "appeal_verdict", "action")
_ITEM_COUNT = Column("items", "Items", COUNT)
_RANGE_COLUMNS = [_ITEM_COUNT, Column("item_share", "Share of range", SHARE), columns.ON_HAND]


class ColourTables(NamedTuple):
    """The colour tables of one view of the report: one category, or all categories."""

    family_rows: pl.DataFrame
    """Each family's totals, trend and appeal, the best seller first."""
    shade_rows: pl.DataFrame
    """Each shade's totals, trend and appeal, the best seller first."""
    families: PageTable
    shades: dict[str, PageTable]
    """A table of shades for each family."""
    card: PageTable | None
    """Totals by colour of the retailer's colour card, or None if no card is loaded."""
    omitted_card_colours: int
    verdicts: set[str]
    """The verdicts and actions that these tables show, so that the page can explain them."""


def totals_by_colour(items: pl.DataFrame) -> pl.DataFrame:
    """Sum units, stock and listed items by category, family, shade and card colour.

    A card colour is an item's match on the retailer's colour card. Every colour table is summed
    from these totals, so the items are added up only once. `counted` is the number of items whose
    stock is known.
    """
    on_hand = pl.col("on_hand")
    return items.group_by("category", "family", "shade", "card_colour").agg(
        pl.sum("units"), on_hand.sum(), counted=on_hand.count(), items=pl.sum("is_listed")
    )


class ColourTableBuilder:
    """Builds the report's tables of families, shades and card colours for any category."""

    def __init__(self, source: ReportTables, totals: pl.DataFrame) -> None:
        """Keep the store's tables, and the `totals` that `totals_by_colour` returned."""
        self._source = source
        self._totals = totals.drop_nulls("family")
        self._outlooks = {
            "family": source.outlook_with_appeal(["family"]),
            "shade": source.outlook_with_appeal(["family", "shade"]),
        }

    def build(self, category: str | None) -> ColourTables:
        """Return the colour tables of one category, or of all categories if it is None."""
        families = self._colour_rows(category, ["family"])
        shades = self._colour_rows(category, ["family", "shade"])
        value_columns = (
            [*columns.OUTLOOK, columns.ON_HAND] if self._source.has_trends else _RANGE_COLUMNS
        )
        shade_tables = {
            family: page_table(f"{family}-shades", rows, [columns.SHADE, *value_columns])
            for (family,), rows in shades.partition_by("family", as_dict=True).items()
        }
        card_table, omitted_card_colours = self._card_table(category)
        return ColourTables(
            families,
            shades,
            page_table("families", families, [columns.FAMILY, *value_columns]),
            shade_tables,
            card_table,
            omitted_card_colours,
            {
                word
                for rows in (families, shades)
                for name in _VERDICTS
                for word in rows[name].drop_nulls()
            },
        )

    def _colour_rows(self, category: str | None, keys: list[str]) -> pl.DataFrame:
        """Return a row for each family or shade, with its totals, trend, swatch and link.

        `keys` is `["family"]` or `["family", "shade"]`. The best seller comes first.
        """
        outlook = category_or_overall_rows(self._outlooks[keys[-1]], category)
        rows = self._totals_by(category, keys).join(
            outlook.drop("category", "units", "unit_share"),
            on=keys,
            how="left",
            maintain_order="left",
        )
        links = [urlencode({"shade": "", **row}) for row in rows.select(keys).to_dicts()]
        return rows.with_columns(
            swatch=swatch_hex(keys[-1]), link=pl.Series(links, dtype=pl.String)
        )

    def _totals_by(self, category: str | None, keys: list[str]) -> pl.DataFrame:
        """Sum a category's units, listed items and stock by `keys`, and add each group's shares.

        The best seller comes first. A group with no sales, listed items or stock is dropped.
        """
        totals = self._totals if category is None else self._totals.filter(category=category)
        units, items = pl.col("units"), pl.col("items")
        return (
            totals.group_by(keys)
            .agg(
                units.sum(),
                items.sum(),
                # `counted` is the number of items whose stock is known.
                on_hand=pl.when(pl.sum("counted") > 0).then(pl.sum("on_hand")),
            )
            .filter((units != 0) | (items > 0) | (pl.col("on_hand") > 0))
            .with_columns(
                unit_share=pl.when(units.sum() > 0).then(units / units.sum()),
                item_share=pl.when(items.sum() > 0).then(items / items.sum()),
            )
            .sort(-units, -items.cast(pl.Int64), *keys)
        )

    def _card_table(self, category: str | None) -> tuple[PageTable | None, int]:
        """Return the table of totals for each colour on the retailer's colour card.

        The second value is the number of low-selling card colours that the table leaves out. The
        table is None if the store has no colour card. Items that match no card colour share the
        last row.
        """
        card = self._source["card"].select(card_colour="name", swatch="hex")
        if card.is_empty():
            return None, 0
        rows = self._totals_by(category, ["card_colour"])
        rows = rows.join(card, on="card_colour", how="left", maintain_order="left")
        matched = rows.drop_nulls("card_colour")
        unmatched = rows.filter(pl.col("card_colour").is_null())
        rows = pl.concat(
            [matched[:MAX_CARD_COLOURS_PER_VIEW], unmatched, matched[MAX_CARD_COLOURS_PER_VIEW:]]
        )
        rows = rows.with_columns(pl.col("card_colour").fill_null(NO_CARD_COLOUR))
        links = [urlencode({"card": name}) for name in rows["card_colour"]]
        rows = rows.with_columns(link=pl.Series(links, dtype=pl.String))
        sales_columns = [columns.UNITS, columns.UNIT_SHARE] if self._source.has_trends else []
        shown = [columns.CARD_COLOUR, *sales_columns, *_RANGE_COLUMNS]
        table = page_table(
            "card-colours",
            rows,
            shown,
            max_shown=MAX_CARD_COLOURS_PER_VIEW + unmatched.height,
            max_csv_bytes=_MAX_CARD_CSV_BYTES,
        )
        return table, max(matched.height - MAX_CARD_COLOURS_PER_VIEW, 0)


def range_matrix(totals: pl.DataFrame, categories: list[str]) -> PageTable:
    """Return a table that counts listed items, with a row per category and a column per family.

    `totals` is the result of `totals_by_colour`.
    """
    listed = totals.filter(pl.col("category").is_in(categories), pl.col("items") > 0)
    families = [family for family in FAMILIES if family in listed["family"]]
    counts = {family: pl.col("items").filter(family=family).sum() for family in families}
    colourless = pl.col("items").filter(pl.col("family").is_null()).sum()
    rows = listed.group_by("category").agg(pl.sum("items"), **counts, no_colour=colourless)
    rows = rows.sort("items", "category", descending=[True, False])
    links = [urlencode({"category": name}) for name in rows["category"]]
    shown = [
        columns.CATEGORY,
        _ITEM_COUNT,
        *(Column(name, name.title(), COUNT) for name in families),
    ]
    if listed["family"].has_nulls():
        shown.append(Column("no_colour", "No colour", COUNT))
    return page_table("range", rows.with_columns(link=pl.Series(links, dtype=pl.String)), shown)
