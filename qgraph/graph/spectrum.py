"""Eigenpairs of the bipartite graph, from one `eigh` of the smaller of its two Gram matrices."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from recbase.dense import exact_product, row_products
from recbase.errors import InputError
from recbase.padding import blocks
from recbase.sparse import Sparse

MAX_EIGH = 20_000  # eigh has had size limits near 25,000

Function = Callable[[np.ndarray], np.ndarray]
RowBlocks = Iterator[tuple[int, np.ndarray]]  # a first row's number, and rows [some, nodes]


_row_products = jax.jit(row_products)


def gram(matrix: csr_array) -> jax.Array:
    """The dense matrix'matrix, in JAX's current float type."""
    rows, width = matrix.shape
    matrix = matrix.astype(jnp.result_type(float))
    # A dense product does each multiplication some six hundred times quicker than a sparse one.
    if 600 * np.square(np.diff(matrix.indptr), dtype=float).sum() < rows * width**2:
        return jnp.asarray((matrix.T @ matrix).toarray())
    parts = (matrix[block].T.toarray("C") for block in blocks(rows, width, budget=2**26))
    return reduce(jnp.add, map(_row_products, parts))


def gram_eigenpairs(normalised: csr_array) -> tuple[np.ndarray, jax.Array]:
    """s^2, ascending, and V, with Rn'Rn = V diag(s^2) V'."""
    squares, vectors = jnp.linalg.eigh(gram(normalised), symmetrize_input=False)
    if not jnp.isfinite(squares).all():
        raise InputError("The eigendecomposition failed on this device. Use way='chebyshev'.")
    return np.clip(np.asarray(squares, np.float64), 0, 1), vectors


class Spectrum(NamedTuple):
    """With Rn turned to be tall: Rn'Rn = V diag(s^2) V' and W = Rn V."""

    squares: np.ndarray  # s^2 [short side]
    short: jax.Array  # V [short side, short side]
    long: jax.Array  # W [long side, short side]
    users_are_long: bool

    @classmethod
    def of(cls, normalised: csr_array) -> "Spectrum":
        users_are_long = normalised.shape[0] >= normalised.shape[1]
        tall = normalised if users_are_long else normalised.T.tocsr()
        squares, short = gram_eigenpairs(tall)
        if short.dtype == np.float32:
            long = Sparse.of(tall) @ short
        else:
            long = jnp.asarray(tall @ np.asarray(short))
        return cls(squares, short, long, users_are_long)

    @property
    def eigenvalues(self) -> np.ndarray:
        """Those of A: each s, each -s, and a zero for each extra node of the long side."""
        s = np.sqrt(self.squares)
        return np.concatenate([s, -s, np.zeros(len(self.long) - len(s))])

    def rows(self, function: Function) -> RowBlocks:
        """f(A), a block of rows at a time.

        With e and o the even and odd parts of f, the short side's block is V e(s) V', the long
        side's is f(0) I + W (e(s) - f(0))/s^2 W', and between them lies W o(s)/s V'.
        """
        # Both quotients are smooth at s = 0, so in float64 a small s stands in for it.
        s = np.maximum(np.sqrt(self.squares), 1e-5)
        at_zero = function(np.zeros(1))[0]
        even, odd = (function(s) + function(-s)) / 2, (function(s) - function(-s)) / 2
        long = self.long, (even - at_zero) / s**2, at_zero
        short = self.short, even, 0.0
        users, items = (long, short) if self.users_are_long else (short, long)
        start = 0
        for (own, within, diagonal), (other, *_) in ((users, items), (items, users)):
            for block in blocks(len(own), len(own) + len(other), budget=2**23):
                same, across = _block(own[block], own, within, other, odd / s)
                rows = np.hstack([across, same] if start else [same, across])
                at = np.arange(len(rows))
                rows[at, start + block.start + at] += diagonal
                yield start + block.start, rows
            start += len(own)


@jax.jit
def _block(
    rows: jax.Array, own: jax.Array, within: jax.Array, other: jax.Array, across: jax.Array
) -> tuple[jax.Array, jax.Array]:
    return exact_product(rows * within, own.T), exact_product(rows * across, other.T)
