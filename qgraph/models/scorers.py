"""What fitting leaves behind: something that scores every item for a block of people.

A scorer takes their histories [people, items], and their rows if they are known users. It may
add rows to its result, up to `padded_size`.
"""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array, diags_array

from qgraph.graph.chebyshev import COLUMNS, apply_series
from qgraph.graph.sparse import Sparse, exact_product, padded_rows
from recbase.ranking import Ranking, pad, padded_size, top_k


class Scorer(Protocol):
    def __call__(self, history: csr_array, users: np.ndarray | None) -> Any: ...


@jax.jit
def _inner_products(user: jax.Array, rows: jax.Array, item: jax.Array) -> jax.Array:
    return exact_product(user[rows], item.T)


@jax.jit
def _fold_in(history: Any, item: jax.Array) -> jax.Array:
    """The vectors whose scores best reproduce the histories, by ridge regression."""
    gram = exact_product(item.T, item)
    ridge = (jnp.trace(gram) / len(gram) + 1e-12) * jnp.eye(len(gram), dtype=gram.dtype)
    return exact_product(jnp.linalg.solve(gram + ridge, (history @ item).T).T, item.T)


class Vectors(NamedTuple):
    """Inner products of trained vectors."""

    user: jax.Array  # [users, width]
    item: jax.Array  # [items, width]

    def __call__(self, history: csr_array, users: np.ndarray | None) -> jax.Array:
        if users is None:
            return _fold_in(padded_rows(history), self.item)
        return _inner_products(self.user, pad(users, padded_size(len(users), least=1)), self.item)


_weighted_sum = jax.jit(lambda history, weights: history @ weights)


class ItemWeights(NamedTuple):
    """The sum of a row of weights for each item in the history."""

    weights: jax.Array  # [items, items]

    def __call__(self, history: csr_array, users: np.ndarray | None) -> jax.Array:
        return _weighted_sum(padded_rows(history), self.weights)


class Filter(NamedTuple):
    """history / scale, through a series in Rn'Rn plus V diag(gains) V', times scale."""

    scale: jax.Array  # [items]
    vectors: jax.Array  # V [items, rank]
    gains: jax.Array  # [rank]
    series: jax.Array  # Chebyshev coefficients in 2 Rn'Rn - I; empty if V is the whole basis
    graph: Sparse | None  # Rn, if there is a series

    def __call__(self, history: csr_array, users: np.ndarray | None) -> jax.Array:
        return _filtered(self, padded_rows(history @ diags_array(1 / np.asarray(self.scale))))


@jax.jit
def _filtered(filter: Filter, history: Any) -> jax.Array:
    scores = exact_product((history @ filter.vectors) * filter.gains, filter.vectors.T)
    if (graph := filter.graph) is not None:

        def columns(table: jax.Array) -> jax.Array:
            return apply_series(filter.series, lambda x: 2 * (graph.T @ (graph @ x)) - x, table.T).T

        tables = history.todense().reshape(-1, min(len(scores), COLUMNS), scores.shape[1])
        scores += jax.lax.map(columns, tables).reshape(scores.shape)
    return scores * filter.scale


class Popularity(NamedTuple):
    """The number of users who have each item."""

    counts: jax.Array  # [items]

    def __call__(self, history: csr_array, users: np.ndarray | None) -> np.ndarray:
        return np.broadcast_to(self.counts, history.shape)


def rank(
    scorer: Scorer,
    history: csr_array,
    users: np.ndarray | None,
    k: int,
    hidden: csr_array | None,
    allowed: np.ndarray | None = None,
) -> Ranking:
    """The one ranking that every model goes through, in validation, testing and serving."""

    def score(block: slice) -> Any:
        return scorer(history[block], None if users is None else users[block])

    return top_k(score, history.shape, k, hidden=hidden, allowed=allowed)
