"""Load or compile the kernels for `photos`, for `spectra` and the trends, or by default for all."""

import sys

from dyelot.analysis.trends import warm as trends
from dyelot.photos.palettes import warm as photos
from dyelot.settings import PaletteSettings
from dyelot.spectral.spectra import warm as spectra

if "spectra" not in sys.argv:
    photos.warm_up(PaletteSettings())
if "photos" not in sys.argv:
    spectra.warm_up()
    trends.warm_up()
