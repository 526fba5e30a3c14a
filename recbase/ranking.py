"""The k best columns of every row of scores, a block of rows at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from recbase.devices import ONE_DEVICE, Devices
from recbase.padding import BLOCK_NUMBERS, blocks, pad, padded_size


class Ranking(NamedTuple):
    """Best first, ties to the lower column. A row with too few eligible columns ends in -1."""

    columns: np.ndarray  # [rows, k]
    scores: np.ndarray  # [rows, k]

    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Row, rank (from 1), column and score of every real entry."""
        row, position = np.nonzero(self.columns >= 0)
        return row, position + 1, self.columns[row, position], self.scores[row, position]


@partial(jax.jit, static_argnames=("k", "devices"))
def _best(scores: jax.Array, hidden: jax.Array, k: int, devices: Devices) -> tuple[jax.Array, ...]:
    def of_rows(own: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        scores, hidden = own
        eligible = ~jnp.unpackbits(hidden, axis=1, count=scores.shape[1]).astype(bool)
        # top_k orders -0.0 below 0.0, which would break the rule for ties.
        return jax.lax.top_k(jnp.where(eligible, jnp.where(scores == 0, 0, scores), -jnp.inf), k)

    return devices.joined(of_rows, (scores, hidden))


def top_k(
    score: Callable[[slice], Any],
    shape: tuple[int, int],
    k: int,
    *,
    hidden: csr_array | None = None,
    allowed: np.ndarray | None = None,
    budget: int = BLOCK_NUMBERS,
    devices: Devices = ONE_DEVICE,
) -> Ranking:
    """Rank a `shape` matrix of scores without ever holding all of it.

    `score(rows)` gives a block, which may end in rows of padding. Entries stored in `hidden`,
    columns outside the mask `allowed` and scores of minus infinity are never listed.
    """
    rows, width = shape
    k = min(k, width)
    columns, scores = np.empty((rows, k), np.int64), np.empty((rows, k), np.float32)
    for block in blocks(rows, width, budget * devices.count):
        values, count = score(block), block.stop - block.start
        if isinstance(values, np.ndarray):
            values = pad(values.astype(np.float32), padded_size(count))
        mask = np.zeros((len(values), width), bool)
        if hidden is not None:
            mask[hidden[block].tocoo().coords] = True
        if allowed is not None:
            mask[:, ~allowed] = True
        packed = devices.split(np.packbits(mask, axis=1))
        best = _best(values, packed, min(padded_size(k, least=16), width), devices)
        scores[block], columns[block] = (np.asarray(part)[:count, :k] for part in best)
    return Ranking(np.where(scores > -np.inf, columns, -1), scores)
