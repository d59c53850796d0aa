"""Choose the sheets of a workbook that make one table, and match their columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import plain
from dyelot.io.readers.table import Header, HeaderScore

_KEYS = (
    "date",
    "sku",
    "image",
)  # a sheet that lacks one of the main sheet's is about something else
_ENOUGH_KEYS = 2  # to tell by themselves that two sheets hold the same kind of rows
_FEWEST_TO_COMPARE = 3  # headings, for two headers to be alike but for one


@dataclass(frozen=True)
class WorkbookSheet:
    """One sheet's table."""

    title: str
    header: Header
    rows: pl.DataFrame
    """The rows under the header as text, with columns named by their place in the sheet."""
    filled: dict[str, list[int]]
    """For a column of `rows`, those that took their value from a merged cell above."""
    names: tuple[str, ...] = ()
    """What `rows`' columns are called in the whole table."""

    @property
    def aligned(self) -> pl.DataFrame:
        return self.rows.rename(dict(zip(self.rows.columns, self.names, strict=True)))


def main_sheet(sheets: list[WorkbookSheet], score: HeaderScore) -> WorkbookSheet:
    """Return the first of the sheets whose header is best."""
    return max(sheets, key=lambda sheet: (len(_keys(sheet, score)), sheet.header.score))


def fitting_sheets(
    name: str, sheets: list[WorkbookSheet], main: WorkbookSheet, score: HeaderScore
) -> list[WorkbookSheet]:
    """Return the sheets that hold the same kind of rows as `main`, itself included."""
    fitting = []
    for sheet in sheets:
        if sheet is main or _fits(sheet, main, score):
            fitting.append(sheet)
        else:
            _refuse_renamed(name, sheet, main)
    return fitting


def refuse_headless(name: str, sheets: list[WorkbookSheet], main: WorkbookSheet) -> None:
    """Raise for a sheet that starts with a row like `main`'s, where a header should be."""
    usual = _shape(main.rows.row(0))
    if len(usual) < _FEWEST_TO_COMPARE or not any(usual) or not main.header.score:
        return
    for sheet in sheets:
        if not sheet.header.score and _shape(sheet.header.cells) == usual:
            raise InputError(
                f"{name}: the sheet {sheet.title!r} has rows like those of {main.title!r}, and no "
                "header. Give it one, or hide it."
            )


def _shape(cells: Sequence[str | None]) -> list[bool]:
    """Say which cells are numbers or dates."""
    return [bool(cell and re.match(r"-?\d", cell)) for cell in cells]


def align(
    sheets: list[WorkbookSheet], main: WorkbookSheet, score: HeaderScore
) -> tuple[list[str], list[WorkbookSheet]]:
    """Return the header of all the sheets together, and the sheets with their `names`."""
    header = list(main.header.cells)
    aligned = []
    for sheet in sheets:
        places = _places(sheet.header.cells, header, score)
        names = []
        for heading, place in zip(sheet.header.cells, places, strict=True):
            if place is None:
                header.append(heading)
            names.append(f"c{len(header) - 1 if place is None else place}")
        aligned.append(replace(sheet, names=tuple(names)))
    return header, aligned


def _fits(sheet: WorkbookSheet, main: WorkbookSheet, score: HeaderScore) -> bool:
    if not main.header.score:
        return sheet.header.cells == main.header.cells
    keys = _keys(main, score)
    if not _keys(sheet, score) >= keys:
        return False
    places = _places(sheet.header.cells, main.header.cells, score)
    shared = [main.header.cells[place] for place in places if place is not None]
    # A key that the user has mapped is not among `keys`, so the other fields must tell.
    return len(keys) >= _ENOUGH_KEYS or score(shared) > main.header.score / 2


def _refuse_renamed(name: str, sheet: WorkbookSheet, main: WorkbookSheet) -> None:
    """Raise for a sheet that does not fit only because one heading is in other words."""
    ours, theirs = sheet.header.cells, main.header.cells
    if len(ours) != len(theirs) or len(ours) < _FEWEST_TO_COMPARE:
        return
    unlike = [(a, b) for a, b in zip(ours, theirs, strict=True) if plain(a) != plain(b)]
    if len(unlike) == 1:
        heading, usual = unlike[0]
        raise InputError(
            f"{name}: the sheet {sheet.title!r} has {heading!r} where {main.title!r} has "
            f"{usual!r}. Give them one heading, or hide the sheet that should not be read."
        )


def _keys(sheet: WorkbookSheet, score: HeaderScore) -> set[str]:
    """Return those of `_KEYS` that a sheet has, by any name: adding one then gains nothing."""
    cells = sheet.header.cells
    return {key for key in _KEYS if score([key]) and score([*cells, key]) == sheet.header.score}


def _places(headings: list[str], header: list[str], score: HeaderScore) -> list[int | None]:
    """Find each heading in `header`: as it is spelt, in `plain` spelling, or by its meaning."""
    free = dict(enumerate(header))
    places: list[int | None] = [None] * len(headings)
    for spelling in (str, plain):
        waiting: dict[str, list[int]] = {}
        for place, heading in free.items():
            waiting.setdefault(spelling(heading), []).append(place)
        for i, heading in enumerate(headings):
            if places[i] is None and waiting.get(spelling(heading)):
                places[i] = place = waiting[spelling(heading)].pop(0)
                del free[place]
    fields = {place: heading for place, heading in free.items() if _is_field(heading, score)}
    for i, heading in enumerate(headings):
        if places[i] is None and _is_field(heading, score):
            alike = [at for at in fields if score([heading, fields[at]]) == score([heading])]
            if alike:  # such as Qty and Quantity
                places[i] = alike[0]
                del fields[alike[0]]
    return places


def _is_field(heading: str, score: HeaderScore) -> bool:
    """Whether a heading means something by itself. Those with digits are weeks or the like."""
    return not re.search(r"\d", heading) and score([heading]) > 0
