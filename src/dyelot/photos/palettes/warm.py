"""Load or compile the photo kernels in advance, so that no photo's timeout includes compiling."""

import io

import numpy as np
from PIL import Image

from dyelot.photos.masks.regions import remove_small_regions
from dyelot.photos.palettes.extract import analyse_photo
from dyelot.settings import PaletteSettings


def warm_up(settings: PaletteSettings) -> None:
    """Load or compile the numba kernels for photos, by analysing a small synthetic JPEG."""
    pixels = np.full((48, 48, 3), 255, np.uint8)
    pixels[16:, 8:40] = 30, 40, 90  # a navy top
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG")
    analyse_photo(jpeg.getvalue(), settings)
    remove_small_regions(np.array([[True, False, True]]), 0.5)  # needed only for a mask in pieces
