"""Keeping the largest entries of a matrix that arrives a block of rows at a time."""

import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.spectrum import RowBlocks

NEGLIGIBLE = 1e-12  # below this, an entry is the square of a rounding error


def largest_in_rows(rows: RowBlocks, quota: np.ndarray) -> csr_array:
    """The `quota[i]` largest entries of each row i."""
    columns, values = [], []
    for start, block in rows:
        for row, count in zip(block, quota[start:], strict=False):
            # Partitioning values is several times quicker than partitioning their positions.
            least = np.partition(row, -count)[-count] if count else np.inf
            kept = np.flatnonzero(row >= max(least, NEGLIGIBLE))
            kept = np.sort(kept[np.argsort(-row[kept], kind="stable")[:count]])
            columns.append(kept)
            values.append(row[kept])
    starts = np.cumsum([0, *map(len, columns)])
    return csr_array((np.concatenate(values), np.concatenate(columns), starts), (len(quota),) * 2)


def largest_overall(rows: RowBlocks, nodes: int, quota: int) -> csr_array:
    """The `quota` largest entries of the whole matrix."""
    places, values, least = [np.empty(0, np.int64)], [np.empty(0, np.float32)], NEGLIGIBLE

    def prune() -> None:
        place, value = np.concatenate(places), np.concatenate(values)
        kept = np.argpartition(value, -min(quota, len(value)))[-quota:] if len(value) else place
        places[:], values[:] = [place[kept]], [value[kept]]

    for start, block in rows:
        found = np.flatnonzero(block >= least)
        places.append(start * nodes + found)
        values.append(block.ravel()[found])
        if sum(map(len, values)) > 2 * quota:
            prune()
            least = values[0].min()
    prune()
    return csr_array((values[0], np.divmod(places[0], nodes)), shape=(nodes, nodes))
