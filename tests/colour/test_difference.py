"""CIEDE2000, checked against Sharma's test data and the colour-science library."""

import colour
import numpy as np

from dyelot.colour.difference import ciede2000


def test_matches_sharmas_published_pairs(data):
    pairs = np.loadtxt(data / "spectra/sharma_34.csv", delimiter=",", skiprows=1)
    for lab1, lab2 in ((pairs[:, 1:4], pairs[:, 4:7]), (pairs[:, 4:7], pairs[:, 1:4])):
        np.testing.assert_allclose(ciede2000(lab1, lab2), pairs[:, 7], atol=5.1e-5)


def test_agrees_with_colour_science():
    lab1, lab2 = np.random.default_rng(0).uniform([0, -110, -110], [100, 110, 110], (2, 5000, 3))
    lab1[:50, 1:] = 0
    np.testing.assert_allclose(ciede2000(lab1, lab2), colour.delta_E(lab1, lab2), atol=1e-9)
