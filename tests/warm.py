"""Load or compile the kernels for `photos`, for `spectra`, or by default for both."""

import sys

from dyelot import SpectralModel
from dyelot.palettes.warm import warm_up
from dyelot.settings import PaletteSettings
from dyelot.spectra.measure import reduce_batch
from tests.curves import NM, dyed

if "spectra" not in sys.argv:
    warm_up(PaletteSettings())
if "photos" not in sys.argv:
    reduce_batch(SpectralModel(wavelengths=NM).fit(dyed(20)), dyed(20))
