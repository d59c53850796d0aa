import colour
import numpy as np

from dyelot.colour.difference import ciede2000


def test_sharmas_pairs(data):
    pairs = np.loadtxt(data / "spectra/sharma_34.csv", delimiter=",", skiprows=1)
    for one, two in ((pairs[:, 1:4], pairs[:, 4:7]), (pairs[:, 4:7], pairs[:, 1:4])):
        np.testing.assert_allclose(ciede2000(one, two), pairs[:, 7], atol=5.1e-5)


def test_agrees_with_colour_science():
    one, two = np.random.default_rng(0).uniform([0, -110, -110], [100, 110, 110], (2, 5000, 3))
    one[:50, 1:] = 0
    np.testing.assert_allclose(ciede2000(one, two), colour.delta_E(one, two), atol=1e-9)
