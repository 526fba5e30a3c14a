"""Batches of (user, seen item, unseen item), drawn on the device."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array


class Edges(NamedTuple):
    """The training rows, sorted by user and then by item."""

    user: jax.Array  # [rows]
    item: jax.Array  # [rows]
    starts: jax.Array  # [users + 1]
    unseen_before: jax.Array  # [rows], how many items below this one its user has not seen

    @classmethod
    def of(cls, matrix: csr_array) -> "Edges":
        user = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        unseen_before = matrix.indices - (np.arange(matrix.nnz) - matrix.indptr[user])
        parts = user, matrix.indices, matrix.indptr, unseen_before
        return cls(*jax.device_put([part.astype(np.int32) for part in parts]))


class Batch(NamedTuple):
    nodes: jax.Array  # [3, triples]: user, seen item and unseen item, with items after users
    weight: jax.Array  # [triples]: 1 / their number, or 0 for padding and users who saw everything


def unseen_items(key: jax.Array, edges: Edges, user: jax.Array, items: int) -> jax.Array:
    """A uniform draw from each user's unseen items, or `items` if there is none.

    The n-th unseen item is n plus the number of seen items below it, which bisection finds.
    Nothing is rejected, so the time is bounded however much a user has seen.
    """
    first, last = edges.starts[user], edges.starts[user + 1]
    n = jax.random.randint(key, user.shape, 0, items - (last - first), jnp.int32)

    def halve(_: int, bounds: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        low, high = bounds
        middle = (low + high) // 2
        below = (low < high) & (edges.unseen_before[middle] <= n)
        return jnp.where(below, middle + 1, low), jnp.where(below, high, middle)

    return n + jax.lax.fori_loop(0, items.bit_length(), halve, (first, last))[0] - first


def draw_batch(
    key: jax.Array, edges: Edges, items: int, step: jax.Array, steps: int, size: int
) -> Batch:
    """Batch `step` of the epoch with this key. The epoch's batches cover every row once.

    Each run of `steps` neighbouring rows deals one row to each batch, from a random start. That
    costs far less than a shuffle, and spreads every user's rows evenly over the epoch.
    """
    deal_key, unseen_key = jax.random.split(key)
    offset = jax.random.randint(deal_key, (size,), 0, steps, jnp.int32)
    row = jnp.arange(size, dtype=jnp.int32) * steps + (offset + step) % steps
    user, users = edges.user[row], len(edges.starts) - 1
    unseen = unseen_items(jax.random.fold_in(unseen_key, step), edges, user, items)
    usable = ((row < len(edges.user)) & (unseen < items)).astype(jnp.float32)
    nodes = jnp.stack([user, users + edges.item[row], users + jnp.minimum(unseen, items - 1)])
    return Batch(nodes, usable / jnp.maximum(usable.sum(), 1))
