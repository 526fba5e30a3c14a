"""Right singular vectors of Rn: all of them by `eigh`, or the leading ones by iteration."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.spectrum import gram_eigenpairs
from recbase.dense import exact_product
from recbase.sparse import Sparse

ROUNDS = 5
SPARE = 64  # extra columns, which take the error at the edge of the subspace


def all_vectors(normalised: csr_array) -> tuple[np.ndarray, jax.Array]:
    """s^2, largest first, and V [items, shorter side]; a vector with no weight may be zero."""
    if normalised.shape[0] >= normalised.shape[1]:
        squares, vectors = gram_eigenpairs(normalised)
    else:
        squares, left = gram_eigenpairs(normalised.T.tocsr())
        inverse = (squares > 1e-6) / np.sqrt(np.maximum(squares, 1e-6))
        vectors = Sparse.of(normalised).T @ (left * inverse).astype(np.float32)
    return squares[::-1], vectors[:, ::-1].astype(np.float32)


@partial(jax.jit, static_argnames="rank")
def leading_vectors(graph: Sparse, rank: int, key: jax.Array) -> jax.Array:
    """About the first `rank` columns of V, by randomised subspace iteration."""
    items = graph.shape[1]

    def improve(_: int, basis: jax.Array) -> jax.Array:
        return jnp.linalg.qr(graph.T @ (graph @ (graph.T @ (graph @ basis)))).Q

    start = jax.random.normal(key, (items, min(rank + SPARE, items)), jnp.float32)
    basis = jax.lax.fori_loop(0, ROUNDS, improve, start)
    image = graph @ basis
    rotation = jnp.linalg.eigh(exact_product(image.T, image)).eigenvectors
    return exact_product(basis, rotation[:, ::-1][:, :rank])
