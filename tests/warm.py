"""Load or compile the kernels for `photos`, for `spectra` and the trends, or by default for all."""

import sys

from dyelot.palettes import warm as photos
from dyelot.settings import PaletteSettings
from dyelot.spectra import warm as spectra
from dyelot.trends import warm as trends

if "spectra" not in sys.argv:
    photos.warm_up(PaletteSettings())
if "photos" not in sys.argv:
    spectra.warm_up()
    trends.warm_up()
