"""Find the files of spectra in a source, and the reader of each."""

import re
from collections.abc import Iterator
from pathlib import Path

from dyelot.errors import InputError
from dyelot.io.readers.read import SUFFIXES, suffix_of
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra.readers.arrays import read_matlab, read_numpy
from dyelot.spectral.spectra.readers.block import Reader, Source
from dyelot.spectral.spectra.readers.cgats import is_cgats, read_cgats
from dyelot.spectral.spectra.readers.cxf import read_cxf
from dyelot.spectral.spectra.readers.envi import find_envi_header, read_envi
from dyelot.spectral.spectra.readers.image_stacks import (
    find_band_images,
    read_image_stack,
    read_tiff,
)
from dyelot.spectral.spectra.readers.jcamp import read_jcamp
from dyelot.spectral.spectra.readers.perkinelmer import read_perkinelmer
from dyelot.spectral.spectra.readers.printout import parse_printout
from dyelot.spectral.spectra.readers.qtx import read_qtx
from dyelot.spectral.spectra.readers.spectra_vista import read_spectra_vista
from dyelot.spectral.spectra.readers.table import PLAIN_TEXT_SUFFIXES, read_table

READERS: dict[str, Reader] = {
    **dict.fromkeys(SUFFIXES, read_table),
    **dict.fromkeys((".cgats", ".cgt", ".ti3", ".sp", ".it8", ".cie"), read_cgats),
    **dict.fromkeys((".cxf", ".mxf", ".xml"), read_cxf),
    **dict.fromkeys((".hdr", ".sli", ".raw", ".img", ".bil", ".bip", ".bsq"), read_envi),
    **dict.fromkeys((".npy", ".npz"), read_numpy),
    **dict.fromkeys((".tif", ".tiff"), read_tiff),
    **dict.fromkeys((".jdx", ".dx", ".jcamp"), read_jcamp),
    ".qtx": read_qtx,
    ".mat": read_matlab,
}
_PAPERWORK = re.compile(r"[.~].*|__MACOSX|(readme|licen[cs]e|notes)(\.txt|\.md)?|thumbs\.db", re.I)
_FIRST_LINES: dict[bytes, Reader] = {  # formats that go by many extensions, or share theirs
    rb"PE .*ASCII +PEDS": read_perkinelmer,
    rb"/\*+ Spectra Vista": read_spectra_vista,
    rb"##TITLE *=": read_jcamp,
}
_FIRST_BYTES = 100
_DIGITS = 20  # numbers in names are padded to this many, so that 2 sorts before 10


def find_sources(
    path: Path, name: str, settings: SpectraSettings, passed: list[str]
) -> Iterator[tuple[Source, Reader]]:
    """Yield a file, or the files under a folder in the order of their names.

    Files of a folder that are in no known format are added to `passed`.
    """
    source = Source(path, name, settings)
    if path.is_dir():
        yield from _sources_in(source, passed)
        return
    if not path.exists():
        raise InputError(f"{name}: there is no such file or folder")
    reader = _reader(source)
    if reader is None and parse_printout(source):  # each maker has extensions of its own
        reader = read_table
    if reader is None:
        known = ", ".join(filter(None, READERS))
        raise InputError(f"{name} is in no format of spectra that dyelot reads: {known}")
    yield source, reader


def _sources_in(folder: Source, passed: list[str]) -> Iterator[tuple[Source, Reader]]:
    stack = find_band_images(folder.path)
    if stack:
        yield folder, read_image_stack
    for entry in sorted(folder.path.iterdir(), key=_natural):
        if _PAPERWORK.fullmatch(entry.name) or entry in stack or find_envi_header(entry):
            continue
        source = Source(entry, f"{folder.name.rstrip('/')}/{entry.name}", folder.settings)
        if entry.is_dir():
            is_store = (entry / "dyelot.json").exists()
            leads_back = folder.path.resolve().is_relative_to(entry.resolve())
            if not is_store and not leads_back:
                yield from _sources_in(source, passed)
        elif entry.suffix and entry.is_file() and (reader := _reader(source)):
            yield source, reader
        else:
            passed.append(source.name)


def _natural(path: Path) -> list[str]:
    parts = re.split(r"(\d+)", path.name)
    return [part.zfill(_DIGITS) if part.isdecimal() else part for part in parts]


def _reader(source: Source) -> Reader | None:
    if find_envi_header(source.path):
        return read_envi
    reader = READERS.get(suffix_of(source.path.name))
    with source.path.open("rb") as file:
        head = file.read(_FIRST_BYTES)
    for first_line, announced in _FIRST_LINES.items():
        if re.search(rb"^\W{0,3}?" + first_line, head):  # it may follow a byte-order mark
            return announced
    may_be_cgats = reader is None or source.path.suffix.lower() in PLAIN_TEXT_SUFFIXES
    if may_be_cgats and is_cgats(source):
        return read_cgats
    return reader


def is_instrument_file(path: Path) -> bool:
    """Whether a file's name alone says that it holds spectra. An ENVI pair counts once."""
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return False
    return suffix == ".hdr" or READERS.get(suffix) in (
        read_cgats,
        read_cxf,
        read_qtx,
        read_matlab,
        read_jcamp,
    )
