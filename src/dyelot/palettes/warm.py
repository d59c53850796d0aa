"""Load or compile the kernels before any photo's clock is running."""

import io

import numpy as np
from PIL import Image

from dyelot.masks import network
from dyelot.masks.regions import bounds
from dyelot.palettes.extract import analyse
from dyelot.settings import PaletteSettings


def warm_up(settings: PaletteSettings) -> None:
    """Analyse a drawn picture, and take every compiled path."""
    picture = np.full((48, 48, 3), 255, np.uint8)
    picture[4:16, 18:30] = 224, 172, 140  # a face
    picture[16:, 8:40] = 30, 40, 90  # a navy top
    jpeg = io.BytesIO()
    Image.fromarray(picture).save(jpeg, "JPEG")
    product = analyse(jpeg.getvalue(), settings).product
    box = bounds(product.mask)
    seen = network.network_input(product.lab, product.mask, box, known=True)
    network.decode(network.encode(seen), product.lab, box)
