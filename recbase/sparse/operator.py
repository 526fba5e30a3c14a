"""A constant sparse matrix that devices share, and whose products can be differentiated."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import jax
from scipy.sparse import csr_array

from recbase.devices import ONE_DEVICE, Devices
from recbase.sparse.chunks import Chunks


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sparse:
    """Multiplies finite float32 tables. Devices are dealt rows in turn, to even out entries."""

    matrix: Chunks
    transpose: Chunks
    shape: tuple[int, int] = field(metadata={"static": True})
    devices: Devices = field(default=ONE_DEVICE, metadata={"static": True})

    @classmethod
    def of(
        cls, matrix: csr_array, devices: Devices = ONE_DEVICE, symmetric: bool = False
    ) -> "Sparse":
        def dealt(whole: csr_array) -> Chunks:
            count = devices.count
            parts = [whole[at::count] for at in range(count)] if count > 1 else [whole]
            size = parts[0].shape[0], whole.nnz // count
            return devices.one_each([Chunks.of(part, *size) for part in parts])

        forward = dealt(matrix)
        return cls(
            forward, forward if symmetric else dealt(matrix.T.tocsr()), matrix.shape, devices
        )

    @classmethod
    def on_host(cls, matrix: csr_array, entries: int) -> "Sparse":
        """For callers that stack several, with up to `entries` each, before placing them."""
        ways = (Chunks.of(way, way.shape[0], entries) for way in (matrix, matrix.T.tocsr()))
        return cls(next(ways), next(ways), matrix.shape)

    @property
    def T(self) -> "Sparse":
        return Sparse(self.transpose, self.matrix, (self.shape[1], self.shape[0]), self.devices)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return _linear(_times, self, table)

    def power_sum(self, table: jax.Array, highest: int) -> jax.Array:
        """(I + X + ... + X^highest) table."""

        def horner(sparse: Sparse, table: jax.Array) -> jax.Array:
            total = table
            for _ in range(highest):
                total = _times(sparse, total, plus=table)
            return total

        return _linear(horner, self, table)


def _times(sparse: Sparse, table: jax.Array, plus: jax.Array | float = 0.0) -> jax.Array:
    if sparse.devices.mesh is None:
        return sparse.matrix.times(table, plus)  # which adds without another pass
    parts, width = sparse.devices.joined(Chunks.times, sparse.matrix, table), table.shape[1]
    in_order = parts.reshape(sparse.devices.count, -1, width).swapaxes(0, 1)
    return plus + in_order.reshape(-1, width)[: sparse.shape[0]]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _linear(polynomial: Callable[..., jax.Array], sparse: Sparse, table: jax.Array) -> jax.Array:
    """Its derivative is the same polynomial of the transpose, which is far quicker than JAX's."""
    return polynomial(sparse, table)


_linear.defvjp(
    lambda polynomial, sparse, table: (polynomial(sparse, table), sparse.T),
    lambda polynomial, transpose, cotangent: (None, polynomial(transpose, cotangent)),
)
