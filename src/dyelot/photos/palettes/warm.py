"""Load or compile the kernels before any photo's clock is running."""

import io

import numpy as np
from PIL import Image

from dyelot.photos.palettes.extract import analyse
from dyelot.settings import PaletteSettings


def warm_up(settings: PaletteSettings) -> None:
    """Analyse a drawn picture, which takes every compiled path."""
    picture = np.full((48, 48, 3), 255, np.uint8)
    picture[16:, 8:40] = 30, 40, 90  # a navy top
    jpeg = io.BytesIO()
    Image.fromarray(picture).save(jpeg, "JPEG")
    analyse(jpeg.getvalue(), settings)
