"""Choose the sheets of a workbook that form one table, and align their columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import normalise_heading
from dyelot.io.readers.table import Header, HeaderScore

# A sheet that lacks one of the main sheet's key fields holds a different kind of rows.
_KEY_FIELDS = ("date", "sku", "image")
# This many shared key fields are enough to show that two sheets hold the same kind of rows.
_MIN_CONCLUSIVE_KEYS = 2
# Sheets with fewer columns than this could look alike by chance.
_MIN_COLUMNS_TO_COMPARE = 3


class SheetChoice(NamedTuple):
    """Which sheets of a workbook to read. By default, that is decided from their contents."""

    only: Sequence[str] = ()
    """If there are any, exactly these sheets are read."""
    skipped: Sequence[str] = ()
    """Sheets that are never read."""
    single: bool = False
    """Whether the table must be on one sheet, so that sheets are never combined."""


ALL_SHEETS = SheetChoice()


@dataclass(frozen=True)
class WorkbookSheet:
    """The header and rows of one sheet of a workbook."""

    title: str
    header: Header
    rows: pl.DataFrame
    """The rows under the header as text, in columns named "0", "1", ... by sheet position."""
    merged_rows: dict[str, list[int]]
    """For each column of `rows`, the rows that were filled from a merged cell above."""
    table_columns: tuple[str, ...] = ()
    """The name that each column of `rows` has in the combined table: `c0`, `c1` and so on."""

    @property
    def aligned_rows(self) -> pl.DataFrame:
        """The rows, with their columns renamed as in the combined table."""
        return self.rows.rename(dict(zip(self.rows.columns, self.table_columns, strict=True)))


def choose_main_sheet(sheets: list[WorkbookSheet], score_header: HeaderScore) -> WorkbookSheet:
    """Return the sheet that has the most key fields (date, SKU, image).

    A tie goes to the sheet with the best header score, and then to the first.
    """
    return max(
        sheets, key=lambda sheet: (len(_key_fields(sheet, score_header)), sheet.header.score)
    )


def matching_sheets(
    file_name: str, sheets: list[WorkbookSheet], main: WorkbookSheet, score_header: HeaderScore
) -> list[WorkbookSheet]:
    """Return the sheets that hold the same kind of rows as `main`, including `main` itself.

    Raises `InputError` if a sheet is excluded only because one of its headings differs.
    """
    matching = []
    for sheet in sheets:
        if sheet is main or _has_same_kind_of_rows(sheet, main, score_header):
            matching.append(sheet)
        else:
            _refuse_renamed_heading(file_name, sheet, main)
    return matching


def refuse_sheet_without_header(
    file_name: str, sheets: list[WorkbookSheet], main: WorkbookSheet
) -> None:
    """Raise for a sheet that has no header and starts with a row like the data rows of `main`.

    Such a sheet probably continues `main`, and skipping it would lose rows.
    """
    data_pattern = _numeric_pattern(main.rows.row(0))
    if (
        len(data_pattern) < _MIN_COLUMNS_TO_COMPARE
        or not any(data_pattern)
        or not main.header.score
    ):
        return
    for sheet in sheets:
        if not sheet.header.score and _numeric_pattern(sheet.header.cells) == data_pattern:
            raise InputError(
                f"{file_name}: the sheet {sheet.title!r} has rows like those of {main.title!r}, "
                "but no header. Add a header row to the sheet, or leave it out with --skip-sheet."
            )


def _numeric_pattern(cells: Sequence[str | None]) -> list[bool]:
    """Return whether each cell starts like a number or a date."""
    return [bool(cell and re.match(r"-?\d", cell)) for cell in cells]


def align_columns(
    sheets: list[WorkbookSheet], main: WorkbookSheet, score_header: HeaderScore
) -> tuple[list[str], list[WorkbookSheet]]:
    """Match the sheets' columns by heading, and return the combined header and the sheets.

    The header starts with that of `main`, and unmatched headings are appended. Each returned sheet
    has its `table_columns` set.
    """
    header = list(main.header.cells)
    aligned = []
    for sheet in sheets:
        positions = _match_headings(sheet.header.cells, header, score_header)
        column_names = []
        for heading, position in zip(sheet.header.cells, positions, strict=True):
            if position is None:
                header.append(heading)
            column_names.append(f"c{len(header) - 1 if position is None else position}")
        aligned.append(replace(sheet, table_columns=tuple(column_names)))
    return header, aligned


def _has_same_kind_of_rows(
    sheet: WorkbookSheet, main: WorkbookSheet, score_header: HeaderScore
) -> bool:
    """Return whether a sheet's header shows that it holds the same kind of rows as `main`.

    `main` is the workbook's main sheet. If it has no known headings, the two headers must be equal.
    Otherwise the sheet must have every key field (date, SKU, image) that `main` has. If `main` has
    too few key fields for that to be conclusive, the sheet must also share most of its known
    fields.
    """
    if not main.header.score:
        return sheet.header.cells == main.header.cells
    keys = _key_fields(main, score_header)
    if not _key_fields(sheet, score_header) >= keys:
        return False
    positions = _match_headings(sheet.header.cells, main.header.cells, score_header)
    shared_headings = [
        main.header.cells[position] for position in positions if position is not None
    ]
    # `keys` can be short because it omits any key field whose column the user named with --map.
    return (
        len(keys) >= _MIN_CONCLUSIVE_KEYS or score_header(shared_headings) > main.header.score / 2
    )


def _refuse_renamed_heading(file_name: str, sheet: WorkbookSheet, main: WorkbookSheet) -> None:
    """Raise if a sheet's header differs from that of `main` in exactly one heading."""
    headings, main_headings = sheet.header.cells, main.header.cells
    if len(headings) != len(main_headings) or len(headings) < _MIN_COLUMNS_TO_COMPARE:
        return
    differences = [
        (a, b)
        for a, b in zip(headings, main_headings, strict=True)
        if normalise_heading(a) != normalise_heading(b)
    ]
    if len(differences) == 1:
        heading, main_heading = differences[0]
        raise InputError(
            f"{file_name}: the sheet {sheet.title!r} has the heading {heading!r} where the sheet "
            f"{main.title!r} has {main_heading!r}. Use the same heading on both sheets, or leave "
            "one out with --skip-sheet."
        )


def _key_fields(sheet: WorkbookSheet, score_header: HeaderScore) -> set[str]:
    """Return which of the key fields (date, SKU, image) a sheet has, under any accepted heading.

    `score_header` counts the distinct known fields in a header. So a sheet has a field if both
    hold:

    - The field's name scores on its own, which shows that this kind of file uses the field.
    - Adding the name to the sheet's header does not increase the score.
    """
    cells = sheet.header.cells
    return {
        key
        for key in _KEY_FIELDS
        if score_header([key]) and score_header([*cells, key]) == sheet.header.score
    }


def _match_headings(
    headings: list[str], header: list[str], score_header: HeaderScore
) -> list[int | None]:
    """Return the index in `header` that matches each of `headings`, or None if none matches.

    Headings are matched by exact text first, then by normalised text, and then by naming the same
    field. Each column of `header` is matched at most once.
    """
    unmatched = dict(enumerate(header))
    positions: list[int | None] = [None] * len(headings)
    for normalise in (str, normalise_heading):
        positions_by_heading: dict[str, list[int]] = {}
        for position, heading in unmatched.items():
            positions_by_heading.setdefault(normalise(heading), []).append(position)
        for i, heading in enumerate(headings):
            if positions[i] is None and positions_by_heading.get(normalise(heading)):
                positions[i] = position = positions_by_heading[normalise(heading)].pop(0)
                del unmatched[position]
    unmatched_fields = {
        position: heading
        for position, heading in unmatched.items()
        if _names_a_field(heading, score_header)
    }
    for i, heading in enumerate(headings):
        if positions[i] is None and _names_a_field(heading, score_header):
            synonyms = [
                candidate
                for candidate in unmatched_fields
                if score_header([heading, unmatched_fields[candidate]]) == score_header([heading])
            ]
            if synonyms:  # such as Qty and Quantity
                positions[i] = synonyms[0]
                del unmatched_fields[synonyms[0]]
    return positions


def _names_a_field(heading: str, score_header: HeaderScore) -> bool:
    """Return whether a heading names a known field, such as quantity.

    A heading with digits gives False, because it is taken for a period, such as "Week 5".
    """
    return not re.search(r"\d", heading) and score_header([heading]) > 0
