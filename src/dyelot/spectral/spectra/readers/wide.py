"""Read wide tables, which have one row per spectrum and wavelengths as their column headings."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.io.readers.fields import normalise_ids
from dyelot.io.readers.numbers import read_number_batches
from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.spectra.grids import check_band_count, group_band_headings
from dyelot.spectral.spectra.quantities import (
    REFLECTANCE,
    StatedQuantity,
    parse_quantity,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import VALUES_PER_BLOCK, Block, Source
from dyelot.spectral.spectra.readers.ids import find_name_column, is_row_counter, is_sku_heading
from dyelot.spectral.spectra.readers.layouts import (
    find_data_rows,
    full_scale_from_headings,
    is_empty_column,
    preview_columns,
)
from dyelot.spectral.spectra.readers.tags import RowTags, find_row_tags

BandGroups = dict[str, dict[int, float]]
"""For each heading prefix, such as `SCI` in `SCI 400`, the wavelengths by column index.

The largest group comes first.
"""
_DATE_OR_TIME_HEADING = re.compile(r"\b(date|time|timestamp|datetime)\b", re.I)
_MAX_METADATA_COLUMNS = 200  # columns other than bands that are searched for ids and tags
_SUMMARY_LABELS = (
    "mean",
    "average",
    "avg",
    "stddev",
    "std dev",
    "stdev",
    "sd",
    "min",
    "max",
    "median",
)
_MAX_SUMMARY_ROWS = 10  # rows at the end of a table that are checked for those labels


def read_wide(
    source: Source, table: Table, columns: dict[str, int], stated: StatedQuantity
) -> Iterator[Block]:
    """Read a table that has one row per spectrum, and wavelengths as its headings.

    Each group of bands with one prefix, such as `SCI 400` or `SCE 400`, is a measurement condition.
    Spectra of every group but the first get the id `id#condition`. `columns` may give the index of
    the "sample_id" column, and `stated` is what the titles say about the quantity and its scale.
    """
    source.reading.dialect = "a table with one row per spectrum"
    band_groups = group_band_headings(table.header)
    metadata_columns = _metadata_columns(table, band_groups)
    previews = preview_columns(
        table, metadata_columns[:_MAX_METADATA_COLUMNS], _middle_band_column(band_groups)
    )
    if "sample_id" in source.settings.map:
        id_column = columns.get("sample_id")  # None if `sample_id` is mapped to no column
    else:
        id_column = _choose_id_column(source, previews)
    source.reading.columns["id"] = (
        "the row's number" if id_column is None else table.header[id_column] or "the first column"
    )
    tags = find_row_tags(
        source, table, {i: preview for i, preview in previews.items() if i != id_column}
    )
    band_groups = _reflectance_groups(source, band_groups)
    if not source.reflectance_statement:
        first_heading = table.header[0]
        require_reflectance(source.name, parse_quantity(first_heading), first_heading)
        source.expect_reflectance(stated)
    # The first row may be a row of units, such as `%` or `K/S`.
    unit = (
        table.rows.head(1)
        .select(table.text(_middle_band_column(band_groups)))
        .collect()
        .to_series()
        .first()
    )
    unit = str(unit or "")
    require_reflectance(source.name, parse_quantity(unit, allow_letters=True), unit)
    is_percent = stated.percent or bool(full_scale_from_headings([unit]))
    for index, (prefix, bands) in enumerate(band_groups.items()):
        for block in _read_band_group(source, table, bands, id_column, tags):
            if is_percent:
                block = block._replace(full_scale=100.0)
            if len(band_groups) > 1:
                ids = block.ids if index == 0 else pl.Series(block.ids) + f"#{prefix}"
                block = block._replace(ids=ids, condition=prefix)
            yield block


def _middle_band_column(band_groups: BandGroups) -> int:
    """Return the column of the middle wavelength, at which most spectra have a value.

    If the headings form several groups, such as `SCI 400` and `SCE 400`, the first group is used.
    """
    columns = list(next(iter(band_groups.values())))
    return columns[len(columns) // 2]


def _metadata_columns(table: Table, band_groups: BandGroups) -> list[int]:
    """Return the indices of the columns that are neither bands nor empty.

    Raises `InputError` if such a column has a heading and lies between two bands, since the heading
    may be a mistyped wavelength.
    """
    largest_group = next(iter(band_groups.values()))
    band_columns = {i for bands in band_groups.values() for i in bands}
    other_columns = [i for i in range(len(table.header)) if i not in band_columns]
    for i in other_columns:
        if table.header[i] and i - 1 in largest_group and i + 1 in largest_group:
            raise InputError(
                f"{table.name}: the heading {table.header[i]!r} is among the bands, but is not a "
                "wavelength. Correct the heading, or move the column."
            )
    return [i for i in other_columns if not is_empty_column(table, i)]


def _choose_id_column(source: Source, previews: dict[int, tuple[str, pl.Series]]) -> int | None:
    """Return the index of the id column, and record on `source` if its ids are only row numbers.

    `previews` maps each candidate column to its heading and first cells. The first candidate is
    chosen, unless it holds row numbers or dates and another candidate holds names.
    """
    if not previews:
        return None
    first_column = next(iter(previews))
    heading, cells = previews[first_column]
    holds_row_numbers = is_row_counter(cells, heading)
    if not holds_row_numbers and not _DATE_OR_TIME_HEADING.search(heading):
        # None leaves the question open, to be decided later from the ids that are read.
        source.ids_are_row_numbers = False if is_sku_heading(heading) else None
        return first_column
    name_column = find_name_column(previews)
    source.ids_are_row_numbers = holds_row_numbers and name_column is None
    return first_column if name_column is None else name_column


def _reflectance_groups(source: Source, band_groups: BandGroups) -> BandGroups:
    """Return the groups of wavelength columns, except those of another quantity, such as `K/S`.

    A group is the columns whose headings share a prefix, as `K/S 400` and `K/S 410` do. Raises
    `InputError` if no group is left.
    """
    kept = {}
    for prefix, bands in band_groups.items():
        words = [prefix, *prefix.replace("_", " ").split()]
        quantity = next(
            filter(None, (parse_quantity(word.strip("(["), allow_letters=True) for word in words)),
            None,
        )
        if quantity in (None, REFLECTANCE):
            kept[prefix] = bands
            source.reflectance_statement = prefix if quantity else source.reflectance_statement
        else:
            source.reading.unused.append(f"the bands of {quantity}")
            last_rejected = quantity, prefix
    if not kept:
        require_reflectance(source.name, *last_rejected)
    return kept


def _read_band_group(
    source: Source, table: Table, bands: dict[int, float], id_column: int | None, tags: RowTags
) -> Iterator[Block]:
    """Yield the spectra in the columns whose headings share a prefix, as `SCI 400`, `SCI 410` do.

    `bands` maps those columns' indices to wavelengths. `tags` drops the rows that are not
    reflectance, and gives each row's measurement condition. Rows of statistics at the end, such as
    `Mean`, are left out. The user gets a note about the first row that has empty cells.
    """
    check_band_count(len(bands), source.name)
    wavelengths = list(bands.values())
    full_scale = full_scale_from_headings([table.header[i] for i in bands])
    get_data_rows = cache(partial(find_data_rows, source, table, list(bands)))
    gap_row = None
    batches = read_number_batches(
        table, list(bands), id_column, VALUES_PER_BLOCK // len(bands), body=get_data_rows
    )
    for rows, values in batches:
        if gap_row is None:
            gap_row = _first_row_with_gap(values)
            if gap_row is not None:
                location = table.describe_row(rows[ROW][gap_row])
                source.notes.append(
                    f"{source.name}, {location}: this row has empty cells. Empty cells are treated "
                    "as bands that were not measured."
                )
        ids = _row_ids(table, rows, id_column)
        count = len(ids) - _count_summary_rows(ids)
        source.reading.leave_out("of statistics", len(ids) - count)
        has_ids = id_column is not None
        block = Block(wavelengths, values[:count], ids[:count], full_scale, has_real_ids=has_ids)
        yield tags.apply_to_block(block, rows[ROW][:count])


def _count_summary_rows(ids: pl.Series) -> int:
    """Count the rows of statistics, such as `Mean` and `Std Dev`, that follow the last sample."""
    ids_from_end = [
        name.casefold().replace(".", "") for name in ids.tail(_MAX_SUMMARY_ROWS).reverse()
    ]
    return next(
        (count for count, name in enumerate(ids_from_end) if name not in _SUMMARY_LABELS), 0
    )


def _first_row_with_gap(values: NDArray[Any]) -> int | None:
    """Return the index of the first row with NaN in a band that other rows have, or None."""
    missing = np.isnan(values)
    if not missing.any():
        return None
    measured_bands = ~missing.all(axis=0)
    rows = np.flatnonzero(missing[:, measured_bands].any(axis=1))
    return int(rows[0]) if len(rows) else None


def _row_ids(table: Table, rows: pl.DataFrame, id_column: int | None) -> pl.Series:
    """Return each row's sample id, or its row number from 1 if the table has no id column.

    `rows` has each row's number from 0 (`ROW`), and its cell in the id column (`text`). An empty id
    raises `InputError`.
    """
    if id_column is None:
        return (rows[ROW] + 1).cast(pl.String)
    if rows["text"].has_nulls():
        unnamed = rows.filter(pl.col("text").is_null())
        raise table.error_at(
            unnamed[ROW][0],
            "this spectrum's sample id is empty. Fill in the id, or remove the row.",
            id_column,
        )
    return rows.select(normalise_ids(pl.col("text"))).to_series()
