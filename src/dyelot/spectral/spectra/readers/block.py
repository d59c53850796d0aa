"""What every reader of spectra gives."""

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
from dyelot.feedback.reading import Reading
from dyelot.io.readers.numbers import parse_line
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra.quantities import Stated, require_reflectance

BLOCK_VALUES = 1 << 21  # readers hand over about this many numbers at a time
MAX_UNPACKED_BYTES = 2**30  # of a file that is unpacked whole into memory
_NOT_WAVELENGTHS = re.compile("cm|number|hz|index|ev", re.I)


class Block(NamedTuple):
    """Spectra on one grid, as the file has them. NaN marks what was not measured."""

    wavelengths: ArrayLike
    values: NDArray[Any]
    """Shape (n, bands)."""
    ids: pl.Series | Sequence[str]
    full_scale: float | None = None
    """The value that means 100%, if the file says."""
    named: bool = True
    """Whether somebody gave the ids. A pixel's is only its place, and never a SKU."""
    condition: str | pl.Series | None = None
    """How they were measured, such as M0 or SCI: all of them, or each."""
    rows: pl.Series | None = None
    """The `ROW` of each, in a table with a row a spectrum."""


@dataclass
class Source:
    """A file to read."""

    path: Path
    name: str
    """How messages refer to it."""
    settings: SpectraSettings
    notes: list[str] = field(default_factory=list)
    reading: Reading = field(init=False)
    """Its reader says here how it read."""
    said: str = ""
    """The words with which the file says that it holds reflectance."""
    numbered: bool | None = None
    """Whether the ids only count the rows. None leaves that to be judged from the ids."""

    def __post_init__(self) -> None:
        self.reading = Reading(self.name)

    def expect_reflectance(self, stated: Stated) -> None:
        """Refuse a file that says it holds another quantity."""
        require_reflectance(self.name, stated.quantity, stated.words)
        self.said = stated.words

    def expect_wavelengths(self, unit: str) -> None:
        """Refuse bands that are wavenumbers, frequencies or bare counts."""
        if _NOT_WAVELENGTHS.search(unit):
            raise InputError(f"{self.name} has bands in {unit}, not wavelengths")

    def read_lines_until(self, lines: Iterator[tuple[int, str]], marker: str) -> list[str]:
        """Take the lines up to and including `marker`, and return those before it."""
        header: list[str] = []
        for _, line in lines:
            if line.strip() == marker:
                return header
            header.append(line.strip())
        raise InputError(f"{self.name} is cut short: it has no line {marker}")

    def parse_columns(self, lines: Iterator[tuple[int, str]], width: int) -> NDArray[np.float64]:
        """Read the remaining lines as `width` columns of numbers between spaces."""
        rows = []
        for number, line in lines:
            if cells := line.split():
                if len(cells) != width:
                    raise self.fault(number, f"it has {len(cells)} values, not {width}")
                rows.append(self.parse_numbers(number, cells))
        return np.array(rows).reshape(-1, width).T

    def fault(self, line: int, message: str) -> InputError:
        """Make the error for one line."""
        return InputError(f"{self.name}, line {line}: {message}")

    def open(self) -> TextIO:
        """Open it as text. Bytes that are not in the encoding stay visible, as escapes."""
        encoding = "utf-8-sig" if self.settings.encoding == "utf-8" else self.settings.encoding
        return self.path.open(encoding=encoding, errors="backslashreplace")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield numbered lines."""
        with self.open() as file:
            yield from enumerate(file, start=1)

    def parse_numbers(self, line: int, texts: Sequence[str]) -> list[float]:
        """Read numbers, with a decimal point or comma."""
        try:
            return parse_line(texts)
        except ValueError as error:
            raise self.fault(line, str(error)) from None

    def wavelengths_from_settings(self) -> tuple[float, ...]:
        """Return the user's wavelengths, for a file that has none."""
        if self.settings.wavelengths is None:
            raise InputError(f"{self.name} has no wavelengths. Give them: --wavelengths 400:700:10")
        return self.settings.wavelengths


Reader = Callable[[Source], Iterator[Block]]


class Record(NamedTuple):
    """One spectrum, for formats in which each has its own grid."""

    id: str
    wavelengths: tuple[float, ...]
    values: Sequence[float]
    condition: str | None = None


def records_to_blocks(records: Iterable[Record], full_scale: float | None) -> Iterator[Block]:
    """Gather neighbouring records that have the same grid and condition."""

    def kind(numbered: tuple[int, Record]) -> tuple[object, ...]:
        number, record = numbered
        block_number = number * len(record.values) // BLOCK_VALUES
        return record.wavelengths, record.condition, block_number

    for _, group in groupby(enumerate(records), kind):
        alike = [record for _, record in group]
        values = np.array([record.values for record in alike])
        ids = [record.id for record in alike]
        yield Block(alike[0].wavelengths, values, ids, full_scale, condition=alike[0].condition)


def even_grid(first: float, step: float, bands: int) -> tuple[float, ...]:
    """Return the wavelengths of a record that gives only its first and its step."""
    return tuple(first + step * band for band in range(bands))


def cube_to_blocks(cube: Any, wavelengths: ArrayLike, full_scale: float | None) -> Iterator[Block]:
    """Slice an array of shape (lines, samples, bands), or anything that slices like one."""
    lines, samples, bands = cube.shape
    step = max(BLOCK_VALUES // max(samples * bands, 1), 1)
    for top in range(0, lines, step):
        values = np.asarray(cube[top : top + step]).reshape(-1, bands)
        place = pl.int_range(top * samples, top * samples + len(values))
        ids = pl.select(pl.format("line {}, sample {}", place // samples, place % samples))
        yield Block(wavelengths, values, ids.to_series(), full_scale, named=False)


def check_unpacked_size(name: str, size: int) -> None:
    """Refuse a file by the bytes that it says it unpacks to."""
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {size / 2**30:,.1f} GiB, over the limit of "
            f"{MAX_UNPACKED_BYTES >> 30} GiB. Save it as .npy or ENVI, which are read in parts."
        )
