"""MATLAB and NumPy files: arrays with no fixed names. Nothing is unpickled."""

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
from dyelot.spectral.spectra.grids import FEWEST_BANDS, check_bands, is_grid
from dyelot.spectral.spectra.quantities import quantity_of, require_reflectance
from dyelot.spectral.spectra.readers.block import (
    BLOCK_VALUES,
    Block,
    Source,
    check_unpacked_size,
    cube_to_blocks,
)

_WAVELENGTHS = re.compile(r"wave.*|wl.?|lam(bda)?s?|nm|bands?", re.I)
_IDS = re.compile(r"(sample_?)?(id|name|label|sku)s?|samples", re.I)
_SPECTRA = re.compile(r"spectra.*|refl.*|cube|data|values|x|r", re.I)
_MAT_HEADER, _MAT_TAG = 128, 8  # bytes
_MAT_COMPRESSED = 15
_MAT_PEEK = 1024  # compressed bytes that are enough to unpack a tag
_ROUGHER = 2  # one axis of a square array must be this many times rougher than the other


def read_matlab(source: Source) -> Iterator[Block]:
    """Read a MAT-file up to version 7."""
    source.reading.dialect = "MATLAB"
    from scipy.io import loadmat

    try:
        check_unpacked_size(source.name, _matlab_bytes(source.path))
        variables = loadmat(source.path, appendmat=False, simplify_cells=True)
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(f"{source.name} is in MATLAB's format 7.3. Save it with '-v7'.") from None
    except Exception as error:  # the reader reports damage with every kind of exception
        raise InputError(f"{source.name} is not a readable MAT-file: {error}") from None
    for name, value in list(variables.items()):
        if isinstance(value, dict):  # a struct
            variables |= variables.pop(name)
    arrays = {
        name: np.asarray(value) for name, value in variables.items() if not name.startswith("__")
    }
    return _interpret(source, arrays)


def read_numpy(source: Source) -> Iterator[Block]:
    """Read an `.npy`, which needs `wavelengths`, or an `.npz`, which may hold them."""
    source.reading.dialect = "NumPy"
    try:
        check_unpacked_size(source.name, _zipped_bytes(source.path))
        loaded = np.load(source.path, mmap_mode="r", allow_pickle=False)
        arrays = {"spectra": _Mapped(loaded)} if isinstance(loaded, np.ndarray) else dict(loaded)
    except InputError:
        raise
    except Exception as error:  # NumPy and zipfile report damage with every kind of exception
        why = str(error)
        if "pickle" in why or "object" in why:
            why = "it holds Python objects"
        raise InputError(
            f"{source.name} is not a whole NumPy file of plain arrays: {why}"
        ) from None
    return _interpret(source, arrays)


def _zipped_bytes(path: Path) -> int:
    if path.suffix.lower() == ".npy" and not zipfile.is_zipfile(path):
        return 0
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _matlab_bytes(path: Path) -> int:
    """Return what a MAT-file's compressed variables unpack to. Each starts with its own size."""
    total = 0
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_MAT_HEADER)[-2:])
        while order and len(tag := file.read(_MAT_TAG)) == _MAT_TAG:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == _MAT_COMPRESSED:
                inner = zlib.decompressobj().decompress(file.read(_MAT_PEEK), _MAT_TAG)
                total += struct.unpack(f"{order}II", inner)[1]
            file.seek(end)
    return total


class _Mapped:
    """An `.npy` that is mapped anew for each slice, to spare memory."""

    def __init__(self, array: Any, axes: tuple[int, ...] | None = None) -> None:
        self._array = array
        self._axes = axes or tuple(range(array.ndim))
        self.shape = array.transpose(self._axes).shape
        self.ndim = array.ndim
        self.dtype = array.dtype
        self.size = array.size

    def transpose(self, axes: tuple[int, ...]) -> "_Mapped":
        return _Mapped(self._array, axes)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.array(np.load(self._array.filename, mmap_mode="r").transpose(self._axes)[rows])


def _one(source: Source, names: list[str], usual: re.Pattern[str], field: str) -> str | None:
    """Choose the array for a field: the user's, else one with a usual name, else the only one."""
    if wanted := source.settings.map.get(field):
        if wanted not in names:
            raise InputError(f"{source.name} has no array {wanted!r} fit to be the {field}")
        return wanted
    names = [name for name in names if usual.fullmatch(name)] or names
    if len(names) > 1:
        raise InputError(
            f"{source.name}: any of {', '.join(names)} could be the {field}. Name one with "
            f"--map {field}=NAME."
        )
    return names[0] if names else None


def _interpret(source: Source, arrays: Mapping[str, Any]) -> Iterator[Block]:
    numeric = {
        name: array
        for name, array in arrays.items()
        if array.dtype.kind in "fiu" and array.size >= FEWEST_BANDS
    }
    grid_name = _one(source, _possible_grids(numeric), _WAVELENGTHS, "wavelength")
    grid = np.ravel(numeric.pop(grid_name) if grid_name else source.wavelengths_from_settings())
    check_bands(len(grid), source.name)
    name = _one(source, _possible_spectra(numeric, len(grid)), _SPECTRA, "value")
    if name is None:
        raise InputError(f"{source.name} has no array of spectra with {len(grid)} bands")
    if "value" not in source.settings.map:
        require_reflectance(source.name, quantity_of(name), name)
    source.reading.columns |= {"wavelength": grid_name or "--wavelengths", "value": name}
    spectra = _bands_last(source, name, numeric[name], len(grid))
    if spectra.ndim == 3:
        yield from cube_to_blocks(spectra, grid, None)
    else:
        others = {other: array for other, array in arrays.items() if other not in (name, grid_name)}
        yield from _row_blocks(spectra, grid, _labels(source, others, spectra.shape[0]))


def _possible_grids(numeric: Mapping[str, Any]) -> list[str]:
    if len(numeric) < 2:  # a lone array must be the spectra
        return []
    vectors = [name for name, array in numeric.items() if array.size == max(array.shape)]
    return [name for name in vectors if not _IDS.fullmatch(name) and is_grid(numeric[name])]


def _possible_spectra(numeric: Mapping[str, Any], bands: int) -> list[str]:
    """Return the arrays with an axis of `bands`. A vector counts only if there is nothing else."""
    fitting = [name for name, array in numeric.items() if bands in array.shape and array.ndim <= 3]
    return [name for name in fitting if numeric[name].ndim > 1] or fitting


def _bands_last(source: Source, name: str, array: Any, bands: int) -> Any:
    """Return an array as (spectra, bands) or (lines, samples, bands)."""
    if array.ndim == 1:
        return array[:].reshape(1, bands)  # the slice reads a `_Mapped`
    if array.shape == (bands, bands):
        band_axis = _smoother_axis(source, name, np.asarray(array[:], float))
    elif array.shape[-1] == bands:
        band_axis = array.ndim - 1
    else:
        band_axis = array.shape.index(bands)
    other_axes = [axis for axis in range(array.ndim) if axis != band_axis]
    return array.transpose((*other_axes, band_axis))


def _smoother_axis(source: Source, name: str, square: NDArray[np.float64]) -> int:
    """A spectrum is smoother along its bands than across samples."""
    down = np.nanmean(np.abs(np.diff(square, n=2, axis=0)))
    across = np.nanmean(np.abs(np.diff(square, n=2, axis=1)))
    if max(across, down) <= _ROUGHER * min(across, down):
        raise InputError(f"{source.name}: {name} is square, so either axis could be the bands")
    return 1 if across < down else 0


def _labels(source: Source, arrays: Mapping[str, Any], count: int) -> NDArray[Any] | None:
    """Return the ids of `count` spectra: the array named for that, else the first of text."""
    lists = [name for name, array in arrays.items() if array.size == count and array.ndim < 3]
    if "sample_id" in source.settings.map:
        named = [name for name in lists if name == source.settings.map["sample_id"]]
    else:
        named = [name for name in lists if _IDS.fullmatch(name)]
    found = named or [name for name in lists if arrays[name].dtype.kind in "USO"]
    source.reading.columns["id"] = found[0] if found else "the row's number"
    return np.ravel(arrays[found[0]]) if found else None


def _row_blocks(spectra: Any, grid: NDArray[Any], labels: NDArray[Any] | None) -> Iterator[Block]:
    count = spectra.shape[0]
    step = max(BLOCK_VALUES // len(grid), 1)
    for start in range(0, count, step):
        stop = min(start + step, count)
        if labels is None:
            ids = [str(row + 1) for row in range(start, stop)]
        else:
            ids = [_as_text(label) for label in labels[start:stop].tolist()]
        yield Block(grid, spectra[start:stop], ids, named=labels is not None)


def _as_text(label: object) -> str:
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    return text.strip()
