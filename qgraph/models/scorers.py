"""What fitting leaves behind: a pure function that scores every item for a block of people."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.chebyshev import apply_series
from recbase.dense import exact_product
from recbase.devices import ONE_DEVICE, Devices
from recbase.padding import pad, padded_size
from recbase.ranking import Ranking, top_k
from recbase.sparse import COLUMNS, Csr, Sparse


class Vectors(NamedTuple):
    """Inner products of trained vectors."""

    user: jax.Array  # [users, width]
    item: jax.Array  # [items, width]

    def __call__(self, people: Csr | jax.Array) -> jax.Array:
        """`people` are histories, or known users' rows."""
        vectors = self._fold_in(people) if isinstance(people, Csr) else self.user[people]
        return exact_product(vectors, self.item.T)

    def _fold_in(self, history: Csr) -> jax.Array:
        """The vectors whose scores best reproduce the histories, by ridge regression."""
        gram = exact_product(self.item.T, self.item)
        ridge = (jnp.trace(gram) / len(gram) + 1e-12) * jnp.eye(len(gram), dtype=gram.dtype)
        return jnp.linalg.solve(gram + ridge, (history @ self.item).T).T


class ItemWeights(NamedTuple):
    """The sum of a row of weights for each item in the history."""

    weights: jax.Array  # [items, items]

    def __call__(self, history: Csr) -> jax.Array:
        return history @ self.weights


class Filter(NamedTuple):
    """A function of N'N, as V diag(gains) V' or as a series; a low-pass term; a classical step."""

    entry: jax.Array  # [items], the weight of a history's item in the function
    lowpass: jax.Array  # [items], in the low-pass term
    classical: jax.Array  # [items], and in the step
    exit: jax.Array  # [items], the weight of a score
    leading: jax.Array  # V_k [items, rank]
    vectors: jax.Array  # V [items, width], or empty if there is a series
    gains: jax.Array  # [width]
    series: jax.Array  # Chebyshev coefficients in 2 N'N - I, or empty
    graph: Sparse | None  # N, if there is a series
    step: Sparse | None  # Du^-1/2 R, if the step has any weight

    def __call__(self, history: Csr) -> jax.Array:
        scores = exact_product(history.scaled(self.lowpass) @ self.leading, self.leading.T)
        entered = history.scaled(self.entry)
        if (graph := self.graph) is None:
            scores += exact_product((entered @ self.vectors) * self.gains, self.vectors.T)
        else:
            series = partial(apply_series, self.series, lambda x: 2 * (graph.T @ (graph @ x)) - x)
            scores += self._as_columns(series, entered)
        if (step := self.step) is not None:
            walkers = history.scaled(self.classical)
            # The entry's weights undo the exit's share of popularity.
            scores += self._as_columns(lambda x: step.T @ (step @ x), walkers) * self.entry
        return scores * self.exit

    def _as_columns(self, apply: Callable[[jax.Array], jax.Array], history: Csr) -> jax.Array:
        items = len(self.entry)
        tables = history.to_dense(items).reshape(-1, min(history.rows, COLUMNS), items)
        return jax.lax.map(lambda table: apply(table.T).T, tables).reshape(-1, items)


class Popularity(NamedTuple):
    """The number of users who have each item."""

    counts: jax.Array  # [items]

    def __call__(self, history: Csr) -> jax.Array:
        return jnp.broadcast_to(self.counts, (history.rows, len(self.counts)))


Scorer = Vectors | ItemWeights | Filter | Popularity


@partial(jax.jit, static_argnames="devices")
def _scores(people: Csr | jax.Array, scorer: Scorer, devices: Devices) -> jax.Array:
    return devices.apart(lambda own, scorer: scorer(own), people, scorer)


def scores(
    scorer: Scorer, history: csr_array, users: np.ndarray | None, devices: Devices = ONE_DEVICE
) -> jax.Array:
    """[people and then padding, items], from their histories, and their rows if they are known."""
    each = padded_size(-(-history.shape[0] // devices.count))
    if users is not None and isinstance(scorer, Vectors):
        return _scores(devices.split(pad(users, each * devices.count)), scorer, devices)
    parts = [history[at * each : (at + 1) * each] for at in range(devices.count)]
    entries = padded_size(max(part.nnz for part in parts), least=max(4096, 256 * each))
    return _scores(devices.one_each([Csr.of(p, each, entries) for p in parts]), scorer, devices)


def rank(
    scorer: Scorer,
    history: csr_array,
    users: np.ndarray | None,
    k: int,
    hidden: csr_array | None,
    allowed: np.ndarray | None = None,
    devices: Devices = ONE_DEVICE,
) -> Ranking:
    """The one ranking that every model goes through, in validation, testing and serving."""
    scorer = devices.copy(scorer)

    def score(block: slice) -> jax.Array:
        return scores(scorer, history[block], None if users is None else users[block], devices)

    return top_k(score, history.shape, k, hidden=hidden, allowed=allowed, devices=devices)
