"""The types of the NumPy arrays that the model of demand passes to its kernels."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
States = NDArray[np.int8]
Ints = NDArray[np.int32]
Numbers = NDArray[np.int64]
Reals = NDArray[np.float32]
Floats = NDArray[np.float64]
