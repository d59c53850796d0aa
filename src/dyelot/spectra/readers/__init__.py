"""Find the files of spectra in a source, and the reader of each."""

import re
from collections.abc import Iterator
from pathlib import Path

from dyelot.errors import InputError
from dyelot.settings import SpectraSettings
from dyelot.spectra.readers.arrays import read_matlab, read_numpy
from dyelot.spectra.readers.block import Reader, Source
from dyelot.spectra.readers.cgats import is_cgats, read_cgats
from dyelot.spectra.readers.cxf import read_cxf
from dyelot.spectra.readers.envi import header_of, read_envi
from dyelot.spectra.readers.qtx import read_qtx
from dyelot.spectra.readers.stacks import read_stack, read_tiff, stack_in
from dyelot.spectra.readers.table import read_table
from dyelot.tables.read import SUFFIXES, suffix_of

READERS: dict[str, Reader] = {
    **dict.fromkeys(SUFFIXES, read_table),
    **dict.fromkeys((".cgats", ".cgt", ".ti3", ".sp", ".it8", ".cie"), read_cgats),
    **dict.fromkeys((".cxf", ".mxf", ".xml"), read_cxf),
    **dict.fromkeys((".hdr", ".sli", ".raw", ".img", ".bil", ".bip", ".bsq"), read_envi),
    **dict.fromkeys((".npy", ".npz"), read_numpy),
    **dict.fromkeys((".tif", ".tiff"), read_tiff),
    ".qtx": read_qtx,
    ".mat": read_matlab,
}
_PAPERWORK = re.compile(r"[.~].*|__MACOSX|(readme|licen[cs]e|notes)(\.txt|\.md)?|thumbs\.db", re.I)


def find_sources(
    path: Path, name: str, settings: SpectraSettings, passed: list[str]
) -> Iterator[tuple[Source, Reader]]:
    """Yield a file, or the files under a folder in the order of their names.

    Files of a folder that are in no known format are added to `passed`.
    """
    source = Source(path, name, settings)
    if not path.is_dir():
        if not path.exists():
            raise InputError(f"{name}: there is no such file or folder")
        if (reader := _reader(source)) is None:
            known = ", ".join(filter(None, READERS))
            raise InputError(f"{name} is in no format of spectra that dyelot reads: {known}")
        yield source, reader
        return
    if stack := stack_in(path):
        yield source, read_stack
    for entry in sorted(path.iterdir(), key=_natural):
        inner = Source(entry, f"{name.rstrip('/')}/{entry.name}", settings)
        if _PAPERWORK.fullmatch(entry.name) or entry in stack or header_of(entry):
            continue
        if entry.is_dir():
            if not (entry / "dyelot.json").exists() and not path.resolve().is_relative_to(
                entry.resolve()
            ):
                yield from find_sources(entry, inner.name, settings, passed)
        elif entry.suffix and (reader := _reader(inner)):
            yield inner, reader
        else:
            passed.append(inner.name)


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _reader(source: Source) -> Reader | None:
    if header_of(source.path):
        return read_envi
    reader = READERS.get(suffix_of(source.path.name))
    plain_text = source.path.suffix.lower() in (".txt", ".csv", ".tsv", "")
    return read_cgats if (reader is None or plain_text) and is_cgats(source) else reader


def is_instrument_file(path: Path) -> bool:
    """Whether a file's name alone says that it holds spectra. An ENVI pair counts once."""
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return False
    return suffix == ".hdr" or READERS.get(suffix) in (read_cgats, read_cxf, read_qtx, read_matlab)
