"""Columns that say of each row how it was measured, as SCI or SCE, or what its values are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.spectra.quantities import (
    REFLECTANCE,
    quantity_of,
    require_reflectance,
    says_percent,
)
from dyelot.spectral.spectra.readers.block import Block, Source

CONDITION = re.compile(r"SC[IE]|SP(IN|EX)|M[0-3]|(SPECULAR )?(IN|EX)CLUDED", re.I)
_USUAL = ("SCI", "SPIN", "INCLUDED", "SPECULAR INCLUDED")  # the condition that keeps the bare id
_MOST_KINDS = 8  # of tag in one column


@dataclass
class Tags:
    """Each row's tags, by `ROW`."""

    conditions: pl.DataFrame | None = None
    usual: str = ""
    unwanted: pl.Series | None = None
    """The rows of another quantity."""
    percent: bool = False

    def marked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Leave out the rows of another quantity, and add each `tag` to its `id`."""
        if self.unwanted is not None:
            rows = rows.filter(~pl.col(ROW).is_in(self.unwanted.implode()))
        if self.conditions is None:
            return rows
        tagged = pl.when(pl.col("tag") != self.usual).then(pl.format("{}#{}", "id", "tag"))
        rows = rows.join(self.conditions, ROW, "left", maintain_order="left")
        return rows.with_columns(id=tagged.otherwise("id"))

    def applied(self, block: Block, rows: pl.Series) -> Block:
        """Do the same to a block of these `rows`."""
        if self.unwanted is None and self.conditions is None:
            return block._replace(rows=rows)
        marked = self.marked(pl.DataFrame({ROW: rows, "id": block.ids}).with_row_index("place"))
        return block._replace(
            values=block.values[marked["place"].to_numpy()],
            ids=marked["id"],
            rows=marked[ROW],
            condition=marked.get_column("tag", default=None),
            full_scale=100.0 if self.percent else block.full_scale,
        )


def find_tags(source: Source, table: Table, heads: Mapping[int, tuple[str, pl.Series]]) -> Tags:
    """Find the columns of tags among headings, each with its first cells."""
    tags = Tags()
    for place, (heading, cells) in heads.items():
        kinds = cells.drop_nulls().unique().to_list()
        if not 0 < len(kinds) <= _MOST_KINDS:
            continue
        if tags.conditions is None and all(map(CONDITION.fullmatch, kinds)):
            rows, kinds = _whole(table, place)
            if len(kinds) > 1:
                tags.conditions = rows
                tags.usual = usual_condition(kinds)
                source.reading.columns["condition"] = f"{heading} ({', '.join(kinds)})"
        elif all(map(quantity_of, kinds)):
            rows, kinds = _whole(table, place)
            wanted = [kind for kind in kinds if quantity_of(kind) in (None, REFLECTANCE)]
            if not wanted:
                require_reflectance(source.name, quantity_of(kinds[0]), kinds[0])
            tags.unwanted = rows.filter(~pl.col("tag").is_in(wanted))[ROW]
            tags.percent = all(map(says_percent, wanted))
            source.said = wanted[0]
            source.reading.leave_out("of another quantity", len(tags.unwanted))
    return tags


def usual_condition(kinds: list[str]) -> str:
    """Choose the condition whose spectra keep their bare ids, and so colour their items."""
    return next((kind for kind in kinds if kind in _USUAL), kinds[0])


def _whole(table: Table, place: int) -> tuple[pl.DataFrame, list[str]]:
    """Return every row's tag, and the kinds of tag in the order that they come."""
    tag = table.text(place).str.to_uppercase()
    rows = table.rows.select(ROW, tag=tag).drop_nulls().collect()
    kinds = rows["tag"].unique(maintain_order=True).to_list()
    return rows, [kind for kind in kinds if kind != table.header[place].upper()]
