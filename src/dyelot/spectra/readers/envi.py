"""ENVI spectral libraries and cubes. The `spectral` package reads the header."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectra.grids import check_bands
from dyelot.spectra.readers.block import Block, Source, cube_blocks, not_reflectance

DATA_SUFFIXES = (".sli", ".raw", ".img", ".dat", ".bin", ".bil", ".bip", ".bsq", ".hyspex", "")
_AXES = {"bsq": (1, 2, 0), "bil": (0, 2, 1), "bip": (0, 1, 2)}  # to lines, samples, bands


def _sibling(path: Path, names: list[str]) -> Path | None:
    tried = (path.with_name(spelt) for name in names for spelt in (name, _upper_suffix(name)))
    return next((other for other in tried if other != path and other.is_file()), None)


def _upper_suffix(name: str) -> str:
    return name.removesuffix(Path(name).suffix) + Path(name).suffix.upper()


def header_of(path: Path) -> Path | None:
    """Return the header that belongs to a data file, if it has one."""
    if path.suffix.lower() not in DATA_SUFFIXES:
        return None
    return _sibling(path, [f"{path.name}.hdr", f"{path.stem}.hdr"])


class RawCube:
    """A file's values as (lines, samples, bands). Each slice maps it anew, to spare memory."""

    def __init__(
        self, path: Path, kind: np.dtype[Any], offset: int, shape: tuple[int, ...], order: str
    ) -> None:
        self.shape, self._file, self._axes = shape, (path, kind, offset), _AXES[order]

    def __getitem__(self, lines: slice) -> NDArray[Any]:
        stored = tuple(self.shape[axis] for axis in np.argsort(self._axes))
        path, kind, offset = self._file
        return np.array(
            np.memmap(path, kind, "r", offset, stored).transpose(self._axes)[lines], order="C"
        )


def read_envi(source: Source) -> Iterator[Block]:
    """Read from the header or from the data file, whichever was named."""
    path = source.path
    if path.suffix.lower() == ".hdr":
        header, data = path, _sibling(path, [path.stem + suffix for suffix in DATA_SUFFIXES])
    else:
        header, data = header_of(path) or path, path
    if data is None or data == header:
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
    shape = (lines, 1, samples) if library else (lines, samples, bands)
    check_bands(shape[2], source.name)
    kind = header["data type"].newbyteorder(">" if int(header.get("byte order", 0)) else "<")
    offset = int(header.get("header offset", 0))
    promised, held = offset + math.prod(shape) * kind.itemsize, data.stat().st_size
    if min(shape) < 1 or offset < 0 or kind.kind == "c":
        raise ValueError("its sizes or its data type are impossible")
    if promised > held:
        raise InputError(
            f"{source.name}: the header promises {promised:,} bytes, and {data.name} holds {held:,}"
        )
    if any(
        word in header.get("wavelength units", "").lower() for word in ("number", "hz", "index")
    ):
        raise InputError(
            f"{source.name} has bands in {header['wavelength units']}, not wavelengths"
        )
    grid = np.array(header.get("wavelength") or source.given_wavelengths(), float)
    good = np.array(header.get("bbl", [1] * shape[2]), float) != 0
    names = header.get("spectra names") or [f"{data.stem} {n + 1}" for n in range(lines * library)]
    if not len(grid) == len(good) == shape[2] or (library and len(names) != lines):
        raise ValueError("its lists of wavelengths, bad bands or names do not match its sizes")
    full_scale = float(header.get("reflectance scale factor", 0)) or None
    if kind.kind in "iu" and not (full_scale or source.settings.scale):
        raise not_reflectance(source.name, "raw counts (integers, with no scale factor or --scale)")
    if "radiance" in str(header.get("z plot titles", "")).lower():
        raise not_reflectance(source.name, "radiance")
    ignored = float(header.get("data ignore value", "nan"))
    cube = RawCube(data, kind, offset, shape, "bip" if library else header["interleave"].lower())

    def cleaned() -> Iterator[Block]:
        done = 0
        for block in cube_blocks(cube, grid, full_scale):
            with np.errstate(over="ignore"):
                values = block.values.astype(np.float32)
                values[values == np.float32(ignored)] = values[:, ~good] = np.nan
            ids = names[done : done + len(values)] if library else block.ids
            yield block._replace(values=values, ids=ids, named=library)
            done += len(values)

    return cleaned()
