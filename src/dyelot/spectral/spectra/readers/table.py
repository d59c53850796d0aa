"""Tables of spectra: find the header, and tell which of the layouts it has."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import Fields, plain
from dyelot.io.readers.numbers import parse_cells, parse_column
from dyelot.io.readers.read import SUFFIXES, open_table, suffix_of
from dyelot.io.readers.table import Table
from dyelot.spectral.spectra.grids import (
    MOST_BANDS,
    band_headings,
    has_colour,
    in_nanometres,
    is_even,
    is_grid,
    is_wavelength_heading,
)
from dyelot.spectral.spectra.quantities import quantity_of, require_reflectance, stated_in
from dyelot.spectral.spectra.readers.block import Block, Source
from dyelot.spectral.spectra.readers.layouts import (
    FIRST_ROWS,
    VALUE_HEADINGS,
    read_long,
    title_lines,
)
from dyelot.spectral.spectra.readers.printout import parse_printout
from dyelot.spectral.spectra.readers.transposed import read_transposed
from dyelot.spectral.spectra.readers.wide import read_wide

PLAIN_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".tab", "")
_USUAL = {
    "sample_id": "sampleid sample id samplename name sku itemid spectrum specimen label",
    "wavelength": (
        "wavelength wavelengthnm wavelengths nm lambda lambdanm wl wlnm wave wavelengthum "
        "wavelengthμm λ λnm um μm wellenlänge band"
    ),
    "value": VALUE_HEADINGS,
}
_MOST_COLUMNS = 50_000
_AXIS_CELLS = 50  # how far along a row a heading such as `Wavelength` is looked for
_SURELY_NANOMETRES = 100  # headings that are all over this are not a row of reflectances
_DISTINCT = 0.75  # where over this share of the wavelengths differ, they are one spectrum's

# How much a row looks like a header.
_UNLIKE, _POSSIBLE, _LIKELY = 0, 1, 2


def read_table(source: Source) -> Iterator[Block]:
    """Read an instrument's printout, or else a table in any format."""
    fields = Fields(_USUAL, source.settings.map)
    is_text = (
        source.path.suffix.lower() in PLAIN_TEXT_SUFFIXES
        or suffix_of(source.path.name) not in SUFFIXES
    )
    if is_text and (printout := parse_printout(source)):
        yield from _read_layout(source, fields, printout.table, printout.titles)
        return
    offered: list[list[str]] = []  # the rows among which the header is chosen

    def score(cells: Sequence[str]) -> float:
        offered.append(list(cells))
        return _header_score(fields, cells)

    encoding = source.settings.encoding
    with open_table(
        str(source.path), score, encoding=encoding, name=source.name, one_sheet=True
    ) as table:
        _check_size(source, table)
        titles = offered[: offered.index(table.header)] if table.header in offered else []
        yield from _read_layout(source, fields, table, titles)


def _check_size(source: Source, table: Table) -> None:
    """Refuse a small file that would fill the memory with columns."""
    columns = len(table.header)
    if columns > _MOST_COLUMNS:
        raise InputError(
            f"{source.name} has {columns:,} columns, over the limit of {_MOST_COLUMNS:,}. "
            "Save it with a row for each spectrum."
        )


def _read_layout(
    source: Source, fields: Fields, table: Table, titles: list[list[str]]
) -> Iterator[Block]:
    """Tell the three layouts apart by their headers."""
    if _repeats_headings(table):
        return read_transposed(source, table, 0, titles)
    columns = fields.locate(table)
    axis = columns.get("wavelength")
    runs_down = _runs_down(table, axis or 0)
    stated = stated_in(title_lines(titles))
    if _is_wide(table, fields, has_axis=axis is not None, runs_down=runs_down):
        return read_wide(source, table, columns, stated)
    if long_columns := _long_columns(table, columns, runs_down=runs_down):
        return read_long(source, table, long_columns, stated)
    if "value" not in columns and (axis or not runs_down):
        for heading in table.header:
            require_reflectance(source.name, quantity_of(heading), heading)
    if axis is not None or runs_down or is_wavelength_heading(table.header[0]):
        return read_transposed(source, table, axis or 0, titles)
    raise InputError(
        f"{source.name} holds no spectra: neither its header nor its first column has wavelengths"
    )


def _repeats_headings(table: Table) -> bool:
    """Whether wavelengths come first, and each sample has the same headings, such as `nm, %R`."""
    headings = [heading for heading in table.header if heading]
    return (
        is_wavelength_heading(table.header[0])
        and len(set(headings)) < len(headings)
        and not _is_long_header(headings)
    )


def _is_long_header(headings: Sequence[str]) -> bool:
    return any(plain(heading) in _USUAL["sample_id"].split() for heading in headings)


def _header_score(fields: Fields, cells: Sequence[str]) -> float:
    """A header names a column of wavelengths, or has wavelengths for headings."""
    if any(plain(cell) in fields.names("wavelength") for cell in cells[:_AXIS_CELLS]):
        return _LIKELY if len(cells) > 1 else _UNLIKE
    wavelengths = list(band_headings(cells).values())
    if min(wavelengths, default=0) > _SURELY_NANOMETRES or is_even(wavelengths):
        return _LIKELY if is_grid(wavelengths) else _POSSIBLE
    return _UNLIKE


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


def _long_columns(
    table: Table, columns: dict[str, int], *, runs_down: bool
) -> dict[str, int] | None:
    """Return the columns of sample, wavelength and value, if the table is long."""
    if "wavelength" not in columns or "value" not in columns:
        return None
    if "sample_id" in columns:
        return None if _is_one_spectrum(table, columns) else columns
    others = [i for i in range(len(table.header)) if i not in columns.values()]
    if others and (others[0] < columns["wavelength"] or not runs_down):
        columns = columns | {"sample_id": others[0]}
        return None if _is_one_spectrum(table, columns) else columns
    return None


def _is_one_spectrum(table: Table, columns: dict[str, int]) -> bool:
    """Whether the supposed ids are a signal or a pixel's number, beside a single scan."""
    numbers = {
        field: parse_cells(table.text(columns[field]), pl.Float64())
        for field in ("wavelength", "sample_id")
    }
    first = table.rows.head(2 * MOST_BANDS).select(**numbers).drop_nulls().collect()
    is_one_scan = first["wavelength"].n_unique() > _DISTINCT * first.height
    return is_one_scan and first["sample_id"].n_unique() > 1
