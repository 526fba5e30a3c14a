"""The normalised graph: Rn = Du^-1/2 R Di^-1/2 and A = [[0, Rn], [Rn', 0]]."""

import numpy as np
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import svds

CACHED_NODES = 2**14


def inverse_root(degree: np.ndarray, power: float = 0.5) -> np.ndarray:
    """degree^-power, and zero for a node with no edges."""
    return np.divide(1, degree**power, out=np.zeros(len(degree)), where=degree > 0)


def normalise(matrix: csr_array, power: float = 0.5) -> csr_array:
    """Each entry over a power of its row's and of its column's sums, in float64."""
    matrix = matrix.astype(np.float64)
    rows, columns = (inverse_root(matrix.sum(axis=axis), power) for axis in (1, 0))
    matrix.data *= np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return matrix


def unit_graph(interactions: csr_array, power: float) -> csr_array:
    """Du^-power R Di^-power, scaled so that its largest singular value is 1."""
    graph = normalise(interactions, power)
    if min(graph.shape) == 1:
        return graph / np.linalg.norm(graph.data)
    return graph / svds(graph, 1, tol=1e-3, return_singular_vectors=False, rng=0)[0]


def half_step(interactions: csr_array) -> csr_array:
    """H = Du^-1/2 R, so that Di^-1 H'H is a classical walker's way from item to user to item."""
    return csr_array(interactions.multiply(inverse_root(interactions.sum(axis=1))[:, None]))


def adjacency(interactions: csr_array) -> csr_array:
    """A, with users before items."""
    normalised = normalise(interactions)
    return block_array([[None, normalised], [normalised.T, None]], format="csr")


def neighbourly_order(interactions: csr_array) -> np.ndarray:
    """The nodes, ordered to keep a product's reads in cache. Small graphs fit as they are."""
    if (nodes := sum(interactions.shape)) <= CACHED_NODES:
        return np.arange(nodes)
    order = reverse_cuthill_mckee(adjacency(interactions), symmetric_mode=True)
    return order[np.argsort(order >= interactions.shape[0], kind="stable")]
