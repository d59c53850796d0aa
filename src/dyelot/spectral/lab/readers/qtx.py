"""Read the standards and batches in a Datacolor QTX file."""

from collections.abc import Iterator

import polars as pl

from dyelot.spectral.lab.conditions import CONDITIONS, parse_condition_from_texts
from dyelot.spectral.lab.samples import Samples
from dyelot.spectral.spectra.readers.block import Source
from dyelot.spectral.spectra.readers.qtx import GRID_COLUMNS, qtx_records_to_block, read_qtx_records

_MAX_UNIX_SECONDS = 2**32


def read_qtx(source: Source) -> Iterator[Samples]:
    """Read a QTX file's standards and batches, with their times and measurement conditions.

    XYZ values and verdicts in the file are ignored, because their illuminant is seldom stated.
    """
    for records in read_qtx_records(source):
        records = records.with_columns(pl.col("time").str.strip_chars_end(", "))
        records = records.with_columns(seconds=pl.col("time").cast(pl.Float64, strict=False))
        _validate_records(source, records)
        seconds = pl.col("seconds").cast(pl.Int64).replace(0, None)
        records = records.with_columns(
            *(
                parse_condition_from_texts(condition, records["viewing"])
                for condition in CONDITIONS
            ),
            line_or_row="line",
            batch=pl.when("is_batch").then("name"),
            measured=pl.from_epoch(seconds),
        )
        for same_grid in records.partition_by(GRID_COLUMNS):
            block = qtx_records_to_block(same_grid)
            yield Samples(
                same_grid, block.wavelengths, block.values, block.full_scale, source.error_at
            )


def _validate_records(source: Source, records: pl.DataFrame) -> None:
    """Raise `InputError` if a standard or batch in a QTX file is invalid.

    The faults are a stray line, a missing name, an invalid time, and transmittance in place of
    reflectance.
    """
    is_valid_time = pl.col("seconds").is_between(0, _MAX_UNIX_SECONDS).fill_null(False)
    # For each message, a record's line number if the record has that error, and otherwise null.
    error_lines = {
        "this line is neither KEY=value nor a [section] heading": pl.col("stray_line"),
        "this standard or batch has no STD_NAME (the standard's name)": pl.when(
            pl.col("standard").is_null()
        ).then("line"),
        "this batch has no BAT_NAME": pl.when(pl.col("name").is_null()).then("line"),
        "the measurement time (DATETIME) is not a valid number of seconds since 1970": pl.when(
            pl.col("time") != "", ~is_valid_time
        ).then("time_line"),
        "this measurement is transmittance (%T), not reflectance": pl.when(
            pl.col("viewing").str.contains("%T", literal=True)
        ).then("line"),
    }
    first_error_lines = records.select(
        line.min().alias(message) for message, line in error_lines.items()
    )
    for message, line in first_error_lines.row(0, named=True).items():
        if line is not None:
            raise source.error_at(line, message)
