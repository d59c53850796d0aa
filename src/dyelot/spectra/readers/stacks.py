"""A picture for each band: a multi-page TIFF, or a folder of greyscale pictures."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import imageio.v3 as iio
import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectra.grids import check_bands, is_grid
from dyelot.spectra.readers.block import Block, Source, cube_blocks, not_reflectance
from dyelot.spectra.readers.envi import RawCube

PICTURE_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".bmp")


def _number(path: Path) -> float | None:
    found = re.search(r"(\d+(?:\.\d+)?)\s*(?:nm)?$", path.stem, re.I)
    return float(found[1]) if found else None


def stack_in(folder: Path) -> list[Path]:
    """Return a folder's numbered pictures in order, if they are enough to be a stack of bands."""
    pictures = [
        p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and p.name[0] != "."
    ]
    numbered = sorted((n, path) for path in pictures if (n := _number(path)) is not None)
    paths = [path for _, path in numbered]
    return paths if len(paths) >= 3 and len(_pages(paths[0]).shape) == 2 else []


def _pages(path: Path) -> NDArray[Any]:
    """Return (height, width) for one grey page, and three axes for more."""
    tiff = path.suffix.lower().startswith(".tif")
    options: dict[str, Any] = {"plugin": "tifffile", "index": ...} if tiff else {"plugin": "pillow"}
    try:
        with path.open("rb") as file:  # imageio would take some names for URLs or devices
            pixels: NDArray[Any] = iio.imread(file, **options)
    except Exception as error:  # decoders report bad data with every kind of exception
        raise InputError(f"{path} is not a readable picture: {error}") from None
    while pixels.ndim > 2 and 1 in pixels.shape[: pixels.ndim - 2]:
        pixels = pixels.squeeze(pixels.shape.index(1))
    grey = (
        pixels.ndim == 3 and pixels.shape[2] in (3, 4) and (pixels[..., 0] == pixels[..., 2]).all()
    )
    return pixels[..., 0] if grey else pixels


def read_stack(source: Source) -> Iterator[Block]:
    """Read a folder of bands. Their names end in their wavelengths, unless those are given."""
    paths = stack_in(source.path)
    check_bands(len(paths), source.name)
    numbers = [_number(path) or 0.0 for path in paths]
    grid = (
        numbers
        if is_grid(numbers) and not source.settings.wavelengths
        else source.given_wavelengths()
    )
    if len(grid) != len(paths):
        raise InputError(f"{source.name} has {len(paths)} bands for {len(grid)} wavelengths")
    first, peak = _pages(paths[0]), 0.0
    with TemporaryDirectory(prefix="dyelot-") as folder:
        with (spool := Path(folder, "cube")).open("wb") as file:
            for path in paths:
                band = _pages(path)
                if (band.shape, band.dtype) != (first.shape, first.dtype):
                    raise InputError(f"{path} differs in size or depth from {paths[0].name}")
                band.tofile(file)
                peak = max(peak, band.max())
        cube = RawCube(spool, first.dtype, 0, (*first.shape, len(paths)), "bsq")
        yield from cube_blocks(cube, grid, _full_scale(source, first.dtype, peak))


def read_tiff(source: Source) -> Iterator[Block]:
    """Read a TIFF with a page, or a sample of each pixel, for each band."""
    grid, pixels = source.given_wavelengths(), _pages(source.path)
    if pixels.ndim != 3 or len(grid) not in (pixels.shape[0], pixels.shape[2]):
        raise InputError(
            f"{source.name} has the shape {pixels.shape}, which lacks {len(grid)} bands"
        )
    cube = np.moveaxis(pixels, 0, 2) if len(pixels) == len(grid) else pixels
    return cube_blocks(cube, grid, _full_scale(source, pixels.dtype, pixels.max()))


def _full_scale(source: Source, kind: np.dtype[Any], peak: float) -> float | None:
    """A picture's white is 100%, unless the values never come near it, as a sensor's counts."""
    if kind.kind == "f" or source.settings.scale:
        return None
    white = 255 if kind.itemsize == 1 else 65535
    if not white / 4 < peak <= white:
        raise not_reflectance(source.name, f"raw counts (up to {peak:,.0f}, with no --scale)")
    source.notes.append(f"{source.name}: {white:,}, its pictures' white, was taken as 100%.")
    return white
