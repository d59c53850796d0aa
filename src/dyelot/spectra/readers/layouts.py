"""A table's layouts: wide (a row a spectrum), transposed (a column each), long (a row a value)."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectra.grids import band_families, check_bands
from dyelot.spectra.readers.block import BLOCK_VALUES, Block, Source
from dyelot.tables.fields import identifier, plain
from dyelot.tables.numbers import number_batches
from dyelot.tables.table import ROW, Table

VALUE_HEADINGS = (
    "reflectance value r refl reflectancefactor reflectancepercent factor percent values"
)
_STATISTIC = re.compile("stddev|stdev|sd|std|uncertainty")
_UNIT = re.compile(r"(?i)\W*(r|t|refl\w*|value|percent)?\W*(percent)?[\d.,\s]*(nm)?\W*r?\W*")
_CONCENTRATION = re.compile(r"[\d.,]{1,4} ?%")
FIRST_ROWS = 20  # enough to tell what a column holds
_BANDS_AT_ONCE = 10_000  # rows of a transposed table
_LISTED = 5  # unread headings that a note names


def read_wide(source: Source, table: Table, columns: dict[str, int]) -> Iterator[Block]:
    """Read a row a spectrum. Each family of bands is a condition: later ids are `id#condition`."""
    families = band_families(table.header)
    if "sample_id" in source.settings.map:
        id_column = columns.get("sample_id")  # mapped to nothing, it has none
    else:
        id_column = _id_column(table, families)
    for number, (prefix, bands) in enumerate(families.items()):
        condition = prefix if len(families) > 1 else None
        for block in _read_family(source, table, bands, id_column):
            ids = block.ids if number == 0 else pl.Series(block.ids) + f"#{prefix}"
            yield block._replace(ids=ids, condition=condition)


def _id_column(table: Table, families: dict[str, dict[int, float]]) -> int | None:
    """Return the first column that is neither a band nor empty."""
    largest = next(iter(families.values()))
    banded = {i for bands in families.values() for i in bands}
    others = [i for i in range(len(table.header)) if i not in banded]
    for i in others:
        if table.header[i] and i - 1 in largest and i + 1 in largest:
            raise InputError(
                f"{table.name}: the heading {table.header[i]!r}, among the bands, is no wavelength"
            )
    return next((i for i in others if not _is_empty(table, i)), None)


def _read_family(
    source: Source, table: Table, bands: dict[int, float], id_column: int | None
) -> Iterator[Block]:
    check_bands(len(bands), source.name)
    wavelengths = list(bands.values())
    scale = _stated_scale([table.header[i] for i in bands])
    gap = None
    for rows, values in number_batches(table, list(bands), id_column, BLOCK_VALUES // len(bands)):
        if gap is None:
            gap = _first_gap(values)
            if gap is not None:
                place = table.place(rows[ROW][gap])
                source.notes.append(f"{source.name}, {place}: empty cells count as not measured.")
        ids = _row_ids(table, rows, id_column)
        yield Block(wavelengths, values, ids, scale, named=id_column is not None)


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


def read_transposed(source: Source, table: Table, axis: int) -> Iterator[Block]:
    """Read a column a spectrum, to the right of the wavelengths in the column `axis`."""
    samples = _sample_columns(source, table, axis)
    check_bands(table.rows.select(pl.len()).collect().item() - 1, source.name)
    batches = number_batches(table, [axis, *samples], None, _BANDS_AT_ONCE, exact=True)
    parts = [numbers for _, numbers in batches]
    if not parts or not samples:
        raise InputError(f"{source.name} holds no spectra")
    numbers = np.vstack(parts)
    ids = [table.header[i] or f"column {i + 1}" for i in samples]
    stem = source.path.stem
    if re.fullmatch(r"[\d.,]+", table.header[axis]):  # there is no header: this is the first band
        numbers = np.vstack([source.numbers(1, [table.header[axis], *ids]), numbers])
        ids = [f"{stem} {n + 1}" for n in range(len(ids))]
    wavelengths = numbers[:, 0]
    if np.isnan(wavelengths).any():
        raise InputError(f"{source.name} has a row of values without a wavelength")
    scale = _stated_scale(ids)
    if len(ids) == 1 and (plain(ids[0]) in VALUE_HEADINGS.split() or ids[0] == f"{stem} 1"):
        ids = [stem]  # one spectrum a file
    yield Block(wavelengths, numbers[:, 1:].T, ids, scale)


def _sample_columns(source: Source, table: Table, axis: int) -> list[int]:
    """Return the columns that hold spectra, and note the headings of the rest."""
    samples = [
        i
        for i in range(axis + 1, len(table.header))
        if not _STATISTIC.fullmatch(plain(table.header[i])) and not _is_empty(table, i)
    ]
    read = {axis, *samples}
    unread = [heading for i, heading in enumerate(table.header) if heading and i not in read]
    if unread:
        source.notes.append(f"{source.name}: not read as samples: {', '.join(unread[:_LISTED])}.")
    return samples


def read_long(table: Table, columns: dict[str, int]) -> Iterator[Block]:
    """Read a row a value, in any order."""
    rows = _long_rows(table, columns)
    if rows is None:
        return
    unplaced = rows.filter(pl.col("id").is_null() | pl.col("nm").is_nan())
    if not unplaced.is_empty():
        raise table.fault(unplaced[ROW][0], "it lacks its sample or its wavelength")
    spectra = _gather_spectra(rows)
    # A repeat with under half the bands of the first measurement is only some stray rows.
    bands = pl.col("nm").list.len()
    strays = spectra.filter(bands < bands.first().over("first") / 2)
    if not strays.is_empty():
        raise table.fault(strays[ROW][0], f"{strays['id'][0]!r} has this wavelength twice")
    scale = _stated_scale([table.header[columns["value"]]])
    for alike in spectra.with_columns(grid=pl.col("nm").rle_id()).partition_by("grid"):
        wavelengths = alike["nm"][0].to_numpy()
        for part in alike.iter_slices(BLOCK_VALUES // len(wavelengths)):
            values = part["value"].explode().to_numpy().reshape(part.height, -1)
            yield Block(wavelengths, values, part["id"], scale)


def _long_rows(table: Table, columns: dict[str, int]) -> pl.DataFrame | None:
    """Return `ROW`, `id`, `nm` and `value`, if there are any rows."""
    numeric = [columns["wavelength"], columns["value"]]
    batches = number_batches(table, numeric, columns["sample_id"], BLOCK_VALUES, exact=True)
    parts = []
    for rows, numbers in batches:
        nm, value = numbers.T
        ids = identifier(pl.col("text"))
        parts.append(rows.select(ROW, id=ids, nm=pl.Series(nm), value=pl.Series(value)))
    return pl.concat(parts) if parts else None


def _gather_spectra(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a row a spectrum, with lists of `nm` and `value`. `first` is its sample's first row.

    A sample's second value at one wavelength belongs to a second measurement of it.
    """
    rows = rows.with_columns(first=pl.col(ROW).min().over("id")).sort("first", "nm", ROW)
    same_sample = pl.col("first").eq_missing(pl.col("first").shift())
    same_band = pl.col("nm").eq_missing(pl.col("nm").shift())
    place = pl.int_range(pl.len())
    start_of_run = pl.when(~(same_sample & same_band)).then(place).forward_fill()
    return (
        rows.with_columns(repeat=place - start_of_run)
        .group_by("first", "repeat")
        .agg(pl.col(ROW, "id").first(), "nm", "value")
        .sort("first", "repeat")
    )


def _is_empty(table: Table, column: int) -> bool:
    """Whether a column has no heading, and nothing in its first rows."""
    if table.header[column]:
        return False
    return not table.rows.head(FIRST_ROWS).select(table.text(column).count()).collect().item()


def _stated_scale(headings: Sequence[str]) -> float | None:
    return 100.0 if all(map(_says_percent, headings)) else None


def _says_percent(heading: str) -> bool:
    """Trust a heading that is only a unit, such as `%R`. `Blue 0.5%` is a sample's name."""
    if not re.search("(?i)%|percent", heading):
        return False
    return bool(_UNIT.fullmatch(heading)) and not _CONCENTRATION.fullmatch(heading)
