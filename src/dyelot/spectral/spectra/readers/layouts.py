"""The long layout, with a row for each value, and what all layouts of a table share."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from dyelot.io.readers.fields import identifier, plain
from dyelot.io.readers.numbers import number_batches, parse_cells
from dyelot.io.readers.table import ROW, Table
from dyelot.spectral.spectra.quantities import REFLECTANCE, Stated, quantity_of
from dyelot.spectral.spectra.readers.block import BLOCK_VALUES, Block, Source
from dyelot.spectral.spectra.readers.ids import (
    JUDGED_ROWS,
    find_name_column,
    is_counter,
    is_sku_heading,
)
from dyelot.spectral.spectra.readers.tags import Tags, find_tags

VALUE_HEADINGS = (
    "reflectance value r refl reflectancefactor reflectancepercent factor percent values"
)
_STATISTIC = re.compile("stddev|stdev|sd|std|uncertainty")
_UNIT = re.compile(r"(?i)\W*(r|t|refl\w*|value|percent)?\W*(percent)?[\d.,\s]*(nm)?\W*r?\W*")
_CONCENTRATION = re.compile(r"[\d.,]{1,4} ?%")
FIRST_ROWS = 20  # enough to tell what a column holds
_TITLE_CELLS = 3  # a row with more filled cells than this is no title


def read_long(
    source: Source, table: Table, columns: dict[str, int], stated: Stated
) -> Iterator[Block]:
    """Read a row a value, in any order."""
    source.reading.dialect = "a table with a row a value"
    numeric = columns["wavelength"], columns["value"]
    others = [i for i in range(len(table.header)) if i not in numeric]
    heads = first_cells(table, sorted({*others, columns["sample_id"]}), columns["wavelength"])
    id_heading, ids = heads[columns["sample_id"]]
    if "sample_id" not in source.settings.map and is_counter(ids, id_heading):
        naming = find_name_column(heads)
        columns = columns if naming is None else columns | {"sample_id": naming}
    del heads[columns["sample_id"]]
    source.reading.columns |= {
        field.removeprefix("sample_"): table.header[place] for field, place in columns.items()
    }
    if is_sku_heading(table.header[columns["sample_id"]]):
        source.numbered = False
    heading = table.header[columns["value"]]
    if quantity_of(heading, letters=True) == REFLECTANCE:
        source.said = heading
    elif "value" not in source.settings.map:
        source.expect_reflectance(stated)
    tags = find_tags(source, table, heads)
    rows = _long_rows(source, table, columns, tags)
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
    scale = 100.0 if stated.percent or tags.percent else stated_scale([heading])
    for alike in spectra.with_columns(grid=pl.col("nm").rle_id()).partition_by("grid"):
        wavelengths = alike["nm"][0].to_numpy()
        for part in alike.iter_slices(BLOCK_VALUES // len(wavelengths)):
            values = part["value"].explode().to_numpy().reshape(part.height, -1)
            yield Block(wavelengths, values, part["id"], scale)


def _long_rows(
    source: Source, table: Table, columns: dict[str, int], tags: Tags
) -> pl.DataFrame | None:
    """Return `ROW`, `id`, `nm` and `value`, if there are any rows."""
    numeric = [columns["wavelength"], columns["value"]]
    body = partial(numeric_rows, source, table, numeric)
    batches = number_batches(
        table, numeric, columns["sample_id"], BLOCK_VALUES, exact=True, body=body
    )
    parts = []
    for rows, numbers in batches:
        nm, value = numbers.T
        ids = identifier(pl.col("text"))
        part = rows.select(ROW, id=ids, nm=pl.Series(nm), value=pl.Series(value))
        parts.append(tags.marked(part))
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


def numeric_rows(source: Source, table: Table, bands: list[int]) -> range:
    """Return the rows from the first that has a number in these `bands` to the last."""
    numeric = (parse_cells(table.text(i), pl.Float64()).is_not_null() for i in bands)
    filled = (table.text(i).is_not_null() for i in (0, bands[0]))
    rows = table.rows.select(
        ROW, numeric=pl.any_horizontal(numeric), filled=pl.any_horizontal(filled)
    ).collect(engine="streaming")
    data = rows.filter("numeric")[ROW]
    if data.is_empty():
        return range(rows.height)
    text = rows.filter("filled")[ROW]
    source.reading.leave_out("without numbers above the data", int((text < data[0]).sum()))
    source.reading.leave_out("of text after the data", int((text > data[-1]).sum()))
    return range(data[0], data[-1] + 1)


def first_cells(
    table: Table, columns: Sequence[int], numeric: int
) -> dict[int, tuple[str, pl.Series]]:
    """Return each column's heading, and its first cells in rows whose `numeric` is a number."""
    is_data = parse_cells(table.text(numeric), pl.Float64()).is_not_null()
    rows = table.rows.head(JUDGED_ROWS).filter(is_data)
    first = rows.select(table.text(i) for i in columns).collect()
    return {i: (table.header[i], first[f"c{i}"]) for i in columns}


def is_empty(table: Table, column: int) -> bool:
    """Whether a column has no heading, and nothing in its first rows."""
    if table.header[column]:
        return False
    return not table.rows.head(FIRST_ROWS).select(table.text(column).count()).collect().item()


def stated_scale(headings: Sequence[str]) -> float | None:
    """Return 100 if every heading says that it is in percent."""
    return 100.0 if all(map(_says_percent, headings)) else None


def _says_percent(heading: str) -> bool:
    """Trust a heading that is only a unit, such as `%R`. `Blue 0.5%` is a sample's name."""
    if not re.search("(?i)%|percent", heading):
        return False
    return bool(_UNIT.fullmatch(heading)) and not _CONCENTRATION.fullmatch(heading)


def is_statistic(heading: str) -> bool:
    """Whether a column holds the spread of a measurement, and not a spectrum."""
    return bool(_STATISTIC.fullmatch(plain(heading)))


def title_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows that have few enough cells to be titles, each as one text."""
    filled = ([cell for cell in row if cell] for row in rows)
    return [" ".join(cells) for cells in filled if len(cells) <= _TITLE_CELLS]
