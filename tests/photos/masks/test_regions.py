import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from dyelot.photos.masks.regions import dilate, label_regions


@given(arrays(np.bool_, st.tuples(st.integers(1, 12), st.integers(1, 12))))
def test_morphology_agrees_with_scipy(mask):
    np.testing.assert_array_equal(dilate(mask), ndimage.binary_dilation(mask))
    np.testing.assert_array_equal(label_regions(mask)[0], ndimage.label(mask)[0])
