"""Load or compile the kernels before any photo's clock is running."""

import numpy as np

from dyelot.palettes.extract import analyse
from dyelot.settings import PaletteSettings


def warm_up(settings: PaletteSettings) -> None:
    """Analyse a drawn picture that takes every compiled path."""
    picture = np.full((48, 48, 3), 255, np.uint8)
    picture[4:16, 18:30] = 224, 172, 140
    picture[16:, 8:40] = 30, 40, 90
    analyse(picture, settings)
