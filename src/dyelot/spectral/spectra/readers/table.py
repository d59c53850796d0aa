"""Read a table of spectra: find its header, detect its layout and call that layout's reader.

A wide table has one row per spectrum, a transposed table has one column per spectrum, and a long
table has one row per value.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import Fields, normalise_heading
from dyelot.io.readers.numbers import parse_number_cells, parse_number_column
from dyelot.io.readers.read import TABLE_SUFFIXES, format_suffix, open_table
from dyelot.io.readers.sheets import SheetChoice
from dyelot.io.readers.table import Table
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.spectral.spectra.grids import (
    MAX_BANDS,
    covers_visible_range,
    find_band_headings,
    is_evenly_spaced,
    is_wavelength_grid,
    is_wavelength_heading,
    validate_wavelengths,
)
from dyelot.spectral.spectra.quantities import (
    find_stated_quantity,
    parse_quantity,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import Block, Source
from dyelot.spectral.spectra.readers.layouts import (
    QUICK_CHECK_ROWS,
    read_long,
    title_lines,
)
from dyelot.spectral.spectra.readers.printout import parse_printout
from dyelot.spectral.spectra.readers.transposed import read_transposed
from dyelot.spectral.spectra.readers.wide import read_wide

PLAIN_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".tab", "")
_FIELD_HEADINGS = usual_headings("measurements", "spectra")
_MAX_COLUMNS = 50_000
_MAX_CELLS_SEARCHED = 50  # cells of a row that are searched for a heading such as `Wavelength`
_MAX_PERCENT = 100  # numbers that are all above this are wavelengths, not a row of reflectances
# If more than this share of a table's wavelengths are distinct, the table holds one spectrum.
_SINGLE_SPECTRUM_DISTINCT_SHARE = 0.75

# Scores for how much a row looks like a header.
_NOT_HEADER, _POSSIBLE_HEADER, _LIKELY_HEADER = 0, 1, 2


def read_table(source: Source) -> Iterator[Block]:
    """Read the spectra in an instrument's text printout, or in a table of any supported format."""
    fields = Fields(_FIELD_HEADINGS, source.settings.map)
    is_text = (
        source.path.suffix.lower() in PLAIN_TEXT_SUFFIXES
        or format_suffix(source.path.name) not in TABLE_SUFFIXES
    )
    if is_text and (printout := parse_printout(source)):
        yield from _read_by_layout(source, fields, printout.table, printout.titles)
        return
    top_rows: list[list[str]] = []  # every row that was considered as the header

    def score_header(cells: Sequence[str]) -> float:
        """Score a row as a possible header, and save it in case it is a title above the header."""
        top_rows.append(list(cells))
        return _header_score(fields, cells)

    encoding = source.settings.encoding
    with open_table(
        str(source.path),
        score_header,
        encoding=encoding,
        name=source.name,
        sheets=SheetChoice(single=True),
    ) as table:
        _check_column_count(source, table)
        titles = top_rows[: top_rows.index(table.header)] if table.header in top_rows else []
        yield from _read_by_layout(source, fields, table, titles)


def _check_column_count(source: Source, table: Table) -> None:
    """Raise `InputError` for too many columns, with which even a small file could fill memory."""
    column_count = len(table.header)
    if column_count > _MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {column_count:,} columns, over the limit of {_MAX_COLUMNS:,}. "
            "Save it with a row for each spectrum."
        )


def _read_by_layout(
    source: Source, fields: Fields, table: Table, titles: list[list[str]]
) -> Iterator[Block]:
    """Detect whether a table is wide, long or transposed, and read it with the matching reader.

    A wide table has a row per spectrum, a long one a row per value, and a transposed one a column
    per spectrum. `titles` holds the cells of each row above the header.
    """
    if _repeats_headings_per_sample(table):
        return read_transposed(source, table, 0, titles)
    columns = fields.locate(table)
    wavelength_column = columns.get("wavelength")
    has_wavelengths_in_column = _starts_with_wavelengths(table, wavelength_column or 0)
    stated = find_stated_quantity(title_lines(titles))
    if _is_wide(
        table,
        fields,
        has_wavelength_heading=wavelength_column is not None,
        has_wavelengths_in_column=has_wavelengths_in_column,
    ):
        return read_wide(source, table, columns, stated)
    if long_columns := _long_layout_columns(
        table, columns, has_wavelengths_in_column=has_wavelengths_in_column
    ):
        return read_long(source, table, long_columns, stated)
    if "value" not in columns and (wavelength_column or not has_wavelengths_in_column):
        for heading in table.header:
            require_reflectance(source.name, parse_quantity(heading), heading)
    if (
        wavelength_column is not None
        or has_wavelengths_in_column
        or is_wavelength_heading(table.header[0])
    ):
        return read_transposed(source, table, wavelength_column or 0, titles)
    raise InputError(
        f"{source.name} holds no spectra: neither its header nor its first column has "
        "wavelengths. If another column has them, name it with --map wavelength=COLUMN."
    )


def _repeats_headings_per_sample(table: Table) -> bool:
    """Return whether the header starts with wavelengths and repeats headings: `nm, %R, nm, %R`."""
    headings = [heading for heading in table.header if heading]
    return (
        is_wavelength_heading(table.header[0])
        and len(set(headings)) < len(headings)
        and not _has_sample_id_heading(headings)
    )


def _has_sample_id_heading(headings: Sequence[str]) -> bool:
    """Return whether any heading is a usual name for a column of sample ids, as in a long table."""
    return any(
        normalise_heading(heading) in _FIELD_HEADINGS["sample_id"].split() for heading in headings
    )


def _header_score(fields: Fields, cells: Sequence[str]) -> float:
    """Score how much a row looks like the header of a table of spectra, from 0 to 2.

    A header either names a wavelength column, or has the wavelengths themselves as its headings.

    The score is 2 (likely) for a named wavelength column or for wavelengths in order, 1 (possible)
    for wavelengths out of order, and 0 for anything else.
    """
    if any(
        normalise_heading(cell) in fields.accepted_names("wavelength")
        for cell in cells[:_MAX_CELLS_SEARCHED]
    ):
        return _LIKELY_HEADER if len(cells) > 1 else _NOT_HEADER
    wavelengths = list(find_band_headings(cells).values())
    if min(wavelengths, default=0) > _MAX_PERCENT or is_evenly_spaced(wavelengths):
        return _LIKELY_HEADER if is_wavelength_grid(wavelengths) else _POSSIBLE_HEADER
    return _NOT_HEADER


def _starts_with_wavelengths(table: Table, column: int) -> bool:
    """Return whether the first numbers in a column could be a spectrum's wavelengths."""
    without_unit = table.text(column).str.strip_suffix("nm").str.strip_chars()
    numbers = (
        table.rows.head(QUICK_CHECK_ROWS)
        .select(parse_number_column(without_unit, pl.Float64()))
        .collect()
    )
    return is_wavelength_grid(numbers.drop_nulls().to_numpy())


def _is_wide(
    table: Table, fields: Fields, *, has_wavelength_heading: bool, has_wavelengths_in_column: bool
) -> bool:
    """Return whether a table is wide, with its wavelengths in the header and not in a column.

    - `has_wavelength_heading`: some column has a heading such as `Wavelength`.
    - `has_wavelengths_in_column`: the first numbers under that heading could be wavelengths. If
      there is no such heading, this describes the table's first column.
    """
    bands = find_band_headings(table.header)
    if not bands or _header_score(fields, [table.header[i] for i in bands]) == _NOT_HEADER:
        return False
    wavelengths = np.sort(validate_wavelengths(list(bands.values()), table.name))
    if not has_wavelengths_in_column:
        return True
    # Both the header and a column look like wavelengths, as ids such as 1001, 1002 do. The real
    # wavelengths are those that span the visible range.
    return not has_wavelength_heading and covers_visible_range(wavelengths)


def _long_layout_columns(
    table: Table, columns: dict[str, int], *, has_wavelengths_in_column: bool
) -> dict[str, int] | None:
    """Return the id, wavelength and value columns of a long table (one row per value), or None.

    None means that the table has another layout. `columns` gives the index of each field that was
    found by its heading. If there is no id heading, the leftmost remaining column holds the ids in
    either of two cases:

    - It comes before the wavelength column.
    - The wavelength column does not start with steadily rising or falling wavelengths, as a single
      spectrum's would. `has_wavelengths_in_column` is then false.
    """
    if "wavelength" not in columns or "value" not in columns:
        return None
    if "sample_id" in columns:
        return None if _is_single_spectrum(table, columns) else columns
    other_columns = [i for i in range(len(table.header)) if i not in columns.values()]
    if other_columns and (
        other_columns[0] < columns["wavelength"] or not has_wavelengths_in_column
    ):
        columns = columns | {"sample_id": other_columns[0]}
        return None if _is_single_spectrum(table, columns) else columns
    return None


def _is_single_spectrum(table: Table, columns: dict[str, int]) -> bool:
    """Return whether a table holds only one spectrum, although it seems to have an id column.

    A table of many samples repeats each wavelength for every sample. In a single spectrum the
    wavelengths seldom repeat, and the supposed ids are other varying numbers, such as the
    detector's pixel number.
    """
    numbers = {
        field: parse_number_cells(table.text(columns[field]), pl.Float64())
        for field in ("wavelength", "sample_id")
    }
    first_rows = table.rows.head(2 * MAX_BANDS).select(**numbers).drop_nulls().collect()
    seldom_repeats = (
        first_rows["wavelength"].n_unique() > _SINGLE_SPECTRUM_DISTINCT_SHARE * first_rows.height
    )
    return seldom_repeats and first_rows["sample_id"].n_unique() > 1
