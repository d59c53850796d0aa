"""Datacolor QTX: sections of `KEY=value`, one for each standard or batch, in percent."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from dyelot.io.readers.numbers import parse_column, parse_lists
from dyelot.spectral.spectra.grids import check_bands
from dyelot.spectral.spectra.readers.block import Block, Source, even_grid
from dyelot.spectral.spectra.readers.sections import Sections, parts_of, read_sections
from dyelot.spectral.spectra.readers.truncation import TRUNCATED_MESSAGE, is_last_number_truncated

GRID_COLUMNS = ("first_nm", "step_nm", "bands")
_NUMBERS = {"bands": "REFLPOINTS", "first_nm": "REFLLOW", "step_nm": "REFLINTERVAL"}
_TEXTS = {"name": "NAME", "time": "DATETIME", "viewing": "VIEWING", "curve": "R"}
_PREFIX = pl.when("is_batch").then(pl.lit("BAT_")).otherwise(pl.lit("STD_"))
_HEADING = r"(?i)^\[(STANDARD|BATCH)"
_WANTED = [kind + key for kind in ("STD_", "BAT_") for key in (_NUMBERS | _TEXTS).values()]
_SPELLINGS = {key: key for key in _WANTED} | {
    "STD_REFLFLOW": "STD_REFLLOW",  # so spelt in Datacolor's own specification
    "BAT_REFLFLOW": "BAT_REFLLOW",
}
_CURVES = ("STD_R", "BAT_R")
_LAST_KEYS = re.compile(r"^(?:STD_|BAT_)?([^=\n]+)=.*\n\s*\[", re.M)
_LOOKED_BACK = 100_000  # characters, in which to see how records end


def read_qtx(source: Source) -> Iterator[Block]:
    """Read the standards and the batches alike."""
    source.reading.columns["id"] = "STD_NAME and BAT_NAME"
    ids = pl.coalesce("name", pl.format("line {}", "line"))
    for records in read_qtx_records(source):
        records = records.with_columns(name=ids, neighbours=pl.struct(GRID_COLUMNS).rle_id())
        for alike in records.partition_by("neighbours"):
            yield qtx_records_to_block(alike)


def qtx_records_to_block(records: pl.DataFrame) -> Block:
    """Return the curves of records that have one grid."""
    first, step, bands = records.select(GRID_COLUMNS).row(0)
    values = records["percent"].list.to_array(bands).to_numpy(writable=True)
    return Block(even_grid(first, step, bands), values, records["name"], 100.0)


def read_qtx_records(source: Source) -> Iterator[pl.DataFrame]:
    """Yield rows of `line`, `is_batch`, `standard`, `name`, `time`, `viewing`, `GRID_COLUMNS`, `percent`.

    `stray_line` is the first in the record that is neither a key nor a part of its curve.
    """
    source.reading.dialect = "Datacolor QTX"
    for first_line, text in parts_of(source):
        if not text.endswith("\n"):
            _refuse_cut_end(source, first_line, text)
        sections = read_sections(source, text, first_line, _SPELLINGS, wrapping=_CURVES)
        records = _records(source, sections)
        if records.height:
            yield _with_curves(source, _with_grids(source, records))


def _refuse_cut_end(source: Source, first_line: int, text: str) -> None:
    """Without a last line break, a file must end in a whole curve, or as its other records do."""
    last = text[text.rfind("\n") + 1 :].strip()
    key, equals, value = last.upper().rpartition("=")
    if not last.strip("\x1a"):  # DOS marks a file's end so
        return
    if key in _CURVES or (not equals and re.fullmatch(r"[\d\s.,E+-]+", value)):
        is_whole = not is_last_number_truncated(value.split(","))
    else:
        usual = _LAST_KEYS.findall(text[-_LOOKED_BACK:].upper())
        is_whole = re.sub("^(STD|BAT)_", "", key) in usual
    if not is_whole:
        raise source.fault(first_line + text.count("\n"), TRUNCATED_MESSAGE)


def _records(source: Source, sections: Sections) -> pl.DataFrame:
    """Return the texts of each standard and batch, with the line of each."""
    rows = sections.headings.with_columns(sections.columns(_WANTED))
    is_record = pl.col("heading").str.contains(_HEADING)
    curve_line = pl.coalesce("BAT_R line", "STD_R line")
    for (line,) in rows.filter(~is_record).select(curve_line).drop_nulls().head(1).rows():
        raise source.fault(line, "this curve is under no heading of a standard or a batch")
    says_batch = pl.col("heading").str.contains("(?i)BATCH")
    merged = rows.filter(~says_batch).drop_nulls(_CURVES)
    if merged.height:
        raise source.fault(merged["BAT_R line"][0], "this batch has lost its heading")
    rows = rows.filter(is_record).with_columns(is_batch=says_batch | pl.col("BAT_R").is_not_null())

    def own(key: str) -> pl.Expr:
        return pl.when("is_batch").then(f"BAT_{key}").otherwise(f"STD_{key}")

    keys = _NUMBERS | _TEXTS
    return rows.select(
        *("line", "stray_line", "is_batch"),
        standard="STD_NAME",
        **{name: own(key) for name, key in keys.items()},
        **{f"{name}_line": own(f"{keys[name]} line") for name in (*_NUMBERS, "curve", "time")},
    )


def _with_grids(source: Source, records: pl.DataFrame) -> pl.DataFrame:
    for name, key in (_NUMBERS | {"curve": "R"}).items():
        lacking = records.filter(pl.col(name).is_null()).select("line", _PREFIX)
        for line, prefix in lacking.head(1).rows():
            raise source.fault(line, f"this record has no {prefix}{key}")
    for name in _NUMBERS:
        first = pl.col(name).str.split_exact(",", 0).struct[0].str.strip_chars()
        numbers = records.select(parse_column(first, pl.Float64())).to_series()
        wrong = records.filter(~numbers.is_finite().fill_null(False))
        for line, text in wrong.select(f"{name}_line", name).head(1).rows():
            raise source.fault(line, f"{text[:40]!r} is not a number")
        records = records.with_columns(numbers.alias(name))
    return records


def _with_curves(source: Source, records: pl.DataFrame) -> pl.DataFrame:
    percent, faulty = parse_lists(records["curve"].str.strip_chars_end(", "))
    for line, text in records.filter(faulty).select("curve_line", "curve").head(1).rows():
        source.parse_numbers(line, text.rstrip(", ").split(","))  # raises, and quotes the value
        raise source.fault(line, "a value is not a number")
    records = records.with_columns(percent=percent, held=percent.list.len())
    uneven = records.filter(pl.col("held") != pl.col("bands"))
    for record in uneven.drop("percent").iter_rows(named=True):
        _check_count(source, record["curve_line"], record)
    records = records.drop("curve").cast({"bands": pl.Int64})
    check_bands(records.select(pl.max("bands")).item(), source.name)
    if uneven.height:
        records = records.with_columns(pl.col("percent").list.head("bands"))
    return records


def _check_count(source: Source, line: int, record: dict[str, Any]) -> None:
    """Datacolor's software leaves the tail of an earlier, longer record.

    A comma within a number adds a value too, but leaves one without a decimal point.
    """
    name, declared, held = record["name"] or "it", record["bands"], record["held"]
    is_split = record["curve"].count(".") < held
    if held < declared or is_split or declared < 1:
        raise source.fault(line, f"{name!r} declares {declared:g} values and holds {held}")
    source.notes.append(
        f"{source.name}, line {line}: {name!r} declares {declared:g} values from "
        f"{record['first_nm']:g} nm and holds {held}. The declared ones were read."
    )
