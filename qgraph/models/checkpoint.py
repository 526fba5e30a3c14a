"""Training state on disk, so that an interrupted fit goes on to the very same result."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import jax
from scipy.sparse import csr_array

from qgraph.models.training import Run
from recbase.archive import Arrays, expect, read_archive, write_archive
from recbase.errors import InputError

KIND = "qgraph checkpoint"
WRITING_SHARE = 0.1  # of the time, at most


class Checkpoint:
    def __init__(self, path: Path, description: Any, matrices: list[csr_array | None]) -> None:
        """`description` and `matrices` tell this fit from any other."""
        digest = hashlib.sha256(json.dumps(description, sort_keys=True, default=str).encode())
        for matrix in matrices:
            for part in () if matrix is None else (matrix.indptr, matrix.indices):
                digest.update(part.astype("<i8").tobytes())
        self.path, self.fingerprint, self.due = path, digest.hexdigest(), 0.0

    def resume(self, fresh: Run) -> Run:
        if not self.path.exists():
            return fresh
        leaves, structure = jax.tree.flatten(fresh)

        def build(content: Any, arrays: Arrays) -> Run | None:
            if content["fingerprint"] != self.fingerprint:
                return None
            saved = [arrays[str(at)] for at in range(len(leaves))]
            same_shape = (a.shape == b.shape for a, b in zip(saved[:-1], leaves[:-1], strict=True))
            expect(all(same_shape), "arrays of the wrong shape")
            return jax.tree.unflatten(structure, saved)

        if (run := read_archive(self.path, KIND, build)) is None:
            raise InputError(
                f"{self.path} is the checkpoint of a fit with other data or settings. "
                "Delete it, or give another name."
            )
        return run

    def save(self, run: Run, force: bool = False) -> None:
        if force or time.monotonic() >= self.due:
            began = time.monotonic()
            arrays = {str(at): leaf for at, leaf in enumerate(jax.tree.leaves(run))}
            write_archive(self.path, KIND, {"fingerprint": self.fingerprint}, arrays)
            self.due = began + (time.monotonic() - began) / WRITING_SHARE
