"""A sparse matrix with its rows cut into chunks of one length.

A chunk's sum is unrolled, so it stays in registers and is written once, not once for each entry.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from recbase.padding import pad, roomy_size

COLUMNS = 64  # a wider table falls out of the cache, so it is taken a tile at a time
BAND = 4096  # so many rows of a tile stay in the cache
IN_RANGE: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


class Chunks(NamedTuple):
    """Every row's first chunk, and then the extra ones of longer rows. Padding has the value 0."""

    values: Any  # [rows + extra, length]
    columns: Any
    owners: Any  # [extra], the row of each extra chunk

    @classmethod
    def of(cls, matrix: csr_array, rows: int, entries: int) -> "Chunks":
        """On the host, with empty rows up to `rows`, in chunks that suit about `entries`."""
        length = 16 if entries > 8 * rows else 8
        bounds = pad(matrix.indptr.astype(np.int32), rows + 1, fill=matrix.nnz)
        extra = np.maximum(np.diff(bounds) - 1, 0) // length
        owners = np.repeat(np.arange(rows, dtype=np.int32), extra)
        nth = np.arange(len(owners)) - (np.cumsum(extra) - extra)[owners] + 1
        starts = (bounds[owners] + length * nth).astype(np.int32)
        # Chunks that read the same band of the table go together.
        order = np.argsort(matrix.indices[starts] // BAND, kind="stable")
        owners, room = owners[order], roomy_size(len(owners))
        starts = pad(np.append(bounds[:-1], starts[order]), rows + room)
        ends = pad(np.append(bounds[1:], bounds[owners + 1]), rows + room)
        entry = starts[:, None] + np.arange(length, dtype=np.int32)
        entry[entry >= ends[:, None]] = matrix.nnz
        values = pad(matrix.data.astype(np.float32, copy=False), matrix.nnz + 1)[entry]
        columns = pad(matrix.indices.astype(np.int32, copy=False), matrix.nnz + 1)[entry]
        return cls(values, columns, pad(owners, room))

    @property
    def rows(self) -> int:
        return len(self.values) - len(self.owners)

    @jax.jit
    def times(self, table: jax.Array, plus: Any = 0.0) -> jax.Array:
        """plus + self @ table. The table must be finite, since padding reads it too."""
        if table.shape[1] > COLUMNS:
            return plus + self._by_tiles(table)
        first, extra = (
            _sums(self.values[part], self.columns[part], table)
            for part in (slice(self.rows), slice(self.rows, None))
        )
        return (plus + first).at[self.owners].add(extra, **IN_RANGE)

    def _by_tiles(self, table: jax.Array) -> jax.Array:
        def add_tile(number: int, result: jax.Array) -> jax.Array:
            # A last tile that would overrun is moved back, and so overlaps the one before.
            tile = jax.lax.dynamic_slice_in_dim(table, number * COLUMNS, COLUMNS, axis=1)
            part = self.times(jax.lax.optimization_barrier(tile))
            return jax.lax.dynamic_update_slice_in_dim(result, part, number * COLUMNS, axis=1)

        blank = jnp.zeros((self.rows, table.shape[1]), table.dtype)
        return jax.lax.fori_loop(0, -(-table.shape[1] // COLUMNS), add_tile, blank)


def _sums(values: jax.Array, columns: jax.Array, table: jax.Array) -> jax.Array:
    first, *rest = (
        values[:, at, None] * table.at[columns[:, at]].get(**IN_RANGE)
        for at in range(values.shape[1])
    )
    return sum(rest, first)
