"""Rows that are used once, such as a query's. The only file with JAX's experimental module."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.sparse import BCSR
from scipy.sparse import csr_array

from recbase.padding import pad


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

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return BCSR(self, shape=(self.rows, len(table))) @ table

    def scaled(self, by_column: jax.Array) -> "Csr":
        return self._replace(values=self.values * by_column[self.columns])

    def to_dense(self, width: int) -> jax.Array:
        return BCSR(self, shape=(self.rows, width)).todense()
