"""The paper's split of the walk into a constant part Q0 and an oscillating part Q1.

With P_r the projector on the r-th eigenspace of A, and * the entrywise product,

    Q0 = sum_r P_r * P_r        Q1 = 2 sum_{r<s} cos(t (lam_r - lam_s)) P_r * P_s

The paper sums over eigenvectors, which depends on the basis wherever an eigenvalue repeats.
Projectors do not, and give the same where none does.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.spectrum import Spectrum
from recbase.dense import exact_product
from recbase.padding import blocks

SAME_EIGENVALUE = 1e-10  # on squared eigenvalues, in float64


class Eigenspaces(NamedTuple):
    """A whole orthonormal eigenbasis of A, grouped by distinct eigenvalue."""

    values: np.ndarray  # [spaces]
    vectors: np.ndarray  # [nodes, nodes], one a row
    space: np.ndarray  # [nodes], the eigenspace of each vector

    @classmethod
    def of(cls, normalised: csr_array) -> "Eigenspaces":
        """Works in float64: in float32, close eigenvalues cannot be told from equal ones."""
        with jax.enable_x64():
            squares, short, long, users_are_long = Spectrum.of(normalised)
            zeros = int((squares < SAME_EIGENVALUE).sum())
            s = np.sqrt(squares[zeros:])
            left = long[:, zeros:] / s
            left_null = jnp.linalg.qr(left, mode="complete").Q[:, len(s) :]
            u, u_null, v, v_null = (
                np.asarray(part, np.float32).T
                for part in (left, left_null, short[:, zeros:], short[:, :zeros])
            )
        if not users_are_long:
            u, u_null, v, v_null = v, v_null, u, u_null
        half, pairs = np.float32(np.sqrt(0.5)), len(s)
        vectors = np.zeros((sum(normalised.shape),) * 2, np.float32)
        user_side, item_side = np.hsplit(vectors, [normalised.shape[0]])
        user_side[: len(u) * 2 + len(u_null)] = np.vstack([half * u, half * u, u_null])
        item_side[: 2 * pairs] = np.vstack([half * v, -half * v])
        item_side[len(vectors) - len(v_null) :] = v_null
        is_new = np.diff(s**2, prepend=-1) > SAME_EIGENVALUE
        positive, count = np.cumsum(is_new) - 1, int(is_new.sum())
        null = np.full(len(vectors) - 2 * pairs, 2 * count)
        values = np.concatenate([s[is_new], -s[is_new], [0.0][: len(null)]])
        return cls(values, vectors, np.concatenate([positive, count + positive, null]))


def sample_pairs(values: np.ndarray, time: float, count: int, seed: int) -> np.ndarray:
    """[2, count] different pairs r < s, drawn in proportion to cos^2(t (lam_r - lam_s))."""
    spaces = len(values)
    if count >= spaces * (spaces - 1) // 2:
        return np.stack(np.triu_indices(spaces, 1))
    random, chosen = np.random.default_rng(seed), np.empty(0, np.int64)
    for _ in range(1000):  # pairs of no weight are never drawn, so `count` may be out of reach
        r, s = np.sort(random.integers(spaces, size=(2, 4 * count)), axis=0)
        accepted = (r < s) & (random.random(len(r)) < np.cos(time * (values[r] - values[s])) ** 2)
        drawn = np.concatenate([chosen, (r * spaces + s)[accepted]])
        chosen = drawn[np.sort(np.unique(drawn, return_index=True)[1])][:count]
        if len(chosen) == count:
            break
    return np.stack(np.divmod(chosen, spaces))


def mixing_matrix(eigen: Eigenspaces, pairs: np.ndarray, time: float) -> np.ndarray:
    """Q0 plus the terms of Q1 that `pairs` [2, any] names, not reweighted, as in the paper."""
    every = np.arange(len(eigen.values))
    oscillation = 2 * np.cos(time * (eigen.values[pairs[0]] - eigen.values[pairs[1]]))
    weight = np.concatenate([np.ones(len(every)), oscillation]).astype(np.float32)
    r, s = np.hstack([[every, every], pairs])
    size = np.bincount(eigen.space)
    r, s = np.where(size[r] >= size[s], [r, s], [s, r])
    vectors, total = eigen.vectors, jnp.zeros(eigen.vectors.shape, jnp.float32)

    # For simple eigenvalues P_r * P_s is the outer square of v_r * v_s.
    vector_of = np.unique(eigen.space, return_index=True)[1]
    simple = np.flatnonzero(size[r] == 1)
    for block in blocks(len(simple), len(vectors), budget=2**25):
        at = simple[block]
        products = vectors[vector_of[r[at]]] * vectors[vector_of[s[at]]]
        total = _add_outer(total, products, weight[at])

    for space in np.flatnonzero(size > 1):
        partner = np.bincount(s[r == space], weight[r == space], len(size))[eigen.space]
        used = partner != 0
        total = _add_entrywise(total, vectors[eigen.space == space], vectors[used], partner[used])
    return np.asarray(total)


@partial(jax.jit, donate_argnums=0)
def _add_outer(total: jax.Array, rows: jax.Array, weight: jax.Array) -> jax.Array:
    return total + exact_product(rows.T * weight, rows)


@partial(jax.jit, donate_argnums=0)
def _add_entrywise(
    total: jax.Array, basis: jax.Array, partners: jax.Array, weight: jax.Array
) -> jax.Array:
    return total + exact_product(basis.T, basis) * exact_product(partners.T * weight, partners)
