"""Tables of spectra: find the header, and tell which of the layouts it has."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.spectra.colorimetry import has_colour
from dyelot.spectra.grids import band_headings, in_nanometres, is_grid
from dyelot.spectra.readers.block import Block, Source, not_reflectance
from dyelot.spectra.readers.layouts import (
    FIRST_ROWS,
    VALUE_HEADINGS,
    read_long,
    read_transposed,
    read_wide,
)
from dyelot.tables.fields import Fields, plain
from dyelot.tables.numbers import parse_column
from dyelot.tables.read import open_table
from dyelot.tables.table import Table

_USUAL = {
    "sample_id": "sampleid sample id samplename name sku itemid spectrum specimen label",
    "wavelength": (
        "wavelength wavelengthnm wavelengths nm lambda lambdanm wl wlnm wave wavelengthum "
        "wavelengthμm λ λnm um μm wellenlänge band"
    ),
    "value": VALUE_HEADINGS,
}
_OTHER_QUANTITY = re.compile(
    "(relative|spectral|raw)?(ir)?(radiance|intensity|counts|power|emission|energy|spd)(w.?m2.*|au)?|abs|absorbance|ks|illuminant(a|c|d\\d\\d|fl?\\d+)"
)
_AXIS_CELLS = 50  # how far along a row a heading such as `Wavelength` is looked for
_QUANTITY_CELLS = 3  # how far along a header the name of another quantity is looked for
_SURELY_NANOMETRES = 100  # headings that are all over this are not a row of reflectances
_STEADY = 0.3  # steady steps differ by less than this share of the smallest

# How much a row looks like a header.
_UNLIKE, _POSSIBLE, _LIKELY = 0, 1, 2


def read_table(source: Source) -> Iterator[Block]:
    """Tell the three layouts apart by their headers."""
    fields = Fields(_USUAL, source.settings.map)
    score = partial(_header_score, fields)
    encoding = source.settings.encoding
    with open_table(
        str(source.path), score, encoding=encoding, name=source.name, one_sheet=True
    ) as table:
        columns = fields.locate(table)
        axis = columns.get("wavelength")
        runs_down = _runs_down(table, axis or 0)
        if _is_wide(table, fields, has_axis=axis is not None, runs_down=runs_down):
            yield from read_wide(source, table, columns)
            return
        if "value" not in columns:
            _refuse_other_quantity(table)
        if long_columns := _long_columns(table, columns, runs_down=runs_down):
            yield from read_long(table, long_columns)
        elif axis is not None or runs_down:
            yield from read_transposed(source, table, axis or 0)
        else:
            raise InputError(
                f"{source.name} holds no spectra: neither its header nor its first column has "
                "wavelengths"
            )


def _header_score(fields: Fields, cells: Sequence[str]) -> float:
    """A header names a column of wavelengths, or has wavelengths for headings."""
    if any(plain(cell) in fields.names("wavelength") for cell in cells[:_AXIS_CELLS]):
        return _LIKELY if len(cells) > 1 else _UNLIKE
    wavelengths = list(band_headings(cells).values())
    if min(wavelengths, default=0) > _SURELY_NANOMETRES or _even(wavelengths):
        return _LIKELY if is_grid(wavelengths) else _POSSIBLE
    return _UNLIKE


def _even(wavelengths: Sequence[float]) -> bool:
    """Micrometres look like a row of reflectances, but for their steady steps."""
    steps = np.diff(wavelengths)
    return len(steps) > 1 and bool(steps.all() and np.ptp(steps) < _STEADY * np.abs(steps).min())


def _runs_down(table: Table, column: int) -> bool:
    """Whether a column starts like a grid of wavelengths."""
    bare = table.text(column).str.strip_suffix("nm").str.strip_chars()
    numbers = table.rows.head(FIRST_ROWS).select(parse_column(bare, pl.Float64())).collect()
    return is_grid(numbers.drop_nulls().to_numpy())


def _is_wide(table: Table, fields: Fields, *, has_axis: bool, runs_down: bool) -> bool:
    """Whether the wavelengths are in the header, and not in a column."""
    bands = band_headings(table.header)
    if not bands or _header_score(fields, [table.header[i] for i in bands]) == _UNLIKE:
        return False
    wavelengths = np.sort(in_nanometres(list(bands.values()), table.name))
    if not runs_down:
        return True
    # Ids such as 1001, 1002 look like a grid too. The true axis spans the visible.
    return not has_axis and has_colour(wavelengths)


def _refuse_other_quantity(table: Table) -> None:
    for heading in table.header[:_QUANTITY_CELLS]:
        if _OTHER_QUANTITY.fullmatch(plain(heading)):
            raise not_reflectance(table.name, repr(heading))


def _long_columns(
    table: Table, columns: dict[str, int], *, runs_down: bool
) -> dict[str, int] | None:
    """Return the columns of sample, wavelength and value, if the table is long."""
    if "wavelength" not in columns or "value" not in columns:
        return None
    if "sample_id" in columns:
        return columns
    others = [i for i in range(len(table.header)) if i not in columns.values()]
    if others and (others[0] < columns["wavelength"] or not runs_down):
        return columns | {"sample_id": others[0]}
    return None
