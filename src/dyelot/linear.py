"""Small linear systems inside kernels, where NumPy's solver would need SciPy."""

import numpy as np
from numpy.typing import NDArray

from dyelot.compiled import kernel


@kernel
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
