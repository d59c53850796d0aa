"""Tables with wavelengths down a column, and a column for each spectrum."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.io.readers.fields import plain
from dyelot.io.readers.numbers import is_number, number_batches, parse_cells
from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.spectra.grids import check_bands, is_even, is_grid, is_wavelength_heading
from dyelot.spectral.spectra.quantities import (
    REFLECTANCE,
    Stated,
    quantity_at_end,
    quantity_of,
    require_reflectance,
    says_percent,
    stated_in,
)
from dyelot.spectral.spectra.readers.block import Block, Source
from dyelot.spectral.spectra.readers.layouts import (
    VALUE_HEADINGS,
    first_cells,
    is_empty,
    is_statistic,
    title_lines,
)
from dyelot.spectral.spectra.readers.printout import MAX_HEADER_LINES
from dyelot.spectral.spectra.readers.tags import CONDITION, usual_condition

_BANDS_AT_ONCE = 10_000
_REMARKS = 8  # the last columns, which may hold words
_FOOTER_LINES = 200  # read for a statement of the quantity
_SURELY_NANOMETRES = 150
_RAW_SIGNAL = re.compile(r"(dark|white|ref|reference|sample|target|background|raw|pixel)(signal)?")


class _Column(NamedTuple):
    """What the headings above a column say of it."""

    place: int
    heading: str
    name: str
    """Of its sample. It is empty where the headings give only a quantity."""
    quantity: str | None
    percent: bool
    condition: str


def read_transposed(
    source: Source, table: Table, axis: int, titles: Sequence[Sequence[str]]
) -> Iterator[Block]:
    """Read the columns right of `axis`, each against the nearest wavelengths on its left."""
    body = _body(table, axis)
    check_bands(len(body) - 1, source.name)
    places = _places(source, table, axis)
    numbers = _numbers(source, table, places, body)
    axes = [i for i in places if i == axis or _is_axis(table.header[i], numbers[i], numbers[axis])]
    units, footer = _margins(source, table, body)
    stated = stated_in(title_lines([*titles, *footer]))
    above = titles[-1] if titles else []
    columns = [_column(table, i, axes, above, units) for i in places if i not in axes]
    samples = _reflectances(source, columns, stated)
    ids = _ids(source, samples)
    conditions = list(dict.fromkeys(column.condition for column in samples if column.condition))
    if len(conditions) > 1:
        bare = ("", usual_condition(conditions))
        ids = [
            name if c.condition in bare else f"{name}#{c.condition}"
            for name, c in zip(ids, samples, strict=True)
        ]
    percent = all(column.percent for column in samples) or stated.percent
    source.reading.dialect = "a table with a column a spectrum"
    if len(axes) > 1:
        source.reading.dialect += ", and several of wavelengths"
    for own, start, stop in zip(axes, [0, *axes[1:]], [*axes[1:], len(table.header)], strict=True):
        chosen = [n for n, column in enumerate(samples) if start <= column.place < stop]
        if chosen:
            values = np.array([numbers[samples[n].place] for n in chosen])
            placed = ~np.isnan(numbers[own])
            if not np.isnan(values[:, ~placed]).all():
                raise InputError(f"{source.name} has a row of values without a wavelength")
            names = [ids[n] for n in chosen]
            yield Block(numbers[own][placed], values[:, placed], names, 100.0 if percent else None)


def _places(source: Source, table: Table, axis: int) -> list[int]:
    """Return `axis` and the columns after it, less remarks. A lone spectrum may stand before it."""
    places = [i for i in range(axis, len(table.header)) if not is_empty(table, i)]
    if places == [axis] and axis == 1 and quantity_of(table.header[0]):
        return [axis, 0]
    for place, (heading, cells) in first_cells(table, places[1:][-_REMARKS:], axis).items():
        numbers = pl.select(parse_cells(pl.lit(cells), pl.Float64())).to_series()
        if cells.count() and not numbers.count() and not quantity_of(heading):
            places.remove(place)
            source.reading.unused.append(heading)
    return places


def _body(table: Table, axis: int) -> range:
    """Return the rows of numbers, without the units above them and the text below."""
    beside = table.text(axis + 1 if axis + 1 < len(table.header) else 0)
    rows = table.rows.select(
        ROW,
        placed=parse_cells(table.text(axis), pl.Float64()).is_not_null(),
        blank=table.text(axis).is_null(),
        valued=beside.is_not_null(),
    ).collect()
    data = rows.filter("placed", "valued")[ROW]
    if data.is_empty():
        return range(rows.height)
    # Another pair of columns may run on below a blank. Whatever is filled after that is text.
    after = rows.filter(pl.col(ROW) > data[-1])
    text = after.filter(~pl.col("blank"), ~pl.col("placed") | (pl.col("blank").cum_sum() > 0))
    start = rows.filter("placed")[ROW][0]
    stop = rows[ROW][-1] + 1 if text.is_empty() else text[ROW][0]
    return range(start if start <= MAX_HEADER_LINES else 0, stop)


def _margins(source: Source, table: Table, body: range) -> tuple[list[list[str]], list[list[str]]]:
    """Return the cells of the rows of units and of the footer, and count them as left out."""

    def cells(where: pl.Expr, columns: int) -> list[list[str]]:
        texts = [table.text(i).fill_null("") for i in range(min(columns, len(table.header)))]
        rows = table.rows.filter(where).select(texts).collect().rows()
        return [list(row) for row in rows if any(row)]

    units = cells(pl.col(ROW) < body.start, len(table.header)) if body.start else []
    footer = cells(pl.col(ROW) >= body.stop, 2)
    source.reading.leave_out("of units", len(units))
    source.reading.leave_out("of text after the data", len(footer))
    return units, footer[:_FOOTER_LINES]


def _numbers(
    source: Source, table: Table, places: list[int], body: range
) -> dict[int, NDArray[np.float64]]:
    """Return the numbers of each column. A header that is numbers is the first band."""
    headings = [table.header[i] for i in places]
    ragged = sum(map(is_wavelength_heading, headings)) > 1
    batches = number_batches(
        table, places, None, _BANDS_AT_ONCE, exact=True, body=lambda: body, ragged=ragged
    )
    parts = [numbers for _, numbers in batches]
    if not parts or len(places) < 2:
        raise InputError(f"{source.name} holds no spectra")
    if is_number(headings[0]):
        parts.insert(0, np.array([source.parse_numbers(1, headings)]))
    return dict(zip(places, np.vstack(parts).T, strict=True))


def _is_axis(heading: str, values: NDArray[np.float64], first: NDArray[np.float64]) -> bool:
    """Whether a later column holds wavelengths too."""
    if not (
        values[0] >= _SURELY_NANOMETRES or values[0] == first[0] or is_wavelength_heading(heading)
    ):
        return False
    filled = values[~np.isnan(values)]
    if is_wavelength_heading(heading) or np.array_equal(values, first, equal_nan=True):
        return True
    if quantity_of(heading) or not (is_grid(filled) and is_even(filled)):
        return False
    return bool(filled.min() < np.nanmax(first))


def _column(
    table: Table, place: int, axes: list[int], above: Sequence[str], units: list[list[str]]
) -> _Column:
    """Read a column's heading, with the units below it and any name above."""
    heading = "" if is_number(table.header[axes[0]]) else table.header[place]
    below = [row[place] for row in units if _is_of_units(row[axes[0]])]
    alone = len(axes) > 1 or len([cell for cell in table.header if cell]) == 2
    is_only_heading = alone and table.header.count(heading) == len(axes)
    own = quantity_of(heading, letters=is_only_heading and heading.isupper(), within=True)
    quantity = own or next(filter(None, (quantity_of(cell, letters=True) for cell in below)), None)
    is_unit = own is not None or plain(heading) in ("", *VALUE_HEADINGS.split())
    percent = any(map(says_percent, [*below, heading] if is_unit else below))
    if quantity_at_end(heading) == REFLECTANCE:
        percent = percent or says_percent(heading)
    name = "" if is_unit else heading
    if not heading and units and len(axes) > 1 and place - 1 in axes:
        name = table.header[place - 1]  # the header is the row of names
    elif is_unit and len(above) > place:
        name = _name_above(above, place, axes)
    condition = next(filter(CONDITION.fullmatch, below), "").upper()
    return _Column(place, heading, name, quantity, percent, condition)


def _is_of_units(label: str) -> bool:
    """Whether the row with this label gives units, and not the likes of `Illuminant`."""
    return plain(label) in ("", "unit", "units", "mode", "type") or is_wavelength_heading(label)


def _name_above(above: Sequence[str], place: int, axes: list[int]) -> str:
    """A sample's name stands over its values, or over their wavelengths."""
    if len(axes) > 1 and place - 1 in axes:
        return above[place] or above[place - 1]
    return above[place] if len(axes) > 1 or not above[axes[0]] else ""


def _reflectances(source: Source, columns: list[_Column], stated: Stated) -> list[_Column]:
    """Return the columns that hold reflectance, or refuse a file that has none."""
    if wanted := source.settings.map.get("value"):
        kept = [column for column in columns if plain(column.heading) == plain(wanted)]
    else:
        kept = _by_quantity(source, [c for c in columns if not is_statistic(c.heading)], stated)
    if not kept:
        raise InputError(f"{source.name} holds no spectra")
    read = {column.place for column in kept}
    source.reading.unused += [c.heading for c in columns if c.heading and c.place not in read]
    return kept


def _by_quantity(source: Source, columns: list[_Column], stated: Stated) -> list[_Column]:
    # `Golden Radiance` is a shade, unless every column's name ends in a quantity.
    if all(column.quantity or quantity_at_end(column.heading) for column in columns):
        columns = [c._replace(quantity=c.quantity or quantity_at_end(c.heading)) for c in columns]
    said = [column for column in columns if column.quantity == REFLECTANCE]
    if said:
        source.said = said[0].heading
        return [
            column
            for column in columns
            if column.quantity == REFLECTANCE
            or (column.quantity is None and not _RAW_SIGNAL.fullmatch(plain(column.heading)))
        ]
    for column in reversed(columns):  # raw signals come before what was worked out from them
        remedy = ", or if that column is reflectance, name it with --map value=COLUMN"
        require_reflectance(source.name, column.quantity, column.heading, remedy)
    source.expect_reflectance(stated)
    return columns


def _ids(source: Source, samples: list[_Column]) -> list[str]:
    """A spectrum that has no name takes its file's."""
    stem = source.path.stem
    named = any(column.name for column in samples)
    source.reading.columns["id"] = "the headings" if named else "the file's name"
    if len(samples) == 1:
        return [samples[0].name or stem]
    return [
        column.name or column.heading or (f"column {column.place + 1}" if named else f"{stem} {n}")
        for n, column in enumerate(samples, start=1)
    ]
