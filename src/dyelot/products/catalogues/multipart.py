"""Concatenate the files of a multi-part export into one table.

The files must be read together, since a product may begin in one file and end in the next.
"""

import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import combinations

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import Fields, has_extra_cells, normalise_heading, refuse_extra_cells
from dyelot.io.readers.table import ROW, Table

_KEY_FIELDS = ("item_id", "style", "id", "sku", "value1")  # together, these identify a row
_MAX_OVERLAP = 0.5  # the share of the smaller part's distinct rows that another part may repeat


def concat_parts(parts: Sequence[Table], fields: Fields) -> Table:
    """Concatenate the tables of a multi-part export, matching their columns by heading.

    The headers may differ, since a part lacks the columns that none of its products use. Raises
    InputError if the tables are not parts of one listing.
    """
    if len(parts) == 1:
        return parts[0]
    _check_same_listing(parts, fields)
    # A heading may repeat, so a column is known by its heading and its number among the repeats.
    column_indices: dict[tuple[str, int], int] = {}
    header: list[str] = []
    frames, row_offsets = [], [0]
    for part in parts:
        refuse_extra_cells(part, part.rows.select(ROW, overflow=has_extra_cells(part)).collect())
        names = [normalise_heading(heading) for heading in part.header]
        cells = {}
        for index, name in enumerate(names):
            key = name, names[:index].count(name)
            if key not in column_indices:
                column_indices[key] = len(header)
                header.append(part.header[index])
            cells[f"c{column_indices[key]}"] = part.text(index)
        frames.append(part.rows.select(pl.col(ROW) + row_offsets[-1], **cells))
        last_row = part.rows.select(pl.col(ROW).max()).collect().item() or 0
        row_offsets.append(row_offsets[-1] + last_row + 1)

    def describe_row(row: int) -> str:
        """Return the file name and line of a row of the combined table, for error messages."""
        part_index = bisect_right(row_offsets, row) - 1
        part = parts[part_index]
        return f"{os.path.basename(part.name)}, {part.describe_row(row - row_offsets[part_index])}"

    name = f"the listing in {len(parts)} parts"
    notes = [note for part in parts for note in part.notes]
    return Table(name, header, pl.concat(frames, how="diagonal"), describe_row, notes=notes)


def _check_same_listing(parts: Sequence[Table], fields: Fields) -> None:
    """Raise InputError unless the files look like parts of one export that was split up.

    Parts of one export identify their items by the same field, and have few rows in common. Files
    that mostly repeat each other are probably the same catalogue on different days.
    """
    columns_by_part = [fields.locate(part) for part in parts]
    key_fields = [name for name in _KEY_FIELDS if name in columns_by_part[0]] or ["image"]
    keys = {}
    for part, columns in zip(parts, columns_by_part, strict=True):
        if key_fields[0] not in columns:
            raise InputError(
                f"{part.name} and {parts[0].name} do not identify their items by the same column, "
                "so they cannot be parts of one catalogue export. Load the files separately, and "
                "give each a different name with --feed."
            )
        cells = [part.text(columns[name]) for name in key_fields if name in columns]
        key = pl.concat_str(cells, separator="|", ignore_nulls=True).replace("", None)
        keys[part.name] = part.rows.select(key.drop_nulls().unique().hash()).collect().to_series()
    for first, second in combinations(keys, 2):
        overlap = keys[first].is_in(keys[second].implode()).sum()
        if overlap > _MAX_OVERLAP * min(len(keys[first]), len(keys[second])):
            raise InputError(
                f"{first} and {second} list mostly the same items, so they cannot be parts of one "
                "catalogue export. Load the files separately. Give each its own --date if they are "
                "from different days, or its own --feed name if they are from different shops."
            )
