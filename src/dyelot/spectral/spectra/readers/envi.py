"""ENVI spectral libraries and cubes. The `spectral` package reads the header."""

import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import check_bands
from dyelot.spectral.spectra.quantities import (
    not_reflectance,
    quantity_of,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import Block, Source, cube_to_blocks

DATA_SUFFIXES = (".sli", ".raw", ".img", ".dat", ".bin", ".bil", ".bip", ".bsq", ".hyspex", "")
_AXES = {"bsq": (1, 2, 0), "bil": (0, 2, 1), "bip": (0, 1, 2)}  # to lines, samples, bands


def _sibling(path: Path, names: list[str]) -> Path | None:
    """Return the first of `names` that stands beside `path`, with its suffix in either case."""
    for name in names:
        for spelt in (name, _upper_suffix(name)):
            other = path.with_name(spelt)
            if other != path and other.is_file():
                return other
    return None


def _upper_suffix(name: str) -> str:
    return name.removesuffix(Path(name).suffix) + Path(name).suffix.upper()


def find_envi_header(path: Path) -> Path | None:
    """Return the header that belongs to a data file, if it has one."""
    if path.suffix.lower() not in DATA_SUFFIXES:
        return None
    return _sibling(path, [f"{path.name}.hdr", f"{path.stem}.hdr"])


class RawCube:
    """A file's values as (lines, samples, bands). Each slice maps it anew, to spare memory."""

    def __init__(
        self, path: Path, kind: np.dtype[Any], offset: int, shape: tuple[int, ...], order: str
    ) -> None:
        self.shape = shape
        self._path = path
        self._kind = kind
        self._offset = offset
        self._axes = _AXES[order]

    def __getitem__(self, lines: slice) -> NDArray[Any]:
        stored_shape = tuple(self.shape[axis] for axis in np.argsort(self._axes))
        stored = np.memmap(self._path, self._kind, "r", self._offset, stored_shape)
        return np.array(stored.transpose(self._axes)[lines], order="C")


def read_envi(source: Source) -> Iterator[Block]:
    """Read from the header or from the data file, whichever was named."""
    source.reading.dialect = "ENVI"
    path = source.path
    if path.suffix.lower() == ".hdr":
        header: Path | None = path
        data = _sibling(path, [path.stem + suffix for suffix in DATA_SUFFIXES])
    else:
        header = find_envi_header(path)
        data = path
    if header is None or data is None:
        raise InputError(f"{source.name}: ENVI needs both a .hdr and its data file, side by side")
    try:
        return _blocks(source, _read_header(header), data)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(
            f"{header}: the header lacks {error}, or gives it an unknown value"
        ) from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{header} is not a valid ENVI header: {error}") from None


def _read_header(path: Path) -> dict[str, Any]:
    from spectral.io import envi

    try:
        with warnings.catch_warnings(action="ignore"):
            found: dict[str, Any] = envi.read_envi_header(str(path))
    except envi.EnviException as error:
        raise ValueError(str(error)) from None
    return found | {"data type": np.dtype(envi.envi_to_dtype[found["data type"]])}


def _blocks(source: Source, header: dict[str, Any], data: Path) -> Iterator[Block]:
    lines, samples, bands = (int(header[key]) for key in ("lines", "samples", "bands"))
    library = "library" in header.get("file type", "").lower()
    if library:  # it has a spectrum a line, and calls its bands samples
        samples, bands = 1, samples
    shape = (lines, samples, bands)
    check_bands(bands, source.name)
    big_endian = int(header.get("byte order", 0))
    kind = header["data type"].newbyteorder(">" if big_endian else "<")
    offset = int(header.get("header offset", 0))
    _check_size(source, data, kind, offset, shape)
    grid = _wavelengths(source, header)
    bad_bands = np.array(header.get("bbl", [1] * bands), float) == 0
    names = None
    source.reading.columns["id"] = "spectra names" if library else "each pixel's place"
    if library:
        names = header.get("spectra names") or [f"{data.stem} {n + 1}" for n in range(lines)]
    if len(grid) != bands or len(bad_bands) != bands or (names and len(names) != lines):
        raise ValueError("its lists of wavelengths, bad bands or names do not match its sizes")
    full_scale = _full_scale(source, header, kind)
    ignored = float(header.get("data ignore value", "nan"))
    cube = RawCube(data, kind, offset, shape, "bip" if library else header["interleave"].lower())
    blocks = (
        _blanked(block, ignored, bad_bands) for block in cube_to_blocks(cube, grid, full_scale)
    )
    return _named(blocks, names) if names else blocks


def _check_size(
    source: Source, data: Path, kind: np.dtype[Any], offset: int, shape: tuple[int, ...]
) -> None:
    if min(shape) < 1 or offset < 0 or kind.kind == "c":
        raise ValueError("its sizes or its data type are impossible")
    promised = offset + math.prod(shape) * kind.itemsize
    held = data.stat().st_size
    if promised > held:
        raise InputError(
            f"{source.name}: the header promises {promised:,} bytes, and {data.name} holds {held:,}"
        )


def _wavelengths(source: Source, header: dict[str, Any]) -> NDArray[np.float64]:
    source.expect_wavelengths(header.get("wavelength units", ""))
    return np.array(header.get("wavelength") or source.wavelengths_from_settings(), float)


def _full_scale(source: Source, header: dict[str, Any], kind: np.dtype[Any]) -> float | None:
    full_scale = float(header.get("reflectance scale factor", 0)) or None
    if kind.kind in "iu" and not (full_scale or source.settings.scale):
        raise not_reflectance(source.name, "raw counts (integers, with no scale factor or --scale)")
    if "radiance" in str(header.get("z plot titles", "")).lower():
        raise not_reflectance(source.name, "radiance")
    for title in header.get("z plot titles", []):
        require_reflectance(source.name, quantity_of(title), title)
    return full_scale


def _blanked(block: Block, ignored: float, bad_bands: NDArray[np.bool_]) -> Block:
    """Mark what the header says to ignore as not measured."""
    with np.errstate(over="ignore"):
        values = block.values.astype(np.float32)
        values[values == np.float32(ignored)] = np.nan
    values[:, bad_bands] = np.nan
    return block._replace(values=values)


def _named(blocks: Iterator[Block], names: Sequence[str]) -> Iterator[Block]:
    start = 0
    for block in blocks:
        stop = start + len(block.values)
        yield block._replace(ids=names[start:stop], named=True)
        start = stop
