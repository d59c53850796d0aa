"""An export in several files, as one table. A product may begin in one and end in the next."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import combinations

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import Fields, overflow, plain, refuse_overflow
from dyelot.io.readers.table import ROW, Table

_NAMING = ("item_id", "style", "id", "sku", "value1")  # the fields that tell rows apart
_MOST_IN_COMMON = 0.5  # of a part's rows, with another part


def joined_parts(parts: Sequence[Table], fields: Fields) -> Table:
    """Match the columns by their headings: a part lacks those that none of its products use."""
    if len(parts) == 1:
        return parts[0]
    _refuse_versions(parts, fields)
    places: dict[tuple[str, int], int] = {}  # by heading, and how many such stand before it
    header: list[str] = []
    frames, starts = [], [0]
    for part in parts:
        refuse_overflow(part, part.rows.select(ROW, overflow=overflow(part)).collect())
        names = [plain(heading) for heading in part.header]
        cells = {}
        for at, name in enumerate(names):
            key = name, names[:at].count(name)
            if key not in places:
                places[key] = len(header)
                header.append(part.header[at])
            cells[f"c{places[key]}"] = part.text(at)
        frames.append(part.rows.select(pl.col(ROW) + starts[-1], **cells))
        last_row = part.rows.select(pl.col(ROW).max()).collect().item() or 0
        starts.append(starts[-1] + last_row + 1)

    def place(row: int) -> str:
        number = bisect_right(starts, row) - 1
        part = parts[number]
        return f"{os.path.basename(part.name)}, {part.place(row - starts[number])}"

    name = f"the listing in {len(parts)} parts"
    notes = [note for part in parts for note in part.notes]
    return Table(name, header, pl.concat(frames, how="diagonal"), place, notes=notes)


def _refuse_versions(parts: Sequence[Table], fields: Fields) -> None:
    """Raise for files that are different listings, or the same one on different days."""
    columns = [fields.locate(part) for part in parts]
    naming = [name for name in _NAMING if name in columns[0]] or ["image"]
    keys = {}
    for part, found in zip(parts, columns, strict=True):
        if naming[0] not in found:
            raise InputError(
                f"{part.name} and {parts[0].name} do not name their items in the same column, so "
                "they are not parts of one listing. Give each its own --feed."
            )
        cells = [part.text(found[name]) for name in naming if name in found]
        key = pl.concat_str(cells, separator="|", ignore_nulls=True).replace("", None)
        keys[part.name] = part.rows.select(key.drop_nulls().unique().hash()).collect().to_series()
    for one, other in combinations(keys, 2):
        in_common = keys[one].is_in(keys[other].implode()).sum()
        if in_common > _MOST_IN_COMMON * min(len(keys[one]), len(keys[other])):
            raise InputError(
                f"{one} and {other} list mostly the same items, so they are not parts of one "
                "listing. A feed has one listing a day: load each with its own --date or --feed."
            )
