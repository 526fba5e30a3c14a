"""Diversity, novelty and serendipity of each list: the paper's section 4.6.

All come from the training rows, never from a model's own vectors, so models can be compared.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from qgraph.graph.adjacency import inverse_root
from recbase.indicator import indicator
from recbase.metrics import find_hits
from recbase.padding import blocks


def _lists(columns: np.ndarray, items: int) -> csr_array:
    row, position = np.nonzero(columns >= 0)
    return indicator(row, columns[row, position], (len(columns), items))


def diversity(columns: np.ndarray, train: csr_array) -> np.ndarray:
    """One minus the mean cosine between the audiences of two items in the list."""
    audience = train.sum(axis=0)
    unit = csr_array(diags_array(inverse_root(audience)) @ train.T)
    lists = _lists(columns, train.shape[1])
    # The squared length of a sum of unit vectors is their number plus their cosines, both ways.
    lengths = [
        (lists[rows] @ unit).power(2).sum(axis=1) for rows in blocks(len(columns), train.shape[0])
    ]
    size = lists.sum(axis=1)
    return 1 - (np.concatenate(lengths) - lists @ (audience > 0)) / np.maximum(size * (size - 1), 1)


def novelty(columns: np.ndarray, train: csr_array) -> np.ndarray:
    """The mean of -log2(share of users who have the item), in bits."""
    lists = _lists(columns, train.shape[1])
    bits = -np.log2(np.maximum(train.sum(axis=0), 1) / train.shape[0])
    return lists @ bits / np.maximum(lists.sum(axis=1), 1)


def serendipity(
    columns: np.ndarray, obvious: np.ndarray, held_out: csr_array, k: int
) -> np.ndarray:
    """Hits that the `obvious` list, the most popular unseen items, does not have, over k."""
    expected = find_hits(columns, _lists(obvious, held_out.shape[1]))
    return (find_hits(columns, held_out) & ~expected).sum(axis=1) / k
