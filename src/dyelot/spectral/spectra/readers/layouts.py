"""Read long-format tables, which have one row per value, and helpers for every table layout."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from dyelot.io.readers.fields import normalise_heading, normalise_ids
from dyelot.io.readers.numbers import parse_number_cells, read_number_batches
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.spectral.spectra.quantities import REFLECTANCE, StatedQuantity, parse_quantity
from dyelot.spectral.spectra.readers.block import VALUES_PER_BLOCK, Block, Source
from dyelot.spectral.spectra.readers.ids import (
    PREVIEW_ROWS,
    find_name_column,
    is_row_counter,
    is_sku_heading,
)
from dyelot.spectral.spectra.readers.tags import RowTags, find_row_tags

VALUE_HEADINGS = usual_headings("measurements", "spectra")["value"]
_STATISTIC_HEADING = re.compile("stddev|stdev|sd|std|uncertainty")
_UNIT_HEADING = re.compile(
    r"(?i)\W*(r|t|refl\w*|value|percent)?\W*(percent)?[\d.,\s]*(nm)?\W*r?\W*"
)
_DYE_CONCENTRATION = re.compile(r"[\d.,]{1,4} ?%")
QUICK_CHECK_ROWS = 20  # rows that are enough to see whether a column is empty or holds wavelengths
_MAX_TITLE_CELLS = 3  # a row with more filled cells than this is not a title


def read_long(
    source: Source, table: Table, columns: dict[str, int], stated: StatedQuantity
) -> Iterator[Block]:
    """Read a long-format table, which has one row per sample and wavelength, in any order.

    `columns` maps "sample_id", "wavelength" and "value" to column indices. `stated` is the quantity
    (such as reflectance) and the unit that the titles above the table give.

    If the id column only numbers the samples, a column of names is used instead, unless the user
    chose the id column. A sample that was measured twice gives two spectra.
    """
    source.reading.dialect = "a table with one row per value"
    numeric_columns = columns["wavelength"], columns["value"]
    other_columns = [i for i in range(len(table.header)) if i not in numeric_columns]
    previews = preview_columns(
        table, sorted({*other_columns, columns["sample_id"]}), columns["wavelength"]
    )
    id_heading, ids = previews[columns["sample_id"]]
    if "sample_id" not in source.settings.map and is_row_counter(ids, id_heading):
        name_column = find_name_column(previews)
        columns = columns if name_column is None else columns | {"sample_id": name_column}
    del previews[columns["sample_id"]]
    source.reading.columns |= {
        field.removeprefix("sample_"): table.header[column] for field, column in columns.items()
    }
    if is_sku_heading(table.header[columns["sample_id"]]):
        source.ids_are_row_numbers = False
    value_heading = table.header[columns["value"]]
    if parse_quantity(value_heading, allow_letters=True) == REFLECTANCE:
        source.reflectance_statement = value_heading
    elif "value" not in source.settings.map:
        source.expect_reflectance(stated)
    tags = find_row_tags(source, table, previews)
    rows = _parse_long_rows(source, table, columns, tags)
    if rows is None:
        return
    incomplete = rows.filter(pl.col("id").is_null() | pl.col("nm").is_nan())
    if not incomplete.is_empty():
        raise table.error_at(
            incomplete[ROW][0],
            "this row has no sample id or no wavelength. Fill in the empty cell, or remove the "
            "row.",
        )
    spectra = _group_into_spectra(rows)
    # A sample's later spectrum with under half the bands of its first is only a few duplicate rows.
    # `first_row` is the same for all the spectra of one sample.
    band_count = pl.col("nm").list.len()
    duplicates = spectra.filter(band_count < band_count.first().over("first_row") / 2)
    if not duplicates.is_empty():
        raise table.error_at(
            duplicates[ROW][0],
            f"the sample {duplicates['id'][0]!r} has this wavelength twice. Remove the "
            "duplicate row.",
        )
    full_scale = (
        100.0 if stated.percent or tags.is_percent else full_scale_from_headings([value_heading])
    )
    for same_grid in spectra.with_columns(grid=pl.col("nm").rle_id()).partition_by("grid"):
        wavelengths = same_grid["nm"][0].to_numpy()
        for chunk in same_grid.iter_slices(VALUES_PER_BLOCK // len(wavelengths)):
            values = chunk["value"].explode().to_numpy().reshape(chunk.height, -1)
            yield Block(wavelengths, values, chunk["id"], full_scale)


def _parse_long_rows(
    source: Source, table: Table, columns: dict[str, int], tags: RowTags
) -> pl.DataFrame | None:
    """Parse a table that has one row per sample and wavelength, or return None if it is empty.

    The result has `ROW` (the row's number), `id`, `nm` (the wavelength) and `value`. `tags` drops
    the rows that are not reflectance, and adds measurement conditions such as `#SCE` to the ids.
    """
    numeric_columns = [columns["wavelength"], columns["value"]]
    find_body = partial(find_data_rows, source, table, numeric_columns)
    batches = read_number_batches(
        table, numeric_columns, columns["sample_id"], VALUES_PER_BLOCK, exact=True, body=find_body
    )
    frames = []
    for rows, numbers in batches:
        nm, value = numbers.T
        ids = normalise_ids(pl.col("text"))
        frame = rows.select(ROW, id=ids, nm=pl.Series(nm), value=pl.Series(value))
        frames.append(tags.apply_to_rows(frame))
    return pl.concat(frames) if frames else None


def _group_into_spectra(rows: pl.DataFrame) -> pl.DataFrame:
    """Group long-format rows into one row per spectrum, with list columns `nm` and `value`.

    A sample's second value at one wavelength belongs to a second measurement of that sample. In the
    result, `first_row` is the sample's first row, and `repeat` numbers its measurements from 0.
    """
    rows = rows.with_columns(first_row=pl.col(ROW).min().over("id")).sort("first_row", "nm", ROW)
    same_sample = pl.col("first_row").eq_missing(pl.col("first_row").shift())
    same_band = pl.col("nm").eq_missing(pl.col("nm").shift())
    position = pl.int_range(pl.len())
    first_of_sample_and_band = pl.when(~(same_sample & same_band)).then(position).forward_fill()
    return (
        rows.with_columns(repeat=position - first_of_sample_and_band)
        .group_by("first_row", "repeat")
        .agg(pl.col(ROW, "id").first(), "nm", "value")
        .sort("first_row", "repeat")
    )


def find_data_rows(source: Source, table: Table, numeric_columns: list[int]) -> range:
    """Return the range from the first to the last row that has a number in `numeric_columns`.

    Rows of text above and below that range are counted as left out, for the summary. If no row has
    a number, the range covers the whole table.
    """
    is_numeric = (
        parse_number_cells(table.text(i), pl.Float64()).is_not_null() for i in numeric_columns
    )
    is_filled = (table.text(i).is_not_null() for i in (0, numeric_columns[0]))
    rows = table.rows.select(
        ROW, numeric=pl.any_horizontal(is_numeric), filled=pl.any_horizontal(is_filled)
    ).collect(engine="streaming")
    data_rows = rows.filter("numeric")[ROW]
    if data_rows.is_empty():
        return range(rows.height)
    filled_rows = rows.filter("filled")[ROW]
    source.reading.leave_out(
        "without numbers above the data", int((filled_rows < data_rows[0]).sum())
    )
    source.reading.leave_out("of text after the data", int((filled_rows > data_rows[-1]).sum()))
    return range(data_rows[0], data_rows[-1] + 1)


def preview_columns(
    table: Table, columns: Sequence[int], numeric_column: int
) -> dict[int, tuple[str, pl.Series]]:
    """Return the heading and the first data cells of each of `columns`, by column index.

    A row counts as data if its cell in `numeric_column` is a number.
    """
    is_data = parse_number_cells(table.text(numeric_column), pl.Float64()).is_not_null()
    rows = table.rows.head(PREVIEW_ROWS).filter(is_data)
    cells = rows.select(table.text(i) for i in columns).collect()
    # A table's columns are named by index: `c0`, `c1` and so on.
    return {i: (table.header[i], cells[f"c{i}"]) for i in columns}


def is_empty_column(table: Table, column: int) -> bool:
    """Return whether a column has no heading, and nothing in its first rows."""
    if table.header[column]:
        return False
    return not table.rows.head(QUICK_CHECK_ROWS).select(table.text(column).count()).collect().item()


def full_scale_from_headings(headings: Sequence[str]) -> float | None:
    """Return 100 if every heading says that its values are in percent, and otherwise None."""
    return 100.0 if all(map(_is_percent_heading, headings)) else None


def _is_percent_heading(heading: str) -> bool:
    """Return whether a heading gives percent as the unit, as `%R` does.

    A heading such as `Blue 0.5%` does not count: it is a sample's name with a dye concentration.
    """
    if not re.search("(?i)%|percent", heading):
        return False
    return bool(_UNIT_HEADING.fullmatch(heading)) and not _DYE_CONCENTRATION.fullmatch(heading)


def is_statistic_heading(heading: str) -> bool:
    """Return whether a heading marks a standard deviation or an uncertainty, not a spectrum."""
    return bool(_STATISTIC_HEADING.fullmatch(normalise_heading(heading)))


def title_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows that have few enough filled cells to be titles, each joined into a string."""
    filled_cells = ([cell for cell in row if cell] for row in rows)
    return [" ".join(cells) for cells in filled_cells if len(cells) <= _MAX_TITLE_CELLS]
