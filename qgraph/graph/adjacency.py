"""The normalised graph: Rn = Du^-1/2 R Di^-1/2 and A = [[0, Rn], [Rn', 0]]."""

import numpy as np
from scipy.sparse import block_array, csr_array


def inverse_root(degree: np.ndarray) -> np.ndarray:
    """degree^-1/2, and zero for a node with no edges."""
    return np.divide(1, np.sqrt(degree), out=np.zeros(len(degree)), where=degree > 0)


def normalise(matrix: csr_array) -> csr_array:
    """Each entry over the roots of its row's and its column's sums, in float64."""
    matrix = matrix.astype(np.float64)
    rows, columns = inverse_root(matrix.sum(axis=1)), inverse_root(matrix.sum(axis=0))
    matrix.data *= np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return matrix


def adjacency(interactions: csr_array) -> csr_array:
    """A, with users before items."""
    normalised = normalise(interactions)
    return block_array([[None, normalised], [normalised.T, None]], format="csr")
