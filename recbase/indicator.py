"""Sets of pairs as sparse matrices."""

import numpy as np
from scipy.sparse import csr_array


def indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """A sparse matrix with a one at each (row, column), however often that pair occurs."""
    matrix = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix
