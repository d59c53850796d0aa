"""Read ENVI spectral libraries and hyperspectral cubes.

An ENVI file is a pair: a text `.hdr` header, which the `spectral` package parses, and a raw binary
data file.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import check_band_count
from dyelot.spectral.spectra.quantities import (
    not_reflectance_error,
    parse_quantity,
    require_reflectance,
)
from dyelot.spectral.spectra.readers.block import Block, Source, cube_to_blocks

DATA_SUFFIXES = (".sli", ".raw", ".img", ".dat", ".bin", ".bil", ".bip", ".bsq", ".hyspex", "")
# For each interleave, the transposition from the stored order to (lines, samples, bands).
_AXES_BY_INTERLEAVE = {"bsq": (1, 2, 0), "bil": (0, 2, 1), "bip": (0, 1, 2)}


def _find_sibling_file(path: Path, names: list[str]) -> Path | None:
    """Return the first of `names` that exists beside `path`, also trying an upper-case suffix."""
    for name in names:
        for variant in (name, _with_uppercase_suffix(name)):
            sibling = path.with_name(variant)
            if sibling != path and sibling.is_file():
                return sibling
    return None


def _with_uppercase_suffix(name: str) -> str:
    """Return a file name with its extension in upper case: `scan.HDR` for `scan.hdr`."""
    return name.removesuffix(Path(name).suffix) + Path(name).suffix.upper()


def find_envi_header(path: Path) -> Path | None:
    """Return the `.hdr` file beside an ENVI data file, or None if `path` has no such header."""
    if path.suffix.lower() not in DATA_SUFFIXES:
        return None
    return _find_sibling_file(path, [f"{path.name}.hdr", f"{path.stem}.hdr"])


class RawCube:
    """A raw binary file that is sliced like an array of shape (lines, samples, bands).

    The file is memory-mapped again for each slice, to keep memory use low. `offset` is the count of
    bytes before the data, and `interleave` is ENVI's storage order: "bsq", "bil" or "bip".
    """

    def __init__(
        self, path: Path, dtype: np.dtype[Any], offset: int, shape: tuple[int, ...], interleave: str
    ) -> None:
        self.shape = shape
        self._path = path
        self._dtype = dtype
        self._offset = offset
        self._axes = _AXES_BY_INTERLEAVE[interleave]

    def __getitem__(self, lines: slice) -> NDArray[Any]:
        """Read some lines of the image from the file, with shape (lines, samples, bands)."""
        stored_shape = tuple(self.shape[axis] for axis in np.argsort(self._axes))
        stored = np.memmap(self._path, self._dtype, "r", self._offset, stored_shape)
        return np.array(stored.transpose(self._axes)[lines], order="C")


def read_envi(source: Source) -> Iterator[Block]:
    """Read an ENVI library or cube. The source may be either the header or the data file."""
    source.reading.dialect = "ENVI"
    path = source.path
    if path.suffix.lower() == ".hdr":
        header_path: Path | None = path
        data_path = _find_sibling_file(path, [path.stem + suffix for suffix in DATA_SUFFIXES])
    else:
        header_path = find_envi_header(path)
        data_path = path
    if header_path is None or data_path is None:
        raise InputError(
            f"{source.name}: ENVI needs both a .hdr header and its data file, with the same "
            "name and in the same folder, but one of them is missing"
        )
    try:
        return _read_data(source, _read_header(header_path), data_path)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(
            f"{header_path}: the ENVI header has a problem with {error}. If that is the name of a "
            "field, add the missing field. If it is a field's value, dyelot does not support it."
        ) from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{header_path} is not a valid ENVI header: {error}") from None


def _read_header(path: Path) -> dict[str, Any]:
    """Parse an ENVI header into a dict, with its "data type" converted to a NumPy dtype."""
    from spectral.io import envi

    try:
        with warnings.catch_warnings(action="ignore"):
            header: dict[str, Any] = envi.read_envi_header(str(path))
    except envi.EnviException as error:
        raise ValueError(str(error)) from None
    return header | {"data type": np.dtype(envi.envi_to_dtype[header["data type"]])}


def _read_data(source: Source, header: dict[str, Any], data_path: Path) -> Iterator[Block]:
    """Validate an ENVI header against its data file, and return an iterator over the spectra."""
    lines, samples, bands = (int(header[key]) for key in ("lines", "samples", "bands"))
    is_library = "library" in header.get("file type", "").lower()
    if is_library:  # a library has one spectrum per line, and its header calls the bands "samples"
        samples, bands = 1, samples
    shape = (lines, samples, bands)
    check_band_count(bands, source.name)
    big_endian = int(header.get("byte order", 0))
    dtype = header["data type"].newbyteorder(">" if big_endian else "<")
    offset = int(header.get("header offset", 0))
    _check_data_size(source, data_path, dtype, offset, shape)
    grid = _wavelengths(source, header)
    bad_bands = np.array(header.get("bbl", [1] * bands), float) == 0  # "bbl" is the bad band list
    names = None
    source.reading.columns["id"] = "spectra names" if is_library else "each pixel's position"
    if is_library:
        names = header.get("spectra names") or [f"{data_path.stem} {n + 1}" for n in range(lines)]
    if len(grid) != bands or len(bad_bands) != bands or (names and len(names) != lines):
        raise ValueError(
            "a list has the wrong length. The lists 'wavelength' and 'bbl' (bad bands) need one "
            "entry per band, and 'spectra names' needs one per spectrum."
        )
    full_scale = _full_scale(source, header, dtype)
    ignore_value = float(header.get("data ignore value", "nan"))
    cube = RawCube(
        data_path, dtype, offset, shape, "bip" if is_library else header["interleave"].lower()
    )
    blocks = (
        _mask_bad_values(block, ignore_value, bad_bands)
        for block in cube_to_blocks(cube, grid, full_scale)
    )
    return _with_names_as_ids(blocks, names) if names else blocks


def _check_data_size(
    source: Source, data_path: Path, dtype: np.dtype[Any], offset: int, shape: tuple[int, ...]
) -> None:
    """Raise if the header's shape, offset or type is invalid, or the data file is too short."""
    if min(shape) < 1 or offset < 0 or dtype.kind == "c":
        raise ValueError(
            "the fields 'lines', 'samples' and 'bands' must be positive, 'header offset' must not "
            "be negative, and 'data type' must not be a type of complex number"
        )
    expected_bytes = offset + math.prod(shape) * dtype.itemsize
    actual_bytes = data_path.stat().st_size
    if expected_bytes > actual_bytes:
        raise InputError(
            f"{source.name}: the ENVI header declares {expected_bytes:,} bytes, but the data "
            f"file {data_path.name} has only {actual_bytes:,}. It may be cut short."
        )


def _wavelengths(source: Source, header: dict[str, Any]) -> NDArray[np.float64]:
    """Return the wavelengths in an ENVI header, or the `--wavelengths` setting if it has none."""
    source.expect_wavelengths(header.get("wavelength units", ""))
    return np.array(header.get("wavelength") or source.wavelengths_from_settings(), float)


def _full_scale(source: Source, header: dict[str, Any], dtype: np.dtype[Any]) -> float | None:
    """Return the value that means 100% reflectance, or None if the ENVI header does not state it.

    Raises `InputError` if the header shows that the data are raw counts or another quantity.
    """
    full_scale = float(header.get("reflectance scale factor", 0)) or None
    if dtype.kind in "iu" and not (full_scale or source.settings.scale):
        raise not_reflectance_error(
            source.name, "raw counts (integers, with no scale factor or --scale)"
        )
    if "radiance" in str(header.get("z plot titles", "")).lower():
        raise not_reflectance_error(source.name, "radiance")
    for title in header.get("z plot titles", []):
        require_reflectance(source.name, parse_quantity(title), title)
    return full_scale


def _mask_bad_values(block: Block, ignore_value: float, bad_bands: NDArray[np.bool_]) -> Block:
    """Return the block with NaN in the bad bands, and wherever a value equals `ignore_value`."""
    with np.errstate(over="ignore"):
        values = block.values.astype(np.float32)
        values[values == np.float32(ignore_value)] = np.nan
    values[:, bad_bands] = np.nan
    return block._replace(values=values)


def _with_names_as_ids(blocks: Iterator[Block], names: Sequence[str]) -> Iterator[Block]:
    """Yield the blocks with their ids replaced by `names`, which has one name per spectrum."""
    start = 0
    for block in blocks:
        stop = start + len(block.values)
        yield block._replace(ids=names[start:stop], has_real_ids=True)
        start = stop
