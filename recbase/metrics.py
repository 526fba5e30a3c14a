"""Accuracy of ranked lists, one value a list.

Every metric takes `hits` [lists, k], true where the entry is a held-out one, and `relevant`
[lists], the number of held-out entries, which must be at least one.
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.sparse import csr_array

Metric = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _ranks(hits: np.ndarray) -> np.ndarray:
    return np.arange(1, hits.shape[1] + 1)


def recall(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Hits over all held-out entries, even when they outnumber k."""
    return hits.sum(axis=1) / relevant


def precision(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Hits over k, even when the list is shorter."""
    return hits.mean(axis=1)


def hit_rate(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """One if the list has any hit."""
    return hits.any(axis=1).astype(float)


def ndcg(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Sum of 1 / log2(rank + 1) over hits, divided by that of min(k, held-out) hits on top."""
    gains = 1 / np.log2(_ranks(hits) + 1)
    return hits @ gains / np.cumsum(gains)[np.minimum(relevant, hits.shape[1]) - 1]


def mrr(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """One over the rank of the first hit, or zero."""
    return (hits / _ranks(hits)).max(axis=1)


def average_precision(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Sum of the precision at each hit, over min(k, held-out)."""
    at_hits = hits * hits.cumsum(axis=1) / _ranks(hits)
    return at_hits.sum(axis=1) / np.minimum(relevant, hits.shape[1])


METRICS: dict[str, Metric] = {
    "recall": recall,
    "ndcg": ndcg,
    "precision": precision,
    "hit": hit_rate,
    "mrr": mrr,
    "map": average_precision,
}


def find_hits(columns: np.ndarray, held_out: csr_array) -> np.ndarray:
    """Whether each entry of a ranking [lists, k] is stored in the same row of `held_out`."""
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    stored = held_out[rows, np.maximum(columns, 0).ravel()].reshape(columns.shape) > 0
    return stored & (columns >= 0)


def accuracy(
    columns: np.ndarray, held_out: csr_array, ks: Iterable[int], names: Iterable[str] = METRICS
) -> dict[str, np.ndarray]:
    """The named metrics of each list at each k, under keys such as `recall@10`."""
    hits, relevant = find_hits(columns, held_out), np.diff(held_out.indptr)
    at = {k: np.pad(hits[:, :k], ((0, 0), (0, max(k - hits.shape[1], 0)))) for k in ks}
    return {f"{name}@{k}": METRICS[name](at[k], relevant) for k in at for name in names}


def gini(counts: np.ndarray) -> float:
    """Inequality of exposure: 0 when all are listed equally often, near 1 when one takes all."""
    ordered, size = np.sort(counts), len(counts)
    return float((2 * np.arange(1, size + 1) - size - 1) @ ordered / (size * max(ordered.sum(), 1)))
