"""Dense linear algebra in full precision, arranged as the large products that run quickest."""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular

SMALL = 1024  # a side under which halving a matrix costs more than it saves


def exact_product(left: jax.Array, right: jax.Array) -> jax.Array:
    """By default, recent GPUs round float32 to ten bits in a product."""
    return jnp.matmul(left, right, precision=jax.lax.Precision.HIGHEST)


def row_products(rows: jax.Array) -> jax.Array:
    """rows rows', with the blocks below the diagonal copied and not worked out again."""
    if len(rows) <= SMALL:
        return exact_product(rows, rows.T)
    top, bottom = jnp.array_split(rows, 2)
    corner = exact_product(top, bottom.T)
    return jnp.block([[row_products(top), corner], [corner.T, row_products(bottom)]])


def _inverse_factor(matrix: jax.Array) -> jax.Array:
    """The upper triangular U with U U' = matrix^-1, by halves."""
    if len(matrix) <= SMALL // 2:
        identity = jnp.eye(len(matrix), dtype=matrix.dtype)
        return solve_triangular(jnp.linalg.cholesky(matrix), identity, lower=True).T
    half = len(matrix) // 2
    first = _inverse_factor(matrix[:half, :half])
    link = exact_product(matrix[half:, :half], first)
    second = _inverse_factor(matrix[half:, half:] - row_products(link))
    corner = -exact_product(exact_product(first, link.T), second)
    return jnp.block([[first, corner], [jnp.zeros_like(link), second]])


def ridge_inverse(products: jax.Array, ridge: float) -> jax.Array:
    """(products + ridge I)^-1, by Cholesky."""
    identity = jnp.eye(len(products), dtype=products.dtype)
    return row_products(_inverse_factor(products + ridge * identity))
