"""Sparse matrices on devices. The only file that uses JAX's experimental sparse module."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCSR
from scipy.sparse import csr_array

from recbase.devices import ONE_DEVICE, Devices
from recbase.padding import pad, stack_padded

# The CPU kernel is five times slower on a width that does not fill its vectors, and twice as slow
# on a table too wide to stay in cache.
LANES, COLUMNS = 8, 64


class Csr(NamedTuple):
    """Compressed rows. Float32 and int32 only: other types silently lose the threaded kernel."""

    values: Any
    columns: Any
    starts: Any

    @classmethod
    def of(cls, matrix: csr_array, rows: int = 0, entries: int = 1) -> "Csr":
        """On the host, with empty rows up to `rows` and room for at least `entries`."""
        entries, rows = max(entries, matrix.nnz), max(rows, matrix.shape[0])
        return cls(
            pad(matrix.data.astype(np.float32, copy=False), entries),
            pad(matrix.indices.astype(np.int32, copy=False), entries),
            pad(matrix.indptr.astype(np.int32, copy=False), rows + 1, fill=matrix.nnz),
        )

    @classmethod
    def split(cls, parts: Sequence["Csr"], devices: Devices) -> "Csr":
        """One of the parts, which have equally many rows, on each device."""
        return devices.split(cls(*(stack_padded(a).ravel() for a in zip(*parts, strict=True))))

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return jax.lax.platform_dependent(self, table, cpu=_product_on_cpu, default=_plain_product)

    def scaled(self, by_column: jax.Array) -> "Csr":
        return self._replace(values=self.values * by_column[self.columns])

    def to_dense(self, width: int) -> jax.Array:
        return BCSR(self, shape=(self.rows, width)).todense()


def _plain_product(matrix: Csr, table: jax.Array) -> jax.Array:
    return BCSR(matrix, shape=(matrix.rows, len(table))) @ table


def _product_on_cpu(matrix: Csr, table: jax.Array) -> jax.Array:
    width = table.shape[1]
    if width <= COLUMNS:
        return _plain_product(matrix, jnp.pad(table, ((0, 0), (0, -width % LANES))))[:, :width]
    if len(matrix.values) < 8 * len(table):  # too few uses of each row to pay for copying it
        return _plain_product(matrix, table)

    def add_tile(number: int, result: jax.Array) -> jax.Array:
        # A last tile that would overrun is moved back, and so overlaps the one before.
        tile = jax.lax.dynamic_slice_in_dim(table, number * COLUMNS, COLUMNS, axis=1)
        part = _plain_product(matrix, tile)
        return jax.lax.dynamic_update_slice_in_dim(result, part, number * COLUMNS, axis=1)

    blank = jnp.zeros((matrix.rows, width), table.dtype)
    return jax.lax.fori_loop(0, -(-width // COLUMNS), add_tile, blank)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sparse:
    """A constant matrix with a fast `@` on a float32 table, forwards and backwards.

    Rows are dealt to the devices in turn, which evens out their entries.
    """

    matrix: Csr
    transpose: Csr
    shape: tuple[int, int] = field(metadata={"static": True})
    devices: Devices = field(default=ONE_DEVICE, metadata={"static": True})

    @classmethod
    def of(
        cls, matrix: csr_array, devices: Devices = ONE_DEVICE, symmetric: bool = False
    ) -> "Sparse":
        def dealt(whole: csr_array) -> Csr:
            count = devices.count
            parts = [whole[at::count] for at in range(count)] if count > 1 else [whole]
            return Csr.split([Csr.of(part, parts[0].shape[0]) for part in parts], devices)

        forward = dealt(matrix)
        return cls(
            forward, forward if symmetric else dealt(matrix.T.tocsr()), matrix.shape, devices
        )

    @classmethod
    def on_host(cls, matrix: csr_array, entries: int = 1) -> "Sparse":
        """For callers that stack several before placing them."""
        return cls(Csr.of(matrix, 0, entries), Csr.of(matrix.T.tocsr(), 0, entries), matrix.shape)

    @property
    def T(self) -> "Sparse":
        return Sparse(self.transpose, self.matrix, (self.shape[1], self.shape[0]), self.devices)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return _product(self, table)


def _forward(sparse: Sparse, table: jax.Array) -> jax.Array:
    parts, width = sparse.devices.joined(Csr.__matmul__, sparse.matrix, table), table.shape[1]
    in_order = parts.reshape(sparse.devices.count, -1, width).swapaxes(0, 1)
    return in_order.reshape(-1, width)[: sparse.shape[0]]


# BCSR's own derivative is thirty times slower than running its kernel on the transpose.
_product = jax.custom_vjp(_forward)
_product.defvjp(
    lambda sparse, table: (_forward(sparse, table), sparse.T),
    lambda transpose, cotangent: (None, _forward(transpose, cotangent)),
)
