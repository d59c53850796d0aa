"""The tables that lead from families to shades, or from a card's colours, to the products."""

from typing import NamedTuple
from urllib.parse import urlencode

import polars as pl

from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.report import columns
from dyelot.report.columns import COUNT, SHARE, Column, Grid, grid
from dyelot.report.source import Source, ink_of

MOST_CARD_COLOURS = 60  # in one view
NO_CARD_COLOUR = "No card colour is near"
_ITEMS = Column("items", "Items", COUNT)
_OF_RANGE = [_ITEMS, Column("item_share", "Of the range", SHARE), columns.ON_HAND]


class Colours(NamedTuple):
    """One view's tables."""

    family_rows: pl.DataFrame
    shade_rows: pl.DataFrame
    """Both with their outlook, the largest first."""
    families: Grid
    shades: dict[str, Grid]
    """By family."""
    card: Grid | None
    unshown_card_colours: int


def cell_sums(items: pl.DataFrame) -> pl.DataFrame:
    """Add the items up once, at the finest grain of any view."""
    on_hand = pl.col("on_hand")
    return items.group_by("category", "family", "shade", "card_colour").agg(
        pl.sum("units"), on_hand.sum(), counted=on_hand.count(), items=pl.sum("is_listed")
    )


class ColourTables:
    """Makes the `Colours` of any view."""

    def __init__(self, source: Source, cells: pl.DataFrame) -> None:
        self._source = source
        self._cells = cells.drop_nulls("family")
        self._outlooks = {
            "family": source.outlook(["family"]),
            "shade": source.outlook(["family", "shade"]),
        }

    def of(self, category: str | None) -> Colours:
        """Return the tables of a category, or with None, of all."""
        families = self._rows(category, ["family"])
        shades = self._rows(category, ["family", "shade"])
        figures = [*columns.OUTLOOK, columns.ON_HAND] if self._source.has_trends else _OF_RANGE
        by_family = {
            family: grid(f"{family}-shades", own, [columns.SHADE, *figures])
            for (family,), own in shades.partition_by("family", as_dict=True).items()
        }
        card, unshown = self._card(category)
        return Colours(
            families,
            shades,
            grid("families", families, [columns.FAMILY, *figures]),
            by_family,
            card,
            unshown,
        )

    def _rows(self, category: str | None, keys: list[str]) -> pl.DataFrame:
        """Return a view's families or shades, the largest first, with their outlook."""
        outlook = self._outlooks[keys[-1]].filter(pl.col("category").eq_missing(category))
        rows = self._sums(category, keys).join(
            outlook.drop("category", "units", "unit_share"),
            on=keys,
            how="left",
            maintain_order="left",
        )
        go = [urlencode({"shade": "", **row}) for row in rows.select(keys).to_dicts()]
        return rows.with_columns(ink=ink_of(keys[-1]), go=pl.Series(go, dtype=pl.String))

    def _sums(self, category: str | None, keys: list[str]) -> pl.DataFrame:
        cells = self._cells if category is None else self._cells.filter(category=category)
        units, items = pl.col("units"), pl.col("items")
        return (
            cells.group_by(keys)
            .agg(
                units.sum(),
                items.sum(),
                on_hand=pl.when(pl.sum("counted") > 0).then(pl.sum("on_hand")),
            )
            .filter((units != 0) | (items > 0) | (pl.col("on_hand") > 0))
            .with_columns(
                unit_share=pl.when(units.sum() > 0).then(units / units.sum()),
                item_share=pl.when(items.sum() > 0).then(items / items.sum()),
            )
            .sort(-units, -items.cast(pl.Int64), *keys)
        )

    def _card(self, category: str | None) -> tuple[Grid | None, int]:
        card = self._source["card"].select(card_colour="name", ink="hex")
        if card.is_empty():
            return None, 0
        rows = self._sums(category, ["card_colour"])
        rows = rows.join(card, on="card_colour", how="left", maintain_order="left")
        near = rows.drop_nulls("card_colour")
        far = rows.filter(pl.col("card_colour").is_null())
        rows = pl.concat([near.head(MOST_CARD_COLOURS), far])
        rows = rows.with_columns(pl.col("card_colour").fill_null(NO_CARD_COLOUR))
        go = [urlencode({"card": name}) for name in rows["card_colour"]]
        sold = [columns.UNITS, columns.UNIT_SHARE] if self._source.has_trends else []
        shown = [columns.CARD_COLOUR, *sold, *_OF_RANGE]
        table = grid("card-colours", rows.with_columns(go=pl.Series(go, dtype=pl.String)), shown)
        return table, max(near.height - MOST_CARD_COLOURS, 0)


def range_matrix(cells: pl.DataFrame, categories: list[str]) -> Grid:
    """Count the listed items of some categories by family."""
    own = cells.filter(pl.col("category").is_in(categories), pl.col("items") > 0)
    families = [family for family in FAMILIES if family in own["family"]]
    counts = {family: pl.col("items").filter(family=family).sum() for family in families}
    colourless = pl.col("items").filter(pl.col("family").is_null()).sum()
    rows = own.group_by("category").agg(pl.sum("items"), **counts, no_colour=colourless)
    rows = rows.sort("items", "category", descending=[True, False])
    go = [urlencode({"category": name}) for name in rows["category"]]
    shown = [columns.CATEGORY, _ITEMS, *(Column(name, name.title(), COUNT) for name in families)]
    if own["family"].has_nulls():
        shown.append(Column("no_colour", "No colour", COUNT))
    return grid("range", rows.with_columns(go=pl.Series(go, dtype=pl.String)), shown)
