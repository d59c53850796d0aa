"""A picture for each band: a multi-page TIFF, or a folder of greyscale pictures."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import imageio.v3 as iio
import numpy as np
import tifffile
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.grids import FEWEST_BANDS, check_bands, is_grid
from dyelot.spectral.spectra.quantities import (
    not_reflectance,
)
from dyelot.spectral.spectra.readers.block import Block, Source, check_unpacked_size, cube_to_blocks
from dyelot.spectral.spectra.readers.envi import RawCube

PICTURE_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".bmp")
_DIMMEST = 0.25  # pictures whose peak is no more than this share of white hold raw counts


def _number_in_name(path: Path) -> float | None:
    found = re.search(r"(\d+(?:\.\d+)?)\s*(?:nm)?$", path.stem, re.I)
    return float(found[1]) if found else None


def find_band_images(folder: Path) -> list[Path]:
    """Return a folder's numbered pictures in order, if they are enough to be a stack of bands."""
    numbered = []
    for path in folder.iterdir():
        is_picture = path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")
        if is_picture and (number := _number_in_name(path)) is not None:
            numbered.append((number, path))
    paths = [path for _, path in sorted(numbered)]
    if len(paths) >= FEWEST_BANDS and _pages(paths[0]).ndim == 2:
        return paths
    return []


def _tiff_bytes(path: Path) -> int:
    """Return the size of a TIFF's pixels, from its directories alone."""
    with tifffile.TiffFile(path) as tiff:
        return sum(series.nbytes for series in tiff.series)


def _pages(path: Path) -> NDArray[Any]:
    """Return (height, width) for one grey page, and three axes for more."""
    tiff = path.suffix.lower().startswith(".tif")
    options: dict[str, Any] = {"plugin": "tifffile", "index": ...} if tiff else {"plugin": "pillow"}
    try:
        check_unpacked_size(str(path), _tiff_bytes(path) if tiff else 0)
        with path.open("rb") as file:  # imageio would take some names for URLs or devices
            pixels: NDArray[Any] = iio.imread(file, **options)
    except InputError:
        raise
    except Exception as error:  # decoders report bad data with every kind of exception
        raise InputError(f"{path} is not a readable picture: {error}") from None
    while 1 in pixels.shape[:-2]:  # leading axes that hold only one page
        pixels = pixels.squeeze(pixels.shape.index(1))
    has_channels = pixels.ndim == 3 and pixels.shape[2] in (3, 4)  # RGB or RGBA
    if has_channels and (pixels[..., 0] == pixels[..., 2]).all():  # grey, saved as colour
        return pixels[..., 0]
    return pixels


def read_image_stack(source: Source) -> Iterator[Block]:
    """Read a folder of bands. Their names end in their wavelengths, unless those are given."""
    source.reading.dialect = "a picture for each band"
    source.reading.columns["id"] = "each pixel's place"
    paths = find_band_images(source.path)
    check_bands(len(paths), source.name)
    numbers = [_number_in_name(path) or 0.0 for path in paths]
    names_serve = is_grid(numbers) and not source.settings.wavelengths
    grid = numbers if names_serve else source.wavelengths_from_settings()
    if len(grid) != len(paths):
        raise InputError(f"{source.name} has {len(paths)} bands for {len(grid)} wavelengths")
    first = _pages(paths[0])
    peak = 0.0
    with TemporaryDirectory(prefix="dyelot-") as folder:
        spool = Path(folder, "cube")
        with spool.open("wb") as file:
            for path in paths:
                band = _pages(path)
                if (band.shape, band.dtype) != (first.shape, first.dtype):
                    raise InputError(f"{path} differs in size or depth from {paths[0].name}")
                band.tofile(file)
                peak = max(peak, band.max())
        cube = RawCube(spool, first.dtype, 0, (*first.shape, len(paths)), "bsq")
        yield from cube_to_blocks(cube, grid, _full_scale(source, first.dtype, peak))


def read_tiff(source: Source) -> Iterator[Block]:
    """Read a TIFF with a page, or a sample of each pixel, for each band."""
    source.reading.dialect = "a TIFF of bands"
    source.reading.columns["id"] = "each pixel's place"
    grid = source.wavelengths_from_settings()
    pixels = _pages(source.path)
    if pixels.ndim != 3 or len(grid) not in (pixels.shape[0], pixels.shape[2]):
        raise InputError(
            f"{source.name} has the shape {pixels.shape}, which lacks {len(grid)} bands"
        )
    cube = np.moveaxis(pixels, 0, 2) if len(pixels) == len(grid) else pixels
    return cube_to_blocks(cube, grid, _full_scale(source, pixels.dtype, pixels.max()))


def _full_scale(source: Source, kind: np.dtype[Any], peak: float) -> float | None:
    """A picture's white is 100%, unless the values never come near it, as a sensor's counts."""
    if kind.kind == "f" or source.settings.scale:
        return None
    white = 255 if kind.itemsize == 1 else 65535
    if not _DIMMEST * white < peak <= white:
        raise not_reflectance(source.name, f"raw counts (up to {peak:,.0f}, with no --scale)")
    source.notes.append(f"{source.name}: {white:,}, its pictures' white, was taken as 100%.")
    return white
