"""Read spectra from Datacolor QTX files.

A file has one section of `KEY=value` lines for each standard or batch. A standard's keys start with
`STD_` and a batch's with `BAT_`. Reflectance is in percent.
"""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from dyelot.io.readers.numbers import parse_number_column, parse_number_lists
from dyelot.spectral.spectra.grids import check_band_count
from dyelot.spectral.spectra.readers.block import Block, Source, even_grid
from dyelot.spectral.spectra.readers.sections import Sections, parse_sections, read_chunks
from dyelot.spectral.spectra.readers.truncation import TRUNCATED_MESSAGE, is_last_number_truncated

GRID_COLUMNS = ("first_nm", "step_nm", "bands")
# The QTX key that each column is read from, without its STD_ or BAT_ prefix.
_NUMERIC_KEYS = {"bands": "REFLPOINTS", "first_nm": "REFLLOW", "step_nm": "REFLINTERVAL"}
_TEXT_KEYS = {"name": "NAME", "time": "DATETIME", "viewing": "VIEWING", "curve": "R"}
_KEY_PREFIX = pl.when("is_batch").then(pl.lit("BAT_")).otherwise(pl.lit("STD_"))
_RECORD_HEADING = r"(?i)^\[(STANDARD|BATCH)"
_ALL_KEYS = [
    prefix + key for prefix in ("STD_", "BAT_") for key in (_NUMERIC_KEYS | _TEXT_KEYS).values()
]
_CANONICAL_KEYS = {key: key for key in _ALL_KEYS} | {
    "STD_REFLFLOW": "STD_REFLLOW",  # Datacolor's own specification has this misspelling
    "BAT_REFLFLOW": "BAT_REFLLOW",
}
_CURVE_KEYS = ("STD_R", "BAT_R")
_LAST_KEY_OF_RECORD = re.compile(r"^(?:STD_|BAT_)?([^=\n]+)=.*\n\s*\[", re.M)
_LOOKBACK_CHARACTERS = 100_000  # the tail of a file that is searched for the last keys of records


def read_qtx(source: Source) -> Iterator[Block]:
    """Read every spectrum in a QTX file: standards (target colours) and batches (dyed lots)."""
    source.reading.columns["id"] = "STD_NAME and BAT_NAME"
    ids = pl.coalesce("name", pl.format("line {}", "line"))
    for records in read_qtx_records(source):
        # `grid_run` numbers each stretch of consecutive records that have the same wavelengths.
        records = records.with_columns(name=ids, grid_run=pl.struct(GRID_COLUMNS).rle_id())
        for same_grid in records.partition_by("grid_run"):
            yield qtx_records_to_block(same_grid)


def qtx_records_to_block(records: pl.DataFrame) -> Block:
    """Return the curves of a QTX file's standards and batches (`records`) as one block of spectra.

    They must all share one wavelength grid.
    """
    first, step, bands = records.select(GRID_COLUMNS).row(0)
    values = records["percent"].list.to_array(bands).to_numpy(writable=True)
    return Block(even_grid(first, step, bands), values, records["name"], 100.0)


def read_qtx_records(source: Source) -> Iterator[pl.DataFrame]:
    """Yield the standards and batches of a QTX file as frames, with one row (a record) for each.

    A standard is a target colour, and a batch is a dyed lot that is compared with it. The columns
    include:

    - `is_batch`, `name`, `time` and `viewing` (the measurement conditions)
    - `standard`: the STD_NAME in the record's section
    - `first_nm`, `step_nm` and `bands`: the wavelengths
    - `percent`: the reflectance curve, as a list
    - `line`: the line number of the section's heading
    - `stray_line`: the number of the first line that is not part of any `KEY=value` entry, if any
    """
    source.reading.dialect = "Datacolor QTX"
    for first_line, text in read_chunks(source):
        if not text.endswith("\n"):
            _check_not_truncated(source, first_line, text)
        sections = parse_sections(source, text, first_line, _CANONICAL_KEYS, list_keys=_CURVE_KEYS)
        records = _sections_to_records(source, sections)
        if records.height:
            yield _parse_curves(source, _parse_grid_columns(source, records))


def _check_not_truncated(source: Source, first_line: int, text: str) -> None:
    """Raise `InputError` if QTX text that lacks a final line break looks truncated.

    - If the last line is part of a reflectance curve, its last number must not look cut off.
    - Otherwise the last line is `KEY=value`. The sections of a file tend to end with the same keys,
      so some earlier section must also end with this key.
    """
    last_line = text[text.rfind("\n") + 1 :].strip()
    key, equals, value = last_line.upper().rpartition("=")
    if not last_line.strip("\x1a"):  # the DOS end-of-file character
        return
    if key in _CURVE_KEYS or (not equals and re.fullmatch(r"[\d\s.,E+-]+", value)):
        is_complete = not is_last_number_truncated(value.split(","))
    else:
        usual_last_keys = _LAST_KEY_OF_RECORD.findall(text[-_LOOKBACK_CHARACTERS:].upper())
        is_complete = re.sub("^(STD|BAT)_", "", key) in usual_last_keys
    if not is_complete:
        raise source.error_at(first_line + text.count("\n"), TRUNCATED_MESSAGE)


def _sections_to_records(source: Source, sections: Sections) -> pl.DataFrame:
    """Return one row per standard or batch, with its values as text and their line numbers.

    Raises `InputError` for a curve whose section heading is missing.
    """
    rows = sections.headings.with_columns(sections.key_columns(_ALL_KEYS))
    is_record = pl.col("heading").str.contains(_RECORD_HEADING)
    curve_line = pl.coalesce("BAT_R line", "STD_R line")
    for (line,) in rows.filter(~is_record).select(curve_line).drop_nulls().head(1).rows():
        raise source.error_at(
            line,
            "this curve is under no heading of a standard or a batch. Check for a missing or "
            "damaged [STANDARD_DATA] or [BATCH_DATA] line above it.",
        )
    has_batch_heading = pl.col("heading").str.contains("(?i)BATCH")
    with_both_curves = rows.filter(~has_batch_heading).drop_nulls(_CURVE_KEYS)
    if with_both_curves.height:
        raise source.error_at(
            with_both_curves["BAT_R line"][0],
            "this batch's curve is inside a standard's section, so a [BATCH_DATA] heading is "
            "missing above it",
        )
    rows = rows.filter(is_record).with_columns(
        is_batch=has_batch_heading | pl.col("BAT_R").is_not_null()
    )

    def prefixed_column(key: str) -> pl.Expr:
        """Select the column `BAT_<key>` for a batch, and `STD_<key>` for a standard."""
        return pl.when("is_batch").then(f"BAT_{key}").otherwise(f"STD_{key}")

    keys = _NUMERIC_KEYS | _TEXT_KEYS
    return rows.select(
        *("line", "stray_line", "is_batch"),
        standard="STD_NAME",
        **{name: prefixed_column(key) for name, key in keys.items()},
        **{
            f"{name}_line": prefixed_column(f"{keys[name]} line")
            for name in (*_NUMERIC_KEYS, "curve", "time")
        },
    )


def _parse_grid_columns(source: Source, records: pl.DataFrame) -> pl.DataFrame:
    """Parse the wavelength grid (`first_nm`, `step_nm`, `bands`) of each QTX standard or batch.

    Returns `records` with those columns as numbers. Raises `InputError` if a row lacks its curve,
    or if any of the three is missing or invalid.
    """
    for name, key in (_NUMERIC_KEYS | {"curve": "R"}).items():
        missing = records.filter(pl.col(name).is_null()).select("line", _KEY_PREFIX)
        for line, prefix in missing.head(1).rows():
            raise source.error_at(
                line,
                f"this standard or batch has no {prefix}{key} value. Add a {prefix}{key}= line to "
                "its section, or export the file again.",
            )
    for name in _NUMERIC_KEYS:
        before_comma = pl.col(name).str.split_exact(",", 0).struct[0].str.strip_chars()
        numbers = records.select(parse_number_column(before_comma, pl.Float64())).to_series()
        invalid = records.filter(~numbers.is_finite().fill_null(False))
        for line, text in invalid.select(f"{name}_line", name).head(1).rows():
            raise source.error_at(line, f"{text[:40]!r} is not a number")
        records = records.with_columns(numbers.alias(name))
    return records


def _parse_curves(source: Source, records: pl.DataFrame) -> pl.DataFrame:
    """Parse the text `curve` of each QTX standard or batch into the list column `percent`.

    Values beyond a curve's declared count of bands are dropped.
    """
    percent, is_invalid = parse_number_lists(records["curve"].str.strip_chars_end(", "))
    for line, text in records.filter(is_invalid).select("curve_line", "curve").head(1).rows():
        source.parse_numbers(line, text.rstrip(", ").split(","))  # its error quotes the bad value
        raise source.error_at(line, "a value in this curve is not a number")
    records = records.with_columns(percent=percent, value_count=percent.list.len())
    mismatched = records.filter(pl.col("value_count") != pl.col("bands"))
    for record in mismatched.drop("percent").iter_rows(named=True):
        _report_count_mismatch(source, record["curve_line"], record)
    records = records.drop("curve").cast({"bands": pl.Int64})
    check_band_count(records.select(pl.max("bands")).item(), source.name)
    if mismatched.height:
        records = records.with_columns(pl.col("percent").list.head("bands"))
    return records


def _report_count_mismatch(source: Source, line: int, record: dict[str, Any]) -> None:
    """Add a note or raise `InputError` for a QTX curve with more or fewer values than it declares.

    Too few values are an error. Extra values normally get only a note, because Datacolor's software
    leaves behind the tail of an earlier, longer curve. But they are an error if any value lacks a
    decimal point, which suggests that a comma has split a number in two.
    """
    name, declared, actual = (
        record["name"] or "unnamed standard or batch",
        record["bands"],
        record["value_count"],
    )
    has_split_number = record["curve"].count(".") < actual
    if actual < declared or has_split_number or declared < 1:
        raise source.error_at(
            line,
            f"{name!r} declares {declared:g} values and holds {actual}. Check its curve for "
            "missing values or decimal commas.",
        )
    source.notes.append(
        f"{source.name}, line {line}: {name!r} declares {declared:g} values from "
        f"{record['first_nm']:g} nm, but its curve has {actual}. The extra values at the "
        "end were ignored."
    )
