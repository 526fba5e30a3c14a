"""Functions of a matrix whose spectrum lies in [-1, 1], from its products alone."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial.chebyshev import Chebyshev
from scipy.sparse import csr_array

from qgraph.graph.spectrum import Function, RowBlocks
from recbase.errors import InputError
from recbase.sparse import COLUMNS, Sparse

MAX_DEGREE = 2048


def coefficients(function: Function, tolerance: float) -> np.ndarray:
    """The shortest Chebyshev series that is within `tolerance` of `function` on [-1, 1]."""
    for degree in (64, 256, MAX_DEGREE):
        series = Chebyshev.interpolate(function, degree).coef
        tails = np.cumsum(np.abs(series[::-1]))[::-1]
        terms = int((tails > tolerance).sum())
        if terms <= degree * 3 // 4:
            return series[: max(terms, 2)].astype(np.float32)
    raise InputError(
        f"This walk needs over {MAX_DEGREE * 3 // 4:,} Chebyshev terms. "
        "Use a shorter time or more damping."
    )


def apply_series(
    series: jax.Array, product: Callable[[jax.Array], jax.Array], table: jax.Array
) -> jax.Array:
    """sum_k series[k] T_k(X) table, where `product` multiplies by X."""

    def step(state: tuple[jax.Array, ...], weight: jax.Array) -> tuple[tuple[jax.Array, ...], None]:
        before, last, total = state
        term = 2 * product(last) - before
        return (last, term, total + weight * term), None

    first = product(table)
    start: tuple[jax.Array, ...] = table, first, series[0] * table + series[1] * first
    return jax.lax.scan(step, start, series[2:])[0][2]


@jax.jit
def _columns(graph: Sparse, pairs: jax.Array, start: int) -> tuple[jax.Array, jax.Array]:
    """Rows of f(A) for nodes on the row side of `graph`: within that side, and across.

    Even terms stay on the starting side and odd ones cross, so each product is half of A's.
    """

    def step(state: tuple[jax.Array, ...], pair: jax.Array) -> tuple[tuple[jax.Array, ...], None]:
        even, odd, same, across = state
        even = 2 * (graph @ odd) - even
        odd = 2 * (graph.T @ even) - odd
        return (even, odd, same + pair[0] * even, across + pair[1] * odd), None

    even = jax.nn.one_hot(start + jnp.arange(COLUMNS), graph.shape[0], axis=0, dtype="f4")
    odd = graph.T @ even
    start_state: tuple[jax.Array, ...] = even, odd, pairs[0, 0] * even, pairs[0, 1] * odd
    *_, same, across = jax.lax.scan(step, start_state, pairs[1:])[0]
    return same.T, across.T


def series_rows(normalised: csr_array, function: Function, tolerance: float = 1e-6) -> RowBlocks:
    """f(A), a block of rows at a time, with no dense matrix."""
    series = coefficients(function, tolerance)
    pairs = jnp.asarray(np.pad(series, (0, len(series) % 2)).reshape(-1, 2))
    graph = Sparse.of(normalised)
    for offset, side in ((0, graph), (normalised.shape[0], graph.T)):
        nodes = side.shape[0]
        for start in range(0, nodes, COLUMNS):
            same, across = _columns(side, pairs, start)
            rows = np.hstack([across, same] if offset else [same, across])
            yield offset + start, rows[: nodes - start]
