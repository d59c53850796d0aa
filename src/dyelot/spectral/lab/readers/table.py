"""Read standards and batches from a table that has one row per reflectance curve.

The `standard` column names each batch's standard, and is empty on a standard's own row.
"""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.dates import parse_dates, truncate_timestamps
from dyelot.io.readers.fields import Fields, missing_field_error, normalise_ids
from dyelot.io.readers.read import open_table
from dyelot.io.readers.sheets import SheetChoice
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.spectral.lab.conditions import (
    BLANK_PLACEHOLDERS,
    CONDITIONS,
    parse_condition_column,
    parse_condition_from_texts,
)
from dyelot.spectral.lab.samples import Samples
from dyelot.spectral.spectra.grids import find_band_headings, group_band_headings
from dyelot.spectral.spectra.quantities import find_stated_quantity
from dyelot.spectral.spectra.readers.block import Source
from dyelot.spectral.spectra.readers.layouts import title_lines
from dyelot.spectral.spectra.readers.truncation import TRUNCATED_MESSAGE, is_last_number_truncated
from dyelot.spectral.spectra.readers.wide import read_wide

_FIELD_HEADINGS = usual_headings("measurements", "lab")
_TIME_OF_DAY = (
    r"(?i)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<am_pm>[ap])\.?m)?"
)
# A range such as `400-700 nm` is removed from titles, so that it is not taken for a UV filter.
_WAVELENGTH_RANGE = re.compile(r"(?i)\d{3}\s*(nm)?\s*(-|–|to)\s*\d{3}\s*nm")
_LAYOUT_HINT = (
    "Each row needs a name. The column `standard` must name each batch's standard, "
    "and be empty on a standard's own row."
)


class NotLabFileError(InputError):
    """A file holds no colour standards or dye batches. In a folder, such a file is skipped."""


def read_table(source: Source) -> Iterator[Samples]:
    """Read a table's standards and batches, with their times and measurement conditions.

    The curves are parsed by the same reader that `dyelot spectra` uses for wide tables.
    """
    fields = Fields(_FIELD_HEADINGS, source.settings.map)
    top_rows: list[list[str]] = []  # every row that was considered as the header

    def score_header(cells: Sequence[str]) -> float:
        """Score a row as a possible header, and save it in case it is a title above the header.

        A row that has wavelengths as well as field names beats a row with field names alone.
        """
        top_rows.append(list(cells))
        score = fields.score(cells)
        return score + len(_FIELD_HEADINGS) if score and find_band_headings(cells) else score

    encoding = source.settings.encoding
    with open_table(
        str(source.path),
        score_header,
        encoding=encoding,
        name=source.name,
        sheets=SheetChoice(single=True),
    ) as table:
        columns = _locate_columns(table, fields)
        _check_not_truncated(table)
        # Each row's names and time of measurement, without its curve.
        details = _read_details(source, table, columns)
        # The rows above the header may state what was measured, such as "%R", and in what
        # conditions.
        titles = top_rows[: top_rows.index(table.header)] if table.header in top_rows else []
        stated_quantity, title = (
            find_stated_quantity(title_lines(titles)),
            " ".join(title_lines(titles)),
        )
        # A standard may be named only in the `standard` column. No column then has an id for every
        # row, so the curves are read without ids, and are joined to their details by row number.
        id_columns = {} if details["name"].has_nulls() else {"sample_id": columns["name"]}
        source.settings = source.settings.override(map={"sample_id": ""})
        for block in read_wide(source, table, id_columns, stated_quantity):
            assert block.rows is not None
            records = block.rows.to_frame(ROW).join(
                details, on=ROW, how="left", maintain_order="left"
            )
            for row in records.filter(pl.col("standard").is_null())[ROW].head(1):
                raise table.error_at(
                    row, "this row has a curve, but no batch or standard name", columns["name"]
                )
            records = records.with_columns(_condition_columns(records, block.condition, title))
            yield Samples(
                records, block.wavelengths, block.values, block.full_scale, table.error_at
            )
        source.reading.dialect = "a table of standards and batches"
        source.reading.columns = {field: table.header[i] for field, i in columns.items()}
        source.reading.unused += filter(
            None, (table.header[i] for i in _unused_columns(table, columns))
        )


def _unused_columns(table: Table, columns: dict[str, int]) -> list[int]:
    """Return the indices of the columns that are neither wavelengths nor already in `columns`."""
    band_columns = {i for bands in group_band_headings(table.header).values() for i in bands}
    return sorted(set(range(len(table.header))) - band_columns - set(columns.values()))


def _locate_columns(table: Table, fields: Fields) -> dict[str, int]:
    """Return each field's column index, or raise if the table lacks a column that is required.

    If no heading identifies the batch names, and exactly one column is unused, that column is taken
    as the batch names.
    """
    columns = fields.locate(table)
    if not find_band_headings(table.header):
        raise NotLabFileError(
            f"{table.name} has no column headings that are wavelengths, such as 400, 410, 420"
        )
    if "standard" not in columns:
        raise NotLabFileError(f"{missing_field_error(table, 'standard')} {_LAYOUT_HINT}")
    if "name" not in columns:
        unused = _unused_columns(table, columns)
        if len(unused) != 1:
            raise InputError(f"{missing_field_error(table, 'name')} {_LAYOUT_HINT}")
        columns["name"] = unused.pop()
    if "time" in columns and "date" not in columns:
        columns["date"] = columns.pop("time")
    return columns


def _check_not_truncated(table: Table) -> None:
    """Raise `InputError` if the file lacks a final line break and its last number looks cut off."""
    if table.ends_abruptly:
        band_cells = map(table.text, find_band_headings(table.header))
        row, *last_values = table.rows.select(ROW, *band_cells).tail(1).collect().row(0)
        if is_last_number_truncated([(cell or "").replace(",", ".") for cell in last_values]):
            raise table.error_at(row, TRUNCATED_MESSAGE)


def _read_details(source: Source, table: Table, columns: dict[str, int]) -> pl.DataFrame:
    """Return each row's fields as text, with its `standard`, `batch` and `measured` time.

    A row that fills only one of the `name` and `standard` columns is a standard, and its `batch` is
    null. Repeated headers and rows with neither name are dropped.
    """
    cells = {field: table.text(column) for field, column in columns.items()}
    rows = table.rows.select(ROW, **cells).collect()
    rows = rows.filter(pl.col("name").ne_missing(table.header[columns["name"]]))
    rows = rows.filter(pl.any_horizontal(pl.col("name", "standard").is_not_null()))
    is_blank = pl.col("standard").str.to_lowercase().is_in(BLANK_PLACEHOLDERS)
    name = normalise_ids(pl.col("name"))
    standard = pl.when(~is_blank).then(normalise_ids(pl.col("standard")))
    if rows.select((name == standard).any()).item():
        source.notes.append(
            f"{source.name} has a batch with the same name as its standard. That row was read as "
            f"a batch, not as the standard. {_LAYOUT_HINT}"
        )
    return rows.with_columns(
        line_or_row=ROW,
        standard=pl.coalesce(standard, name),
        batch=pl.when(standard.is_not_null()).then(name),
        measured=_parse_timestamps(source, table, rows, columns["date"])
        if "date" in columns
        else None,
    )


def _parse_timestamps(
    source: Source, table: Table, rows: pl.DataFrame, date_column: int
) -> pl.Series:
    """Return each row's date and time of measurement as written, with no time zone conversion.

    The time of day comes from the `time` column if the table has one, and otherwise from the `date`
    column. A date without a time gives midnight.
    """
    rows = rows.with_columns(text=truncate_timestamps(pl.col("date"), keep_zoned_times=False))
    distinct_dates = rows.group_by("text").agg(pl.col(ROW).min())
    days = parse_dates(table, distinct_dates, date_column, order=source.settings.date_order)
    rows = rows.join(days.rename({"date": "day"}), on="text", how="left", maintain_order="left")
    time_text = pl.col("date")
    if "time" in rows.columns:  # `14.05` and `14h05` mean `14:05`
        time_text = pl.col("time").str.replace(r"^(\d{1,2})[.h](\d\d)$", "$1:$2")
    rows = rows.with_columns(
        time_text=time_text, time_parts=time_text.str.extract_groups(_TIME_OF_DAY)
    ).unnest("time_parts")
    hour, minute, second = (pl.col(part).cast(pl.Int64) for part in ("hour", "minute", "second"))
    is_unparsed = pl.col("time_text").is_not_null() & hour.is_null() & ("time" in rows.columns)
    invalid = rows.filter(is_unparsed | (hour > 23) | (minute > 59))
    for row, text in invalid.select(ROW, "time_text").head(1).rows():
        raise table.error_at(row, f"{text[:40]!r} is not a valid time of day, such as 14:05")
    am_pm = pl.col("am_pm").str.to_lowercase()
    hour = pl.when(am_pm.is_null()).then(hour).otherwise(hour % 12 + 12 * (am_pm == "p"))
    hour, minute, second = (part.fill_null(0) for part in (hour, minute, second))
    since_midnight = pl.duration(hours=hour, minutes=minute, seconds=second)
    return rows.select(pl.col("day").cast(pl.Datetime("us")) + since_midnight).to_series()


def _condition_columns(
    rows: pl.DataFrame, block_condition: str | pl.Series | None, title: str
) -> list[pl.Expr]:
    """Return one column for each measurement condition: specular, UV, aperture and geometry.

    Each value comes from the first of these that states it:

    - The condition's own column in `rows`, such as `aperture`.
    - The free-text column `conditions`.
    - `block_condition`: a code such as "SCI" that the reader of curves found in another column or
      in the wavelengths' headings.
    - `title`: the text above the table's header.
    """
    tags = rows.with_columns(tag=pl.lit(block_condition).cast(pl.String))["tag"]
    fallbacks = [rows["conditions"], tags] if "conditions" in rows.columns else [tags]
    fallbacks.append(
        pl.repeat(_WAVELENGTH_RANGE.sub("", title), rows.height, dtype=pl.String, eager=True)
    )
    columns = []
    for name in CONDITIONS:
        dedicated = [parse_condition_column(name, rows[name])] if name in rows.columns else []
        columns.append(
            pl.coalesce(
                *dedicated, *(parse_condition_from_texts(name, texts) for texts in fallbacks)
            ).alias(name)
        )
    return columns
