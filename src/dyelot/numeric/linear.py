"""Small linear algebra, where a call into NumPy would cost more than the work."""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.compiled import inner, kernel


@inner
def solve_in_place(matrix: NDArray[np.float64], sides: NDArray[np.float64]) -> None:
    """Replace `sides`, of shape (n, m), by the solution for a positive definite `matrix`."""
    n, m = sides.shape
    for pivot in range(n):
        for row in range(n):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                for column in range(pivot, n):
                    matrix[row, column] -= factor * matrix[pivot, column]
                for column in range(m):
                    sides[row, column] -= factor * sides[pivot, column]
    for row in range(n):
        for column in range(m):
            sides[row, column] /= matrix[row, row]


@kernel
def rectify(values: NDArray[np.float32], bias: NDArray[np.float32], floor: float) -> None:
    """Finish a layer of a network in place: add its bias to each row, and clip from below."""
    least = np.float32(floor)
    for row in range(len(values)):
        for channel in range(len(bias)):
            values[row, channel] = max(values[row, channel] + bias[channel], least)
