"""Find the files of spectra at a path, and choose the reader for each file's format."""

import re
from collections.abc import Iterator
from pathlib import Path

from dyelot.errors import InputError
from dyelot.io.readers.read import TABLE_SUFFIXES, format_suffix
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
    **dict.fromkeys(TABLE_SUFFIXES, read_table),
    **dict.fromkeys((".cgats", ".cgt", ".ti3", ".sp", ".it8", ".cie"), read_cgats),
    **dict.fromkeys((".cxf", ".mxf", ".xml"), read_cxf),
    **dict.fromkeys((".hdr", ".sli", ".raw", ".img", ".bil", ".bip", ".bsq"), read_envi),
    **dict.fromkeys((".npy", ".npz"), read_numpy),
    **dict.fromkeys((".tif", ".tiff"), read_tiff),
    **dict.fromkeys((".jdx", ".dx", ".jcamp"), read_jcamp),
    ".qtx": read_qtx,
    ".mat": read_matlab,
}
_IGNORED_NAME = re.compile(
    r"[.~].*|__MACOSX|(readme|licen[cs]e|notes)(\.txt|\.md)?|thumbs\.db", re.I
)
# These formats are recognised by their first bytes, because each one has many extensions or
# shares its extension with another format.
_READERS_BY_SIGNATURE: dict[bytes, Reader] = {
    rb"PE .*ASCII +PEDS": read_perkinelmer,
    rb"/\*+ Spectra Vista": read_spectra_vista,
    rb"##TITLE *=": read_jcamp,
}
_SIGNATURE_BYTES = 100
_SORT_KEY_DIGITS = 20  # numbers in file names are zero-padded to this width for sorting


def find_sources(
    path: Path, name: str, settings: SpectraSettings, skipped: list[str]
) -> Iterator[tuple[Source, Reader]]:
    """Yield the file at `path`, or each file under that folder, with the reader for its format.

    `name` is how messages refer to `path`. A folder's files come in the order of their names, and
    the names of files in no known format are appended to `skipped`. A single file in no known
    format raises `InputError`.

    A single file with an unknown extension is still read if it is text with wavelengths in its
    first column. Such a file in a folder is skipped.
    """
    source = Source(path, name, settings)
    if path.is_dir():
        yield from _find_sources_in_folder(source, skipped)
        return
    if not path.exists():
        raise InputError(f"{name}: there is no such file or folder")
    reader = _choose_reader(source)
    if reader is None and parse_printout(source):  # instrument makers invent their own extensions
        reader = read_table
    if reader is None:
        extensions = ", ".join(filter(None, READERS))
        raise InputError(
            f"{name} is not in a spectra format that dyelot can read. The supported "
            f"extensions are: {extensions}"
        )
    yield source, reader


def _find_sources_in_folder(folder: Source, skipped: list[str]) -> Iterator[tuple[Source, Reader]]:
    """Yield each file of spectra under a folder, recursively, with its reader.

    A folder with one image per wavelength counts as one file. An ENVI header and its data file are
    yielded once, as the header. dyelot stores and symbolic links back to a parent folder are not
    searched.
    """
    band_images = find_band_images(folder.path)
    if band_images:
        yield folder, read_image_stack
    for entry in sorted(folder.path.iterdir(), key=_natural_sort_key):
        if _IGNORED_NAME.fullmatch(entry.name) or entry in band_images or find_envi_header(entry):
            continue
        source = Source(entry, f"{folder.name.rstrip('/')}/{entry.name}", folder.settings)
        if entry.is_dir():
            is_store = (entry / "dyelot.json").exists()
            is_symlink_loop = folder.path.resolve().is_relative_to(entry.resolve())
            if not is_store and not is_symlink_loop:
                yield from _find_sources_in_folder(source, skipped)
        elif entry.suffix and entry.is_file() and (reader := _choose_reader(source)):
            yield source, reader
        else:
            skipped.append(source.name)


def _natural_sort_key(path: Path) -> list[str]:
    """Return a key that sorts the numbers in file names by value: `scan2` before `scan10`."""
    parts = re.split(r"(\d+)", path.name)
    return [part.zfill(_SORT_KEY_DIGITS) if part.isdecimal() else part for part in parts]


def _choose_reader(source: Source) -> Reader | None:
    """Return the reader for a file, or None if its format is unknown.

    An ENVI header beside the file, or a signature in the file, takes priority over the extension.
    """
    if find_envi_header(source.path):
        return read_envi
    reader = READERS.get(format_suffix(source.path.name))
    with source.path.open("rb") as file:
        head = file.read(_SIGNATURE_BYTES)
    for signature, signature_reader in _READERS_BY_SIGNATURE.items():
        if re.search(rb"^\W{0,3}?" + signature, head):  # a byte-order mark may come first
            return signature_reader
    may_be_cgats = reader is None or source.path.suffix.lower() in PLAIN_TEXT_SUFFIXES
    if may_be_cgats and is_cgats(source):
        return read_cgats
    return reader


def is_instrument_file(path: Path) -> bool:
    """Return whether a file's extension alone shows that the file holds spectra.

    An ENVI header (`.hdr`) counts but its data file does not, so that their spectra are found once.
    """
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return False
    return suffix == ".hdr" or READERS.get(suffix) in (
        read_cgats,
        read_cxf,
        read_qtx,
        read_matlab,
        read_jcamp,
    )
