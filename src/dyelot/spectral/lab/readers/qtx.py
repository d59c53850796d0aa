"""The standards and batches of a Datacolor QTX file."""

from collections.abc import Iterator

import polars as pl

from dyelot.spectral.lab.conditions import CONDITIONS, in_texts
from dyelot.spectral.lab.samples import Samples
from dyelot.spectral.spectra.readers.block import Source
from dyelot.spectral.spectra.readers.qtx import GRID_COLUMNS, qtx_records_to_block, read_qtx_records

_LAST_SECOND = 2**32  # of a time, from 1970


def read_qtx(source: Source) -> Iterator[Samples]:
    """The stored XYZ and verdicts are ignored: their light is seldom stated."""
    for records in read_qtx_records(source):
        records = records.with_columns(pl.col("time").str.strip_chars_end(", "))
        records = records.with_columns(seconds=pl.col("time").cast(pl.Float64, strict=False))
        _refuse_damage(source, records)
        seconds = pl.col("seconds").cast(pl.Int64).replace(0, None)
        records = records.with_columns(
            *(in_texts(condition, records["viewing"]) for condition in CONDITIONS),
            place="line",
            batch=pl.when("is_batch").then("name"),
            measured=pl.from_epoch(seconds),
        )
        for alike in records.partition_by(GRID_COLUMNS):
            block = qtx_records_to_block(alike)
            yield Samples(alike, block.wavelengths, block.values, block.full_scale, source.fault)


def _refuse_damage(source: Source, records: pl.DataFrame) -> None:
    is_time = pl.col("seconds").is_between(0, _LAST_SECOND).fill_null(False)
    lines = {
        "this line is neither KEY=value nor a heading": pl.col("stray_line"),
        "this record has no STD_NAME": pl.when(pl.col("standard").is_null()).then("line"),
        "this batch has no BAT_NAME": pl.when(pl.col("name").is_null()).then("line"),
        "this is no time in seconds": pl.when(pl.col("time") != "", ~is_time).then("time_line"),
        "this is transmittance (%T), not reflectance": pl.when(
            pl.col("viewing").str.contains("%T", literal=True)
        ).then("line"),
    }
    firsts = records.select(line.min().alias(message) for message, line in lines.items())
    for message, line in firsts.row(0, named=True).items():
        if line is not None:
            raise source.fault(line, message)
