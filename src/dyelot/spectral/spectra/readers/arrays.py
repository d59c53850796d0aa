"""Read spectra from MATLAB and NumPy files.

The arrays in these files have no fixed names, so their roles are inferred from their shapes and
names. Nothing is unpickled.
"""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import MIN_BANDS, check_band_count, is_wavelength_grid
from dyelot.spectral.spectra.quantities import parse_quantity, require_reflectance
from dyelot.spectral.spectra.readers.block import (
    VALUES_PER_BLOCK,
    Block,
    Source,
    check_unpacked_size,
    cube_to_blocks,
)

_WAVELENGTH_ARRAY_NAME = re.compile(r"wave.*|wl.?|lam(bda)?s?|nm|bands?", re.I)
_ID_ARRAY_NAME = re.compile(r"(sample_?)?(id|name|label|sku)s?|samples", re.I)
_SPECTRA_ARRAY_NAME = re.compile(r"spectra.*|refl.*|cube|data|values|x|r", re.I)
_MAT_HEADER_BYTES, _MAT_TAG_BYTES = 128, 8
_MAT_COMPRESSED_TYPE = 15  # the type code of a compressed variable
_MAT_PEEK_BYTES = 1024  # enough compressed bytes to unpack a variable's tag
_MIN_ROUGHNESS_RATIO = 2  # one axis of a square array must be this many times rougher


def read_matlab(source: Source) -> Iterator[Block]:
    """Read the spectra in a MATLAB MAT-file of version 7 or earlier."""
    source.reading.dialect = "MATLAB"
    from scipy.io import loadmat

    try:
        check_unpacked_size(source.name, _matlab_unpacked_bytes(source.path))
        variables = loadmat(source.path, appendmat=False, simplify_cells=True)
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(
            f"{source.name} is in MATLAB's format 7.3, which dyelot cannot read. Save it "
            "again in MATLAB with the option '-v7'."
        ) from None
    except Exception as error:  # SciPy raises many types of exception for a damaged file
        raise InputError(f"{source.name} is not a readable MAT-file: {error}") from None
    for name, value in list(variables.items()):
        if isinstance(value, dict):  # replace a MATLAB struct with its fields
            variables |= variables.pop(name)
    arrays = {
        name: np.asarray(value) for name, value in variables.items() if not name.startswith("__")
    }
    return _arrays_to_blocks(source, arrays)


def read_numpy(source: Source) -> Iterator[Block]:
    """Read the spectra in a NumPy `.npy` or `.npz` file.

    An `.npy` file needs `--wavelengths`, whereas an `.npz` file may hold its own wavelengths.
    """
    source.reading.dialect = "NumPy"
    try:
        check_unpacked_size(source.name, _npz_unpacked_bytes(source.path))
        loaded = np.load(source.path, mmap_mode="r", allow_pickle=False)
        arrays = (
            {"spectra": _LazyNpyArray(loaded)} if isinstance(loaded, np.ndarray) else dict(loaded)
        )
    except InputError:
        raise
    except Exception as error:  # NumPy and zipfile raise many types of exception for a damaged file
        reason = str(error)
        if "pickle" in reason or "object" in reason:
            reason = "it holds Python objects"
        raise InputError(
            f"{source.name} is not a readable NumPy file of plain arrays: {reason}"
        ) from None
    return _arrays_to_blocks(source, arrays)


def _npz_unpacked_bytes(path: Path) -> int:
    """Return the unpacked size of an `.npz` archive, or 0 for a plain `.npy` file."""
    if path.suffix.lower() == ".npy" and not zipfile.is_zipfile(path):
        return 0
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _matlab_unpacked_bytes(path: Path) -> int:
    """Return the total unpacked size of a MAT-file's compressed variables.

    Each variable starts with a tag that gives its size, so only that tag is decompressed.
    """
    total = 0
    with path.open("rb") as file:
        byte_order = {b"IM": "<", b"MI": ">"}.get(file.read(_MAT_HEADER_BYTES)[-2:])
        while byte_order and len(tag := file.read(_MAT_TAG_BYTES)) == _MAT_TAG_BYTES:
            type_code, size = struct.unpack(f"{byte_order}II", tag)
            end = file.tell() + size
            if type_code == _MAT_COMPRESSED_TYPE:
                inner_tag = zlib.decompressobj().decompress(
                    file.read(_MAT_PEEK_BYTES), _MAT_TAG_BYTES
                )
                total += struct.unpack(f"{byte_order}II", inner_tag)[1]
            file.seek(end)
    return total


class _LazyNpyArray:
    """An `.npy` array that is memory-mapped again for each slice, to keep memory use low."""

    def __init__(self, array: Any, axes: tuple[int, ...] | None = None) -> None:
        self._array = array
        self._axes = axes or tuple(range(array.ndim))
        self.shape = array.transpose(self._axes).shape
        self.ndim = array.ndim
        self.dtype = array.dtype
        self.size = array.size

    def transpose(self, axes: tuple[int, ...]) -> "_LazyNpyArray":
        """Return a view with the file's axes in the order `axes`, without reading any data."""
        return _LazyNpyArray(self._array, axes)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        """Read a slice of the first axis from the file, and return it as an array in memory."""
        return np.array(np.load(self._array.filename, mmap_mode="r").transpose(self._axes)[rows])


def _choose_array(
    source: Source, candidates: list[str], usual_name: re.Pattern[str], field: str
) -> str | None:
    """Return the name of the array that holds `field`, or None if there is no candidate.

    The user's `--map` choice comes first, then a candidate that matches `usual_name`, then the
    only candidate. Raises `InputError` if the choice is ambiguous.
    """
    if mapped_name := source.settings.map.get(field):
        if mapped_name not in candidates:
            raise InputError(
                f"{source.name} has no array {mapped_name!r} that can be used as the {field} "
                f"array. Check the name in --map {field}=NAME, and the array's shape and values."
            )
        return mapped_name
    candidates = [name for name in candidates if usual_name.fullmatch(name)] or candidates
    if len(candidates) > 1:
        raise InputError(
            f"{source.name}: any of the arrays {', '.join(candidates)} could be the {field} "
            f"array. Choose one with --map {field}=NAME."
        )
    return candidates[0] if candidates else None


def _arrays_to_blocks(source: Source, arrays: Mapping[str, Any]) -> Iterator[Block]:
    """Work out which arrays hold the wavelengths, spectra and ids, and yield blocks of spectra."""
    numeric = {
        name: array
        for name, array in arrays.items()
        if array.dtype.kind in "fiu" and array.size >= MIN_BANDS
    }
    grid_name = _choose_array(
        source, _wavelength_candidates(numeric), _WAVELENGTH_ARRAY_NAME, "wavelength"
    )
    grid = np.ravel(numeric.pop(grid_name) if grid_name else source.wavelengths_from_settings())
    check_band_count(len(grid), source.name)
    spectra_name = _choose_array(
        source, _spectra_candidates(numeric, len(grid)), _SPECTRA_ARRAY_NAME, "value"
    )
    if spectra_name is None:
        raise InputError(
            f"{source.name} has no array of spectra with {len(grid)} bands, one for each "
            "wavelength. Check that the wavelengths belong to these spectra."
        )
    if "value" not in source.settings.map:
        require_reflectance(source.name, parse_quantity(spectra_name), spectra_name)
    source.reading.columns |= {"wavelength": grid_name or "--wavelengths", "value": spectra_name}
    spectra = _move_bands_to_last_axis(source, spectra_name, numeric[spectra_name], len(grid))
    if spectra.ndim == 3:
        yield from cube_to_blocks(spectra, grid, None)
    else:
        others = {
            name: array for name, array in arrays.items() if name not in (spectra_name, grid_name)
        }
        yield from _matrix_to_blocks(
            spectra, grid, _find_id_array(source, others, spectra.shape[0])
        )


def _wavelength_candidates(numeric: Mapping[str, Any]) -> list[str]:
    """Return the names of the vectors whose values could be a wavelength grid."""
    if len(numeric) < 2:  # a file's only array must be the spectra
        return []
    vectors = [name for name, array in numeric.items() if array.size == max(array.shape)]
    return [
        name
        for name in vectors
        if not _ID_ARRAY_NAME.fullmatch(name) and is_wavelength_grid(numeric[name])
    ]


def _spectra_candidates(numeric: Mapping[str, Any], bands: int) -> list[str]:
    """Return the names of the arrays that have an axis of length `bands`.

    Vectors are returned only if no matrix or cube has such an axis.
    """
    matching = [name for name, array in numeric.items() if bands in array.shape and array.ndim <= 3]
    return [name for name in matching if numeric[name].ndim > 1] or matching


def _move_bands_to_last_axis(source: Source, name: str, array: Any, bands: int) -> Any:
    """Return the array with shape (spectra, bands) or (lines, samples, bands)."""
    if array.ndim == 1:
        return array[:].reshape(1, bands)  # slicing loads a `_LazyNpyArray`
    if array.shape == (bands, bands):
        band_axis = _band_axis_of_square(source, name, np.asarray(array[:], float))
    elif array.shape[-1] == bands:
        band_axis = array.ndim - 1
    else:
        band_axis = array.shape.index(bands)
    other_axes = [axis for axis in range(array.ndim) if axis != band_axis]
    return array.transpose((*other_axes, band_axis))


def _band_axis_of_square(source: Source, name: str, square: NDArray[np.float64]) -> int:
    """Return the axis of a square matrix that runs along the bands, or raise if that is unclear.

    Values change more smoothly from band to band than from sample to sample. Roughness is measured
    as the mean absolute second difference.
    """
    roughness_down = np.nanmean(np.abs(np.diff(square, n=2, axis=0)))
    roughness_across = np.nanmean(np.abs(np.diff(square, n=2, axis=1)))
    if max(roughness_across, roughness_down) <= _MIN_ROUGHNESS_RATIO * min(
        roughness_across, roughness_down
    ):
        raise InputError(
            f"{source.name}: the array {name} is square, so dyelot cannot tell whether its "
            "rows or its columns are the spectra. Save the spectra as a table with "
            "wavelength headings."
        )
    return 1 if roughness_across < roughness_down else 0


def _find_id_array(source: Source, arrays: Mapping[str, Any], count: int) -> NDArray[Any] | None:
    """Return the array that holds the ids of `count` spectra, or None if there is none.

    An array that the user mapped, or whose name suggests ids, is preferred to the first text array.
    """
    candidates = [name for name, array in arrays.items() if array.size == count and array.ndim < 3]
    if "sample_id" in source.settings.map:
        preferred = [name for name in candidates if name == source.settings.map["sample_id"]]
    else:
        preferred = [name for name in candidates if _ID_ARRAY_NAME.fullmatch(name)]
    matches = preferred or [name for name in candidates if arrays[name].dtype.kind in "USO"]
    source.reading.columns["id"] = matches[0] if matches else "the row's number"
    return np.ravel(arrays[matches[0]]) if matches else None


def _matrix_to_blocks(
    spectra: Any, grid: NDArray[Any], labels: NDArray[Any] | None
) -> Iterator[Block]:
    """Yield a (spectra, bands) matrix as blocks. The ids are `labels`, or row numbers from 1."""
    count = spectra.shape[0]
    rows_per_block = max(VALUES_PER_BLOCK // len(grid), 1)
    for start in range(0, count, rows_per_block):
        stop = min(start + rows_per_block, count)
        if labels is None:
            ids = [str(row + 1) for row in range(start, stop)]
        else:
            ids = [_label_to_text(label) for label in labels[start:stop].tolist()]
        yield Block(grid, spectra[start:stop], ids, has_real_ids=labels is not None)


def _label_to_text(label: object) -> str:
    """Return a sample's id from an array as trimmed text, decoding it if it is bytes."""
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    return text.strip()
