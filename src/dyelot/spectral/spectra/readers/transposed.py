"""Read transposed tables, which have wavelengths down a column and one column per spectrum.

A table may have several wavelength columns, often one for each spectrum.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.io.readers.fields import normalise_heading
from dyelot.io.readers.numbers import is_number, parse_number_cells, read_number_batches
from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.spectra.grids import (
    check_band_count,
    is_evenly_spaced,
    is_wavelength_grid,
    is_wavelength_heading,
)
from dyelot.spectral.spectra.quantities import (
    REFLECTANCE,
    StatedQuantity,
    find_stated_quantity,
    is_percent_unit,
    parse_quantity,
    parse_trailing_quantity,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import Block, Source
from dyelot.spectral.spectra.readers.layouts import (
    VALUE_HEADINGS,
    is_empty_column,
    is_statistic_heading,
    preview_columns,
    title_lines,
)
from dyelot.spectral.spectra.readers.printout import MAX_HEADER_LINES
from dyelot.spectral.spectra.readers.tags import CONDITION_PATTERN, choose_primary_condition

_ROWS_PER_BATCH = 10_000
_MAX_REMARK_COLUMNS = 8  # this many columns at the right-hand end may hold text remarks
_MAX_FOOTER_LINES = 200  # lines below the data that are searched for the name of the quantity
_MIN_WAVELENGTH_NM = 150
_RAW_SIGNAL_HEADING = re.compile(
    r"(dark|white|ref|reference|sample|target|background|raw|pixel)(signal)?"
)


class _ValueColumn(NamedTuple):
    """A column of values, as described by its heading and by the rows above and below that."""

    position: int
    """The column's index in the table."""
    heading: str
    name: str
    """The sample's name. It is empty if the headings give only a quantity, such as `%R`."""
    quantity: str | None
    """The quantity that the headings name, such as reflectance or K/S, if they name one."""
    is_percent: bool
    condition: str
    """The measurement condition, such as SCI, or an empty string."""


def read_transposed(
    source: Source, table: Table, wavelength_column: int, titles: Sequence[Sequence[str]]
) -> Iterator[Block]:
    """Read a table that has one column per spectrum, to the right of `wavelength_column`.

    Later columns may hold wavelengths too, and each spectrum uses the nearest wavelength column on
    its left. `titles` holds the cells of each row above the header.

    If the columns have several measurement conditions, the ids in the primary condition (such as
    SCI) stay plain, and the others get a suffix such as `#SCE`.
    """
    data_rows = _find_data_rows(table, wavelength_column)
    check_band_count(len(data_rows) - 1, source.name)
    data_columns = _find_data_columns(source, table, wavelength_column)
    numbers = _parse_columns(source, table, data_columns, data_rows)
    wavelength_columns = [
        i
        for i in data_columns
        if i == wavelength_column
        or _is_wavelength_column(table.header[i], numbers[i], numbers[wavelength_column])
    ]
    unit_rows, footer = _read_units_and_footer(source, table, data_rows)
    stated_quantity = find_stated_quantity(title_lines([*titles, *footer]))
    row_above = titles[-1] if titles else []
    value_columns = [
        _describe_column(table, i, wavelength_columns, row_above, unit_rows)
        for i in data_columns
        if i not in wavelength_columns
    ]
    sample_columns = _select_sample_columns(source, value_columns, stated_quantity)
    ids = _sample_ids(source, sample_columns)
    conditions = list(
        dict.fromkeys(column.condition for column in sample_columns if column.condition)
    )
    if len(conditions) > 1:
        unsuffixed_conditions = ("", choose_primary_condition(conditions))
        ids = [
            name if column.condition in unsuffixed_conditions else f"{name}#{column.condition}"
            for name, column in zip(ids, sample_columns, strict=True)
        ]
    is_percent = all(column.is_percent for column in sample_columns) or stated_quantity.percent
    source.reading.dialect = "a table with one column per spectrum"
    if len(wavelength_columns) > 1:
        source.reading.dialect += ", and several wavelength columns"
    # Each wavelength column serves the columns from itself up to the next wavelength column.
    starts = [0, *wavelength_columns[1:]]
    stops = [*wavelength_columns[1:], len(table.header)]
    for grid_column, start, stop in zip(wavelength_columns, starts, stops, strict=True):
        sample_indices = [
            n for n, column in enumerate(sample_columns) if start <= column.position < stop
        ]
        if sample_indices:
            values = np.array([numbers[sample_columns[n].position] for n in sample_indices])
            has_wavelength = ~np.isnan(numbers[grid_column])
            if not np.isnan(values[:, ~has_wavelength]).all():
                raise InputError(
                    f"{source.name} has a row of values without a wavelength. Fill in the "
                    "wavelength, or remove the row."
                )
            names = [ids[n] for n in sample_indices]
            yield Block(
                numbers[grid_column][has_wavelength],
                values[:, has_wavelength],
                names,
                100.0 if is_percent else None,
            )


def _find_data_columns(source: Source, table: Table, wavelength_column: int) -> list[int]:
    """Return the indices of `wavelength_column` and of the columns of values that go with it.

    These are the later columns, except empty ones and any of the last few that hold only text
    remarks. A table with just a quantity and then the wavelengths, as in `%R, nm`, has its values
    in the first column instead.
    """
    columns = [
        i for i in range(wavelength_column, len(table.header)) if not is_empty_column(table, i)
    ]
    if (
        columns == [wavelength_column]
        and wavelength_column == 1
        and parse_quantity(table.header[0])
    ):
        return [wavelength_column, 0]
    previews = preview_columns(table, columns[1:][-_MAX_REMARK_COLUMNS:], wavelength_column)
    for column, (heading, cells) in previews.items():
        numbers = pl.select(parse_number_cells(pl.lit(cells), pl.Float64())).to_series()
        if cells.count() and not numbers.count() and not parse_quantity(heading):
            columns.remove(column)
            source.reading.unused.append(heading)
    return columns


def _find_data_rows(table: Table, wavelength_column: int) -> range:
    """Return the range of rows that hold numbers, without the unit rows above or the text below."""
    value_cell = table.text(
        wavelength_column + 1 if wavelength_column + 1 < len(table.header) else 0
    )
    rows = table.rows.select(
        ROW,
        has_wavelength=parse_number_cells(
            table.text(wavelength_column), pl.Float64()
        ).is_not_null(),
        is_blank=table.text(wavelength_column).is_null(),
        has_value=value_cell.is_not_null(),
    ).collect()
    complete_rows = rows.filter("has_wavelength", "has_value")[ROW]
    if complete_rows.is_empty():
        return range(rows.height)
    # Another spectrum may have a longer wavelength column, so blanks in this one do not end the
    # data. The text below starts at this column's first non-number, or its first cell after a gap.
    later_rows = rows.filter(pl.col(ROW) > complete_rows[-1])
    footer = later_rows.filter(
        ~pl.col("is_blank"), ~pl.col("has_wavelength") | (pl.col("is_blank").cum_sum() > 0)
    )
    start = rows.filter("has_wavelength")[ROW][0]
    stop = rows[ROW][-1] + 1 if footer.is_empty() else footer[ROW][0]
    return range(start if start <= MAX_HEADER_LINES else 0, stop)


def _read_units_and_footer(
    source: Source, table: Table, data_rows: range
) -> tuple[list[list[str]], list[list[str]]]:
    """Return the cells of the unit rows above the data, and of the footer rows below the data.

    Both kinds of row are counted as left out, for the summary.
    """

    def read_rows(is_selected: pl.Expr, max_columns: int) -> list[list[str]]:
        """Return the first `max_columns` cells of each selected row, unless they are all empty."""
        texts = [table.text(i).fill_null("") for i in range(min(max_columns, len(table.header)))]
        rows = table.rows.filter(is_selected).select(texts).collect().rows()
        return [list(row) for row in rows if any(row)]

    unit_rows = (
        read_rows(pl.col(ROW) < data_rows.start, len(table.header)) if data_rows.start else []
    )
    footer = read_rows(pl.col(ROW) >= data_rows.stop, 2)
    source.reading.leave_out("of units", len(unit_rows))
    source.reading.leave_out("of text after the data", len(footer))
    return unit_rows, footer[:_MAX_FOOTER_LINES]


def _parse_columns(
    source: Source, table: Table, columns: list[int], data_rows: range
) -> dict[int, NDArray[np.float64]]:
    """Return the numbers in each of `columns`, by column index. An empty cell gives NaN.

    If the header starts with a number, the file has no real header, and that row is read as the
    first row of data.
    """
    headings = [table.header[i] for i in columns]
    # Several wavelength columns may differ in length, so short (ragged) rows are then allowed.
    ragged = sum(map(is_wavelength_heading, headings)) > 1
    batches = read_number_batches(  # `exact` gives float64 instead of float32
        table, columns, None, _ROWS_PER_BATCH, exact=True, body=lambda: data_rows, ragged=ragged
    )
    arrays = [numbers for _, numbers in batches]
    if not arrays or len(columns) < 2:
        raise InputError(f"{source.name} holds no spectra")
    if is_number(headings[0]):
        arrays.insert(0, np.array([source.parse_numbers(1, headings)]))
    return dict(zip(columns, np.vstack(arrays).T, strict=True))


def _is_wavelength_column(
    heading: str, values: NDArray[np.float64], first_grid: NDArray[np.float64]
) -> bool:
    """Return whether a column holds wavelengths. `first_grid` is the first wavelength column.

    A heading such as `Wavelength` is enough. Otherwise the first value must be large enough for
    nanometres, or equal the first of `first_grid`, and one of these must be true:

    - The column equals `first_grid`.
    - The column has evenly spaced wavelengths that reach below the largest of `first_grid`, and its
      heading names no quantity such as reflectance.
    """
    if not (
        values[0] >= _MIN_WAVELENGTH_NM
        or values[0] == first_grid[0]
        or is_wavelength_heading(heading)
    ):
        return False
    filled = values[~np.isnan(values)]
    if is_wavelength_heading(heading) or np.array_equal(values, first_grid, equal_nan=True):
        return True
    if parse_quantity(heading) or not (is_wavelength_grid(filled) and is_evenly_spaced(filled)):
        return False
    return bool(filled.min() < np.nanmax(first_grid))


def _describe_column(
    table: Table,
    position: int,
    wavelength_columns: list[int],
    row_above: Sequence[str],
    unit_rows: list[list[str]],
) -> _ValueColumn:
    """Return the sample name, quantity, scale and condition of the value column at `position`.

    They come from the column's heading, from the `unit_rows` between the header and the data, and
    from the `row_above` the header, which may hold sample names.
    """
    heading = "" if is_number(table.header[wavelength_columns[0]]) else table.header[position]
    unit_cells = [
        row[position] for row in unit_rows if _is_unit_row_label(row[wavelength_columns[0]])
    ]
    # The columns are paired if each spectrum may have its own wavelength column: `nm, A, nm, A`.
    columns_are_paired = (
        len(wavelength_columns) > 1 or len([cell for cell in table.header if cell]) == 2
    )
    # The heading `A` means absorbance only if every spectrum has it. Otherwise it names a sample.
    all_spectra_share_heading = columns_are_paired and table.header.count(heading) == len(
        wavelength_columns
    )
    heading_quantity = parse_quantity(
        heading, allow_letters=all_spectra_share_heading and heading.isupper(), anywhere=True
    )
    quantity = heading_quantity or next(
        filter(None, (parse_quantity(cell, allow_letters=True) for cell in unit_cells)), None
    )
    heading_is_unit = heading_quantity is not None or normalise_heading(heading) in (
        "",
        *VALUE_HEADINGS.split(),
    )
    is_percent = any(
        map(is_percent_unit, [*unit_cells, heading] if heading_is_unit else unit_cells)
    )
    if parse_trailing_quantity(heading) == REFLECTANCE:
        is_percent = is_percent or is_percent_unit(heading)
    name = "" if heading_is_unit else heading
    if (
        not heading
        and unit_rows
        and len(wavelength_columns) > 1
        and position - 1 in wavelength_columns
    ):
        name = table.header[position - 1]  # the header has each name above the sample's wavelengths
    elif heading_is_unit and len(row_above) > position:
        name = _name_from_row_above(row_above, position, wavelength_columns)
    condition = next(filter(CONDITION_PATTERN.fullmatch, unit_cells), "").upper()
    return _ValueColumn(position, heading, name, quantity, is_percent, condition)


def _is_unit_row_label(label: str) -> bool:
    """Return whether a row with this label gives units, and not a detail such as `Illuminant`."""
    return normalise_heading(label) in (
        "",
        "unit",
        "units",
        "mode",
        "type",
    ) or is_wavelength_heading(label)


def _name_from_row_above(
    row_above: Sequence[str], position: int, wavelength_columns: list[int]
) -> str:
    """Return a sample's name from the row above the header, or an empty string if it has none.

    - With several wavelength columns, the name is above the sample's values, at `position`. If that
      cell is empty, the name may be above a wavelength column directly to its left.
    - With one wavelength column, the name is above the values. But if the cell above the
      wavelengths has text, the row is a title and gives no names.
    """
    if len(wavelength_columns) > 1 and position - 1 in wavelength_columns:
        return row_above[position] or row_above[position - 1]
    return (
        row_above[position]
        if len(wavelength_columns) > 1 or not row_above[wavelength_columns[0]]
        else ""
    )


def _select_sample_columns(
    source: Source, columns: list[_ValueColumn], stated: StatedQuantity
) -> list[_ValueColumn]:
    """Return the columns to read: those named by `--map value`, or else the reflectance columns.

    The other columns are listed as unused, for the summary. Raises `InputError` if there is no
    column to read.
    """
    if mapped_heading := source.settings.map.get("value"):
        kept = [
            column
            for column in columns
            if normalise_heading(column.heading) == normalise_heading(mapped_heading)
        ]
    else:
        kept = _reflectance_columns(
            source, [c for c in columns if not is_statistic_heading(c.heading)], stated
        )
    if not kept:
        raise InputError(f"{source.name} holds no spectra")
    kept_positions = {column.position for column in kept}
    source.reading.unused += [
        c.heading for c in columns if c.heading and c.position not in kept_positions
    ]
    return kept


def _reflectance_columns(
    source: Source, columns: list[_ValueColumn], stated: StatedQuantity
) -> list[_ValueColumn]:
    """Return the columns that hold reflectance, judging by the quantities that their headings name.

    - If some column is labelled as reflectance, the columns of other quantities are dropped. So are
      the instrument's raw readings, with headings such as `Dark` or `Reference`.
    - Otherwise all the columns are taken as reflectance. Raises `InputError` if a heading, or the
      text around the table (`stated`), names another quantity.
    """
    # `Golden Radiance` is a sample's name, unless every column's heading names a quantity.
    if all(column.quantity or parse_trailing_quantity(column.heading) for column in columns):
        columns = [
            c._replace(quantity=c.quantity or parse_trailing_quantity(c.heading)) for c in columns
        ]
    labelled_reflectance = [column for column in columns if column.quantity == REFLECTANCE]
    if labelled_reflectance:
        source.reflectance_statement = labelled_reflectance[0].heading
        return [
            column
            for column in columns
            if column.quantity == REFLECTANCE
            or (
                column.quantity is None
                and not _RAW_SIGNAL_HEADING.fullmatch(normalise_heading(column.heading))
            )
        ]
    # Raw signals come before the result that was derived from them, so report the last column.
    for column in reversed(columns):
        remedy = ", or if that column is reflectance, name it with --map value=COLUMN"
        require_reflectance(source.name, column.quantity, column.heading, remedy)
    source.expect_reflectance(stated)
    return columns


def _sample_ids(source: Source, samples: list[_ValueColumn]) -> list[str]:
    """Return an id for each column: its sample's name, or else a fallback such as the file name."""
    stem = source.path.stem
    has_names = any(column.name for column in samples)
    source.reading.columns["id"] = "the headings" if has_names else "the file's name"
    if len(samples) == 1:
        return [samples[0].name or stem]
    return [
        column.name
        or column.heading
        or (f"column {column.position + 1}" if has_names else f"{stem} {n}")
        for n, column in enumerate(samples, start=1)
    ]
