"""The types that all spectra readers share: each reader takes a `Source` and yields `Block`s."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readers.numbers import parse_number_line
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra.quantities import StatedQuantity, require_reflectance

VALUES_PER_BLOCK = 1 << 21  # a reader yields about this many numbers in each block
MAX_UNPACKED_BYTES = 2**30  # for formats that must be unpacked whole into memory
_NON_WAVELENGTH_UNIT = re.compile("cm|number|hz|index|ev", re.I)


class Block(NamedTuple):
    """A batch of spectra that share one wavelength grid, in the file's own units and order."""

    wavelengths: ArrayLike
    """Shape (bands,), in nanometres or micrometres."""
    values: NDArray[Any]
    """Shape (spectra, bands). NaN marks a band that was not measured."""
    ids: pl.Series | Sequence[str]
    full_scale: float | None = None
    """The value that means 100% reflectance, or None if the file does not state it."""
    has_real_ids: bool = True
    """False if the ids were generated from pixel positions or row numbers, and so are no SKUs."""
    condition: str | pl.Series | None = None
    """The measurement condition, such as M0 or SCI: one for the block, or one per spectrum."""
    rows: pl.Series | None = None
    """Each spectrum's `ROW` number, if the block comes from a table with one row per spectrum."""


@dataclass
class Source:
    """A file or image folder to read, with its settings and what its reader learns about it."""

    path: Path
    name: str
    """How messages refer to the file."""
    settings: SpectraSettings
    notes: list[str] = field(default_factory=list)
    """Notes about the file that the reader wants shown to the user."""
    reading: ReadSummary = field(init=False)
    """The reader records here how it read the file, for the summary."""
    reflectance_statement: str = ""
    """The heading or title in the file that says its values are reflectance, if there is one."""
    ids_are_row_numbers: bool | None = None
    """Whether the ids are only row numbers. If None, this is inferred later from the ids."""

    def __post_init__(self) -> None:
        self.reading = ReadSummary(self.name)

    def expect_reflectance(self, stated: StatedQuantity) -> None:
        """Raise `InputError` if the file states a quantity other than reflectance.

        Otherwise keep the file's statement, which the summary quotes.
        """
        require_reflectance(self.name, stated.quantity, stated.text)
        self.reflectance_statement = stated.text

    def expect_wavelengths(self, unit: str) -> None:
        """Raise `InputError` if the bands' unit is a wavenumber, frequency, energy or index."""
        if _NON_WAVELENGTH_UNIT.search(unit):
            raise InputError(
                f"{self.name} gives its bands in {unit}, not wavelengths. Export it again with "
                "wavelengths in nanometres."
            )

    def read_lines_until(self, lines: Iterator[tuple[int, str]], marker: str) -> list[str]:
        """Consume `lines` up to and including the line `marker`, and return the lines before it."""
        header: list[str] = []
        for _, line in lines:
            if line.strip() == marker:
                return header
            header.append(line.strip())
        raise InputError(
            f"{self.name} is cut short: the line {marker!r}, which starts the data, is missing"
        )

    def parse_columns(
        self, lines: Iterator[tuple[int, str]], column_count: int
    ) -> NDArray[np.float64]:
        """Parse the remaining lines as space-separated numbers, into shape (column_count, rows)."""
        rows = []
        for line_number, line in lines:
            if cells := line.split():
                if len(cells) != column_count:
                    raise self.error_at(
                        line_number,
                        f"expected {column_count} values on this line, but found {len(cells)}",
                    )
                rows.append(self.parse_numbers(line_number, cells))
        return np.array(rows).reshape(-1, column_count).T

    def error_at(self, line_number: int, message: str) -> InputError:
        """Return an `InputError` whose message starts with the file's name and the line number."""
        return InputError(f"{self.name}, line {line_number}: {message}")

    def open(self) -> TextIO:
        """Open the file as text. Bytes that cannot be decoded appear as backslash escapes."""
        encoding = "utf-8-sig" if self.settings.encoding == "utf-8" else self.settings.encoding
        return self.path.open(encoding=encoding, errors="backslashreplace")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line of the file as (line number, text), counting from 1."""
        with self.open() as file:
            yield from enumerate(file, start=1)

    def parse_numbers(self, line_number: int, texts: Sequence[str]) -> list[float]:
        """Parse numbers that have a decimal point or comma. An error names `line_number`."""
        try:
            return parse_number_line(texts)
        except ValueError as error:
            raise self.error_at(line_number, str(error)) from None

    def wavelengths_from_settings(self) -> tuple[float, ...]:
        """Return the `--wavelengths` setting for a file that has none, or raise if it is unset."""
        if self.settings.wavelengths is None:
            raise InputError(
                f"{self.name} has no wavelengths. Give them as first:last:step, for example "
                "--wavelengths 400:700:10"
            )
        return self.settings.wavelengths


Reader = Callable[[Source], Iterator[Block]]


class Spectrum(NamedTuple):
    """One spectrum, from a format in which each spectrum may have its own wavelength grid."""

    id: str
    wavelengths: tuple[float, ...]
    values: Sequence[float]
    condition: str | None = None


def spectra_to_blocks(spectra: Iterable[Spectrum], full_scale: float | None) -> Iterator[Block]:
    """Stack consecutive spectra with the same wavelengths and condition into limited-size blocks.

    `full_scale` is the value that means 100% reflectance, or None if the file does not state it.
    """

    def group_key(indexed_spectrum: tuple[int, Spectrum]) -> tuple[object, ...]:
        """Return a key that changes with the wavelengths or condition, and when a block is full."""
        index, spectrum = indexed_spectrum
        block_number = index * len(spectrum.values) // VALUES_PER_BLOCK
        return spectrum.wavelengths, spectrum.condition, block_number

    for _, group in groupby(enumerate(spectra), group_key):
        batch = [spectrum for _, spectrum in group]
        values = np.array([spectrum.values for spectrum in batch])
        ids = [spectrum.id for spectrum in batch]
        yield Block(batch[0].wavelengths, values, ids, full_scale, condition=batch[0].condition)


def even_grid(first: float, step: float, bands: int) -> tuple[float, ...]:
    """Return `bands` evenly spaced wavelengths, starting at `first`."""
    return tuple(first + step * band for band in range(bands))


def cube_to_blocks(cube: Any, wavelengths: ArrayLike, full_scale: float | None) -> Iterator[Block]:
    """Yield the pixels of a hyperspectral cube as blocks, with each pixel's position as its id.

    `cube` is an array of shape (lines, samples, bands), or any object that slices like one.
    """
    lines, samples, bands = cube.shape
    lines_per_block = max(VALUES_PER_BLOCK // max(samples * bands, 1), 1)
    for top in range(0, lines, lines_per_block):
        values = np.asarray(cube[top : top + lines_per_block]).reshape(-1, bands)
        pixel = pl.int_range(top * samples, top * samples + len(values))
        ids = pl.select(pl.format("line {}, sample {}", pixel // samples, pixel % samples))
        yield Block(wavelengths, values, ids.to_series(), full_scale, has_real_ids=False)


def check_unpacked_size(name: str, size_bytes: int) -> None:
    """Raise `InputError` if a file's declared unpacked size is too large to load into memory."""
    if size_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {size_bytes / 2**30:,.1f} GiB, over the limit of "
            f"{MAX_UNPACKED_BYTES >> 30} GiB. Save it as .npy or ENVI, which are read in "
            "chunks and have no size limit."
        )
