"""Colours of spectra, checked against the colour-science package."""

import colour
import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from dyelot.colour.difference import ciede2000, ciede2000_jacobian
from dyelot.spectral.spectra.colorimetry import spectra_to_lab
from tests.curves import dyed

OBSERVERS = {2: "CIE 1931 2 Degree Standard Observer", 10: "CIE 1964 10 Degree Standard Observer"}
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("illuminant", "observer"), [("D65", 2), ("A", 10), ("FL11", 2), ("D50", 10), ("LED-B3", 2)]
)
@pytest.mark.parametrize(
    "grid", [(400, 700, 10), (380, 780, 5), (360, 830, 1), (358, 832, 3), (380, 730, 10 / 3)]
)
def test_lab_agrees_with_colour_science(illuminant, observer, grid):
    wavelengths = np.arange(grid[0], grid[1] + 0.1, grid[2])
    matching_functions, illuminant_spectrum = (
        colour.MSDS_CMFS[OBSERVERS[observer]],
        colour.SDS_ILLUMINANTS[illuminant],
    )

    def reference_xyz(values):
        curve = colour.SpectralDistribution(values, wavelengths)
        if grid[2] not in (1, 5, 10):
            fine_grid = np.arange(360.0, 781)
            values = CubicSpline(wavelengths, values)(fine_grid.clip(*wavelengths[[0, -1]]))
            curve = colour.SpectralDistribution(values, fine_grid)
        return colour.sd_to_XYZ(curve, matching_functions, illuminant_spectrum) / 100

    spectra = dyed(4, wavelengths)
    expected = colour.XYZ_to_Lab(
        [reference_xyz(row) for row in spectra],
        colour.XYZ_to_xy(reference_xyz(wavelengths * 0 + 1)),
    )
    assert (
        ciede2000(spectra_to_lab(spectra, wavelengths, illuminant, observer), expected).max() < 0.05
    )


def test_ciede2000_derivatives_approximate_small_differences():
    rng = np.random.default_rng(0)
    for lab, step in zip(
        rng.uniform([5, -60, -60], [95, 60, 60], (50, 3)), rng.normal(0, 0.01, (50, 3)), strict=True
    ):
        lightness, chroma_a, chroma_b, hue_a, hue_b = ciede2000_jacobian(tuple(lab))
        terms = np.array([[lightness, 0, 0], [0, chroma_a, chroma_b], [0, hue_a, hue_b]]) @ step
        assert np.linalg.norm(terms) == pytest.approx(colour.delta_E(lab, lab + step), rel=0.01)
