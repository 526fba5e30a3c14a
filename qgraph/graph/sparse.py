"""Sparse matrices on the device. The only file that uses JAX's experimental sparse module."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCSR
from scipy.sparse import csr_array

from recbase.ranking import pad, padded_size


def _on_device(matrix: csr_array, entries: int = 0) -> BCSR:
    """Float32 and int32 only: any other types silently lose the threaded kernel."""
    entries = max(entries, matrix.nnz, 1)
    values = pad(matrix.data.astype(np.float32), entries)
    columns = pad(matrix.indices.astype(np.int32), entries)
    parts = jax.device_put((values, columns, matrix.indptr.astype(np.int32)))
    return BCSR(parts, shape=matrix.shape)


@jax.custom_vjp
def _product(matrix: BCSR, transpose: BCSR, table: jax.Array) -> jax.Array:
    return matrix @ table


# BCSR's own derivative is thirty times slower than running its kernel on the transpose.
_product.defvjp(
    lambda matrix, transpose, table: (matrix @ table, transpose),
    lambda transpose, cotangent: (None, None, transpose @ cotangent),
)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sparse:
    """A constant matrix with a fast `@` on a float32 table, forwards and backwards."""

    matrix: BCSR
    transpose: BCSR

    @classmethod
    def of(cls, matrix: csr_array, symmetric: bool = False) -> "Sparse":
        forward = _on_device(matrix)
        return cls(forward, forward if symmetric else _on_device(matrix.T.tocsr()))

    @property
    def T(self) -> "Sparse":
        return Sparse(self.transpose, self.matrix)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return _product(self.matrix, self.transpose, table)


def padded_rows(matrix: csr_array) -> BCSR:
    """`matrix` with empty rows and spare entries added, so that few shapes are ever compiled."""
    rows = padded_size(matrix.shape[0], least=1)
    starts = pad(matrix.indptr, rows + 1, fill=matrix.nnz)
    longer = csr_array((matrix.data, matrix.indices, starts), shape=(rows, matrix.shape[1]))
    return _on_device(longer, padded_size(matrix.nnz, least=max(4096, 256 * rows)))


def exact_product(left: jax.Array, right: jax.Array) -> jax.Array:
    """A dense product in full precision; by default recent GPUs round float32 to ten bits."""
    return jnp.matmul(left, right, precision=jax.lax.Precision.HIGHEST)
