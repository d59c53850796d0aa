"""Find and apply tag columns in a table of spectra.

A tag column gives each row's measurement condition, such as SCI or SCE (specular component included
or excluded), or each row's quantity, such as %R or K/S.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.spectra.quantities import (
    REFLECTANCE,
    is_percent_unit,
    parse_quantity,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import Block, Source

CONDITION_PATTERN = re.compile(r"SC[IE]|SP(IN|EX)|M[0-3]|(SPECULAR )?(IN|EX)CLUDED", re.I)
_SPECULAR_INCLUDED = ("SCI", "SPIN", "INCLUDED", "SPECULAR INCLUDED")
_MAX_DISTINCT_TAGS = 8  # a column with more distinct values than this is not a tag column


@dataclass
class RowTags:
    """What a table's tag columns say about each row's measurement condition and quantity."""

    conditions: pl.DataFrame | None = None
    """Each `ROW` and its condition, as `tag`. None unless the table has several conditions."""
    primary_condition: str = ""
    """The condition whose rows keep their ids, without a `#condition` suffix."""
    excluded_rows: pl.Series | None = None
    """The `ROW` numbers of the rows that hold a quantity other than reflectance."""
    is_percent: bool = False
    """Whether the quantity tags say that the reflectance is in percent."""

    def apply_to_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Drop the rows that are not reflectance, and add measurement conditions to the others.

        `rows` needs the columns `ROW` (the row's number in the table) and `id`. If the table has
        several conditions, the new column `tag` gives each row's. Rows in the primary condition,
        such as SCI, keep their ids, and the others get a suffix such as `#SCE`.
        """
        if self.excluded_rows is not None:
            rows = rows.filter(~pl.col(ROW).is_in(self.excluded_rows.implode()))
        if self.conditions is None:
            return rows
        suffixed_id = pl.when(pl.col("tag") != self.primary_condition).then(
            pl.format("{}#{}", "id", "tag")
        )
        rows = rows.join(self.conditions, ROW, "left", maintain_order="left")
        return rows.with_columns(id=suffixed_id.otherwise("id"))

    def apply_to_block(self, block: Block, row_numbers: pl.Series) -> Block:
        """Return the block with only its reflectance spectra, and their conditions filled in.

        `row_numbers` gives each spectrum's row in the table. A spectrum that was not measured in
        the table's primary condition, such as SCI, gets a suffix on its id, such as `#SCE`. If the
        table's column of quantities says percent, the block's scale is set to 100.
        """
        if self.excluded_rows is None and self.conditions is None:
            return block._replace(rows=row_numbers)
        kept = self.apply_to_rows(
            pl.DataFrame({ROW: row_numbers, "id": block.ids}).with_row_index("position")
        )
        return block._replace(
            values=block.values[kept["position"].to_numpy()],
            ids=kept["id"],
            rows=kept[ROW],
            condition=kept.get_column("tag", default=None),
            full_scale=100.0 if self.is_percent else block.full_scale,
        )


def find_row_tags(
    source: Source, table: Table, previews: Mapping[int, tuple[str, pl.Series]]
) -> RowTags:
    """Read the columns whose cells (tags) say how each row was measured, or what was measured.

    A tag is a measurement condition, such as SCI, or a quantity, such as %R or K/S. The result has
    each row's condition, and lists the rows that are not reflectance. `previews` maps each
    candidate column's index to its heading and first cells. Raises `InputError` if a quantity
    column shows that no row is reflectance.
    """
    tags = RowTags()
    for column, (heading, cells) in previews.items():
        distinct_tags = cells.drop_nulls().unique().to_list()
        if not 0 < len(distinct_tags) <= _MAX_DISTINCT_TAGS:
            continue
        if tags.conditions is None and all(map(CONDITION_PATTERN.fullmatch, distinct_tags)):
            tag_by_row, distinct_tags = _read_tag_column(table, column)
            if len(distinct_tags) > 1:
                tags.conditions = tag_by_row
                tags.primary_condition = choose_primary_condition(distinct_tags)
                source.reading.columns["condition"] = f"{heading} ({', '.join(distinct_tags)})"
        elif all(map(parse_quantity, distinct_tags)):
            tag_by_row, distinct_tags = _read_tag_column(table, column)
            kept_tags = [tag for tag in distinct_tags if parse_quantity(tag) in (None, REFLECTANCE)]
            if not kept_tags:
                require_reflectance(source.name, parse_quantity(distinct_tags[0]), distinct_tags[0])
            tags.excluded_rows = tag_by_row.filter(~pl.col("tag").is_in(kept_tags))[ROW]
            tags.is_percent = all(map(is_percent_unit, kept_tags))
            source.reflectance_statement = kept_tags[0]
            source.reading.leave_out(
                "of a quantity other than reflectance", len(tags.excluded_rows)
            )
    return tags


def choose_primary_condition(conditions: list[str]) -> str:
    """Return the primary measurement condition: specular included if present, or else the first.

    Spectra in the primary condition keep their ids without a `#condition` suffix, so they are the
    spectra that match SKUs and set the colours of items.
    """
    return next(
        (condition for condition in conditions if condition in _SPECULAR_INCLUDED), conditions[0]
    )


def _read_tag_column(table: Table, column: int) -> tuple[pl.DataFrame, list[str]]:
    """Read a column of tags: each row's measurement condition (SCI) or quantity (%R).

    Returns a frame of each `ROW` and its upper-case `tag`, and the distinct tags in file order. A
    cell that only repeats the column's heading is not listed among the distinct tags.
    """
    uppercase = table.text(column).str.to_uppercase()
    rows = table.rows.select(ROW, tag=uppercase).drop_nulls().collect()
    distinct = rows["tag"].unique(maintain_order=True).to_list()
    return rows, [tag for tag in distinct if tag != table.header[column].upper()]
