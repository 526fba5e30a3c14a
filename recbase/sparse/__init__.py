"""Sparse matrices on devices: `Sparse` is laid out once for many products, and `Csr` is not."""

from recbase.sparse.chunks import COLUMNS
from recbase.sparse.csr import Csr
from recbase.sparse.operator import Sparse

__all__ = ["COLUMNS", "Csr", "Sparse"]
