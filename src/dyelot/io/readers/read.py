"""Open a user's table, whatever its format."""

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
from dyelot.io.readers.table import HeaderScore, Table
from dyelot.io.readers.workbook import read_workbook
from dyelot.io.scratch import scratch_folder

Reader = Callable[[Path, str, HeaderScore, Path], Table]

_BINARY: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xml", ".rss", ".atom"), read_xml),
}
_TEXT: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ""), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".json": read_json,
}
SUFFIXES = (*_BINARY, *_TEXT)
_BLOCK = 1 << 20  # bytes unpacked at a time


def suffix_of(location: str) -> str:
    """Return the extension that decides a file's format: in lower case, and before any `.gz`."""
    return Path(location.lower().removesuffix(".gz")).suffix


@contextmanager
def open_table(
    location: str,
    score: HeaderScore,
    *,
    encoding: str = "utf-8",
    name: str = "",
    one_sheet: bool = False,
) -> Iterator[Table]:
    """Open a table for as long as its lazy rows are needed.

    Faults in the file that surface while those rows are collected become an `InputError` too.
    A workbook's sheets are read as one table where they fit, unless `one_sheet`.
    """
    suffix = suffix_of(location)
    name = name or location
    reader = _BINARY.get(suffix) or _TEXT.get(suffix)
    if reader is None:
        known = ", ".join(filter(None, SUFFIXES))
        raise InputError(f"{name}: a table must be one of {known}, gzipped or not")
    if reader is read_workbook:
        reader = partial(read_workbook, one_sheet=one_sheet)
    path = Path(location)
    if not path.is_file():
        raise InputError(f"{name}: there is no such file")
    with scratch_folder() as scratch, _as_input_errors(name, encoding):
        if location.lower().endswith(".gz"):
            path = _unpacked(path, name, scratch)
        if not suffix and _is_xml(path):  # a feed's URL seldom says what it is
            reader = read_xml
        if suffix in _TEXT and encoding != "utf-8":
            path = _recoded(path, encoding, scratch)
        yield reader(path, name, score, scratch)


def _unpacked(path: Path, name: str, scratch: Path) -> Path:
    target = scratch / "unpacked"
    likely = max(limits.MOST_REPETITIVE, limits.TIGHTEST * path.stat().st_size)
    most = min(likely, limits.MOST_UNPACKED)
    lines = unbroken = 0
    with gzip.open(path) as packed, target.open("wb") as out:
        while block := packed.read(_BLOCK):
            out.write(block)
            breaks = block.count(b"\n") or block.count(b"\r")
            lines += breaks
            unbroken = 0 if breaks else unbroken + len(block)
            limits.refuse_over(name, out.tell(), most, "bytes when unpacked")
            limits.refuse_over(name, lines, limits.MOST_UNPACKED_LINES, "lines")
            limits.refuse_over(name, unbroken, limits.MOST_DOCUMENT, "bytes in one line")
    return target


def _is_xml(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<?xml" in file.read(8)  # it may follow a byte-order mark


def _recoded(path: Path, encoding: str, scratch: Path) -> Path:
    target = scratch / "recoded"
    with path.open(encoding=encoding) as text, target.open("w", encoding="utf-8") as out:
        shutil.copyfileobj(text, out)
    return target


@contextmanager
def _as_input_errors(name: str, encoding: str) -> Iterator[None]:
    wrong_encoding = InputError(
        f"{name} is not {encoding.upper()} text. Save it as UTF-8, or name its "
        "encoding with --encoding (Excel writes cp1252 or utf-16)."
    )
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is cut short, or is not gzipped") from None
    except UnicodeError:
        raise wrong_encoding from None
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError) as error:
        if "utf-8" in str(error).lower():
            raise wrong_encoding from None
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}") from None
