"""MATLAB and NumPy files: arrays with no fixed names. Nothing is unpickled."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectra.grids import check_bands, is_grid
from dyelot.spectra.readers.block import BLOCK_VALUES, Block, Source, cube_blocks

_WAVELENGTHS = re.compile(r"wave.*|wl.?|lam(bda)?s?|nm|bands?", re.I)
_IDS = re.compile(r"(sample_?)?(id|name|label|sku)s?|samples", re.I)
_SPECTRA = re.compile(r"spectra.*|refl.*|cube|data|values|x|r", re.I)


def read_matlab(source: Source) -> Iterator[Block]:
    """Read a MAT-file up to version 7."""
    from scipy.io import loadmat

    try:
        variables = loadmat(source.path, appendmat=False, simplify_cells=True)
    except NotImplementedError:
        raise InputError(f"{source.name} is in MATLAB's format 7.3. Save it with '-v7'.") from None
    except Exception as error:  # the reader reports damage with every kind of exception
        raise InputError(f"{source.name} is not a readable MAT-file: {error}") from None
    for name, value in list(variables.items()):
        if isinstance(value, dict):  # a struct
            variables |= variables.pop(name)
    return _interpret(source, {n: np.asarray(v) for n, v in variables.items() if n[:2] != "__"})


def read_numpy(source: Source) -> Iterator[Block]:
    """Read an `.npy`, which needs `wavelengths`, or an `.npz`, which may hold them."""
    try:
        loaded = np.load(source.path, mmap_mode="r", allow_pickle=False)
        arrays = {"spectra": _Mapped(loaded)} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # NumPy and zipfile report damage with every kind of exception
        why = (
            "it holds Python objects" if "pickle" in str(error) or "object" in str(error) else error
        )
        raise InputError(
            f"{source.name} is not a whole NumPy file of plain arrays: {why}"
        ) from None
    return _interpret(source, arrays)


class _Mapped:
    """An `.npy` that is mapped anew for each slice, to spare memory."""

    def __init__(self, array: Any, axes: tuple[int, ...] | None = None) -> None:
        self._array, self._axes = array, axes or tuple(range(array.ndim))
        self.shape, self.ndim = array.transpose(self._axes).shape, array.ndim
        self.dtype, self.size = array.dtype, array.size

    def transpose(self, axes: tuple[int, ...]) -> "_Mapped":
        return _Mapped(self._array, axes)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return np.array(np.load(self._array.filename, mmap_mode="r").transpose(self._axes)[rows])


def _one(source: Source, names: list[str], usual: re.Pattern[str], field: str) -> str | None:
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
        if array.dtype.kind in "fiu" and array.size > 2
    }
    rows = [
        n
        for n, a in numeric.items()
        if not _IDS.fullmatch(n) and len(numeric) > 1 and a.size == max(a.shape) and is_grid(a)
    ]
    axis_name = _one(source, rows, _WAVELENGTHS, "wavelength")
    grid = np.ravel(numeric.pop(axis_name) if axis_name else source.given_wavelengths())
    check_bands(len(grid), source.name)
    fitting = [
        name for name, array in numeric.items() if len(grid) in array.shape and array.ndim <= 3
    ]
    name = _one(source, [n for n in fitting if numeric[n].ndim > 1] or fitting, _SPECTRA, "value")
    if name is None:
        raise InputError(f"{source.name} has no array of spectra with {len(grid)} bands")
    array = numeric[name] if numeric[name].ndim > 1 else numeric[name][:][None]
    if (
        array.shape == (len(grid),) * 2
    ):  # a spectrum is smoother along its bands than across samples
        values = np.asarray(array[:], float)
        by_rows, by_columns = (np.nanmean(np.abs(np.diff(values, 2, axis))) for axis in (1, 0))
        if max(by_rows, by_columns) <= 2 * min(by_rows, by_columns):
            raise InputError(f"{source.name}: {name} is square, so either axis could be the bands")
        bands = int(by_rows < by_columns)
    else:
        bands = array.ndim - 1 if array.shape[-1] == len(grid) else array.shape.index(len(grid))
    array = array.transpose((*(axis for axis in range(array.ndim) if axis != bands), bands))
    if array.ndim == 3:
        yield from cube_blocks(array, grid, None)
        return
    count, step = array.shape[0], max(BLOCK_VALUES // len(grid), 1)
    lists = {
        n: a
        for n, a in arrays.items()
        if a.size == count and a.ndim < 3 and n not in (name, axis_name)
    }
    usual = [
        n
        for n in lists
        if n == source.settings.map.get("sample_id", n if _IDS.fullmatch(n) else "")
    ]
    texts = [lists[n] for n in usual or lists if usual or lists[n].dtype.kind in "USO"]
    for start in range(0, count, step):
        stop = min(start + step, count)
        labels = np.ravel(texts[0])[start:stop].tolist() if texts else range(start + 1, stop + 1)
        ids = [
            (i.decode(errors="replace") if isinstance(i, bytes) else str(i)).strip() for i in labels
        ]
        yield Block(grid, array[start:stop], ids, named=bool(texts))
