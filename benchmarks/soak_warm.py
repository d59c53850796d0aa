"""Imported once by the soak's fork server, so that no fork pays for loading kernels."""

import dyelot.tasks.spectra  # noqa: F401
from dyelot import SpectralModel
from dyelot.palettes.warm import warm_up
from dyelot.settings import PaletteSettings
from dyelot.spectra.measure import reduce_batch
from tests.curves import NM, dyed

warm_up(PaletteSettings())
_spectra = dyed(20)
reduce_batch(SpectralModel(wavelengths=NM).fit(_spectra), _spectra)
