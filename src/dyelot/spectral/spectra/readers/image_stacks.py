"""Read hyperspectral cubes stored as one greyscale image per band, in a folder or in a TIFF."""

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
from dyelot.spectral.spectra.grids import MIN_BANDS, check_band_count, is_wavelength_grid
from dyelot.spectral.spectra.quantities import (
    not_reflectance_error,
)
from dyelot.spectral.spectra.readers.block import Block, Source, check_unpacked_size, cube_to_blocks
from dyelot.spectral.spectra.readers.envi import RawCube

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".bmp")
_MIN_PEAK_SHARE = 0.25  # images whose peak is no more than this share of white hold raw counts


def _number_in_name(path: Path) -> float | None:
    """Return the number at the end of a file's name, such as 400 for `cloth_400nm.png`."""
    match = re.search(r"(\d+(?:\.\d+)?)\s*(?:nm)?$", path.stem, re.I)
    return float(match[1]) if match else None


def find_band_images(folder: Path) -> list[Path]:
    """Return a folder's images whose names end in a number, sorted by that number.

    The list is empty unless there are enough images for a spectrum, and the first is greyscale.
    """
    numbered = []
    for path in folder.iterdir():
        is_image = path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
        if is_image and (number := _number_in_name(path)) is not None:
            numbered.append((number, path))
    paths = [path for _, path in sorted(numbered)]
    if len(paths) >= MIN_BANDS and _read_pixels(paths[0]).ndim == 2:
        return paths
    return []


def _tiff_unpacked_bytes(path: Path) -> int:
    """Return the size of a TIFF's pixel data from its metadata, without decoding any pixels."""
    with tifffile.TiffFile(path) as tiff:
        return sum(series.nbytes for series in tiff.series)


def _read_pixels(path: Path) -> NDArray[Any]:
    """Decode an image, to shape (height, width) if it is a single greyscale page.

    An image with several pages or channels has a third axis for them.
    """
    is_tiff = path.suffix.lower().startswith(".tif")
    options: dict[str, Any] = (
        {"plugin": "tifffile", "index": ...} if is_tiff else {"plugin": "pillow"}
    )
    try:
        check_unpacked_size(str(path), _tiff_unpacked_bytes(path) if is_tiff else 0)
        with path.open("rb") as file:  # imageio would treat some file names as URLs or devices
            pixels: NDArray[Any] = iio.imread(file, **options)
    except InputError:
        raise
    except Exception as error:  # decoders raise many types of exception for a damaged file
        raise InputError(f"{path} is not a readable picture: {error}") from None
    while 1 in pixels.shape[:-2]:  # drop leading axes that hold only one page
        pixels = pixels.squeeze(pixels.shape.index(1))
    has_channels = pixels.ndim == 3 and pixels.shape[2] in (3, 4)  # RGB or RGBA
    if has_channels and (pixels[..., 0] == pixels[..., 2]).all():  # greyscale, saved as colour
        return pixels[..., 0]
    return pixels


def read_image_stack(source: Source) -> Iterator[Block]:
    """Read a folder that has one greyscale image per band, giving one spectrum per pixel.

    The wavelengths come from `--wavelengths`, or else from the numbers that end the file names.
    """
    source.reading.dialect = "a picture for each band"
    source.reading.columns["id"] = "each pixel's position"
    paths = find_band_images(source.path)
    check_band_count(len(paths), source.name)
    numbers = [_number_in_name(path) or 0.0 for path in paths]
    use_file_names = is_wavelength_grid(numbers) and not source.settings.wavelengths
    grid = numbers if use_file_names else source.wavelengths_from_settings()
    if len(grid) != len(paths):
        raise InputError(
            f"{source.name} has {len(paths)} pictures, one for each band, but --wavelengths "
            f"gives {len(grid)} wavelengths"
        )
    first_band = _read_pixels(paths[0])
    peak = 0.0
    with TemporaryDirectory(prefix="dyelot-") as folder:
        cube_path = Path(folder, "cube")
        with cube_path.open("wb") as file:
            for path in paths:
                band = _read_pixels(path)
                if (band.shape, band.dtype) != (first_band.shape, first_band.dtype):
                    raise InputError(
                        f"{path} differs in size or bit depth from {paths[0].name}. The pictures "
                        "of all bands must match."
                    )
                band.tofile(file)
                peak = max(peak, band.max())
        cube = RawCube(cube_path, first_band.dtype, 0, (*first_band.shape, len(paths)), "bsq")
        yield from cube_to_blocks(cube, grid, _full_scale(source, first_band.dtype, peak))


def read_tiff(source: Source) -> Iterator[Block]:
    """Read a TIFF that has one page or one channel per band, giving one spectrum per pixel."""
    source.reading.dialect = "a TIFF of bands"
    source.reading.columns["id"] = "each pixel's position"
    grid = source.wavelengths_from_settings()
    pixels = _read_pixels(source.path)
    if pixels.ndim != 3 or len(grid) not in (pixels.shape[0], pixels.shape[2]):
        raise InputError(
            f"{source.name} has the shape {pixels.shape}, but --wavelengths gives {len(grid)} "
            "bands. The TIFF needs one page or one channel for each band."
        )
    cube = np.moveaxis(pixels, 0, 2) if len(pixels) == len(grid) else pixels
    return cube_to_blocks(cube, grid, _full_scale(source, pixels.dtype, pixels.max()))


def _full_scale(source: Source, dtype: np.dtype[Any], peak: float) -> float | None:
    """Return the pixel value that means 100% reflectance: white, which is 255 or 65,535.

    Returns None for floating-point images, or if `--scale` is given. Raises `InputError` if the
    brightest value, `peak`, is far below white or above it, which suggests raw sensor counts.
    """
    if dtype.kind == "f" or source.settings.scale:
        return None
    white = 255 if dtype.itemsize == 1 else 65535
    if not _MIN_PEAK_SHARE * white < peak <= white:
        raise not_reflectance_error(source.name, f"raw counts (up to {peak:,.0f}, with no --scale)")
    source.notes.append(
        f"{source.name}: the pixel value {white:,} (pure white) was taken as 100% "
        "reflectance. Use --scale to give another value."
    )
    return white
