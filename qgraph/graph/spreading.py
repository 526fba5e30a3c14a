"""How far a walker gets from one node, in the quantum walk and in classical diffusion."""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import shortest_path
from scipy.sparse.linalg import expm_multiply

from qgraph.graph.adjacency import adjacency


def spread(interactions: csr_array, node: int, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance [times, edges from `node`] of each distance, at evenly spaced `times` from 0.

    First by |exp(itA)|^2; then for a walker who steps to a random neighbour at rate 1.
    """
    graph = adjacency(interactions)
    distance = shortest_path(graph, unweighted=True, indices=node)
    reached, start = np.isfinite(distance), (np.arange(len(distance)) == node).astype(float)

    def evolved(generator: csr_array) -> np.ndarray:
        return expm_multiply(generator, start, 0, times[-1], len(times))

    # A is the random walk's matrix in another basis, which the roots of the degrees undo.
    root = np.sqrt(np.maximum(np.diff(graph.indptr), 1))
    classical = evolved(graph - eye_array(len(start))) * root / root[node]
    quantum, classical = (
        np.array([np.bincount(distance[reached].astype(int), row[reached]) for row in chances])
        for chances in (np.abs(evolved(1j * graph)) ** 2, classical)
    )
    return quantum, classical
