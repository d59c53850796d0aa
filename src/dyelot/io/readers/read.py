"""Open a user's table in any supported format, choosing the reader by the file's suffix."""

import gzip
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.delimited import read_delimited
from dyelot.io.readers.json import read_json, read_json_lines
from dyelot.io.readers.parquet_and_feeds import read_parquet, read_xml
from dyelot.io.readers.sheets import ALL_SHEETS, SheetChoice
from dyelot.io.readers.table import HeaderScore, Table
from dyelot.io.readers.workbook import read_workbook
from dyelot.io.scratch import scratch_folder

Reader = Callable[[Path, str, HeaderScore, Path], Table]
"""Reads a format, given a path, its name for messages, a header scorer and a scratch folder."""

_BINARY_READERS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xml", ".rss", ".atom"), read_xml),
}
_TEXT_READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ""), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".json": read_json,
}
TABLE_SUFFIXES = (*_BINARY_READERS, *_TEXT_READERS)
_BLOCK_BYTES = 1 << 20  # how much is decompressed at a time


def format_suffix(location: str) -> str:
    """Return the lower-case suffix that gives a file's format: `.csv` for `Sales.CSV.gz`."""
    return Path(location.lower().removesuffix(".gz")).suffix


@contextmanager
def open_table(
    location: str,
    score_header: HeaderScore,
    *,
    encoding: str = "utf-8",
    name: str = "",
    sheets: SheetChoice = ALL_SHEETS,
) -> Iterator[Table]:
    """Open a local file as a `Table`, whose lazy rows can be collected until the block ends.

    `score_header` identifies the header row, and `name` is how messages refer to the file. Errors
    in the file become an `InputError`, even if they appear only when the rows are collected. The
    sheets of a workbook that hold the same kind of rows are combined, as far as `sheets` allows.
    """
    suffix = format_suffix(location)
    name = name or location
    reader = _BINARY_READERS.get(suffix) or _TEXT_READERS.get(suffix)
    if reader is None:
        known = ", ".join(filter(None, TABLE_SUFFIXES))
        raise InputError(
            f"{name}: this file type is not supported. A table's suffix must be one of {known}, "
            "optionally followed by .gz."
        )
    if reader is read_workbook:
        reader = partial(read_workbook, choice=sheets)
    path = Path(location)
    if path.is_dir():
        raise InputError(f"{name} is a folder. Name its files, or give a pattern such as '*.csv'.")
    if not path.is_file():
        raise InputError(f"{name}: there is no such file")
    with scratch_folder() as scratch, _convert_read_errors(name, encoding):
        if location.lower().endswith(".gz"):
            path = _decompress_gzip(path, name, scratch)
        if not suffix and _is_xml(path):  # a product feed's URL seldom has a suffix
            reader = read_xml
        if suffix in _TEXT_READERS and encoding != "utf-8":
            path = _transcode_to_utf8(path, encoding, scratch)
        yield reader(path, name, score_header, scratch)


def _decompress_gzip(path: Path, file_name: str, scratch: Path) -> Path:
    """Decompress a gzip file into `scratch` and return the new path. Raise if it is too large."""
    target = scratch / "unpacked"
    plausible_bytes = max(
        limits.MAX_HIGHLY_COMPRESSED_BYTES, limits.MAX_COMPRESSION_RATIO * path.stat().st_size
    )
    max_bytes = min(plausible_bytes, limits.MAX_UNPACKED_BYTES)
    lines = 0
    bytes_without_break = 0  # counted in whole blocks
    with gzip.open(path) as packed, target.open("wb") as out:
        while block := packed.read(_BLOCK_BYTES):
            out.write(block)
            line_breaks = block.count(b"\n") or block.count(b"\r")
            lines += line_breaks
            bytes_without_break = 0 if line_breaks else bytes_without_break + len(block)
            limits.enforce_limit(file_name, out.tell(), max_bytes, "bytes when unpacked")
            limits.enforce_limit(file_name, lines, limits.MAX_UNPACKED_LINES, "lines")
            limits.enforce_limit(
                file_name, bytes_without_break, limits.MAX_DOCUMENT_BYTES, "bytes in one line"
            )
    return target


def _is_xml(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<?xml" in file.read(8)  # the declaration may follow a byte-order mark


def _transcode_to_utf8(path: Path, encoding: str, scratch: Path) -> Path:
    """Write a UTF-8 copy of a text file into `scratch`, and return the copy's path."""
    target = scratch / "recoded"
    with path.open(encoding=encoding) as text, target.open("w", encoding="utf-8") as out:
        shutil.copyfileobj(text, out)
    return target


@contextmanager
def _convert_read_errors(file_name: str, encoding: str) -> Iterator[None]:
    """Convert gzip, encoding and Polars errors in the block to an `InputError` naming the file."""
    wrong_encoding = InputError(
        f"{file_name} is not {encoding.upper()} text. Save it as UTF-8, or name its "
        "encoding with --encoding (Excel writes cp1252 or utf-16)."
    )
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            f"{file_name} cannot be decompressed: it is cut short, or is not a gzip file"
        ) from None
    except UnicodeError:
        raise wrong_encoding from None
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError) as error:
        if "utf-8" in str(error).lower():
            raise wrong_encoding from None
        raise InputError(f"{file_name} cannot be read: {str(error).splitlines()[0]}") from None


def is_workbook(location: str) -> bool:
    """Return whether a file's suffix is that of a workbook, which may have several sheets."""
    return _BINARY_READERS.get(format_suffix(location)) is read_workbook
