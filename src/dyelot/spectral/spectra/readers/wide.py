"""Tables with a row for each spectrum, and wavelengths for headings."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.io.readers.fields import identifier
from dyelot.io.readers.numbers import number_batches
from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.spectra.grids import band_families, check_bands
from dyelot.spectral.spectra.quantities import REFLECTANCE, Stated, quantity_of, require_reflectance
from dyelot.spectral.spectra.readers.block import BLOCK_VALUES, Block, Source
from dyelot.spectral.spectra.readers.ids import find_name_column, is_counter, is_sku_heading
from dyelot.spectral.spectra.readers.layouts import (
    first_cells,
    is_empty,
    numeric_rows,
    stated_scale,
)
from dyelot.spectral.spectra.readers.tags import Tags, find_tags

Families = dict[str, dict[int, float]]
_WHEN = re.compile(r"\b(date|time|timestamp|datetime)\b", re.I)
_MOST_DETAILS = 200  # columns beside the bands in which ids and tags are looked for
_SUMMARIES = ("mean", "average", "avg", "stddev", "std dev", "stdev", "sd", "min", "max", "median")
_SUMMARY_ROWS = 10  # at the end of a table


def read_wide(
    source: Source, table: Table, columns: dict[str, int], stated: Stated
) -> Iterator[Block]:
    """Read a row a spectrum. Each family of bands is a condition: later ids are `id#condition`."""
    source.reading.dialect = "a table with a row a spectrum"
    families = band_families(table.header)
    others = _other_columns(table, families)
    heads = first_cells(table, others[:_MOST_DETAILS], _a_band(families))
    if "sample_id" in source.settings.map:
        id_column = columns.get("sample_id")  # mapped to nothing, it has none
    else:
        id_column = _id_column(source, heads)
    source.reading.columns["id"] = (
        "the row's number" if id_column is None else table.header[id_column] or "the first column"
    )
    tags = find_tags(source, table, {i: head for i, head in heads.items() if i != id_column})
    families = _reflectances(source, families)
    if not source.said:
        corner = table.header[0]
        require_reflectance(source.name, quantity_of(corner), corner)
        source.expect_reflectance(stated)
    unit = table.rows.head(1).select(table.text(_a_band(families))).collect().to_series().first()
    unit = str(unit or "")  # if the first row is one of units
    require_reflectance(source.name, quantity_of(unit, letters=True), unit)
    percent = stated.percent or bool(stated_scale([unit]))
    for number, (prefix, bands) in enumerate(families.items()):
        for block in _read_family(source, table, bands, id_column, tags):
            if percent:
                block = block._replace(full_scale=100.0)
            if len(families) > 1:
                ids = block.ids if number == 0 else pl.Series(block.ids) + f"#{prefix}"
                block = block._replace(ids=ids, condition=prefix)
            yield block


def _a_band(families: Families) -> int:
    """Return a column in the middle of the range, which every spectrum is likely to have."""
    places = list(next(iter(families.values())))
    return places[len(places) // 2]


def _other_columns(table: Table, families: Families) -> list[int]:
    """Return the columns that are neither bands nor empty."""
    largest = next(iter(families.values()))
    banded = {i for bands in families.values() for i in bands}
    others = [i for i in range(len(table.header)) if i not in banded]
    for i in others:
        if table.header[i] and i - 1 in largest and i + 1 in largest:
            raise InputError(
                f"{table.name}: the heading {table.header[i]!r}, among the bands, is no wavelength"
            )
    return [i for i in others if not is_empty(table, i)]


def _id_column(source: Source, heads: dict[int, tuple[str, pl.Series]]) -> int | None:
    """Return the first column, unless that only counts or dates the rows and another names them."""
    if not heads:
        return None
    first = next(iter(heads))
    heading, cells = heads[first]
    counts = is_counter(cells, heading)
    if not counts and not _WHEN.search(heading):
        source.numbered = False if is_sku_heading(heading) else None
        return first
    naming = find_name_column(heads)
    source.numbered = counts and naming is None
    return first if naming is None else naming


def _reflectances(source: Source, families: Families) -> Families:
    """Return the families that are no other quantity, or refuse a file that has none."""
    kept = {}
    for prefix, bands in families.items():
        words = [prefix, *prefix.replace("_", " ").split()]
        quantity = next(
            filter(None, (quantity_of(w.strip("(["), letters=True) for w in words)), None
        )
        if quantity in (None, REFLECTANCE):
            kept[prefix] = bands
            source.said = prefix if quantity else source.said
        else:
            source.reading.unused.append(f"the bands of {quantity}")
            refused = quantity, prefix
    if not kept:
        require_reflectance(source.name, *refused)
    return kept


def _read_family(
    source: Source, table: Table, bands: dict[int, float], id_column: int | None, tags: Tags
) -> Iterator[Block]:
    check_bands(len(bands), source.name)
    wavelengths = list(bands.values())
    scale = stated_scale([table.header[i] for i in bands])
    body = cache(partial(numeric_rows, source, table, list(bands)))
    gap = None
    batches = number_batches(table, list(bands), id_column, BLOCK_VALUES // len(bands), body=body)
    for rows, values in batches:
        if gap is None:
            gap = _first_gap(values)
            if gap is not None:
                place = table.place(rows[ROW][gap])
                source.notes.append(f"{source.name}, {place}: empty cells count as not measured.")
        ids = _row_ids(table, rows, id_column)
        count = len(ids) - _summary_rows(ids)
        source.reading.leave_out("of statistics", len(ids) - count)
        named = id_column is not None
        block = Block(wavelengths, values[:count], ids[:count], scale, named=named)
        yield tags.applied(block, rows[ROW][:count])


def _summary_rows(ids: pl.Series) -> int:
    """Count the rows such as `Mean` and `Std Dev` that follow the samples."""
    last = [name.casefold().replace(".", "") for name in ids.tail(_SUMMARY_ROWS).reverse()]
    return next((count for count, name in enumerate(last) if name not in _SUMMARIES), 0)


def _first_gap(values: NDArray[Any]) -> int | None:
    """Return the first row that lacks a band which other rows have."""
    missing = np.isnan(values)
    if not missing.any():
        return None
    measured_bands = ~missing.all(axis=0)
    rows = np.flatnonzero(missing[:, measured_bands].any(axis=1))
    return int(rows[0]) if len(rows) else None


def _row_ids(table: Table, rows: pl.DataFrame, id_column: int | None) -> pl.Series:
    """Without a column of ids, rows are numbered from 1."""
    if id_column is None:
        return (rows[ROW] + 1).cast(pl.String)
    if rows["text"].has_nulls():
        unnamed = rows.filter(pl.col("text").is_null())
        raise table.fault(unnamed[ROW][0], "the id is empty", id_column)
    return rows.select(identifier(pl.col("text"))).to_series()
